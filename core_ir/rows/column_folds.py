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
    Build,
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
from .columns import (
    Place,
    by_columns,
    column_of,
    is_worth_parting,
    row_checks,
    without_light_factors,
)


def part_folds(function: Function, absorbed: Absorbed) -> Function:
    return _part(function, absorbed, with_scans=False)


def part_folds_and_scans(function: Function, absorbed: Absorbed) -> Function:
    """For a GPU, on which each row would be a launch. The columns' scans are then transposed."""
    return _part(function, absorbed, with_scans=True)


def _part(function: Function, absorbed: Absorbed, with_scans: bool) -> Function:
    found: dict[Loop, Mapping[int, Node]] = {}
    for loop in reachable(function.roots):
        if isinstance(loop, Fold) and (with_scans or not loop.outputs) and _is_elementwise(loop):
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
    if loop.monoid or not states or not all(all(p.shape) for p in states):
        return False
    if not {*loop.outputs} <= {loop.nexts[k] for k in _rows(loop)}:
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
    items = without_light_factors(loop, items, place)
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
    yielded = [[loop.nexts[k] for k in rows].index(output) for output in loop.outputs]

    def fold(places: Sequence[Place]) -> Nodes:
        """The elements at these places, the scalars, and then what each place yields."""
        steps = [_step(loop, place) for place in places]
        own = {loop.state[k]: Param(loop.state[k].dtype) for k in others}
        state = [*(param for params, _ in steps for param in params), *own.values()]
        firsts = [element_at(loop.firsts[k], place, loop.index) for place in places for k in rows]
        nexts = [*(n for _, items in steps for n in items), *(loop.nexts[k] for k in others)]
        i = arrays.loop_index(loop.size)
        starts = (*firsts, *(loop.firsts[k] for k in others))
        moved = substitute(nexts, {loop.index: i, **own})
        outputs = tuple(moved[p * len(rows) + k] for p in range(len(places)) for k in yielded)
        return loops.fold(loop.size, i, state, starts, moved, outputs, origin)

    def columns(places: Sequence[Place]) -> Nodes:
        found, count = fold(places), len(places)
        lasts, scans = found[: count * len(rows)], found[count * len(rows) + len(others) :]
        return tuple(
            node
            for p in range(count)
            for some, each in ((lasts, len(rows)), (scans, len(yielded)))
            for node in some[p * each : (p + 1) * each]
        )

    # Fused into what transposes it, a column's scan would run again for each of its elements.
    kept = replace(origin, role=Role.Materialize) if yielded else origin
    results = [*by_columns(shape, columns, kept)]
    results[len(rows) :] = (_steps_first(s, loop.size, shape, origin) for s in results[len(rows) :])
    steps = tuple(loop.nexts[k] for k in rows)
    checks = [*effects_of(loop.size), *(row_checks(loop, steps, shape) or ())]
    positions = [*rows, *range(len(loop.state), len(loop.state) + len(yielded))]
    parted = {k: build.after(checks, array) for k, array in zip(positions, results, strict=True)}
    return parted | dict(zip(others, fold([]) if others else (), strict=True))


def _steps_first(scans: Node, size: Node, shape: Sequence[Node], origin: Origin) -> Node:
    """The last axis becomes the first."""
    step, *place = indices = [*map(arrays.loop_index, [size, *shape])]
    for j in [*place, step]:
        scans = arrays.index(scans, j)
    for length, j in zip([size, *shape][::-1], indices[::-1], strict=True):
        (scans,) = arrays.results(Build(length, j, (scans,), origin))
    return scans
