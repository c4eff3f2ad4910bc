-- What each pass does to the compiled code. The values are NumPy's, or worked out by hand.

-- input: [1,2,3]
-- output: [5,7,9]
-- structure: allocate 0
-- needs: producer-consumer-fusion
fusedMaps :: [Int] -> [Int]
fusedMaps = reverse . map (+ 3) . reverse . map (* 2)

-- input: [1,2,3]
-- output: (6, 14)
-- structure: Parallel 1
-- needs: horizontal-fusion threads
onePass :: [Int] -> (Int, Int)
onePass xs = (sum xs, sum (map (^ 2) xs))

-- input: [[1,2],[3,4]]
-- output: [4,6]
-- structure: For/allocate 0
-- needs: row-interchange
columns :: [[Int]] -> [Int]
columns = sum

-- input: [1,2,7]
-- output: [1,3,4]
-- structure: Parallel 2, Parallel/shuffle 1+
-- needs: split vectorisation
parities :: [Int] -> [Int]
parities = scan xor

-- input: [0,0] [1,0,1] [5,6,7]
-- output: [6,12]
-- structure: Parallel/allocate 1+
-- needs: split
bins :: [Int] -> [Int] -> [Int] -> [Int]
bins = scatterWith (+)

-- input: [0.5,0.25]
-- output: 0.75
-- structure: trailingZeros 1
-- needs: pairwise-reduction
tree :: [Double] -> Double
tree = sum

-- input: [3,4]
-- output: 5
-- structure: Parallel 2
-- needs: rare-reductions
length2 :: [Double] -> Double
length2 = norm

-- input: [[1,2],[3,4]]
-- output: [[2,3],[4,5]]
-- structure: For/For/For 0
-- needs: loop-interchange
flatLoop :: [[Double]] -> [[Double]]
flatLoop = map (map (+ 1))

-- `total` is computed when it is first needed. The loops do not ask for it again and again.
-- input: [1,2] [[1,2]]
-- output: ([[3,6]], 0)
-- structure: For/Force 0
-- needs: loop-invariant-code-motion
forcedOnce :: [Double] -> [[Double]] -> ([[Double]], Double)
forcedOnce xs m = (map (map (* total)) m, if head xs > 5 then total else 0)
  where total = sum xs

-- input: [1,2,3]
-- output: [11,10,9]
-- structure: Contiguous 5+
-- needs: window-unrolling
ring :: [Double] -> [Double]
ring u = generate n (\i -> sum [u ! ((i + d) `mod` n) | d <- [-2 .. 2]])
  where n = length u

-- input: 1 [1,2,4]
-- output: [1,5,4]
-- structure: Parallel/allocate 1
-- needs: time-tiling
diffuse :: Int -> [Double] -> [Double]
diffuse k = iterateN k (\u -> imap (\i x -> if i == 0 || i == length u - 1 then x else u ! (i - 1) + u ! (i + 1)) u)

-- The interior is a loop of its own, which starts where the address of its store is aligned.
-- input: [1,2,4]
-- output: [1,5,4]
-- structure: Parallel/bits 1
-- needs: index-set-splitting
neighbours :: [Double] -> [Double]
neighbours u = imap (\i x -> if i == 0 || i == length u - 1 then x else u ! (i - 1) + u ! (i + 1)) u

-- input: 2 [1,2]
-- output: [6,6]
-- structure: If/allocate 1
-- needs: destination-passing
mirrored :: Int -> [Double] -> [Double]
mirrored k = iterateN k (\u -> reverse u + u)

-- input: [1,5,2,7]
-- output: [5,7]
-- structure: Parallel/CompressStore 1+
-- needs: stream-compaction
large :: [Double] -> [Double]
large = filter (> 3)

-- input: [[1,5],[2,7]]
-- output: [5,7]
-- structure: resize 1+
-- needs: buffer-growth
lastOfLarge :: [[Int]] -> [Int]
lastOfLarge = map (last . materialize . filter (> 3))

-- input: [0,0]
-- output: 1.5
-- structure: Call<> 1+
-- needs: fold-distribution
smoothed :: [Double] -> Double
smoothed = foldl' (\s x -> s / 2 + exp x) 0

-- Each layer is then a perfect nest, whose blocks depend on the number of threads.
-- input: [[1,2]] [[1,0],[0,1]] [[1,1]]
-- output: [[3]]
-- structure: threads 1
-- needs: row-distribution
layers :: [[Float]] -> [[Float]] -> [[Float]] -> [[Float]]
layers x v w = map (matvec w . map (max 0) . matvec v) x

-- input: [[1,2,3],[4,5,6]]
-- output: [6,15]
-- structure: Parallel 2+
-- needs: multiversioning
pixels :: [[Float]] -> [Float]
pixels = map sum

-- input: [1,8]
-- output: [7,4]
-- structure: DoWhile/select 2
-- needs: mask-elimination
doublings :: [Double] -> [Int]
doublings = map (go 0)
  where go n x = if x > 100 then n else go (n + 1) (x * 2)

-- input: [[1,2]] [[3],[4]]
-- output: [[11]]
-- structure: Parallel/For/For/allocate 1+
-- needs: tiling
contraction :: [[Float]] -> [[Float]] -> [[Float]]
contraction = matmul

-- input: [[1,2],[3,4]]
-- output: [10,20]
-- structure: allocate 1
-- needs: reduction-tiling
columnSquares :: [[Double]] -> [Double]
columnSquares = sumAxis 0 . map (map (^ 2))

-- input: [1,2]
-- output: [2,4]
-- structure: NonTemporal 1+, Safepoint 1+
-- needs: non-temporal-stores safepoints
doubled :: [Double] -> [Double]
doubled = map (* 2)

-- input: 0
-- output: -100
-- structure: If/If/If/If/If/If/If/If/If/If/If/If 0
-- needs: branch-balancing
ladder :: Int -> Int
ladder k
  | k < 1 = 100 `div` (k - 1)
  | k < 2 = 100 `div` (k - 2)
  | k < 3 = 100 `div` (k - 3)
  | k < 4 = 100 `div` (k - 4)
  | k < 5 = 100 `div` (k - 5)
  | k < 6 = 100 `div` (k - 6)
  | k < 7 = 100 `div` (k - 7)
  | k < 8 = 100 `div` (k - 8)
  | k < 9 = 100 `div` (k - 9)
  | k < 10 = 100 `div` (k - 10)
  | k < 11 = 100 `div` (k - 11)
  | k < 12 = 100 `div` (k - 12)
  | k < 13 = 100 `div` (k - 13)
  | k < 14 = 100 `div` (k - 14)
  | k < 15 = 100 `div` (k - 15)
  | k < 16 = 100 `div` (k - 16)
  | k < 17 = 100 `div` (k - 17)
  | k < 18 = 100 `div` (k - 18)
  | k < 19 = 100 `div` (k - 19)
  | k < 20 = 100 `div` (k - 20)
  | k < 21 = 100 `div` (k - 21)
  | k < 22 = 100 `div` (k - 22)
  | k < 23 = 100 `div` (k - 23)
  | k < 24 = 100 `div` (k - 24)
  | k < 25 = 100 `div` (k - 25)
  | otherwise = 0

-- A contraction of rows whose elements loop has two versions, which share their variables.
-- input: [[99,98]] [[1,1],[1,0]]
-- output: [[29]]
-- structure: Parallel 2+
powers :: [[Int16]] -> [[Int16]] -> [[Int16]]
powers a b = map (\r -> matvec v (map (\x -> x ^ (x `mod` 4)) (matvec b r))) v
  where v = 100 - a

-- input: 3
-- output: [1,2,3]
-- structure: capacity 1
-- needs: appends
counted :: Int -> [Int]
counted n = foldl' (\ys i -> if i > length ys then ys ++ [i] else ys) [] [-2 .. n]

-- input: [3,-1,4]
-- output: ([6,8,0], [-1])
-- structure: capacity 0
-- needs: collecting-folds
collected :: [Int] -> ([Int], [Int])
collected = foldr (\x (ys, zs) -> if x > 0 then (2 * x : ys, zs) else (ys, x : zs)) ([0], [])

-- input: [1,2,3]
-- output: 3.25
-- structure: allocate 0
-- needs: scan-narrowing
settled :: [Double] -> Double
settled xs = last (scanl (\s x -> (s + x) / 2) 9 xs)

-- input: [1,7,3]
-- output: True
-- structure: DoWhile/Parallel/Load<> 1+
-- needs: block-search
hasLarge :: [Double] -> Bool
hasLarge = any (> 5)

-- input: [1,2,3] 2
-- output: [2,3,1]
-- structure: DoWhile/For 0, is_unique 0
-- needs: scatter-unrolling uniqueness
swapped :: [Int] -> Int -> [Int]
swapped a 0 = a
swapped a i = swapped (a // [(0, a ! i), (i, a ! 0)]) (i `div` 2)

-- input: [[1,2],[3,4]] [1]
-- output: [[1,0],[3,4]]
-- structure: allocate 0
-- needs: row-updates
cleared :: [[Int]] -> [Int] -> [[Int]]
cleared = foldl' (\m i -> update 0 (if i > 0 then update i 0 (m ! 0) else m ! 0) m)

-- input: [1,2,3] [1,2]
-- output: [1,3,5]
-- structure: For/Parallel 0
-- needs: fold-interchange
stepped :: [Int] -> [Int] -> [Int]
stepped = foldl' (\a k -> imap (\i x -> if i < k then x else x + 1) a)

-- input: [1,2,3] [1,2]
-- output: [1,3,5]
-- structure: For/allocate 0
-- needs: patches
raised :: [Int] -> [Int] -> [Int]
raised = foldl' (\a k -> let low = head a in imap (\i x -> if i < k then x else x + low) a)

-- input: (-2) [7,-7,8]
-- output: [-4,3,-4]
-- structure: mulHigh<> 1+
-- needs: division
divided :: Int -> [Int] -> [Int]
divided k = map (`div` k)

-- input: [3,9,4]
-- output: 4
-- structure: CompressStore 0
-- needs: join-splitting
largestSmall :: [Int] -> Int
largestSmall xs = maximum (0 : filter (< 5) xs)

-- input: [1,2,0,4] 0
-- output: 2
-- structure: DoWhile/select 0
-- needs: loop-exits
skip :: [Int] -> Int -> Int
skip xs i = if xs ! i > 0 then skip xs (i + 1) else i

-- input: [1,7,9]
-- output: 2
-- structure: Parallel 1
-- needs: counted-loops
howManyLarge :: [Int] -> Int
howManyLarge = go 0
  where go n [] = n
        go n (x : xs) = go (if x > 5 then n + 1 else n) xs

-- input: [[1,2],[3,4]]
-- output: 54
-- temp_bytes: 0
-- structure: Parallel/allocate 3+, Parallel 5
-- needs: reduction-nesting
squareTotal :: [[Double]] -> Double
squareTotal a = sum (flatten (matmul a a))

-- input: [[1,2],[3,4]]
-- output: [[1,2],[15,22]]
-- structure: allocate 1+
-- needs: triangles
lowerProduct :: Matrix n n Double -> Matrix n n Double
lowerProduct a = [[sum [a ! i ! k * a ! k ! j | k <- [0 .. i]] | j <- iota n] | i <- iota n]
  where n = length a

-- input: [1,5,3]
-- output: [0,0,1]
-- structure: Delay 0
-- needs: common-loops
inTheMiddle :: [Int] -> [Int]
inTheMiddle xs = [fromEnum (part 2 < x && x < part 4) | x <- xs]
  where part k = maximum xs * k `div` 5

-- input: [1,2] [4,9]
-- output: [4,9]
-- structure: For/allocate 0, sqrt<> 1+
-- needs: short-loops
shortRow :: [Double] -> [Double] -> [Double]
shortRow = zipWith (\x y -> let d = map (\k -> y * exp (x * k)) [0, 0] in sqrt (dot d (reverse d) / 2))

-- input: 2 [1,4]
-- output: 1.25
-- structure: For/is_unique 1
-- needs: memory-reuse
rescaled :: Int -> [Double] -> Double
rescaled n = sum . iterateN n (\u -> map (/ maximum u) u)

-- input: [200,1] [7,8,9]
-- output: [8,1]
-- structure: Load<> 9+
-- needs: load-unmasking
brightOnes :: [Word8] -> [Word8] -> [Word8]
brightOnes xs ys = imap (\i x -> if x > 127 then ys ! (i + 1) else x) xs

-- input: [1,2,0] [0,3]
-- output: [2,1]
-- structure: Delay 0, Store<> 1+
-- needs: delay-inlining
chased :: [Int] -> [Int] -> [Int]
chased t = map (\x -> let q = t ! (t ! (t ! x)) in (if x > 5 then q else 1) + (if x < 2 then t ! q else 0))

-- input: [1,2,3,4]
-- output: [1,2.5,4.25,6.125]
-- structure: For/If/Load 1
-- needs: store-forwarding
swept :: [Double] -> [Double]
swept u = foldl' (\v i -> update i (v ! (i - 1) / 2 + v ! i) v) u [1 .. length u - 1]

-- input: [3,1,2] 2
-- output: [2,1,3]
-- structure: DoWhile/Local 1
-- needs: stack-allocation
flipped :: [Int] -> Int -> [Int]
flipped a k
  | k < 2 = a
  | otherwise = flipped (updateSlice 0 (k + 1) 1 (reverse (take (k + 1) a)) a) (k `div` 2)

-- input: [255,0,9] [255,1,9]
-- output: [255,0,9]
-- structure: Int16 1+
-- needs: narrowing
averaged :: [Word8] -> [Word8] -> [Int]
averaged = zipWith (\a b -> (fromIntegral a + 2 * fromIntegral b) `div` 3)

-- input: [1,2,3] 2
-- output: [1,0,0]
-- structure: allocate 0
-- needs: results-in-place
zeroed :: [Int] -> Int -> [Int]
zeroed a 0 = a
zeroed a i = zeroed (update i (a ! 0 - 1) a) (i `div` 2)

-- input: [[1,2],[3,4]] [1,1]
-- output: [24,34]
-- structure: Parallel/For/For/For/For/For 2+
-- needs: shared-passes
normal :: [[Double]] -> [Double] -> [Double]
normal a x = matvec (transpose a) (matvec a x)

-- input: [0,1,0] [1,5,2]
-- output: [1.5,5]
-- structure: Parallel/Fail 1
-- needs: histogram-merging
binMeans :: Vector n Int -> Vector n Double -> [Double]
binMeans keys xs = total xs / total (map (const 1) xs)
  where total = scatterWith (+) (zeros [2]) keys

-- input: [[1,2,3],[4,5,6],[7,8,9],[1,1,1],[2,2,2],[3,3,3],[4,4,4],[5,5,5],[0,1,2]]
-- output: [[3,2,2],[6,5,5],[9,8,8],[1,1,2],[2,2,3],[3,3,4],[4,4,5],[5,5,6],[2,1,1]]
-- structure: shuffle<> 6+
-- needs: interleaving
recoloured :: Matrix n 3 Double -> [[Double]]
recoloured = map (\[r, g, b] -> [b, g, r + 1])

-- A diagonal that is left out has a rectangle on each side.
-- input: [[1,2],[3,4],[5,6]]
-- output: [[5,11,17],[1,25,39],[17,1,61]]
-- structure: For/mulAdd<> 20+
-- needs: triangles
offDiagonal :: [[Double]] -> [[Double]]
offDiagonal m = imap (\i x -> imap (\j y -> if i == j + 1 then 1 else dot x y) rows) rows
  where rows = materialize (map (map abs) m)

-- One triangle is copied from the other, an element at a time.
-- input: [[1,2],[3,4],[5,6]]
-- output: [[1,11,17],[11,1,39],[17,39,1]]
-- structure: For/mulAdd<> 12+, Store 68+
-- needs: symmetry
similarities :: [[Double]] -> [[Double]]
similarities m = imap (\i x -> imap (\j y -> if i == j then 1 else dot x y) m) m

-- The first step takes a whole row, and yet no step makes one.
-- input: [[3,1,2],[1,5,0]]
-- output: [1,1,0]
-- structure: For/allocate 0
corner :: Matrix n 3 Double -> [Double]
corner = foldl1 (zipWith min)

-- Each row has an array of its own, and still the rows run in lanes.
-- input: [1,2,3] [0,1]
-- output: [9,46]
-- structure: For/For/mul<> 2+
thereAndBack :: [Double] -> [Double] -> [Double]
thereAndBack cs = map (\t -> foldr (\x s -> x * x + s * t) 0 (reverse (materialize (snd (mapAccumL (\s c -> (s * t + c, s * t + c)) 0 cs)))))

-- input: [[1,2,3],[4,5,6]]
-- output: [2,5,3,6,4,7]
-- structure: mulHigh<> 0
-- needs: delinearisation
byColumns :: [[Double]] -> [Double]
byColumns = map (+ 1) . flatten . transpose

-- Both sizes are the same one.
-- input: [1,2,4]
-- output: [0,-1,-3,1,0,-2,3,2,0]
-- structure: mulHigh<> 0
-- needs: delinearisation
allGaps :: [Double] -> [Double]
allGaps xs = flatten [[x - y | y <- xs] | x <- xs]

-- input: [[[1,2],[3,4]],[[5,6],[7,8]],[[9,10],[11,12]]]
-- output: 17448
-- input: [[[],[]]]
-- output: 0
digits :: [[[Int]]] -> Int
digits = foldl' (\s x -> 2 * s + x) 0 . map (* 2) . flatten . map transpose

-- A triangular solve, whose sums end at the element that the last step stored.
-- input: 11
-- output: [1,2,4,8,16,32,64,128,256,512,1024]
doubling :: Int -> [Double]
doubling n = foldl' (\xs i -> update i (1 + sum (take i xs)) xs) (zeros [n]) (iota n)

-- input: [[1,2],[3,4],[5,6]] [[1,0],[2,1]]
-- output: 582
columnLoss :: [[Double]] -> [[Double]] -> Double
columnLoss a b = sum (sum (map (map (^ 2)) (matmul a b) + a * a))

-- input: 10
-- output: 89
-- structure: Invoke 4+
-- needs: recursion-unrolling
stairs :: Int -> Int
stairs n = if n < 2 then 1 else stairs (n - 1) + stairs (n - 2)

-- input: [[1,2],[3,4]] [[0,1],[1,0]] [[2,0],[0,2]] [[1,1],[0,1]]
-- output: [[4,6],[8,14]]
-- structure: Invoke 2+
-- needs: kernel-sharing
network :: [[Float]] -> [[Float]] -> [[Float]] -> [[Float]] -> [[Float]]
network x a b c = layer c (layer b (layer a x)) where layer w y = materialize (matmul y w)

-- Each step is made before the next reads its neighbours, so no border is tested twice.
-- input: [1,2,3]
-- output: [4,4,4]
-- kernels: 2
padded :: [Int] -> [Int]
padded = step . step
  where step xs = map (\w -> sum (zipWith (\x k -> x * k `div` 2) w [2, 0, 2])) (windows 3 (pad 1 1 0 xs))

-- Every case is covered, so nothing can fail, and the tags run in vectors.
-- input: [1,2,3]
-- output: [-1,0,1]
-- structure: For/Fail 0, For/Store<> 1+
covered :: [Int] -> [Int]
covered = map (\x -> case compare x 2 of { LT -> -1; EQ -> 0; GT -> 1 })

-- input: [[1,2,4],[8,4,1]]
-- output: [1.625,12]
-- structure: For/For/fdiv<> 1+
-- needs: lane-arrays
-- input: [[1,2,4]]
-- output: [1.625]
-- structure: prefetch 1+
-- needs: prefetching
sweptRows :: [[Double]] -> [Double]
sweptRows = map (\u -> sum (foldl' (\v i -> update i (v ! (i - 1) / v ! i) v) (map abs u) [1 .. length u - 1]))

-- The loop that reads the array is outside the branch that makes it.
-- input: True [1,2,3]
-- output: [2,6,12]
-- structure: Delay 0
chosenWhole :: Bool -> [Int] -> [Int]
chosenWhole c xs = map (* 2) (if c then sweep (+) else sweep (*))
  where sweep op = foldl' (\v i -> update i (op (v ! (i - 1)) (v ! i)) v) xs [1 .. length xs - 1]

-- Each method gets a map of its own.
-- input: [[1,2,4],[8,4,1]]
-- output: [11,33]
-- structure: Parallel 2
-- needs: unswitching
eitherMethod :: [[Double]] -> [Double]
eitherMethod = map (\u -> if length u <= 8 then last (twice u) else head (sortBy (\a b -> if a < b then LT else GT) u))
  where
    twice u = foldl' (\v _ -> sweep v) (map abs u) [1 .. length u - 1]
    sweep u = foldl' (\v i -> update i (v ! (i - 1) + v ! i) v) u [1 .. length u - 1]

-- The powers are in a loop of their own, and the loop over the rows calls nothing.
-- input: [1,2] [[1,1],[2,0],[0,4],[8,8]]
-- output: [0.75,1,1,6]
-- structure: allocate 1
-- needs: tabulation
discounted :: [Double] -> [[Double]] -> [Double]
discounted times = map (sum . zipWith (\t c -> c * 2 ** (-t)) times)

-- input: [1,3,9] [0,1,2,3,4,5]
-- output: [1,3,6]
-- structure: allocate 1+
-- needs: long-reductions
countsBelow :: [Double] -> [Double] -> [Int]
countsBelow limits xs = [length (filter (< limit) xs) | limit <- limits]

-- input: [[1,3],[-1,5]]
-- output: [[0.25,0.75],[0,1.25]]
-- structure: Delay 0
-- needs: eager-loops
shares :: [[Double]] -> [[Double]]
shares = map (\r -> let total = sum r in map (\x -> if x > 0 then x / total else 0) r)

-- input: [0,1,4,255]
-- output: [0,1,2,16]
-- structure: Parallel/Call 0, Parallel/Call<> 0
-- needs: byte-tables
roots :: [Word8] -> [Word8]
roots = map (\p -> if p == 0 then 0 else round (exp (log (fromIntegral p) / 2 :: Double)))

-- input: [[1,2],[3,4]] 1
-- output: 7
-- structure: Fail 3
checkedOnce :: [[Int]] -> Int -> Int
checkedOnce m i = m ! i ! 0 + m ! i ! 1

-- input: 4 [1,2]
-- output: [[1,1,2,3,5],[1,2,3,5,8]]
-- structure: capacity 0
-- needs: counted-appends
recurrences :: Int -> [Int] -> [[Int]]
recurrences n = map (\x -> foldl' (\ys k -> ys ++ [ys ! (k - 1) + ys ! (k - 2)]) [1, x] [2 .. n])

-- The exponentials are computed in vectors, for several rows at once.
-- input: [[0,0,0,0,0],[1,-1,2,-2,0]]
-- output: [1,-1,2,-2,0]
-- structure: Parallel/For/Call<> 1+
-- needs: row-weights
weighted :: [[Double]] -> [Double]
weighted = sum . map (\r -> map (* exp (head r + r ! 1)) r)

-- input: [[1,2],[3,4],[5,6]] [[1,0,2],[0,1,2]]
-- output: [[1,2,6],[5,8,26],[15,22,74]]
-- structure: Parallel/For/For/For/mulAdd<> 12+
-- needs: products-ahead
recurrent :: [[Double]] -> [[Double]] -> [[Double]]
recurrent xs w = tail (scanl (\h x -> 2 * h + matvec (transpose w) x) (zeros [length (head w)]) xs)

-- input: [[1,2,3],[4,5,7]]
-- output: [[1,2,3],[5,7,10]]
-- structure: allocate 0
-- needs: layouts
downColumns :: [[Double]] -> [[Double]]
downColumns = transpose . map (scanl1 (+)) . transpose

-- input: [[1,2,3],[0,5,7],[2,0,0]]
-- output: [[1,2,3],[2,0,0]]
-- structure: Parallel/CompressStore 1+
someRows :: [[Double]] -> [[Double]]
someRows = filter (\r -> head r > 0)

-- The windows near the end are shorter, and only those are summed under a mask.
-- input: [1,2,3,4,5]
-- output: [6,9,12,9,5]
-- structure: Unmasked 1+
-- needs: index-set-splitting
trailing :: [Double] -> [Double]
trailing xs = imap (\i _ -> sum (take 3 (drop i xs))) xs

-- input: [1,-3,2,3,0]
-- output: 3
-- structure: Parallel 1
-- needs: selections
peak :: [Double] -> Double
peak = maximumBy (comparing abs)

-- input: [2,0,3]
-- output: [1,2,1,2,3]
-- structure: resize 0
-- needs: counted-joins
ramps :: [Int] -> [Int]
ramps ks = concat [[1 .. k] | k <- ks]

-- input: [1,2,4,8]
-- output: [1,5,10,8]
-- structure: Parallel/Fail 0
-- needs: implied-checks
between :: [Double] -> [Double]
between u = imap (\i x -> if i == 0 || i == length u - 1 then x else u ! (i - 1) + u ! (i + 1)) u

-- input: [0,0,0,0]
-- output: [3,3]
-- structure: Parallel/allocate 1
-- needs: overlapped-tiling
banded :: [Double] -> [Double]
banded = map sum . windows 3 . map exp

-- A search down columns takes the same rows in all lanes, and so loads whole vectors.
-- input: [[1,7],[2,3]]
-- output: [False,True]
-- structure: Gather 0, Load<> 1+
-- needs: block-search
columnsWithLarge :: [[Double]] -> [Bool]
columnsWithLarge = map (any (> 5)) . transpose

-- What one branch computes for a later one with the same test stays in the same version of the loop.
-- input: [False,True,False,True] False
-- output: False
-- structure: Load<> 1+
parityOfPairs :: [Bool] -> Bool -> Bool
parityOfPairs flags b = reduce (/=) False (concatMap (\x -> map (/= head [x, b ..]) rest) (rest ++ rest))
  where rest = tail flags

-- A small matrix that a loop makes anew at each step stays in registers.
-- input: [1,2]
-- output: [[3,1],[2,1]]
-- structure: For/allocate 0, For/Local 0
-- needs: short-loops
continuants :: [Double] -> [[Double]]
continuants xs = foldl' (\m x -> matmul m [[x, 1], [1, 0]]) [[1, 0], [0, 1]] xs

-- Its rows must all have the first one's width.
-- input: [1,2]
-- error: RaggedRows
narrowing :: [Double] -> [[Double]]
narrowing = foldl' (\m x -> [map (+ x) (take (2 - i) (m ! i)) | i <- [0 .. 1]]) [[1, 0], [0, 1]]

-- A search of a small window has no loop, so the pixels run in vectors.
-- input: [[False,False,False],[False,False,True]]
-- output: [[False,True]]
-- structure: DoWhile 0, Load<> 1+
-- needs: block-search
dilated :: [[Bool]] -> [[Bool]]
dilated m = [[or [m ! (i + a) ! (j + b) | a <- [0 .. 1], b <- [0 .. 1]] | j <- [0 .. length (head m) - 2]] | i <- [0 .. length m - 2]]

-- A sum of sums of pixels needs no memory.
-- input: [[[1,2,3],[4,5,6]],[[7,8,9],[1,1,1]]]
-- output: [[13,16,19]]
-- structure: allocate 0
-- needs: row-interchange
blurredRow :: Tensor [h, w, 3] Double -> [[Double]]
blurredRow img = [sum [img ! a ! (j + b) | a <- [0 .. length img - 1], b <- [0 .. 1]] | j <- [0 .. length (head img) - 2]]

-- The rest of each row sorts, so the distances are made a block of rows ahead.
-- input: [[0,0],[3,4],[1,1],[9,9]] [[1,2],[8,8]]
-- output: [[2,0],[3,1]]
-- structure: For/For/For/mulAdd<> 6+
-- needs: products-ahead
nearestTwo :: [[Double]] -> [[Double]] -> [[Int]]
nearestTwo xs = map (\q -> take 2 (argsort [sum ((x - q) ^ 2) | x <- xs]))

-- The norm and the pivot row are needed at some index, so they are not left lazy.
-- input: [[3,4],[1,0]]
-- output: [[0.6,0.8],[0.8,-0.6]]
-- tolerance: 1e-14
-- structure: Delay 0
orthonormal :: [[Double]] -> [[Double]]
orthonormal a = foldl' step a (iota (length a))
  where
    step rows k = imap (\j r -> if j < k then r else if j == k then q else r - map (* dot q r) q) rows
      where q = map (/ norm (rows ! k)) (rows ! k)

-- One that may fail stays lazy, since no index may come to it.
-- input: [1,2] [0]
-- output: [1,2]
-- input: [1,2,3,4] [0]
-- error: DivideByZero
unreached :: [Int] -> [Int] -> [Int]
unreached xs ys = imap (\i x -> if i == 3 then sum (map (div 1) ys) else x) xs

-- A division of bytes multiplies, which is quicker than a table.
-- input: [7,200] 3
-- output: [2,66]
-- structure: Gather 0, mulHigh<> 1+
dimmed :: [Word8] -> Word8 -> [Word8]
dimmed xs k = map (`div` k) xs

-- Its state is taken to stay square. Where it does not, the call starts again.
-- input: 2 [[1,2],[3,4]]
-- output: [[10,10],[10,10]]
-- input: 2 [[1,2,9],[3,4,9]]
-- output: [[10,10],[10,10]]
-- input: 0 [[1,2,9],[3,4,9]]
-- output: [[1,2,9],[3,4,9]]
-- input: 1 [[1],[3]]
-- error: IndexOutOfRange
squareSteps :: Int -> [[Int]] -> [[Int]]
squareSteps n = iterateN n (\a -> generate (length a, length a) (\(i, j) -> a ! (j, i) + a ! (j, 1 - i)))

-- Its last reader is in one arm of a branch on data, and the rows still run in lanes.
-- input: [[1,2,3],[-1,2,3]]
-- output: [12,0]
-- structure: lt<> 1+
-- needs: lane-arrays
lastIfPositive :: [[Double]] -> [Double]
lastIfPositive = map final
  where
    final row = if head sums > 0 then last sums else 0
      where sums = foldl' (\r i -> update i (r ! i + r ! (i - 1)) r) (map (* 2) row) [1 .. length row - 1]

-- Two rows change places, and the rest are cleared, in the matrix's own memory.
-- input: [[1,2],[2,2]]
-- output: [[1,0],[0,1]]
-- structure: For/is_unique 0, Delay 0
-- needs: patches
reduced :: [[Double]] -> [[Double]]
reduced a = foldl' step a (iota (length a))
  where
    step m k = imap (\i r -> if i == k then p else r - map (* (r ! k)) p) swapped
      where
        b = k + argmax [abs (m ! (i, k)) | i <- [k .. length m - 1]]
        swapped = m // [(k, m ! b), (b, m ! k)]
        p = map (/ (swapped ! (k, k))) (swapped ! k)

-- The last row is read where it lies.
-- input: [[1,2],[3,5]]
-- output: [[2,3],[0,0]]
-- structure: allocate 0
downwards :: [[Double]] -> [[Double]]
downwards m = (tail m ++ [last m]) - m

-- Each pair has a row of its table, which every step scans anew. The pairs run in lanes.
-- input: [[1,2,3],[4,4,4]] [[1,3],[4,5]]
-- output: [1,2]
-- structure: min<> 1+
-- needs: lane-arrays
editDistances :: [[Int]] -> [[Int]] -> [Int]
editDistances = zipWith (\a b -> last (foldl' (row b) [0 .. length b] a))
  where
    row b prev x = scanl (cell x) (head prev + 1) (zip3 b (init prev) (tail prev))
    cell x l (y, d, u) = min (l + 1) (min (u + 1) (d + fromEnum (x /= y)))


-- The offsets are constants, so the cells run in lanes with no loop of their own.
-- input: [[1,0,0],[1,1,0],[0,0,1]]
-- output: [[3]]
-- structure: Gather 0, allocate 0, Load<> 8+
-- needs: short-loops
neighbourCounts :: [[Word8]] -> [[Word8]]
neighbourCounts g = [[count i j | j <- [1 .. length (head g) - 2]] | i <- [1 .. length g - 2]]
  where
    around = [(a, b) | a <- [-1, 0, 1], b <- [-1, 0, 1], (a, b) /= (0, 0)]
    count i j = sum [g ! (i + a, j + b) | (a, b) <- around]

-- Each minor's length is known once its column is.
-- input: [[[2,0,1],[1,3,2],[1,1,4]]]
-- output: [18]
-- structure: allocate 0
-- needs: short-loops
byMinors :: [Matrix 3 3 Int] -> [Int]
byMinors = map (\m -> sum [(-1) ^ j * m ! (0, j) * small (minor m j) | j <- [0 .. 2]])
  where
    minor m j = [[m ! (a, b) | b <- [0 .. 2], b /= j] | a <- [1, 2]]
    small [[a, b], [c, d]] = a * d - b * c

-- The least and the greatest offset give the interior, where the loads are contiguous.
-- input: [1,2,3,4,5,6,7,8,9,10,11,12] [0,1,-2]
-- output: [14,17,8,11,14,17,20,23,26,29,32,23]
-- input: [1,2,3] []
-- output: [0,0,0]
-- input: [1,2,3,4,5,6,7,8,9] [9223372036854775807]
-- output: [8,2,3,4,5,6,7,8,9]
-- structure: min 1+, max 1+, Load<> 1+
echoed :: [Double] -> [Int] -> [Double]
echoed xs offsets = generate n (\t -> sum [xs ! ((t + d) `mod` n) | d <- offsets])
  where n = length xs

-- An offset is read only after its own check, also where the interior is being found.
-- input: [1,2,3,4,5,6,7,8,9,10,11,12] [1,0] 2
-- output: [3,5,7,9,11,13,15,17,19,21,23]
-- input: [1,2,3,4,5,6,7,8,9,10,11,12] [1,0] 1000
-- error: IndexOutOfRange
-- input: [1,2,3,4,5,6,7,8,9,10,11,12] [2,0] 2
-- error: IndexOutOfRange
firstOffsets :: [Double] -> [Int] -> Int -> [Double]
firstOffsets xs ds k = generate (length xs - 1) (\t -> sum [xs ! (t + ds ! j) | j <- iota k])

-- A short list of keys is tested whole, for several elements at once.
-- input: [3,5] [1,3,4,5,5]
-- output: [False,True,False,True,True]
-- input: [] [1]
-- output: [False]
-- structure: eq<> 2+, Parallel 3+
-- needs: multiversioning
among :: [Int] -> [Int] -> [Bool]
among keys = map (`elem` keys)

-- Both loops are one histogram's, so it runs in chunks.
-- input: [[0,1,1],[2,1,0]]
-- output: [0,1,2]
-- input: [[0,1,3]]
-- error: IndexOutOfRange
-- structure: Parallel/For/For/Store 1+, allocate 2+
-- needs: split
stepSizes :: [[Int]] -> [Int]
stepSizes m = scatterWith (+) (zeros [3]) steps (map (const 1) steps)
  where steps = [abs (a + b) `min` (b + 1) | row <- m, (a, b) <- zip row (tail row), a + b > 0, a /= 1 || b > 0]

-- A step that reads the bins keeps its order.
-- input: [[0,1],[1,1],[0,0]]
-- output: [19,7]
fedBack :: [[Int]] -> [Int]
fedBack = foldl' (\h row -> scatterWith (+) h row (map (const (sum h + 1)) row)) [0, 0]

-- The literal is never made.
-- input: [[1,2]] [[3,1]] [[0,5]]
-- output: [[3,5]]
-- input: [[1,2]] [[3,1]] [[0]]
-- error: RaggedRows
-- structure: allocate 0
-- needs: short-loops
brightest :: [[Double]] -> [[Double]] -> [[Double]] -> [[Double]]
brightest a b c = foldl1 (zipWith (zipWith max)) [a, b, c]

-- Arrays of different lengths are mapped one by one.
-- input: [1,4] [1,2,4]
-- output: 15
-- structure: allocate 0
bothSteps :: [Int] -> [Int] -> Int
bothSteps a b = let [x, y] = map (\v -> zipWith (-) (tail v) (init v)) [a, b] in sum x * sum (y * y)

-- Each item is made in its place in the result.
-- input: [1,2]
-- output: [[2,3],[1,4]]
-- structure: allocate 0
twoRows :: [Double] -> [[Double]]
twoRows xs = [map (+ 1) xs, map (^ 2) xs]

-- The three counts share one pass.
-- input: [[0,1],[2,1],[0,0]]
-- output: [2,3]
-- temp_bytes: 0
commonestPlus :: [[Int8]] -> [Int]
commonestPlus = map score . transpose
  where score c = let ns = [length (filter (== k) c) | k <- [0, 1, 2]] in maximum ns + ns ! 0 * ns ! 1 `div` 2

-- The divisors are constants once the steps are written out.
-- input: [3725,59]
-- output: [[5,2,1],[59,0,0]]
-- structure: allocate 0, Table 0
-- needs: short-loops
clockTimes :: [Int] -> [[Int]]
clockTimes = map (\t -> snd (mapAccumL divMod t [60, 60, 24]))

-- The arm needs what the second test has computed.
-- input: [1,4,9] [0,-1,2,1]
-- output: 5
-- structure: Delay 0, sqrt<> 2
-- needs: delay-inlining
largeRoots :: [Double] -> [Int] -> Double
largeRoots xs ks = sum [d | k <- ks, k >= 0, let d = sqrt (xs ! k), d > 1.5]

-- The totals are made first, since the branch is taken as often as they are long.
-- input: [[1,2],[3,4]] [2,3] [True,False]
-- output: [[1,8],[3,10]]
-- structure: Delay 0
unlessFixed :: Matrix m n Double -> Vector n Double -> Vector n Bool -> [[Double]]
unlessFixed m weights fixed = map (zipWith3 (\isFixed t x -> if isFixed then x else x + t) fixed totals) m
  where totals = materialize (map (* 2) weights)

-- The table's loop takes along the check of `div`, and the variable that its branch sets.
-- input: [12,7,31,25] [10]
-- output: [7,12,25,31,0,0,0,0,0,0]
digitSums :: [Int] -> [Int] -> [Int]
digitSums = foldl (\ys unit -> [sum [y | y <- ys, y `div` unit `mod` 10 == d] | d <- [0 .. 9]])

-- A step that is written out still fails, though the next one does not use its state.
-- input: [5]
-- output: [-2]
-- input: [2]
-- error: DivideByZero
lastQuotients :: [Int] -> [Int]
lastQuotients = map (\x -> foldl' (\_ k -> 10 `quot` (x - k)) 0 [2, 3, 9])

-- input: [4,1,9]
-- output: (1, 3)
-- structure: For/sqrt<> 0
-- needs: square-roots
withoutRoots :: [Double] -> (Int, Double)
withoutRoots xs = (length (filter (< 2) (map (\x -> sqrt (x + 1)) xs)), maximum (map sqrt xs))

-- input: [1,3,7]
-- output: [1,2,3,5,7]
-- structure: For/quot<> 0
-- needs: periods
refined :: [Double] -> [Double]
refined a = [(a ! (i `div` 2) + a ! ((i + 1) `div` 2)) / 2 | i <- iota (2 * length a - 1)]
