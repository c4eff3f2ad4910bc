-- Data.Char.
module Arr.Char
  ( ord, chr, digitToInt, intToDigit, isDigit, isOctDigit, isHexDigit, isSpace, isSeparator
  , isControl, isAscii, isLatin1, isAsciiUpper, isAsciiLower, isUpper, isLower, isAlpha, isLetter
  , isNumber, isAlphaNum, isPunctuation, isSymbol, isPrint, toUpper, toLower
  ) where

import Arr.Base
import Arr.Classes ()
import Arr.Enum

infix 4 `within`

within :: Char -> (Char, Char) -> Bool
within (Char c) (Char low, Char high) = c - low <= high - low

moved :: Word32 -> Char -> Char
moved by (Char c) = Char (c + by)

---- Any character

-- The code point.
ord :: Char -> Int
ord = fromEnum

-- The character with a code point.
chr :: Int -> Char
chr = toEnum

-- The value of a decimal or hexadecimal digit.
digitToInt :: Char -> Int
digitToInt c
  | isDigit c = ord c - ord '0'
  | otherwise = require (isHexDigit c) "ErrorCall: the character with the code {} is not a digit"
      [ord c] ((ord c .|. 32) - ord 'a' + 10)

-- The digit for 0 to 15, in lower case.
intToDigit :: Int -> Char
intToDigit k = require (0 <= k && k < 16) "ErrorCall: there is no digit for {}" [k] $
  moved (convert k) (if k < 10 then '0' else moved (-10) 'a')

-- Whether it is `0` to `9`.
isDigit :: Char -> Bool
isDigit c = c `within` ('0', '9')

-- Whether it is `0` to `7`.
isOctDigit :: Char -> Bool
isOctDigit c = c `within` ('0', '7')

-- Whether it is `0` to `9`, `a` to `f` or `A` to `F`.
isHexDigit :: Char -> Bool
isHexDigit c = isDigit c || c `within` ('a', 'f') || c `within` ('A', 'F')

isBlank :: Char -> Bool
isBlank c = c == ' ' || c == '\xa0' || c == '\x1680' || c `within` ('\x2000', '\x200a')
  || c == '\x202f' || c == '\x205f' || c == '\x3000'

-- Whether it is a space of any width, a tab, or one of `\n`, `\r`, `\f` and `\v`.
isSpace :: Char -> Bool
isSpace c = c `within` ('\t', '\r') || isBlank c

-- Whether it is a space of any width, or Unicode's separator of lines or of paragraphs.
isSeparator :: Char -> Bool
isSeparator c = isBlank c || c `within` ('\x2028', '\x2029')

-- Whether it is a control character.
isControl :: Char -> Bool
isControl c = c < ' ' || c `within` ('\x7f', '\x9f')

-- Whether its code is below 128.
isAscii :: Char -> Bool
isAscii c = c < '\x80'

-- Whether its code is below 256.
isLatin1 :: Char -> Bool
isLatin1 c = c <= '\xff'

-- Whether it is `A` to `Z`.
isAsciiUpper :: Char -> Bool
isAsciiUpper c = c `within` ('A', 'Z')

-- Whether it is `a` to `z`.
isAsciiLower :: Char -> Bool
isAsciiLower c = c `within` ('a', 'z')

---- Up to code 255. Arr has no Unicode tables, so beyond Latin-1 each of these is an error.

known :: Char -> a -> a
known c = require (isLatin1 c)
  "ErrorCall: Arr has no Unicode tables, so it knows the codes up to 255, but not {}" [ord c]

-- Whether it is a capital letter.
isUpper :: Char -> Bool
isUpper c = known c (isAsciiUpper c || c `within` ('\xc0', '\xde') && c /= '\xd7')

-- Whether it is a small letter.
isLower :: Char -> Bool
isLower c = known c (isAsciiLower c || c == '\xb5' || c >= '\xdf' && c /= '\xf7')

-- Whether it is a letter.
isAlpha, isLetter :: Char -> Bool
isAlpha c = isUpper c || isLower c || c == '\xaa' || c == '\xba'
isLetter = isAlpha

-- Whether it is a digit, a raised digit or a fraction.
isNumber :: Char -> Bool
isNumber c = known c $
  isDigit c || c `within` ('\xb2', '\xb3') || c == '\xb9' || c `within` ('\xbc', '\xbe')

-- Whether it is a letter or a number.
isAlphaNum :: Char -> Bool
isAlphaNum c = isAlpha c || isNumber c

-- Whether it is a stop, a dash, a bracket, a quotation mark or the like.
isPunctuation :: Char -> Bool
isPunctuation c = known c (testBit marks (ord c .&. 63))
  where
    marks :: Word64
    marks
      | c < '\x40' = 0x8c00f7ee00000000
      | c < '\x80' = 0x28000000b8000001
      | c < '\xc0' = 0x88c0088200000000
      | otherwise = 0

-- Whether it is a sign of mathematics or money, an accent or the like.
isSymbol :: Char -> Bool
isSymbol c = isPrint c && not (isAlphaNum c || isPunctuation c || isSpace c)

-- Whether it can be printed, as a space can.
isPrint :: Char -> Bool
isPrint c = known c (not (isControl c) && c /= '\xad')

-- The capital of a small letter that has one, or else the character itself.
toUpper :: Char -> Char
toUpper c
  | not (isLower c) || c == '\xdf' = c
  | c == '\xb5' = '\x39c'
  | c == '\xff' = '\x178'
  | otherwise = moved (-32) c

-- The small letter of a capital, or else the character itself.
toLower :: Char -> Char
toLower c = if isUpper c then moved 32 c else c
