-- Sum types. The values are GHC's.

-- alone: main
-- output: ([7,0,9],2.0)
data Shape = Circle { radius :: Double, tag :: Int } | Box { width, height :: Double, tag :: Int } | Dot
grow s@Circle {radius} = s { radius = 2 * radius }
grow s@Box {} = s { tag = 0, width = 5 }
grow s = s
main = (map tag [grow (Circle 1 7), grow (Box 1 2 3), (Box 1 1 1) { tag = 9 }], radius (grow (Circle 1 7)))

-- alone: main
-- output: [1,2,3,7,7]
infixr 5 :|
data Pair a = a :| [a] | Int `Times` a
items (x :| xs) = x : xs
items (n `Times` x) = replicate n x
main = items (1 :| 2 : [3]) ++ items (2 `Times` 7)

-- alone: main
-- output: [3,0,7]
main = [maybe 0 sum m | m <- [Just [1, 2], Nothing, Just [3, 4]]]

-- alone: main
-- output: ([3,4,5],0)
best :: [Int] -> Maybe (Int, [Int])
best = foldl step Nothing
  where
    step Nothing x = Just (x, [x])
    step (Just (m, seen)) x = if x > m then Just (x, seen ++ [x]) else Just (m, seen)
main = (maybe [] snd (best [3, 1, 4, 1, 5]), maybe 0 fst (best []))

-- alone: main
-- output: ([0,-2,3,-1,8,-1],-1,0,[2,1,0,2,0,2])
data T = A | B Int | C Bool (Maybe Double) deriving (Eq, Ord)
code t = case t of { A -> 0; B n -> n; C _ (Just x) -> round x; C _ Nothing -> -1 }
ts = [C True Nothing, B 3, A, C False (Just 8), B (-2), C False Nothing]
main = (map code (sort ts), code (maximum ts), code (minimum (tail ts)), [fromEnum (compare a (B 3)) | a <- ts])

-- alone: main
-- output: ([2,1,0,1,2],[0,1],2,True)
data Colour = Red | Green | Blue deriving (Eq, Ord, Enum, Bounded)
data Two = No | Yes deriving (Eq, Enum, Bounded)
main = (map fromEnum ([Blue, Green ..] ++ [Green ..]), map fromEnum [No ..], fromEnum (maximum [Red, Blue]), (minBound :: (Colour, Two)) == (Red, No))

-- alone: main
-- output: [10,20,10,40]
apply :: Maybe (Int -> Int) -> Int -> Int
apply Nothing x = x
apply (Just f) x = f x
main = [apply (if even k then Just (* k) else Nothing) 10 | k <- [1 .. 4]]

-- alone: main
-- output: 3
main = length [() | Just _ <- map (\k -> if even k then Just (100 `div` (k - 2)) else Nothing) [1 .. 6 :: Int]]

-- alone: main
-- output: ([1,3,9,14,19,24],[])
path :: Int -> Int -> Maybe [Int]
path a b
  | a == b = Just [a]
  | a > b = Nothing
  | otherwise = (a :) <$> (path (a * 3) b <|> path (a + 5) b)
main = (fromMaybe [] (path 1 24), fromMaybe [] (path 2 4))

-- alone: main
-- error: PatternFailed `r`
data S = C { r :: Int } | D
main = r D

-- alone: main
-- error: Overflow 3
main = fromEnum (toEnum 3 :: Ordering)

-- alone: main
-- error: Overflow 256
main = toEnum 256 + (0 :: Word8)

-- alone: main
-- error: Overflow
main = case succ GT of { LT -> 1; _ -> 2 }
