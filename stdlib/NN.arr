-- Layers of neural networks, with PyTorch's meanings. Channels come first, unless a name says otherwise.
module NN
  ( relu, sigmoid, gelu, silu, softmax, logSoftmax, logSumExp
  , layerNorm, instanceNorm1d, batchNorm2d
  , Conv2d (..), conv2dDefaults, conv2d, Conv1d (..), conv1dDefaults, conv1d
  , maxPool2d, avgPool2d
  , conv2dChannelsLast, conv1dChannelsLast, maxPool2dChannelsLast, avgPool2dChannelsLast
  , attention, causalAttention, maskedAttention, crossEntropy, embedding
  , quantize, dequantize, pack4, unpack4
  ) where

import Arr.Array
import Arr.Base
import Arr.Limits
import Arr.List
import Arr.Pullbacks
import Arr.Rank
import Arr.Statistics (addTwo, mean)
import Arr.Tensor

---- Activations. Each takes a number, or an array of any rank.

-- The larger of the value and 0.
relu :: (Elem t e, Num e, Ord e) => t -> t
relu = lift rectify

foreign import prim "rectify" rectify :: (Num a, Ord a) => a -> a

-- The logistic function, `1 / (1 + exp (-x))`.
foreign import prim "sigmoid" sigmoid :: Floating a => a -> a

-- The exact Gaussian error linear unit: `x` times the normal distribution function of `x`.
foreign import prim "gelu" gelu :: Floating a => a -> a

-- `x * sigmoid x`.
foreign import prim "silu" silu :: Floating a => a -> a

---- Probabilities. Subtracting the largest element keeps `exp` from overflowing.

largest :: RealFloat b => (a -> b) -> [a] -> b
largest up = reduceAnyOrder max lowest . map up

-- The exponentials, scaled to sum to 1.
softmax :: RealFloat a => [a] -> [a]
softmax = withRule softShares (\_ ys steps -> zipWith (*) ys (centred ys steps))

-- The steps, less their mean by these weights.
centred :: Num a => [a] -> [a] -> [a]
centred weights steps = map (subtract (dot steps weights)) steps

softShares :: RealFloat a => [a] -> [a]
softShares xs = inFloat shares shares
  where
    shares up = map (\weight -> convert (weight * recip total)) weights
      where
        top = largest up xs
        weights = map (\x -> exp (up x - top)) xs
        total = sum weights

-- `log (sum (exp (xs - top)))`. The weights of 1 are counted apart, or they would swallow small ones.
logOfWeights :: RealFloat b => (a -> b) -> b -> [a] -> b
logOfWeights up top xs = log1p (others + (ties - 1))
  where
    (ties, others) = reduceAnyOrder addTwo (0, 0) (map (weight . subtract top . up) xs)
    weight d = let tie = if d == 0 then 1 else 0 in (tie, exp d - tie)

-- The logarithm of `softmax`.
logSoftmax :: RealFloat a => [a] -> [a]
logSoftmax = withRule logShares (\_ ys -> centred (map exp ys))

logShares :: RealFloat a => [a] -> [a]
logShares xs = inFloat logs logs
  where
    logs up = map (\x -> convert (up x - top - rest)) xs
      where
        top = largest up xs
        rest = logOfWeights up top xs

-- `log (sum (map exp xs))`, without overflow.
logSumExp :: RealFloat a => [a] -> a
logSumExp xs = inFloat total total
  where
    total up = convert (withRule (plain up) (slope up) xs)
    shift up ys = let x = largest up ys in if isInfinite x then 0 else x
    plain up ys = let top = shift up ys in top + logOfWeights up top ys
    -- Not `exp (y - result)`: a large result has lost the digits of `rest`.
    slope up ys _ = dot (map (weight . up) ys) . map up
      where
        top = shift up ys
        rest = logOfWeights up top ys
        weight y = exp (y - top - (if rest == negate infinity then 0 else rest))

---- Normalisation

-- Gives `xs` mean 0 and variance 1. Its rule spares a derivative the steps for extreme numbers.
standardized :: RealFloat a => a -> [a] -> [a]
standardized = curry (fst . withRule (uncurry withScale) rule)
  where
    rule _ (ys, scale) (dEps, dxs) = (zipWith change dxs ys, negate scale * scale * along)
      where
        n = fromIntegral (length ys)
        (level, along) = (sum dxs / n, dot dxs ys / n + 0.5 * scale * dEps)
        change dx y = scale * (dx - level - y * along)

-- The same, and what it multiplied by. The plain statistics serve unless the variance is out of
-- range, or is so small beside the mean that the mean's rounding would show.
withScale :: RealFloat a => a -> [a] -> ([a], a)
withScale eps xs = (map (\x -> mulAdd (mulAdd x factor (negate pivot)) scale shift) xs, factor * scale)
  where
    average f = sum (map f xs) / fromIntegral (length xs)
    centre = average id
    -- Around 0, one pass gives both moments, and their difference loses a bit at most.
    quick = average (^ 2) - centre ^ 2
    spread = (if centre ^ 2 <= quick then quick else average (\x -> (x - centre) ^ 2)) + eps
    isSafe = isNormal (spread * epsilon) .&. ((centre / 1024) ^ 2 < spread)
    (factor, pivot, scale, shift)
      | isSafe = (1, centre, rsqrt spread, negate 0)
      | otherwise = rarely (rescaled eps xs)

-- The same four numbers for any `xs`. `factor` is a power of two that brings the largest to about
-- 1, and the differences from `pivot` give what its rounding lost of the mean.
rescaled :: RealFloat a => a -> [a] -> (a, a, a, a)
rescaled eps xs = (factor, pivot, scale, negate rest * scale)
  where
    n = fromIntegral (length xs)
    (low, high) = reduceAnyOrder wider (highest, lowest) (zip xs xs)
    wider (a, b) (c, d) = (min a c, max b d)
    factor = 2 / binade (max (max (abs low) (abs high)) (sqrt (abs eps)))
    pivot = clamp (low * factor, high * factor) (sum (map (* factor) xs) / n)
    average f = sum (map (\x -> f (x * factor - pivot)) xs) / n
    rest = average id
    variance = max 0 (average (^ 2) - rest ^ 2) + eps * factor * factor
    scale = rsqrt (if eps > 0 then max leastNormal variance else variance)

-- `layerNorm eps gain bias xs` gives `xs` mean 0 and variance 1, then scales and shifts it.
layerNorm :: RealFloat a => a -> [a] -> [a] -> [a] -> [a]
layerNorm eps gain bias xs = inFloat layer layer
  where
    layer up = evenly3 (\x g b -> convert (mulAdd x (up g) (up b))) standard gain bias
      where standard = standardized (up eps) (map up xs)

-- Gives each channel of each sample mean 0 and variance 1.
instanceNorm1d :: RealFloat a => a -> [[[a]]] -> [[[a]]]
instanceNorm1d eps = inFloat channels channels
  where channels up = map (map (map convert . standardized (up eps) . map up))

-- `batchNorm2d eps mean variance gain bias input`, with statistics for each channel.
batchNorm2d :: RealFloat a => a -> [a] -> [a] -> [a] -> [a] -> [[[[a]]]] -> [[[[a]]]]
batchNorm2d eps centres variances gains biases = inFloat images images
  where
    images up = map (\image -> evenly channel image statistics)
      where
        statistics = evenly4 (,,,) centres variances gains biases
        channel plane (c, v, g, bias) =
          map (map (\x -> convert (mulAdd (mulAdd (up x) half centre * far) scale (up bias)))) plane
          where (half, centre, far, scale) = channelFactors (up eps) (up c) (up v) (up g)

-- (x - centre) * gain / sqrt (variance + eps) is (x * half + centre') * far * scale. The two powers
-- of two are 1, unless the difference or the scale could be out of range.
channelFactors :: RealFloat a => a -> a -> a -> a -> (a, a, a, a)
channelFactors eps centre variance gain = (half, negate centre * half, far, gain * (slope / far))
  where
    half = if abs centre < largestPower * epsilon / 2 then 1 else 0.5
    quarter = if isFinite (variance + eps) then 1 else 0.25
    slope = sqrt quarter / half / sqrt (quarter * variance + quarter * eps)
    step = binade (sqrt largestPower * sqrt (sqrt largestPower))
    far | abs (gain * slope) == infinity = step
        | (abs (gain * slope) < leastNormal) .&. (gain /= 0) = recip step
        | otherwise = 1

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

-- The channels, rows and columns of a convolution, which carry its checks.
convolved :: Conv2d -> (Int, Int, Int, Int) -> (Int, Int, Int) -> (Int, Int, Int)
convolved options (filters, depth, kh, kw) (channels, h, w) = (grouped filters, rows, cols)
  where
    Conv2d (sy, sx) ((top, bottom), (left, right)) (dy, dx) g = options
    rows = positions (h +! atLeast 0 top +! atLeast 0 bottom) (reach dy kh) sy
    cols = positions (w +! atLeast 0 left +! atLeast 0 right) (reach dx kw) sx
    reach gap count = atLeast 1 gap *! (atLeast 1 count - 1) +! 1
    grouped = sameSize (depth *! atLeast 1 g) channels . require (rawRem filters g == 0)
      "InvalidOption: {} filters do not divide into {} groups" [filters, g]

-- `conv2d options weights input`. The weights are [out, in / groups, rows, columns], and the
-- input is [batch, in, rows, columns].
conv2d :: Num a => Conv2d -> [[[[a]]]] -> [[[[a]]]] -> [[[[a]]]]
conv2d = atItsType (ofFirst @Double) $ atItsType (ofFirst @Float) convolveFirst

type Convolution a = Conv2d -> Images a -> Images a -> Images a

-- On real numbers, a convolution has a way back of its own.
ofFirst, ofLast :: RealFloat a => Convolution a
ofFirst options weights input =
    withPullback "conv2d" (\(o, w, x) -> convolveFirst o w x) back (options, weights, input)
  where
    back (o, w, x) changes = (o, permute [3, 2, 0, 1] dw, permute [0, 3, 1, 2] dx)
      where (_, dw, dx) = pullback (o, permute [2, 3, 1, 0] w, toLast x) (toLast (materialize changes))
    toLast = permute [0, 2, 3, 1]
ofLast options weights input =
  withPullback "conv2dChannelsLast" (\(o, w, x) -> convolveLast o w x) pullback (options, weights, input)

pullback :: RealFloat a => (Conv2d, Images a, Images a) -> Images a -> (Conv2d, Images a, Images a)
pullback (options@(Conv2d s p d g), weights, input) changes = (options, dw, dx)
  where (dw, dx) = convolutionPullback s p d (max 1 g) weights input changes

convolveFirst :: Num a => Convolution a
convolveFirst options@(Conv2d (sy, sx) ((top, bottom), (left, right)) (dy, dx) g) weights input =
  tabulate [batch, outs, rows, cols] output
  where
    [filters, depth, kh, kw] = shape weights
    [batch, channels, h, w] = shape input
    (outs, rows, cols) = convolved options (filters, depth, kh, kw) (channels, h, w)
    output [n, o, y, x] = inFloat total total
      where
        total up = convert (wrappingSum (build depth (channel up)))
        channel up c = wrappingSum (build kh (\i -> dot (taps up c i) (pixels up c i)))
        first = if g == 1 then 0 else rawQuot o (rawQuot filters g) * depth
        taps up c i = build kw (\j -> up (elementAt weights [o, c, i, j]))
        pixels up c i = build kw $ \j ->
          up (pixel (first + c) (y * sy + i * dy - top) (x * sx + j * dx - left))
        pixel c r s
          | (top + bottom == 0 || inside r h) .&. (left + right == 0 || inside s w) = elementAt input [n, c, r, s]
          | otherwise = 0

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
maxPool2d = atItsType (ofReals @Double) $ atItsType (ofReals @Float) largest
  where
    largest :: Ord b => (Int, Int) -> (Int, Int) -> [[[[b]]]] -> [[[[b]]]]
    largest = pool (maximum . map maximum)
    ofReals :: RealFloat b => (Int, Int) -> (Int, Int) -> [[[[b]]]] -> [[[[b]]]]
    ofReals window steps input = withPullback "maxPool2d" (\(k, s, x) -> largest k s x)
      (\(k, s, x) changes -> (k, s, maxPoolPullback k s x changes)) (window, steps, input)

-- `avgPool2d window stride input`: the average of each window.
avgPool2d :: Fractional a => (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
avgPool2d = pool (mean . concat)

---- Channels last. Images are [batch, rows, columns, channels], in and out.

-- `conv2d`, with weights that are [rows, columns, in / groups, out].
conv2dChannelsLast :: Num a => Conv2d -> [[[[a]]]] -> [[[[a]]]] -> [[[[a]]]]
conv2dChannelsLast = atItsType (ofLast @Double) $ atItsType (ofLast @Float) convolveLast

convolveLast :: Num a => Convolution a
convolveLast options@(Conv2d (sy, sx) ((top, bottom), (left, right)) (dy, dx) g) weights input
  | (g > 1) .&. (depth == 1) .&. (filters == g) = inFloat depthwise depthwise
  | g > 1 = images (\[n, y, x, o] -> elementAt byGroup [rawQuot o share, n, y, x, rawRem o share])
  | (kw == 1) .&. isUnpadded = whole (\_ -> elementAt input)
  | otherwise = whole padded
  where
    [kh, kw, depth, outs] = shape weights
    [batch, h, w, channels] = shape input
    (filters, rows, cols) = convolved options (outs, depth, kh, kw) (channels, h, w)
    images = tabulate [batch, rows, cols, filters]
    -- It is stored, because a pooling that took it in would come between the loops of its tiles.
    whole source = materialize (images (\[n, y, x, o] -> output source 0 n y x o))
    share = rawQuot filters (max 1 g)
    isUnpadded = top + bottom + left + right == 0
    pixel n r s c = if inside r h .&. inside s w then elementAt input [n, r, s, c] else 0

    -- A copy of each group, with its padding. There a row of a window is one run in memory, with
    -- the length of a row of the weights, so the two inner sums become one.
    copies = materialize $ build (filters `seq` rows `seq` cols `seq` max 1 g) $ \k ->
      tabulate [batch, max 0 (h + top + bottom), max 0 (w + left + right), depth]
        (\[n, r, s, c] -> pixel n (r - top) (s - left) (k * depth + c)) `asTypeOf` input
    padded k = elementAt (at copies k)
    byGroup = materialize $ build (max 1 g) $ \k -> tabulate [batch, rows, cols, share]
      (\[n, y, x, o] -> output padded k n y x (k * share + o)) `asTypeOf` input
    output source k n y x o = inFloat total total
      where
        total up = convert $ over kh $ \i -> over kw $ \j -> over depth $ \c ->
          up (source k [n, y * sy + i * dy, x * sx + j * dx, c]) * up (elementAt weights [i, j, c, o])

    -- With a filter for each channel there is no product of matrices, and the cost of the short
    -- loops shows. So the usual window has its size written out, and any other is added in order.
    depthwise up
      | (kh == 3) .&. (kw == 3) = each (\tap -> over 3 (\i -> over 3 (uncurry (*) . tap i)))
      | otherwise = each (\tap -> along kh (\i -> along kw (uncurry mulAdd . tap i)) 0)
      where
        along count step start = foldl' (flip step) start (build count id)
        each total = images $ \[n, y, x, c] -> convert $ total $ \i j ->
          ( up (pixel n (y * sy + i * dy - top) (x * sx + j * dx - left) c)
          , up (elementAt weights [i, j, 0, c]) )

-- `conv1d`, with weights that are [length, in / groups, out], on [batch, length, channels].
conv1dChannelsLast :: Num a => Conv1d -> [[[a]]] -> [[[a]]] -> [[[a]]]
conv1dChannelsLast (Conv1d s p d g) weights =
  map head . conv2dChannelsLast options (replicate 1 weights) . map (replicate 1)
  where options = Conv2d (1, s) ((0, 0), p) (1, d) g

channelsLast :: ([[[[a]]]] -> [[[[a]]]]) -> [[[[a]]]] -> [[[[a]]]]
channelsLast pooling = permute [0, 2, 3, 1] . pooling . permute [0, 3, 1, 2]

-- `maxPool2d` of such images.
maxPool2dChannelsLast :: Ord a => (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
maxPool2dChannelsLast window = channelsLast . maxPool2d window

-- `avgPool2d` of such images.
avgPool2dChannelsLast :: Fractional a => (Int, Int) -> (Int, Int) -> [[[[a]]]] -> [[[[a]]]]
avgPool2dChannelsLast window = channelsLast . avgPool2d window

---- Attention. These take one head, with a row for each token. For more, use `zipWith3`.

-- `attention queries keys values` gives each query a mean of the values. The weights are the
-- `softmax` of its dot products with the keys, over the square root of their width.
attention :: RealFloat a => [[a]] -> [[a]] -> [[a]] -> [[a]]
attention = attend (\_ _ -> True)

-- `attention` in which query `i` sees only the keys up to `i`.
causalAttention :: RealFloat a => [[a]] -> [[a]] -> [[a]] -> [[a]]
causalAttention queries keys values
  | isOnGpu queries = attend (>=) queries keys values
  | otherwise = build n (\i -> at (at blocks (rawQuot i height)) (rawRem i height))
  where
    -- A block of queries skips the keys that none of them sees. The last one repeats a row to fill it.
    n = areHeads queries keys values (length queries)
    count = min 16 (rawQuot (n + 47) 48)
    height = max 1 (rawQuot (n + count - 1) (max 1 count))
    blocks = materialize (build count (block . (* height)))
    block first = attend (\i j -> j <= first + i) own (seen keys) (seen values)
      where
        own = build height (\i -> at queries (min (n - 1) (first + i)))
        seen = take (first + height)

-- `maskedAttention mask queries keys values`, in which query `i` sees key `j` if `mask ! (i, j)`.
-- A query that sees none gives zeros.
maskedAttention :: RealFloat a => [[Bool]] -> [[a]] -> [[a]] -> [[a]] -> [[a]]
maskedAttention mask queries keys = attend (at . at mask) (fitting queries) (fitting keys)
  where
    fitting rows = section 0 (fits (length rows)) rows
    fits = sameSize (length mask) (length queries) . sameSize (columns mask) (length keys)

areHeads :: [[a]] -> [[a]] -> [[a]] -> b -> b
areHeads queries keys values =
  sameSize (columns queries) (columns keys) . sameSize (length keys) (length values)

foreign import prim "stopGradient" constant :: a -> a

attend :: RealFloat a => (Int -> Int -> Bool) -> [[a]] -> [[a]] -> [[a]] -> [[a]]
attend sees queries keys values = inFloat rows rows
  where
    rows up = map (map convert) (matmul (imap shares matches) (wide values))
      where
        matches = matmul (wide queries) (transpose (wide keys))
        wide = map (map up)
        scale = rsqrt (fromIntegral (max 1 (columns keys)))
        shares i products = map (* share) weights
          where
            -- With `seq`, the mask does not come between the loops of the product.
            scores = imap (\j x -> x `seq` if sees i j then x * scale else negate infinity) products
            top = constant (largest id scores)
            -- `exp` is spared the hidden keys, which would take its slow path.
            weight x = let isHidden = x == negate infinity in
              exp (if isHidden then 0 else x - top) * (if isHidden then 0 else 1)
            weights = map weight scores
            share = recip (sum weights + (if top == negate infinity then 1 else 0))

---- Classes and tokens

-- `crossEntropy logits targets` is the mean over the rows of minus `logSoftmax` at the target
-- class. Rows whose target is -100 do not count.
crossEntropy :: (RealFloat a, Integral i) => [[a]] -> [i] -> a
crossEntropy logits targets = inFloat average average
  where
    counts target = (convert target :: Double) /= -100
    count = sum (map (convert . counts) targets) :: Int
    average up = convert (sum (evenly (loss up) logits targets) / convert count)
    -- Every row is computed, so that no test comes between the loops of a product before it.
    loss up row target = let x = surprise (map up row, if counts target then target else 0) in
      x `seq` if counts target then x else 0

surprise :: (RealFloat a, Integral i) => ([a], i) -> a
surprise = withRule (\(row, k) -> negate (logShares row ! k)) slope
  where slope (row, k) _ (steps, _) = dot steps (imap (\j p -> p - convert (j == convert k)) (softmax row))

-- `embedding table tokens` is the table's row for each token. For a batch, use `map`.
embedding :: Integral i => [[a]] -> [i] -> [[a]]
embedding table tokens = gather tokens table

---- Quantisation

-- `quantize scale zeroPoint x` is `round (x / scale) + zeroPoint`, saturating.
quantize :: (RealFrac a, Integral q) => a -> Int -> a -> q
quantize scale zeroPoint x = truncate (inFloat steps steps + fromIntegral zeroPoint)
  where steps up = convert (fround (up x / up scale)) :: Double

-- `dequantize scale zeroPoint q` is `(q - zeroPoint) * scale`.
foreign import prim "dequantize" dequantize :: (Fractional a, Integral q) => a -> Int -> q -> a

-- Two 4-bit values to a byte, the first in the low half. An odd one out is followed by 0.
pack4 :: [Word8] -> [Word8]
pack4 xs = build (rawQuot (length xs +! 1) 2) (\i -> nibble (2 * i) .|. nibble (2 * i + 1) `shiftL` 4)
  where nibble i = if i < length xs then at xs i .&. 15 else 0

-- The two 4-bit values of each byte, the low half first.
unpack4 :: [Word8] -> [Word8]
unpack4 bytes = build (2 *! length bytes) (\i -> at bytes (rawQuot i 2) `shiftR` (4 * rawRem i 2) .&. 15)
