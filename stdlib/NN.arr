-- Layers of neural networks at inference, with PyTorch's meanings and its channels-first axes.
module NN
  ( relu, sigmoid, gelu, silu, softmax, logSoftmax, logSumExp
  , layerNorm, instanceNorm1d, batchNorm2d
  , Conv2d (..), conv2dDefaults, conv2d, Conv1d (..), conv1dDefaults, conv1d
  , maxPool2d, avgPool2d, quantize, dequantize, pack4, unpack4
  ) where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Rank
import Arr.Statistics
import Arr.Tensor

---- Activations. Each takes a number, or an array of any rank.

-- The larger of the value and 0.
relu :: (Elem t e, Num e, Ord e) => t -> t
relu = lift (max 0)

-- The logistic function, `1 / (1 + exp (-x))`.
sigmoid :: Floating a => a -> a
sigmoid x = 1 / (1 + exp (negate x))

-- The exact Gaussian error linear unit: `x` times the normal distribution function of `x`.
gelu :: Floating a => a -> a
gelu x = 0.5 * x * erfc (x * negate 0.70710678118654752440)

-- `x * sigmoid x`.
silu :: Floating a => a -> a
silu x = x / (1 + exp (negate x))

---- Probabilities. Subtracting the largest element keeps `exp` from overflowing.

largest :: RealFloat a => [a] -> a
largest = reduceAnyOrder max lowest

-- The exponentials, scaled to sum to 1.
softmax :: RealFloat a => [a] -> [a]
softmax xs = map (* recip (sum weights)) weights
  where
    top = largest xs
    weights = map (\x -> exp (x - top)) xs

-- The logarithm of `softmax`.
logSoftmax :: RealFloat a => [a] -> [a]
logSoftmax xs = map (\x -> x - top - rest) xs
  where
    top = largest xs
    rest = log (sum (map (\x -> exp (x - top)) xs))

-- `log (sum (map exp xs))`, without overflow.
logSumExp :: RealFloat a => [a] -> a
logSumExp xs = top + log (sum (map (\x -> exp (x - top)) xs))
  where top = let x = largest xs in if isInfinite x then 0 else x

---- Normalisation

standardize :: RealFloat a => a -> [a] -> [a]
standardize eps xs = map (\x -> (x - centre) * scale) xs
  where
    centre = mean xs
    scale = rsqrt (mean (map (\x -> (x - centre) ^ 2) xs) + eps)

-- `layerNorm eps gain bias xs` gives `xs` mean 0 and variance 1, then scales and shifts it.
layerNorm :: RealFloat a => a -> [a] -> [a] -> [a] -> [a]
layerNorm eps gain bias xs = zipWith3 (\x g b -> x * g + b) (standardize eps xs) gain bias

-- Gives each channel of each sample mean 0 and variance 1.
instanceNorm1d :: RealFloat a => a -> [[[a]]] -> [[[a]]]
instanceNorm1d eps = map (map (standardize eps))

-- `batchNorm2d eps mean variance gain bias input`, with statistics for each channel.
batchNorm2d :: RealFloat a => a -> [a] -> [a] -> [a] -> [a] -> [[[[a]]]] -> [[[[a]]]]
batchNorm2d eps centres variances gains biases = map (\image -> zipWith channel image statistics)
  where
    statistics = zip4 centres variances gains biases
    channel plane (centre, variance, gain, bias) =
      let scale = gain * rsqrt (variance + eps) in map (map (\x -> (x - centre) * scale + bias)) plane

---- Convolution and pooling

-- The options of `conv2d`. Pairs are (rows, columns); padding is ((top, bottom), (left, right)).
data Conv2d = Conv2d
  { stride :: (Int, Int)
  , padding :: ((Int, Int), (Int, Int))
  , dilation :: (Int, Int)
  , groups :: Int
  } deriving (Eq, Show)

-- Stride 1, no padding, no dilation, one group.
conv2dDefaults :: Conv2d
conv2dDefaults = Conv2d (1, 1) ((0, 0), (0, 0)) (1, 1) 1

-- The options of `conv1d`.
data Conv1d = Conv1d { stride1 :: Int, padding1 :: (Int, Int), dilation1 :: Int, groups1 :: Int }
  deriving (Eq, Show)

-- Stride 1, no padding, no dilation, one group.
conv1dDefaults :: Conv1d
conv1dDefaults = Conv1d 1 (0, 0) 1 1

atLeast :: Int -> Int -> Int
atLeast least n = require (n >= least)
  "InvalidOption: a size or an option is {}, and must be at least {}" [n, least] (max least n)

-- How many windows of `width` elements, `step` apart, fit in `size`.
positions :: Int -> Int -> Int -> Int
positions size width step = require (width <= size)
  "ShapeMismatch: a window of {} does not fit in a size of {}" [width, size]
  (rawQuot (max 0 (size - width)) (atLeast 1 step) + 1)

-- `conv2d options weights input`. The weights are [out, in / groups, rows, columns], and the
-- input is [batch, in, rows, columns].
conv2d :: Num a => Conv2d -> [[[[a]]]] -> [[[[a]]]] -> [[[[a]]]]
conv2d (Conv2d (sy, sx) ((top, bottom), (left, right)) (dy, dx) g) weights input =
  tabulate [batch, grouped filters, rows, cols] output
  where
    [filters, depth, kh, kw] = shape weights
    [batch, channels, h, w] = shape input
    rows = positions (h + atLeast 0 top + atLeast 0 bottom) (atLeast 1 dy * (atLeast 1 kh - 1) + 1) sy
    cols = positions (w + atLeast 0 left + atLeast 0 right) (atLeast 1 dx * (atLeast 1 kw - 1) + 1) sx
    grouped = sameSize (depth * atLeast 1 g) channels . require (rawRem filters g == 0)
      "InvalidOption: {} filters do not divide into {} groups" [filters, g]
    output [n, o, y, x] = sum (build depth (\c -> sum (build kh (\i -> dot (taps c i) (pixels c i)))))
      where
        first = if g == 1 then 0 else rawQuot o (rawQuot filters g) * depth
        taps c i = build kw (\j -> elementAt weights [o, c, i, j])
        pixels c i = build kw (\j -> pixel (first + c) (y * sy + i * dy - top) (x * sx + j * dx - left))
        pixel c r s
          | (top + bottom == 0 || inside r h) .&. (left + right == 0 || inside s w) = elementAt input [n, c, r, s]
          | otherwise = 0
    inside i size = (0 <= i) .&. (i < size)

-- `conv1d options weights input`. The weights are [out, in / groups, length], and the input is
-- [batch, in, length].
conv1d :: Num a => Conv1d -> [[[a]]] -> [[[a]]] -> [[[a]]]
conv1d (Conv1d s p d g) weights input = map (map head) (conv2d options (asRows weights) (asRows input))
  where
    options = Conv2d (1, s) ((0, 0), p) (1, d) g
    asRows = map (map (replicate 1))

pool :: ([[a]] -> a) -> (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
pool combine (kh, kw) (sy, sx) input = tabulate [batch, channels, rows, cols] output
  where
    [batch, channels, h, w] = shape input
    (rows, cols) = (positions h (atLeast 1 kh) sy, positions w (atLeast 1 kw) sx)
    output [n, c, y, x] = combine $ build (max 0 kh) $ \i -> build (max 0 kw) $ \j ->
      elementAt input [n, c, y * sy + i, x * sx + j]

-- `maxPool2d window stride input`: the largest value in each window.
maxPool2d :: Ord a => (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
maxPool2d = pool (maximum . map maximum)

-- `avgPool2d window stride input`: the average of each window.
avgPool2d :: Fractional a => (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
avgPool2d (kh, kw) = pool (\window -> sum (map sum window) / fromIntegral (kh * kw)) (kh, kw)

---- Quantisation

-- `quantize scale zeroPoint x` is `round (x / scale) + zeroPoint`, saturating.
quantize :: (RealFrac a, Integral q) => a -> Int -> a -> q
quantize scale zeroPoint x = truncate (convert (fround (x / scale)) + fromIntegral zeroPoint :: Double)

-- `dequantize scale zeroPoint q` is `(q - zeroPoint) * scale`.
dequantize :: (Fractional a, Integral q) => a -> Int -> q -> a
dequantize scale zeroPoint q = fromIntegral (fromIntegral q - zeroPoint) * scale

-- Two 4-bit values to a byte, the first in the low half. An odd one out is followed by 0.
pack4 :: [Word8] -> [Word8]
pack4 xs = build (rawQuot (length xs + 1) 2) (\i -> nibble (2 * i) .|. nibble (2 * i + 1) `shiftL` 4)
  where nibble i = if i < length xs then at xs i .&. 15 else 0

-- The two 4-bit values of each byte, the low half first.
unpack4 :: [Word8] -> [Word8]
unpack4 bytes = build (2 * length bytes) (\i -> at bytes (rawQuot i 2) `shiftR` (4 * rawRem i 2) .&. 15)
