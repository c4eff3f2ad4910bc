"""The one place where an operator is found in a fold that a user wrote out.

A fold keeps its order, so only what gives the same bits in any grouping counts: the associative
primitives on integers and `Bool`, perhaps under an `if`. `x` and `k` may not read the state.

    s = op s x                         a reduction; with outputs, a scan
    h = h with [k] = op h[k] x         a histogram
    h = h with [k] = x                 a histogram in which the last value wins, at any type

`passes/selections.py` asks again once the derivatives are done. Then a first step may be an
exception, as that of `scanl1` is, and a scan may take the `min` or `max` of floats.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES, Primitive
from ..nodes import (
    Fold,
    Histogram,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Reduce,
    Scan,
    Select,
    Update,
    as_element,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import combine
from . import arrays
from .bounds import poly
from .build import TRUE, ZERO, after, from_poly, op, positive, select
from .monoids import by_primitives, monoid_of, unit_of


def as_reduction(
    size: Node, index: Param, state: Sequence[Param], firsts: Nodes, nexts: Nodes, origin: Origin
) -> Nodes | None:
    """foldl' (+) z xs  =  z + sum xs"""
    if not (found := _operator(state, nexts)):
        return None
    monoid, values = found
    return combine(monoid, firsts, arrays.results(Reduce(size, index, values, monoid, origin)))


def recognised(loop: Fold) -> Loop:
    """The scan or the histogram with the same results, or else the fold itself."""
    if not loop.outputs:
        return (len(loop.state) == 1 and _as_histogram(loop)) or loop
    if not (found := _operator(loop.state, loop.nexts)):
        return loop
    totals = tuple(Param(param.dtype) for param in loop.state)
    head = loop.size, loop.index, loop.state, loop.firsts
    return Scan(*head, totals, loop.outputs, loop.origin, monoid=found[0], values=found[1])


def with_operator(loop: Fold) -> Nodes | None:
    """The results of a fold, from a reduction or a scan."""
    is_first, has_floats = op("eq", loop.index, ZERO), bool(loop.outputs)
    firsts, nexts = [*loop.firsts], [*loop.nexts]
    for k, (param, step) in enumerate(zip(loop.state, loop.nexts, strict=True)):
        match bare(step):
            case Select(test, start, later) if test is is_first and param not in start.free:
                if not (found := _contribution(param, later, has_floats)):
                    return None
                value = after(effects_of(step), select(test, start, found[1]))
                firsts[k], nexts[k] = unit_of(found[0], param), op(found[0].name, param, value)
    if not (operator := _operator(loop.state, tuple(nexts), has_floats)):
        return None
    (monoid, values), totals = operator, tuple(Param(param.dtype) for param in loop.state)
    outputs = tuple(dict(zip(loop.nexts, totals, strict=True)).get(x, x) for x in loop.outputs)
    changed = [p for p, a, b in zip(loop.state, firsts, loop.firsts, strict=True) if a is not b]
    if any(not output.free.isdisjoint(changed) for output in outputs):
        return None
    head = loop.size, loop.index, loop.state, tuple(firsts), totals
    if outputs:
        scan = Scan(*head, outputs, loop.origin, loop.spread, monoid=monoid, values=values)
        results = arrays.results(scan)
    else:
        total = Reduce(loop.size, loop.index, values, monoid, loop.origin)
        results = combine(monoid, firsts, arrays.results(total))
    lasts = zip(results, loop.firsts, strict=False)
    return *(select(positive(loop.size), *arms) for arms in lasts), *results[len(totals) :]


def _operator(
    state: Sequence[Param], nexts: Nodes, has_floats: bool = False
) -> tuple[Monoid, Nodes] | None:
    steps = [_contribution(p, step, has_floats) for p, step in zip(state, nexts, strict=True)]
    found = [step for step in steps if step and step[1].free.isdisjoint(state)]
    if not state or len(found) < len(state):
        return None
    monoid = by_primitives([p for p, _ in found], state)
    commutes = not any(param.dtype.is_float for param in state)  # the order decides between zeros
    return replace(monoid, commutes=commutes), tuple(value for _, value in found)


def _as_histogram(loop: Fold) -> Histogram | None:
    (bins,), (step,) = loop.state, loop.nexts
    keep: Node = after(effects_of(step), TRUE)
    match bare(step):
        case Select(condition, a, b) if bins in (a, b):
            keep = after(effects_of(step), op("not", condition) if a is bins else condition)
            step = b if a is bins else a
    update = bare(step)
    if not isinstance(update, Update) or bare(update.array) is not bins or update.value.rank:
        return None
    reads = [n for n in reachable((update.value,)) if not n.rank and as_element(n)[0] is bins]
    if not reads:
        left, right, value = Param(bins.dtype), Param(bins.dtype), update.value
        monoid = monoid_of((left,), (right,), (right,))
    elif [*map(bare, as_element(reads[0])[1])] == [*map(bare, update.indices)] and (
        found := _contribution(reads[0], update.value)
    ):
        monoid, value = by_primitives(found[:1], [bins]), found[1]
    else:
        return None
    checks = [*effects_of(step), *effects_of(update.array)]
    indices = tuple(after(checks, index) for index in update.indices)
    if any(bins in node.free for node in (keep, value, *indices)):
        return None
    return Histogram(
        loop.size, loop.index, keep, indices, (value,), loop.firsts, monoid, loop.origin
    )


def _contribution(
    param: Node, step: Node, has_floats: bool = False
) -> tuple[Primitive, Node] | None:
    """`(op, x)` such that the step is `op param x`."""
    if param.rank or (param.dtype.is_float and not has_floats):
        return None
    found: tuple[Primitive, Node] | None = None
    match bare(step):
        case Op(primitive, operands) if param.dtype.is_float:
            if primitive.name in ("min", "max") and operands[0] is param:
                found = primitive, operands[1]
        case Op(primitive, (a, b)) if primitive.unit and param in (a, b):
            found = primitive, (b if a is param else a)
        case Select(condition, a, b) if param in (a, b):
            if inner := _contribution(param, b if a is param else a, has_floats):
                primitive, x = inner
                arms = (unit_of(primitive, x), x) if a is param else (x, unit_of(primitive, x))
                found = primitive, select(condition, *arms)
        case _ if param.dtype is INT and (line := poly(step).linear_in(param)):
            if line[0].value == 1:
                found = PRIMITIVES["add"], from_poly(line[1])
    return found and (found[0], after(effects_of(step), found[1]))
