-- Programs that must not compile, and the words that say why.

-- rejected: Unsupported print tuple
main = do
  print 1
  print 2

-- rejected: Unsupported show Rational
main = length (show (toRational 1.5))

-- rejected: LiteralOutOfRange Integer
main = 10000000000000000000 > (0 :: Integer)

-- rejected: TypeMismatch function
instance Num b => Num (a -> b)
main = 1

-- rejected: Unsupported "a new function at each level"
depth :: Int -> (Int -> Int) -> Int
depth 0 k = k 1
depth n k = abs (depth (n - 1) (\r -> k (n * r)))
main = depth 5 id

-- rejected: Unsupported
fibs :: [Int]
fibs = 0 : 1 : zipWith (+) fibs (tail fibs)
main = take 5 fibs

-- rejected: Unsupported runState mapAccumL
main = runState 1 2

-- rejected: Unsupported NegativeLiterals
{-# LANGUAGE NegativeLiterals #-}
main = -1 `mod` 3

-- rejected: TypeMismatch function
main = map (+) [1, 2 :: Int]

-- rejected: TypeMismatch function iteration
main = foldl (\f x -> f . (+ x)) id [1, 2, 3] (0 :: Int)

-- rejected: TypeMismatch function iteration
main = go 3 id :: Int
  where go n k = if n == 0 then k 1 else go (n - 1) (k . (* n))

-- rejected: TypeMismatch Ord
main = maximum [1 :+ 2 :: Complex Double]

-- rejected: DTypeMismatch fromIntegral
average :: [Double] -> Double
average xs = sum xs / length xs
main = average [1]

-- rejected: DTypeMismatch Float Double realToFrac
main = ([1] :: [Float]) + ([1] :: [Double])

-- rejected: TypeMismatch Bool
main = if 1 + (2 :: Int) then 3 else 4

-- rejected: TypeMismatch
f :: a -> a
f x = x + 1
main = f 1

-- rejected: TypeMismatch Eq
data P = P Int
main = P 1 == P 1

-- rejected: TypeMismatch
f x = x x
main = 1

-- rejected: UnknownName lenght length
main = lenght [1]

-- rejected: UnknownName NN
main = softmax [1, 2]

-- rejected: DuplicateName x
f x x = x
main = f 1 2

-- rejected: SyntaxError ==
main = 1 == 2 == True

-- rejected: SyntaxError
main = 2 * -1

-- rejected: SyntaxError
main = (1 + 2

-- rejected: ImportError Data.Map lookup
import qualified Data.Map as M
main = 1

-- rejected: ShapeMismatch 2 3
main = zipWith (+) [1, 2] [1, 2, 3 :: Int]

-- rejected: ShapeMismatch m n
f :: Vector m Int -> Vector n Int -> [Int]
f a b = a + b
main = 1

-- rejected: ShapeMismatch n
f :: Vector n Int -> Vector n Int
f = tail
main = 1

-- rejected: ShapeMismatch m n
f :: Matrix m n Float -> Matrix m n Float
f a = matmul a a
main = 1

-- rejected: ShapeMismatch n
f :: Bool -> Vector n Int -> [Int]
f c xs = if c then xs + (0 : xs) else xs
main = 1

-- rejected: ShapeMismatch shape
main = length (3 :: [Int])

-- rejected: InvalidAxis 2
main = sumAxis 2 [[1, 2 :: Int]]

-- rejected: InvalidAxis -3
main = onAxis (-3) reverse [[1, 2 :: Int]]

-- rejected: InvalidAxis
main = permute [0, 0] [[1, 2 :: Int]]

-- rejected: InvalidAxis constant
f :: Int -> [[Int]] -> [Int]
f k m = sumAxis k m
main = 1

-- rejected: FusionFailed
f :: [Int] -> Int
f xs = fused (sum (sort xs))
main = 1

-- rejected: FusionFailed
f :: [Int] -> Int
f xs = fused (sum (materialize (map (+ 1) xs)))
main = 1

-- rejected: Unsupported length
main = [(), ()]

-- rejected: ShapeMismatch "nothing gives it a shape"
main = map (* 2) [1, 2] :: [[Double]]

-- rejected: ShapeMismatch "nothing gives it a shape"
main = sort 0 :: [Int]

-- rejected: ShapeMismatch "n - 1"
module M (main) where
unused :: Num a => Vector n a -> Vector n a
unused xs = tail xs
main = 1

-- rejected: TypeMismatch "not an array"
import NN
main = conv1d conv1dDefaults [[[[1]]]] [[[[1]]]] :: [[[[Int]]]]

-- rejected: TypeMismatch div
main = 7 // 2

-- rejected: TypeMismatch spaces
main = sum ([1], 0)

-- rejected: LiteralOutOfRange 256 Word8 "0 to 255"
main :: [Word8] -> [Bool]
main = map (< 256)

-- rejected: LiteralOutOfRange 128 Int8
main = 128 :: Int8

-- rejected: LiteralOutOfRange 129 Int8
main = -129 :: Int8

-- rejected: LiteralOutOfRange 18446744073709551617 Double
main = 18446744073709551617 + 1

-- rejected: LiteralOutOfRange 0x100 "8 bits"
main = 0x100 :: Word8

-- rejected: LiteralOutOfRange 70000 Word16
main = [1, 2, 70000] :: [Word16]

-- rejected: LiteralOutOfRange 1000 Int8
main :: [Int8] -> [Int8]
main xs = xs * 1000

-- rejected: LiteralOutOfRange 300 Word8
scale x = x * 300
main = scale (2 :: Word8)

-- rejected: LiteralOutOfRange 256 Word8
main :: Word8 -> Int
main 256 = 1
main _ = 0
