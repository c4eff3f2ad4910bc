-- Algorithms that take what they need from an endless list.

-- n points of the unit disc, by rejection from a square, with Lehmer's generator.
rejectionSampling :: Int -> Int -> [(Double, Double)]
rejectionSampling seed n = take n (filter inside (map point (iterate (next . next) seed)))
  where
    next s = s * 48271 `mod` 2147483647
    point s = (coordinate s, coordinate (next s))
    coordinate s = 2 * fromIntegral s / 2147483647 - 1
    inside (x, y) = x * x + y * y < 1

-- The square root of each number, by Newton's iteration.
newton :: [Double] -> [Double]
newton = map root
  where
    root a = head (dropWhile inexact (iterate (\x -> (x + a / x) / 2) a))
      where inexact x = abs (x * x - a) > 1e-12 * a

-- The first n primes, by trial division by odd numbers.
primeStream :: Int -> [Int]
primeStream n = take n (2 : filter isPrime [3, 5 ..])
  where isPrime k = all (\d -> k `mod` d /= 0) (takeWhile (\d -> d * d <= k) [3, 5 ..])

-- The first n primitive Pythagorean triples in the order of Euclid's formula.
triples :: Int -> [(Int, Int, Int)]
triples n = take n
  [ (p * p - q * q, 2 * p * q, p * p + q * q)
  | p <- [2 ..], q <- [1 .. p - 1], odd (p - q), gcd p q == 1 ]

-- The first n pairs in Cantor's enumeration.
cantorPairs :: Int -> [(Int, Int)]
cantorPairs n = take n (concatMap diagonal [0 ..])
  where diagonal d = [(d - k, k) | k <- [0 .. d]]

-- How many terms of the harmonic series it takes to reach a total.
harmonic :: Double -> Int
harmonic total = length (takeWhile (< total) (scanl (+) 0 (map recip [1 ..])))

-- Vigenere's cipher, on letters from 0 to 25.
vigenere :: [Int] -> [Int] -> [Int]
vigenere key text = zipWith (\c k -> (c + k) `mod` 26) text (cycle key)
