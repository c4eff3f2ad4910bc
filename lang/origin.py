"""Where an array operation came from. It follows the operation through every pass."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .source import Span


class Role(Enum):
    """The operations that the fusion laws speak of, and those whose arrays they excuse."""

    Map = "map"
    ZipWith = "zipWith"
    Sum = "sum"
    Fold = "foldl'"
    Copy = "an argument in another layout"
    Materialize = "materialize"
    Partial = "partial result"
    Apart = "steps that touch different elements"
    Room = "elements that are replaced before they are read"
    Other = "other"


@dataclass(frozen=True, slots=True, eq=False)
class Scope:
    """The body of one loop in the inlined source, or the whole function.

    A loop that `traverses` an array works on one row at a time. Any other repeats whole steps.
    Inside a function that is differentiated, rules for derivatives are kept so many `rules` deep.
    """

    parent: "Scope | None" = None
    traverses: bool = False
    rules: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Demand:
    """One `fused e`: of the arrays made inside it, only `results`, its value, may be stored."""

    span: Span
    scope: Scope
    outer: "Demand | None"
    results: set["Origin"] = field(default_factory=set)


class Calls(NamedTuple):
    """An application in the user's source, and those that led to it."""

    span: Span
    outer: "Calls | None"


def calls_to(span: Span, calls: Calls | None) -> tuple[Span, ...]:
    """The innermost first, without those that are only the expression around the one before."""
    found = [span]
    while calls:
        (call, calls), last = calls, found[-1]
        if not (call.source is last.source and call.start <= last.start and last.end <= call.end):
            found.append(call)
    return tuple(found[1:])


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """One evaluation of one array operation. `name` and `span` are of the user's own call."""

    name: str
    span: Span
    role: Role
    scope: Scope
    demand: Demand | None
    calls: Calls | None = None
    whole: "Origin | None" = None  # the derivative that it is a part of
    is_derived: bool = False  # a derivative made it, so its `scope` does not tell what it is inside
