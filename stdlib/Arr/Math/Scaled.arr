-- Numbers whose exponent is kept apart, so that nothing overflows or underflows before the end,
-- and the rare cases of complex arithmetic that need them.
module Arr.Math.Scaled where

import Arr.Base
import Arr.Limits
import Arr.Math.Coefficients
import Arr.Math.Exponential
import Arr.Math.Format
import Arr.Math.Wide

-- (k, m) is 2^k * m, for a whole k.
type Scaled = (Double, Double)

-- A finite number, with m near 1. A zero has an exponent below that of any product.
scaled :: Double -> Scaled
scaled x = (if x == 0 then -8192 else k, if x == 0 then x else copySign (1 + f) x)
  where (k, f) = subnormalLogParts double (abs x)

-- The nearest Double.
unscaled :: Scaled -> Double
unscaled (k, m) = scale double (within 2040 k) m

-- a * b + c * d, for finite numbers.
sumOfProducts :: Double -> Double -> Double -> Double -> Scaled
sumOfProducts a b c d = (k, aligned first + aligned second)
  where
    multiplied (i, x) (j, y) = (i + j, x * y)
    (first, second) = (multiplied (scaled a) (scaled b), multiplied (scaled c) (scaled d))
    k = max (fst first) (fst second)
    aligned (j, m) = m * twoTo double (snd (nearestWhole double (within 500 (j - k)) 1))

-- `t * exp x * 2^j`, for a finite t. A zero stays, whatever x is.
timesExponential :: Double -> Double -> Double -> Double
timesExponential j x t = if t == 0 then t else unscaled (i + j + k, m * n)
  where
    (k, _, m) = expParts double (within 1460 x)
    (i, n) = scaled t

---- Complex numbers, as their parts

bothFinite, eitherInfinite :: RealFloat a => a -> a -> Bool
bothFinite x y = isFinite x .&. isFinite y
eitherInfinite x y = isInfinite x .|. isInfinite y

-- Which way an infinite number points: each part becomes 1 if it is infinite, and else 0.
heading :: RealFloat a => a -> a -> (a, a)
heading x y = (part x, part y)
  where part v = copySign (if isInfinite v then 1 else 0) v

-- The real part of (a + b i) (c + d i). An infinity times anything but zero is an infinity, even
-- if one part of either is NaN.
productPart :: Double -> Double -> Double -> Double -> Double
productPart a b c d
  | isFinite plain = plain
  | bothFinite a b .&. bothFinite c d = (down a * down c - down b * down d) * 2 ^ 520 * 2 ^ 520
  | isNaN plain .&. isNaN (a * d + b * c) .&. hasInfinity = infinity * (a' * c' - b' * d')
  | otherwise = plain
  where
    plain = a * c - b * d
    down v = v * recip (2 ^ 520)
    hasInfinity = eitherInfinite a b .|. eitherInfinite c d
    ((a', b'), (c', d')) = (direction a b, direction c d)
    direction x y = if eitherInfinite x y then heading x y else (known x, known y)
    known v = if isNaN v then 0 else v

-- The real part of (a + b i) / (c + d i).
quotientPart :: Double -> Double -> Double -> Double -> Double
quotientPart a b c d
  | (c == 0) .&. (d == 0) = copySign infinity c * a
  | bothFinite a b .&. bothFinite c d = unscaled (j - k, m / n)
  | eitherInfinite a b .&. bothFinite c d = infinity * (a' * c + b' * d)
  | bothFinite a b .&. eitherInfinite c d = copySign 0 (a * c' + b * d')
  | otherwise = nan
  where
    ((j, m), (k, n)) = (sumOfProducts a c b d, sumOfProducts c c d d)
    ((a', b'), (c', d')) = (heading a b, heading c d)

-- c + x^2 + y^2, to a Double's digits however many cancel.
plusSquares :: Double -> Double -> Double -> Double
plusSquares c x y = (total + low) + (e2 + e3 + e4)
  where
    ((p, p'), (q, q')) = (exactProduct x x, exactProduct y y)
    (partial, e1) = exactSum c p
    (total, e2) = exactSum partial q
    (lows, e3) = exactSum p' q'
    (low, e4) = exactSum lows e1

-- log |x + y i|: half the logarithm of the sum of squares, which is kept wide near 1.
logarithmOfMagnitude :: Double -> Double -> Double
logarithmOfMagnitude x y
  | eitherInfinite x y = infinity
  | otherwise = 0.5 * logarithmBy double (\(k, f) -> logPlus double (e / u) (k + shift, f)) u
  where
    (big, small) = (max (abs x) (abs y), min (abs x) (abs y))
    (factor, shift)
      | big > 2 ^ 500 = (1 / 2 ^ 600, 1200)
      | big < 1 / 2 ^ 450 = (2 ^ 600, -1200)
      | otherwise = (1, 0)
    squares = (factor * big) ^ 2 + (factor * small) ^ 2
    nearOne = (big > 0.5) .&. (big < 2)
    (u, e) = if nearOne then exactSum 1 (plusSquares (-1) big small) else (squares, 0)

-- The same for parts that are Floats, whose squares are exact.
floatLogarithmOfMagnitude :: Double -> Double -> Double
floatLogarithmOfMagnitude x y
  | eitherInfinite x y = infinity
  | otherwise = 0.5 * logarithmBy double (logPlus double (e / u)) u
  where (u, e) = exactSum (x * x) (y * y)
