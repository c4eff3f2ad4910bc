-- For the library alone: finding equal keys. Numbers are hashed, and other keys are sorted.
module Arr.Groups (condensed, runStarts, firstPositions) where

import Arr.Array
import Arr.Base
import Arr.Keys
import Arr.List
import Arr.Sort
import Arr.Tensor (searchSorted)

-- A table has `2 ^ bits` slots, most of which are free and negative. The others have the index of a
-- key. This is the slot for a key: the one that has it, or else the free one that is to have it.
slotOf :: Integral i => Int -> [i] -> (Int -> Int) -> Int -> Int
slotOf bits slots keyAt key = until isEnd next (hashed bits key)
  where
    next s = (s + 1) .&. (rawShiftL 1 bits - 1)
    isEnd s = at slots s < 0 || keyAt (convert (at slots s)) == key

-- Fewer pairs, whose values come to the same for each key, in the same order. Each chunk combines
-- its values in a table that fits the cache, and passes the rest on as they are once that is full.
-- The derivative of that loop would take seconds to compile.
condensed :: Ord k => (v -> v -> v) -> [k] -> [v] -> [(k, v)]
condensed op keys values
  | kind == 0 || isDifferentiated keys || isOnGpu keys = zip keys values
  | otherwise = concatMap remains (build chunks id)
  where
    kind = numberKind keys
    n = sameSize (length keys) (length values) (length keys)
    chunks = clamp (1, 8) (rawShiftR n 17)
    width = rawQuot (n + chunks - 1) chunks
    sizeOf c = min width (n - c * width)
    capacity = min width 32768
    bits = bitLength (4 * capacity + 3) - 1
    size = chunks * capacity
    (_, firsts, totals, ends) = stepsApart chunks blank fill
    blank = (room size n, room size n, room size (head values), room chunks (n, n))
    -- The free slots differ from chunk to chunk only so that each chunk makes its own table.
    fill c (ks, is, vs, es) = (ks', is', vs', replace c (count, done) es)
      where
        (_, ks', is', vs', count, done) = forEach (sizeOf c) (slots, ks, is, vs, 0, 0) (enter c)
        slots = replicate (rawShiftL 1 bits) (convert (-1 - c) :: Int32)
    enter c j state@(slots, ks, is, vs, count, done)
      | count == capacity = state
      | e >= 0 = (slots, ks, is, replace e (op (at vs e) (at values i)) vs, count, j + 1)
      | otherwise =
          ( replace s (convert new) slots, replace new key ks, replace new i is
          , replace new (at values i) vs, count + 1, j + 1 )
      where
        i = c * width + j
        key = keyOf kind (at keys i)
        s = slotOf bits slots (at ks) key
        e = convert (at slots s)
        new = c * capacity + count
    remains c = build (count + sizeOf c - done) pair
      where
        (count, done) = at ends c
        pair j
          | j < count = (at keys (at firsts (c * capacity + j)), at totals (c * capacity + j))
          | otherwise = let i = c * width + done + j - count in (at keys i, at values i)

-- Where each run of equal elements starts in a sorted array.
runStarts :: Ord a => [a] -> [Int]
runStarts xs = filter (\i -> i == 0 || precedes (at xs (i - 1)) (at xs i)) (build (length xs) id)

-- The index of the first key that equals each element, or -1.
firstPositions :: Ord a => [a] -> [a] -> [Int]
firstPositions keys = map (if kind == 0 || isOnGpu keys then search else hashing)
  where
    kind = numberKind keys
    m = length keys
    bits = bitLength (3 * m + 1)
    numbers = stored (map (keyOf kind) keys)
    slotIn table = slotOf bits table (at numbers)
    -- Of equal keys, the first is entered last.
    slots = forEach m (replicate (rawShiftL 1 bits) (-1)) $ \j table ->
      let i = m - 1 - j in replace (slotIn table (at numbers i)) i table
    hashing = at slots . slotIn slots . keyOf kind
    order = argsort keys
    sorted = stored (map (at keys) order)
    search x = let i = searchSorted sorted x in
      if i < m && not (precedes x (at sorted i)) then at order i else -1
