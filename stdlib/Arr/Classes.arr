-- The methods of the built-in classes that are not about numbers, with Haskell's defaults. These
-- serve only the instances that a program declares.
--
-- A name that ends in `Declared` is what a `prim` of Arr.Base means at such an instance.
module Arr.Classes where

import Arr.Array
import Arr.Base
import Arr.Enum

class Eq a where
  (==), (/=) :: a -> a -> Bool
  a == b = not (a /= b)
  a /= b = not (a == b)

class Ord a where
  compare :: a -> a -> Ordering
  (<), (<=), (>), (>=) :: a -> a -> Bool
  min, max :: a -> a -> a
  compare a b
    | a == b = EQ
    | a <= b = LT
    | otherwise = GT
  a < b = compare a b == LT
  a <= b = compare a b /= GT
  a > b = compare a b == GT
  a >= b = compare a b /= LT
  min a b = if a <= b then a else b
  max a b = if a <= b then b else a

tiedDeclared :: Ord a => a -> a -> Bool
tiedDeclared a b = compare a b == EQ

class Bounded a where
  minBound, maxBound :: a

class Enum a where
  toEnum :: Int -> a
  fromEnum :: a -> Int
  succ, pred :: a -> a
  enumFrom :: a -> [a]
  enumFromThen, enumFromTo :: a -> a -> [a]
  enumFromThenTo :: a -> a -> a -> [a]
  succ a = toEnum (fromEnum a + 1)
  pred a = toEnum (fromEnum a - 1)
  enumFrom a = map toEnum [fromEnum a ..]
  enumFromThen a b = map toEnum [fromEnum a, fromEnum b ..]
  enumFromTo a b = map toEnum [fromEnum a .. fromEnum b]
  enumFromThenTo a b c = map toEnum [fromEnum a, fromEnum b .. fromEnum c]

class Bits a where
  (.&.), (.|.), xor :: a -> a -> a
  complement :: a -> a
  shiftL, shiftR, rotateL, rotateR :: a -> Int -> a
  testBit :: a -> Int -> Bool
  popCount, finiteBitSize, countLeadingZeros, countTrailingZeros :: a -> Int

instance Bounded Char where
  minBound = Char 0
  maxBound = Char 0x10ffff

instance Enum Char where
  toEnum k = isValue (0 <= k && k <= 0x10ffff) k (Char (convert k))
  fromEnum (Char code) = convert code
  enumFrom a = [a .. maxBound]
  enumFromThen a b = [a, b .. if a <= b then maxBound else minBound]
  enumFromTo (Char a) (Char b) = map Char [a .. b]
