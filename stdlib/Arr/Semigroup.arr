-- Data.Semigroup's `First` and `Last`, which an import of it puts in the place of the Prelude's.
-- Those are Data.Monoid's, and skip a `Nothing`.
module Arr.Semigroup where

import Arr.Base
import Arr.Monad
import Arr.Monoid (Semigroup (..))

-- Keeps the first value.
newtype First a = First { getFirst :: a } deriving (Eq, Ord, Bounded, Functor)

instance Semigroup (First a) where a <> _ = a

-- Keeps the last value.
newtype Last a = Last { getLast :: a } deriving (Eq, Ord, Bounded, Functor)

instance Semigroup (Last a) where _ <> b = b
