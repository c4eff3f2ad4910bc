"""Parsing that goes on after an error, at the next top-level declaration.

    f x = (x +          f is broken, with one error
    g y = y * 2   =>    g y = y * 2

The parser is the ordinary one, started again, so each error is what it would be if it came first.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any, TypeAlias

from ...lang.diagnostics import CompileError, Diagnostic
from ...lang.source import Source, Span
from ..parse import syntax as s
from ..parse.actions import Builder
from ..parse.automaton import Automaton
from ..parse.layout import Layout
from ..parse.lexer import END, Token, is_constructor, tokenize

Item: TypeAlias = s.Import | s.Synonym | s.Data | s.Class | s.Instance | s.Declaration
Header: TypeAlias = tuple[s.Name, Sequence[s.Entity] | None]

NAMES = "VARID", "CONID", "OPERATOR", "MINUS"
_BAD = "$BAD"  # the kind of what the lexer refuses
_CANNOT_START = frozenset({
    ")", "]", "}", "{", ",", ";", "|", "=", "::", "->", "=>", "in", "then", "else", "of", "where",
    "deriving", "module", "OPERATOR", "MINUS",
})  # fmt: skip


@dataclass
class Parsed:
    tokens: list[Token] = field(default_factory=list)
    header: Header | None = None
    items: list[Item] = field(default_factory=list)
    broken: list[list[Token]] = field(default_factory=list)  # what was left out
    errors: list[Diagnostic] = field(default_factory=list)
    is_cut_short: bool = False  # by a comment that is never closed


class _Pieces(Builder):
    def module(self, span: Span, header: Header | None, *items: object) -> Any:
        return header, [item for item in items if isinstance(item, Item)]


def parse_leniently(source: Source) -> Parsed:
    parsed = Parsed()
    refused = _tokenize(source, parsed)
    tokens, start = parsed.tokens, 0
    while start < len(tokens) - 1:
        automaton = Automaton(source, "module", _Pieces())
        layout, unread = Layout(automaton), iter(range(start, len(tokens)))
        try:
            layout.run(map(tokens.__getitem__, unread), is_module=True)
        except CompileError as error:
            failing = next(unread, len(tokens)) - 1
            begin, end = _extent(tokens, start, failing, layout.item_starts)
            _parse_into(parsed, tokens[start:begin])
            _parse_into(parsed, _head(tokens[begin:end]))
            parsed.broken.append(tokens[begin:end])
            is_lexical = failing < end and tokens[failing] in refused
            if is_lexical or not (parsed.is_cut_short and tokens[failing].kind == END):
                parsed.errors.append(refused[tokens[failing]] if is_lexical else error.diagnostic)
            start = end
        else:
            _add(parsed, automaton)
            break
    return parsed


def _tokenize(source: Source, parsed: Parsed) -> dict[Token, Diagnostic]:
    """A character that the lexer refuses becomes a token. Gives the errors of those."""
    text, position, refused = source.text, 0, dict[Token, Diagnostic]()
    while True:
        try:
            parsed.tokens.extend(tokenize(source, position))
            return refused
        except CompileError as error:
            span = error.diagnostic.span
            assert span
            if span.text.startswith("{-"):
                parsed.errors.append(error.diagnostic)
                parsed.is_cut_short = span.text == "{-"
                position = len(text) if parsed.is_cut_short else span.end
            else:
                before = text[span.start - span.column + 1 : span.start].expandtabs()
                parsed.tokens.append(
                    Token(_BAD, span.text, span, not before.strip(), len(before) + 1)
                )
                refused[parsed.tokens[-1]] = error.diagnostic
                position = span.end


def _extent(tokens: list[Token], start: int, failing: int, starts: list[Token]) -> tuple[int, int]:
    """The tokens of the declaration in which the parser stopped."""
    first = next((t for t in reversed(starts) if t.kind not in _CANNOT_START), tokens[start])
    begin, last = tokens.index(first, start), len(tokens) - 1
    kinds = ["where", *(token.kind for token in tokens[:failing])]
    if not starts and ("where", "{") in pairwise(kinds):
        return begin, last  # a module in braces has no margin to go by
    later = range(max(failing, begin + 1), last)
    return begin, next((k for k in later if _starts_item(tokens[k], first)), last)


def _head(broken: list[Token]) -> list[Token]:
    """The part of an instance or of an import that is of use without the rest."""
    ending = {"instance": "where", "import": "("}.get(broken[0].kind, broken[0].kind)
    return [*takewhile(lambda token: token.kind != ending, broken)]


def _starts_item(token: Token, first: Token) -> bool:
    is_at_margin = token.starts_line and token.indentation <= first.indentation
    return is_at_margin and token.kind not in _CANNOT_START


def _parse_into(parsed: Parsed, tokens: list[Token]) -> None:
    if tokens:
        span = tokens[-1].span
        automaton = Automaton(span.source, "module", _Pieces())
        end = Token(END, "", Span(span.source, span.end, span.end), True)
        with suppress(CompileError):
            Layout(automaton).run([*tokens, end], is_module=True)
            _add(parsed, automaton)


def _add(parsed: Parsed, automaton: Automaton) -> None:
    header, items = automaton.result
    parsed.header = parsed.header or header
    parsed.items += items


def declarations_in(broken: list[Token]) -> Iterator[list[Token]]:
    """An open brace may have swallowed several."""
    starts = [k for k, token in enumerate(broken) if not k or _starts_item(token, broken[0])]
    for start, stop in zip(starts, [*starts[1:], len(broken)], strict=True):
        yield broken[start:stop]


def defined_by(tokens: list[Token]) -> list[Token]:
    """The names that a broken equation or signature seems to be about."""
    head = [*takewhile(lambda t: t.kind not in ("=", "|", "::"), tokens)]
    ending = tokens[len(head)].kind if head != tokens else ""
    variables, depth = [t for t in head if t.kind == "VARID" and t.text != "_"], 0
    if tokens[0].kind == "foreign":
        return [t for t in head if t.kind in ("VARID", "OPERATOR")][-1:]
    if ending == "::" and all(t.kind in ("VARID", ",") for t in head):
        return variables
    if [t.kind for t in head[:3]] == ["(", "OPERATOR", ")"]:
        return [head[1]]
    for token in head if ending in ("=", "|") else ():
        depth += (token.kind in ("(", "[")) - (token.kind in (")", "]"))
        if token.kind == "OPERATOR" and not depth:
            return variables if is_constructor(token.text) else [token]
    return variables[:1] if tokens[0].kind in ("VARID", "let") else variables


def declared_by(tokens: list[Token]) -> tuple[set[str], set[str]]:
    """The values and the types that a broken `data`, `type` or `class` seems to declare."""
    kinds = [token.kind for token in tokens]
    head = (
        kinds.index("=>") if kinds[0] == "class" and "=>" in kinds[: _index(kinds, "where")] else 0
    )
    types = {*[token.text for token in tokens[head:] if token.kind == "CONID"][:1]}
    values = set()
    for before, token, after in zip(kinds, tokens[1:], [*kinds[2:], END], strict=False):
        is_constructor_ = token.kind == "CONID" and before in ("=", "|") and kinds[0] != "type"
        if (
            is_constructor_
            or token.kind == "OPERATOR"
            or (token.kind == "VARID" and after in ("::", ","))
        ):
            values.add(token.text)
    return values, types


def _index(kinds: list[str], kind: str) -> int:
    return kinds.index(kind) if kind in kinds else len(kinds)
