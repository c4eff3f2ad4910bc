"""The Python form of a result: tuples, and named tuples for records."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...core_ir.specialise.boundary import unwrap
from ...frontend.types import Record, Tuple, Type
from ...lang.diagnostics import argument_error
from .records import make_record

if TYPE_CHECKING:
    from ...backend.entry.tables import Nesting


def nesting_of(type_: Type) -> "Nesting":
    """An array of tuples is a tuple of arrays, so only the products matter."""
    match unwrap(type_)[1]:
        case Tuple(fields):
            return tuple(map(nesting_of, fields))
        case Record() as record:
            labels = record.labels or tuple(f"_{n}" for n in range(len(record.fields)))
            return make_record(record.constructor, labels, tuple(map(nesting_of, record.fields)))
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
        raise argument_error(f"`out` needs a tuple of {len(nesting)} fields, as the result has")
