module Main (run) where

-- A 95% confidence interval for a correlation. Each row of `draws` is one resample's indices.
run :: [Double] -> [Double] -> [[Int32]] -> (Double, Double)
run xs ys draws = (quantile 0.025, quantile 0.975)
  where
    estimates = sort [ correlation (gather is xs) (gather is ys) | is <- draws ]
    quantile q = estimates ! floor (q * fromIntegral (length estimates))

correlation :: [Double] -> [Double] -> Double
correlation xs ys = dot dx dy / sqrt (dot dx dx * dot dy dy)
  where (dx, dy) = (xs - mean xs, ys - mean ys)
