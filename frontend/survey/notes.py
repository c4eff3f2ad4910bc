"""What a survey has learnt: the errors, what they have put in doubt, and each name's uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...lang.diagnostics import Diagnostic
from ...lang.source import Source, Span
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..resolve import resolved as r
from ..resolve.definitions import Draft
from ..resolve.scope import Scope
from .parsing import Parsed


class Use(NamedTuple):
    name: s.Name
    variable: r.Variable
    locals: tuple[r.Variable, ...]  # that are in scope there
    inside: tuple[r.Variable, ...]  # the definitions around it, outermost first


class Binder(NamedTuple):
    variable: r.Variable
    hides: Span | None  # the user's own name that it shadows
    inside: tuple[r.Variable, ...]


@dataclass
class Sheet:
    """The notes on one module."""

    source: Source
    parsed: Parsed
    name: str = "Main"
    prefix: str = "Main"
    visible: Scope = field(default_factory=Scope)
    own: Scope = field(default_factory=Scope)
    exported: Scope = field(default_factory=Scope)
    imports: dict[s.Import, Scope] = field(default_factory=dict)  # each one's module's exports
    uses: list[Use] = field(default_factory=list)
    binders: list[Binder] = field(default_factory=list)  # the local ones
    drafts: dict[r.Variable, Draft] = field(default_factory=dict)  # local and top-level
    definitions: dict[r.Variable, r.Definition] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)  # the names whose error came before resolving
    failed: set[r.Variable] = field(default_factory=set)  # top-level definitions with an error
    given_up: set[r.Variable] = field(default_factory=set)  # those of them that are half resolved
    is_resolved: bool = True  # so that every use of a name is among `uses`


@dataclass
class Doubts:
    """The errors, and enough about them to tell one that only follows from another."""

    errors: dict[Span | None, Diagnostic] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)  # that something broken may declare
    qualifiers: set[str] = field(default_factory=set)  # under which any name may be; "" for none
    instances: set[str] = field(default_factory=set)  # the names in the heads of those left out
    fixities: set[str] = field(default_factory=set)  # the operators that have lost theirs
    untyped: set[str] = field(default_factory=set)  # global names that stand at any type
    unsound: set[str] = field(default_factory=set)  # global names that lead to an error

    def may_exist(self, name: str) -> bool:
        qualifier, bare = split_qualifier(name)
        return bare in self.names or qualifier in self.qualifiers

    def report(self, error: Diagnostic) -> None:
        is_unknown = error.code in ("UnknownName", "Unsupported") and error.span
        name = error.span.text.strip("()` ") if error.span else ""
        is_name = bool(name) and not any(c.isspace() for c in name)
        words = re.findall(r"\w+", error.message) if error.code == "TypeMismatch" else ()
        if not (is_unknown and is_name and self.may_exist(name)) and self.instances.isdisjoint(
            words
        ):
            self.errors.setdefault(error.span, error)


def in_order(diagnostics: Sequence[Diagnostic], main: Source) -> list[Diagnostic]:
    """By position, and those in imported files first."""

    def position(diagnostic: Diagnostic) -> tuple[bool, str, int]:
        span = diagnostic.span
        return (span.source == main, span.source.name, span.start) if span else (True, "", 0)

    return sorted(diagnostics, key=position)
