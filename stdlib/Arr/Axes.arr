-- What the functions of indices and sizes mean for tuples of them. The type checker puts these in
-- their place. `i` is a tuple of Ints, `r` a row of the array, and `e` what the tuple leads to.
module Arr.Axes where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Rank
import Arr.Tensor

-- Each applies the functions that it is given along one axis after another.
foreign import prim "indexEach" indexEach :: ([r] -> Int -> r) -> [r] -> i -> e
foreign import prim "updateEach"
  updateEach :: ([r] -> Int -> r) -> (Int -> r -> [r] -> [r]) -> i -> e -> [r] -> [r]
foreign import prim "generateEach"
  generateEach :: (Int -> (Int -> r) -> [r]) -> i -> (i -> e) -> [r]

indexAxes :: [r] -> i -> e
indexAxes = indexEach (!)

updateAxes :: i -> e -> [r] -> [r]
updateAxes = updateEach (!) update

generateAxes :: i -> (i -> e) -> [r]
generateAxes = generateEach generate

updateAllAxes :: [r] -> [(i, e)] -> [r]
updateAllAxes = foldl' (\xs (i, x) -> updateAxes i x xs)

gatherAxes :: [i] -> [r] -> [e]
gatherAxes is xs = map (indexAxes xs) is

scatterAxes :: [r] -> [i] -> [e] -> [r]
scatterAxes dest is vs = updateAllAxes dest (evenly (,) is vs)

scatterWithAxes :: (e -> e -> e) -> [r] -> [i] -> [e] -> [r]
scatterWithAxes op dest is vs = foldl' put dest (evenly (,) is vs)
  where put xs (i, v) = updateAxes i (op (indexAxes xs i) v) xs

sliceAxes :: i -> i -> i -> [r] -> [r]
sliceAxes = sliceEach extent

updateSliceAxes :: i -> i -> i -> [r] -> [r] -> [r]
updateSliceAxes = spliceEach extent
