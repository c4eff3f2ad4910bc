-- Haskell's list functions, on arrays.
module Arr.List where

import Arr.Base
import Arr.Array

infixl 9 !!
infixr 5 ++
infix 4 `elem`, `notElem`

---- Making

-- `x : xs`.
cons :: a -> [a] -> [a]
cons x xs = joined (build 1 (const x)) xs $
  build (length xs +! 1) (\i -> if i == 0 then x else at xs (i - 1))

-- One array after another.
(++) :: [a] -> [a] -> [a]
xs ++ ys = joined xs ys $ build (n +! length ys) (\i -> if i < n then at xs i else at ys (i - n))
  where n = length xs

-- The rows of a matrix, one after another.
concat :: [[a]] -> [a]
concat = concatMap id

-- An array of one value.
singleton :: a -> [a]
singleton x = [x]

-- `n` copies of a value.
replicate :: Int -> a -> [a]
replicate n x = build (max 0 n) (const x)

-- Endless copies of a value.
repeat :: a -> [a]
repeat x = endless maxBound (const x)

-- The elements, over and over.
cycle :: [a] -> [a]
cycle xs
  | isEndless xs = xs
  | otherwise = endless (nonEmpty xs maxBound) (\i -> at xs (nonEmpty xs (rawRem i (length xs))))

-- The endless list `[x, f x, f (f x), ..]`.
iterate :: (a -> a) -> a -> [a]
iterate f x = outputsOf step x (endless maxBound id) []
  where
    -- A step that is made ahead need not wait for a test of the last element.
    step | isHarmless f x = \y _ -> (f y, y)
         | otherwise = \y i -> both (if i == 0 then y else f y)

-- The same as `iterate`.
iterate' :: (a -> a) -> a -> [a]
iterate' = iterate

-- The elements that a step gives from a seed, until it gives `Nothing`. They may be endless.
unfoldr :: (s -> Maybe (a, s)) -> s -> [a]
unfoldr step start = map (fst . held) (if neverEnds then results else takeWhile goesOn results)
  where
    results = iterate (step . snd . held) (step start)
    goesOn result = case result of { Just _ -> True; Nothing -> False }
    held result = case result of { Just pair -> pair; Nothing -> undefined }
    -- A recursion is known to be endless if its step always gives `Just`.
    neverEnds = isEndless (marks start)
    marks seed = case step seed of { Just (_, next) -> True : marks next; Nothing -> [] }

-- `f` applied `n` times.
iterateN :: Int -> (a -> a) -> a -> a
iterateN n f x = fst (steps (max 0 n) x (\_ y -> (f y, False)))

---- Taking apart

-- Whether there are no elements.
foreign import prim "null" null :: [a] -> Bool

-- The element at an index, counted from 0.
(!!) :: [a] -> Int -> a
xs !! i = elementOf checked xs (xs ! i)
  where checked = require (i >= 0) "IndexOutOfRange: the index {} is negative" [i] i

-- The first element.
head :: [a] -> a
head xs = firstOf xs (at xs (nonEmpty xs 0) `shaped` xs)

-- The last element.
last :: [a] -> a
last xs = at xs (nonEmpty xs (length xs - 1)) `shaped` xs

-- Asking only for the size of a row must still notice that there is no such row.
shaped :: a -> [a] -> a
shaped row xs = nonEmpty xs row

-- `n` elements from `start` on, which the caller knows to exist.
section :: Int -> Int -> [a] -> [a]
section start n xs = build n (\i -> at xs (start + i))

-- All but the first element.
tail :: [a] -> [a]
tail xs = dropped (require (not (null xs)) "EmptyArray: the array is empty" [] 1) xs $
  section 1 (nonEmpty xs (length xs - 1)) xs

-- All but the last element.
init :: [a] -> [a]
init xs = section 0 (nonEmpty xs (length xs - 1)) xs

-- The first `n` elements, or as many as there are.
take :: Int -> [a] -> [a]
take n xs = taken (max 0 n) xs (section 0 (clamp (0, length xs) n) xs)

-- What `take` leaves.
drop :: Int -> [a] -> [a]
drop n xs = dropped (max 0 n) xs (section k (length xs - k) xs)
  where k = clamp (0, length xs) n

-- `take` and `drop` together.
splitAt :: Int -> [a] -> ([a], [a])
splitAt n xs = (take n xs, drop n xs)

-- The elements before the first that fails a test.
takeWhile :: (a -> Bool) -> [a] -> [a]
takeWhile p = fst . span p

-- The elements from the first that fails a test.
dropWhile :: (a -> Bool) -> [a] -> [a]
dropWhile p = snd . span p

-- `takeWhile` and `dropWhile` together.
foreign import prim "span" span :: (a -> Bool) -> [a] -> ([a], [a])

-- The elements before the first that passes a test, and the others.
break :: (a -> Bool) -> [a] -> ([a], [a])
break p = span (not . p)

-- The elements that pass a test.
filter :: (a -> Bool) -> [a] -> [a]
filter p = collect (\x -> (p x, x))

-- The elements that pass a test, and those that do not.
partition :: (a -> Bool) -> [a] -> ([a], [a])
partition p xs = (filter p xs, filter (not . p) xs)

-- The indices of the elements that pass a test.
findIndices :: (a -> Bool) -> [a] -> [Int]
findIndices p = collect id . imap (\i x -> (p x, i))

---- Rearranging

-- The elements in the opposite order.
reverse :: [a] -> [a]
reverse xs = build n (\i -> at xs (n - 1 - i))
  where n = length xs

-- The columns of a matrix as its rows.
transpose :: [[a]] -> [[a]]
transpose m = build (columns m) (\j -> build (length m) (\i -> at (at m i) j))

-- A function of each index and element.
imap :: (Int -> a -> b) -> [a] -> [b]
imap f = zipWith f (endless maxBound id)

-- Pairs from two arrays of one length.
zip :: [a] -> [b] -> [(a, b)]
zip = zipWith (,)

-- Triples from three arrays of one length.
zip3 :: [a] -> [b] -> [c] -> [(a, b, c)]
zip3 = zipWith3 (,,)

-- Quadruples from four arrays of one length.
zip4 :: [a] -> [b] -> [c] -> [d] -> [(a, b, c, d)]
zip4 = zipWith4 (,,,)

-- The firsts and the seconds.
unzip :: [(a, b)] -> ([a], [b])
unzip = relabel

-- The firsts, the seconds and the thirds.
unzip3 :: [(a, b, c)] -> ([a], [b], [c])
unzip3 = relabel

---- Folds

-- The same as `foldl'`: a loop's state is always evaluated.
foldl :: (b -> a -> b) -> b -> [a] -> b
foldl = foldl'

-- Combines the elements from the right. It stops where the operator does not need the rest.
foldr :: (a -> b -> b) -> b -> [a] -> b
foldr f z xs
  | alwaysNeedsRest f z = foldl' (flip f) z (reverse xs)
  | otherwise = foldl' (flip (whereNeeded f)) end (reverse needed)
  where
    (needed, others) = span (needsRest f z) xs
    end = if null others then z else f (head others) z

-- `foldl`, starting from the first element.
foldl1 :: (a -> a -> a) -> [a] -> a
foldl1 f xs = nonEmpty xs (fst (accumulate f xs))

-- The same as `foldl1`.
foldl1' :: (a -> a -> a) -> [a] -> a
foldl1' = foldl1

-- `foldr`, starting from the last element.
foldr1 :: (a -> a -> a) -> [a] -> a
foldr1 f = foldl1 (flip f) . reverse

-- The largest element, or NaN if there is one.
maximum :: Ord a => [a] -> a
maximum xs = if hasLimits xs then nonEmpty xs (reduceAnyOrder max lowest xs) else foldl1 max xs

-- The smallest element, or NaN if there is one.
minimum :: Ord a => [a] -> a
minimum xs = if hasLimits xs then nonEmpty xs (reduceAnyOrder min highest xs) else foldl1 min xs

-- Whether all the elements are True.
and :: [Bool] -> Bool
and = all id

-- Whether any element is True.
or :: [Bool] -> Bool
or = any id

-- Whether all the elements pass a test.
all :: (a -> Bool) -> [a] -> Bool
all p = not . any (not . p)

-- Whether any element passes a test. It stops at the first that does, and so do its kin.
foreign import prim "any" any :: (a -> Bool) -> [a] -> Bool

-- Whether the value is among the elements.
elem :: Eq a => a -> [a] -> Bool
elem x = any (x ==)

-- Whether the value is not among the elements.
notElem :: Eq a => a -> [a] -> Bool
notElem x = not . elem x

---- Scans

both :: a -> (a, a)
both x = (x, x)

-- `n` values: `first`, and then each from its index and the one before.
running :: Int -> a -> (Int -> a -> a) -> [a]
running n first next = snd (steps n first (\i x -> both (if i == 0 then x else next i x)))

-- The results of `foldl1` and of `scanl1`. The blank first state is never read.
accumulate :: (a -> a -> a) -> [a] -> (a, [a])
accumulate f xs = steps (length xs) (blankRow xs) $ \i s ->
  let x = at xs i in both (if i == 0 then x else f s x)

-- Every state of `foldl`, the first included.
scanl :: (b -> a -> b) -> b -> [a] -> [b]
scanl f z xs = joined (build 1 (const z)) (snd (mapAccumL next z xs)) $
  running (length xs +! 1) z (\i s -> f s (at xs (i - 1)))
  where next s x = both (f s x)

-- The same as `scanl`.
scanl' :: (b -> a -> b) -> b -> [a] -> [b]
scanl' = scanl

-- Every state of `foldl1`.
scanl1 :: (a -> a -> a) -> [a] -> [a]
scanl1 f xs
  | isEndless xs = scanl f (head xs) (tail xs)
  | otherwise = outputsOf next (False, blankRow xs) xs (snd (accumulate f xs))
  where next (has, s) x = let y = if has then f s x else x in ((True, y), y)

-- Every state of `foldr`, the last first.
scanr :: (a -> b -> b) -> b -> [a] -> [b]
scanr f z = reverse . scanl (flip f) z . reverse

-- Every state of `foldr1`, the last first.
scanr1 :: (a -> a -> a) -> [a] -> [a]
scanr1 f = reverse . scanl1 (flip f) . reverse

-- A `map` that carries a state from left to right.
mapAccumL :: (s -> a -> (s, b)) -> s -> [a] -> (s, [b])
mapAccumL f z xs = (if isEndless xs then never else fst run, outputsOf f z xs (snd run))
  where
    run = steps (length xs) z (\i s -> f s (at xs i))
    never = require False "EndlessList: an endless list has no last state" [] z

-- A `map` that carries a state from right to left.
mapAccumR :: (s -> a -> (s, b)) -> s -> [a] -> (s, [b])
mapAccumR f z xs = let (end, ys) = mapAccumL f z (reverse xs) in (end, reverse ys)

---- Sorting

-- The order of sorting: the usual one, with NaN last.
precedes :: Ord a => a -> a -> Bool
precedes a b = a < b || (b /= b && a == a)

-- A stable merge sort, bottom up. Each pass merges neighbouring runs of `width` elements.
mergeSort :: (a -> a -> Bool) -> [a] -> [a]
mergeSort before xs = passes 1 xs
  where
    n = length xs
    passes width ys
      | width >= n = ys
      | otherwise = passes (2 * width) (snd (steps n (0, 0, 0, 0) (mergeStep before width ys)))

type Cursors = (Int, Int, Int, Int)

-- Element `k` of a pass. The cursors are where the two runs go on and where they end.
mergeStep :: (a -> a -> Bool) -> Int -> [a] -> Int -> Cursors -> (Cursors, a)
mergeStep before width ys k cursors@(_, _, _, stop)
  | j < end && (i == middle || before (at ys j) (at ys i)) = ((i, middle, j + 1, end), at ys j)
  | otherwise = ((i + 1, middle, j, end), at ys i)
  where
    n = length ys
    half = min n (k + width)
    (i, middle, j, end) = if k == stop then (k, half, half, min n (half + width)) else cursors
