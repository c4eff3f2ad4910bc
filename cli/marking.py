"""A result as an argument again, which must keep its type even if the function is polymorphic."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np

from ..core_ir.specialise.base.boundary import is_one_number, is_plain, limit_of, unwrap
from ..driver.calls.arguments import Character
from ..driver.calls.constructors import sum_type
from ..driver.calls.values import tag_and_fields
from ..frontend.types import CHAR, Array, Record, Tuple, Type, head_name


def marked(value: Any, type_: Type) -> Any:
    """With each `Just` written out, and each tag and character marked as one."""
    return value if is_plain(type_) else _rebuilt(value, type_, marked)


def untyped(value: Any, type_: Type) -> Any:
    """The same, in Python's numbers, which take the type that the function needs."""
    element = unwrap(type_)[1]
    if is_plain(element) and (is_one_number(element) or not isinstance(element, Tuple | Record)):
        return np.asarray(value).tolist()
    return _rebuilt(value, type_, untyped)


def _rebuilt(value: Any, type_: Type, each: Callable[[Any, Type], Any]) -> Any:
    if isinstance(type_, Array):
        if head_name(type_.element) == CHAR:
            return value
        return list(map(each, rows_of(value), repeat(type_.element)))
    assert isinstance(type_, Tuple | Record)
    if isinstance(type_, Tuple) or not limit_of(type_):
        return tuple.__new__(type(value), map(each, value, type_.fields))
    if head_name(type_) == CHAR:
        return Character(value)
    tag, fields = tag_and_fields(value, type_)
    own = map(each, fields, type_.fields[type_.variants[tag].start :])
    return None if value is None else sum_type(type_).value(tag, tuple(own))


def rows_of(array: Any, part: slice = slice(None)) -> Iterable[Any]:
    """An array of tuples arrives as a tuple of arrays."""
    if not isinstance(array, tuple):
        return list(array[part])
    rows = zip(*(rows_of(field, part) for field in array), strict=False)
    return [tuple.__new__(type(array), row) for row in rows]
