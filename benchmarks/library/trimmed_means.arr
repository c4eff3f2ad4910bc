-- The mean of each row, without its three least and its three greatest readings.
run :: [[Double]] -> [Double]
run = map (mean . slice 3 (-3) 1 . sort)
