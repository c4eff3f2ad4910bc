-- For LinAlg alone: the derivatives of the factorisations. Each takes the factors and a step of the
-- matrix. They are products of matrices, so the reverse mode is too.
module Arr.LinAlg.Slopes where

import Arr.Array
import Arr.Base
import Arr.LinAlg.Scalars
import Arr.List
import Arr.Tensor

infixl 7 #

(#) :: Num a => [[a]] -> [[a]] -> [[a]]
(#) = matmul

adjoint :: Floating a => [[a]] -> [[a]]
adjoint = map (map conj) . transpose

-- A function of each entry and its place.
withPlaces :: (Int -> Int -> a -> b) -> [[a]] -> [[b]]
withPlaces f = imap (imap . f)

-- Each entry times a weight for its place. A test would split the products before and after it.
weighted :: Floating a => (Int -> Int -> Double) -> [[a]] -> [[a]]
weighted weight = withPlaces (\i j x -> x `scaledBy` weight i j)

-- The entries whose row and column pass a test, and zeros.
only :: Num a => (Int -> Int -> Bool) -> [[a]] -> [[a]]
only keeps = withPlaces (\i j x -> if keeps i j then x else 0)

realOnly, imaginaryOnly, inverseOrZero :: Floating a => a -> a
realOnly x = if isComplex x then fromReal (realOf x) else x
imaginaryOnly x = if isComplex x then x - realOnly x else 0
inverseOrZero x = if isZero x then 0 else recip x

-- An entry of the Hermitian matrix that has the same lower triangle.
hermitian :: Floating a => (Int -> Int -> a) -> Int -> Int -> a
hermitian a i j = if i > j then a i j else if i < j then conj (a j i) else realOnly (a i i)

hermitianOf :: Floating a => [[a]] -> [[a]]
hermitianOf a = withPlaces (\i j _ -> hermitian (at . at a) i j) a

-- It also takes the inverse of L.
choleskySlope :: Floating a => [[a]] -> [[a]] -> [[a]] -> [[a]]
choleskySlope l inverse da = l # weighted half (inverse # hermitianOf da # adjoint inverse)
  where half i j = if i > j then 1 else if i == j then 0.5 else 0

-- L and U are made square, with the rest of the identity. It takes a solver for lower triangles, and
-- a step whose rows are in the order of the pivots.
luSlope :: Floating a => ([[a]] -> [[a]] -> [[a]]) -> [[a]] -> [[a]] -> [[a]] -> ([[a]], [[a]])
luSlope belowBy l u da = (l' # map (take k) (only (>) x), take k (only (<=) x) # u')
  where
    (m, k, n) = (length l, length u, columns u)
    l' = build m (\i -> build m (\j -> if j < k then at (at l i) j else oneIf (i == j)))
    u' = build n (\i -> build n (\j -> if i < k then at (at u i) j else oneIf (i == j)))
    x = transpose (belowBy (transpose u') (transpose (belowBy l' da)))

-- It also takes the inverse of the square part of R.
qrSlope :: Floating a => ([[a]], [[a]]) -> [[a]] -> [[a]] -> ([[a]], [[a]])
qrSlope (q, r) inverse da = (b + q # (turn - c), only (<=) (adjoint q # da - turn # r))
  where
    b = map (take (length r)) da # inverse
    c = adjoint q # b
    turn = withPlaces skew c
    skew i j x = if i > j then x else if i < j then negate (conj (at (at c j) i)) else imaginaryOnly x

-- The real part of the diagonal of the first matrix's adjoint times the second.
columnProducts :: Floating a => [[a]] -> [[a]] -> [a]
columnProducts a b = zipWith (\column -> realOnly . dot (map conj column)) (transpose a) (transpose b)

-- The vectors of equal values do not turn towards each other, here or in `svdSlope`.
eighSlope :: Floating a => ([a], [[a]]) -> [[a]] -> ([a], [[a]])
eighSlope (w, v) da = (columnProducts v moved, v # turn)
  where
    moved = hermitianOf da # v
    turn = withPlaces (\i j x -> x * inverseOrZero (at w j - at w i)) (adjoint v # moved)

svdSlope :: Floating a => ([[a]], [a], [[a]]) -> [[a]] -> ([[a]], [a], [[a]])
svdSlope (u, s, vt) da =
    ( u # withPlaces left p + perValue moved
    , columnProducts u moved
    , withPlaces right p # vt + transpose (perValue (transpose (adjoint u # da))) )
  where
    moved = da # adjoint vt
    p = adjoint u # moved
    perValue = map (zipWith (\size x -> x * inverseOrZero size) s)
    mirror i j = conj (at (at p j) i)
    gap i j = inverseOrZero (at s j - at s i) * inverseOrZero (at s j + at s i)
    left i j x = turn - x * inverseOrZero (at s j)
      where turn | i == j = imaginaryOnly x * inverseOrZero (at s i)
                 | otherwise = (x * at s j + at s i * mirror i j) * gap i j
    right i j x = (at s i * x + mirror i j * at s j) * gap j i - x * inverseOrZero (at s i)

-- Of x = p b, where p is the pseudo-inverse of a, whose rank stays the same.
lstsqSlope :: Floating a => [[a]] -> ([[a]], [[a]]) -> [[a]] -> ([[a]], [[a]]) -> [[a]]
lstsqSlope p (a, b) x (da, db) =
    free + p # (db - da # x + adjoint p # (adjoint da # (b - a # x)) - a # free)
  where free = adjoint da # (adjoint p # x)

pseudoInverseSlope :: Floating a => [[a]] -> [[a]] -> [[a]] -> [[a]]
pseudoInverseSlope a p da = inside + outside - (p # da + inside # a) # p - p # a # outside
  where
    inside = p # adjoint p # adjoint da
    outside = adjoint (p # da) # p
