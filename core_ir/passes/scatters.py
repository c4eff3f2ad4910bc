"""Histograms run in parallel: each chunk of the input fills bins of its own, which are then added.

That takes an outermost scatter that only combines numbers into new bins, in an order that is free.

    fold h, i < n: h with [k] = h[k] + x

    parts = build c < chunks: (fold h from zeros, i in chunk c: h with [k] = h[k] + x)
    build b < bins: first[b] + reduce c < chunks: parts[c][b]
"""

from collections.abc import Mapping

from ...lang.origin import Origin
from ...lang.primitives import Primitive
from ..fusion.producer_consumer import Absorbed
from ..nodes import (
    Build,
    Fold,
    Function,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Project,
    Reduce,
    Update,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Bindings, Rewrite, Substitution, state_like
from ..simplify import arrays, build
from ..simplify.loops import contribution, unit_of
from ..updates import is_scatter, may_regroup_floats
from .regrouping import iterations_from, partial_origin

_MAX_CHUNKS = 16
_LEAST_CHUNK = 1 << 15
_ELEMENTS_PER_BIN = 16  # in a chunk, so that clearing and adding its bins costs little


def privatise(function: Function, absorbed: Absorbed) -> Function:
    if not any(map(_histogram, reachable(function.roots))):
        return function
    return _Privatise(absorbed).function(function)


def _histogram(loop: Node) -> Primitive | None:
    """The operator of an outermost scatter that may be regrouped, into bins that are new."""
    if not isinstance(loop, Fold) or loop.free or not is_scatter(loop):
        return None
    first, step = bare(loop.firsts[0]), bare(loop.nexts[0])
    is_new = isinstance(first, Project) and isinstance(first.loop, Build)
    if not (is_new and isinstance(step, Update)):
        return None
    reads = [n for n in reachable(loop.nexts) if isinstance(n, Index) and n.array is loop.state[0]]
    if step.rank != 1 or len(reads) != 1 or bare(reads[0].index) is not bare(step.indices[0]):
        return None
    found = contribution(reads[0], step.value) or _float_term(loop, reads[0], step.value)
    if not found or build.op("le", loop.size, build.const(2 * _LEAST_CHUNK)) is build.TRUE:
        return None
    operator, term = found
    others = *effects_of(loop.nexts[0]), *step.indices, term
    return None if any(loop.state[0] in node.free for node in others) else operator


def _float_term(loop: Fold, old: Node, new: Node) -> tuple[Primitive, Node] | None:
    """As `contribution`, which takes only the operators that are exactly associative."""
    match bare(new):
        case Op(primitive, (a, b)) if primitive.unit and may_regroup_floats(loop.origin):
            if old is a or old is b:
                return primitive, build.after(effects_of(new), b if old is a else a)
    return None


class _Privatise(Rewrite):
    def __init__(self, absorbed: Absorbed) -> None:
        self.absorbed = absorbed

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        operator = _histogram(loop)
        if not (operator and isinstance(loop, Fold)):
            return super().loop(loop, scope)
        return {0: self(_in_parts(loop, operator, partial_origin(loop, self.absorbed)), scope)}


def _in_parts(loop: Fold, operator: Primitive, partial: Origin) -> Node:
    op, const, first = build.op, build.const, loop.firsts[0]
    bins, unit = arrays.size(first), unit_of(operator, first)
    least = op("add", op("mul", bins, const(_ELEMENTS_PER_BIN)), const(_LEAST_CHUNK))
    chunks = op("max", op("min", op("quot", loop.size, least), const(_MAX_CHUNKS)), build.ONE)
    length = op("add", op("quot", loop.size, chunks), build.ONE)

    def part(chunk: Node) -> Node:
        start = op("mul", chunk, length)
        count = iterations_from(loop, start, length)
        i, b = arrays.loop_index(count), arrays.loop_index(bins)
        empty = arrays.project(Build(bins, b, (unit,), partial, (chunk,)), 0)
        state = state_like(loop.state[0], empty)
        step = Substitution({loop.index: op("add", start, i), loop.state[0]: state})(loop.nexts[0])
        return arrays.project(Fold(count, i, (state,), (empty,), (step,), (), partial), 0)

    parts = arrays.generate(chunks, part, partial)

    def total(b: Node) -> Node:
        chunk, left, right = arrays.loop_index(chunks), Param(unit.dtype), Param(unit.dtype)
        values = (arrays.index(arrays.index(parts, chunk), b),)
        combined = (op(operator.name, left, right),)
        added = Reduce(chunks, chunk, values, (unit,), (left,), (right,), combined, True, partial)
        return op(operator.name, arrays.index(first, b), arrays.project(added, 0))

    # The parts hold the checks of the indices, which must also run if there is no bin to read them.
    return build.after([parts], arrays.generate(bins, total, loop.origin))
