module Recursion (fib, ackermann, tak, binomial, female, longestChain, simpson, partitions) where

fib :: Int -> Int
fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)

ackermann :: Int -> Int
ackermann = go 3
  where
    go 0 n = n + 1
    go m 0 = go (m - 1) 1
    go m n = go (m - 1 :: Int) (go m (n - 1))

tak :: Int -> Int
tak n = go (3 * n) (2 * n) n
  where go x y z = if y < x then go (go (x - 1) y z) (go (y - 1) z x) (go (z - 1) x y) else z

binomial :: Int -> Double
binomial size = go size (size `div` 2)
  where go n k = if k == 0 || k == n then 1 else go (n - 1) (k - 1) + go (n - 1) k

female, male :: Int -> Int
female 0 = 1
female n = n - male (female (n - 1))
male 0 = 0
male n = n - female (male (n - 1))

longestChain :: Int -> Int
longestChain 0 = 0
longestChain n = max (chain n) (longestChain (n - 1))
  where
    chain 1 = 1
    chain k = 1 + chain (if even k then k `div` 2 else 3 * k + 1)

simpson :: Int -> Double
simpson depth = go depth 0 1
  where
    f x = 4 / (1 + x * x)
    go :: Int -> Double -> Double -> Double
    go 0 a b = (b - a) / 6 * (f a + 4 * f ((a + b) / 2) + f b)
    go d a b = let m = (a + b) / 2 in go (d - 1) a m + go (d - 1) m b

partitions :: Int -> Int
partitions total = go total total
  where
    go n k
      | n == 0 = 1
      | n < 0 || k == 0 = 0
      | otherwise = go (n - k) k + go n (k - 1)
