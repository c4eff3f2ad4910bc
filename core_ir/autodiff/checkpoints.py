"""A long fold becomes a fold over segments, and a last segment.

The way back then keeps the state at the start of each segment, and the states of one segment at a
time. For n steps that is about twice the square root of n, at the cost of running most steps twice.
"""

from collections.abc import Mapping, Sequence
from functools import partial, reduce

from ...lang.dtypes import INT, DType
from ...lang.origin import Origin
from ..nodes import (
    Build,
    Const,
    Fold,
    Index,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    bare,
    constant,
    reachable,
)
from ..patching import Patch
from ..rewrite import Bindings, substitute
from ..simplify import arrays, build
from ..simplify.bounds import MAX_ELEMENTS, interval
from ..simplify.build import ONE, const, op
from .residuals import updated_in_place

SEGMENT_BYTES = 16 << 20  # the states of a loop that fit in these are all kept
_FEW_STEPS = 32


def with_checkpoints(
    variables: Sequence[Node], results: Nodes, active: set[Node], origin: Origin
) -> Nodes:
    """The folds over segments get this origin."""
    loops = {node.loop for node in active if isinstance(node, Project)}
    long = {loop for loop in loops if isinstance(loop, Fold) and _may_be_long(loop)}

    class Segments(Patch):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            copies = super().loop(loop, scope)
            if loop in long and isinstance(copy := copies[0], Project):
                assert isinstance(copy.loop, Fold)
                return dict(enumerate(_in_segments(copy.loop, origin)))
            return copies

    return tuple(map(Segments(results, long.__contains__, variables[0].id), results))


def _may_be_long(loop: Fold) -> bool:
    """States that are like the elements of an array take no more room than it does, by order."""
    if any(not isinstance(output, Const) for output in loop.outputs) or updated_in_place(loop):
        return False
    most = interval(loop.size)[1]
    if rank := max(param.rank for param in loop.state):
        return most > _FEW_STEPS and not _reads_rows(loop, max(rank, 2))
    return most > 4 * MAX_ELEMENTS or (constant(loop.size) or 0) * 8 > 8 * SEGMENT_BYTES


def _reads_rows(loop: Fold, rank: int) -> bool:
    """Whether each step has an array of its own, as a network's layers have their weights."""
    own = (node for node in reachable(loop.nexts, loop.index.id) if isinstance(node, Index))
    rows = (x for x in own if x.rank >= rank and bare(x.index) is loop.index)
    return any(row.array.free <= loop.free for row in rows)


def _in_segments(loop: Fold, origin: Origin) -> Nodes:
    sizes = ([const(x.dtype.bytes), *arrays.shape(x)] for x in loop.firsts)
    state_bytes = reduce(partial(op, "add"), (reduce(partial(op, "mul"), own) for own in sizes))
    root = op("convert", op("sqrt", op("convert", loop.size, to=DType.Double)), to=INT)
    fitting = op("quot", const(SEGMENT_BYTES), op("max", state_bytes, ONE))
    length = op("max", op("max", root, fitting), ONE)
    count = op("quot", build.nonnegative(op("sub", loop.size, ONE)), length)

    def segment(start: Node, size: Node, firsts: Nodes) -> Nodes:
        i, state = arrays.loop_index(size), tuple(Param(p.dtype, p.shape) for p in loop.state)
        known = {loop.index: op("add", start, i), **dict(zip(loop.state, state, strict=True))}
        nexts = substitute(loop.nexts, known)
        return arrays.results(Fold(size, i, state, firsts, nexts, (), loop.origin))

    k, state = arrays.loop_index(count), tuple(Param(p.dtype, p.shape) for p in loop.state)
    nexts = segment(op("mul", k, length), length, state)
    earlier = arrays.results(Fold(count, k, state, loop.firsts, nexts, (), origin))
    done = op("mul", count, length)
    lasts = segment(done, build.nonnegative(op("sub", loop.size, done)), earlier)
    blanks = arrays.results(Build(loop.size, loop.index, loop.outputs, loop.origin))
    return *lasts, *blanks
