-- `x ** y` for a small constant `y` that is whole, or half of a whole number. A few products and a
-- square root then do the work of a logarithm and an exponential. The compiler takes these for such
-- exponents up to 16, and gives them the general function too.
module Arr.Math.Powers where

import Arr.Base
import Arr.Limits
import Arr.Math.Wide
import Arr.Powers (unrollPower)

knownPowerDouble :: (Double -> Double -> Double) -> Double -> Double -> Double
knownPowerDouble general x y = unlessExact x y $
    if isModerate then signed (narrow power) else rarely (general x y)
  where
    power = if y < 0 then over (1, 0) size else size
    isModerate = (abs x < limit) .&. ((abs x > 1 / limit) .|. (y > 0 && x == 0))
    limit = 2 ^ (truncate (800 / max 4 (abs y)) :: Int)
    signed = if isWhole && odd whole then (`copySign` x) else id
    (whole, isWhole) = (truncate (abs y) :: Int, fround y == y)
    raised k = unrollPower times (x, 0) (fromIntegral k) (const (1, 0))
    size
      | isWhole = raised whole
      | whole == 0 = root (x, 0)
      | whole == 1 = threeHalves
      | otherwise = times (raised (whole - 1)) threeHalves
    -- The root s lacks (x - s^2) / 2s, and x times that needs no division.
    threeHalves = (q, mulAdd (0.5 * s) (x - p - e) f)
      where
        s = sqrt x
        (p, e) = exactProduct s s
        (q, f) = exactProduct x s

-- A Double has all the digits that it needs, and leaves its own range only far beyond a Float's.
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
