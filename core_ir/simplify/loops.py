"""The constructors of loops with state. They find what the iterations leave unchanged.

- State that every step passes on is no state.
- A size that every step keeps is the first state's size, inside the loop and after it.
- A short loop on constants is run at once.
- A fold that a user wrote out may be a reduction, a scan or a histogram: see `recognition.py`.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from ...lang.origin import Origin
from ..nodes import Const, Fold, Node, Nodes, Param, While, bare, effects_of
from ..rewrite import Substitution, substitute
from . import arrays
from .build import ZERO, after, op, positive, select
from .recognition import as_reduction, recognised
from .rectangles import with_inner_sizes

_STEPS_AT_COMPILE_TIME = 70


def state_for(first: Node) -> Param:
    return Param(first.dtype, (None,) * first.rank)


def fold(
    size: Node,
    index: Param,
    state: Sequence[Param],
    firsts: Nodes,
    nexts: Nodes,
    outputs: Nodes,
    origin: Origin,
) -> Nodes:
    """The last state, and the arrays of the outputs."""
    if not outputs and (reduced := as_reduction(size, index, state, firsts, nexts, origin)):
        return reduced
    # The outputs of a loop that never runs do not need its first state.
    runs = positive(size)
    costly = [k for k, first in enumerate(firsts) if outputs and not (first.rank or first.is_total)]
    starts = list(firsts)
    for k in costly:
        starts[k] = select(runs, firsts[k], arrays.empty(firsts[k].dtype, 0))
    changing, params, nexts, outputs = _settle(state, starts, nexts, outputs)
    starting = _as_state(params, [starts[k] for k in changing], origin)
    loop = Fold(size, index, params, starting, _as_state(params, nexts, origin), outputs, origin)
    results = list(_last_state(starts, changing, arrays.results(recognised(loop))))
    for k in costly:
        results[k] = select(runs, results[k], firsts[k])
    return tuple(results)


def loop_while(
    state: Sequence[Param], firsts: Nodes, condition: Node, nexts: Nodes, origin: Origin
) -> Nodes:
    """The last state, and then a node that only runs the loop."""
    if lasts := _evaluated(state, firsts, condition, nexts):
        return *lasts, ZERO
    marker = Param(INT)  # gives the loop a result even if nothing changes, so that it still runs
    state, firsts, nexts = [*state, marker], (*firsts, ZERO), (*nexts, ZERO)
    changing, params, nexts, (condition,) = _settle(state, firsts, nexts, (condition,))
    starting = _as_state(params, [firsts[k] for k in changing], origin)
    loop = While(params, starting, condition, _as_state(params, nexts, origin), origin)
    return _last_state(firsts, changing, arrays.results(loop))


def _evaluated(
    state: Sequence[Param], values: Nodes, condition: Node, nexts: Nodes
) -> Nodes | None:
    """The last state of a short loop on constants, such as the one that measures `[0.0 .. 7.0]`."""
    for _ in range(_STEPS_AT_COMPILE_TIME):
        if not all(isinstance(value, Const) for value in values):
            break
        step = Substitution(dict(zip(state, values, strict=True)))
        if not isinstance(goes_on := step(condition), Const):
            break
        if not goes_on.value:
            return values
        values = tuple(map(step, nexts))
    return None


def _as_state(params: Sequence[Param], values: Sequence[Node], origin: Origin) -> Nodes:
    """An inner size that the steps may change is read from the state in memory."""
    pairs = zip(params, values, strict=True)
    return tuple(v if all(p.shape[1:]) else with_inner_sizes(v, origin) for p, v in pairs)


def _last_state(firsts: Sequence[Node], changing: list[int], results: Nodes) -> Nodes:
    last = dict(zip(changing, results, strict=False))
    return tuple(last.get(k, first) for k, first in enumerate(firsts)) + results[len(changing) :]


def _settle(
    state: Sequence[Param], firsts: Sequence[Node], nexts: Nodes, others: Nodes
) -> tuple[list[int], tuple[Param, ...], Nodes, Nodes]:
    """The positions of the state that changes, its new variables and steps, and `others` in them.

    It assumes that no size changes, and gives up the assumptions that the steps do not confirm.
    """
    changing = [k for k, param in enumerate(state) if nexts[k] is not param]
    fixed = {(k, axis) for k in changing for axis in range(state[k].rank)}
    while True:
        values: dict[Param, Node] = {p: firsts[k] for k, p in enumerate(state) if k not in changing}
        params = []
        for k in changing:
            shape = arrays.shape(firsts[k])
            sizes = [size if (k, axis) in fixed else None for axis, size in enumerate(shape)]
            params.append(Param(state[k].dtype, tuple(sizes)) if any(sizes) else state[k])
            if params[-1] is not state[k]:
                values[state[k]] = params[-1]
        body = substitute([*nexts, *others], values)
        kept = {
            (k, axis)
            for k, axis in fixed
            if bare(arrays.size(body[k], axis)) is bare(arrays.size(firsts[k], axis))
        }
        if kept == fixed:
            return changing, tuple(params), tuple(body[k] for k in changing), body[len(nexts) :]
        fixed = kept


def first_iteration(loop_size: Node, index: Param, size: Node) -> Node:
    """What `size` is on the first iteration of a loop, or 0 if there is none."""
    if index not in bare(size).free and bare(size).is_total:
        return op("max", bare(size), ZERO)
    (first,) = substitute([size], {index: after(effects_of(loop_size), ZERO)})
    return select(positive(loop_size), first, ZERO)
