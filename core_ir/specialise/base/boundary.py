"""How the values of a type are laid out as scalars and arrays."""

from collections.abc import Callable, Iterator

from ....frontend import types
from ....frontend.types import Type
from ....lang.diagnostics import CompileError, compile_error
from ....lang.signature import FlatType
from ...nodes import Node
from .values import UNIT, Product, Value

_CODE_POINTS = 0x110000


def flat_types(type_: Type, rank: int = 0) -> tuple[FlatType, ...]:
    """A flattened parameter for each field, left to right. An array of tuples is an array for each
    field.
    """
    match type_:
        case types.Scalar(dtype):
            return (FlatType(dtype, rank),)
        case types.Complex(types.Scalar(dtype)):
            return (FlatType(dtype, rank, is_complex=True),)
        case types.Array(element):
            return flat_types(element, rank + 1)
        case types.Tuple(fields) | types.Record(fields=fields):
            return tuple(flat_type for field in fields for flat_type in flat_types(field, rank))
    message = "a function cannot be passed to compiled code, or returned from it"
    raise compile_error("TypeMismatch", message, None, "apply it in Arr, and export the result")


def is_sum(type_: Type) -> bool:
    return isinstance(type_, types.Record) and bool(type_.variants)


def is_enumeration(type_: Type) -> bool:
    """Whether it has several constructors, and none has a field."""
    return isinstance(type_, types.Record) and bool(type_.variants) and len(type_.fields) == 1


def is_one_number(type_: Type) -> bool:
    """Whether it is a record that callers see as its only field."""
    if not isinstance(type_, types.Record):
        return False
    return is_enumeration(type_) or types.head_name(type_) in (types.INTEGER, types.CHAR)


def limit_of(type_: Type) -> int:
    """How many values a sum type's tag has, or a `Char`; and 0 for any other type."""
    if isinstance(type_, types.Record):
        return _CODE_POINTS if types.head_name(type_) == types.CHAR else len(type_.variants)
    return 0


def is_plain(type_: Type) -> bool:
    """Whether it has no sum type and no `Char`, so that its numbers mean only themselves."""
    if isinstance(type_, types.Array):
        return is_plain(type_.element)
    if isinstance(type_, types.Function):
        return is_plain(type_.argument) and is_plain(type_.result)
    if isinstance(type_, types.Tuple | types.Record):
        return not limit_of(type_) and all(map(is_plain, type_.fields))
    return True


def records_in(type_: Type) -> Iterator[types.Record]:
    if isinstance(type_, types.Record):
        yield type_
    for part in type_.fields if isinstance(type_, types.Record) else types.parts(type_):
        yield from records_in(part)


def has_unit_array(type_: Type, rank: int = 0) -> bool:
    """Such an array has no flattened parameter to tell its length. A sum type's tag does."""
    axes, element = unwrap(type_)
    parts = components(element)
    if parts == ():
        return rank + axes > 0
    return any(has_unit_array(part, 0 if is_sum(element) else rank + axes) for part in parts or ())


def is_first_order(type_: Type) -> bool:
    arguments, result = types.uncurry(type_)
    try:
        flat_types(types.Tuple((*arguments, result)))
    except CompileError:
        return False
    return True


def assemble(type_: Type, parts: Callable[[FlatType], list[Node]], rank: int = 0) -> Value:
    """A value from the nodes of each of its flattened parameters."""
    match type_:
        case types.Array(element):
            return assemble(element, parts, rank + 1)
        case types.Tuple(fields) | types.Record(fields=fields):
            return Product(tuple(assemble(f, parts, rank) for f in fields)) if fields else UNIT
    (flat_type,) = flat_types(type_, rank)
    nodes = parts(flat_type)
    return Product(tuple(nodes)) if flat_type.is_complex else nodes[0]


def components(type_: Type) -> tuple[Type, ...] | None:
    """The types of a product's fields."""
    match type_:
        case types.Tuple(fields) | types.Record(fields=fields):
            return fields
        case types.Complex(part):
            return part, part
    return None


def unwrap(type_: Type) -> tuple[int, Type]:
    """An array type's rank and element."""
    rank = 0
    while isinstance(type_, types.Array):
        rank, type_ = rank + 1, type_.element
    return rank, type_


def element_of(type_: Type) -> Type:
    assert isinstance(type_, types.Array)
    return type_.element


def function_type(*parts: Type) -> Type:
    return parts[0] if len(parts) == 1 else types.Function(parts[0], function_type(*parts[1:]))
