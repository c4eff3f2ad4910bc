-- For the library alone: the ends of each floating-point type's range, and how to stay inside them.
module Arr.Limits where

import Arr.Base

-- The bits of precision in the argument's type.
foreign import prim "digits" floatDigits :: RealFloat a => a -> Int

-- Whether the argument's type is Half or BFloat16.
foreign import prim "isNarrow" isNarrow :: a -> Bool

-- The power of two at or below the absolute value, but neither subnormal nor infinite.
foreign import prim "binade" binade :: RealFloat a => a -> a

-- Its argument. It marks the arm of a branch that ordinary numbers do not take, which the cost
-- model then leaves out, and which runs only for a vector that needs it.
foreign import prim "rarely" rarely :: a -> a

-- The least normal number, the largest power of two, the largest number, and the gap above 1.
leastNormal, largestPower, largestFinite, epsilon :: RealFloat a => a
leastNormal = binade 0
largestPower = binade infinity
largestFinite = largestPower * (2 - epsilon)
epsilon = let gap like = 2 * like / 2 ^ floatDigits like in gap 1

-- A power of two that brings the squares of the least and of the largest numbers into range.
far :: RealFloat a => a
far = recip (sqrt leastNormal * epsilon)

isFinite, isNormal :: RealFloat a => a -> Bool
isFinite x = abs x < infinity
isNormal x = (abs x >= leastNormal) .&. isFinite x

-- The second argument, at the type of the first.
ofType :: a -> a -> a
ofType _ x = x

-- `inFloat f f` gives `f` the conversion to the type in which to work: Float for Half and BFloat16,
-- and else the type itself. `f` is there twice because it is used at two types.
inFloat :: Num a => ((a -> Float) -> r) -> ((a -> a) -> r) -> r
inFloat narrow other = if isNarrow (zeroOf narrow) then narrow convert else other id
  where
    zeroOf :: Num b => ((b -> c) -> d) -> b
    zeroOf _ = 0
