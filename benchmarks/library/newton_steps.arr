module Main (run) where

import LinAlg

-- A damped Newton step for each of many problems in ten unknowns.
run :: [[[Double]]] -> [[Double]] -> [[Double]]
run = zipWith (\hessian gradient -> negate (solve (hessian + 5 * eye (length gradient)) gradient))
