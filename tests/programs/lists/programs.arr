-- List code as a Haskell programmer would paste it. The values are GHC's.

-- input: [1,2,3,4]
-- output: (True,True)
anyStopsAtTheFirst :: [Int] -> (Bool, Bool)
anyStopsAtTheFirst xs = (any (\i -> xs !! i > 2) [0 .. 3], all (\d -> 12 `mod` d == 0) xs)

-- input: 30
-- output: [2,3,5,7,11,13,17,19,23,29]
primes :: Int -> [Int]
primes n = filter isPrime [2 .. n]
  where isPrime k = all (\d -> k `mod` d /= 0) (takeWhile (\d -> d * d <= k) [2 ..])

-- input: 360
-- output: [2,2,2,3,3,5]
-- input: 1
-- output: []
factorise :: Int -> [Int]
factorise = go 2 []
  where
    go d acc n
      | n < 2 = reverse acc
      | d * d > n = reverse (n : acc)
      | r == 0 = go d (d : acc) q
      | otherwise = go (d + 1) acc n
      where (q, r) = n `divMod` d

-- input: [1,2,3]
-- output: [[1,2,3],[2,1,3],[2,3,1],[1,3,2],[3,1,2],[3,2,1]]
permutationsByInsertion :: [Int] -> [[Int]]
permutationsByInsertion = foldr (\x -> concatMap (\p -> [take i p ++ x : drop i p | i <- [0 .. length p]])) [[]]

-- input: 3
-- output: [[False,False,False],[False,False,True],[False,True,True],[False,True,False],[True,True,
--   False],[True,True,True],[True,False,True],[True,False,False]]
grayCodes :: Int -> [[Bool]]
grayCodes n = iterate (\cs -> map (False :) cs ++ map (True :) (reverse cs)) [[]] !! n

-- input: [1,2] [3,0,1]
-- output: [3,6,1,2]
polynomialProduct :: [Int] -> [Int] -> [Int]
polynomialProduct a b = foldr (\x acc -> zipWith (+) (map (* x) b ++ replicate (length acc + 1 - length b) 0) (0 : acc)) (map (const 0) (tail b)) a

-- input: [[0,1,0],[0,0,1],[1,1,1],[0,0,0]] 2
-- output: [[0,0,0],[0,0,1],[1,0,1],[0,1,1]]
life :: [[Int]] -> Int -> [[Int]]
life board n = iterate step board !! n
  where
    step b = [[rule (b !! r !! c) (around b r c) | c <- [0 .. length (head b) - 1]] | r <- [0 .. length b - 1]]
    around b r c = sum [b !! y !! x | y <- [r - 1 .. r + 1], y >= 0, y < length b, x <- [c - 1 .. c + 1], x >= 0, x < 3, (y, x) /= (r, c)]
    rule 1 2 = 1
    rule _ 3 = 1
    rule _ _ = 0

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

-- input: [3,1,4,1,5,9,2,6]
-- output: [1,2,5,6]
longestIncreasing :: [Int] -> [Int]
longestIncreasing = foldl place []
  where place tops x = let (low, high) = span (< x) tops in low ++ [x] ++ drop 1 high

-- input: [[1,1],[1,0]] 30
-- output: [[1346269,832040],[832040,514229]]
matrixPower :: [[Int]] -> Int -> [[Int]]
matrixPower = go [[1, 0], [0, 1]]
  where
    go acc _ 0 = acc
    go acc m k | odd k = go (acc `times` m) m (k - 1)
               | otherwise = go acc (m `times` m) (k `div` 2)
    times a b = [[sum (zipWith (*) r c) | c <- transpose b] | r <- a]

-- input: [(0,0),(2,1),(4,0),(1,3),(2,2),(4,4),(0,4)]
-- output: [(0,0),(4,0),(4,4)]
lowerHull :: [(Int, Int)] -> [(Int, Int)]
lowerHull = reverse . foldl push [] . sort
  where
    push (b : a : rest) p | cross a b p <= 0 = push (a : rest) p
    push hull p = p : hull
    cross (ax, ay) (bx, by) (cx, cy) = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)

-- input: [(5,7),(1,3),(2,4),(7,8)]
-- output: [(1,4),(5,8)]
-- input: []
-- output: []
mergeIntervals :: [(Int, Int)] -> [(Int, Int)]
mergeIntervals = foldr add [] . sortOn fst
  where
    add p [] = [p]
    add (a, b) done@((c, d) : rest) = if c <= b then (a, max b d) : rest else (a, b) : done

-- skip: unfused
-- input: [170,45,75,90,2,802,24,66]
-- output: [2,24,45,66,75,90,170,802]
radixSort :: [Int] -> [Int]
radixSort xs = foldl pass xs (takeWhile (<= maximum xs) (iterate (* 10) 1))
  where pass ys unit = concat [[y | y <- ys, y `div` unit `mod` 10 == d] | d <- [0 .. 9]]

-- input: 2
-- output: 1.414213562373095
newton :: Double -> Double
newton a = fst (until (\(x, y) -> abs (x - y) < 1e-12) (\(x, _) -> ((x + a / x) / 2, x)) (a, 0))

-- input: [[1,2,3],[4,5,6],[7,8,9]]
-- output: [1,2,3,6,9,8,7,4,5]
spiral :: [[Int]] -> [Int]
spiral = go []
  where
    go acc [] = acc
    go acc (row : rest) = go (acc ++ row) (reverse (transpose rest))

-- input: [[2,0,0],[3,4,0],[6,5,7]]
-- output: [10]
shrinkingFoldr :: [[Int]] -> [Int]
shrinkingFoldr = foldr1 (\row below -> zipWith3 (\x a b -> x + min a b) (take (length below - 1) row) (init below) (tail below))

-- input: [1,2,3]
-- output: ([0,3,2,5,1,4,3,6],2)
subsetSums :: [Int] -> ([Int], Int)
subsetSums xs = (foldr (\x s -> s ++ map (+ x) s) [0] xs, length [m | m <- [0 .. 2 ^ length xs - 1 :: Int], sum [x | (i, x) <- zip [0 ..] xs, testBit m i] == 3])

-- input: [[0,3,99],[99,0,1],[2,99,0]]
-- output: [[0,3,4],[3,0,1],[2,5,0]]
shortestPaths :: [[Int]] -> [[Int]]
shortestPaths w = foldl (\d k -> [zipWith (\direct via -> min direct (row !! k + via)) row (d !! k) | row <- d]) w [0 .. length w - 1]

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
