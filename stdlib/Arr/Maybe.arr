-- Data.Maybe, Data.Either and Data.Bool.
module Arr.Maybe where

import Arr.Array
import Arr.Base
import Arr.List

-- A function of the value, or a default if there is none.
maybe :: b -> (a -> b) -> Maybe a -> b
maybe _ f (Just x) = f x
maybe none _ Nothing = none

-- The value, or a default.
fromMaybe :: a -> Maybe a -> a
fromMaybe none = maybe none id

-- The value, which must be there.
fromJust :: Maybe a -> a
fromJust = fromMaybe (error "`fromJust` was given Nothing")

-- Whether there is a value.
isJust :: Maybe a -> Bool
isJust = maybe False (const True)

-- Whether there is no value.
isNothing :: Maybe a -> Bool
isNothing = not . isJust

-- The first element, if there is one.
listToMaybe :: [a] -> Maybe a
listToMaybe (x : _) = Just x
listToMaybe _ = Nothing

-- An array of the one value, or of none.
maybeToList :: Maybe a -> [a]
maybeToList = maybe [] (\x -> [x])

-- The values that are there.
catMaybes :: [Maybe a] -> [a]
catMaybes ms = [x | Just x <- ms]

-- The results that are there: `map` and `filter` in one.
mapMaybe :: (a -> Maybe b) -> [a] -> [b]
mapMaybe f = collect (\x -> let m = f x in (isJust m, fromJust m))

-- One function of a `Left`, or the other of a `Right`.
either :: (a -> c) -> (b -> c) -> Either a b -> c
either f _ (Left a) = f a
either _ g (Right b) = g b

-- Whether the value is a `Left`.
isLeft :: Either a b -> Bool
isLeft = either (const True) (const False)

-- Whether the value is a `Right`.
isRight :: Either a b -> Bool
isRight = not . isLeft

-- What a `Left` holds, or a default.
fromLeft :: a -> Either a b -> a
fromLeft none = either id (const none)

-- What a `Right` holds, or a default.
fromRight :: b -> Either a b -> b
fromRight none = either (const none) id

-- What the `Left`s hold.
lefts :: [Either a b] -> [a]
lefts es = [a | Left a <- es]

-- What the `Right`s hold.
rights :: [Either a b] -> [b]
rights es = [b | Right b <- es]

-- `lefts` and `rights` together.
partitionEithers :: [Either a b] -> ([a], [b])
partitionEithers es = (lefts es, rights es)

-- `bool no yes test` is `if test then yes else no`.
bool :: a -> a -> Bool -> a
bool no yes test = if test then yes else no
