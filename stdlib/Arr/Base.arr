-- Functions, truth values and the methods of the built-in classes.
--
-- A method's `prim` name is looked up with the type that it is used at: `exp` at `Double` is
-- `Math.expDouble`, and `*` at `Complex a` is `Arr.Complex.mulComplex`.
module Arr.Base where

infixr 9 .
infixr 8 ^, ^^, **
infixl 8 `shiftL`, `shiftR`, `rotateL`, `rotateR`
infixl 7 *, /, `quot`, `rem`, `div`, `mod`, .&.
infixl 6 +, -, `xor`
infixl 5 .|.
infix 4 ==, /=, <, <=, >, >=
infixr 3 &&
infixr 2 ||
infixl 1 &
infixr 0 $, $!, `seq`
infixl 0 `on`

---- For the library alone

-- `require condition message values x` is `x`, or an error. The message is "Code: text | hint",
-- with a `{}` for each value.
foreign import prim "require" require :: Bool -> Message -> [Int] -> a -> a

-- From a real number or a Bool to any number, or from a complex type to itself. Wraps, saturates or
-- rounds to nearest even.
foreign import prim "convert" convert :: a -> b

-- The same bits as another type of the same width.
foreign import prim "bitcast" bitcast :: a -> b

-- `a * b + c`, in one rounding where the machine has an instruction for it, else in two.
foreign import prim "mulAdd" mulAdd :: Num a => a -> a -> a -> a

-- Division and shifts without their checks. A shift's count is taken modulo the width.
foreign import prim "quot" rawQuot :: Integral a => a -> a -> a
foreign import prim "div" rawDiv :: Integral a => a -> a -> a
foreign import prim "rem" rawRem :: Integral a => a -> a -> a
foreign import prim "shl" rawShiftL :: Bits a => a -> a -> a
foreign import prim "shr" rawShiftR :: Bits a => a -> a -> a

-- The units of `max` and `min`.
foreign import prim "lowest" lowest :: Ord a => a
foreign import prim "highest" highest :: Ord a => a

-- Whether the elements' type has those two. An array has not, nor a type with its own instance.
foreign import prim "hasLimits" hasLimits :: [a] -> Bool

-- The second argument's sign on the first.
foreign import prim "copySign" copySign :: RealFloat a => a -> a -> a

-- `x ^ n` and `1 / x ^ n`.
foreign import prim "power" power :: Num a => a -> Word64 -> a
foreign import prim "inversePower" inversePower :: Fractional a => a -> Word64 -> a

-- `withRule f rule` is `f`, whose derivative is `rule x (f x) dx`. `f` may have no other variable.
foreign import prim "withRule" withRule :: (a -> b) -> (a -> b -> a -> b) -> a -> b

-- `compiledOnce name f` is `f`, as one procedure for all its uses at a type, except under a
-- derivative and on a target without calls. It needs its whole argument, but may run before the
-- checks on a number in that. `f` may have no other variable, and can fail only for want of memory.
foreign import prim "compiledOnce" compiledOnce :: Message -> (a -> b) -> a -> b

-- Whether the target has procedures, as a GPU has not. It is known at compile time.
foreign import prim "canCall" canCall :: () -> Bool

-- `selfAdjoint name f` is such an `f` that is linear, with a symmetric matrix, on nothing but
-- floats. A derivative in either mode applies it to the change, and never looks inside.
foreign import prim "selfAdjoint" selfAdjoint :: Message -> (a -> a) -> a -> a

-- `withPullback name f back` is an `f` with no other variable, on `Float`s or `Double`s beside
-- integers. Reverse mode does not look inside, but takes the argument's adjoint from `back x dy`.
foreign import prim "withPullback" withPullback :: Message -> (a -> b) -> (a -> b -> a) -> a -> b

-- The first argument if it has the type of the second, and else the second.
foreign import prim "atItsType" atItsType :: b -> a -> a

-- What literals call.
fromCode :: Word32 -> Char
fromCode = Char

foreign import prim "asNewtype" fromCodes :: [Word32] -> [Char]

---- Types

-- A value, or none.
data Maybe a = Nothing | Just a deriving (Eq, Ord)

-- A value of one of two types. By custom, `Left` has an error and `Right` a result.
data Either a b = Left a | Right b deriving (Eq, Ord)

-- How two values compare.
data Ordering = LT | EQ | GT deriving (Eq, Ord, Enum, Bounded)

-- A Unicode code point.
newtype Char = Char Word32 deriving (Eq, Ord)

-- A string is an array of characters.
type String = [Char]

---- Functions

-- Its argument.
id :: a -> a
id x = x

-- Its first argument.
const :: a -> b -> a
const x _ = x

-- A function with its two arguments exchanged.
flip :: (a -> b -> c) -> b -> a -> c
flip f x y = f y x

-- Composition: `(f . g) x` is `f (g x)`.
(.) :: (b -> c) -> (a -> b) -> a -> c
(.) f g x = f (g x)

-- Application, at the lowest precedence.
($) :: (a -> b) -> a -> b
f $ x = f x

-- Application that evaluates the argument first.
($!) :: (a -> b) -> a -> b
f $! x = x `seq` f x

-- Application, with the argument first.
(&) :: a -> (a -> b) -> b
x & f = f x

-- `on op f x y` is `op (f x) (f y)`.
on :: (b -> b -> c) -> (a -> b) -> a -> a -> c
on op f x y = op (f x) (f y)

-- The first of a pair.
fst :: (a, b) -> a
fst (a, _) = a

-- The second of a pair.
snd :: (a, b) -> b
snd (_, b) = b

-- A pair the other way round.
swap :: (a, b) -> (b, a)
swap (a, b) = (b, a)

-- A function on pairs as a function of two arguments.
curry :: ((a, b) -> c) -> a -> b -> c
curry f a b = f (a, b)

-- A function of two arguments as a function on pairs.
uncurry :: (a -> b -> c) -> (a, b) -> c
uncurry f pair = f (fst pair) (snd pair)

-- Applies `f` until `done` holds.
until :: (a -> Bool) -> (a -> a) -> a -> a
until done f x = if done x then x else until done f (f x)

-- Evaluates the first argument, then gives the second.
foreign import prim "seq" seq :: a -> b -> b

-- Stops the program with a message, which may show values: `error ("no root of " ++ show x)`.
foreign import prim "error" error :: Message -> a

foreign import prim "error" errorOfString :: String -> a

-- Stops the program.
undefined :: a
undefined = error "undefined"

-- The first argument, at the type of the second.
asTypeOf :: a -> a -> a
asTypeOf = const

-- Builds its argument in memory, which opts out of fusion.
foreign import prim "materialize" materialize :: a -> a

-- Its argument, which must need no intermediate array: otherwise compilation stops.
foreign import prim "fused" fused :: a -> a

---- Truth and order

-- True, for the last guard.
otherwise :: Bool
otherwise = True

-- The other truth value.
not :: Bool -> Bool
not = complement

-- And. The right side runs only if the left holds.
(&&) :: Bool -> Bool -> Bool
a && b = if a then b else False

-- Or. The right side runs only if the left does not hold.
(||) :: Bool -> Bool -> Bool
a || b = if a then True else b

-- Equal. Arrays of different lengths are not.
foreign import prim "eq" (==) :: Eq a => a -> a -> Bool

-- Not equal.
(/=) :: Eq a => a -> a -> Bool
a /= b = not (a == b)

-- Which of two values comes first.
compare :: Ord a => a -> a -> Ordering
compare a b = if a < b then LT else if tied a b then EQ else GT

foreign import prim "tied" tied :: Ord a => a -> a -> Bool

-- Less than. Tuples and records compare field by field, and arrays as words in a dictionary do.
foreign import prim "lt" (<) :: Ord a => a -> a -> Bool

-- At most.
foreign import prim "le" (<=) :: Ord a => a -> a -> Bool

-- Greater than.
(>) :: Ord a => a -> a -> Bool
a > b = b < a

-- At least.
(>=) :: Ord a => a -> a -> Bool
a >= b = b <= a

-- The smaller of two values, or NaN if either is.
foreign import prim "min" min :: Ord a => a -> a -> a

-- The larger of two values, or NaN if either is.
foreign import prim "max" max :: Ord a => a -> a -> a

-- The nearest value between two limits.
clamp :: Ord a => (a, a) -> a -> a
clamp (low, high) x = min high (max x low)

-- The least value of a type.
foreign import prim "minBound" minBound :: Bounded a => a

-- The greatest value of a type.
foreign import prim "maxBound" maxBound :: Bounded a => a

---- Arithmetic

-- Addition. Integers wrap; arrays add element by element.
foreign import prim "add" (+) :: Num a => a -> a -> a

-- Subtraction.
foreign import prim "sub" (-) :: Num a => a -> a -> a

-- Multiplication, of arrays element by element.
foreign import prim "mul" (*) :: Num a => a -> a -> a

-- The opposite number.
foreign import prim "neg" negate :: Num a => a -> a

-- The absolute value.
foreign import prim "abs" abs :: Num a => a -> a

-- The sign: -1, 0 or 1.
foreign import prim "signum" signum :: Num a => a -> a

-- `subtract a b` is `b - a`.
subtract :: Num a => a -> a -> a
subtract a b = b - a

-- Division.
foreign import prim "fdiv" (/) :: Fractional a => a -> a -> a

-- One over a number.
recip :: Fractional a => a -> a
recip x = 1 / x

-- A power with a whole exponent that is not negative.
(^) :: (Num a, Integral b) => a -> b -> a
x ^ n = require (n >= 0) "NegativeExponent: the exponent {} is negative | use ^^ or **" [convert n]
  (power x (convert n))

-- A power with any whole exponent.
(^^) :: (Fractional a, Integral b) => a -> b -> a
x ^^ n = if n >= 0 then x ^ n else inversePower x (convert (negate (convert n :: Int)))

---- Whole numbers

nonZero :: Integral a => a -> b -> b
nonZero divisor = require (divisor /= 0) "DivideByZero: division by zero" []

-- The divisor has a test of its own, since a loop's is often the same for all its elements.
divisible :: Integral a => a -> a -> b -> b
divisible a b = nonZero b . seq (b >= 0 || b /= -1 || fits)
  where fits = require (a /= lowest) "Overflow: {} divided by -1 overflows" [convert a] True

-- The quotient, rounded towards zero.
quot :: Integral a => a -> a -> a
quot a b = divisible a b (rawQuot a b)

-- The remainder of `quot`, with the sign of the dividend.
rem :: Integral a => a -> a -> a
rem a b = nonZero b (rawRem a b)

-- The quotient, rounded down.
div :: Integral a => a -> a -> a
div a b = divisible a b (rawDiv a b)

-- The remainder of `div`, with the sign of the divisor.
mod :: Integral a => a -> a -> a
mod a b = r + (if (if b < 0 then r > 0 else r < 0) then b else 0)
  where r = rem a b

-- `quot` and `rem` together.
quotRem :: Integral a => a -> a -> (a, a)
quotRem a b = (quot a b, rem a b)

-- `div` and `mod` together.
divMod :: Integral a => a -> a -> (a, a)
divMod a b = (div a b, mod a b)

-- Whether 2 divides the number.
even :: Integral a => a -> Bool
even n = rawRem n 2 == 0

-- Whether 2 does not divide the number.
odd :: Integral a => a -> Bool
odd = not . even

-- The greatest common divisor.
gcd :: Integral a => a -> a -> a
gcd x y = go (abs x) (abs y)
  where go a b = if b == 0 then a else go b (rawRem a b)

-- The least common multiple.
lcm :: Integral a => a -> a -> a
lcm x y = if y == 0 || x == 0 then 0 else abs (x `quot` gcd x y * y)

---- Conversions

-- A whole number as any other number.
foreign import prim "convert" fromIntegral :: (Integral a, Num b) => a -> b

-- A real number at another precision.
foreign import prim "convert" realToFrac :: (Real a, Fractional b) => a -> b

-- The whole number towards zero. It saturates, and NaN gives 0.
foreign import prim "convert" truncate :: (RealFrac a, Integral b) => a -> b

-- The nearest whole number, or the even one of two.
round :: (RealFrac a, Integral b) => a -> b
round = truncate . fround

-- The whole number below.
floor :: (RealFrac a, Integral b) => a -> b
floor = truncate . ffloor

-- The whole number above.
ceiling :: (RealFrac a, Integral b) => a -> b
ceiling = truncate . fceil

-- `round`, staying in floating point.
foreign import prim "fround" fround :: RealFrac a => a -> a

-- `floor`, staying in floating point.
foreign import prim "ffloor" ffloor :: RealFrac a => a -> a

-- `ceiling`, staying in floating point.
foreign import prim "fceil" fceil :: RealFrac a => a -> a

-- The bits of a Float.
foreign import prim "bitcast" castFloatToWord32 :: Float -> Word32

-- The Float with these bits.
foreign import prim "bitcast" castWord32ToFloat :: Word32 -> Float

-- The bits of a Double.
foreign import prim "bitcast" castDoubleToWord64 :: Double -> Word64

-- The Double with these bits.
foreign import prim "bitcast" castWord64ToDouble :: Word64 -> Double

---- Floating point

-- Positive infinity.
infinity :: Floating a => a
infinity = convert (1 / 0 :: Double)

-- Not a number.
nan :: Floating a => a
nan = convert (castWord64ToDouble 0x7ff8000000000000)

-- Whether the value is not a number.
isNaN :: RealFloat a => a -> Bool
isNaN x = x /= x

-- Whether the value is either infinity.
isInfinite :: RealFloat a => a -> Bool
isInfinite x = abs x == infinity

-- `a * b + c`, rounded once.
foreign import prim "fma" fma :: Floating a => a -> a -> a -> a

-- The ratio of a circle's circumference to its diameter.
pi :: Floating a => a
pi = 3.14159265358979323846264338327950288

-- The square root, correctly rounded.
foreign import prim "sqrt" sqrt :: Floating a => a -> a

-- One over the square root.
foreign import prim "rsqrt" rsqrt :: Floating a => a -> a

-- A power with any exponent.
foreign import prim "pow" (**) :: Floating a => a -> a -> a

-- `logBase b x` is `log x / log b`.
foreign import prim "logBase" logBase :: Floating a => a -> a -> a

-- The exponential function.
foreign import prim "exp" exp :: Floating a => a -> a

-- `exp x - 1`, accurate near zero.
foreign import prim "expm1" expm1 :: Floating a => a -> a

-- The natural logarithm.
foreign import prim "log" log :: Floating a => a -> a

-- `log (1 + x)`, accurate near zero.
foreign import prim "log1p" log1p :: Floating a => a -> a

-- The logarithm to base 2.
foreign import prim "log2" log2 :: Floating a => a -> a

-- The sine of an angle in radians.
foreign import prim "sin" sin :: Floating a => a -> a

-- The cosine.
foreign import prim "cos" cos :: Floating a => a -> a

-- The tangent.
foreign import prim "tan" tan :: Floating a => a -> a

-- The inverse sine.
foreign import prim "asin" asin :: Floating a => a -> a

-- The inverse cosine.
foreign import prim "acos" acos :: Floating a => a -> a

-- The inverse tangent.
foreign import prim "atan" atan :: Floating a => a -> a

-- `atan2 y x` is the angle of the point (x, y).
foreign import prim "atan2" atan2 :: RealFloat a => a -> a -> a

-- The hyperbolic sine.
foreign import prim "sinh" sinh :: Floating a => a -> a

-- The hyperbolic cosine.
foreign import prim "cosh" cosh :: Floating a => a -> a

-- The hyperbolic tangent.
foreign import prim "tanh" tanh :: Floating a => a -> a

-- The inverse hyperbolic sine.
foreign import prim "asinh" asinh :: Floating a => a -> a

-- The inverse hyperbolic cosine.
foreign import prim "acosh" acosh :: Floating a => a -> a

-- The inverse hyperbolic tangent.
foreign import prim "atanh" atanh :: Floating a => a -> a

-- The error function of a real number.
foreign import prim "erf" erf :: Floating a => a -> a

-- `1 - erf x`, accurate for large `x`.
foreign import prim "erfc" erfc :: Floating a => a -> a

-- `sqrt (x * x + y * y)`, without overflow on the way.
foreign import prim "hypot" hypot :: Floating a => a -> a -> a

---- Bits

-- Bitwise and.
foreign import prim "and" (.&.) :: Bits a => a -> a -> a

-- Bitwise or.
foreign import prim "or" (.|.) :: Bits a => a -> a -> a

-- Bitwise exclusive or.
foreign import prim "xor" xor :: Bits a => a -> a -> a

-- Every bit flipped.
foreign import prim "not" complement :: Bits a => a -> a

-- The number of bits in the argument's type.
foreign import prim "width" finiteBitSize :: Bits a => a -> Int

foreign import prim "popCount" rawPopCount :: Bits a => a -> a
foreign import prim "leadingZeros" rawLeadingZeros :: Bits a => a -> a
foreign import prim "trailingZeros" rawTrailingZeros :: Bits a => a -> a

-- The number of set bits.
popCount :: Bits a => a -> Int
popCount = convert . rawPopCount

-- The number of clear bits above the highest set one.
countLeadingZeros :: Bits a => a -> Int
countLeadingZeros = convert . rawLeadingZeros

-- The number of clear bits below the lowest set one.
countTrailingZeros :: Bits a => a -> Int
countTrailingZeros = convert . rawTrailingZeros

forwards :: Int -> a -> a
forwards count = require (count >= 0) "NegativeShift: the shift count {} is negative" [count]

-- Shifts left. By the width or more, the result is 0.
shiftL :: Bits a => a -> Int -> a
shiftL x k = forwards k (if k < finiteBitSize x then rawShiftL x (convert k) else xor x x)

-- Shifts right, keeping the sign of a signed type.
shiftR :: Bits a => a -> Int -> a
shiftR x k = forwards k (if k < width then rawShiftR x (convert k) else sign)
  where
    width = finiteBitSize x
    sign = convert (if (convert x :: Double) < 0 then -1 else 0 :: Int)

foreign import prim "rotl" rawRotateL :: Bits a => a -> a -> a

-- Rotates left.
rotateL :: Bits a => a -> Int -> a
rotateL x k = rawRotateL x (convert k)

-- Rotates right.
rotateR :: Bits a => a -> Int -> a
rotateR x k = rotateL x (negate k)

-- Whether bit `k` is set.
testBit :: Bits a => a -> Int -> Bool
testBit x k = x .&. shiftL (convert True) k /= xor x x
