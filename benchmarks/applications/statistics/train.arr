module Main (run) where

import NN

data Net = Net { w1 :: [[Float]], b1 :: [Float], w2 :: [[Float]], b2 :: [Float] }

-- One epoch of gradient descent on the cross-entropy of a classifier with one hidden layer.
run :: Int -> Float -> [[Float]] -> [Int] -> [[Float]] -> [Float] -> [[Float]] -> [Float] -> (Net, Float)
run batch rate images labels u a v b = (trained, mean losses)
  where
    (trained, losses) = mapAccumL step (Net u a v b) (zip (chunksOf batch images) (chunksOf batch labels))
    step net (x, ys) = (net', -mean (zipWith (\p y -> log (p ! y)) probs ys))
      where
        hidden = relu (matmul x (w1 net) + b1 net)
        probs = map softmax (matmul hidden (w2 net) + b2 net)
        dOut = zipWith (\p y -> update y (p ! y - 1) p) probs ys / fromIntegral batch
        dHidden = zipWith (zipWith (\h g -> if h > 0 then g else 0)) hidden (matmul dOut (transpose (w2 net)))
        net' = Net
          { w1 = w1 net - rate * matmul (transpose x) dHidden
          , b1 = b1 net - rate * sum dHidden
          , w2 = w2 net - rate * matmul (transpose hidden) dOut
          , b2 = b2 net - rate * sum dOut
          }
