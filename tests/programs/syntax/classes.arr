-- Classes and instances. The values are GHC's.

-- alone: main
-- output: (0.5,0.5625)
class Shape a where
  area, perimeter :: a -> Double
  ratio :: a -> Double
  ratio s = area s / perimeter s
data Square = Square Double
instance Shape Square where
  area (Square a) = a * a
  perimeter (Square a) = 4 * a
instance Shape a => Shape [a] where
  area [] = 0
  area (x : xs) = area x + area xs
  perimeter = sum . map perimeter
main = (ratio (Square 2), ratio [[Square 1, Square 3], [Square 2, Square 2]])

-- alone: main
-- output: [0,8,111]
class Steps a where steps :: a -> Int
instance Steps Int where
  steps 1 = 0
  steps n = if even n then half n else 1 + steps (3 * n + 1)
half :: Int -> Int
half n = 1 + steps (n `div` 2)
main = map steps [1, 6, 27 :: Int]

-- alone: main
-- output: ([3,2,1],[1,2,3])
class Container f where
  blank :: f a
  put :: a -> f a -> f a
  contents :: f a -> [a]
newtype Stack a = Stack [a]
newtype Queue a = Queue [a]
instance Container Stack where { blank = Stack []; put x (Stack xs) = Stack (x : xs); contents (Stack xs) = xs }
instance Container Queue where { blank = Queue []; put x (Queue xs) = Queue (xs ++ [x]); contents (Queue xs) = xs }
fill :: Container f => [a] -> f a
fill = foldl (flip put) blank
main = (contents (fill [1, 2, 3] :: Stack Int), contents (fill @Queue [1, 2, 3 :: Int]))

-- alone: main
-- output: (3.0,3.5)
class Norm a where size :: a -> Double
instance Norm [Double] where size = sum . map abs
instance Norm (Double, Int) where size (a, b) = a + fromIntegral b
main = (size [1, -2 :: Double], size (1.5 :: Double, 2 :: Int))

-- alone: main
-- output: ([2.0,4.0,1.0,3.0],False,True,2.0,True)
data Item = Item Int Double deriving Eq
instance Ord Item where compare (Item a _) (Item b _) = compare a b
worth (Item _ w) = w
items = [Item 2 1, Item 1 2, Item 2 3, Item 1 4]
main = (map worth (sort items), (Item 1 2, 5) < (Item 1 4, 3), [Item 1 2] >= [Item 1 9], worth (minimum items), Just (Item 1 0) > Nothing)

-- alone: main
-- output: ((2,5),52412)
newtype State s a = State { run :: s -> (a, s) }
instance Functor (State s) where fmap f m = m >>= pure . f
instance Applicative (State s) where
  pure x = State (x,)
  f <*> m = f >>= (<$> m)
instance Monad (State s) where m >>= f = State $ \s -> let (a, t) = run m s in run (f a) t
next :: State Int Int
next = State (\s -> (s `mod` 10, (s * 75 + 74) `mod` 65537))
main = run (do { a <- next; _ <- next; b <- next; let { c = a + b }; return (a, c) }) 42

-- alone: main
-- output: ([1,3,2,4],26,2,[1,2])
data V2 a = V2 a a deriving (Eq, Functor, Foldable, Traversable)
instance Applicative V2 where
  pure x = V2 x x
  V2 f g <*> V2 a b = V2 (f a) (g b)
instance Num a => Num (V2 a) where
  (+) = liftA2 (+)
  (*) = liftA2 (*)
  negate = fmap negate
  abs = fmap abs
  signum = fmap signum
  fromInteger = pure . fromInteger
m = V2 (V2 1 2) (V2 3 4) :: V2 (V2 Int)
main = (concatMap toList (sequenceA m), sum (sum (m * m - 1)), length m, maybe [] toList (traverse (\x -> if x > 0 then Just x else Nothing) (V2 1 2)))

-- alone: main
-- output: [0,2,2345]
data Bag a = None | One Int a | Many [a] (a, Maybe a) deriving (Functor, Foldable)
main = [foldl (\n d -> 10 * n + d) 0 (fmap (+ 1) b) | b <- [None, One 7 1, Many [1, 2] (3, Just 4)]]

-- alone: main
-- output: (3,0,True,4,True)
main = (sum (Just 3), length Nothing, any even (Right 2 :: Either Bool Int), foldr (-) 1 (Just 5), elem 2 (Just 2))

-- alone: main
-- skip: interpreter
-- output: [25005000,41679167500,-5000]
data Cross = Cross Int Int Int
instance Num Cross where
  Cross a b c + Cross x y z = Cross (a + 2 * x) (b + y) (c - z)
  fromInteger n = let k = fromInteger n in Cross k k k
parts (Cross a b c) = [a, b, c]
main = parts (sum [Cross k (k * k) 1 | k <- [1 .. 5000]])

-- alone: main
-- output: [2,4,6,6,1,32,2]
newtype Z = Z Int deriving (Eq, Ord)
instance Num Z where
  Z a + Z b = Z (a + b)
  Z a * Z b = Z (a * b)
  negate (Z a) = Z (negate a)
  abs (Z a) = Z (abs a)
  signum (Z a) = Z (signum a)
  fromInteger = Z . fromInteger
instance Real Z where toRational (Z a) = toRational a
instance Enum Z where { toEnum = Z; fromEnum (Z a) = a }
instance Integral Z where
  quotRem (Z a) (Z b) = (Z (quot a b), Z (rem a b))
  toInteger (Z a) = toInteger a
main = map fromIntegral (filter even [Z 1 .. 6] ++ [gcd 12 18, (-7) `mod` 2, 2 ^ Z 5, round 2.5]) :: [Int]

-- alone: main
-- output: (True,True)
class Scale a where scale :: Double -> a -> Maybe a
instance Scale Double where scale k x = if k > 0 then Just (k * x) else Nothing
newtype Metres = Metres Double deriving (Scale, Eq)
main = (scale 2 (Metres 3) == Just (Metres 6), scale 0 (Metres 3) == Nothing)

-- alone: main
-- output: (3,20)
data F = F Int Int
instance Num F where
  F a b * F c d = F (a * c) (b * d)
  fromInteger n = F (fromInteger n) 1
instance Fractional F where
  recip (F a b) = F b a
  fromRational r = F (fromInteger (numerator r)) (fromInteger (denominator r))
main = let F a b = 0.75 / 5 in (a, b)

-- alone: main
-- output: 19
main = (do { a <- (* 2); b <- (+ 10); return (a + b) }) 3

-- alone: main
-- output: [10,-10,2,-2,20,-20,30,-30,4,-4,40,-40]
main = do { x <- [1 .. 4]; (y, True) <- [(x, even x), (10 * x, True)]; [y, -y] }

-- alone: main
-- output: [-1,-3,14]
check :: Int -> Either Int Int
check n = if n < 0 then Left n else Right (2 * n)
main = [either id id (do { a <- check x; b <- check (a - 5); pure (a + b) }) | x <- [-1, 1, 4]]

-- alone: main
-- output: (2,[1,2,3,4],[1,2,2,3,3,3],True)
main = (getSum (foldMap Sum (Just 2)), mconcat [[1, 2], [3, 4]], foldMap (\x -> replicate x x) [1, 2, 3], foldMap (\k -> \x -> Sum (k * x)) [1, 2, 3] 10 == Sum 60)

-- alone: main
-- error: MissingMethod `f`
class C a where { f, g :: a -> Int; f = g; g = f }
instance C Int
main = f (1 :: Int)

-- Arithmetic lifts inside the argument of a function that takes any container.
-- input: [1,2] 3
-- output: 30
liftedInAContainer :: [Double] -> Double -> Double
liftedInAContainer xs k = sum (xs * (k * k)) + sum (Just k)

-- A container with arithmetic of its own is not taken for an array.
-- alone: main
-- output: (30,9,14)
data V2 a = V2 a a deriving (Functor, Foldable)
instance Num a => Num (V2 a) where
  V2 a b + V2 c d = V2 (a + c) (b + d)
  V2 a b * V2 c d = V2 (a * c) (b * d)
  negate = fmap negate
  abs = fmap abs
  signum = fmap signum
  fromInteger n = V2 (fromInteger n) (fromInteger n)
m = V2 (V2 1 2) (V2 3 4) :: V2 (V2 Int)
nine = sum (V2 1 2 * 3)
main = (sum (sum (m * m)), nine, sum (sum (1 + m)))
