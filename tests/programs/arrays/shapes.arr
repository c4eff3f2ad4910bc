-- Making and rearranging arrays. The values are NumPy's.

cube :: Int -> Int -> Int -> [[[Int]]]
cube a b c = reshape [a, b, c] (generate (a * b * c) (\i -> i * 7 `mod` 11))

-- input: 2 3
-- output: ([[0.0,0.0,0.0],[0.0,0.0,0.0]],[1,1,1],[[[True,True,True]],[[True,True,True]]],[[1.0,
--   0.0],[0.0,1.0]],[0,1,2])
-- input: 0 0
-- output: ([],[],[],[],[])
-- input: 2 (-3)
-- error: NegativeSize -3
making :: Int -> Int -> ([[Double]], [Int], [[[Bool]]], [[Float]], [Int])
making a b = (zeros [a, b], ones [b], full [a, 1, b] True, eye a, iota b)

-- input: 0 1 7
-- output: [0.0,0.16666666666666666,0.3333333333333333,0.5,0.6666666666666666,0.8333333333333333,
--   1.0]
-- input: 5 (-1) 1
-- output: [5.0]
-- input: 0 1 0
-- output: []
-- input: 0 1 (-1)
-- error: NegativeSize -1
evenlySpaced :: Double -> Double -> Int -> [Double]
evenlySpaced = linspace

-- input: 1 5 2
-- output: [1,3]
-- input: (-2) (-100) (-1)
-- output: [4,3,2,1,0]
-- input: 100 1 (-3)
-- output: [5,2]
-- input: 4 2 1
-- output: []
-- input: (-100) 100 9223372036854775807
-- output: [0]
-- input: 100 (-100) (-9223372036854775808)
-- output: [5]
-- input: 0 3 0
-- error: ZeroStep
slices :: Int -> Int -> Int -> [Int]
slices start stop step = slice start stop step (materialize (iota 6))

-- input: [[1,2,3],[4,5,6]] 3 2
-- output: ([[1,2],[3,4],[5,6]],[[1,4],[2,5],[3,6]],[4,5,6,1,2,3],[[[1,2,3],[4,5,6]]])
-- input: [[1,2,3],[4,5,6]] 4 2
-- error: ShapeMismatch 8 6
-- input: [[1,2,3],[4,5,6]] (-3) (-2)
-- error: NegativeSize
-- input: [[1,2,3],[4,5,6]] 9223372036854775807 (-6)
-- error: NegativeSize
reshaping :: [[Int]] -> Int -> Int -> ([[Int]], [[Int]], [Int], [[[Int]]])
reshaping m a b = (reshape [a, b] m, reshape [a, b] (transpose m), flatten (reverse m), reshape [1, b, a] m)

-- input: 4294967296
-- error: ShapeMismatch
reshapeCountsWithoutWrapping :: Int -> Int
reshapeCountsWithoutWrapping n = (reshape [n, n] (materialize (iota (n - 4294967296))) :: [[Int]]) ! 70000 ! 5

-- input: 2 3 2
-- output: ([[[0,3,6],[9,1,4]],[[7,10,2],[5,8,0]]],[3,2,2],[0,3,6,7,10,2,9,1,4,5,8,0])
-- input: 2 0 3
-- output: ([[[],[]],[[],[]],[[],[]]],[0,3,2],[])
permuting :: Int -> Int -> Int -> ([[[Int]]], [Int], [Int])
permuting a b c = (permute [2, 0, 1] t, shape (permute [1, 2, 0] t), flatten (permute [0, 2, 1] t))
  where t = cube a b c

-- input: [[1],[2]] 3
-- output: ([[[1,1,1],[2,2,2]],[[1,1,1],[2,2,2]]],[7,7,7])
-- input: [[1,2],[3,4]] 3
-- error: ShapeMismatch 2 3
broadcasting :: [[Int]] -> Int -> ([[[Int]]], [Int])
broadcasting m n = (broadcast [2, 2, n] m, broadcast [n] (7 :: Int))

-- input: [[1],[2]] [[3,4],[5,6]]
-- output: ([[1,3,4],[2,5,6]],[[3,5],[4,6],[1,2]])
-- input: [[1]] [[3,4],[5,6]]
-- error: ShapeMismatch 1 2
joining :: [[Int]] -> [[Int]] -> ([[Int]], [[Int]])
joining a b = (concatAxis (-1) a b, concatAxis 0 (transpose b) (transpose a))

-- input: 2 [1,2,3,4]
-- output: [[1,2],[3,4]]
-- input: 2 []
-- output: []
-- input: 3 [1,2,3,4]
-- error: UnevenChunks 4 3
-- input: 0 [1]
-- error: UnevenChunks 0
chunks :: Int -> [Int] -> [[Int]]
chunks = chunksOf

-- input: 2 [1,2,4,8]
-- output: ([[1,2],[2,4],[4,8]],[3,6,12],[3,2])
-- input: 5 [1,2,4,8]
-- output: ([],[],[0,5])
-- input: 0 [1,2]
-- output: ([[],[],[]],[0,0,0],[3,0])
-- input: (-1) [1]
-- error: NegativeSize -1
neighbours :: Int -> [Int] -> ([[Int]], [Int], [Int])
neighbours k xs = (windows k xs, map sum (windows k xs), shape (windows k xs))

-- input: (2,3) [[1,2,3,4],[5,6,7,8],[9,1,2,3]]
-- output: ([[[[1,2,3],[5,6,7]],[[2,3,4],[6,7,8]]],[[[5,6,7],[9,1,2]],[[6,7,8],[1,2,3]]]],[[3,6,9,
--   7],[14,24,30,22],[21,30,27,20],[10,12,6,5]])
-- input: (3,1) [[1,2]]
-- output: ([],[[0,1,2,0]])
patches :: (Int, Int) -> [[Int]] -> ([[[[Int]]]], [[Int]])
patches size m = (windows2d size m, map (map (sum . flatten)) (windows2d size (pad 1 1 0 (map (pad 1 1 0) m))))

-- input: 1 [[1,2,3],[4,5,6]]
-- output: ([[4,5,6],[1,2,3]],[[3,1,2],[6,4,5]],[[2,3,1],[5,6,4]])
-- input: (-7) [[1,2,3],[4,5,6]]
-- output: ([[4,5,6],[1,2,3]],[[2,3,1],[5,6,4]],[[3,1,2],[6,4,5]])
-- input: 3 []
-- output: ([],[],[])
rolling :: Int -> [[Int]] -> ([[Int]], [[Int]], [[Int]])
rolling k m = (roll k m, map (roll k) m, onAxis 1 (roll (-k)) m)

-- input: 1 2 [[1,2]]
-- output: ([[9,9],[1,2],[9,9],[9,9]],[[0,1,2,0,0]])
-- input: (-1) 2 [[1,2]]
-- error: NegativeSize -1
padding :: Int -> Int -> [[Int]] -> ([[Int]], [[Int]])
padding a b m = (pad a b 9 m, onAxis 1 (pad a b 0) m)

-- input: [2,0,2] [[1,2],[3,4],[5,6]]
-- output: ([[5,6],[1,2],[5,6]],6)
-- input: [1,200] [[1,2],[3,4]]
-- error: IndexOutOfRange 200 2
gathering :: [Word8] -> [[Int]] -> ([[Int]], Int)
gathering is m = (gather is m, m ! head is ! 1)

-- input: 18446744073709551615
-- error: IndexOutOfRange "index 18446744073709551615 is" 3
hugeUnsignedIndex :: Word64 -> Int
hugeUnsignedIndex i = [1, 2, 3] ! i

-- input: 0 3
-- output: ([0,3],[3,0],[0,3],[0,3],[0.0,0.0,0.0],[[],[],[]],[0,2,3])
emptyArraysKeepInnerSizes :: Int -> Int -> ([Int], [Int], [Int], [Int], [Double], [[Double]], [Int])
emptyArraysKeepInnerSizes a b = (shape m, shape (transpose m), shape (map (map (* 2)) m), shape (filter (all (> 0)) m), sum m, transpose m, shape (map (replicate 2) m))
  where m = materialize (zeros [a, b]) :: [[Double]]

-- input: 1099511627776000
-- error: OutOfMemory
-- input: 4611686018427387904
-- error: OutOfMemory
-- skip: interpreter
tooLarge :: Int -> [Double]
tooLarge n = replicate n 1

-- skip: interpreter
-- input: 4294967296
-- error: OutOfMemory
tooLargeForAnInt :: Int -> [[Word8]]
tooLargeForAnInt n = zeros [n, n]

-- input: [(1,0.5),(2,1.5),(3,2.5),(4,3.5)]
-- output: ([[(1,0.5),(3,2.5)],[(2,1.5),(4,3.5)]],[(0,0.0),(4,3.5),(1,0.5),(2,1.5),(3,2.5)],[4])
viewsOfTuples :: [(Int, Double)] -> ([[(Int, Double)]], [(Int, Double)], [Int])
viewsOfTuples ps = (transpose (chunksOf 2 ps), pad 1 0 (0, 0) (roll 1 ps), shape ps)

-- input: [1,18446744073709551613]
-- error: IndexOutOfRange "index 18446744073709551613 is"
hugeUnsignedScatter :: [Word64] -> [Word64]
hugeUnsignedScatter is = scatter [1, 2, 3] is is

-- The lengths here are too large to add, multiply or walk, but not to take a part of.
-- skip: unfused, interpreter
-- input: 0 9223372036854775807
-- output: 6
-- input: 1 9223372036854775807
-- error: OutOfMemory 9223372036854775807 "too long"
-- input: 2 9223372036854775807
-- error: OutOfMemory "too long"
-- input: 3 4611686018427387904
-- error: OutOfMemory "more elements"
-- input: 4 9223372036854775807
-- error: OutOfMemory "more elements"
-- input: 5 4294967296
-- error: OutOfMemory "more elements"
-- input: 5 2147483648
-- output: 4611686018427387904
-- input: 6 4611686018427387904
-- error: OutOfMemory "more elements"
-- input: 7 9223372036854775807
-- error: OutOfMemory "more elements"
-- input: 8 9223372036854775807
-- error: OutOfMemory "more elements"
-- input: 9 9223372036854775807
-- error: OutOfMemory "too long"
enormous :: Int -> Int -> Int
enormous k n = case k of
  0 -> sum (take 3 [1 .. n])
  1 -> length (filter even [1 .. n])
  2 -> truncate (sum (map fromIntegral (iota n)) :: Double)
  3 -> length (iota n ++ iota n)
  4 -> length (pad n n 0 [1, 2 :: Int])
  5 -> length (flatten (replicate n (iota n)))
  6 -> length (concat (replicate 4 (iota n)))
  7 -> length (concatAxis 0 (iota n) (iota n))
  8 -> length (scanl (+) 0 (iota n))
  _ -> foldl' (\s i -> 3 * s + i * i `div` 7) 0 (iota n)

-- input: [[1,2],[3,4]] [[5,6,7],[8,9,10]] [100,200]
-- error: IndexOutOfRange "index 2"
checkedInATile :: [[Int16]] -> [[Int16]] -> [Int16] -> [[Int16]]
checkedInATile a b bias = map (\r -> imap (\j c -> dot r c + bias ! j) (transpose b)) a

-- The `+` is written first, but its rank comes from the operators after it.
-- input: [[[1,2]],[[3,4]]]
-- output: [[[0,-1],[-2,-3]]]
liftsOfLifts :: [[[Int]]] -> [[[Int]]]
liftsOfLifts x = map (+ 1) (transpose (x - x * 2))

-- `length` takes any container, so the elements of `m` are known only once it is an array.
-- input: [[1,2],[3,6]]
-- output: -2
belowTheMean :: [[Double]] -> Double
belowTheMean = lowest
  where lowest m = min (fromIntegral (length (head m))) (m ! (0, 0) - mean (flatten m))
