-- Dynamic programming that keeps one row.

-- The length of a longest common subsequence.
lcsRows :: [Int] -> [Int] -> Int
lcsRows xs ys = last (foldl' nextRow (replicate (length ys + 1) 0) xs)
  where
    nextRow row x = scanl cell 0 (zip3 ys (init row) (tail row))
      where cell left (y, diagonal, up) = if x == y then diagonal + 1 else max left up

-- Levenshtein's distance.
editRows :: [Int] -> [Int] -> Int
editRows xs ys = last (foldl' nextRow [0 .. length ys] xs)
  where
    nextRow row x = scanl cell (head row + 1) (zip3 ys (init row) (tail row))
      where cell left (y, diagonal, up) = minimum [left + 1, up + 1, diagonal + fromEnum (x /= y)]

-- The greatest value of items (weight, value) within a capacity, with a new row for each item.
knapsackRows :: Int -> [(Int, Int)] -> Int
knapsackRows capacity = last . foldl' add (replicate (capacity + 1) 0)
  where
    add best (w, v) =
      [if c < w then best ! c else max (best ! c) (best ! (c - w) + v) | c <- [0 .. capacity]]

-- The same, updating one row from the right.
knapsackCells :: Int -> [(Int, Int)] -> Int
knapsackCells capacity = last . foldl' add (replicate (capacity + 1) 0)
  where
    add row (w, v) = foldl' improve row [capacity, capacity - 1 .. w]
      where improve best c = update c (max (best ! c) (best ! (c - w) + v)) best

-- The fewest coins that make each amount up to a total. One of the coins is 1.
coinChange :: [Int] -> Int -> [Int]
coinChange coins total = foldl' fill (replicate (total + 1) 0) [1 .. total]
  where fill best a = update a (1 + minimum [best ! (a - c) | c <- coins, c <= a]) best

-- Which totals up to a limit are the sum of a subset.
subsetSum :: Int -> [Int] -> [Bool]
subsetSum limit = foldl' add (True : replicate limit False)
  where add sums x = zipWith (||) sums (take (limit + 1) (replicate x False ++ sums))

-- The length of a longest increasing subsequence, from that of the longest to end at each element.
lisQuadratic :: [Int] -> Int
lisQuadratic = maximum . map snd . foldl' extend []
  where extend ends x = (x, 1 + maximum (0 : [l | (y, l) <- ends, y < x])) : ends

-- The same, by patience sorting.
lisPatience :: [Int] -> Int
lisPatience = length . foldl' place []
  where
    place tops x
      | i == length tops = tops ++ [x]
      | otherwise = update i x tops
      where i = searchSorted tops x

-- The best price of a rod cut into pieces, given the prices of the lengths from 1 to its own.
rodCutting :: [Int] -> Int
rodCutting prices = head (foldl' grow [0] [1 .. length prices])
  where grow best k = maximum (zipWith (+) (take k prices) best) : best

-- The least cost of a path between opposite corners of a grid that goes only right and down.
gridPathRows :: [[Int]] -> Int
gridPathRows grid = last (foldl' nextRow (scanl1 (+) (head grid)) (tail grid))
  where
    nextRow above costs = tail (scanl cell maxBound (zip above costs))
    cell left (up, cost) = min left up + cost
