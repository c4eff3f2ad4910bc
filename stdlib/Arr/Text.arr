-- Characters and strings.
module Arr.Text where

import Arr.Array
import Arr.Base
import Arr.Classes ()
import Arr.Enum
import Arr.List
import Arr.Numbers

class Show a where
  show :: a -> String

-- A whole number or a Bool as text.
foreign import prim "show" show :: Show a => a -> String

showWhole :: Integral a => a -> String
showWhole n = if n < 0 then '-' : digits else digits
  where digits = go n []
        go k done = let rest = toEnum (48 + abs (convert (rem k 10))) : done
                    in if quot k 10 == 0 then rest else go (quot k 10) rest

showBool :: Bool -> String
showBool b = if b then "True" else "False"

instance Show Integer where show (Integer n) = show n
