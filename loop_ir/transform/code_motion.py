"""Loop-invariant code motion: what all iterations would do alike goes before the loop.

`move_invariants` moves arithmetic, which is safe anywhere. `move_invariant_checks` also moves the
checks and delays that every iteration would start with: they run once, if the loop runs at all.
What is left is often a perfect nest.

    for i < n:                          if 0 < n: check m == k
      check m == k                      for i < n:
      for j < m: ..                       for j < m: ..
"""

from ...lang import remarks
from ...lang.operands import Var
from ..analysis.queries import (
    Simple,
    carried,
    changed_in,
    consists_of,
    contains,
    defined_in,
    is_check,
    read_in,
    reads,
)
from ..builder import Builder
from ..nodes import Arithmetic, Assign, Code, Compute, Fail, Force, If, Loop
from ..rewriting import replace_inner_loops


def move_invariants(loop: Loop) -> Code:
    replace_inner_loops(loop, move_invariants)
    inside = changed_in([loop])
    before: Code = []
    for statement in loop.body:
        if isinstance(statement, Compute | Arithmetic) and inside.isdisjoint(reads(statement)):
            before.append(statement)
            inside.remove(statement.target)
    moved = set(before)
    loop.body = [statement for statement in loop.body if statement not in moved]
    return [*before, loop]


def move_invariant_checks(loop: Loop) -> Code:
    replace_inner_loops(loop, move_invariant_checks)
    staying = set(carried(loop))
    while True:
        moved = _opening(loop, staying)
        rest = [statement for statement in loop.body if statement not in moved]
        if not (both := defined_in(moved) & defined_in(rest)):
            break
        staying |= both
    if not moved:
        return [loop]
    loop.body = rest
    if consists_of(moved, Compute, Arithmetic):
        return [*moved, loop]
    remarks.applied(loop.origin, "the checks that its iterations share run once")
    out = Builder()
    out.emit(If(out.compute("lt", loop.start, loop.stop), moved), loop)
    return out.code


def _opening(loop: Loop, staying: set[Var]) -> Code:
    """The invariant statements that come before any effect of the loop's, and set no `staying`.

    Checks keep their order, but a delay may be forced before one.
    """
    inside, is_past_a_check = defined_in([loop]), False
    found: Code = []
    for statement in loop.body:
        own = defined_in([statement])
        is_plain = consists_of([statement], Compute, Arithmetic, Assign, If, Fail, Force)
        is_fixed = read_in([statement]) & inside <= own and staying.isdisjoint(own)
        if is_plain and is_fixed and not (is_past_a_check and contains([statement], Fail)):
            found.append(statement)
            inside -= own
        elif isinstance(statement, Simple | Assign) or is_check(statement):
            inside |= changed_in([statement])
            is_past_a_check |= is_check(statement)
        else:
            break
    return found
