-- Floating point, Complex and conversions. The values are NumPy's; those of `ghc...` are GHC's.

-- input: [0.5,1.5,2.5,-0.5,-1.5,-2.7,1e30,-1e30,nan,infinity,9.223372036854775807e18,
--   0.49999999999999994]
-- output: ([0,2,2,0,-2,-3,9223372036854775807,-9223372036854775808,0,9223372036854775807,
--   9223372036854775807,0],[0,1,2,-1,-2,-3,127,-128,0,127,127,0],[1,2,3,0,0,0,65535,0,0,65535,
--   65535,1],[0,1,2,0,0,0,18446744073709551615,0,0,18446744073709551615,9223372036854775808,0])
toIntegersSaturates :: [Double] -> ([Int], [Int8], [Word16], [Word64])
toIntegersSaturates xs = (map round xs, map floor xs, map ceiling xs, map truncate xs)

-- input: [0.5,-0.5,2.5,-0.2,1e300,nan,-infinity,4503599627370497]
-- output: ([0.0,-0.0,2.0,-0.0,1e300,nan,-infinity,4503599627370497.0],[0.0,-1.0,2.0,-1.0,1e300,nan,
--   -infinity,4503599627370497.0],[1.0,-0.0,3.0,-0.0,1e300,nan,-infinity,4503599627370497.0])
roundingInPlace :: [Double] -> ([Double], [Double], [Double])
roundingInPlace xs = (map fround xs, map ffloor xs, map fceil xs)

-- input: 18446744073709551615 16777217
-- output: (1.8446744073709552e19,1.8446744e19,1.6777216e07,infinity,16777216.0)
-- input: 9223372586610589697 2051
-- output: (9.22337258661059e18,9.223373e18,2051.0,2052.0,2048.0)
fromIntegersRoundsToEven :: Word64 -> Int -> (Double, Float, Float, Half, BFloat16)
fromIntegersRoundsToEven a b = (fromIntegral a, fromIntegral a, fromIntegral b, fromIntegral b, fromIntegral b)

-- input: [1.00048828125000001,1.0004882812500002,65519.99,65520,2.98e-8,2.99e-8,-0.0,nan,
--   1.0039062500000002]
-- output: ([1.0,1.0009765625,65504.0,infinity,0.0,5.960464477539063e-08,-0.0,nan,1.00390625],
--   [1.0004883,1.0004883,65519.99,65520.0,2.98e-08,2.99e-08,-0.0,nan,1.0039062],[1.0,1.0,65536.0,
--   65536.0,2.9802322387695312e-08,2.9802322387695312e-08,-0.0,nan,1.0078125])
narrowingRoundsOnce :: [Double] -> ([Half], [Float], [BFloat16])
narrowingRoundsOnce xs = (map realToFrac xs, map realToFrac xs, map realToFrac xs)

-- input: [0.1,1000,-3.3,6e-8,65504] [0.2,0.37,7,0.5,16]
-- output: ([-0.43994140625,-2332.0,26.359375,0.25,infinity],[0.316162109375,31.625,1.81640625,
--   0.000244140625,255.875],[True,False,True,True,False])
halfRoundsEachStep :: [Half] -> [Half] -> ([Half], [Half], [Bool])
halfRoundsEachStep x y = ((x + y) * y - x / y, sqrt (abs x), zipWith (<) x y)

-- input: [0.1,1000,-3.3,1e-39,3e38] [0.2,0.37,7,0.5,16]
-- output: ([-0.439453125,-2336.0,26.375,0.25,infinity],[0.2001953125,1000.0,7.0,0.5,
--   3.00405527047391e38],[-0.10009765625,-1000.0,3.296875,-1.0101904577379033e-39,
--   -3.00405527047391e38])
bfloatRoundsEachStep :: [BFloat16] -> [BFloat16] -> ([BFloat16], [BFloat16], [BFloat16])
bfloatRoundsEachStep x y = ((x + y) * y - x / y, zipWith max x y, negate x)

-- input: 4096
-- output: (4096.0,2048.0,4096.0)
narrowSumsAccumulateInFloat :: Int -> (Half, Half, BFloat16)
narrowSumsAccumulateInFloat n = (sum h, foldl' (+) 0 h, dot b b)
  where
    h = replicate n 1 :: [Half]
    b = replicate n 1 :: [BFloat16]

-- input: [1,nan,3,nan,-infinity]
-- output: (nan,nan,1,1,[-infinity,1.0,3.0,nan,nan],[4,0,2,1,3],[2.0,nan,3.0,nan,2.0],[1.0,nan,2.0,
--   nan,-infinity])
-- input: [1,2,3,4,5,6,7,8,9,9,1,2,3,4,5,6,7,8,nan]
-- output: (nan,nan,18,18,[1.0,1.0,2.0,2.0,3.0,3.0,4.0,4.0,5.0,5.0,6.0,6.0,7.0,7.0,8.0,8.0,9.0,9.0,
--   nan],[0,10,1,11,2,12,3,13,4,14,5,15,6,16,7,17,8,9,18],[2.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0,9.0,
--   2.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,nan],[1.0,2.0,2.0,2.0,2.0,2.0,2.0,2.0,2.0,2.0,1.0,2.0,2.0,2.0,
--   2.0,2.0,2.0,2.0,nan])
-- input: [-infinity,-infinity]
-- output: (-infinity,-infinity,0,0,[-infinity,-infinity],[0,1],[2.0,2.0],[-infinity,-infinity])
nanInOrders :: [Double] -> (Double, Double, Int, Int, [Double], [Int], [Double], [Double])
nanInOrders xs = (maximum xs, minimum xs, argmax xs, argmin xs, sort xs, argsort xs, map (max 2) xs, map (`min` 2) xs)

-- input: [0.0,-0.0,0.0,-1,-0.0]
-- output: [-1.0,0.0,-0.0,0.0,-0.0]
sortKeepsEqualZerosInOrder :: [Double] -> [Double]
sortKeepsEqualZerosInOrder = sort

-- input: nan
-- output: ([False,True,False,False,True,True,False,False],[nan,nan,nan,nan,nan,nan,nan,nan,nan,
--   1.0])
-- input: (-0.0)
-- output: ([True,False,True,False,True,False,False,True],[0.0,0.0,-0.0,0.0,0.0,0.0,-0.0,-infinity,
--   nan,1.0])
-- input: infinity
-- output: ([True,False,False,True,False,False,True,True],[infinity,nan,nan,-infinity,-infinity,
--   infinity,1.0,0.0,nan,1.0])
ghcSpecialValues :: Double -> ([Bool], [Double])
ghcSpecialValues x = ([x == x, x /= x, x < 1, x >= 1, not (x > 1), isNaN x, isInfinite x, x `elem` [x]], [x + 0, x - x, x * 0, 0 - x, negate x, abs x, signum x, recip x, x / x, x ^ 0])

-- input: 0.1 0.2 0.3
-- output: [0.6000000000000001,0.6,0.32,3.333333333333333e-2,2.1000000000000005,3.1,
--   0.6000000000000001,0.6,1.0000000000000007e-7,124.99999999999997]
-- input: 1e16 1 (-1e16)
-- output: [0.0,0.0,0.0,3.3333333333333335e15,2.1e17,1.0000000000000002e16,0.0,0.0,
--   1.0000000000000001e112,1.0]
ghcWrittenOrder :: Double -> Double -> Double -> [Double]
ghcWrittenOrder a b c = [a + b + c, a + (b + c), a * b + c, a / 3, a * 3 * 7, a + 1 + 2, foldl (+) 0 [a, b, c], foldr (+) 0 [a, b, c], a ^ 7, b ^^ (-3)]

-- input: 0.1 10 (-1)
-- output: (5.551115123125783e-17,0.0,0.1)
explicitFma :: Double -> Double -> Double -> (Double, Double, Double)
explicitFma a b c = (fma a b c, a * b + c, clamp (c, a) b)

-- input: 1.5 (-2)
-- output: (1069547520,13835058055282163712,1.5000001,5.0e-324)
ghcBitCasts :: Float -> Double -> (Word32, Word64, Float, Double)
ghcBitCasts x y = (castFloatToWord32 x, castDoubleToWord64 y, castWord32ToFloat (castFloatToWord32 x + 1), castWord64ToDouble 1)

-- output: (1.6777216e7,1.0e-45,infinity,5.0e-324,1.0000001,3.1415927,9.007199254740992e15)
ghcLiterals = (16777217 :: Float, 1e-45 :: Float, 1e400, 4.9e-324, 1.00000005960464477539062500001 :: Float, pi :: Float, 9007199254740993 :: Double)

-- tolerance: 5e-16
-- input: [0.3,-0.9,1e-12]
-- output: ([1.3498588075760032,0.4065696597405991,1.000000000001],[0.26236426446749106,
--   -2.302585092994046,9.999999999995e-13],[0.29552020666133955,0.3093362496096232,
--   1.2661036727794992,0.3095196042031117,0.3498588075760031,0.3286267594591274])
-- input: [0,nan,infinity,-infinity,-1]
-- output: ([1.0,nan,infinity,0.0,0.36787944117144233],[0.0,nan,infinity,nan,-infinity],[0.0,0.0,
--   1.5707963267948966,0.0,0.0,0.0])
elementaryLifts :: [Double] -> ([Double], [Double], [Double])
elementaryLifts xs@(x : _) = (exp xs, log1p xs, [sin x, tan x, acos x, atanh x, expm1 x, erf x])

-- tolerance: 3e-7
-- input: 2.5
-- output: [0.9162907318741551,1.3219280948873624,-0.8011436155469337,1.1902899496825317,
--   6.0502044810397875,6.132289479663686,0.9866142981514303,1.6472311463710958,1.566799236972411,
--   0.41151684606748806,0.00040695201744495886,0.6324555320336759,3.905124837953327,
--   9.882117688026186,1.9513027039072615,0.8340437671464697]
elementaryInFloat :: Float -> [Float]
elementaryInFloat x = [log x, log2 x, cos x, atan x, sinh x, cosh x, tanh x, asinh x, acosh x, asin (1 / x), erfc x, rsqrt x, hypot x 3, x ** x, atan2 x (-1), logBase 3 x]

-- input: [0,-0.0,-2,-2,1,nan,-1,0.5,-8] [0,-1,3,0.5,nan,0,infinity,-infinity,2]
-- output: [1.0,-infinity,-8.0,nan,1.0,1.0,1.0,infinity,64.0]
powerSpecialValues :: [Double] -> [Double] -> [Double]
powerSpecialValues = (**)

-- input: (3 :+ 4) (1 :+ (-2))
-- output: ([4.0 :+ 2.0,2.0 :+ 6.0,11.0 :+ (-2.0),(-1.0) :+ 2.0,(-3.0) :+ (-4.0),5.0 :+ 0.0,0.6 :+
--   0.8,3.0 :+ (-4.0),(-117.0) :+ 44.0,(-0.12) :+ 0.16,6.5 :+ 8.0,3.0 :+ 0.0],[3.0,-2.0,5.0],False)
-- input: (0 :+ 0) (0 :+ 2)
-- output: ([0.0 :+ 2.0,0.0 :+ (-2.0),0.0 :+ 0.0,0.0 :+ 0.0,(-0.0) :+ (-0.0),0.0 :+ 0.0,0.0 :+ 0.0,
--   0.0 :+ (-0.0),0.0 :+ 0.0,(-0.25) :+ (-0.0),0.5 :+ 0.0,3.0 :+ 0.0],[0.0,2.0,0.0],False)
ghcComplexArithmetic :: Complex Double -> Complex Double -> ([Complex Double], [Double], Bool)
ghcComplexArithmetic z w = ([z + w, z - w, z * w, z / w, negate z, abs z, signum z, conjugate z, z ^ 3, w ^^ (-2), 2 * z + 0.5, fromIntegral (3 :: Int)], [realPart z, imagPart w, magnitude z], z == w)

-- tolerance: 1e-15
-- input: (1e300 :+ 1e300) (3e300 :+ 4e300)
-- output: (0.28 :+ (-4.0e-2),5.0e300,2.0e150 :+ 1.0e150)
-- input: (3e-300 :+ 4e-300) (1e-300 :+ 2e-300)
-- output: (2.2 :+ (-0.4000000000000002),2.2360679774997897e-300,1.272019649514069e-150 :+
--   7.861513777574233e-151)
ghcComplexAtTheExtremes :: Complex Double -> Complex Double -> (Complex Double, Double, Complex Double)
ghcComplexAtTheExtremes z w = (z / w, magnitude w, sqrt w)

-- tolerance: 1e-14
-- input: (0.5 :+ (-1.25))
-- output: ([0.5198786860084937 :+ (-1.5646111274988195),0.29735355387334633 :+
--   (-1.1902899496825317),0.9608046632337985 :+ (-0.6504964265019547),0.9053586344209573 :+
--   (-1.4058162504314684),1.5839635482844237 :+ (-0.8066346988510734),0.14882483968475904 :+
--   (-0.21569904878504625),0.8775825618903728 :+ 0.479425538604203,0.30798137157211863 :+
--   (-1.0855765577207783),1.1265564408348223 :+ (-0.7083033360140542),1.0855765577207783 :+
--   (-1.262814955222778)],-1.1902899496825317)
-- input: ((-2) :+ 0.5)
-- output: ([0.11876788457694579 :+ 6.488319105786541e-2,0.7234594914681627 :+ 2.896613990462929,
--   0.17543205637629383 :+ 1.425053124063947,(-1.0253473885839877) :+ (-0.21685216292078974),
--   (-0.9799408499617382) :+ 3.021598732287752e-2,3.6418052496098585e-2 :+ 4.1597185802258185e-2,
--   (-0.4161468365471424) :+ (-0.9092974268256817),(-1.2930420702371825) :+ 1.361800900857846,
--   (-1.1265564408348223) :+ 9.641562020299622e-2,1.3618009008578458 :+ 2.863838397032079],
--   2.896613990462929)
ghcComplexElementary :: Complex Double -> ([Complex Double], Double)
ghcComplexElementary z = ([exp z, log z, sqrt z, sin z, tanh z, z ** z, cis (realPart z), asin z, atan z, acosh z], phase z)

-- input: [1 :+ 2,3 :+ (-1),0 :+ 1]
-- output: (4.0 :+ 2.0,(-5.0) :+ 5.0,4.0 :+ (-2.0),[1.0 :+ 2.0,4.0 :+ 1.0,4.0 :+ 2.0],[(-1.0) :+
--   1.0,9.0 :+ (-6.0),(-1.0) :+ 1.0],[1.0 :+ 2.0,3.0 :+ (-1.0)],1.3333334 :+ 0.6666667)
-- tolerance: 1e-7
complexArrays :: [Complex Float] -> (Complex Float, Complex Float, Complex Float, [Complex Float], [Complex Float], [Complex Float], Complex Float)
complexArrays zs = (sum zs, product zs, dot zs zs, cumsum zs, zs * reverse zs + 1, [z | z@(x :+ _) <- zs, x > 0], mean zs)

-- skip: interpreter
-- tolerance: 1e-6
-- input: 3000000
-- output: (300000.0,[300000.0,600000.0],0.1,30000.0)
floatSumsStayAccurate :: Int -> (Float, [Float], Float, Float)
floatSumsStayAccurate n = (sum xs, sum (materialize (replicate n [0.1, 0.2])), mean xs, dot xs xs)
  where xs = materialize (replicate n 0.1) :: [Float]
