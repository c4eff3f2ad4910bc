-- Lists whose lengths differ. The values are GHC's.

-- alone: main
-- output: ([7,14],[],0,[5,6],[3,10])
f xs = zipWith (-) (map (* 2) (drop 2 xs)) xs
main = (f [1, 2, 4, 8], f [1], length (zip [] (tail [] :: [Int])), zipWith (+) (0 : [1, 2]) [5, 5], zipWith3 (\i a b -> i * (b - a)) [1 ..] [1, 4, 9] (tail [1, 4, 9]))

-- alone: main
-- output: [0,1,6,18]
pairs :: [Int] -> [Int]
pairs xs = zipWith (*) xs (tail xs) ++ zipWith (+) xs (scanl (+) 0 xs)
main = map (sum . pairs . (`take` [1, 2, 3])) [0 .. 3]

-- alone: main
-- output: (([1,3,5,7,9,3,1,3,5],[25,6],[1,1]),[3,5,0],3)
f :: Int -> [Int] -> ([Int], [Int], [Int])
f n xs = (concat [xs, [n], take n xs], map sum [xs, [1 .. n]], [x | row <- [[], xs, xs ++ xs], x <- take 1 row])
main = (f (sum [1 .. 2]) (filter odd [1 .. 9]), map length ["one", "three", ""], sum (maximum [[1], [1, 2], [0, 9, 9]]))

-- alone: main
-- output: ([3],1,[121,122])
table = [("one", 1), ("three", 3)]
main = ([n | (word, n) <- table, word == "three"], fromEnum ("ab" `elem` ["a", "ab"]), map fromEnum (["x", "yz"] !! 1))

-- alone: main
-- error: ShapeMismatch "3 and 2"
main = zipWith (+) (tail [1, 2, 3, 4]) (filter even [1 .. 5])

-- alone: main
-- error: RaggedRows
main = [[1], filter even [1 .. 5]]
