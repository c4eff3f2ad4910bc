-- Recursion that is not a tail call. The values are GHC's, and the derivatives are from calculus.

-- alone: main
-- output: 6765
fib :: Int -> Int
fib n = if n < 2 then n else fib (n-1) + fib (n-2)
main = fib 20

-- alone: main
-- output: 9
ack :: Int -> Int -> Int
ack 0 n = n + 1
ack m 0 = ack (m-1) 1
ack m n = ack (m-1) (ack m (n-1))
main = ack 2 3

-- alone: main
-- skip: interpreter
-- output: 500000500000.0
total :: [Double] -> Double
total [] = 0
total (x:xs) = x + total xs
main = total [1 .. 1000000]

-- alone: main
-- output: [3,4,5,6,7]
from :: Int -> [Int]
from n = n : from (n+1)
main = take 5 (from 3)

-- alone: main
-- output: 4613732
fibs a b = a : fibs b (a+b)
main = sum (filter even (takeWhile (< 4000000) (fibs 1 (2::Int))))

-- alone: main
-- output: (112,[0,0,0])
collatz :: Int -> [Int]
collatz 1 = [1]
collatz n = n : collatz (if even n then n `div` 2 else 3*n+1)
main = (length (collatz 27), take 3 (collatz 0))

-- alone: main
-- output: [5,12,21]
from :: Int -> [Int]
from n = n : from (n+1)
main = zipWith (*) [1,2,3] (from 5)

-- alone: main
-- skip: interpreter
-- output: True
merge :: [Int] -> [Int] -> [Int]
merge [] ys = ys
merge xs [] = xs
merge (x:xs) (y:ys)
  | x <= y = x : merge xs (y:ys)
  | otherwise = y : merge (x:xs) ys
msort xs
  | length xs < 2 = xs
  | otherwise = let (a,b) = splitAt (length xs `div` 2) xs in merge (msort a) (msort b)
main = let ys = msort [i*7919 `mod` 100003 | i <- [1..2000]] in ys == sort ys

-- alone: main
-- skip: interpreter
-- output: 1000000
rev [] = []
rev (x:xs) = rev xs ++ [x]
main = head (rev [1..1000000::Int])

-- alone: main
-- skip: interpreter
-- output: 1000001000000
myMap f [] = []
myMap f (x:xs) = f x : myMap f xs
main = sum (myMap (*2) [1..1000000::Int])

-- alone: main
-- output: (0.0,1.75)
f xs = go xs
  where
    m = maximum xs
    go [] = 0
    go (y:ys) = y / m + go ys
main = (f [], f [1,2,4.0])

-- alone: main
-- output: (3.0,4.0)
f xs zs = go xs
  where
    m = maximum zs
    go [] = 0
    go (y:ys) = (if y > 5 then m else y) + go ys
main = (f [1,2] [], f [1,9.0] [3])

-- alone: main
-- error: EmptyArray
f xs zs = go xs
  where
    m = maximum zs
    go [] = 0
    go (y:ys) = (if y > 5 then m else y) + go ys
main = f [1,9.0] []

-- alone: main
-- output: 5.0
pos :: Double -> [Double] -> Double
pos d [] = d
pos d (x:xs) = if x > 0 then x else 1 + pos d xs
main = pos (error "none") [-1,-1,3]

-- alone: main
-- error: ErrorCall
pos :: Double -> [Double] -> Double
pos d [] = d
pos d (x:xs) = if x > 0 then x else 1 + pos d xs
main = pos (error "none") [-1,-1]

-- alone: main
-- output: 108.0
g :: Int -> Int -> Double
g 0 _ = 1
g n x = fromIntegral x + g (n-1) (100 `div` (n-1))
main = g 2 7

-- alone: main
-- skip: interpreter
-- output: 4
queens :: Int -> Int
queens n = go []
  where
    go qs
      | length qs == n = 1
      | otherwise = sum [go (q:qs)
      | q <- [1..n], and [q /= c && abs (q-c) /= d
      | (d,c) <- zip [1..] qs]]
main = queens 6

-- alone: main
-- output: [[1,2,3],[1,3,2],[2,1,3],[2,3,1],[3,1,2],[3,2,1]]
perms :: [Int] -> [[Int]]
perms [] = [[]]
perms xs = [x : p | x <- xs, p <- perms (filter (/= x) xs)]
main = perms [1,2,3]

-- alone: main
-- skip: interpreter
-- output: 32767
hanoi :: Int -> Int -> Int -> Int -> [(Int,Int)]
hanoi 0 _ _ _ = []
hanoi n a b c = hanoi (n-1) a c b ++ [(a,b)] ++ hanoi (n-1) c b a
main = length (hanoi 15 1 2 3)

-- alone: main
-- skip: interpreter
-- output: 1229
sieve [] = []
sieve (p:xs) = p : sieve [x | x <- xs, x `mod` p /= 0]
main = length (sieve [2..10000::Int])

-- alone: main
-- skip: interpreter
-- output: True
fill :: Int -> [Bool] -> [Bool]
fill i g
  | i < 0 || i >= length g || g ! i = g
  | otherwise = fill (i-1) (fill (i+1) (update i True g))
main = and (fill 5 (replicate 500000 False))

-- alone: main
-- output: (False,True)
sub :: [Int] -> Int -> Bool
sub _ 0 = True
sub [] _ = False
sub (x:xs) t = sub xs (t-x) || sub xs t
main = (sub [2,4..20] 33, sub [3,5,7] 12)

-- alone: main
-- output: 120
choose :: Int -> Int -> [[Int]]
choose _ 0 = [[]]
choose 0 _ = []
choose n k = map (++ [n]) (choose (n-1) (k-1)) ++ choose (n-1) k
main = length (choose 10 3)

-- alone: main
-- skip: interpreter
-- output: False
isEven 0 = True
isEven n = not (isOdd' n)
isOdd' 0 = False
isOdd' n = isEven (n-1::Int)
main = isEven 100001

-- alone: main
-- output: [1,2,3]
lcs :: [Int] -> [Int] -> [Int]
lcs [] _ = []
lcs _ [] = []
lcs a@(x:xs) b@(y:ys) | x == y = x : lcs xs ys | otherwise = longer (lcs a ys) (lcs xs b)
  where
    longer p q = if length p >= length q then p else q
main = lcs [1,2,3,4,1] [3,4,1,2,1,3]

-- alone: main
-- output: 12586269025
mpow :: [[Int]] -> Int -> [[Int]]
mpow m 1 = m
mpow m n
  | even n = let h = mpow m (n `div` 2) in matmul h h
  | otherwise = matmul m (mpow m (n-1))
main = mpow [[1,1],[1,0]] 50 ! 0 ! 1

-- alone: main
-- output: (80.0,160.0,0.0)
import Diff
pw :: Double -> Int -> Double
pw _ 0 = 1
pw x n = x * pw x (n-1)
main = (grad (\x -> pw x 5) 2, grad (grad (\x -> pw x 5)) 2, snd (jvp (\x -> exp (pw x 2)) 0 1))

-- alone: main
-- output: True
import Diff
tsum :: [Double] -> Double
tsum [x] = sin x
tsum xs = let (a,b) = splitAt (length xs `div` 2) xs in tsum a * tsum b
main = maximum (abs (grad tsum [1,2,3] - grad (product . map sin) [1,2,3])) < 1e-14

-- alone: main
-- output: (14.0,[1.0,2.0,4.0])
import Diff
horner :: Double -> [Double] -> Double
horner _ [] = 0
horner x (c:cs) = c + x * horner x cs
main = grad (\(x,cs) -> horner x cs) (2,[1,2,3])

-- alone: main
-- output: 1000
import Diff
integ f a b
  | b - a < 0.01 = (b-a) * f ((a+b)/2)
  | otherwise = integ f a ((a+b)/2) + integ f ((a+b)/2) b
main = round (1000 * grad (\k -> integ (\x -> exp (k*x)) 0 (1::Double)) 1) :: Int

-- alone: main
-- output: ([10.0,14.0,26.0,30.0],[[4.0,0.0],[0.0,4.0]])
import Diff
haar :: [Double] -> [Double]
haar [x] = [x]
haar xs = haar (map sum ps) ++ map (\[a,b] -> a-b) ps
  where
    ps = chunksOf 2 xs
main = (grad (sum . map (^2) . haar) [1,2,3,4], hessian (sum . map (^2) . haar) [1,2])

-- alone: main
-- output: [1,2,3]
insert x [] = [x]
insert x (y:ys) | x <= y = x:y:ys | otherwise = y : insert x ys
main = foldr insert [] [3,1,2::Int]

-- alone: main
-- output: (-5,[1,2],2.0,True)
myFoldr f z [] = z
myFoldr f z (x:xs) = f x (myFoldr f z xs)
main = (myFoldr (-) 0 [1..10::Int], myFoldr (:) [] [1,2::Int],
        myFoldr max 0 [1.5,2], myFoldr (\x r -> x > 2 || r) False [1,3::Int])

-- alone: main
-- output: ([1,1,2,2],[5,5,6])
dup [] = []
dup (x:xs) = x : x : dup xs
main = (dup [1,2::Int], take 3 (dup [5,6,7::Int]))

-- alone: main
-- output: [[1,2],[3,4],[5,6]]
chunks n [] = []
chunks n xs = take n xs : chunks n (drop n xs)
main = chunks 2 [1..6::Int]

-- alone: main
-- output: 41
a :: Int -> Int
a n = outer n
  where
    outer 0 = 1
    outer k = inner k
      where
        inner 0 = outer (k - 1)
        inner j = max (inner (j - 1)) 0 + n
main = a 4

-- alone: main
-- output: [2,1,3]
rle :: [Int] -> [(Int,Int)]
rle [] = []
rle (x:xs) = (x, 1 + length s) : rle r
  where
    (s,r) = span (== x) xs
main = snd (unzip (rle [1,1,2,3,3,3]))

-- alone: main
-- output: (1,9)
mm :: [Int] -> (Int,Int)
mm [x] = (x,x)
mm (x:xs) = let (a,b) = mm xs in (min a x, max b x)
main = mm [3,9,1,4]

-- alone: main
-- skip: interpreter
-- output: 40000000000
split :: [a] -> ([a],[a])
split [] = ([],[])
split (x:xs) = let (a,b) = split xs in (x:b,a)
main = sum (fst (split [1..400000::Int]))

-- alone: main
-- output: [False,True,False,True,True,True,True,False]
win :: Int -> Bool
win n = any (\k -> k <= n && not (win (n-k))) [1,3,4]
main = map win [0..7]

-- alone: main
-- output: [[1,4],[2,5],[3,6]]
tr :: [[Int]] -> [[Int]]
tr ([]:_) = []
tr m = map head m : tr (map tail m)
main = tr [[1,2,3],[4,5,6]]

-- alone: main
-- output: [[False,False],[False,True],[True,True],[True,False]]
gray :: Int -> [[Bool]]
gray 0 = [[]]
gray n = map (False:) g ++ map (True:) (reverse g)
  where
    g = gray (n-1)
main = gray 2

-- alone: main
-- error: ErrorCall reached
main = go 3 where go n = if n == 0 then error "reached" else go (n - 1) `seq` 5

-- Each makes one call, but of the other.
-- input: 3
-- output: 0.75
halfAndLess :: Int -> Double
halfAndLess 0 = 0
halfAndLess n = 1 - lessAndHalf (n - 1)

lessAndHalf :: Int -> Double
lessAndHalf 0 = 0
lessAndHalf n = halfAndLess (n - 1) / 4

-- The second limit is not needed if the first allows no step.
-- input: 0 [0]
-- output: []
-- input: 5 [3,2]
-- output: [0,1,2]
-- input: 1 [0]
-- error: DivideByZero
twoLimits :: Int -> [Int] -> [Int]
twoLimits n xs = go 0
  where go i = if i < n && i < sum (map (div 4) xs) then i : go (i + 1) else []

-- input: [1,2,3]
-- output: ([6,5,3], [[1,1],[2,2],[3,3]])
rowByRow :: [Int] -> ([Int], [[Int]])
rowByRow xs = (map sum (suffixes xs), twice xs)
  where
    suffixes [] = []
    suffixes ys@(_ : rest) = ys : suffixes rest
    twice [] = []
    twice (y : rest) = [y, y] : twice rest

-- The length of a list needs every pattern and guard on the way to its end.
-- input: 2 [1,2]
-- output: 4
-- input: 3 [1,2]
-- error: PatternFailed
-- input: 2 [1,0]
-- error: PatternFailed
partialWalks :: Int -> [Int] -> Int
partialWalks n xs = length (first n xs) + length (positive 0 xs)
  where
    first :: Int -> [Int] -> [Int]
    first 0 _ = []
    first k (y : ys) = y : first (k - 1) ys
    positive :: Int -> [Int] -> [Int]
    positive _ [] = []
    positive s (y : ys) | y > 0 = s : positive (s + y) ys

-- The last level does not need the second list.
-- input: [1,2] [10]
-- output: 12
shortSecond :: [Double] -> [Double] -> Double
shortSecond [] _ = 0
shortSecond (x : xs) ys = (if x > 1 then x else head ys) + shortSecond xs (tail ys)

-- input: [3] []
-- output: ([3], [1])
stopsEarly :: [Int] -> [Int] -> ([Int], [Int])
stopsEarly a b = (take 1 (concat [a, tail b]), take 1 (map fst pairs))
  where pairs = iterate (\(x, y) -> (x + y, y)) (1, 1 `div` length b)
