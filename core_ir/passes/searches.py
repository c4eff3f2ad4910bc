"""A search becomes a loop over blocks that grow, and each block a reduction.

So it runs in vectors and on threads, and still stops soon after it has its answer.

    search i < n: p x[i]           while nothing is found, from start = 0:
                                     k = the least j in the block with p x[start + j]

A block goes past the deciding element, where nothing may fail. So it tests by speculation, and
stops at the first element that either passes or is not safe. That one is then tested as it was
written.
"""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial

from ...lang import remarks
from ...lang.dtypes import BOOL, INT
from ...lang.primitives import DIVISIONS, PRIMITIVES
from ...lang.signature import Order
from ..fusion.cost import cycles
from ..nodes import (
    Counted,
    Fold,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Search,
    While,
    as_element,
    bare,
    by_id,
    constant,
    effects_of,
    reachable,
)
from ..queries import edges
from ..rewrite import Bindings, Rewrite, substitute
from ..simplify import arrays
from ..simplify.bounds import MAX_ELEMENTS, interval
from ..simplify.build import FALSE, ONE, TRUE, ZERO, after, both, const, nonnegative, op, select
from ..simplify.monoids import by_primitives
from .speculation import Attempt, Speculation

_BAND = 32  # rows
_CHEAP = 24  # cycles
_FEW = 9  # elements
_FIRST_FUEL = 256
_LEAD = 16  # elements that a search inside a loop tests one by one, since it often ends there
_LARGEST_TEST = 400  # nodes, with those of its speculation
_LONGEST = 1 << 40
_SHORT, _SHORT_TABLE = 48, 256  # elements: of each search's own, or that they all read


@dataclass(frozen=True)
class _Blocks:
    """A block has at least `first` elements, and at most a `share`th of those before it."""

    first: int
    share: int
    lead: int = 0


def search_in_order(function: Function) -> Function:
    return _replaced(function, lambda loop, _: _in_order(loop))


def search_in_blocks(function: Function) -> Function:
    columns = (a for a in function.arguments if a.layout.order is Order.ColumnMajor)
    by_columns = {part for argument in columns for part in argument.parts}

    def change(loop: Search, wants_index: bool) -> Nodes | None:
        if few := _written_out(loop):
            return few
        is_down = _walks_down(loop, by_columns)
        if is_down and (banded := _in_bands(loop, wants_index)):
            return banded
        blocks = _on_cpu(loop, wants_index)
        return blocks and _unless_short(loop, wants_index, blocks)

    return _replaced(function, change)


def search_on_grid(function: Function) -> Function:
    """A search inside a loop is one of many, and each gets a thread."""
    blocks = _Blocks(first=1 << 16, share=1)
    return _replaced(function, lambda s, wanted: None if s.free else _in_blocks(s, wanted, blocks))


def search_chunks(function: Function) -> Function:
    """Tasks cannot wait for each other, so a search along an array is a single block."""

    def change(loop: Search, wants_index: bool) -> Nodes | None:
        reads = (n for n in reachable((loop.test,)) if isinstance(n, Index))
        is_finite = interval(loop.size)[1] <= 2 * MAX_ELEMENTS or not bare(loop.size).is_total
        if is_finite and any(loop.index in read.index.free for read in reads):
            return _at_once(loop, wants_index)
        return _on_cpu(loop, wants_index)

    return _replaced(function, change)


def _replaced(function: Function, change: Callable[[Search, bool], Nodes | None]) -> Function:
    """Inner searches go first. `change` is told whether anything wants the index that is found."""
    nodes = reachable(function.roots)
    wanted = {node.loop for node in nodes if isinstance(node, Project) and node.position}

    class Change(Rewrite):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            results = super().loop(loop, scope)
            new = (
                results[0].loop
                if isinstance(loop, Search) and isinstance(results[0], Project)
                else None
            )
            if isinstance(new, Search) and (changed := change(new, loop in wanted)):
                return dict(enumerate(changed))
            return results

    return Change().function(function) if any(isinstance(n, Search) for n in nodes) else function


def _work(loop: Search) -> list[Node]:
    """What the test computes anew for each index."""
    return [node for node in reachable((loop.test,)) if loop.index in node.free]


def _on_cpu(loop: Search, wants_index: bool) -> Nodes | None:
    work = _work(loop)
    divisions = (n for n in work if isinstance(n, Op) and n.primitive.name in DIVISIONS)
    divides = any(loop.index in division.operands[1].free for division in divisions)
    if loop.free and any(isinstance(node, Search | While) for node in work):
        # Blocks copy their test, so each further level would multiply the code.
        remarks.missed(loop.origin, "it tests one by one, since its test is a search itself")
        return None
    lead = _LEAD if loop.free else 0
    if any(isinstance(node, Loop) for node in work):
        return _in_blocks(loop, wants_index, _Blocks(first=8, share=4, lead=lead))
    if loop.free and divides:
        return _in_blocks(loop, wants_index, _Blocks(32, 2, lead))
    is_cheap = sum(map(cycles, work)) <= _CHEAP
    return _in_blocks(
        loop, wants_index, _Blocks(256, 2, lead) if is_cheap else _Blocks(16, 4, lead)
    )


def _unless_short(loop: Search, wants_index: bool, blocks: Nodes) -> Nodes:
    """Many searches of one short length test every element, and can then run side by side."""
    work, (least, most) = _work(loop), interval(loop.size)
    is_even = bool(loop.free) and max(loop.free, key=by_id) not in loop.size.free
    is_cheap = sum(map(cycles, work)) <= _CHEAP and any(isinstance(n, Index) for n in work)
    is_of_table = all(node.free == {loop.index} for node in work if isinstance(node, Index))
    short = _SHORT_TABLE if is_of_table else _SHORT
    if not (is_even and is_cheap and least <= short and most > _LEAD):
        return blocks
    if _attempt(loop, None).is_safe is not TRUE:
        return blocks
    is_short = op("le", loop.size, const(short))
    return tuple(map(partial(select, is_short), _at_once(loop, wants_index), blocks))


def _written_out(loop: Search) -> Nodes | None:
    """A search of a small window is a chain of branches, and the loop around it has vectors."""
    count = int(constant(loop.size) or 0)
    work = _work(loop)
    is_small = 0 < count <= _FEW and count * len(work) <= _LARGEST_TEST
    if not (loop.free and is_small) or any(isinstance(node, Loop) for node in work):
        return None
    remarks.applied(loop.origin, "its few tests are written out")
    found: Node = FALSE
    index = bare(loop.size)
    for k in map(const, reversed(range(count))):
        holds = _test_at(loop, after(effects_of(loop.size), k))
        found, index = select(holds, TRUE, found), select(holds, k, index)
    return found, index


def _walks_down(loop: Search, column_major: Container[Node]) -> bool:
    """Whether it goes down a column, beside which lies that of the next search."""

    def does(load: Index) -> bool:
        array, indices = as_element(load)
        along = bare(indices[0 if array in column_major else -1])
        return loop.index not in along.free and isinstance(along, Param) and bool(along.bound)

    work = _work(loop)
    loads = [node for node in work if isinstance(node, Index) and not node.rank]
    is_plain = not any(isinstance(node, Loop) for node in work)
    return is_plain and any(map(does, loads)) and interval(loop.size)[1] <= MAX_ELEMENTS


def _in_bands(loop: Search, wants_index: bool) -> Nodes | None:
    """Searches in the lanes of a vector then read the same rows, until all have their answers."""
    attempt = _attempt(loop, None)
    if attempt.is_safe is not TRUE:
        return None
    remarks.applied(loop.origin, "it tests a band of rows at a time, until it has its answer")
    bands = nonnegative(op("quot", op("add", loop.size, const(_BAND - 1)), const(_BAND)))
    band, is_found, index = arrays.loop_index(bands), Param(BOOL), Param(INT)
    start = op("mul", band, const(_BAND))
    count = nonnegative(op("min", const(_BAND), op("sub", loop.size, start)))
    stops, skipped, _ = _block(loop, attempt, start, count, wants_index)
    place = select(is_found, index, select(stops, op("add", start, skipped), index))
    state, nexts = (is_found, index), (select(is_found, TRUE, stops), place)
    used = 1 + wants_index
    fold = Fold(bands, band, state[:used], (FALSE, loop.size)[:used], nexts[:used], (), loop.origin)
    return (*arrays.results(fold), ZERO)[:2]


def _test_at(loop: Search, index: Node) -> Node:
    return substitute([loop.test], {loop.index: index})[0]


def _in_order(loop: Search, size: Node | None = None) -> Nodes:
    i, size = Param(INT), size or loop.size
    goes_on = both(op("lt", i, size), op("not", _test_at(loop, i)))
    index = arrays.project(While((i,), (ZERO,), goes_on, (op("add", i, ONE),), loop.origin), 0)
    return op("lt", index, size), index


def _attempt(loop: Search, fuel: Node | None) -> Attempt:
    """What every index needs alike is needed by the first, so it may fail as it is."""
    seen, pending = set(), [loop.size, loop.test]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            is_even = isinstance(node, Counted) and node.size.free <= loop.free
            pending += [*edges(node).strict, *(edges(node).looped if is_even else ())]
    needed = {node for node in seen if node.free <= loop.free}
    return Speculation(needed, fuel, loop.free).attempt(loop.test)


def _block(
    loop: Search, attempt: Attempt, start: Node, count: Node, wants_index: bool
) -> tuple[Node, Node, Node]:
    """Whether it stops in a block, how far into it, and whether the test is known to hold there."""
    j = arrays.loop_index(count)
    is_safe, holds = substitute(attempt, {loop.index: op("add", start, j)})
    if is_safe is TRUE and not wants_index:
        some = by_primitives([PRIMITIVES["or"]], [holds])
        return arrays.project(Reduce(count, j, (holds,), some, loop.origin), 0), ZERO, TRUE
    none, twice = const(INT.bounds[1]), op("mul", j, const(2))
    rank = select(is_safe, select(holds, op("add", twice, ONE), none), twice)
    least = by_primitives([PRIMITIVES["min"]], [rank])
    first = arrays.project(Reduce(count, j, (rank,), least, loop.origin), 0)
    is_sure = TRUE if is_safe is TRUE else op("eq", op("and", first, ONE), ONE)
    return op("lt", first, none), op("shr", first, ONE), is_sure


def _at_once(loop: Search, wants_index: bool) -> Nodes:
    """An element that is not safe fails, when a second loop comes to it."""
    stops, index, is_sure = _block(loop, _attempt(loop, None), ZERO, loop.size, wants_index)
    if is_sure is not TRUE:
        test = both(op("eq", loop.index, index), loop.test)
        fails = _block(loop, Attempt(TRUE, test), ZERO, loop.size, wants_index=False)[0]
        stops = both(stops, select(is_sure, TRUE, fails))
    return stops, select(stops, index, loop.size)


def _in_blocks(loop: Search, wants_index: bool, blocks: _Blocks) -> Nodes | None:
    """After an element that was not safe but did not fail, the blocks start small again."""
    start, since, fuel, is_found = Param(INT), Param(INT), Param(INT), Param(BOOL)
    attempt = _attempt(loop, fuel)
    if attempt.is_safe is FALSE:
        remarks.missed(loop.origin, "it tests one by one, since its test makes an array or a call")
        return None
    added = set(reachable(attempt)) - set(reachable((loop.test,)))
    if len(_work(loop)) + len(added) > _LARGEST_TEST:
        remarks.missed(loop.origin, "it tests one by one, since its test is too long to copy")
        return None
    if attempt.is_safe is TRUE and interval(loop.size)[1] <= min(blocks.first, _LEAD):
        return _at_once(loop, wants_index)
    remarks.applied(loop.origin, "it tests in blocks that grow, until it has its answer")
    width = op("max", op("quot", op("sub", start, since), const(blocks.share)), const(blocks.first))
    count = nonnegative(op("min", op("min", width, const(_LONGEST)), op("sub", loop.size, start)))
    stops, skipped, is_sure = _block(loop, attempt, start, count, wants_index)
    index = op("add", start, skipped)
    finds = select(is_sure, TRUE, _test_at(loop, index))
    more_fuel = op("min", op("mul", fuel, const(2)), const(_LONGEST))
    at_stop = select(finds, index, op("add", index, ONE)), index, more_fuel, finds
    onward = op("add", start, count), since, fuel, FALSE
    nexts = tuple(select(stops, a, b) for a, b in zip(at_stop, onward, strict=True))
    goes_on = both(op("not", is_found), op("lt", start, loop.size))
    state, firsts = (
        (start, since, fuel, is_found),
        (const(blocks.lead), ZERO, const(_FIRST_FUEL), FALSE),
    )
    index, *_, found = arrays.results(While(state, firsts, goes_on, nexts, loop.origin))
    if not blocks.lead:
        return found, index
    is_early, early = _in_order(loop, op("min", loop.size, const(blocks.lead)))
    is_over = op("lt", early, const(blocks.lead))
    return select(is_over, is_early, found), select(is_over, early, index)
