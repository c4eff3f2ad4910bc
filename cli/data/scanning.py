"""Typed columns from a table, checked to the last row.

A column takes the first of its readings that fits every cell. The first rows rule out most that do
not, so a file is usually read once, for all the columns together.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...backend.entry.arrays import AnyArray, numpy_dtype
from ...core_ir.specialise.base.boundary import is_enumeration
from ...frontend.printer import show_type
from ...frontend.types import CHAR, Record, Type, head_name
from ...lang.diagnostics import ArrError
from ...lang.signature import FlatType
from .columns import TEXT, is_text
from .engine import check_room, free_memory
from .names import listed
from .readings import CAST, MISSING, Reading, Rivals, dtype_of, is_missing, own_readings, readings
from .sources import data_error
from .table import Table

SAMPLE = 2048  # rows
_COPIES = 2.5  # of the values, at the peak: DuckDB's, NumPy's, and their masks
_STRING_BYTES = 64  # of a short `str`
_LONGEST_SHOWN = 60


class Column(NamedTuple):
    """`present` is false in the rows that have no value. It is None if there are none."""

    type: Type
    values: AnyArray
    present: "AnyArray | None"


class Misfit(NamedTuple):
    """The first cell that a column's best reading does not fit, or on which two disagree."""

    row: int
    column: int
    type: Type
    rivals: tuple[str, ...] = ()
    is_rare: bool = True  # whether half of the first cells do fit


@dataclass
class _Search:
    column: int
    remaining: Iterator[Rivals]
    rivals: Rivals = field(default_factory=list)
    outcome: Column | Misfit | None = None


def scan(table: Table, wanted: Sequence[tuple[int, Type | None]]) -> list[Column | Misfit | None]:
    """Each column at its type, or without one as the numbers that it holds, if it may hold any."""
    searches = [_Search(column, _readings(table, column, cell)) for column, cell in wanted]
    _check_size(table, [cell for _, cell in wanted])
    pending = searches
    while pending:
        ready = []
        while pending := [search for search in pending if _advance(table, search)]:
            _try(table, pending, SAMPLE)
            ready += [search for search in pending if search.rivals]
            pending = [search for search in pending if not search.rivals]
        _try(table, ready, None)
        pending = [search for search in ready if not search.rivals]
    return [search.outcome for search in searches]


def _readings(table: Table, column: int, cell: Type | None) -> Iterator[Rivals]:
    if cell is None:
        return own_readings(f"c{column}", table.types[column], table.habits)
    return readings(f"c{column}", table.types[column], cell, table.habits)


def _advance(table: Table, search: _Search) -> bool:
    """To its next readings. After a late misfit, those that fit that cell: it saves a pass."""

    def fits(reading: Reading) -> bool:
        late = search.outcome
        if (
            not isinstance(late, Misfit)
            or late.row < SAMPLE
            or table.types[late.column] != "VARCHAR"
        ):
            return True
        return table.has_value(reading.sql.replace(CAST, reading.cast), late.row, late.column)

    remaining = ([*filter(fits, rivals)] for rivals in search.remaining)
    search.rivals = next(filter(None, remaining), [])
    return bool(search.rivals)


def _check_size(table: Table, cells: Sequence[Type | None]) -> None:
    sizes = (8 if c is None else _STRING_BYTES if is_text(c) else dtype_of(c).bytes for c in cells)
    per_row = _COPIES * sum(sizes)
    if 2 * per_row * table.size(is_exact=False) > free_memory():
        check_room(table.source.name, int(per_row * table.size(is_exact=True)))


def _try(table: Table, searches: list[_Search], limit: int | None) -> None:
    """Keeps the rivals that fit. If these are all the rows, that settles the column."""
    pairs = [(search, reading) for search in searches for reading in search.rivals]
    if not pairs:
        return
    steps = [
        [f"{reading.cast} AS t{k}" for k, (_, reading) in enumerate(pairs)],
        [f"{reading.sql.replace(CAST, f't{k}')} AS v{k}" for k, (_, reading) in enumerate(pairs)],
    ]
    # A value is NULL where it is missing or does not fit. One more column tells which, in each row.
    misfits = [
        f"CASE WHEN v{k} IS NULL THEN NOT {is_missing(f'c{search.column}')} ELSE false END"
        for k, (search, _) in enumerate(pairs)
    ]
    arrays = table.select(steps, [*(f"v{k}" for k in range(len(pairs))), *misfits], limit)
    results = iter(zip(arrays[: len(pairs)], arrays[len(pairs) :], strict=True))
    for search in searches:
        fitting = []
        for reading, (values, is_misfit) in zip(search.rivals, results, strict=False):
            if is_misfit.any():
                _note(search, reading, values, is_misfit)
            else:
                fitting.append((reading, values))
        search.rivals = [reading for reading, _ in fitting]
        if fitting and not limit:
            search.outcome = _agreed(search.column, fitting)


def _note(search: _Search, reading: Reading, values: AnyArray, is_misfit: AnyArray) -> None:
    row, earlier = int(is_misfit.argmax()), search.outcome
    is_rare = np.ma.count(values[:SAMPLE]) >= np.count_nonzero(is_misfit[:SAMPLE])
    misfit = Misfit(row, search.column, reading.type, is_rare=bool(is_rare))
    if not isinstance(earlier, Misfit) or (misfit.is_rare, row) > (earlier.is_rare, earlier.row):
        search.outcome = misfit


def _agreed(column: int, fitting: list[tuple[Reading, AnyArray]]) -> Column | Misfit:
    (first, values), *others = fitting
    for other, rival in others:
        differs = np.ma.filled((values != rival) & (values == values), False)
        if differs.any():
            return Misfit(int(differs.argmax()), column, first.type, (first.manner, other.manner))
    absent = np.ma.getmaskarray(values)
    present = ~absent if absent.any() else None
    data = np.asarray(np.ma.getdata(values))
    if is_text(first.type):
        data[absent] = ""
        return Column(first.type, data, present)
    dtype = dtype_of(first.type)
    if present is not None:
        data[absent] = np.nan if dtype.is_float else 0
    return Column(first.type, data.astype(numpy_dtype(FlatType(dtype, 0)), copy=False), present)


def code_points(table: Table, column: int, texts: Column) -> AnyArray:
    """A row for each text, or one number for each `Char`. Only a `Text` is padded."""
    strings = texts.values.tolist()
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    kind = head_name(texts.type)
    counted = np.ones(len(strings), bool) if texts.present is None else texts.present
    width = int(lengths.max(initial=0))
    if kind != TEXT and counted.any():
        width = 1 if kind == CHAR else int(lengths[counted.argmax()])
        if (is_other := counted & (lengths != width)).any():
            row = int(is_other.argmax())
            message = (
                f"{table.describe(row, column)}: {_shown(strings[row])} has the length "
                f"{lengths[row]}, and the column's first has {width}"
            )
            hint = "for strings of any lengths, `import Text` and give the field the type `Text`"
            raise (
                error_for(table, Misfit(row, column, texts.type))
                if kind == CHAR
                else (data_error(message, hint))
            )
    check_room(table.source.name, 4 * width * len(strings))
    codes = np.array(strings, f"U{width or 1}").view(np.uint32).reshape(len(strings), width or 1)
    if kind == TEXT and (has_null := np.count_nonzero(codes, 1) < lengths).any():
        row = int(has_null.argmax())
        raise data_error(f"{table.describe(row, column)}: the text has a NUL character")
    return codes[:, 0] if kind == CHAR else codes[:, :width]


def error_for(table: Table, misfit: Misfit) -> ArrError:
    where, cell = table.describe(misfit.row, misfit.column), misfit.type
    text, name = table.cell(misfit.row, misfit.column), show_type(cell)
    if text is None or text.strip().lower() in MISSING:
        inner = f"({name})" if " " in name else name
        message = f"{where}: the value is missing, and `{name}` has no way to say so"
        return data_error(message, f"fill it in, or use the type `Maybe {inner}`")
    if misfit.rivals:
        ways = " or ".join(misfit.rivals)
        hint = "write dates as 2024-01-31" if "day" in ways else "write numbers as 1234.5"
        return data_error(f"{where}: {_shown(text)} is ambiguous: it may be written {ways}", hint)
    return data_error(
        f"{where}: {_shown(text)} does not fit `{name}`", _advice(table, misfit, text)
    )


def _advice(table: Table, misfit: Misfit, text: str) -> str | None:
    cell = misfit.type
    if isinstance(cell, Record) and is_enumeration(cell):
        return f"its constructors are {listed([variant.name for variant in cell.variants])}"
    if is_text(cell):
        return None
    dtype = dtype_of(cell)
    if re.match(r"\s*\d+[-/.]\d+[-/.]\d", text):
        return "a date is an `Int`, from a text like 2024-01-31 or 2024-01-31 12:30:00.123456"
    if not re.fullmatch(r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*", text):
        is_top = misfit.row == 0 and misfit.is_rare and table.habits.is_csv
        if is_top and not any(map(str.isdigit, text)):
            return "if this line is a second header or a row of units, remove it"
        return None
    if dtype.is_integer:
        return "it holds the whole numbers from {} to {}".format(*dtype.bounds)
    if dtype.is_float:
        is_integer = text.strip().lstrip("+-").isdigit()
        return "it would be rounded" if is_integer else "it is outside the type's range"
    return "write true or false"


def _shown(text: str) -> str:
    escaped = chain.from_iterable(c if c.isprintable() else ascii(c)[1:-1] for c in text[:200])
    shown = "".join(escaped)
    return f'"{shown[:_LONGEST_SHOWN]}{"..." * (len(shown) > _LONGEST_SHOWN)}"'
