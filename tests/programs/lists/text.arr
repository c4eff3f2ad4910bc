-- Characters, words and lines, `show` and `read`. The expected values are GHC's.

checksum :: [Int] -> Int
checksum = foldl (\total k -> (31 * total + k) `mod` 1000003) 0

-- skip: unfused
-- input: 0 255
-- output: (418385,922099)
-- input: 256 256
-- error: ErrorCall Unicode
latin1 :: Int -> Int -> (Int, Int)
latin1 from to = (checksum (map classes characters), checksum [ord (toUpper c) + 3 * ord (toLower c) | c <- characters])
  where
    characters = map chr [from .. to]
    classes c = checksum $ map fromEnum
      [ isHexDigit c, isSpace c, isControl c, isUpper c, isLower c, isAlpha c, isAlphaNum c
      , isPunctuation c, isSymbol c, isPrint c ]

-- skip: unfused
-- input: [32,97,9,10,10,98,99,10]
-- output: ([98,99,32,97],[3,0,2])
-- input: [97,10,98]
-- output: ([98,32,97],[1,1])
-- input: []
-- output: ([],[])
pieces :: [Int] -> ([Int], [Int])
pieces codes = (map ord (unwords (reverse (words text))), map length (lines text))
  where text = map chr codes

-- skip: unfused
-- input: (-3)
-- output: True
shown :: Int -> Bool
shown n = show ([n, minBound], Just n, Just (Just True)) == "([-3,-9223372036854775808],Just (-3),Just (Just True))"

-- skip: unfused
-- input: [97,34,10,200,49,1,14,72]
-- output: [34,97,92,34,92,110,92,50,48,48,92,38,49,92,83,79,72,92,83,79,92,38,72,34]
quoted :: [Int] -> [Int]
quoted = map ord . show . map chr

-- skip: unfused
-- input: 0
-- output: [12,-7,31,0,0,0,0,0,0]
numbers :: Int -> [Int]
numbers none = map (fromMaybe none . readMaybe) (lines "12\n (- 7 ) \n0x1F\n1e2\n\n--1\n(1\n1 2\n+1")
