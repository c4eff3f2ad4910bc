"""Lists whose lengths are quick to find are joined in two passes, which both run on threads.

    flatmap i < n: build j < k[i]: f i j        starts = the running sums of k
                                                for each i, in any order: its list at starts[i]

The result is made once at its full length, and need not grow as it is filled.
"""

from collections.abc import Mapping
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Origin, Role, calls_to
from ...lang.signature import Failure
from ..nodes import (
    ArrayLiteral,
    Build,
    Call,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Loop,
    Monoid,
    Node,
    Nodes,
    Param,
    Scan,
    Select,
    Splice,
    Update,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, substitute
from ..simplify import arrays, build
from ..simplify.bounds import MAX_ELEMENTS


def count_joins(function: Function) -> Function:
    found: dict[Loop, Mapping[int, Node]] = {}
    for loop in reachable(function.roots):
        if isinstance(loop, FlatMap) and _is_countable(loop):
            remarks.applied(loop.origin, "its lists are measured first, and then made in place")
            found[loop] = dict(enumerate(_in_two_passes(loop)))
    return Replace(found).function(function) if found else function


def _length(loop: FlatMap) -> Node:
    return build.select(loop.keep, arrays.size(loop.values[0]), build.ZERO)


def _is_countable(loop: FlatMap) -> bool:
    """One inside another loop is often short, and `fused` allows no table of starts."""
    if not (loop.spread and loop.values) or loop.free or loop.origin.demand:
        return False
    if arrays.joined_width(loop) or any(value.rank != 1 for value in loop.values):
        return False
    work = (node for node in reachable((_length(loop),)) if loop.index in node.free)
    return not any(isinstance(node, Loop | Call | ForeignCall) for node in work)


def _in_two_passes(loop: FlatMap) -> Nodes:
    starts, total = _starts(loop)
    i, room = arrays.loop_index(loop.size), replace(loop.origin, role=Role.Room)
    keep, *lists = substitute([loop.keep, *loop.values], {loop.index: i})
    state = tuple(Param(own.dtype, (total,)) for own in lists)
    blanks = (arrays.empty(own.dtype, 0) for own in lists)
    firsts = (Build(total, arrays.loop_index(total), (blank,), room) for blank in blanks)
    start, length = arrays.index(starts, i), arrays.size(lists[0])
    fits = build.op("le", length, build.op("sub", total, start))
    changed = _failure(loop, "InvalidArgument", "another thread changed an argument")
    start = build.after([build.check(fits, changed)], start)
    nexts = (
        build.select(keep, _written(whole, start, own, loop.origin), whole)
        for whole, own in zip(state, lists, strict=True)
    )
    head = loop.size, i, state, tuple(arrays.project(first, 0) for first in firsts)
    filling = Fold(*head, tuple(nexts), (), replace(loop.origin, role=Role.Apart))
    return *arrays.results(filling), total


def _written(whole: Node, start: Node, own: Node, origin: Origin) -> Node:
    """A choice between lists, or a literal, needs no memory of its own."""
    match bare(own):
        case Select(test, a, b):
            whole = build.select(test, *(_written(whole, start, arm, origin) for arm in (a, b)))
        case ArrayLiteral(items):
            for k, item in enumerate(items):
                whole = Update(whole, (build.op("add", start, build.const(k)),), item, origin)
        case _:
            return Splice(whole, (start,), (build.ONE,), own, origin)
    return build.after(effects_of(own), whole)


def _starts(loop: FlatMap) -> tuple[Node, Node]:
    """And the total. It stops at a length that no memory holds, and so cannot wrap."""
    i, most = arrays.loop_index(loop.size), build.const(2 * MAX_ELEMENTS)
    (length,) = substitute([_length(loop)], {loop.index: i})
    before, after, a, b = (Param(INT) for _ in range(4))
    capped = build.op("min", build.op("add", a, b), most)
    monoid = Monoid((build.ZERO,), (a,), (b,), (capped,), commutes=True)
    head = loop.size, i, (before,), (build.ZERO,), (after,), (before,)
    origin, values = replace(loop.origin, role=Role.Partial), (build.op("min", length, most),)
    total, starts = arrays.results(Scan(*head, origin, monoid=monoid, values=values))
    too_long = _failure(loop, "OutOfMemory", "the joined list is too long for any memory")
    fits = build.check(build.op("le", total, build.const(MAX_ELEMENTS)), too_long)
    return starts, build.after([fits], build.nonnegative(total))


def _failure(loop: FlatMap, code: str, text: str) -> Failure:
    span = loop.origin.span
    return Failure(code, (text,), span, calls=calls_to(span, loop.origin.calls))
