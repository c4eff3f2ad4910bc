module Main (run) where

-- Turns an RGB image about its centre, with bilinear interpolation. Outside it is black.
run :: Double -> [[[Float]]] -> [[[Float]]]
run angle image = [ [ sample (source i j) | j <- iota w ] | i <- iota h ]
  where
    [h, w, channels] = shape image
    (cy, cx) = (fromIntegral (h - 1) / 2, fromIntegral (w - 1) / 2)
    source i j = (cy + dy * cos angle - dx * sin angle, cx + dy * sin angle + dx * cos angle)
      where (dy, dx) = (fromIntegral i - cy, fromIntegral j - cx)
    sample (y, x)
      | i < 0 || j < 0 || i >= h - 1 || j >= w - 1 = zeros [channels]
      | otherwise = lerp fy (lerp fx (image ! (i, j)) (image ! (i, j + 1)))
                            (lerp fx (image ! (i + 1, j)) (image ! (i + 1, j + 1)))
      where
        (i, j) = (floor y, floor x)
        (fy, fx) = (realToFrac (y - fromIntegral i), realToFrac (x - fromIntegral j))

lerp :: Float -> [Float] -> [Float] -> [Float]
lerp t a b = a + t * (b - a)
