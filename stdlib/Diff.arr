-- Derivatives of any function. See docs/derivatives.md.
module Diff
  ( grad, valueAndGrad, jvp, vjp, jacobian, hessian, stopGradient, customJvp
  ) where

import Arr.Array
import Arr.Base

-- `grad f x` is the gradient of a real result. It has the shape of `x`, with zeros for its integers.
grad :: RealFloat b => (a -> b) -> a -> a
grad f = snd . valueAndGrad f

-- `(f x, grad f x)`, which share their work.
valueAndGrad :: RealFloat b => (a -> b) -> a -> (b, a)
valueAndGrad f x = vjp f x 1

-- `jvp f x dx` is `f x`, and its derivative in the direction `dx`. This is forward mode.
foreign import prim "jvp" jvp :: (a -> b) -> a -> a -> (b, b)

-- `vjp f x dy` is `f x`, and the gradient of its dot product with `dy`. This is reverse mode.
foreign import prim "vjp" vjp :: (a -> b) -> a -> b -> (b, a)

-- The derivatives of a function of vectors, with one row for each output.
jacobian :: (RealFloat a, RealFloat b) => ([a] -> [b]) -> [a] -> [[b]]
jacobian f x
  | length x <= m = let found = byColumns f x in build m (\i -> map (! i) found)
  | otherwise = build m (map realToFrac . snd . vjp f x . unit m)
  where m = length (f x)

-- The second derivatives of a real function of a vector.
hessian :: (RealFloat a, RealFloat b) => ([a] -> b) -> [a] -> [[a]]
hessian = byColumns . grad

byColumns :: RealFloat a => ([a] -> b) -> [a] -> [b]
byColumns f x = build (length x) (snd . jvp f x . unit (length x))

unit :: Num a => Int -> Int -> [a]
unit n k = build n (\i -> if i == k then 1 else 0)

-- Its argument, with no derivative.
foreign import prim "stopGradient" stopGradient :: a -> a

-- `customJvp f rule` is `f`, with the derivative `rule x dx`, which must be linear in `dx`.
foreign import prim "customJvp" customJvp :: (a -> b) -> (a -> a -> b) -> a -> b
