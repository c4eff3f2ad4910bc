"""A value as NumPy's files hold it: a `.npy` for each flattened parameter, and a `.npz` of several.

An archive's comment is JSON, which NumPy ignores. It has the value's `type`, as Arr writes it, and
its `nesting`: a member's name for an array, and for a product its `fields`, with the `name` and the
`labels` of a record. If the type has a sum type, a `Char` or a record that was declared for a
file, its `layout` is there too, in the form of `stored_types.py`.
"""

import errno
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from ..backend.entry.arrays import AnyArray, numpy_dtype
from ..backend.entry.stored_types import read_type, write_type
from ..core_ir.specialise.base.boundary import flat_types, is_one_number, is_plain, limit_of, unwrap
from ..driver.calls.arguments import receive
from ..driver.calls.constructors import make_record, python_name, record_class
from ..driver.calls.conversion import check_codes, convert
from ..driver.calls.results import leaf_types, leaves, nested, nesting_of
from ..driver.calls.values import as_integers, python_value
from ..frontend.printer import show_type
from ..frontend.types import Record, Tuple, Type, Variant
from ..lang.diagnostics import ArrError
from ..lang.dtypes import DType
from ..lang.signature import FlatType
from .data.declaring import has_files_types
from .data.sources import Source, file_error
from .marking import marked

# The format has no name for `bfloat16`. NumPy writes it as raw bytes that have a byte order, which
# truly raw ones lack, and reads both as raw.
_BFLOAT16 = b"'descr': '<V2'"
_HEADER_START = 64  # bytes, within which NumPy writes the dtype
_LONGEST_COMMENT = 0xFFFF
_CAUSES = {
    "magic string": "is not a .npy file",
    "not a zip file": "is not a .npz file, or is cut short",
    "Python objects": "holds pickled Python objects, which are not safe to load",
    "allow_pickle": "holds pickled Python objects, which are not safe to load",
    "greater than file size": "is cut short: it has less data than its header says",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Gives NumPy's complaints about a file in the user's terms."""
    try:
        yield
    except OSError as error:
        raise file_error(f"cannot read {name}: {error.strerror or error}") from None
    except (MemoryError, ArrError):
        raise
    except Exception as error:  # NumPy parses the header with Python's own tokenizer
        causes = (cause for words, cause in _CAUSES.items() if words in str(error))
        cause = next(causes, f"is damaged ({error})")
        raise file_error(f"{name} {cause}", "write arrays of numbers with `numpy.save`") from None


def arrays_of(value: Any, type_: Type) -> list[AnyArray]:
    """One for each flattened parameter. A Python `int` would not show its dtype."""
    arrays = convert(receive(value, "the result"), type_, "the result")
    pairs = zip(arrays, leaf_types(type_), strict=True)
    return [as_integers(array) if limit_of(leaf) else array for array, leaf in pairs]


def map_array(source: Source) -> AnyArray:
    with reading(source.name):
        return _typed(np.lib.format.open_memmap(source.path, mode="r"), source.file)


def load_member(archive: ZipFile, member: str) -> AnyArray:
    with archive.open(member) as file:
        return _typed(np.lib.format.read_array(file), file)


def _typed(array: AnyArray, file: IO[bytes]) -> AnyArray:
    file.seek(0)
    is_bfloat = array.dtype == "V2" and _BFLOAT16 in file.read(_HEADER_START)
    return array.view(numpy_dtype(FlatType(DType.BFloat16, 0))) if is_bfloat else array


def save_archive(file: IO[bytes], value: Any, type_: Type) -> None:
    # `np.savez` would take a field called `file` or `allow_pickle` for its own parameter.
    with ZipFile(file, "w") as archive:
        nesting = _save(archive, type_, None, iter(arrays_of(value, type_)))
        layout = (
            {} if is_plain(type_) and not has_files_types(type_) else {"layout": write_type(type_)}
        )
        comment = json.dumps({"type": show_type(type_), "nesting": nesting, **layout}).encode()
        if len(comment) > _LONGEST_COMMENT:
            raise OSError(errno.EFBIG, "its type is too large for an archive")
        archive.comment = comment


def _save(archive: ZipFile, type_: Type, name: str | None, arrays: Iterator[AnyArray]) -> Any:
    """A record's fields keep their names, and a tuple's get NumPy's: `arr_0`, `arr_1`."""
    element = unwrap(type_)[1]
    if is_one_number(element) or not isinstance(element, Tuple | Record):
        member = f"{name or 'arr_0'}.npy"
        with archive.open(member, "w", force_zip64=True) as file:
            np.save(file, next(arrays))
        return member
    labels, record = [f"arr_{n}" for n in range(len(element.fields))], {}
    if isinstance(element, Record) and element.variants:
        labels = ["tag", *chain.from_iterable(map(_labels, element.variants))]
    elif isinstance(element, Record):
        labels = record_class(element)._fields
        record = {"name": python_name(element.constructor), "labels": labels}
    names = [f"{name}.{label}" if name else label for label in labels]
    fields = [_save(archive, *pair, arrays) for pair in zip(element.fields, names, strict=True)]
    return {**record, "fields": fields}


def _labels(variant: Variant) -> list[str]:
    own = variant.labels or [f"_{k}" for k in range(variant.stop - variant.start)]
    return [f"{variant.name}.{label}" for label in own]


def description(source: Source) -> dict[str, Any] | None:
    """The comment of an archive that Arr wrote."""
    with reading(source.name), ZipFile(source.file) as archive:
        return json.loads(archive.comment) if archive.comment.startswith(b'{"type"') else None


def load_archive(source: Source, contents: dict[str, Any]) -> Any:
    with reading(source.name), ZipFile(source.file) as archive:
        value = _nested(contents["nesting"], partial(load_member, archive))
        if "layout" not in contents:
            return value
        type_ = read_type(contents["layout"])
        stored = nested(nesting_of(type_), _checked(value, type_))
        return marked(python_value(stored, type_), type_)


def load_flattened(source: Source, contents: dict[str, Any], type_: Type) -> list[AnyArray]:
    with reading(source.name), ZipFile(source.file) as archive:
        value = _nested(contents["nesting"], partial(load_member, archive))
        pairs = zip(_checked(value, type_), flat_types(type_), strict=True)
        return [np.asarray(array).view(numpy_dtype(flat_type)) for array, flat_type in pairs]


def _checked(value: Any, type_: Type) -> Iterator[Any]:
    for array, leaf in zip(leaves(value, nesting_of(type_)), leaf_types(type_), strict=True):
        if isinstance(leaf, Record) and limit_of(leaf):
            check_codes(array, leaf, "an array")
        yield array[()]


def _nested(nesting: Any, load: Callable[[str], AnyArray]) -> Any:
    if isinstance(nesting, str):
        return load(nesting)
    fields = tuple(_nested(field, load) for field in nesting["fields"])
    if "name" in nesting:
        return make_record(nesting["name"], tuple(nesting["labels"]), fields)
    return fields
