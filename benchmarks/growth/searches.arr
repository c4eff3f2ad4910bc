-- Searches that can stop early, and primes.

-- For each element, how far it is to the next that is no smaller. The last is the greatest.
firstMatch :: [Int] -> [Int]
firstMatch xs = [head [j - i | j <- [i + 1 .. n - 1], xs ! j >= xs ! i] | i <- [0 .. n - 2]]
  where n = length xs

-- The elements that no later one exceeds.
leaders :: [Int] -> [Int]
leaders xs = [x | (i, x) <- zip [1 ..] xs, not (any (> x) (drop i xs))]

-- How many of the queries are in a list. With few distinct values, each is found near the front.
membership :: [Int] -> [Int] -> Int
membership xs queries = length (filter (`elem` xs) queries)

-- Where a pattern starts in a text, by trying each place.
naiveMatch :: [Int] -> [Int] -> [Int]
naiveMatch needle text = filter matches [0 .. length text - length needle]
  where matches i = and (zipWith (==) needle (take (length needle) (drop i text)))

-- For each query, the number of smaller elements in a sorted list.
binarySearch :: [Int] -> [Int] -> [Int]
binarySearch xs = map (go 0 (length xs))
  where
    go lo hi q
      | lo == hi = lo
      | xs ! mid < q = go (mid + 1) hi q
      | otherwise = go lo mid q
      where mid = (lo + hi) `div` 2

-- The first n primes, by trial division by those found so far.
trialDivision :: Int -> [Int]
trialDivision n = go [2] 3
  where
    go primes k
      | length primes >= n = primes
      | all (\p -> k `mod` p /= 0) divisors = go (primes ++ [k]) (k + 2)
      | otherwise = go primes (k + 2)
      where divisors = takeWhile (\p -> p * p <= k) primes

-- The primes up to n, by the sieve of Eratosthenes.
sieve :: Int -> [Int]
sieve n = filter (marks !) [2 .. n]
  where
    marks = foldl' strike (replicate (n + 1) True) (takeWhile (\p -> p * p <= n) [2 ..])
    strike prime p
      | prime ! p = prime // [(k, False) | k <- [p * p, p * p + p .. n]]
      | otherwise = prime

-- The most steps that a number up to n takes to reach 1.
collatz :: Int -> Int
collatz n = maximum [length (takeWhile (/= 1) (iterate step k)) | k <- [1 .. n]]
  where step k = if even k then k `div` 2 else 3 * k + 1
