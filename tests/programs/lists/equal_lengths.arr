-- Only a zip may be given an array and its tail. Arr's own functions need equal lengths.
import NN

-- input: [[[1.0]],[[2.0]]] 1
-- error: ShapeMismatch "2 and 1"
products :: [[[Double]]] -> Int -> [[[Double]]]
products ms k = batchMatmul ms (drop k ms)

-- input: [0,1,1] 1
-- error: ShapeMismatch "2 and 3"
scattered :: [Int] -> Int -> [[Int]]
scattered is k = scatter [[0, 0], [0, 0]] [(i, i) | i <- drop k is] is

-- input: [0,1,1] 1
-- error: ShapeMismatch "2 and 3"
added :: [Int] -> Int -> [[Int]]
added is k = scatterWith (+) [[0, 0], [0, 0]] (map (\i -> (i, i)) (drop k is)) is

-- input: [1.0,2.0,4.0] 1
-- error: ShapeMismatch "3 and 2"
layer :: [Double] -> Int -> [Double]
layer xs k = layerNorm 0.1 (drop k xs) xs xs

-- input: [1.0,2.0] 1
-- error: ShapeMismatch "2 and 1"
batch :: [Double] -> Int -> [[[[Double]]]]
batch xs k = batchNorm2d 0.1 xs (drop k xs) xs xs [map (\x -> [[x]]) xs]
