-- Something of every kind that crosses the boundary, and of every kind of loop.
module Kit where

data Span = Span { low :: Double, high :: Double }

-- The inner product.
dot :: Vector n Double -> Vector n Double -> Double
dot xs ys = sum (xs * ys)

rowSums :: Matrix m n Float -> Vector m Float
rowSums a = map sum a

positives :: Vector n Double -> [Double]
positives xs = filter (> 0) xs

-- A loop under a mask: its lanes finish at different times.
collatz :: Vector n Int -> Vector n Int
collatz starts = map (go 0) starts
  where
    go steps 1 = steps
    go steps k = go (steps + 1) (if even k then k `div` 2 else 3 * k + 1)

pick :: Vector n Double -> Vector k Int -> Vector k Double
pick xs is = map (xs !) is

backwards :: Vector n Int32 -> Vector n Int32
backwards xs = reverse xs

gaps :: Vector n Double -> Vector (n - 1) Double
gaps xs = zipWith (-) (tail xs) (init xs)

-- Needs an array in the arena.
median :: [Double] -> Double
median xs = sort xs ! (length xs `div` 2)

-- Needs more stack than a thread has.
climb :: Int -> Double
climb n = if n == 0 then 0 else max 0 (climb (n - 1)) + 0.5

range :: [Double] -> Span
range xs = Span (minimum xs) (maximum xs)

within :: Span -> Bool -> Vector n Double -> (Vector n Bool, Int8)
within s flipped xs = (map (\x -> (x >= low s && x <= high s) /= flipped) xs, -3)

turn :: Complex Float -> Vector n (Complex Float) -> (Vector n (Complex Float), Complex Float)
turn z zs = (map (* z) zs, conjugate z)

halve :: Half -> Vector n Half -> Vector n Half
halve h hs = map (* h) hs

table :: Int -> Word8 -> [[Word8]]
table n k = [[k * fromIntegral i + fromIntegral j | j <- [0 .. 2 :: Int]] | i <- iota n]

foreign import ccall "cbrt" cubeRoot :: Double -> Double

twice x = x + x
