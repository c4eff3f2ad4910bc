module Main (run) where

-- The forces on the atoms of a periodic box, and their energy. Each row of `neighbours` lists the
-- atoms near one atom, and is filled up with -1.
run :: Double -> Double -> Matrix n 3 Double -> Matrix n k Int32 -> (Matrix n 3 Double, Double)
run box cutoff positions neighbours = (forces, sum energies / 2)
  where
    (forces, energies) = unzip (zipWith atom positions neighbours)
    nearestImage d = d - box * fround (d / box)
    atom p near = (sum fs, sum es)
      where
        offsets = [ map nearestImage (p - positions ! j) | j <- near, j >= 0 ]
        (fs, es) = unzip [ pair d | d <- offsets, dot d d < cutoff ^ 2 ]

pair :: [Double] -> ([Double], Double)
pair d = (map (* (24 * s6 * (2 * s6 - 1) / r2)) d, 4 * s6 * (s6 - 1))
  where
    r2 = dot d d
    s6 = 1 / r2 ^ 3
