"""Takes out of a loop what all its iterations would do alike.

`hoist` moves arithmetic, which is safe anywhere. `hoist_preambles` also moves the checks and delays
that every iteration would start with: they run once, if the loop runs at all. What is left is often
a perfect nest.

    for i < n:                          if 0 < n: check m == k
      check m == k                      for i < n:
      for j < m: ..                       for j < m: ..
"""

from ..analysis.queries import Simple, consists_of, contains, defined_in, read_in, reads
from ..builder import Writer
from ..nodes import Arithmetic, Code, Compute, Fail, Force, Function, If, Sweep
from ..rewriting import replace_inner_sweeps, replace_sweeps


def hoist(function: Function) -> Function:
    replace_sweeps(function.body, hoist_from)
    return function


def hoist_from(sweep: Sweep) -> Code:
    replace_inner_sweeps(sweep, hoist_from)
    inside = defined_in([sweep])
    if contains(sweep.body, Force):
        return [sweep]  # a delay sets its variables from outside the loop, but while it runs
    before: Code = []
    for statement in sweep.body:
        if isinstance(statement, Compute | Arithmetic) and inside.isdisjoint(reads(statement)):
            before.append(statement)
            inside.remove(statement.target)
    moved = set(before)
    sweep.body = [statement for statement in sweep.body if statement not in moved]
    return [*before, sweep]


def hoist_preambles(function: Function) -> Function:
    replace_sweeps(function.body, _hoist_preamble)
    return function


def _hoist_preamble(sweep: Sweep) -> Code:
    replace_inner_sweeps(sweep, _hoist_preamble)
    inside = defined_in([sweep])
    moved: Code = []
    for statement in sweep.body:
        own = defined_in([statement])
        can_move = consists_of([statement], Compute, Arithmetic, If, Fail, Force)
        if can_move and read_in([statement]) & inside <= own:
            moved.append(statement)
            inside -= own
        elif not isinstance(statement, Simple):
            break
    if not moved:
        return [sweep]
    sweep.body = [statement for statement in sweep.body if statement not in moved]
    if consists_of(moved, Compute, Arithmetic):
        return [*moved, sweep]
    out = Writer()
    out.emit(If(out.compute("lt", sweep.start, sweep.stop), moved), sweep)
    return out.code
