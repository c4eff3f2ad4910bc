module Main (run) where

-- The power in decibels of overlapping frames under a Hann window. A frame's size is a power of 2.
run :: Int -> Int -> [Double] -> [[Double]]
run size hop signal = [ spectrum (take size (drop start signal)) | start <- [0, hop .. length signal - size] ]
  where
    hann = [ 0.5 - 0.5 * cos (2 * pi * fromIntegral i / fromIntegral size) | i <- iota size ]
    spectrum frame = map decibels (take (size `div` 2 + 1) (fft (map (:+ 0) (hann * frame))))
    decibels z = 10 * logBase 10 (magnitude z ^ 2 + 1e-10)

-- Cooley and Tukey's butterflies, from the bit-reversed order.
fft :: [Complex Double] -> [Complex Double]
fft xs = foldl' stage (gather (map reversed (iota n)) xs) (iota bits)
  where
    n = length xs
    bits = countTrailingZeros n
    reversed i = foldl' (\r b -> 2 * r + fromEnum (testBit i b)) 0 (iota bits)
    stage ys s = concatMap butterfly (chunksOf (2 * half) ys)
      where
        half = 2 ^ s
        twiddles = [ cis (-pi * fromIntegral k / fromIntegral half) | k <- iota half ]
        butterfly block = (evens + turned) ++ (evens - turned)
          where
            (evens, odds) = splitAt half block
            turned = twiddles * odds
