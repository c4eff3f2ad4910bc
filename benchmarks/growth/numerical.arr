-- Linear systems, a differential equation and an integral.

-- Solves a x = b without pivoting.
gaussianElimination :: [[Double]] -> [Double] -> [Double]
gaussianElimination a b = foldr substitute [] (zip [0 ..] upper)
  where
    upper = foldl' eliminate (zipWith (\row y -> row ++ [y]) a b) [0 .. length a - 1]
    eliminate m k = imap clear m
      where
        pivot = m ! k
        clear i row
          | i <= k = row
          | otherwise = row - map (* (row ! k / pivot ! k)) pivot
    substitute (i, row) xs = (last row - dot (drop (i + 1) (init row)) xs) / row ! i : xs

-- Sweeps of Gauss-Seidel for a x = b, starting from zero.
gaussSeidel :: Int -> [[Double]] -> [Double] -> [Double]
gaussSeidel sweeps a b = iterateN sweeps (\x -> foldl' relax x [0 .. n - 1]) (replicate n 0)
  where
    n = length b
    relax x i = update i (x ! i + (b ! i - dot (a ! i) x) / a ! i ! i) x

-- Solves a tridiagonal system, whose rows are (below, diagonal, above, right-hand side).
thomas :: [(Double, Double, Double, Double)] -> [Double]
thomas = init . scanr backward 0 . tail . scanl forward (0, 0)
  where
    forward (c', d') (a, b, c, d) = let m = b - a * c' in (c / m, (d - a * d') / m)
    backward (c', d') x = d' - c' * x

-- Every state (position, velocity) of Van der Pol's oscillator up to a time, by Euler's method.
trajectory :: Double -> Double -> [(Double, Double)]
trajectory h end = go 0 [(2, 0)]
  where
    go t ys
      | t >= end = ys
      | otherwise = go (t + h) (ys ++ [step (last ys)])
    step (x, v) = (x + h * v, v + h * ((1 - x * x) * v - x))

-- The integral of sqrt |sin x| from 0, by Simpson's rule on a stack of intervals to be halved.
adaptiveSimpson :: Double -> Double -> Double
adaptiveSimpson tolerance end = go 0 [(0, end, simpson 0 end)]
  where
    f x = sqrt (abs (sin x))
    simpson a b = (b - a) / 6 * (f a + 4 * f ((a + b) / 2) + f b)
    go total [] = total
    go total ((a, b, whole) : stack)
      | abs (left + right - whole) < tolerance = go (total + left + right) stack
      | otherwise = go total ((a, m, left) : (m, b, right) : stack)
      where
        m = (a + b) / 2
        left = simpson a m
        right = simpson m b
