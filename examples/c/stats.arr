module Stats (dot, rowSums, positives, largest) where

-- The inner product.
dot :: Vector n Double -> Vector n Double -> Double
dot xs ys = sum (xs * ys)

-- The signature gives the result's size, so the caller supplies its memory.
rowSums :: Matrix m n Float -> Vector m Float
rowSums a = map sum a

-- Only the data gives this result's size, so the library allocates it.
positives :: Vector n Double -> [Double]
positives xs = filter (> 0) xs

-- An error for an empty vector.
largest :: Vector n Double -> Double
largest xs = maximum xs
