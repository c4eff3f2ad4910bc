"""The Haskell that Arr lacks, and what to write instead."""

from ..lang.diagnostics import CompileError, compile_error
from ..lang.source import Span

RESULT_CHANGING_EXTENSIONS = frozenset({
    "CPP", "HexFloatLiterals", "LexicalNegation", "MonomorphismRestriction", "NegativeLiterals",
    "NoBangPatterns", "NoBinaryLiterals", "NoNumericUnderscores", "NumDecimals", "OverloadedLists",
    "OverloadedRecordDot", "RebindableSyntax", "Strict",
})  # fmt: skip

# By key: what Arr has none of, and the advice.
_FEATURES = {
    "class": (
        "`class` declarations",
        "pass the operations as arguments, or as a record of functions",
    ),
    "instance": (
        "`instance` declarations",
        "write `deriving (Eq, Ord)` on the record, or define an ordinary function",
    ),
    "do": (
        "`do` notation",
        "use `let` for steps, a comprehension for lists, and `main = print (a, b)` for results",
    ),
    "default": (
        "`default` declarations",
        "numbers default to `Int`, then `Double`; annotate others",
    ),
    "sum type": (
        "sum types",
        "use a record with one constructor, and a `Bool` or `Int` field to tell the cases apart",
    ),
    "recursive type": ("recursive types", "keep the nodes in an array, and link them by index"),
    "Char": ("`Char` type", "use the character's code as a `Word8` or an `Int`"),
    "String": (
        "`String` values",
        'a string can only follow `error`, as in `error "text"`; hold text as `[Word8]`',
    ),
    "lazy pattern": ("lazy patterns", "bind the pattern with `let`, which is lazy already"),
    "lambda case": ("`\\case`", "write `\\x -> case x of ...`"),
    "multi-way if": (
        "multi-way `if`",
        "write `if a then x else if b then y else z`, or use guards",
    ),
    "record wildcard": ("record wildcards", "name each field: `P { x = a, y = b }`"),
    "field pun": ("field puns", "give the field a value or a pattern: `P { x = x }`"),
    "infix constructor": ("operators as constructors", "name it, as in `data P = P Int Int`"),
    "tuple section": ("tuple sections", "write a lambda, as in `\\y -> (x, y)`"),
    "forall": ("explicit `forall`", "leave it out: a signature's variables are quantified anyway"),
    "type constructor variable": (
        "type variables that take arguments",
        "write the array type itself, as in `[a]`",
    ),
}

# Names from Haskell's libraries and from Python, by the advice that they share.
_NAMES = {
    "Maybe Just Nothing maybe fromMaybe fromJust isJust isNothing catMaybes mapMaybe listToMaybe": (
        "instead of a `Maybe`, return a pair with a `Bool`, or take a default value"
    ),
    "Either Left Right either": "instead of an `Either`, return a tuple with a `Bool`",
    "Ordering LT EQ GT compare comparing": "use `<`, `==` and `>`, or `sortOn`",
    "Integer Natural": "use `Int`, which has 64 bits and wraps",
    "Rational Ratio toRational fromRational": "use `Double`, and `realToFrac` to convert",
    "%": "a remainder is ``a `mod` b``; for a ratio, divide `Double`s with `/`",
    "toInteger fromInteger toEnum": "use `fromIntegral`",
    "Char ord chr": "use character codes as `Word8` or `Int`",
    "String show read words unwords lines unlines": "there are no strings: return the value itself",
    "IO print putStr putStrLn getLine return pure mapM mapM_ forM forM_ when >> >>=": (
        "programs are pure: the only output is `main = print e`, where `e` may be a tuple"
    ),
    "Functor Foldable Traversable Applicative Monad Monoid Semigroup": "use an array type, `[a]`",
    "CInt CUInt CLong CSize CFloat CDouble": "use `Int32`, `Word32`, `Int`, `Float` or `Double`",
    "undefined": 'write `error "undefined"`',
    "fmap <$>": "use `map`",
    "<> mappend": "use `++`",
    "mconcat": "use `concat`",
    "foldMap": "use `reduce` after `map`",
    "!=": "inequality is written `/=`",
    "lookup find": "use `filter`, and test the result with `null` before taking its `head`",
    "findIndex elemIndex elemIndices": "use `findIndices`",
    "sortBy": "use `sortOn`",
    "Down": "write `sortOn negate`, or `reverse` the sorted array",
    "maximumBy": "write `xs ! argmax (map f xs)`",
    "minimumBy": "write `xs ! argmin (map f xs)`",
    "nub": "write `[x | (i, x) <- zip [0 ..] xs, not (elem x (take i xs))]`",
    "group groupBy inits tails subsequences permutations": (
        "its rows would differ in length; use `windows`, `chunksOf`, or `take` and `drop`"
    ),
    "unfoldr": "use `iterate` with `take` or `takeWhile`",
    "mapAccumR": "use `mapAccumL` on the reversed array",
    "intersperse intercalate": "use `concatMap`, then `drop` the first separator",
    "insert": "write `takeWhile (< x) xs ++ x : dropWhile (< x) xs`",
    "delete union intersect \\\\": "use `filter` with `elem`",
    "isPrefixOf isSuffixOf isInfixOf": "compare with `take`, `drop` or `windows`",
    "genericLength": "write `fromIntegral (length xs)`",
    "uncons": "match the pattern `x : xs`",
    "singleton": "write `[x]`",
    "zip5 zipWith5 unzip4": "use `generate` or `map` with `!`",
    "properFraction": "write `(truncate x, x - fromIntegral (truncate x))`",
    "shift unsafeShiftL unsafeShiftR": "use `shiftL` or `shiftR`",
    "rotate": "use `rotateL` or `rotateR`",
    "bit setBit clearBit complementBit": "combine `shiftL 1 i` with `.|.`, `.&.` or `xor`",
    "mkPolar": "write `(r :+ 0) * cis theta`",
    "polar": "write `(magnitude z, phase z)`",
    "fix": "define a local function that calls itself last",
    "asTypeOf": "write a type annotation",
    "lambda": "write `\\x -> e`",
    "np numpy": "the array functions are in the Prelude, and need no prefix",
    "arange range": "write `iota n` or `[a .. b]`",
    "len": "use `length`",
    "prod": "use `product`",
    "clip": "write `clamp (low, high) x`",
    "concatenate hstack vstack": "use `++`, `concat` or `concatAxis`",
    "argwhere nonzero flatnonzero": "use `findIndices`",
    "std": "write `sqrt (mean ((xs - mean xs) ^ 2))`",
}
_ADVICE = {name: advice for names, advice in _NAMES.items() for name in names.split()}


def lacks(feature: str, span: Span) -> CompileError:
    what, advice = _FEATURES[feature]
    return compile_error("Unsupported", f"Arr has no {what}", span, advice)


def lacks_name(name: str, span: Span) -> CompileError | None:
    """The error for `name`, if it is one that a Haskell programmer may expect."""
    if name not in _ADVICE:
        return None
    return compile_error("Unsupported", f"Arr has no `{name}`", span, _ADVICE[name])
