-- inputs: rng.random((600, 600))
module States (numbered, enumerated) where

-- One step of a forest fire along each row, and then the number of trees.
numbered :: [[Double]] -> Int
numbered m = sum [length (filter (== 1) (step (materialize (map cell row)))) | row <- m]
  where
    cell :: Double -> Int8
    cell x = if x < 0.3 then 0 else if x < 0.9 then 1 else 2
    step cs = zipWith next cs (tail cs)
    next c neighbour = if c == 1 then (if neighbour == 2 then 2 else 1) else 0 :: Int8

data Cell = Bare | Tree | Fire deriving Eq

enumerated :: [[Double]] -> Int
enumerated m = sum [length (filter (== Tree) (step (materialize (map cell row)))) | row <- m]
  where
    cell x = if x < 0.3 then Bare else if x < 0.9 then Tree else Fire
    step cs = zipWith next cs (tail cs)
    next Tree Fire = Fire
    next Tree _ = Tree
    next Fire _ = Bare
    next Bare _ = Bare
