module Main (run) where

import LinAlg

-- The principal stresses of each symmetric tensor, and the direction of the greatest, without signs.
run :: [[[Double]]] -> [([Double], [Double])]
run = map (\tensor -> let (w, v) = eigh tensor in (w, abs (map last v)))
