"""From the values that a caller passes to the values of flattened parameters, in three steps.

`receive` reduces a Python value to arrays, untyped numbers and tuples of those. `hint_for` tells
inference what is known of it. `convert` then makes a NumPy value for each flattened parameter of
the chosen type. A NumPy array is copied only if it is unaligned or byte-swapped.
"""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np

from ...backend.entry.arrays import AnyArray, element_type, is_readable, numpy_dtype
from ...core_ir.specialise.boundary import flat_types
from ...frontend import hints
from ...frontend.limits import MAX_RANK
from ...frontend.types import Array, Complex, Record, Scalar, Tuple, Type
from ...lang.diagnostics import Diagnostic, RunError, argument_error
from ...lang.numbers import nearest
from ...lang.signature import FlatType
from .importing import as_array

_KINDS: dict[type, hints.NumberKind] = {
    bool: "bool",
    int: "int",
    float: "float",
    complex: "complex",
}


@dataclass(frozen=True, slots=True)
class Numbers:
    """A Python number, or regular lists of them, which have no element type yet."""

    values: list[Any]  # row-major
    shape: tuple[int, ...]
    kind: hints.NumberKind | None


Given: TypeAlias = "AnyArray | Numbers | tuple[Given, ...]"


def receive(value: object, name: str) -> Given:
    if isinstance(value, tuple):
        return tuple(receive(field, name) for field in value)
    if isinstance(value, list | range) or _kind_of(type(value)):
        return _receive_lists(value, name)
    array = as_array(value, name)
    if element_type(array.dtype) is None:
        advice = "pass a tuple of its fields" if array.dtype.names else "convert it with `astype`"
        raise argument_error(f"{name} has the dtype {array.dtype}, which Arr lacks", advice)
    if array.ndim > MAX_RANK:
        raise argument_error(f"{name} has rank {array.ndim}, and the limit is {MAX_RANK}")
    return array if is_readable(array) else copied(array, name)


def copied(array: AnyArray, name: str, order: Literal["C", "K"] = "K") -> AnyArray:
    try:
        return array.astype(array.dtype.newbyteorder("="), order)
    except MemoryError:
        message = f"there is no memory for a copy of {name}, which cannot be read where it is"
        raise RunError(Diagnostic("OutOfMemory", message)) from None


def _kind_of(class_: type) -> hints.NumberKind | None:
    if issubclass(class_, np.generic):  # `np.float64` is also a `float`
        return None
    return next((kind for base, kind in _KINDS.items() if issubclass(class_, base)), None)


def _receive_lists(value: object, name: str) -> Given:
    shape: list[int] = []
    level: list[Any] = [value]
    while (classes := set(map(type, level))) and all(issubclass(c, list | range) for c in classes):
        shape.append(_common_length(level, name, "rows"))
        if len(shape) > MAX_RANK:
            raise argument_error(f"{name} is nested deeper than the limit of {MAX_RANK}")
        level = _joined(level)
    return _receive_elements(level, tuple(shape), name)


def _joined(rows: list[Any]) -> list[Any]:
    """A lone range is copied at once, so that one too long for memory fails before it fills it."""
    return list(rows[0] if len(rows) == 1 else chain.from_iterable(rows))


def _receive_elements(elements: list[Any], shape: tuple[int, ...], name: str) -> Given:
    classes = set(map(type, elements))
    kinds = set(map(_kind_of, classes))
    if None not in kinds:
        widest = next((kind for kind in reversed(_KINDS.values()) if kind in kinds), None)
        return Numbers(elements, shape, widest)
    if all(issubclass(class_, tuple) for class_ in classes):
        _common_length(elements, name, "tuples")
        columns = [receive(list(column), name) for column in zip(*elements, strict=True)]
        return tuple(_split_rows(column, shape) for column in columns)
    if any(issubclass(class_, list | range | tuple) for class_ in classes):
        raise argument_error(f"the elements of {name} are not all nested equally deep")
    rows = [item if _kind_of(type(item)) else as_array(item, name) for item in elements]
    if len({np.shape(row) for row in rows}) > 1:
        raise argument_error(f"{name} has rows of different shapes, and arrays are regular")
    return _split_rows(receive(np.array(rows), name), shape)


def _common_length(items: list[Any], name: str, what: str) -> int:
    try:
        lengths = sorted(set(map(len, items)))
    except OverflowError:
        raise RunError(Diagnostic("OutOfMemory", f"{name} is too long a range")) from None
    if len(lengths) > 1:
        raise argument_error(f"{name} has {what} of lengths {lengths[0]} and {lengths[-1]}")
    return lengths[0]


def _split_rows(given: Given, shape: tuple[int, ...]) -> Given:
    """`given`, with `shape` in place of its first axis."""
    if isinstance(given, tuple):
        return tuple(_split_rows(field, shape) for field in given)
    if isinstance(given, Numbers):
        return replace(given, shape=shape + given.shape[1:])
    return given.reshape(shape + given.shape[1:])


def hint_for(given: Given) -> hints.Hint:
    if isinstance(given, tuple):
        return hints.Fields(tuple(map(hint_for, given)))
    if isinstance(given, Numbers):
        return hints.Number(given.kind, len(given.shape))
    flat_type = element_type(given.dtype)
    assert flat_type is not None
    type_: Type = (
        Complex(Scalar(flat_type.dtype)) if flat_type.is_complex else Scalar(flat_type.dtype)
    )
    for _ in given.shape:
        type_ = Array(type_)
    return hints.Exact(type_)


def is_number_for_array(given: Given, type_: Type) -> bool:
    return isinstance(type_, Array) and not isinstance(given, tuple) and not given.shape


def convert(given: Given, type_: Type, name: str, rank: int = 0) -> list[AnyArray]:
    """An array, perhaps of rank 0, for each flattened parameter of `type_` inside `rank` more array
    types.
    """
    if isinstance(type_, Array):
        return convert(given, type_.element, name, rank + 1)
    if not isinstance(type_, Tuple | Record):
        return [_convert_leaf(given, flat_types(type_, rank)[0], name)]
    is_empty_list = isinstance(given, Numbers) and given.kind is None
    fields = (given,) * len(type_.fields) if is_empty_list else given
    if not isinstance(fields, tuple) or len(fields) != len(type_.fields):
        raise argument_error(f"{name} needs a tuple of {len(type_.fields)} fields")
    parts = zip(fields, type_.fields, strict=True)
    return [array for field, part in parts for array in convert(field, part, name, rank)]


def _convert_leaf(given: Given, flat_type: FlatType, name: str) -> AnyArray:
    if isinstance(given, tuple):
        raise argument_error(f"{name} has a tuple where none is expected")
    array = _convert_numbers(given, flat_type, name) if isinstance(given, Numbers) else given
    dtype = numpy_dtype(flat_type)
    if array.ndim != flat_type.rank or array.dtype != dtype:
        raise argument_error(
            f"{name} needs rank {flat_type.rank} and dtype {dtype}, "
            f"and has rank {array.ndim} and dtype {array.dtype}"
        )
    return array.view(dtype)  # NumPy has two equal dtypes for `Int`, and the entry knows one


def _convert_numbers(numbers: Numbers, flat_type: FlatType, name: str) -> AnyArray:
    dtype = numpy_dtype(flat_type)
    # An empty list cannot show its inner axes.
    hidden_axes = (0,) * (flat_type.rank - len(numbers.shape)) if numbers.kind is None else ()
    staging = np.result_type(np.float64, dtype) if flat_type.dtype.is_float else dtype
    try:
        staged = np.array(numbers.values, staging)
    except OverflowError:
        low, high = flat_type.dtype.bounds
        integers = [value for value in numbers.values if isinstance(value, int)]
        misfit = (
            max(integers, key=abs)
            if flat_type.dtype.is_float
            else next(value for value in integers if not low <= value <= high)
        )
        shown = misfit if abs(misfit) < 10**40 else "a huge number"
        raise argument_error(
            f"{name} holds {shown}, which does not fit in {flat_type.dtype}"
        ) from None
    if flat_type.dtype.is_float and flat_type.dtype.bits < 64:
        # A whole number that `Double` has rounded already must not be rounded again.
        for k in np.flatnonzero(abs(staged.real) >= 2**53):
            if isinstance(numbers.values[k], int):
                staged[k] = nearest(numbers.values[k], flat_type.dtype)
    with np.errstate(over="ignore"):
        return staged.astype(dtype, copy=False).reshape(numbers.shape + hidden_axes)
