-- Rows may differ in length where they are consumed as they are made. The values are GHC's.

-- skip: unfused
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

-- skip: unfused
-- input: 4
-- output: [1,6,18,40]
sumsOfANestedComprehension :: Int -> [Int]
sumsOfANestedComprehension n = map sum [[i * j | j <- [1 .. i]] | i <- [1 .. n]]

-- skip: unfused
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
-- error: RaggedRows 2 1
literalOfTwoLengths :: [Int] -> [Int] -> [Int]
literalOfTwoLengths a b = map sum [a, b]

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

-- skip: unfused
-- input: 4
-- output: [3,10]
filterOfRaggedRows :: Int -> [Int]
filterOfRaggedRows n = map sum (filter (even . length) [[1 .. i] | i <- [1 .. n]])

-- skip: unfused
-- input: 4
-- output: [4,3,2,1,3,2,1,2,1,1]
foldOverRaggedRows :: Int -> [Int]
foldOverRaggedRows n = foldl (\acc row -> reverse row ++ acc) [] [[1 .. i] | i <- [1 .. n]]

-- skip: unfused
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
