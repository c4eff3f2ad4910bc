"""Records as named tuples: the classes of results, and a caller's fields matched by name."""

import keyword
from collections import namedtuple
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...backend.entry.records import Arranged
from ...core_ir.specialise.boundary import unwrap
from ...frontend.limits import MAX_RANK
from ...frontend.types import Record, Tuple, Type
from ...lang.diagnostics import argument_error
from ..pickling import reduced

_DEEPEST = 2 * MAX_RANK
_NESTS = tuple, list


def make_record(name: str, labels: tuple[str, ...], fields: tuple[Any, ...]) -> tuple[Any, ...]:
    class_: type[tuple[Any, ...]] = _record_class(name, labels)
    return tuple.__new__(class_, fields)


@cache
def _record_class(name: str, labels: tuple[str, ...]) -> Any:
    factory: Any = namedtuple
    class_ = factory(python_name(name), map(python_name, labels), rename=True, module="arrlang")
    # The class has no name that pickle could import.
    class_.__reduce__ = lambda self: reduced("record", name=name, labels=labels, fields=tuple(self))
    return class_


def python_name(name: str) -> str:
    return name.replace("'", "_") + "_" * keyword.iskeyword(name)


def levels(values: Sequence[Any]) -> Iterator[tuple[Sequence[Any], set[type]]]:
    """The values with their classes, then those in their tuples and lists, and so on."""
    for _ in range(_DEEPEST):
        yield values, (classes := set(map(type, values)))
        if not any(issubclass(class_, _NESTS) for class_ in classes):
            return
        values = [item for value in values if isinstance(value, _NESTS) for item in value]


def may_hold_names(values: Sequence[Any]) -> bool:
    """False if there is certainly no named tuple among the values, or inside them."""
    for depth, (_, classes) in enumerate(levels(values), 1):
        if depth == _DEEPEST or any(issubclass(c, tuple) and _names_in(c) for c in classes):
            return True
    return False


def arranged(value: Any, type_: Type, name: str) -> Any:
    """`value`, with each named tuple that stands for a record in the order of the record's fields.

    Whatever else does not suit `type_` stays as it is, for inference to refuse.
    """
    product = unwrap(type_)[1]
    if not isinstance(product, Tuple | Record) or isinstance(value, Arranged):
        return value
    if isinstance(value, list):
        return [arranged(item, product, name) for item in value]
    if not isinstance(value, tuple):
        return value
    positions: Sequence[int] = range(len(value))
    if isinstance(product, Record) and product.labels and (names := _names_in(type(value))):
        wanted = _record_class(product.constructor, product.labels)._fields
        if sorted(names) != sorted(wanted):
            raise argument_error(
                f"{name} has the fields {', '.join(names)}, "
                f"and `{product.constructor}` has {', '.join(wanted)}",
                "a named tuple is matched by name; to match by position, pass `tuple(value)`",
            )
        positions = [*map(names.index, wanted)]
    if not len(value) == len(positions) == len(product.fields):
        return value
    pairs = zip(positions, product.fields, strict=True)
    return Arranged.of((arranged(value[k], t, name) for k, t in pairs), type(value), positions)


def _names_in(class_: type) -> tuple[str, ...]:
    """Empty for a plain tuple, and for a record whose fields have only positions: `_0`, `_1`."""
    names = tuple(getattr(class_, "_fields", None) or getattr(class_, "__match_args__", ()))
    return () if all(name == f"_{k}" for k, name in enumerate(names)) else names
