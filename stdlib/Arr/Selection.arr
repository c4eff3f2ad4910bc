-- For the library alone: elements by their place in the order, without a sort.
module Arr.Selection (neighbours, contenders) where

import Arr.Array
import Arr.Base
import Arr.Keys
import Arr.List

-- Elements `k` and `k + 1` of the sorted array, or NaN twice if it has one. `k` is in range, and
-- the last element is its own neighbour.
neighbours :: RealFloat a => Int -> [a] -> (a, a)
neighbours k xs = withRule (uncurry selected) slopes (k, xs)
  where
    slopes (i, ys) (a, b) (_, dys) = (at dys (source i a ys), at dys (source next b ys))
      where next = min (length ys - 1) (i + 1)
    -- Where a stable sort would have found the element.
    source i x ys = if x /= x then i else findIndices (== x) ys !! (i - countOf (< x) ys)

countOf :: (a -> Bool) -> [a] -> Int
countOf test = wrappingSum . map (oneIf . test)

wholeRoot :: Int -> Int
wholeRoot n = truncate (sqrt (convert n :: Double))

-- Each round takes two pivots from a sample, which most likely lie just round the element. It
-- either finds that the element is one of them, or keeps the part that has it, without them.
-- The `ceiling` is the least element that has been left out above.
selected :: RealFloat a => Int -> [a] -> (a, a)
selected place xs = if isShort xs then fromSorted else go False 0 infinity place xs
  where
    sorted = byExchanges (\a b -> (min a b, max a b)) xs  -- in which one NaN reaches every place
    fromSorted = (at sorted place, at sorted (min (length xs - 1) (place + 1)))
    go isFound x ceiling k ys
      | isFound = (x, if x /= x || countOf (<= x) ys > k + 1 then x else following)
      | numbers < n = go True nan ceiling k ys
      | isLow .|. isHigh = go True (if isLow then low else high) ceiling k ys
      | otherwise = go False x (if side == 2 then ceiling else to) (k - skipped) (filter isKept ys)
      where
        n = length ys
        following = reduceAnyOrder lesser ceiling (map (\y -> if y > x then y else infinity) ys)
        (low, high) = pivots k ys
        (underLow, toLow, underHigh, toHigh, numbers) =
          reduceAnyOrder plus (0, 0, 0, 0, 0) (build (some n) (tests . at ys))
        plus (a, b, c, d, e) (p, q, r, s, t) = (a + p, b + q, c + r, d + s, e + t)
        tests y =
          (oneIf (y < low), oneIf (y <= low), oneIf (y < high), oneIf (y <= high), oneIf (y == y))
        isLow = (underLow <= k) .&. (k < toLow)
        isHigh = (underHigh <= k) .&. (k < toHigh)
        side = oneIf (k >= toLow) + oneIf (k >= toHigh)
        (from, skipped) =
          if side == 0 then (nan, 0) else if side == 1 then (low, toLow) else (high, toHigh)
        to = if side == 0 then low else if side == 1 then high else nan
        -- A limit of NaN keeps everything.
        isKept y = not (y <= from) .&. not (y >= to)

-- A short array is its own sample, and then the first pivot is element `k` itself.
pivots :: RealFloat a => Int -> [a] -> (a, a)
pivots k ys = reduceAnyOrder higher (-infinity, -infinity) (map candidate sample)
  where
    n = length ys
    count = some (if n <= 32 then n else clamp (12, 512) (4 * wholeRoot (rawShiftR n 4)))
    margin = if n <= 32 then 0 else truncate (sqrt (convert count :: Double) * 0.75)
    middle = truncate ((convert k + 0.5) / convert n * convert count :: Double)
    sample = stored (sampled count ys)
    candidate x = (ifAtMost (max 0 (middle - margin)), ifAtMost (middle + margin))
      where
        rank = countOf (< x) sample
        ifAtMost place = if (rank <= place) .&. (x == x) then x else -infinity
    higher (a, b) (c, d) = (greater a c, greater b d)

-- Indices, in rising order, among which are those of the `k` elements that come last in an order.
-- `k` is from 1 to the length.
contenders :: (a -> a -> Bool) -> Int -> [a] -> [Int]
contenders before k xs = findIndices (reaches (if areGroupsSmall && isEnough then likely else sure)) xs
  where
    n = length xs
    reaches bound x = not (before x bound)
    -- Each of `k` groups of a sample has a largest element, and this is the least of those.
    sure = foldl1 (\a b -> if before b a then b else a) (stored (build k largest))
    rows = some (min (rawQuot n k) (8 * wholeRoot (rawQuot n k)))
    members = sampled (rows * k) xs
    largest group = forEach rows (at members group) (\i -> later (at members (i * k + group)))
    later a b = if before a b then b else a
    -- Many small groups give a poor bound. A sorted sample gives a good one that may be wrong.
    areGroupsSmall = k >= 512 && rawQuot n k < 256
    likely = at (mergeSort before (sampled 512 xs)) (max 0 (508 - above))
    above = truncate (share + 3 * sqrt share)
    share = 512 * convert k / convert n :: Double
    isEnough = countOf (reaches likely) xs >= k
