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
    "default": (
        "`default` declarations",
        "numbers default to `Int`, then `Double`; annotate others",
    ),
    "recursive type": ("recursive types", "keep the nodes in an array, and link them by index"),
    "deriving": ("standalone `deriving`", "put the clause on the type's own declaration"),
    "multi-parameter class": (
        "classes of several types",
        "give the class one variable, or pass the operations in a record",
    ),
    "instance for a variable": (
        "instances for every type at once",
        "write one for each type, or an ordinary function with a constraint",
    ),
}

# Names from Haskell's libraries, by the advice that they share.
_NAMES = {
    "Natural": "use `Integer`, which is an error where it does not fit in 64 bits",
    "Ratio %": "a remainder is ``a `mod` b``; for a ratio, declare a type with a `Num` instance",
    "IO print putStr putStrLn getLine getContents interact readFile printf": (
        "programs are pure: the only output is `main = print e`, where `e` may be a tuple; "
        "the REPL shows any expression's value"
    ),
    "CInt CUInt CLong CSize CFloat CDouble": "use `Int32`, `Word32`, `Int`, `Float` or `Double`",
    "fix": "define a local function that calls itself",
    "forever": "write the loop as a function that calls itself",
    "some many": "write the repetition as a function that calls itself",
    "NonEmpty :| sconcat": "use an array: `head` and `foldl1 (<>)` fail if it is empty",
    "Const Compose Alt Ap Arg": "declare it as a type of your own, with the instances you need",
    "State StateT runState evalState execState": (
        "pass the state as an argument; along an array, use `mapAccumL` or `foldl'`"
    ),
    "reads readsPrec readEither lex": "`readMaybe` reads a whole number that is the entire string",
    "showFFloat showEFloat showGFloat showFloat": (
        "floating-point numbers have no text form: return the number itself"
    ),
    "generalCategory isMark": "Arr has no Unicode tables: compare `ord c` with the codes you need",
    "bitSize bitSizeMaybe": "for a type of fixed width, use `finiteBitSize`",
    "toIntegralSized": "compare with the new type's limits, and then use `fromIntegral`",
}
_ADVICE = {name: advice for names, advice in _NAMES.items() for name in names.split()}

_MODULES = {
    "Data.Map Data.IntMap Data.HashMap": (
        "keep an array of pairs, with one for each key, and read it with `lookup`; "
        "for keys from 0 to n - 1, index an array, and change it with `update` or `//`"
    ),
    "Data.Set Data.IntSet Data.HashSet": (
        "`map head (group (sort xs))` has a set's elements in order, and `elem` tests for one; "
        "for members from 0 to n - 1, keep an array of `Bool`"
    ),
    "Data.Array Data.Vector Data.Sequence": (
        "every list is an array whose indices start at 0: "
        "use `!`, `//` and `generate`, and subtract any other lower bound"
    ),
    "Data.IORef Data.STRef Control.Monad.ST Control.Monad.State Control.Monad.Trans.State": (
        "carry the value as the state of `foldl'`, `mapAccumL` or a function that calls itself, "
        "in which `update` changes an array in place"
    ),
    "Numeric.LinearAlgebra Data.Matrix Linear": (
        "`matmul` and its kin need no import, and `import LinAlg` has solvers and factorisations"
    ),
    "Statistics": "the library's statistics come with `import Stats`",
    "System.Random": "random numbers come with `import Random`, whose functions take a seed",
    "Data.List.NonEmpty": "use an array: `head` and `foldl1` fail if it is empty",
    "Data.Text Data.ByteString": "use `String` or `[Word8]`, which are packed arrays",
}


def module_advice(module: str) -> str | None:
    """What to write without a module of Haskell's, or without one below it."""
    for names, advice in _MODULES.items():
        if any(f"{module}.".startswith(f"{name}.") for name in names.split()):
            return advice
    return None


def lacks(feature: str, span: Span) -> CompileError:
    what, advice = _FEATURES[feature]
    return compile_error("Unsupported", f"Arr has no {what}", span, advice)


def lacks_name(name: str, span: Span) -> CompileError | None:
    """The error for `name`, if it is one that a Haskell programmer may expect."""
    if name not in _ADVICE:
        return None
    return compile_error("Unsupported", f"Arr has no `{name}`", span, _ADVICE[name])
