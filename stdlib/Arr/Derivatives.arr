-- The derivatives of the methods that are not computed by plain arithmetic. A rule takes the
-- arguments, the result, and a step for each argument. It is named after a method's `prim` name,
-- and perhaps a family of types, and specialise/library/rules.py looks it up.
module Arr.Derivatives where

import Arr.Array
import Arr.Base
import Arr.Complex
import Arr.Limits
import Arr.List
import Arr.Math.Format ((+>))
import Arr.Math.Scaled (scaled, unscaled)
import Arr.Special

---- Exponentials and powers

expRule, expm1Rule, logRule, log1pRule, log2Rule, sqrtRule :: Floating a => a -> a -> a -> a
expRule _ y dx = dx * y
expm1Rule x _ dx = dx * exp x
logRule x _ dx = dx / x
log1pRule x _ dx = dx / (1 + x)
log2Rule x _ dx = dx * 1.44269504088896340736 / x
sqrtRule _ y dx = dx / (2 * y)

log10Rule, exp2Rule, cbrtRule :: Floating a => a -> a -> a -> a
log10Rule x _ dx = dx * 0.43429448190325182765 / x
exp2Rule _ y dx = dx * (0.69314718055994530942 * y)
cbrtRule _ y dx = dx / (3 * y * y)

powRule :: (Floating a, Eq a) => a -> a -> a -> a -> a -> a
powRule x y z dx dy = dx * (if y == 0 && x * x == 0 then 0 else y * x ** (y - 1))
  + dy * (if x == 0 then 0 else z * log x)

powerRule, inversePowerRule :: Fractional a => a -> Word64 -> a -> a -> Word64 -> a
powerRule x n _ dx _ = if n == 0 then 0 else dx * (convert n * power x (n - 1))
inversePowerRule x n _ dx _ = dx * negate (convert n * inversePower x (n + 1))

---- Circular and hyperbolic functions

sinRule, cosRule, tanRule, asinRule, acosRule, atanRule :: Floating a => a -> a -> a -> a
sinRule x _ dx = dx * cos x
cosRule x _ dx = dx * negate (sin x)
tanRule _ y dx = dx * (1 + y * y)
asinRule x _ dx = dx / (sqrt (1 - x) * sqrt (1 + x))
acosRule x y dx = negate (asinRule x y dx)
atanRule x _ dx = dx / (1 + x * x)

sinhRule, coshRule, tanhRule, asinhRule, acoshRule, atanhRule :: Floating a => a -> a -> a -> a
sinhRule x _ dx = dx * cosh x
coshRule x _ dx = dx * sinh x
tanhRule _ y dx = dx * (1 - y * y)
asinhRule _ y dx = dx / cosh y
acoshRule x _ dx = dx / (sqrt (x - 1) * sqrt (x + 1))
atanhRule x _ dx = dx / ((1 - x) * (1 + x))

atan2Rule, hypotRule :: RealFloat a => a -> a -> a -> a -> a -> a
atan2Rule y x _ dy dx = if r == 0 then 0 else dy * (x / r / r) - dx * (y / r / r)
  where r = hypot x y
hypotRule x y r dx dy = if r == 0 then 0 else dx * (x / r) + dy * (y / r)

---- Activations. Far from 0, a slope comes from the tail that is small, and so keeps its digits.

foreign import prim "sigmoid" logistic :: Floating a => a -> a

bell :: RealFloat a => a -> a
bell x = let t = logistic (if x < 0 then x else negate x) in t * (1 - t)

sigmoidRule, siluRule, erfRule, erfcRule :: Floating a => a -> a -> a -> a
sigmoidRule _ y dx = dx * (y * (1 - y))
siluRule x y dx = dx * (logistic x + y * logistic (negate x))
erfRule x _ dx = dx * (1.12837916709551257390 * exp (negate (x * x)))
erfcRule x y dx = negate (erfRule x y dx)

sigmoidRealRule, tanhRealRule, siluRealRule, geluRealRule, asinhRealRule
  :: RealFloat a => a -> a -> a -> a
sigmoidRealRule x _ dx = dx * bell x
tanhRealRule x _ dx = dx * (4 * bell (2 * x))
siluRealRule x _ dx = dx * (logistic x + (if isInfinite x then 0 else x * bell x))
geluRealRule x _ dx = dx * (0.5 * erfc (x * (-0.70710678118654752440)) + peak)
  where peak = if isInfinite x then 0 else x * 0.39894228040143267794 * exp (-0.5 * x * x)
asinhRealRule x _ dx = dx / hypot x 1

---- Special functions

gammaRealRule, lgammaRealRule, digammaRealRule, erfinvRealRule :: RealFloat a => a -> a -> a -> a
gammaRealRule x y dx = dx * (y * digamma x)
lgammaRealRule x _ dx = dx * digamma x
digammaRealRule x _ dx = dx * trigamma x
erfinvRealRule _ y dx = dx * (0.88622692545275801365 * exp (y * y))

-- The sum of 1 / (x + k)^2: twelve terms, and Euler and Maclaurin's series for the others. It is
-- plain arithmetic, so its own derivatives need no rule.
trigamma :: RealFloat a => a -> a
trigamma x = if x < 0 then (pi / sin (pi * (x - fround x))) ^ 2 - total else total
  where
    a = if x < 0 then 1 - x else x
    four k = term k + term (k + 1) + (term (k + 2) + term (k + 3))
    term k = recip (a + k) ^ 2
    t = recip (a + 12)
    bernoulli = 1 / 6 +> -1 / 30 +> 1 / 42 +> -1 / 30 +> 5 / 66 +> -691 / 2730 +> const (7 / 6)
    total = four 0 + (four 4 + (four 8 + (t + t * t * (0.5 + t * bernoulli (t * t)))))

---- Steps

rectifyRule, rectifyHalfRule, rectifyBFloat16Rule :: RealFloat a => a -> a -> a -> a
rectifyRule x _ dx = if x > 0 then dx else 0
rectifyHalfRule = rectifyRule
rectifyBFloat16Rule = rectifyRule

signumRealRule, signumHalfRule, signumBFloat16Rule, binadeRule, binadeHalfRule
  :: Num a => a -> a -> a -> a
signumRealRule _ _ _ = 0
signumHalfRule = signumRealRule
signumBFloat16Rule = signumRealRule
binadeRule _ _ _ = 0
binadeHalfRule = binadeRule

fmaHalfRule, fmaBFloat16Rule :: Num a => a -> a -> a -> a -> a -> a -> a -> a
fmaHalfRule a b _ _ da db dc = da * b + db * a + dc
fmaBFloat16Rule = fmaHalfRule

---- Complex numbers

mulComplexRule, fdivComplexRule
  :: RealFloat a => Complex a -> Complex a -> Complex a -> Complex a -> Complex a -> Complex a
mulComplexRule z w _ dz dw = plainMulComplex dz w + plainMulComplex dw z
fdivComplexRule _ w q dz dw = plainMulComplex (dz - plainMulComplex dw q) (recip w)

signumComplexRule :: RealFloat a => Complex a -> Complex a -> Complex a -> Complex a
signumComplexRule z u dz = if z == 0 then 0 else bothParts (* turn) (timesI u)
  where turn = imagPart (plainMulComplex dz (conjugate u)) / magnitude z

---- Totals

meanRule :: Fractional a => [a] -> a -> [a] -> a
meanRule xs _ dxs = sum dxs / fromIntegral (length xs)

-- The totals themselves are then still made in parallel.
cumsumRule :: Num a => [a] -> [a] -> [a] -> [a]
cumsumRule _ _ = scanl1 (+)

---- Products. An element's slope is the product of the others, which must not overflow on the way.

foreign import prim "product" wholeProduct :: Num a => [a] -> a
foreign import prim "jvp" forward :: (a -> b) -> a -> a -> (b, b)
foreign import prim "stopGradient" constant :: a -> a

productRealRule :: RealFloat a => [a] -> a -> [a] -> a
productRealRule xs y dxs = convert (sum (zipWith (\dx slope -> convert dx * slope) dxs slopes))
  where
    -- A quotient is quicker, but its own derivative would not cancel exactly.
    slopes = withRule quickly slope (map convert xs, convert y)
    slope (us, _) _ (dus, _) = snd (forward exactly us dus)
    quickly (us, whole) = if isNormal (abs y) then map (whole /) us else exactly us
    exactly :: [Double] -> [Double]
    exactly = others abs (*) (*)

productComplexRule :: RealFloat a => [Complex a] -> Complex a -> [Complex a] -> Complex a
productComplexRule zs _ dzs = converted (sum (zipWith (plainMulComplex . converted) dzs slopes))
  where
    slopes :: [Complex Double]
    slopes = others size plainMulComplex (\k -> bothParts (* k)) (map converted zs)
    size (x :+ y) = max (abs x) (abs y)
    converted (x :+ y) = convert x :+ convert y

productRowsRule :: Num a => [[a]] -> [a] -> [[a]] -> [a]
productRowsRule rows _ changes = zipWith column (transpose rows) (transpose changes)
  where column xs dxs = snd (forward wholeProduct xs dxs)

isNormal :: RealFloat a => a -> Bool
isNormal x = isFinite x .&. (x >= leastNormal)

-- It does not divide, so zeros are right. Each partial product keeps its exponent apart.
others :: Num d => (d -> Double) -> (d -> d -> d) -> (Double -> d -> d) -> [d] -> [d]
others size times scaledBy xs = zipWith together before after
  where
    before = init (scanl both (0, 1) (map apart xs))
    after = tail (scanr both (0, 1) (map apart xs))
    both (i, x) (j, y) = let (k, m) = apart (times x y) in (i + j + k, m)
    apart x = (k, scaledBy (twoToThe (negate k)) x)
      where k = constant (if isFinite (size x) .&. (size x /= 0) then fst (scaled (binade (size x))) else 0)
    together (i, x) (j, y) = scaledBy (twoToThe (k - half)) (scaledBy (twoToThe half) (times x y))
      where
        k = clamp (-2040, 2040) (i + j)
        half = ffloor (k / 2)
    twoToThe k = constant (unscaled (k, 1))
