module Main (run) where

-- Holds an asset while its fast moving average is above its slow one, and is short otherwise.
-- The prices are days by assets. Gives each asset's Sharpe ratio and worst drawdown.
run :: Int -> Int -> Double -> [[Double]] -> ([Double], [Double])
run fast slow cost = unzip . map assess . transpose
  where
    assess prices = (sqrt 252 * mean profits / deviation, maximum (1 - equity / scanl1 max equity))
      where
        positions = zipWith (\f s -> if f > s then 1 else -1) (drop (slow - fast) (average fast prices)) (average slow prices)
        traded = drop (slow - 1) prices
        returns = tail traded / init traded - 1
        held = init positions
        profits = held * returns - cost * abs (held - (0 : init held))
        deviation = sqrt (mean ((profits - mean profits) ^ 2))
        equity = scanl (\e r -> e * (1 + r)) 1 profits

average :: Int -> [Double] -> [Double]
average k xs = (drop k totals - take (length totals - k) totals) / fromIntegral k
  where totals = 0 : cumsum xs
