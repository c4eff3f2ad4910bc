-- Arr's own array functions, with NumPy's meanings.
module Arr.Tensor
  ( iota, zeros, ones, full, eye, shape
  , argmin, argmax, scan, cumsum, searchSorted
  , sumAxis, productAxis, maximumAxis, minimumAxis, andAxis, orAxis, onAxis
  , slice, updateSlice, reshape, flatten, permute, broadcast, concatAxis, chunksOf, windows, windows2d, roll, pad
  , gather, scatter, scatterWith, (//)
  , dot, outer, matvec, matmul, batchMatmul, trace, diag
  ) where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Rank

infixl 9 //

---- Making

-- `[0 .. n - 1]`.
iota :: Int -> [Int]
iota n = generate n id

-- An array of a shape, with one value everywhere.
full :: Elem t e => [Int] -> e -> t
full sizes x = tabulate (eachAxis (\_ -> validSize) sizes) (const x)

-- An array of zeros, of a shape.
zeros :: (Elem t e, Num e) => [Int] -> t
zeros sizes = full sizes 0

-- An array of ones, of a shape.
ones :: (Elem t e, Num e) => [Int] -> t
ones sizes = full sizes 1

-- The identity matrix.
eye :: Num a => Int -> [[a]]
eye n = generate n (\i -> generate n (\j -> if i == j then 1 else 0))

-- The size of each axis.
shape :: Elem t e => t -> [Int]
shape = sizesOf

---- Reducing

-- A NaN stands in as the best value there is, with an index below any other, so that it wins ties.
firstBest :: Ord a => (a -> a -> Bool) -> a -> a -> [a] -> Int
firstBest beats best worst xs = nonEmpty xs (provedInRange (if hasLimits xs then index else inOrder))
  where
    provedInRange i = min (length xs - 1) (i .&. maxBound)
    inOrder = fst (foldl1 (\a b -> if snd b `displaces` snd a then b else a) (imap (,) xs))
    displaces b a = a == a && (b /= b || beats b a)
    (index, _) = reduceAnyOrder pick (maxBound, worst) (imap entry xs)
    entry i x = if x == x then (i, x) else (i .|. minBound, best)
    pick (i, a) (j, b) = if beats b a .|. ((b == a) .&. (j < i)) then (j, b) else (i, a)

-- The index of the first smallest element, or of the first NaN.
argmin :: Ord a => [a] -> Int
argmin = firstBest (<) lowest highest

-- The index of the first largest element, or of the first NaN.
argmax :: Ord a => [a] -> Int
argmax = firstBest (>) highest lowest

-- `scanl1`, for an operator that is associative.
scan :: (a -> a -> a) -> [a] -> [a]
scan op xs = if isEndless xs then scanl1 op xs else regrouped op xs (scanl1 op)

-- Scans in any grouping, if the operator keeps the shape of a row; else by the last argument.
foreign import prim "scan" regrouped :: (a -> a -> a) -> [a] -> ([a] -> [a]) -> [a]

-- The running sums. They never fall if no element is negative. For integers narrower than 64 bits,
-- one that does not fit is an error.
foreign import prim "cumsum" cumsum :: Num a => [a] -> [a]

-- The first index at which a value could enter a sorted array and keep it sorted.
searchSorted :: Ord a => [a] -> a -> Int
searchSorted xs x = go 0 (length xs)
  where
    go low high
      | low >= high = low
      | precedes (at xs middle) x = go (middle + 1) high
      | otherwise = go low middle
      where middle = low + rawShiftR (high - low) 1

-- The sums along an axis.
sumAxis :: (Elem t e, Num e) => Int -> [t] -> t
sumAxis = alongAxis sum

-- The products along an axis.
productAxis :: (Elem t e, Num e) => Int -> [t] -> t
productAxis = alongAxis product

-- The largest elements along an axis.
maximumAxis :: (Elem t e, Ord e) => Int -> [t] -> t
maximumAxis = alongAxis maximum

-- The smallest elements along an axis.
minimumAxis :: (Elem t e, Ord e) => Int -> [t] -> t
minimumAxis = alongAxis minimum

-- Whether all the elements along an axis are True.
andAxis :: Elem t Bool => Int -> [t] -> t
andAxis = alongAxis (reduceAnyOrder (.&.) True)

-- Whether any element along an axis is True.
orAxis :: Elem t Bool => Int -> [t] -> t
orAxis = alongAxis (reduceAnyOrder (.|.) False)

-- Moves an axis to the front, applies a function and moves the axis back.
onAxis :: Int -> (t -> t) -> t -> t
onAxis axis f = moveAxis 0 axis . f . moveAxis axis 0

---- Rearranging

-- `slice start stop step xs` is Python's `xs[start:stop:step]`. With tuples it slices several axes.
slice :: Int -> Int -> Int -> [a] -> [a]
slice = sliceEach extent

-- `updateSlice start stop step block xs` has `block` in the place of that slice, as after Python's
-- `xs[start:stop:step] = block`. It works in place if `xs` is not used again.
updateSlice :: Int -> Int -> Int -> [a] -> [a] -> [a]
updateSlice = spliceEach extent

-- All the elements, in row-major order.
flatten :: Elem t e => t -> [e]
flatten t = build (elementCount sizes) (elementAt t . unravel sizes)
  where sizes = sizesOf t

-- The same elements, in row-major order, in another shape.
reshape :: (Elem t e, Elem u e) => [Int] -> t -> u
reshape sizes t = tabulate (eachAxis (\_ -> agree . validSize) sizes) (at flat . ravel sizes)
  where
    flat = flatten t
    count = foldAxes (\n _ size -> n * size) 1 sizes
    agree = require (count == length flat)
      "ShapeMismatch: a shape of {} elements cannot hold an array of {} | no size is inferred from a -1, but `chunksOf k` makes rows of k"
      [count, length flat] . countable
    countable = require (length sizes < 2 || roughCount < 1e19)
      "ShapeMismatch: the shape has more elements than an Int can count" []
    roughCount = foldAxes (\n _ size -> n * convert size) (1 :: Double) sizes

-- NumPy's `transpose`: axis `k` of the result is axis `perm ! k` of the array.
foreign import prim "permute" permute :: [Int] -> t -> t

-- NumPy's `broadcast_to`: repeats along new leading axes, and along axes of size 1.
broadcast :: (Elem t e, Elem u e) => [Int] -> t -> u
broadcast sizes t = tabulate (eachAxis (\_ -> agree . validSize) sizes) source
  where
    own = sizesOf t
    added = length sizes - length own
    target k = sizes ! (k + added)
    agree n = require (added >= 0) "ShapeMismatch: rank {} cannot be broadcast to rank {}"
      [length own, length sizes] (foldAxes stretches n own)
    stretches n k size = require (size == 1 || size == target k)
      "ShapeMismatch: an axis of size {} cannot be broadcast to size {}" [size, target k] n
    source index = elementAt t (eachAxis (\k size -> at index (k + added) * fromBool (size /= 1)) own)
    fromBool :: Bool -> Int
    fromBool = convert

-- Joins two arrays along an axis.
concatAxis :: Elem t e => Int -> t -> t -> t
concatAxis axis a b = tabulate (eachAxis joined (sizesOf a)) source
  where
    k = axisOf axis a
    n = sizesOf a ! k
    joined j size = let other = sizesOf b ! j in
      if j == k then size +! other else sameSize size other size
    source index
      | at index k < n = elementAt a index
      | otherwise = elementAt b (eachAxis (\j i -> if j == k then i - n else i) index)

-- Equal blocks of `k` elements. `k` must divide the length.
chunksOf :: Int -> [a] -> [[a]]
chunksOf k xs = build count (\i -> section (i * width) width xs)
  where
    width = max 0 k
    count = require (k > 0 && rawRem (length xs) k == 0)
      "UnevenChunks: {} elements do not divide into chunks of {}" [length xs, k]
      (rawQuot (length xs) k)

-- Every run of `k` neighbours.
windows :: Int -> [a] -> [[a]]
windows k xs = build (max 0 (length xs +! 1 - validSize k)) (\i -> section i (validSize k) xs)

-- Every patch of a matrix with the given numbers of rows and columns.
windows2d :: (Int, Int) -> [[a]] -> [[[[a]]]]
windows2d (h, w) = map (transpose . map (windows w)) . windows h

-- Moves every element `k` places up; those that fall off the end come round to the front.
roll :: Int -> [a] -> [a]
roll k xs = build n (\i -> at xs (if i < by then i - by + n else i - by))
  where
    n = length xs
    -- From 0 to n, in a way that leaves no remainder to compute for a roll by one place.
    by | k == 0 = 0
       | k > 0 = 1 + (k - 1) `rem` max 1 n
       | otherwise = n - 1 - (-1 - k) `rem` max 1 n

-- `pad before after x xs` puts copies of `x` on both sides.
pad :: Int -> Int -> a -> [a] -> [a]
pad before after x xs = build (validSize before +! length xs +! validSize after) source
  where source i = if i >= before && i < before + length xs then at xs (i - before) else x

---- Gathering and scattering

-- The elements at the indices.
gather :: Integral i => [i] -> [a] -> [a]
gather is xs = map (xs !) is

-- `scatter dest is vs` puts each value at its index. Of equal indices the last wins.
scatter :: Integral i => [a] -> [i] -> [a] -> [a]
scatter = scatterWith (\_ v -> v)

-- `scatter`, combining each value with what is there by an associative, commutative operator.
scatterWith :: Integral i => (a -> a -> a) -> [a] -> [i] -> [a] -> [a]
scatterWith op dest is vs = hasBins (intoBins op dest count item inOrder)
  where
    item k = (inRange dest (at is k) id, at vs k)
    -- Without bins, nothing that reads the result would run the indices' own checks.
    hasBins = require (length dest > 0 || count == 0)
      "IndexOutOfRange: every index is out of range for an array of length 0" []
    count = sameSize (length is) (length vs) (length is)
    inOrder first = fst (steps count first (\k xs -> (put xs (at is k) (at vs k), False)))
    put xs i v = update (asIndex xs i) (op (xs ! i) v) xs

-- Combines so many pairs of an index and a value, if the operator works on single elements; else
-- it applies the last argument to the bins.
foreign import prim "histogram"
  intoBins :: (a -> a -> a) -> [a] -> Int -> (Int -> (Int, a)) -> ([a] -> [a]) -> [a]

-- The array with each pair's value at its index.
(//) :: [a] -> [(Int, a)] -> [a]
xs // pairs = uncurry (scatter xs) (unzip pairs)

---- Linear algebra

-- The sum of the products of two vectors, without conjugation.
foreign import prim "dot" dot :: Num a => [a] -> [a] -> a

-- The product of every element of one vector with every element of another.
outer :: Num a => [a] -> [a] -> [[a]]
outer xs ys = map (\x -> map (x *) ys) xs

-- A matrix times a vector.
matvec :: Num a => [[a]] -> [a] -> [a]
matvec m v = innerSize (columns m) (length v) (map (`dot` v) m)

-- The product of two matrices.
matmul :: Num a => [[a]] -> [[a]] -> [[a]]
matmul a b = innerSize (columns a) (length b) (map (\row -> map (dot row) (transpose b)) a)

-- `matmul` of each pair of matrices.
batchMatmul :: Num a => [[[a]]] -> [[[a]]] -> [[[a]]]
batchMatmul = evenly matmul

-- The diagonal of a matrix.
diag :: [[a]] -> [a]
diag m = build (min (length m) (columns m)) (\i -> at (at m i) i)

-- The sum of the diagonal.
trace :: Num a => [[a]] -> a
trace = sum . diag
