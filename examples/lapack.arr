-- Two of LAPACK's routines, each one declaration away.
module Lapack (solve, eigenvalues) where

-- Fortran takes every number by address. It overwrites its arguments, so it is given copies.
foreign import ccall "dgesv_(&n, &1, out2=arg1, &n, out3, out1=arg2, &n, out4)"
  gesv :: Matrix n n Double -> Vector n Double
       -> (Vector n Double, Matrix n n Double, Vector n Int32, Int32)

-- The last two arguments are the lengths of the two strings.
foreign import ccall "dsyev_(&'N', &'L', &n, out2=arg1, &n, out1, out3, &arg2, out4, 1, 1)"
  syev :: Matrix n n Double -> Int32
       -> (Vector n Double, Matrix n n Double, Vector (3 * n) Double, Int32)

-- The x for which `matvec a x` is b. Fortran reads a matrix column by column.
solve :: Matrix n n Double -> Vector n Double -> Vector n Double
solve a b = if info == 0 then x else error "the matrix is singular"
  where (x, _, _, info) = gesv (transpose a) b

-- Those of a symmetric matrix, from the least to the greatest.
eigenvalues :: Matrix n n Double -> Vector n Double
eigenvalues a = if info == 0 then values else error "the iteration did not converge"
  where (values, _, _, info) = syev a (fromIntegral (3 * length a))
