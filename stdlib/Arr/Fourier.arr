-- For the library alone: the Fourier transform of any length. See docs/fft.md.
module Arr.Fourier (dft, inverseDft, dftOfRows, exchange, quickLength) where

import Arr.Array
import Arr.Base
import Arr.Butterflies
import Arr.Complex
import Arr.List

-- The transform, and its inverse but for the division by the length.
dft, inverseDft :: RealFloat a => [Complex a] -> [Complex a]
dft = symmetric . exchanged
inverseDft = exchanged . symmetric

exchanged :: [Complex a] -> [Complex a]
exchanged zs = build (length zs) (exchange . at zs)

exchange :: Complex a -> Complex a
exchange (x :+ y) = y :+ x

-- With the parts of its input exchanged, the transform is a symmetric map of real numbers.
symmetric :: RealFloat a => [Complex a] -> [Complex a]
symmetric = selfAdjoint "fourier" (transform isSmooth . exchanged)

-- `map dft` for rows of a `quickLength`, as one procedure.
dftOfRows :: RealFloat a => [[Complex a]] -> [[Complex a]]
dftOfRows = selfAdjoint "dftOfRows" (compiledOnce "ofRows" ofRows . each exchanged) . each exchanged
  where
    ofRows = each (transform (const True))
    each f m = build (length m) (f . at m)

transform :: RealFloat a => (Int -> Bool) -> [Complex a] -> [Complex a]
transform isQuick zs = build n (at whole)
  where
    n = length zs
    whole
      | not (canCall ()) =
          if isQuick n then byElements zs else bluestein byElements (chirpOf byElements n) zs
      | n <= 4096 && isQuick n = butterflies (planFor n) n (at zs)
      | isQuick n = inTwoSteps (splitFor n, needed)
      | otherwise = byConvolution (chirpFor n, needed)
    -- The `max` shows that every method needs the elements, so what makes them need not be lazy.
    needed = build (max 1 n) (at zs)

---- Lengths

-- Whether a butterfly for each prime factor costs less than a convolution. The usual lengths are
-- settled without a loop, so that a first call can leave out the methods that it does not need.
isSmooth :: Int -> Bool
isSmooth n = rawRem usual oddPart == 0 || n <= 127 || largestFactor n <= 127
  where
    oddPart = max 1 (rawShiftR n (countTrailingZeros n))
    usual = 3 ^ 13 * 5 ^ 9 * 7 ^ 4 * 11 * 13

largestFactor :: Int -> Int
largestFactor = compiledOnce "largestFactor" (foldl' (\_ radix -> radix) 1 . radicesOf)

-- A length of at least `n` whose factors are 2, 3 and 5.
quickLength :: Int -> Int
quickLength n = foldl' (\least k -> min least (from k)) maxBound [1, 3, 5, 9, 15, 25, 45, 75, 125]
  where from k = k * rawShiftL 1 (64 - countLeadingZeros (rawQuot (n - 1) k))

---- Long vectors, as matrices

-- The plans for the matrix's columns and rows, and the `Turns` between the two steps.
data Split a = Split (Plan a) (Plan a) [Complex a]

splitFor :: RealFloat a => Int -> Split a
splitFor = compiledOnce "splitFor" split
  where
    split n = Split (planFor rows) (planFor width) turns
      where
        (rows, width) = foldl' share (1, 1) (reverse (radicesOf n))
        turns = unitRoots (Turns rows) n ((17 + rawShiftR width 4) * rows)
    share (a, b) radix = if a <= b then (a * radix, b) else (a, b * radix)

-- The transforms of the first `width` columns of a matrix, as rows, perhaps after the turns.
ofColumns :: RealFloat a => (Plan a, Bool, [Complex a], Int, [[Complex a]]) -> [[Complex a]]
ofColumns = compiledOnce "ofColumns" run
  where
    run (plan, isTurned, turns, width, m) = build width column
      where
        rows = length m
        column k = build (padded rows) (at done . min (rows - 1))
          where done = butterflies plan rows (element k)
        element k j
          | isTurned = times z (times (turn (j .&. 15)) (turn (16 + rawShiftR j 4)))
          | otherwise = z
          where
            z = at (at m j) k
            turn row = at turns (row * width + k)

-- A length with many factors of 2 would put a whole column in one set of the cache.
padded :: Int -> Int
padded n = if (n .&. 63 == 0) .&. (n > 64) then n + 16 else n

inTwoSteps :: RealFloat a => (Split a, [Complex a]) -> [Complex a]
inTwoSteps = compiledOnce "inTwoSteps" run
  where
    run (Split first second turns, zs) = build (width * rows) element
      where
        (rows, width) = (plannedLength first, plannedLength second)
        m = build rows (\i -> build width (\j -> at zs (i * width + j)))
        half = ofColumns (first, False, turns, width, m)
        done = ofColumns (second, True, turns, rows, half)
        element i = let j = rawQuot i rows in at (at done (i - j * rows)) j

---- Without procedures

-- Stockham's passes, with a sum for each element. It does more arithmetic than the butterflies, but
-- is little code, and has an iteration for each of a GPU's threads.
byElements :: RealFloat a => [Complex a] -> [Complex a]
byElements zs = snd (foldl' pass (1, zs) (radicesOf n))
  where
    n = length zs
    roots = unitRoots Successive n n
    pass (done, xs) radix = (done * radix, build n element)
      where
        spacing = rawQuot n (done * radix)
        element i = foldl' (+) 0 (build radix term)
          where
            k = rawQuot i spacing
            first = rawRem k done * radix * spacing + i - k * spacing
            term q = times (at xs (first + q * spacing)) (at roots (rawRem (q * k * spacing) n))

---- Large prime factors, by Bluestein's convolution

-- The chirp, and the spectrum of its conjugate.
data Chirp a = Chirp [Complex a] [Complex a]

convolvedLength :: Int -> Int
convolvedLength n = quickLength (max 1 (2 * n - 1))

-- These two take the transform at that length.
chirpOf :: RealFloat a => ([Complex a] -> [Complex a]) -> Int -> Chirp a
chirpOf quickly n = Chirp chirp (quickly (build size wrapped))
  where
    (size, chirp) = (convolvedLength n, unitRoots Squares (2 * n) n)
    wrapped k
      | k < n = conjugate (at chirp k)
      | k > size - n = conjugate (at chirp (size - k))
      | otherwise = 0

bluestein :: RealFloat a => ([Complex a] -> [Complex a]) -> Chirp a -> [Complex a] -> [Complex a]
bluestein quickly (Chirp chirp spectrum) zs = build n element
  where
    (n, size) = (length zs, length spectrum)
    there = quickly (build size (\k -> if k < n then times (at zs k) (at chirp k) else 0))
    back = quickly (build size (\k -> exchange (times (at there k) (at spectrum k))))
    element k = times (at chirp k) (bothParts (/ convert size) (exchange (at back k)))

chirpFor :: RealFloat a => Int -> (Split a, Chirp a)
chirpFor = compiledOnce "chirpFor" plan
  where
    plan n = (split, chirpOf (curry inTwoSteps split) n)
      where split = splitFor (convolvedLength n)

byConvolution :: RealFloat a => ((Split a, Chirp a), [Complex a]) -> [Complex a]
byConvolution = compiledOnce "byConvolution" run
  where run ((split, chirp), zs) = bluestein (curry inTwoSteps split) chirp zs
