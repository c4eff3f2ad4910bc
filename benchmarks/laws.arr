-- The kernels of `laws.py`.

law1 xs = map (\y -> y * y + 1) (map (\x -> 2 * x - 1) xs)

law2 xs ys = zipWith (*) (map (+ 1) xs) (map (subtract 0.5) ys)

law3 xs = sum (map (\x -> (x - 0.5) ^ 2) xs)

law4 xs = foldl' (+) 0 (map (\x -> x * x + 1) xs)

inner xs ys = sum (zipWith (*) xs ys)
