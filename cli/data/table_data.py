"""A table as a value of a type, and the types that it could have where there is a choice."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...core_ir.specialise.base.boundary import is_enumeration
from ...frontend.printer import show_type
from ...frontend.types import Array, Record, Scalar, Tuple, Type, TypeVar, head_name, substitute
from ...lang.diagnostics import ArrError, plural
from ...lang.dtypes import DType
from .columns import (
    MATRIX_NAME,
    TEXT,
    Field,
    Layout,
    NoTable,
    arrays_around,
    is_open,
    is_text,
    layout_of,
)
from .csv_table import CsvTable
from .declaring import Declarations, maybe, text_type
from .flattened import Flattened
from .headers import Expected
from .names import field_names, key, listed, matches, position
from .parquet import ParquetTable
from .scanning import Column, Misfit, code_points, error_for, scan
from .sources import Source, data_error
from .table import Table

_DOUBLE = Scalar(DType.Double)
_TRUTHS = "yes", "no", "y", "n", "t", "f"


class TableData:
    def __init__(self, source: Source, wanted: Type | None) -> None:
        self._name, self._part = source.name, source.part
        self._wanted = None if wanted is None or is_open(wanted) else wanted
        self._table: Table = (
            ParquetTable(source) if source.kind == "parquet" else CsvTable(source, self._expected())
        )
        self._columns = self._chosen()
        self._scanned: dict[tuple[int, Type], Column] = {}
        self._own: dict[int, Type] = {}
        self._declared: dict[tuple[str, ...], list[int]] = {}  # the columns of a record's labels
        self._misfits: list[Misfit] = []

    def _expected(self) -> Expected:
        layout = self._layout(self._wanted) if self._wanted else Layout([], 2)
        words: list[str] = []
        for field in layout.fields:
            if isinstance(field.cell, Record) and is_enumeration(field.cell):
                words += [key(variant.name) for variant in field.cell.variants]
            words += _TRUTHS * (field.cell == Scalar(DType.Bool))
        names = [field.name for field in layout.fields if layout.is_named]
        return Expected(self._part.split(",") if self._part else names, words)

    def _chosen(self) -> list[int]:
        names = self._table.names
        if self._part is None:
            return [k for k in range(len(names)) if k not in self._table.margins]
        parts = [self._part] if matches(self._part, names) else self._part.split(",")
        return [position(part, names, self._name, "column") for part in parts]

    def _layout(self, type_: Type) -> Layout:
        try:
            return layout_of(type_)
        except NoTable as refusal:
            message = f"{self._name} is a table, which cannot give a `{show_type(type_)}`"
            raise data_error(f"{message}: {refusal}") from None

    def _assigned(self, layout: Layout, type_: Type) -> list[tuple[Field, int]]:
        """Each field with its column."""
        names = [self._table.names[column] for column in self._columns]
        if layout.rank == 2:
            return [(layout.fields[0], column) for column in self._columns]
        if columns := self._declared.get(tuple(str(f.path[0]) for f in layout.fields if f.path)):
            return [*zip(layout.fields, columns, strict=True)]
        if layout.is_named and not (self._part and len(names) == len(layout.fields) == 1):
            if not self._table.has_header:
                wanted = listed([field.name for field in layout.fields])
                message = f"{self._name} has no header, and a record finds its columns by name"
                raise data_error(message, f"add a first line that names {wanted}")
            places = [position(f.name, names, self._name, "column") for f in layout.fields]
            for place in (place for place in places if places.count(place) > 1):
                alike = [f.name for f, k in zip(layout.fields, places, strict=True) if k == place]
                raise data_error(f"{self._name} has one column for the fields {listed(alike)}")
            return [(f, self._columns[k]) for f, k in zip(layout.fields, places, strict=True)]
        if len(layout.fields) != len(names):
            message = (
                f"{self._name} has {plural(len(names), 'column')}, "
                f"and `{show_type(type_)}` takes {len(layout.fields)}"
            )
            file = "-" if self._name == "standard input" else self._name
            example = f"{file}:{','.join(names[-len(layout.fields) :])}"
            hint = f"choose from {listed(names)}, as in `{example}`"
            raise data_error(message, hint if len(names) > len(layout.fields) else None)
        return [*zip(layout.fields, self._columns, strict=True)]

    def read(self, type_: Type) -> Flattened:
        layout = self._layout(type_)
        pairs = self._assigned(layout, type_)
        self._scan([(column, field.cell) for field, column in pairs])
        scanned, self._scanned = self._scanned, {}
        gaps = [_gap(field, column, scanned[column, field.cell]) for field, column in pairs]
        if any(gaps):
            raise error_for(self._table, min(filter(None, gaps), key=lambda gap: gap.row))
        self._table.check_whole({column: found.values for (column, _), found in scanned.items()})
        parts = [
            self._arrays(field, column, scanned[column, field.cell]) for field, column in pairs
        ]
        if layout.rank == 2:
            return Flattened(type_, [self._side_by_side(own) for own in zip(*parts, strict=True)])
        arrays = [array for own in parts for array in own]
        if layout.rank == 0 and len(arrays[0]) != 1:
            message = f"{self._name} has {len(arrays[0])} rows, and `{show_type(type_)}` takes one"
            raise data_error(message, f"an array of them has the type `{show_type(Array(type_))}`")
        return Flattened(type_, [array if layout.rank else array[0, ...] for array in arrays])

    def _scan(self, wanted: Sequence[tuple[int, Type]]) -> None:
        wanted = [pair for pair in dict.fromkeys(wanted) if pair not in self._scanned]
        outcomes = scan(self._table, wanted)
        if misfits := [outcome for outcome in outcomes if isinstance(outcome, Misfit)]:
            raise error_for(self._table, min(misfits, key=lambda misfit: misfit.row))
        self._scanned |= {
            k: v for k, v in zip(wanted, outcomes, strict=True) if isinstance(v, Column)
        }

    def _arrays(self, field: Field, column: int, found: Column) -> list[AnyArray]:
        values = code_points(self._table, column, found) if is_text(field.cell) else found.values
        if not field.is_optional:
            return [values]
        if found.present is None:
            return [np.ones(len(values), bool), values]
        values[~found.present] = 0
        return [found.present, values]

    def _side_by_side(self, columns: Sequence[AnyArray]) -> AnyArray:
        if columns[0].ndim > 1:  # texts
            width = max(column.shape[1] for column in columns)
            columns = [np.pad(column, [(0, 0), (0, width - column.shape[1])]) for column in columns]
        return np.stack(columns, axis=1)

    def guesses(self, declarations: Declarations, words: Collection[str] | None) -> Iterator[Type]:
        """Types made of the columns' own, the likeliest first.

        If `words` name some of the columns, then the records have only those.
        """
        if self._wanted:
            yield self._filled_in(self._wanted)
            return
        names = {column: self._table.names[column] for column in self._columns}
        fields = field_names([*names.values()], declarations.variables)
        bare = {word.rstrip("_") for word in words or ()}
        columns = [c for c, field in zip(names, fields, strict=True) if field.rstrip("_") in bare]
        is_whole = len(columns) in (0, len(names))
        columns = columns or self._columns
        cells = self._own_types(columns)
        if any(head_name(cell) == TEXT for cell in cells):
            declarations.offer_text()
        plain: list[Type] = []
        if is_whole:
            common = _common(cells)
            plain += [Array(cells[0])] * (len(cells) == 1)
            plain += [Array(Array(common))] if common else []
            plain += [Array(Tuple(tuple(cells)))] * (len(cells) > 1)
        if all(re.fullmatch(r"_\d+(\..*)?", name) for name in names.values()):
            plain.reverse()
        is_unnamed = all(re.fullmatch(rf"({MATRIX_NAME}|_)\d+(\..*)?", n) for n in names.values())
        records: list[Type] = []
        if not is_unnamed or not is_whole:
            own = [names[column] for column in columns]
            row = declarations.record("Row", own, cells)
            records = [Array(row), declarations.record("Row", own, [*map(Array, cells)])]
            self._declared[row.labels] = columns
        yield from [*plain, *records] if len(names) == 1 else [*records, *plain]
        if is_whole and not _common(cells):  # to read it so shows the cell that is in the way
            yield Array(Array(_DOUBLE))

    def _filled_in(self, wanted: Type) -> Type:
        """With the columns' own types for its variables."""
        pairs = self._assigned(self._layout(wanted), wanted)
        pairs = [(field, column) for field, column in pairs if isinstance(field.cell, TypeVar)]
        self._own_types([column for _, column in pairs])
        values: dict[TypeVar, Type] = {}
        for field, _ in pairs:
            assert isinstance(field.cell, TypeVar)
            own = [self._own[column] for other, column in pairs if other.cell == field.cell]
            cell = _common(own) or own[0]
            values[field.cell] = arrays_around(
                _bare(cell) if field.is_optional else cell, field.axes
            )
        return substitute(wanted, values)

    def _own_types(self, columns: Sequence[int]) -> list[Type]:
        new = [column for column in dict.fromkeys(columns) if column not in self._own]
        for column, found in zip(new, scan(self._table, [(c, None) for c in new]), strict=True):
            if isinstance(found, Column):
                self._scanned[column, found.type] = found
                self._own[column] = _own_type(found)
                continue
            if isinstance(found, Misfit) and (
                found.rivals or self._table.types[column] != "VARCHAR"
            ):
                raise error_for(self._table, found)
            self._own[column] = text_type()
            if found and found.is_rare:
                self._misfits.append(found)
        return [self._own[column] for column in columns]

    def doubt(self, words: Collection[str] | None = None) -> ArrError | None:
        """Why a column that is mostly numbers has become text, if one has that `words` name."""
        labels = (pair for own in self._declared.items() for pair in zip(*own, strict=True))
        named = {column for label, column in labels if words and label in words}
        misfits = (m for m in self._misfits if words is None or m.column in named)
        return next((error_for(self._table, misfit) for misfit in misfits), None)


def _gap(field: Field, column: int, found: Column) -> Misfit | None:
    """The first missing value, if the field has no way to hold it."""
    is_float = isinstance(field.cell, Scalar) and field.cell.dtype.is_float
    if found.present is None or field.is_optional or is_float or head_name(field.cell) == TEXT:
        return None
    if isinstance(field.cell, Array) and not found.present.any():  # strings of the length 0
        return None
    return Misfit(int(found.present.argmin()), column, field.cell)


def _own_type(found: Column) -> Type:
    if found.present is None or found.values.dtype.kind == "f":
        return found.type
    return maybe(found.type) if found.present.any() else _DOUBLE


def _bare(cell: Type) -> Type:
    return cell.fields[1] if isinstance(cell, Record) and cell.variants else cell


def _common(cells: Sequence[Type]) -> Type | None:
    """The type of a matrix of these columns."""
    kinds = set(map(_bare, cells))
    if len(kinds) > 1:
        dtypes = [kind.dtype for kind in kinds if isinstance(kind, Scalar)]
        if len(dtypes) < len(kinds) or DType.Bool in dtypes:
            return None
        if any(dtype.is_float for dtype in dtypes):
            return _DOUBLE
        kinds = {Scalar(DType.Int64)}
    return maybe(*kinds) if any(cell != _bare(cell) for cell in cells) else kinds.pop()
