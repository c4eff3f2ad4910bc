"""Uniqueness analysis: an update need not ask at run time if its array can have no other owner.

That is so of a new or a donated array, and of whatever it is only ever moved to.
"""

from collections.abc import Sequence

from ..lang import remarks
from .nodes import (
    Allocate,
    Buffer,
    CopyOnWrite,
    DoWhile,
    Each,
    Function,
    Given,
    If,
    Invoke,
    Operand,
    Statement,
    Tensor,
    Transfer,
    Variable,
    walk,
)


def prove_uniqueness(function: Function) -> Function:
    statements = list(walk(function.body))
    sources = sources_of(statements)
    moves = [given for operands in sources.values() for given in operands]
    moves += [s.source for s in statements if isinstance(s, CopyOnWrite)]
    moves += given_to_calls(statements)
    shared = {x.tensor.root for x in moves if isinstance(x, Given) and x.how is Transfer.Share}
    new = {s.result for s in statements if isinstance(s, Allocate | Buffer | CopyOnWrite)}
    new.update(function.donated)
    unique = (new | {v for v in sources if isinstance(v, Tensor)}) - shared

    def is_sole(given: Operand) -> bool:
        return (
            isinstance(given, Given) and given.how is Transfer.Move and given.tensor.root in unique
        )

    while doubtful := {v for v in unique if not all(map(is_sole, sources.get(v, ())))}:
        unique -= doubtful
    for s in statements:
        if isinstance(s, CopyOnWrite) and is_sole(s.source):
            s.is_sole = True
            remarks.applied(s.origin, "it is sure to work in place")
    return function


def sources_of(statements: Sequence[Statement]) -> dict[Variable, list[Operand]]:
    """What each result of a branch, and each state of a loop, may be given."""
    sources: dict[Variable, list[Operand]] = {}
    for s in statements:
        if isinstance(s, If):
            arms = zip(s.then.results, s.otherwise.results, strict=True)
            sources.update(zip(s.results, map(list, arms), strict=True))
        elif isinstance(s, Each | DoWhile):
            steps = zip(s.firsts, s.body.results, strict=True)
            sources.update(zip(s.state, map(list, steps), strict=True))
    return sources


def given_to_calls(statements: Sequence[Statement]) -> list[Given]:
    calls = (s for s in statements if isinstance(s, Invoke))
    return [x for call in calls for x in call.operands if isinstance(x, Given)]
