-- For LinAlg alone: ways to read and change a matrix, by entries or by blocks. None checks its
-- indices, so they have the conditions of `at`.
module Arr.LinAlg.Entries where

import Arr.Array
import Arr.Base
import Arr.Complex (realPart)
import Arr.LinAlg.Scalars
import Arr.Rank
import Arr.Tensor (dot)

---- Entries. Where the sizes are known and at most 4, these leave no loop and no array.

foreign import prim "matrix" matrix :: Int -> Int -> (Int -> Int -> a) -> [[a]]
foreign import prim "entry" entry :: [[a]] -> Int -> Int -> a
foreign import prim "withEntry" withEntry :: Int -> Int -> a -> [[a]] -> [[a]]
foreign import prim "stepwise" stepwise :: Int -> s -> (Int -> s -> s) -> s

-- A matrix that is to be updated, and so must be no view of another.
tabulated :: Int -> Int -> (Int -> Int -> a) -> [[a]]
tabulated h w f = if isFew h && isFew w then matrix h w f else materialize (matrix h w f)

-- A step for each index from the first up to the second, which it leaves out.
for :: Int -> Int -> s -> (Int -> s -> s) -> s
for from to first step = stepwise (max 0 (to - from)) first (\k -> step (from + k))

-- `until`, with each small matrix of the state in registers.
repeatUntil :: (s -> Bool) -> (s -> s) -> s -> s
repeatUntil done step first = whole (until (done . whole) (spread . step . whole) (spread first))
  where whole = gathered first

foreign import prim "spread" spread :: s -> s
foreign import prim "gathered" gathered :: s -> s -> s

-- Exchanges the entries at two places.
exchange :: (Int, Int) -> (Int, Int) -> [[a]] -> [[a]]
exchange (i, j) (k, l) m = withEntry i j (entry m k l) (withEntry k l (entry m i j) m)

-- The indices that put `n` numbers in rising order, as a matrix of one row.
risingOrder :: Int -> (Int -> Double) -> [[Int]]
risingOrder n value = snd (for 0 (n - 1) (tabulated 1 n (const value), tabulated 1 n (const id)) place)
  where
    place i state = for (i + 1) n state $ \j (keys, order) ->
      let ordered :: [[b]] -> [[b]]
          ordered m = withEntry 0 i (pick m j i) (withEntry 0 j (pick m i j) m)
          pick :: [[b]] -> Int -> Int -> b
          pick m p q = choose (entry keys 0 j < entry keys 0 i) (entry m 0 p) (entry m 0 q)
      in (ordered keys, ordered order)

-- `if`, with both arms computed first, so that it needs no branch.
choose :: Bool -> a -> a -> a
choose test x y = strictly (x, y) (if test then x else y)

-- The second argument, after all of the first. An array that only one arm of a branch reads would
-- otherwise be made on demand, which keeps the loops around it from running in vectors.
foreign import prim "strictly" strictly :: a -> b -> b

---- Blocks

-- The indices from the first up to the second.
type Range = (Int, Int)

count :: Range -> Int
count (from, to) = max 0 (to - from)

-- A function of each index of a range.
along :: Range -> (Int -> a) -> [a]
along range f = build (count range) (\k -> f (fst range + k))

-- A part of a row.
rowPart :: [[a]] -> Int -> Range -> [a]
rowPart m i range = along range (entry m i)

-- Changes each entry of a block, by a function that is also given its place in the block.
changeBlock :: Range -> Range -> (Int -> Int -> a -> a) -> [[a]] -> [[a]]
changeBlock rows@(top, _) cols@(left, _) f m =
  spliceEach (\_ from size _ -> (from, size)) (top, left) (count rows, count cols) (1, 1) new m
  where new = build (count rows) (\i -> build (count cols) (\j -> f i j (entry m (top + i) (left + j))))

-- Puts a vector in a row, from a column on.
withRowPart :: Int -> Int -> [a] -> [[a]] -> [[a]]
withRowPart i left xs = changeBlock (i, i + 1) (left, left + length xs) (\_ j _ -> at xs j)

-- The sum of `f k * g k` over a range.
sumOfProducts :: Floating a => Range -> (Int -> a) -> (Int -> a) -> a
sumOfProducts range f g = dot (along range f) (along range g)

-- The same with `f` conjugated, term by term. It adds in Double, since the range may be long.
innerInOrder :: Floating a => Range -> (Int -> a) -> (Int -> a) -> a
innerInOrder (from, to) f g = narrowed (f from) (for from to 0 add)
  where
    add k total
      | isComplex (f k) = plusProduct total (conj (widened (f k))) (widened (g k))
      | otherwise = mulAdd (realOf (f k)) (realOf (g k)) (realPart total) :+ 0

-- `x` less the same sum, term by term. It is for a short range, under a map that runs in vectors.
lessProducts :: Floating a => a -> Range -> (Int -> a) -> (Int -> a) -> a
lessProducts x (from, to) f g = for from to x (\k y -> minusProduct y (f k) (g k))

-- Takes the product of two matrices from a block. With a constant depth, its code is much shorter.
subtractProduct
  :: Floating a => Int -> Range -> Range -> (Int -> Int -> a) -> (Int -> Int -> a) -> [[a]] -> [[a]]
subtractProduct depth rows cols f g =
  changeBlock rows cols (\i j x -> x - sumOfProducts (0, depth) (f i) (\p -> g p j))

-- A step for each part of a range, of which all but the last have the given length.
inParts :: Int -> Range -> s -> (Range -> s -> s) -> s
inParts size range@(from, to) first step = for 0 (rawQuot (count range + size - 1) size) first $ \k ->
  step (from + k * size, min to (from + k * size + size))

---- Choosing between them

data Method = ByEntries | ByBlocks deriving Eq

-- A whole task branches once, so that a map of such tasks can be given a version for each method.
bySize :: Int -> Int -> (Method -> b) -> b
bySize limit size task = if size <= limit then task ByEntries else task ByBlocks
