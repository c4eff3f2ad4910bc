"""Orders the loops of an elementwise nest as its result lies in memory, and joins them if it can.

    for c < 3: for i < n: out[3 * i + c] = f a[3 * i + c]      becomes      for k < 3 * n: ..

Joining gives short rows, such as the channels of a pixel, a loop long enough for vectors.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.operands import Size
from ...lang.poly import Poly
from ..analysis.divergence import stride
from ..analysis.nests import can_join, is_map, joined
from ..analysis.queries import contains, defined_in, not_simple, reads, targets, walk
from ..nodes import Code, Function, Loop, Store
from ..rewriting import replace_inner_loops, replace_loops


def interchange(function: Function) -> Function:
    replace_loops(function.body, _reorder)
    return function


def _reorder(outer: Loop) -> Code:
    loops, between = _perfect_nest(outer)
    body = loops[-1].body
    store = next((s for s in body if isinstance(s, Store)), None)
    steps = [stride(store.address, loop.index, set()) if store else None for loop in loops]
    weights = {loop: _weight(step) for loop, step in zip(loops, steps, strict=True) if step}
    if len(weights) < max(2, len(loops)) or contains(body, Loop):
        replace_inner_loops(outer, _reorder)
        return [outer]
    ordered = sorted(loops, key=weights.__getitem__, reverse=True)
    while len(ordered) > 1 and can_join(ordered[-2], ordered[-1], walk([*between, *body])):
        ordered[-2:] = [joined(ordered[-2], ordered[-1], [*between, *body])]
    if ordered == loops:
        return [outer]
    return [replace(_nest(ordered, between, body), source=outer.source)]


def _perfect_nest(outer: Loop) -> tuple[list[Loop], Code]:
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


def _weight(step: Size) -> int:
    """Sizes are not known yet, but a stride with more of them is the longer."""
    return step.substitute(lambda _: Poly[str].constant(1000)).value or 0


def _nest(loops: Sequence[Loop], between: Code, body: Code) -> Loop:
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
