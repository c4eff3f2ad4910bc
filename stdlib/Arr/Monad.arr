-- Functor, Applicative and Monad, for arrays, Maybe, Either and functions.
module Arr.Monad where

import Arr.Array
import Arr.Base
import Arr.List
import Arr.Maybe
import Arr.Monoid

infixl 4 <$>, <$, <*>, *>, <*
infixl 3 <|>
infixl 1 >>=, >>

class Functor f where
  -- A function of each value inside.
  fmap :: (a -> b) -> f a -> f b
  -- One value in the place of each.
  (<$) :: a -> f b -> f a
  (<$) = fmap . const

-- `fmap`, as an operator.
(<$>) :: Functor f => (a -> b) -> f a -> f b
(<$>) = fmap

class Functor f => Applicative f where
  -- A plain value, as `[x]`, `Just x` or `Right x`.
  pure :: a -> f a
  -- Applies each function to each value.
  (<*>) :: f (a -> b) -> f a -> f b
  -- A function of each pair of values.
  liftA2 :: (a -> b -> c) -> f a -> f b -> f c
  -- The right side's value for each pair.
  (*>) :: f a -> f b -> f b
  -- The left side's value for each pair.
  (<*) :: f a -> f b -> f a
  -- For the library alone: `traverse` of an array, for which an instance may have a faster way.
  traverseArray :: (a -> f b) -> [a] -> f [b]
  traverseArray f = foldr (\x rest -> liftA2 (:) (f x) rest) (pure [])
  (<*>) = liftA2 id
  liftA2 f a b = fmap f a <*> b
  (*>) = liftA2 (const id)
  (<*) = liftA2 const

class Applicative m => Monad m where
  -- Gives each value to the next step. `do` is written with it.
  (>>=) :: m a -> (a -> m b) -> m b
  -- The same, for a step that needs no value.
  (>>) :: m a -> m b -> m b
  -- The same as `pure`.
  return :: a -> m a
  -- For the library alone: `foldM` of an array, likewise.
  foldArray :: (b -> a -> m b) -> b -> [a] -> m b
  foldArray f z = foldl' (\m x -> m >>= (`f` x)) (return z)
  a >> b = a >>= const b
  return = pure

class Monad m => MonadFail m where
  -- What a `do` gives where a pattern does not match.
  fail :: String -> m a

class Applicative f => Alternative f where
  -- No value: `[]` or `Nothing`.
  empty :: f a
  -- The values of both arrays, or the first `Just`.
  (<|>) :: f a -> f a -> f a

instance Functor [] where fmap = map
instance Applicative [] where
  pure x = [x]
  liftA2 f xs ys = build (length xs *! n) (\k -> f (at xs (rawQuot k n)) (at ys (rawRem k n)))
    where n = length ys
  -- Row `k` takes from each element's choices the one that a digit of `k` names.
  traverseArray f xs = build (head spans) $ \k -> build (length xs) $ \i ->
    at choices (at starts i + rawQuot (rawRem k (at spans i)) (at spans (i + 1)))
    where
      counts = map (length . f) xs
      (choices, starts, spans) = (concatMap f xs, scanl (+) 0 counts, scanr (*!) 1 counts)
instance Monad [] where xs >>= f = concatMap f xs
instance MonadFail [] where fail _ = []
instance Alternative [] where
  empty = []
  (<|>) = (++)

instance Functor Maybe where fmap f m = m >>= Just . f
instance Applicative Maybe where
  pure = Just
  f <*> m = f >>= (`fmap` m)
  traverseArray f xs = if all (isJust . f) xs then Just (map (fromJust . f) xs) else Nothing
instance Monad Maybe where
  Just x >>= f = f x
  Nothing >>= _ = Nothing
  foldArray = foldUntil isNothing
instance MonadFail Maybe where fail _ = Nothing
instance Alternative Maybe where
  empty = Nothing
  Nothing <|> b = b
  a <|> _ = a

instance Functor (Either e) where fmap f m = m >>= Right . f
instance Applicative (Either e) where
  pure = Right
  f <*> m = f >>= (`fmap` m)
  traverseArray f xs = case mapMaybe (either Just (const Nothing) . f) xs of
    e : _ -> Left e
    _ -> Right (map (fromRight undefined . f) xs)
instance Monad (Either e) where
  Right x >>= f = f x
  Left e >>= _ = Left e
  foldArray = foldUntil isLeft

-- `foldM`, which stops at the first result that has failed.
foldUntil :: Monad m => (m b -> Bool) -> (b -> a -> m b) -> b -> [a] -> m b
foldUntil hasFailed f z xs
  | isEndless xs = head (filter hasFailed (scanl next (return z) xs))
  | otherwise = go 0 (return z)
  where
    next m x = m >>= (`f` x)
    go i m = if i >= length xs || hasFailed m then m else go (i + 1) (next m (at xs i))

instance Functor ((->) r) where fmap = (.)
instance Applicative ((->) r) where
  pure = const
  (f <*> g) x = f x (g x)
  traverseArray f xs r = map (`f` r) xs
instance Monad ((->) r) where
  (f >>= g) x = g (f x) x
  foldArray f z xs r = foldl' (\s x -> f s x r) z xs

instance Functor ((,) a) where fmap f (a, b) = (a, f b)
instance Monoid a => Applicative ((,) a) where
  pure x = (mempty, x)
  (a, f) <*> (b, x) = (a <> b, f x)
  traverseArray f xs = let (outputs, ys) = unzip (map f xs) in (mconcat outputs, ys)
instance Monoid a => Monad ((,) a) where
  (a, x) >>= f = let (b, y) = f x in (a <> b, y)
