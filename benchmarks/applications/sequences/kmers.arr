module Main (run) where

-- How often each word of k bases occurs in a genome, counting a word and its reverse complement as
-- one. The bases A, C, G and T are 0 to 3.
run :: Int -> [Word8] -> [Int32]
run k genome = scatterWith (+) (replicate (4 ^ k) 0) codes (map (const 1) codes)
  where
    codes = map canonical (windows k genome)
    canonical word = min (encode word) (encode (reverse (map (3 -) word)))

encode :: [Word8] -> Int
encode = foldl' (\code base -> 4 * code + fromIntegral base) 0
