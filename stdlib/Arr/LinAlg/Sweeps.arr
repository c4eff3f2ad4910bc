-- For LinAlg alone: the implicit QR iteration, on tridiagonal and on bidiagonal matrices.
--
-- The rotations of many sweeps are noted down, and then each row of the vectors goes through them all.
-- The rows are independent, so they run in lanes and on threads, and each stays in the cache.
module Arr.LinAlg.Sweeps (Band, symmetricVectors, singularVectors) where

import Arr.Array
import Arr.Base
import Arr.LinAlg.Entries
import Arr.LinAlg.Scalars

-- The diagonal, and for each of its entries the one to the right.
type Band = ([Double], [Double])

-- A cosine and a sine.
type Rotation = (Double, Double)

-- `above ! i` joins i - 1 to i, and has a 0 at each end. `noted` has a row for each sweep, with the
-- rotations from the left and from the right.
data Work = Work { diagonal :: [Double], above :: [Double], noted :: [[(Rotation, Rotation)]] }

-- A sweep is given the size of an entry that counts as 0, its row of `noted`, and its first and
-- last index.
type Sweep = Double -> Int -> Int -> Int -> Work -> Work

-- The eigenvalues, in no order, and the eigenvectors as columns. The first argument is the precision.
symmetricVectors :: Double -> Band -> ([Double], [[Double]])
symmetricVectors precision band = (values, vectors)
  where (values, vectors, _) = diagonalise symmetricSweep precision band

-- The singular values, in no order and with either sign, and the left and right vectors as columns.
singularVectors :: Double -> Band -> ([Double], [[Double]], [[Double]])
singularVectors = diagonalise bidiagonalSweep

-- About two sweeps find each value. If thirty do not, the values are NaN.
diagonalise :: Sweep -> Double -> Band -> ([Double], [[Double]], [[Double]])
diagonalise sweep precision (ds, es) = (map (choose (unsolved > 0) nan) (diagonal done), us, vs)
  where
    n = length ds
    perRound = min 256 (n + 8)
    least = 0.5 * precision * reduceAnyOrder max 0 (build n (\i -> max (abs (at ds i)) (abs (at es i))))
    identity () = tabulated n n (\i j -> oneIf (i == j))
    work = Work (materialize ds)
      (materialize (build (n + 1) (\i -> if i > 0 then at es (i - 1) else 0)))
      (tabulated perRound n (\_ _ -> ((0, 0), (0, 0))))
    (_, unsolved, done, us, vs) =
      least `seq` until isOver oneRound (30 * n, n - 1, work, identity (), identity ())
    isOver (allowed, high, _, _, _) = high <= 0 || allowed <= 0
    oneRound (allowed, high, before, left, right) =
        (allowed - perRound, high', after, map (rotated fst) left, map (rotated snd) right)
      where
        ((high', after), ranges) = steps perRound (high, before) (nextSweep sweep precision least)
        rotated side row = for 0 perRound (materialize row) $ \s ->
          uncurry (rotate (side . entry (noted after) s)) (at ranges s)

-- On the last block that has no negligible entry above its diagonal. Within a cluster, rounding
-- keeps those entries at a few times the precision.
nextSweep :: Sweep -> Double -> Double -> Int -> (Int, Work) -> ((Int, Work), Range)
nextSweep sweep precision least s (top, work) =
    ((high, if low < high then cut (sweep least s low high work) else work), (low, high))
  where
    isJoined i = abs (at (above work) i) > max least (2 * precision * (size (i - 1) + size i))
    size = abs . at (diagonal work)
    high = until (\i -> i <= 0 || isJoined i) (subtract 1) top
    low = until (\i -> i <= 0 || not (isJoined i)) (subtract 1) high
    cut after = after { above = replace low 0 (above after) }

rotate :: (Int -> Rotation) -> Int -> Int -> [Double] -> [Double]
rotate rotation low high row = replace high carried turned
  where
    (carried, turned) = for low high (at row low, row) $ \i (x, xs) ->
      let ((c, s), y) = (rotation i, at xs (i + 1))
      in (mulAdd (negate s) x (c * y), replace i (mulAdd c x (s * y)) xs)

-- The rotation that takes (x, y) to (r, 0), and r. The entries are at most about 1.
givens :: Double -> Double -> (Rotation, Double)
givens x y = if square < 1e-290 then ((1, 0), x) else ((x / r, y / r), r)
  where
    square = mulAdd x x (y * y)
    r = sqrt square

-- Sets an entry of the diagonal, and the one above it.
settle :: Int -> Double -> Double -> Work -> Work
settle i d e work = work { diagonal = replace i d (diagonal work), above = replace i e (above work) }

note :: Int -> Int -> (Rotation, Rotation) -> Work -> Work
note s i rotations work = work { noted = withEntry s i rotations (noted work) }

-- With Wilkinson's shift. `x` and `bulge` are what the next rotation merges.
symmetricSweep :: Sweep
symmetricSweep _ s low high work = settle high lastD lastE swept
  where
    (d, e) = (at (diagonal work), at (above work))
    half = (d (high - 1) - d high) / 2
    shift = d high - e high ^ 2 / (half + copySign (sqrt (half ^ 2 + e high ^ 2)) half)
    (lastE, _, lastD, _, swept) =
      for low high (d low - shift, e (low + 1), d low, e (low + 1), work) step
    step i (x, bulge, a, b, now) =
        (cosine * t - b, sine * further, next - sine * t, cosine * further,
         note s i (turn, turn) (settle i (a + sine * t) r now))
      where
        (turn@(cosine, sine), r) = givens x bulge
        (next, further) = (at (diagonal now) (i + 1), at (above now) (i + 2))
        t = (next - a) * sine + 2 * cosine * b

-- A shift cannot pass a 0 on the diagonal, but a sweep without one takes that 0 to the end.
bidiagonalSweep :: Sweep
bidiagonalSweep least s low high work
  | for low (high + 1) False (\i found -> found .|. (abs (at (diagonal work) i) <= least)) =
      unshiftedSweep s low high work
  | otherwise = shiftedSweep s low high work

-- Golub and Kahan's. The shift is the smaller singular value of the last two rows.
shiftedSweep :: Int -> Int -> Int -> Work -> Work
shiftedSweep s low high work = settle high lastD lastE swept
  where
    (d, e) = (at (diagonal work), at (above work))
    (p, q) = (abs (d (high - 1)), abs (d high))
    shift = 2 * p * q / (sqrt ((p + q) ^ 2 + e high ^ 2) + sqrt ((p - q) ^ 2 + e high ^ 2))
    start = (d low - shift) * (d low + shift) / d low
    (lastE, _, lastD, _, swept) = for low high (start, e (low + 1), d low, e (low + 1), work) step
    step i (x, bulge, a, b, now) =
        (cl * b' + sl * next', sl * further, cl * next' - sl * b', cl * further,
         note s i (left, right) (settle i a' r now))
      where
        (next, further) = (at (diagonal now) (i + 1), at (above now) (i + 2))
        (right@(cr, sr), r) = givens x bulge
        (b', next') = (cr * b - sr * a, cr * next)
        (left@(cl, sl), a') = givens (cr * a + sr * b) (sr * next)

-- Demmel and Kahan's.
unshiftedSweep :: Int -> Int -> Int -> Work -> Work
unshiftedSweep s low high work = settle high (size * lastC) (size * lastS) swept
  where
    (cosine, (lastC, lastS), swept) = for low high (1, (1, 0), work) step
    size = at (diagonal swept) high * cosine
    step i (c, (cl, sl), now) = (cr, left, note s i (left, right) (settle i d (sl * r) now))
      where
        (right@(cr, sr), r) = givens (at (diagonal now) i * c) (at (above now) (i + 1))
        (left, d) = givens (cl * r) (at (diagonal now) (i + 1) * sr)
