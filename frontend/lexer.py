"""Text to tokens, by Haskell's lexical rules.

Spaces, comments and pragmas go. A keyword's or a punctuation mark's kind is its own text; the
other kinds are those that `grammar.lark` declares. A qualified name is one token, and so is a name
in backticks, which is an `OPERATOR`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ..lang.diagnostics import CompileError, compile_error
from ..lang.source import Source, Span
from .limits import MAX_DIGITS, limit_exceeded
from .unsupported import RESULT_CHANGING_EXTENSIONS, lacks

END = "$END"

RESERVED = frozenset({
    "case", "class", "data", "default", "deriving", "do", "else", "foreign", "if", "import", "in",
    "infix", "infixl", "infixr", "instance", "let", "module", "newtype", "of", "then", "type",
    "where", "..", "::", "=", "\\", "|", "<-", "->", "@", "=>",
})  # fmt: skip

_SYMBOL = r"[-!#$%&*+./<=>?@\\^|~:]"
_WORD = r"[^\W\d][\w']*"
_QUALIFIER = r"(?:[A-Z][\w']*\.)*"
_DIGITS = r"[0-9](?:_*[0-9])*"
_TOKEN = re.compile(
    rf"""
      (?P<space> \s+ | --+(?!{_SYMBOL}).* )
    | (?P<comment> \{{- )
    | (?P<punctuation> [][(),;{{}}] )
    | (?P<NUMBER> 0[xX](?:_*[0-9a-fA-F])+ | 0[oO](?:_*[0-7])+ | 0[bB](?:_*[01])+
                | {_DIGITS} (?:\.{_DIGITS})? (?:_*[eE][-+]?{_DIGITS})? )
    | (?P<symbol> {_QUALIFIER}{_SYMBOL}+ (?<![\w']\.) | \. )
    | (?P<word> {_QUALIFIER}{_WORD} )
    | (?P<backticks> `\ *{_QUALIFIER}{_WORD}\ *` )
    | (?P<STRING> "(?:[^"\\\n]|\\\s+\\|\\.)*" )
    | (?P<character> '(?:[^'\\\n]|\\.[^'\n]*)' )
    | (?P<tick> '\[ )
    | (?P<stray> . )
    """,
    re.VERBOSE,
)
_COMMENT_BRACKET = re.compile(r"\{-|-\}")
_LANGUAGE_PRAGMA = re.compile(r"\{-#\s*LANGUAGE\b", re.IGNORECASE)
_PREFIX_POSITION = re.compile(r"(?<![\w')\]}\"])[!~][\w(\[]")
_QUALIFIED = re.compile(rf"({_QUALIFIER})(.+)")
_ESCAPE = re.compile(r"\\(\s+\\|[0-9]{1,6}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", "&": ""}


@dataclass(slots=True, eq=False)
class Token:
    kind: str
    text: str
    span: Span
    starts_line: bool = False

    @property
    def indentation(self) -> int:
        """The column that the layout rule sees, with tab stops of 8."""
        if self.kind == END:
            return 0
        text, start = self.span.source.text, self.span.start
        return len(text[text.rfind("\n", 0, start) + 1 : start].expandtabs(8)) + 1


def syntax_error(message: str, span: Span, hint: str | None = None) -> CompileError:
    return compile_error("SyntaxError", message, span, hint)


def tokenize(source: Source) -> Iterator[Token]:
    """The tokens of `source`, and then `END`, just after the last of them."""
    position = last_end = 0
    starts_line = True
    while found := _TOKEN.match(source.text, position):
        group, text = found.lastgroup or "", found.group()
        start, position = found.span()
        if group == "space":
            starts_line = starts_line or "\n" in text
        elif group == "comment":
            position = _skip_comment(source, start)
        else:
            span = Span(source, start, position)
            yield Token(*_classify(group, text, span), span, starts_line)
            starts_line, last_end = False, position
    yield Token(END, "", Span(source, last_end, last_end), True)


def _classify(group: str, text: str, span: Span) -> tuple[str, str]:
    """A token's kind and text."""
    if group == "punctuation" or text in RESERVED:
        return text, text
    match group:
        case "word":
            return "CONID" if is_constructor(text) else "VARID", text
        case "symbol" if text in ("!", "~") and _PREFIX_POSITION.match(
            span.source.text, span.start
        ):
            if text == "~":
                raise lacks("lazy pattern", span)
            return "_BANG", text
        case "symbol":
            return "MINUS" if text == "-" else "OPERATOR", text
        case "backticks":
            return "OPERATOR", text.strip("` ")
        case "tick":
            return "[", text
        case "character":
            raise lacks("Char", span)
        case "stray" if text == '"':
            raise syntax_error("this string is not closed on its line", span)
        case "stray" if text == "`":
            raise syntax_error("a backtick must enclose one name", span, "as in x `div` 2")
        case "stray":
            raise syntax_error(f"the character {text!r} cannot appear here", span)
    return group, text


def _skip_comment(source: Source, start: int) -> int:
    depth = 0
    for bracket in _COMMENT_BRACKET.finditer(source.text, start):
        depth += 1 if bracket.group() == "{-" else -1
        if depth == 0:
            _check_pragma(Span(source, start, bracket.end()))
            return bracket.end()
    raise syntax_error(
        "this comment is never closed",
        Span(source, start, start + 2),
        "comments nest, so each `{-` needs its own `-}`",
    )


def _check_pragma(comment: Span) -> None:
    if _LANGUAGE_PRAGMA.match(comment.text):
        for extension in re.findall(r"\w+", comment.text):
            if extension in RESULT_CHANGING_EXTENSIONS:
                message = f"Arr lacks the extension {extension}, and ignoring it may change results"
                raise compile_error("Unsupported", message, comment, "remove it from the pragma")


def split_qualifier(name: str) -> tuple[str, str]:
    """`Data.List.sum` as `Data.List` and `sum`."""
    found = _QUALIFIED.fullmatch(name) if "." in name else None
    return (found[1].removesuffix("."), found[2]) if found else ("", name)


def is_constructor(name: str) -> bool:
    first = split_qualifier(name)[1][0]
    return first.isupper() or first == ":"


def number_value(token: Token) -> int | Fraction:
    """An `int` for an integer literal, and a `Fraction` for one with a point or an exponent."""
    text = token.text.replace("_", "").lower()
    if len(text) > MAX_DIGITS:
        raise limit_exceeded(f"this number has more than {MAX_DIGITS:,} digits", token.span)
    if text.isdigit():
        return int(text)
    if text.startswith(("0x", "0o", "0b")):
        return int(text, 0)
    mantissa, _, written_exponent = text.partition("e")
    whole, _, decimals = mantissa.partition(".")
    # Further out, every floating-point type has already reached infinity or zero.
    reach = len(text) + 400
    exponent = max(-reach, min(reach, int(written_exponent or 0))) - len(decimals)
    return Fraction(int(whole + decimals) * 10 ** max(exponent, 0), 10 ** max(-exponent, 0))


def string_value(token: Token) -> str:
    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        if code.isascii() and code.isdigit():
            return chr(int(code))
        if code[0].isspace():
            return ""
        if code not in _ESCAPED:
            raise syntax_error(f"this string has an unknown escape, `\\{code}`", token.span)
        return _ESCAPED[code]

    return _ESCAPE.sub(unescape, token.text[1:-1])
