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

# Names from Haskell's libraries and from Python, by the advice that they share.
_NAMES = {
    "Natural": "use `Integer`, which is an error where it does not fit in 64 bits",
    "Ratio %": "a remainder is ``a `mod` b``; for a ratio, declare a type with a `Num` instance",
    "IO print putStr putStrLn getLine getContents interact readFile printf": (
        "programs are pure: the only output is `main = print e`, where `e` may be a tuple"
    ),
    "CInt CUInt CLong CSize CFloat CDouble": "use `Int32`, `Word32`, `Int`, `Float` or `Double`",
    "!=": "inequality is written `/=`",
    "fix": "define a local function that calls itself",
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
