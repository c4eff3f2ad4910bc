"""Values from the command line and from `.npy` files, and results to files."""

import ast
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np

from ..driver.doors import evaluate
from ..lang.diagnostics import ArrError, Diagnostic

_FILE_NAME = re.compile(r".*\.[A-Za-z]+")  # no literal ends so
# NumPy's complaints about a file, in the user's terms.
_CAUSES = {
    "magic string": "is not a .npy file",
    "Python objects": "holds pickled Python objects, which are not safe to load",
    "greater than file size": "is cut short: it has less data than its header says",
}


def read_argument(text: str) -> Any:
    """The array in a `.npy` file, or the value of a literal."""
    if text.lower().endswith(".npy") or (_FILE_NAME.fullmatch(text) and os.path.isfile(text)):
        return read_array(Path(text))
    try:
        # Numbers, lists and tuples are written alike in Python, and need no compiling.
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return _untyped(evaluate(text))


def _untyped(value: Any) -> Any:
    """`value` in Python's numbers, which take the type that the function needs."""
    return tuple(map(_untyped, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


def read_array(path: Path) -> Any:
    """The file is mapped, so it may be larger than memory."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise _file_error(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # NumPy parses the header with Python's own tokenizer
        causes = (cause for words, cause in _CAUSES.items() if words in str(error))
        cause = next(causes, f"is damaged ({error})")
        raise _file_error(
            f"{path} {cause}", "write one array of numbers with `numpy.save`"
        ) from None


def write_result(path: Path, result: Any) -> None:
    """One array to a `.npy` file, or any result to a `.npz`. A failure leaves the old file."""
    if path.suffix == ".npy" and isinstance(result, tuple):
        raise _file_error(f"the result is a tuple, and {path} can hold one array", "name a .npz")
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.parent / f".arr-{os.getpid()}.draft"
    try:
        with draft.open("wb") as file:
            if path.suffix == ".npy":
                np.save(file, result)
            else:
                _write_archive(file, result)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _file_error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def _write_archive(file: BinaryIO, result: Any) -> None:
    # `np.savez` would take a field called `file` or `allow_pickle` for its own parameter.
    with ZipFile(file, "w") as archive:
        for name, array in _named_arrays(result, None):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _named_arrays(value: Any, name: str | None) -> Iterator[tuple[str, Any]]:
    """A record's fields keep their names, and a tuple's get NumPy's: `arr_0`, `arr_1`."""
    if not isinstance(value, tuple):
        yield name or "arr_0", value
        return
    labels = getattr(value, "_fields", [f"arr_{n}" for n in range(len(value))])
    for label, field in zip(labels, value, strict=True):
        yield from _named_arrays(field, f"{name}.{label}" if name else label)


def _file_error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("FileError", message, None, hint))
