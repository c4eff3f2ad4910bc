-- Arrays of functions, and rows that a recursion makes one at a time. The values are GHC's.

-- alone: main
-- output: [True,False,True]
luhn :: String -> Bool
luhn = (== 0) . (`mod` 10) . sum . map (uncurry (+) . (`divMod` 10)) . zipWith ($) (cycle [id, (* 2)]) . map digitToInt . reverse
main = map luhn ["49927398716", "49927398717", "1234567812345670"]

-- alone: main
-- output: [12,14,16,18,22,24,26,28,30]
main = [n | n <- [1 .. 30], all ($ n) [even, (> 10), (/= 20)]]

-- alone: main
-- output: 15
main = foldr (.) id [(+ 1), (* 2), subtract 3] 10

-- alone: main
-- output: ([0.8414709848078965,2.0,1.0],1.2972825326873838,[0.9092974268256817,4.0,1.4142135623730951],[2.0,8.0,1.0,2.0],3)
steps :: [Double -> Double]
steps = [sin, (* 2), sqrt]
main = (map ($ 1) steps, foldl (flip ($)) 1 steps, [(steps !! (k `mod` 3)) 2 | k <- [3 .. 5]], [f x | f <- tail steps, x <- [1, 4]], length steps)

-- alone: main
-- output: [6,15,24,10]
chunks :: Int -> [a] -> [[a]]
chunks _ [] = []
chunks n xs = take n xs : chunks n (drop n xs)
main = map sum (chunks 3 [1 .. 10])

-- alone: main
-- output: [2,1,0,3]
splitOn :: Eq a => a -> [a] -> [[a]]
splitOn d xs = case break (== d) xs of
  (a, []) -> [a]
  (a, _ : rest) -> a : splitOn d rest
main = map length (splitOn ',' "ab,c,,def")

-- alone: main
-- output: ([12,2,10],0,[5,6])
runs :: [Int] -> [(Int, [Int])]
runs [] = []
runs (x : xs) = (x, a) : runs b where (a, b) = span (> x) xs
main = ([k + sum r | (k, r) <- runs [3, 4, 5, 2, 1, 9]], length (runs []), snd (maximumBy (comparing (length . snd)) (runs [1, 2, 0, 5, 6])))

-- alone: main
-- output: [14.0,-1.0,-1.0]
data Token = Num Double | Op Char
rpn :: [Token] -> Maybe Double
rpn ts = do
  [r] <- foldM step [] ts
  return r
  where
    step st (Num x) = Just (x : st)
    step (b : a : st) (Op c) = (: st) <$> lookup c [('+', a + b), ('*', a * b), ('-', a - b)]
    step _ _ = Nothing
main = map (fromMaybe (-1) . rpn) [[Num 3, Num 4, Op '+', Num 2, Op '*'], [Num 1, Op '+'], [Num 1, Num 2]]

-- alone: main
-- output: [8,12,6,1]
newtype Poly = Poly [Int]
instance Num Poly where
  Poly a + Poly b = Poly (add a b)
    where
      add [] ys = ys
      add xs [] = xs
      add (x : xs) (y : ys) = x + y : add xs ys
  Poly [] * _ = Poly []
  Poly (a : as) * Poly bs = Poly (map (a *) bs) + (let Poly r = Poly as * Poly bs in Poly (0 : r))
  fromInteger n = Poly [fromInteger n]
main = let Poly cs = (Poly [1, 1] + 1) ^ 3 in cs
