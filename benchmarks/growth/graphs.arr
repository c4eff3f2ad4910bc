-- Searches and orders of sparse graphs.

-- The arcs from vertex v go to `targets` from `offsets ! v` up to `offsets ! (v + 1)`.
data Graph = Graph { offsets :: [Int], targets :: [Int] }

vertexCount :: Graph -> Int
vertexCount g = length (offsets g) - 1

neighbours :: Graph -> Int -> [Int]
neighbours g v = slice (offsets g ! v) (offsets g ! (v + 1)) 1 (targets g)

-- The number of steps from vertex 0 to each vertex, with a list as the queue.
bfsList :: Graph -> [Int]
bfsList g = go [0] (update 0 0 (replicate (vertexCount g) (-1)))
  where
    go [] dist = dist
    go (v : queue) dist = go (queue ++ new) (dist // [(w, dist ! v + 1) | w <- new])
      where new = [w | w <- neighbours g v, dist ! w < 0]

-- The same, with the queue in an array between two indices.
bfsArray :: Graph -> [Int]
bfsArray g = go 0 (1, replicate n 0, update 0 0 (replicate n (-1)))
  where
    n = vertexCount g
    go front state@(back, queue, dist)
      | front == back = dist
      | otherwise = go (front + 1) (foldl' (visit (dist ! v + 1)) state (neighbours g v))
      where v = queue ! front
    visit d (back, queue, dist) w
      | dist ! w < 0 = (back + 1, update back w queue, update w d dist)
      | otherwise = (back, queue, dist)

-- The vertices in the order in which a depth-first search from vertex 0 enters them.
dfs :: Graph -> [Int]
dfs g = go [0] (replicate (vertexCount g) False) []
  where
    go [] _ order = reverse order
    go (v : stack) seen order
      | seen ! v = go stack seen order
      | otherwise = go (neighbours g v ++ stack) (update v True seen) (v : order)

-- For each vertex, the least vertex of its connected component.
components :: Graph -> [Int]
components g = foldl' start (replicate n (-1)) [0 .. n - 1]
  where
    n = vertexCount g
    start labels root
      | labels ! root >= 0 = labels
      | otherwise = spread root ([root], update root root labels)
    spread _ ([], labels) = labels
    spread root (v : stack, labels) = spread root (foldl' mark (stack, labels) (neighbours g v))
      where
        mark (ws, ls) w
          | ls ! w < 0 = (w : ws, update w root ls)
          | otherwise = (ws, ls)

-- Kahn's order of an acyclic graph, in which every arc points forwards.
topologicalSort :: Graph -> [Int]
topologicalSort g = go (findIndices (== 0) indegrees, indegrees) []
  where
    indegrees = foldl' (\ds w -> update w (ds ! w + 1) ds) (replicate (vertexCount g) 0) (targets g)
    go ([], _) order = reverse order
    go (v : ready, degrees) order =
      go (foldl' release (ready, degrees) (neighbours g v)) (v : order)
    release (ready, degrees) w = (if d == 0 then w : ready else ready, update w d degrees)
      where d = degrees ! w - 1

-- The distances from vertex 0, by n - 1 rounds over arcs (from, to, weight).
bellmanFord :: Int -> [(Int, Int, Double)] -> [Double]
bellmanFord n arcs = iterateN (n - 1) (\dist -> foldl' relax dist arcs) initial
  where
    initial = 0 : replicate (n - 1) infinity
    relax dist (u, v, w)
      | dist ! u + w < dist ! v = update v (dist ! u + w) dist
      | otherwise = dist

-- The colour of each vertex, when each in turn takes the least that no neighbour has.
greedyColouring :: Graph -> [Int]
greedyColouring g = foldl' paint (replicate n (-1)) [0 .. n - 1]
  where
    n = vertexCount g
    paint colours v = update v (until (`notElem` taken) (+ 1) 0) colours
      where taken = map (colours !) (neighbours g v)
