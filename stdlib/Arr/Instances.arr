-- What the methods of Arr.Base mean at the types for which the machine has no instruction.
-- A name is a method's `prim` name followed by a type, or by a family of them: Whole, Real,
-- Complex, Array, Product or Sum. specialise/library/methods.py looks them up, so nothing in Arr
-- names them. Arr.Complex, Arr.Enum and Arr.Powers have more.
module Arr.Instances where

import Arr.Base
import Arr.Array
import Arr.Limits
import Arr.List

---- Real numbers

signumWhole :: (Ord a, Num a) => a -> a
signumWhole x = convert (x > 0) - convert (x < 0)

signumReal :: RealFloat a => a -> a
signumReal x
  | x > 0 = 1
  | x < 0 = -1
  | otherwise = x

rectifyWhole, rectifyReal :: (Ord a, Num a) => a -> a
rectifyWhole = max 0
rectifyReal = max 0

binadeDouble :: Double -> Double
binadeDouble x = bitcast (clamp (0x0010000000000000, 0x7fe0000000000000) exponent)
  where exponent = bitcast x .&. 0x7ff0000000000000 :: Int

binadeHalf :: Half -> Half
binadeHalf x = bitcast (clamp (0x0400, 0x7800) (bitcast x .&. 0x7c00 :: Int16))

binadeFloat :: Float -> Float
binadeFloat x = bitcast (clamp (0x00800000, 0x7f000000) (bitcast x .&. 0x7f800000 :: Int32))

---- Quantised numbers

dequantizeReal :: (RealFloat a, Integral q) => a -> Int -> q -> a
dequantizeReal scale zeroPoint q = inFloat value value
  where value up = convert (stepsFrom zeroPoint q * up scale)

dequantizeComplex :: (RealFloat a, Integral q) => Complex a -> Int -> q -> Complex a
dequantizeComplex (x :+ y) zeroPoint q = dequantizeReal x zeroPoint q :+ dequantizeReal y zeroPoint q

-- `q - zeroPoint`. Only a difference of 64-bit numbers can be too large for an Int.
stepsFrom :: (RealFloat a, Integral q) => Int -> q -> a
stepsFrom zeroPoint q
  | (convert (q `ofType` highest) :: Double) < 2 ^ 32 || abs rough < 2 ^ 62 =
      fromIntegral (fromIntegral q - zeroPoint)
  | otherwise = realToFrac rough
  where rough = fromIntegral q - fromIntegral zeroPoint :: Double

---- Arrays, tuples and records. Their other methods work part by part.

eqArray :: Eq a => [a] -> [a] -> Bool
eqArray xs ys = length xs == length ys && and (build (length xs) (\i -> at xs i == at ys i))

tiedArray, ltArray, leArray :: Ord a => [a] -> [a] -> Bool
tiedArray xs ys = length xs == length ys && inDictionaryOrder tied (==) xs ys
ltArray = inDictionaryOrder (<) (<)
leArray = inDictionaryOrder (<) (<=)

-- By the first elements that differ, or else by the lengths.
inDictionaryOrder :: Ord a => (a -> a -> Bool) -> (Int -> Int -> Bool) -> [a] -> [a] -> Bool
inDictionaryOrder onElements onLengths xs ys
  | k < n = onElements (xs ! k) (ys ! k)
  | otherwise = onLengths (length xs) (length ys)
  where
    n = min (length xs) (length ys)
    k = length (takeWhile id (build n (\i -> tied (at xs i) (at ys i))))

minProduct, maxProduct, minArray, maxArray :: Ord a => a -> a -> a
minProduct a b = if a <= b then a else b
maxProduct a b = if a <= b then b else a
minArray = minProduct
maxArray = maxProduct

---- Half and BFloat16

-- The product is exact in Double. The sum is rounded to odd, so that the result rounds only once.
fmaHalf, fmaBFloat16 :: Floating a => a -> a -> a -> a
fmaHalf a b c = convert (if abs lost > 0 && even bits then bitcast (bits + outwards) else total)
  where
    (p, q) = (convert a * convert b, convert c) :: (Double, Double)
    total = p + q
    lost = (p - (total - (total - p))) + (q - (total - p))
    bits = bitcast total :: Int
    outwards = if (lost > 0) == (total > 0) then 1 else -1
fmaBFloat16 = fmaHalf
