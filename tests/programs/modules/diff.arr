import Diff
import NN

data Model = Model { weights :: [Double], used :: Int }

-- input: [1,2,3] 2
-- output: ([2,4,0],0)
ofRecord :: [Double] -> Int -> ([Double], Int)
ofRecord ws k = (weights g, used g)
  where g = grad (\m -> sum (map (^ 2) (take (used m) (weights m)))) (Model ws k)

-- Each level has its own variable.
-- input: 3
-- output: (6,1,24)
nested :: Double -> (Double, Double, Double)
nested a = (grad (\x -> grad (\y -> x * y * y) x / 2) a, grad (\x -> x * snd (jvp (+ x) 5 1)) a, grad (grad (grad (grad (^ 4)))) a)

-- input: [9,0,-4]
-- output: ([0.5,0,0],[0.5,0,0])
unused :: [Double] -> ([Double], [Double])
unused xs = (grad (sum . map (\x -> if x > 0 then 3 * sqrt x else 0)) xs, grad (\v -> 3 * head (sqrt v)) xs)

-- A row of NaNs that is masked afterwards, in a contraction.
-- input: [[1,2],[3,4]]
-- output: [[1,1],[2,2]]
masked :: [[Double]] -> [[Double]]
masked = grad (\w -> sum (head (materialize (matmul [[1, 2], [nan, infinity]] w))))

-- input: [2,5,5,0]
-- output: ([0,0.5,0.5,0],[0,0,0,50],[1,1,1,0])
corners :: [Double] -> ([Double], [Double], [Double])
corners xs = (grad maximum xs, grad product xs, grad (sum . relu) xs)

-- input: 40
-- output: (4.248354255291589e-18,7.219405551381661e-35)
-- tolerance: 1e-13
saturated :: Double -> (Double, Double)
saturated x = (grad sigmoid x, grad tanh x)

-- input: [1,2]
-- output: ([[2,1],[0,4],[1,0]],[[4,2],[2,0]])
matrices :: [Double] -> ([[Double]], [[Double]])
matrices xs = (jacobian (\[a, b] -> [a * b, b * b, a]) xs, hessian (\[a, b] -> a * a * b) xs)

-- input: 1.5
-- output: 6.75
narrow :: Half -> Half
narrow = grad (\x -> x * x * x)

-- A rule may use a function that has one, and `f` may depend on other variables.
-- input: [1,3] 2
-- output: ([2,2],4)
ruled :: [Double] -> Double -> ([Double], Double)
ruled xs k = grad (\(v, c) -> customJvp (\u -> c * sum u) (\_ steps -> 4 * mean steps) v) (xs, k)

-- input: 3
-- output: 3
stopped :: Double -> Double
stopped = grad (\x -> x * stopGradient x)

-- The check has nothing to do with the gradient's own arithmetic.
-- input: 2 0
-- error: DivideByZero
failing :: Double -> Int -> Double
failing a k = grad (\x -> x + fromIntegral (1 `div` k)) a

-- With no element, nothing needs the largest.
-- input: []
-- output: []
nothingToShift :: [Double] -> [Double]
nothingToShift = grad (\xs -> sum (map (\x -> (x - maximum xs) ^ 2) xs))

-- The first step of a scan reads no element.
-- input: [[1,2],[3,4]] []
-- output: [[1,1],[1,1]]
noSteps :: [[Double]] -> [Int] -> [[Double]]
noSteps m is = grad (sum . flatten . (\a -> scanl (\b i -> update i (if b ! (i, 0) > 2 then [0, 0] else [1, 1]) b) a is)) m

-- rejected: NoDerivative bits
import Diff
main = grad (castWord64ToDouble . (+ 1) . castDoubleToWord64) 1

-- rejected: NoDerivative bits
import Diff
main = grad (sum . map castWord64ToDouble . reverse . map castDoubleToWord64) [1, 2]

-- The product of the others may be in range where a running product is not.
-- input: [1e200,1e200,1e-200,1e-200]
-- output: [1e-200,1e-200,1e200,1e200]
-- input: [1e200,1e200,0,1e-200,1e-200]
-- output: [0,0,1,0,0]
-- input: [1e300,1e300,1e-100]
-- output: [1e200,1e200,infinity]
-- tolerance: 1e-14
othersProduct :: [Double] -> [Double]
othersProduct = grad product

-- input: [[1e200,2],[1e200,0],[1e-200,3],[1e-200,4]]
-- output: [[1e-200,0],[1e-200,24],[1e200,0],[1e200,0]]
-- tolerance: 1e-14
columnsProduct :: [[Double]] -> [[Double]]
columnsProduct = grad (sum . product)

-- input: [2,3,5]
-- output: [[0,5,3],[5,0,2],[3,2,0]]
pairsLeftOut :: [Double] -> [[Double]]
pairsLeftOut = hessian product

-- A gradient keeps each tag, and an unused payload has no part in it.
-- output: ([6,0,-1],2)
throughSums = (map (fromMaybe (-1)) (grad loss [Just 3, Just (-2), Nothing]), snd (jvp root 4 8))
  where
    loss ms = sum [if x > 0 then x * x else 0 | Just x <- ms] :: Double
    root x = either id sqrt (if x < 0 then Left 0 else Right x) :: Double
