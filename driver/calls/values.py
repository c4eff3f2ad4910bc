"""Sum types and characters in a result, from the arrays that hold them to Python's own values."""

from itertools import repeat
from typing import Any

import numpy as np

from ...core_ir.specialise.base.boundary import is_enumeration, is_plain, unwrap
from ...frontend.types import CHAR, MAYBE, Record, Tuple, Type, head_name
from .constructors import just, sum_type

PYTHON_SCALARS = {*map(np.dtype, ("bool", "int64", "uint64", "float64", "complex128"))}


def python_value(stored: Any, type_: Type, above: int = 0) -> Any:
    """`stored` nests as `nesting_of` says, and is an array of `type_` if there are axes `above`."""
    if is_plain(type_):
        return stored
    rank, element = unwrap(type_)
    rank += above
    assert isinstance(element, Tuple | Record)
    if head_name(element) == CHAR:
        return _text(stored) if rank else chr(stored)
    if isinstance(element, Tuple) or not element.variants:
        return tuple.__new__(type(stored), map(python_value, stored, element.fields, repeat(rank)))
    if is_enumeration(element):
        return as_integers(stored) if rank else sum_type(element).value(int(stored))
    if rank:
        return _objects(stored, element)
    _, start, stop, _ = element.variants[int(stored[0])]
    fields = map(python_value, stored[start:stop], element.fields[start:stop])
    return _constructed(element, int(stored[0]), [tuple(fields)])[0]


def tag_and_fields(value: Any, record: Record) -> tuple[int, tuple[Any, ...]]:
    """Those of one value that `python_value` gave for this sum type."""
    if is_enumeration(record):
        return int(value), ()
    if head_name(record) == MAYBE and type(value) is not just():
        return (0, ()) if value is None else (1, (value,))
    return value._tag, tuple(value)


def as_integers(tags: Any) -> Any:
    """The tag of two constructors is a `Bool` inside."""
    return tags.view(np.int8) if tags.dtype == bool else tags


def _text(codes: Any) -> Any:
    if codes.ndim > 1:
        return list(map(_text, codes))
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _constructed(record: Record, tag: int, rows: list[tuple[Any, ...]]) -> list[Any]:
    """`Just x` is x, unless that could be taken for `Nothing`."""
    if head_name(record) == MAYBE and not (tag and head_name(record.fields[1]) == MAYBE):
        return [row[0] if row else None for row in rows]
    return list(map(sum_type(record).value, repeat(tag), rows))


def _objects(stored: Any, record: Record) -> Any:
    objects = np.empty(stored[0].shape, object)
    for tag, (_, start, stop, _) in enumerate(record.variants):
        is_own = stored[0] == tag
        count = int(np.count_nonzero(is_own))
        pairs = zip(stored[start:stop], record.fields[start:stop], strict=True)
        columns = [_rows(_at(part, is_own), field, count) for part, field in pairs]
        rows = list(zip(*columns, strict=True)) if columns else [()] * count
        objects[is_own] = np.fromiter(_constructed(record, tag, rows), object, count)
    return objects


def _rows(stored: Any, element: Type, count: int) -> list[Any]:
    if isinstance(stored, np.ndarray) and is_plain(element):
        is_wide = stored.ndim == 1 and stored.dtype in PYTHON_SCALARS
        return list(stored.tolist() if is_wide else stored)
    return [python_value(_at(stored, k), element) for k in range(count)]


def _at(stored: Any, index: Any) -> Any:
    if isinstance(stored, tuple):
        return tuple.__new__(type(stored), [_at(field, index) for field in stored])
    part = stored[index]
    return part.item() if not part.ndim and part.dtype in PYTHON_SCALARS else part
