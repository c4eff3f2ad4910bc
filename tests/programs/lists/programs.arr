-- List code as a Haskell programmer would paste it. The values are GHC's.

-- input: 30
-- output: [2,3,5,7,11,13,17,19,23,29]
primes :: Int -> [Int]
primes n = filter isPrime [2 .. n]
  where isPrime k = all (\d -> k `mod` d /= 0) (takeWhile (\d -> d * d <= k) [2 ..])

-- input: [1,2,3]
-- output: [[1,2,3],[2,1,3],[2,3,1],[1,3,2],[3,1,2],[3,2,1]]
permutationsByInsertion :: [Int] -> [[Int]]
permutationsByInsertion = foldr (\x -> concatMap (\p -> [take i p ++ x : drop i p | i <- [0 .. length p]])) [[]]

-- skip: unfused
-- input: [170,45,75,90,2,802,24,66]
-- output: [2,24,45,66,75,90,170,802]
radixSort :: [Int] -> [Int]
radixSort xs = foldl pass xs (takeWhile (<= maximum xs) (iterate (* 10) 1))
  where pass ys unit = concat [[y | y <- ys, y `div` unit `mod` 10 == d] | d <- [0 .. 9]]
