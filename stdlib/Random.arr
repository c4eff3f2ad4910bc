-- Random numbers from a counter: element `i` depends on the seed and on `i` alone. So these arrays
-- fuse like any other, and do not depend on the number of threads.
--
-- The generator is Philox-4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011). The seed is
-- its key and the index is its counter.
module Random (uniform, normal) where

import Arr.Array
import Arr.Base
import Arr.Limits

type Block = (Word32, Word32, Word32, Word32)

halves :: Word64 -> (Word32, Word32)
halves x = (convert x, convert (x `shiftR` 32))

mix :: ((Word32, Word32), Block) -> ((Word32, Word32), Block)
mix ((k0, k1), (a, b, c, d)) =
  ((k0 + 0x9E3779B9, k1 + 0xBB67AE85), (high1 `xor` b `xor` k0, low1, high0 `xor` d `xor` k1, low0))
  where
    (low0, high0) = halves (0xD2511F53 * convert a)
    (low1, high1) = halves (0xCD9E8D57 * convert c)

-- 128 random bits. `stream` keeps `uniform` and `normal` of one seed independent.
philox :: Word32 -> Int -> Int -> (Word64, Word64)
philox stream seed i = (join a b, join c d)
  where
    (i0, i1) = halves (convert i)
    (_, (a, b, c, d)) = (five . five) (halves (convert seed), (i0, i1, stream, 0))
    five = mix . mix . mix . mix . mix
    join :: Word32 -> Word32 -> Word64
    join low high = convert low .|. convert high `shiftL` 32

-- The top `digits` bits as a fraction in [0, 1).
fraction :: Int -> Word64 -> Double
fraction digits bits = convert (convert (bits `shiftR` (64 - digits)) :: Int) * unit
  where unit = 1 / convert (1 `shiftL` digits :: Int)

-- `uniform seed n` is `n` numbers from [0, 1), on the finest even grid that the type holds.
uniform :: RealFloat a => Int -> Int -> [a]
uniform seed n = generate n (sample 0)
  where
    sample :: RealFloat b => b -> Int -> b
    sample like = convert . fraction (floatDigits like) . fst . philox 0 seed

-- `normal seed n` is `n` numbers with mean 0 and variance 1, by the Box-Muller transform.
normal :: RealFloat a => Int -> Int -> [a]
normal seed n = generate n (sample . philox 1 seed)
  where sample (u, v) = convert (sqrt (-2 * log (1 - fraction 53 u)) * cos (2 * pi * fraction 53 v))
