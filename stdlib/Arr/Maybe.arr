-- Data.Maybe and Data.Either.
module Arr.Maybe where

import Arr.Base

-- A function of the value, or a default if there is none.
maybe :: b -> (a -> b) -> Maybe a -> b
maybe _ f (Just x) = f x
maybe none _ Nothing = none

-- The value, or a default.
fromMaybe :: a -> Maybe a -> a
fromMaybe none = maybe none id

-- One function of a `Left`, or the other of a `Right`.
either :: (a -> c) -> (b -> c) -> Either a b -> c
either f _ (Left a) = f a
either _ g (Right b) = g b
