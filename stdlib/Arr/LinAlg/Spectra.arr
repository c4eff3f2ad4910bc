-- For LinAlg alone: eigenvalues, singular values and least squares, by the method that suits the size.
module Arr.LinAlg.Spectra (eigenpairs, singularTriples, leastSquares, rankCutoff) where

import Arr.Array
import Arr.Base
import Arr.Limits
import Arr.LinAlg.Elimination
import Arr.LinAlg.Entries
import Arr.LinAlg.Jacobi
import Arr.LinAlg.Reflectors
import Arr.LinAlg.Scalars
import Arr.LinAlg.Sweeps

precisionOf :: Floating a => [[a]] -> Double
precisionOf = fst . limitsOf . blankRow . blankRow

-- A matrix is divided by a power of two near its largest entry, so that no square leaves the range.
-- One that is not finite is taken for zeros, and `spoil` then makes NaN of each result.
data Scale a = Scale { unit :: Double, shrink :: a -> a, spoil :: a -> a }

scaleFor :: Floating a => Method -> Int -> Int -> (Int -> Int -> a) -> Scale a
scaleFor method h w a =
    Scale size (\x -> choose isFine (x `scaledBy` recip size) 0) (\x -> choose isFine x nan)
  where
    largest = most h (\i -> most w (sizeOf . a i))
    most n f = if method == ByEntries then for 0 n 0 (max . f) else reduceAnyOrder max 0 (build n f)
    size = unitNear (a 0 0) largest
    isFine = isFinite largest

-- Of a Hermitian matrix, given by its entries.
eigenpairs :: Floating a => Int -> (Int -> Int -> a) -> ([a], [[a]])
eigenpairs n a = bySize 16 n $ \method ->
  let scale = scaleFor method n n a
      scaled = tabulated n n (\i -> shrink scale . a i)
      results value order vector =
        ( at (matrix 1 n (\_ i -> spoil scale (fromReal (unit scale * value (order i))))) 0
        , matrix n n (\i j -> spoil scale (vector j i)) )
  in case method of
    ByEntries ->
      let (b, v) = diagonalised n scaled
          value i = realOf (entry b i i)
          order = entry (risingOrder n value) 0
      in results value order (entry v . order)
    ByBlocks ->
      let (band, reflectors) = tridiagonalise n scaled
          (values, z) = symmetricVectors (precisionOf scaled) band
          order = entry (risingOrder n (at values)) 0
          v = transformed reflectors (tabulated n n (\i j -> fromReal (entry z j (order i))))
      in results (at values) order (entry v)

-- U, the singular values and V', of a matrix of `m` rows and `n` columns. A wide one is transposed.
singularTriples :: Floating a => Method -> Int -> Int -> (Int -> Int -> a) -> ([[a]], [a], [[a]])
singularTriples method m n a =
    ( matrix m k (\i j -> spoil scale (either' isTall j i))
    , at (matrix 1 k (\_ i -> spoil scale (fromReal (unit scale * value i)))) 0
    , matrix k n (\i j -> spoil scale (conj (either' (not isTall) i j))) )
  where
    (isTall, k, l) = (m >= n, min m n, max m n)
    scale = scaleFor method m n a
    t = tabulated k l (\i j -> shrink scale (if isTall then a j i else conj (a i j)))
    (left, value, right) = (if method == ByEntries then byJacobi else bySweeps) l k t
    either' isLeft p i = choose isLeft (left p i) (right p (min i (k - 1)))

-- From `n` columns of `m` entries: each left vector, singular value and right vector by its number.
type Triples a = Int -> Int -> [[a]] -> (Int -> Int -> a, Int -> Double, Int -> Int -> a)

-- Columns that end as 0 have no direction, so the left vectors come from a QR factorisation.
byJacobi :: Floating a => Triples a
byJacobi m n t = (left, sqrt . entry squares 0 . order, entry v . order)
  where
    (w, v) = orthogonalised m n t
    squares = tabulated 1 n (const (squaredLength m w))
    order = entry (risingOrder n (negate . entry squares 0)) 0
    reduced@(r, _) = triangularise ByEntries 0 m n n (\i j -> entry w (order j) i)
    q = basis ByEntries m (reflectorsOf n reduced)
    left i j = entry q i j `scaledBy` copySign 1 (realOf (entry r i i))

bySweeps :: Floating a => Triples a
bySweeps m n t = (entry u, abs . at values . order, entry v)
  where
    (band, lefts, rights) = bidiagonalise m n t
    (values, y, z) = singularVectors (precisionOf t) band
    order = entry (risingOrder n (negate . abs . at values)) 0
    u = transformed lefts (tabulated n m (\i j ->
      choose (j < n) (fromReal (entry y (min j (n - 1)) (order i))) 0))
    v = transformed rights $ tabulated n n $ \i j ->
      fromReal (entry z j (order i) * copySign 1 (at values (order i)))

---- Least squares

-- Singular values below this, times the largest, count as 0. For Double it is NumPy's. For Float it
-- stops growing where sums start to be pairwise, or a tall matrix would have few digits left.
rankCutoff :: Floating a => Int -> Int -> [[a]] -> Double
rankCutoff m n a = precisionOf a * convert (if precisionOf a > epsilon then bounded else max m n)
  where bounded = clamp (16, 256) (max m n)

-- For a matrix of `m` rows and `n` columns, and `k` right sides.
leastSquares :: Floating a => Method -> Int -> Int -> Int -> [[a]] -> [[a]] -> [[a]]
leastSquares ByEntries m n k a b = strictly (v, amounts) $ matrix n k $ \i j ->
    spoil scale (for 0 n 0 (\p x -> plusProduct x (entry v p i) (entry amounts p j))
      `scaledBy` recip (unit scale))
  where
    scale = scaleFor ByEntries m n (entry a)
    (w, v) = orthogonalised m n (tabulated n m (\i j -> shrink scale (entry a j i)))
    squares = tabulated 1 n (const (squaredLength m w))
    least = rankCutoff m n a ^ 2 * for 0 n 0 (max . entry squares 0)
    amounts = strictly (w, squares, least) $ tabulated n k $ \p j -> let square = entry squares 0 p in
      innerInOrder (0, m) (entry w p) (\i -> entry b i j)
        `scaledBy` choose (square > least) (recip square) 0

-- As in LAPACK's gelsy. QR with pivoting finds the rank, and is quick after a blocked one without.
-- If the rank is short, a QR factorisation of the rows that are left gives the least norm.
leastSquares ByBlocks m n k a b = strictly (x, places) $ matrix n k (\i j -> entry x j (at places i))
  where
    h = min m n
    (t, _) = triangularise ByBlocks 16 m (n + k) h
      (\i j -> if j < n then entry a i j else entry b i (j - n))
    (r, order) = strictly t $ triangularisePivoting h n
      (tabulated (n + k) h (\j i -> choose (i <= j) (entry t j i) 0))
    places = for 0 n (build n id) (\j -> replace (entry order 0 j) j)
    isNegligible i = sizeOf (entry r i i) <= rankCutoff m n a * sizeOf (entry r 0 0)
    rank = strictly r $ until (\i -> i >= h || isNegligible i) (+ 1) 0
    isFull = rank == n
    needed = if isFull then 0 else rank
    (s, taus) = triangulariseByColumns n needed
      (tabulated needed n (\i j -> choose (i <= j) (conj (entry r j i)) 0))
    triangle = tabulated rank rank (\i j -> if isFull then entry r j i else conj (entry s i j))
    y = strictly (s, taus, triangle) $ substitute ByBlocks (if isFull then Upper else Lower) rank k
      triangle (matrix rank k (\i j -> entry r (n + j) i))
    x = strictly y $
      for 0 needed (tabulated k n (\j i -> if i < rank then entry y i j else 0)) $ \step c ->
      let p = needed - 1 - step in for 0 k c (reflectRow n p (entry taus 0 p) (entry s p))
