"""Recognises contractions: nests in which every row reduces over the same two-dimensional operand.

    for i:  for j:  reduce over k:  .. b[k, j] ..

The operator does not matter, nor what else the nest computes. So a matrix product, a min-plus
product and a search for the nearest centre are all one case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..lang.operands import Atom
from ..lang.poly import Poly
from .nodes import Fail, Force, If, Load, Statement, Sweep, defined_in, reads, walk


@dataclass(frozen=True)
class Panel:
    """`load` reads element (`depth`, `columns`) of an operand, wherever `conditions` hold."""

    load: Load
    columns: Sweep
    depth: Sweep
    conditions: tuple[Atom, ...]


def is_map(sweep: Sweep) -> bool:
    return not sweep.is_ordered and not sweep.reductions


def panels(rows: Sweep) -> list[Panel]:
    """The operands that every iteration of `rows` reads whole, and that are safe to read first."""
    if not is_map(rows):
        return []
    inside = defined_in([rows])
    for statement in walk(rows.body):
        match statement:
            case Force():
                return []
            case If(_, [*_, Fail()]) if inside.isdisjoint(reads(statement)):
                return []  # this check may be what makes the operand safe to read

    def loops(
        code: Sequence[Statement], conditions: tuple[Atom, ...]
    ) -> Iterator[tuple[Sweep, tuple[Atom, ...]]]:
        for statement in code:
            if isinstance(statement, Sweep) and inside.isdisjoint(
                statement.start.atoms | statement.stop.atoms
            ):
                yield statement, conditions
            elif isinstance(statement, If) and inside.isdisjoint(reads(statement)):
                yield from loops(statement.then, (*conditions, statement.condition))

    return [
        Panel(load, columns, depth, conditions)
        for columns, outer in loops(rows.body, ())
        for depth, conditions in loops(columns.body, outer)
        for load in depth.body
        if depth.reductions and isinstance(load, Load) and isinstance(load.address.offset, Poly)
        if inside.intersection(reads(load)) == {columns.index, depth.index}
    ]
