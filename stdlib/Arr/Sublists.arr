-- Data.List's functions that give an array of arrays, or take one. Each row is made where it is
-- used, from the original's elements.
module Arr.Sublists
  (tails, inits, group, groupBy, subsequences, permutations, intersperse, intercalate) where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Maybe

---- Public. These rows may differ in length, so take them one at a time, as `map` and `concat` do.

-- Every `drop k xs`, the longest first. No data moves.
tails :: [a] -> [[a]]
tails xs
  | isEndless xs = endless maxBound (`drop` xs)
  | otherwise = build (length xs +! 1) (\i -> section i (length xs - i) xs) `akinTo` xs

-- Every `take k xs`, the shortest first. No data moves.
inits :: [a] -> [[a]]
inits xs
  | isEndless xs = endless maxBound (`take` xs)
  | otherwise = build (length xs +! 1) (\i -> section 0 i xs) `akinTo` xs

-- The runs of equal neighbours.
group :: Eq a => [a] -> [[a]]
group xs
  | isOfScalars xs && not (isEndless xs) = runsFrom (findIndices id isStart) xs
  | otherwise = groupBy (==) xs
  where
    -- Their equality is transitive, so each can be tested against its neighbour, all at once.
    isStart = build (length xs) (\i -> i == 0 || at xs (i - 1) /= at xs i)

runsFrom :: [Int] -> [a] -> [[a]]
runsFrom starts xs = build (length starts) (\k -> section (at starts k) (end k - at starts k) xs)
  where end k = if k + 1 < length starts then at starts (k + 1) else length xs

-- The runs in which each later element passes a test against the run's first.
groupBy :: (a -> a -> Bool) -> [a] -> [[a]]
groupBy same xs
  | isEndless xs = map (\i -> let x : rest = drop i xs in x : takeWhile (same x) rest) starts
  | otherwise = runsFrom starts xs
  where
    starts = findIndices id (snd (mapAccumL isStart Nothing xs))
    isStart leader x = if maybe False (`same` x) leader then (leader, False) else (Just x, True)

-- Every choice of elements, in their order. Row `k` has those at the set bits of `k`.
subsequences :: [a] -> [[a]]
subsequences xs
  | isEndless xs = endless maxBound (\k -> chosen k (take (64 - countLeadingZeros k) xs))
  | otherwise = build count (`chosen` xs)
  where
    chosen k = collect id . imap (\i x -> (odd (rawShiftR k i), x))
    count = require (length xs < 63) "OutOfMemory: {} elements have too many subsequences"
      [length xs] (rawShiftL 1 (length xs))

-- Every order of at most 16 elements, in the sequence of GHC's list.
permutations :: [a] -> [[a]]
permutations xs = build (at factorials n) $ \k ->
  let order = arrangement n k in build (length xs) (at xs . nibble order)
  where
    n = require (length xs <= 16) "OutOfMemory: {} elements have too many permutations"
      [length xs] (length xs)

factorials :: [Int]
factorials =
  [ 1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800, 39916800, 479001600, 6227020800
  , 87178291200, 1307674368000, 20922789888000 ]

nibble :: Word64 -> Int -> Int
nibble word j = convert (rawShiftR word (convert (4 * j)) .&. 15)

-- Permutation `k` of `n` indices, as four bits for each.
--
-- The first `m!` permutations of `m + 1` elements leave the last in its place. The others take each
-- permutation of the first `m` in reverse, and put the last before each of its elements in turn. So
-- the elements still to be placed are always a range, from `origin` in steps of 1 or -1.
arrangement :: Int -> Int -> Word64
arrangement n k = order
  where
    ((_, _, _, _, order), _) = steps n (k, 0, 1, 0xfedcba9876543210, 0) place
    place i (rank, origin, step, free, placed)
      | later < 0 = ((rank, origin, step, free, put m), False)
      | otherwise = ((inner, origin + step * (m - 1), negate step, others, put slot), False)
      where
        m = n - 1 - i
        later = rank - at factorials m
        inner = rawQuot later (max 1 m)
        slot = later - inner * m
        put j = placed .|. rawShiftL (convert (origin + step * m)) (convert (4 * nibble free j))
        below = rawShiftL 1 (convert (4 * slot)) - 1
        others = free .&. below .|. rawShiftR free 4 .&. complement below

-- The elements, with a value between each two.
intersperse :: a -> [a] -> [a]
intersperse gap xs
  | isEndless xs = drop 1 (concatMap (\x -> [gap, x]) xs)
  | otherwise = build (max 0 (2 *! length xs - 1)) item
  where item i = if odd i then gap else at xs (rawQuot i 2)

-- The rows joined, with an array between each two.
intercalate :: [a] -> [[a]] -> [a]
intercalate gap = concat . imap (\i row -> (if i == 0 then take 0 gap else gap) ++ row)
