-- For the library alone: what sorting, selection and grouping share. A value that is one machine
-- number has a key, which is an Int in the same order.
module Arr.Keys where

import Arr.Array
import Arr.Base

-- 3 if an element is one floating-point number, 2 if one Word64, and 1 if one other integer or
-- truth value, which may be in a newtype. 0 if it is anything else, or has an order of its own.
foreign import prim "numberKind" numberKind :: [a] -> Int

-- For a tuple of numbers, the key of each. For any other type, none.
foreign import prim "fieldKeys" fieldKeys :: a -> [Int]

-- If a test of which element comes first only compares one number of each, one of the functions
-- gets those numbers, which rise with the order. The second also learns if the test puts NaN last.
foreign import prim "byNumbers"
  byNumbers :: (a -> a -> Bool) -> [a] -> ([Int] -> r) -> (Bool -> [Double] -> r) -> r -> r

-- That one number, converted.
foreign import prim "onlyNumber" onlyNumber :: a -> b

-- Its argument, which no derivative follows.
foreign import prim "stopGradient" constant :: a -> a

-- Whether this is inside a function that is differentiated. It is known at compile time.
foreign import prim "isDifferentiated" isDifferentiated :: [a] -> Bool

-- Whether the list has a few elements without arrays, and their number is known at compile time.
foreign import prim "isShort" isShort :: [a] -> Bool

-- As many rounds as such a list has elements, without a loop. The function gives each new element
-- from the round's number, the list before it, and the element's place.
foreign import prim "rounds" rounds :: (Int -> [a] -> Int -> a) -> [a] -> [a]

-- Sorts such a list in registers, so that a loop around it can run in vectors. In each round, every
-- other pair of neighbours is put in order by the function. Only neighbours meet, so it is stable.
byExchanges :: (a -> a -> (a, a)) -> [a] -> [a]
byExchanges ordered = rounds item
  where
    item r xs i
      | even (r + i) && i + 1 < length xs = fst (ordered (at xs i) (at xs (i + 1)))
      | odd (r + i) && i > 0 = snd (ordered (at xs (i - 1)) (at xs i))
      | otherwise = at xs i

-- A key that rises with the number, and is the same for two zeros, and for two NaNs.
keyOf :: Eq a => Int -> a -> Int
keyOf kind x = if x /= x then maxBound else evenBelow 0 kind x

numberKey :: Eq a => a -> Int
numberKey x = keyOf (numberKind [x]) x

-- The same for all but NaN, except that the keys of floats below the `bias` are evenly spaced.
-- Their bits would spend most of the range on tiny numbers. Near numbers may then share a key.
evenBelow :: Double -> Int -> a -> Int
evenBelow bias kind x
  | kind == 1 = onlyNumber x
  | kind == 2 = onlyNumber x `xor` minBound
  | otherwise = (size `xor` sign) - sign
  where
    y = constant (onlyNumber x) :: Double
    size = bitcast (abs y + bias) - bitcast bias
    sign = if y < 0 then -1 else 0

-- The bits that a number needs, read as unsigned.
bitLength :: Int -> Int
bitLength k = 64 - countLeadingZeros k

-- A shift to the right that brings in zeros.
shiftDown :: Int -> Int -> Int
shiftDown k by = convert (rawShiftR (convert k :: Word64) (convert by))

-- The top so many bits, from 1 to 63, of a hash of a key.
hashed :: Int -> Int -> Int
hashed bits k = shiftDown ((k `xor` shiftDown k 31) * 0x9E3779B97F4A7C15) (64 - bits)

-- One element from each of `count` equal stretches, at places that follow no period.
sampled :: Int -> [a] -> [a]
sampled count xs = build count (\i -> at xs (i * stride + offset i))
  where
    stride = rawQuot (length xs) count
    offset i = rawShiftR (hashed 16 (i * i) * stride) 16

-- The state after a step for each index.
forEach :: Int -> s -> (Int -> s -> s) -> s
forEach n first step = fst (steps n first (\i s -> (step i s, False)))

-- A count that is known to be positive, in a form that shows it to the compiler. A loop of that
-- length is sure to run, so nothing that it needs is delayed, and no array is kept alive for that.
some :: Int -> Int
some = clamp (1, 0x100000000000000)

-- 1 or 0.
oneIf :: Bool -> Int
oneIf = convert

-- `min` and `max`, which pass over a second argument that is NaN.
lesser, greater :: Ord a => a -> a -> a
lesser a x = if x < a then x else a
greater a x = if x > a then x else a
