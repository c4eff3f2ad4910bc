-- The wrappers that change what a class means for a value, and the `Functor` instances of those in
-- Arr.Monoid.
module Arr.Wrappers where

import Arr.Array
import Arr.Base
import Arr.Foldable (Foldable, Traversable)
import Arr.List
import Arr.Monad
import Arr.Monoid

-- Combines in the opposite order.
newtype Dual a = Dual { getDual :: a } deriving (Eq, Ord, Bounded, Functor)

instance Semigroup a => Semigroup (Dual a) where
  Dual a <> Dual b = Dual (b <> a)
  stimes n = fmap (stimes n)
instance Monoid a => Monoid (Dual a) where
  mempty = Dual mempty
  mconcat = Dual . mconcat . reverse . map getDual

-- Combines functions by `.`.
newtype Endo a = Endo { appEndo :: a -> a }

instance Semigroup (Endo a) where
  Endo f <> Endo g = Endo (f . g)
  stimes n (Endo f) = Endo (iterateN (validSize (fromIntegral n)) f)
instance Monoid (Endo a) where
  mempty = Endo id
  mconcat fs = Endo (\z -> foldr (appEndo . at fs) z (indicesOf fs))

-- A value, as a monad that does nothing more.
newtype Identity a = Identity { runIdentity :: a }
  deriving (Eq, Ord, Bounded, Num, Fractional, Semigroup, Monoid, Functor, Foldable, Traversable)

instance Applicative Identity where
  pure = Identity
  Identity f <*> Identity x = Identity (f x)
  traverseArray f = Identity . map (runIdentity . f)
instance Monad Identity where m >>= f = f (runIdentity m)

-- An array whose `<*>` is a zip, and so needs equal lengths.
newtype ZipList a = ZipList { getZipList :: [a] } deriving (Eq, Ord, Functor, Foldable, Traversable)

instance Applicative ZipList where
  pure = ZipList . repeat
  liftA2 f (ZipList xs) (ZipList ys) = ZipList (zipWith f xs ys)
  traverseArray f xs = if null xs then pure [] else ZipList (transpose (map (getZipList . f) xs))

instance Functor Sum where fmap f = Sum . f . getSum
instance Functor Product where fmap f = Product . f . getProduct
instance Functor Min where fmap f = Min . f . getMin
instance Functor Max where fmap f = Max . f . getMax
instance Functor First where fmap f = First . fmap f . getFirst
instance Functor Last where fmap f = Last . fmap f . getLast

-- `stimes`, which gives `mempty` for 0.
mtimesDefault :: (Integral n, Monoid a) => n -> a -> a
mtimesDefault n x = if n == 0 then mempty else stimes n x
