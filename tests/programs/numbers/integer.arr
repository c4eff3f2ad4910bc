-- Integer. The values are GHC's.

-- alone: main
-- output: [137846528820,4611686018427387904,12,12,1000000000000000000,-9223372030926249001,9,2500,4611686018427387904,-9223372036854775808]
choose :: Integer -> Integer -> Integer
choose n k = foldl (\c i -> c * (n - k + i) `div` i) 1 [1 .. k]
main = map fromInteger [choose 40 20, 2 ^ 62, gcd 84 (-36), lcm 4 6, truncate 1e18, -3037000499 * 3037000499, maximum [3, 9, 2], sum [1, 3 .. 99], shiftL 1 62, (-2 ^ 62) * 2] :: [Int]

-- alone: main
-- output: (49.5,20,0)
main = (fromIntegral (length (takeWhile (< 100) [1 :: Integer ..])) / 2, [10, 20, 30] !! fromInteger 1, fromInteger (floor 2.7 `mod` 2) :: Int)

-- alone: main
-- error: Overflow Integer
main = (product [1 .. 21] :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (2 ^ 63 :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (sum [2 ^ 62, 2 ^ 62] :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (negate (-2 ^ 62 - 2 ^ 62) :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (3037000500 * (-3037000500) :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (truncate 1e19 :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (toInteger (maxBound :: Word) :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = (shiftL 3 62 :: Integer) > 0

-- alone: main
-- error: Overflow Integer
main = ([0, 10 ^ 18 ..] !! 10 :: Integer) > 0

-- alone: main
-- output: -9223372036854775808
main = fromInteger (-9223372036854775808) :: Int

-- alone: main
-- output: [0,12]
main = [fromInteger (lcm (x * x) y) | (x, y) <- [(2 ^ 40, 0), (2, 6)]] :: [Int]
