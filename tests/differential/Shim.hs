{-# LANGUAGE DefaultSignatures, ScopedTypeVariables #-}

-- The Prelude of generated programs under GHC. It has Haskell's own functions, but for those in
-- which Arr's rules for numbers differ, and Arr's functions as plain definitions on lists.
module Shim (module Shim, module Haskell) where

import Control.Exception (Exception, throw)
import Data.Bits as Haskell
import Data.Complex as Haskell
import Data.Function as Haskell (on, (&))
import Data.Int as Haskell
import Data.List as Haskell (findIndices, foldl', foldl1', mapAccumL, partition, scanl')
import qualified Data.List as List
import Data.Tuple as Haskell (swap)
import Data.Word as Haskell
import GHC.Float (double2Float, float2Double)
import Prelude as Haskell hiding
  (ceiling, floor, fromIntegral, max, maximum, min, minimum, realToFrac, round, truncate)
import qualified Prelude as P

infixl 9 !, //

---- Numbers

-- NaN wins.
max, min :: Ord a => a -> a -> a
max x y = if x /= x then x else if y /= y then y else P.max x y
min x y = if x /= x then x else if y /= y then y else P.min x y

maximum, minimum :: Ord a => [a] -> a
maximum = foldl1 max
minimum = foldl1 min

-- NaN goes last.
sortOn :: Ord b => (a -> b) -> [a] -> [a]
sortOn key = List.sortOn (\x -> let k = key x in if k /= k then Right () else Left k)

sort :: Ord a => [a] -> [a]
sort = sortOn id

-- Conversions to whole numbers saturate, and NaN gives 0.
saturating :: forall a b. (RealFloat a, Integral b, Bounded b) => (a -> Integer) -> a -> b
saturating how x
  | isNaN x = 0
  | otherwise = fromInteger (P.max (toInteger (minBound :: b)) (P.min (toInteger (maxBound :: b)) (how x)))

truncate, round, floor, ceiling :: (RealFloat a, Integral b, Bounded b) => a -> b
truncate = saturating P.truncate
round = saturating P.round
floor = saturating P.floor
ceiling = saturating P.ceiling

-- GHC's `fromInteger` does not round large numbers to nearest, and its `realToFrac` loses NaN.
class Num a => Number a where
  nearest :: Integer -> a
  nearest = fromInteger
  realToFrac :: Binary b => a -> b
  default realToFrac :: (Real a, Binary b) => a -> b
  realToFrac = fromRational . toRational

instance Number Int
instance Number Int8
instance Number Int16
instance Number Int32
instance Number Word8
instance Number Word16
instance Number Word32
instance Number Word64
instance Number Float where { nearest = fromRational . fromInteger; realToFrac = narrow . widen }
instance Number Double where { nearest = fromRational . fromInteger; realToFrac = narrow }

fromIntegral :: (Integral a, Number b) => a -> b
fromIntegral = nearest . toInteger

class RealFloat a => Binary a where
  widen :: a -> Double
  narrow :: Double -> a
  fma :: a -> a -> a -> a

instance Binary Double where { widen = id; narrow = id; fma = fmaDouble }
instance Binary Float where { widen = float2Double; narrow = double2Float; fma = fmaFloat }

foreign import ccall "fma" fmaDouble :: Double -> Double -> Double -> Double
foreign import ccall "fmaf" fmaFloat :: Float -> Float -> Float -> Float
foreign import ccall "floor" floorDouble :: Double -> Double
foreign import ccall "rint" roundDouble :: Double -> Double

ffloor, fround :: Binary a => a -> a
ffloor = narrow . floorDouble . widen
fround = narrow . roundDouble . widen

---- Where lists cannot stand for arrays

-- An array without rows still has columns, and a list has none.
data NoRows = NoRows deriving Show
instance Exception NoRows

transpose :: [[a]] -> [[a]]
transpose = List.transpose . withColumns

withColumns :: [[a]] -> [[a]]
withColumns rows = if null rows then throw NoRows else rows

---- Arr's own

(!) :: Integral i => [a] -> i -> a
xs ! i = xs !! P.fromIntegral i

generate :: Int -> (Int -> a) -> [a]
generate n f = if n < 0 then error "a negative size" else map f [0 .. n - 1]

imap :: (Int -> a -> b) -> [a] -> [b]
imap f = zipWith f [0 ..]

iterateN :: Int -> (a -> a) -> a -> a
iterateN n f x = iterate f x !! P.max 0 n

materialize :: a -> a
materialize = id

reduce :: (a -> a -> a) -> a -> [a] -> a
reduce = foldl

scan :: (a -> a -> a) -> [a] -> [a]
scan = scanl1

cumsum :: Num a => [a] -> [a]
cumsum = scanl1 (+)

mean :: Fractional a => [a] -> a
mean xs = sum xs / P.fromIntegral (length xs)

argmax, argmin :: Ord a => [a] -> Int
argmax xs = head [i | (i, x) <- zip [0 ..] xs, x /= x || x == maximum xs]
argmin xs = head [i | (i, x) <- zip [0 ..] xs, x /= x || x == minimum xs]

argsort :: Ord a => [a] -> [Int]
argsort = map fst . sortOn snd . zip [0 ..]

dot :: Num a => [a] -> [a] -> a
dot xs ys = sum (zipWith (*) xs ys)

matvec :: Num a => [[a]] -> [a] -> [a]
matvec rows v = map (`dot` v) (withColumns rows)

matmul :: Num a => [[a]] -> [[a]] -> [[a]]
matmul a b = [[dot row column | column <- transpose b] | row <- withColumns a]

batchMatmul :: Num a => [[[a]]] -> [[[a]]] -> [[[a]]]
batchMatmul = zipWith matmul

gather :: Integral i => [i] -> [a] -> [a]
gather is xs = map (xs !) is

-- An index out of range fails in each element: asking only for the length need not notice it.
update :: Int -> a -> [a] -> [a]
update i x xs = scatter xs [i] [x]

scatter :: Integral i => [a] -> [i] -> [a] -> [a]
scatter = scatterWith (\_ v -> v)

(//) :: [a] -> [(Int, a)] -> [a]
xs // changes = uncurry (scatter xs) (unzip changes)

scatterWith :: Integral i => (a -> a -> a) -> [a] -> [i] -> [a] -> [a]
scatterWith op dest is vs = imap (\k x -> foldl op x [v | (i, v) <- pairs, i == k]) dest
  where
    pairs = zip (map (checked . P.fromIntegral) is) vs
    checked i = if 0 <= i && i < length dest then i else error "an index out of range"

roll :: Int -> [a] -> [a]
roll k xs = imap (\i _ -> xs !! ((i - k `mod` length xs) `mod` length xs)) xs

pad :: Int -> Int -> a -> [a] -> [a]
pad before after x xs = replicate before x ++ xs ++ replicate after x

windows :: Int -> [a] -> [[a]]
windows k xs = [take k (drop i xs) | i <- [0 .. length xs - k]]

chunksOf :: Int -> [a] -> [[a]]
chunksOf k xs = if null xs then [] else take k xs : chunksOf k (drop k xs)

slice :: Int -> Int -> Int -> [a] -> [a]
slice start stop step xs = map (xs !!) (takeWhile inside (iterate (+ step) (place start)))
  where
    n = length xs
    (low, high) = if step > 0 then (0, n) else (-1, n - 1)
    place i = P.max low (P.min high (if i < 0 then i + n else i))
    inside i = if step > 0 then i < place stop else i > place stop

-- A block of another length fails in each element, as an index out of range does.
updateSlice :: Int -> Int -> Int -> [a] -> [a] -> [a]
updateSlice start stop step block xs
  | length block == length places = scatter xs places block
  | otherwise = map (const (error "a block of another length")) xs
  where places = slice start stop step [0 .. length xs - 1]
