-- Generated programs that are hard to schedule, shrunk. The values are GHC's.

-- input: 2 [5,6]
-- output: [[1,1],[1,1]]
-- input: 0 [5]
-- output: []
constantReductionInsideAScan :: Int -> [Word32] -> [[Word32]]
constantReductionInsideAScan m xs = tail (scanl step xs (replicate m True))
  where
    rows = replicate 3 (replicate (length xs) 1)
    ones = replicate m 1 :: [Int]
    step _ _ = rows ! ((if null ones then 7 else minimum ones) `mod` 3)

-- input: 1 [3,4]
-- output: [1]
-- input: 3 []
-- output: []
sizeFromAGuardedUpdate :: Int -> [Int] -> [Int]
sizeFromAGuardedUpdate k xs = if null w then w else update (1 `mod` length w) value w
  where
    u = if null xs then xs else update (k `mod` length xs) k xs
    w = drop (if null u then k else minimum u) (replicate 2 1)
    value = let b = map (> 2) w in if (if null b then True else minimum b) then 1 else 1

-- input: [[1,2],[3,4]] [5,6]
-- output: [1,1]
innerFoldThatIgnoresItsState :: [[Double]] -> [Word8] -> [Word8]
innerFoldThatIgnoresItsState grid xs = fst (foldl step (replicate n 1, xs) (zip [0 :: Int ..] (replicate 3 (1 :: Double))))
  where
    n = length xs
    m = length (head grid)
    step (_, _) (i, x) = (zipWith (\_ _ -> truncate x) (inner i) (replicate n (replicate m (1 :: Int))), replicate n 1)
    inner i = foldl' (\_ _ -> map (\_ -> i > 2) (map (map (> 2)) grid)) (replicate n True) (generate 3 (const i))

-- input: [[[[2]]]] [[[[3]]],[[[4]]]]
-- output: [[[24]]]
productOfJoinedBlocks :: [[[[Int]]]] -> [[[[Int]]]] -> [[[Int]]]
productOfJoinedBlocks xs ys = product (ys ++ xs)

-- input: [1,2] 3
-- output: [1,2,2,4]
flattenedUnderATestOfInfinity :: [Double] -> Double -> [Double]
flattenedUnderATestOfInfinity xs y = flatten (outer ys ys)
  where ys = if y == infinity then error "no limit" else map (* (y / 3)) xs
