-- Data.List's variants of the common list functions: for more arrays, and for any whole number.
module Arr.Variants where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Numbers

---- More arrays

-- `zip` of five arrays.
zip5 :: [a] -> [b] -> [c] -> [d] -> [e] -> [(a, b, c, d, e)]
zip5 = zipWith5 (,,,,)

-- `zip` of six arrays.
zip6 :: [a] -> [b] -> [c] -> [d] -> [e] -> [f] -> [(a, b, c, d, e, f)]
zip6 = zipWith6 (,,,,,)

-- `zip` of seven arrays.
zip7 :: [a] -> [b] -> [c] -> [d] -> [e] -> [f] -> [g] -> [(a, b, c, d, e, f, g)]
zip7 = zipWith7 (,,,,,,)

-- `zipWith` of five arrays.
foreign import prim "map" zipWith5
  :: (a -> b -> c -> d -> e -> f) -> [a] -> [b] -> [c] -> [d] -> [e] -> [f]

-- `zipWith` of six arrays.
foreign import prim "map" zipWith6
  :: (a -> b -> c -> d -> e -> f -> g) -> [a] -> [b] -> [c] -> [d] -> [e] -> [f] -> [g]

-- `zipWith` of seven arrays.
foreign import prim "map" zipWith7
  :: (a -> b -> c -> d -> e -> f -> g -> h) -> [a] -> [b] -> [c] -> [d] -> [e] -> [f] -> [g] -> [h]

-- `unzip` into four arrays.
unzip4 :: [(a, b, c, d)] -> ([a], [b], [c], [d])
unzip4 = relabel

-- `unzip` into five arrays.
unzip5 :: [(a, b, c, d, e)] -> ([a], [b], [c], [d], [e])
unzip5 = relabel

-- `unzip` into six arrays.
unzip6 :: [(a, b, c, d, e, f)] -> ([a], [b], [c], [d], [e], [f])
unzip6 = relabel

-- `unzip` into seven arrays.
unzip7 :: [(a, b, c, d, e, f, g)] -> ([a], [b], [c], [d], [e], [f], [g])
unzip7 = relabel

---- Any whole number

-- `length`, as any number.
genericLength :: Num i => [a] -> i
genericLength = fromIntegral . length

-- `take`, with a count of any whole type.
genericTake :: Integral i => i -> [a] -> [a]
genericTake = take . asWhole

-- `drop`, with a count of any whole type.
genericDrop :: Integral i => i -> [a] -> [a]
genericDrop = drop . asWhole

-- `splitAt`, with a count of any whole type.
genericSplitAt :: Integral i => i -> [a] -> ([a], [a])
genericSplitAt = splitAt . asWhole

-- `replicate`, with a count of any whole type.
genericReplicate :: Integral i => i -> a -> [a]
genericReplicate = replicate . asWhole

-- `!!`, with an index of any whole type.
genericIndex :: Integral i => [a] -> i -> a
genericIndex xs i = xs !! asWhole i
