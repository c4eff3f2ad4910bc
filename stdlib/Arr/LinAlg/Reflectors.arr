-- For LinAlg alone: Householder's reductions to triangular, tridiagonal and bidiagonal form.
--
-- A matrix is held transposed, so that its columns lie along memory. A reflector is I - tau v v',
-- with LAPACK's signs. Its v starts with 1, and the rest is kept where the reduction makes zeros.
module Arr.LinAlg.Reflectors
  ( Reflectors (..), reflectRow, transformed, triangularise, triangulariseByColumns
  , triangularisePivoting, reflectorsOf, basis, tridiagonalise, bidiagonalise
  ) where

import Arr.Array
import Arr.Base
import Arr.LinAlg.Elimination
import Arr.LinAlg.Entries
import Arr.LinAlg.Scalars
import Arr.List (unzip, unzip3)
import Arr.Tensor (argmax)

---- One reflector

-- It takes a vector to `beta` and zeros. `toTail` makes an entry of v from one of that vector.
data Reflector a = Reflector { beta :: Double, tau :: a, toTail :: a -> a }

-- From a vector's first entry and a way to reduce a function of its others.
reflector :: Floating a => a -> ((a -> Double) -> Double) -> ((a -> Double) -> Double) -> Reflector a
reflector first largestOf sumOf = Reflector
    (choose isPlain (realOf first) (size * unit))
    (choose isPlain 0 (negate gap `scaledBy` recip size))
    (\x -> scaled x `times` inverse)
  where
    unit = unitNear first (max (sizeOf first) (largestOf sizeOf))
    scaled x = x `scaledBy` recip unit
    others = sumOf (squared . scaled)
    isPlain = (others == 0) .&. (imagOf (scaled first) == 0)
    size = negate (copySign (sqrt (squared (scaled first) + others)) (realOf first))
    gap = scaled first - fromReal size
    inverse = choose isPlain 0 (1 `over` gap)

-- For a range of a vector, with v.
reflectorAlong :: Floating a => Range -> (Int -> a) -> (Double, a, [a])
reflectorAlong range@(from, to) x =
    strictly (beta found, tau found) (beta found, tau found, materialize v)
  where
    found = reflector (if from < to then x from else 0) (reduceAnyOrder max 0 . others) (sum . others)
    others f = along (from + 1, to) (f . x)
    v = build (count range) (\j -> choose (j == 0) 1 (toTail found (x (from + j))))

-- The reflector in row k of a matrix, applied to row i of another, of `m` columns.
reflectRow :: Floating a => Int -> Int -> a -> (Int -> a) -> Int -> [[a]] -> [[a]]
reflectRow m k factor v i c = for (k + 1) m (withEntry i k (entry c i k - y) c) $ \j b ->
    withEntry i j (minusProduct (entry b i j) y (v j)) b
  where y = factor `times` (entry c i k + innerInOrder (k + 1, m) v (entry c i))

---- Products of reflectors

-- Number k is in row k of `vectors`, and starts `offset` columns after the diagonal.
data Reflectors a = Reflectors { number :: Int, offset :: Int, vectors :: [[a]], factor :: Int -> a }

-- Applies at most `depth` of them to some rows of a matrix, the last first or the first first. What
-- each takes from a row depends on those before it, which makes a triangular system.
reflectRows :: Floating a => Int -> Bool -> Reflectors a -> Range -> Range -> [[a]] -> [[a]]
reflectRows depth isBackwards hs (first, past) rows@(top, _) c =
    strictly amounts (subtractProduct depth rows cols (flip (entry amounts)) (entry v) c)
  where
    cols@(left, _) = (first + offset hs, columns c)
    (h, w) = (count rows, count cols)
    v = tabulated depth w $ \p j ->
      if (first + p < past) .&. (j > p) then entry (vectors hs) (first + p) (left + j)
      else oneIf (j == p)
    factors = tabulated 1 depth (\_ p -> if first + p < past then factor hs (first + p) else 0)
    overlaps = for 1 (past - first) (tabulated depth depth (\_ _ -> 0)) $ \p ->
      withRowPart p 0 (along (0, p) (\q -> sumOfProducts (0, w) (conj . entry v p) (entry v q)))
    overlap p q =
      entry factors 0 p `times` (if isBackwards then conj (entry overlaps q p) else entry overlaps p q)
    projections = tabulated h depth (\i p ->
      sumOfProducts (0, w) (\j -> entry c (top + i) (left + j)) (conj . entry v p))
    (_, amounts) = strictly overlaps $ solveRows (Pass isBackwards True) (0, depth) (0, h) overlap
      (matrix depth h (\p i -> entry factors 0 p `times` entry projections i p))

-- Multiplies each row by the product of the reflectors. With `isIdentity`, row k must be the k-th
-- unit vector, which the later reflectors leave alone.
reflected :: Floating a => Bool -> Reflectors a -> [[a]] -> [[a]]
reflected isIdentity hs c = inParts 32 (0, number hs) c $ \(done, next) ->
  let first = number hs - next
  in reflectRows 32 True hs (first, number hs - done) (if isIdentity then first else 0, length c)

-- The same for any matrix, with one copy of the code.
transformed :: Floating a => Reflectors a -> [[a]] -> [[a]]
transformed (Reflectors k start vs f) c =
    matrix (length c) (columns c) (entry (compiledOnce "transformed" apply (start, vs, build k f, c)))
  where apply (start, vs, taus, c) = reflected False (Reflectors (length taus) start vs (at taus)) c

---- QR

-- Reduces the first `k` of `n` columns, of `m` entries each, and gives the factors as one row. The
-- other columns are reflected too. Panels have `depth` columns.
triangularise :: Floating a => Method -> Int -> Int -> Int -> Int -> (Int -> Int -> a) -> ([[a]], [[a]])
triangularise method depth m n k a = case method of
    ByEntries -> for 0 k first (columnByEntries m n)
    ByBlocks -> inParts depth (0, k) first $ \part@(from, to) before ->
      let (t, taus) = for from to before (columnOfPanel m to)
      in (reflectRows depth False (Reflectors k 0 t (conj . entry taus 0)) part (to, n) t, taus)
  where first = (tabulated n m (flip a), tabulated 1 k (\_ _ -> 0))

-- The same without blocks, of `n` columns that are given as rows.
triangulariseByColumns :: Floating a => Int -> Int -> [[a]] -> ([[a]], [[a]])
triangulariseByColumns m n t = for 0 n (t, tabulated 1 n (\_ _ -> 0)) (columnOfPanel m n)

-- Each step takes the longest of the first `n` columns that are left. It gives their order as one row.
triangularisePivoting :: Floating a => Int -> Int -> [[a]] -> ([[a]], [[Int]])
triangularisePivoting m n a = for 0 (min m n) (a, tabulated 1 n (const id)) step
  where
    unit = unitNear (blankRow (blankRow a))
      (for 0 n 0 (\i most -> for 0 m most (max . sizeOf . entry a i)))
    step k (t, order) =
        strictly unit (fst (reflectColumn m (length a) k swapped), exchange (0, k) (0, p) order)
      where
        p = k + argmax
          (along (k, n) (\i -> sum (along (k, m) (\j -> squared (entry t i j `scaledBy` recip unit)))))
        swapped = for 0 m t (\j -> exchange (k, j) (p, j))

reflectorsOf :: Int -> ([[a]], [[a]]) -> Reflectors a
reflectorsOf k (t, taus) = Reflectors k 0 t (entry taus 0)

columnByEntries :: Floating a => Int -> Int -> Int -> ([[a]], [[a]]) -> ([[a]], [[a]])
columnByEntries m n k (t, taus) = (for (k + 1) n placed apply, withEntry 0 k (tau found) taus)
  where
    found = reflector (entry t k k) (total max) (total (+))
    total op f = for (k + 1) m 0 (\j sofar -> op sofar (f (entry t k j)))
    placed = for (k + 1) m (withEntry k k (fromReal (beta found)) t) $ \j b ->
      withEntry k j (toTail found (entry b k j)) b
    apply i c = for (k + 1) m (withEntry i k (entry c i k - y) c) $ \j b ->
        withEntry i j (minusProduct (entry b i j) y (entry b k j)) b
      where y = conj (tau found) `times` (entry c i k + innerInOrder (k + 1, m) (entry c k) (entry c i))

columnOfPanel :: Floating a => Int -> Int -> Int -> ([[a]], [[a]]) -> ([[a]], [[a]])
columnOfPanel m past k (t, taus) = (reduced, withEntry 0 k scale taus)
  where (reduced, scale) = reflectColumn m past k t

-- Reduces column k, and reflects the later ones before `past`. It also gives tau.
reflectColumn :: Floating a => Int -> Int -> Int -> [[a]] -> ([[a]], a)
reflectColumn m past k t = (withEntry k k (fromReal size) (withRowPart k k v others), scale)
  where
    (size, scale, v) = reflectorAlong (k, m) (entry t k)
    ys = materialize (along (k + 1, past) (\i -> conj scale `times` inner v t i k))
    others = changeBlock (k + 1, past) (k, m) (\i j x -> minusProduct x (at ys i) (at v j)) t

-- v' times a row, from a column on.
inner :: Floating a => [a] -> [[a]] -> Int -> Int -> a
inner v t i left = sumOfProducts (0, length v) (conj . at v) (\j -> entry t i (left + j))

-- The first columns of the product of the reflectors, as rows of `m` entries.
basis :: Floating a => Method -> Int -> Reflectors a -> [[a]]
basis method m hs = case method of
    ByEntries -> for 0 k identity $ \step q -> let p = k - 1 - step in
      for p k q (reflectRow m p (factor hs p) (entry (vectors hs) p))
    ByBlocks -> reflected True hs identity
  where
    k = number hs
    identity = tabulated k m (\i j -> oneIf (i == j))

---- Two-sided reductions. Each gives a diagonal, and for each of its entries the one to the right.

-- Of a Hermitian matrix, which is its own transpose but for conjugation.
tridiagonalise :: Floating a => Int -> [[a]] -> (([Double], [Double]), Reflectors a)
tridiagonalise n a = ((ds, es), Reflectors (max 0 (n - 1)) 1 reduced (at taus))
  where
    (reduced, found) = steps n a step
    (ds, es, taus) = unzip3 found
    step k t =
        (withRowPart k (k + 1) v (changeBlock rest rest update t), (realOf (entry t k k), size, scale))
      where
        rest = (k + 1, n)
        (size, scale, v) = reflectorAlong rest (conj . entry t k)
        p = materialize (along rest (\i ->
          scale `times` sumOfProducts (0, length v) (at v) (\j -> entry t i (k + 1 + j))))
        half = (scale `times` sumOfProducts (0, length v) (conj . at p) (at v)) `scaledBy` 0.5
        w = materialize (build (length v) (\i -> minusProduct (at p i) half (at v i)))
        update i j x = minusProduct (minusProduct x (at v i) (conj (at w j))) (at w i) (conj (at v j))

-- Of `n` columns of `m` entries, where n <= m. The reflectors are the left ones and the right ones.
bidiagonalise :: Floating a => Int -> Int -> [[a]] -> (([Double], [Double]), Reflectors a, Reflectors a)
bidiagonalise m n a =
    (unzip sizes, Reflectors n 0 lefts (at taus), Reflectors (max 0 (n - 1)) 1 rights (at pis))
  where
    ((lefts, rights), found) = steps n (a, tabulated n n (\_ _ -> 0)) step
    (sizes, taus, pis) = unzip3 found
    step k (t, us) = ((withRowPart k k v updated, withRowPart k (k + 1) u us), ((d, e), left, right))
      where
        rest = (k + 1, n)
        (d, left, v) = reflectorAlong (k, m) (entry t k)
        y = materialize (along rest (\i -> conj left `times` inner v t i k))
        row = materialize (along rest (\i -> conj (entry t i k - at y (i - k - 1))))
        (e, right, u) = strictly row $ reflectorAlong rest (\i -> at row (i - k - 1))
        shared = sumOfProducts (0, length u) (at u) (at y)
        z = materialize $ build (length v) $ \j -> right `times`
          minusProduct (sumOfProducts (0, length u) (at u) (\i -> entry t (k + 1 + i) (k + j)))
            shared (at v j)
        updated = strictly (y, u, z) $ changeBlock rest (k, m)
          (\i j x -> minusProduct (minusProduct x (at y i) (at v j)) (conj (at u i)) (at z j)) t
