-- For the library alone: the ways back through layers on images. Those that the compiler derives
-- scatter each pixel's share, and these gather it.
module Arr.Pullbacks (Images, convolutionPullback, maxPoolPullback, inside, over) where

import Arr.Array
import Arr.Base
import Arr.Limits (rarely)
import Arr.List
import Arr.Rank
import Arr.Tensor (shape)

type Images a = [[[[a]]]]

inside :: Int -> Int -> Bool
inside i size = (0 <= i) .&. (i < size)

over :: Num a => Int -> (Int -> a) -> a
over count = wrappingSum . build count

-- Two more convolutions, for each group. From the stride, the padding, the dilation, the number of
-- groups, the weights, the input and the output's adjoint, it gives the adjoints of the weights and
-- the input. All have their channels last.
convolutionPullback :: RealFloat a
  => (Int, Int) -> ((Int, Int), (Int, Int)) -> (Int, Int) -> Int
  -> Images a -> Images a -> Images a -> (Images a, Images a)
convolutionPullback (sy, sx) ((top, bottom), (left, right)) (dy, dx) groups weights input changes =
  (ofWeights, sums [batch, h, w] channels depth ofPixel)
  where
    [kh, kw, depth, filters] = shape weights
    [batch, h, w, channels] = shape input
    [_, rows, cols, _] = shape changes
    outs = max 0 (rawQuot filters groups)
    copies sizes element = materialize (build groups (\k -> tabulate sizes (element k) `asTypeOf` input))
    wider size more = max 0 (size + more)
    from stored k = elementAt (at stored k)

    -- A few images at a time stay in a processor's cache while each weight reads them.
    ofWeights
      | isOnGpu input = ofImages 0 batch
      | otherwise = tabulate [kh, kw, depth, filters] $ \place ->
          over count (\part -> elementAt (at parts part) place)
    few = clamp (1, max 1 batch) (rawQuot (kh * kw * depth) (max 1 (rows * cols)) + 1)
    count = max 0 (rawQuot (batch + few - 1) few)
    parts = materialize $ build count $ \part ->
      ofImages (part * few) (max 0 (min few (batch - part * few)))
    ofImages first images = sums [kh, kw, depth] filters outs $ \times k [i, j, c, o] ->
      over images $ \m -> over rows $ \y -> over cols $ \x ->
        let n = first + m
         in from dense k [n, y, x, o] `times` from padded k [n, y * sy + i * dy, x * sx + j * dx, c]
    dense = copies [batch, rows, cols, outs] $ \k [n, y, x, o] ->
      elementAt changes [n, y, x, k * outs + o]
    padded = copies [batch, wider h (top + bottom), wider w (left + right), depth] $ \k [n, r, s, c] ->
      if inside (r - top) h .&. inside (s - left) w
        then elementAt input [n, r - top, s - left, k * depth + c]
        else 0

    -- A pixel meets the weights in reverse, and the changes with zeros between and around them.
    ofPixel times k [n, r, s, c] = over kh $ \i -> over kw $ \j -> over outs $ \o ->
      from spaced k [n, r + i * dy, s + j * dx, o] `times` from reversed k [i, j, o, c]
    reversed = copies [kh, kw, outs, depth] $ \k [i, j, o, c] ->
      elementAt weights [kh - 1 - i, kw - 1 - j, c, k * outs + o]
    spaced = copies [batch, wider h ((kh - 1) * dy), wider w ((kw - 1) * dx), outs] $ \k [n, r, s, o] ->
      let (y, x) = (r + top - (kh - 1) * dy, s + left - (kw - 1) * dx)
       in if isStep y sy rows .&. isStep x sx cols
            then from dense k [n, rawQuot y sy, rawQuot x sx, o]
            else 0
    isStep i step count = inside i (count * step) .&. (rawRem i step == 0)

    -- The groups' sums, side by side. Where nothing changes, an infinite factor must add nothing.
    sums [p, q, r] whole each element = tabulate [p, q, r, whole] settled `asTypeOf` input
      where
        plain = copies [p, q, r, each] (element (*))
        settled [a, b, c, d]
          | total == total = total
          | otherwise = rarely (element (\change x -> if change == 0 then 0 else change * x) k place)
          where
            k = if groups == 1 then 0 else rawQuot d each
            place = [a, b, c, d - k * each]
            total = from plain k place

-- From the window, the stride, the input and the output's adjoint, that of the input. The rows of a
-- window that have its maximum share evenly, and so do the pixels of each, as in forward mode.
maxPoolPullback :: RealFloat a => (Int, Int) -> (Int, Int) -> Images a -> Images a -> Images a
maxPoolPullback (kh, kw) (sy, sx) input changes
  | (kh == sy) .&. (kw == sx) .&. inside (kw - 1) 4 .&. inside (kh - 1) 4 =
      tabulate [batch, channels, h, w] ofTile
  | otherwise = materialize (tabulate [batch, channels, h, w] ofPixel)
  where
    [batch, channels, h, w] = shape input
    [_, _, rows, cols] = shape changes
    pixel n c y x i j = elementAt input [n, c, y * sy + i, x * sx + j]
    rowTop n c y x i = reduce max (-1 / 0) (build (max 0 kw) (pixel n c y x i))
    tops = materialize (tabulate [batch, channels, rows, cols] top) `asTypeOf` input
    top [n, c, y, x] = reduce max (-1 / 0) (build (max 0 kh) (rowTop n c y x))

    -- What each pixel of a window's row gets if it is the maximum.
    shares = materialize $ build (max 0 kh) $ \i ->
      tabulate [batch, channels, rows, cols] (\place -> share (elementAt tops place) i place)
        `asTypeOf` input
    share most i place@[n, c, y, x] =
        elementAt changes place / max 1 (ties kh (rowTop n c y x) * ties kw (pixel n c y x i))
      where ties count value = over (max 0 count) (\k -> if value k == most then 1 else 0)

    -- Small windows that lie side by side need one pass, in which each gives its own pixels.
    ofTile place@[_, _, r, s] =
      if (r < rows * kh) .&. (s < cols * kw) then elementAt tiles place else 0
    tiles = materialize $ build batch $ \n -> build channels $ \c -> build (rows * kh) $ \r ->
      concat $ build cols $ \x ->
        let (y, i) = (rawQuot r kh, rawRem r kh)
            most = top [n, c, y, x]
            due = share most i [n, c, y, x]
         in build kw (\j -> due `seq` if pixel n c y x i j == most then due else 0)

    ofPixel place@[n, c, r, s] = windows kh sy rows r $ \y i -> windows kw sx cols s $ \x _ ->
      let due = elementAt (at shares i) [n, c, y, x]
       in due `seq` if elementAt input place == elementAt tops [n, c, y, x] then due else 0
    -- A sum over the windows along an axis that have a position, and where it is in each.
    windows width step count position term = over (max 0 (rawQuot (width + step - 1) step)) $ \k ->
      let y = rawQuot position step - k
       in if inside y count .&. (position - y * step < width) then term y (position - y * step) else 0
