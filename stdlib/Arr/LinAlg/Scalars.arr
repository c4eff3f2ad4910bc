-- For LinAlg alone: what lets one text serve real and complex matrices. Whatever is real in both,
-- such as a length or a cosine, is a Double. The instances are named as in Arr.Instances.
module Arr.LinAlg.Scalars where

import Arr.Base
import Arr.Complex
import Arr.Limits

infixl 7 `times`, `over`, `scaledBy`

foreign import prim "conj" conj :: Floating a => a -> a
foreign import prim "realOf" realOf :: Floating a => a -> Double
foreign import prim "imagOf" imagOf :: Floating a => a -> Double
foreign import prim "isComplex" isComplex :: Floating a => a -> Bool

-- A product and a quotient, without C99's care for infinities.
foreign import prim "times" times :: Floating a => a -> a -> a
foreign import prim "over" over :: Floating a => a -> a -> a

-- `plusProduct x y z` is `x + y * z`.
foreign import prim "plusProduct" plusProduct :: Floating a => a -> a -> a -> a
foreign import prim "scaledBy" scaledBy :: Floating a => a -> Double -> a

-- The gap above 1 and the least normal number, in the argument's type.
foreign import prim "limitsOf" limitsOf :: Floating a => a -> (Double, Double)

-- A number at the type of the first argument.
foreign import prim "narrowed" narrowed :: Floating a => a -> Complex Double -> a

conjReal :: a -> a
conjReal x = x

conjComplex :: RealFloat a => Complex a -> Complex a
conjComplex = conjugate

realOfReal, imagOfReal :: a -> Double
realOfReal = convert
imagOfReal _ = 0

realOfComplex, imagOfComplex :: Complex a -> Double
realOfComplex = convert . realPart
imagOfComplex = convert . imagPart

isComplexReal, isComplexComplex :: a -> Bool
isComplexReal _ = False
isComplexComplex _ = True

timesReal, overReal :: RealFloat a => a -> a -> a
timesReal = (*)
overReal = (/)

timesComplex, overComplex :: RealFloat a => Complex a -> Complex a -> Complex a
timesComplex = plainMulComplex
overComplex z w@(x :+ y) =
    bothParts (\part -> part / (c * c + d * d) * unit) (plainMulComplex z (c :+ negate d))
  where
    unit = 1 / binade (max (abs x) (abs y))
    c :+ d = bothParts (* unit) w

plusProductReal :: RealFloat a => a -> a -> a -> a
plusProductReal x y z = mulAdd y z x

plusProductComplex :: RealFloat a => Complex a -> Complex a -> Complex a -> Complex a
plusProductComplex (x :+ y) (a :+ b) (c :+ d) =
  mulAdd a c (mulAdd (negate b) d x) :+ mulAdd a d (mulAdd b c y)

scaledByReal :: RealFloat a => a -> Double -> a
scaledByReal x k = x * convert k

scaledByComplex :: RealFloat a => Complex a -> Double -> Complex a
scaledByComplex z k = bothParts (* convert k) z

limitsOfReal :: RealFloat a => a -> (Double, Double)
limitsOfReal x = (convert (ofType x epsilon), convert (ofType x leastNormal))

limitsOfComplex :: RealFloat a => Complex a -> (Double, Double)
limitsOfComplex = limitsOfReal . realPart

narrowedReal :: a -> Complex Double -> a
narrowedReal _ = convert . realPart

narrowedComplex :: Complex a -> Complex Double -> Complex a
narrowedComplex _ = bothParts convert

---- In terms of those

widened :: Floating a => a -> Complex Double
widened x = realOf x :+ imagOf x

minusProduct :: Floating a => a -> a -> a -> a
minusProduct x y = plusProduct x (negate y)

fromReal :: Floating a => Double -> a
fromReal = convert

-- The size of the larger part, the square of the modulus, and the modulus.
sizeOf, squared, modulus :: Floating a => a -> Double
sizeOf x = if isComplex x then max (abs (realOf x)) (abs (imagOf x)) else abs (realOf x)
squared x = if isComplex x then realOf x ^ 2 + imagOf x ^ 2 else realOf x ^ 2
modulus = realOf . abs

-- What LAPACK chooses pivots by.
weight :: Floating a => a -> Double
weight x = if isComplex x then abs (realOf x) + abs (imagOf x) else abs (realOf x)

isZero :: Floating a => a -> Bool
isZero x = (realOf x == 0) .&. (imagOf x == 0)

-- 1 where the test holds, and else 0.
oneIf :: Floating a => Bool -> a
oneIf holds = if holds then 1 else 0

-- A power of two near a size, whose inverse is also a number of the first argument's type.
unitNear :: Floating a => a -> Double -> Double
unitNear like size = binade (max size (snd (limitsOf like)))
