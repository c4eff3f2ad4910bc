-- Binary heaps with the least element first, and the algorithms that are built on them.

exchange :: Int -> Int -> [a] -> [a]
exchange i j xs = xs // [(i, xs ! j), (j, xs ! i)]

siftUp :: Ord a => Int -> [a] -> [a]
siftUp i heap
  | i > 0 && heap ! i < heap ! parent = siftUp parent (exchange i parent heap)
  | otherwise = heap
  where parent = (i - 1) `div` 2

-- The heap is the first `size` elements.
siftDown :: Ord a => Int -> Int -> [a] -> [a]
siftDown size i heap
  | left < size && heap ! child < heap ! i = siftDown size child (exchange i child heap)
  | otherwise = heap
  where
    left = 2 * i + 1
    child = if left + 1 < size && heap ! (left + 1) < heap ! left then left + 1 else left

push :: Ord a => a -> [a] -> [a]
push x heap = siftUp (length heap) (heap ++ [x])

pop :: Ord a => [a] -> (a, [a])
pop heap = (head heap, siftDown (length heap - 1) 0 (init (update 0 (last heap) heap)))

-- Floyd's construction of a heap.
heapify :: [Int] -> [Int]
heapify xs = foldr (siftDown n) xs [0 .. n `div` 2 - 1]
  where n = length xs

-- The elements in falling order.
heapsort :: [Int] -> [Int]
heapsort xs = foldl' extract (heapify xs) (reverse [1 .. length xs - 1])
  where extract heap end = siftDown end 0 (exchange 0 end heap)

-- The k smallest elements in rising order, kept on the way in a heap of their negations.
kSmallest :: Int -> [Int] -> [Int]
kSmallest k xs = map negate (heapsort (foldl' offer (heapify first) rest))
  where
    (first, rest) = splitAt k (map negate xs)
    offer heap x
      | x > head heap = siftDown k 0 (update 0 x heap)
      | otherwise = heap

-- The number of bits in Huffman's coding of symbols with these counts.
huffman :: [Int] -> Int
huffman counts = go 0 (heapify counts)
  where
    go bits heap
      | length heap < 2 = bits
      | otherwise = go (bits + a + b) (push (a + b) heap'')
      where
        (a, heap') = pop heap
        (b, heap'') = pop heap'

-- The arcs (target, weight) of vertex v are from `offsets ! v` up to `offsets ! (v + 1)`.
data Graph = Graph { offsets :: [Int], arcs :: [(Int, Double)] }

vertexCount :: Graph -> Int
vertexCount g = length (offsets g) - 1

arcsFrom :: Graph -> Int -> [(Int, Double)]
arcsFrom g v = slice (offsets g ! v) (offsets g ! (v + 1)) 1 (arcs g)

-- The distances from vertex 0. An entry of the heap that has since been beaten is skipped.
dijkstra :: Graph -> [Double]
dijkstra g = go ([(0, 0)], update 0 0 (replicate (vertexCount g) infinity))
  where
    go (heap, dist)
      | null heap = dist
      | d > dist ! v = go (rest, dist)
      | otherwise = go (foldl' (relax d) (rest, dist) (arcsFrom g v))
      where ((d, v), rest) = pop heap
    relax d (heap, dist) (w, weight)
      | d + weight < dist ! w = (push (d + weight, w) heap, update w (d + weight) dist)
      | otherwise = (heap, dist)

-- The weight of a minimum spanning tree, grown from vertex 0.
prim :: Graph -> Double
prim g = go 0 [(0, 0)] (replicate (vertexCount g) False)
  where
    go total heap inTree
      | null heap = total
      | inTree ! v = go total rest inTree
      | otherwise = go (total + weight) (foldr push rest leaving) (update v True inTree)
      where
        ((weight, v), rest) = pop heap
        leaving = [(c, w) | (w, c) <- arcsFrom g v, not (inTree ! w)]
