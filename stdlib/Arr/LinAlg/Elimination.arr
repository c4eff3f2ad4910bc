-- For LinAlg alone: Gaussian elimination, Cholesky's method and substitution. Each has a form by
-- entries, which runs a batch of small matrices in the lanes of vectors, and a form by blocks.
module Arr.LinAlg.Elimination
  ( Factors (..), eliminate, choleskyFactor, Triangles (..), substitute, Pass (..), solveRows
  ) where

import Arr.Array
import Arr.Base
import Arr.LinAlg.Entries
import Arr.LinAlg.Scalars
import Arr.Tensor (argmax)

-- The width of a panel. Only the last may be narrower, and nothing is left for it to update.
depth :: Int
depth = 48

---- LU, with partial pivoting

-- L and U in one matrix, the order of the rows as a matrix of one row, and that order's parity.
data Factors a = Factors { packed :: [[a]], rowOrder :: [[Int]], isOdd :: Bool }

-- Of a matrix of `m` rows and `n` columns. A pivot may be 0.
eliminate :: Floating a => Method -> Int -> Int -> [[a]] -> Factors a
eliminate method m n a = case method of
    ByEntries -> for 0 (min m n) unchanged (eliminateColumn m n)
    ByBlocks -> inParts depth (0, min m n) unchanged (eliminatePanel m n)
  where unchanged = Factors (tabulated m n (entry a)) (tabulated 1 m (const id)) False

-- Exchanges two rows.
pivoted :: Int -> Int -> Int -> Factors a -> Factors a
pivoted n k p (Factors a order parity) =
  Factors (for 0 n a (\j -> exchange (k, j) (p, j))) (exchange (0, k) (0, p) order)
    (xor parity (p /= k))

-- Below a pivot of 0 there are only zeros, which stay as they are.
divisor :: Floating a => a -> a
divisor pivot = if isZero pivot then 1 else pivot

eliminateColumn :: Floating a => Int -> Int -> Int -> Factors a -> Factors a
eliminateColumn m n k before = after { packed = for (k + 1) m (packed after) clear }
  where
    size i = weight (entry (packed before) i k)
    (p, _) = for (k + 1) m (k, size k) $ \i (best, most) ->
      if size i > most then (i, size i) else (best, most)
    after = pivoted n k p before
    clear i a = for (k + 1) n (withEntry i k factor a) $ \j b ->
        withEntry i j (minusProduct (entry b i j) factor (entry b k j)) b
      where factor = entry a i k `over` divisor (entry a k k)

-- The panel is transposed, so that its columns lie along memory.
eliminatePanel :: Floating a => Int -> Int -> Range -> Factors a -> Factors a
eliminatePanel m n cols@(left, right) before = after { packed = updated }
  where
    (w, h) = (count cols, count (left, m))
    (below, beside) = ((right, m), (right, n))
    (panel, pivots) =
      steps w (tabulated w h (\j i -> entry (packed before) (left + i) (left + j))) (panelStep w h)
    after = for 0 w before (\j -> pivoted n (left + j) (left + at pivots j))
    placed = changeBlock (left, m) cols (\i j _ -> entry panel j i) (packed after)
    (solved, upper) = solveRows (Pass False True) cols beside (flip (entry panel)) placed
    lower = tabulated (if right < n then count below else 0) depth
      (\i -> entry solved (right + i) . (left +))
    updated = subtractProduct depth below beside (entry lower) (entry upper) solved

panelStep :: Floating a => Int -> Int -> Int -> [[a]] -> ([[a]], Int)
panelStep w h k before =
    (changeBlock (k + 1, w) (k + 1, h) clear (withRowPart k (k + 1) factors panel), p)
  where
    p = k + argmax (along (k, h) (weight . entry before k))
    panel = for 0 w before (\j -> exchange (j, k) (j, p))
    factors = materialize (along (k + 1, h) (\i -> entry panel k i `over` divisor (entry panel k k)))
    heads = materialize (along (k + 1, w) (\j -> entry panel j k))
    clear j i x = minusProduct x (at heads j) (at factors i)

---- Cholesky

-- The transpose of L, in the upper triangle, from the lower triangle of the matrix.
choleskyFactor :: Floating a => Method -> Int -> [[a]] -> [[a]]
choleskyFactor method n a = case method of
    ByEntries -> for 0 n transposed (choleskyRow n)
    ByBlocks -> inParts depth (0, n) transposed (choleskyPanel n)
  where transposed = tabulated n n (flip (entry a))

root :: Floating a => Int -> a -> Double
root k pivot = require (not (realOf pivot <= 0))
  "NotPositiveDefinite: the matrix is not positive definite, from row {} on" [k] (sqrt (realOf pivot))

choleskyRow :: Floating a => Int -> Int -> [[a]] -> [[a]]
choleskyRow n i before = for (i + 1) n (withEntry i i (fromReal diagonal) before) $ \j u ->
    withEntry i j (rest u j `scaledBy` recip diagonal) u
  where
    diagonal = root i (rest before i)
    rest u j = lessProducts (entry u i j) (0, i) (\p -> conj (entry u p i)) (\p -> entry u p j)

-- The update goes by bands of rows, so that little of it falls below the diagonal.
choleskyPanel :: Floating a => Int -> Range -> [[a]] -> [[a]]
choleskyPanel n rows@(top, bottom) before = inParts (2 * depth) (bottom, n) placed update
  where
    (h, w) = (count rows, count (top, n))
    panel = for 0 h (tabulated h w (\i j -> entry before (top + i) (top + j))) $ \i u ->
      let rest j = lessProducts (entry u i j) (0, i) (\p -> conj (entry u p i)) (\p -> entry u p j)
          diagonal = root (top + i) (rest i)
          row = along (i + 1, w) (\j -> rest j `scaledBy` recip diagonal)
      in withEntry i i (fromReal diagonal) (withRowPart i (i + 1) row u)
    placed = strictly panel $ changeBlock rows (top, n) (\i j _ -> entry panel i j) before
    update band@(first, _) =
        subtractProduct depth band (first, n) (entry heads) (\p j -> entry panel p (first - top + j))
      where heads = tabulated (count band) depth (\i p -> conj (entry panel p (first - top + i)))

---- Substitution

-- Which triangles of a matrix to solve with. With both, the lower is first and has a diagonal of ones.
data Triangles = Lower | Upper | Both deriving Eq

-- Solves for `k` columns, of `n` rows each. The diagonal has no zeros.
substitute :: Floating a => Method -> Triangles -> Int -> Int -> [[a]] -> [[a]] -> [[a]]
substitute method triangles n k t b
  | method == ByEntries = passes (tabulated n k (entry b)) (byEntries n k t)
  | isFew k && k == 1 = passes (tabulated n k (entry b)) (byDots n t)
  | otherwise = passes (tabulated n k (entry b)) (byBlocks n k t)
  where
    passes :: s -> (Pass -> s -> s) -> s
    passes first pass =
      for from to first (\p -> pass (Pass (p == 1) ((triangles == Both) .&. (p == 0))))
    (from, to) = (if triangles == Upper then 1 else 0, if triangles == Lower then 1 else 2)

-- The direction is a value, so that the two passes share their code.
data Pass = Pass { isUpwards :: Bool, hasOnes :: Bool }

-- The row of a range that a step solves, and the rows that have been solved before it.
rowAt :: Pass -> Range -> Int -> (Int, Range)
rowAt pass (top, bottom) step =
  if isUpwards pass then (bottom - 1 - step, (bottom - step, bottom))
  else (top + step, (top, top + step))

divided :: Floating a => Pass -> a -> a -> a
divided pass diagonal x = if hasOnes pass then x else x `over` diagonal

byEntries :: Floating a => Int -> Int -> [[a]] -> Pass -> [[a]] -> [[a]]
byEntries n k t pass b = for 0 n b $ \step before ->
  let (i, (from, _)) = rowAt pass (0, n) step
      rest x j = lessProducts (entry x i j) (from, from + step) (entry t i) (\p -> entry x p j)
  in for 0 k before (\j x -> withEntry i j (divided pass (entry t i i) (rest x j)) x)

byDots :: Floating a => Int -> [[a]] -> Pass -> [[a]] -> [[a]]
byDots n t pass b = for 0 n b $ \step x ->
  let (i, known) = rowAt pass (0, n) step
      rest = entry x i 0 - sumOfProducts known (entry t i) (\p -> entry x p 0)
  in withEntry i 0 (divided pass (entry t i i) rest) x

byBlocks :: Floating a => Int -> Int -> [[a]] -> Pass -> [[a]] -> [[a]]
byBlocks n k t pass b = inParts depth (0, n) b $ \(done, next) x ->
  let (top, others) = if isUpwards pass then (n - next, (0, n - next)) else (done, (next, n))
      (solved, panel) =
        solveRows pass (top, top + next - done) (0, k) (\i p -> entry t (top + i) (top + p)) x
  in subtractProduct depth others (0, k) (\i p -> entry t (fst others + i) (top + p))
       (entry panel) solved

-- Solves for a block of a matrix, with a small triangle. It also gives the block by itself.
solveRows :: Floating a => Pass -> Range -> Range -> (Int -> Int -> a) -> [[a]] -> ([[a]], [[a]])
solveRows pass rows@(top, _) cols@(left, _) triangle m =
    (strictly block (changeBlock rows cols (\i j _ -> entry block i j) m), block)
  where
    (h, w) = (count rows, count cols)
    block = for 0 h (tabulated h w (\i j -> entry m (top + i) (left + j))) $ \step x ->
      let (i, known) = rowAt pass (0, h) step
          rest j = lessProducts (entry x i j) known (triangle i) (\p -> entry x p j)
      in withRowPart i 0 (build w (divided pass (triangle i i) . rest)) x
