"""A fold whose steps are declared to touch different elements is a map, if its arrays never move.

    for i: b = a;  b[f i] := x;  a = b                  for i, in any order: b = a;  b[f i] := x

The library declares that with `stepsApart`. A step that may copy an array keeps the loop in order.
"""

from collections import defaultdict
from dataclasses import replace

from ...lang.operands import Atom, Var
from ...lang.origin import Role
from ..analysis.queries import bodies, calls_c, carried, targets, walk
from ..nodes import NULL, Assign, Loop


def as_map_if_apart(loop: Loop) -> Loop:
    origins = loop.source.origins if loop.source else []
    if {origin.role for origin in origins} != {Role.Apart} or calls_c(loop.body):
        return loop
    sources: dict[Var, set[Atom | None]] = defaultdict(set)  # None stands for a computed value
    for s in walk([loop]):
        if not (isinstance(s, Assign) and s.is_first and s.value == NULL):
            for var in targets(s):
                sources[var].add(s.value if isinstance(s, Assign) else None)
    state = carried(loop)
    if not all(_is_only_handed_round(var, state, sources) for var in state):
        return loop
    for code in [body for s in walk([loop]) for body in bodies(s)]:
        code[:] = [s for s in code if not (isinstance(s, Assign) and s.target in state)]
    return replace(loop, is_sequential=False)


def _is_only_handed_round(var: Var, state: list[Var], sources: dict[Var, set[Atom | None]]) -> bool:
    """Whether all that the loop assigns to the variable is its own value."""
    seen, waiting = {var}, [var]
    while waiting:
        for source in sources[waiting.pop()] - seen:
            if not isinstance(source, Var) or source in state or not sources[source]:
                return False
            seen.add(source)
            waiting.append(source)
    return True
