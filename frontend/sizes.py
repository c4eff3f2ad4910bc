"""Building `hir.Sizes`, in the form where a part that names no size is `None`."""

from collections.abc import Iterable, Mapping

from ..lang.poly import Poly
from . import hir
from .types import Array, Function, Record, Tuple, Type, TypeVar


def axis(size: "hir.Size | None", element: hir.Sizes) -> hir.Sizes:
    return None if size is None and element is None else hir.Axis(size, element)


def fields(parts: Iterable[hir.Sizes]) -> hir.Sizes:
    all_parts = tuple(parts)
    return hir.FieldSizes(all_parts) if any(all_parts) else None


def arrow(argument: hir.Sizes, result: hir.Sizes) -> hir.Sizes:
    return hir.ArrowSizes(argument, result) if argument or result else None


def divide(numerator: "hir.Size", denominator: "hir.Size") -> "hir.Size":
    if numerator.value is not None and denominator.value:
        return Poly.constant(numerator.value // denominator.value)
    return Poly.atom(hir.SizeDiv(numerator, denominator))


def substitute_sizes(
    type_: Type,
    sizes: hir.Sizes,
    of_types: Mapping[TypeVar, hir.Sizes],
    values: Mapping[str, "hir.Size | None"],
) -> hir.Sizes:
    """The `sizes` of a type definition, given its type arguments' sizes and its size arguments."""

    def visit(type_: Type, sizes: hir.Sizes) -> hir.Sizes:
        match type_, sizes:
            case TypeVar() as variable, _:
                return of_types.get(variable)
            case Array(element), hir.Axis(size, inner):
                return axis(size and _evaluate(size, values), visit(element, inner))
            case Array(element), _:
                return axis(None, visit(element, None))
            case Tuple(fields=parts) | Record(fields=parts), hir.FieldSizes(known):
                return fields(map(visit, parts, known))
            case Tuple(fields=parts) | Record(fields=parts), _:
                return fields(visit(part, None) for part in parts)
            case Function(argument, result), hir.ArrowSizes(before, after):
                return arrow(visit(argument, before), visit(result, after))
            case Function(argument, result), _:
                return arrow(visit(argument, None), visit(result, None))
        return None

    return visit(type_, sizes)


def _evaluate(size: "hir.Size", values: Mapping[str, "hir.Size | None"]) -> "hir.Size | None":
    """`size` at these values, or `None` if it depends on one that is `_`."""
    known: dict[str | hir.SizeDiv, hir.Size] = {}
    for atom in size.atoms:
        if isinstance(atom, str):
            value = values[atom]
        else:
            above, below = _evaluate(atom.numerator, values), _evaluate(atom.denominator, values)
            value = above and below and divide(above, below)
        if value is None:
            return None
        known[atom] = value
    return size.substitute(known.__getitem__)
