-- Reductions, scans, lifted arithmetic and linear algebra. The values are NumPy's.

cube :: Int -> Int -> Int -> [[[Int]]]
cube a b c = reshape [a, b, c] (generate (a * b * c) (\i -> i * 7 `mod` 11))

-- input: 2 3 4
-- output: ([[7,10,13,16],[8,11,14,6],[9,12,4,7]],[[0,112,108,0],[112,108,0,42]],[[10,9,8],[10,9,
--   8]],[[0,2,3,0],[2,3,0,1]],[[False,True,True,True],[False,False,True,False],[False,True,False,
--   False]],[[True,True,False],[True,True,False]])
-- input: 0 2 3
-- output: ([[0,0,0],[0,0,0]],[],[],[],[[True,True,True],[True,True,True]],[])
-- input: 2 2 0
-- error: EmptyArray
alongAxes :: Int -> Int -> Int -> ([[Int]], [[Int]], [[Int]], [[Int]], [[Bool]], [[Bool]])
alongAxes a b c = (sumAxis 0 t, productAxis 1 t, maximumAxis (-1) t, minimumAxis (-2) t, andAxis 0 (over 2), orAxis 2 (over 8))
  where
    t = materialize (cube a b c)
    over k = map (map (map (> k))) t

-- input: [[1,2,6],[3,5,9]]
-- output: ([2.0,3.5,7.5],[3.0,5.666666666666667],[2.0,3.5,7.5],[3,10,54],9)
-- input: [[],[]]
-- output: ([],[nan,nan],[],[],0.0)
means :: [[Double]] -> ([Double], [Double], [Double], [Double], Double)
means m = (meanAxis 0 m, meanAxis 1 m, mean m, product m, sumAxis 0 (head m))

-- input: 2 3 2
-- output: ([[[0,7],[3,10],[6,2]],[[9,12],[4,18],[10,2]]],[[[0,7],[3,17],[9,19]],[[9,5],[10,13],[14,
--   13]]],[[[7,0],[10,3],[2,6]],[[5,9],[8,1],[0,4]]],[[[0,7],[3,10],[6,6]],[[9,9],[1,8],[4,4]]])
-- input: 2 0 2
-- output: ([[],[]],[[],[]],[[],[]],[[],[]])
scansAlongAxes :: Int -> Int -> Int -> ([[[Int]]], [[[Int]]], [[[Int]]], [[[Int]]])
scansAlongAxes a b c = (cumsum t, onAxis 1 cumsum t, onAxis (-1) reverse t, map (map (scan max)) t)
  where t = cube a b c

-- input: 0
-- output: ((1,0),[[1,0],[0,1]],0)
-- input: 37
-- output: ((137438953472,137438953434),[[39088169,24157817],[24157817,14930352]],1)
reduceKeepsOperandsInOrder :: Int -> ((Int, Int), [[Int]], Int)
reduceKeepsOperandsInOrder n =
  ( reduce (\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0) (generate n (\i -> (2, i)))
  , reduce matmul (eye 2) (replicate n [[1, 1], [1, 0]])
  , reduce (\a b -> if a /= 0 then a else b) 0 (iota n) )

-- input: [3,9,1,9,1]
-- output: (1,2,[2,4,0,1,3],[0,0,2,3,5])
-- input: [-9223372036854775808]
-- output: (0,0,[0],[1,1,1,1,1])
-- input: []
-- error: EmptyArray
positions :: [Int] -> (Int, Int, [Int], [Int])
positions xs = (argmax xs, argmin xs, argsort xs, map (searchSorted (sort xs)) [0, 1, 2, 9, 10])

-- input: [[1,2,3],[4,5,6]] [10,20,30]
-- output: ([[11,22,33],[14,25,36]],[[9,18,27],[6,15,24]],[[0.2,0.2,0.2],[0.8,0.5,0.4]],[[-1.5,-1.5,
--   -1.5],[1.5,1.5,1.5]],[-10.0,0.0,10.0],[[0,-1,-2],[-3,-4,-5]],[[-1,-4,-9],[-16,-25,-36]])
-- input: [[1,2,3]] [10]
-- error: ShapeMismatch 3 1
lifting :: [[Double]] -> [Double] -> ([[Double]], [[Double]], [[Double]], [[Double]], [Double], [[Double]], [[Double]])
lifting m v = (m + v, v - m, m * 2 / v, m - mean m, v - mean v, 1 - m, negate (abs m ^ 2))

-- input: [[1,2],[3,4]]
-- output: ([[[1,9],[6,14]],[[7,4],[12,9]],[[2,10],[7,4]]],[[[0,14],[3,20]],[[6,4],[9,10]],[[1,16],
--   [4,0]]],[[-2,-1],[-4,-3]],[[1,1],[1,1]],[[10,20],[30,40]])
liftingOverTwoRanks :: [[Int]] -> ([[[Int]]], [[[Int]]], [[Int]], [[Int]], [[Int]])
liftingOverTwoRanks m = (t + m, t * head m, map (\row -> row - sum row) m, m ^ 0, sum (flatten m) * m)
  where t = cube 3 2 2

-- input: [[1,2],[3,4]]
-- output: ([4,6],[5,7],[[0,0],[1,2],[4,6]],[[0,0],[3,4]],[[7,7],[3,4]])
numbersTakeTheirShape :: [[Int]] -> ([Int], [Int], [[Int]], [[Int]], [[Int]])
numbersTakeTheirShape m = (foldl (+) 0 m, foldr (+) 1 m, scanl (+) 0 m, map (\r -> if head r > 1 then r else 0) m, update 0 7 m)

-- input: [1,2,3] 2
-- output: ([4,9,16],[[4,9,16],[9,25,49],[16,49,100]],9.0,[5,6,7])
polymorphicCodeLifts :: [Double] -> Double -> ([Double], [[Double]], Double, [Double])
polymorphicCodeLifts xs k = (poly xs, poly (outer xs xs), poly k, axpy k xs (reverse xs))
  where
    poly x = 1 + x * (2 + x)
    axpy :: Double -> [Double] -> [Double] -> [Double]
    axpy a x y = a * x + y

-- input: [[1,2,3],[4,5,6]] [[1,0],[2,-1],[0.5,3]]
-- output: ([[6.5,7.0],[17.0,13.0]],[[6.5,17.0],[7.0,13.0]],[6.5,17.0],[[1.0,0.0],[2.0,0.0],[3.0,
--   0.0]],[1,5],0.0,3.7416573867739413)
-- input: [[1,2]] [[1,2]]
-- error: ShapeMismatch 2 1
linearAlgebra :: [[Double]] -> [[Double]] -> ([[Double]], [[Double]], [Double], [[Double]], [Double], Double, Double)
linearAlgebra a b = (matmul a b, matmul (transpose b) (transpose a), matvec a (map head b), outer (a ! 0) (b ! 0), diag a, trace b, norm (a ! 0))

-- input: 2 2 3
-- output: [[[39,76],[30,134]],[[90,85],[76,72]]]
-- input: 2 2 0
-- output: [[[0,0],[0,0]],[[0,0],[0,0]]]
-- input: 1 3 37
-- output: [[[1134,823,809],[900,1076,757],[974,834,980]]]
batches :: Int -> Int -> Int -> [[[Int]]]
batches a b c = batchMatmul (cube a b c) (cube a c b)

-- skip: interpreter
-- input: 300007
-- output: (151204109,3,100199,765,[75223,74932,74927,74925],878)
pastTheThreadingThreshold :: Int -> (Int, Int, Int, Int, [Int], Int)
pastTheThreadingThreshold n = (last (cumsum xs), sort xs ! 1000, length (filter ((== 0) . (`mod` 3)) xs), argmax xs, histogram, reverse (filter (> 500) xs) ! 6)
  where
    xs = generate n (\i -> i * 7919 `mod` 1009)
    histogram = scatterWith (+) (zeros [4]) (map (`mod` 4) xs) (replicate n 1)
