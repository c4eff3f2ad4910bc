-- The NN and Random modules. The values are NumPy's and SciPy's.
import NN
import qualified Random as R

ramp :: Int -> [Double]
ramp n = generate n (\i -> fromIntegral (i * 5 `mod` 13 - 6) / 2)

image :: Int -> Int -> Int -> Int -> [[[[Double]]]]
image n c h w = reshape [n, c, h, w] (ramp (n * c * h * w))

-- tolerance: 1e-14
-- input: [[-1000,-3,0.5],[2,30,1000]]
-- output: ([[0.0,0.0,0.5],[2.0,30.0,1000.0]],[[0.0,0.04742587317756678,0.6224593312018546],
--   [0.8807970779778823,0.9999999999999065,1.0]],[[-0.0,-0.00404969409489028,0.34573123063700656],
--   [1.9544997361036416,30.0,1000.0]],[[-0.0,-0.14227761953270035,0.3112296656009273],
--   [1.7615941559557646,29.999999999997197,1000.0]],0.0)
activations :: [[Double]] -> ([[Double]], [[Double]], [[Double]], [[Double]], Double)
activations m = (relu m, sigmoid m, gelu m, silu m, relu (m ! 0 ! 0))

-- tolerance: 1e-13
-- input: [1,2,3]
-- output: ([0.09003057317038046,0.24472847105479764,0.6652409557748218],[-2.4076059644443806,
--   -1.4076059644443804,-0.4076059644443804],3.40760596444438)
-- input: [1000,1001,-infinity]
-- output: ([0.2689414213699951,0.7310585786300049,0.0],[-1.3132616875182228,-0.31326168751822286,
--   -infinity],1001.3132616875182)
-- input: []
-- output: ([],[],-infinity)
probabilities :: [Double] -> ([Double], [Double], Double)
probabilities xs = (softmax xs, logSoftmax xs, logSumExp xs)

-- tolerance: 1e-13
-- input: [1,2,4] [1,2,3] [0,1,0]
-- output: [-1.0690415314502977,0.46547923427485094,4.008905742938616]
-- input: [5,5] [1,1] [2,3]
-- output: [2.0,3.0]
-- input: [1,2,4] [1,2] [0,1,0]
-- error: ShapeMismatch 3 2
layers :: [Double] -> [Double] -> [Double] -> [Double]
layers xs gain bias = layerNorm 1e-5 gain bias xs

-- tolerance: 1e-13
-- input: [1,2]
-- output: ([[[-1.210307295689818,0.0,1.210307295689818]],[[-1.210307295689818,0.0,
--   1.210307295689818]]],[[[[-3.650918386598359,-1.1815943949743846,1.2877295966495896]],
--   [[5.863977794943223,2.6364916731037082,-0.5909944487358056]]],[[[-1.6754591932991794,
--   0.7938647983247948,-3.1570535882735644]],[[3.281988897471611,0.054502775632097156,
--   5.21848057057532]]]])
-- input: [1,2,3]
-- error: ShapeMismatch 2 3
normalisations :: [Double] -> ([[[Double]]], [[[[Double]]]])
normalisations centre = (instanceNorm1d 0.1 (head x), batchNorm2d 0.1 centre [4, 0.5] [2, -1] [0.3, 0.7] x)
  where x = image 2 2 1 3

-- input: (1,1) ((0,0),(0,0)) (1,1) 1
-- output: [[[[-3.75,-9.0,5.25],[-23.5,-9.25,5.0],[8.75,-9.5,21.0]],[[-5.5,20.75,-8.25],[-36.75,
--   31.75,-7.0],[-16.0,20.0,-12.25]]]]
-- input: (2,3) ((1,0),(2,1)) (1,1) 2
-- output: [[[[-11.25,-7.75],[10.25,-15.75]],[[-6.5,4.5],[2.75,6.5]]]]
-- input: (1,2) ((0,3),(0,0)) (3,2) 2
-- output: [[[[5.25],[-6.5],[-4.75],[-3.0]],[[-21.25],[-5.0],[14.0],[-6.0]]]]
-- input: (0,1) ((0,0),(0,0)) (1,1) 1
-- error: InvalidOption 0
-- input: (1,1) ((-1,0),(0,0)) (1,1) 1
-- error: InvalidOption -1
-- input: (1,1) ((0,0),(0,0)) (1,3) 1
-- error: ShapeMismatch 7 5
-- input: (1,1) ((0,0),(0,0)) (1,1) 4
-- error: InvalidOption 2 4
convolution :: (Int, Int) -> ((Int, Int), (Int, Int)) -> (Int, Int) -> Int -> [[[[Double]]]]
convolution s p d g = conv2d options (image 2 (4 `div` g) 2 3) (image 1 4 4 5) + 0
  where options = conv2dDefaults { stride = s, padding = p, dilation = d, groups = g }

-- input: [[[1,2]],[[0,-1]]] [[[1,2,3,4,5],[5,3,1,0,2]]]
-- output: [[[4,10,4],[-3,0,0]]]
-- input: [[[1,2]],[[0,-1]]] [[[1,2,3,4,5]]]
-- error: ShapeMismatch 2 1
convolutionInOneDimension :: [[[Int32]]] -> [[[Int32]]] -> [[[Int32]]]
convolutionInOneDimension = conv1d conv1dDefaults { stride1 = 2, padding1 = (1, 2), dilation1 = 2, groups1 = 2 }

-- tolerance: 1e-15
-- input: (2,2) (2,2)
-- output: ([[[[3.0,2.0],[2.5,3.0]],[[1.5,2.5],[3.0,1.5]]]],[[[[-0.375,-0.25],[0.25,0.375]],[[-0.75,
--   1.0],[1.5,0.0]]]])
-- input: (4,1) (1,3)
-- output: ([[[[3.0,3.0]],[[1.5,2.5]]]],[[[[1.125,-1.125]],[[0.75,1.75]]]])
-- input: (5,1) (1,1)
-- error: ShapeMismatch 5 4
-- input: (0,1) (1,1)
-- error: InvalidOption 0
pooling :: (Int, Int) -> (Int, Int) -> ([[[[Double]]]], [[[[Double]]]])
pooling window step = (maxPool2d window step x, avgPool2d window step x)
  where x = image 1 2 4 5

-- input: [-100,-1.25,0.25,0.75,63,1e30]
-- output: ([-128,1,3,5,127,127],[0,126,128,130,254,255],[-65.5,-1.0,0.0,1.0,62.0,62.0])
quantising :: [Float] -> ([Int8], [Word8], [Float])
quantising xs = (qs, map (quantize 0.5 128) xs, map (dequantize 0.5 3) qs)
  where qs = map (quantize 0.5 3) xs :: [Int8]

-- input: [1,2,15,0]
-- output: ([33,15],[1,2,15,0])
-- input: []
-- output: ([],[])
nibbles :: [Word8] -> ([Word8], [Word8])
nibbles xs = (pack4 xs, unpack4 (pack4 xs))

-- input: 0
-- output: [0.8805201978886142]
-- input: 1
-- error: NegativeSize -1
-- The first block of Philox-4x32-10 for a zero key and counter, as Random123 publishes it.
knownRandomNumber :: Int -> [Double]
knownRandomNumber seed = R.uniform seed (1 - 2 * seed)

-- skip: interpreter
-- input: 7
-- output: [True,True,True,True,True,True,True]
randomNumbersHaveTheirDistributions :: Int -> [Bool]
randomNumbersHaveTheirDistributions seed =
  [ minimum u >= 0 && maximum u < 1, near 0.5 (mean u), near 0 (mean z), near 1 (mean (z * z))
  , near 0 (mean (u * z)), take 9 u == R.uniform seed 9, take 9 u /= R.uniform (seed + 1) 9 ]
  where
    u = R.uniform seed 400000 :: [Float]
    z = R.normal seed 400000 :: [Float]
    near :: Float -> Float -> Bool
    near a b = abs (a - b) < 0.01
