-- Powers, roots and logarithms that take several steps, after which Half and BFloat16 round once.
-- The instances are named as in Arr.Instances.
module Arr.Powers where

import Arr.Base
import Arr.Limits

-- `x ^ n` by `multiply`, unrolled, where `n` is a positive constant; else `general n`.
foreign import prim "unrollPower" unrollPower :: (a -> a -> a) -> a -> Word64 -> (Word64 -> a) -> a

-- GHC's multiplications, in GHC's order. Each lies between 1 and the result.
bySquaring, powerWhole, powerComplex :: Num a => a -> Word64 -> a
bySquaring x n = unrollPower (*) x n (\k -> if k == 0 then 1 else squares x k)
  where
    squares y k
      | even k = squares (y * y) (rawShiftR k 1)
      | otherwise = gather y (rawShiftR k 1) y
    gather y k z
      | k == 0 = z
      | otherwise = let s = y * y in gather s (rawShiftR k 1) (if even k then z else s * z)

powerWhole = bySquaring
powerComplex = bySquaring

powerReal :: RealFloat a => a -> Word64 -> a
powerReal x n = inFloat raised raised
  where raised up = convert (bySquaring (up x) n)

-- 1 / x^n. If x^n is out of range and the result is not, then it is only just so: its two halves
-- are multiplied again with a power of two, by `times`.
inverseBy :: (Fractional a, RealFloat b) => (a -> b) -> (b -> a -> a) -> a -> Word64 -> a
inverseBy size times x n
  | isNormal (size whole) = recip whole
  | otherwise = rarely (times factor 1 / (times factor half * rest))
  where
    whole = bySquaring x n
    half = bySquaring x (rawShiftR n 1)
    rest = if even n then half else half * x
    factor = if size whole < 1 then 8 / epsilon else epsilon / 8

inversePowerReal :: RealFloat a => a -> Word64 -> a
inversePowerReal x n = inFloat inverse inverse
  where inverse up = convert (inverseBy abs (*) (up x) n)

inversePowerComplex :: RealFloat a => Complex a -> Word64 -> Complex a
inversePowerComplex = inverseBy (\(x :+ y) -> abs x + abs y) (\k (x :+ y) -> (k * x) :+ (k * y))

rsqrtReal :: RealFloat a => a -> a
rsqrtReal x = inFloat inverse inverse
  where inverse up = convert (1 / sqrt (up x))

rsqrtComplex :: RealFloat a => Complex a -> Complex a
rsqrtComplex z = 1 / sqrt z

logBaseReal :: RealFloat a => a -> a -> a
logBaseReal b x = inFloat ratio ratio
  where ratio up = convert (log (up x) / log (up b))

logBaseComplex :: RealFloat a => Complex a -> Complex a -> Complex a
logBaseComplex b z = log z / log b
