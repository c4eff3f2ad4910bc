-- Which of several equal values a function gives. The values are GHC's.

data Keyed = Keyed Int Int
instance Eq Keyed where Keyed a _ == Keyed b _ = a == b
instance Ord Keyed where compare (Keyed a _) (Keyed b _) = compare a b

data Pair a = Pair a a deriving Foldable

-- input: 0
-- output: [1,1,2,1]
extremes :: Int -> [Int]
extremes k = [b | Keyed _ b <- [maximum pair, minimum pair, maximum (toList pair), minimum (toList pair)]]
  where pair = Pair (Keyed k 1) (Keyed 0 2)
