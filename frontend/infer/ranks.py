"""Definitions without a signature, at other ranks than those that inference chose for them.

`f m b = m + b` has the type `a -> a -> a`, since nothing tells its `+` of two ranks. Where a use
does not fit that type, it gets a copy of the definition, whose operators learn from the arguments:

    f matrix vector    =>    (let f m b = m + stretch 1 b in f) matrix vector
"""

from collections.abc import Mapping, Sequence

from ...lang.source import Span
from .. import hir
from ..resolve import resolved as r
from ..types import Array, Function, uncurry, variables_in
from .expressions import Variation

_MAX_COPIED = 50_000  # nodes. Each level of calls can double the copies.


class Copying(Variation):
    """Copies each function without a signature that has a lifted operator, or calls such a one."""

    def __init__(self, groups: Mapping[str, hir.Group]) -> None:
        self._groups = groups
        self._sizes: dict[hir.Group, int] = {}  # 0 for a group that a copy would not change

    def cost(self, root: object) -> int:
        """The nodes that would be copied for a part of a program; 0 if none, or too many."""
        total = sum(self._size(part) for part in r.nodes_in(root) if isinstance(part, r.Use))
        return total if total <= _MAX_COPIED else 0

    def copy_of(self, use: r.Use) -> Sequence[r.Definition]:
        return self._groups[use.variable.name].written if self._size(use) else ()

    def _size(self, use: r.Use) -> int:
        group = self._groups.get(use.variable.name) if use.variable.is_global else None
        if not group or not group.written or use.types:
            return 0
        if group not in self._sizes:
            self._sizes[group] = 0
            are_functions = all(isinstance(binding.type, Function) for binding in group.bindings)
            if are_functions and not any(definition.signature for definition in group.written):
                parts = list(r.nodes_in(group.written))
                inner = sum(self._size(part) for part in parts if isinstance(part, r.Use))
                if inner or any(isinstance(part, r.Lifted) for part in parts):
                    self._sizes[group] = len(parts) + inner
        return self._sizes[group]


def repeats_an_array(group: hir.Group) -> bool:
    """Whether an operator's operand of lower rank is an array, and not just a number."""
    for part in hir.nodes_in(group):
        match part:
            case hir.Apply(_, hir.Var(types=[type_]), operands):
                axes = [operand.axes for operand in operands if isinstance(operand, hir.Stretch)]
                for _ in range(sum(axes)):
                    type_ = type_.element if isinstance(type_, Array) else type_
                if axes and isinstance(type_, Array):
                    return True
    return False


def numbers_for_rows(group: hir.Group, groups: Mapping[str, hir.Group]) -> Span | None:
    """An array of numbers, such as `[10, 20]`, that was made to fit by taking each for a row."""
    for part in hir.nodes_in(group):
        match part:
            case hir.ArrayLiteral(_, items, Array()):
                if any(isinstance(item, hir.Literal) for item in items):
                    return part.span
            case hir.Var(_, name, True, types) if any(isinstance(t, Array) for t in types):
                [binding] = (b for b in groups.get(name, group).bindings if b.name == name)
                arguments, result = uncurry(binding.type)
                given = {variable for argument in arguments for variable in variables_in(argument)}
                chosen = dict(zip(binding.variables, types, strict=True))
                free = (chosen[v] for v in variables_in(result) if v not in given)
                if isinstance(result, Array) and any(isinstance(t, Array) for t in free):
                    return part.span
    return None
