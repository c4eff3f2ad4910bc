module Main (run) where

-- A sparse matrix, given by rows, times a vector.
run :: [Int] -> [Int] -> [Double] -> [Double] -> [Double]
run counts columns entries xs = segmentedReduce (+) 0 counts (entries * gather columns xs)
