-- Arithmetic on tuples and records. The values are exact, and follow from the same arithmetic on each field.
import NN

data Net = Net { w :: [[Float]], b :: [Float], t :: Float } deriving (Num, Fractional, Floating)
data Affine a = Affine a [a] deriving Fractional

type Weights = ([[Float]], [Float], Float)

net :: Weights -> Net
net (x, y, z) = Net x y z

parts :: Net -> Weights
parts (Net x y z) = (x, y, z)

-- input: ([[1,2]],[3],4) ([[2,2]],[4],8)
-- output: ([[0.0,1.0]],[1.0],0.0)
-- input: ([[1,2]],[3],4) ([[2,2]],[4,5],8)
-- error: ShapeMismatch lengths
descend p g = parts (net p - 0.5 * net g)

-- input: 0.5 ([[1,2]],[3],4)
-- output: ([[1.5,3.0]],[4.5],6.0)
byVariable :: Float -> Weights -> Weights
byVariable rate p = parts ((1 - rate) * net p + net p / (2 * rate))

-- input: 5 (1,2) (4,2)
-- output: (True,(5,10))
-- input: 1 (1,2) (4,2)
-- output: (False,(4,2))
compared :: Int -> (Int, Int) -> (Int, Int) -> (Bool, (Int, Int))
compared k p q = (k - p > q, max (p * k) q)

-- input: 0.5 3 (2,[4])
-- output: (4.0,[5.0])
converted :: Double -> Int -> (Float, [Double]) -> (Float, [Double])
converted rate n p = realToFrac rate * p + fromIntegral n

-- input: 2 3 [4,5]
-- output: (1.5,[2.0,2.5])
polymorphic :: Double -> Double -> [Double] -> (Double, [Double])
polymorphic k x xs = case shrink k (Affine x xs) of Affine y ys -> (y, ys)
  where
    shrink :: Fractional a => a -> Affine a -> Affine a
    shrink by p = p / by

-- input: 2 (-2,[4])
-- output: ((4.0,[16.0]),(0.25,[0.0625]),(2.0,[-4.0]),(2.0,[4.0]),(-1.0,[1.0]),(-0.5,[0.25]))
functions n p = (q ^ (n :: Int), q ^^ negate n, negate q, abs q, signum q, recip q)
  where q = p :: (Double, [Float])

-- input: (2,[3])
-- output: (7.141592653589793,[12.141592653589793])
-- tolerance: 1e-15
elementary :: (Double, [Double]) -> (Double, [Double])
elementary p = p ** 2 + pi

-- input: ([[1,-2]],[4],8)
-- output: ([[-1.0,0.0]],[2.0],6.0)
adam :: Weights -> Weights
adam start = parts final
  where
    (final, _, _) = foldl' step (net start, 0, 0) [net start]
    step (p, m, v) g = (p - 2 * m' / (sqrt v' + 1e-20), m', v')
      where
        m' = 0.5 * m + 0.5 * g
        v' = 0.75 * v + 0.25 * g ^ 2

-- input: 0.5 ([[4]],[8],16)
-- output: ([[5.0]],[10.0],20.0)
momentum :: Float -> Weights -> Weights
momentum beta p = parts (foldl' (\m g -> beta * m + (1 - beta) * g) 0 [net p, 2 * net p])

-- input: 3 ([[1,2]],[3],4)
-- output: ([[3.0,6.0]],[9.0],12.0)
-- input: 0 ([[1,2]],[3],4)
-- output: ([[0.0,0.0]],[0.0],0.0)
tailCall :: Int -> Weights -> Weights
tailCall n p = go n 0
  where go k total = if k == 0 then total else go (k - 1) (total + p)

-- input: [1,3] ([[1,2]],[3],4)
-- output: (([[4.0,8.0]],[12.0],16.0),([[2.0,4.0]],[6.0],8.0),([[3.0,12.0]],[27.0],48.0))
totals :: [Float] -> Weights -> (Weights, Weights, Weights)
totals ks p = (parts (sum ps), parts (mean ps), parts (product ps))
  where ps = map (* net p) ks

-- input: [1,2,3]
-- output: (6.0,14.0)
-- kernels: 1
-- temp_bytes: 0
moments :: [Double] -> (Double, Double)
moments xs = sum (map (\x -> (x, x * x)) xs)

-- input: [100,100]
-- error: Overflow Int8
narrow :: [Int8] -> (Int8, Int)
narrow xs = sum (zip xs (map fromIntegral xs))

-- input: True [[1,2],[3,4]]
-- output: ([0,0],0)
-- input: False [[1,2],[3,4]]
-- output: ([4,6],4)
shapedByBranch :: Bool -> [[Int]] -> ([Int], Int)
shapedByBranch c m = sum (if c then 0 else map (\row -> (row, head row)) m)

-- input: [[1,2],[3,4]]
-- output: (4,[3,4])
indices :: [[Int]] -> (Int, [Int])
indices m = (m ! ((0, 1) + (1, 0)), m ! (0 + 1))

-- input: 1 (-2)
-- output: (1,0)
rectified :: Int -> Int -> (Int, Int)
rectified x y = relu (x, y)

-- rejected: ShapeMismatch shape
main = 0 :: (Int, [Int])

-- rejected: LiteralOutOfRange Word8
main = 300 :: (Int, [Word8])

-- rejected: TypeMismatch "cannot derive" Int
data Counted = Counted { count :: Int, total :: Double } deriving (Num, Fractional)

-- rejected: TypeMismatch
main = 1 + ()
