-- The elementary functions at Double and Float, and the routines behind complex numbers and
-- activations. See docs/math.md.
--
-- The compiler takes `expDouble` for the method `exp` at Double, and so on. A method with no Float
-- version here is computed in Double and rounded. Each definition becomes one shared routine of
-- straight-line code that runs on every lane of a vector, so it must be total, with no check or
-- loop. It must also be accurate whether or not `mulAdd` is fused.
module Math where

import Arr.Base
import Arr.Math.Coefficients
import Arr.Math.Erf
import Arr.Math.Exponential
import Arr.Math.Gamma
import Arr.Math.Scaled
import Arr.Math.Trigonometric

---- Double

expDouble, expm1Double, logDouble, log1pDouble, log2Double :: Double -> Double
expDouble = exponential double
expm1Double = exponentialMinusOne double
logDouble = logarithm double
log1pDouble = logarithmOfOnePlus double
log2Double = binaryLogarithm double

exp2Double, log10Double, cbrtDouble :: Double -> Double
exp2Double = binaryExponential double
log10Double = decimalLogarithm double
cbrtDouble = cubeRoot double

sinDouble, cosDouble, tanDouble, asinDouble, acosDouble, atanDouble :: Double -> Double
sinDouble = ofAngle (sine double)
cosDouble = ofAngle (cosine double)
tanDouble = ofAngle tangent
asinDouble = arcsine
acosDouble = arccosine
atanDouble x = arctangent x 1

sinhDouble, coshDouble, tanhDouble, asinhDouble, acoshDouble, atanhDouble :: Double -> Double
sinhDouble = oddFunction (hyperbolic (-1))
coshDouble = hyperbolic 1 . abs
tanhDouble = hyperbolicTangent double
asinhDouble = oddFunction (inverseHyperbolic 1)
acoshDouble x = if x < 1 then nan else inverseHyperbolic (-1) x
atanhDouble = oddFunction inverseHyperbolicTangent

erfDouble, erfcDouble, erfinvDouble :: Double -> Double
erfDouble = errorFunction double
erfcDouble = complementaryError
erfinvDouble = inverseErrorFunction double

gammaDouble, lgammaDouble, digammaDouble :: Double -> Double
gammaDouble = gammaBy wideGamma
lgammaDouble = logGammaBy wideLogGamma
digammaDouble = digammaBy wideDigamma

powDouble, atan2Double, hypotDouble :: Double -> Double -> Double
powDouble = powerBy positivePower
atan2Double = arctangent
hypotDouble = hypotenuse

sigmoidDouble, siluDouble, geluDouble :: Double -> Double
sigmoidDouble = logistic
siluDouble = timesLogistic double
geluDouble = timesNormalDistribution

-- For Arr.Complex.
realOfProductDouble, realOfQuotientDouble :: Double -> Double -> Double -> Double -> Double
realOfProductDouble = productPart
realOfQuotientDouble = quotientPart

timesExpDouble :: Double -> Double -> Double -> Double
timesExpDouble = timesExponential

logMagnitudeDouble :: Double -> Double -> Double
logMagnitudeDouble = logarithmOfMagnitude

---- Float

expFloat, expm1Float, logFloat, log1pFloat, log2Float :: Float -> Float
expFloat = exponential float
expm1Float = exponentialMinusOne float
logFloat = logarithm float
log1pFloat = logarithmOfOnePlus float
log2Float = binaryLogarithm float

exp2Float, log10Float, cbrtFloat, erfinvFloat :: Float -> Float
exp2Float = binaryExponential float
log10Float = decimalLogarithm float
cbrtFloat = cubeRoot float
erfinvFloat = inverseErrorFunction float

gammaFloat, lgammaFloat, digammaFloat :: Float -> Float
gammaFloat = convert . gammaBy floatGamma . wide
lgammaFloat = convert . logGammaBy floatLogGamma . wide
digammaFloat = convert . digammaBy floatDigamma . wide

sinFloat, cosFloat, tanhFloat, erfFloat, erfcFloat :: Float -> Float
sinFloat = ofFloatAngle (sine float) sin
cosFloat = ofFloatAngle (cosine float) cos
tanhFloat = hyperbolicTangent float
erfFloat = errorFunction float
erfcFloat = convert . floatComplementaryError . convert

-- A Double has all the extra digits that a Float's power needs, with no wide arithmetic.
powFloat :: Float -> Float -> Float
powFloat x y = convert (powerBy (\a b -> exp (b * log a)) (convert x) (convert y))

-- Nor do a Float's squares need scaling.
hypotFloat, logMagnitudeFloat :: Float -> Float -> Float
hypotFloat x y = if eitherInfinite x y then infinity else convert (sqrt (wide x ^ 2 + wide y ^ 2))
logMagnitudeFloat x y = convert (floatLogarithmOfMagnitude (wide x) (wide y))

sigmoidFloat, siluFloat, geluFloat :: Float -> Float
sigmoidFloat = logistic
siluFloat = timesLogistic float
geluFloat = convert . floatTimesNormalDistribution . wide

wide :: Float -> Double
wide = convert
