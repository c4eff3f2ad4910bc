"""A table as DuckDB sees it, whichever file holds it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence

from ...backend.entry.arrays import AnyArray
from .engine import connect, running
from .readings import Habits
from .sources import Source

Steps = Sequence[Sequence[str]]  # each names some expressions, for the later ones to use


class Table(ABC):
    """Its columns are `c0`, `c1` and so on in SQL. Rows count from 0, without the empty ones."""

    names: list[str]
    types: list[str]  # DuckDB's
    has_header = True
    margins: Collection[int] = ()  # columns without a name or values, as a spreadsheet leaves
    habits = Habits()

    def __init__(self, source: Source) -> None:
        self.source = source
        self._connection = connect(source.name)
        self._cells: dict[tuple[int, int], str | None] = {}

    @abstractmethod
    def select(self, steps: Steps, outer: Sequence[str], limit: int | None) -> list[AnyArray]:
        """The `outer` expressions of each row, which may use the names that `steps` give."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds the row, such as `line 7`."""

    @abstractmethod
    def size(self, is_exact: bool) -> int:
        """The number of rows, or a quick guess."""

    def check_whole(self, columns: Mapping[int, AnyArray]) -> None:  # noqa: B027
        """Refuses what only the values of whole columns show."""

    def cell(self, row: int, column: int) -> str | None:
        """As text, for a message."""
        if (row, column) not in self._cells:
            query = f"SELECT c{column}::VARCHAR FROM {self._rows} LIMIT 1 OFFSET {row}"
            self._cells[row, column] = next(iter(self._fetch(query)[0].tolist()), None)
        return self._cells[row, column]

    def has_value(self, expression: str, row: int, column: int) -> bool:
        """Whether an expression of one column of text is not NULL in that row."""
        text = (self.cell(row, column) or "").encode().hex()
        cell = f"(SELECT decode(unhex('{text}')) AS c{column})"
        return bool(self._fetch(f"SELECT ({expression}) IS NOT NULL FROM {cell}")[0][0])

    def describe(self, row: int, column: int) -> str:
        name = self.names[column]
        which = f"`{name}`" if self.has_header and name else column + 1
        return f"{self.source.name}, {self.place(row)}, column {which}"

    @property
    @abstractmethod
    def _rows(self) -> str:
        """In SQL."""

    def _select(self, steps: Steps, outer: Sequence[str], limit: int | None) -> list[AnyArray]:
        rows = f"(FROM {self._rows} LIMIT {limit})" if limit else self._rows
        named = ", ".join(f"{expression} AS r{k}" for k, expression in enumerate(outer))
        for step in steps:
            rows = f"(SELECT *, {', '.join(step)} FROM {rows})"
        return self._fetch(f"SELECT {named} FROM {rows}")

    def _fetch(self, query: str) -> list[AnyArray]:
        with running(self.source.name):
            return [*self._connection.execute(query).fetchnumpy().values()]

    def _count(self) -> int:
        return int(self._fetch(f"SELECT count(*) FROM {self._rows}")[0][0])
