"""Which operands a lazy node is sure to need, and which it only may."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .nodes import (
    Build,
    Check,
    FlatMap,
    Fold,
    Node,
    Reduce,
    Select,
    While,
)
from .rows import shape_without_rows, stored_shape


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
        case Reduce(values=values, combined=combined):
            # The units are combined even if there are no values.
            return Edges([*node.operands, *combined], values)
        case While(condition=condition, nexts=nexts):
            return Edges([*node.operands, condition], lazy=nexts)
    return Edges(node.operands)
