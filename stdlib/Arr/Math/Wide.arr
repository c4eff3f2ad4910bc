-- Numbers with twice the digits, kept as the sum of a high part and a much smaller low part.
--
-- Nothing here needs a fused `mulAdd`. Nothing guards against overflow or underflow either: the
-- callers keep their operands moderate.
module Arr.Math.Wide where

import Arr.Base
import Arr.Math.Coefficients
import Arr.Math.Format

type Wide = (Double, Double)

-- The rounded sum and its rounding error (Knuth).
exactSum :: Num a => a -> a -> (a, a)
exactSum a b = (s, (a - (s - b')) + (b - b'))
  where
    s = a + b
    b' = s - a

-- The same in half the operations, if `a` is zero or in no lower binade than `b` (Dekker).
orderedSum :: Num a => a -> a -> (a, a)
orderedSum a b = (s, (a - s) + b)
  where s = a + b

-- The rounded product and its rounding error, from the four exact products of halves (Dekker).
exactProduct :: Double -> Double -> Wide
exactProduct a b = (p, mulAdd a2 b2 (mulAdd a2 b1 (mulAdd a1 b2 (mulAdd a1 b1 (negate p)))))
  where
    p = a * b
    (a1, b1) = (upperHalf double a, upperHalf double b)
    (a2, b2) = (a - a1, b - b1)

-- The nearest ordinary number.
narrow :: Num a => (a, a) -> a
narrow (high, low) = high + low

-- A sum. If the high parts cancel, the low part of the result may not be small.
plus :: Wide -> Wide -> Wide
plus (a, a') (b, b') = (s, e + (a' + b'))
  where (s, e) = exactSum a b

-- A product, without the negligible product of the low parts.
times :: Wide -> Wide -> Wide
times (a, a') (b, b') = (p, mulAdd a b' (mulAdd a' b e))
  where (p, e) = exactProduct a b

-- A product with a power of two or its negative, which is exact.
scaledBy :: Double -> Wide -> Wide
scaledBy factor (a, a') = (factor * a, factor * a')

-- A quotient, by long division: a first guess, and the quotient of what that leaves.
over :: Wide -> Wide -> Wide
over (a, a') (b, b') = (q, mulAdd (negate q) b' (a - p - e + a') * inverse)
  where
    inverse = 1 / b
    q = a * inverse
    (p, e) = exactProduct q b

-- A square root, by one step of Newton's method from the machine's.
root :: Wide -> Wide
root (a, a') = (s, if a == 0 then 0 else (a - p - e + a') / (s + s))
  where
    s = sqrt a
    (p, e) = exactProduct s s
