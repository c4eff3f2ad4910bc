-- Reductions and scans of an array that is cut into segments, one after another.
module Arr.Segments (segmentedReduce, segmentedScan, runLengths) where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Tensor

---- Segments. Their lengths may be 0, and must add up to the length of the array.

-- `segmentedReduce op unit lengths xs` is `reduce op unit` of each segment.
segmentedReduce :: (a -> a -> a) -> a -> [Int] -> [a] -> [a]
segmentedReduce op unit lengths xs = if hasLong then reduceEach (length partials) counts partials else partials
  where
    sizes = checked lengths xs
    -- A long segment is reduced in pieces first, so that the threads can share it.
    piece = 16384
    longest = reduceAnyOrder max 0 sizes
    hasLong = longest > piece
    counts = map (\size -> rawQuot (size + piece - 1) piece) sizes
    pieces size = build (rawQuot (size + piece - 1) piece) (\k -> min piece (size - k * piece))
    partials = reduceEach (min piece longest) (if hasLong then concatMap pieces sizes else sizes) xs
    -- `most` changes no length. It tells the cost model whether threads would pay.
    reduceEach most ns ys = zipWith one ns (materialize (cumsum ns))
      where one n end = reduce op unit (section (end - n) (min most (max 0 n)) ys)

-- `segmentedScan op lengths xs` is `scan op` of each segment, with the results joined.
segmentedScan :: (a -> a -> a) -> [Int] -> [a] -> [a]
segmentedScan op lengths xs = map snd (scan restarting (zipWith (,) (take n isFirst) xs))
  where
    n = length xs
    ends = cumsum (checked lengths xs)
    isFirst = scatter (replicate (n +! 1) False) ends (map (const True) ends)
    restarting (p, a) (q, b) = (p .|. q, if q then b else op a b)

-- The lengths of the runs of equal neighbours, which are the segments that sorted keys give.
runLengths :: Eq a => [a] -> [Int]
runLengths xs = imap (\k end -> end - (if k == 0 then 0 else at ends (k - 1))) ends
  where
    n = length xs
    ends = collect (\i -> (i + 1 == n || at xs i /= at xs (i + 1), i + 1)) (iota n)

-- No length counts for more than `n + 1`, so that huge ones cannot wrap round to the right total.
checked :: [Int] -> [a] -> [Int]
checked lengths xs = validSize (reduceAnyOrder min 0 lengths) `seq` addsUp lengths
  where
    n = length xs
    addsUp = require (sum (map (min (n + 1)) lengths) == n)
      "ShapeMismatch: the segments' lengths add up to {}, but the array's is {}" [sum lengths, n]
