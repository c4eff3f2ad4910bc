"""Dead-code elimination. Placement leaves much: addresses are polynomials of the indices, so the
rows and the remainders that they were written with are no longer needed.
"""

from .dataflow import variables_in
from .nodes import (
    Arithmetic,
    Block,
    Call,
    Compute,
    Constant,
    DoWhile,
    Each,
    Function,
    Load,
    Select,
    View,
    When,
    blocks,
    calls_c,
    operands,
)

_Pure = Compute | Select | Arithmetic | Call | Load | View | Constant


def eliminate_dead_code(function: Function) -> Function:
    _eliminate(function.body, set())
    return function


def _eliminate(block: Block, read: set[object]) -> None:
    read.update(variables_in(block.results))
    kept = []
    for statement in reversed(block.statements):
        if isinstance(statement, _Pure) and not (statement.result in read or calls_c(statement)):
            continue
        if isinstance(statement, Each):
            read.update(value for r in statement.reductions for value in r.values)
        if isinstance(statement, DoWhile):
            read.add(statement.again)
        for inner in blocks(statement):
            _eliminate(inner, read)
        if not isinstance(statement, When) or statement.body.statements:
            read.update(variables_in(operands(statement)))
            kept.append(statement)
    block.statements = kept[::-1]
