"""Loop-invariant code motion: what all iterations would do alike goes before the loop.

`move_invariants` moves arithmetic, which is safe anywhere. `move_invariant_checks` also moves the
checks and delays that every iteration would start with: they run once, if the loop runs at all.
What is left is often a perfect nest.

    for i < n:                          if 0 < n: check m == k
      check m == k                      for i < n:
      for j < m: ..                       for j < m: ..
"""

from ...lang import remarks
from ..analysis.queries import Simple, consists_of, contains, defined_in, read_in, reads
from ..builder import Builder
from ..nodes import Arithmetic, Code, Compute, Fail, Force, If, Loop
from ..rewriting import replace_inner_loops


def move_invariants(loop: Loop) -> Code:
    replace_inner_loops(loop, move_invariants)
    inside = defined_in([loop])
    if contains(loop.body, Force):
        return [loop]  # a delay sets its variables from outside the loop, but while it runs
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
    inside = defined_in([loop])
    moved: Code = []
    for statement in loop.body:
        own = defined_in([statement])
        can_move = consists_of([statement], Compute, Arithmetic, If, Fail, Force)
        if can_move and read_in([statement]) & inside <= own:
            moved.append(statement)
            inside -= own
        elif not isinstance(statement, Simple):
            break
    if not moved:
        return [loop]
    loop.body = [statement for statement in loop.body if statement not in moved]
    if consists_of(moved, Compute, Arithmetic):
        return [*moved, loop]
    remarks.applied(loop.origin, "the checks that its iterations share run once")
    out = Builder()
    out.emit(If(out.compute("lt", loop.start, loop.stop), moved), loop)
    return out.code
