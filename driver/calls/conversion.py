"""From what `arguments.py` received to a NumPy value for each flattened parameter of a type.

No tag and no character gets through that the type lacks.
"""

from math import prod
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray, numpy_dtype
from ...core_ir.specialise.base.boundary import flat_types, is_enumeration, limit_of
from ...frontend.types import CHAR, INTEGER, MAYBE, Array, Record, Tuple, Type, head_name
from ...lang.diagnostics import argument_error
from ...lang.numbers import nearest
from ...lang.signature import FlatType
from .arguments import Choices, Given, Numbers, Texts, Units, common_length, field_name


def is_number_for_array(given: Given, type_: Type) -> bool:
    return isinstance(type_, Array) and isinstance(given, Numbers | np.ndarray) and not given.shape


def convert(given: Given, type_: Type, name: str, rank: int = 0) -> list[AnyArray]:
    """An array, perhaps of rank 0, for each flattened parameter of `type_` inside `rank` more array
    types.
    """
    if isinstance(type_, Array):
        return convert(given, type_.element, name, rank + 1)
    if not isinstance(type_, Tuple | Record):
        return [_convert_leaf(given, flat_types(type_, rank)[0], name)]
    is_empty_list = isinstance(given, Numbers) and given.kind is None
    if isinstance(type_, Record):
        head = head_name(type_)
        if head == MAYBE and not _is_maybe(given, rank):
            present = np.ones((*_shape_of(given), *[0] * rank)[:rank], bool)
            return [present, *convert(given, type_.fields[1], name, rank)]
        if isinstance(given, Choices) and type_.variants:
            return _convert_choices(given, type_, name)
        if head == INTEGER:
            return convert(given, type_.fields[0], name, rank)
        if (head == CHAR or is_enumeration(type_)) and not is_empty_list:
            return [_convert_codes(given, type_, name, rank)]
    fields = (given,) * len(type_.fields) if is_empty_list else given
    if not isinstance(fields, tuple) or len(fields) != len(type_.fields):
        raise argument_error(f"{name} needs a tuple of {len(type_.fields)} fields")
    labels = type_.labels if isinstance(type_, Record) else ()
    names = [field_name(name, label) for label in labels] or [name] * len(fields)
    parts = zip(fields, type_.fields, names, strict=True)
    return [array for field, part, own in parts for array in convert(field, part, own, rank)]


def _is_maybe(given: Given, rank: int) -> bool:
    """Any other value stands for `Just` itself."""
    is_choice = isinstance(given, Choices) and head_name(given.type.record) == MAYBE
    return is_choice and len(_shape_of(given)) == rank


def _shape_of(given: Given) -> tuple[int, ...]:
    if isinstance(given, tuple) and not isinstance(given, Units):
        return _shape_of(given[0]) if given else ()
    if isinstance(given, Texts):
        return (*given.shape, len(given.values[0]))
    return given.shape


def _convert_choices(given: Choices, record: Record, name: str) -> list[AnyArray]:
    """The fields of the other constructors hold zeros, in the shape of those that are there."""
    shape = given.shape
    arrays = [given.tags.astype(numpy_dtype(flat_types(record)[0])).reshape(shape)]
    for tag, (_, start, stop, _) in enumerate(record.variants):
        fields = Tuple(record.fields[start:stop])
        if tag not in given.fields:
            arrays += [np.zeros(shape + (0,) * f.rank, numpy_dtype(f)) for f in flat_types(fields)]
        elif not shape:
            arrays += convert(given.fields[tag], fields, name)
        else:
            for rows in convert(given.fields[tag], fields, name, 1):
                whole = np.zeros((prod(shape), *rows.shape[1:]), rows.dtype)
                whole[given.tags == tag] = rows
                arrays.append(whole.reshape(shape + rows.shape[1:]))
    return arrays


def _convert_codes(given: Given, record: Record, name: str, rank: int) -> AnyArray:
    """The tags of an enumeration, or the code points of characters."""
    (flat_type,) = flat_types(record, rank)
    if isinstance(given, Texts):
        given = tags_of(given, record, name) if record.variants else _code_points(given, name, rank)
    elif isinstance(given, Numbers):
        given = np.array(given.values, object).reshape(given.shape)
    if not isinstance(given, np.ndarray):
        raise argument_error(f"{name} needs a {record.name}")
    check_codes(given, record, name)
    return _convert_leaf(given.astype(numpy_dtype(flat_type), copy=False), flat_type, name)


def check_codes(codes: AnyArray, record: Record, name: str) -> None:
    limit = limit_of(record)
    for code in map(int, (codes.min(), codes.max()) if codes.size else ()):
        if not 0 <= code < limit:
            shown = code if abs(code) < 10**40 else "a huge number"
            message = f"{name} holds {shown}, and a {record.name} is from 0 to {limit - 1}"
            raise argument_error(message)


def tags_of(texts: Texts, record: Record, name: str) -> AnyArray:
    tags = {variant.name: tag for tag, variant in enumerate(record.variants)}
    if unknown := set(texts.values) - tags.keys():
        message = f"{name} holds {min(unknown)!r}, which is no constructor of {record.name}"
        raise argument_error(message, f"it has {', '.join(tags)}")
    return np.array([tags[text] for text in texts.values]).reshape(texts.shape)


def _code_points(texts: Texts, name: str, rank: int) -> AnyArray:
    length, shape = common_length(texts.values, name, "strings"), texts.shape
    codes: Any = np.frombuffer("".join(texts.values).encode("utf-32-le", "surrogatepass"), "<u4")
    is_chars = len(shape) == rank and length == 1
    return np.asarray(codes.reshape(shape if is_chars else (*shape, length)))


def _convert_leaf(given: Given, flat_type: FlatType, name: str) -> AnyArray:
    if isinstance(given, tuple):
        raise argument_error(f"{name} has a tuple where none is expected")
    if isinstance(given, Texts | Choices):
        raise argument_error(f"{name} has something else where a number is expected")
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
