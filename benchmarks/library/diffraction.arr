module Diffraction (run) where

import FFT

-- The intensity far behind a screen that shifts the phase of a wave.
run :: [[Complex Double]] -> [[Double]]
run = map (map (\(x :+ y) -> x * x + y * y)) . fft2
