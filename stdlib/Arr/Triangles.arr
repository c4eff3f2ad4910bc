-- The two triangles of a matrix.
module Arr.Triangles (tril, triu) where

import Arr.Array
import Arr.Base

---- Triangles

-- The matrix with zeros above its diagonal.
tril :: Num a => [[a]] -> [[a]]
tril = keeping (>=)

-- The matrix with zeros below its diagonal.
triu :: Num a => [[a]] -> [[a]]
triu = keeping (<=)

keeping :: Num a => (Int -> Int -> Bool) -> [[a]] -> [[a]]
keeping holds m = build (length m) $ \i -> build (columns m) $ \j ->
  if holds i j then at (at m i) j else 0
