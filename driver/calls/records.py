"""A caller's values as the function's type asks for them, before any type is chosen.

Whatever has named parts becomes a tuple in the order of its record's fields, and a table a tuple of
columns. Times and categories become integers, and missing values `Nothing` or NaN. Whatever else
does not suit the type stays as it is, for inference to refuse.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from math import nan
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...backend.entry.records import Arranged
from ...core_ir.specialise.base.boundary import is_enumeration, is_one_number, unwrap
from ...frontend.limits import MAX_RANK
from ...frontend.printer import show_type
from ...frontend.types import CHAR, MAYBE, Array, Record, Scalar, Tuple, Type, TypeVar, head_name
from ...lang.diagnostics import argument_error
from ...lang.dtypes import DType
from .arguments import Choices, Texts, field_name, holds_objects, receive, split_rows
from .columns import Categories, Column, Rows, Structs, Values, column_of
from .constructors import Case, just, like, python_name, sum_type
from .conversion import tags_of
from .fields import Named, as_table, is_dataclass, is_dataclass_type, is_structured, named, names_in
from .importing import is_instance, is_masked
from .missing import as_maybes, is_float, is_missing, missing_error, with_nans
from .times import TIMES, count_of, counts_of, is_date

_DEEPEST = 2 * MAX_RANK
_SCALARS = int, float, complex, str, range, np.bool_, np.inexact, np.integer


def levels(values: Sequence[Any]) -> Iterator[tuple[Sequence[Any], set[type]]]:
    """The values with their classes, then those that they hold, and so on."""
    for _ in range(_DEEPEST):
        yield values, (classes := set(map(type, values)))
        if not any(map(_nests, classes)):
            return
        values = [item for value in values for item in _items(value)]


def _nests(class_: type) -> bool:
    return issubclass(class_, tuple | list | dict) or is_dataclass_type(class_)


def _items(value: Any) -> Collection[Any]:
    if isinstance(value, tuple | list):
        return value
    if is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return value.values() if isinstance(value, dict) else ()


def is_bare(values: Sequence[Any], with_none: bool = True) -> bool:
    """Whether the values would stay as they are whatever the type, as most arguments do."""
    for depth, (level, classes) in enumerate(levels(values), 1):
        others = classes - {np.ndarray, type(None) if with_none else int}
        if depth == _DEEPEST or not all(map(_is_bare_class, others)):
            return False
        for array in (x for x in level if type(x) is np.ndarray) if np.ndarray in classes else ():
            if array.dtype.kind in "mM" or array.dtype.names:
                return False
            if array.dtype.kind == "O" and not is_bare(array.ravel().tolist(), with_none):
                return False
    return True


def _is_bare_class(class_: type) -> bool:
    if issubclass(class_, tuple | list):
        return not names_in(class_)
    return issubclass(class_, _SCALARS) and not issubclass(class_, np.timedelta64)


@dataclass(frozen=True, slots=True)
class Arranger:
    """`numbers` are the type variables that stand for numbers. For `out` it `converts` nothing.

    Once it `is_inside` a record, None and a mask are missing values too.
    """

    numbers: frozenset[Type] = frozenset()
    converts: bool = True
    is_inside: bool = False

    def __call__(self, value: Any, type_: Type, name: str) -> Any:
        if isinstance(value, Arranged):
            return value
        if isinstance(value, tuple):
            return self._tuple(value, type_, name)
        if isinstance(value, list):
            return self._list(value, type_, name) if self.converts else value
        if type(value) is np.ndarray and value.dtype.kind in "biufc":
            return value
        if isinstance(value, Choices | Texts) or _is_bare_class(type(value)):
            return value
        if parts := named(value):
            return self._named(value, parts, type_, name)
        return self._data(value, type_, name) if self.converts else value

    # Products

    def _tuple(self, value: tuple[Any, ...], type_: Type, name: str) -> Any:
        rank, element = unwrap(type_)
        if head_name(element) == MAYBE and type(value) is not just():
            return self(value, _array(_content(element), rank), name)
        if isinstance(element, Record) and element.variants:
            return self._case(value, element, name)
        if isinstance(value, Case):  # which knows the types of its own fields
            return self._case(value, value._sum.record, name)
        if isinstance(element, TypeVar):
            items = [self(item, element, name) for item in value]
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_same else like(value, items)
        if _labels(element) and (parts := named(value)):
            return self._named(value, parts, type_, name)
        if not isinstance(element, Tuple | Record) or len(value) != len(element.fields):
            return value
        return self._product(type(value), [*enumerate(value)], type_, name, "field")

    def _named(self, value: Any, parts: Named, type_: Type, name: str) -> Any:
        rank, element = unwrap(type_)
        if head_name(element) == MAYBE:
            return self._named(value, parts, _array(_content(element), rank), name)
        if isinstance(element, Record) and _labels(element):
            fields = [*parts.fields(element, name)]
            return self._product(type(value), fields, type_, name, parts.noun)
        if is_dataclass(value) and not isinstance(value, Named):
            as_tuple = _tuple_class(type(value).__name__, tuple(parts.names))
            items = self(as_tuple(map(parts.get, parts.names)), type_, name)
            is_tuple = isinstance(items, tuple) and not isinstance(items, Case)
            return Arranged.of(items, type(value), parts.names) if is_tuple else items
        is_product = isinstance(element, Tuple | Record) and not is_one_number(element)
        if is_product or isinstance(value, Mapping | Named) or is_structured(value):
            raise argument_error(
                f"{name} has {parts.noun}s by name, and {show_type(type_)} has no named fields",
                "declare a record for it, or pass a tuple of its fields",
            )
        return value  # a table of numbers is also a matrix

    def _product(
        self, source: type, parts: list[tuple[Any, Any]], type_: Type, name: str, noun: str
    ) -> Arranged:
        rank, element = unwrap(type_)
        assert isinstance(element, Tuple | Record)
        labels = _labels(element)
        names = [field_name(name, label, noun) for label in labels] or [name] * len(parts)
        inner = replace(self, is_inside=True) if labels else self
        triples = zip(parts, element.fields, names, strict=True)
        fields = [inner(value, _array(field, rank), own) for (_, value), field, own in triples]
        if rank and labels and not issubclass(source, tuple):
            _check_lengths(dict(zip(labels, fields, strict=True)), name)
        return Arranged.of(fields, source, [key for key, _ in parts], names)

    def _case(self, value: tuple[Any, ...], record: Record, name: str) -> Any:
        """Any named tuple that is named after one of the constructors stands for it."""
        for tag, (constructor, start, stop, labels) in enumerate(record.variants):
            if type(value).__name__ == python_name(constructor) and len(value) == stop - start:
                own = record.fields[start:stop]
                if isinstance(value, Case):
                    pairs = zip(value, own, strict=True)
                    return tuple.__new__(type(value), (self(x, t, name) for x, t in pairs))
                alone = replace(
                    record, fields=own, constructor=constructor, labels=labels, variants=()
                )
                return sum_type(record).value(tag, self(value, alone, name))
        return value

    # Python's lists and scalars

    def _list(self, items: list[Any], type_: Type, name: str) -> Any:
        if is_bare(items, with_none=not self.is_inside):
            return items
        if columns := _columns_of(items, _innermost(type_)):
            with suppress(KeyError):  # a row that lacks a field is found below
                return self._named(items, columns, type_, name)
        times = [x for x in items if isinstance(x, TIMES) and not is_missing(x)]
        if len(set(map(is_date, times))) > 1:
            message = f"{name} holds both dates and times, which are counted in different units"
            raise argument_error(message, "convert them all to one kind")
        item_type = _item(type_)
        return [self(item, item_type, name) for item in items]

    def _data(self, value: Any, type_: Type, name: str) -> Any:
        if is_instance(value, "pyarrow", "Scalar"):
            return self(value.as_py(), type_, name)
        if is_missing(value):
            return self._missing(value, type_, name)
        if isinstance(value, TIMES):
            return count_of(value, name)
        if isinstance(value, Enum) and is_enumeration(_innermost(type_)):
            return value.name
        if holds_objects(value) and value.size:
            return self(value.tolist(), type_, name)
        if _labels(type_) and is_instance(value, "pandas", "Series"):  # one row of a table
            return self._named(value, Named([*value.index], value.loc.__getitem__), type_, name)
        rank = value.ndim if isinstance(value, np.ndarray) else 1
        has_maybes = head_name(_item(type_, rank)) == MAYBE
        if is_masked(value) and not (has_maybes or self.is_inside):
            return value
        if column := column_of(value, name, finds_nan=has_maybes):
            return self._column(column, type_, name)
        if _labels(unwrap(type_)[1]) and (table := as_table(value)) is not None:
            return self(table, type_, name)
        return value

    def _missing(self, value: Any, type_: Type, name: str) -> Any:
        if head_name(type_) == MAYBE or (value is None and not self.is_inside):
            return None
        if is_float(type_) or type_ in self.numbers:
            return nan
        if isinstance(type_, TypeVar):
            return None
        raise missing_error(name, type_)

    # Columns

    def _column(self, column: Column, type_: Type, name: str) -> Any:
        missing, values = column.missing, column.values
        if missing is None:
            rank = values.ndim if isinstance(values, np.ndarray) else 1
            return self._values(values, _item(type_, rank), name)
        item = _item(type_, missing.ndim)
        if head_name(item) == MAYBE:
            return as_maybes(self._values(values, _content(item), name), missing, name)
        is_count = not isinstance(values, np.ndarray) or values.dtype.kind in "mM"
        is_open = column.library in ("pandas", "polars") and not (self.is_inside or is_count)
        widens = is_open and isinstance(item, TypeVar)
        if (whole := with_nans(self._values(values, item, name), missing, item, widens)) is None:
            raise missing_error(name, item, int(missing.sum()), column.library)
        return whole

    def _values(self, values: Values, item: Type, name: str) -> Any:
        """Those of a column of `item`s, of which none is missing."""
        match values:
            case Structs(table):
                return self(named(table), Array(item), name)
            case Rows(lengths, items):
                if not lengths.size:
                    return []
                if (least := int(lengths.min())) != (most := int(lengths.max())):
                    raise argument_error(f"{name} has rows of lengths {least} and {most}")
                joined = receive(self(items, Array(_item(item)), name), name)
                return split_rows(joined, (len(lengths), most))
            case Categories():
                return self._categories(values, item, name)
        if values.dtype.kind in "mM":
            return _as_needed(counts_of(values, name), item, name)
        return (
            self(values.tolist(), _array(item, values.ndim), name)
            if holds_objects(values)
            else values
        )

    def _categories(self, categories: Categories, item: Type, name: str) -> Any:
        """An enumeration and a string go by the names. Anything else gets the codes."""
        codes, element = categories.codes, _innermost(item)
        if not (is_enumeration(element) or head_name(element) == CHAR):
            return _as_needed(codes, item, name)
        if not codes.size:
            return []
        used = np.flatnonzero(np.bincount(codes.astype(np.intp, copy=False)))
        texts = [str(categories.names[code]) for code in used.tolist()]
        assert isinstance(element, Record)
        table = np.zeros(used[-1] + 1, np.int32 if element.variants else object)
        table[used] = (
            tags_of(Texts(texts, used.shape), element, name) if element.variants else texts
        )
        return table[codes]


def _check_lengths(columns: Mapping[str, Any], name: str) -> None:
    shapes = {
        k: [len(c)] if isinstance(c, list) else getattr(c, "shape", ()) for k, c in columns.items()
    }
    lengths = {shape[0]: k for k, shape in shapes.items() if shape}
    if len(known := [f"`{k}` has {n}" for n, k in lengths.items() if isinstance(n, int)]) > 1:
        raise argument_error(f"the columns of {name} differ in length: {' and '.join(known)}")


def _columns_of(rows: list[Any], element: Type) -> Named | None:
    """Rows of one class are turned into columns at once, which is far quicker than one by one."""
    first = rows[0]
    is_row = type(first) is dict or is_dataclass(first) or isinstance(first, tuple)
    if not (is_row and _labels(element) and len(set(map(type, rows))) == 1):
        return None
    parts, getter = named(first), attrgetter if is_dataclass(first) else itemgetter
    return parts and replace(parts, get=lambda key: [*map(getter(key), rows)])


def _as_needed(counts: AnyArray, item: Type, name: str) -> AnyArray:
    """Times and categories have no dtype of their own, so they take any that holds them exactly."""
    element = _innermost(item)
    dtype = element.dtype if isinstance(element, Scalar) else DType.Int64
    if not (dtype.is_integer or dtype is DType.Double):
        dtype = DType.Int64
    if counts.dtype == dtype.numpy_name:
        return counts
    low, high = dtype.bounds if dtype.is_integer else (-(2**53), 2**53)
    for count in map(int, (counts.min(), counts.max()) if counts.size else ()):
        if not low <= count <= high:
            raise argument_error(f"{name} holds {count}, which does not fit in {dtype}")
    return counts.astype(dtype.numpy_name)


@cache
def _tuple_class(name: str, fields: tuple[str, ...]) -> type:
    """A dataclass stands for whatever a named tuple would."""
    return type(name, (tuple,), {"_fields": fields})


def _labels(type_: Type) -> tuple[str, ...]:
    is_record = isinstance(type_, Record) and not (type_.variants or is_one_number(type_))
    return type_.labels if isinstance(type_, Record) and is_record else ()


def _array(element: Type, rank: int) -> Type:
    return _array(Array(element), rank - 1) if rank else element


def _content(maybe: Type) -> Type:
    assert isinstance(maybe, Record)
    return maybe.fields[1]


def _item(type_: Type, rank: int = 1) -> Type:
    """The type of an array's items, so many axes in. An array may stand for `Just` itself."""
    for _ in range(rank):
        inner = type_
        while head_name(inner) == MAYBE:
            inner = _content(inner)
        type_ = inner.element if isinstance(inner, Array) else type_
    return type_


def _innermost(type_: Type) -> Type:
    element = unwrap(type_)[1]
    return _innermost(_content(element)) if head_name(element) == MAYBE else element
