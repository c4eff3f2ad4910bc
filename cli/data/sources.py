"""Which file an argument names, what kind it is, and what is said when it cannot be read."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from dataclasses import dataclass
from typing import IO, Literal, TypeAlias

from ...lang.diagnostics import ArrError, Diagnostic

Kind: TypeAlias = Literal["npy", "npz", "safetensors", "csv", "parquet"]

STANDARD_STREAM = "-"
SUFFIXES: dict[str, Kind] = {
    ".npy": "npy",
    ".npz": "npz",
    ".safetensors": "safetensors",
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".csv.gz": "csv",
    ".tsv.gz": "csv",
    ".parquet": "parquet",
}
WRITTEN = ".npy", ".npz", ".csv", ".tsv", ".parquet"
_SIGNATURES: dict[bytes, Kind] = {
    rb"\x93NUMPY": "npy",
    rb"PK[\x03\x05]": "npz",
    rb"PAR1[\x00-\x1f]": "parquet",
    rb"(?s).{4}\0{4}\{": "safetensors",
}
_SPREADSHEETS = ".xlsx", ".xls", ".ods", ".numbers"
_FILE_NAME = re.compile(r"(?s).*\.[A-Za-z]+|\.{0,2}/.*")  # no literal ends or starts so


@dataclass(frozen=True)
class Source:
    """An open file. `part` is the column or the array that was named after a colon."""

    name: str
    file: IO[bytes]
    kind: Kind
    part: str | None = None

    @property
    def path(self) -> str:
        return path_of(self.file)


def path_of(file: IO[bytes]) -> str:
    """A name for an open file in which no library can find a pattern, a URL or a partition."""
    return f"/dev/fd/{file.fileno()}"


def split_name(text: str) -> tuple[str, str | None] | None:
    """The file and the part that `text` names, unless it is a literal."""
    text = text.lstrip() if text.startswith(" -:") else text  # which kept it from being an option
    splits = [(text[: colon.start()], text[colon.end() :]) for colon in re.finditer(":", text)]
    choices: list[tuple[str, str | None]] = [(text, None), *reversed(splits)]
    for name, part in choices:
        if name == STANDARD_STREAM or (_FILE_NAME.fullmatch(name) and os.path.exists(name)):
            return name, part
    is_quoted = text.lstrip().startswith(('"', "[", "("))
    absent = (pair for pair in choices if _kind_by_name(pair[0]) and not (pair[1] and is_quoted))
    return next(absent, None)


def open_source(name: str, part: str | None = None) -> Source:
    if name == STANDARD_STREAM:
        return piped_source(sys.stdin.buffer, part)
    if name.lower().endswith(_SPREADSHEETS):
        raise file_error(f"{name} is a spreadsheet, which `arr` cannot read", "save it as CSV")
    try:
        file: IO[bytes] = open(name, "rb")  # noqa: SIM115 (it lives as long as its source)
        if name.lower().endswith(".gz") or not file.seekable():
            with file:
                file = _copy(gzip.GzipFile(fileobj=file) if name.lower().endswith(".gz") else file)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise file_error(f"cannot read {name}: {cause}") from None
    return Source(name, file, _kind_by_name(name) or _kind_by_content(file), part)


def piped_source(stream: IO[bytes], part: str | None) -> Source:
    file = _copy(stream)
    return Source("standard input", file, _kind_by_content(file), part)


def _copy(stream: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
    """In a file without a name, which nothing can leave behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(stream, file)
    file.seek(0)
    return file


def _kind_by_name(name: str) -> Kind | None:
    return next((kind for end, kind in SUFFIXES.items() if name.lower().endswith(end)), None)


def _kind_by_content(file: IO[bytes]) -> Kind:
    start = os.pread(file.fileno(), 16, 0)
    return next((kind for form, kind in _SIGNATURES.items() if re.match(form, start)), "csv")


def file_error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("FileError", message, None, hint))


def data_error(message: str, hint: str | None = None) -> ArrError:
    """The file is sound, but does not hold a value of the type."""
    return ArrError(Diagnostic("DataError", message, None, hint))
