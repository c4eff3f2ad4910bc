data Way = North | East | South | West deriving Enum
data Shape = Circle Double | Rect { w :: Double, h :: Double }

class Sized a where size :: a -> Double

instance Sized Shape where
  size (Circle r) = 3 * r * r
  size (Rect a b) = a * b

area :: Shape -> Double
area shape = size shape

turns :: Vector n Way -> Vector n Way
turns ways = map (\way -> toEnum (mod (fromEnum way + 1) 4)) ways

code :: Char -> Maybe Integer
code c = if c == '?' then Nothing else Just (toInteger (fromEnum c))

evens :: [Int]
evens = filter even [0 ..]
