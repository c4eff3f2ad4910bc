-- For the library alone: the convolution of two vectors that are not empty.
module Arr.Convolution (convolution) where

import Arr.Array
import Arr.Base
import Arr.Butterflies (times)
import Arr.Complex
import Arr.Fourier
import Arr.Limits

convolution :: Num a => [a] -> [a] -> [a]
convolution xs ys = build (max 0 (length xs +! length ys - 1)) (at (method long short))
  where
    (long, short) = if length xs >= length ys then (xs, ys) else (ys, xs)
    method = atItsType (ofReals @Double) $ atItsType (ofReals @Float)
      $ atItsType (ofComplex @Double) $ atItsType (ofComplex @Float) bySums

bySums :: Num a => [a] -> [a] -> [a]
bySums = curry (compiledOnce "bySums" sums)
  where
    sums (xs, kernel) =
        build (length xs + length kernel - 1) (wrappingSum . build (length kernel) . term)
      where term i j = if i >= j && i - j < length xs then at kernel j * at xs (i - j) else 0

-- Two blocks of real numbers share one transform, as its real and imaginary parts.
ofReals :: RealFloat a => [a] -> [a] -> [a]
ofReals = choice 80 abs (byBlocks 2 (\block -> block 0 :+ block 1) part (:+ 0))
  where part k (x :+ y) = if k == 0 then x else y

ofComplex :: RealFloat a => [Complex a] -> [Complex a] -> [Complex a]
ofComplex = choice 32 (\(x :+ y) -> abs x + abs y) (byBlocks 1 ($ 0) (const id) id)

-- A transform would spread a NaN or an overflow to elements that the sums keep it from.
choice :: (Num e, RealFloat a) => Int -> (e -> a) -> ([e] -> [e] -> [e]) -> [e] -> [e] -> [e]
choice most size quickly xs kernel
  | length kernel > most && length xs > 4 * most = compiledOnce "byBlocks" carefully (xs, kernel)
  | otherwise = bySums xs kernel
  where
    carefully (us, vs) = if isFinite (bound us vs) then quickly us vs else bySums us vs
    bound us vs = sum (map size us) * sum (map size vs) * convert (16 * length vs)

-- Overlapping blocks are convolved cyclically, and the part of each that has wrapped round is
-- dropped. A row of the transform holds `count` blocks, which `pack` puts in and `unpack` takes
-- out.
byBlocks :: (Num e, RealFloat a)
  => Int -> ((Int -> e) -> Complex a) -> (Int -> Complex a -> e) -> (e -> Complex a)
  -> [e] -> [e] -> [e]
byBlocks count pack unpack widen xs kernel = build total element
  where
    overlap = length kernel - 1
    total = length xs + overlap
    size = quickLength (min (rawQuot total count + 1 + overlap) (max 1024 (4 * overlap)))
    stride = size - overlap
    rows = max 1 (rawQuot (total - 1) (count * stride) + 1)
    -- The kernel is the last row. With its parts exchanged, a transform is its own inverse.
    spectra = dftOfRows (build (rows + 1) (build size . given))
    given r j
      | r == rows = widen (padded kernel j)
      | otherwise = pack (\k -> padded xs ((r * count + k) * stride + j - overlap))
    padded vs i = if i >= 0 && i < length vs then at vs i else 0
    products = dftOfRows (build rows (\r -> build size (\j -> product r j)))
    product r j = exchange (scaled (times (at (at spectra r) j) (at (at spectra rows) j)))
    scaled = bothParts (* recip (convert size))
    element i = unpack (block - r * count) (exchange (at (at products r) j))
      where
        j = i - block * stride + overlap
        block = rawQuot i stride
        r = rawQuot block count
