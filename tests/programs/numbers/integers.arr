-- Integers at every width. The values are GHC's.

arithmetic :: Integral a => a -> a -> [a]
arithmetic a b = [a + b, a - b, a * b, negate a, abs a, signum a, div a b, mod a b, quot a b, rem a b, gcd a b, a ^ 3]

bits :: (Num a, Bits a) => a -> Int -> ([a], Int, Bool)
bits a k = ([shiftL a k, shiftR a k, rotateL a k, rotateR a k, complement a .&. 85 .|. 2 `xor` a], popCount a, testBit a k)

-- input: 127 2 1
-- output: ([-127,125,-2,-127,127,1,63,1,63,1,1,127],([-2,63,-2,-65,125],7,True),[1,0])
-- input: (-128) 7 7
-- output: ([-121,121,-128,-128,-128,-1,-19,5,-18,-2,1,0],([0,-1,64,1,-41],1,True),[0,7])
-- input: 121 127 8
-- output: ([-8,-6,7,-121,121,1,0,121,0,121,1,41],([0,0,121,121,127],5,False),[1,0])
-- input: 100 (-128) 11
-- output: ([-28,-28,0,-100,100,1,-1,-28,0,100,4,64],([0,0,35,-116,119],3,False),[1,2])
-- input: 77 42 256
-- output: ([119,35,-94,-77,77,1,1,35,1,35,7,85],([0,0,77,77,95],4,False),[1,0])
-- input: (-7) (-2) 0
-- output: ([-9,-5,14,7,7,-1,3,-1,3,-1,1,-87],([-7,-7,-7,-7,-1],6,True),[0,0])
-- input: 7 (-1) 3
-- output: ([6,8,-7,-7,7,1,-7,0,-7,0,1,87],([56,0,56,-32,85],3,False),[5,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
-- input: (-128) (-1) 1
-- error: Overflow
int8 :: Int8 -> Int8 -> Int -> ([Int8], ([Int8], Int, Bool), [Int])
int8 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 32767 2 1
-- output: ([-32767,32765,-2,-32767,32767,1,16383,1,16383,1,1,32767],([-2,16383,-2,-16385,32765],15,
--   True),[1,0])
-- input: (-32768) 7 15
-- output: ([-32761,32761,-32768,-32768,-32768,-1,-4682,6,-4681,-1,-1,0],([0,-1,16384,1,-32681],1,
--   True),[0,15])
-- input: 32761 32767 16
-- output: ([-8,-6,7,-32761,32761,1,0,32761,0,32761,1,32425],([0,0,32761,32761,32767],13,False),[1,
--   0])
-- input: 100 (-32768) 19
-- output: ([-32668,-32668,0,-100,100,1,-1,-32668,0,100,-4,16960],([0,0,800,-32756,119],3,False),[9,
--   2])
-- input: 77 10922 256
-- output: ([10999,-10845,-10974,-77,77,1,0,77,0,77,1,-2219],([0,0,77,77,95],4,False),[9,0])
-- input: (-7) (-2) 0
-- output: ([-9,-5,14,7,7,-1,3,-1,3,-1,1,-343],([-7,-7,-7,-7,-1],14,True),[0,0])
-- input: 7 (-1) 3
-- output: ([6,8,-7,-7,7,1,-7,0,-7,0,1,343],([56,0,56,-8192,85],3,False),[13,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
-- input: (-32768) (-1) 1
-- error: Overflow
int16 :: Int16 -> Int16 -> Int -> ([Int16], ([Int16], Int, Bool), [Int])
int16 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 2147483647 2 1
-- output: ([-2147483647,2147483645,-2,-2147483647,2147483647,1,1073741823,1,1073741823,1,1,
--   2147483647],([-2,1073741823,-2,-1073741825,2147483645],31,True),[1,0])
-- input: (-2147483648) 7 31
-- output: ([-2147483641,2147483641,-2147483648,-2147483648,-2147483648,-1,-306783379,5,-306783378,
--   -2,1,0],([0,-1,1073741824,1,-2147483561],1,True),[0,31])
-- input: 2147483641 2147483647 32
-- output: ([-8,-6,7,-2147483641,2147483641,1,0,2147483641,0,2147483641,1,2147483305],([0,0,
--   2147483641,2147483641,2147483647],29,False),[1,0])
-- input: 100 (-2147483648) 35
-- output: ([-2147483548,-2147483548,0,-100,100,1,-1,-2147483548,0,100,4,1000000],([0,0,800,
--   -2147483636,119],3,False),[25,2])
-- input: 77 715827882 256
-- output: ([715827959,-715827805,-715827934,-77,77,1,0,77,0,77,77,456533],([0,0,77,77,95],4,False),
--   [25,0])
-- input: (-7) (-2) 0
-- output: ([-9,-5,14,7,7,-1,3,-1,3,-1,1,-343],([-7,-7,-7,-7,-1],30,True),[0,0])
-- input: 7 (-1) 3
-- output: ([6,8,-7,-7,7,1,-7,0,-7,0,1,343],([56,0,56,-536870912,85],3,False),[29,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
-- input: (-2147483648) (-1) 1
-- error: Overflow
int32 :: Int32 -> Int32 -> Int -> ([Int32], ([Int32], Int, Bool), [Int])
int32 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 9223372036854775807 2 1
-- output: ([-9223372036854775807,9223372036854775805,-2,-9223372036854775807,9223372036854775807,1,
--   4611686018427387903,1,4611686018427387903,1,1,9223372036854775807],([-2,4611686018427387903,-2,
--   -4611686018427387905,9223372036854775805],63,True),[1,0])
-- input: (-9223372036854775808) 7 63
-- output: ([-9223372036854775801,9223372036854775801,-9223372036854775808,-9223372036854775808,
--   -9223372036854775808,-1,-1317624576693539402,6,-1317624576693539401,-1,-1,0],([0,-1,
--   4611686018427387904,1,-9223372036854775721],1,True),[0,63])
-- input: 9223372036854775801 9223372036854775807 64
-- output: ([-8,-6,7,-9223372036854775801,9223372036854775801,1,0,9223372036854775801,0,
--   9223372036854775801,1,9223372036854775465],([0,0,9223372036854775801,9223372036854775801,
--   9223372036854775807],61,False),[1,0])
-- input: 100 (-9223372036854775808) 67
-- output: ([-9223372036854775708,-9223372036854775708,0,-100,100,1,-1,-9223372036854775708,0,100,4,
--   1000000],([0,0,800,-9223372036854775796,119],3,False),[57,2])
-- input: 77 3074457345618258602 256
-- output: ([3074457345618258679,-3074457345618258525,-3074457345618258654,-77,77,1,0,77,0,77,1,
--   456533],([0,0,77,77,95],4,False),[57,0])
-- input: (-7) (-2) 0
-- output: ([-9,-5,14,7,7,-1,3,-1,3,-1,1,-343],([-7,-7,-7,-7,-1],62,True),[0,0])
-- input: 7 (-1) 3
-- output: ([6,8,-7,-7,7,1,-7,0,-7,0,1,343],([56,0,56,-2305843009213693952,85],3,False),[61,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
-- input: (-9223372036854775808) (-1) 1
-- error: Overflow
int64 :: Int64 -> Int64 -> Int -> ([Int64], ([Int64], Int, Bool), [Int])
int64 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 255 2 1
-- output: ([1,253,254,1,255,1,127,1,127,1,1,255],([254,127,255,255,253],8,True),[0,0])
-- input: 0 7 7
-- output: ([7,249,0,0,0,0,0,0,0,0,7,0],([0,0,0,0,87],0,False),[8,8])
-- input: 249 255 8
-- output: ([248,250,7,7,249,1,0,249,0,249,3,169],([0,0,249,249,255],6,False),[0,0])
-- input: 100 3 11
-- output: ([103,97,44,156,100,1,33,1,33,1,1,64],([0,0,35,140,119],3,False),[1,2])
-- input: 77 85 256
-- output: ([162,248,145,179,77,1,0,77,0,77,1,85],([0,0,77,77,95],4,False),[1,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
word8 :: Word8 -> Word8 -> Int -> ([Word8], ([Word8], Int, Bool), [Int])
word8 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 65535 2 1
-- output: ([1,65533,65534,1,65535,1,32767,1,32767,1,1,65535],([65534,32767,65535,65535,65533],16,
--   True),[0,0])
-- input: 0 7 15
-- output: ([7,65529,0,0,0,0,0,0,0,0,7,0],([0,0,0,0,87],0,False),[16,16])
-- input: 65529 65535 16
-- output: ([65528,65530,7,7,65529,1,0,65529,0,65529,3,65193],([0,0,65529,65529,65535],14,False),[0,
--   0])
-- input: 100 3 19
-- output: ([103,97,300,65436,100,1,33,1,33,1,1,16960],([0,0,800,32780,119],3,False),[9,2])
-- input: 77 21845 256
-- output: ([21922,43768,43665,65459,77,1,0,77,0,77,1,63317],([0,0,77,77,95],4,False),[9,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
word16 :: Word16 -> Word16 -> Int -> ([Word16], ([Word16], Int, Bool), [Int])
word16 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 4294967295 2 1
-- output: ([1,4294967293,4294967294,1,4294967295,1,2147483647,1,2147483647,1,1,4294967295],
--   ([4294967294,2147483647,4294967295,4294967295,4294967293],32,True),[0,0])
-- input: 0 7 31
-- output: ([7,4294967289,0,0,0,0,0,0,0,0,7,0],([0,0,0,0,87],0,False),[32,32])
-- input: 4294967289 4294967295 32
-- output: ([4294967288,4294967290,7,7,4294967289,1,0,4294967289,0,4294967289,3,4294966953],([0,0,
--   4294967289,4294967289,4294967295],30,False),[0,0])
-- input: 100 3 35
-- output: ([103,97,300,4294967196,100,1,33,1,33,1,1,1000000],([0,0,800,2147483660,119],3,False),
--   [25,2])
-- input: 77 1431655765 256
-- output: ([1431655842,2863311608,2863311505,4294967219,77,1,0,77,0,77,1,456533],([0,0,77,77,95],4,
--   False),[25,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
word32 :: Word32 -> Word32 -> Int -> ([Word32], ([Word32], Int, Bool), [Int])
word32 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: 18446744073709551615 2 1
-- output: ([1,18446744073709551613,18446744073709551614,1,18446744073709551615,1,
--   9223372036854775807,1,9223372036854775807,1,1,18446744073709551615],([18446744073709551614,
--   9223372036854775807,18446744073709551615,18446744073709551615,18446744073709551613],64,True),
--   [0,0])
-- input: 0 7 63
-- output: ([7,18446744073709551609,0,0,0,0,0,0,0,0,7,0],([0,0,0,0,87],0,False),[64,64])
-- input: 18446744073709551609 18446744073709551615 64
-- output: ([18446744073709551608,18446744073709551610,7,7,18446744073709551609,1,0,
--   18446744073709551609,0,18446744073709551609,3,18446744073709551273],([0,0,18446744073709551609,
--   18446744073709551609,18446744073709551615],62,False),[0,0])
-- input: 100 3 67
-- output: ([103,97,300,18446744073709551516,100,1,33,1,33,1,1,1000000],([0,0,800,
--   9223372036854775820,119],3,False),[57,2])
-- input: 77 6148914691236517205 256
-- output: ([6148914691236517282,12297829382473034488,12297829382473034385,18446744073709551539,77,
--   1,0,77,0,77,1,456533],([0,0,77,77,95],4,False),[57,0])
-- input: 1 0 1
-- error: DivideByZero
-- input: 1 1 (-1)
-- error: NegativeShift -1
word64 :: Word64 -> Word64 -> Int -> ([Word64], ([Word64], Int, Bool), [Int])
word64 a b k = (arithmetic a b, bits a k, [countLeadingZeros a, countTrailingZeros a])

-- input: (-9223372036854775808) (-1)
-- output: (0,0)
remainderOfTheSmallest :: Int -> Int -> (Int, Int)
remainderOfTheSmallest a b = (a `mod` b, a `rem` b)

-- input: [-9,-8,-7,-1,0,1,7,8,9,2147483647,-2147483648]
-- output: ([-2,-1,-1,-1,0,0,0,1,1,268435455,-268435456],[0,-2,-1,-1,0,-2,-2,-1,0,-2,-2],[-2,-2,-1,
--   0,0,0,1,2,2,536870911,-536870912],[7,0,1,7,0,1,7,0,1,7,0])
divisionByConstants :: [Int32] -> ([Int32], [Int32], [Int32], [Int32])
divisionByConstants xs = (map (`div` 8) xs, map (`mod` (-3)) xs, map (`quot` 4) xs, map (`mod` 8) xs)

-- input: (-1)
-- output: (-1,65535,-1,18446744073709551615,-1.0,4294967295,-1)
-- input: 4294967424
-- output: (-128,128,128,4294967424,4.294967424e9,128,-128)
-- input: 9007199254740993
-- output: (1,1,1,9007199254740993,9.007199254740992e15,1,1)
conversions :: Int -> (Int8, Word16, Int32, Word64, Double, Int, Int)
conversions n = (from n, from n, from n, from n, from n, from (from n :: Word32), from (from n :: Int8))
  where from x = fromIntegral x

-- output: (255,4294967295,-128,-9223372036854775808,9223372036854775808)
literalsAtTheEnds = (255 :: Word8, -1 :: Word32, -128 :: Int8, -9223372036854775808 :: Int, 9223372036854775808 :: Word64)

-- output: (-1,-128,-1,-7046029254386353131,44)
literalsThatFillTheWidth = (0xff :: Int8, 0b10000000 :: Int8, 0o177777 :: Int16, 0x9e3779b97f4a7c15 :: Int, fromIntegral 300 :: Word8)

-- input: 2 62
-- output: 4611686018427387904
-- input: 3 50
-- output: 6048575297968530377
-- input: 0 0
-- output: 1
-- input: 2 (-1)
-- error: NegativeExponent -1
powers :: Int -> Int -> Int
powers a b = a ^ b

-- input: 12 (-18)
-- output: (6,36,True,True)
-- input: 0 0
-- output: (0,0,True,True)
-- input: 0 5
-- output: (5,0,False,True)
divisors :: Int -> Int -> (Int, Int, Bool, Bool)
divisors a b = (gcd a b, lcm a b, even b, odd (a - 1))

-- input: 1
-- output: (2,0,1)
-- input: 255
-- error: Overflow
-- input: 0
-- error: Overflow
neighbours :: Word8 -> (Word8, Word8, Int)
neighbours a = (succ a, pred a, fromEnum a)

-- input: [200,100,255,3,0,17,128,127,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,
--   24,25,26,250]
-- output: (151,127,255,0,4,[255,250,200])
unsignedReductions :: [Word8] -> (Word8, Word8, Word8, Word8, Int, [Word8])
unsignedReductions xs = (foldl (+) 0 xs, product (map (.|. 1) xs), maximum xs, minimum xs, length (filter (> 127) xs), take 3 (reverse (sort xs)))

-- input: 9223372036854775807
-- output: (False,True,-1,2,True)
-- input: (-9223372036854775808)
-- output: (True,False,0,0,False)
overflowWraps :: Int -> (Bool, Bool, Int, Int, Bool)
overflowWraps n = (n + 1 > n, n - 1 < n, (n * 2) `div` 2, (n + 2) `mod` 3, abs n >= 0)

-- input: True False
-- output: ([False,True,True,False,True,False,False,False,True],1,(False,True))
-- input: True True
-- output: ([False,True,True,True,False,True,False,True,True],1,(False,True))
booleans :: Bool -> Bool -> ([Bool], Int, (Bool, Bool))
booleans a b = ([a < b, a >= b, max a b, minimum [a, b], xor a b, a .&. b, complement a] ++ sort [a, b], fromEnum a, (minBound, maxBound))

-- output: ((-32768,65535),(-9223372036854775808,18446744073709551615),(127,True))
bounds = ((minBound, maxBound) :: (Int16, Word16), (minBound, maxBound) :: (Int, Word), maxBound :: (Int8, Bool))

-- input: 18446744073709551615 1
-- output: (True,18446744073709551615,[18446744073709551613,18446744073709551614,
--   18446744073709551615])
unsignedOrder :: Word64 -> Word64 -> (Bool, Word64, [Word64])
unsignedOrder a b = (a > b, max a b, [a - 2 .. a])
