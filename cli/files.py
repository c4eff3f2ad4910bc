"""Values from the command line and from NumPy's files, and results to files."""

import ast
import os
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ..core_ir.specialise.boundary import flat_types
from ..driver.api import evaluate
from ..driver.workspace import Workspace
from ..frontend import hir
from ..frontend.types import Type
from ..lang.diagnostics import ArrError, CompileError, Diagnostic
from .archives import ForeignArchive, load_archive, map_array, save_archive, save_array

_FILE_NAME = re.compile(r".*\.[A-Za-z]+")  # no literal ends so
# NumPy's complaints about a file, in the user's terms.
_CAUSES = {
    "magic string": "is not a .npy file",
    "Python objects": "holds pickled Python objects, which are not safe to load",
    "greater than file size": "is cut short: it has less data than its header says",
}


def read_argument(text: str, program: hir.Program | None = None) -> Any:
    """The value in a file, or that of a literal, which may use the records of `program`."""
    is_numpys = text.lower().endswith((".npy", ".npz"))
    if is_numpys or (_FILE_NAME.fullmatch(text) and os.path.isfile(text)):
        return read_file(Path(text))[0]
    try:
        # Numbers, lists and tuples are written alike in Python, and need no compiling.
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return _untyped(_evaluated(text, program))


def _evaluated(text: str, program: hir.Program | None) -> Any:
    try:
        return evaluate(text)
    except CompileError as error:
        if not program or error.code != "UnknownName":
            raise
    workspace = Workspace(program, transcript=program.sources)
    return workspace.computation(workspace.check(text)).function()


def _untyped(value: Any) -> Any:
    """`value` in Python's numbers, which take the type that the function needs."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_untyped, value))
    return np.asarray(value).tolist()


def read_file(path: Path) -> tuple[Any, str | None]:
    """Its value, and an archive's type. A `.npy` is mapped, so it may be larger than memory."""
    try:
        return load_archive(path) if path.suffix.lower() == ".npz" else (map_array(path), None)
    except OSError as error:
        raise _file_error(f"cannot read {path}: {error.strerror or error}") from None
    except MemoryError:
        raise
    except ForeignArchive:
        cause = "is not a .npy file, nor an archive that `arr` wrote"
    except Exception as error:  # NumPy parses the header with Python's own tokenizer
        causes = (cause for words, cause in _CAUSES.items() if words in str(error))
        cause = next(causes, f"is damaged ({error})")
    raise _file_error(f"{path} {cause}", "write one array of numbers with `numpy.save`")


def write_result(path: Path, result: Any, type_: Type) -> None:
    """One array to a `.npy` file, or any result to a `.npz`. A failure leaves the old file."""
    if path.suffix == ".npy" and isinstance(result, tuple):
        raise _file_error(f"the result is a tuple, and {path} can hold one array", "name a .npz")
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.parent / f".arr-{os.getpid()}.draft"
    try:
        with draft.open("wb") as file:
            if path.suffix == ".npy":
                save_array(file, result, *flat_types(type_))
            else:
                save_archive(file, result, type_)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _file_error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def _file_error(message: str, hint: str | None = None) -> ArrError:
    return ArrError(Diagnostic("FileError", message, None, hint))
