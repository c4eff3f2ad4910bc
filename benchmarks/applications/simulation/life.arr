module Main (run) where

-- Conway's Life on a torus.
run :: Int -> [[Bool]] -> [[Bool]]
run generations = iterateN generations step

step :: [[Bool]] -> [[Bool]]
step board = zipWith (zipWith rule) board neighbours
  where
    cells = map (map fromEnum) board
    neighbours = sum [ roll i (map (roll j) cells) | i <- [-1, 0, 1], j <- [-1, 0, 1], (i, j) /= (0, 0) ]
    rule alive n = n == 3 || (alive && n == 2)
