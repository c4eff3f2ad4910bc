module Main (run) where

-- Flow round obstacles on a periodic D2Q9 lattice. The state is a plane for each direction.
run :: Int -> Double -> [[Bool]] -> [[[Double]]] -> [[[Double]]]
run steps omega solid = iterateN steps (stream . collide)
  where
    collide :: [[[Double]]] -> [[[Double]]]
    collide f = generate 9 (\q -> zipWith3 (zipWith3 choose) solid (f ! (opposite ! q)) (relaxed q))
      where
        density = sum f
        velocity cs = sum (zipWith (\c plane -> map (map (* fromIntegral c)) plane) cs f) / density
        (ux, uy) = (velocity cx, velocity cy)
        relaxed q = f ! q + omega * (equilibrium - f ! q)
          where
            along = (fromIntegral (cx ! q) :: Double) * ux + (fromIntegral (cy ! q) :: Double) * uy
            equilibrium = weights ! q * density * (1 + 3 * along + 4.5 * along ^ 2 - 1.5 * (ux ^ 2 + uy ^ 2))
    choose wall bounced free = if wall then bounced else free
    stream = zipWith3 (\dx dy -> roll dy . map (roll dx)) cx cy

cx, cy, opposite :: [Int]
cx = [0, 1, 0, -1, 0, 1, -1, -1, 1]
cy = [0, 0, 1, 0, -1, 1, 1, -1, -1]
opposite = [0, 3, 4, 1, 2, 7, 8, 5, 6]

weights :: [Double]
weights = [4 / 9] ++ replicate 4 (1 / 9) ++ replicate 4 (1 / 36)
