"""Where a type, a class, a constructor, a field or a module is declared."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ..frontend.library import library_context, library_source
from ..frontend.parse import syntax as s
from ..frontend.parse.parser import parse_module
from ..frontend.resolve.scope import Scope
from ..frontend.survey.api import Survey
from ..lang.source import Source, Span

TypeItem = s.Synonym | s.Data | s.Class


class Declaration(NamedTuple):
    name: s.Name
    is_type: bool
    item: TypeItem


def declarations(items: Iterable[object]) -> Iterator[Declaration]:
    for item in items:
        if isinstance(item, TypeItem):
            yield Declaration(item.name, True, item)
        if isinstance(item, s.Data):
            members = (name for c in item.constructors for name in (c.name, *c.labels))
            yield from (Declaration(name, False, item) for name in members)


def declaration_of(survey: Survey, name: str, meaning: object) -> Declaration | None:
    """`meaning` is what a scope has under `name`."""

    def has(scope: Scope) -> bool:
        return scope.types.get(name) is meaning or scope.values.get(name) is meaning

    is_type = any(scope.types.get(name) is meaning for scope in _scopes(survey))
    homes: list[Iterable[object]] = [x.parsed.items for x in survey.sheets if has(x.own)]
    modules = (module for module, scope in library_context().library.items() if has(scope))
    for items in homes or map(_library_items, modules):
        for found in declarations(items):
            if (found.name.text, found.is_type) == (name, is_type):
                return found
    return None


def _scopes(survey: Survey) -> Iterator[Scope]:
    yield from (sheet.own for sheet in survey.sheets)
    yield from library_context().library.values()


@cache
def _library_items(module: str) -> list[TypeItem]:
    source = library_source(module)
    if not any(f"\n{word} " in source.text for word in ("data", "newtype", "type", "class")):
        return []
    parsed = parse_module(source)
    return [*parsed.types, *parsed.classes]


def module_start(survey: Survey, module: str) -> Span | None:
    source: Source | None = next((x.source for x in survey.sheets[1:] if x.name == module), None)
    if not source and module in library_context().library:
        source = library_source(module)
    return Span(source, 0, 0) if source else None
