"""A fold whose step treats each element of its state alone becomes a map of folds of scalars.

    fold k with s: build j: f s[j] m[k, j]        becomes        build j: fold k with s: f s m[k, j]

Every column keeps its order, its state stays in a register, and the columns run side by side in
vectors and on threads. Scalars may be in the state too, such as a count, if they need no array.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...lang import remarks
from ...lang.origin import Origin, Role
from ..fusion.producer_consumer import Absorbed
from ..nodes import (
    Fold,
    Function,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Select,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution, element_at, substitute
from ..simplify import arrays, build, loops
from ..simplify.monoids import bare_shape
from .columns import Place, by_columns, column_of, is_worth_parting, row_checks
from .unswitching import unswitch_maps


def part_folds(function: Function, absorbed: Absorbed) -> Function:
    function = unswitch_maps(function)
    found: dict[Loop, Mapping[int, Node]] = {}
    for loop in reachable(function.roots):
        if isinstance(loop, Fold) and _is_elementwise(loop):
            remarks.applied(loop.origin, "each element of its state is folded by itself")
            origin = replace(loop.origin, role=Role.Partial)
            steps = (bare(step) for step in loop.nexts)
            absorbed[origin] = {s.loop.origin: None for s in steps if isinstance(s, Project)}
            found[loop] = _parted(loop, origin)
    return Replace(found).function(function) if found else function


def _rows(loop: Fold) -> list[int]:
    return [k for k, param in enumerate(loop.state) if param.rank]


def _shape(loop: Fold) -> list[Node]:
    return arrays.shape(loop.firsts[_rows(loop)[0]])


def _is_elementwise(loop: Fold) -> bool:
    states = [loop.state[k] for k in _rows(loop)]
    if loop.outputs or loop.monoid or not states or not all(all(p.shape) for p in states):
        return False
    shape, steps = _shape(loop), tuple(loop.nexts[k] for k in _rows(loop))
    if len({*map(bare_shape, states)}) > 1 or row_checks(loop, steps, shape) is None:
        return False
    if any(not step.rank and not step.free.isdisjoint(states) for step in loop.nexts):
        return False
    place = [arrays.loop_index(size) for size in shape]
    _, nexts = _step(loop, place)
    return all(n.free.isdisjoint(states) for n in nexts) and is_worth_parting(loop, steps, shape)


def _chooser(loop: Fold, k: int) -> Param | None:
    """The index, if it chooses between whole rows, as in the first step of a `foldl1`."""
    step = bare(loop.nexts[k])
    return loop.index if isinstance(step, Select) and loop.index in step.free else None


def _step(loop: Fold, place: Place) -> tuple[list[Param], Nodes]:
    """The state of one column and its step, which may still read other columns."""
    scalars: dict[Node, Param] = {loop.state[k]: Param(loop.state[k].dtype) for k in _rows(loop)}
    items = tuple(column_of(loop.nexts[k], place, _chooser(loop, k)) for k in _rows(loop))
    on_scalars = Substitution({param: param for param in loop.state})
    for node in reachable(items):
        array, indices = as_element(node)
        if array in scalars and [*map(bare, indices)] == [*place]:
            checks = [effect for index in indices for effect in effects_of(index)]
            on_scalars.scope.copies[node] = build.after(checks, scalars[array])
    return [*scalars.values()], tuple(map(on_scalars, items))


def _parted(loop: Fold, origin: Origin) -> dict[int, Node]:
    rows, shape = _rows(loop), _shape(loop)
    others = [k for k in range(len(loop.state)) if k not in rows]

    def fold(places: Sequence[Place]) -> Nodes:
        """The elements at these places, and then the scalars."""
        steps = [_step(loop, place) for place in places]
        own = {loop.state[k]: Param(loop.state[k].dtype) for k in others}
        state = [*(param for params, _ in steps for param in params), *own.values()]
        firsts = [element_at(loop.firsts[k], place, loop.index) for place in places for k in rows]
        nexts = [*(n for _, items in steps for n in items), *(loop.nexts[k] for k in others)]
        i = arrays.loop_index(loop.size)
        starts = (*firsts, *(loop.firsts[k] for k in others))
        moved = substitute(nexts, {loop.index: i, **own})
        return loops.fold(loop.size, i, state, starts, moved, (), origin)

    results = by_columns(shape, lambda places: fold(places)[: len(places) * len(rows)], origin)
    steps = tuple(loop.nexts[k] for k in rows)
    checks = [*effects_of(loop.size), *(row_checks(loop, steps, shape) or ())]
    parted = {k: build.after(checks, array) for k, array in zip(rows, results, strict=True)}
    return parted | dict(zip(others, fold([]) if others else (), strict=True))
