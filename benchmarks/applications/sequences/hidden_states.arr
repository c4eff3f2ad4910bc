module Main (run) where

-- The forward-backward algorithm: the probability of each state of a hidden Markov model at each
-- place of each read. `moves` is from states to states, and `emissions` is symbols by states.
run :: [Double] -> [[Double]] -> [[Double]] -> [[Word8]] -> [[[Double]]]
run start moves emissions = map posterior
  where
    normalise :: [Double] -> [Double]
    normalise ps = ps / sum ps
    posterior symbols = map normalise (forwards * backwards)
      where
        seen = gather symbols emissions
        forwards = scanl (\a e -> normalise (e * matvec (transpose moves) a)) (normalise (start * head seen)) (tail seen)
        backwards = scanr (\e b -> normalise (matvec moves (e * b))) (ones [length start]) (tail seen)
