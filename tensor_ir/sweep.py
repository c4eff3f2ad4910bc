"""Removes the statements whose results nothing reads.

Placement leaves many: addresses are polynomials of the indices, so the rows and the remainders
that they were written with are no longer needed.
"""

from collections.abc import Iterable

from ..lang.poly import Poly
from .nodes import (
    Arithmetic,
    Block,
    Call,
    Compute,
    Constant,
    Each,
    Function,
    Given,
    Load,
    Pick,
    Repeat,
    View,
    When,
    blocks,
    operands,
)


def sweep(function: Function) -> Function:
    _sweep(function.body, set())
    return function


def _sweep(block: Block, read: set[object]) -> None:
    _note(block.results, read)
    kept = []
    for statement in reversed(block.statements):
        if isinstance(statement, Compute | Pick | Arithmetic | Call | Load | View | Constant):
            is_foreign = isinstance(statement, Call) and isinstance(statement.callee, str)
            if statement.result not in read and not is_foreign:
                continue
        if isinstance(statement, Each):
            _note((value for r in statement.reductions for value in r.values), read)
        if isinstance(statement, Repeat):
            read.add(statement.again)
        for inner in blocks(statement):
            _sweep(inner, read)
        if not isinstance(statement, When) or statement.body.statements:
            _note(operands(statement), read)
            kept.append(statement)
    block.statements = kept[::-1]


def _note(things: Iterable[object], read: set[object]) -> None:
    for thing in things:
        read.update(
            thing.atoms
            if isinstance(thing, Poly)
            else [thing.tensor if isinstance(thing, Given) else thing]
        )
