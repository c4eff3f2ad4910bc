"""A value as NumPy's files hold it: a `.npy` for each flattened parameter, and a `.npz` of several.

An archive's comment is JSON, which NumPy ignores. It has the value's `type`, as Arr writes it, and
its `nesting`: a member's name for an array, and for a product its `fields`, with the `name` and the
`labels` of a record.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from ..backend.entry.arrays import AnyArray, numpy_dtype
from ..core_ir.specialise.boundary import flat_types
from ..driver.calls.records import make_record
from ..frontend.printer import show_type
from ..frontend.types import Type
from ..lang.dtypes import DType
from ..lang.signature import FlatType

# The format has no name for `bfloat16`. NumPy writes it as raw bytes that have a byte order, which
# truly raw ones lack, and reads both as raw.
_BFLOAT16 = b"'descr': '<V2'"
_HEADER_START = 64  # bytes, within which NumPy writes the dtype


class ForeignArchive(Exception):
    """Arr did not write the archive, so nothing says how its arrays nest."""


def save_array(file: IO[bytes], value: Any, flat_type: FlatType) -> None:
    """A Python `int` does not show whether it is an `Int` or a `Word`, but its flattened parameter
    does.
    """
    np.save(file, np.asarray(value, numpy_dtype(flat_type)))


def map_array(path: Path) -> AnyArray:
    array = np.lib.format.open_memmap(path, mode="r")
    with path.open("rb") as file:
        return _typed(array, file)


def _typed(array: AnyArray, file: IO[bytes]) -> AnyArray:
    file.seek(0)
    is_bfloat = array.dtype == "V2" and _BFLOAT16 in file.read(_HEADER_START)
    return array.view(numpy_dtype(FlatType(DType.BFloat16, 0))) if is_bfloat else array


def save_archive(file: IO[bytes], value: Any, type_: Type) -> None:
    # `np.savez` would take a field called `file` or `allow_pickle` for its own parameter.
    with ZipFile(file, "w") as archive:
        nesting = _save(archive, value, None, iter(flat_types(type_)))
        archive.comment = json.dumps({"type": show_type(type_), "nesting": nesting}).encode()


def _save(archive: ZipFile, value: Any, name: str | None, flat_types: Iterator[FlatType]) -> Any:
    """A record's fields keep their names, and a tuple's get NumPy's: `arr_0`, `arr_1`."""
    if not isinstance(value, tuple):
        member = f"{name or 'arr_0'}.npy"
        with archive.open(member, "w", force_zip64=True) as file:
            save_array(file, value, next(flat_types))
        return member
    labels = getattr(value, "_fields", [f"arr_{n}" for n in range(len(value))])
    names = [f"{name}.{label}" if name else label for label in labels]
    fields = [_save(archive, *pair, flat_types) for pair in zip(value, names, strict=True)]
    record = {"name": type(value).__name__, "labels": labels} if type(value) is not tuple else {}
    return {**record, "fields": fields}


def load_archive(path: Path) -> tuple[Any, str]:
    """The value, and the text of its type."""

    def load(member: str) -> AnyArray:
        with archive.open(member) as file:
            return _typed(np.lib.format.read_array(file), file)

    with ZipFile(path) as archive:
        if not archive.comment.startswith(b'{"type"'):
            raise ForeignArchive
        contents = json.loads(archive.comment)
        return _nested(contents["nesting"], load), str(contents["type"])


def _nested(nesting: Any, load: Callable[[str], AnyArray]) -> Any:
    if isinstance(nesting, str):
        return load(nesting)
    fields = tuple(_nested(field, load) for field in nesting["fields"])
    if "name" in nesting:
        return make_record(nesting["name"], tuple(nesting["labels"]), fields)
    return fields
