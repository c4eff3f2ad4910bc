"""Lists whose lengths are quick to find are joined in two passes, which both run on threads.

    flatmap i < n: build j < k[i]: f i j        starts = the running sums of k, by blocks
                                                for each block, in any order: its lists, in turn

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
    Reduce,
    Select,
    Splice,
    Update,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, combine, substitute
from ..simplify import arrays, build
from ..simplify.arrays import size_of
from ..simplify.bounds import MAX_ELEMENTS

_BLOCKS = 1024  # at most
_TOO_LONG = build.const(2 * MAX_ELEMENTS)  # a count stops here, and so cannot wrap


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
    block, i, original = _iterations(loop)
    keep, *lists = substitute([loop.keep, *loop.values], {loop.index: original})
    outer, inner = (tuple(Param(own.dtype, (total,)) for own in lists) for _ in range(2))
    place, length = Param(INT), arrays.size(lists[0])
    fits = build.op("le", length, build.op("sub", total, place))
    changed = _failure(loop, "InvalidArgument", "another thread changed an argument")
    start = build.after([build.check(fits, changed)], place)
    steps = [_written(a, start, own, loop.origin) for a, own in zip(inner, lists, strict=True)]
    steps.append(build.op("add", start, length))
    state, firsts = (*inner, place), (*outer, arrays.index(starts, block))
    nexts = tuple(build.select(keep, *arms) for arms in zip(steps, state, strict=True))
    filled = arrays.results(Fold(size_of(i), i, state, firsts, nexts, (), loop.origin))[:-1]
    room, apart = (replace(loop.origin, role=role) for role in (Role.Room, Role.Apart))
    empty = (
        Build(total, arrays.loop_index(total), (arrays.empty(x.dtype, 0),), room) for x in lists
    )
    blanks = tuple(arrays.project(blank, 0) for blank in empty)
    return *arrays.results(Fold(size_of(block), block, outer, blanks, filled, (), apart)), total


def _iterations(loop: FlatMap) -> tuple[Param, Param, Node]:
    """A block, an iteration in it, and the loop's own index there."""
    each = build.op("add", build.op("quot", loop.size, build.const(_BLOCKS)), build.ONE)
    block = arrays.loop_index(build.op("add", build.op("quot", loop.size, each), build.ONE))
    first = build.op("mul", block, each)
    i = arrays.loop_index(
        build.nonnegative(build.op("min", each, build.op("sub", loop.size, first)))
    )
    return block, i, build.op("add", first, i)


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


def _capped_sum() -> Monoid:
    a, b = Param(INT), Param(INT)
    capped = build.op("min", build.op("add", a, b), _TOO_LONG)
    return Monoid((build.ZERO,), (a,), (b,), (capped,), commutes=True)


def _starts(loop: FlatMap) -> tuple[Node, Node]:
    """Of the blocks, and the total."""
    (block, i, original), origin = _iterations(loop), replace(loop.origin, role=Role.Partial)
    lengths = substitute([build.op("min", _length(loop), _TOO_LONG)], {loop.index: original})
    own = arrays.results(Reduce(size_of(i), i, lengths, _capped_sum(), origin))
    counts = arrays.project(Build(size_of(block), block, own, origin), 0)
    k, before = arrays.loop_index(size_of(block)), Param(INT)
    after = combine(_capped_sum(), [before], [arrays.index(counts, k)])
    head = size_of(k), k, (before,), (build.ZERO,)
    total, starts = arrays.results(Fold(*head, after, (before,), origin))
    too_long = _failure(loop, "OutOfMemory", "the joined list is too long for any memory")
    fits = build.check(build.op("le", total, build.const(MAX_ELEMENTS)), too_long)
    return starts, build.after([fits], build.nonnegative(total))


def _failure(loop: FlatMap, code: str, text: str) -> Failure:
    span = loop.origin.span
    return Failure(code, (text,), span, calls=calls_to(span, loop.origin.calls))
