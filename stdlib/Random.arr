-- Random numbers from a counter: element `i` depends on the seed and on `i` alone, except in a
-- permutation. So these arrays fuse like any other, and do not depend on the number of threads.
--
-- The generator is Philox-4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011). The seed is
-- its key and the index is its counter.
module Random
  ( uniform, normal, exponential, standardGamma
  , integers, permutation, shuffle, choice, weightedChoice
  , stream, spawn
  ) where

import Arr.Array
import Arr.Base
import Arr.Limits
import Arr.List
import Arr.Numbers (mulHigh)
import Arr.Special
import Arr.Tensor

-- Each 32-bit word is the low half of a Word64, whose other half means nothing. So a vector's lanes
-- keep one width, and a product is one instruction.
type Block = (Word64, Word64, Word64, Word64)

halves :: Word64 -> (Word64, Word64)
halves x = (x, x `shiftR` 32)

word :: Word64 -> Word64
word = (.&. 0xffffffff)

mix :: ((Word64, Word64), Block) -> ((Word64, Word64), Block)
mix ((k0, k1), (a, b, c, d)) =
  ((k0 + 0x9E3779B9, k1 + 0xBB67AE85), (high1 `xor` b `xor` k0, low1, high0 `xor` d `xor` k1, low0))
  where
    (low0, high0) = halves (0xD2511F53 * word a)
    (low1, high1) = halves (0xCD9E8D57 * word c)

-- 128 random bits. Each function has its own `purpose`, which keeps those of one seed independent.
philox :: Word64 -> Int -> Int -> (Word64, Word64)
philox = attempt 0

-- The bits for each of the tries of a method that may reject them.
attempt :: Word64 -> Word64 -> Int -> Int -> (Word64, Word64)
attempt try purpose seed i = (join a b, join c d)
  where
    (i0, i1) = halves (convert i)
    (_, (a, b, c, d)) = (five . five) (halves (convert seed), (i0, i1, purpose, try))
    five = mix . mix . mix . mix . mix
    join low high = word low .|. high `shiftL` 32

-- The top `digits` bits as a fraction in [0, 1).
fraction :: Int -> Word64 -> Double
fraction digits bits = convert (convert (bits `shiftR` (64 - digits)) :: Int) * unit
  where unit = 1 / convert (1 `shiftL` digits :: Int)

-- A fraction in (0, 1): the middle of one of 2^52 equal parts.
inner :: Word64 -> Double
inner bits = bitcast (bits `shiftR` 12 .|. bitcast (1 :: Double)) - (1 - 1 / 2 ^ 53)

---- Real numbers

-- `uniform seed n` is `n` numbers from [0, 1), on the finest even grid that the type holds.
uniform :: RealFloat a => Int -> Int -> [a]
uniform seed n = generate n (sample 0)
  where
    sample :: RealFloat b => b -> Int -> b
    sample like = convert . fraction (floatDigits like) . fst . philox 0 seed

-- `normal seed n` is `n` numbers with mean 0 and variance 1, by the Box-Muller transform.
normal :: RealFloat a => Int -> Int -> [a]
normal seed n = generate n (sample . philox 1 seed)
  where sample (u, v) = convert (sqrt (-2 * log (1 - fraction 53 u)) * cos (2 * pi * fraction 53 v))

-- `exponential seed n` is `n` waiting times with mean 1. Multiply them for another mean.
exponential :: RealFloat a => Int -> Int -> [a]
exponential seed n = generate n (convert . negate . log . inner . fst . philox 2 seed)

-- `standardGamma seed shape n` is `n` numbers from the gamma distribution with scale 1. Their
-- derivatives by the shape are those of the distribution's quantiles.
standardGamma :: RealFloat a => Int -> a -> Int -> [a]
standardGamma seed shape n =
  generate (valid n) (\i -> convert (withRule (sample i) slope (convert shape)))
  where
    valid = require (not (shape < 0)) "InvalidArgument: the shape is negative" []
    slope a x da = da * quantileSlope a x
    sample :: Int -> Double -> Double
    sample i a
      | not (isFinite a) = a
      | otherwise = fromOne i (if a < 1 then a + 1 else a) * (if a < 1 then shrink else 1)
      where shrink = exp (log (inner (fst (philox 4 seed i))) / abs a)
    -- Marsaglia and Tsang's method (2000), for a shape of at least 1. It accepts 95% of tries or more.
    fromOne i a = tried 0 (rarely (again 1))
      where
        d = max 1 a - 1 / 3
        again try = tried try (again (try + 1))
        tried try next = if (t > -1) .&. (log (inner v) < bound) then d * (1 + t) ^ 3 else next
          where
            (u, v) = attempt try 3 seed i
            z = sqrt 2 * erfinv (2 * inner u - 1)
            t = z * rsqrt (9 * d)
            -- The terms of `bound` cancel up to t^4, so a small t takes the rest of the series.
            bound | abs t < 1 / 2 ^ 12 = d * t ^ 4 * (0.6 * t - 0.75)
                  | otherwise = d * (3 * log1p t - t * (3 + t * (t - 1.5)))

-- How the quantile `x` of the gamma distribution moves with the shape `a`: minus the derivative of
-- the distribution function by `a`, over the density. That function's series gives
-- the sum of (digamma (a + k + 1) - log x) * x^(k + 1) / (a (a + 1) .. (a + k)).
quantileSlope :: Double -> Double -> Double
quantileSlope a x
  | x == 0 = 0
  | a < 1e4 = go (a + 1) (x / a) (digamma (a + 1) - log x) 0
  | otherwise = (if e == 0 then 1 else (1 + e) * log1p e / e) + 1 / (6 * a)
  where
    e = (x - a) / a
    go next term factor total
      | (next < x) .|. (term > 1e-18 * min 1 x) =
          go (next + 1) (term * x / next) (factor + 1 / next) (total + term * factor)
      | otherwise = total

---- Whole numbers and choices

-- A number below `count`, and none more likely than another (Lemire, 2019). It is the upper word of
-- `count` times a random one, unless the lower word shows that one to be a value's spare.
below :: Word64 -> Int -> Word64 -> Int -> Int
below purpose seed count i = convert (mulHigh accepted count)
  where
    accepted = if first * count >= count then first else rarely (go 0)
    first = fst (philox purpose seed i)
    go try = if bits * count >= rawRem (negate count) (max 1 count) then bits else go (try + 1)
      where bits = fst (attempt try purpose seed i)

-- `integers seed low high n` is `n` numbers from `low` to `high - 1`, all exactly as likely.
integers :: Int -> Int -> Int -> Int -> [Int]
integers seed low high n = generate (valid n) (\i -> low + below 5 seed (convert (high - low)) i)
  where
    valid = require (low < high || n <= 0) "InvalidArgument: no number is at least {} and below {}" [low, high]

-- `permutation seed n` is the numbers from 0 to `n - 1`, with every order as likely.
permutation :: Int -> Int -> [Int]
permutation seed n = fst (steps n (iota n) insert)
  where
    -- Fisher and Yates's shuffle: each number takes a random place so far, whose owner moves to the end.
    places = materialize (generate n (\i -> below 6 seed (convert (i + 1)) i))
    insert i xs = let j = at places i in (replace j i (replace i (at xs j) xs), False)

-- The elements, or the rows, in the order of `permutation`. `take n` of it chooses without replacement.
shuffle :: Int -> [a] -> [a]
shuffle seed xs = map (at xs) (permutation seed (length xs))

-- `choice seed xs n` is `n` of the elements, or of the rows, with replacement.
choice :: Int -> [a] -> Int -> [a]
choice seed xs n = generate (drawing xs n) (at xs . below 7 seed (convert (length xs)))

-- `weightedChoice seed weights xs n` is `choice` with chances in proportion to the weights.
weightedChoice :: RealFloat w => Int -> [w] -> [a] -> Int -> [a]
weightedChoice seed weights xs n = generate (valid (drawing xs n)) pick
  where
    totals = cumsum (map convert weights) :: [Double]
    total = last totals
    valid = sameSize (length weights) (length xs) . require (n <= 0 || areChances)
      "InvalidArgument: the weights must not be negative, and their sum must be positive and finite" []
    areChances = minimum weights >= 0 && total > 0 && isFinite total
    -- The first total to reach a positive number never belongs to a weight of 0.
    pick i = at xs (reaching (max least (total * inner (fst (philox 8 seed i)))))
    least = bitcast (1 :: Word64)
    -- Every search halves its range as often, so the lanes of a vector keep in step.
    reaching x = fst (iterateN (64 - countLeadingZeros (length xs - 1)) halve (0, length xs))
      where
        halve (low, size) = (if at totals (low + half - 1) < x then low + half else low, size - half)
          where half = rawShiftR size 1

drawing :: [a] -> Int -> Int
drawing xs n = require (n <= 0 || length xs > 0) "EmptyArray: there is nothing to choose from" [] n

---- Streams

-- `stream seed k` is the seed of independent stream number `k`, for round `k` of a loop or element
-- `k` of a map. A stream may have streams of its own.
stream :: Int -> Int -> Int
stream seed = convert . fst . philox 9 seed

-- `spawn seed n` is the seeds of the first `n` streams.
spawn :: Int -> Int -> [Int]
spawn seed n = generate n (stream seed)
