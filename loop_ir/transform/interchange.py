"""Loop interchange: the maps of a perfect, rectangular nest may run in any order.

for i < m: for j < n: ..          for j < n: for i < m: ..
"""

from collections.abc import Sequence
from dataclasses import replace

from ..analysis.nests import is_map
from ..analysis.queries import defined_in, not_simple, reads, targets
from ..nodes import Code, Loop


def perfect_nest(outer: Loop) -> tuple[list[Loop], Code]:
    """The rectangular maps that nest directly, and the simple statements between them."""
    loops, inside = [outer], defined_in([outer])
    between: Code = []
    while is_map(loops[-1]):
        match not_simple(loops[-1].body):
            case [Loop() as inner] if is_map(inner) and inside.isdisjoint(inner.stop.atoms):
                between += [s for s in loops[-1].body if s is not inner]
                loops.append(inner)
            case _:
                break
    return loops, between


def in_order(loops: Sequence[Loop], between: Code, body: Code) -> Loop:
    """Each statement goes in the outermost loop that has all its operands."""
    depth = {loop.index: k for k, loop in enumerate(loops)}
    levels: list[Code] = [[] for _ in loops]
    for statement in between:
        level = max((depth.get(var, 0) for var in reads(statement)), default=0)
        depth.update(dict.fromkeys(targets(statement), level))
        levels[level].append(statement)
    nest = replace(loops[-1], body=[*levels[-1], *body])
    for loop, own in zip(loops[-2::-1], levels[-2::-1], strict=True):
        nest = replace(loop, body=[*own, nest])
    return nest
