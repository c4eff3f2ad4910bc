module Autocorrelation (run) where

import FFT

-- At every lag, from the power spectrum of the series with as many zeros after it.
run :: [Double] -> [Double]
run xs = take n (irfft (2 * n) (map (\z -> z * conjugate z) (rfft (pad 0 n 0 xs))))
  where n = length xs
