module Main (run) where

-- The lossy step of JPEG: the quantised cosine transform of each block of 8 by 8 pixels.
run :: Matrix 8 8 Double -> [[Word8]] -> [[[[Int16]]]]
run steps image = map (map encode) blocks
  where
    [h, w] = shape image
    blocks = permute [0, 2, 1, 3] (reshape [h `div` 8, 8, w `div` 8, 8] image)
    encode block = map (map round) (basis `matmul` centred `matmul` transpose basis / steps)
      where centred = map (map (\p -> fromIntegral p - 128)) block

basis :: [[Double]]
basis = [ [ scale u * cos ((2 * x + 1) * u * pi / 16) | x <- [0 .. 7] ] | u <- [0 .. 7] ]
  where scale u = if u == 0 then sqrt (1 / 8) else 0.5
