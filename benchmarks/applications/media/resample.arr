module Main (run) where

-- Mixes stereo samples down to one channel, filters them, and keeps one in `factor`.
run :: Int -> [Float] -> [[Int16]] -> [Float]
run factor taps stereo = map (dot taps) (slice 0 (length frames) factor frames)
  where
    mono = map (\sample -> mean (map fromIntegral sample) / 32768) stereo
    frames = windows (length taps) mono
