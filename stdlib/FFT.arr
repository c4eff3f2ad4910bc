-- Discrete Fourier transforms of any length, and convolution, with NumPy's conventions. See
-- docs/fft.md.
module FFT (fft, ifft, rfft, irfft, fft2, ifft2, convolve) where

import Arr.Array
import Arr.Base
import Arr.Butterflies (Powers (..), times, unitRoots)
import Arr.Complex
import Arr.Convolution
import Arr.Fourier
import Arr.List

---- Transforms

-- The discrete Fourier transform: element `k` is the sum of `zs ! j * cis (-2 * pi * j * k / n)`.
fft :: RealFloat a => [Complex a] -> [Complex a]
fft zs = dft (nonEmpty zs zs)

-- The inverse of `fft`, which divides by the length.
ifft :: RealFloat a => [Complex a] -> [Complex a]
ifft zs = map (bothParts (* recip (convert (length zs)))) (inverseDft (nonEmpty zs zs))

-- The first `n / 2 + 1` elements of the transform of `n` real numbers. The others are their
-- conjugates.
rfft :: RealFloat a => [a] -> [Complex a]
rfft = withRule ofReals (\_ _ dxs -> firstHalf (fft (map (:+ 0) dxs)))
  where firstHalf zs = build (rawShiftR (length zs) 1 + 1) (at zs)

ofReals :: RealFloat a => [a] -> [Complex a]
ofReals xs = build (nonEmpty xs (half + 1)) element
  where
    (n, half) = (length xs, rawShiftR (length xs) 1)
    -- An even number of them go in pairs, through a transform of half the length.
    zs = dft (build (nonEmpty xs (packedLength n)) packed)
    packed j = if even n then at xs (2 * j) :+ at xs (2 * j + 1) else at xs j :+ 0
    roots = unitRoots Successive n (half + 1)
    element k
      | odd n = realPart (at zs k) :+ (imagPart (at zs k) * convert (k > 0) + 0)
      | otherwise = bothParts (* 0.5) (a + b + overI (times (at roots k) (a - b)))
      where
        a = at zs (if k == half then 0 else k)
        b = conjugate (at zs (if k == 0 then 0 else half - k))

-- `irfft n` is the inverse of `rfft` on `n` numbers. It cuts its argument to `n / 2 + 1` elements,
-- or pads it with zeros.
irfft :: RealFloat a => Int -> [Complex a] -> [a]
irfft n spectrum = build size element
  where
    size = require (n > 0) "EmptyArray: the length {} must be positive" [n] (max 0 n)
    half = rawShiftR size 1
    zs = inverseDft (build (packedLength size) packed)
    given k
      | k >= length spectrum = 0
      | otherwise = let x :+ y = at spectrum k in x :+ (if (k == 0) .|. (2 * k == n) then 0 else y)
    roots = unitRoots Successive size (half + 1)
    packed k
      | odd n = if k <= half then given k else conjugate (given (n - k))
      | otherwise = a + b + timesI (times (conjugate (at roots k)) (a - b))
      where (a, b) = (given k, conjugate (given (half - k)))
    -- A branch would make each part of `zs` lazy.
    element j = x * weight (odd n .|. even j) + y * weight (even n .&. odd j)
      where x :+ y = at zs (if even n then rawShiftR j 1 else j)
    weight counts = if counts then recip (convert n) else 0

packedLength :: Int -> Int
packedLength n = if even n then rawShiftR n 1 else n

-- The transform of a matrix along both axes.
fft2 :: RealFloat a => [[Complex a]] -> [[Complex a]]
fft2 = alongBoth fft

-- The inverse of `fft2`.
ifft2 :: RealFloat a => [[Complex a]] -> [[Complex a]]
ifft2 = alongBoth ifft

alongBoth :: ([a] -> [a]) -> [[a]] -> [[a]]
alongBoth f m = nonEmpty m (nonEmpty across (map f (transpose (map f across))))
  where across = transpose m

---- Convolution

-- The full convolution of two vectors, of length `n + m - 1`. Long ones of floating point go
-- through transforms, whose error is relative to the largest element of the result.
convolve :: Num a => [a] -> [a] -> [a]
convolve xs ys = convolution (nonEmpty xs xs) (nonEmpty ys ys)
