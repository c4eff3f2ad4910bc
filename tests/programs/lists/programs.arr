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

-- input: 3
-- output: [[False,False,False],[False,False,True],[False,True,True],[False,True,False],[True,True,
--   False],[True,True,True],[True,False,True],[True,False,False]]
grayCodes :: Int -> [[Bool]]
grayCodes n = iterate (\cs -> map (False :) cs ++ map (True :) (reverse cs)) [[]] !! n

-- input: [3,4,-1,5,-2,2,-1]
-- output: [37]
-- input: [1,-1]
-- error: PatternFailed
stackMachine :: [Int] -> [Int]
stackMachine = foldl step []
  where
    step (a : b : rest) (-1) = a + b : rest
    step (a : b : rest) (-2) = a * b : rest
    step stack n | n >= 0 = n : stack

-- input: [(0,0),(2,1),(4,0),(1,3),(2,2),(4,4),(0,4)]
-- output: [(0,0),(4,0),(4,4)]
lowerHull :: [(Int, Int)] -> [(Int, Int)]
lowerHull = reverse . foldl push [] . sort
  where
    push (b : a : rest) p | cross a b p <= 0 = push (a : rest) p
    push hull p = p : hull
    cross (ax, ay) (bx, by) (cx, cy) = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)

-- skip: unfused
-- input: [170,45,75,90,2,802,24,66]
-- output: [2,24,45,66,75,90,170,802]
radixSort :: [Int] -> [Int]
radixSort xs = foldl pass xs (takeWhile (<= maximum xs) (iterate (* 10) 1))
  where pass ys unit = concat [[y | y <- ys, y `div` unit `mod` 10 == d] | d <- [0 .. 9]]

-- input: [[1,2,3],[4,5,6],[7,8,9]]
-- output: [1,2,3,6,9,8,7,4,5]
spiral :: [[Int]] -> [Int]
spiral = go []
  where
    go acc [] = acc
    go acc (row : rest) = go (acc ++ row) (reverse (transpose rest))

-- input: [5,3,9,1,7,3] 3
-- output: 5
quickselect :: [Int] -> Int -> Int
quickselect (p : xs) k
  | k < n = quickselect low k
  | k > n = quickselect high (k - n - 1)
  | otherwise = p
  where
    (low, high) = partition (< p) xs
    n = length low
