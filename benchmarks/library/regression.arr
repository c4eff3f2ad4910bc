module Main (run) where

import LinAlg

-- A Gaussian process on a line: the predicted means at some points, and the log-likelihood.
run :: [Double] -> [Double] -> [Double] -> ([Double], Double)
run xs ys points = (matvec (kernel points xs) weights, -0.5 * dot ys weights - sum (log (diag l)))
  where
    kernel ps qs = [[exp (-0.5 * (p - q) ^ 2) | q <- qs] | p <- ps]
    l = cholesky (kernel xs xs + 0.1 * eye (length xs))
    weights = solveUpper (transpose l) (solveLower l ys)
