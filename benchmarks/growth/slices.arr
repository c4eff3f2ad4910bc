-- Algorithms that write a slice or a block at a time.

-- The primes up to n, by the sieve of Eratosthenes.
sieveSlices :: Int -> [Int]
sieveSlices n = findIndices id (foldl' strike candidates (takeWhile (\p -> p * p <= n) [2 ..]))
  where
    candidates = False : False : replicate (n - 1) True
    strike prime p
      | prime ! p = updateSlice (p * p) (n + 1) p (replicate (n `div` p - p + 1) False) prime
      | otherwise = prime

-- Sorts by reversing prefixes.
pancakeSort :: [Int] -> [Int]
pancakeSort xs = foldr place xs [2 .. length xs]
  where
    place size ys = turn size (turn (argmax (take size ys) + 1) ys)
    turn k ys = updateSlice 0 k 1 (reverse (take k ys)) ys

-- The permutation that comes a number of places later in lexicographic order.
nextPermutation :: Int -> [Int] -> [Int]
nextPermutation steps = iterateN steps next
  where
    next xs = updateSlice (i + 1) n 1 (reverse (drop (i + 1) swapped)) swapped
      where
        n = length xs
        i = until (\k -> xs ! k < xs ! (k + 1)) pred (n - 2)
        j = until (\k -> xs ! k > xs ! i) pred (n - 1)
        swapped = xs // [(i, xs ! j), (j, xs ! i)]

-- The factors L and U in one matrix, without pivoting.
luBlocks :: [[Double]] -> [[Double]]
luBlocks a = foldl' eliminate a [0 .. n - 2]
  where
    n = length a
    eliminate m k = updateSlice (k + 1, k) (n, n) (1, 1) (zipWith (:) factors rest) m
      where
        factors = [m ! (i, k) / m ! (k, k) | i <- [k + 1 .. n - 1]]
        rest = slice (k + 1, k + 1) (n, n) (1, 1) m - outer factors (drop (k + 1) (m ! k))

-- Steps of Jacobi's method for Laplace's equation, on a square whose border is fixed.
jacobi :: Int -> [[Double]] -> [[Double]]
jacobi steps grid = iterateN steps step grid
  where
    n = length grid
    step u = updateSlice (1, 1) (n - 1, n - 1) (1, 1) ((at 0 1 + at 2 1 + at 1 0 + at 1 2) / 4) u
      where at i j = slice (i, j) (i + n - 2, j + n - 2) (1, 1) u

-- A square canvas to which a patch has been added with its corner at each of the places.
stampPatches :: Int -> [[Double]] -> [(Int, Int)] -> [[Double]]
stampPatches side patch = foldl' stamp (zeros [side, side])
  where
    k = length patch
    stamp canvas (i, j) = updateSlice (i, j) (i + k, j + k) (1, 1) (under + patch) canvas
      where under = slice (i, j) (i + k, j + k) (1, 1) canvas
