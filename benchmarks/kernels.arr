-- The kernels of `kernels.py`, written as a user would.
import NN

logSumExps :: [Double] -> Double
logSumExps xs = top + log (sum (map (\x -> exp (x - top)) xs))
  where top = maximum xs

blackScholes :: Double -> Double -> Vector n Double -> Vector n Double -> Vector n Double -> Vector n Double
blackScholes rate vol = zipWith3 call
  where
    cdf x = 0.5 * (1 + erf (x / sqrt 2))
    call spot strike years = spot * cdf d - strike * exp (-rate * years) * cdf (d - spread)
      where
        spread = vol * sqrt years
        d = (log (spot / strike) + (rate + vol ^ 2 / 2) * years) / spread

rowSoftmax :: Matrix m n Float -> Matrix m n Float
rowSoftmax = map softmax

rowLayerNorm :: Vector n Float -> Vector n Float -> Matrix m n Float -> Matrix m n Float
rowLayerNorm gain bias = map (layerNorm 1e-5 gain bias)

forces :: Vector n Double -> Vector n Double -> Vector n Double -> Vector n Double
       -> (Vector n Double, Vector n Double, Vector n Double)
forces xs ys zs masses = unzip3 (map pulled bodies)
  where
    bodies = zip4 xs ys zs masses
    pulled here = reduce add (0, 0, 0) (map (pull here) bodies)
    add (a, b, c) (x, y, z) = (a + x, b + y, c + z)
    pull (a, b, c, _) (x, y, z, mass) = (s * dx, s * dy, s * dz)
      where
        (dx, dy, dz) = (x - a, y - b, z - c)
        r2 = dx * dx + dy * dy + dz * dz + 1e-3
        s = mass / (r2 * sqrt r2)

mandelbrot :: Int -> [Double] -> [Double] -> [[Int]]
mandelbrot limit res ims = [[escape re im 0 0 0 | re <- res] | im <- ims]
  where
    escape re im i x y
      | i >= limit || x * x + y * y > 4 = i
      | otherwise = escape re im (i + 1) (x * x - y * y + re) (2 * x * y + im)

jacobi :: Int -> Matrix m n Double -> Matrix m n Double
jacobi steps = iterateN steps sweep
  where
    sweep u = generate rows (\i -> generate cols (cell i))
      where
        (rows, cols) = (length u, length (head u))
        cell i j
          | i == 0 || j == 0 || i == rows - 1 || j == cols - 1 = u ! i ! j
          | otherwise = 0.25 * (u ! (i - 1) ! j + u ! (i + 1) ! j + u ! i ! (j - 1) + u ! i ! (j + 1))

nearest :: Matrix k d Double -> Matrix n d Double -> Vector n Int
nearest centres = map (\p -> argmin (map (\c -> sum ((p - c) ^ 2)) centres))

columnSquares :: [[Double]] -> [Double]
columnSquares = map (sum . map (^ 2)) . transpose

runningSquares :: [Double] -> [Double]
runningSquares = cumsum . map (^ 2)

upperHalf :: [Double] -> [Double]
upperHalf = filter (> 0.5)

histogram :: [Double] -> [Int]
histogram xs = scatterWith (+) (replicate 256 0) (map (\x -> truncate (x * 256) :: Int) xs) (map (const 1) xs)

product32 :: Matrix m k Float -> Matrix k n Float -> Matrix m n Float
product32 = matmul

attention :: Tensor [h, n, d] Float -> Tensor [h, n, d] Float -> Tensor [h, n, d] Float -> Tensor [h, n, d] Float
attention = zipWith3 attend
  where
    attend q k v = matmul (map (softmax . map (* scale)) (matmul q (transpose k))) v
      where scale = rsqrt (fromIntegral (length (head q)))

convBlock :: Tensor [o, c, 3, 3] Float -> Vector o Float -> Vector o Float -> Vector o Float -> Vector o Float
          -> Tensor [n, c, h, w] Float -> Tensor [n, o, _, _] Float
convBlock weights centre variance gain bias =
  relu . batchNorm2d 1e-5 centre variance gain bias . conv2d conv2dDefaults weights
