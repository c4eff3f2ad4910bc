module Main (run) where

-- The log-likelihood of counts under a negative binomial distribution.
run :: Double -> Double -> [Double] -> Double
run r p = sum . map (\k -> lgamma (k + r) - lgamma (k + 1) - lgamma r + r * log p + k * log1p (-p))
