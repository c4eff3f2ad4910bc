-- GHC's extensions, and characters. The values are GHC's.

-- alone: main
-- output: [1,2,3,4,8,0]
f :: Int -> Int -> Int
f a b
  | a > 5 = if | b > 0 -> 1
               | otherwise -> 2
  | otherwise = if | a > 0 -> if | b > 0 -> 3
                                 | otherwise -> 4
                   | Just c <- find even [b, 8] -> c
main = [f a b | a <- [9, 1, 0], b <- [1, 0]]

-- alone: main
-- output: (True,True)
main = (((, 1, ) <$> [1] <*> [2]) == [(1, 1, 2)], map (0,) [1, 2] == [(0, 1), (0, 2)])

-- alone: main
-- output: (3,9)
data P = P { x, y :: Int }
main = let P {..} = P { y = 2, x = 5 }; g P { x = 0, .. } = y; g _ = 0 in (x - y, g (P 0 9))

-- alone: main
-- output: (1,2)
main = ((\ ~(Just _) -> 1) Nothing, (\ ~(a, _) -> a) (2, undefined))

-- alone: main
-- output: [-128,127,0,255]
bounds :: forall a. (Bounded a, Integral a) => a -> [Int]
bounds _ = map widen [minBound, maxBound]
  where
    widen :: a -> Int
    widen = fromIntegral
main = bounds (0 :: Int8) ++ bounds @Word8 0

-- alone: main
-- output: ([0,1,2,3],[9,34,233,65],True,4,True)
kind :: String -> Int
kind "" = 0
kind "ab" = 1
kind ('a' : _) = 2
kind _ = 3
main = ([kind "", kind "ab", kind "a\n", kind "\955"], map fromEnum "\t\"é\x41", "abc" < "abd", length (show (-120)), succ 'a' == 'b')

-- alone: main
-- error: PatternFailed
main = (\ ~(Just x) -> x + 1) Nothing

-- alone: main
-- error: ErrorCall bad
main = error ("bad " ++ show 3) + 1

-- alone: main
-- output: [0,1,14,72,127,27]
main = map fromEnum ("\NUL\SOH\SO\&H\DEL" ++ ['\ESC'])
