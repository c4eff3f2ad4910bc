-- Updates never show through another name. The values are GHC's, with `update`, `//`, `scatter`
-- and the like defined on lists.

swapAt :: Int -> Int -> [a] -> [a]
swapAt i j xs = update i (xs ! j) (update j (xs ! i) xs)

-- input: 1 [1,2,3]
-- output: ([2,0,6],[2,4,6],[9,4,6],6)
-- input: 3 [1,2,3]
-- error: IndexOutOfRange 3
-- input: (-1) [1,2,3]
-- error: IndexOutOfRange -1
oldArrayStaysAlive :: Int -> [Int] -> ([Int], [Int], [Int], Int)
oldArrayStaysAlive i xs = (update i 0 ys, ys, update 0 9 ys, sum xs)
  where ys = map (* 2) xs

-- input: [1,2,3,4]
-- output: ([105,7,7,7],[7,4,5],[100,3,4,5])
viewsStayAlive :: [Int] -> ([Int], [Int], [Int])
viewsStayAlive xs = (zipWith (+) (reverse ys) zs, update 0 7 (tail zs), zs)
  where
    ys = materialize (map (+ 1) xs)
    zs = update 0 100 ys

-- input: [0,0,0,0] [3,1,3] [5,6,7]
-- output: ([0,6,0,7],[0,6,0,12],[0,6,0,7])
-- input: [0] [] []
-- output: ([0],[0],[0])
-- input: [0,0] [2] [1]
-- error: IndexOutOfRange 2
-- input: [0,0] [0,1] [1]
-- error: ShapeMismatch 2 1
scatters :: [Int] -> [Int32] -> [Int] -> ([Int], [Int], [Int])
scatters dest is vs = (scatter dest is vs, scatterWith (+) dest is vs, scatterWith max dest is vs)

-- input: [2,0,3,1]
-- output: ([3,2,1,0],[2,1,2,1])
scatterFromItself :: [Int] -> ([Int], [Int])
scatterFromItself xs = (scatter ys ys (reverse ys), scatterWith (+) zs zs zs)
  where
    ys = materialize (map (3 -) xs)
    zs = materialize (map (`mod` 3) xs)

-- input: [[1,2],[3,4],[5,6]] [1,0,1]
-- output: ([[3,4],[6,8]],[(1,7),(2,11)],[[5,6],[3,4],[1,2]])
scatterOfRowsAndTuples :: [[Int]] -> [Int] -> ([[Int]], [(Int, Int)], [[Int]])
scatterOfRowsAndTuples m labels =
  ( scatterWith (zipWith (+)) (replicate 2 [0, 0]) labels m
  , scatterWith (\(a, b) (c, d) -> (a + c, max b d)) (replicate 2 (0, 0)) labels [(1, sum r) | r <- m]
  , m // [(0, last m), (2, head m)] )

-- input: [[1,2],[3,4],[5,6]]
-- output: [[1,2],[3,4],[5,6]]
swappingRows :: [[Int]] -> [[Int]]
swappingRows m = foldl (\a i -> swapAt i ((i + 1) `mod` 3) a) m [0, 1, 2, 1]

-- input: [[1,2,3],[4,5,6]]
-- output: [[8,8,8],[10,9,8]]
rowFromItsOwnOldValue :: [[Int]] -> [[Int]]
rowFromItsOwnOldValue m = foldl (\a i -> update i (zipWith (+) (reverse (a ! i)) (a ! 0)) a) m [0, 1, 0]

-- input: [[1,2,3],[4,5,6],[7,8,9]]
-- output: [[3,6,9],[6,5,8],[3,6,7]]
rowFromAColumn :: [[Int]] -> [[Int]]
rowFromAColumn m = foldl (\a i -> update i (transpose a ! (2 - i)) a) m [0, 1, 2]

-- input: [[1,2]] [3]
-- error: RaggedRows 2 1
rowOfAnotherLength :: [[Int]] -> [Int] -> [[Int]]
rowOfAnotherLength m row = update 0 row (m ++ m)

-- input: [1,3,2,4,1] [3,4,1,2]
-- output: [[0,0,0,0,0],[0,0,0,1,1],[0,1,1,1,1],[0,1,1,1,2],[0,1,2,2,2],[0,1,2,3,3]]
tableFilledCellByCell :: [Int] -> [Int] -> [[Int]]
tableFilledCellByCell a b = foldl fill (replicate (length a + 1) (replicate (length b + 1) 0)) cells
  where
    cells = [(i, j) | i <- [1 .. length a], j <- [1 .. length b]]
    fill t (i, j) = update i (update j v (t ! i)) t
      where v | a ! (i - 1) == b ! (j - 1) = t ! (i - 1) ! (j - 1) + 1
              | otherwise = max (t ! (i - 1) ! j) (t ! i ! (j - 1))

-- input: [1,2,3]
-- output: ([[0,20,30],[10,0,30],[10,20,0]],[50,32,6])
capturedArrayInAMap :: [Int] -> ([[Int]], [Int])
capturedArrayInAMap xs = ([update i 0 ys | i <- [0 .. 2]], [sum (foldl (\a j -> update j i a) ys [0 .. i]) | i <- [0 .. 2]])
  where ys = materialize (map (* 10) xs)

-- input: 3 [1,2,3]
-- output: ([6,11,20],[6,11,3])
previousStateIsKept :: Int -> [Int] -> ([Int], [Int])
previousStateIsKept n xs = foldl (\(now, _) i -> (update i (sum now) now, now)) (xs, xs) [0 .. n - 1]

-- input: [1,2,3]
-- output: [[1,2,3],[1,2,6],[1,8,6],[7,8,6]]
everyStateIsKept :: [Int] -> [[Int]]
everyStateIsKept xs = scanl (\a i -> update i (a ! i + last a) a) xs [2, 1, 0]

-- input: 4 [1,2,3]
-- output: [40,47,4]
restartsFromTheFirstState :: Int -> [Int] -> [Int]
restartsFromTheFirstState n xs = foldl (\a i -> update (i `mod` 3) (sum a) (if odd i then start else a)) start [0 .. n]
  where start = materialize (map (+ 1) xs)

-- input: [1,2,3,4]
-- output: ([0,0,0,0],-4)
readsAfterTheUpdate :: [Int] -> ([Int], Int)
readsAfterTheUpdate xs = foldl step (xs, 0) [0 .. 3]
  where step (a, s) i = let b = update i 0 a in (b, if sum b > 4 then s + a ! i else s - a ! i)

-- skip: interpreter
-- input: 1000000
-- output: 78498
sieveInPlace :: Int -> Int
sieveInPlace n = length (filter id (drop 2 (foldl strike (replicate (n + 1) True) [2 .. 1000])))
  where strike flags p = if flags ! p then flags // [(k, False) | k <- [p * p, p * p + p .. n]] else flags

-- input: 0 [3]
-- error: IndexOutOfRange "length 0"
-- input: 0 []
-- output: []
-- input: 2 [3]
-- error: IndexOutOfRange 3
histogramWithoutBins :: Int -> [Int] -> [Int]
histogramWithoutBins n is = scatterWith (+) (replicate n 0) is is

-- input: [] [0]
-- error: IndexOutOfRange
readerOfNoBins :: [Int] -> [Int] -> [Int]
readerOfNoBins xs is = cumsum (scatter xs is is)
