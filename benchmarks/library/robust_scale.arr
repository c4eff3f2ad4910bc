import Stats

-- The median absolute deviation, and the distance between the quartiles.
run :: [Double] -> (Double, Double)
run xs = (median (abs (xs - median xs)), quantile 0.75 xs - quantile 0.25 xs)
