"""What placement asks of Core: the operands that a node needs, its rows, and what it updates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Change,
    Check,
    Counted,
    FlatMap,
    Fold,
    Histogram,
    Monoid,
    Node,
    Project,
    Reduce,
    Search,
    Select,
    Splice,
    Update,
    While,
    as_element,
    bare,
    effects_of,
    reachable,
)
from .simplify import arrays, build
from .simplify.build import ZERO


@dataclass(frozen=True)
class Edges:
    """A node needs `strict` always, `looped` if its size is positive, and maybe `lazy`."""

    strict: Sequence[Node]
    looped: Sequence[Node] = ()
    lazy: Sequence[Node] = ()

    def __iter__(self) -> Iterator[Node]:
        return iter([*self.strict, *self.looped, *self.lazy])


def edges(node: Node) -> Edges:
    match node:
        case Select(condition, then, otherwise):
            return Edges([condition], lazy=[then, otherwise])
        case Check(condition):
            return Edges([condition])
        case Build(values=rows) | Fold(outputs=rows):
            sizes = [size for row in rows for size in stored_shape(node, row) or ()]
            # A part of a changed array is a view of it, for which that must be at hand.
            wholes = (as_element(bare(row))[0] for row in rows if isinstance(node, Build))
            changed = [a for a in wholes if isinstance(a, Change) and a.free <= node.free]
            return Edges([*node.operands, *sizes, *changed], node.body)
        case FlatMap(size, _, keep, values):
            sizes = [size for row in values for size in shape_without_rows(node, row)]
            return Edges([size, *sizes], [keep], values)
        case Histogram(keep=keep, monoid=monoid):
            step = [*node.indices, *node.values, *monoid.combined]
            if keep is build.TRUE:
                return Edges(node.operands, step)
            return Edges(node.operands, [keep], step)
        case ArrayLiteral():
            return Edges([item for _, item in literal_items(node)])
        case Append(array, ArrayLiteral(items)):
            return Edges([array, *items])
        case Search(size, _, test):
            return Edges([size], lazy=[test])
        case Reduce(values=values, monoid=Monoid(combined=combined)):
            # The units are combined even if there are no values.
            return Edges([*node.operands, *combined], values)
        case While(condition=condition, nexts=nexts):
            return Edges([*node.operands, condition], lazy=nexts)
    return Edges(node.operands)


def literal_items(array: Node) -> list[tuple[tuple[int, ...], Node]]:
    """Each with its index. Literals inside a literal need no memory of their own."""
    if not isinstance(array, ArrayLiteral):
        return [((), array)]
    inner = map(literal_items, array.items)
    return [((k, *index), item) for k, items in enumerate(inner) for index, item in items]


# The rows that a Core loop yields, and what is known of their shape before it runs.


def row_of(array: Project) -> Node | None:
    """What one iteration of its loop contributes to an array that has a row for each."""
    loop, k = array.loop, array.position
    is_output = isinstance(loop, Fold) and k >= len(loop.state) and k not in loop.spread
    return arrays.yield_of(array)[0] if is_output or isinstance(loop, Build) else None


def stored_shape(loop: Counted, row: Node) -> list[Node] | None:
    """The shape that every iteration's `row` has, if that is known before the loop."""
    sizes = [arrays.row_size(loop, row, axis) for axis in range(row.rank)]
    known = [size for size in sizes if size]
    return known if len(known) == len(sizes) else None


def shape_without_rows(loop: Counted, row: Node) -> list[Node]:
    """The inner sizes of an array that gets no row: 0 for each that might fail to compute."""
    sizes = (arrays.row_size(loop, row, axis) or ZERO for axis in range(row.rank))
    return [arrays.if_safe(loop, size) for size in sizes]


# A fold that only updates its one array is a scatter, and so is one whose steps only add to the
# bins of a histogram. It owns those arrays, and carries no state.


def is_scatter(loop: Node) -> bool:
    return bool(writers_of(loop))


def writers_of(loop: Node) -> Sequence[Node]:
    """What changes a scatter's arrays in each step."""
    if not isinstance(loop, Fold) or not loop.state or loop.outputs:
        return ()
    if inner := inner_histogram(loop):
        return arrays.results(inner)
    state, step = loop.state[0], loop.nexts[0]
    updates = [n for n in reachable((step,)) if isinstance(n, Update) and bare(n.array) is state]
    is_alone = len(loop.state) == len(updates) == 1
    return updates if is_alone and _ends_in(step, {state, *updates}) else ()


def inner_histogram(loop: Node) -> Histogram | Fold | None:
    """The loop that takes a fold's state as its bins, perhaps under tests, and alone reads it.

    It is a histogram, or another such fold.
    """
    if not isinstance(loop, Fold) or not loop.state or loop.outputs or loop.monoid:
        return None
    nexts, others = loop.nexts, list[Node]()
    while True:
        others += [effect for step in nexts for effect in effects_of(step)]
        nexts = tuple(map(bare, nexts))
        choices = [step for step in nexts if isinstance(step, Select)]
        if len(choices) < len(nexts) or len({choice.condition for choice in choices}) > 1:
            break
        others.append(choices[0].condition)
        arms = tuple(x.then for x in choices), tuple(x.otherwise for x in choices)
        if loop.state not in arms:
            return None
        nexts = arms[arms[0] == loop.state]
    inner = nexts[0].loop if isinstance(nexts[0], Project) else None
    if not (isinstance(inner, Histogram | Fold) and nexts == arrays.results(inner)):
        return None
    others += [inner.size, *inner.body, *(e for first in inner.firsts for e in effects_of(first))]
    is_apart = all(node.free.isdisjoint(loop.state) for node in others)
    is_filled = isinstance(inner, Histogram) or inner_histogram(inner)
    return inner if is_apart and is_filled and (*map(bare, inner.firsts),) == loop.state else None


def updated_array(node: Node) -> Node | None:
    """The array that an update, a scatter or a histogram changes."""
    if isinstance(node, Project) and isinstance(loop := node.loop, Fold | Histogram):
        is_own = isinstance(loop, Histogram) or is_scatter(loop)
        return bare(loop.firsts[node.position]) if is_own else None
    return bare(node.array) if isinstance(node, Update | Splice) else None


def _ends_in(step: Node, ends: set[Node]) -> bool:
    """The update must be the last thing that a step does, so that all its reads come first."""
    match step:
        case After(effects, value):
            is_after = any(isinstance(n, Update) and n in ends for n in reachable(effects))
            return not is_after and _ends_in(value, ends)
        case Select(condition, then, otherwise):
            is_after = any(isinstance(n, Update) and n in ends for n in reachable((condition,)))
            return not is_after and _ends_in(then, ends) and _ends_in(otherwise, ends)
    return step in ends
