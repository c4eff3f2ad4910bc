"""From files and strings to source texts."""

from pathlib import Path

from ..lang.diagnostics import compile_error
from ..lang.source import Source
from .limits import MAX_SOURCE_SIZE, limit_exceeded


def make_source(text: str, name: str) -> Source:
    """`text` with `\\n` line ends and without a byte order mark."""
    if len(text.encode(errors="replace")) > MAX_SOURCE_SIZE:
        raise limit_exceeded(
            f"{name} is longer than the limit of 2 MB",
            None,
            "pass large data as an argument, not as a literal",
        )
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def read_source(path: Path | str) -> Source:
    try:
        text = Path(path).read_text(encoding="utf-8")
    except OSError as error:
        raise compile_error("FileError", f"cannot read {path}: {error.strerror}", None) from None
    except UnicodeDecodeError as error:
        message = f"{path} is not UTF-8 text: byte {error.start} is invalid"
        raise compile_error("FileError", message, None, "save the file as UTF-8") from None
    return make_source(text, str(path))
