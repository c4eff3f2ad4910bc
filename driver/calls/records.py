"""A caller's named tuples, with their fields matched by name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from ...backend.entry.records import Arranged
from ...core_ir.specialise.boundary import unwrap
from ...frontend.limits import MAX_RANK
from ...frontend.types import MAYBE, Record, Tuple, Type, TypeVar, head_name
from ...lang.diagnostics import argument_error
from .arguments import holds_objects
from .constructors import Case, just, like, python_name, record_class, sum_type

_DEEPEST = 2 * MAX_RANK
_NESTS = tuple, list


def levels(values: Sequence[Any]) -> Iterator[tuple[Sequence[Any], set[type]]]:
    """The values with their classes, then those in their tuples and lists, and so on."""
    for _ in range(_DEEPEST):
        yield values, (classes := set(map(type, values)))
        if not any(issubclass(class_, _NESTS) for class_ in classes):
            return
        values = [item for value in values if isinstance(value, _NESTS) for item in value]


def may_hold_names(values: Sequence[Any]) -> bool:
    """False if there is certainly no named tuple among the values, or inside them."""
    for depth, (level, classes) in enumerate(levels(values), 1):
        if depth == _DEEPEST or any(issubclass(c, tuple) and _names_in(c) for c in classes):
            return True
        arrays = filter(holds_objects, level) if np.ndarray in classes else ()
        if any(may_hold_names(array.ravel().tolist()) for array in arrays):
            return True
    return False


def arranged(value: Any, type_: Type, name: str) -> Any:
    """`value`, with each named tuple that stands for a record in the order of the record's fields.

    Whatever else does not suit `type_` stays as it is, for inference to refuse.
    """
    product = unwrap(type_)[1]
    if isinstance(product, TypeVar):
        return _by_own_types(value, product, name)
    if not isinstance(product, Tuple | Record) or isinstance(value, Arranged):
        return value
    if holds_objects(value) and value.size:
        return arranged(value.tolist(), product, name)
    if isinstance(value, list):
        return [arranged(item, product, name) for item in value]
    if not isinstance(value, tuple):
        return value
    if head_name(product) == MAYBE and type(value) is not just():
        return arranged(value, product.fields[1], name)
    if isinstance(product, Record) and product.variants:
        return _as_case(value, product, name)
    if isinstance(value, Case):
        return value
    positions: Sequence[int] = range(len(value))
    if isinstance(product, Record) and product.labels and (names := _names_in(type(value))):
        wanted = record_class(product)._fields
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


def _by_own_types(value: Any, unknown: TypeVar, name: str) -> Any:
    """A constructor of a sum type knows which of its fields are records."""
    if isinstance(value, Case):
        return _as_case(value, value._sum.record, name)
    if holds_objects(value) and value.size:
        value = value.tolist()
    if not any(issubclass(class_, Case) for _, classes in levels([value]) for class_ in classes):
        return value
    items = [_by_own_types(item, unknown, name) for item in value]
    return items if isinstance(value, list) else like(value, items)


def _as_case(value: tuple[Any, ...], record: Record, name: str) -> Any:
    """Any named tuple that is named after one of the constructors stands for it."""
    for tag, (constructor, start, stop, labels) in enumerate(record.variants):
        if type(value).__name__ == python_name(constructor) and len(value) == stop - start:
            own = record.fields[start:stop]
            if isinstance(value, Case):
                return tuple.__new__(type(value), map(arranged, value, own, repeat(name)))
            alone = replace(record, fields=own, constructor=constructor, labels=labels, variants=())
            return sum_type(record).value(tag, arranged(value, alone, name))
    return value


def _names_in(class_: type) -> tuple[str, ...]:
    """Empty for a plain tuple, and for a record whose fields have only positions: `_0`, `_1`."""
    names = tuple(getattr(class_, "_fields", None) or getattr(class_, "__match_args__", ()))
    return () if all(name == f"_{k}" for k, name in enumerate(names)) else names
