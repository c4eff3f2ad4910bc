module Main (run) where

-- Counts the words of an ASCII text in buckets, by the FNV-1a hash of their lower-case letters.
run :: Int -> [Word8] -> [Int]
run buckets text = scatterWith (+) (replicate buckets 0) slots (map (const 1) slots)
  where
    letters = map isLetter text
    starts = findIndices id (zipWith (\before here -> here && not before) (False : init letters) letters)
    slots = [ fromIntegral (hash (takeWhile isLetter (drop start text))) `mod` buckets | start <- starts ]

hash :: [Word8] -> Word32
hash = foldl' (\h c -> (h `xor` fromIntegral (toLower c)) * 16777619) 2166136261

toLower :: Word8 -> Word8
toLower c = if c >= 65 && c <= 90 then c + 32 else c

isLetter :: Word8 -> Bool
isLetter c = toLower c >= 97 && toLower c <= 122
