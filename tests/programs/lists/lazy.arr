-- Endless lists, and lists that are used in part. The expected values are GHC's.

-- input: 4
-- output: ([0,1,3,6],[0,4,5],[1,2,4,4],[1,4,3,1,4])
sources n = (take n (scanl (+) 0 [1 ..]), take 3 (0 : [n ..]), take 4 ([1, 2] ++ repeat n), take 5 (cycle [1, n, 3]))

-- input: 4000000
-- output: 4613732
evenFibonacci n = sum (takeWhile (< n) (filter even (map fst (iterate (\(a, b) -> (b, a + b)) (1, 1)))))

-- input: 6
-- output: ([2,3,5,7,11,13],17)
firstPrimes n = (take n primes, primes !! n)
  where primes = 2 : [k | k <- [3, 5 ..], all (\d -> k `mod` d /= 0) (takeWhile (\d -> d * d <= k) [3, 5 ..])]

-- input: 3
-- output: [(3,4,5),(6,8,10),(5,12,13)]
triples n = take n [(a, b, c) | c <- [1 ..], b <- [1 .. c], a <- [1 .. b], a * a + b * b == c * c]

-- input: 1000
-- output: 31
root :: Int -> Int
root n = head [x | (x, y) <- zip guesses (tail guesses), y >= x]
  where guesses = iterate (\x -> (x + n `div` x) `div` 2) n

-- input: 5
-- output: [1,2,4,6,9]
doubled n = take n (scanl1 (+) (concatMap (\k -> [k, k]) [1 ..]))

-- input: [7,8,9]
-- output: [(0,7),(2,8),(4,9)]
labelled xs = zip (filter even [0 ..]) xs

-- input: 10
-- output: (True,16,[1,2,3])
folded n = (foldr (\x r -> x > n || r) False [1 ..], head (dropWhile (< n) (iterate (* 2) 1)), foldr (\x r -> if x * x > n then [] else x : r) [] [1 ..])

-- input: 3
-- output: 7
matched n = case filter (> n) [1 ..] of
  a : _ : b : _ -> a + b - n
  _ -> 0

-- input: 250
-- output: [251,253,255]
toTheLast :: Word8 -> [Word8]
toTheLast w = take 5 (filter odd [w ..])

-- input: [1,2]
-- error: EmptyArray empty
noMatch xs = head (filter (> 5) xs)

-- input: [1,2]
-- error: IndexOutOfRange 1
pastTheMatches xs = filter even xs !! 1

-- input: []
-- error: EmptyArray empty
nothingToCycle :: [Int] -> [Int]
nothingToCycle xs = take 2 (cycle xs)

-- rejected: EndlessList bounds
main = length (filter even [1 ..])

-- input: [5,1,0]
-- output: (2,True)
underOperations :: [Int] -> (Int, Bool)
underOperations xs = (foldr (\x r -> (if div 10 x > 3 then 0 else r) + 1) 0 xs, foldr (\x r -> not (x > 6 || r)) False [0 ..])

-- input: 0
-- error: EmptyArray
cycledNothing n = length (take 3 (cycle (take n [1 :: Int])))

-- input: 0
-- output: [0,8]
keptWidth n = shape (foldl' (\ys k -> if k > 2 then ys ++ [iota 8] else ys) (replicate n (iota 8)) [0 .. n + 2])

-- input: 5
-- output: [0,0,1,0,1]
-- input: (-1)
-- output: []
countingUp :: Int -> [Int]
countingUp n = take n (concatMap (\d -> [0 .. d]) [0 ..])

-- A range ends with its type.
-- output: [126,126,127,127]
main = take 6 (concatMap (\x -> [x, x]) [126 :: Int8 ..])
