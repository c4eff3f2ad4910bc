"""What the names and the type variables in scope stand for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...frontend.types import Type, TypeVar, substitute
from ...lang.source import Span
from .base.context import Mention
from .base.values import Lazy

_SMALL_FRAME = 16


class Definition:
    """A name that may be used at several types. If `is_shared`, each type is specialised once."""

    def __init__(self, make: Callable[[tuple[Type, ...], Span], Lazy], is_shared: bool) -> None:
        self.make, self.is_shared = make, is_shared
        self.instances: dict[tuple[Type, ...], Lazy] = {}

    def at(self, types: tuple[Type, ...], span: Span) -> Lazy:
        found = self.instances.get(types) if self.is_shared else None
        if found is None:
            found = self.instances[types] = self.make(types, span)
        return found


@dataclass(slots=True)
class Environment:
    """`mention` is set inside the library: it is the user's call that led there.

    The innermost of `frames` comes first. Each is larger than the one before, so there are few, and
    a long chain of bindings does not copy all the names at every step.
    """

    frames: tuple[dict[str, Lazy | Definition], ...] = ()
    types: Mapping[TypeVar, Type] = field(default_factory=dict)
    mention: Mention | None = None

    def find(self, name: str) -> Lazy | Definition | None:
        for frame in self.frames:
            if name in frame:
                return frame[name]
        return None

    def extend(self, names: Iterable[tuple[str, Lazy | Definition]]) -> Environment:
        inner, outer = dict(names), self.frames
        while outer and len(outer[0]) <= max(_SMALL_FRAME, len(inner)):
            inner, outer = outer[0] | inner, outer[1:]
        return Environment((inner, *outer), self.types, self.mention)

    def with_types(self, variables: Sequence[TypeVar], types: Sequence[Type]) -> Environment:
        if not variables:
            return self
        added = dict(zip(variables, types, strict=True))
        return Environment(self.frames, {**self.types, **added}, self.mention)

    def close(self, type_: Type) -> Type:
        return substitute(type_, self.types) if self.types else type_

    def place(self, span: Span) -> Span:
        return self.mention.span if self.mention else span
