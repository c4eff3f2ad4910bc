-- The functions of Data.Functor, Control.Applicative, Control.Monad and Data.Foldable that are no
-- methods.
module Arr.Control where

import Arr.Array
import Arr.Base
import Arr.Foldable (Foldable, Traversable (..), foldMap, toList)
import Arr.List
import Arr.Monad
import Arr.Monoid

infixl 4 $>, <**>, <$!>
infixl 1 <&>
infixr 1 =<<, >=>, <=<

---- Mapping and applying

-- `fmap`, with the function last.
(<&>) :: Functor f => f a -> (a -> b) -> f b
(<&>) = flip fmap

-- `<$`, with the value last.
($>) :: Functor f => f a -> b -> f b
($>) = flip (<$)

-- `()` in the place of each value.
void :: Functor f => f a -> f ()
void = (() <$)

-- `fmap`, by `<*>`.
liftA :: Applicative f => (a -> b) -> f a -> f b
liftA f = liftA2 (const f) (pure ())

-- A function of each three values.
liftA3 :: Applicative f => (a -> b -> c -> d) -> f a -> f b -> f c -> f d
liftA3 f a b = liftA2 (uncurry f) (liftA2 (,) a b)

-- `<*>`, with the values first.
(<**>) :: Applicative f => f a -> f (a -> b) -> f b
(<**>) = liftA2 (&)

-- A step, if a condition holds.
when :: Applicative f => Bool -> f () -> f ()
when test step = if test then step else pure ()

-- A step, unless a condition holds.
unless :: Applicative f => Bool -> f () -> f ()
unless = when . not

---- Chaining

-- `>>=`, with the step first.
(=<<) :: Monad m => (a -> m b) -> m a -> m b
(=<<) = flip (>>=)

-- One step, and then another.
(>=>) :: Monad m => (a -> m b) -> (b -> m c) -> a -> m c
(f >=> g) x = f x >>= g

-- `>=>`, from right to left.
(<=<) :: Monad m => (b -> m c) -> (a -> m b) -> a -> m c
(<=<) = flip (>=>)

-- Two layers as one.
join :: Monad m => m (m a) -> m a
join = (>>= id)

-- `fmap`, by `>>=`.
liftM :: Monad m => (a -> b) -> m a -> m b
liftM f m = m >>= return . f

-- `liftM`, which evaluates each result.
(<$!>) :: Monad m => (a -> b) -> m a -> m b
f <$!> m = m >>= \x -> return $! f x

-- `liftA2`, by `>>=`.
liftM2 :: Monad m => (a -> b -> c) -> m a -> m b -> m c
liftM2 f a b = a >>= \x -> liftM (f x) b

-- `liftA3`, by `>>=`.
liftM3 :: Monad m => (a -> b -> c -> d) -> m a -> m b -> m c -> m d
liftM3 f a b c = a >>= \x -> liftM2 (f x) b c

-- `<*>`, by `>>=`.
ap :: Monad m => m (a -> b) -> m a -> m b
ap = liftM2 id

---- Choosing

-- The monads that are also `Alternative`.
class (Alternative m, Monad m) => MonadPlus m where
  -- The same as `empty`.
  mzero :: m a
  -- The same as `<|>`.
  mplus :: m a -> m a -> m a
  mzero = empty
  mplus = (<|>)

instance MonadPlus []
instance MonadPlus Maybe

-- Goes on only if a condition holds.
guard :: Alternative f => Bool -> f ()
guard test = if test then pure () else empty

-- `Just` each value, or else `Nothing`.
optional :: Alternative f => f a -> f (Maybe a)
optional x = Just <$> x <|> pure Nothing

-- The values that pass a test.
mfilter :: MonadPlus m => (a -> Bool) -> m a -> m a
mfilter p m = m >>= \x -> if p x then return x else mzero

-- Combines the elements by `<|>`: the first `Just`, or the arrays joined.
asum :: (Foldable t, Alternative f) => t (f a) -> f a
asum = foldr (<|>) empty . toList

-- Combines the elements by `mplus`.
msum :: (Foldable t, MonadPlus m) => t (m a) -> m a
msum = foldr mplus mzero . toList

---- A step for each element. `Maybe` and `Either` stop at a failure; arrays give every choice.

-- The same as `traverse`.
mapM :: (Traversable t, Monad m) => (a -> m b) -> t a -> m (t b)
mapM = traverse

-- `mapM`, with the step last.
forM :: (Traversable t, Monad m) => t a -> (a -> m b) -> m (t b)
forM = flip traverse

-- `traverse`, with the step last.
for :: (Traversable t, Applicative f) => t a -> (a -> f b) -> f (t b)
for = flip traverse

-- The same as `sequenceA`.
sequence :: (Traversable t, Monad m) => t (m a) -> m (t a)
sequence = sequenceA

-- `traverse`, without the results.
traverse_ :: (Foldable t, Applicative f) => (a -> f b) -> t a -> f ()
traverse_ f = void . traverseArray (void . f) . toList

-- `mapM`, without the results.
mapM_ :: (Foldable t, Monad m) => (a -> m b) -> t a -> m ()
mapM_ = traverse_

-- `for`, without the results.
for_ :: (Foldable t, Applicative f) => t a -> (a -> f b) -> f ()
for_ = flip traverse_

-- `forM`, without the results.
forM_ :: (Foldable t, Monad m) => t a -> (a -> m b) -> m ()
forM_ = for_

-- `sequenceA`, without the results.
sequenceA_ :: (Foldable t, Applicative f) => t (f a) -> f ()
sequenceA_ = traverse_ id

-- `sequence`, without the results.
sequence_ :: (Foldable t, Monad m) => t (m a) -> m ()
sequence_ = sequenceA_

-- The results of `n` of the same step. `replicateM 2 [0, 1]` is every row of two bits.
replicateM :: Applicative f => Int -> f a -> f [a]
replicateM n step = traverseArray (const step) (build (max 0 n) id)

-- `replicateM`, without the results.
replicateM_ :: Applicative f => Int -> f a -> f ()
replicateM_ n = void . replicateM n . void

-- `zipWith`, with a step for each pair.
zipWithM :: Applicative f => (a -> b -> f c) -> [a] -> [b] -> f [c]
zipWithM f xs = traverseArray (uncurry f) . zip xs

-- `zipWithM`, without the results.
zipWithM_ :: Applicative f => (a -> b -> f c) -> [a] -> [b] -> f ()
zipWithM_ f xs = traverse_ (uncurry f) . zip xs

-- `filter`, with a step as its test.
filterM :: Applicative f => (a -> f Bool) -> [a] -> f [a]
filterM p xs = fmap (\marks -> collect id (zip marks xs)) (traverseArray p xs)

-- `traverse`, and then `unzip`.
mapAndUnzipM :: Applicative f => (a -> f (b, c)) -> [a] -> f ([b], [c])
mapAndUnzipM f = fmap unzip . traverseArray f

-- `foldl`, with a step as its operator.
foldM, foldlM :: (Foldable t, Monad m) => (b -> a -> m b) -> b -> t a -> m b
foldM f z = foldArray f z . toList
foldlM = foldM

-- `foldM`, without the result.
foldM_ :: (Foldable t, Monad m) => (b -> a -> m b) -> b -> t a -> m ()
foldM_ f z = void . foldM f z

-- `foldM`, from the right.
foldrM :: (Foldable t, Monad m) => (a -> b -> m b) -> b -> t a -> m b
foldrM f z = foldArray (flip f) z . reverse . toList

---- Folding a container

-- Combines the elements by `<>`, in parallel.
fold :: (Foldable t, Monoid m) => t m -> m
fold = foldMap id

-- `foldMap`, strictly in order from the left.
foldMap' :: (Foldable t, Monoid m) => (a -> m) -> t a -> m
foldMap' f = foldl' (\total x -> total <> f x) mempty . toList

-- `foldr`, which always starts at the last element.
foldr' :: Foldable t => (a -> b -> b) -> b -> t a -> b
foldr' f z = foldl' (flip f) z . reverse . toList
