-- For the library alone: code that works at any rank. A shape or an index is a list of Ints whose
-- length is known when the code is specialised, so nothing here is left at run time.
module Arr.Rank where

import Arr.Array
import Arr.Base

-- The size of every axis.
foreign import prim "sizesOf" sizesOf :: Elem t e => t -> [Int]

-- An array from its shape and a function of the whole index.
foreign import prim "tabulate" tabulate :: Elem t e => [Int] -> ([Int] -> e) -> t

-- The element at a whole index, unchecked like `at`.
foreign import prim "elementAt" elementAt :: Elem t e => t -> [Int] -> e

-- `imap` over a shape or an index, unrolled.
foreign import prim "eachAxis" eachAxis :: (Int -> Int -> Int) -> [Int] -> [Int]

-- A left fold over the positions and entries of a shape or an index, unrolled.
foreign import prim "foldAxes" foldAxes :: (b -> Int -> Int -> b) -> b -> [Int] -> b

-- A user's axis of an array as a position from 0, or the compile error InvalidAxis.
foreign import prim "axisOf" axisOf :: Int -> t -> Int

-- NumPy's `moveaxis`.
foreign import prim "moveAxis" moveAxis :: Int -> Int -> t -> t

-- A function applied to every element.
lift :: Elem t e => (e -> e) -> t -> t
lift = liftTo

foreign import prim "lift" liftTo :: (e -> f) -> t -> u

-- A function of each vector that runs along an axis.
alongAxis :: Elem t e => ([e] -> e) -> Int -> [t] -> t
alongAxis f axis = liftTo f . moveAxis axis (-1)

elementCount :: [Int] -> Int
elementCount = foldAxes (\count _ size -> count *! size) 1

-- The row-major position of an index.
ravel :: [Int] -> [Int] -> Int
ravel sizes = foldAxes (\position k i -> position * at sizes k + i) 0

-- The index at a row-major position. Remainders are spelled as differences, so that they cancel
-- again in the address of a contiguous array.
unravel :: [Int] -> Int -> [Int]
unravel sizes position = eachAxis entry sizes
  where
    entry k size = above k - (if k == 0 then 0 else size * above (k - 1))
    above k = rawQuot position (foldAxes (\n j size -> if j > k then n * size else n) 1 sizes)

-- The first index and the length of a slice of `n` elements.
extent :: Int -> Int -> Int -> Int -> (Int, Int)
extent n start stop step = (first, size)
  where
    place i = clamp (if step > 0 then (0, n) else (-1, n - 1)) (if i < 0 then i + n else i)
    first = place start
    reach = (place stop - first) * signum step
    size = require (step /= 0) "ZeroStep: the slice has a step of zero" [] $
      if step == 1 then max 0 reach else if reach > 0 then abs (rawQuot (reach - 1) step) + 1 else 0

-- A slice, and an array with that slice replaced. `i` is an Int, or a tuple with one for each axis.
foreign import prim "sliceEach"
  sliceEach :: (Int -> Int -> Int -> Int -> (Int, Int)) -> i -> i -> i -> [r] -> [r]
foreign import prim "spliceEach"
  spliceEach :: (Int -> Int -> Int -> Int -> (Int, Int)) -> i -> i -> i -> [r] -> [r] -> [r]
