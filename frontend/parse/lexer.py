"""Text to tokens, by Haskell's lexical rules.

Spaces, comments and pragmas go. A keyword's or a punctuation mark's kind is its own text; the
other kinds are those that `grammar.lark` declares. A qualified name is one token, and so is a name
in backticks, which is an `OPERATOR`. So is a long literal of plain numbers on one line, for speed.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from ...lang.diagnostics import CompileError, compile_error
from ...lang.source import Source, Span
from ..limits import MAX_DIGITS, limit_exceeded
from ..unsupported import RESULT_CHANGING_EXTENSIONS

END = "$END"

RESERVED = frozenset({
    "case", "class", "data", "default", "deriving", "do", "else", "foreign", "if", "import", "in",
    "infix", "infixl", "infixr", "instance", "let", "module", "newtype", "of", "then", "type",
    "where", "..", "::", "=", "\\", "|", "<-", "->", "@", "=>",
})  # fmt: skip

_SYMBOL = r"[-!#$%&*+./<=>?@\\^|~:]"
_WORD = r"[^\W\d][\w']*"
_QUALIFIER = r"(?:[A-Z][\w']*\.)*"
_DIGITS = r"[0-9](?:_*+[0-9])*+"
_PLAIN = r"-?[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
_LONG_LITERAL = 100
_TOKEN = re.compile(
    rf"""
      (?P<space> \s+ | --+(?!{_SYMBOL}).* | \A\#!.* )
    | (?P<comment> \{{- )
    | (?P<NUMBERS> \[\ *{_PLAIN} (?:,\ *{_PLAIN}){{{_LONG_LITERAL},}}+ \ *\] )
    | (?P<punctuation> [][(),;{{}}] )
    | (?P<NUMBER> 0[xX](?:_*[0-9a-fA-F])+ | 0[oO](?:_*[0-7])+ | 0[bB](?:_*[01])+
                | {_DIGITS} (?:\.{_DIGITS})? (?:_*[eE][-+]?{_DIGITS})? )
    | (?P<symbol> {_QUALIFIER}{_SYMBOL}+ (?<![\w']\.) | \. )
    | (?P<word> {_QUALIFIER}{_WORD} )
    | (?P<backticks> `\ *{_QUALIFIER}{_WORD}\ *` )
    | (?P<STRING> "(?:[^"\\\n]++|\\\s+\\|\\.)*+" )
    | (?P<character> '(?:[^'\\\n]|\\.[^'\n]*)' )
    | (?P<tick> '\[ )
    | (?P<stray> . )
    """,
    re.VERBOSE,
)
_COMMENT_BRACKET = re.compile(r"\{-|-\}")
_LANGUAGE_PRAGMA = re.compile(r"\{-#\s*LANGUAGE\b", re.IGNORECASE)
_PREFIX_POSITION = re.compile(r"(?<![\w')\]}\"])[!~@][\w(\[]")
_PREFIXES = {"!": "_BANG", "~": "_LAZY", "@": "_AT"}
_QUALIFIED = re.compile(rf"({_QUALIFIER})(.+)")
_CONTROLS = (
    "NUL SOH STX ETX EOT ENQ ACK BEL BS HT LF VT FF CR SO SI "
    "DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM SUB ESC FS GS RS US SP"
)
_ESCAPED = {name: chr(code) for code, name in enumerate(_CONTROLS.split())} | {"DEL": "\x7f"}
_ESCAPE = re.compile(rf"\\(\s+\\|[0-9]+|x[0-9a-fA-F]+|o[0-7]+|{'|'.join(_ESCAPED)}|.)")
_ESCAPED |= dict(zip("abfnrtv\\\"'", "\a\b\f\n\r\t\v\\\"'", strict=True)) | {"&": ""}
_LOOKALIKES = {
    "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2212": "-", "\u2013": "-",
    "\u2014": "--", "\u00d7": "*", "\u00f7": "/", "\u2218": ".", "\u2264": "<=", "\u2265": ">=",
    "\u2260": "/=", "\u2192": "->", "\u2190": "<-", "\u21d2": "=>", "\u2237": "::",
}  # fmt: skip


@dataclass(slots=True, eq=False)
class Token:
    kind: str
    text: str
    span: Span
    starts_line: bool = False
    indentation: int = 0  # the column that the layout rule sees, with tab stops of 8


def syntax_error(message: str, span: Span, hint: str | None = None) -> CompileError:
    return compile_error("SyntaxError", message, span, hint)


def tokenize(source: Source, position: int = 0) -> Iterator[Token]:
    """The tokens of `source` from `position`, and then `END`, just after the last of them."""
    before = source.text[source.text.rfind("\n", 0, position) + 1 : position]
    last_end, column, starts_line = position, _column_after(0, before), not before
    while found := _TOKEN.match(source.text, position):
        group, text = found.lastgroup or "", found.group()
        start, position = found.span()
        if group == "space":
            starts_line = starts_line or "\n" in text
        elif group == "comment":
            position = _skip_comment(source, start)
            text = source.text[start:position]
        else:
            span = Span(source, start, position)
            kind, name = _classify(group, text, span)
            yield Token(kind, name, span, starts_line, column + 1)
            starts_line, last_end = False, position
        column = _column_after(column, text) if not text.isprintable() else column + len(text)
    yield Token(END, "", Span(source, last_end, last_end), True)


def _column_after(column: int, text: str) -> int:
    _, line_end, last = text.replace("\f", "\n").rpartition("\n")
    stops, rest = (0, 0) if line_end else divmod(column, 8)
    return 8 * stops + len((" " * rest + last).expandtabs(8))


def _classify(group: str, text: str, span: Span) -> tuple[str, str]:
    """A token's kind and text."""
    if text in _PREFIXES and _is_prefix(span):
        return _PREFIXES[text], text
    if group == "punctuation" or text in RESERVED:
        return text, text
    match group:
        case "NUMBER":
            pass
        case "word":
            return "CONID" if is_constructor(text) else "VARID", text
        case "symbol":
            return "MINUS" if text == "-" else "OPERATOR", text
        case "backticks":
            return "OPERATOR", text.strip("` ")
        case "tick":
            return "[", text
        case "character":
            return "CHARACTER", text
        case "stray" if text == '"':
            raise syntax_error("this string is not closed on its line", span)
        case "stray" if text == "`":
            raise syntax_error("a backtick must enclose one name", span, "as in x `div` 2")
        case "stray":
            raise _stray(text, span)
    return group, text


def _is_prefix(symbol: Span) -> bool:
    """Whether the symbol touches what follows it, and not what comes before."""
    return bool(_PREFIX_POSITION.match(symbol.source.text, symbol.start))


def _stray(character: str, span: Span) -> CompileError:
    """Text from a web page or a word processor has characters that only look like ASCII."""
    name = unicodedata.name(character, "")
    described = "" if character.isascii() else f" ({f'U+{ord(character):04X} {name}'.strip()})"
    plain = _LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
    hint = f"write `{plain}`" if plain != character and plain.isascii() else None
    hint = 'a string has double quotes, as in "abc"' if character == "'" else hint
    return syntax_error(f"the character {character!r}{described} cannot appear here", span, hint)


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


def is_bits(number: str) -> bool:
    """Whether a literal is hexadecimal, octal or binary."""
    return number[:2].lower() in ("0x", "0o", "0b")


def number_value(token: Token) -> int | Fraction:
    """An `int` for an integer literal, and a `Fraction` for one with a point or an exponent."""
    text = token.text.replace("_", "").lower()
    if len(text) > MAX_DIGITS:
        raise limit_exceeded(f"this number has more than {MAX_DIGITS:,} digits", token.span)
    if text.isdigit():
        return int(text)
    if is_bits(text):
        return int(text, 0)
    mantissa, _, written_exponent = text.partition("e")
    whole, _, decimals = mantissa.partition(".")
    # Further out, every floating-point type has already reached infinity or zero.
    reach = len(text) + 400
    exponent = max(-reach, min(reach, int(written_exponent or 0))) - len(decimals)
    digits = int(whole + decimals)
    return Fraction(digits, 10**-exponent) if exponent < 0 else Fraction(digits * 10**exponent)


def plain_numbers(token: Token) -> Iterator[tuple[Span, Token]]:
    """Each number in a `NUMBERS`: its span with any minus sign, and its token without."""
    source = token.span.source
    for found in re.compile(_PLAIN).finditer(source.text, token.span.start, token.span.end):
        whole, digits = Span(source, *found.span()), found.group().removeprefix("-")
        yield whole, Token("NUMBER", digits, Span(source, whole.end - len(digits), whole.end))


def string_value(token: Token) -> str:
    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0].isspace() and len(code) > 1:
            return ""
        with suppress(ValueError, OverflowError):
            if code.isascii():
                return chr(int(code) if code.isdigit() else int("0" + code, 0))
        if code not in _ESCAPED:
            raise syntax_error(f"this string has an unknown escape, `\\{code}`", token.span)
        return _ESCAPED[code]

    return _ESCAPE.sub(unescape, token.text[1:-1])
