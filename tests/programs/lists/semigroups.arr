-- Data.Semigroup's `First` and `Last` are not Data.Monoid's. The expected values are GHC's.

import qualified Data.Monoid as M
import Data.Semigroup (First (..), Last (..))

-- input: 3
-- output: (False,True,4)
ends :: Int -> (Bool, Bool, Int)
ends n =
  ( isJust (getFirst (First Nothing <> First (Just n)))
  , isJust (M.getFirst (M.First Nothing <> M.First (Just n)))
  , getLast (Last n <> Last (n + 1)) )
