-- Ranges, with GHC's rules: whole numbers stop at their type's limits, and floating-point ranges
-- run to half a step past their end. Each method has its instances here, named as in Arr.Instances.
module Arr.Enum where

import Arr.Base
import Arr.Array
import Arr.Limits

-- `[a .. b]`.
foreign import prim "enumFromTo" enumFromTo :: Enum a => a -> a -> [a]

-- `[a, b .. c]`.
foreign import prim "enumFromThenTo" enumFromThenTo :: Enum a => a -> a -> a -> [a]

-- `[a ..]`, which is endless.
foreign import prim "enumFrom" enumFrom :: Enum a => a -> [a]

-- `[a, b ..]`, which is endless.
foreign import prim "enumFromThen" enumFromThen :: Enum a => a -> a -> [a]

-- `n` evenly spaced numbers, from the first to the second.
linspace :: Fractional a => a -> a -> Int -> [a]
linspace start stop n = generate n point
  where point i = if i > 0 && i == n - 1 then stop else partWay start stop i (max 1 (n - 1))

-- `partWay start stop i n` is `i` of `n` equal steps along.
foreign import prim "partWay" partWay :: Fractional a => a -> a -> Int -> Int -> a

-- The next value.
foreign import prim "succ" succ :: Enum a => a -> a

-- The value before.
foreign import prim "pred" pred :: Enum a => a -> a

-- The value as an Int: 0 or 1 for a Bool, and truncated for floating point.
foreign import prim "fromEnum" fromEnum :: Enum a => a -> Int

-- The value at a position: the opposite of `fromEnum`.
foreign import prim "toEnum" toEnum :: Enum a => Int -> a

fits :: Bool -> a -> a
fits holds = require holds "OutOfMemory: the range has more elements than an Int can count" []

nonZeroStep :: Bool -> a -> a
nonZeroStep holds = require holds "ZeroStep: the range has a step of zero, so it never ends" []

---- Whole numbers and Bool. Differences are taken modulo 2^64, where every one of them fits.

int :: a -> Int
int = convert

stepping :: a -> Int -> Int -> a
stepping first step i = convert (int first + i * step)

enumFromToWhole :: Ord a => a -> a -> [a]
enumFromToWhole a b = build (fits (b < a || n > 0) (if b < a then 0 else n)) (stepping a 1)
  where n = int b - int a + 1

-- How many whole steps from `a` towards `b` stay within `limit`.
stepsWithin :: Ord a => a -> a -> a -> Word64
stepsWithin a b limit
  | a <= b = rawQuot (distance a limit) (distance a b)
  | otherwise = rawQuot (distance limit a) (distance b a)
  where distance low high = convert (int high - int low)

enumFromThenToWhole :: Ord a => a -> a -> a -> [a]
enumFromThenToWhole a b c = build size (stepping a (int b - int a))
  where
    n = int (stepsWithin a b c) + 1
    size | if a <= b then c < a else c > a = 0
         | otherwise = nonZeroStep (a /= b) (fits (n > 0) n)

-- The list has `last + 1` elements. So many that they could never be counted are as good as endless.
upToLimit :: Word64 -> (Int -> a) -> [a]
upToLimit last = endless (if last >= 2 ^ 62 then maxBound else int last + 1)

enumFromWhole :: Ord a => a -> [a]
enumFromWhole a = upToLimit (convert (int limit - int a)) (stepping a 1)
  where limit = max a highest

enumFromThenWhole :: Ord a => a -> a -> [a]
enumFromThenWhole a b = upToLimit last (stepping a (int b - int a))
  where last = if a == b then maxBound else stepsWithin a b (if a < b then highest else lowest)

succWhole :: Ord a => a -> a
succWhole a = require (a /= highest) "Overflow: the type's last value has no successor" []
  (stepping a 1 1)

predWhole :: Ord a => a -> a
predWhole a = require (a /= lowest) "Overflow: the type's first value has no predecessor" []
  (stepping a (-1) 1)

fromEnumWhole :: a -> Int
fromEnumWhole = int

fromEnumWord64 :: Word64 -> Int
fromEnumWord64 a = require (int a >= 0) "Overflow: the value is too large for an Int" [] (int a)

toEnumWhole :: forall a. Int -> a
toEnumWhole k = isValue (int x == k && (k >= 0 || (convert x :: Double) < 0)) k x
  where x = convert k :: a

isValue :: Bool -> Int -> a -> a
isValue holds k = require holds "Overflow: the type has no value at position {}" [k]

---- Enumerations, which are their tags

foreign import prim "highest" lastTag :: a

fromEnumSum :: a -> Int
fromEnumSum = int

toEnumSum :: forall a. Int -> a
toEnumSum k = isValue (0 <= k && k <= int (lastTag :: a)) k (convert k)

succSum, predSum :: a -> a
succSum a = toEnumSum (int a + 1)
predSum a = toEnumSum (int a - 1)

enumFromSum :: a -> [a]
enumFromSum a = enumFromToSum a lastTag

enumFromToSum, enumFromThenSum :: a -> a -> [a]
enumFromToSum a b = map convert (enumFromToWhole (int a) (int b))
enumFromThenSum a b = enumFromThenToSum a b (if int a <= int b then lastTag else toEnumSum 0)

enumFromThenToSum :: a -> a -> a -> [a]
enumFromThenToSum a b c = map convert (enumFromThenToWhole (int a) (int b) (int c))

---- Floating point

byIndex :: (Int -> a) -> [a]
byIndex = endless maxBound

-- Half and BFloat16 cannot count far, so their ranges are made in Double and rounded.
inWiderType :: RealFloat a => a -> ((a -> Double) -> r) -> ((a -> a) -> r) -> r
inWiderType like narrow other = if isNarrow like then narrow convert else other id

-- The factor by which a range from `a` is scaled down, so that none of its differences overflows.
headroom :: RealFloat a => a -> a
headroom a = if abs a < largestPower * epsilon / 8 then 1 else 0.25

-- `a + i * step`, in Double if `i` is more than the type can count.
stepped :: RealFloat a => a -> a -> Int -> a
stepped a step i
  | floatDigits a > 24 || i <= 2 ^ 24 = a + fromIntegral i * step
  | otherwise = rarely (convert (convert a + fromIntegral i * convert step :: Double))

enumFromReal :: RealFloat a => a -> [a]
enumFromReal a = inWiderType a from from
  where from up = byIndex (convert . stepped (up a) 1)

enumFromThenReal :: RealFloat a => a -> a -> [a]
enumFromThenReal a b = inWiderType a from from
  where
    from up = byIndex (\i -> convert (stepped (up a * h) (up b * h - up a * h) i * recip h))
      where h = headroom (up a)

-- From `a` to half a step past `c`, but not past `top`; all are scaled by `h`. Division gives the
-- length to within rounding. The elements then settle it, unless they are too coarse to differ.
realRange :: RealFloat a => a -> a -> a -> a -> a -> [a]
realRange top h a step c = build size (\i -> stepped a step i * recip h)
  where
    limit = (if isFinite c .&. isFinite step then clamp (negate top, top) else id) (c + step / 2)
    inside i = if step >= 0 then stepped a step i <= limit else stepped a step i >= limit
    guess = max 1 (floor ((limit - a) / step))
    below = until (\n -> n <= 1 || inside (n - 1)) (subtract 1) guess
    isCoarse = abs step < 2 * epsilon * binade limit
    counted = floor ((convert c - convert a) / convert step + 1.5 :: Double)
    size | not (inside 0) = 0
         | otherwise = nonZeroStep (step /= 0) $ fits (guess < 2 ^ 62) $
             max 0 (if isCoarse then counted else until (not . inside) (+ 1) below)

enumFromToReal :: RealFloat a => a -> a -> [a]
enumFromToReal a c = inWiderType a range range
  where range up = map convert (realRange (up largestFinite) 1 (up a) 1 (up c))

enumFromThenToReal :: RealFloat a => a -> a -> a -> [a]
enumFromThenToReal a b c = inWiderType a range range
  where
    range up = map convert (realRange (down largestFinite) h (down a) (down b - down a) (down c))
      where
        h = headroom (up a)
        down x = up x * h

-- In Double, and scaled where the difference could overflow or the step be subnormal.
partWayReal :: RealFloat a => a -> a -> Int -> Int -> a
partWayReal start stop i n = convert ((fromIntegral i * step + a * h) * recip h)
  where
    (a, b) = (convert start, convert stop) :: (Double, Double)
    h | floatDigits start < 53 = 1
      | abs a + abs b < 1 / 2 ^ 900 = 2 ^ 100
      | otherwise = headroom a
    step = (b * h - a * h) / fromIntegral n

partWayComplex :: RealFloat a => Complex a -> Complex a -> Int -> Int -> Complex a
partWayComplex (a :+ b) (c :+ d) i n = partWayReal a c i n :+ partWayReal b d i n

succReal, predReal :: RealFloat a => a -> a
succReal = (+ 1)
predReal = subtract 1

fromEnumReal :: RealFloat a => a -> Int
fromEnumReal = truncate

toEnumReal :: RealFloat a => Int -> a
toEnumReal = fromIntegral
