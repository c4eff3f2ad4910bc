-- What only an untaken branch uses never runs. The values are GHC's.

-- input: []
-- output: 0
-- input: [1,5,2]
-- output: 10
guardedWhere :: [Int] -> Int
guardedWhere xs
  | null xs = 0
  | otherwise = m + m
  where m = maximum xs

-- input: 7 0
-- output: 0
-- input: 7 2
-- output: 3
-- input: (-7) 0
-- output: 0
sharedByTwoOfThreeBranches :: Int -> Int -> Int
sharedByTwoOfThreeBranches a b = if b > 0 then q else if b == 0 then 0 else q + 1
  where q = a `div` b

-- input: [1,2] 5
-- output: (0,-1)
-- input: [1,2] 1
-- output: (2,4)
sharedByTwoGuards :: [Int] -> Int -> (Int, Int)
sharedByTwoGuards xs i = (if i < length xs then x else 0, if i == 1 then x * 2 else -1)
  where x = xs !! i

-- input: 0
-- output: (1,2,0)
-- input: 4
-- output: (1,2,2)
unusedArguments :: Int -> (Int, Int, Int)
unusedArguments n = (const 1 (1 `div` n), fst (2, error "never"), choose (n == 0) 0 (8 `div` n))
  where choose c a b = if c then a else b

-- input: [] 0
-- output: (False,True)
-- input: [1,2] 0
-- output: (False,True)
-- input: [1,2] 1
-- output: (True,True)
shortCircuits :: [Int] -> Int -> (Bool, Bool)
shortCircuits xs i = (i < length xs && xs !! i > 1, null xs || i == 0 || 4 `div` i > last xs)

-- input: [] 0
-- output: ([],0,0)
-- input: [1,2] 3
-- output: ([5,6],12,8)
-- input: [1] 0
-- error: DivideByZero
invariantOfALoopThatNeverRuns :: [Int] -> Int -> ([Int], Int, Int)
invariantOfALoopThatNeverRuns xs d = (map (+ q) xs, foldl (\a x -> a + x * q) 0 xs, sum [q | _ <- xs])
  where q = 12 `div` d

-- input: [1,2,3] []
-- output: [1,2,3]
-- input: [1,20,3] [4,5]
-- output: [1,5,3]
-- input: [1,20,3] []
-- error: EmptyArray
invariantUnderAGuardInALoop :: [Int] -> [Int] -> [Int]
invariantUnderAGuardInALoop xs ys = [if x > 10 then top else x | x <- xs]
  where top = maximum ys

-- input: [3,0,-4,0,5,1,0,2,7,0,0,9,11,-1,0,6,8,0,3]
-- output: ([33,0,-25,0,20,100,0,50,14,0,0,11,9,-100,0,16,12,0,33],14)
guardedDivisionInVectors :: [Int] -> ([Int], Int)
guardedDivisionInVectors xs = (map (\x -> if x == 0 then 0 else 100 `div` x) xs, sum [100 `mod` x | x <- xs, x /= 0])

-- input: [0,-1,2,1000000000000,1,3,-9223372036854775808,2,0,5,1,1,7,0,2,2,9] [10,20,30]
-- output: [10.0,-1.0,30.0,-1.0,20.0,-1.0,-1.0,30.0,10.0,-1.0,20.0,20.0,-1.0,10.0,30.0,30.0,-1.0]
-- input: [0,1,2,3,4,5,6,7,8,9] []
-- output: [-1.0,-1.0,-1.0,-1.0,-1.0,-1.0,-1.0,-1.0,-1.0,-1.0]
guardedGather :: [Int] -> [Float] -> [Float]
guardedGather is xs = [if 0 <= i && i < length xs then xs !! i else -1 | i <- is]

-- input: []
-- output: 0
-- input: [4,5]
-- output: 24
lazyPatternBindings :: [Int] -> Int
lazyPatternBindings xs = if length xs == 2 then a * b + h else 0
  where
    [a, b] = xs
    (h : _) = xs

-- input: [1,2,3]
-- error: PatternFailed
patternBindingFails :: [Int] -> Int
patternBindingFails xs = let [a, _] = xs in a

-- input: 0
-- error: DivideByZero
-- input: 1
-- output: 5
bangsForce :: Int -> Int
bangsForce n = let !q = 1 `div` n in 5

-- input: 0
-- error: DivideByZero
seqForces :: Int -> Int
seqForces n = (1 `div` n) `seq` 5

-- input: 0
-- output: 5
seqStopsAtTheConstructor :: Int -> Int
seqStopsAtTheConstructor n = (1 `div` n, 2) `seq` 5

-- input: 0 []
-- output: -1
-- input: 1 [3]
-- output: 30
laterClausesAreNotTried :: Int -> [Int] -> Int
laterClausesAreNotTried n xs = pick n (head xs)
  where
    pick 0 _ = -1
    pick _ 3 = 30
    pick _ _ = error "unreachable"

-- input: 0
-- output: 3
lengthNeedsNoElements :: Int -> Int
lengthNeedsNoElements n = if n == 0 then length (replicate 3 n) else length (replicate (1 `div` n) n)

-- input: 0 [1,2]
-- output: ([1,2],0)
-- input: 2 [1,2,3,4]
-- output: ([3,4],7)
guardedArrays :: Int -> [Int] -> ([Int], Int)
guardedArrays k xs = (if k > 0 then ys else xs, if k > 1 then sum ys else 0)
  where ys = sort (take (length xs `div` k) (reverse xs))

-- input: [1,2,3] [1,2]
-- output: [1,2,3]
-- input: [1,2] [3,4]
-- output: [4,6]
guardedZip :: [Int] -> [Int] -> [Int]
guardedZip a b = if length a == length b then zipWith (+) a b else a

-- input: 0
-- output: -1
-- input: 3
-- output: 192
guardedEndlessLoop :: Int -> Int
guardedEndlessLoop n = if n > 0 then steps else -1
  where steps = until (> 100) (* 2) n

-- input: 1
-- output: ([1.5],(1,True))
-- input: 0
-- error: ErrorCall "no zeros, please"
errorAtAnyType :: Int -> ([Double], (Int, Bool))
errorAtAnyType n = if n == 0 then error "no zeros, please" else ([1.5], (n, True))

-- input: 1
-- output: 6
-- input: 0
-- error: ErrorCall "no function"
errorAsAFunction :: Int -> Int
errorAsAFunction n = (if n == 0 then error "no function" else (+ n)) 5

-- input: [4,2,1,0,5]
-- output: [4,2]
takeWhileStopsTesting :: [Int] -> [Int]
takeWhileStopsTesting = takeWhile (\x -> 4 `div` x < 4)

-- input: [4,2,0,5]
-- output: ([5,10,4],2)
filterGuardsTheMap :: [Int] -> ([Int], Int)
filterGuardsTheMap xs = (map (20 `div`) (filter (/= 0) xs), length (filter ((> 4) . div 20) (filter (> 0) xs)))

-- input: [[1,2],[-1,-2],[0,5]]
-- output: [2,0,10]
guardedPerRow :: [[Int]] -> [Int]
guardedPerRow m = [if null ps then 0 else minimum ps + head ps | row <- m, let ps = filter (> 0) row]

-- input: 0 0
-- output: []
-- input: 2 1
-- output: [100,100]
unusedUnitOfAFold :: Int -> Int -> [Int]
unusedUnitOfAFold n d = take n (iterate (`div` d) (100 `div` d))

-- input: 5 0
-- output: 5
-- input: 5 1
-- output: 5
unusedFieldOfABranch :: Int -> Int -> Int
unusedFieldOfABranch a b = fst (if a > 0 then (a, a `div` b) else (b, 0))

-- input: 3 0
-- output: 0
unusedStateOfALoopThatNeverRuns :: Int -> Int -> Int
unusedStateOfALoopThatNeverRuns n d = go 0 0
  where
    q = n `div` d
    go i acc | i >= d = acc
             | otherwise = go (i + 1) (acc + q)

-- input: [1,2,3] 0
-- output: [-1,-2,-3]
-- input: [1,2,3] 1
-- output: [11,12,13]
functionsFromBranches :: [Int] -> Int -> [Int]
functionsFromBranches xs d = map f xs
  where f | d == 0 = negate
          | otherwise = let q = 10 `div` d in (+ q)

-- input: (1,5) 0
-- output: (True,False)
tuplesCompareLazily :: (Int, Int) -> Int -> (Bool, Bool)
tuplesCompareLazily p d = (p < (2, 1 `div` d), p == (2, 1 `div` d))

-- Arithmetic needs its operands, even where the answer does not depend on them.
-- input: 0 [1,0]
-- error: DivideByZero
-- input: 1 [1,0]
-- error: DivideByZero
-- input: 2 [1,0]
-- error: DivideByZero
-- input: 3 [0,1]
-- error: DivideByZero
-- input: 4 [1,0]
-- error: DivideByZero
-- input: 4 [1,2]
-- output: 0
cancelled :: Int -> [Int] -> Int
cancelled k xs = case k of
  0 -> total - total
  1 -> 0 * total
  2 -> fromEnum (total .&. 3 < 4)
  3 -> head quotients - head quotients
  _ -> sum (map (subtract total) (map (+ total) xs)) - sum xs
  where
    quotients = map (100 `div`) xs
    total = sum quotients

-- The imaginary parts are copied only if a row has elements, from a loop that runs anyway.
-- input: [[1 :+ 2, 3 :+ 4]] [5 :+ 6, 7 :+ 8]
-- output: [[10.0,14.0],[2.0,6.0]]
delayedReader :: [[Complex Double]] -> [Complex Double] -> [[Double]]
delayedReader m v = map (\r -> zipWith (\x y -> realPart x + imagPart y) (map (subtract 1) r) r) rows
  where rows = materialize (generate 2 (\i -> if i > 0 then m ! (i `div` 9) else v))

-- The width of the product is a size that only a delay computes, so no guard can test it.
-- input: [0,1] [[1,2],[3,4]] [[1,2],[3,4]] [5,6] [1,1]
-- output: [3.0,3.0]
delayedGuard :: [Int8] -> [[Float]] -> [[Int8]] -> [Int8] -> [Float] -> [Float]
delayedGuard is m d e v = map (+ fromIntegral (sum (map truncate sums) :: Int)) v
  where
    small x = fromIntegral ((truncate x :: Int8) `rem` 4) :: Float
    left = gather is (if iterateN (minBound `mod` 4) id False then error "never" else transpose m)
    right = generate (length m) (\i -> if even i then d ! max 0 (i - 1) else e)
    products = matmul (map (map small) left) (map (map (fromIntegral . (`rem` 4))) right)
    sums = matvec (map (map small) products) (map small v)

-- Two histograms on the same keys have one check, which only the one that is needed guards.
-- input: [0,1] [0,5] True
-- output: [0,20]
guardedHistogram :: [Int] -> [Int] -> Bool -> [Int]
guardedHistogram ks vs c = if c then h (\v -> if v > 0 then 100 `div` v else 0) else h (100 `div`)
  where h f = scatterWith (+) [0, 0] ks (map f vs)

-- input: [0,1,2,3,4,5] True
-- output: [0,50,25]
guardedStream :: [Int] -> Bool -> [Int]
guardedStream xs c = if c then a else zipWith (*) a b
  where
    d x = 100 `div` x
    a = [if x > 0 then d x else 0 | x <- xs, even x]
    b = [d x | x <- xs, even x]

-- The sum is first needed after the next state has been made.
-- input: [1,2,3] 2
-- output: 45
lateSum :: [Double] -> Int -> Double
lateSum x n = snd (foldl' step (x, 0) [1 .. n])
  where
    step (a, total) _ = (b, total + sum (map (\v -> if v > 0 then s else 0) (b * reverse b)))
      where
        s = sum a
        b = map (+ 1) a

-- input: [1,2] 0 True
-- output: 3
guardedReader :: [Int] -> Int -> Bool -> Int
guardedReader xs k c = if c then sum ys else maximum (map (+ q) ys)
  where
    q = 100 `div` k
    ys = [if x > 5 then q else x | x <- xs, x > 0]
