-- Stable sorting. Numbers are sorted by their digits, and other values by `mergeSort`.
-- docs/statistics.md describes the method.
module Arr.Sort (sort, sortOn, argsort, inOrderOf) where

import Arr.Array
import Arr.Base
import Arr.Keys
import Arr.Limits (rarely)
import Arr.List
import Arr.Selection (contenders)
import Arr.Tensor (argmin)

-- The elements in rising order, with NaN last. Equal ones keep their order.
sort :: Ord a => [a] -> [a]
sort xs
  | isDifferentiated xs || hasRows xs || hasFields xs = sortOn id xs
  | otherwise = unlessNumbered xs xs (withLeast xs (at xs) (sorted . map (at xs)) (sorted xs))
  where
    sorted = sortedBy (numberKind xs) id

-- The elements in rising order of a key, which is computed once for each.
sortOn :: Ord b => (a -> b) -> [a] -> [a]
sortOn key xs = unlessNumbered keys xs (inOrderOf keys xs)
  where
    keys = map key xs

-- The indices that would sort the array.
argsort :: Ord a => [a] -> [Int]
argsort xs = unlessNumbered xs (indicesOf xs) (withLeast xs id (orderAmong xs) (order xs))

-- For the library alone: the items, in rising order of their keys.
inOrderOf :: Ord a => [a] -> [b] -> [b]
inOrderOf keys xs =
  withLeast keys (at xs) (map (at xs) . orderAmong keys) (map (at xs) (order keys))

-- Keys with an order of their own, such as `Down`'s, may still stand for numbers.
unlessNumbered :: Ord a => [a] -> [b] -> [b] -> [b]
unlessNumbered keys xs sorted
  | numberKind keys /= 0 || hasRows keys || hasFields keys = sorted
  | otherwise = byNumbers precedes keys (`inOrderOf` xs) reals sorted
  where reals hasNaNLast numbers = if hasNaNLast then inOrderOf numbers xs else sorted

orderAmong :: Ord a => [a] -> [Int] -> [Int]
orderAmong keys indices = map (at indices) (order (map (at keys) indices))

order :: Ord a => [a] -> [Int]
order = withRule indices (\_ found _ -> found)
  where
    indices xs
      | hasRows xs = mergeSort (precedes `on` (xs !)) (indicesOf xs)
      | hasFields xs && all (\x -> x == x) xs = byFields xs
      | otherwise = fst (unzip (sortedBy (numberKind xs) snd (imap (,) xs)))

-- Of the sorted list, `take` and `head` then need only the elements with the least keys. The two
-- functions give the item at one index, and those at several indices in sorted order.
withLeast :: Ord a => [a] -> (Int -> b) -> ([Int] -> [b]) -> [b] -> [b]
withLeast keys item sortedAmong sorted
  | isShort keys || (kind == 0 && not (hasFields keys)) = sorted
  | otherwise = withPrefixes least sorted
  where
    kind = numberKind keys
    least k
      | kind /= 0 && k == 1 = build count (const (item (argmin (map (keyOf kind) keys))))
      | otherwise = build count (at (sortedAmong found))
      where
        count = min k (length keys)
        found
          | count > rawShiftR (length keys) 3 = indicesOf keys
          | kind /= 0 = contenders (flip precedes) count (constant keys)
          | all (\x -> x == x) keys = contenders (>) count (map (head . fieldKeys) keys)
          | otherwise = indicesOf keys

hasFields :: [a] -> Bool
hasFields xs = length (fieldKeys (blankRow xs)) > 0

-- Tuples of numbers are sorted by each field in turn, from the last.
byFields :: [a] -> [Int]
byFields xs = forEach width (indicesOf xs) $ \f indices ->
    snd (unzip (sortedBy 1 fst (stored (map (keyed (width - 1 - f)) indices))))
  where
    width = length (fieldKeys (blankRow xs))
    keyed f i = (at (fieldKeys (at xs i)) f, i)

-- Items in the order of one of their fields, whose `numberKind` is given.
sortedBy :: Ord a => Int -> (e -> a) -> [e] -> [e]
sortedBy kind value items
  | isShort items && kind /= 0 = byExchanges ordered items
  | kind == 0 = merged (precedes `on` value) items
  | isOnGpu items = mergedAtOnce (precedes `on` value) items
  | otherwise = stepsApart (some cells) rough finish
  where
    n = length items
    ordered a b = if precedes (value b) (value a) then (b, a) else (a, b)
    (isFew, isOneCell) = (n <= 64, n < 32768)
    blank = room n (head items)
    -- A table has the cells' ends, from the place `row` on. Every case reads one, or it would be
    -- made lazily, and the items would then be copied. A constant one needs no memory.
    (rough, cells, ends, row)
      | isFew = (byRank kind value items blank, 1, [0], 0)
      | isOneCell = (forEach (some n) blank (\i -> replace i (at items i)), 1, [0], 0)
      | otherwise = intoCells kind value items blank
    finish c ys = if stop - start > 1 then sortCell kind value start stop ys else ys
      where
        start = if c == 0 then 0 else at ends (row + c - 1)
        stop = at ends (row + c) + (if isOneCell .&. not isFew then n else 0)

-- `mergeSort`, with the merges of each pass shared among the threads.
merged :: (e -> e -> Bool) -> [e] -> [e]
merged before = passes 1
  where
    passes width ys
      | width >= n = ys
      | otherwise = passes (2 * width) (stepsApart blocks (room n (at ys 0)) mergeBlock)
      where
        n = length ys
        size = max 4096 (2 * width)
        blocks = some (rawQuot (n + size - 1) size)
        mergeBlock b out = snd (forEach (some (min size (n - first))) ((0, 0, 0, first), out) step)
          where
            first = b * size
            step i (cursors, zs) = (next, replace (first + i) item zs)
              where (next, item) = mergeStep before width ys (first + i) cursors

-- The same, with each item of a pass found by itself. A binary search tells how many of the items
-- before it come from the left run. The order must be total, or an item could come twice.
mergedAtOnce :: (e -> e -> Bool) -> [e] -> [e]
mergedAtOnce before items = forEach (bitLength (max 0 (n - 1))) items $
    \p ys -> build n (item (rawShiftL 1 p) ys)
  where
    n = length items
    item width ys k = at ys (if isRight then j else i)
      where
        start = k .&. negate (2 * width)
        (middle, end) = (min n (start + width), min n (start + 2 * width))
        i = search (max start (k - (end - middle))) (min k middle)
        j = middle + k - i
        isRight = j < end && (i == middle || before (at ys j) (at ys i))
        search low high
          | low >= high = low
          | before (at ys (middle + k - half - 1)) (at ys half) = search low half
          | otherwise = search (half + 1) high
          where half = rawShiftR (low + high) 1

---- A few items

-- Each goes after those with smaller keys, which are counted in vectors, and after earlier ties.
byRank :: Ord a => Int -> (e -> a) -> [e] -> [e] -> [e]
byRank kind value items blank = fst (forEach n (blank, 0) place)
  where
    n = length items
    keys = stored (map (keyOf kind . value) items)
    ranks = stored (map (\k -> forEach n 0 (\j count -> count + oneIf (at keys j < k))) keys)
    -- The places that are taken are the bits of an Int.
    place i (ys, taken) = (replace k (at items i) ys, taken .|. rawShiftL 1 k)
      where
        rank = at ranks i
        ties = rawShiftR taken rank
        k = if odd ties then rarely (rank + countTrailingZeros (complement ties)) else rank

---- Counting sorts

-- One more item has this digit.
bump :: Num c => Int -> [c] -> [c]
bump d counts = replace d (at counts d + 1) counts

-- A step that turns counts into the places where each digit's items start.
carry :: Num c => Int -> (c, [c]) -> (c, [c])
carry d (total, counts) = (total + at counts d, replace d total counts)

-- An item goes to the next place of its digit. At last the places are where the digits end.
put :: Num c => Int -> e -> ([e], [c]) -> ([e], [c])
put d item (ys, places) = (replace (convert (at places d)) item ys, bump d places)

-- The last of so many digits is for NaN. A branch would make the other digit lazy.
unlessNaN :: Eq a => Int -> a -> Int -> Int
unlessNaN radix x digit = digit + ((radix - 1 - digit) .&. (if x /= x then -1 else 0))

---- Many items

-- Deals the items into cells of about a thousand, each for a range of values. Each chunk of the
-- items has a row of counts, so the chunks can be dealt at the same time.
intoCells :: Ord a => Int -> (e -> a) -> [e] -> [e] -> ([e], Int, [Int], Int)
intoCells kind value items blank = (dealt, cells, ends, (chunks - 1) * stride)
  where
    n = length items
    (least, most, typical) = surveyed (map value (sampled 512 items))
    key = evenBelow typical kind
    low = key least
    high = max low (key most)
    shift = max 0 (bitLength (high - low) - min 11 (bitLength n - 10))
    cells = clamp (1, 2049) (shiftDown (high - low) shift + 2)
    cellOf x = unlessNaN cells x (shiftDown (clamp (low, high) (key x) - low) shift)

    chunks = clamp (1, 16) (rawShiftR n 14)
    width = rawQuot (n + chunks - 1) chunks
    sizeOf c = some (min width (n - c * width))
    stride = cells + 8
    item c i = at items (c * width + i)
    cellsOf c = stored (build (sizeOf c) (convert . cellOf . value . item c))
    place c digit = c * stride + convert (digit :: Word16)
    (digits, counts) = stepsApart chunks (room n (convert cells), room (chunks * stride) 0) $
      \c (ds, cs) -> let own = cellsOf c in
        forEach (sizeOf c) (ds, forEach cells cs (\d -> replace (c * stride + d) 0)) $
          \i (es, ts) -> (replace (c * width + i) (at own i) es, bump (place c (at own i)) ts)
    starts = snd $ forEach cells (0, counts) $
      \d s -> forEach chunks s (\c -> carry (c * stride + d))
    (dealt, ends) = stepsApart chunks (blank, starts) $ \c s -> forEach (sizeOf c) s $
      \i -> put (place c (at digits (c * width + i))) (item c i)

-- The least and the greatest finite number, and roughly the geometric mean of the sizes.
surveyed :: Ord a => [a] -> (a, a, Double)
surveyed xs = (least, most, bitcast (rawShiftL (rawQuot logs (max 1 count)) 10))
  where
    (least, most, logs, count) = foldl' note (highest, lowest, 0, 0) xs
    note state@(a, b, total, k) x
      | size < infinity = (lesser a x, greater b x, total + logarithm, k + oneIf (size > 0))
      | otherwise = state
      where
        size = abs (constant (onlyNumber x)) :: Double
        logarithm = rawShiftR (bitcast size) 10

---- One cell

-- The ranges that are still to be sorted, as a stack with its depth, and all the items.
type Work e = (Int, [(Int, Int)], [e])

-- An insertion that has to go this far leaves its range to another pass.
farthest :: Int
farthest = 16

sortCell :: Ord a => Int -> (e -> a) -> Int -> Int -> [e] -> [e]
sortCell kind value start stop items = go True (1, replace 0 whole (room deepest whole), items)
  where
    whole = (start, stop)
    deepest = some (rawQuot (stop - start) farthest)
    go isFirst (depth, stack, ys)
      | depth == 0 = ys
      | otherwise = go False (pass kind value isFirst (at stack (depth - 1)) (depth - 1, stack, ys))

-- A counting sort of a range, by a digit that has more values than there are items, and then an
-- insertion sort. The least and the greatest number differ in their digits, unless it `isFirst`.
pass :: Ord a => Int -> (e -> a) -> Bool -> (Int, Int) -> Work e -> Work e
pass kind value isFirst (start, stop) work@(_, _, ys)
  | isMixed = insertions value start n rough rangeOf work
  | otherwise = work
  where
    n = some (stop - start)
    item i = at ys (start + i)
    number = value . item
    (below, above, isMixed) = reduceAnyOrder wider (highest, lowest, False) $ build (some (n - 1)) $
      \i -> let x = number (i + 1) in (lesser highest x, greater lowest x, not (number i <= x))
    wider (a, b, p) (c, d, q) = (lesser a c, greater b d, p .|. q)
    (least, most) = (lesser below (number 0), greater above (number 0))
    size = constant (max (abs (onlyNumber least)) (abs (onlyNumber most)))
    key = evenBelow (if isFirst .&. (size < 1e300) then size else 0) kind
    low = key least
    high = max low (key most)
    shift = max 0 (bitLength (high - low) - clamp (6, 16) (bitLength (n + rawShiftR n 1)))
    radix = countable (some (shiftDown (high - low) shift + 2))
    countable = require (n < 0x100000000) "OutOfMemory: {} elements are too many for one cell" [n]
    digitOf x = unlessNaN radix x (shiftDown (key x - low) shift)

    digits = stored (build n (convert . digitOf . number)) :: [Int32]
    digit = convert . at digits
    counts = forEach n (replicate radix 0) (bump . digit) :: [Word32]
    starts = snd (forEach radix (0, counts) carry)
    (rough, ends) = forEach n (room n (item 0), starts) (\i -> put (digit i) (item i))
    rangeOf x = (if d == 0 then 0 else convert (at ends (d - 1)), convert (at ends d))
      where d = digitOf x

-- Puts `n` items that are nearly in order back among all the others. The greatest so far waits in
-- `top`, so two that are out of order change places without a branch. Nothing sinks before `from`.
insertions :: Ord a => (e -> a) -> Int -> Int -> [e] -> (a -> (Int, Int)) -> Work e -> Work e
insertions value start n rough rangeOf work = (depth, stack, replace (start + n - 1) final tidy)
  where
    (final, _, (depth, stack, tidy)) = forEach (some (n - 1)) (at rough 0, 1, work) insert
    insert i (top, from, (d, ranges, ys))
      | i < from || not (sinks ys k) = (top', from, (d, ranges, replace k x ys))
      | j > k - farthest = (top', from, (d, ranges, replace j x moved))
      | otherwise = (top', end, (d + 1, replace d range ranges, replace j x moved))
      where
        k = start + i
        new = at rough (i + 1)
        (x, top') = if value new < value top then (new, top) else (top, new)
        sinks zs p = value x < value (at zs (p - 1))
        limit = max start (k - farthest)
        (j, moved) = sink k ys
        sink p zs
          | p > limit && sinks zs p = sink (p - 1) (replace p (at zs (p - 1)) zs)
          | otherwise = (p, zs)
        (begin, end) = rangeOf (value x)
        range = (start + begin, start + end)
