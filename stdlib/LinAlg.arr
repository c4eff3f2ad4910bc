-- Linear systems and factorisations of real or complex matrices, with NumPy's conventions. See
-- docs/linear-algebra.md.
module LinAlg
  ( solve, solveLower, solveUpper, lstsq, inv, det, slogdet, cholesky, lu, qr, eigh, svd
  ) where

import Arr.Array
import Arr.Base
import Arr.Limits
import Arr.LinAlg.Elimination
import Arr.LinAlg.Entries
import Arr.LinAlg.Reflectors
import Arr.LinAlg.Scalars
import Arr.LinAlg.Slopes
import Arr.LinAlg.Spectra
import Arr.List
import Arr.Rank

---- Systems. The right side is a vector, or a matrix with a column for each system.

-- `solve a b` is the x with `a` x = `b`, by elimination with partial pivoting. A singular
-- `a` is an error.
solve :: (Elem t a, Floating a) => [[a]] -> [t] -> [t]
solve a = onColumns n n (solveColumns n a)
  where n = side a

-- `solve` for a lower triangular matrix. It does not read above the diagonal.
solveLower :: (Elem t a, Floating a) => [[a]] -> [t] -> [t]
solveLower a = onColumns n n (solveTriangle Lower n a)
  where n = side a

-- `solve` for an upper triangular matrix. It does not read below the diagonal.
solveUpper :: (Elem t a, Floating a) => [[a]] -> [t] -> [t]
solveUpper a = onColumns n n (solveTriangle Upper n a)
  where n = side a

-- `lstsq a b` is the x that brings `a` x closest to `b`, and the shortest such x if there are many.
lstsq :: (Elem t a, Floating a) => [[a]] -> [t] -> [t]
lstsq a = onColumns (length a) (columns a) (\k b -> withRule (direct k) slope (a, b))
  where
    direct k (a, b) = byShape a (\method m n -> leastSquares method m n k a b)
    slope given@(a, _) = lstsqSlope (pseudoInverse a) given

---- Inverses and determinants

-- The inverse. A singular matrix is an error.
inv :: Floating a => [[a]] -> [[a]]
inv = withRule direct (\_ x da -> negate (x # da # x))
  where direct a = let n = side a in solveColumns n a n (identity n)

-- The determinant.
det :: Floating a => [[a]] -> a
det a = eliminated n a $ \method factors ->
    withRecursiveRule (determinant n . fst) (slope method) (factors, a)
  where
    n = side a
    slope method again (factors, a) _ (_, da) = again (nudged, a) * traceOfQuotient method n nudged a da
      where nudged = withoutZeros n factors

-- The sign of the determinant, and the logarithm of its size. For a singular matrix they are 0 and
-- minus infinity.
slogdet :: Floating a => [[a]] -> (a, a)
slogdet a = eliminated n a $ \method factors ->
    withRule (signAndLogarithm n . fst) (slope method) (factors, a)
  where
    n = side a
    slope method (factors, a) (sign, _) (_, da) = (sign * imaginaryOnly change, realOnly change)
      where change = traceOfQuotient method n factors a da

---- Factorisations. Real results of a complex matrix have its type, as those of `abs` do.

-- The lower triangular L with L L' = `a`, where ' is the conjugate transpose. It reads only the lower
-- triangle. A matrix that is not positive definite is an error.
cholesky :: Floating a => [[a]] -> [[a]]
cholesky = withRule direct slope
  where
    direct a = let n = side a in bySize 24 n $ \method ->
      let u = choleskyFactor method n a in matrix n n (\i j -> choose (j <= i) (entry u j i) 0)
    slope _ l = choleskySlope l (solveLower l (identity (columns l)))

-- `(order, l, u)`, where `gather order a` is `matmul l u`. L is lower triangular with ones on its
-- diagonal, and U is upper triangular. The matrix may have any shape, and may be singular.
lu :: Floating a => [[a]] -> ([Int], [[a]], [[a]])
lu = withRule direct slope
  where
    direct a = byShapeUpTo 40 a $ \method m n ->
      let (k, Factors t order _) = (min m n, eliminate method m n a)
      in ( at (matrix 1 m (entry order)) 0
         , matrix m k (\i j -> choose (j < i) (entry t i j) (oneIf (i == j)))
         , matrix k n (\i j -> choose (j >= i) (entry t i j) 0) )
    slope _ (order, l, u) da =
      let (dl, du) = luSlope solveLower l u (map (at da) order) in (order, dl, du)

-- `(q, r)`, where Q has orthonormal columns, as many as the shorter side, and R is upper triangular.
qr :: Floating a => [[a]] -> ([[a]], [[a]])
qr = withRule direct slope
  where
    direct a = byShapeUpTo 48 a $ \method m n ->
      let k = min m n
          reduced@(t, _) = triangularise method 32 m n k (entry a)
          q = basis method m (reflectorsOf k reduced)
      in ( strictly q (matrix m k (flip (entry q)))
         , strictly t $ matrix k n (\i j -> choose (j >= i) (entry t j i) 0) )
    slope _ factors@(_, r) =
      let k = length r in qrSlope factors (solveUpper (map (take k) r) (identity k))

-- The eigenvalues of a symmetric or Hermitian matrix in rising order, and its eigenvectors as
-- columns. It reads only the lower triangle.
eigh :: Floating a => [[a]] -> ([a], [[a]])
eigh = withRule (\a -> eigenpairs (side a) (hermitian (entry a))) (const eighSlope)

-- `(u, s, vt)`, the reduced singular value decomposition, with `s` in falling order.
svd :: Floating a => [[a]] -> ([[a]], [a], [[a]])
svd = withRule (\a -> byShape a (\method m n -> singularTriples method m n (entry a))) (const svdSlope)

---- For this module alone

-- `withRule`, whose rule is first given the function with that same rule.
foreign import prim "withRecursiveRule"
  withRecursiveRule :: (a -> b) -> ((a -> b) -> a -> b -> a -> b) -> a -> b

identity :: Floating a => Int -> [[a]]
identity n = matrix n n (\i j -> oneIf (i == j))

-- It is taken from the columns, whose number is known at compile time in a batch of tiny matrices.
side :: [[a]] -> Int
side a = require (length a == columns a)
  "ShapeMismatch: the matrix must be square, but it has {} rows and {} columns"
  [length a, columns a] (columns a)

-- Gives a task its method and the two sizes. If a tiny matrix is square, both are then known.
byShapeUpTo :: Int -> [[a]] -> (Method -> Int -> Int -> b) -> b
byShapeUpTo limit a task
  | isFew n = if m == n then task ByEntries (side a) (side a) else task ByEntries m n
  | otherwise = bySize limit (max m n) (\method -> task method m n)
  where (m, n) = (length a, columns a)

byShape :: [[a]] -> (Method -> Int -> Int -> b) -> b
byShape = byShapeUpTo 16

-- Applies a function of a matrix and its number of columns to a right side, from `m` rows to `n`.
onColumns :: Elem t a => Int -> Int -> (Int -> [[a]] -> [[a]]) -> [t] -> [t]
onColumns m n f b =
    tabulate (eachAxis (\axis size -> checked (if axis == 0 then n else size)) sizes) element
  where
    sizes = sizesOf b
    isVector = length sizes == 1
    checked = require (length sizes <= 2)
        "ShapeMismatch: the right side must be a vector or a matrix, but it has {} axes" [length sizes]
      . require (length b == m)
        "ShapeMismatch: the matrix has {} rows, but the right side has {}" [m, length b]
    k = checked (if isVector then 1 else at sizes 1)
    x = f k
      (matrix (checked m) k (\i j -> elementAt b (eachAxis (\axis _ -> if axis == 0 then i else j) sizes)))
    element index = entry x (at index 0) (if isVector then 0 else at index 1)

regular :: Floating a => Int -> [[a]] -> b -> b
regular n t = require (not (for 0 n False (\i found -> found .|. isZero (entry t i i))))
  "SingularMatrix: the matrix is singular" []

-- Each rule uses the step of the matrix, and not those of the factors. So only the derivative of a
-- gradient goes through the elimination.
eliminated :: Floating a => Int -> [[a]] -> (Method -> Factors a -> b) -> b
eliminated n a task = bySize 40 n (\method -> task method (eliminate method n n a))

solveColumns :: Floating a => Int -> [[a]] -> Int -> [[a]] -> [[a]]
solveColumns n a k b =
  eliminated n a (\method factors -> regular n (packed factors) (solveBy method n k factors a b))

solveBy :: Floating a => Method -> Int -> Int -> Factors a -> [[a]] -> [[a]] -> [[a]]
solveBy method n k factors a b = withRecursiveRule direct slope (factors, a, b)
  where
    direct (Factors t order _, _, b) =
      substitute method Both n (width k b) t (matrix n (width k b) (entry b . entry order 0))
    slope again (factors, a, _) x (_, da, db) = stepBy (\c -> again (factors, a, c)) n k (db - da # x)

solveTriangle :: Floating a => Triangles -> Int -> [[a]] -> Int -> [[a]] -> [[a]]
solveTriangle triangle n a k b = withRecursiveRule direct slope (a, b)
  where
    direct (a, b) = bySize 32 n (\method -> regular n a (substitute method triangle n (width k b) a b))
    slope again (a, _) x (da, db) =
      stepBy (\c -> again (a, c)) n k (db - only (if triangle == Lower then (>=) else (<=)) da # x)

-- Solves for a step. The way back through a product is far quicker than that through a substitution
-- by blocks, so many columns take the inverse.
stepBy :: Floating a => ([[a]] -> [[a]]) -> Int -> Int -> [[a]] -> [[a]]
stepBy solver n k step = if isFew k then solver step else solver (identity n) # step

-- Of a right side, which may be that identity.
width :: Int -> [[a]] -> Int
width k b = if isFew k then k else columns b

-- Only a product that leaves the range on the way needs logarithms.
determinant :: Floating a => Int -> Factors a -> a
determinant n factors@(Factors t _ parity) =
    if isSafe then plain else rarely (sign `scaledBy` exp (realOf size))
  where
    (plain, isSafe) = for 0 n (if parity then -1 else 1, True) $ \i (x, wasSafe) ->
      let y = x `times` entry t i i
      in (y, wasSafe .&. (sizeOf y >= snd (limitsOf y)) .&. isFinite (sizeOf y))
    (sign, size) = signAndLogarithm n factors

signAndLogarithm :: Floating a => Int -> Factors a -> (a, a)
signAndLogarithm n (Factors t _ parity) = (if isZero sign then 0 else sign, fromReal size)
  where
    (sign, size) = for 0 n (if parity then -1 else 1, 0) $ \i (x, total) ->
      (x `times` signum (entry t i i), total + log (modulus (entry t i i)))

-- The trace of the inverse of `a` times `da`.
traceOfQuotient :: Floating a => Method -> Int -> Factors a -> [[a]] -> [[a]] -> a
traceOfQuotient method n factors a da =
  sum (map sum (transpose (solveBy method n n factors a (identity n)) * da))

-- The factors of a regular matrix within rounding of the given one. Its determinant times its
-- inverse is then close to the adjugate, which a singular matrix has too.
withoutZeros :: Floating a => Int -> Factors a -> Factors a
withoutZeros n (Factors t order parity) = Factors (withPlaces nudge t) order parity
  where
    largest = for 0 n 0 (\i most -> for i n most (max . sizeOf . entry t i))
    nudge i j x =
        if i == j && isZero x then fromReal (max (largest * precision ^ 2) (sqrt least)) else x
      where (precision, least) = limitsOf x

pseudoInverse :: Floating a => [[a]] -> [[a]]
pseudoInverse = withRule direct pseudoInverseSlope
  where
    direct a = adjoint (map (zipWith shrunk s) u # vt)
      where
        (u, s, vt) = svd a
        shrunk size x =
          if realOf size <= rankCutoff (length a) (columns a) a * realOf (head s) then 0 else x / size
