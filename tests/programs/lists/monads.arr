-- Control.Monad and the monoids, on arrays. The expected values are GHC's.

share x = if x > 0 then Right (12 `div` (x - 1)) else Left x

-- skip: unfused
-- input: [2,3,4]
-- output: ([12,6,4],[1,1,2],False)
-- input: [2,-5,1,-7]
-- output: ([-5],[1,-3,0,-4],False)
-- input: []
-- output: ([],[],False)
firstFailure :: [Int] -> ([Int], [Int], Bool)
firstFailure xs = (either (: []) id (mapM share xs), fromMaybe [0] (mapM halved xs), isJust (forM_ [sum xs ..] halved))
  where halved x = guard (x < 5) >> Just (x `div` 2)

-- input: [4,5,6,0]
-- output: (-9,-11)
-- input: []
-- output: (0,-11)
foldsUntil :: [Int] -> (Int, Int)
foldsUntil xs = (either negate id (foldM step 0 xs), either negate id (foldM step (length xs) [1 ..]))
  where step s x = if s > 8 then Left s else Right (s + x + 1 `div` x)

-- skip: unfused
-- input: [2,1,3]
-- output: ([1,1,1,1,1,2,1,1,3,2,1,1,2,1,2,2,1,3],[4,3,5,3,2,4,5,4,6],[6,3,5,2,4,1,3,0],[6,0,4,-2,2,-4,0,-6])
-- input: [2,0]
-- output: ([],[4,2,2,0],[2,2,0,0],[2,2,-2,-2])
-- input: []
-- output: ([],[],[0],[0])
everyChoice :: [Int] -> ([Int], [Int], [Int], [Int])
everyChoice xs =
  ( concat (mapM (\n -> [1 .. n]) xs), map sum (replicateM 2 xs)
  , map sum (filterM (const [True, False]) xs), foldM (\s x -> [s + x, s - x]) 0 xs )

data Checked a = Fine a | Bad Int
instance Functor Checked where fmap = liftM
instance Applicative Checked where { pure = Fine; (<*>) = ap }
instance Monad Checked where { Fine a >>= f = f a; Bad e >>= _ = Bad e }

-- input: [1,2]
-- output: [2,4]
-- input: [1,-2,-3]
-- output: [-2]
ownMonad :: [Int] -> [Int]
ownMonad xs = case mapM (\x -> if x > 0 then Fine (2 * x) else Bad x) xs of { Fine ys -> ys; Bad e -> [e] }

-- input: [1,2,3]
-- output: (25,[3,2,1],[1,2,3,1,2,3],2,[3,6,9])
-- input: []
-- output: (1,[],[],0,[])
wrappers :: [Int] -> (Int, [Int], [Int], Int, [Int])
wrappers xs =
  ( appEndo (foldMap (\x -> Endo (\y -> 2 * y + x)) xs) 1, getDual (foldMap (\x -> Dual [x]) xs), stimes 2 xs
  , fromMaybe 0 (asum [mfilter even (Just x) | x <- xs]), getZipList (liftA3 (\a b c -> a + b * c) (ZipList xs) (pure 2) (ZipList xs)) )

-- input: 5
-- output: (10,28,29)
-- input: 63
-- error: Overflow
bits :: Int -> (Int, Word8, Int)
bits k = (shift (setBit 8 k) (-2), rotate (complementBit 3 7) (-k), fromInteger (clearBit (-1) 1 + bit k))
