-- What differs between Float and Double, so that one algorithm can serve both.
module Arr.Math.Format where

import Arr.Base

infixr 5 +>, +>>

-- A floating-point type `a`, whose bits are a `w`. The values are in Arr.Math.Coefficients.
data Format a w = Format
  { toBits :: a -> w
  , fromBits :: w -> a
  , fractionBits :: w
  , bias :: w
  , rounder :: a                 -- 1.5 * 2^fractionBits, near which only whole numbers exist
  , ln2 :: (a, a)                -- a sum, whose first part times any exponent is exact
  , log2e :: (a, a)              -- a sum, whose first part has half the digits
  , log10e :: (a, a)             -- likewise
  , log10Two :: (a, a)           -- a sum like `ln2`
  , expNormal :: a               -- up to this size of x, exp x is a normal number
  , expEnd :: a                  -- from this size of x, exp x rounds to zero or infinity
  , twoOverPi :: a
  , quarterTurn :: (a, a, a, a)  -- pi / 2 as a sum: see `reduceNear`
  , nearAngle :: a               -- the largest angle that those parts can reduce
  , erfEnd :: a                  -- from here, erf rounds to 1
  , expCurve :: a -> a           -- exp r = 1 + r + r^2 * expCurve r, for |r| <= ln 2 / 2
  , expm1Curve :: a -> a         -- the same with one more term
  , logCurve :: a -> a           -- log ((1 + s) / (1 - s)) = 2 s + s^3 * logCurve (s^2)
  , sinCurve :: a -> a           -- sin r = r + r^3 * sinCurve (r^2), for |r| <= pi / 4
  , cosCurve :: a -> a           -- cos r = 1 - r^2 / 2 + r^4 * cosCurve (r^2), likewise
  , erfCurve :: a -> a           -- erf x = x + x * erfCurve (x^2), up to erfSplit
  , erfcRoot :: a -> a           -- erfc x = erfcRoot (x - erfSplit) ^ 8, from there to erfEnd
  , exp2Curve :: a -> a          -- 2^r = 1 + r * exp2Curve r, for |r| <= 1/2
  , cbrtCurve :: a -> a          -- cbrt (1 + f) to a third of the digits, for the f of `logParts`
  , erfinvCurve :: a -> a        -- erfinv x ^ 2 / w - 1 at w = -log (1 - x^2), from w - erfinvSplit / 2
  , erfinvTail :: a -> a         -- the same past erfinvSplit, from 1 / sqrt w - 1/4
  , tanhRatio :: (a -> a, a -> a)  -- (p, q): tanh r = r + r^3 * p (r^2) / q (r^2), to tanhSplit
  }

---- Polynomials

-- A step of Horner's rule: `1 +> 2 +> const 3` is the function 1 + 2 x + 3 x^2.
(+>) :: Num a => a -> (a -> a) -> a -> a
(+>) c higher x = mulAdd x (higher x) c

-- Two steps at once. The pairs do not wait for each other, which halves the chain of dependent
-- operations that a long polynomial would otherwise stall on.
(+>>) :: Num a => (a, a) -> (a -> a) -> a -> a
(+>>) (c, d) higher x = mulAdd (x * x) (higher x) (mulAdd x d c)

---- Numbers and their bits

-- The whole number nearest to `x * y`, and a word whose low bits hold it in two's complement.
-- Adding `rounder` pushes the fraction off the end, which costs less than any conversion.
nearestWhole format x y = (shifted - rounder format, toBits format shifted)
  where shifted = mulAdd x y (rounder format)

-- 2^k, for the low bits of `k` in the range of normal exponents.
twoTo format k = fromBits format (rawShiftL (k + bias format) (fractionBits format))

-- `x * 2^k`, for a whole `k` of up to twice the range of exponents. The first of the two factors
-- is exact, so a result that overflows or is subnormal rounds once.
scale format k x = x * twoTo format half * twoTo format (whole - half)
  where
    (_, whole) = nearestWhole format k 1
    (_, half) = nearestWhole format k 0.5

-- `x` rounded to half its digits. What is left has as few, so products of the halves are exact.
upperHalf format x = fromBits format ((toBits format x + rawShiftR unit 1) .&. negate unit)
  where unit = rawShiftL 2 (rawShiftR (fractionBits format) 1)

-- `x`, negated if the top bit of `word` is set.
flipSign format word x = fromBits format (toBits format x `xor` (word .&. signBit))
  where signBit = toBits format (negate 0)

-- `min` for a limit that is not NaN, in the form that is one instruction. A NaN `x` stays.
atMost :: Ord a => a -> a -> a
atMost limit x = if limit < x then limit else x

-- `x`, but no further from zero than the limit.
within :: (Ord a, Num a) => a -> a -> a
within limit x = atMost limit (if x < negate limit then negate limit else x)
