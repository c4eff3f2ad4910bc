"""A module's declarations as a tree, and the class of each of its words for colouring."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..frontend.parse import syntax as s
from ..frontend.parse.lexer import RESERVED
from ..frontend.resolve import resolved as r
from ..frontend.resolve.class_declarations import methods_of
from ..frontend.resolve.scope import Global
from ..frontend.survey.declaring import start_of
from ..lang.source import Span
from ..lang.stack import deep
from .hover import type_of
from .occurrences import Kind, Occurrence, bare_span
from .project import Analysis


class Symbol(NamedTuple):
    name: str
    kind: Kind
    span: Span  # of its name
    extent: Span
    type: str | None = None
    children: tuple["Symbol", ...] = ()


def symbols(analysis: Analysis) -> list[Symbol]:
    return deep(lambda: sorted(_top_level(analysis), key=lambda symbol: symbol.span.start))


def _top_level(analysis: Analysis) -> Iterator[Symbol]:
    sheet = analysis.sheet
    inside = dict[r.Variable, list[r.Variable]]()
    for variable, _, around in sheet.binders:
        if variable in sheet.drafts:
            inside.setdefault(around[-1], []).append(variable)

    def definitions(variables: list[r.Variable]) -> Iterator[Symbol]:
        for variable in variables:
            draft, kind = sheet.drafts[variable], Kind.Global if variable.is_global else Kind.Local
            if span := bare_span(variable.written, draft.name.span):
                parts = [draft.start, span, *(name.span for name in draft.mentions)]
                for clause in draft.clauses:
                    parts += [clause.bodies[-1][1].span, *(d.span for d in clause.where)]
                extent = Span(span.source, min(x.start for x in parts), max(x.end for x in parts))
                type_ = type_of(
                    analysis.survey, Global(variable.name) if variable.is_global else variable
                )
                children = tuple(definitions(inside.get(variable, [])))
                yield Symbol(variable.written, kind, span, extent, type_, children)

    def member(name: s.Name, kind: Kind) -> Symbol:
        type_ = type_of(analysis.survey, sheet.own.values.get(name.text))
        return Symbol(name.text, kind, name.span, name.span, type_)

    yield from definitions(
        [v for v, draft in sheet.drafts.items() if v.is_global and not draft.given]
    )
    for item in sheet.parsed.items:
        if not isinstance(item, s.Data | s.Synonym | s.Class | s.Instance):
            continue
        extent = _extent(analysis, start_of(item))
        if isinstance(item, s.Instance):
            own = [
                v
                for v, d in sheet.drafts.items()
                if d.given and extent.start <= d.start.start < extent.end
            ]
            name = f"instance {' '.join(item.head.type.span.text.split())}"
            yield Symbol(name, Kind.Class, item.head.span, extent, None, (*definitions(own),))
            continue
        members = (
            [member(x, Kind.Global) for x in methods_of(item)] if isinstance(item, s.Class) else []
        )
        for constructor in item.constructors if isinstance(item, s.Data) else ():
            members.append(member(constructor.name, Kind.Constructor))
            members += [member(label, Kind.Field) for label in constructor.labels]
        kind = Kind.Class if isinstance(item, s.Class) else Kind.Type
        yield Symbol(item.name.text, kind, item.name.span, extent, None, tuple(members))


def _extent(analysis: Analysis, start: int) -> Span:
    """Of the declaration whose keyword is just before `start`."""
    tokens = analysis.sheet.parsed.tokens
    first = max(k for k, token in enumerate(tokens) if token.span.start < start)
    margin, later = tokens[first].indentation, range(first + 2, len(tokens))
    stop = next(k for k in later if tokens[k].starts_line and tokens[k].indentation <= margin)
    return tokens[first].span.to(tokens[stop - 1].span)


class Word(NamedTuple):
    """It lies on one line. `role` and `modifiers` have the names that editors know."""

    span: Span
    role: str
    modifiers: tuple[str, ...] = ()


ROLES = (
    "namespace", "type", "interface", "typeParameter", "enumMember", "property", "function",
    "variable", "parameter", "keyword", "operator", "number", "string", "comment",
)  # fmt: skip
MODIFIERS = "declaration", "defaultLibrary"
_BY_KIND = {
    Kind.Module: "namespace",
    Kind.Type: "type",
    Kind.Class: "interface",
    Kind.TypeVariable: "typeParameter",
    Kind.Constructor: "enumMember",
    Kind.Field: "property",
}
_BY_TOKEN = {
    "NUMBER": "number",
    "NUMBERS": "number",
    "STRING": "string",
    "CHARACTER": "string",
    "OPERATOR": "operator",
    "MINUS": "operator",
    "VARID": "variable",
    "CONID": "type",
} | {word: "keyword" if word.isalpha() else "operator" for word in RESERVED}


def words(analysis: Analysis) -> list[Word]:
    """In the order of the text."""
    return deep(lambda: [*_words(analysis)])


def _words(analysis: Analysis) -> Iterator[Word]:
    source, end = analysis.source, 0
    named = {found.whole.start: found for found in analysis.occurrences}

    def lines(start: int, stop: int, role: str) -> Iterator[Word]:
        for line in re.compile(r"\S(?:.*\S)?").finditer(source.text, start, stop):
            yield Word(Span(source, *line.span()), role)

    for token in analysis.sheet.parsed.tokens:
        yield from lines(end, token.span.start if token.text else len(source.text), "comment")
        end = token.span.end
        found = named.get(token.span.start + token.span.text.startswith("`"))
        if found and (found.meaning or not found.is_guess) and re.match(r"\w", found.name):
            yield _named(analysis, found)
        elif token.kind in _BY_TOKEN:
            yield from lines(token.span.start, end, _BY_TOKEN[token.kind])


def _named(analysis: Analysis, found: Occurrence) -> Word:
    role = _BY_KIND.get(found.kind)
    target = found.target if found.kind is not Kind.Module else None
    if not role:
        draft = isinstance(found.meaning, r.Variable) and analysis.sheet.drafts.get(found.meaning)
        if found.kind is Kind.Global:
            role = (
                "function"
                if "->" in (type_of(analysis.survey, found.meaning) or "")
                else "variable"
            )
        else:
            role = (
                "parameter"
                if not draft
                else "function"
                if draft.clauses and draft.clauses[0].patterns
                else "variable"
            )
    is_library = bool(target and target.source.is_library and target.source != analysis.source)
    modifiers = ("declaration",) * (target == found.span) + ("defaultLibrary",) * is_library
    return Word(found.whole, role, modifiers)
