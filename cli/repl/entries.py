"""From lines of input to entries: a command, an expression, or declarations that belong together.

A line goes on with the entry before it if it is indented, or if that entry began with the
signature of the name that it defines. Everything between `:{` and `:}` is one entry.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from textwrap import dedent

from ...frontend.parse.lexer import END, Token, tokenize
from ...frontend.parse.parser import can_begin, parse_expression, parse_module
from ...lang.diagnostics import CompileError
from ...lang.source import Source
from ...lang.stack import deep

OPEN, CLOSE = ":{", ":}"
_DECLARATION_WORDS = frozenset({
    "class", "data", "foreign", "import", "infix", "infixl", "infixr", "instance", "module",
    "newtype", "type",
})  # fmt: skip
_CANNOT_START = frozenset({")", "]", "}", ",", "|", "=", "in", "then", "else", "where"})
_BINDING = re.compile(r"\s*([^\W\d][\w']*)\s*<-")
_LET = re.compile(r"\s*let\b")


def is_command(text: str) -> bool:
    return text.lstrip().startswith(":")


def is_blank(text: str) -> bool:
    """Whether there are only spaces and comments."""
    with suppress(CompileError):
        return next(tokenize(Source("", text))).kind == END
    return False


def as_binding(text: str) -> tuple[str, str] | None:
    """The two sides of `name <- expression`."""
    found = _BINDING.match(text)
    if not found or found[1][0].isupper():
        return None
    return found[1], _blank_out(found) if "\n" in text else text[found.end() :].strip()


def as_declarations(text: str, scope: Container[str]) -> str | None:
    """`text` without a leading `let`, if it is declarations and not an expression."""
    tokens = _tokens(text)
    if found := _LET.match(text):
        bare = dedent(_blank_out(found))
        is_viable = deep(can_begin, Source("", bare), "module")
        return bare if is_viable and not is_blank(bare) else None
    if tokens and tokens[0].kind in _DECLARATION_WORDS:
        return text
    for token in _outermost(tokens):
        if token.kind in ("=", "|"):
            return text
        if token.kind in ("let", "where", "of", "\\", "if", "do"):
            break
    # `x :: Int` is both. It annotates a value that there is, or else declares one to come.
    return text if any(name not in scope for name in _signed_names(text)) else None


def is_unfinished(text: str, scope: Container[str]) -> bool:
    """Whether `text` is not yet an entry, but more lines could make it one."""
    if text.lstrip().startswith(OPEN):
        return CLOSE not in map(str.strip, text.splitlines())
    if is_command(text) or is_blank(text):
        return False
    return awaits_definition(text, scope) or is_cut_short(text, scope)


def is_cut_short(text: str, scope: Container[str]) -> bool:
    """Whether `text` stops in the middle of a phrase."""
    if declarations := as_declarations(text, scope):
        source, start, parse = Source("", declarations), "module", parse_module
        return deep(can_begin, source, start) and not _parses(parse, source)
    source = Source("", binding[1] if (binding := as_binding(text)) else text)
    return deep(can_begin, source, "lone_expression") and not _parses(parse_expression, source)


def awaits_definition(text: str, scope: Container[str]) -> bool:
    """Whether `text` is only a signature. One for a function may be for a new one of that name."""
    names, kinds = _signed_names(text), {token.kind for token in _tokens(text)}
    is_new = "->" in kinds or any(name not in scope for name in names)
    return bool(names) and is_new and "=" not in kinds


def is_question(text: str, scope: Container[str]) -> bool:
    """Whether `text` is a whole command or expression, which should be answered at once."""
    if is_blank(text) or is_unfinished(text, scope):
        return False
    if is_command(text):
        return True
    return not (as_declarations(text, scope) or _may_be_head(text, scope) or _ends_in_block(text))


def split(lines: Iterable[str], scope: Container[str]) -> Iterator[str]:
    """The entries in `lines`. A question is given before the next line is read."""
    pending = ""
    for line in lines:
        line = line.rstrip()
        if pending and not _continues(pending, line, scope):
            yield _without_braces(pending)
            pending = ""
        if pending or not is_blank(line):
            pending = f"{pending}\n{line}" if pending else line
        if is_question(pending, scope):
            yield _without_braces(pending)
            pending = ""
    if pending:
        yield _without_braces(pending)


def split_block(text: str, scope: Container[str]) -> Iterator[str]:
    """The entries in text that was typed or pasted at once. A whole module may be in any order."""
    is_one = "\n" not in text.strip() or any(
        _parses(parse, Source("", text)) for parse in (parse_module, _parse_indented_expression)
    )
    return iter([text]) if is_one else split(text.splitlines(), scope)


def _parse_indented_expression(source: Source) -> object:
    """Lines that start at the margin are expressions of their own, and not further arguments."""
    if any(line[:1].strip() for line in source.text.strip().splitlines()[1:]):
        return None
    return parse_expression(source)


def _continues(pending: str, line: str, scope: Container[str]) -> bool:
    if pending.lstrip().startswith(OPEN):
        return True
    if not line or is_command(line):
        return False
    tokens = _tokens(line)
    if _margin(line) > _margin(pending) or is_blank(line) or pending.endswith(","):
        return True
    if not tokens or tokens[0].kind in _CANNOT_START:
        return bool(tokens)
    is_clause = as_declarations(line, scope) or _may_be_head(line, scope)
    signed = _signed_names(pending)
    # An operator is defined in the middle of its clause, and a function at the start.
    named = any(t.text in signed for t in tokens if t is tokens[0] or t.kind == "OPERATOR")
    return bool(is_clause) and named and not _signed_names(line)


def _may_be_head(text: str, scope: Container[str]) -> bool:
    """`f x` with no `x` in scope is no use as an expression, but guards may follow it."""
    tokens = _tokens(text)
    has_unknown = any(token.kind == "VARID" and token.text not in scope for token in tokens[1:])
    binds = any(token.kind in ("\\", "<-", "->", "=", "::") for token in tokens)
    return has_unknown and tokens[0].kind == "VARID" and not binds


def _ends_in_block(text: str) -> bool:
    """Whether it has several lines of a `do` or a `case`, to which the next line may add."""
    return "\n" in text and any(t.text in ("do", "case") for t in _outermost(_tokens(text)))


def _signed_names(text: str) -> list[str]:
    """The names in the signature that `text` starts with, if it does."""
    tokens = _tokens(text)
    colons = next((n for n, token in enumerate(tokens) if token.kind == "::"), 0)
    shape = " ".join(token.kind for token in tokens[:colons]).replace("( OPERATOR )", "VARID")
    if not re.fullmatch(r"VARID( , VARID)*", shape):
        return []
    return [token.text for token in tokens[:colons] if token.kind in ("VARID", "OPERATOR")]


def _tokens(text: str) -> list[Token]:
    """As many as there are before the end, or before a mistake that the checker will report."""
    tokens: list[Token] = []
    with suppress(CompileError):
        tokens.extend(token for token in tokenize(Source("", text)) if token.kind != END)
    return tokens


def _outermost(tokens: Iterable[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += (token.kind in ("(", "[", "{")) - (token.kind in (")", "]", "}"))
        if depth == 0:
            yield token


def _parses(parse: Callable[[Source], object], source: Source) -> bool:
    with suppress(CompileError):
        return deep(parse, source) is not None
    return False


def _blank_out(prefix: re.Match[str]) -> str:
    """The text with spaces for `prefix`, so that its lines still line up."""
    return " " * prefix.end() + prefix.string[prefix.end() :]


def _margin(text: str) -> int:
    return len(text) - len(text.lstrip())


def _without_braces(text: str) -> str:
    return "\n".join(line for line in text.splitlines() if line.strip() not in (OPEN, CLOSE))
