-- A network with one hidden layer learns to read digits of 8 by 8 pixels, by Adam.
module Digits (Net(..), train, accuracy) where

import Diff
import NN
import Random

-- The gradient and Adam's averages are `Net`s too, and arithmetic on them works field by field.
data Net = Net { w1 :: [[Float]], b1 :: [Float], w2 :: [[Float]], b2 :: [Float] }
  deriving (Num, Fractional, Floating)

initial :: Int -> Int -> Int -> Net
initial inputs hidden outputs =
  Net (weights 1 inputs hidden) (zeros [hidden]) (weights 2 hidden outputs) (zeros [outputs])
  where weights seed m n = sqrt (2 / fromIntegral m) * reshape [m, n] (normal seed (m * n))

logits :: Net -> [[Float]] -> [[Float]]
logits net = dense (w2 net) (b2 net) . relu . dense (w1 net) (b1 net)
  where dense w b xs = map (+ b) (matmul xs w)

-- The cross-entropy.
loss :: [[Float]] -> [Int] -> Net -> Float
loss images labels net = mean (zipWith (\z k -> logSumExp z - z ! k) (logits net images) labels)

-- Step `t` of Adam, from 1. `m` and `v` are the running means of the gradient and of its square.
adam :: Int -> Net -> (Net, Net, Net) -> (Net, Net, Net)
adam t g (net, m, v) = (net - 0.003 * unbiased 0.9 m' / (sqrt (unbiased 0.999 v') + 1e-8), m', v')
  where
    m' = 0.9 * m + 0.1 * g
    v' = 0.999 * v + 0.001 * g * g
    unbiased :: Float -> Net -> Net
    unbiased decay average = average / (1 - decay ^ t)

-- Each step takes the next 64 images, and goes round at the end.
train :: Int -> [[Float]] -> [Int] -> Net
train steps images labels = trained
  where
    start = initial (length (head images)) 64 10
    (trained, _, _) = foldl' step (start, 0 * start, 0 * start) [1 .. steps]
    step (net, m, v) t = adam t (grad (loss (gather batch images) (gather batch labels)) net) (net, m, v)
      where batch = [(64 * t + i) `mod` length images | i <- [0 .. 63]]

accuracy :: Net -> [[Float]] -> [Int] -> Double
accuracy net images labels = mean (zipWith score (logits net images) labels)
  where score z k = if argmax z == k then 1 else 0
