"""Between offsets in a `Source`, whose text is normalised, and positions in the editor's own text.

The lines are the same in both. Within a line, the editor may have a byte order mark and
decomposed accents, and counts the code units of its encoding.
"""

import re
from bisect import bisect_left, bisect_right
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple
from unicodedata import combining, normalize

_LINE_END = re.compile(r"\r\n|\r|\n")
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_composed = partial(normalize, "NFC")


class Position(NamedTuple):
    """Both count from 0."""

    line: int
    character: int


class Positions:
    def __init__(self, text: str, encoding: str = "utf-16") -> None:
        self._encoding, self._width = _UNITS[encoding]
        self._mark = self._units("\ufeff") * text.startswith("\ufeff")
        self._lines = _LINE_END.split(text.removeprefix("\ufeff"))
        self._starts = [0, *accumulate(len(_composed(line)) + 1 for line in self._lines)][:-1]
        self._stops = cache(self._stops_of)

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        columns, units = self._stops(line)
        stop = min(bisect_left(columns, offset - self._starts[line]), len(units) - 1)
        return Position(line, units[stop] + self._mark * (line == 0))

    def offset(self, position: Position) -> int:
        """One past the end of its line, or of the text, stands for that end."""
        line = min(position.line, len(self._lines) - 1)
        columns, units = self._stops(line)
        wanted = position.character - self._mark * (line == 0)
        stop = max(0, bisect_right(units, wanted) - 1) if line == position.line else -1
        return self._starts[line] + columns[stop]

    def _stops_of(self, line: int) -> tuple[list[int], list[int]]:
        """Where the line can be cut: as columns of the normalised line, and as the editor's."""
        text = self._lines[line]
        if text.isascii():
            return ([*range(len(text) + 1)],) * 2
        pieces = [""]
        for character in text:
            apart = _composed(pieces[-1]) + _composed(character)
            if combining(character) or _composed(pieces[-1] + character) != apart:
                pieces[-1] += character
            else:
                pieces.append(character)
        columns = [0, *accumulate(len(_composed(piece)) for piece in pieces)]
        return columns, [0, *accumulate(map(self._units, pieces))]

    def _units(self, text: str) -> int:
        return len(text.encode(self._encoding, "surrogatepass")) // self._width
