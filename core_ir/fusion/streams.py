"""Fusion through `filter` and `concatMap`: the consumer moves into the loop that finds its input.

    ys = expand i < n: yield x if p;  reduce j < length ys: f ys[j]

    reduce i < n: if p then f x else unit

Rows that are spread become an inner loop. A length that is still needed is counted on its own.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import combinations

from ...lang.origin import Origin
from ...lang.poly import Poly
from ..nodes import (
    After,
    Build,
    Check,
    Const,
    Counted,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Histogram,
    Index,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Search,
    Select,
    Size,
    bare,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution, element_at, state_like, substitute
from ..risks import Path, risks
from ..simplify import arrays, build, counting
from ..simplify.bounds import poly
from ..simplify.monoids import side_by_side
from .contractions import has_product
from .uses import Uses

_MOST_ZIPPED = 8


def fuse(
    function: Function, uses: Uses, absorbed: dict[Origin, dict[Origin, None]]
) -> Function | None:
    """The function after one round of stream fusion, or None if there is nothing to fuse."""
    if zipped := _zipped(uses):
        return Replace(zipped).function(function)
    replaced: dict[Loop, Mapping[int, Node]] = {}
    for source in uses.loops:
        if not isinstance(source, FlatMap) or source in replaced:
            continue
        readers, consumer = uses.readers_of(source), uses.consumer(source)
        results = [result for result in uses.users[source] if result.rank]
        if any(isinstance(user, Size) for result in results for user in uses.users[result]):
            continue
        if not consumer and (merged := _merged_readers(source, uses)):
            return Replace(merged).function(function)
        if consumer and any(row.rank for row in readers.indexes) and has_product(consumer):
            continue  # which needs many rows at once
        if consumer and consumer not in replaced and _can_follow(source, consumer, uses):
            replaced[consumer] = dict(enumerate(_follow(source, consumer, readers.indexes)))
            absorbed.setdefault(consumer.origin, {})[source.origin] = None
        elif results:
            continue
        replaced[source] = {len(source.values): _count(source)}
    return Replace(replaced).function(function) if replaced else None


def nested_reductions(uses: Uses, sources: Container[Node]) -> dict[Loop, Nodes]:
    """For each reduction of one of these streams, its results from a nest of loops."""
    found: dict[Loop, Nodes] = {}
    for source in (loop for loop in uses.loops if isinstance(loop, FlatMap) and loop in sources):
        consumer = uses.consumer(source)
        if isinstance(consumer, Reduce) and _can_follow(source, consumer, uses):
            found[consumer] = _follow(source, consumer, uses.readers_of(source).indexes)
    return found


def _zipped(uses: Uses) -> dict[Loop, Mapping[int, Node]] | None:
    """Two streams of one shape that a loop reads in step become one, which it can then follow."""
    streams: dict[Node, list[FlatMap]] = defaultdict(list)
    for source in uses.loops:
        if isinstance(source, FlatMap) and source.values:
            for index in dict.fromkeys(bare(r.index) for r in uses.readers_of(source).indexes):
                streams[index].append(source)
    for index, sources in streams.items():
        for pair in combinations(sources[:_MOST_ZIPPED], 2) if isinstance(index, Param) else ():
            if both := _side_by_side(*pair, is_alone=[bool(uses.consumer(s)) for s in pair]):
                *results, count = arrays.results(both)
                own = results[: len(pair[0].values)], results[len(pair[0].values) :]
                return {s: dict(enumerate([*x, count])) for s, x in zip(pair, own, strict=True)}
    return None


def _side_by_side(first: FlatMap, second: FlatMap, is_alone: list[bool]) -> FlatMap | None:
    """One that has other readers too must not gain a way to fail."""
    is_alike = first.size is second.size and first.free == second.free
    if not is_alike or first.spread != second.spread or first in reachable(second.body):
        return None
    keep, *values = substitute(second.body, {second.index: first.index})
    if keep is not first.keep or any(x.rank != first.spread for x in (*first.values, *values)):
        return None
    place: list[Node] = []
    if first.spread:
        if arrays.size(values[0]) is not arrays.size(first.values[0]):
            return None
        place.append(arrays.loop_index(arrays.size(values[0])))
    a, b = (risks([element_at(r, place, first.index) for r in x]) for x in (first.values, values))
    is_safe = (is_alone[0] or b <= a) and (is_alone[1] or a <= b)
    return replace(first, values=(*first.values, *values)) if is_safe else None


def _merged_readers(source: FlatMap, uses: Uses) -> dict[Loop, Mapping[int, Node]] | None:
    """Several reductions of one stream as one, which can then follow it.

    One that is not needed then runs too, so none may have checks or loops of its own.
    """
    readers = uses.readers_of(source)
    indices = dict.fromkeys(bare(read.index) for read in readers.indexes)
    owners = [uses.owner.get(i) if isinstance(i, Param) else None for i in indices]
    loops = [
        loop for loop in owners if isinstance(loop, Reduce) and _can_follow(source, loop, uses)
    ]
    if readers.is_whole or len(loops) < max(2, len(owners)):
        return None
    if any(value.rank for loop in loops for value in loop.values):
        return None
    shared = set(reachable((source, *(loop.size for loop in loops))))
    for loop in loops:
        own = (node for node in reachable(loop.body + loop.monoid.units) if node not in shared)
        if any(isinstance(node, Check | Loop | ForeignCall) for node in own):
            return None
        # The source may run a check that it shares with a reader only in some branch.
        sure = risks([source, loop.size])
        if not all((what, Path()) in sure for what, _ in risks(loop.body + loop.monoid.units)):
            return None
    size = build.after([x for loop in loops for x in effects_of(loop.size)], loops[0].size)
    if len({loop.free for loop in loops}) > 1 or not {*loops}.isdisjoint(reachable((size,))):
        return None
    i, monoid = arrays.loop_index(size), side_by_side([loop.monoid for loop in loops])
    values = tuple(x for loop in loops for x in substitute(loop.values, {loop.index: i}))
    results = iter(arrays.results(Reduce(size, i, values, monoid, loops[0].origin)))
    return {loop: {k: next(results) for k in range(len(loop.values))} for loop in loops}


def _can_follow(source: FlatMap, consumer: Counted, uses: Uses) -> bool:
    """The consumer must take every element, once, and not care about its position."""
    reads = set(uses.readers_of(source).indexes)
    positions = [consumer.index, *(u for u in uses.users[consumer.index] if isinstance(u, After))]
    return (
        _plain(consumer.size, source) == _plain(arrays.size(arrays.project(source, 0)), source)
        and all(user in reads or user in positions for p in positions for user in uses.users[p])
        and not isinstance(consumer, Search)
        and not (isinstance(consumer, Fold) and (consumer.outputs or consumer.monoid))
        and not (isinstance(consumer, FlatMap) and not consumer.values)  # it becomes a count first
        and (
            consumer.origin.scope is source.origin.scope
            or uses.reads_once(source, [consumer.index])
        )
    )


def _plain(length: Node, source: FlatMap) -> Poly[Node]:
    """A stream's length, without the guards on its rows' width, which change no product."""

    def unguarded(size: Node) -> Poly[Node]:
        match bare(size):
            case Select(test, width, Const(0)) if test is build.positive(bare(source.size)):
                return unguarded(width)
            case Op(primitive, (width, Const(0))) if primitive.name == "max":
                return unguarded(width)
        total = poly(size)
        is_product = len(total.terms) == 1 and total != Poly.atom(bare(size))
        return total.substitute(unguarded) if is_product else total

    total = poly(length)
    return total.substitute(unguarded) if source.spread and len(total.terms) == 1 else total


def _count(source: FlatMap) -> Node:
    each = arrays.size(source.values[0]) if source.spread else build.ONE
    kept = build.select(source.keep, each, build.ZERO)
    return counting.total(source.size, source.index, kept, source.origin)


def _follow(source: FlatMap, consumer: Counted, reads: list[Index]) -> Nodes:
    """The consumer's results, from a loop over the source's own index."""
    count = arrays.project(source, len(source.values))  # its checks are the rows', which run here
    size = build.after([e for e in effects_of(consumer.size) if e is not count], source.size)
    i, keep, origin = source.index, source.keep, consumer.origin
    row_size = arrays.size(source.values[0]) if source.spread else build.ONE
    j = arrays.loop_index(row_size)
    on_element = Substitution({consumer.index: j})
    for read in reads:
        assert isinstance(read.array, Project)
        value = source.values[read.array.position]
        checks = [on_element(effect) for effect in effects_of(read.index)]
        item = arrays.index(value, j) if source.spread else value
        on_element.scope.copies[read] = build.after(checks, item)

    def body(nodes: Nodes) -> Nodes:
        return tuple(map(on_element, nodes))

    def kept(values: Nodes, otherwise: Nodes) -> Nodes:
        return tuple(build.select(keep, a, b) for a, b in zip(values, otherwise, strict=True))

    loop: Loop
    match consumer:
        case Reduce(monoid=Monoid(units=units)):
            values = body(consumer.values)
            if source.spread:
                values = arrays.results(replace(consumer, size=row_size, index=j, values=values))
            loop = replace(consumer, size=size, index=i, values=kept(values, units))
        case Histogram(firsts=firsts):
            also, place = on_element(consumer.keep), body(consumer.indices)
            values = body(consumer.values)
            own = replace(consumer, size=row_size, index=j, keep=also, indices=place, values=values)
            if source.spread:
                state = tuple(Param(first.dtype, tuple(arrays.shape(first))) for first in firsts)
                nexts = arrays.results(replace(own, firsts=state))
                loop = Fold(size, i, state, firsts, kept(nexts, state), (), origin)
            else:
                loop = replace(own, size=size, index=i, keep=build.both(keep, also))
        case Fold(state=state, firsts=firsts):
            nexts = body(consumer.nexts)
            if source.spread:
                outer = tuple(map(state_like, state, firsts))
                nexts = arrays.results(Fold(row_size, j, state, outer, nexts, (), origin))
                state = outer
            loop = Fold(size, i, state, firsts, kept(nexts, state), (), origin)
        case Build() | FlatMap():
            also = on_element(consumer.keep) if isinstance(consumer, FlatMap) else build.TRUE
            spread = isinstance(consumer, FlatMap) and consumer.spread
            values = body(consumer.values)
            if not source.spread:
                loop = FlatMap(size, i, build.both(keep, also), values, spread, origin)
            elif isinstance(consumer, Build):
                rows = arrays.results(Build(row_size, j, values, origin))
                loop = FlatMap(size, i, keep, rows, True, origin)
            else:
                rows = arrays.results(FlatMap(row_size, j, also, values, spread, origin))[:-1]
                loop = FlatMap(size, i, keep, rows, True, origin)
    return arrays.results(loop)
