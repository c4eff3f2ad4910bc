import Diff
import NN

type Images = [[[[Float]]]]

loss :: Images -> [Int] -> (Images, Images, [[Float]]) -> Float
loss images labels (w1, w2, w3) = crossEntropy (map (matvec w3 . flatten) features) labels
  where
    features = block w2 (block w1 images)
    block w = maxPool2d (2, 2) (2, 2) . relu . conv2d conv2dDefaults {padding = ((1, 1), (1, 1))} w

primal w1 w2 w3 images labels = loss images labels (w1, w2, w3)

run w1 w2 w3 images labels = grad (loss images labels) (w1, w2, w3)
