module Main (run) where

-- The SHA-256 digests of messages that are already padded, and read as big-endian words.
run :: Vector 64 Word32 -> Vector 8 Word32 -> [[Word32]] -> [[Word32]]
run constants initial = map (foldl' compress initial . chunksOf 16)
  where
    compress state block = state + foldl' mix state (constants + schedule block)

schedule :: [Word32] -> [Word32]
schedule block = foldl' extend block [16 .. 63]
  where
    extend w i = w ++ [w ! (i - 16) + s0 (w ! (i - 15)) + w ! (i - 7) + s1 (w ! (i - 2))]
    s0 x = rotateR x 7 `xor` rotateR x 18 `xor` shiftR x 3
    s1 x = rotateR x 17 `xor` rotateR x 19 `xor` shiftR x 10

mix :: [Word32] -> Word32 -> [Word32]
mix [a, b, c, d, e, f, g, h] word = [t1 + t2, a, b, c, d + t1, e, f, g]
  where
    t1 = h + (rotateR e 6 `xor` rotateR e 11 `xor` rotateR e 25) + ((e .&. f) `xor` (complement e .&. g)) + word
    t2 = (rotateR a 2 `xor` rotateR a 13 `xor` rotateR a 22) + ((a .&. b) `xor` (a .&. c) `xor` (b .&. c))
