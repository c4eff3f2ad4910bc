-- Single passes that keep a stack, a deque or a few numbers.

-- For each element, the index of the nearest greater one before it, or -1.
monotonicStack :: [Int] -> [Int]
monotonicStack xs = snd (mapAccumL step [] [0 .. length xs - 1])
  where
    step stack i = (i : greater, if null greater then -1 else head greater)
      where greater = dropWhile (\j -> xs ! j <= xs ! i) stack

-- The area of the largest rectangle under a histogram.
largestRectangle :: [Int] -> Int
largestRectangle heights = fst (foldl' step (0, []) (zip [0 ..] (heights ++ [0])))
  where
    step (area, bars) (i, h) = close area i bars
      where
        close best _ ((start, top) : stack)
          | top >= h = close (max best (top * (i - start))) start stack
        close best start stack = (best, (start, h) : stack)

-- The greatest of every k neighbours, with a deque of indices.
windowMaximum :: Int -> [Int] -> [Int]
windowMaximum k xs = [xs ! head deque | deque <- drop k (scanl step [] [0 .. length xs - 1])]
  where
    step deque i = dropWhile (<= i - k) (dropSmaller deque ++ [i])
      where
        dropSmaller js
          | not (null js) && xs ! last js <= xs ! i = dropSmaller (init js)
          | otherwise = js

-- The union of intervals, as intervals that do not meet.
mergeIntervals :: [(Int, Int)] -> [(Int, Int)]
mergeIntervals = reverse . foldl' add [] . sortOn fst
  where
    add ((a, b) : done) (c, d) | c <= b = (a, max b d) : done
    add done interval = interval : done

-- The corners of the convex hull, anticlockwise, by Andrew's monotone chain.
convexHull :: [(Int, Int)] -> [(Int, Int)]
convexHull points = chain sorted ++ chain (reverse sorted)
  where
    sorted = sort points
    chain = reverse . tail . foldl' add []
    add (b : a : rest) p | cross a b p <= 0 = add (a : rest) p
    add hull p = p : hull
    cross (ax, ay) (bx, by) (px, py) = (bx - ax) * (py - ay) - (by - ay) * (px - ax)

-- The pairs with a given sum in a strictly rising list.
twoPointers :: Int -> [Int] -> [(Int, Int)]
twoPointers target xs = go 0 (length xs - 1) []
  where
    go i j found
      | i >= j = reverse found
      | total < target = go (i + 1) j found
      | total > target = go i (j - 1) found
      | otherwise = go (i + 1) (j - 1) ((xs ! i, xs ! j) : found)
      where total = xs ! i + xs ! j

-- The length of the longest prefix in which each bracket -k closes a bracket k.
brackets :: [Int] -> Int
brackets = go 0 []
  where
    go count stack (c : rest) | c > 0 = go (count + 1) (c : stack) rest
    go count (open : stack) (c : rest) | open == -c = go (count + 1) stack rest
    go count _ _ = count

-- The greatest sum of a run of neighbours.
kadane :: [Int] -> Int
kadane = maximum . scanl (\ending x -> max 0 (ending + x)) 0

-- Each run of equal elements, as its value and its length.
runLengths :: [Int] -> [(Int, Int)]
runLengths = go []
  where
    go runs [] = reverse runs
    go runs (x : xs) = go ((x, 1 + length same) : runs) rest
      where (same, rest) = span (== x) xs

-- Where a pattern starts in a text, by Knuth, Morris and Pratt.
kmp :: [Int] -> [Int] -> [Int]
kmp needle text = [i - m | (i, k) <- zip [0 ..] (scanl (advance borders) 0 text), k == m]
  where
    m = length needle
    borders = foldl' (\table c -> table ++ [advance table (last table) c]) [0] (tail needle)
    advance table k c
      | k < m && needle ! k == c = k + 1
      | k == 0 = 0
      | otherwise = advance table (table ! (k - 1)) c
