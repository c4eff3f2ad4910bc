"""Values from the command line and from NumPy's files, and results to files."""

import ast
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core_ir.specialise.boundary import is_one_number, unwrap
from ..driver.api import evaluation
from ..driver.workspace import Workspace
from ..frontend import hir
from ..frontend.types import Record, Tuple, Type
from ..lang.diagnostics import ArrError, CompileError, Diagnostic
from .archives import ForeignArchive, arrays_of, load_archive, map_array, save_archive
from .marking import untyped

_FILE_NAME = re.compile(r".*\.[A-Za-z]+")  # no literal ends so
_NOT_ALIKE = re.compile(r"['\"]|None")  # Python would read these in its own way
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
    if not _NOT_ALIKE.search(text):
        # Numbers, lists and tuples are written alike in Python, and need no compiling.
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(text.strip())
    return _evaluated(text, program)


def _evaluated(text: str, program: hir.Program | None) -> Any:
    workspace = Workspace(program, transcript=program.sources) if program else Workspace.empty()
    try:
        expression = workspace.check(text)
    except CompileError as error:
        if error.code != "UnknownName":
            raise
        try:  # it may name a module of the library in full
            function = evaluation(text)
            return untyped(function(), function.prepare().result_type)
        except CompileError:
            raise error from None
    computation = workspace.computation(expression)
    return untyped(computation.function(), computation.type)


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
    element = unwrap(type_)[1]
    if path.suffix == ".npy" and isinstance(element, Tuple | Record) and not is_one_number(element):
        what = (
            f"holds a {element.name}"
            if isinstance(element, Record) and element.variants
            else "is a tuple"
        )
        raise _file_error(f"the result {what}, and {path} can hold one array", "name a .npz")
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.parent / f".arr-{os.getpid()}.draft"
    try:
        with draft.open("wb") as file:
            if path.suffix == ".npy":
                np.save(file, arrays_of(result, type_)[0])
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
