"""A check of a condition that an earlier check has passed is dropped.

m[i, j] + m[i, j + 1]           checks `i` twice, since each `!` has its own message.
"""

from ..lang.operands import Atom
from .nodes import Block, Check, Function, blocks


def drop_repeated_checks(function: Function) -> Function:
    _drop(function.body, set())
    return function


def _drop(block: Block, passed: set[Atom]) -> None:
    kept = []
    for statement in block.statements:
        if isinstance(statement, Check):
            if statement.condition in passed:
                continue
            passed = passed | {statement.condition}
        else:
            for inner in blocks(statement):
                _drop(inner, passed)
        kept.append(statement)
    block.statements = kept
