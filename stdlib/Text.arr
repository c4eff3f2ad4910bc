-- Strings of different lengths in one array, as a table's column of names needs. See docs/files.md.
module Text (Text, pack, unpack) where

import Prelude

---- Text

-- A string without the `'\0'`s that fill it up to the longest in its array.
newtype Text = Text String

instance Eq Text where
  a == b = unpack a == unpack b

instance Ord Text where
  compare a b = compare (unpack a) (unpack b)

-- A string as a `Text`, to compare with others: `name row == pack "Ann"`.
pack :: String -> Text
pack = Text

-- The characters of a `Text`, up to its first `'\0'`.
unpack :: Text -> String
unpack (Text s) = takeWhile (/= '\0') s
