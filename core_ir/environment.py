"""What the names and the type variables in scope stand for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..frontend.types import Type, TypeVar, substitute
from ..lang.source import Span
from .context import Site
from .values import Lazy


class Definition:
    """A name that may be used at several types. If `is_shared`, each type is specialised once."""

    def __init__(self, make: Callable[[tuple[Type, ...], Span], Lazy], is_shared: bool) -> None:
        self.make, self.is_shared = make, is_shared
        self.instances: dict[tuple[Type, ...], Lazy] = {}

    def at(self, types: tuple[Type, ...], span: Span) -> Lazy:
        if types not in self.instances or not self.is_shared:
            self.instances[types] = self.make(types, span)
        return self.instances[types]


@dataclass(frozen=True, slots=True)
class Environment:
    """`site` is set inside the library: it is the user's call that led there."""

    names: Mapping[str, Lazy | Definition] = field(default_factory=dict)
    types: Mapping[TypeVar, Type] = field(default_factory=dict)
    site: Site | None = None

    def find(self, name: str) -> Lazy | Definition | None:
        return self.names.get(name)

    def extend(self, names: Iterable[tuple[str, Lazy | Definition]]) -> Environment:
        return Environment({**self.names, **dict(names)}, self.types, self.site)

    def with_types(self, variables: Sequence[TypeVar], types: Sequence[Type]) -> Environment:
        added = dict(zip(variables, types, strict=True))
        return Environment(self.names, {**self.types, **added}, self.site)

    def close(self, type_: Type) -> Type:
        return substitute(type_, self.types) if self.types else type_

    def place(self, span: Span) -> Span:
        return self.site.span if self.site else span
