-- The few array forms that the compiler knows. Every other array function is built from them.
module Arr.Array where

import Arr.Base

infixl 9 !
infixl 7 *!
infixl 6 +!

---- For the library alone

-- Zips whose lengths must be equal, even if one array is the tail of another.
foreign import prim "mapEven" evenly :: (a -> b -> c) -> [a] -> [b] -> [c]
foreign import prim "mapEven" evenly3 :: (a -> b -> c -> d) -> [a] -> [b] -> [c] -> [d]
foreign import prim "mapEven" evenly4 :: (a -> b -> c -> d -> e) -> [a] -> [b] -> [c] -> [d] -> [e]

-- An array from a length that is not negative and a function of the index.
foreign import prim "build" build :: Int -> (Int -> a) -> [a]

-- So many copies of a value, each to be replaced before it is read. They need not be written. In a
-- loop the value should depend on the step, or the array would be made outside it and copied.
foreign import prim "room" room :: Int -> a -> [a]

-- `materialize`, for scratch beside other arrays. It is no error of its own inside `fused`.
foreign import prim "stored" stored :: a -> a

-- The sum and the product of two sizes, which are not negative. They fail where `+` and `*` wrap.
foreign import prim "addSizes" (+!) :: Int -> Int -> Int
foreign import prim "multiplySizes" (*!) :: Int -> Int -> Int

-- An element, unchecked. The index must be in range and depend on a loop's index or state:
-- that is what keeps the load from being moved out from under the checks that justify it.
foreign import prim "at" at :: [a] -> Int -> a

-- A loop over indices that carries a state, and keeps one output of every step.
foreign import prim "steps" steps :: Int -> s -> (Int -> s -> (s, b)) -> (s, [b])

-- A loop over indices whose state is arrays. No step may read or replace an element that another
-- step replaces. It runs on threads if the arrays are sure to be updated in place.
foreign import prim "stepsApart" stepsApart :: Int -> s -> (Int -> s -> s) -> s

-- Whether the code is for a GPU, which wants a method with work for thousands of threads. It is
-- known at compile time.
foreign import prim "isOnGpu" isOnGpu :: [a] -> Bool

-- `reduce`, for an operator that is also commutative.
foreign import prim "reduceAnyOrder" reduceAnyOrder :: (a -> a -> a) -> a -> [a] -> a

-- `sum`, which wraps at every integer type as `dot` does.
foreign import prim "wrappingSum" wrappingSum :: Num a => [a] -> a

-- The second of each pair whose first holds.
foreign import prim "collect" collect :: (a -> (Bool, b)) -> [a] -> [b]

-- Zeros in the shape of one element of the array.
foreign import prim "blankRow" blankRow :: [a] -> a

-- The length of a matrix's rows, even if it has none. It fails if they differ.
foreign import prim "columns" columns :: [[a]] -> Int

-- An array of tuples is stored as a tuple of arrays, so one is the other at another type.
foreign import prim "relabel" relabel :: a -> b

-- An endless list, from a function of the index. It does end, after so many elements.
foreign import prim "endless" endless :: Int -> (Int -> a) -> [a]

-- It is known at compile time.
foreign import prim "isEndless" isEndless :: [a] -> Bool

-- Whether it holds numbers or characters, at any rank, whose equality is the language's own.
foreign import prim "isOfScalars" isOfScalars :: [a] -> Bool

-- Whether a step may be taken that is not needed. It is known at compile time.
foreign import prim "isHarmless" isHarmless :: (a -> a) -> a -> Bool

-- Whether a size is known at compile time, and is from 1 to 4.
foreign import prim "isFew" isFew :: Int -> Bool

-- Whether the list is an array whose elements hold arrays, which may then differ in length. It is
-- known at compile time.
foreign import prim "hasRows" hasRows :: [a] -> Bool

-- The first array. The second accounts for its length, so a zip may take the two together.
foreign import prim "akinTo" akinTo :: [a] -> [b] -> [a]

-- The last argument of each of these is its meaning on arrays. They also work on endless lists, and
-- compute no more of a filter or a scan than is needed.
foreign import prim "joined" joined :: [a] -> [a] -> [a] -> [a]
foreign import prim "taken" taken :: Int -> [a] -> [a] -> [a]
foreign import prim "dropped" dropped :: Int -> [a] -> [a] -> [a]
foreign import prim "head" firstOf :: [a] -> a -> a
foreign import prim "element" elementOf :: Int -> [a] -> a -> a
foreign import prim "accumulated" outputsOf :: (s -> a -> (s, b)) -> s -> [a] -> [b] -> [b]

-- The list. `take` and `head` call the function instead, which gives so many of its first elements.
foreign import prim "withPrefixes" withPrefixes :: (Int -> [a]) -> [a] -> [a]

-- Whether an operator, given this element, needs its other operand, which is like the value.
foreign import prim "needsRest" needsRest :: (a -> b -> b) -> b -> a -> Bool
foreign import prim "alwaysNeedsRest" alwaysNeedsRest :: (a -> b -> b) -> b -> Bool

-- The operator, for an element that `needsRest`.
foreign import prim "whereNeeded" whereNeeded :: (a -> b -> b) -> a -> b -> b

-- `update`, unchecked.
foreign import prim "replace" replace :: Int -> a -> [a] -> [a]

indicesOf :: [a] -> [Int]
indicesOf xs = build (length xs) id

validSize :: Int -> Int
validSize n = require (n >= 0) "NegativeSize: the size {} is negative" [n] (max 0 n)

-- `use` of an index. The index carries the check to any load, and the result to whatever else.
inRange :: Integral i => [a] -> i -> (Int -> b) -> b
inRange xs index use = check (use (check i))
  where
    i = asIndex xs index
    check :: c -> c
    check = require ((0 <= i) .&. (i < length xs))
      "IndexOutOfRange: the index {} is out of range for an array of length {}" [i, length xs]

-- A failure's values are Ints, so a Word64 that no Int holds is shown as its tens and its units.
asIndex :: Integral i => [a] -> i -> Int
asIndex xs index = require (fits || i >= 0)
  "IndexOutOfRange: the index {}{} is out of range for an array of length {}"
  [convert (rawQuot index 10), convert (rawRem index 10), length xs] i
  where
    i = fromIntegral index
    -- The `if` only gives `highest` the index's type. Word64's alone wraps to a negative Int.
    fits = (convert (if True then highest else index) :: Int) > 0

nonEmpty :: [a] -> b -> b
nonEmpty xs = require (length xs > 0) "EmptyArray: the array is empty" []

sameSize :: Int -> Int -> a -> a
sameSize m n = require (m == n) "ShapeMismatch: the sizes {} and {} must be equal" [m, n]

innerSize :: Int -> Int -> a -> a
innerSize m n = require (m == n)
  "ShapeMismatch: the sizes {} and {} must be equal | they are the columns of the first and the rows of the second: is a `transpose` missing?"
  [m, n]

---- Public

-- The number of elements, or of rows.
foreign import prim "length" length :: [a] -> Int

-- `generate n f` is `[f 0, f 1, ..]`, with `n` elements. A tuple of sizes makes several axes.
generate :: Int -> (Int -> a) -> [a]
generate = build . validSize

-- The element at an index, counted from 0, or at a tuple of them.
(!) :: Integral i => [a] -> i -> a
xs ! i = inRange xs i (at xs)

-- `update i x xs` has `x` at the index or tuple `i`. It works in place if `xs` is not used again.
update :: Int -> a -> [a] -> [a]
update i x xs = inRange xs i (\k -> replace k x xs)

-- A function of each element.
foreign import prim "map" map :: (a -> b) -> [a] -> [b]

-- A function of the elements of two arrays of one length.
foreign import prim "map" zipWith :: (a -> b -> c) -> [a] -> [b] -> [c]

-- A function of the elements of three arrays of one length.
foreign import prim "map" zipWith3 :: (a -> b -> c -> d) -> [a] -> [b] -> [c] -> [d]

-- A function of the elements of four arrays of one length.
foreign import prim "map" zipWith4 :: (a -> b -> c -> d -> e) -> [a] -> [b] -> [c] -> [d] -> [e]

-- The arrays that a function gives for each element, joined.
foreign import prim "concatMap" concatMap :: (a -> [b]) -> [a] -> [b]

-- Combines the elements from the left, strictly in order.
foreign import prim "fold" foldl' :: (b -> a -> b) -> b -> [a] -> b

-- Combines the elements in parallel. The operator is associative and the value is its unit.
foreign import prim "reduce" reduce :: (a -> a -> a) -> a -> [a] -> a

-- The sum of the elements, or of the rows, as accurate as pairwise summation. For integers narrower
-- than 64 bits, a total that does not fit is an error.
foreign import prim "sum" sum :: Num a => [a] -> a

-- The product of the elements, or of the rows.
foreign import prim "product" product :: Num a => [a] -> a
