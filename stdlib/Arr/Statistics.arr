-- Averages, lengths and products that stay in range on the way. Each reads its array once, so that
-- it fuses as `sum` does: where a plain sum may overflow, a scaled spare runs beside it.
module Arr.Statistics where

import Arr.Array
import Arr.Base
import Arr.Complex
import Arr.Limits
import Arr.Math.Format (atMost)
import Arr.Math.Scaled
import Arr.Rank

-- The average of the elements, or of the rows. NaN if there are none.
foreign import prim "mean" mean :: Fractional a => [a] -> a

-- The averages along an axis.
meanAxis :: (Elem t e, Fractional e) => Int -> [t] -> t
meanAxis = alongAxis mean

-- The Euclidean length of a real vector.
norm :: RealFloat a => [a] -> a
norm = withRule euclidean slope
  where
    slope xs r steps = if r == 0 then 0 else sum (zipWith (\x dx -> dx * share r x) xs steps)
    share r x = if r >= leastNormal then x * (1 / r) else rarely (x / r)

euclidean :: RealFloat a => [a] -> a
euclidean xs = inFloat size size
  where
    size up
      | hasRoom (blankRow xs) = convert (sqrt (sum (map (\x -> up x ^ 2) xs)))
      | otherwise = sumTally (squares . up) addThree (0, 0, 0) (const (convert . rootOfSquares 1)) xs

-- The mean of the squared magnitudes of the elements, or of the rows, and its square root.
foreign import prim "meanSquare" meanSquare :: Floating a => [a] -> a
foreign import prim "rootMeanSquare" rootMeanSquare :: Floating a => [a] -> a

-- `sumTally enter combine unit leave` reduces what `enter` makes of each element, in any order. `leave`
-- gets the count and the total. Rows are reduced column by column, where `e` is their element.
foreign import prim "sumTally" sumTally :: Tally e s t

-- The same, but not marked as a sum for the fusion laws.
foreign import prim "productTally" productTally :: Tally e s t

type Tally e s t = (e -> s) -> (s -> s -> s) -> s -> (Int -> s -> e) -> [t] -> t

-- Whether no sum of such numbers, or of their squares, can leave Float's range. So it is for Half.
hasRoom :: RealFloat a => a -> Bool
hasRoom like = (convert (binade (like `ofType` infinity)) :: Double) < 2 ^ 32

-- Of three sums of squares, after Blue, one is in range unless the length itself is not.
squares :: RealFloat a => a -> (a, a, a)
squares x = (x ^ 2, (x * far) ^ 2, (x * recip far) ^ 2)

addThree :: Num a => (a, a, a) -> (a, a, a) -> (a, a, a)
addThree (a, b, c) (x, y, z) = (a + x, b + y, c + z)

-- These divide the sum by `n`.
rootOfSquares, ratioOfSquares :: RealFloat a => a -> (a, a, a) -> a
rootOfSquares n (plain, enlarged, shrunk)
  | isSafe plain = sqrt (plain / n)
  | otherwise = rarely (if plain < 1 then sqrt (enlarged / n) / far else sqrt (shrunk / n) * far)
ratioOfSquares n (plain, _, shrunk) = if plain < infinity then plain / n else rarely (shrunk / n * far * far)

isSafe :: RealFloat a => a -> Bool
isSafe total = (total >= leastNormal / epsilon) .&. (total < infinity)

---- Each of these is picked by specialise/library/methods.py, and is given a zero to show the element type

meanReal :: RealFloat e => e -> [t] -> t
meanReal like = inFloat average average
  where
    average up
      | hasRoom like = sumTally up (+) 0 (\n total -> like `ofType` convert (total / fromIntegral n))
      | otherwise = sumTally (withSpare . up) addTwo (0, 0) (\n -> ofType like . convert . quotient n)

meanComplex :: RealFloat a => Complex a -> [t] -> t
meanComplex like = sumTally enter combine ((0, 0), (0, 0)) leave
  where
    enter (x :+ y) = (withSpare x, withSpare y)
    combine (a, b) (c, d) = (addTwo a c, addTwo b d)
    leave n (x, y) = like `ofType` (quotient n x :+ quotient n y)

meanSquareReal, rootMeanSquareReal :: RealFloat e => e -> [t] -> t
meanSquareReal like = inFloat (squaresBy like ratioOfSquares) (squaresBy like ratioOfSquares)
rootMeanSquareReal like = inFloat (squaresBy like rootOfSquares) (squaresBy like rootOfSquares)

meanSquareComplex, rootMeanSquareComplex :: RealFloat a => Complex a -> [t] -> t
meanSquareComplex like = squaresOfParts like ratioOfSquares
rootMeanSquareComplex like = squaresOfParts like rootOfSquares

meanSquareOther, rootMeanSquareOther :: Floating a => [a] -> a
meanSquareOther = mean . map (\x -> abs x * abs x)
rootMeanSquareOther = sqrt . meanSquareOther

squaresBy :: RealFloat w => e -> (w -> (w, w, w) -> w) -> (e -> w) -> [t] -> t
squaresBy like leave up =
  sumTally (squares . up) addThree (0, 0, 0) (\n -> ofType like . convert . leave (fromIntegral n))

squaresOfParts :: RealFloat a => Complex a -> (a -> (a, a, a) -> a) -> [t] -> t
squaresOfParts like leave = sumTally enter addThree (0, 0, 0) (\n -> ofType like . (:+ 0) . leave (fromIntegral n))
  where enter (x :+ y) = addThree (squares x) (squares y)

productReal :: RealFloat e => e -> [t] -> t
productReal like = inFloat total total
  where
    total up = productBy 2 abs (*) up (ofType like . convert) (apart . convert) apart (convert . unscaled)
    apart x = if isFinite x .&. (x /= 0) then scaled x else (0, x)

productComplex :: RealFloat a => Complex a -> [t] -> t
productComplex like = productBy 0 size plainMulComplex id (ofType like) (apart . inDouble) apart together
  where
    size (x :+ y) = (abs x + abs y) * 0.5
    apart z@(x :+ y) = (k, bothParts (\v -> unscaled (negate k, v)) z)
      where k = if bothFinite x y .&. (z /= 0) then fst (scaled (max (abs x) (abs y))) else 0
    together (k, z) = bothParts (\v -> convert (unscaled (k, v))) z

-- The plain product serves if every partial product was a normal number, if a zero made it zero, or
-- if it has so `few` factors that it is rounded only once. The spare keeps its exponent `apart`, and
-- brings the rest back near 1 at every step.
productBy :: (Eq w, Num w, RealFloat b, Num d)
  => Int -> (w -> b) -> (w -> w -> w) -> (e -> w) -> (w -> e)
  -> (w -> (Double, d)) -> (d -> (Double, d)) -> ((Double, d) -> w) -> [t] -> t
productBy few size times up down split apart together =
  productTally enter combine unit (\n -> down . leave n)
  where
    unit = ((1, infinity), (0, 1))
    enter x = ((up x, if up x == 0 then -1 else infinity), split (up x))
    combine ((p, least), (i, x)) ((q, least'), (j, y)) = ((plain, lower), (i + j + k, m))
      where
        plain = times p q
        lower = atMost (atMost least' (size plain)) least
        (k, m) = apart (x * y)
    leave n ((plain, least), spare)
      | isFew n && n <= few = plain
      | ((least >= leastNormal) .&. isFinite (size plain)) .|. ((least < 0) .&. (plain == 0)) = plain
      | otherwise = rarely (together spare)

withSpare :: RealFloat a => a -> (a, a)
withSpare x = (x, x * shrink)

shrink :: RealFloat a => a
shrink = recip (2 ^ 48)

addTwo :: Num a => (a, a) -> (a, a) -> (a, a)
addTwo (a, b) (x, y) = (a + x, b + y)

quotient :: RealFloat a => Int -> (a, a) -> a
quotient n (total, spare)
  | isFinite total = total / fromIntegral n
  | otherwise = rarely (spare / (fromIntegral n * shrink))
