-- Real calls: what they take from around them, and what they keep of it. The values are GHC's.

import Diff

-- What a recursion takes from outside runs only on the paths that use it.

-- input: [1,2,3] 7 2
-- output: 3
-- input: [1,2,3] 1 6
-- output: 23
-- input: [1,2,3] 7 6
-- error: IndexOutOfRange
outerUpdate :: [Int] -> Int -> Int -> Int
outerUpdate xs i = go
  where
    ys = update i 9 xs
    go 0 = 1
    go n = abs (go (min 9 (n - 1))) + (if n > 5 then sum ys + ys ! (n `mod` 3) + 3 else 1)

-- input: [1,0] 2
-- output: 3
-- input: [1,5] 6
-- output: 16
-- input: [1,0] 6
-- error: DivideByZero
outerMap :: [Int] -> Int -> Int
outerMap xs = go
  where
    ys = map (div 10) xs
    go 0 = 1
    go n = abs (go (min 9 (n - 1))) + (if n > 5 then ys ! (n `mod` 2) + ys ! 1 - 2 else 1)

-- input: [1,0] 2
-- output: 3
-- input: [1,5] 6
-- output: 18
-- input: [1,0] 6
-- error: DivideByZero
outerTotal :: [Int] -> Int -> Int
outerTotal xs = go
  where
    total = sum (map (div 10) xs)
    go 0 = 1
    go n = abs (go (min 9 (n - 1))) + (if n > 5 then total else 1)

-- input: [1,0] 2
-- output: 3
-- input: [1,5,20] 6
-- output: 12
-- input: [1,0] 6
-- error: DivideByZero
outerFilter :: [Int] -> Int -> Int
outerFilter xs = go
  where
    ys = cumsum (filter (\x -> 10 `div` x > 1) xs)
    go 0 = 1
    go n = abs (go (min 9 (n - 1))) + (if n > 5 then last ys else 1)

-- The arguments that `vjp` keeps of this generator are ragged. For one element x, the gradient is
-- (2 x a^2, 2 x^2 a), and its derivative along (x, a) is three times that.

-- input: [2.0] 3.0
-- output: ([108.0],72.0)
secondDerivative :: [Double] -> Double -> ([Double], Double)
secondDerivative xs a = snd (jvp (\u -> snd (vjp (uncurry go) u [1, 1])) (xs, a) (xs, a))
  where
    go [] b = [b * b]
    go (y : ys) b = 1 : go ys (y * b)
