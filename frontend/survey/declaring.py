"""A module's top-level items, less those that have an error.

Types, classes, instances and clauses are checked against each other, so the item at fault is taken
out, and the others are tried again. A function that has lost all its clauses is given one that
could be of any type.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from ...lang.diagnostics import CompileError, Diagnostic
from ...lang.source import Span
from ..parse import syntax as s
from ..parse.actions import Builder, misplaced_imports
from ..parse.lexer import Token, is_constructor
from ..resolve.class_declarations import methods_of
from ..resolve.definitions import names_defined_by
from ..resolve.scope import Scope
from .notes import Doubts, Sheet
from .parsing import NAMES, Item, declarations_in, declared_by, defined_by

EVERYTHING = "%everything"  # among the unsound names, since a type may lead to any instance
_ANYTHING = "%broken"


class Items:
    def __init__(self, sheet: Sheet, doubts: Doubts) -> None:
        self._sheet, self._doubts, parsed = sheet, doubts, sheet.parsed
        self.kept = sorted(parsed.items, key=lambda item: not isinstance(item, s.Import))
        self._lost_values, self._lost_types = set[str](), set[str]()
        for error in (*parsed.errors, *(e.diagnostic for e in misplaced_imports(parsed.items))):
            doubts.errors.setdefault(error.span, error)
        sheet.is_resolved = not parsed.errors
        if parsed.is_cut_short:
            doubts.qualifiers |= {""}
        for broken in parsed.broken:
            # A declaration that is indented too far has become part of the one before.
            doubts.names |= {t.text for t in broken if t.starts_line and t.kind in NAMES}
            for tokens in declarations_in(broken):
                self._lose_tokens(tokens)

    def module(self) -> s.Module:
        whole = Span(self._sheet.source, 0, 0)
        return Builder().module(whole, self._sheet.parsed.header, *self.kept)

    @property
    def lost(self) -> tuple[frozenset[str], frozenset[str]]:
        return frozenset(self._lost_values), frozenset(self._lost_types)

    def hide_in(self, outer: Scope) -> None:
        """A name that was lost must not mean the Prelude's instead."""
        for name in self._lost_values:
            outer.values.pop(name, None)
        for name in self._lost_types:
            outer.types.pop(name, None)

    def _lose_tokens(self, tokens: list[Token]) -> None:
        words = {token.text for token in tokens if token.kind in NAMES}
        start, stop = tokens[0].span.start, tokens[-1].span.end
        has_head = any(start <= start_of(item) < stop for item in self.kept)
        match tokens[0].kind:
            case "import":
                self._doubts.qualifiers |= set() if has_head else {"", *words}
            case "instance":
                if not has_head:
                    self._doubts.instances |= {*filter(is_constructor, words)}
                self._doubts.unsound.add(EVERYTHING)
            case "data" | "newtype" | "type" | "class":
                self._lose_names(*declared_by(tokens))
                self._doubts.names |= {*filter(is_constructor, words)}
            case "infix" | "infixl" | "infixr":
                self._doubts.fixities |= words
            case "module":
                pass
            case _:
                head = takewhile(lambda token: token.kind != "=", tokens)
                self._doubts.names |= {token.text for token in head if token.kind == "OPERATOR"}
                self._break([s.Name(token.span, token.text) for token in defined_by(tokens)])

    def _lose_names(self, values: set[str], types: set[str]) -> None:
        self._lost_values |= values
        self._lost_types |= types
        self._doubts.names |= values | types

    def _break(self, names: Sequence[s.Name]) -> None:
        defined = {name.text for item in self.kept for name in _defined(item)}
        for name in names:
            if name.text not in defined and name.text not in self._sheet.broken:
                body = s.Name(name.span, _ANYTHING)
                self.kept.append(s.Equation(name.span, name, [((), body)], ()))
            self._sheet.broken.add(name.text)

    def drop(self, error: CompileError) -> None:
        """Report `error`, and take out the item that has it."""
        span, self._sheet.is_resolved = error.diagnostic.span, False
        before = [x for x in self.kept if span and start_of(x) <= span.start]
        if not (span and span.source is self._sheet.source and before):
            raise error
        item = max(before, key=start_of)
        position = self.kept.index(item)
        del self.kept[position]
        self._report(error.diagnostic, item)
        match item:
            case s.Instance():
                self._doubts.unsound.add(EVERYTHING)
                if item.declarations:
                    self.kept.insert(position, replace(item, declarations=()))
                else:
                    self._doubts.instances |= {
                        item.class_name.text,
                        *item.type.span.text.split()[:1],
                    }
            case s.Class():
                self._lose_names({name.text for name in methods_of(item)}, {item.name.text})
            case s.Data():
                members = {x.text for c in item.constructors for x in (c.name, *c.labels)}
                self._lose_names(members, {item.name.text})
            case s.Synonym():
                self._lose_names(set(), {item.name.text})
            case s.FixityDeclaration():
                self._doubts.fixities |= {name.text for name in item.names}
            case s.Signature():
                self._break(item.names)
            case s.Equation() | s.Foreign():
                self._break([*_defined(item)])

    def _report(self, error: Diagnostic, item: Item) -> None:
        names = item.names if isinstance(item, s.Signature) else [*_defined(item)]
        if not any(name.text in self._sheet.broken for name in names):
            self._doubts.report(error)


def start_of(item: Item) -> int:
    match item:
        case s.Synonym() | s.Data():
            return item.name.span.start
        case s.Class() | s.Instance():
            return item.head.span.start
    return item.span.start


def _defined(item: Item) -> Iterator[s.Name]:
    if isinstance(item, s.Equation):
        yield from names_defined_by(item)
    elif isinstance(item, s.Foreign):
        yield item.name
