-- The rest of Data.Bits, in terms of the class's methods.
module Arr.Bits where

import Arr.Base
import Arr.Classes ()

infixl 8 `shift`, `rotate`, `unsafeShiftL`, `unsafeShiftR`, .<<., .>>., !<<., !>>.
infixl 6 .^.

-- No bit set.
zeroBits :: Bits a => a
zeroBits = convert (0 :: Int)

-- Every bit set.
oneBits :: Bits a => a
oneBits = complement zeroBits

-- Only bit `k` set, or none if the type is too narrow. For an `Integer` that is an `Overflow`.
bit :: Bits a => Int -> a
bit = shiftL (convert (1 :: Int))

-- The value with bit `k` set.
setBit :: Bits a => a -> Int -> a
setBit x k = x .|. bit k

-- The value with bit `k` clear.
clearBit :: Bits a => a -> Int -> a
clearBit x k = x .&. complement (bit k)

-- The value with bit `k` flipped.
complementBit :: Bits a => a -> Int -> a
complementBit x k = xor x (bit k)

-- Shifts left, or right for a negative count.
shift :: Bits a => a -> Int -> a
shift x k = if k >= 0 then shiftL x k else shiftR x (negate k)

-- Rotates left, or right for a negative count.
rotate :: Bits a => a -> Int -> a
rotate = rotateL

-- The same as `shiftL`, with its checks.
unsafeShiftL, (.<<.), (!<<.) :: Bits a => a -> Int -> a
unsafeShiftL = shiftL
(.<<.) = shiftL
(!<<.) = shiftL

-- The same as `shiftR`, with its checks.
unsafeShiftR, (.>>.), (!>>.) :: Bits a => a -> Int -> a
unsafeShiftR = shiftR
(.>>.) = shiftR
(!>>.) = shiftR

-- The same as `xor`.
(.^.) :: Bits a => a -> a -> a
(.^.) = xor
