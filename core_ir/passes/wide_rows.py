"""For a GPU: outermost loops that yield a whole row at each step lose their order.

A CPU adds or collects one row after another, which reads memory in order. A GPU needs thousands
of independent iterations.

    reduce i: row i            build j: reduce i: (row i)[j]
    expand i if keep i: row i  kept = expand i if keep i: i;  build k: row kept[k]

Where one element costs as much as its whole row, as in a softmax, chunks of the rows are added
first, and the columns of those sums then.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...lang.origin import Origin, Scope
from ..fusion.producer_consumer import Absorbed
from ..nodes import Build, FlatMap, Function, Loop, Node, Nodes, Param, Reduce, bare, reachable
from ..rewrite import Bindings, Rewrite, substitute
from ..simplify import arrays, build
from .regrouping import chunk_of, combine, element, partial_origin, reduces_rows

_MOST_CHUNKS = 1024
_LEAST_CHUNK = 4


def widen_sums(function: Function, absorbed: Absorbed) -> Function:
    return _WidenSums(absorbed).function(function)


def widen_filters(function: Function, absorbed: Absorbed) -> Function:
    """It comes after fusion, which would undo it."""
    return _WidenFilters(absorbed).function(function)


def _is_inner(loop: Loop) -> bool:
    """Whether it runs for each row of some array, which is then parallel enough."""
    scope: Scope | None = loop.origin.scope
    while scope and not scope.traverses:
        scope = scope.parent
    return bool(loop.free and scope)


class _WidenSums(Rewrite):
    def __init__(self, absorbed: Absorbed) -> None:
        self.absorbed = absorbed
        self.made: set[Origin] = set()  # the sum of one chunk stays a sum of rows

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not reduces_rows(loop) or _is_inner(loop) or loop.origin in self.made:
            return super().loop(loop, scope)
        partial = partial_origin(loop, self.absorbed)
        self.made.add(partial)
        results = _by_columns(loop, partial) or _by_columns(_in_chunks(loop, partial), partial)
        return dict(enumerate(self.all(results, scope))) if results else super().loop(loop, scope)


class _WidenFilters(Rewrite):
    def __init__(self, absorbed: Absorbed) -> None:
        self.absorbed = absorbed

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not isinstance(loop, FlatMap) or loop.spread or _is_inner(loop):
            return super().loop(loop, scope)
        if not any(value.rank for value in loop.values):
            return super().loop(loop, scope)
        partial = partial_origin(loop, self.absorbed)
        kept, count = arrays.results(replace(loop, values=(loop.index,), origin=partial))
        k = arrays.loop_index(count)
        rows = substitute(loop.values, {loop.index: arrays.index(kept, k)})
        results = *arrays.results(Build(count, k, rows, loop.origin)), count
        return dict(enumerate(self.all(results, scope)))


def _by_columns(loop: Reduce, partial: Origin) -> Nodes | None:
    """Only sums and products reduce rows, and their operators work element by element."""
    shape = arrays.shape(loop.units[0])
    sizes = (zip(arrays.shape(value), shape, strict=True) for value in loop.values)
    if any(bare(own) is not bare(size) for pairs in sizes for own, size in pairs):
        return None
    place = [arrays.loop_index(size) for size in shape]
    values = tuple(element(value, place, loop.index) for value in loop.values)
    inner = (n for n in reachable(values) if isinstance(n, Loop) and loop.index in n.free)
    if not all(n.free.issuperset(place) for n in inner):
        return None  # every column would run that loop again
    lefts, rights = (tuple(Param(unit.dtype) for unit in loop.units) for _ in range(2))
    # The operator on scalars is one element of what it makes of two rows that are full of them.
    both = combine(loop, *([_filled(shape, x, partial) for x in side] for side in (lefts, rights)))
    units, combined = (tuple(element(row, place) for row in some) for some in (loop.units, both))
    total = Reduce(loop.size, loop.index, values, units, lefts, rights, combined, True, loop.origin)
    results = arrays.results(total)
    for size, j in zip(shape[::-1], place[::-1], strict=True):
        results = arrays.results(Build(size, j, results, partial))
    return results


def _filled(shape: Sequence[Node], value: Node, origin: Origin) -> Node:
    for size in reversed(shape):
        value = arrays.project(Build(size, arrays.loop_index(size), (value,), origin), 0)
    return value


def _in_chunks(loop: Reduce, partial: Origin) -> Reduce:
    op, const = build.op, build.const
    chunks = op("add", op("quot", loop.size, const(_LEAST_CHUNK)), build.ONE)
    chunks = op("min", chunks, const(_MOST_CHUNKS))
    length = op("add", op("quot", loop.size, chunks), build.ONE)
    chunk, which = arrays.loop_index(chunks), arrays.loop_index(chunks)
    part = chunk_of(loop, op("mul", chunk, length), length, partial)
    parts = arrays.results(Build(chunks, chunk, part, partial))
    rows = tuple(arrays.index(array, which) for array in parts)
    return replace(loop, size=chunks, index=which, values=rows)
