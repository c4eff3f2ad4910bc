-- `Integer`, and the methods of the numeric classes with Haskell's defaults. The defaults serve only
-- the instances that a program declares.
--
-- A name that ends in `Declared` is what a `prim` means at such an instance.
module Arr.Numbers where

import Arr.Array
import Arr.Base
import Arr.Classes ()
import Arr.Enum
import Arr.Limits
import Arr.List
import Arr.Powers

---- Integer and Rational

-- A whole number that is never wrong: a result that needs more than 64 bits is an `Overflow`.
newtype Integer = Integer Int deriving (Eq, Ord, Integral)

-- What `fromRational` is given for a literal. It has no arithmetic.
data Rational = Rational Integer Integer Double

-- An Integer as any number.
fromInteger :: Num a => Integer -> a
fromInteger (Integer n) = convert n

-- A whole number as an Integer.
toInteger :: Integral a => a -> Integer
toInteger n = exact (convert n >= (0 :: Int) || (convert n :: Double) < 0) (convert n)

-- A Rational as any fractional number.
fromRational :: Fractional a => Rational -> a
fromRational (Rational _ _ near) = convert near

-- A real number as a Rational, to the precision of a Double.
toRational :: Real a => a -> Rational
toRational x = Rational unknown unknown (convert x)
  where unknown = require False "Overflow: this Rational is known only as a Double" [] (Integer 0)

-- The number above the line, for a literal or an Integer.
numerator :: Rational -> Integer
numerator (Rational above _ _) = above

-- The number below it.
denominator :: Rational -> Integer
denominator (Rational _ below _) = below

-- The whole part of a number, and the rest. Both have its sign.
properFraction :: (RealFrac a, Integral b) => a -> (b, a)
properFraction x = (truncate x, x - (if x < 0 then fceil x else ffloor x))

exact :: Bool -> Int -> Integer
exact holds = Integer . require holds
  "Overflow: the Integer does not fit in 64 bits | reduce it with `mod` on the way, or use Double" []

foreign import prim "mulHigh" mulHigh :: Word64 -> Word64 -> Word64

instance Num Integer where
  Integer a + Integer b = let c = a + b in exact (xor a c .&. xor b c >= 0) c
  Integer a - Integer b = let c = a - b in exact (xor a b .&. xor a c >= 0) c
  Integer a * Integer b = exact (areSmall || rarely (high == rawShiftR (a * b) 63)) (a * b)
    where
      areSmall = (convert ((a + 2 ^ 31) .|. (b + 2 ^ 31)) :: Word64) < 2 ^ 32
      high = convert (mulHigh (convert a) (convert b)) - (rawShiftR a 63 .&. b) - (rawShiftR b 63 .&. a)
  negate (Integer a) = exact (a /= minBound) (negate a)
  abs (Integer a) = exact (a /= minBound) (abs a)
  signum (Integer a) = Integer (signum a)
  fromInteger n = n

instance Real Integer where
  toRational n@(Integer a) = Rational n 1 (convert a)

instance Enum Integer where
  toEnum = Integer
  fromEnum (Integer a) = a
  succ = (+ 1)
  pred = subtract 1
  enumFrom a = endless maxBound (\i -> a + Integer i)
  enumFromThen a b = endless maxBound (\i -> a + Integer i * (b - a))

instance Bits Integer where
  Integer a .&. Integer b = Integer (a .&. b)
  Integer a .|. Integer b = Integer (a .|. b)
  xor (Integer a) (Integer b) = Integer (xor a b)
  complement (Integer a) = Integer (complement a)
  shiftL (Integer a) k = exact (shiftR (shiftL a k) k == a) (shiftL a k)
  shiftR (Integer a) k = Integer (shiftR a k)
  rotateL a k = if k >= 0 then shiftL a k else shiftR a (negate k)
  rotateR a k = rotateL a (negate k)
  testBit (Integer a) k = odd (shiftR a k)
  popCount (Integer a) = signum a * popCount (abs a)

---- For the library alone

ofWhole :: (Integral a, Num b) => a -> b
ofWhole = fromInteger . toInteger

ofTruncated :: Num b => Double -> b
ofTruncated x = fromInteger (exact (x >= -2 ^ 63 && x < 2 ^ 63) (convert x))

ofReal :: Fractional b => Double -> b
ofReal = fromRational . toRational

ofRatio :: Fractional b => Int -> Int -> Double -> b
ofRatio above below = fromRational . Rational (Integer above) (Integer below)

asWhole :: Integral a => a -> Int
asWhole = fromInteger . toInteger

asReal :: Real a => a -> Double
asReal = fromRational . toRational

class Num a where
  (+), (-), (*) :: a -> a -> a
  negate, abs, signum :: a -> a
  fromInteger :: Integer -> a
  a - b = a + negate b
  negate a = 0 - a

class Real a where
  toRational :: a -> Rational

class Integral a where
  quot, rem, div, mod :: a -> a -> a
  quotRem, divMod :: a -> a -> (a, a)
  toInteger :: a -> Integer
  quot a b = fst (quotRem a b)
  rem a b = snd (quotRem a b)
  div a b = fst (divMod a b)
  mod a b = snd (divMod a b)
  divMod a b = if signum r == negate (signum b) then (q - 1, r + b) else (q, r)
    where (q, r) = quotRem a b

class Fractional a where
  (/) :: a -> a -> a
  recip :: a -> a
  fromRational :: Rational -> a
  a / b = a * recip b
  recip a = 1 / a

class Floating a where
  pi :: a
  exp, log, sqrt, sin, cos, tan, asin, acos, atan :: a -> a
  sinh, cosh, tanh, asinh, acosh, atanh, log1p, expm1 :: a -> a
  (**), logBase :: a -> a -> a
  x ** y = exp (log x * y)
  logBase b x = log x / log b
  sqrt x = x ** 0.5
  tan x = sin x / cos x
  tanh x = sinh x / cosh x
  log1p x = log (1 + x)
  expm1 x = exp x - 1

class RealFrac a where
  properFraction :: Integral b => a -> (b, a)
  truncate, round, ceiling, floor :: Integral b => a -> b
  truncate = fst . properFraction
  round x = if abs r < 0.5 || (abs r == 0.5 && even n) then n else if r < 0 then n - 1 else n + 1
    where (n, r) = properFraction x
  ceiling x = let (n, r) = properFraction x in if r > 0 then n + 1 else n
  floor x = let (n, r) = properFraction x in if r < 0 then n - 1 else n

-- A fold, which is regrouped if its operator only adds or multiplies field by field.
foreign import prim "total" total :: (a -> a -> a) -> a -> [a] -> a

sumDeclared, wrappingSumDeclared, productDeclared :: Num a => [a] -> a
sumDeclared = total (+) 0
wrappingSumDeclared = sumDeclared
productDeclared = total (*) 1

meanDeclared :: Fractional a => [a] -> a
meanDeclared xs = sum xs / fromIntegral (length xs)

cumsumDeclared :: Num a => [a] -> [a]
cumsumDeclared = scanl1 (+)

dotDeclared :: Num a => [a] -> [a] -> a
dotDeclared xs ys = sum (xs * ys)

mulAddDeclared, fmaDeclared :: Num a => a -> a -> a -> a
mulAddDeclared a b c = a * b + c
fmaDeclared = mulAddDeclared

powerDeclared :: Num a => a -> Word64 -> a
powerDeclared = bySquaring

inversePowerDeclared :: Fractional a => a -> Word64 -> a
inversePowerDeclared x = recip . bySquaring x

quotDeclared, remDeclared :: Integral a => a -> a -> a
quotDeclared = quot
remDeclared = rem

rsqrtDeclared, log2Declared, log10Declared, exp2Declared :: Floating a => a -> a
rsqrtDeclared = recip . sqrt
log2Declared = logBase 2
log10Declared = logBase 10
exp2Declared = (2 **)

hypotDeclared :: Floating a => a -> a -> a
hypotDeclared x y = sqrt (x * x + y * y)

partWayDeclared :: Fractional a => a -> a -> Int -> Int -> a
partWayDeclared start stop i n = start + (stop - start) / fromIntegral n * fromIntegral i
