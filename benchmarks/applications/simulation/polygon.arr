module Main (run) where

type Point = (Double, Double)

-- Each point's distance to a polygon's boundary, negative inside it.
run :: [Double] -> [Double] -> [Double] -> [Double] -> [Double]
run cornerXs cornerYs xs ys = map signed (zip xs ys)
  where
    corners = zip cornerXs cornerYs
    edges = zip corners (tail corners ++ [head corners])
    signed p = if inside then -distance else distance
      where
        inside = odd (length (filter (crosses p) edges))
        distance = minimum (map (distanceTo p) edges)

crosses :: Point -> (Point, Point) -> Bool
crosses (x, y) ((ax, ay), (bx, by)) = (ay > y) /= (by > y) && x < ax + (y - ay) * (bx - ax) / (by - ay)

distanceTo :: Point -> (Point, Point) -> Double
distanceTo (x, y) ((ax, ay), (bx, by)) = sqrt ((x - ax - t * dx) ^ 2 + (y - ay - t * dy) ^ 2)
  where
    (dx, dy) = (bx - ax, by - ay)
    t = clamp (0, 1) (((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy))
