-- Tables and grids that are read and written a cell at a time.

-- The length of a longest common subsequence.
lcsCells :: [Int] -> [Int] -> Int
lcsCells xs ys = foldl' fill blank [(i, j) | i <- [1 .. m], j <- [1 .. n]] ! (m, n)
  where
    m = length xs
    n = length ys
    blank = replicate (m + 1) (replicate (n + 1) 0)
    fill t (i, j)
      | xs ! (i - 1) == ys ! (j - 1) = update (i, j) (t ! (i - 1, j - 1) + 1) t
      | otherwise = update (i, j) (max (t ! (i - 1, j)) (t ! (i, j - 1))) t

-- Levenshtein's distance.
editCells :: [Int] -> [Int] -> Int
editCells xs ys = foldl' fillRow borders [1 .. m] ! (m, n)
  where
    m = length xs
    n = length ys
    borders = generate (m + 1, n + 1) (\(i, j) -> if i == 0 || j == 0 then i + j else 0)
    fillRow table i = foldl' (fill i) table [1 .. n]
    fill i t j = t // [((i, j), minimum [t ! (i - 1, j) + 1, t ! (i, j - 1) + 1, replaced])]
      where replaced = t ! (i - 1, j - 1) + fromEnum (xs ! (i - 1) /= ys ! (j - 1))

-- The fewest multiplications in a product of matrices, given the sizes of their sides in order.
matrixChain :: [Int] -> Int
matrixChain dims = foldl' fill (replicate n (replicate n 0)) spans ! (0, n - 1)
  where
    n = length dims - 1
    spans = [(i, i + width) | width <- [1 .. n - 1], i <- [0 .. n - 1 - width]]
    fill t (i, j) = update (i, j) (minimum (map cost [i .. j - 1])) t
      where cost k = t ! (i, k) + t ! (k + 1, j) + dims ! i * dims ! (k + 1) * dims ! (j + 1)

-- The number of paths right and down to each cell that avoid the walls, modulo a prime.
gridPathCells :: [[Bool]] -> [[Int]]
gridPathCells walls = foldl' fill (generate (m, n) (const 0)) cells
  where
    m = length walls
    n = length (head walls)
    cells = [(i, j) | i <- [0 .. m - 1], j <- [0 .. n - 1], not (walls ! (i, j))]
    fill t (0, 0) = update (0, 0) 1 t
    fill t (i, j) = update (i, j) ((up + left) `mod` 1_000_000_007) t
      where
        up = if i > 0 then t ! (i - 1, j) else 0
        left = if j > 0 then t ! (i, j - 1) else 0

-- The distances between all pairs of vertices, from the matrix of the arcs' weights.
floydWarshall :: [[Double]] -> [[Double]]
floydWarshall weights = foldl' through weights [0 .. n - 1]
  where
    n = length weights
    through d k = generate (n, n) (\(i, j) -> min (d ! (i, j)) (d ! (i, k) + d ! (k, j)))

-- The image with the region of its top left pixel in a new colour.
floodFill :: Int -> [[Int]] -> [[Int]]
floodFill new image = if old == new then image else go [(0, 0)] image
  where
    old = image ! (0, 0)
    inside (i, j) = i >= 0 && i < length image && j >= 0 && j < length (head image)
    go [] pixels = pixels
    go ((i, j) : stack) pixels
      | inside (i, j) && pixels ! (i, j) == old =
          go ((i - 1, j) : (i + 1, j) : (i, j - 1) : (i, j + 1) : stack) (update (i, j) new pixels)
      | otherwise = go stack pixels

-- Sweeps of Gauss-Seidel for Laplace's equation, on a square whose border is fixed.
gaussSeidelGrid :: Int -> [[Double]] -> [[Double]]
gaussSeidelGrid sweeps grid = iterateN sweeps sweep grid
  where
    n = length grid
    sweep u = foldl' relax u [(i, j) | i <- [1 .. n - 2], j <- [1 .. n - 2]]
    relax u (i, j) =
      update (i, j) ((u ! (i - 1, j) + u ! (i + 1, j) + u ! (i, j - 1) + u ! (i, j + 1)) / 4) u
