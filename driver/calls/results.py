"""The Python form of a result: tuples, and named tuples for records."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...core_ir.specialise.base.boundary import (
    is_enumeration,
    is_one_number,
    is_sum,
    limit_of,
    records_in,
    unwrap,
)
from ...frontend.types import Record, Tuple, Type
from ...lang.diagnostics import argument_error
from .constructors import record_class

if TYPE_CHECKING:
    from ...backend.entry.tables import Nesting


def nesting_of(type_: Type) -> "Nesting":
    """An array of tuples is a tuple of arrays, so only the products matter.

    A sum type is a tuple of its tag and all its fields, until `values.py` has made objects of it.
    """
    match unwrap(type_)[1]:
        case element if is_one_number(element):
            return None
        case Tuple(fields) | Record(fields=fields, variants=[_, *_]):
            return tuple(map(nesting_of, fields))
        case Record() as record:
            class_: type[tuple[Any, ...]] = record_class(record)
            return tuple.__new__(class_, map(nesting_of, record.fields))
    return None


def nested(nesting: "Nesting", values: Iterator[Any]) -> Any:
    if nesting is None:
        return next(values)
    return tuple.__new__(type(nesting), [nested(inner, values) for inner in nesting])


def leaves(value: Any, nesting: "Nesting") -> Iterator[Any]:
    if nesting is None:
        yield value
    elif isinstance(value, tuple) and len(value) == len(nesting):
        for field, inner in zip(value, nesting, strict=True):
            yield from leaves(field, inner)
    else:
        raise argument_error(f"a tuple of {len(nesting)} fields is needed")


def first_object(type_: Type) -> Record | None:
    """A part of the type that no array of numbers stands for in Python."""
    return next((r for r in records_in(type_) if limit_of(r) and not is_enumeration(r)), None)


def leaf_types(type_: Type) -> Iterator[Type]:
    """The element of each flattened parameter. That of a tag is its sum type."""
    element = unwrap(type_)[1]
    if is_one_number(element) or not isinstance(element, Tuple | Record):
        yield element
        return
    yield from [element] * is_sum(element)
    for field in element.fields[is_sum(element) :]:
        yield from leaf_types(field)
