-- The shortest decimal that identifies a float, by Steele and White's exact method, as GHC finds it.
--
-- A big number is a vector of 32-bit limbs, from the lowest. Lifted arithmetic on them leaves the
-- carries for later, and a limb may be negative until then.
module Arr.Decimal (showDecimal) where

import Arr.Array
import Arr.Base
import Arr.List

-- A float of so many bits of precision, which has been widened to a Double.
showDecimal :: Int -> Double -> String
showDecimal = curry (compiledOnce "showDecimal" (uncurry spelled))

spelled :: Int -> Double -> String
spelled bits x = build size character
  where
    (n, power) = if isSpecial || x == 0 then (0, 0) else shortest bits (abs x)
    isSpecial = isNaN x || isInfinite x
    name = if isNaN x then "NaN" else "Infinity"
    sign = convert (copySign 1 x < 0 && not (isNaN x))
    count = digitCount n
    isPlain = x == 0 || -1 < count + power && count + power < 8
    whole = if isPlain then count + power else 1  -- how many of the digits come before the point
    point = sign + max 1 whole
    end = point + 1 + max 1 (count - whole)
    order = count + power - 1
    size
      | isSpecial = sign + length name
      | isPlain = end
      | otherwise = end + 1 + convert (order < 0) + digitCount (abs order)
    character i
      | i < sign = '-'
      | isSpecial = at name (i - sign)
      | i == point = '.'
      | i < end = digitOf n (count - whole + point - i - convert (i < point))
      | i == end = 'e'
      | i == end + 1 && order < 0 = '-'
      | otherwise = digitOf (abs order) (size - 1 - i)

digitCount :: Int -> Int
digitCount = go 1
  where go found n = if n < 10 then found else go (found + 1) (rawQuot n 10)

-- The digit that counts a power of ten.
digitOf :: Int -> Int -> Char
digitOf n place
  | place < 0 = '0'
  | place == 0 = Char (48 + convert (rawRem n 10))
  | otherwise = digitOf (rawQuot n 10) (place - 1)

-- The `n` and `p` of `n * 10 ^ p`. The number is `r / s`, and a quarter of a step between floats `m / s`.
shortest :: Int -> Double -> (Int, Int)
shortest bits x = go (scaled (-top) (shifted (4 * f) e)) (scaled (-top) (shifted 1 e)) 0 top
  where
    stored = bitcast x :: Int
    biased = rawShiftR stored 52
    wide = max 1 biased - 1075
    least | bits == 53 = -1074 | bits == 24 = -149 | bits == 11 = -24 | otherwise = -133
    e = max least (wide + 53 - bits)
    f = rawShiftR (stored .&. 0xfffffffffffff + (if biased > 0 then 0x10000000000000 else 0)) (e - wide)
    below = if f == rawShiftL 1 (bits - 1) && e > least then 1 else 2
    top = floor (fromIntegral (e + 64 - countLeadingZeros f) * 0.30103 :: Double) + 2
    s = scaled top (shifted 4 (-e))
    shifted n by = build (rawQuot (abs e) 32 + 5) (\i -> limb n (max 0 by - 32 * i))
    limb n by = 0xffffffff .&. if abs by > 63 then 0 else if by < 0 then rawShiftR n (-by) else rawShiftL n by
    scaled k n = if k > 0 then scaled (k - 1) (carried (map (* 10) n)) else n
    go r m n p
      | isLow || isHigh = (10 * n + d + convert (isHigh && not (isLow && holds 2 0 (-1))), p - 1)
      | otherwise = go (carried (combined 10 0 (-d))) (carried (map (* 10) m)) (10 * n + d) (p - 1)
      where
        combined a b c = build (length s) (\i -> a * at r i + b * at m i + c * at s i)
        d = until (\k -> isNegative (combined 10 0 (-1 - k))) (+ 1) 0
        -- Whether a sum of what is left after this digit, the step and `s` is negative.
        holds a b c = isNegative (combined (10 * a) (10 * b) (c - a * d))
        isLow = holds 1 (-below) 0
        isHigh = holds (-1) (-2) 1

carried :: [Int] -> [Int]
carried n = snd (steps (length n) 0 (\i carry -> split (carry + at n i)))
  where split total = (rawShiftR total 32, total .&. 0xffffffff)

isNegative :: [Int] -> Bool
isNegative n = foldl' (\carry x -> rawShiftR (carry + x) 32) 0 n < 0
