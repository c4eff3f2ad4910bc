-- Data.List's functions that look for an element.
module Arr.Search where

import Arr.Array
import Arr.Base
import Arr.List

-- The first element that passes a test.
find :: (a -> Bool) -> [a] -> Maybe a
find p xs = case filter p xs of
  x : _ -> Just x
  [] -> Nothing

-- The largest element by a comparison, and the last of those that tie.
maximumBy :: (a -> a -> Ordering) -> [a] -> a
maximumBy order = foldl1 (\a b -> if order a b == GT then a else b)

-- The smallest element by a comparison, and the first of those that tie.
minimumBy :: (a -> a -> Ordering) -> [a] -> a
minimumBy order = foldl1 (\a b -> if order a b == GT then b else a)
