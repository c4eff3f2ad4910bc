-- Words and lines, and values to and from text.
--
-- `show` at a built-in type is `showWhole`, `showArray` or the like: see specialise/library/methods.py.
module Arr.Text
  ( words, unwords, lines, unlines
  , ShowS, show, showsPrec, showList, shows, showChar, showString, showParen
  , showIntAtBase, showHex, showOct, showBin, Read, read, readMaybe
  ) where

import Arr.Array
import Arr.Base
import Arr.Char
import Arr.Classes ()
import Arr.Decimal
import Arr.Enum
import Arr.List
import Arr.Maybe
import Arr.Numbers
import Arr.Search
import Arr.Sublists

---- Words and lines

-- The runs of characters between white space. They may differ in length, as `group`'s rows do.
words :: String -> [String]
words text = build (rawQuot (length edges) 2) word
  where
    isInWord i = 0 <= i && i < length text && not (isSpace (at text i))
    edges = filter (\i -> isInWord (i - 1) /= isInWord i) (build (length text +! 1) id)
    word k = let start = at edges (2 * k) in section start (at edges (2 * k + 1) - start) text

-- The words joined, with a space between each two.
unwords :: [String] -> String
unwords = intercalate " "

-- The lines, without their `\n`. The last need not have one.
lines :: String -> [String]
lines text = build (length ends) (\k -> section (start k) (at ends k - start k) text)
  where
    isEnd i = if i < length text then at text i == '\n' else i > 0 && at text (i - 1) /= '\n'
    ends = filter isEnd (build (length text +! 1) id)
    start k = if k == 0 then 0 else at ends (k - 1) + 1

-- The lines joined, with `\n` after each.
unlines :: [String] -> String
unlines = concatMap (++ "\n")

---- Showing

-- A function that puts some text before a string.
type ShowS = String -> String

class Show a where
  show :: a -> String
  showsPrec :: Int -> a -> ShowS
  showList :: [a] -> ShowS
  show x = showsPrec 0 x ""
  showsPrec _ x rest = show x ++ rest
  showList = inBrackets

-- A value as Haskell writes it. A `data` type without an instance shows as `deriving Show` would.
foreign import prim "show" show :: Show a => a -> String

-- `shows`, in parentheses if the value needs them beside an operator of this precedence.
showsPrec :: Show a => Int -> a -> ShowS
showsPrec context x = showParen (context > 6 && (context > precedence x || head text == '-')) (text ++)
  where text = show x

foreign import prim "precedence" precedence :: a -> Int

-- A constructor's field, after what comes before it.
showField :: Show a => String -> Int -> a -> ShowS
showField before context x rest = before ++ showsPrec context x rest

-- `shows` of an array of the type.
showList :: Show a => [a] -> ShowS
showList = inBrackets

-- Puts `show` of a value before a string.
shows :: Show a => a -> ShowS
shows = showsPrec 0

-- Puts a character before a string.
showChar :: Char -> ShowS
showChar = (:)

-- Puts one string before another.
showString :: String -> ShowS
showString = (++)

-- Puts parentheses round some text, if a condition holds.
showParen :: Bool -> ShowS -> ShowS
showParen isNeeded text rest = if isNeeded then '(' : text (')' : rest) else text rest

-- The digits of a number that is not negative, in a base, by a function that writes one.
showIntAtBase :: Integral a => a -> (Int -> Char) -> a -> ShowS
showIntAtBase base digit n rest
  | base < 2 = error "the base must be at least 2"
  | n < 0 = error "the number must not be negative"
  | otherwise = map digit (digitsOf base n) ++ rest

-- The hexadecimal digits of a number that is not negative.
showHex :: Integral a => a -> ShowS
showHex = showIntAtBase 16 intToDigit

-- The octal digits.
showOct :: Integral a => a -> ShowS
showOct = showIntAtBase 8 intToDigit

-- The binary digits.
showBin :: Integral a => a -> ShowS
showBin = showIntAtBase 2 intToDigit

-- Those of the absolute value, which the type itself may not hold.
digitsOf :: Integral a => a -> a -> [Int]
digitsOf base n = reverse (snd (steps (count 1 n) n lastDigit))
  where
    lastDigit _ k = (quot k base, abs (convert (rem k base)))
    count found k = if quot k base == 0 then found else count (found + 1) (quot k base)

showWhole :: Integral a => a -> String
showWhole n = replicate (fromEnum (n < 0)) '-' ++ map (\d -> Char (48 + convert d)) (digitsOf 10 n)

showReal :: RealFloat a => a -> String
showReal x = showDecimal (precision x) (convert x)

foreign import prim "digits" precision :: a -> Int

showComplex :: Show a => Complex a -> String
showComplex (re :+ im) = showsPrec 7 re (" :+ " ++ showsPrec 7 im "")

showBool :: Bool -> String
showBool b = if b then "True" else "False"

showArray :: Show a => [a] -> String
showArray xs = showList xs ""

inBrackets :: Show a => [a] -> ShowS
inBrackets xs rest = '[' : intercalate "," (map show xs) ++ ']' : rest

-- A value, and then a tuple with the fields that follow it.
beforeFields :: (Show a, Show b) => a -> b -> String
beforeFields x others = '(' : shows x (',' : tail (show others))

showTuple0 :: () -> String
showTuple0 () = "()"

showTuple2 :: (Show a, Show b) => (a, b) -> String
showTuple2 (a, b) = '(' : shows a (',' : shows b ")")

showTuple3 :: (Show a, Show b, Show c) => (a, b, c) -> String
showTuple3 (a, b, c) = beforeFields a (b, c)

showTuple4 :: (Show a, Show b, Show c, Show d) => (a, b, c, d) -> String
showTuple4 (a, b, c, d) = beforeFields a (b, c, d)

showTuple5 :: (Show a, Show b, Show c, Show d, Show e) => (a, b, c, d, e) -> String
showTuple5 (a, b, c, d, e) = beforeFields a (b, c, d, e)

showTuple6 :: (Show a, Show b, Show c, Show d, Show e, Show f) => (a, b, c, d, e, f) -> String
showTuple6 (a, b, c, d, e, f) = beforeFields a (b, c, d, e, f)

showTuple7
  :: (Show a, Show b, Show c, Show d, Show e, Show f, Show g) => (a, b, c, d, e, f, g) -> String
showTuple7 (a, b, c, d, e, f, g) = beforeFields a (b, c, d, e, f, g)

applied :: Show a => Int -> String -> a -> ShowS
applied context name x = showParen (context > 10) ((name ++) . (' ' :) . showsPrec 11 x)

instance Show Integer where showsPrec context (Integer n) = showsPrec context n

instance Show Ordering where
  show order = case order of { LT -> "LT"; EQ -> "EQ"; GT -> "GT" }

instance Show a => Show (Maybe a) where
  showsPrec context = maybe ("Nothing" ++) (applied context "Just")

instance (Show a, Show b) => Show (Either a b) where
  showsPrec context = either (applied context "Left") (applied context "Right")

instance Show Char where
  show c = '\'' : escaped '\'' c ++ "'"
  showList text rest = '"' : concat (imap inString text) ++ '"' : rest
    where
      inString i c = (if i > 0 && wouldJoin (text ! (i - 1)) c then "\\&" else "") ++ escaped '"' c
      wouldJoin before c = before > '\x7f' && isDigit c || before == '\x0e' && c == 'H'

escaped :: Char -> Char -> String
escaped quote c
  | c == quote || c == '\\' = ['\\', c]
  | c < ' ' = '\\' : takeWhile (/= ' ') (take 3 (drop (3 * ord c) names))
  | c < '\x7f' = [c]
  | c == '\x7f' = "\\DEL"
  | otherwise = '\\' : showWhole (ord c)
  where
    names = "NULSOHSTXETXEOTENQACKa  b  t  n  v  f  r  SO SI \
            \DLEDC1DC2DC3DC4NAKSYNETBCANEM SUBESCFS GS RS US "

---- Reading

-- The types that can be read from text.
class Read a where
  -- The whole number that a string spells, if it does. It may be decimal, `0x` hexadecimal or `0o`
  -- octal, with a minus sign, white space and parentheses.
  readMaybe :: String -> Maybe a

-- `readMaybe`, for a string that must spell a number.
read :: Read a => String -> a
read = fromMaybe (error "`read` was given a string that is not a whole number") . readMaybe

readWhole :: Num a => String -> Maybe a
readWhole text
  | count '(' front == count ')' back && not (null digits) && all isOfBase digits =
      Just (foldl' (\n c -> fromIntegral base * n + fromIntegral (sign * digitToInt c)) 0 digits)
  | otherwise = Nothing
  where
    count c = length . filter (== c)
    (front, rest) = span (\c -> isSpace c || c == '(') text
    number = dropWhileEnd (\c -> isSpace c || c == ')') rest
    back = drop (length number) rest
    (sign, unsigned)
      | "-" `isPrefixOf` number = (-1, dropWhile isSpace (drop 1 number))
      | otherwise = (1, number)
    base = case unsigned of
      '0' : c : _ | c == 'x' || c == 'X' -> 16 | c == 'o' || c == 'O' -> 8
      _ -> 10 :: Int
    digits = drop (if base == 10 then 0 else 2) unsigned
    isOfBase c = isHexDigit c && digitToInt c < base

instance Read Integer where readMaybe = readWhole
instance Read Int where readMaybe = readWhole
instance Read Int8 where readMaybe = readWhole
instance Read Int16 where readMaybe = readWhole
instance Read Int32 where readMaybe = readWhole
instance Read Word where readMaybe = readWhole
instance Read Word8 where readMaybe = readWhole
instance Read Word16 where readMaybe = readWhole
instance Read Word32 where readMaybe = readWhole
