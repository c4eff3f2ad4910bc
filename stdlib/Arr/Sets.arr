-- Data.List's arrays as sets. These need only equality, so most take quadratic time, as GHC's do.
module Arr.Sets
  ( nub, nubBy, delete, deleteBy, (\\), deleteFirstsBy, union, unionBy, intersect, intersectBy
  ) where

import Arr.Array
import Arr.Base
import Arr.Groups (firstPositions)
import Arr.Keys (numberKey)
import Arr.List
import Arr.Search

infix 5 \\

-- The elements for which a step holds, given what it made of those before.
keeping :: (s -> a -> (s, Bool)) -> s -> [a] -> [a]
keeping step start = collect id . snd . mapAccumL marked start
  where marked state x = let (next, isKept) = step state x in (next, (isKept, x))

-- The first of each value. Numbers and characters are hashed. Any other element is compared with
-- all that have been kept, so for many different ones `map head . group . sort` is faster.
nub :: Eq a => [a] -> [a]
nub xs
  | isEndless xs || hasRows xs || not (isOfScalars xs) || isOnGpu xs || length xs <= 256 = plain
  | otherwise = collect id (imap (\i x -> (at firsts i == i || x /= x, x)) xs)
  where
    plain = nubBy (==) xs
    keys = map numberKey xs
    firsts = firstPositions keys keys

-- `nub`, by a test of an earlier element and a later one.
nubBy :: (a -> a -> Bool) -> [a] -> [a]
nubBy same xs
  | hasRows xs = map (xs !) (distinct (same `on` (xs !)) (indicesOf xs))
  | otherwise = distinct same xs

distinct :: (a -> a -> Bool) -> [a] -> [a]
distinct same xs
  | isEndless xs = keeping (\kept x -> (added kept x, isNew kept x)) [] xs
  | otherwise = foldl' added [] xs
  where
    isNew kept x = not (any (`same` x) kept)
    added kept x = if isNew kept x then kept ++ [x] else kept

-- The array without the first element that equals a value.
delete :: Eq a => a -> [a] -> [a]
delete = deleteBy (==)

-- `delete`, by a test of the value and an element.
deleteBy :: (a -> a -> Bool) -> a -> [a] -> [a]
deleteBy same x xs
  | isEndless xs = keeping (\isGone y -> (isGone || same x y, isGone || not (same x y))) False xs
  | otherwise = build (max k (length xs - 1)) (\i -> at xs (if i < k then i else i + 1))
  where k = length (takeWhile (not . same x) xs)

-- The first array, after a `delete` of each element of the second.
(\\) :: Eq a => [a] -> [a] -> [a]
(\\) = deleteFirstsBy (==)

-- `\\`, by a test of an element of the second array and one of the first.
deleteFirstsBy :: (a -> a -> Bool) -> [a] -> [a] -> [a]
deleteFirstsBy same xs ys
  | hasRows xs = map (xs !) (keeping (\unused -> spend unused . (xs !)) allUnused (indicesOf xs))
  | otherwise = keeping spend allUnused xs
  where
    allUnused = replicate (length ys) True
    spend unused x = case findIndex id (zipWith (\isFree y -> isFree && same y x) unused ys) of
      Just j -> (update j False unused, False)
      Nothing -> (unused, True)

-- The first array, and then the values of the second that it lacks, once each.
union :: Eq a => [a] -> [a] -> [a]
union = unionBy (==)

-- `union`, by a test.
unionBy :: (a -> a -> Bool) -> [a] -> [a] -> [a]
unionBy same xs ys = if isEndless xs then xs else xs ++ deleteFirstsBy same (nubBy same ys) xs

-- The elements of the first array that are in the second.
intersect :: Eq a => [a] -> [a] -> [a]
intersect = intersectBy (==)

-- `intersect`, by a test of an element of the first array and one of the second.
intersectBy :: (a -> a -> Bool) -> [a] -> [a] -> [a]
intersectBy same xs ys
  | isEndless xs && null ys = []
  | otherwise = filter (\x -> any (same x) ys) xs
