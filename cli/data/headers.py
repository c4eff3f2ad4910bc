"""Which of a file's first rows is the header, and where its data starts.

DuckDB's sniffer takes any rows before a longer one for a title, and would lose them. Here a row is
passed over only if it cannot be data.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from .columns import VECTOR_NAME
from .names import key, matches
from .readings import MISSING

_VALUE = re.compile(
    r"(?i)[-+\u2212]?[.,]?\d[-+\d.,:/\sT]*(e[-+]?\d+|Z)?|[-+]?inf(inity)?|true|false"
)
_YEAR = re.compile(r"(19|20)\d\d")
_STARTS_AS_A_NUMBER = re.compile(r"[-+(\u2212$€£]*[.,]?\d")


class Row(NamedTuple):
    """One that is not empty. `index` counts the empty ones too, and `cells` are stripped."""

    index: int  # type: ignore[assignment]
    line: int
    cells: list[str]
    text: str

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def used(self) -> int:
        """The number of cells without the empty ones at the end."""
        return max((k + 1 for k, cell in enumerate(self.cells) if cell), default=0)


class Expected(NamedTuple):
    """What a type says of its file: the names of columns, and the words that are values."""

    names: Sequence[str] = ()
    words: Collection[str] = ()


class Start(NamedTuple):
    header: Row | None
    data: Sequence[Row]
    width: int


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: width * counts[width], default=0)


def find_start(rows: Sequence[Row], expected: Expected) -> Start:
    usual = usual_width([row for row in rows if _has_values(row, expected)] or rows)
    used = max((row.used for row in rows if len(row.cells) == usual), default=0) or usual
    place, named = _by_shape(rows, used, expected), _by_names(rows, expected.names)
    # Below a header, a row with the names and some numbers is data.
    if named is not None and (
        place is None or named < place or not _has_values(rows[named], expected)
    ):
        place = named
    if place is None:
        is_data = [_has_values(row, expected) or len(row.filled) >= used for row in rows]
        return Start(None, rows[is_data.index(True) if any(is_data) else 0 :], used)
    header, data = rows[place], rows[place + 1 :]
    below = [row.used for row in data if len(row.cells) == len(header.cells)]
    return Start(header, data, max([header.used, *below]))


def _by_names(rows: Sequence[Row], names: Sequence[str]) -> int | None:
    """A title may be the name of a column too, so the widest such row is taken."""
    found = [k for k, row in enumerate(rows) if names and all(matches(n, row.cells) for n in names)]
    return max(found, key=lambda k: rows[k].used, default=None)


def _by_shape(rows: Sequence[Row], used: int, expected: Expected) -> int | None:
    def is_data(row: Row) -> bool:
        is_full = len(row.filled) >= used
        return _has_values(row, expected) and (is_full or all(map(_is_value, row.filled)))

    first = next((k for k, row in enumerate(rows) if is_data(row)), len(rows))
    if first + 1 < len(rows) and _is_header_of_years(rows[first], rows[first + 1]):
        is_first = not any(len(row.filled) >= used for row in rows[:first])
        if is_first:
            return first
    texts = [k for k in range(first) if not _has_values(rows[k], expected)]
    # The first column of a saved data frame, its index, has no name.
    full = [k for k in texts if len(rows[k].filled) + (not rows[k].cells[0]) >= used]
    nearly = [k for k in texts if 2 * len(rows[k].filled) > used and not _is_remark(rows[k])]
    if found := (full or nearly[::-1]) if first < len(rows) else nearly or full:
        # Of several comments, only the last can be the header.
        place = next(k for k in found if not (k + 1 in found and _is_comment(rows[k + 1])))
        return _after_a_gap(rows, place, expected) if used <= 2 else place
    # A header that is too short for its rows is no title: the rows will be refused.
    if texts and texts[-1] == first - 1 < len(rows) - 1:
        above = rows[first - 1]
        is_title = _is_remark(above) or (len(above.filled) == 1 and " " in above.filled[0])
        return None if is_title or rows[first].index > above.index + 1 else first - 1
    return None


def _is_header_of_years(row: Row, below: Row) -> bool:
    """As `country,2023,2024` is, above a row that has no years."""
    years = [cell for cell in row.filled if _is_value(cell)]
    has_names = 1 < len(years) < len(row.filled) and len({*years}) == len(years)
    return (
        has_names
        and all(map(_YEAR.fullmatch, years))
        and not any(map(_YEAR.fullmatch, below.cells))
    )


def _after_a_gap(rows: Sequence[Row], place: int, expected: Expected) -> int:
    """Above one or two columns a title is as wide as the header. Only an empty row sets it off."""
    has_values = [_has_values(row, expected) for row in rows]
    for k, (above, row) in enumerate(pairwise(rows[place:-1]), place + 1):
        if row.index > above.index + 1 or _is_remark(above):
            is_table = k > place + 1 and all(has_values[place + 1 : k])
            if is_table or any(_is_value(earlier.cells[0]) for earlier in rows[:k]):
                break
            if not has_values[k] and has_values[k + 1] and row.used >= rows[k + 1].used:
                return k
    return place


def _is_comment(row: Row) -> bool:
    return bool(re.match(r"#\s*\w", row.text))


def _is_remark(row: Row) -> bool:
    return _is_comment(row) and len(row.filled) == 1


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _has_values(row: Row, expected: Expected) -> bool:
    """Words that may also be names, such as `NA`, count only if the row has nothing else."""
    if row.cells == [VECTOR_NAME]:
        return False
    return any(map(_is_value, row.filled)) or all(
        _STARTS_AS_A_NUMBER.match(cell) or cell.lower() in MISSING or key(cell) in expected.words
        for cell in row.filled
    )
