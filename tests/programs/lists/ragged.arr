-- Rows may differ in length where they are consumed as they are made. The values are GHC's.

-- input: [[1,-2,3],[-1,-2,-3],[4,5,6]]
-- output: ([4,0,15],[1,1,2],[1,4,5,6])
-- input: []
-- output: ([],[],[])
filteredRows :: [[Int]] -> ([Int], [Int], [Int])
filteredRows m = (map (sum . filter (> 0)) m, map length (map (filter even) m), concat (map (takeWhile (> 0)) m))

-- input: 4
-- output: [1,2,4,3,6,9,4,8,12,16]
-- input: 0
-- output: []
triangle :: Int -> [Int]
triangle n = [x * i | i <- [1 .. n], x <- [1 .. i]]

-- input: 4
-- output: [1,6,18,40]
sumsOfANestedComprehension :: Int -> [Int]
sumsOfANestedComprehension n = map sum [[i * j | j <- [1 .. i]] | i <- [1 .. n]]

-- input: [3,0,2] [7,8,9]
-- output: [7,7,7,9,9]
decodeRuns :: [Int] -> [Int] -> [Int]
decodeRuns counts xs = concat (zipWith replicate counts xs)

-- input: [[1,2],[4,3]]
-- output: [[2],[4]]
-- input: [[1,2],[4,6]]
-- error: RaggedRows 1 2
storedRowsMustAgree :: [[Int]] -> [[Int]]
storedRowsMustAgree = map (filter even)

-- input: 1
-- output: [[1]]
-- input: 3
-- error: RaggedRows
storedTriangle :: Int -> [[Int]]
storedTriangle n = [[1 .. i] | i <- [1 .. n]]

-- input: [1,2] [3]
-- error: RaggedRows 2 1
consOfAnotherLength :: [Int] -> [Int] -> [[Int]]
consOfAnotherLength a b = a : [b]

-- input: [1,2] [3]
-- output: [3,3]
literalOfTwoLengths :: [Int] -> [Int] -> [Int]
literalOfTwoLengths a b = map sum [a, b]

-- input: [1,2] [3]
-- error: RaggedRows 2 1
storedLiteral :: [Int] -> [Int] -> [[Int]]
storedLiteral a b = map (map (+ 1)) [a, b]

-- input: [[1,2,3]]
-- output: ([[1]],[[4,5]],True)
-- input: []
-- output: ([[1]],[[4,5]],True)
appendIgnoresRowsThatAreNotThere :: [[Int]] -> ([[Int]], [[Int]], Bool)
appendIgnoresRowsThatAreNotThere m = (drop 1 m ++ [[1]], [4, 5] : take 0 m, take 0 m == take 0 [[1]])

-- input: 3
-- error: RaggedRows
transposeOfATriangle :: Int -> [Int]
transposeOfATriangle n = map sum (transpose [[1 .. i] | i <- [1 .. n]])

-- input: 3
-- error: RaggedRows
scanOfGrowingRows :: Int -> [[Int]]
scanOfGrowingRows n = scanl (flip (:)) [] [1 .. n]

-- input: 4
-- output: [3,10]
filterOfRaggedRows :: Int -> [Int]
filterOfRaggedRows n = map sum (filter (even . length) [[1 .. i] | i <- [1 .. n]])

-- input: 4
-- output: [4,3,2,1,3,2,1,2,1,1]
foldOverRaggedRows :: Int -> [Int]
foldOverRaggedRows n = foldl (\acc row -> reverse row ++ acc) [] [[1 .. i] | i <- [1 .. n]]

-- input: 3
-- output: [1,1,2,2,1,2,3,2,3,3]
twoLevels :: Int -> [Int]
twoLevels n = concat (concat [[[j .. i] | j <- [1 .. i]] | i <- [1 .. n]])

-- input: [1,2,3,4]
-- output: [2,2,3,4,4]
branchesOfDifferentLengths :: [Int] -> [Int]
branchesOfDifferentLengths = concatMap (\x -> if even x then [x, x] else if x == 1 then [] else [x])

-- input: [[1,2],[3,4]]
-- output: [[1,2],[3,4],[3,4],[3,4]]
expandsToRows :: [[Int]] -> [[Int]]
expandsToRows = concatMap (\row -> replicate (head row) row)

-- A first row of length 0 leaves no element to read, and the rows are checked all the same.
-- input: 0 [1,1,1] 0
-- error: RaggedRows 0 1
-- input: 1 [1,1,1] 0
-- error: RaggedRows 0 1
-- input: 2 [1,1,1] 0
-- error: ShapeMismatch
-- input: 3 [1,1,1] 0
-- error: UnevenChunks
-- input: 4 [1,1,1] 0
-- error: NegativeSize
-- input: 5 [1,1,1] 0
-- error: UnevenChunks
-- input: 6 [1,1,1] 0
-- output: []
withoutColumns :: Int -> [Int] -> Int -> [Int]
withoutColumns k xs zero = case k of
  0 -> concat (transpose (map (\i -> take i xs) [zero, 1]))
  1 -> sumAxis 0 (map (\i -> take i xs) [zero, 1])
  2 -> flatten (outer xs (zipWith (+) (take zero xs) xs))
  3 -> sumAxis 0 (chunksOf zero xs)
  4 -> concat (transpose (windows (zero - 1) xs))
  5 -> flatten (transpose (chunksOf 2 (take (zero + 1) xs)))
  _ -> flatten (transpose (map (\i -> take i xs) [zero, -1]))

-- input: 0 [1,1,1]
-- error: EmptyArray
-- input: 1 [1,1,1]
-- error: ShapeMismatch
-- input: 2 [1,1,1]
-- error: EmptyArray
sumWithoutColumns :: Int -> [Double] -> [Double]
sumWithoutColumns k xs
  | k == 0 = sum (outer xs (tail (take k xs)))
  | k == 1 = sum (generate (length xs) (\i -> take i xs))
  | otherwise = sum (map (map (+ 1)) (tail (outer none none)))
  where none = take (k - 2) xs

-- One inner size is known although the other is not.
-- input: [] [[],[]]
-- output: [0,2,0]
someInnerSizes :: [Int] -> [[Int]] -> [Int]
someInnerSizes xs m = shape (iterateN (length m) reverse (map (\_ -> take (length m) (pad 1 1 xs m)) xs))

-- input: 1 [[1,2,3]] [[4,5],[6,7]]
-- output: [0,2]
filteredState :: Int -> [[Int]] -> [[Int]] -> [Int]
filteredState k a b = shape (iterateN k (filter (all (> 9))) (iterateN k (const b) a))

-- Rows that are costly and read twice are stored. They may differ all the same.
-- input: 4
-- output: ([0,1,3,6],[3,2,1,0],[1,2,3,4])
-- input: 0
-- output: ([],[],[])
storedAndIndexed :: Int -> ([Int], [Int], [Int])
storedAndIndexed n = (map sum rows, map maximum (reverse rows), map length rows)
  where rows = [sort (reverse (iota i)) | i <- [1 .. n]]

-- input: 3
-- output: [1,3,7,15]
pascalsRowSums :: Int -> [Int]
pascalsRowSums n = cumsum (map sum (scanl (\r _ -> zipWith (+) (0 : r) (r ++ [0])) [1] (iota n)))

-- A row's checks run even if it has no elements.
-- input: [99] [[],[]]
-- error: IndexOutOfRange 99
-- input: [1] [[],[]]
-- output: [0]
gatherWithoutColumns :: [Int] -> [[Int]] -> [Int]
gatherWithoutColumns is m = map sum (gather is m)

-- input: 0 [[],[]]
-- error: IndexOutOfRange 99
-- input: 1 [[],[]]
-- error: IndexOutOfRange 99
-- input: 2 [[],[]]
-- error: IndexOutOfRange 2
-- input: 3 [[],[]]
-- error: IndexOutOfRange 99
badRowsWithoutColumns :: Int -> [[Int]] -> [Int]
badRowsWithoutColumns k m = case k of
  0 -> map sum (m ! 99 : m)
  1 -> sum (gather [0, 99] m)
  2 -> concat (imap (\i _ -> m ! (i + 1)) m)
  _ -> flatten (transpose (gather [99] m))

-- Rows that are read, and are also a result that comes after a check, are packed once.
-- input: [1,2] [2,2] 1
-- output: ([[1,2],[2,2]], 4)
-- structure: allocate 1+
readAndGiven :: [Int] -> [Int] -> Int -> ([[Int]], Int)
readAndGiven first ks n = ((1 `div` n) `seq` rows, sum (rows ! n))
  where rows = snd (mapAccumL (\s k -> (replicate k k, s)) first ks)
