-- The names that every program can use without an import.
module Prelude
  ( id, const, flip, (.), ($), ($!), (&), on, fst, snd, curry, uncurry, swap, until, seq
  , otherwise, not, (&&), (||), error, materialize, fused
  , (==), (/=), (<), (<=), (>), (>=), min, max, clamp, minBound, maxBound, succ, pred
  , (+), (-), (*), (/), (^), (^^), (**), negate, subtract, abs, signum, recip
  , div, mod, quot, rem, divMod, quotRem, even, odd, gcd, lcm
  , fromIntegral, realToFrac, fromEnum, truncate, round, floor, ceiling, ffloor, fceil, fround
  , castFloatToWord32, castWord32ToFloat, castDoubleToWord64, castWord64ToDouble
  , isNaN, isInfinite, infinity, nan, fma, pi, exp, log, sqrt, rsqrt, logBase, log2, log1p, expm1
  , sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, hypot
  , (.&.), (.|.), xor, complement, shiftL, shiftR, rotateL, rotateR, popCount, testBit
  , countLeadingZeros, countTrailingZeros, finiteBitSize
  , realPart, imagPart, conjugate, magnitude, phase, cis, mkPolar, polar
  , enumFrom, enumFromThen, enumFromTo, enumFromThenTo, linspace
  , map, imap, zip, zip3, zip4, zipWith, zipWith3, zipWith4, unzip, unzip3, concatMap
  , generate, singleton, replicate, repeat, cycle, iterate, iterate', iterateN, unfoldr
  , foldl, foldl', foldl1, foldl1', foldr, foldr1, reduce, sum, product, maximum, minimum
  , and, or, all, any, elem, notElem, length, null
  , scanl, scanl', scanl1, scanr, scanr1, mapAccumL, mapAccumR
  , filter, partition, takeWhile, dropWhile, span, break, findIndices, sort, sortOn, argsort
  , (!), (!!), head, last, tail, init, take, drop, splitAt, reverse, transpose, concat, (++), update
  , Maybe (..), Either (..), Ordering (..), Char, String, Integer, Rational
  , undefined, asTypeOf, compare, toEnum
  , fromInteger, toInteger, fromRational, toRational, numerator, denominator, properFraction
  , Foldable, foldMap, toList, Traversable (..)
  , module Arr.Maybe, module Arr.Monad, module Arr.Monoid, module Arr.Search
  , module Arr.Bits, module Arr.Char, module Arr.Control, module Arr.Functions, module Arr.Order
  , module Arr.Sets, module Arr.Sublists, module Arr.Text, module Arr.Variants, module Arr.Wrappers
  , mean, meanAxis, norm
  , module Arr.Tensor, module Arr.Segments, module Arr.Special, module Arr.Triangles
  ) where

import Arr.Array
import Arr.Base
import Arr.Bits
import Arr.Char
import Arr.Complex
import Arr.Control
import Arr.Enum
import Arr.Foldable (Foldable, Traversable (..), foldMap, toList)
import Arr.Functions
import Arr.List
import Arr.Maybe
import Arr.Monad hiding (foldArray, foldUntil, traverseArray)
import Arr.Monoid
import Arr.Numbers
import Arr.Order
import Arr.Search
import Arr.Segments
import Arr.Sets
import Arr.Sort
import Arr.Special
import Arr.Statistics
import Arr.Sublists
import Arr.Tensor
import Arr.Text
import Arr.Triangles
import Arr.Variants
import Arr.Wrappers
