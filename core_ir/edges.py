"""Which operands a lazy node is sure to need, and which it only may."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .nodes import (
    ArrayLiteral,
    Build,
    Check,
    FlatMap,
    Fold,
    Histogram,
    Monoid,
    Node,
    Reduce,
    Select,
    While,
)
from .rows import shape_without_rows, stored_shape
from .simplify import build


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
            return Edges([*node.operands, *sizes], node.body)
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
