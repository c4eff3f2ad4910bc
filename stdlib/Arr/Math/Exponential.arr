-- Exponentials, logarithms, powers and the hyperbolic functions.
module Arr.Math.Exponential where

import Arr.Base
import Arr.Limits
import Arr.Math.Coefficients
import Arr.Math.Format
import Arr.Math.Wide

---- Exponentials

-- exp x = 2^k * exp r, where k is the whole number nearest x / ln 2 and r = x - k ln 2.
-- Gives k, a word with k in its low bits, and exp r.
expParts format x = (k, bits, (1 +> 1 +> expCurve format) r)
  where
    (k, bits) = nearestWhole format x (narrow (log2e format))
    (ln2High, ln2Low) = ln2 format
    r = mulAdd k (negate ln2Low) (mulAdd k (negate ln2High) x)

-- exp x from its parts, if it is normal: adding k to the exponent's bits multiplies by 2^k.
quickExp format (_, bits, m) = fromBits format (toBits format m + rawShiftL bits (fractionBits format))

-- exp x. Only a result near or past the ends of the range needs careful scaling, which is a rare
-- path of its own.
exponential format x
  | abs x <= expNormal format = quickExp format (expParts format x)
  | otherwise = careful (expParts format (within (expEnd format) x))
  where careful (k, _, m) = scale format k m

-- 2^x = 2^k * 2^r, where k is the whole number nearest x. The difference r is exact.
binaryExponential format x
  | abs x <= expNormal format = quickExp format (parts x)
  | otherwise = careful (parts (within (1.5 * expEnd format) x))
  where
    parts y = let (k, bits) = nearestWhole format y 1 in (k, bits, (1 +> exp2Curve format) (y - k))
    careful (k, _, m) = scale format k m

-- As `expParts`, for an argument in two parts, and with about three more correct bits:
-- exp (x + x') = 2^k * (1 + high + rest), where `high` is exact and `rest` is below 0.07.
fineExpParts format (x, x') = (k, bits, high, mulAdd (r * r) (expm1Curve format r) low)
  where
    (k, bits) = nearestWhole format x (narrow (log2e format))
    (ln2High, ln2Low) = ln2 format
    high = mulAdd k (negate ln2High) x
    low = mulAdd k (negate ln2Low) x'
    r = high + low

-- exp x as 2^k times a wide number near 1.
wideExp :: Wide -> (Double, Wide)
wideExp x = (k, orderedSum s (e + rest))
  where
    (k, _, high, rest) = fineExpParts double x
    (s, e) = orderedSum 1 high

-- exp x - 1 = (2^k - 1) + 2^k * high + 2^k * rest. The terms that cancel are exact, and are added
-- first. Below -40 the result rounds to -1, and far above zero the 1 is lost in the rounding.
-- `copySign` is for -0.
exponentialMinusOne format x
  | x > expNormal format = exp x
  | otherwise = copySign (s + mulAdd power rest e) x
  where
    (_, bits, high, rest) = fineExpParts format (if x < -40 then -40 else x, 0)
    power = twoTo format bits
    (s, e) = orderedSum (power - 1) (power * high)

-- 1 / (1 + exp (-x)), from an exponential that cannot overflow.
logistic :: RealFloat a => a -> a
logistic x = (if x < 0 then e else 1) / (1 + e)
  where e = exp (negate (abs x))

-- x * logistic x. Far below zero that is x * exp x, whose second factor underflows first.
timesLogistic format x
  | x < negate (expNormal format) = rarely (scale format k (bounded * m))
  | otherwise = x / (1 + quickExp format (expParts format (negate (atMost (expNormal format) x))))
  where
    bounded = within (expEnd format + 8) x
    (k, _, m) = expParts format bounded

---- Logarithms

-- Writes a positive normal x as 2^k * (1 + f), with 1 + f between sqrt 0.5 and sqrt 2.
logParts format x = (k, fromBits format (fraction + start) - 1)
  where
    start = toBits format (sqrt 0.5)
    -- This carries into the exponent just when the significand reaches sqrt 2.
    shifted = toBits format x + (toBits format 1 - start)
    fraction = shifted .&. (rawShiftL 1 (fractionBits format) - 1)
    biased = rawShiftR shifted (fractionBits format)
    -- The trick of `nearestWhole`, backwards.
    afterRounder n = fromBits format (toBits format (rounder format) + n)
    k = afterRounder biased - afterRounder (bias format)

-- `logParts` for any positive finite x.
subnormalLogParts format x = (if tiny then k - 64 else k, f)
  where
    tiny = x < twoTo format (1 - bias format)
    (k, f) = logParts format (if tiny then x * 2 ^ 64 else x)

-- A logarithm of any x, from a function of its `logParts`. One unsigned comparison sends zero,
-- subnormal, negative, infinite and NaN arguments down the rare path.
logarithmBy format finish x
  | toBits format x - least < toBits format infinity - least = finish (logParts format x)
  | otherwise = if x > 0 && x < infinity then finish (subnormalLogParts format x) else special
  where
    least = rawShiftL 1 (fractionBits format)
    special = if x == 0 then negate infinity else if x < 0 then nan else x

-- log (1 + f) - f + extra. With s = f / (2 + f), log (1 + f) is 2 s + 2/3 s^3 + ..., which
-- converges fast; and 2 s = f - s f, so the rounding of s touches only this small remainder.
logRest format f extra = mulAdd s (mulAdd (s * s) (logCurve format (s * s)) (negate f)) extra
  where s = f / (2 + f)

-- log x + extra = k ln 2 + f + the rest, with the two large terms added exactly.
logPlus format extra (k, f) = s + (e + logRest format f (mulAdd k ln2Low extra))
  where
    (ln2High, ln2Low) = ln2 format
    (s, e) = orderedSum (k * ln2High) f

-- log x. Adding -0 changes no number, not even a zero, so that addition is compiled away.
logarithm format = logarithmBy format (logPlus format (negate 0))

-- log2 x = k + log (1 + f) * log2 e. The upper halves of f and log2 e multiply exactly.
binaryLogarithm format = logarithmBy format finish
  where
    (high, low) = log2e format
    finish (k, f) = s + mulAdd (logRest format f (f - upper)) (high + low) (mulAdd upper low e)
      where
        upper = upperHalf format f
        (s, e) = orderedSum k (upper * high)

-- log10 x = k log10 2 + log (1 + f) * log10 e, in the same way.
decimalLogarithm format = logarithmBy format finish
  where
    ((high, low), (twoHigh, twoLow)) = (log10e format, log10Two format)
    finish (k, f) = s + mulAdd (logRest format f (f - upper)) (high + low) small
      where
        upper = upperHalf format f
        (s, e) = orderedSum (k * twoHigh) (upper * high)
        small = mulAdd upper low (mulAdd k twoLow e)

-- log x + extra as a sum, with about three more correct bits than `logPlus`. The term f^2 / 2 is
-- exact too, which leaves less than 0.02 to be rounded.
fineLogPlus format extra (k, f) = (total, e + (e' + mulAdd s rest small))
  where
    (ln2High, ln2Low) = ln2 format
    (s, upper) = (f / (2 + f), upperHalf format f)
    rest = mulAdd (s * s) (logCurve format (s * s)) (0.5 * f * f)
    small = mulAdd (0.5 * (upper - f)) (f + upper) (mulAdd k ln2Low extra)
    (near, e') = orderedSum f (-0.5 * upper * upper)
    (total, e) = orderedSum (k * ln2High) near

-- log (1 + x) = log u + e / u, where 1 + x rounds to u with the error e.
logarithmOfOnePlus format x
  | x == 0 = x
  | otherwise = logarithmBy format (logPlus format (e / u)) u
  where (u, e) = exactSum 1 x

-- The logarithm of a positive wide number, in the same way.
logOfWide :: Wide -> Double
logOfWide (u, e) = logPlus double (e / u) (logParts double u)

---- Powers

-- log x to 64 bits, for a positive finite x: the series of `logRest`, with two terms kept wide.
wideLog :: Double -> Wide
wideLog x = uncurry orderedSum ((k * ln2High, k * ln2Low) `plus` series)
  where
    (k, f) = subnormalLogParts double x
    (ln2High, ln2Low) = ln2 double
    s = (f, 0) `over` orderedSum 2 f
    square = s `times` s
    z = narrow square
    (c, c') = orderedSum (fst twoThirds) (z * powCurve z)
    series = scaledBy 2 s `plus` (s `times` square `times` (c, c' + snd twoThirds))

-- x ** y = exp (y * log x), for a positive finite x. The exponential turns an absolute error in
-- its argument, which may be near 745, into a relative one: so that argument is kept wide.
positivePower :: Double -> Double -> Double
positivePower x y = scale double k (fst m)
  where
    -- Past 2^70, y gives zero or infinity for every x but 1. The limit keeps the product finite.
    (p, p') = wideLog x `times` (within (2 ^ 70) y, 0)
    (k, m) = wideExp (within (expEnd double) p, if abs p < expEnd double then p' else 0)

-- C's `pow`, from a power function for positive finite bases. Squares and square roots come
-- first, so that they are rounded correctly.
powerBy :: (Double -> Double -> Double) -> Double -> Double -> Double
powerBy positive x y
  | y == 2 = x * x
  | y == 0.5 = if isInfinite x then infinity else abs (sqrt x)
  | y == 0 || x == 1 = 1
  | isNaN x || isNaN y = x + y
  | otherwise = if isWhole y && not (isWhole (y / 2)) then copySign size x else size
  where
    isWhole v = fround v == v
    size
      | x == 0 || isInfinite x = if (x == 0) == (y < 0) then infinity else 0
      | x < 0 && not (isWhole y) = nan
      | x == -1 = 1  -- even for an infinite y
      | otherwise = positive (abs x) y

-- cbrt x = 2^q * cbrt t, where |x| = 8^q * t and t is within a factor of 3 of 1. A guess y is cut
-- to a third of the digits, so that its cube is exact. Then cbrt t = y * (1 - d)^(-1/3), where
-- d = 1 - y^3 / t is so small that three terms of the series are enough.
cubeRoot format x
  | (a > 0) .&. isFinite a = copySign (quickExp format (q, bits, mulAdd (y * d) (series d) y)) x
  | otherwise = x
  where
    a = abs x
    (k, f) = subnormalLogParts format a
    (q, bits) = nearestWhole format k (1 / 3)
    r = mulAdd q (-3) k
    t = (1 + f) * (1 +> 0.75 +> const 0.25) r  -- these parabolas are 2^r and 2^(r/3) at -1, 0 and 1
    guess = cbrtCurve format f * (1 +> 0.2331103 +> const 0.0268108) r
    unit = rawShiftL 1 (fractionBits format + 1 - rawQuot (fractionBits format + 1) 3)
    y = fromBits format ((toBits format guess + rawShiftR unit 1) .&. negate unit)
    d = mulAdd (negate y) (y * y) t / t
    series = 1 / 3 +> 2 / 9 +> const (14 / 81)

---- Hyperbolic functions

-- Below this size, x^3 is lost in the rounding of x.
negligible :: Double
negligible = 1 / 2 ^ 28

-- (exp a + sign * exp (-a)) / 2 = 2^(k - 1) * (m + sign * 4^(-k) / m), where exp a = 2^k * m.
-- Wide arithmetic survives the cancellation near zero, and scaling last avoids early overflow.
hyperbolic :: Double -> Double -> Double
hyperbolic sign a = scale double (k - 1) (narrow (m `plus` ((sign * shrink, 0) `over` m)))
  where
    (k, m) = wideExp (atMost (expEnd double) a, 0)
    shrink = twoTo double (snd (nearestWhole double (atMost 64 k) (-2)))

-- tanh x, from one rational function, tanh r = r + excess / q, and one division. Near zero, r is
-- |x| itself. Further out |x| = k ln 2 + r, and tanh |x| = 1 - 2 / (4^k * exp 2r + 1), in which
-- exp 2r = (1 + tanh r) / (1 - tanh r). The rounding of ln 2 fades as tanh flattens, and by 20
-- the result has rounded to 1.
hyperbolicTangent format x = copySign (base + numerator / denominator) x
  where
    a = atMost 20 (abs x)
    near = a < tanhSplit
    (k, bits) = nearestWhole format a (narrow (log2e format))
    r = if near then a else mulAdd k (negate (narrow (ln2 format))) a
    (above, below) = tanhRatio format
    (excess, q) = (r * (r * r) * above (r * r), below (r * r))

    p = mulAdd r q excess  -- tanh r = p / q
    base = if near then a else 1
    numerator = if near then excess else 2 * (p - q)
    denominator = if near then q else mulAdd (twoTo format (bits + bits)) (q + p) (q - p)

-- log (a + sqrt (a^2 + c)), for c of 1 or -1, in wide arithmetic. For a large `a` it is
-- log a + ln 2, which cannot overflow.
inverseHyperbolic :: Double -> Double -> Double
inverseHyperbolic c a
  | a < 1 / negligible = logOfWide ((a, 0) `plus` root (uncurry orderedSum radicand))
  | otherwise = logarithmBy double (\(k, f) -> logPlus double 0 (k + 1, f)) a
  where radicand = exactProduct a a `plus` (c, 0)

-- atanh a = log ((1 + a) / (1 - a)) / 2, with a wide quotient.
inverseHyperbolicTangent :: Double -> Double
inverseHyperbolicTangent a
  | a < 1 = 0.5 * logOfWide (orderedSum 1 a `over` orderedSum 1 (negate a))
  | otherwise = if a == 1 then infinity else nan

-- An odd function with slope 1 at zero, from its values at positive arguments.
oddFunction :: (Double -> Double) -> Double -> Double
oddFunction f x = if abs x < negligible then x else copySign (f (abs x)) x
