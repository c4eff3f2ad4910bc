-- inputs: rng.random(400000) - 0.2
module Optional (byHand, paired, matched, monadic, withReason) where

import Data.Maybe

safeRoot, safeRecip :: Double -> Maybe Double
safeRoot x = if x >= 0 then Just (sqrt x) else Nothing
safeRecip x = if x > 0.1 then Just (1 / x) else Nothing

byHand xs = map (\x -> if x >= 0 && sqrt x > 0.1 then 1 / sqrt x else 0) xs :: [Double]

paired xs = map (\x -> let (ok, y) = root x in if ok && y > 0.1 then 1 / y else 0) xs :: [Double]
  where root x = if x >= 0 then (True, sqrt x) else (False, 0)

matched xs = [case safeRoot x of { Just y | Just z <- safeRecip y -> z; _ -> 0 } | x <- xs]

monadic xs = map (\x -> fromMaybe 0 (do { y <- safeRoot x; safeRecip y })) xs

data Reason = Negative | Small | Huge

withReason xs = map (either (const 0) id . (\x -> root x >>= inverse)) xs :: [Double]
  where
    root x = if x < 0 then Left Negative else Right (sqrt x)
    inverse y = if y > 0.1 then Right (1 / y) else Left Small
