-- Data.List's functions that look for an element, or for a run of them.
module Arr.Search
  ( find, findIndex, elemIndex, elemIndices, lookup, (!?), uncons, unsnoc, maximumBy, minimumBy
  , isPrefixOf, isSuffixOf, isInfixOf, isSubsequenceOf, stripPrefix, dropWhileEnd
  ) where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Maybe
import Arr.Sublists

infixl 9 !?

---- For an element

-- The first element that passes a test. The search stops there, as do those of its kin.
find :: (a -> Bool) -> [a] -> Maybe a
find p = listToMaybe . filter p

-- The index of the first element that passes a test.
findIndex :: (a -> Bool) -> [a] -> Maybe Int
findIndex p = listToMaybe . findIndices p

-- The first index of a value.
elemIndex :: Eq a => a -> [a] -> Maybe Int
elemIndex x = findIndex (x ==)

-- Every index of a value.
elemIndices :: Eq a => a -> [a] -> [Int]
elemIndices x = findIndices (x ==)

-- The value of the first pair with this key.
lookup :: Eq a => a -> [(a, b)] -> Maybe b
lookup key pairs = listToMaybe [value | (k, value) <- pairs, key == k]

-- The element at an index, if there is one.
(!?) :: [a] -> Int -> Maybe a
xs !? i = if i < 0 then Nothing else listToMaybe (drop i xs)

-- `head` and `tail`, unless the array is empty.
uncons :: [a] -> Maybe (a, [a])
uncons (x : xs) = Just (x, xs)
uncons _ = Nothing

-- `init` and `last`, unless the array is empty.
unsnoc :: [a] -> Maybe ([a], a)
unsnoc xs = if null xs then Nothing else Just (init xs, last xs)

-- The element that is left, if each in turn takes the place of the one so far where the test holds.
-- What the test computes from the one so far alone is kept beside it, not computed again.
foreign import prim "survivor" survivor :: (a -> a -> Bool) -> [a] -> a

-- The largest element by a comparison, and the last of those that tie. With `comparing key`, the
-- best key so far is not computed again.
maximumBy :: (a -> a -> Ordering) -> [a] -> a
maximumBy order xs = nonEmpty xs (survivor (\best x -> order best x /= GT) xs)

-- The smallest element by a comparison, and the first of those that tie.
minimumBy :: (a -> a -> Ordering) -> [a] -> a
minimumBy order xs = nonEmpty xs (survivor (\best x -> order best x == GT) xs)

---- For a run of elements

-- Whether the second array starts with the first.
isPrefixOf :: Eq a => [a] -> [a] -> Bool
isPrefixOf part xs = part == take (length part) xs

-- Whether the second array ends with the first.
isSuffixOf :: Eq a => [a] -> [a] -> Bool
isSuffixOf part xs = part == drop (length xs - length part) xs

-- Whether the first array is somewhere in the second, in one piece.
isInfixOf :: Eq a => [a] -> [a] -> Bool
isInfixOf part = any (isPrefixOf part) . tails

-- Whether the first array's elements are in the second in their order, perhaps with gaps.
isSubsequenceOf :: Eq a => [a] -> [a] -> Bool
isSubsequenceOf part = any (== length part) . scanl matched 0
  where matched k x = if k < length part && part ! k == x then k + 1 else k

-- What follows the first array in the second, if it starts with it.
stripPrefix :: Eq a => [a] -> [a] -> Maybe [a]
stripPrefix part xs = if part `isPrefixOf` xs then Just (drop (length part) xs) else Nothing

-- The elements up to the last that fails a test.
dropWhileEnd :: (a -> Bool) -> [a] -> [a]
dropWhileEnd p xs = take (length xs - length (takeWhile p (reverse xs))) xs
