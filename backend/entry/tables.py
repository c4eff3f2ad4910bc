"""The tables that steer the native entry: guards for arguments, and recipes for results.

They are described by plain values, which can be compared, and then laid out in `Memory`.
"""

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...lang.dtypes import INT, DType
from ...lang.signature import FlatType, Layout, Order
from .arrays import MANY_ELEMENTS, is_readable, layout_of, numpy_dtype, short_axes, widest_beside
from .process import LISTING
from .records import origin_of

_CODES = LISTING.constants
_WIDE_SCALAR_MAKERS = {
    FlatType(DType.Bool, 0): "MAKE_BOOL",
    FlatType(DType.Int64, 0): "MAKE_INT",
    FlatType(DType.Word64, 0): "MAKE_WORD",
    FlatType(DType.Double, 0): "MAKE_FLOAT",
    FlatType(DType.Double, 0, is_complex=True): "MAKE_COMPLEX",
}


class Guard(NamedTuple):
    """As in `arguments.ll`."""

    reader: int
    type: type
    length: int = 0
    dtype_number: int = 0
    layout: int = 0
    short_axes: int = _CODES["ANY_AXES"]
    widest_of_few: int = 0
    part_shift: int = 0
    parts: int = 1
    low: int = 0
    high: int = 0
    position: int = 0
    fields: tuple["Guard", ...] = ()


class Recipe(NamedTuple):
    """As in `results.ll`."""

    maker: int
    position: int = 0
    length: int = 0
    type: object = None
    fields: tuple["Recipe", ...] = ()
    element_bytes: int = 0


def argument_slots(flat_type: FlatType) -> int:
    return 1 + 2 * flat_type.rank if flat_type.rank else 1 + flat_type.is_complex


def port_guard(flat_type: FlatType, layout: Layout) -> Guard:
    """Accepts a flattened parameter's own kind of value: an ndarray, or a NumPy scalar."""
    dtype = numpy_dtype(flat_type)
    guard = Guard(
        _CODES["READ_BOXED"],
        dtype.type,
        part_shift=flat_type.dtype.bytes.bit_length() - 1,
        parts=1 + flat_type.is_complex,
    )
    if not flat_type.rank:
        return guard
    return guard._replace(
        reader=_CODES["READ_ARRAY"],
        type=np.ndarray,
        length=flat_type.rank,
        dtype_number=dtype.num,
        layout=_layout_class(layout),
    )


def guards_like(
    values: Sequence[object], flat_types: Iterator[tuple[FlatType, Layout]]
) -> tuple[Guard, ...] | None:
    """Guards for values like these, which fill `flattened parameters`; or None if only Python can
    read them.
    """
    return _guards(values, flat_types, widest_beside([*_arrays_in(values)]))


def _arrays_in(values: Sequence[object]) -> Iterator[np.ndarray]:
    for value in values:
        if isinstance(value, tuple):
            yield from _arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield value


def _guards(
    values: Sequence[object], flat_types: Iterator[tuple[FlatType, Layout]], widest: int
) -> tuple[Guard, ...] | None:
    guards = []
    for value in values:
        if isinstance(value, tuple):
            fields = _guards(value, flat_types, widest)
            class_, positions = origin_of(value)
            is_whole = issubclass(class_, tuple) and len(getattr(class_, "_fields", value)) == len(
                value
            )
            if fields is None or not is_whole:
                return None
            fields = tuple(f._replace(position=k) for f, k in zip(fields, positions, strict=True))
            guards.append(Guard(_CODES["READ_TUPLE"], class_, len(value), fields=fields))
        elif (flat_type := next(flat_types, None)) and (guard := _leaf_guard(value, *flat_type)):
            guards.append(
                _with_sizes(guard, value, widest) if isinstance(value, np.ndarray) else guard
            )
        else:
            return None
    return tuple(guards)


def _with_sizes(guard: Guard, array: np.ndarray, widest: int) -> Guard:
    """So that a call gets the code that `known_sizes` chooses, whatever was called before."""
    height, width = (0, 0, *short_axes(array, widest))[-2:]
    radix, has_many = _CODES["AXIS_RADIX"], array.size >= MANY_ELEMENTS
    return guard._replace(
        short_axes=(has_many * radix + height) * radix + width,
        widest_of_few=widest,
    )


def _leaf_guard(value: object, flat_type: FlatType, layout: Layout) -> Guard | None:
    if isinstance(value, np.ndarray):
        # The entry cannot tell the order of a strided array's axes, so that stays with Python.
        known = replace(layout, axes=None) if layout.order is Order.ColumnMajor else layout
        known = replace(known, inner=())
        if not (flat_type.rank and is_readable(value) and layout_of(value) == known):
            return None
        guard = port_guard(flat_type, layout)
        return guard._replace(type=type(value), dtype_number=value.dtype.num)
    if flat_type.rank:
        return None
    guard = port_guard(flat_type, Layout())._replace(type=type(value))
    is_real = flat_type.dtype in (DType.Float, DType.Double) and not flat_type.is_complex
    if isinstance(value, np.generic) or (
        type(value) is complex and flat_type.dtype is DType.Double
    ):
        return guard
    if type(value) is bool and flat_type.dtype is DType.Bool:
        return guard._replace(reader=_CODES["READ_BOOL"])
    if type(value) is float and is_real:
        return guard._replace(reader=_CODES["READ_REAL"])
    if type(value) is int and (is_real or flat_type.dtype.is_integer):
        reader = _CODES["READ_INTEGER_AS_REAL" if is_real else "READ_INTEGER"]
        low, high = (INT if is_real else flat_type.dtype).bounds
        return guard._replace(reader=reader, low=low, high=min(high, INT.bounds[1]))
    return None


def _layout_class(layout: Layout) -> int:
    if layout.order is Order.Strided:
        return _CODES["NO_UNIT_AXIS"] if layout.unit_axis is None else layout.unit_axis
    return _CODES["ROW_MAJOR" if layout.order is Order.RowMajor else "COLUMN_MAJOR"]


def port_recipes(flat_types: Sequence[FlatType]) -> list[Recipe]:
    first_slots = accumulate((0 if p.rank else 1 + p.is_complex for p in flat_types), initial=0)
    recipes = []
    for position, (flat_type, slot) in enumerate(zip(flat_types, first_slots, strict=False)):
        if flat_type.rank:
            dtype = numpy_dtype(flat_type)
            recipes.append(
                Recipe(_CODES["MAKE_ARRAY"], position, flat_type.rank, dtype, (), dtype.itemsize)
            )
        else:
            narrow = "MAKE_NUMPY_COMPLEX" if flat_type.is_complex else "MAKE_NUMPY_SCALAR"
            maker = _CODES[_WIDE_SCALAR_MAKERS.get(flat_type, narrow)]
            recipes.append(Recipe(maker, slot, type=numpy_dtype(flat_type)))
    return recipes


def transposing(recipe: Recipe, order: Sequence[int] | None) -> Recipe:
    """The recipe for an array that is made with its axes in this order."""
    if not order:
        return recipe
    return Recipe(
        _CODES["MAKE_TRANSPOSED"], recipe.position, type=tuple(np.argsort(order).tolist())
    )


# How flattened results nest: None for a flattened parameter, or a tuple or named tuple of the same
# class as the result.
Nesting: TypeAlias = "tuple[Nesting, ...] | None"


def nested_recipe(nesting: Nesting, flat_types: Iterator[Recipe]) -> Recipe:
    if nesting is None:
        return next(flat_types)
    class_ = None if type(nesting) is tuple else type(nesting)
    fields = tuple(nested_recipe(field, flat_types) for field in nesting)
    return Recipe(_CODES["MAKE_TUPLE"], 0, len(fields), class_, fields)


class Memory:
    """Native records, and the Python objects that they point at, for as long as this lives."""

    def __init__(self) -> None:
        self._kept: list[object] = []

    def pointer(self, target: object) -> int | None:
        self._kept.append(target)
        return None if target is None else id(target)

    def record(self, name: str, **fields: int | None) -> int:
        return self._records(name, [fields])

    def rows(self, rows: Sequence[Guard] | Sequence[Recipe]) -> int | None:
        if not rows:
            return None
        native = [
            row._asdict() | {"type": self.pointer(row.type), "fields": self.rows(row.fields)}
            for row in rows
        ]
        return self._records(type(rows[0]).__name__, native)

    def _records(self, name: str, rows: Sequence[dict[str, Any]]) -> int:
        structure = LISTING.structure(name)
        records = (structure * len(rows))(*(structure(**row) for row in rows))
        self._kept.append(records)
        return ctypes.addressof(records)
