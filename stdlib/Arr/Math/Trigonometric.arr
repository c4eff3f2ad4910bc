-- The circular functions and their inverses.
module Arr.Math.Trigonometric where

import Arr.Array
import Arr.Base
import Arr.Math.Coefficients
import Arr.Math.Format
import Arr.Math.Wide

---- Reducing an angle
--
-- Both reductions write an angle that is not negative as k * pi / 2 + high + low, with a whole k
-- and |high + low| <= pi / 4. They give a word that ends in k's last two bits, and the two parts.

-- Cody and Waite's reduction, up to `nearAngle`. Near a multiple of pi / 2 most digits cancel, so
-- pi / 2 comes in four parts. The first three are short enough that k times them is exact, and
-- the first two subtract exactly. The third subtraction's error is recovered.
reduceNear format a = (bits, high, mulAdd k (negate p4) lost)
  where
    (k, bits) = nearestWhole format a (twoOverPi format)
    (p1, p2, p3, p4) = quarterTurn format
    exact = mulAdd k (negate p2) (mulAdd k (negate p1) a)
    high = mulAdd k (negate p3) exact
    lost = mulAdd k (negate p3) (exact - high)

-- Payne and Hanek's reduction, for any larger angle. It multiplies the significand by just 192
-- bits of 2 / pi: the earlier bits add only whole turns, and the later ones too little to matter.
-- No Double is within 2^-62 of a multiple of pi / 2, so 126 bits of fraction leave 64 good ones.
reduceFar :: Double -> (Word64, Double, Double)
reduceFar a = (k, high + (a - a), low)  -- a - a makes infinity and NaN give NaN
  where
    bits = toBits double a
    significand = (bits .&. (2 ^ 52 - 1)) .|. 2 ^ 52
    -- The place in the table of the bit that, times the last bit of `a`, is worth 2.
    start = max 1013 (shiftR bits 52 .&. 0x7ff) - 1013
    word i = at twoOverPiBits (convert (shiftR start 6 + i))
    offset = start .&. 63
    window i = rawShiftL (word i) offset .|. rawShiftR (shiftR (word (i + 1)) 1) (63 - offset)

    -- The product's top two words, with the binary point after their second bit.
    partial = significand * window 1
    lower = partial + mulHigh significand (window 2)
    upper = significand * window 0 + mulHigh significand (window 1) + convert (lower < partial)
    k = shiftR (upper + 2 ^ 61) 62

    -- What is left is signed, and is cut into three pieces that convert exactly.
    top = convert (bitcast ((upper - shiftL k 62) .&. complement 0xffffffff) :: Int) / 2 ^ 62
    middle = convert (shiftL (upper .&. 0xffffffff) 21 .|. shiftR lower 43) / 2 ^ 83
    bottom = convert (lower .&. (2 ^ 43 - 1)) / 2 ^ 126
    (s, e) = exactSum top middle
    (high, low) = orderedSum s (e + bottom) `times` halfPi

-- The upper word of a product, from the products of half words, which vector units have.
mulHigh :: Word64 -> Word64 -> Word64
mulHigh a b = upper a * upper b + upper first + upper second
  where
    upper w = shiftR w 32
    lower w = w .&. 0xffffffff
    first = upper a * lower b + upper (lower a * lower b)
    second = lower a * upper b + lower first

-- A function of any angle, from a function of its size, reduced.
ofAngle :: (Double -> (Word64, Double, Double) -> Double) -> Double -> Double
ofAngle finish x
  | abs x <= nearAngle double = finish x (reduceNear double (abs x))
  | otherwise = finish x (reduceFar (abs x))

-- The same for Float, where a far angle is left to the Double function.
ofFloatAngle :: (Float -> (Word32, Float, Float) -> Float) -> (Double -> Double) -> Float -> Float
ofFloatAngle finish wider x
  | abs x <= nearAngle float = finish x (reduceNear float (abs x))
  | otherwise = convert (wider (convert x))

---- Sine, cosine and tangent

-- For r = high + low, gives z = r^2 and two polynomials in it, such that sin r = high + sinRest
-- and cos r = 1 + z * cosRest. The rounding of r reaches only these smaller terms.
circleParts format high low = (z, sinRest, cosRest)
  where
    r = high + low
    z = r * r
    sinRest = mulAdd (r * z) (sinCurve format z) low
    cosRest = (-0.5 +> cosCurve format) z

-- The sine of a reduced angle is sin r, cos r, -sin r or -cos r, by its quarter turns. The lanes
-- of a vector seldom agree on which, so both polynomials are always evaluated.
reducedSine format (k, high, low) = flipSign format (rotateR k 2) (if odd k then cosR else sinR)
  where
    (z, sinRest, cosRest) = circleParts format high low
    sinR = high + sinRest
    cosR = mulAdd z cosRest 1

-- sin x, given |x| reduced: the sine is odd.
sine format x reduced = flipSign format (toBits format x) (reducedSine format reduced)

-- cos x, given |x| reduced: the sine of a quarter turn more.
cosine format _ (k, high, low) = reducedSine format (k + 1, high, low)

-- tan x, given |x| reduced: sin r / cos r, or -cos r / sin r after an odd number of quarter
-- turns. Dividing wide numbers saves the rounding of each.
tangent :: Double -> (Word64, Double, Double) -> Double
tangent x (k, high, low) = flipSign double (toBits double x `xor` shiftL k 63) (narrow (n `over` d))
  where
    (z, sinRest, cosRest) = circleParts double high low
    sinR = exactSum high sinRest
    cosR = orderedSum 1 (z * cosRest)
    (n, d) = if odd k then (cosR, sinR) else (sinR, cosR)

---- Inverses

-- turns * pi / 2 + factor * (high + low). Both products are exact: `factor` is a power of two,
-- `turns` is at most four halves, and the Double nearest pi / 2 ends in three zero bits.
afterQuarterTurns :: Double -> Double -> Wide -> Double
afterQuarterTurns turns factor (high, low) = s + mulAdd factor low (mulAdd turns (snd halfPi) e)
  where (s, e) = orderedSum (turns * fst halfPi) (factor * high)

-- asin a, for a >= 0, as the arguments of `afterQuarterTurns`. Up to 1/2 it is a polynomial. Past
-- that the curve turns vertical, and asin a = pi / 2 - 2 asin (sqrt ((1 - a) / 2)) leads back.
arcsineParts :: Double -> (Double, Double, Wide)
arcsineParts a = (if steep then 1 else 0, if steep then -2 else 1, (s, rest))
  where
    steep = a > 0.5
    z = if steep then (1 - a) / 2 else a * a
    (s, s') = if steep then root (z, 0) else (a, 0)
    rest = mulAdd (s * z) (asinCurve z) s'

-- asin x, which is odd.
arcsine :: Double -> Double
arcsine x = copySign (afterQuarterTurns turns factor angle) x
  where (turns, factor, angle) = arcsineParts (abs x)

-- acos x = pi / 2 - asin x. The quarter turns cancel exactly, before anything is rounded.
arccosine :: Double -> Double
arccosine x = afterQuarterTurns (1 - sign * turns) (negate sign * factor) angle
  where
    sign = copySign 1 x
    (turns, factor, angle) = arcsineParts (abs x)

-- The angle of the point (x, y). Reflections bring it into the first eighth of the circle, as the
-- slope n / d. A slope past 1/2 is measured from the diagonal instead, as (n - d) / (n + d).
arctangent :: Double -> Double -> Double
arctangent y x = copySign (afterQuarterTurns turns (mirror steep * mirror behind) (t, rest)) y
  where
    steep = abs y > abs x
    behind = copySign 1 x < 0
    mirror reflected = if reflected then -1 else 1
    (n, d) = if steep then (abs x, abs y) else (abs y, abs x)

    diagonal = n + n > d || n == infinity
    shrink = if d > 1 then 0.5 else 1  -- so that the sum cannot overflow
    rise = if diagonal then shrink * (n - d) else n
    run = if diagonal then shrink * n + shrink * d else d
    t = if n == d then 0 else rise / run  -- two zeros or two infinities have an angle too
    rest = t * (t * t) * atanCurve (t * t)

    inOctant = if diagonal then 0.5 else 0
    inQuadrant = if steep then 1 - inOctant else inOctant
    turns = if behind then 2 - inQuadrant else inQuadrant

-- sqrt (x^2 + y^2), scaled by a power of two if the larger square could overflow or underflow.
-- An infinite side wins even over NaN.
hypotenuse :: Double -> Double -> Double
hypotenuse x y
  | isInfinite x || isInfinite y = infinity
  | otherwise = back * sqrt (mulAdd (there * x) (there * x) ((there * y) ^ 2))
  where
    size = abs x + abs y
    (there, back)
      | size > 2 ^ 500 = (1 / 2 ^ 600, 2 ^ 600)
      | size < 1 / 2 ^ 450 = (2 ^ 600, 1 / 2 ^ 600)
      | otherwise = (1, 1)
