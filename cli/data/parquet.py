"""A Parquet file as a table. The fields of a struct are columns, with dots in their names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...backend.entry.arrays import AnyArray
from .engine import EngineError, identifier, quoted, running
from .sources import Source, file_error
from .table import Steps, Table


class ParquetTable(Table):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._reader = f"read_parquet({quoted(source.path)})"
        with self._reading(), running(source.name):
            relation = self._connection.sql(f"FROM {self._reader}")
            leaves = [*_leaves(zip(relation.columns, relation.types, strict=True), ())]
        self.names = [".".join(path) for path, _ in leaves]
        self.types = [type_ for _, type_ in leaves]
        self._columns = [".".join(["t", *map(identifier, path)]) for path, _ in leaves]

    @property
    def _rows(self) -> str:
        columns = ", ".join(f"{column} AS c{k}" for k, column in enumerate(self._columns))
        return f"(SELECT {columns} FROM {self._reader} AS t)"

    def select(self, steps: Steps, outer: Sequence[str], limit: int | None) -> list[AnyArray]:
        with self._reading():
            return self._select(steps, outer, limit)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def size(self, is_exact: bool) -> int:
        with self._reading():
            return self._count()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            message = f"{self.source.name} is not a Parquet file, or is damaged ({error.summary})"
            raise file_error(message) from None


def _leaves(columns: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for name, type_ in columns:
        if type_.id == "struct":
            yield from _leaves(type_.children, (*path, name))
        else:
            yield (*path, name), str(type_)
