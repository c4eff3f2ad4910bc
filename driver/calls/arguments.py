"""From the values that a caller passes to the values of flattened parameters, in three steps.

`receive` reduces a Python value to arrays, untyped numbers, text, constructors and tuples of those.
`hint_for` tells inference what is known of it. `conversion.py` then makes a NumPy value for each
flattened parameter of the chosen type. A NumPy array is copied only if it is unaligned or
byte-swapped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, TypeAlias, cast

import numpy as np

from ...backend.entry.arrays import AnyArray, element_type, is_readable
from ...backend.entry.records import Arranged
from ...frontend import hints
from ...frontend.limits import MAX_RANK
from ...frontend.types import Array, Complex, Scalar, Type
from ...lang.diagnostics import Diagnostic, RunError, argument_error
from .constructors import Case, Member, SumType, char_type, constructor_name, just, like
from .importing import as_array, is_masked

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


class Character(str):
    """A str that is known to be a `Char`, and not a `String`."""


@dataclass(frozen=True, slots=True)
class Texts:
    """A str, or regular lists of them."""

    values: list[str]  # row-major
    shape: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Choices:
    """A value of a sum type, or regular lists of them.

    `fields` has those of each tag that occurs. If there is a `shape`, each has one more axis, for
    the values with that tag.
    """

    type: SumType
    tags: AnyArray  # row-major
    fields: dict[int, tuple["Given", ...]]
    shape: tuple[int, ...]


class Units(tuple[()]):
    """Regular lists of `()`, which have no field to show their shape."""

    shape: tuple[int, ...]


Given: TypeAlias = "AnyArray | Numbers | Texts | Choices | tuple[Given, ...]"

_OBJECTS = type(None), str, Case, Member


def receive(value: object, name: str) -> Given:
    if isinstance(value, _OBJECTS):
        return _receive_objects([value], (), name)
    if isinstance(value, Numbers | Texts | Choices | Units):  # a column that has been received
        return value
    if isinstance(value, tuple):
        return like(value, map(receive, value, _names_of(value, name)))
    if isinstance(value, list | range) or _kind_of(type(value)):
        return _receive_lists(value, name)
    array = as_array(value, name)
    if element_type(array.dtype) is None:
        if holds_objects(array):
            return _receive_array_of_objects(array, name)
        advice = "convert it with `astype`"
        raise argument_error(f"{name} has the dtype {array.dtype}, which Arr lacks", advice)
    if array.ndim > MAX_RANK:
        raise argument_error(f"{name} has rank {array.ndim}, and the limit is {MAX_RANK}")
    return array if is_readable(array) else copied(array, name)


def field_name(name: str, label: str, noun: str = "field") -> str:
    return f"{noun} `{label}` of {name}"


def _names_of(value: tuple[Any, ...], name: str) -> Sequence[str]:
    return (value.names if isinstance(value, Arranged) else ()) or [name] * len(value)


def holds_objects(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "OUT" and not is_masked(value)


def _receive_array_of_objects(array: AnyArray, name: str) -> Given:
    if not array.size:
        return Numbers([], array.shape, None)
    return (
        split_rows(_receive_lists(array.ravel().tolist(), name), array.shape)
        if array.ndim
        else receive(array.item(), name)
    )


def copied(array: AnyArray, name: str, order: Literal["C", "K"] = "K") -> AnyArray:
    try:
        return array.astype(array.dtype.newbyteorder("="), order)
    except MemoryError:
        message = f"there is no memory for a copy of {name}, which cannot be read where it is"
        raise RunError(Diagnostic("OutOfMemory", message)) from None


def _kind_of(class_: type) -> hints.NumberKind | None:
    if issubclass(class_, (np.generic, Member)):  # `np.float64` is also a `float`
        return None
    return next((kind for base, kind in _KINDS.items() if issubclass(class_, base)), None)


def _receive_lists(value: object, name: str) -> Given:
    shape: list[int] = []
    level: list[Any] = [value]
    while (classes := set(map(type, level))) and all(issubclass(c, list | range) for c in classes):
        shape.append(common_length(level, name, "rows"))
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
    if Choices in classes:
        return _receive_columns(elements, shape, name)
    if any(issubclass(class_, _OBJECTS) for class_ in classes):
        return _receive_objects(elements, shape, name)
    if all(issubclass(class_, tuple) for class_ in classes):
        if not common_length(elements, name, "tuples"):
            return _units(shape)
        fields = map(list, zip(*elements, strict=True))
        columns = [*map(receive, fields, _names_of(elements[0], name))]
        return like(elements[0], (split_rows(column, shape) for column in columns))
    if np.ndarray in classes and any(map(holds_objects, elements)):
        lists = [item.tolist() if isinstance(item, np.ndarray) else item for item in elements]
        return split_rows(receive(lists, name), shape)
    if any(issubclass(class_, list | range | tuple) for class_ in classes):
        raise argument_error(f"the elements of {name} are not all nested equally deep")
    rows = [item if _kind_of(type(item)) else as_array(item, name) for item in elements]
    if len({np.shape(row) for row in rows}) > 1:
        raise argument_error(f"{name} has rows of different shapes, and arrays are regular")
    return split_rows(receive(np.array(rows), name), shape)


def _receive_columns(columns: list[Any], shape: tuple[int, ...], name: str) -> Given:
    """Columns of `Maybe` numbers, of which some have missing values and the others are arrays."""
    tags, present = list[AnyArray](), list[Given]()
    for column in columns:
        if isinstance(column, Choices):
            tags.append(column.tags.reshape(column.shape))
            present += column.fields.get(1, ())
        else:
            tags.append(np.ones(np.shape(column), bool))
            present.append(np.ravel(column))
    dtypes = {getattr(values, "dtype", None) for values in present}
    if (
        len({t.shape for t in tags}) > 1
        or len(dtypes) > 1
        or not all(isinstance(values, np.ndarray) for values in present)
    ):
        message = f"{name} is a list of columns with missing values"
        raise argument_error(f"{message}, which must be numbers of one dtype and one length")
    own = {1: (receive(np.concatenate(cast(list[AnyArray], present)), name),)} if present else {}
    return Choices(just()._sum, np.ravel(tags), {0: (), **own}, shape + tags[0].shape)


def _receive_objects(elements: list[Any], shape: tuple[int, ...], name: str) -> Given:
    classes = set(map(type, elements))
    if classes & {type(None), just()}:
        rows = [() if x is None else x if type(x) is just() else (x,) for x in elements]
        return _choices(just()._sum, list(map(len, rows)), rows, shape, name)
    if all(issubclass(class_, Member | Case) for class_ in classes):
        sum_type, *others = {x._sum for x in elements}
        if not others and sum_type.enumeration:
            return Choices(sum_type, np.array(elements, int), {}, shape)
        if all(other.record.variants == sum_type.record.variants for other in others):
            tags = [x._tag if isinstance(x, Case) else int(x) for x in elements]
            rows = [x if isinstance(x, Case) else () for x in elements]
            return _choices(sum_type, tags, rows, shape, name)
    elif all(issubclass(class_, Member | str) for class_ in classes):
        return Texts([x if isinstance(x, str) else x.name for x in elements], shape)
    elif all(issubclass(class_, int) for class_ in classes):
        return Numbers(list(map(int, elements)), shape, "int")
    kinds = " and ".join(sorted(class_.__name__ for class_ in classes))
    raise argument_error(f"{name} holds {kinds}, which are not of one type")


def _choices(
    sum_type: SumType, tags: list[int], rows: list[Any], shape: tuple[int, ...], name: str
) -> Choices:
    groups: dict[int, list[Any]] = {}
    for tag, row in zip(tags, rows, strict=True):
        groups.setdefault(tag, []).append(row)
    fields = {
        tag: tuple(receive(list(x) if shape else x[0], name) for x in zip(*own, strict=True))
        for tag, own in sorted(groups.items())
    }
    return Choices(sum_type, np.array(tags), fields, shape)


def _units(shape: tuple[int, ...]) -> Units:
    units = Units()
    units.shape = shape
    return units


def common_length(items: list[Any], name: str, what: str) -> int:
    try:
        lengths = sorted(set(map(len, items)))
    except OverflowError:
        raise RunError(Diagnostic("OutOfMemory", f"{name} is too long a range")) from None
    if len(lengths) > 1:
        raise argument_error(f"{name} has {what} of lengths {lengths[0]} and {lengths[-1]}")
    return lengths[0]


def split_rows(given: Given, shape: tuple[int, ...]) -> Given:
    """`given`, with `shape` in place of its first axis."""
    if isinstance(given, Units):
        return _units(shape + given.shape[1:])
    if isinstance(given, tuple):
        return like(given, (split_rows(field, shape) for field in given))
    if isinstance(given, Numbers | Texts | Choices):
        return replace(given, shape=shape + given.shape[1:])
    return given.reshape(shape + given.shape[1:])


def hint_for(given: Given) -> hints.Hint:
    if isinstance(given, tuple):
        return hints.Fields(tuple(map(hint_for, given)), constructor_name(given))
    if isinstance(given, Numbers):
        return hints.Number(given.kind, len(given.shape))
    if isinstance(given, Texts):
        are_chars = isinstance(given.values[0], Character)
        return hints.Words(
            char_type(), len(given.shape), set(map(len, given.values)) == {1}, are_chars
        )
    if isinstance(given, Choices):
        fields = tuple((tag, tuple(map(hint_for, own))) for tag, own in given.fields.items())
        return hints.Cases(given.type.record, given.type.apart, len(given.shape), fields)
    flat_type = element_type(given.dtype)
    assert flat_type is not None
    type_: Type = (
        Complex(Scalar(flat_type.dtype)) if flat_type.is_complex else Scalar(flat_type.dtype)
    )
    for _ in given.shape:
        type_ = Array(type_)
    return hints.Exact(type_)
