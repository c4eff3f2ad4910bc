module Huber (loss) where

-- How badly the line `slope * x + offset` fits the points.
loss :: Double -> Double -> Vector n Double -> Vector n Double -> Double
loss slope offset xs ys = sum (map huber errors)
  where
    errors = zipWith (-) (map predict xs) ys
    predict x = slope * x + offset

-- Quadratic near zero and linear beyond 1, so that outliers count for less.
huber :: Double -> Double
huber e
  | abs e <= 1 = 0.5 * e ^ 2
  | otherwise = abs e - 0.5
