module Main (run) where

-- Harris's corner response of an RGB image, without the two pixels at each edge.
run :: [[[Word8]]] -> [[Float]]
run image = sxx * syy - sxy * sxy - 0.04 * (sxx + syy) ^ 2
  where
    grey = map (map luma) image
    luma [r, g, b] = (0.299 * fromIntegral r + 0.587 * fromIntegral g + 0.114 * fromIntegral b) / 255
    sobel = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
    ix = correlate sobel grey
    iy = correlate (transpose sobel) grey
    box = correlate (ones [3, 3])
    (sxx, syy, sxy) = (box (ix * ix), box (iy * iy), box (ix * iy))

correlate :: [[Float]] -> [[Float]] -> [[Float]]
correlate kernel = map (map (\patch -> sum (flatten (kernel * patch)))) . windows2d (3, 3)
