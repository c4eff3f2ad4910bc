-- Tail calls of every shape. The values are GHC's.

-- input: 0
-- output: (True,False)
-- input: 7
-- output: (False,True)
-- input: 1000
-- output: (True,False)
mutual :: Int -> (Bool, Bool)
mutual n = (isEven n, isOdd n)

isEven, isOdd :: Int -> Bool
isEven n = n == 0 || isOdd (n - 1)
isOdd n = n /= 0 && isEven (n - 1)

-- input: [1,2,0,3,4,0,5]
-- output: [5,9,13]
-- input: []
-- output: []
mutualWithOtherArguments :: [Int] -> [Int]
mutualWithOtherArguments xs = start xs []
  where
    start [] done = done
    start rest done = run 0 1.5 rest done
    run s w (0 : rest) done = start rest (done ++ [s + round w])
    run s w (x : rest) done = run (s + x) (w * 2) rest done
    run s _ [] done = s : done

-- input: 10
-- output: 3628800
throughDollarAndSeq :: Int -> Int
throughDollarAndSeq = go 1
  where go acc n = if n == 0 then acc else acc `seq` (go (acc * n) $ n - 1)

-- input: 5 1 2 3
-- output: (3,1,2)
argumentsSwapAtOnce :: Int -> Int -> Int -> Int -> (Int, Int, Int)
argumentsSwapAtOnce 0 a b c = (a, b, c)
argumentsSwapAtOnce n a b c = argumentsSwapAtOnce (n - 1) b c a

-- input: 3 [1] [2,3]
-- output: ([11,12],[8])
-- input: 0 [1] []
-- output: ([1],[])
arraysSwapAtOnce :: Int -> [Int] -> [Int] -> ([Int], [Int])
arraysSwapAtOnce 0 a b = (a, b)
arraysSwapAtOnce n a b = arraysSwapAtOnce (n - 1) (map (+ sum a) b) a

-- input: [1,4,6] [2,3,7,8]
-- output: [1,2,3,4,6,7,8]
-- input: [] [1]
-- output: [1]
merge :: [Int] -> [Int] -> [Int]
merge = go []
  where
    go acc [] ys = reverse acc ++ ys
    go acc xs [] = reverse acc ++ xs
    go acc left@(x : xs) right@(y : ys)
      | x <= y = go (x : acc) xs right
      | otherwise = go (y : acc) left ys

-- input: 50
-- output: [2,3,5,7,11,13,17,19,23,29,31,37,41,43,47]
-- input: 1
-- output: []
shrinkingSieve :: Int -> [Int]
shrinkingSieve n = go [] [2 .. n]
  where
    go found [] = reverse found
    go found (p : rest) = go (p : found) [x | x <- rest, x `mod` p /= 0]

-- input: 3
-- output: [[1,1,1,1,1,1,1,1],[1,-1,1,-1,1,-1,1,-1],[1,1,-1,-1,1,1,-1,-1],[1,-1,-1,1,1,-1,-1,1],[1,
--   1,1,1,-1,-1,-1,-1],[1,-1,1,-1,-1,1,-1,1],[1,1,-1,-1,-1,-1,1,1],[1,-1,-1,1,-1,1,1,-1]]
growingMatrix :: Int -> [[Int]]
growingMatrix n = go n [[1]]
  where
    go 0 m = m
    go k m = go (k - 1) (zipWith (++) m m ++ zipWith (++) m (map (map negate) m))

-- input: 3 [[1,2,3],[4,5,6]]
-- output: [[4,1],[5,2],[6,3]]
-- input: 4 [[1,2,3],[4,5,6]]
-- output: [[1,2,3],[4,5,6]]
viewsAsState :: Int -> [[Int]] -> [[Int]]
viewsAsState 0 m = m
viewsAsState n m = viewsAsState (n - 1) (reverse (transpose m))

-- input: [1,6,7,27,2,9,97,3,12,19,5]
-- output: [(0,0),(8,16),(16,52),(111,9232),(1,2),(19,52),(118,9232),(7,16),(9,16),(20,88),(5,16)]
loopsInsideAMap :: [Int] -> [(Int, Int)]
loopsInsideAMap = map (go 0 0)
  where
    go k top 1 = (k, top)
    go k top n = go (k + 1) (max top n) (if even n then n `div` 2 else 3 * n + 1)

-- input: 4
-- output: 68
nestedLoops :: Int -> Int
nestedLoops n = outer 0 0
  where
    outer i acc
      | i == n = acc
      | otherwise = inner 0 acc
      where
        inner j total
          | j > i = outer (i + 1) (total * 2)
          | otherwise = inner (j + 1) (total + i * j)

-- input: 2 3
-- output: 9
explicitStack :: Int -> Int -> Int
explicitStack m0 = go [m0]
  where
    go [] n = n
    go (0 : ms) n = go ms (n + 1)
    go (m : ms) 0 = go (m - 1 : ms) 1
    go (m : ms) n = go (m : m - 1 : ms) (n - 1)

-- input: [5,3,8,1] 8
-- output: 2
-- input: [5,3,8,1] 4
-- error: ErrorCall absent
exitsWithAnError :: [Int] -> Int -> Int
exitsWithAnError xs y = go 0 xs
  where
    go _ [] = error "absent"
    go i (x : rest) = if x == y then i else go (i + 1) rest

-- input: [1,2,3]
-- output: (6,4.375)
functionsPassThroughUnchanged :: [Int] -> (Int, Double)
functionsPassThroughUnchanged xs = (fold (+) 0 xs, fold (\a x -> a / 2 + fromIntegral x) 1 xs)

fold :: (b -> a -> b) -> b -> [a] -> b
fold _ z [] = z
fold f z (x : xs) = fold f (f z x) xs

-- input: [1,2,3]
-- output: True
-- input: [2,1]
-- output: False
-- input: []
-- output: True
isAscending :: [Int] -> Bool
isAscending (a : rest@(b : _)) = a <= b && isAscending rest
isAscending _ = True

-- input: [3,1,2,5,4]
-- output: [1,2,3,4,5]
untilAFixedPoint :: [Int] -> [Int]
untilAFixedPoint = until (\xs -> xs == bubble xs) bubble
  where bubble (x : xs) = let (top, ys) = mapAccumL (\m y -> (max m y, min m y)) x xs in ys ++ [top]

-- input: [(0,1),(1,2),(0,3),(4,5),(2,0)] 0
-- output: [0,1,3,2]
breadthFirst :: [(Int, Int)] -> Int -> [Int]
breadthFirst edges root = go [root] []
  where
    go [] seen = seen
    go (v : queue) seen
      | v `elem` seen = go queue seen
      | otherwise = go (queue ++ [b | (a, b) <- edges, a == v]) (seen ++ [v])

-- input: 5
-- output: 160
pointFreeRecursion :: Int -> Int
pointFreeRecursion = \n -> if n > 100 then n else pointFreeRecursion . (* 2) $ n

-- input: 3 [1,2]
-- output: ([9,9],[9,9])
oneArrayInTwoSlots :: Int -> [Int] -> ([Int], [Int])
oneArrayInTwoSlots n xs = go n xs xs
  where
    go 0 a b = (a, b)
    go k a b = let c = zipWith (+) a (reverse b) in if odd k then go (k - 1) c c else go (k - 1) b c

-- input: [1,1,2,2,2,3]
-- output: [(1,2),(2,3),(3,1)]
-- input: []
-- output: []
runLengths :: [Int] -> [(Int, Int)]
runLengths = go []
  where
    go acc [] = reverse acc
    go acc xs@(x : _) = let (same, rest) = span (== x) xs in go ((x, length same) : acc) rest

-- skip: interpreter
-- input: 3000000
-- output: (1496000000,[1,2])
millionsOfSteps :: Int -> (Int, [Int])
millionsOfSteps n = go n 0 [1, 2]
  where
    go 0 !s xs = (s, xs)
    go k !s [!a, !b] = go (k - 1) (s + a) [b, (a + b) `mod` 1000]

-- input: [0,1,5,50] [1,1,1,1]
-- output: [1,2,4,10]
nestedWhiles :: [Double] -> [Double] -> [Double]
nestedWhiles = zipWith rounds
  where
    rounds x y = go 1 0
      where
        inner i j = if j < i then inner i (j + sqrt (j + y)) else j
        go i s = if s < x then go (i + 1) (s + inner i 1) else i
