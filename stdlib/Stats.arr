-- Statistics: spread, order, groups and moving windows. docs/statistics.md has the methods.
module Stats
  ( var, std, cov
  , median, quantile, topK, histogram
  , unique, reduceByKey, positionsIn
  , rolling, rollingSum, rollingMean, rollingMin, rollingMax
  ) where

import Arr.Array
import Arr.Base
import Arr.Groups
import Arr.Keys
import Arr.Limits (isFinite, isNarrow)
import Arr.List
import Arr.Selection
import Arr.Sort
import Arr.Statistics (mean, meanSquare, rootMeanSquare)
import Arr.Tensor (matmul, scatterWith)

---- Spread

-- The mean squared distance from the mean, of the elements or of the rows. It divides by `n`.
var :: Floating a => [a] -> a
var = meanSquare . deviations

-- The square root of `var`.
std :: Floating a => [a] -> a
std = rootMeanSquare . deviations

deviations :: Fractional a => [a] -> [a]
deviations xs = let centre = mean xs in map (subtract centre) xs

-- The covariances of variables, each of which is a row of `n` observations. It divides by `n - 1`.
cov :: RealFloat a => [[a]] -> [[a]]
cov m = map (map (/ fromIntegral (max 0 (columns m - 1)))) (matmul centred (transpose centred))
  where centred = materialize (map deviations m)

---- Order

-- The middle element, or the mean of the two. NaN if there is one, or if there are no elements.
median :: RealFloat a => [a] -> a
median xs
  | n == 0 = nan
  | odd n = a
  | otherwise = if isFinite (a + b) then (a + b) / 2 else a / 2 + b / 2
  where
    n = length xs
    (a, b) = neighbours (rawShiftR (n - 1) 1) xs

-- `quantile q` is the value that a share `q`, from 0 to 1, of the elements lie below. It is linear
-- between elements. NaN if there is one, or if there are no elements.
quantile :: RealFloat a => a -> [a] -> a
quantile q xs = require (q >= 0 && q <= 1) "InvalidArgument: the quantile must lie from 0 to 1" [] $
  if | null xs -> nan
     | not (isFinite (b - a)) -> if t == 0 then a else (1 - t) * a + t * b
     | t < 0.5 -> a + (b - a) * t
     | otherwise -> b - (b - a) * (1 - t)
  where
    place = convert q * convert (length xs - 1) :: Double
    k = clamp (0, length xs - 1) (truncate place)
    t = convert (place - convert k) `asTypeOf` q
    (a, b) = neighbours k xs

-- The `k` largest elements, largest first, and their indices; or all, if there are fewer. NaN
-- counts as largest, and of equal elements the earlier comes first.
topK :: Ord a => Int -> [a] -> ([a], [Int])
topK k xs = (map (at xs) indices, indices)
  where
    count = min (validSize k) (length xs)
    backwards = reverse (contenders precedes count (constant xs))
    order = argsort (map (at xs) backwards)
    indices = build count (\i -> at backwards (at order (length order - 1 - i)))

-- `histogram bins (low, high)` counts the elements in so many equal parts of a range. A part has
-- its lower edge, and the last also its upper one. Other elements are left out.
histogram :: RealFloat a => Int -> (a, a) -> [a] -> [Int]
histogram bins range xs = section 0 count (scatterWith (+) (replicate (count +! 1) 0) places ones)
  where
    count = require (bins > 0) "InvalidArgument: the number of bins, {}, must be positive" [bins] $
      require (isFinite (to - from) && from <= to)
        "InvalidArgument: the range must be finite, with its lower end first" [] (max 1 bins)
    (from, to) = (convert (fst range), convert (snd range)) :: (Double, Double)
    (low, high) = if from == to then (from - 0.5, to + 0.5) else (from, to)
    edge i = convert (low + i * ((high - low) / convert count))
    final = convert (count - 1)
    places = map (truncate . place) xs :: [Int]
    ones = replicate (length xs) 1
    -- The quotient may round across an edge, so the edges themselves decide.
    place x
      | (x >= convert low) .&. (x <= convert high) = greater 0 (lesser final (guess + correction))
      | otherwise = final + 1
      where
        guess = lesser final (ffloor ((convert x - low) / (high - low) * convert count))
        correction = if x < edge guess then -1 else if x >= edge (guess + 1) then 1 else 0

---- Groups

-- The different elements, in rising order. All NaNs count as one, which comes last.
unique :: Ord a => [a] -> [a]
unique xs = map (at sorted) (runStarts sorted)
  where sorted = sort (map fst (condensed const xs (map (const False) xs)))

-- `reduceByKey op keys values` gives `unique keys`, and for each key its values combined in their
-- order. The operator must be associative, but need not commute.
reduceByKey :: Ord k => (v -> v -> v) -> [k] -> [v] -> ([k], [v])
reduceByKey op keys values = (map (at sorted) starts, imap total starts)
  where
    (fewer, partials) = unzip (condensed op keys values)
    order = argsort fewer
    sorted = map (at fewer) order
    starts = runStarts sorted
    total g start = forEach (stop - start - 1) (value start) (\i v -> op v (value (start + i + 1)))
      where stop = if g + 1 < length starts then at starts (g + 1) else length order
    value = at partials . at order

-- `positionsIn keys xs` has, for each element, the index of the first key that equals it. NaN
-- matches NaN.
positionsIn :: Ord a => [a] -> [a] -> [Maybe Int]
positionsIn keys = map (\i -> if i < 0 then Nothing else Just i) . firstPositions keys

---- Moving windows

-- `rolling op w` is `map (foldl1 op) . windows w` for an associative operator, in a time that does
-- not depend on `w`.
rolling :: (a -> a -> a) -> Int -> [a] -> [a]
rolling op w xs = section 0 count (concatMap block (build blocks (* width)))
  where
    n = length xs
    width = require (w > 0) "InvalidArgument: the window's width, {}, must be positive" [w] $
      clamp (1, n + 1) w
    count = max 0 (n + 1 - width)
    blocks = rawQuot (count + width - 1) width
    -- A window is the end of one block of `w` elements, and the beginning of the next.
    block start = snd (steps width (blankRow xs) window)
      where
        fromEnd i = at xs (start + width - 1 - i)
        ends = running width (fromEnd 0) (op . fromEnd)
        window j beginning
          | j == 0 || start + j >= count = (beginning, end)
          | otherwise = (longer, op end longer)
          where
            end = at ends (width - 1 - j)
            new = at xs (start + width + j - 1)
            longer = if j == 1 then new else op beginning new

-- The sum of each run of `w` neighbours. No element affects a window that it is not in.
rollingSum :: Num a => Int -> [a] -> [a]
rollingSum w xs
  | isNarrow (blankRow xs) = map convert (rolling (+) w (map convert xs :: [Float]))
  | otherwise = rolling (+) w xs

-- The mean of each run of `w` neighbours.
rollingMean :: Fractional a => Int -> [a] -> [a]
rollingMean w xs
  | isNarrow (blankRow xs) = map convert (averages (map convert xs :: [Float]))
  | otherwise = averages xs
  where
    averages :: Fractional b => [b] -> [b]
    averages = map (/ fromIntegral w) . rolling (+) w

-- The smallest of each run of `w` neighbours, or NaN if it has one.
rollingMin :: Ord a => Int -> [a] -> [a]
rollingMin = rolling min

-- The largest of each run of `w` neighbours, or NaN if it has one.
rollingMax :: Ord a => Int -> [a] -> [a]
rollingMax = rolling max
