-- For the library alone: the Fourier transform of one vector, in place, for a length whose prime
-- factors are small. It is scalar code, and a map of it runs with one row in each lane.
module Arr.Butterflies
  (Plan, planFor, plannedLength, butterflies, radicesOf, Powers (..), unitRoots, times) where

import Arr.Array
import Arr.Base
import Arr.Complex
import Arr.Math.Coefficients (double)
import Arr.Math.Trigonometric (circleParts)

-- The radix of each pass, the index from which each element of the work array starts, and the roots
-- of unity. The work array has spare room after the data, for one butterfly.
data Plan a = Plan [Int] [Int] [Complex a]

-- The `min` shows that the loop cannot fail, so a derivative need not run it for its errors.
loop :: Int -> s -> (Int -> s -> s) -> s
loop count first step = fst (steps (min count (2 ^ 56)) first (\i state -> (step i state, False)))

-- A product without the care that `*` takes of infinities.
times :: RealFloat a => Complex a -> Complex a -> Complex a
times (a :+ b) (c :+ d) = mulAdd a c (negate (b * d)) :+ mulAdd a d (b * c)

-- `k * z + w`, for a real `k`.
scaleAdd :: RealFloat a => a -> Complex a -> Complex a -> Complex a
scaleAdd k (a :+ b) (c :+ d) = mulAdd k a c :+ mulAdd k b d

---- Plans

-- Which powers of a root a table holds. The `Turns` have rows of the given width: element `k` of
-- row `j` is the power `j * k` for the first 16 rows, and after those `16 * (j - 16) * k`.
data Powers = Successive | Squares | Turns Int

-- So many powers of exp (-2 pi i / n).
unitRoots :: RealFloat a => Powers -> Int -> Int -> [Complex a]
unitRoots powers n count = compiledOnce "unitRoots" table (powers, n, count)
  where
    table (kind, size, total) = build total (uncurry (root (convert size)) . factors kind . convert)
    factors Successive i = (i, 1)
    factors Squares i = (i, i)
    factors (Turns width) i = (i - j * convert width, if j < 16 then j else 16 * (j - 16))
      where j = ffloor ((i + 0.5) * recip (convert width))

-- exp (-2 pi i j k / n), for whole numbers. Quarter turns are taken off exactly, so the error does
-- not grow with the angle.
root :: RealFloat a => Double -> Double -> Double -> Complex a
root n j k = convert (sign * x) :+ convert (negate sign * y)
  where
    high = 4 * j * k
    quarters = fround (high * recip n)
    angle = (fma (negate quarters) n high + fma (4 * j) k (negate high)) / n * (pi / 2)
    (square, sinRest, cosRest) = circleParts double angle 0
    (c, s) = (mulAdd square cosRest 1, angle + sinRest)
    turns = quarters - 4 * ffloor (quarters * 0.25)
    (x, y) = if (turns == 1) .|. (turns == 3) then (negate s, c) else (c, s)
    sign = if turns >= 2 then -1 else 1

-- The factors of a positive number: 4s, perhaps a 2, and then the odd primes in rising order.
radicesOf :: Int -> [Int]
radicesOf = compiledOnce "radicesOf" (\n -> go n 4 0 (build 64 (const 0)))
  where
    go rest d count found
      | rest <= 1 = build count (at found)
      | divides = go (rawQuot rest d) d (count + 1) (replace count d found)
      | otherwise = go rest next count found
      where
        divides = rawRem rest d == 0
        next = if d == 4 then 2 else if d * d > rest then rest else (d + 1) .|. 1

planFor :: RealFloat a => Int -> Plan a
planFor = compiledOnce "planFor" plan
  where
    plan n = Plan radices order (unitRoots Successive n n)
      where
        radices = radicesOf n
        spare = foldl' (\_ radix -> radix) 0 radices
        (_, order) = foldl' deeper (1, build (n + spare) (const 0)) radices
        -- The digits of each position, in reverse.
        deeper (done, known) radix = (whole, loop (whole - done) known step)
          where
            whole = done * radix
            step i xs = replace (i + done) (at xs i + rawQuot n whole) xs

plannedLength :: Plan a -> Int
plannedLength (Plan _ _ roots) = length roots

---- Passes

-- The transform of the `n` elements that a function gives, by decimation in time. The spare room
-- is still on its end.
butterflies :: RealFloat a => Plan a -> Int -> (Int -> Complex a) -> [Complex a]
butterflies (Plan radices order roots) n element = work
  where
    -- The `max` shows that the elements are always needed, so what makes them need not be lazy.
    (_, work) = foldl' pass (1, build (max 1 (length order)) (element . at order)) radices
    -- Joins each `radix` transforms of length `done` into one.
    pass (done, given) radix = (done * radix, joined)
      where
        count = rawQuot n radix
        spacing = rawQuot count done
        joined
          | radix == 4 = if done == 1 then loop count given unturned else each four
          | radix == 2 = each two
          | radix == 3 = each three
          | radix == 5 = each five
          | otherwise = each anyOdd
        -- One loop for the whole pass, whatever the lengths of its blocks.
        each butterfly = let (_, _, xs) = loop count (0, 0, given) (const (step butterfly)) in xs
        step butterfly (i, turn, xs) = (i + skip, if wraps then 0 else turn + spacing, new)
          where
            wraps = turn + spacing == count
            skip = if wraps then 1 + (radix - 1) * done else 1
            input q ys = times (at ys (i + q * done)) (at roots (q * turn))
            new = butterfly (at xs i) input (\q -> replace (i + q * done)) xs
        unturned b xs = four (at xs i) (\q ys -> at ys (i + q)) (\q -> replace (i + q)) xs
          where i = 4 * b
        anyOdd = prime radix (\k -> at roots (k * count)) n

-- A butterfly takes its first input, a way to read the others, and a way to write its outputs.
type Butterfly a = Complex a -> (Int -> [Complex a] -> Complex a)
  -> (Int -> Complex a -> [Complex a] -> [Complex a]) -> [Complex a] -> [Complex a]

two, three, four, five :: RealFloat a => Butterfly a
two a input put xs = put 0 (a + b) (put 1 (a - b) xs)
  where b = input 1 xs

three a input put xs = put 0 (a + s) (mirrored put 1 2 (scaleAdd (-0.5) s a) t xs)
  where
    (s, d) = sumAndDifference (input 1 xs) (input 2 xs)
    t = bothParts (* 0.86602540378443864676) d

four a input put xs = put 0 (s + u) (put 2 (s - u) (mirrored put 1 3 t v xs))
  where
    (s, t) = sumAndDifference a (input 2 xs)
    (u, v) = sumAndDifference (input 1 xs) (input 3 xs)

five a input put xs = put 0 (a + s + u) (pair 1 4 c1 c2 s1 s2 (pair 2 3 c2 c1 s2 (negate s1) xs))
  where
    (s, t) = sumAndDifference (input 1 xs) (input 4 xs)
    (u, v) = sumAndDifference (input 2 xs) (input 3 xs)
    pair i j p q r w =
      mirrored put i j (scaleAdd p s (scaleAdd q u a)) (scaleAdd r t (bothParts (* w) v))
    (c1, s1) = (0.30901699437494742410, 0.95105651629515357212)
    (c2, s2) = (-0.80901699437494742410, 0.58778525229247312917)

-- For any odd `p`, from its roots of unity and the start of the spare room, where the sums and the
-- differences of opposite inputs wait.
prime :: RealFloat a => Int -> (Int -> Complex a) -> Int -> Butterfly a
prime p unit spare a input put xs = put 0 total (loop half paired outputs)
  where
    half = rawShiftR p 1
    (total, paired) = loop half (a, xs) pair
    pair q (so, ys) = (so + s, replace (spare + 2 * q) s (replace (spare + 2 * q + 1) d ys))
      where (s, d) = sumAndDifference (input (q + 1) ys) (input (p - 1 - q) ys)
    outputs u ys = mirrored put (u + 1) (p - 1 - u) evens odds ys
      where
        (_, evens, odds) = loop half (u + 1, a, 0) term
        term q (k, e, o) = (next, scaleAdd c (stored 0) e, scaleAdd (negate s) (stored 1) o)
          where
            c :+ s = unit k
            stored part = at ys (spare + 2 * q + part)
            next = if k + u + 1 >= p then k + u + 1 - p else k + u + 1

sumAndDifference :: Num a => a -> a -> (a, a)
sumAndDifference a b = (a + b, a - b)

-- Writes the two outputs `e - i o` and `e + i o`.
mirrored :: RealFloat a
  => (Int -> Complex a -> s -> s) -> Int -> Int -> Complex a -> Complex a -> s -> s
mirrored put i j (a :+ b) (c :+ d) = put i ((a + d) :+ (b - c)) . put j ((a - d) :+ (b + c))
