"""What to say when the parser meets a token that it cannot take."""

import re
from collections.abc import Callable
from dataclasses import replace

from ...lang.diagnostics import CompileError, Diagnostic
from ..advice.habits import habit_at
from ..unsupported import lacks
from .lexer import END, Token, syntax_error

_CLOSER = {"(": ")", "[": "]", "{": "}"}

# What may come next, and the advice if it is missing. The first that the parser accepts is named.
_EXPECTATIONS = (
    ("then", "`then`", "write `if condition then a else b`"),
    ("else", "`else`", "an `if` is an expression, so it always needs an `else`"),
    ("of", "`of`", "write `case value of pattern -> result`"),
    ("in", "`in`", "write `let name = value in result`"),
    ("=", "`=`", "a definition reads `name arguments = result`"),
    ("->", "`->`", None),
)

_HABITS = {
    "=": "to compare, write `==`; to start a definition, line it up with those around it",
    "\\": "a lambda that is an argument needs parentheses: `map (\\x -> x + 1) xs`",
    "if": "an `if` that is an argument needs parentheses",
    "let": "a `let` that is an argument needs parentheses; at the top level, leave `let` out",
    "case": "a `case` that is an argument needs parentheses",
    "do": "a `do` that is an argument needs parentheses, or a `$` before it",
    "where": "`where` follows a definition or a `case` alternative; in an expression, use `let`",
    "import": "imports come first, each at the left margin",
}


def unexpected(
    token: Token,
    previous: Token | None,
    bracket: Token | None,
    accepts: Callable[[str], bool],
    by_layout: bool,
) -> CompileError:
    """`bracket` is the innermost open one; `by_layout`, whether indentation ended something."""
    error = _unexpected(token, previous, bracket, accepts, by_layout)
    span = error.diagnostic.span
    habit = span and error.code == "SyntaxError" and habit_at(span)
    return CompileError(replace(error.diagnostic, hint=habit)) if habit else error


def _unexpected(
    token: Token,
    previous: Token | None,
    bracket: Token | None,
    accepts: Callable[[str], bool],
    by_layout: bool,
) -> CompileError:
    hint: str | None
    if token.kind == "NUMBERS":
        token = replace(token, kind="[", text="[")
    if re.compile(r"default\b|deriving\s+instance\b").match(
        token.span.source.text, token.span.start
    ):
        return lacks(token.kind, token.span)
    if bracket and accepts(_CLOSER[bracket.kind]):
        if by_layout or token.kind == END:
            hint = f"add `{_CLOSER[bracket.kind]}`, or indent the lines that continue it"
            return syntax_error(f"this `{bracket.kind}` is never closed", bracket.span, hint)
        if token.kind in _CLOSER.values():
            message = f"expected `{_CLOSER[bracket.kind]}`, but found `{token.text}`"
            note = (bracket.span, "to close this bracket")
            return CompileError(Diagnostic("SyntaxError", message, token.span, related=(note,)))
    if not bracket and token.kind in _CLOSER.values():
        return syntax_error(f"this `{token.text}` closes nothing", token.span)

    expected, hint = _expectation(accepts, bracket)
    if token.kind == END:
        message = f"expected {expected or 'more'}, but the text ends here"
        return syntax_error(message, token.span, hint)
    if by_layout and previous:
        message = f"expected {expected or 'more'} after `{previous.text}`"
        indent = f"if line {token.span.line} continues this one, indent it further"
        return syntax_error(message, previous.span, hint or indent)
    if token.kind in ("type", "data", "module", "newtype", "foreign", "infix", "class", "instance"):
        hint = f"`{token.text}` is a keyword, so it cannot be a name"
    hint = _HABITS.get(token.kind, hint)
    if token.kind == "=" and expected == "`where`":  # after a whole lone expression
        expected = ""
        hint = (
            "to compare, write `==`; to name a value in an expression, write `let a = ... in ...`"
        )
    if expected:
        return syntax_error(f"expected {expected}, but found `{token.text}`", token.span, hint)
    if token.starts_line and not hint:
        hint = "every declaration starts in the same column as the first"
    return syntax_error(f"`{token.text}` cannot appear here", token.span, hint)


def _expectation(accepts: Callable[[str], bool], bracket: Token | None) -> tuple[str, str | None]:
    if accepts("_CLOSE"):
        return "", None
    if bracket and accepts(_CLOSER[bracket.kind]):
        return f"`{_CLOSER[bracket.kind]}`", None
    for kind, description, hint in _EXPECTATIONS:
        if accepts(kind):
            return description, hint
    if accepts("if"):
        return "an expression", None
    if accepts("STRING") and accepts("["):
        return "a pattern", None
    if accepts("["):
        return "a type", None
    if accepts("VARID"):
        return "a name", None
    if accepts("CONID"):
        return "a capitalised name", None
    return next((f"`{kind}`" for kind in ("::", "where", ")") if accepts(kind)), ""), None
