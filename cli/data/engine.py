"""DuckDB, kept to the files that it is handed: no network, no extensions, no files of its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ...lang.diagnostics import Diagnostic, RunError
from .sources import file_error

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
    # The first turns a `try_cast` into the reader's own cast. The second is slow on wide tables.
    "disabled_optimizers": "type_pushdown,common_subexpressions",
}


class EngineError(Exception):
    """DuckDB's complaint about a file."""

    @property
    def summary(self) -> str:
        return re.sub(r"^[\w ]+ Error: | ?'?/dev/fd/\d+'?", "", str(self).partition("\n")[0])


def connect(name: str) -> "DuckDBPyConnection":
    """For the file that the user knows as `name`."""
    try:
        import_module("duckdb")
    except ImportError:
        message = f"{name} is a table, and tables need DuckDB, which is not installed"
        raise file_error(message, "install it with `pip install 'arrlang[tables]'`") from None
    connection = _database().cursor()
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config=_SETTINGS)


@contextmanager
def running(name: str) -> Iterator[None]:
    """Around a query on that file."""
    import duckdb

    try:
        yield
    except (MemoryError, duckdb.OutOfMemoryException):
        raise too_large(name) from None
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error.__cause__, KeyboardInterrupt) or "Query interrupted" in str(error):
            raise KeyboardInterrupt from None
        if re.search("bad_alloc|Out of Memory|allocate", str(error).partition("\n")[0]):
            raise too_large(name) from None
        raise EngineError(str(error)) from None


def quoted(text: str) -> str:
    """As an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def too_large(name: str, figures: str = "") -> RunError:
    hint = "use fewer columns or narrower types, or split the file"
    return RunError(
        Diagnostic("OutOfMemory", f"{name} is too large for memory{figures}", None, hint)
    )


def check_room(name: str, needed: int) -> None:
    """Linux would grant the memory, and then end the process without a word."""
    if needed > (free := free_memory()):
        figures = f": it needs about {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free"
        raise too_large(name, figures)


def free_memory() -> float:
    """In bytes: the least that the machine, the container and the process's own limit leave."""
    limits = [
        1024 * _figure("/proc/meminfo", "MemAvailable:"),
        _figure("/proc/self/limits", "Max address space")
        - 1024 * _figure("/proc/self/status", "VmSize:", 0),
        _figure("/sys/fs/cgroup/memory.max") - _figure("/sys/fs/cgroup/memory.stat", "anon", 0),
        _figure("/sys/fs/cgroup/memory/memory.limit_in_bytes")
        - _figure("/sys/fs/cgroup/memory/memory.stat", "total_rss", 0),
    ]
    return max(min(limits), 0)


def _figure(path: str, label: str = "", default: float = float("inf")) -> float:
    with suppress(OSError):
        if found := re.search(rf"^{label}\s*(\d+)", Path(path).read_text(), re.MULTILINE):
            return int(found[1])
    return default
