-- Data.List's functions whose rows differ in length, and its unfolds. The expected values are GHC's.

-- skip: unfused
-- input: [3,1,1,5,5,5,1,1]
-- output: ([1,2,3,2],[3,1,16,1,1],[1,1,0,3,0,5,5,5])
-- input: []
-- output: ([],[],[])
groups :: [Int] -> ([Int], [Int], [Int])
groups xs = (map length (group xs), map sum (groupBy (<) xs), intercalate [0] (sort (nub (group xs))))

-- input: [1,2,3,4]
-- output: (35,[3,5,7,4,0],[0,2,9,24])
-- temp_bytes: 0
-- input: []
-- output: (0,[0],[])
ends :: [Int] -> (Int, [Int], [Int])
ends xs = (sum [x * sum ys | x : ys <- tails xs], map (sum . take 2) (tails xs), zipWith (*) xs (map sum (inits xs)))

-- skip: unfused
-- input: 3
-- output: ([2,3,3],[[3,4],[4,5],[5,6]],[0,3,4,7,5,8],[3,0,4])
endlessRows :: Int -> ([Int], [[Int]], [Int], [Int])
endlessRows n =
  ( take n (map length (group (map (`div` n) [1 ..]))), take n (map (take 2) (tails [n ..]))
  , take 6 (map sum (subsequences [n ..])), take n (intersperse 0 [n ..]) )

-- input: [1,2,3,4]
-- output: ([0,1,2,12,3,13,23,123,4,14,24,124,34,134,234,1234],[1234,2134,3214,2314,3124,1324,4321,3421,3241,4231,2431,2341,4123,1423,1243,4213,2413,2143,4132,1432,1342,4312,3412,3142])
-- input: []
-- output: ([0],[0])
choices :: [Int] -> ([Int], [Int])
choices xs = (map number (subsequences xs), map number (permutations xs))
  where number = foldl (\n d -> 10 * n + d) 0

-- skip: interpreter
-- input: 9 300000
-- output: [9,6,1,5,2,7,3,8,4]
-- input: 17 0
-- error: OutOfMemory permutations
latePermutation :: Int -> Int -> [Int]
latePermutation n k = permutations [1 .. n] !! k

-- input: 11
-- output: ([1,1,0,1],[11,1,12,13],[10,26,30])
-- input: 0
-- output: ([],[0,1,1,2],[])
unfolded :: Int -> ([Int], [Int], [Int])
unfolded n = (unfoldr lowestBit n, take 4 (unfoldr (\(a, b) -> Just (a, (b, a + b))) (n, 1)), map sum (unfoldr chunk [1 .. n]))
  where
    lowestBit k = if k == 0 then Nothing else Just (k `mod` 2, k `div` 2)
    chunk xs = if null xs then Nothing else Just (splitAt 4 xs)

-- input: [1,2,3]
-- output: ((6,[5,3,0]),[5,12,21],2.0)
-- input: []
-- output: ((0,[]),[],0.0)
variants :: [Int] -> ((Int, [Int]), [Int], Double)
variants xs = (mapAccumR (\s x -> (s + x, s)) 0 xs, [a * g | (a, _, _, _, _, _, g) <- wide], genericLength (genericDrop (1 :: Integer) xs))
  where wide = zip7 xs xs xs xs xs xs [5 ..]
