"""What the specialiser and its built-in functions know of where they are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from ....frontend import hir
from ....frontend.types import Type, uncurry
from ....lang.origin import Calls, Demand, Origin, Role, Scope, calls_to
from ....lang.signature import NO_ASSUMPTIONS, Failure
from ....lang.source import Span
from ...nodes import Check, Node, Nodes, Procedure
from .values import Stream, Thunk, Value


class Mention(NamedTuple):
    """The user's own mention of a function. Whatever the library does for it is reported here."""

    name: str
    span: Span


class Evaluator(ABC):
    """What a built-in function may ask of the `Specialiser`: the library, and where it is."""

    def __init__(self, program: hir.Program, is_chunked: bool) -> None:
        """If it `is_chunked`, no loop may go over an argument an unknown number of times."""
        self.program, self.is_chunked = program, is_chunked
        # For the arrays of some lists: their stream, and the checks that it has. See `lists.py`.
        self.streams: dict[Nodes, tuple[Callable[[], Stream], set[Node]]] = {}
        # For some lists: the lengths of those that `tail`, `drop` or `:` made them from.
        self.former_lengths: dict[Node, Nodes] = {}
        # For a literal whose rows may differ: itself, and the same without that check.
        self.unstacked: dict[Node, tuple[Value, Callable[[], Value]]] = {}
        # For a literal of a few arrays: those arrays.
        self.literals: dict[Node, Sequence[Value]] = {}
        # For a sorted list: a function that gives so many of its first elements, with less work.
        self.prefixes: dict[Nodes, Value] = {}
        # By name and type: a procedure, and a value of its result's form. See `library_calls.py`.
        self.library_calls: dict[tuple[str, Type], tuple[Procedure, Value]] = {}
        # For some strings: the two that `++` joined, or the number that `show` wrote.
        self.spellings: dict[Node, Node | tuple[Value, Value]] = {}
        self.may_call, self.has_grid = True, False
        self.assumes = NO_ASSUMPTIONS  # what the code may
        self.assumed: list[Check] = []  # the checks of sizes that they have
        self.calls: Calls | None = None
        self.scope = Scope()
        self.demand: Demand | None = None

    @abstractmethod
    def library(self, name: str, type_: Type, mention: Mention) -> Value:
        """A library definition, at a type."""

    @contextmanager
    def within(self, scope: Scope, demand: Demand | None) -> Iterator[None]:
        outside = self.scope, self.demand, self.calls
        self.scope, self.demand = scope, demand
        try:
            yield
        finally:
            self.scope, self.demand, self.calls = outside

    @contextmanager
    def for_all_callers(self, scope: Scope) -> Iterator[None]:
        """For the body of a procedure that several places share."""
        with self.within(scope, None):
            self.calls = None
            yield

    def in_loop(self, compute: Callable[[], Value], traverses: bool = True) -> Value:
        with self.within(Scope(self.scope, traverses, self.scope.rules), self.demand):
            return compute()

    def with_rules(self, depth: int | None, compute: Callable[[], Value]) -> Value:
        with self.within(Scope(self.scope, rules=depth), self.demand):
            return compute()

    def delay(self, compute: Callable[[], Value]) -> Thunk:
        """A thunk belongs to the loop, the `fused` and the call in which it is written."""
        return Suspended(self, compute, self.scope, self.demand, self.calls)

    def origin(self, mention: Mention, role: Role = Role.Other) -> Origin:
        return Origin(mention.name, mention.span, role, self.scope, self.demand, self.calls)


class Suspended(Thunk):
    __slots__ = ("body", "calls", "demand", "evaluator", "scope")

    def __init__(
        self,
        evaluator: Evaluator,
        body: Callable[[], Value],
        scope: Scope,
        demand: Demand | None,
        calls: Calls | None,
    ) -> None:
        self.value, self.calls = None, calls
        self.evaluator, self.body, self.scope, self.demand = evaluator, body, scope, demand

    def compute(self) -> Value:
        # `evaluator.within`, written out, because nearly every argument comes through here.
        evaluator = self.evaluator
        outside = evaluator.scope, evaluator.demand, evaluator.calls
        evaluator.scope, evaluator.demand, evaluator.calls = self.scope, self.demand, self.calls
        value = self.body()
        evaluator.scope, evaluator.demand, evaluator.calls = outside
        return value


@dataclass(slots=True)
class CallSite:
    """One use of a built-in function, at a closed type."""

    evaluator: Evaluator
    mention: Mention
    type: Type
    stretched: int | None = None  # the operand that is an array of lower rank than the other

    @property
    def span(self) -> Span:
        return self.mention.span

    @property
    def arguments(self) -> list[Type]:
        return uncurry(self.type)[0]

    @property
    def result(self) -> Type:
        return uncurry(self.type)[1]

    def at(self, type_: Type) -> CallSite:
        return CallSite(self.evaluator, self.mention, type_, self.stretched)

    def unless_differentiated(self, role: Role) -> Role:
        """What the library promises of a loop need not hold for the loops of its derivative."""
        return role if self.evaluator.scope.rules is None else Role.Other

    def origin(self, role: Role = Role.Other) -> Origin:
        return self.evaluator.origin(self.mention, role)

    def failure(self, message: str) -> Failure:
        """From the library's form of a message, "Code: text {} text | hint"."""
        code, _, rest = message.partition(": ")
        text, _, hint = rest.partition(" | ")
        parts = tuple(f"in `{self.mention.name}`, {text}".split("{}"))
        return self.failure_of(code, *parts, hint=hint or None)

    def failure_of(self, code: str, *text: str, hint: str | None = None) -> Failure:
        return Failure(code, text, self.span, hint, calls_to(self.span, self.evaluator.calls))
