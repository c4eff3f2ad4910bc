module Main (run) where

import NN

-- Expectation-maximisation for a mixture of Gaussians with diagonal covariances.
run :: Int -> [[Double]] -> [Double] -> [[Double]] -> [[Double]] -> ([Double], [[Double]], [[Double]])
run rounds points weights0 means0 variances0 = iterateN rounds step (weights0, means0, variances0)
  where
    step (weights, means, variances) = unzip3 (map refit (transpose shares))
      where
        shares = [ softmax (zipWith3 (logDensity x) weights means variances) | x <- points ]
    logDensity x w mu var = log w - 0.5 * sum ((x - mu) ^ 2 / var + log (2 * pi * var))
    refit rs = (total / fromIntegral (length points), mu, weighted (\x -> (x - mu) ^ 2))
      where
        total = sum rs
        weighted f = map (/ total) (sum (zipWith (\r x -> map (* r) (f x)) rs points))
        mu = weighted id
