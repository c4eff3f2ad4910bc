"""A CSV file as a table of texts. DuckDB proposes the separator, and reads the rows strictly.

DuckDB knows no line numbers, so Python's `csv` finds them: those of the first rows, and that of a
row at fault. If DuckDB balks only at mixed line ends or lines of spaces, it gets a copy without.
"""

import csv
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import IO

import numpy as np

from ...backend.entry.arrays import AnyArray
from ...lang.diagnostics import ArrError, plural
from .engine import EngineError, quoted
from .headers import Expected, Row, find_start, usual_width
from .readings import Habits
from .sources import Source, data_error, file_error, path_of
from .table import Steps, Table

_FIRST_ROWS = 200
_LONGEST_ROW = 2_000_000  # characters, as in DuckDB
_BLANKS = " \t\r\n\u00a0"
_QUOTES = """quote = '"', escape = '"', comment = ''"""
_SNIFFS = "", ", null_padding = true", ", ignore_errors = true"
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.\s]*\d,(\d\d?|\d{4,})")
_QUOTED_SPACE = re.compile(rb'"(?:(?<=[,;|\t\r\n]") |(?<= ")(?:[,;|\t\r\n]|$))')
_BLOCK = 1 << 20  # bytes
_TOTAL = re.compile(r"(?im)^\W*(grand )?(totals?|sum)\b.*[\s,;|]*\Z")


class CsvTable(Table):
    def __init__(self, source: Source, expected: Expected) -> None:
        super().__init__(source)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
        self._separator = self._find_separator()
        first_rows = self._first_rows(self._separator)
        if not first_rows:
            raise file_error(f"{source.name} is empty")
        if self._separator == " ":  # a comment's `#` is no name
            first_rows = [
                r._replace(cells=r.cells[r.cells[0] == "#" :] or ["#"]) for r in first_rows
            ]
        self._header, self._first, self._width = find_start(first_rows, expected)
        self._refuse_numbered_header()
        cells = self._header.cells if self._header else []
        self.has_header = bool(self._header)
        self.names = cells[: self._width] or [f"column{k + 1}" for k in range(self._width)]
        self.types = ["VARCHAR"] * self._width
        self.habits = self._habits()
        used = {k for row in self._first for k, cell in enumerate(row.cells) if cell}
        self.margins = {k for k, name in enumerate(self.names) if not name and k not in used}
        self._copy: IO[bytes] | None = None
        self._skipped = self._first[0].index if self._first else first_rows[-1].index + 1
        # DuckDB may pass over more than it is told to, if a title has a stray quote.
        has_quotes = any('"' in row.text for row in first_rows if row.index < self._skipped)
        if has_quotes and self._first and self._first_row() != self._first[0].cells[: self._width]:
            self._make_copy()

    def _first_row(self) -> list[str]:
        cells = self.select([], [f"coalesce(c{k}, '')" for k in range(self._width)], 1)
        return [text.strip() for column in cells for text in column]

    def _find_separator(self) -> str:
        """Of DuckDB's proposals, the one that gives the most rows of one width."""
        with self._open() as file:
            start = "".join(islice(file, _FIRST_ROWS)).replace("\r\n", "\n").replace("\r", "\n")
        proposals = {","}
        # It would rather split at decimal commas than at semicolons.
        for text, option in product({start, re.sub(r"(?<=\d),(?=\d)", ".", start)}, _SNIFFS):
            with tempfile.TemporaryFile(buffering=0) as sample, suppress(EngineError):
                sample.write(text[:_LONGEST_ROW].encode(errors="replace"))
                options = f"{_QUOTES}, all_varchar = true, strict_mode = false{option}"
                query = f"SELECT Delimiter FROM sniff_csv({quoted(path_of(sample))}, {options})"
                proposals.update(self._fetch(query)[0])
        if re.search(r"(?m)^[-+.\deE]+( [-+.\deE]+)+ ?\s*\Z", start[-100_000:]):
            proposals.add(" ")  # as `numpy.savetxt` writes

        def merit(separator: str) -> tuple[int, bool, bool]:
            rows = self._first_rows(separator)
            width = usual_width(rows)
            count = sum(len(row.cells) == width > 1 for row in rows)
            return count, separator != " ", (separator != ",") == bool(count)

        return max(sorted(proposals), key=merit) if len(proposals) > 1 else ","

    def _habits(self) -> Habits:
        top = self._header or self._first[0]
        has_commas = any(_DECIMAL_COMMA.fullmatch(c) for row in self._first for c in row.cells)
        is_padded = top.text.count(f"{self._separator} ") >= max(self._width - 1, 1)
        return Habits(
            is_csv=True,
            keeps_margins=not is_padded and self._quotes_spaces(),
            has_semicolons=self._separator == ";",
            has_decimal_commas=has_commas and self._separator != ",",
        )

    def _quotes_spaces(self) -> bool:
        """DuckDB does not say which texts had quotes, so one such text speaks for the file."""
        rest = b""
        for start in range(0, os.fstat(self.source.file.fileno()).st_size, _BLOCK):
            block = rest + os.pread(self.source.file.fileno(), _BLOCK, start)
            if b'"' in block and _QUOTED_SPACE.search(block):
                return True
            rest = block[-3:]
        return False

    def _refuse_numbered_header(self) -> None:
        """pandas names a matrix's columns 0, 1, 2, and nothing tells those from a first row."""
        if self._header or len(self._first) < 2:
            return
        names, below = self._first[0].filled, self._first[1].filled
        is_numbered = len(names) > 1 and names == [*map(str, range(len(names)))]
        if is_numbered and all("." in cell for cell in below[-len(names) :]):
            where = f"{self.source.name}, line {self._first[0].line}"
            hint = "remove it if it is a header, and else put a header of names above it"
            raise data_error(f"{where} is ambiguous: it may be data, or number the columns", hint)

    @property
    def _rows(self) -> str:
        names = [f"c{k}" for k in range(self._width)]
        columns = ", ".join(f"{name}: 'VARCHAR'" for name in names)
        path = path_of(self._copy) if self._copy else self.source.path
        reader = (
            f"read_csv({quoted(path)}, columns = {{{columns}}}, delim = {quoted(self._separator)}, "
            f"{_QUOTES}, skip = {0 if self._copy else self._skipped}, header = false, "
            "auto_detect = false, allow_quoted_nulls = false, compression = 'none')"
        )
        # A row of bare separators is empty. One with a `""` is a row whose values are all missing.
        spoken = f"[{', '.join(names)}]"
        has_text = f"trim(concat({', '.join(names)}), {quoted(_BLANKS)}) <> ''"
        is_row = f"CASE WHEN c0 >= '!' THEN true ELSE {has_text} OR list_contains({spoken}, '') END"
        return f"(FROM {reader} WHERE {is_row})"

    def select(self, steps: Steps, outer: Sequence[str], limit: int | None) -> list[AnyArray]:
        try:
            return self._select(steps, outer, limit)
        except EngineError as error:
            if self._copy:
                raise self._unreadable(error) from None
        self._make_copy()
        return self.select(steps, outer, limit)

    def _make_copy(self) -> None:
        """Of the rows of data, with one kind of line end. A row that is at fault ends it."""
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the table)
        for index, line, cells, text in self._walk(self._separator, self._skipped):
            if len(cells) != self._width and (
                len(cells) < self._width or any(cells[self._width :])
            ):
                raise self._wrong_width(Row(index, line, cells, text))
            copy.write(text.rstrip("\r\n").encode() + b"\n")
        copy.flush()
        self._copy = copy

    def _wrong_width(self, row: Row) -> ArrError:
        other = self._header or self._first[0]
        which = f"{'the header on ' * self.has_header}line {other.line}"
        message = f"{self.source.name}, line {row.line}: it has {plural(len(row.cells), 'field')}"
        hint = None
        if row.text.count('"') % 2:
            hint = "a quote on this line is never closed"
        elif len(row.cells) > self._width and self._separator == ",":
            hint = "a value with a comma, such as a decimal comma, needs quotes around it"
        elif len(row.cells) < self._width and self.has_header:
            hint = f"it ends before the column `{self.names[len(row.cells)]}`"
        return data_error(f"{message}, and {which} has {self._width}", hint)

    def _unreadable(self, error: EngineError) -> ArrError:
        if not (found := re.search(r"CSV Error on Line: (\d+)", str(error))):
            return file_error(f"cannot read {self.source.name} as CSV ({error.summary})")
        causes = {
            "unterminated quote": "a quote is not closed at the end of its field",
            "Maximum line size": f"the row is longer than {_LONGEST_ROW:,} bytes",
        }
        known = (cause for words, cause in causes.items() if words in str(error))
        cause = next(known, f"it does not have {plural(self._width, 'field')}")
        return data_error(f"{self.source.name}, {self.place(int(found[1]) - 1)}: {cause}")

    def place(self, row: int) -> str:
        found = next(islice(self._walk(self._separator, self._skipped), row, None), None)
        return f"line {found[1]}" if found else "the last line"

    def size(self, is_exact: bool) -> int:
        if is_exact:
            return len(self.select([], ["true"], None)[0])
        typical = sum(len(row.text) for row in self._first) / (len(self._first) or 1)
        return int(os.fstat(self.source.file.fileno()).st_size / max(typical, 1))

    def check_whole(self, columns: Mapping[int, AnyArray]) -> None:
        """A spreadsheet's row of totals would count as data, and double every sum."""
        number = self.source.file.fileno()
        end = os.pread(number, 4096, max(os.fstat(number).st_size - 4096, 0))
        if not _TOTAL.search(end.decode(errors="replace")):
            return
        for values in (v for v in columns.values() if v.dtype.kind in "iuf" and len(v) > 1):
            if values[-1] and np.isclose(np.nansum(values[:-1], dtype=float), values[-1], 1e-3):
                where = f"{self.source.name}, {self.place(len(values) - 1)}"
                raise data_error(f"{where}: this is a row of totals, and not data", "remove it")

    def _open(self) -> IO[str]:
        return open(self.source.path, encoding="utf-8-sig", errors="surrogateescape", newline="")

    def _first_rows(self, separator: str) -> list[Row]:
        rows = islice(self._walk(separator), _FIRST_ROWS)
        return [Row(k, line, [*map(str.strip, cells)], text) for k, line, cells, text in rows]

    def _walk(self, separator: str, start: int = 0) -> Iterator[tuple[int, int, list[str], str]]:
        """The fields of a `Row`, for each that is not empty."""
        taken: list[str] = []

        def lines(file: IO[str]) -> Iterator[str]:
            for number, line in enumerate(file, 1):
                if not line.isascii() and re.search("[\udc80-\udcff]", line):
                    message = f"{self.source.name} is not UTF-8 text: line {number}"
                    raise file_error(f"{message} has a byte that is not", "save it as CSV UTF-8")
                taken.append(line)
                yield line

        with self._open() as file:
            file.seek(0)
            line, blanks = 1, _BLANKS + separator
            reader = csv.reader(lines(file), delimiter=separator, skipinitialspace=separator != " ")
            try:
                for index, cells in enumerate(reader):
                    if (text := "".join(taken)).strip(blanks) and index >= start:
                        yield index, line, cells, text
                    line += len(taken)
                    taken.clear()
            except csv.Error:
                message = f"{self.source.name}, line {line}: a field is too long"
                raise data_error(message, "a quote on this line may never be closed") from None
