-- Imported by modules.arr.
module Geometry (Point (..), origin, distance, (*^)) where

infixr 7 *^

data Point = Point { px, py :: Double }

origin :: Point
origin = Point 0 0

distance :: Point -> Point -> Double
distance a b = sqrt ((px a - px b) ^ 2 + (py a - py b) ^ 2)

(*^) :: Double -> [Point] -> [Point]
k *^ points = [Point (k * x) (k * y) | Point x y <- points]
