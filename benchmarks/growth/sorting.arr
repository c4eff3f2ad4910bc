-- Merging, sorting, selecting and shuffling.

exchange :: Int -> Int -> [a] -> [a]
exchange i j xs = xs // [(i, xs ! j), (j, xs ! i)]

-- Two sorted lists as one.
merge :: [Int] -> [Int] -> [Int]
merge = go []
  where
    go done [] ys = reverse done ++ ys
    go done xs [] = reverse done ++ xs
    go done (x : xs) (y : ys)
      | x <= y = go (x : done) xs (y : ys)
      | otherwise = go (y : done) (x : xs) ys

-- Sorts by merging runs of 1, 2, 4 and so on.
mergeSort :: [Int] -> [Int]
mergeSort xs = foldl' pass xs (takeWhile (< n) (iterate (* 2) 1))
  where
    n = length xs
    pass ys width = concat [merge (run i) (run (i + width)) | i <- [0, 2 * width .. n - 1]]
      where run i = take width (drop i ys)

-- Sorts by inserting each element into a list.
insertionSort :: [Int] -> [Int]
insertionSort = foldr insert []
  where insert x ys = let (smaller, rest) = span (< x) ys in smaller ++ x : rest

-- Sorts by swapping each element down to its place.
insertionSwaps :: [Int] -> [Int]
insertionSwaps xs = foldl' sink xs [1 .. length xs - 1]
  where
    sink ys i
      | i > 0 && ys ! i < ys ! (i - 1) = sink (exchange i (i - 1) ys) (i - 1)
      | otherwise = ys

-- Quicksort with Lomuto's partition, and a stack of the ranges that are left.
quicksort :: [Int] -> [Int]
quicksort list = go [(0, length list - 1)] list
  where
    go [] xs = xs
    go ((lo, hi) : ranges) xs
      | lo >= hi = go ranges xs
      | otherwise = go ((lo, p - 1) : (p + 1, hi) : ranges) (exchange p hi parted)
      where
        pivot = xs ! hi
        (p, parted) = foldl' step (lo, xs) [lo .. hi - 1]
        step (i, ys) j = if ys ! j < pivot then (i + 1, exchange i j ys) else (i, ys)

-- The element that sorting would put at index k.
quickselect :: Int -> [Int] -> Int
quickselect k (pivot : xs)
  | k < count = quickselect k smaller
  | k > count = quickselect (k - count - 1) rest
  | otherwise = pivot
  where
    (smaller, rest) = partition (< pivot) xs
    count = length smaller

-- Sorts numbers from 0 up to a limit by counting them.
countingSort :: Int -> [Int] -> [Int]
countingSort limit xs = concat [replicate count x | (x, count) <- zip [0 ..] counts]
  where counts = foldl' (\cs x -> update x (cs ! x + 1) cs) (replicate limit 0) xs

-- Shuffles a list, given a number from [0, 1) for each element.
fisherYates :: [Double] -> [Int] -> [Int]
fisherYates draws xs = foldl' step xs (reverse [1 .. length xs - 1])
  where step ys i = exchange i (floor (draws ! i * fromIntegral (i + 1))) ys
