module Main (run) where

import Random

-- The standard error of a mean, from the means of samples that are drawn with replacement.
run :: Int -> [Double] -> Double
run rounds xs = sqrt (mean (map (\m -> (m - mean xs) ^ 2) means))
  where means = map (\seed -> mean (choice seed xs (length xs))) (spawn 1 rounds)
