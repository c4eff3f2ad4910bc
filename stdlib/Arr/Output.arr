-- Text on its way out of a running program, through the C library.
module Arr.Output (kept, written) where

import Arr.Array
import Arr.Base
import Arr.List

foreign import ccall "strndup(arg1, n)" copied :: Vector n Word8 -> Int
foreign import ccall "write(2, arg1, n)" toStandardError :: Vector n Word8 -> Int

-- The address of a copy in C's memory.
kept :: String -> Int
kept = copied . encoded

-- Writes one line to standard error at once, so that those of two threads do not mix.
written :: String -> Int
written text = toStandardError (encoded (text ++ "\n"))

encoded :: String -> [Word8]
encoded = compiledOnce "encoded" (concatMap utf8)

utf8 :: Char -> [Word8]
utf8 (Char code) = build (more + 1) (\i -> convert (if i == 0 then first else 0x80 .|. bitsFor i .&. 0x3f))
  where
    more = convert (code >= 0x80) + convert (code >= 0x800) + convert (code >= 0x10000)
    bitsFor i = rawShiftR code (convert (6 * (more - i)))
    first = if more == 0 then code else rawShiftR 0xf80 (convert more) .|. bitsFor 0
