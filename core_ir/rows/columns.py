"""What it takes to run a loop over whole rows one column at a time, and whether that pays."""

from collections.abc import Callable, Sequence
from functools import reduce

from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    ArrayLiteral,
    Build,
    Call,
    Counted,
    ForeignCall,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    Select,
    as_element,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import element_at, substitute, transplanted
from ..simplify import arrays, build
from ..simplify.monoids import by_primitives

Place = Sequence[Node]  # the index of one element of a row

FEW_COLUMNS, MOST_COLUMNS = 4, 16
_LARGEST_COLUMN = 60  # nodes
_CHEAP_TO_REPEAT = 16  # operations, which a vector of columns does once


def _few(size: Node, most: int = FEW_COLUMNS) -> list[Node]:
    """Every index of an axis, if they are few enough to share one loop."""
    width = int(constant(size) or 0)
    return [build.const(j) for j in range(width)] if width <= most else []


def by_columns(
    shape: Sequence[Node],
    columns: Callable[[Sequence[Place]], Nodes],
    origin: Origin,
    shares_last: bool = False,
    most: int = FEW_COLUMNS,
) -> Nodes:
    """Arrays of this shape. `columns` gives the elements of them all, for each of some places.

    A short axis shares one loop if it is the only one, or with `shares_last` if it is the last.
    """
    lasts = _few(shape[-1], most) if shares_last or len(shape) == 1 else []
    outer = shape[:-1] if lasts else shape
    place = [arrays.loop_index(size) for size in outer]
    results = columns([[*place, j] for j in lasts] or [place])
    if lasts:
        count = len(results) // len(lasts)
        rows = (arrays.stack(results[k::count], origin) for k in range(count))
        results = tuple(build.after(effects_of(shape[-1]), row) for row in rows)
    for size, j in zip(outer[::-1], place[::-1], strict=True):
        results = arrays.results(Build(size, j, results, origin))
    return results


def column_of(row: Node, place: Place, index: Param | None = None) -> Node:
    """`element_at`, with the checks of the row's sizes, on which the element may rely."""
    for k, j in enumerate(place[: row.rank]):
        if isinstance(part := bare(row), Select) and index in part.free:
            first, later = (column_of(arm, place[k:], index) for arm in (part.then, part.otherwise))
            later = _with_element(later, part.then, place[k:], first)
            return build.after(effects_of(row), build.select(part.condition, first, later))
        if isinstance(part, Project) and isinstance(part.loop, Build):
            j = build.after(effects_of(part.loop.size), j)
        row = build.after(effects_of(j), element_at(row, [j], index))
    return row


def columns_of(loop: Counted, rows: Nodes, place: Place) -> Nodes:
    """The elements of the loop's rows at one place."""
    return without_light_factors(loop, tuple(column_of(r, place, loop.index) for r in rows), place)


def factors(loop: Counted, items: Nodes, place: Place) -> dict[Index, Node]:
    """The reads that every element makes of a row of the step's own, as an outer product's do."""
    indices = {index for j in place for index in j.free}
    pending, seen, found = [*items] if len(place) > 1 else [], set[Node](), {}
    while pending:
        if (node := pending.pop()) in seen or node.free.isdisjoint(indices):
            continue
        seen.add(node)
        pending += [node.condition] if isinstance(node, Select) else node.operands
        if isinstance(node, Index) and not node.rank and isinstance(bare(node.array), Project):
            row = bare(node.array)
            if row.free.intersection([*loop.binders, *indices]) == {loop.index}:
                found[node] = row
    return found


def without_light_factors(loop: Counted, items: Nodes, place: Place) -> Nodes:
    """An element of such a row is computed where it is read, if it takes no loop and no call."""
    elements = {read: element_at(read.array, [read.index]) for read in factors(loop, items, place)}
    light: dict[Node, Node] = {k: x for k, x in elements.items() if not is_costly(x, loop)}
    return transplanted(items, light) if light else items


def is_costly(number: Node, loop: Counted) -> bool:
    own = (node for node in reachable((number,)) if loop.index in node.free)
    return any(isinstance(node, Loop | Call | ForeignCall) for node in own)


def _with_element(value: Node, row: Node, place: Place, element: Node) -> Node:
    """A step of `foldl1` gives a row or else reads it, so fusion has had to keep that row whole."""
    if not (isinstance(made := bare(row), Project) and isinstance(made.loop, Build)):
        return value
    reads = ((node, *as_element(node)) for node in reachable((value,)) if not node.rank)
    own = {
        node: build.after([e for index in at for e in effects_of(index)], element)
        for node, array, at in reads
        if array is made and [*map(bare, at)] == [*map(bare, place)]
    }
    return transplanted([value], own)[0] if own else value


def _has_elements_apart(row: Node, changing: set[Param]) -> bool:
    match bare(row):
        case Select(_, a, b) if changing & row.free:
            return _has_elements_apart(a, changing) and _has_elements_apart(b, changing)
        case Project(Build()) | Index() | Param():
            return True
        case ArrayLiteral(items) if row.rank == 1 and len(items) <= FEW_COLUMNS:
            return True
    return not changing & bare(row).free


def _part_of(row: Node, j: Node) -> Node:
    if isinstance(choice := bare(row), Select):
        arms = _part_of(choice.then, j), _part_of(choice.otherwise, j)
        return build.after(effects_of(row), build.select(choice.condition, *arms))
    return element_at(row, [j])


def row_checks(loop: Counted, rows: Nodes, shape: Sequence[Node]) -> list[Node] | None:
    """What the loop checks of its rows and their parts, for when they have no element that would.

    None unless each element can be had without the others, and no check needs the loop's state.
    """
    sizes = [loop.size, *shape]
    indices = [*map(arrays.loop_index, sizes)]
    levels: list[list[Node]] = []
    for j in indices[1:]:
        levels.append([effect for row in rows for effect in effects_of(arrays.size(row))])
        if not all(_has_elements_apart(row, {*loop.binders, *indices}) for row in rows):
            return None
        rows = tuple(_part_of(bare(row), j) for row in rows)
    checks: Node = build.TRUE
    for size, index, effects in reversed(list(zip(sizes, indices, levels, strict=False))):
        checks = build.after([*substitute(effects, {loop.index: indices[0]}), checks], build.TRUE)
        if index in checks.free:
            every = by_primitives([PRIMITIVES["and"]], [checks])
            checks = arrays.project(Reduce(size, index, (checks,), every, loop.origin), 0)
        elif checks is not build.TRUE:
            checks = build.select(build.positive(bare(size)), checks, build.TRUE)
    if not checks.free.isdisjoint(loop.binders):
        return None
    is_full = reduce(build.both, [build.positive(bare(size)) for size in shape])
    return [] if checks is build.TRUE else [build.select(is_full, build.TRUE, checks)]


def repeated_work(
    loop: Counted, rows: Nodes, shape: Sequence[Node], shares_last: bool = False
) -> list[Node]:
    """What the loop of each column would compute again."""
    place = [arrays.loop_index(size) for size in shape]
    items = columns_of(loop, rows, place)
    steps = (node for node in reachable(items) if not node.free.isdisjoint(loop.binders))
    apart = place[:-1] if shares_last and _few(shape[-1]) else place
    return [node for node in steps if not node.free.issuperset(apart)]


def is_worth_parting(
    loop: Counted, rows: Nodes, shape: Sequence[Node], shares_last: bool = False
) -> bool:
    if len(shape) == 1 and _few(shape[0]):
        return True
    repeated = repeated_work(loop, rows, shape, shares_last)
    is_light = not any(isinstance(n, Loop | Call | ForeignCall) for n in repeated)
    return is_light and sum(isinstance(n, Op) for n in repeated) <= _CHEAP_TO_REPEAT


def fits_in_registers(loop: Counted, rows: Nodes, shape: Sequence[Node]) -> bool:
    """Whether the loop can keep a number for each column, and write out the work for each."""
    if len(shape) != 1 or not 0 < len(rows) * len(_few(shape[0], MOST_COLUMNS)) <= MOST_COLUMNS:
        return False
    j = arrays.loop_index(shape[0])
    own = reachable(tuple(column_of(row, [j], loop.index) for row in rows), j.id)
    return not any(isinstance(x, Loop) and j in x.free for x in own) and len(own) <= _LARGEST_COLUMN
