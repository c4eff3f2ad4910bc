-- Haskell's list functions. The values are GHC's.

-- input: [3,1,4,1,5]
-- output: (3,5,[1,4,1,5],[3,1,4,1])
-- input: [7]
-- output: (7,7,[],[])
-- input: []
-- error: EmptyArray
ends :: [Int] -> (Int, Int, [Int], [Int])
ends xs = (head xs, last xs, tail xs, init xs)

-- input: 2 [1,2,3]
-- output: ([1,2],[3],([1,2],[3]),[7,7])
-- input: 0 [1,2,3]
-- output: ([],[1,2,3],([],[1,2,3]),[])
-- input: (-1) [1,2,3]
-- output: ([],[1,2,3],([],[1,2,3]),[])
-- input: 9223372036854775807 [1,2,3]
-- output: ([1,2,3],[],([1,2,3],[]),[7,7,7,7])
-- input: (-9223372036854775808) [1,2,3]
-- output: ([],[1,2,3],([],[1,2,3]),[])
-- input: 1 []
-- output: ([],[],([],[]),[7])
counts :: Int -> [Int] -> ([Int], [Int], ([Int], [Int]), [Int])
counts n xs = (take n xs, drop n xs, splitAt n xs, replicate (min 4 n) 7)

-- input: [1,2,3] 2
-- output: 3
-- input: [1,2,3] 3
-- error: IndexOutOfRange 3
-- input: [1,2,3] (-1)
-- error: IndexOutOfRange -1
index xs i = xs !! i + 0

-- input: [1,2,3,4]
-- output: (90,98,1234)
-- input: []
-- output: (100,100,0)
foldsKeepOrder :: [Int] -> (Int, Int, Int)
foldsKeepOrder xs = (foldl (-) 100 xs, foldr (-) 100 xs, foldl' (\a x -> 10 * a + x) 0 xs)

-- input: [8,4,2,1]
-- output: (1.0,5.0)
-- input: [5]
-- output: (5.0,5.0)
-- input: []
-- error: EmptyArray
foldsFromAnElement :: [Double] -> (Double, Double)
foldsFromAnElement xs = (foldl1 (/) xs, foldr1 (-) xs)

-- input: [1,2,3,4]
-- output: ([0,-1,-3,-6,-10],[1,-1,-4,-8],[-2,3,-1,4,0],[-2,3,-1,4])
-- input: [9]
-- output: ([0,-9],[9],[9,0],[9])
-- input: []
-- output: ([0],[],[0],[])
scans :: [Int] -> ([Int], [Int], [Int], [Int])
scans xs = (scanl (-) 0 xs, scanl1 (-) xs, scanr (-) 0 xs, scanr1 (-) xs)

-- input: [1,2,3]
-- output: ([2,4,6],[3,2,1])
-- input: []
-- output: ([],[])
consByFoldr :: [Int] -> ([Int], [Int])
consByFoldr xs = (foldr (\x acc -> x * 2 : acc) [] xs, foldl (flip (:)) [] xs)

-- input: [5,2,8,2,9,1]
-- output: [1,2,2,5,8,9]
insertionSort :: [Int] -> [Int]
insertionSort = foldr (\x ys -> takeWhile (< x) ys ++ [x] ++ dropWhile (< x) ys) []

-- input: [1,2,3,4]
-- output: ((10,4),[(0,False),(1,True),(6,False),(18,True)])
-- input: []
-- output: ((0,0),[])
accumulating :: [Int] -> ((Int, Int), [(Int, Bool)])
accumulating = mapAccumL (\(s, n) x -> ((s + x, n + 1), (s * n, even x))) (0, 0)

-- input: [2,4,5,6,7]
-- output: (([2,4,6],[5,7]),[2,4],[5,6,7],[2,4])
-- input: [1,3]
-- output: (([],[1,3]),[],[1,3],[0,1])
-- input: []
-- output: (([],[]),[],[],[])
selections :: [Int] -> (([Int], [Int]), [Int], [Int], [Int])
selections xs = (partition even xs, takeWhile even xs, dropWhile even xs, findIndices odd xs)

-- input: [2,4]
-- output: [True,False,True,True,True,False]
-- input: [1,2]
-- output: [False,True,False,False,True,False]
-- input: []
-- output: [True,False,True,False,False,True]
quantifiers :: [Int] -> [Bool]
quantifiers xs = [all even xs, any odd xs, and (map (> 1) xs), or (map (> 3) xs), 2 `elem` xs, null xs]

-- input: [(2,1),(1,9),(2,0),(1,3)]
-- output: ([(1,3),(1,9),(2,0),(2,1)],[(1,9),(1,3),(2,1),(2,0)],(2,1),(1,3))
tuplesAreOrdered :: [(Int, Int)] -> ([(Int, Int)], [(Int, Int)], (Int, Int), (Int, Int))
tuplesAreOrdered ps = (sort ps, sortOn fst ps, maximum ps, minimum ps)

-- input: [1,2] [3,4] [True,False]
-- output: (([1,2],[3.0,4.0],[True,False]),[3.0,4.0])
zips :: [Int] -> [Double] -> [Bool] -> (([Int], [Double], [Bool]), [Double])
zips a b c = (unzip3 (zip3 a b c), zipWith4 (\x y z w -> if z then y else fromIntegral (x + w)) a b c a)

-- input: [1,2,3] [1,2]
-- error: ShapeMismatch 3 2 take
zipsNeverTruncate :: [Int] -> [Int] -> [(Int, Int)]
zipsNeverTruncate = zip

-- input: [[1,2,3],[4,5,6]]
-- output: ([[1,4],[2,5],[3,6]],[1,2,3,4,5,6],[[6,5,4],[3,2,1]],[4,1,5,2,6,3])
-- input: [[1]]
-- output: ([[1]],[1],[[1]],[1])
rearrange :: [[Int]] -> ([[Int]], [Int], [[Int]], [Int])
rearrange m = (transpose m, concat m, map reverse (reverse m), concatMap reverse (transpose m))

-- input: [1,2] [1,2]
-- output: (True,False,True,True)
-- input: [1,2] [1,2,3]
-- output: (False,True,False,False)
-- input: [] []
-- output: (True,False,True,True)
-- input: [] [1]
-- output: (False,True,False,False)
equality :: [Int] -> [Int] -> (Bool, Bool, Bool, Bool)
equality a b = (a == b, [a, a] /= [b, b], (a, 1) == (b, 1), a `elem` [b])

-- input: [(1,True),(2,False),(3,True)]
-- output: [2,10]
generatorsSkipMismatches :: [(Int, Bool)] -> [Int]
generatorsSkipMismatches ps = [z | (x, True) <- ps, let y = x * x, let z = y + 1, z > 1]

-- input: 1 10 3
-- output: ([1,2,3,4,5,6,7,8,9,10],[1,4,7,10])
-- input: 10 1 (-4)
-- output: ([],[10,6,2])
-- input: 5 4 1
-- output: ([],[])
-- input: 1 5 0
-- error: ZeroStep
ranges :: Int -> Int -> Int -> ([Int], [Int])
ranges a b step = ([a .. b], [a, a + step .. b])

-- input: 0 0.25 1
-- output: ([0.0,1.0],[0.0,0.25,0.5,0.75,1.0])
-- input: 1 1.5 3.3
-- output: ([1.0,2.0,3.0],[1.0,1.5,2.0,2.5,3.0,3.5])
-- input: 3 2 0.6
-- output: ([],[3.0,2.0,1.0])
realRanges :: Double -> Double -> Double -> ([Double], [Double])
realRanges a b c = ([a .. c], [a, b .. c])

-- output: ([250,251,252,253,254,255],[9223372036854775806,9223372036854775807],[-128,-1,126],
--   [False,True])
rangesAtTheLimits = ([250 ..  255 :: Word8], [maxBound - 1 .. maxBound :: Int], [-128, -1 .. 127 :: Int8], [False .. True])

-- input: [3,1,2]
-- output: ([0,3,1,2,9,2,1,3],[[3,1,2],[3,1,2]])
-- input: []
-- output: ([0,9],[[],[]])
consAndAppend :: [Int] -> ([Int], [[Int]])
consAndAppend xs = (0 : xs ++ [] ++ 9 : reverse xs, xs : [xs] ++ [])

-- input: [[1,2],[3,4]]
-- output: (3,2,3)
-- input: []
-- output: (0,0,0)
countsOfFilteredJoins :: [[Int]] -> (Int, Int, Int)
countsOfFilteredJoins m =
  (length (filter (> 1) (concat m)), length [x | r <- m, x <- r, even x], length (filter (> 1) (filter (> 0) (concatMap reverse m))))
