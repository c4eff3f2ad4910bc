"""From files and strings to source texts."""

import unicodedata
from pathlib import Path

from ...lang.diagnostics import compile_error
from ...lang.source import Source
from ..limits import MAX_SOURCE_SIZE, limit_exceeded


def make_source(text: str, name: str) -> Source:
    """`text` with `\\n` line ends, composed accents, and no byte order mark."""
    _check_length(len(text.encode(errors="replace")), name)
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def read_source(path: Path | str) -> Source:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SOURCE_SIZE + 1)
        _check_length(len(data), str(path))
        text = data.decode()
    except OSError as error:
        raise compile_error("FileError", f"cannot read {path}: {error.strerror}", None) from None
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        message = f"{path} is not UTF-8 text: line {line} has the byte {byte:#04x}"
        raise compile_error("FileError", message, None, "save the file as UTF-8") from None
    return make_source(text, str(path))


def _check_length(size: int, name: str) -> None:
    if size > MAX_SOURCE_SIZE:
        hint = "pass large data as an argument, not as a literal"
        raise limit_exceeded(f"{name} is longer than the limit of 2 MB", None, hint)
