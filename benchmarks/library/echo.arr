module Echo (run) where

import FFT

-- A recording as it would sound in a room with this response to a click.
run :: [Double] -> [Double] -> [Double]
run = convolve
