-- Endless lists, bounded by their consumers. The values are GHC's.

-- input: 4
-- output: ([5,6,7,8],[5,3,1,-1],[0.5,0.5,0.5,0.5],[1,3,9,27])
-- input: 0
-- output: ([],[],[],[])
-- input: (-2)
-- output: ([],[],[],[])
underTake :: Int -> ([Int], [Int], [Double], [Int])
underTake n = (take n [5 ..], take n [5, 3 ..], take n (repeat 0.5), take n (iterate (* 3) 1))

-- input: 30
-- output: ([1,4,9,16,25],[0,1,1,2,3,5,8,13,21])
-- input: 0
-- output: ([],[])
underTakeWhile :: Int -> ([Int], [Int])
underTakeWhile n = (takeWhile (< n) (map (^ 2) [1 ..]), takeWhile (< n) (map fst (iterate (\(a, b) -> (b, a + b)) (0, 1))))

-- input: 10
-- output: (1024,101,True)
-- input: 0
-- output: (1,1,True)
-- input: (-1)
-- error: IndexOutOfRange -1
leftOfAnIndex :: Int -> (Int, Int, Bool)
leftOfAnIndex n = (iterate (* 2) 1 !! n, map (+ 1) [0, 10 ..] !! n, repeat True !! n)

-- input: [5,6,7]
-- output: ([(1,5,2),(-1,6,4),(1,7,6)],[4,5,6])
-- input: []
-- output: ([],[])
besideAFiniteArray :: [Int] -> ([(Int, Int, Int)], [Int])
besideAFiniteArray xs = (zip3 (iterate negate 1) xs (map (* 2) [1 ..]), zipWith (-) xs (repeat 1))

-- input: 3
-- output: ([2,3,6],[3,2,1,0])
-- input: 4
-- error: DivideByZero
nothingPastTheBound :: Int -> ([Int], [Int])
nothingPastTheBound n = (take n (map (6 `div`) [3, 2 ..]), take (n + 1) (iterate (\x -> 6 `div` x * 0 + x - 1) 3))

-- input: 3 [1,2]
-- output: ([[1,2],[2,4],[4,8]],[12,6,3,1,2],[[1,2],[1,2]])
ofArrays :: Int -> [Int] -> ([[Int]], [Int], [[Int]])
ofArrays n xs = (take n (iterate (map (* 2)) xs), iterate (\v -> sum v : v) xs !! n, take 2 (repeat xs))

-- input: 5
-- output: ([1,4,12,32,80],[(0,9),(1,8),(2,7),(3,6),(4,5)])
zipsOfEndlessLists :: Int -> ([Int], [(Int, Int)])
zipsOfEndlessLists n = (take n (zipWith (*) [1 ..] (iterate (* 2) 1)), takeWhile ((< n) . fst) (zip [0 ..] [9, 8 ..]))

-- input: 4
-- output: ([0,1,4,9],16,[1,4,16])
throughNamesAndFunctions :: Int -> ([Int], Int, [Int])
throughNamesAndFunctions n = (take n squares, squares !! n, firstOf (powers n))
  where
    squares = map (\x -> x * x) [0 ..]
    powers b = iterate (* b) 1
    firstOf = take 3

-- input: 40
-- output: ([1,4,9,16,25,36],[40,82])
inComprehensions :: Int -> ([Int], [Int])
inComprehensions n = (takeWhile (< n) [x * x | x <- [1 ..]], [i * x | (i, x) <- zip [1 ..] [n, n + 1]])

-- input: 250
-- output: ([250,251,252,253,254,255],[250,252,254],[False,True])
upToTheTypesLimit :: Word8 -> ([Word8], [Word8], [Bool])
upToTheTypesLimit a = (take 10 [a ..], takeWhile (> 0) [a, a + 2 ..], take 5 [False ..])

-- input: 27
-- output: (111,9232)
collatzTrail :: Int -> (Int, Int)
collatzTrail n = (length trail, maximum trail)
  where trail = takeWhile (/= 1) (iterate (\k -> if even k then k `div` 2 else 3 * k + 1) n)

-- input: [1234,5,0]
-- output: [10,5,0]
insideAMap :: [Int] -> [Int]
insideAMap = map (sum . map (`mod` 10) . takeWhile (> 0) . iterate (`div` 10))

-- input: True
-- output: [0,1,2]
-- input: False
-- output: [0,-2,-4]
fromABranch :: Bool -> [Int]
fromABranch up = take 3 (if up then [0 ..] else iterate (subtract 2) 0)

-- skip: unfused
-- input: 3
-- output: [6,5,3]
shrinkingArraysUnderTakeWhile :: Int -> [Int]
shrinkingArraysUnderTakeWhile n = takeWhile (> 0) (map sum (iterate (drop 1) [1 .. n]))

-- skip: unfused
-- input: 3
-- output: [0,1,2]
sizesOfGrowingArrays :: Int -> [Int]
sizesOfGrowingArrays n = take n (map length (iterate (0 :) []))

-- rejected: EndlessList
main = sum [1 ..]

-- rejected: EndlessList
main = length (repeat 1.5) :: Int

-- rejected: EndlessList
main = take 3 (reverse [1 ..]) :: [Int]

-- rejected: EndlessList
main = map (+ 1) [1 ..] :: [Int]

-- input: 3
-- output: ([2,4,8],[13,14,15])
skipsTheStartOfAnEndlessList :: Int -> ([Int], [Int])
skipsTheStartOfAnEndlessList n = (take n (tail (iterate (* 2) 1)), take n (drop n [10 ..]))
