{-# LANGUAGE ScopedTypeVariables #-}

-- What generated programs need beside `base`: a few of Arr's functions, and a way to answer.
module Support where

import Control.Exception
import Data.List (foldl')
import System.Timeout (timeout)

materialize :: a -> a
materialize = id

reduce :: (a -> a -> a) -> a -> [a] -> a
reduce = foldl'

update :: Int -> a -> [a] -> [a]
update i x xs = take i xs ++ x : drop (i + 1) xs

fits :: Integer -> Integer
fits n = if -2 ^ 63 <= n && n < 2 ^ 63 then n else throw Overflow

sumChecked, productChecked :: [Integer] -> Integer
sumChecked = foldl' (\a b -> fits (a + b)) 0
productChecked = foldl' (\a b -> fits (a * b)) 1

-- Haskell's take the absolute values first.
gcdChecked, lcmChecked :: Integer -> Integer -> Integer
gcdChecked a b = gcd (fits (abs a)) (fits (abs b))
lcmChecked a b = lcm (fits (abs a)) (fits (abs b))

-- On one line.
answer :: Show a => a -> IO ()
answer x = timeout 500000 (evaluate (length text `seq` text) `catches` handlers)
    >>= putStrLn . maybe "slow" id
  where
    text = show x
    handlers = [ Handler (\(e :: TypeError) -> pure (show ("ill-typed: " ++ show e)))
               , Handler (\(e :: SomeAsyncException) -> throwIO e)
               , Handler (\(_ :: SomeException) -> pure "error") ]
