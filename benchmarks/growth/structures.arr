-- Disjoint sets, trees in arrays, a hash table and a queue.

-- The root of x, and the parents with the path to it halved.
findHalving :: Int -> [Int] -> (Int, [Int])
findHalving x parents
  | p == x = (x, parents)
  | otherwise = findHalving grandparent (update x grandparent parents)
  where
    p = parents ! x
    grandparent = parents ! p

-- The number of sets left of n once the pairs are joined, with path halving.
unionHalving :: Int -> [(Int, Int)] -> Int
unionHalving n pairs = fst (foldl' join (n, [0 .. n - 1]) pairs)
  where
    join (count, parents) (a, b)
      | ra == rb = (count, parents'')
      | otherwise = (count - 1, update ra rb parents'')
      where
        (ra, parents') = findHalving a parents
        (rb, parents'') = findHalving b parents'

data Sets = Sets { parent :: [Int], rank :: [Int], setCount :: Int }

singletons :: Int -> Sets
singletons n = Sets { parent = [0 .. n - 1], rank = replicate n 0, setCount = n }

root :: Sets -> Int -> Int
root sets = until (\x -> parent sets ! x == x) (parent sets !)

union :: Sets -> (Int, Int) -> Sets
union sets (a, b)
  | ra == rb = sets
  | rank sets ! ra < rank sets ! rb = link ra rb
  | rank sets ! ra > rank sets ! rb = link rb ra
  | otherwise = (link rb ra) { rank = update ra (rank sets ! ra + 1) (rank sets) }
  where
    ra = root sets a
    rb = root sets b
    link x y = sets { parent = update x y (parent sets), setCount = setCount sets - 1 }

-- The number of sets left of n once the pairs are joined, with union by rank.
unionByRank :: Int -> [(Int, Int)] -> Int
unionByRank n = setCount . foldl' union (singletons n)

-- The weight of a minimum spanning forest of edges (from, to, weight).
kruskal :: Int -> [(Int, Int, Double)] -> Double
kruskal n edges = snd (foldl' add (singletons n, 0) (sortOn (\(_, _, w) -> w) edges))
  where
    add (sets, total) (u, v, w)
      | root sets u == root sets v = (sets, total)
      | otherwise = (union sets (u, v), total + w)

-- The number of inversions in a permutation of 0 to n - 1, counted in a Fenwick tree.
fenwick :: [Int] -> Int
fenwick xs = fst (foldr step (0, replicate (n + 1) 0) xs)
  where
    n = length xs
    step x (count, tree) = (count + prefix tree x, add (x + 1) tree)
    prefix tree i = sum [tree ! j | j <- takeWhile (> 0) (iterate (\j -> j - lowBit j) i)]
    add i tree
      | i > n = tree
      | otherwise = add (i + lowBit i) (update i (tree ! i + 1) tree)
    lowBit i = i .&. negate i

-- For each (i, x, lo, hi), sets element i to x and gives the least from lo up to hi.
segmentTree :: [Int] -> [(Int, Int, Int, Int)] -> [Int]
segmentTree xs = snd . mapAccumL step (foldr refresh (replicate n 0 ++ xs) [1 .. n - 1])
  where
    n = length xs
    refresh i tree = update i (min (tree ! (2 * i)) (tree ! (2 * i + 1))) tree
    step tree (i, x, lo, hi) = (tree', query tree' maxBound (lo + n) (hi + n))
      where tree' = climb ((i + n) `div` 2) (update (i + n) x tree)
    climb 0 tree = tree
    climb i tree = climb (i `div` 2) (refresh i tree)
    query tree best lo hi
      | lo >= hi = best
      | otherwise = query tree (best `min` left `min` right) ((lo + 1) `div` 2) (hi `div` 2)
      where
        left = if odd lo then tree ! lo else maxBound
        right = if odd hi then tree ! (hi - 1) else maxBound

-- How often each query is among the keys, by open addressing. No key is negative.
hashTable :: [Int] -> [Int] -> [Int]
hashTable keys queries = [snd (table ! slot table q) | q <- queries]
  where
    size = 2 * length keys + 1
    table = foldl' insert (replicate size (-1, 0)) keys
    insert t key = let i = slot t key in update i (key, snd (t ! i) + 1) t
    slot t key = probe (key * 2654435761 `mod` size)
      where
        probe i
          | fst (t ! i) == key || fst (t ! i) == -1 = i
          | otherwise = probe ((i + 1) `mod` size)

-- The survivor of n in a ring that loses every third, with a queue made of two lists.
josephus :: Int -> Int
josephus n = go 1 [1 .. n] []
  where
    go _ [x] [] = x
    go count [] back = go count (reverse back) []
    go 3 (_ : front) back = go 1 front back
    go count (x : front) back = go (count + 1) front (x : back)
