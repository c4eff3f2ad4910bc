module Spectrogram (run) where

import FFT

-- The power at each frequency, in frames of 256 samples that overlap by half.
run :: [Float] -> [[Float]]
run signal = map power (slice 0 (length signal) 128 (windows 256 signal))
  where
    hann = generate 256 (\i -> sin (pi * fromIntegral i / 256) ^ 2)
    power frame = map (\(x :+ y) -> x * x + y * y) (rfft (frame * hann))
