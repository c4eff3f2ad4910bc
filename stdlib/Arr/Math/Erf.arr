-- The error function, its complement and its inverse.
module Arr.Math.Erf where

import Arr.Base
import Arr.Limits
import Arr.Math.Coefficients
import Arr.Math.Exponential
import Arr.Math.Format
import Arr.Math.Wide

-- erf x is a polynomial near zero, and 1 - erfc x further out. There erfc falls too steeply for a
-- short polynomial, but its eighth root does not, and three squarings cost far less than an
-- exponential. They multiply the relative error by 8, which the smallness of erfc makes up for.
errorFunction format x = copySign (if a > erfSplit then far else near) x
  where
    a = abs x
    near = mulAdd a (erfCurve format (a * a)) a
    squareRoot = erfcRoot format (atMost (erfEnd format) a - erfSplit) ^ 4
    far = mulAdd (negate squareRoot) squareRoot 1

-- erfc x is 1 - erf x while that is above 1/2. After that it is exp (-x^2) / (sqrt pi * x + h),
-- where h falls gently from 0.75 to 0. One polynomial gives h all the way, in a variable that
-- draws infinity in to 1. The square must be exact, since the exponential magnifies its error.
complementaryError :: Double -> Double
complementaryError x
  | x < erfcSplit = 1 - erf x
  | otherwise = uncurry (scale double) (upperTail (exactProduct (negate a) a) a)
  where a = atMost erfcEnd x

-- erfc a as 2^k * m, given -a^2.
upperTail :: Wide -> Double -> (Double, Double)
upperTail exponent a = (k, narrow (m `over` divisor))
  where
    (k, m) = wideExp exponent
    h = erfcCurve ((a - erfcSplit) / (a + erfcPole))
    divisor = (sqrtPi `times` (a, 0)) `plus` (h, 0)

-- erfinv x = sqrt (w + w * g), where w = -log (1 - x^2) and g stays between -0.22 and -0.06. The
-- root halves the errors under it. 1 - x^2 is kept as a sum, since both of its ends matter.
inverseErrorFunction format x
  | a < 1 / 2 ^ 28 = 0.88622692545275801365 * x
  | otherwise = copySign (if a < 1 then sqrt (mulAdd w g (negate low) - high) else edge) x
  where
    a = abs x
    upper = upperHalf format a
    (rough, lost) = orderedSum 1 (negate upper * upper)
    (u, e) = exactSum rough (mulAdd (upper - a) (a + upper) lost)
    (high, low) = fineLogPlus format (e / u) (logParts format u)
    w = negate (high + low)
    g | w > erfinvSplit = rarely (erfinvTail format (1 / sqrt w - 0.25))
      | otherwise = erfinvCurve format (w - erfinvSplit / 2)
    edge = if a == 1 then infinity else nan

-- x * erfc (-x / sqrt 2) / 2. The tail takes its square from x itself, and is scaled last.
timesNormalDistribution :: Double -> Double
timesNormalDistribution x
  | a < erfcSplit = 0.5 * x * (1 - erf a)
  | otherwise = scale double k (half * m)
  where
    bounded = within 39 x
    (half, a) = (0.5 * bounded, bounded * negate (sqrt 0.5))
    (k, m) = upperTail (exactProduct (negate half) bounded) a

-- erfc x, to a Float's digits. A Double squares a Float exactly and reaches far below the least
-- Float, so one short path serves every x.
floatComplementaryError :: Double -> Double
floatComplementaryError x = if x < 0 then 2 - upper else upper
  where
    a = atMost floatErfcEnd (abs x)
    u = erfcPole / (a + erfcPole)
    (k, bits) = nearestWhole double (a * a) (negate (narrow (log2e double)))
    r = mulAdd k (negate (narrow (ln2 double))) (negate (a * a))
    upper = (1 +> 1 +> floatExpCurve) r * floatErfcCurve u * (u * twoTo double bits)

-- `timesNormalDistribution`, likewise.
floatTimesNormalDistribution :: Double -> Double
floatTimesNormalDistribution x = 0.5 * bounded * floatComplementaryError (x * negate (sqrt 0.5))
  where bounded = if x < -15 then -15 else x
