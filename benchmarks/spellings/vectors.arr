-- inputs: rng.random(200000), rng.random(200000)
module Vectors (tuples, derived, declared, applicative, monoid) where

import Data.Monoid

tuples xs ys = sum [(x * x + 2 * x, y * y + 2 * y) | (x, y) <- zip xs ys] :: (Double, Double)

data D = D Double Double deriving Num

derived xs ys = let D a b = sum [p * p + 2 * p | p <- zipWith D xs ys] in (a, b)

data V = V Double Double

instance Num V where
  V a b + V c d = V (a + c) (b + d)
  V a b * V c d = V (a * c) (b * d)
  fromInteger n = V (fromInteger n) (fromInteger n)

declared xs ys = let V a b = sum [p * p + 2 * p | p <- zipWith V xs ys] in (a, b)

data Two a = Two a a deriving Functor

instance Applicative Two where
  pure x = Two x x
  Two f g <*> Two a b = Two (f a) (g b)

instance Num a => Num (Two a) where
  (+) = liftA2 (+)
  (*) = liftA2 (*)
  fromInteger = pure . fromInteger

applicative xs ys = (a, b) :: (Double, Double)
  where Two a b = sum [p * p + 2 * p | p <- zipWith Two xs ys]

monoid xs ys = (a, b) :: (Double, Double)
  where (Sum a, Sum b) = foldMap (\(x, y) -> (Sum (x * x + 2 * x), Sum (y * y + 2 * y))) (zip xs ys)
