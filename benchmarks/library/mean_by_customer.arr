import Stats

-- The customers, and the mean amount of each.
run :: [Int] -> [Double] -> ([Int], [Double])
run customers amounts = (keys, [total / count | (total, count) <- totals])
  where (keys, totals) = reduceByKey (+) customers [(amount, 1 :: Double) | amount <- amounts]
