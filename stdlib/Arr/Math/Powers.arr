-- `x ** y` for a small constant `y` that is whole, or half of a whole number. A few products and a
-- square root then do the work of a logarithm and an exponential. The compiler takes these for the
-- exponents that specialise/library/methods.py lists, and gives them the general function too.
module Arr.Math.Powers where

import Arr.Base
import Arr.Limits
import Arr.Math.Wide

knownPowerDouble :: (Double -> Double -> Double) -> Double -> Double -> Double
knownPowerDouble general x y = unlessExact x y $
    if isModerate then signed (narrow power) else rarely (general x y)
  where
    power = if y < 0 then over (1, 0) size else size
    isModerate = (abs x < 2 ^ 200) .&. ((abs x > 1 / 2 ^ 200) .|. (y > 0 && x == 0))
    signed = if y == 3 then (`copySign` x) else id
    square = exactProduct x x
    size
      | abs y == 0.5 = root (x, 0)
      | abs y == 1.5 = threeHalves
      | abs y == 2 = square
      | abs y == 2.5 = times (x, 0) threeHalves
      | abs y == 3 = times (x, 0) square
      | otherwise = times square square
    -- The root s lacks (x - s^2) / 2s, and x times that needs no division.
    threeHalves = (q, mulAdd (0.5 * s) (x - p - e) f)
      where
        s = sqrt x
        (p, e) = exactProduct s s
        (q, f) = exactProduct x s

-- A Double has all the digits and the range that it needs.
knownPowerFloat :: (Float -> Float -> Float) -> Float -> Float -> Float
knownPowerFloat _ x y = unlessExact x y (convert (if y < 0 then 1 / size else size))
  where
    wide = convert x :: Double
    isWhole = fround y == y
    base = if isWhole then wide else abs wide
    whole = base ^ (truncate (abs y) :: Int)
    size = if isWhole then whole else whole * squareRoot wide

-- One operation rounds these correctly.
unlessExact :: RealFloat a => a -> a -> a -> a
unlessExact x y other
  | y == 1 = x
  | y == 2 = x * x
  | y == -1 = 1 / x
  | y == 0.5 = squareRoot x
  | otherwise = other

squareRoot :: RealFloat a => a -> a
squareRoot x = if isInfinite x then infinity else abs (sqrt x)
