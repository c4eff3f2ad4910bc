-- Data.List's searches, orders and sets, and Data.Maybe. The expected values are GHC's, and NumPy's
-- for `argmax`, `argmin` and `searchSorted`.

half x = if even x then Just (x `div` 2) else Nothing

-- skip: unfused
-- input: [3,1,4,1,5]
-- output: ([4,1,8,4,8],[1,3],[2])
-- input: []
-- output: ([-1,-1,-1,-1,1],[],[])
firsts :: [Int] -> ([Int], [Int], [Int])
firsts xs = (map (fromMaybe (-1)) found, elemIndices 1 xs, mapMaybe half xs)
  where found = [find even xs, elemIndex 1 xs, lookup 1 (zip xs [7 ..]), xs !? 2, findIndex (> sum xs) [0, 2 ..]]

-- input: [(1,2),(2,3),(3,0)] 2
-- output: 2
-- kernels: 1
-- temp_bytes: 0
stopsAtTheKey :: [(Int, Int)] -> Int -> Int
stopsAtTheKey pairs key = fromMaybe 0 (lookup key [(6 `div` v, k) | (k, v) <- pairs])

-- input: [2,7,1,7,1]
-- output: (3,2,4)
-- input: [4]
-- output: (0,0,0)
-- input: []
-- error: EmptyArray
ties :: [Double] -> (Int, Int, Int)
ties xs = (fst (maximumBy bySize pairs), fst (minimumBy bySize pairs), fst (maximumBy bySize withNaN))
  where
    bySize = comparing (sqrt . snd)
    (pairs, withNaN) = (zip [0 ..] xs, zip [0 ..] (map (2 -) xs))

-- input: [0]
-- output: 0
-- input: [5,4,3,6]
-- output: 6
keyOfOneIsNotRun :: [Int] -> Int
keyOfOneIsNotRun = minimumBy (comparing (6 `div`) <> flip compare)

-- input: [3,1,1,4,5,5,9,2,6,5,5]
-- output: ([5,5,2,5,5,1,1,4,3,9,6],[3,1,1,4,4,5,5,9,2,6,5,5])
-- input: []
-- output: ([],[4])
sorted :: [Int] -> ([Int], [Int])
sorted xs = (sortBy (comparing (Down . (`mod` 3))) xs, insert 4 xs)

-- input: [3,1,-1,4,2,-1,9,0,6]
-- output: [0.0,6.0,9.0,-1.0,2.0,4.0,-1.0,1.0,3.0]
sortedWithNaN :: [Double] -> [Double]
sortedWithNaN = sortBy (comparing sqrt)

-- skip: unfused
-- input: [3,1,1,5,3,5]
-- output: ([3,1,5],[3,1,5,3,5],[3,1,3],[3,1,1,5,3,5,7],[1,1,5,5])
-- input: []
-- output: ([],[],[],[7,1],[])
sets :: [Int] -> ([Int], [Int], [Int], [Int], [Int])
sets xs = (nub xs, delete 1 xs, xs \\ [5, 1, 5, 7], union xs [7, 7, 1], intersect xs [1, 5])

-- skip: unfused
-- input: 6
-- output: ([2,3,5,7,11,13],[1,3,4,5,7,8],[6,7])
endlessSets :: Int -> ([Int], [Int], [Int])
endlessSets n = (take n (nubBy (\a b -> b `mod` a == 0) [2 ..]), take n ([1 ..] \\ [2, n]), take 2 (delete 0 [n ..]))

-- skip: unfused
-- input: [1,2] [1,2,1,2]
-- output: ([True,True,True,True],[1,2],[1,2,1])
-- input: [2,2] [1,2,1,2]
-- output: ([False,False,False,True],[0],[1,2,1])
-- input: [] []
-- output: ([True,True,True,True],[],[])
-- input: [1] []
-- output: ([False,False,False,False],[0],[])
runs :: [Int] -> [Int] -> ([Bool], [Int], [Int])
runs part xs = (tests, fromMaybe [0] (stripPrefix part xs), dropWhileEnd even xs)
  where tests = [isPrefixOf part xs, isSuffixOf part xs, isInfixOf part xs, isSubsequenceOf part xs]

-- skip: unfused
-- input: [[1,2],[3,0],[0,9],[3,0]]
-- output: (1,2,2,2)
ordersWithoutLimits :: [[Int]] -> (Int, Int, Int, Int)
ordersWithoutLimits m = (argmax m, argmin m, argmax (map (Down . head) m), searchSorted (sort m) [2, 0])
