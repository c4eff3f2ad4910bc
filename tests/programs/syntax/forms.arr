-- Declarations, expressions and patterns. The values are GHC's.

infixr 5 +++
infixl 6 <+>
infix 4 ~=

(+++) :: Int -> Int -> Int
a +++ b = 2 * a - b
(a, b) <+> (c, d) = (a + c, b - d)
x ~= y = abs (x - y) < 0.5
a `minus` b = a - b

type Pair a = (a, a)
type Grid = [[Int]]

data Particle = Particle { position, velocity :: Pair Double, tag :: Int } deriving (Eq, Ord, Show)
data Box a = Box { items :: [a], count :: !Int } deriving (Eq, Show)
data V2 = V2 Int Int deriving (Eq, Ord, Show)

-- input: 5
-- output: (-5,(11,-8),True,10,512,-25,-2)
fixities n = (1 +++ n +++ 3, (1, 2) <+> (n, 4) <+> (5, 6), 1.2 + 1 ~= 2, 10 `minus` n * 2, 2 ^ 3 ^ 2, -n ^ 2, -n `mod` 3)

-- input: 6
-- output: (3,3,5,64,5,-1,5,7,13)
sections n = ((`div` 2) n, (20 `div`) n, (subtract 1) n, (2 ^) n, (+ (-1)) n, (- 1), (`minus` 1) n, ($ n) (+ 1), (.) (+ 1) (* 2) n)

-- output: (255,171,15,5,1000000,1.5e-3,200.0,100.0,7,0.1)
literals = (0xff, 0XAb, 0o17, 0b101, 1_000_000, 1.5e-3, 2E2, 1e+2, 007, 0.1 :: Float)

-- input: 0
-- output: 100
-- input: (-1)
-- output: 200
-- input: 5
-- output: 10
-- input: 12
-- output: 9
-- input: 13
-- output: -7
guardsFallThrough :: Int -> Int
guardsFallThrough 0 = 100
guardsFallThrough (-1) = 200
guardsFallThrough n
  | n > 10, (q, 0) <- n `divMod` 4, let r = q * q, r > 1 = r
  | n < 10 = small
  where small = n * 2
guardsFallThrough _ = -7

-- input: []
-- output: 0
-- input: [1]
-- output: 1
-- input: [1,2]
-- output: 12
-- input: [0,2,3]
-- output: 6
-- input: [1,2,3,4]
-- output: 12
listPatterns :: [Int] -> Int
listPatterns xs = case xs of
  [] -> 0
  [x] -> x
  [a, b] | a > b -> 1
         | b > 5 -> 2
  whole@(0 : _ : rest) -> length whole + sum rest
  a : b : _ -> 10 * a + b

-- input: [[1,2],[3,4]]
-- output: -2
-- input: [[1,2,3]]
-- output: 1
-- input: [[]]
-- output: -1
nestedPatterns :: Grid -> Int
nestedPatterns [[a, b], [c, d]] = a * d - b * c
nestedPatterns ((x : _) : _) = x
nestedPatterns _ = -1

-- input: 0.5
-- output: 2
-- input: (-0.0)
-- output: 1
-- input: nan
-- output: 3
realPatterns :: Double -> Int
realPatterns 0 = 1
realPatterns 0.5 = 2
realPatterns _ = 3

-- input: 3
-- error: PatternFailed
noClauseMatches :: Int -> Int
noClauseMatches n = (\(True, x) -> x) (even n, n)

-- input: 2
-- output: (Particle {position = (1.0,-1.5), velocity = (1.0,2.0), tag = 3},False,True,4.0)
records t = (moved, moved == p, moved > p, case moved of Particle { tag = k, position = (x, _) } -> x + fromIntegral k)
  where
    p = Particle { tag = t, velocity = (1, 2), position = (0, 0.5) }
    moved = p { position = position p <+> velocity p, tag = tag p + 1 }

-- input: [3,1,2]
-- output: ([V2 0 2,V2 1 1,V2 1 3],V2 1 3,[3,0])
arraysOfRecords :: [Int] -> ([V2], V2, [Int])
arraysOfRecords xs = (sort vs, maximum vs, [a * b | V2 a b <- vs, V2 a b /= V2 1 1])
  where vs = zipWith V2 (map (`mod` 2) xs) xs

-- input: [1,2,3]
-- output: (Box {items = [3,2,1], count = 3},[Box {items = [1.0,0.5], count = 1},Box {items = [2.0,
--   0.5], count = 2},Box {items = [3.0,0.5], count = 3}])
recordsWithArrays :: [Int] -> (Box Int, [Box Double])
recordsWithArrays xs = (foldl push (Box [] 0) xs, [Box [fromIntegral x, 0.5] x | x <- xs])
  where push b@Box {} x = b { items = x : items b, count = count b + 1 }

-- input: 3
-- output: (7,True,(1.5,1.5),[3,0],((3,3),(3,3)))
letPolymorphism n = let twice f = f . f; pair x = (x, x) in (twice twice (+ 1) n, twice not True, pair 1.5, twice reverse [n, 0], pair (pair n))

-- output: (3,3.5,7)
oneBindingAtTwoTypes = let k = 7 in (k `div` 2, k / 2, k :: Word8)

-- input: 2
-- output: (7,18)
shadowing x = let y = x + 1 in let x = y * 2; sum = (+ 1) in (\y -> (sum x, y)) (x * y)

-- input: 4
-- output: 11
anyOrder n = total
  where
    total = a + b
    (a, b) = (c * 2, d)
    c = n + d
    d = 1

(topLeft, topRight) = (3, 4) :: (Int, Int)

-- input: 1
-- output: 6
layout n =
  let a = n
      f x
        | x > 0 = let { p = 1; q = 2 } in p + q
        | otherwise = 0
        where unused = 1
  in if a > 0
  then (case a of 1 -> f a
                  _ -> 5) + topLeft
  else topRight {- a {- nested -} comment -}

-- input: 3
-- output: ((3,1),[(3,True,0.5)],4,3,8,7)
tupleConstructors n = ((,) n 1, zipWith3 (,,) [n] [True] [0.5], uncurry (+) (swap (n, 1)), curry snd 1 n, n & (+ 1) & (* 2), ((+) `on` abs) n (-4))

-- input: [1,2,3]
-- output: (6,24)
functionsInTuplesAndFolds :: [Int] -> (Int, Int)
functionsInTuplesAndFolds xs = let (f, g) = (sum . map abs, product . map (+ 1)) in (f xs, flip ($) xs g)

-- input: 5
-- output: 15
primesAndUnicode x' = let x'' = x' + 1; αβ = 2; _u = 3; a --> b = a * b in x'' --> αβ + _u

-- input: 2
-- output: (0.5,[],254,[2])
annotations n = (fromIntegral n / 4 :: Float, [] :: [Int], (fromIntegral :: Int -> Word8) (-n), map (\x -> x :: Int) [n])

-- input: 2
-- output: (11,-3)
ifAndLambdaExtendRight n = (1 + if n > 1 then 10 else 20 + 5, negate $ let k = n in k + 1)
