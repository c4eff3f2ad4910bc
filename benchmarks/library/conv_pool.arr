module Main (run) where

import NN

-- The images are [batch, rows, columns, in], and the weights [rows, columns, in, out].
run :: [[[[Float]]]] -> [[[[Float]]]] -> [Float] -> [[[[Float]]]]
run x w bias = maxPool2dChannelsLast (2, 2) (2, 2) (relu (conv2dChannelsLast same w x + bias))
  where same = conv2dDefaults { padding = ((1, 1), (1, 1)) }
