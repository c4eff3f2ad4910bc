-- Containers other than arrays. `sum`, `length` and their kin here are the twins of the functions
-- on arrays, for which the type checker takes them when it must: see frontend/infer/twins.py.
module Arr.Foldable where

import Arr.Array (map)
import qualified Arr.Array as A
import Arr.Base
import qualified Arr.List as A
import Arr.Monad
import Arr.Monoid
import qualified Arr.Search as A

class Foldable t where
  -- Combines a function of each element, in parallel.
  foldMap :: Monoid m => (a -> m) -> t a -> m
  -- The elements of a container, as an array.
  toList :: t a -> [a]
  foldr :: (a -> b -> b) -> b -> t a -> b
  foldl, foldl' :: (b -> a -> b) -> b -> t a -> b
  foldr1, foldl1 :: (a -> a -> a) -> t a -> a
  null :: t a -> Bool
  length :: t a -> Int
  elem :: Eq a => a -> t a -> Bool
  maximum, minimum :: Ord a => t a -> a
  sum, product :: Num a => t a -> a
  foldMap f = foldr (\x rest -> f x <> rest) mempty
  toList = foldMap pure
  foldr f z = A.foldr f z . toList
  foldl f z = A.foldl f z . toList
  foldl' = foldl
  foldr1 f = A.foldr1 f . toList
  foldl1 f = A.foldl1 f . toList
  null = A.null . toList
  length = A.length . toList
  elem x = A.elem x . toList
  maximum = A.maximum . A.reverse . toList  -- the first of those that tie, unlike an array's
  minimum = A.minimum . toList
  sum = A.sum . toList
  product = A.product . toList

instance Foldable [] where
  foldMap f = mconcat . map f
  toList = id

instance Foldable Maybe where
  foldr f z m = case m of { Just x -> f x z; Nothing -> z }

instance Foldable (Either e) where
  foldr f z m = case m of { Right x -> f x z; Left _ -> z }

and, or :: Foldable t => t Bool -> Bool
and = all id
or = any id

all, any :: Foldable t => (a -> Bool) -> t a -> Bool
all p = A.all p . toList
any p = A.any p . toList

notElem :: (Foldable t, Eq a) => a -> t a -> Bool
notElem x = not . elem x

concat :: Foldable t => t [a] -> [a]
concat = concatMap id

concatMap :: Foldable t => (a -> [b]) -> t a -> [b]
concatMap = foldMap

find :: Foldable t => (a -> Bool) -> t a -> Maybe a
find p = A.find p . toList

maximumBy, minimumBy :: Foldable t => (a -> a -> Ordering) -> t a -> a
maximumBy order = A.maximumBy order . toList
minimumBy order = A.minimumBy order . toList

class (Functor t, Foldable t) => Traversable t where
  -- Maps a step over a container, and puts the results together: `Nothing` if any is `Nothing`.
  traverse :: Applicative f => (a -> f b) -> t a -> f (t b)
  -- `traverse id`.
  sequenceA :: Applicative f => t (f a) -> f (t a)
  traverse f = sequenceA . fmap f
  sequenceA = traverse id

instance Traversable [] where
  traverse = traverseArray

instance Traversable Maybe where
  traverse f m = case m of { Just x -> Just <$> f x; Nothing -> pure Nothing }

instance Traversable (Either e) where
  traverse f m = case m of { Right x -> Right <$> f x; Left e -> pure (Left e) }
