"""What it takes to run a loop over whole rows one column at a time, and whether that pays."""

from collections.abc import Callable, Sequence

from ...lang.origin import Origin
from ..nodes import (
    Build,
    Call,
    Check,
    Counted,
    ForeignCall,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import element_at
from ..simplify import arrays, build

Place = Sequence[Node]  # the index of one element of a row

FEW_COLUMNS = 4
_CHEAP_TO_REPEAT = 4  # operations


def _few_places(shape: Sequence[Node]) -> list[Place]:
    """All of them, if they are few enough to share one loop."""
    if len(shape) == 1 and 0 < (width := int(constant(shape[0]) or 0)) <= FEW_COLUMNS:
        return [[build.const(j)] for j in range(width)]
    return []


def by_columns(
    shape: Sequence[Node], columns: Callable[[Sequence[Place]], Nodes], origin: Origin
) -> Nodes:
    """Arrays of this shape. `columns` gives the elements of them all, for each of some places."""
    if places := _few_places(shape):
        items = columns(places)
        count = len(items) // len(places)
        rows = (arrays.stack(items[k::count], origin) for k in range(count))
        return tuple(build.after(effects_of(shape[0]), row) for row in rows)
    place = [arrays.loop_index(size) for size in shape]
    results = columns([place])
    for size, j in zip(shape[::-1], place[::-1], strict=True):
        results = arrays.results(Build(size, j, results, origin))
    return results


def row_checks(loop: Counted, rows: Nodes, shape: Sequence[Node]) -> list[Node] | None:
    """What the loop checks of its rows and their parts, apart from their elements.

    None unless each element can be had without the others, and the checks are the same each time.
    """
    checks: list[Node] = []
    for row in rows:
        runs, own = build.positive(bare(loop.size)), set(loop.binders)
        for size in shape:
            effects, part = [*effects_of(row)], bare(row)
            if isinstance(part, Project) and isinstance(part.loop, Build):
                effects += effects_of(part.loop.size)
            elif not isinstance(part, Index | Param) and not own.isdisjoint(part.free):
                return None
            if any(not own.isdisjoint(effect.free) for effect in effects):
                return None
            checks.append(build.select(runs, build.after(effects, build.TRUE), build.TRUE))
            own.add(j := arrays.loop_index(size))
            row, runs = element_at(part, [j]), build.both(runs, build.positive(bare(size)))
    return checks


def repeated_work(loop: Counted, rows: Nodes, shape: Sequence[Node]) -> list[Node]:
    """What the loop of each column would compute again."""
    place = [arrays.loop_index(size) for size in shape]
    items = tuple(element_at(row, place[: row.rank], loop.index) for row in rows)
    steps = (node for node in reachable(items) if not node.free.isdisjoint(loop.binders))
    return [node for node in steps if not node.free.issuperset(place)]


def is_worth_parting(loop: Counted, rows: Nodes, shape: Sequence[Node]) -> bool:
    if _few_places(shape):
        return True
    repeated = repeated_work(loop, rows, shape)
    is_light = not any(isinstance(n, Loop | Call | ForeignCall | Check) for n in repeated)
    return is_light and sum(isinstance(n, Op) for n in repeated) <= _CHEAP_TO_REPEAT
