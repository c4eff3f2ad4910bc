"""The sizes of a definition's local arrays, as the specialiser comes to know them."""

from collections import defaultdict
from collections.abc import Sequence

from ...frontend import hir
from ...frontend.types import Type
from ...lang.source import Span
from ..nodes import Input, Node
from ..simplify import arrays
from ..simplify.bounds import poly
from .base.values import Lazy, Product, Thunk
from .entry import specialise
from .environment import Environment
from .evaluator import Specialiser

Shape = tuple[str | None, ...]  # None for a size that is not a formula of the arguments' sizes


def sizes_of_locals(
    program: hir.Program, binding: hir.Binding, closed: Sequence[Type]
) -> dict[Span, Shape]:
    """By each use of a local name. One in a function that is called twice has what both share."""
    seen: dict[Span, list[Lazy]] = defaultdict(list)

    class Watcher(Specialiser):
        def variable(self, var: hir.Var, env: Environment) -> Lazy:
            found = super().variable(var, env)
            if not (var.is_global or env.mention):
                seen[var.span].append(found)
            return found

    specialise(program, binding, closed, (), (), kind=Watcher)
    shapes = {span: [*filter(None, map(_shape, values))] for span, values in seen.items()}
    return {
        span: tuple(sizes[0] if len({*sizes}) == 1 else None for sizes in zip(*found, strict=False))
        for span, found in shapes.items()
    }


def _shape(value: Lazy | None) -> Shape:
    """An array of tuples has the leading sizes of its first field. What never ran has none."""
    value = value.value if isinstance(value, Thunk) else value
    if isinstance(value, Product):
        return _shape(value.fields[0]) if value.fields else ()
    if not isinstance(value, Node):
        return ()
    sizes = (poly(arrays.size(value, axis)) for axis in range(value.rank))
    return tuple(
        size.show(_name) if all(isinstance(x, Input) for x in size.atoms) else None
        for size in sizes
    )


def _name(size: Node) -> str:
    assert isinstance(size, Input)
    return (
        f"length {size.name.removesuffix('.size0')}" if size.name.endswith(".size0") else size.name
    )
