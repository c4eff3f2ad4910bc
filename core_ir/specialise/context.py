"""What the specialiser and its built-in functions know of where they are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ...frontend import hir
from ...frontend.types import Type, uncurry
from ...lang.origin import Demand, Origin, Role, Scope
from ...lang.signature import Failure
from ...lang.source import Span
from .values import Thunk, Value


class Site(NamedTuple):
    """The user's own mention of a function. Whatever the library does for it is reported here."""

    name: str
    span: Span


class Machine(ABC):
    """What a built-in function may ask of the `Specialiser`: the library, and where it is."""

    def __init__(self, program: hir.Program) -> None:
        self.program = program
        self.scope = Scope()
        self.demand: Demand | None = None

    @abstractmethod
    def library(self, name: str, type_: Type, site: Site) -> Value:
        """A library definition, at a type."""

    @contextmanager
    def within(self, scope: Scope, demand: Demand | None) -> Iterator[None]:
        outside = self.scope, self.demand
        self.scope, self.demand = scope, demand
        try:
            yield
        finally:
            self.scope, self.demand = outside

    def in_loop(self, compute: Callable[[], Value], traverses: bool = True) -> Value:
        with self.within(Scope(self.scope, traverses), self.demand):
            return compute()

    def delay(self, compute: Callable[[], Value]) -> Thunk:
        """A thunk belongs to the loop, and to the `fused`, in which it is written."""
        return Suspended(self, compute, self.scope, self.demand)

    def origin(self, site: Site, role: Role = Role.Other) -> Origin:
        return Origin(site.name, site.span, role, self.scope, self.demand)


class Suspended(Thunk):
    __slots__ = ("body", "demand", "machine", "scope")

    def __init__(
        self, machine: Machine, body: Callable[[], Value], scope: Scope, demand: Demand | None
    ) -> None:
        self.value = None
        self.machine, self.body, self.scope, self.demand = machine, body, scope, demand

    def compute(self) -> Value:
        # `machine.within`, written out, because nearly every argument comes through here.
        machine = self.machine
        outside = machine.scope, machine.demand
        machine.scope, machine.demand = self.scope, self.demand
        value = self.body()
        machine.scope, machine.demand = outside
        return value


@dataclass(slots=True)
class Use:
    """One use of a built-in function, at a closed type."""

    machine: Machine
    site: Site
    type: Type

    @property
    def span(self) -> Span:
        return self.site.span

    @property
    def arguments(self) -> list[Type]:
        return uncurry(self.type)[0]

    @property
    def result(self) -> Type:
        return uncurry(self.type)[1]

    def at(self, type_: Type) -> Use:
        return Use(self.machine, self.site, type_)

    def origin(self, role: Role = Role.Other) -> Origin:
        return self.machine.origin(self.site, role)

    def failure(self, message: str) -> Failure:
        """From the library's form of a message, "Code: text {} text | hint"."""
        code, _, rest = message.partition(": ")
        text, _, hint = rest.partition(" | ")
        parts = tuple(f"in `{self.site.name}`, {text}".split("{}"))
        return Failure(code, parts, self.span, hint or None)
