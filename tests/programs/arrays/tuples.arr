-- Tuples as indices and sizes, and blocks that are replaced. The expected values are NumPy's.

-- input: 2 3
-- output: [[0,1,2],[10,11,12]]
-- input: 2 0
-- output: [[],[]]
-- input: 2 (-1)
-- error: NegativeSize -1
table :: Int -> Int -> [[Int]]
table m n = generate (m, n) (\(i, j) -> 10 * i + j)

-- input: [[[1,2],[3,4]]] 1
-- output: (3,[3,4],[[[1,2],[3,9]]])
-- input: [[[1,2],[3,4]]] 2
-- error: IndexOutOfRange 2
cube :: [[[Int]]] -> Int -> (Int, [Int], [[[Int]]])
cube t j = (t ! (0, j, 0), t ! (0, j), update (0, j, 1) 9 t)

-- input: [[1,2],[3,4]]
-- output: ([2,3],[4,1],5)
throughNames m = (map (m !) corners, gather [(1, 1), (0, 0)] m, at (0, 0) + at (1, 1))
  where
    corners = [(0, 1), (1, 0)]
    at p = m ! p

-- input: [[1,2],[3,4]]
-- output: ([[1,7],[8,4]],[[1,2],[3,15]],[[6,2],[3,4]])
scattered m = (m // [((0, 1), 7), ((1, 0), 8)], scatterWith (+) m [(1, 1), (1, 1)] [5, 6], scatter m [(0, 0), (0, 0)] [5, 6])

-- input: [[1,2,3],[4,5,6],[7,8,9]]
-- output: ([[5,6]],[[9,7],[3,1]])
slices m = (slice (1, 1) (-1, 9) (1, 1) m, slice (2, 2) (-9, -9) (-2, -2) m)

-- input: [[1,2,3],[4,5,6],[7,8,9]] 1
-- output: ([[1,2,3],[4,0,0],[7,8,9]],[[1,2,3],[4,1,2],[7,4,5]])
blocks m k = (updateSlice (1, k) (-1, 3) (1, 1) 0 m, updateSlice (1, k) (3, 3) (1, 1) (slice (0, 0) (2, 2) (1, 1) m) m)

-- input: [1,2,3,4,5] [7,8,9]
-- output: [9,2,8,4,7]
-- input: [1,2,3,4,5] [7,8]
-- error: ShapeMismatch 2 3
everyOther xs block = updateSlice 4 (-9) (-2) block xs

-- input: [1,2,3] [7,8]
-- error: ShapeMismatch 2 1
misfitLength xs block = length (updateSlice 0 1 1 block xs)

-- rejected: TypeMismatch
main = [1, 2, 3 :: Int] ! (0, 1)

-- The block is made once, and only if there is a row.
-- input: [[1,2],[3,4]] 1
-- output: [1,9,3,9]
sharedBlock :: [[Int]] -> Int -> [Int]
sharedBlock m k = concatMap (updateSlice (-1) 5 2 (replicate k 9)) m
