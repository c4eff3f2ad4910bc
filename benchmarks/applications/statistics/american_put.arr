module Main (run) where

-- The prices of American puts, each on Cox, Ross and Rubinstein's binomial tree.
run :: Int -> Double -> Double -> [Double] -> [Double] -> [Double] -> [Double]
run steps rate spot = zipWith3 price
  where
    price strike years vol = head values
      where
        dt = years / fromIntegral steps
        up = exp (vol * sqrt dt)
        p = (exp (rate * dt) - 1 / up) / (up - 1 / up)
        discount = exp (-rate * dt)
        leaves = [ spot * up ^^ (2 * j - steps) | j <- [0 .. steps] ]
        (_, values) = iterateN steps back (leaves, map (\s -> max 0 (strike - s)) leaves)
        back (prices, later) = (earlier, zipWith3 node earlier (init later) (tail later))
          where earlier = map (* up) (init prices)
        node s low high = max (strike - s) (discount * (p * high + (1 - p) * low))
