-- The gamma function, its logarithm, and that logarithm's derivative.
--
-- Each is worked out at a = |x|, and reflected if x is negative. A Double's digits need wide
-- numbers. For a Float's, plain Doubles and shorter polynomials are enough.
module Arr.Math.Gamma where

import Arr.Base
import Arr.Limits
import Arr.Math.Coefficients
import Arr.Math.Exponential
import Arr.Math.Format
import Arr.Math.Wide

---- Special values

-- Below this size, each function is the first term of its series.
nearPole :: Double
nearPole = 1 / 2 ^ 60

isPole :: Double -> Bool
isPole x = (x < 0) .&. (fround x == x)

-- Each takes the function for the other arguments.
gammaBy, logGammaBy, digammaBy :: (Double -> Double) -> Double -> Double
gammaBy ordinary x
  | abs x < nearPole = 1 / x
  | otherwise = if isPole x then nan else ordinary x
logGammaBy ordinary x
  | isPole x = infinity
  | (abs x >= nearPole) .&. (x < 2 ^ 900) = ordinary x
  | otherwise = rarely (let l = log (abs x) in if x < 1 then negate l else x * (l - 1))
digammaBy ordinary x
  | abs x < nearPole = -1 / x
  | otherwise = if isPole x then nan else if x < infinity then ordinary x else x

---- Reflection: gamma (-a) = -1 / (a * gamma a * sin (pi a) / pi)

-- sin (pi r) / pi, for |r| <= 1/2.
sineOverPi :: Double -> Wide
sineOverPi r = (r, 0) `times` orderedSum s (e + mulAdd (z * z) (sincCurve z) (negate p'))
  where
    square@(z, _) = exactProduct r r
    (p, p') = square `times` zetaTwo
    (s, e) = orderedSum 1 (negate p)

-- The size of a * sin (pi a) / pi.
reflector :: Double -> Wide
reflector a = (a, 0) `times` sineOverPi (abs (a - fround a))

-- A size, with the sign of gamma at a negative x.
signedAt :: Double -> Double -> Double
signedAt x size = if ffloor (x / 2) * 2 == ffloor x then size else negate size

-- pi / tan (pi a). The cosine is the sine of what is left to a quarter turn.
cotangent :: Double -> Wide
cotangent a = scaledBy (copySign 2 r) (halfPi `times` sineOverPi (0.5 - size) `over` sineOverPi size)
  where
    r = a - fround a
    size = abs r

---- To a Double's digits

negated :: Wide -> Wide
negated = scaledBy (-1)

fineLog :: Wide -> Wide
fineLog (u, e) = fineLogPlus double (e / u) (logParts double u)

-- Stirling's formula for lgamma z, given log z.
stirling :: Double -> Wide -> Wide
stirling z logZ = ((z - 0.5, 0) `times` logZ) `plus` (s, e + rest)
  where
    rest = mulAdd t (stirlingCurve t) (snd logRootTwoPi)
    t = 1 / z
    (s, e) = orderedSum (negate z) (fst logRootTwoPi)

-- The exponential of Stirling's formula. Below 2, gamma a = gamma (a + 2) / (a (a + 1)), and what
-- the rounding of a + 2 loses comes back through the slope.
wideGamma :: Double -> Double
wideGamma x
  | x < 0 = signedAt x (scale double (negate k) (narrow (divisor `over` (m `times` reflector a))))
  | otherwise = scale double k (narrow (m `over` divisor))
  where
    a = atMost 200.5 (abs x)  -- by there, the result is out of range on both sides
    (z, lost) = if a < 2 then orderedSum 2 a else (a, 0)
    divisor = if a < 2 then exactSum a 1 `times` (a, 0) else (1, 0)
    logZ = wideLog z
    (high, low) = stirling z logZ
    (k, m) = wideExp (orderedSum high (mulAdd lost slope low))
    slope = fst logZ - (0 +> 0.5 +> const 0.08) (1 / z)

-- Around its zeros at 1 and 2, lgamma has them as exact factors. Below there it is
-- lgamma (a + 1) - log a, and above there Stirling's formula.
wideLogGamma :: Double -> Double
wideLogGamma x = narrow (if x < 0 then negated (positive `plus` fineLog (reflector a)) else positive)
  where
    a = abs x
    isLow = a < gammaLow
    logA = fineLogPlus double 0 (logParts double a)
    positive
      | a >= gammaHigh = stirling a logA
      | otherwise = middle `plus` (if isLow then negated logA else (0, 0))
    first = if isLow then a else a - 1
    middle = (first, 0) `times` exactSum first (-1) `times` orderedSum 0.5 curve
    curve = lgammaCurve ((first - 0.5) / (first + 2.5))

-- Likewise, with one zero, and with digamma a = digamma (a + 1) - 1 / a. A negative x starts from
-- digamma (a + 1) too.
wideDigamma :: Double -> Double
wideDigamma x = narrow (if x < 0 then shifted `plus` cotangent a else unshifted)
  where
    a = abs x
    isLow = a < gammaLow
    inverse = (1, 0) `over` (a, 0)
    unshifted = near `plus` (if isLow then negated inverse else (0, 0))
    shifted = near `plus` (if isLow then (0, 0) else inverse)
    near = if a >= gammaHigh then asymptotic else v `times` orderedSum 2.375 (digammaCurve (narrow v))
    t = 1 / a
    asymptotic = fineLogPlus double (negate t * t * digammaTail t) (logParts double a) `plus` (-0.5 * t, 0)
    step = if isLow then 1 else 0
    distance = exactSum a (step - fst digammaRoot) `plus` (negate (snd digammaRoot), 0)
    v = distance `over` exactSum a (step + 1)

---- To a Float's digits

-- The logarithm of a positive normal number.
floatLog :: Double -> Double
floatLog x = mulAdd k (narrow (ln2 double)) (s * series (s * s))
  where
    (k, f) = logParts double x
    s = f / (2 + f)
    series = 2 +> 2 / 3 +> (2 / 5, 2 / 7) +>> (2 / 9, 2 / 11) +>> const (2 / 13)

floatLogGammaOfSize :: Double -> Double
floatLogGammaOfSize a
  | a >= gammaHigh = mulAdd (a - 0.5) logA (fst logRootTwoPi - a) + t * floatStirlingCurve t
  | otherwise = first * (first - 1) * curve + (if a < gammaLow then negate logA else 0)
  where
    logA = floatLog a
    first = if a < gammaLow then a else a - 1
    -- One division serves both methods.
    t = 1 / (if a >= gammaHigh then a else first + 2.5)
    curve = 0.5 + floatLgammaCurve ((first - 0.5) * t)

floatGamma, floatLogGamma, floatDigamma :: Double -> Double
floatGamma x = if x < 0 then signedAt x (1 / (size * narrow (reflector a))) else size
  where
    a = atMost 60.5 (abs x)
    size = quickExp double (expParts double (floatLogGammaOfSize a)) + (a - a)  -- a NaN stays one

floatLogGamma x = if x < 0 then negate (size + floatLog (narrow (reflector (abs x)))) else size
  where size = floatLogGammaOfSize (abs x)

floatDigamma x
  | x < 0 = near + (if isLow then 0 else t) + narrow (cotangent a)
  | otherwise = near - (if isLow then t else 0)
  where
    a = abs x
    (isLow, t) = (a < gammaLow, 1 / a)
    z = if isLow then a + 1 else a
    v = (z - fst digammaRoot) / (z + 1)
    near | a >= gammaHigh = floatLog a - t * (0.5 +> floatDigammaTail) t
         | otherwise = v * (2.375 + floatDigammaCurve v)
