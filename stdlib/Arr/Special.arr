-- More methods of `Floating`. Their code is in Math, and their derivatives in Arr.Derivatives.
module Arr.Special where

---- Special functions

-- The logarithm to base 10.
foreign import prim "log10" log10 :: Floating a => a -> a

-- 2 to a power.
foreign import prim "exp2" exp2 :: Floating a => a -> a

-- The cube root of a real number, with its sign.
foreign import prim "cbrt" cbrt :: Floating a => a -> a

-- The gamma function of a real number: `gamma (n + 1)` is the factorial of `n`.
foreign import prim "gamma" gamma :: Floating a => a -> a

-- `log (abs (gamma x))`, without overflow on the way.
foreign import prim "lgamma" lgamma :: Floating a => a -> a

-- The derivative of `lgamma`.
foreign import prim "digamma" digamma :: Floating a => a -> a

-- The inverse of `erf`, from -1 to 1.
foreign import prim "erfinv" erfinv :: Floating a => a -> a
