"""A result as a CSV or a Parquet file, from which `arr` reads the same value back."""

import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...core_ir.specialise.base.boundary import is_enumeration
from ...frontend.printer import show_type
from ...frontend.types import CHAR, Record, Scalar, Type, head_name
from ..archives import arrays_of
from .columns import MATRIX_NAME, TEXT, VECTOR_NAME, Field, NoTable, is_text, layout_of
from .engine import EngineError, connect, identifier, quoted, running
from .readings import FORMULA
from .sources import file_error, path_of


def write_table(file: IO[bytes], name: str, suffix: str, value: Any, type_: Type) -> None:
    try:
        layout = layout_of(type_)
    except NoTable as refusal:
        message = f"the result is a `{show_type(type_)}`, which is no table: {refusal}"
        raise file_error(message, "name a .npz") from None
    connection, is_csv = connect(name), suffix != ".parquet"
    arrays = iter(array if layout.rank else array[None] for array in arrays_of(value, type_))
    columns = [(f.name or VECTOR_NAME, f, [*_taken(f, arrays)]) for f in layout.fields]
    if layout.rank == 2:
        [(_, field, own)] = columns
        count = own[0].shape[1]
        columns = [(f"{MATRIX_NAME}{k + 1}", field, [a[:, k] for a in own]) for k in range(count)]
    lengths = sorted({len(own[0]) for _, _, own in columns})
    if len(lengths) != 1:
        cause = f"columns of {' and '.join(map(str, lengths))} rows" if lengths else "no columns"
        raise file_error(f"the result has {cause}, and so is no table", "name a .npz")

    data: dict[str, AnyArray] = {}
    cells = []
    for k, (_, field, own) in enumerate(columns):
        data[f"v{k}"] = _values(field, own[-1])
        cells.append(_cell(f"v{k}", field, data[f"v{k}"], is_csv))
        if field.is_optional:
            data[f"p{k}"] = np.ascontiguousarray(own[0]).view(bool)
            cells[k] = f"CASE WHEN p{k} THEN {cells[k]} END"
    if is_csv and all(field.is_optional or is_text(field.cell) for field in layout.fields):
        # A row of nothing but separators would be read as an empty row, so it gets a `""`.
        has_value = " OR ".join(f"({cell}) IS NOT NULL" for cell in cells)
        cells[0] = f"CASE WHEN {has_value} THEN ({cells[0]})::VARCHAR ELSE '' END"
    titles = [_guarded(title) if is_csv else title for title, _, _ in columns]
    named = ", ".join(f"{c} AS {identifier(title)}" for c, title in zip(cells, titles, strict=True))
    first = layout.fields[0]
    is_bare = layout.rank == 2 and lengths[0] and isinstance(first.cell, Scalar)
    has_header = not is_bare or first.is_optional
    separator = quoted("\t" if suffix == ".tsv" else ",")
    form = f"csv, header {has_header}, delimiter {separator}" if is_csv else "parquet"
    spaced = [identifier(title) for k, title in enumerate(titles) if _has_margins(data[f"v{k}"])]
    form += f", force_quote ({', '.join(spaced)})" * (is_csv and bool(spaced))
    target = f"{quoted(path_of(file))} (format {form}, use_tmp_file false)"
    try:
        with running(name):
            connection.register("result", data)
            connection.execute(f"COPY (SELECT {named} FROM result) TO {target}")
    except EngineError as error:
        raise file_error(f"cannot write {name}: {error.summary}") from None


def _taken(field: Field, arrays: Iterator[AnyArray]) -> Iterator[AnyArray]:
    """A `Maybe`'s tags, and then the values."""
    return (next(arrays) for _ in range(1 + field.is_optional))


def _values(field: Field, array: AnyArray) -> AnyArray:
    """As DuckDB takes them. It has no floats of 16 bits."""
    if not is_text(field.cell):
        is_narrow = isinstance(field.cell, Scalar) and field.cell.dtype.is_narrow_float
        return np.ascontiguousarray(array, np.float32 if is_narrow else None)
    width = 1 if head_name(field.cell) == CHAR else array.shape[1]
    try:
        text = array.astype("<u4").tobytes().decode("utf-32-le")
    except UnicodeDecodeError:
        raise file_error("the result has a surrogate, which is no character of UTF-8") from None
    rows = (text[k * width : (k + 1) * width] for k in range(len(array)))
    is_padded = head_name(field.cell) == TEXT
    return np.array([row.partition("\0")[0] if is_padded else row for row in rows], object)


def _cell(column: str, field: Field, values: AnyArray, is_csv: bool) -> str:
    if isinstance(field.cell, Record) and is_enumeration(field.cell):
        names = ", ".join(quoted(variant.name) for variant in field.cell.variants)
        return f"[{names}][{column}::INTEGER + 1]"
    if values.dtype.kind == "f":  # DuckDB takes NumPy's NaN for NULL
        return f"coalesce({column}, 'nan')"
    if not is_text(field.cell):
        return column
    text = f"{column}::VARCHAR"
    is_formula = f"regexp_matches({text}, {quoted('^' + FORMULA)})"
    guarded = f"CASE WHEN {is_formula} THEN '''' || {text} ELSE nullif({text}, '') END"
    return guarded if is_csv else text


def _has_margins(values: AnyArray) -> bool:
    """Spaces around a text are read as a part of it only if they are in quotes."""
    return values.dtype == object and any(text != text.strip(" ") for text in values)


def _guarded(text: str) -> str:
    """A spreadsheet shows a cell that starts with `'` as text."""
    return f"'{text}" if re.match(FORMULA, text) else text
