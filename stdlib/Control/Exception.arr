-- Where Haskell keeps `assert`.
module Control.Exception (assert) where

import Debug.Trace
