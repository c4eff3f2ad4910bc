module Main (run) where

import LinAlg

-- The closest matrix of rank k.
run :: Int -> [[Double]] -> [[Double]]
run k a = matmul (map (\row -> take k row * take k s) u) (take k vt)
  where (u, s, vt) = svd a
