-- Averages and lengths.
module Arr.Statistics where

import Arr.Array
import Arr.Base
import Arr.Rank
import Arr.Tensor

-- The average of the elements, or of the rows. NaN if there are none.
foreign import prim "mean" mean :: Fractional a => [a] -> a

-- The averages along an axis.
meanAxis :: (Elem t e, Fractional e) => Int -> [t] -> t
meanAxis = alongAxis mean

-- The Euclidean length of a real vector.
norm :: RealFloat a => [a] -> a
norm xs = sqrt (dot xs xs)
