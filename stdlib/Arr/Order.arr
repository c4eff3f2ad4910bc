-- Data.Ord, and Data.List's functions that take a comparison.
module Arr.Order (comparing, Down (..), sortBy, insert, insertBy) where

import Arr.Array
import Arr.Base
import Arr.Classes ()
import Arr.Keys (byNumbers)
import Arr.List
import Arr.Monad
import Arr.Monoid
import Arr.Sort (inOrderOf)

-- Compares two values by a key. `<>` joins such comparisons, so that the second breaks ties.
comparing :: Ord b => (a -> b) -> a -> a -> Ordering
comparing key a b = compare (key a) (key b)

-- A value in the opposite order, as in `sortOn Down`.
newtype Down a = Down { getDown :: a } deriving (Eq, Num, Fractional, Floating, Semigroup, Monoid)

instance Ord a => Ord (Down a) where
  compare (Down a) (Down b) = compare b a
  Down a < Down b = b < a
instance Bounded a => Bounded (Down a) where
  minBound = Down maxBound
  maxBound = Down minBound
instance Functor Down where fmap f (Down a) = Down (f a)
instance Applicative Down where
  pure = Down
  Down f <*> Down a = Down (f a)
instance Monad Down where Down a >>= f = f a

-- The elements in rising order by a comparison. Equal ones keep their order. If it compares one
-- number of each element, as `comparing snd` and `flip compare` do, this is as fast as `sortOn`.
sortBy :: (a -> a -> Ordering) -> [a] -> [a]
sortBy order xs = byNumbers (flip falls) xs (`inOrderOf` xs) (const byReals) merged
  where
    falls a b = order a b == GT
    merged
      | hasRows xs = map (xs !) (mergeRuns (falls `on` (xs !)) (indicesOf xs))
      | otherwise = mergeRuns falls xs
    byReals keys = withPrefixes (sorted . take) (sorted id)
      where sorted part = if all (\k -> k == k) keys then part (inOrderOf keys xs) else part merged

-- Finds the runs that rise or fall, turns the falling ones round, and merges neighbours until one
-- is left. These are GHC's comparisons, so the result is GHC's even where NaN breaks the order.
mergeRuns :: (a -> a -> Bool) -> [a] -> [a]
mergeRuns falls xs = passes 1 (snd (steps n (0, 0) rising))
  where
    n = length xs
    isFall = build n (\i -> i + 1 < n && falls (at xs i) (at xs (i + 1)))
    starts = findIndices id (snd (mapAccumL isStart (0 :: Int, False) isFall))
    -- The state says how many elements the run has so far, and whether it falls.
    isStart (count, down) fall
      | count == 0 = ((1, fall), True)
      | otherwise = ((if fall == down then count + 1 else 0, down), False)
    runs = length starts
    edge r = if r < runs then at starts r else n
    rising k (r, end) = ((next, edge next), at xs (if at isFall start then mirrored else k))
      where
        next = if k == end then r + 1 else r
        start = at starts (next - 1)
        mirrored = start + edge next - 1 - k
    passes width ys
      | width >= runs = ys
      | otherwise = passes (2 * width) (snd (steps n (0, 0, 0, 0, 0) (merge width ys)))
    merge width ys k cursors@(run, _, _, _, stop)
      | takesRight = ((r, i, middle, j + 1, end), at ys j)
      | otherwise = ((r, i + 1, middle, j, end), at ys i)
      where
        takesRight = j < end && (i == middle || falls (at ys i) (at ys j))
        half = edge (run + width)
        (r, i, middle, j, end)
          | k == stop = (run + 2 * width, k, half, half, edge (run + 2 * width))
          | otherwise = cursors

-- The array with a value before the first element that is not less.
insert :: Ord a => a -> [a] -> [a]
insert = insertBy compare

-- `insert`, by a comparison.
insertBy :: (a -> a -> Ordering) -> a -> [a] -> [a]
insertBy order x xs = front ++ x : back
  where (front, back) = span (\y -> order x y == GT) xs
