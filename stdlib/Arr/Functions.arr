-- The rest of Data.Function, and what Control.Arrow and Data.Bifunctor do with functions and pairs.
module Arr.Functions where

import Arr.Base

infixr 3 ***, &&&
infixr 1 >>>, <<<

-- Applies a function only if a condition holds.
applyWhen :: Bool -> (a -> a) -> a -> a
applyWhen test f x = if test then f x else x

-- Composition from left to right: `(f >>> g) x` is `g (f x)`.
(>>>) :: (a -> b) -> (b -> c) -> a -> c
(>>>) = flip (.)

-- The same as `.`.
(<<<) :: (b -> c) -> (a -> b) -> a -> c
(<<<) = (.)

-- Two functions of one value, as a pair.
(&&&) :: (a -> b) -> (a -> c) -> a -> (b, c)
(f &&& g) x = (f x, g x)

-- A function of each side of a pair.
(***) :: (a -> c) -> (b -> d) -> (a, b) -> (c, d)
(f *** g) pair = (f (fst pair), g (snd pair))

-- The same as `***`.
bimap :: (a -> c) -> (b -> d) -> (a, b) -> (c, d)
bimap = (***)

-- A function of the first of a pair.
first :: (a -> c) -> (a, b) -> (c, b)
first f = f *** id

-- A function of the second of a pair.
second :: (b -> c) -> (a, b) -> (a, c)
second f = id *** f
