-- Types whose values combine by an associative operator, and the wrappers that choose one.
module Arr.Monoid where

import Arr.Array
import Arr.Base
import Arr.List

infixr 6 <>

class Semigroup a where
  -- Combines two values. It must be associative.
  (<>) :: a -> a -> a
  -- Combines `n` copies of a value, by doubling. Most types need `n` to be at least 1.
  stimes :: Integral n => n -> a -> a
  stimes n x = if n < 1 then error "`stimes` needs a count of at least 1" else evenly x n
    where
      evenly y k = if even k then evenly (y <> y) (quot k 2) else withRest y k y
      withRest y k rest
        | k == 1 = rest
        | otherwise = withRest twice half (if odd half then twice <> rest else rest)
        where (twice, half) = (y <> y, quot k 2)

class Semigroup a => Monoid a where
  -- The value that `<>` ignores.
  mempty :: a
  -- The same as `<>`.
  mappend :: a -> a -> a
  -- Combines the elements in their order, in parallel.
  mconcat :: [a] -> a
  mappend = (<>)
  mconcat = reduce (<>) mempty

instance Semigroup [a] where
  (<>) = (++)
  stimes n xs = concat (generate (fromIntegral n) (const xs))
instance Monoid [a] where
  mempty = []
  mconcat = concat

instance Semigroup () where _ <> _ = ()
instance Monoid () where mempty = ()

instance Semigroup Ordering where a <> b = if a == EQ then b else a
instance Monoid Ordering where mempty = EQ

instance Semigroup a => Semigroup (Maybe a) where
  Just a <> Just b = Just (a <> b)
  Nothing <> b = b
  a <> Nothing = a
  stimes n m = case m of { Just a | n /= 0 -> Just (stimes n a); _ -> Nothing }
instance Semigroup a => Monoid (Maybe a) where mempty = Nothing

instance Semigroup b => Semigroup (a -> b) where f <> g = \x -> f x <> g x
instance Monoid b => Monoid (a -> b) where
  mempty _ = mempty
  mconcat fs x = mconcat (map ($ x) fs)

instance (Semigroup a, Semigroup b) => Semigroup (a, b) where
  (a, b) <> (c, d) = (a <> c, b <> d)
  stimes n (a, b) = (stimes n a, stimes n b)
instance (Monoid a, Monoid b) => Monoid (a, b) where mempty = (mempty, mempty)

instance (Semigroup a, Semigroup b, Semigroup c) => Semigroup (a, b, c) where
  (a, b, c) <> (d, e, f) = (a <> d, b <> e, c <> f)
  stimes n (a, b, c) = (stimes n a, stimes n b, stimes n c)
instance (Monoid a, Monoid b, Monoid c) => Monoid (a, b, c) where mempty = (mempty, mempty, mempty)

instance (Semigroup a, Semigroup b, Semigroup c, Semigroup d) => Semigroup (a, b, c, d) where
  (a, b, c, d) <> (e, f, g, h) = (a <> e, b <> f, c <> g, d <> h)
  stimes n (a, b, c, d) = (stimes n a, stimes n b, stimes n c, stimes n d)
instance (Monoid a, Monoid b, Monoid c, Monoid d) => Monoid (a, b, c, d) where
  mempty = (mempty, mempty, mempty, mempty)

-- Combines by `+`.
newtype Sum a = Sum { getSum :: a } deriving (Eq, Ord, Num, Bounded)

instance Num a => Semigroup (Sum a) where
  Sum a <> Sum b = Sum (a + b)
  stimes n (Sum a) = Sum (fromIntegral n * a)
instance Num a => Monoid (Sum a) where mempty = Sum 0

-- Combines by `*`.
newtype Product a = Product { getProduct :: a } deriving (Eq, Ord, Num, Bounded)

instance Num a => Semigroup (Product a) where
  Product a <> Product b = Product (a * b)
  stimes n (Product a) = Product (a ^ n)
instance Num a => Monoid (Product a) where mempty = Product 1

-- Combines by `&&`.
newtype All = All { getAll :: Bool } deriving (Eq, Ord, Bounded)

instance Semigroup All where All a <> All b = All (a && b)
instance Monoid All where
  mempty = All True
  mconcat = All . all getAll

-- Combines by `||`.
newtype Any = Any { getAny :: Bool } deriving (Eq, Ord, Bounded)

instance Semigroup Any where Any a <> Any b = Any (a || b)
instance Monoid Any where
  mempty = Any False
  mconcat = Any . any getAny

-- Combines by `min`.
newtype Min a = Min { getMin :: a } deriving (Eq, Ord, Num, Bounded)

instance Ord a => Semigroup (Min a) where Min a <> Min b = Min (min a b)
instance (Ord a, Bounded a) => Monoid (Min a) where mempty = maxBound

-- Combines by `max`.
newtype Max a = Max { getMax :: a } deriving (Eq, Ord, Num, Bounded)

instance Ord a => Semigroup (Max a) where Max a <> Max b = Max (max a b)
instance (Ord a, Bounded a) => Monoid (Max a) where mempty = minBound

-- Keeps the first value that is there. `import Data.Semigroup` gives a `First` and a `Last` of any
-- value in place of these two.
newtype First a = First { getFirst :: Maybe a } deriving (Eq, Ord)

instance Semigroup (First a) where
  First Nothing <> b = b
  a <> _ = a
instance Monoid (First a) where mempty = First Nothing

-- Keeps the last value that is there.
newtype Last a = Last { getLast :: Maybe a } deriving (Eq, Ord)

instance Semigroup (Last a) where
  a <> Last Nothing = a
  _ <> b = b
instance Monoid (Last a) where mempty = Last Nothing
