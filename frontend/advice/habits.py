"""Habits from other languages that the parser stops at, told from the line around the error."""

import re
from collections.abc import Callable

from ...lang.source import Span
from . import phrase_book
from .notation import subscript_advice

_REACH = 200  # characters on each side of the error
_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|--\s.*')
_DEF = re.compile(r"^ *def +\w+ *\([^\n=]*\)[^\n=]*:", re.MULTILINE)
_NAME = r"[^\W\d][\w']*"
_MODULES = {name.lower(): name for name in ("Stats", "LinAlg", "FFT", "NN", "Random", "Diff")}
_NO_PYTHON = "Arr does not use Python's modules: the array functions need no import, and no prefix"
_NO_LOOPS = "a loop is a `map`, a fold such as `foldl'`, or a comprehension: `[2 * x | x <- xs]`"
_MEMBERSHIP = "to test for an element, write ``x `elem` xs`` or ``x `notElem` xs``"
_AXIS = "arguments have no names: write `sumAxis 0 m` and its kin, or `map f m` for each row"

# The first that fits is given. `§` marks where the parser stopped.
_HABITS: list[tuple[str, str | Callable[[re.Match[str]], str | None]]] = [
    (r"(^|\s)§?#(\s.*|\w.*)?(§|$)|^\s*§?(//|/\*)", "a comment starts with `--`"),
    (r"^\s*from\s+([A-Z][\w.]*)\s+§?import\s+(.*)", lambda m: f"write `import {m[1]} ({m[2]})`"),
    (
        r"^\s*§?import\s+(stats|linalg|fft|nn|random|diff)\s*$",
        lambda m: f"a module's name starts with a capital: `import {_MODULES[m[1]]}`",
    ),
    (r"^\s*(§?import\s+§?[a-z]|from\s+\S+\s+§?import\b)", _NO_PYTHON),
    (r"\blambda\b[^:]*:", "write a lambda as `\\x -> x + 1`"),
    (r"\\[\w\s]*§=>|\(\s*\w+(\s+\w+)*\s*§->", "write a lambda as `\\x -> x + 1`"),
    (r"<-.*,\s*if\b(?!.*\bthen\b).*§\]", "a condition needs no `if`: `[x | x <- xs, x > 0]`"),
    (r"\belif\b", "write `else if`, or use guards"),
    (
        r"\[.*(\bfor\b.*\b|\|(?!.*\blet\b).*§)in\b",
        "a comprehension reads `[2 * x | x <- xs, x > 0]`",
    ),
    (r"^\s*(for\b.*\bin\b|while\b).*:", _NO_LOOPS),
    (r"§?\bwhere\s*§?\(", lambda _: phrase_book.translation("where")),
    (r"§if\b(?!.*\bthen\b).*\belse\b", "write `if condition then a else b`"),
    (r"\|\s*§else\b", "the last guard is `otherwise`"),
    (r"\bnot\s+§in\b|^(?!.*\blet\b).*\S\s+§in\s+[\w\[]+\s*(\)|then\b|$)", _MEMBERSHIP),
    (r"[(,]\s*(axis|dim)\s*§=", _AXIS),
    (r"\w\(.*\b\w+\s*§=", "arguments go by position, with spaces between them: `f a b`"),
    (rf"\[[^][]*\]\s*§=|{_NAME}\s*!\s*\S+\s*§=", "nothing is assigned to: write `update i x xs`"),
    (r"\w\s*§?[-+*]=\s", lambda _: phrase_book.translation("+=")),
    (
        rf"(?:({_NAME})|[])])\[([^][]*§[^][]*)\]",
        lambda m: subscript_advice(m[1] or "xs", m[2].replace("§", "")),
    ),
    (rf"^\s*{_NAME}\s*:\s.*§", "a signature has two colons: `f :: Int -> Int`"),
    (r"§\.\d|(?<![\w.])\d+\.\s*§", "a number has digits on both sides of its point: `0.5`, `2.0`"),
    (r"\b(and|or)\b.*§[<>=/]", "join conditions with `&&` and `||`"),
    (r"\b(data|type|newtype)\s+§[a-z]", "the name of a type starts with a capital"),
    (r"^\s+\w+\s*§=", "to name a value, write `let y = ... in ...`, or put it after `where`"),
]


def habit_at(span: Span) -> str | None:
    text = span.source.text
    before = text[max(0, span.start - _REACH) : span.start].rpartition("\n")[2]
    after = text[span.start : span.start + _REACH].partition("\n")[0]
    line = _TEXT.sub('""', f"{before}§{after}")
    if _DEF.search(text, max(0, span.start - 10 * _REACH), span.start + len(after)):
        return "write `f x y = x + y`, without `def`, commas or `return`"
    for pattern, advice in _HABITS:
        if found := re.search(pattern, line):
            return advice if isinstance(advice, str) else advice(found)
    return None
