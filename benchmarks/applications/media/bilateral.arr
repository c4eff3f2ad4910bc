module Main (run) where

-- A blur that keeps edges: a neighbour counts for less the further away and the more different it is.
run :: Int -> Float -> Float -> [[Word8]] -> [[Float]]
run radius sigmaSpace sigmaRange image = generate (h, w) smooth
  where
    (h, w) = (length image, length (head image))
    at i j = fromIntegral (image ! clamp (0, h - 1) i ! clamp (0, w - 1) j)
    gauss sigma d2 = exp (-d2 / (2 * sigma ^ 2))
    smooth (i, j) = dot weights values / sum weights
      where
        (weights, values) = unzip
          [ (gauss sigmaSpace (fromIntegral (di * di + dj * dj)) * gauss sigmaRange ((v - at i j) ^ 2), v)
          | di <- [-radius .. radius], dj <- [-radius .. radius], let v = at (i + di) (j + dj) ]
