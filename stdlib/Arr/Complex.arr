-- Complex numbers, with the branch cuts and special values of C99's Annex G. The instances are
-- named as in Arr.Instances.
--
-- The usual formula serves wherever it stays in range. Other arguments go to a routine of Math.
module Arr.Complex where

import Arr.Base
import Arr.Limits
import Arr.Math.Scaled
import Arr.Special (exp2)

---- Complex numbers

-- The real part.
realPart :: Complex a -> a
realPart (x :+ _) = x

-- The imaginary part.
imagPart :: Complex a -> a
imagPart (_ :+ y) = y

-- The mirror image in the real axis.
conjugate :: RealFloat a => Complex a -> Complex a
conjugate (x :+ y) = x :+ negate y

-- The distance from zero.
magnitude :: RealFloat a => Complex a -> a
magnitude = withRule distance slope
  where slope (x :+ y) r (dx :+ dy) = if r == 0 then 0 else dx * (x / r) + dy * (y / r)

distance :: RealFloat a => Complex a -> a
distance (x :+ y)
  | (square < infinity) .&. ((square >= leastNormal / epsilon) .|. (size == 0)) = sqrt square
  | otherwise = rarely (if eitherInfinite x y then infinity else scaledBack)
  where
    square = x ^ 2 + y ^ 2
    scaledBack = back * sqrt ((there * x) ^ 2 + (there * y) ^ 2)
    size = abs x + abs y
    (there, back)
      | size > sqrt (largestPower / 2) = (recip far, far)
      | size < sqrt (leastNormal / epsilon) = (far, recip far)
      | otherwise = (1, 1)

-- The angle from the real axis, from -pi to pi.
phase :: RealFloat a => Complex a -> a
phase (x :+ y) = atan2 y x

-- The point of the unit circle at an angle.
cis :: RealFloat a => a -> Complex a
cis angle = cos angle :+ sin angle

-- The number with a magnitude and a phase.
mkPolar :: RealFloat a => a -> a -> Complex a
mkPolar r angle = r * cos angle :+ r * sin angle

-- `magnitude` and `phase` together.
polar :: RealFloat a => Complex a -> (a, a)
polar z = (magnitude z, phase z)

---- Routines of Math, for any arguments

foreign import prim "realOfProduct" realOfProduct :: RealFloat a => a -> a -> a -> a -> a
foreign import prim "realOfQuotient" realOfQuotient :: RealFloat a => a -> a -> a -> a -> a

-- `timesExp j x t` is `t * exp x * 2^j`.
foreign import prim "timesExp" timesExp :: RealFloat a => a -> a -> a -> a

-- `log (magnitude (x :+ y))`.
foreign import prim "logMagnitude" logMagnitude :: RealFloat a => a -> a -> a

---- Arithmetic

timesI, overI :: RealFloat a => Complex a -> Complex a
timesI (x :+ y) = negate y :+ x
overI (x :+ y) = y :+ negate x

bothParts :: (a -> b) -> Complex a -> Complex b
bothParts f (x :+ y) = f x :+ f y

addComplex, subComplex, plainMulComplex, mulComplex, fdivComplex, powComplex
  :: RealFloat a => Complex a -> Complex a -> Complex a
addComplex (a :+ b) (c :+ d) = (a + c) :+ (b + d)
subComplex (a :+ b) (c :+ d) = (a - c) :+ (b - d)
plainMulComplex (a :+ b) (c :+ d) = (a * c - b * d) :+ (a * d + b * c)

-- An imaginary part is the real part after a quarter turn.
mulComplex z@(a :+ b) w@(c :+ d)
  | isFinite (x + y) = plain
  | otherwise = rarely (realOfProduct a b c d :+ realOfProduct a b d (negate c))
  where plain@(x :+ y) = plainMulComplex z w

fdivComplex (a :+ b) (c :+ d)
  | moderate a .&. moderate b .&. moderate c .&. moderate d .&. (size > 0) = plain
  | otherwise = rarely (realOfQuotient a b c d :+ realOfQuotient b (negate a) c d)
  where
    size = c * c + d * d
    plain = ((a * c + b * d) / size) :+ ((b * c - a * d) / size)
    moderate v = (abs v < sqrt (largestPower / 2)) .&. ((abs v >= sqrt leastNormal) .|. (v == 0))

mulAddComplex :: RealFloat a => Complex a -> Complex a -> Complex a -> Complex a
mulAddComplex a b c = a * b + c

negComplex, absComplex, signumComplex, sqrtComplex :: RealFloat a => Complex a -> Complex a
negComplex = bothParts negate
absComplex z = magnitude z :+ 0

signumComplex z@(x :+ y) = if z == 0 then 0 else bothParts (/ sqrt (a * a + b * b)) (a :+ b)
  where
    size = max (abs x) (abs y)
    factor = if size > 2 then 2 / binade size else 1 / binade size
    (a, b) = if size == infinity then heading x y else (factor * x, factor * y)

-- The parts of the square root of x + |y| i, for a finite number that is not near either end of
-- the range. `back` undoes any scaling, and `y'` is y without it.
rootParts :: RealFloat a => a -> a -> a -> a -> (a, a)
rootParts back y' x y = if x < 0 then (small, large) else (large, small)
  where
    large = back * sqrt ((magnitude (x :+ y) + abs x) * 0.5)
    small = if large == 0 then 0 else abs y' / (large * 2)

sqrtComplex (x :+ y) = if isInfinite y then infinity :+ y else re :+ copySign im y
  where
    size = abs x + abs y
    (there, back)
      | size > largestPower / 2 = (1 / 16, 4)
      | size < leastNormal / epsilon = (4 / epsilon ^ 2, epsilon / 2)
      | otherwise = (1, 1)
    (re, im) = rootParts back y (there * x) (there * y)

-- The power is the exponential of a product that may be near 100 or 750, whose rounding error it
-- magnifies. So a Float's is computed in Double.
powComplex z@(x :+ y) w
  | w == 0 = 1
  | z == 0 = limit 0 infinity
  | eitherInfinite x y = limit infinity 0
  | otherwise = bothParts convert (exp (log (inDouble z) * inDouble w))
  where
    limit positive negative
      | realPart w > 0 = positive :+ 0
      | realPart w < 0 = negative :+ 0
      | otherwise = nan :+ nan

inDouble :: Complex a -> Complex Double
inDouble = bothParts convert

---- Exponentials and logarithms

-- Up to this size of x, exp x and its inverse are normal numbers.
fitsExp :: RealFloat a => a -> Bool
fitsExp x = abs x < (if floatDigits x > 24 then 700 else 86)

-- exp x * cis y * 2^j, for any x. An infinite x gives an infinity or a zero even with no angle.
spiral :: RealFloat a => a -> a -> a -> Complex a
spiral j x y
  | isInfinite x .&. not (isFinite y) = if x > 0 then x :+ nan else 0 :+ copySign 0 y
  | isFinite y = bothParts (timesExp j x) (cis y)
  | otherwise = nan :+ nan

expComplex, expm1Complex, logComplex, log1pComplex, log2Complex, sigmoidComplex, siluComplex
  :: RealFloat a => Complex a -> Complex a
expComplex (x :+ y) = if fitsExp x then bothParts (exp x *) (cis y) else rarely (spiral 0 x y)

expm1Complex z@(x :+ y) = (if abs x < 1 then expm1 x * cos y - 2 * sin (y / 2) ^ 2 else re - 1) :+ im
  where re :+ im = exp z

logComplex z@(x :+ y) = logMagnitude x y :+ phase z
log2Complex = bothParts (* 1.44269504088896340736) . log

log10Complex, exp2Complex :: RealFloat a => Complex a -> Complex a
log10Complex = bothParts (* 0.43429448190325182765) . log

-- The whole part of x is kept out of the product with ln 2, whose rounding would grow with it.
exp2Complex (x :+ y)
  | abs x < 100 = bothParts (exp2 x *) (cis angle)
  | otherwise = rarely (spiral (convert k) ((x - k) * ln2) angle)
  where
    ln2 = 0.69314718055994530942
    (k, angle) = (if abs x < 4096 then fround x else 0, y * ln2)

-- The sum 1 + x is exact from -2 to -0.5, and above 1 its error is harmless.
log1pComplex (x :+ y) = re :+ atan2 y (1 + x)
  where
    re | (x > -0.5) .&. (x < 1) .&. (abs y < 2) = convert (log1p excess / 2)
       | otherwise = logMagnitude (1 + x) y
    excess = plusSquares (2 * convert x) (convert x) (convert y)

sigmoidComplex z = (if realPart z < 0 then e else 1) / (1 + e)
  where e = exp (if realPart z < 0 then z else negate z)

-- Far to the left the sigmoid is exp z, which underflows before the product does.
siluComplex z@(x :+ y)
  | (x > 0) .|. fitsExp x = z * sigmoid z
  | otherwise = rarely (bothParts (timesExp 1 x) (bothParts (* 0.5) z * cis y))

foreign import prim "sigmoid" sigmoid :: Floating a => a -> a

---- Hyperbolic and circular functions

-- A product in which a zero wins over NaN.
timesAny :: RealFloat a => a -> a -> a
timesAny a b = if (a == 0) .&. isNaN b then a else a * b

sinhComplex, coshComplex, tanhComplex, sinComplex, cosComplex, tanComplex
  :: RealFloat a => Complex a -> Complex a
sinhComplex (x :+ y)
  | fitsExp x = timesAny (sinh x) (cos y) :+ (cosh x * sin y)
  | otherwise = let re :+ im = spiral (-1) (abs x) y in rarely ((copySign 1 x * re) :+ im)

coshComplex (x :+ y)
  | fitsExp x = (cosh x * cos y) :+ timesAny (sinh x) (sin y)
  | otherwise = let re :+ im = spiral (-1) (abs x) y in rarely (re :+ (copySign 1 x * im))

-- tanh z = (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), where nothing cancels.
tanhComplex (x :+ y)
  | isInfinite x .&. not (isFinite y) = copySign 1 x :+ copySign 0 y
  | (abs x > 20) .&. isFinite y = copySign 1 x :+ (4 * across * exp (-2 * abs x))
  | otherwise = over (s * sqrt (1 + s * s)) :+ over across
  where
    (s, across) = (sinh x, sin y * cos y)
    over part = if part == 0 then part else part / (s * s + cos y ^ 2)

sinComplex = overI . sinh . timesI
cosComplex = cosh . timesI
tanComplex = overI . tanh . timesI

---- Their inverses, by Kahan's formulas

ln2 :: RealFloat a => a
ln2 = 0.69314718055994530942

-- (run, height), where asin (x + y i) has the real part `atan2 x run` and an imaginary part of size
-- `height`. With the roots of 1 - z and 1 + z apart, both come from sums of positive terms.
arcsineParts :: RealFloat a => a -> a -> (a, a)
arcsineParts x y
  | (a > 2 ^ 30) .|. (b > 2 ^ 30) = rarely (b, logMagnitude a b + ln2)
  | otherwise = (if x == 0 then 1 else p * r + q * s, if isFlat then b / (p * r) else asinh rise)
  where
    (a, b) = (abs x, abs y)
    (p, q) = let u :+ v = sqrt ((1 - a) :+ b) in (u, v)
    (r, s) = rootParts 1 b (1 + a) b
    rise = p * s + q * r
    isFlat = (a < 1) .&. (b < sqrt leastNormal)  -- where q and s may underflow

asinComplex, acosComplex, atanComplex, asinhComplex, acoshComplex, atanhComplex
  :: RealFloat a => Complex a -> Complex a
asinComplex (x :+ y) = atan2 x run :+ copySign height y
  where (run, height) = arcsineParts x y

acosComplex (x :+ y) = atan2 run x :+ copySign height (negate y)
  where (run, height) = arcsineParts x y

acoshComplex (x :+ y) = height :+ copySign (atan2 run x) y
  where (run, height) = arcsineParts x y

-- Far from zero the real part is that of 1 / z. Next to a pole, y^2 may underflow.
atanhComplex (x :+ y) = copySign re x :+ copySign im y
  where
    (a, b) = (abs x, abs y)
    isFar = (a > 2 ^ 55) .|. (b > 2 ^ 55)
    re | isFar = rarely (realOfQuotient 1 0 a b)
       | (a == 1) .&. (b < epsilon) = rarely ((ln2 - log b) / 2)
       | otherwise = if a == 0 then 0 else log1p (4 * a / ((1 - a) ^ 2 + b * b)) / 4
    im | not isFar = atan2 (2 * b) ((1 - a) * (1 + a) - b * b) / 2
       | otherwise = if isNaN b .|. (isNaN a .&. isFinite b) then nan else pi / 2

asinhComplex = overI . asin . timesI
atanComplex = overI . atanh . timesI
