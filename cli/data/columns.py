"""How the values of a type lie in the columns of a table."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core_ir.specialise.base.boundary import is_one_number, unwrap
from ...frontend.printer import show_type
from ...frontend.types import CHAR, MAYBE, Array, Record, Scalar, Tuple, Type, TypeVar, head_name
from .names import column_name

TEXT = "Text.Text"  # by `head_name`
VECTOR_NAME, MATRIX_NAME = "value", "column"  # of the columns that a type gives no names


class Field(NamedTuple):
    """One column of a type. `axes` are those that a variable must supply itself."""

    path: tuple[str | int, ...]  # the labels, and the positions in tuples, on the way to it
    cell: Type
    is_optional: bool = False
    axes: int = 0

    @property
    def name(self) -> str:
        return ".".join(f"_{p + 1}" if isinstance(p, int) else column_name(p) for p in self.path)


class Layout(NamedTuple):
    """Of `rank` 0 it is one row. Of rank 2 it is a matrix, whose one field is every column."""

    fields: list[Field]
    rank: int

    @property
    def is_named(self) -> bool:
        return self.rank < 2 and all(f.path and isinstance(f.path[0], str) for f in self.fields)


class NoTable(Exception):
    """Says what is wrong with the type."""


def layout_of(type_: Type) -> Layout:
    refusals = []
    # A lone string is a cell, and not a column of characters.
    for rank in (0, 1, 2) if is_string(type_) else (1, 0, 2):
        try:
            fields = [*_fields(type_, rank, ())]
        except NoTable as refusal:
            refusals.append(refusal)
            continue
        if len(fields) == 1 or (fields and rank < 2):
            return Layout(fields, rank)
    raise refusals[0] if refusals else NoTable("it has no fields")


def is_string(type_: Type) -> bool:
    return isinstance(type_, Array) and head_name(type_.element) == CHAR


def is_text(type_: Type) -> bool:
    """Whether a cell of it is any text."""
    return is_string(type_) or head_name(type_) in (TEXT, CHAR)


def is_product(type_: Type) -> bool:
    """Whether its fields stand side by side."""
    if isinstance(type_, Record):
        return not (type_.variants or is_one_number(type_) or head_name(type_) == TEXT)
    return isinstance(type_, Tuple)


def _is_cell(type_: Type) -> bool:
    return isinstance(type_, Scalar | TypeVar) or is_one_number(type_) or is_text(type_)


def _fields(type_: Type, axes: int, path: tuple[str | int, ...]) -> Iterator[Field]:
    if isinstance(type_, Array) and axes:
        yield from _fields(type_.element, axes - 1, path)
    elif is_product(type_):
        assert isinstance(type_, Tuple | Record)
        labels = type_.labels if isinstance(type_, Record) else ()
        for place, field in enumerate(type_.fields):
            step = (labels[place],) if labels else (place,) * (len(type_.fields) > 1)
            yield from _fields(field, axes, (*path, *step))
    else:
        is_optional = head_name(type_) == MAYBE
        cell = type_.fields[1] if isinstance(type_, Record) and is_optional else type_
        if not _is_cell(cell):
            raise NoTable(f"a cell cannot hold a `{show_type(type_)}`")
        if axes and not isinstance(type_, TypeVar):
            raise NoTable("its fields are not all vectors")
        yield Field(path, cell, is_optional, axes)


def arrays_around(type_: Type, rank: int) -> Type:
    return Array(arrays_around(type_, rank - 1)) if rank else type_


def is_open(type_: Type) -> bool:
    """Whether it says nothing of what a row is."""
    element = unwrap(type_)[1]
    return not isinstance(element, Scalar | Tuple | Record)
