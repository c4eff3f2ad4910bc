-- Whole modules: headers, imports, layout and sizes in signatures. The values are worked by hand.

-- alone: main
-- output: ([1,2],3,0.0)
module Main (main) where
import Prelude hiding (sum)
import qualified Prelude as P
import Data.List (sort, foldl')
import qualified Data.List as L
import NN (relu)
sum = 3
main :: IO ()
main = print $ (L.sort [2, 1], sum P.+ P.sum [], relu (-1.5))

-- alone: main
-- output: (5.0,[2.0,4.0])
import Geometry (Point (..), distance)
import qualified Geometry as G
main = (distance (Point 0 0) G.origin { px = 3, py = 4 }, map px (2 G.*^ [Point 1 0, Point 2 0]))

-- alone: main
-- output: 7
    {-# LANGUAGE BangPatterns #-}
    {-# INLINE f #-}
    f !x = y
	where y = x + 1
    main = f 6

-- alone: cubeRoots
-- input: [8,-27]
-- output: ([2.0,-3.0],0.0)
-- tolerance: 1e-15
foreign import ccall unsafe "math.h cbrt" cbrt :: Double -> Double
foreign import ccall "abs" magnitudeOf :: Int32 -> Int32
cubeRoots xs = (map cbrt xs, fromIntegral (magnitudeOf (-3) - 3) :: Double)

-- input: [1,2,4,8] [0]
-- output: ([1,2,4],[1,2,4,8,0],[3,12],[[0],[0],[0],[0]],[2,4,8])
sizesInSignatures :: Vector n Int -> Vector m Int -> (Vector (n - 1) Int, Vector (n + m) Int, Vector (div n 2) Int, Tensor '[n, _] Int, Vector k Int)
sizesInSignatures a b = (tail a - init a, a ++ b, map sum (chunksOf 2 a), outer a b, filter even a)

-- input: [1,2] [3,4]
-- output: 6
-- input: [1,2] [3]
-- error: ShapeMismatch 2 1
signatureIsCheckedAtTheCall :: [Int] -> [Int] -> Int
signatureIsCheckedAtTheCall a b = first a b
  where
    first :: Vector n Int -> Vector n Int -> Int
    first xs ys = sum xs * length ys

-- input: [2,4]
-- output: [2,4]
-- input: [2,3]
-- error: ShapeMismatch 2 1
resultIsChecked :: Vector n Int -> Vector n Int
resultIsChecked = filter even

-- input: False
-- output: [1,2]
-- input: True
-- error: ShapeMismatch 2 3
mismatchUnderABranchWaits :: Bool -> [Int]
mismatchUnderABranchWaits c = if c then [1, 2] + [1, 2, 3] else [1, 2]

-- input: [1,2,3]
-- output: [2,4,6]
-- kernels: 1
-- temp_bytes: 0
-- laws: 1
reportIsChecked :: [Int] -> [Int]
reportIsChecked = fused . map (+ 2) . map (\x -> 2 * x - 2)
