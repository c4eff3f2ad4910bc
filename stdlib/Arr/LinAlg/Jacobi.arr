-- For LinAlg alone: Jacobi's methods, for small matrices whose entries are at most about 1. Every
-- matrix takes the same steps in the same order, so a batch of them runs in the lanes of vectors.
module Arr.LinAlg.Jacobi (diagonalised, orthogonalised, squaredLength) where

import Arr.Array
import Arr.Base
import Arr.LinAlg.Entries
import Arr.LinAlg.Scalars

-- The cosine and the sine that make a Hermitian matrix of two rows diagonal, and how far its
-- diagonal entries then move apart. It takes those two entries and the one between them.
rotation :: Floating a => Double -> Double -> a -> ((Double, a), Double)
rotation first second between = ((cosine, between `scaledBy` (slope * cosine)), slope * square)
  where
    (gap, square) = (second - first, squared between)
    size = abs gap + sqrt (gap * gap + 4 * square)
    slope = choose (square > snd (limitsOf between)) (copySign 2 gap / size) 0
    cosine = recip (sqrt (1 + slope * slope * square))

turned :: Floating a => (Double, a) -> a -> a -> (a, a)
turned (c, s) x y = (minusProduct (x `scaledBy` c) (conj s) y, plusProduct (y `scaledBy` c) s x)

-- Turns two rows, of `w` entries each.
turnRows :: Floating a => (Double, a) -> Int -> Int -> Int -> [[a]] -> [[a]]
turnRows turn w p q m = for 0 w m $ \j b ->
  let (x, y) = turned turn (entry b p j) (entry b q j) in withEntry p j x (withEntry q j y b)

eachPair :: Int -> s -> (Int -> Int -> s -> s) -> s
eachPair n first step = for 0 (n - 1) first (\p state -> for (p + 1) n state (step p))

identity :: Floating a => Int -> [[a]]
identity n = tabulated n n (\i j -> oneIf (i == j))

-- Convergence is quadratic, so no finite matrix comes near this many sweeps.
mostSweeps :: Int
mostSweeps = 60

-- A Hermitian matrix with its eigenvalues on the diagonal, and its eigenvectors as rows. Only the
-- upper triangle is kept.
diagonalised :: Floating a => Int -> [[a]] -> ([[a]], [[a]])
diagonalised n a = snd (repeatUntil (\(left, _) -> left == 0) sweep (mostSweeps, (a, identity n)))
  where
    precision = fst (limitsOf (blankRow (blankRow a)))
    sweep (left, state) = (if eachPair n False (isCoupled (fst after)) then left - 1 else 0, after)
      where after = eachPair n state rotate
    isCoupled b p q found = found .|. (squared (entry b p q) > precision ^ 2 / 4 * size)
      where size = abs (realOf (entry b p p) * realOf (entry b q q)) + precision ^ 2
    rotate p q (b, v) = (for (q + 1) n between (pair True True), turnRows turn n p q v)
      where
        (first, second) = (realOf (entry b p p), realOf (entry b q q))
        (turn, move) = rotation first second (entry b p q)
        corners = withEntry p p (fromReal (first - move)) $
          withEntry q q (fromReal (second + move)) (withEntry p q 0 b)
        before = for 0 p corners (pair False False)
        between = for (p + 1) q before (pair True False)
        -- Row r of the columns p and q. Below the diagonal, an entry is kept as its mirror image.
        pair isBelowP isBelowQ r c = put isBelowP p x (put isBelowQ q y c)
          where
            (x, y) = turned turn (get isBelowP p) (get isBelowQ q)
            get isBelow j = if isBelow then conj (entry c j r) else entry c r j
            put isBelow j z m = if isBelow then withEntry j r (conj z) m else withEntry r j z m

squaredLength :: Floating a => Int -> [[a]] -> Int -> Double
squaredLength m t i = for 0 m 0 (\j total -> total + squared (entry t i j))

-- Turns `n` rows of `m` entries until they are orthogonal, and the rows of the identity with them.
orthogonalised :: Floating a => Int -> Int -> [[a]] -> ([[a]], [[a]])
orthogonalised m n a = snd (repeatUntil (\(left, _) -> left == 0) sweep (mostSweeps, (a, identity n)))
  where
    precision = fst (limitsOf (blankRow (blankRow a)))
    sweep (left, state) = (if wasCoupled then left - 1 else 0, after)
      where (wasCoupled, after) = eachPair n (False, state) rotate
    rotate p q (found, (t, v)) = (found .|. isCoupled, (turnRows turn m p q t, turnRows turn n p q v))
      where
        (first, second) = (squaredLength m t p, squaredLength m t q)
        between = innerInOrder (0, m) (entry t p) (entry t q)
        (turn, _) = rotation first second between
        isCoupled = (squared between > 16 * precision ^ 2 * first * second)
          .&. (min first second > precision ^ 2 / 1024)
