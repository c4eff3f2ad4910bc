module Main (run) where

-- The brightness of a mesh seen from the origin, lit from there too.
run :: Int -> Matrix v 3 Double -> Matrix t 3 Int -> [[Double]]
run size vertices faces = [ [ shade (unit [x, y, 1]) | x <- screen ] | y <- screen ]
  where
    screen = linspace (-0.5) 0.5 size
    triangles = map (`gather` vertices) faces
    shade ray
      | isInfinite (distances ! nearest) = 0
      | otherwise = abs (dot ray (unit (cross (b - a) (c - a))))
      where
        distances = map (intersect ray) triangles
        nearest = argmin distances
        [a, b, c] = triangles ! nearest

-- Möller and Trumbore's test: the distance along the ray to the triangle.
intersect :: [Double] -> [[Double]] -> Double
intersect ray [a, b, c]
  | abs det < 1e-12 || u < 0 || v < 0 || u + v > 1 || t <= 0 = infinity
  | otherwise = t
  where
    (e1, e2) = (b - a, c - a)
    p = cross ray e2
    q = cross (-a) e1
    det = dot e1 p
    (u, v, t) = (dot (-a) p / det, dot ray q / det, dot e2 q / det)

cross :: [Double] -> [Double] -> [Double]
cross [a, b, c] [x, y, z] = [b * z - c * y, c * x - a * z, a * y - b * x]

unit :: [Double] -> [Double]
unit v = v / norm v
