module Main (run) where

import NN

-- Each array is [heads, tokens, features].
run :: [[[Float]]] -> [[[Float]]] -> [[[Float]]] -> [[[Float]]]
run = zipWith3 causalAttention
