"""The constructors of loops with state. They find what the iterations leave unchanged.

- State that every step passes on is no state.
- A size that every step keeps is the first state's size, inside the loop and after it.
- A fold by an exactly associative operator is a reduction.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES, Primitive
from ..nodes import Fold, Node, Nodes, Op, Param, Reduce, Select, While, bare, effects_of
from ..rewrite import substitute
from . import arrays
from .bounds import poly
from .build import ZERO, after, const, from_poly, op, positive, select
from .rectangles import with_inner_sizes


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
    is_plain = state and not outputs
    if is_plain and (reduced := _as_reduction(size, index, state, firsts, nexts, origin)):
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
    results = list(_last_state(starts, changing, arrays.results(loop)))
    for k in costly:
        results[k] = select(runs, results[k], firsts[k])
    return tuple(results)


def loop_while(
    state: Sequence[Param], firsts: Nodes, condition: Node, nexts: Nodes, origin: Origin
) -> Nodes:
    """The last state, and then a node that only runs the loop."""
    marker = Param(INT)  # gives the loop a result even if nothing changes, so that it still runs
    state, firsts, nexts = [*state, marker], (*firsts, ZERO), (*nexts, ZERO)
    changing, params, nexts, (condition,) = _settle(state, firsts, nexts, (condition,))
    starting = _as_state(params, [firsts[k] for k in changing], origin)
    loop = While(params, starting, condition, _as_state(params, nexts, origin), origin)
    return _last_state(firsts, changing, arrays.results(loop))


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


def _as_reduction(
    size: Node, index: Param, state: Sequence[Param], firsts: Nodes, nexts: Nodes, origin: Origin
) -> Nodes | None:
    """foldl' (+) z xs  =  z + sum xs, for integers"""
    steps = [contribution(param, step) for param, step in zip(state, nexts, strict=True)]
    found = [step for step in steps if step and step[1].free.isdisjoint(state)]
    if len(found) < len(state):
        return None
    lefts, rights = (tuple(map(state_for, firsts)) for _ in range(2))
    names = [primitive.name for primitive, _ in found]
    values = tuple(value for _, value in found)
    units = tuple(unit_of(primitive, value) for primitive, value in found)
    combined = tuple(map(op, names, lefts, rights))
    loop = Reduce(size, index, values, units, lefts, rights, combined, True, origin)
    return tuple(map(op, names, firsts, arrays.results(loop)))


def unit_of(primitive: Primitive, like: Node) -> Node:
    assert primitive.unit
    return const(primitive.unit(like.dtype), like.dtype)


def contribution(param: Node, step: Node) -> tuple[Primitive, Node] | None:
    """`(op, x)` such that the step is `op param x`."""
    if param.rank or param.dtype.is_float:
        return None
    found: tuple[Primitive, Node] | None = None
    match bare(step):
        case Op(primitive, (a, b)) if primitive.unit and param in (a, b):
            found = primitive, (b if a is param else a)
        case Select(condition, a, b) if param in (a, b):
            if inner := contribution(param, b if a is param else a):
                primitive, x = inner
                arms = (unit_of(primitive, x), x) if a is param else (x, unit_of(primitive, x))
                found = primitive, select(condition, *arms)
        case _ if param.dtype is INT and (line := poly(step).linear_in(param)):
            if line[0].value == 1:
                found = PRIMITIVES["add"], from_poly(line[1])
    return found and (found[0], after(effects_of(step), found[1]))


def first_iteration(loop_size: Node, index: Param, size: Node) -> Node:
    """What `size` is on the first iteration of a loop, or 0 if there is none."""
    if index not in bare(size).free and bare(size).is_total:
        return op("max", bare(size), ZERO)
    (first,) = substitute([size], {index: after(effects_of(loop_size), ZERO)})
    return select(positive(loop_size), first, ZERO)
