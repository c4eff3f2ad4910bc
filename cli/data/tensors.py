"""The named arrays of a `.npz` or a `.safetensors`, as a value of a type.

The dots in the names nest them. Only the arrays that the type names are read. The safetensors
library would copy each one, so the format's header is read here, and the arrays are mapped.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from math import prod
from typing import Any, TypeAlias
from zipfile import ZipFile

import numpy as np

from ...backend.entry.arrays import AnyArray, element_type, numpy_dtype
from ...core_ir.specialise.base.boundary import flat_types, is_plain, unwrap
from ...driver.calls.arguments import hint_for, receive
from ...driver.calls.conversion import convert
from ...frontend.hints import Exact
from ...frontend.printer import show_type
from ...frontend.types import (
    MAYBE,
    Array,
    Record,
    Tuple,
    Type,
    TypeVar,
    head_name,
    substitute,
    variables_in,
)
from ...lang.diagnostics import ArrError, plural
from ...lang.dtypes import DType
from ...lang.signature import FlatType
from ..archives import load_member, reading
from .columns import arrays_around, is_open, is_product
from .declaring import Declarations
from .flattened import Flattened
from .names import field_names, listed, matches, position
from .sources import Source, data_error, file_error

Tree: TypeAlias = "Callable[[], AnyArray] | dict[str, Tree]"

_SAFETENSORS = {
    "BOOL": DType.Bool,
    **{f"I{dtype.bits}": dtype for dtype in DType if dtype.is_signed},
    **{f"U{dtype.bits}": dtype for dtype in DType if dtype.is_integer and not dtype.is_signed},
    "F16": DType.Half,
    "BF16": DType.BFloat16,
    "F32": DType.Float,
    "F64": DType.Double,
    "C64": DType.Float,
}


class TensorData:
    def __init__(self, source: Source, wanted: Type | None) -> None:
        self._name = source.name
        self._wanted = None if wanted is None or is_open(wanted) else wanted
        loaders = _mapped(source) if source.kind == "safetensors" else _members(source)
        self._tree: Tree = _nested(loaders)
        self._path = ""
        if source.part in loaders:
            self._tree, self._path = loaders[source.part], source.part
        elif source.part is not None:
            for step in source.part.split("."):
                self._tree, self._path = self._child(self._tree, self._path, step)
        self._names: dict[tuple[str, str], str] = {}  # by their parents' paths and their labels
        self._variables: dict[TypeVar, Type] = {}

    def read(self, type_: Type) -> Flattened:
        return Flattened(type_, self._take(self._tree, self._path, type_))

    def _take(self, tree: Tree, path: str, type_: Type) -> list[AnyArray]:
        rank, element = unwrap(type_)
        if isinstance(element, TypeVar) and callable(tree):
            own = unwrap(self._own_type(tree, path))
            self._variables[element] = arrays_around(own[1], max(own[0] - rank, 0))
            return []
        if rank and (rows := _numbered(tree)) and not (len(rows) == 1 and callable(rows[0][1])):
            assert isinstance(type_, Array)
            parts = [self._take(row, _joined(path, name), type_.element) for name, row in rows]
            return [self._stacked(own, path) for own in zip(*parts, strict=True)]
        if isinstance(element, Tuple | Record) and is_product(element):
            pairs = zip(self._fields(tree, path, element), element.fields, strict=True)
            return [a for at, field in pairs for a in self._field(at, arrays_around(field, rank))]
        if callable(tree):
            return self._converted(tree(), path, type_)
        if len(tree) == 1:
            [(name, only)] = tree.items()
            return self._take(only, _joined(path, name), type_)
        names = [_joined(path, name) for name in tree]
        message = f"{self._name} has {listed(names)}, where `{show_type(type_)}` takes one array"
        raise data_error(message, f"name one, as in `{self._name}:{names[0]}`" if names else None)

    def _field(self, found: tuple[Tree, str] | None, type_: Type) -> list[AnyArray]:
        if found:
            return self._take(*found, type_)
        return [np.zeros((0,) * f.rank, numpy_dtype(f)) for f in flat_types(type_)]  # `Nothing`

    def _fields(
        self, tree: Tree, path: str, product: Tuple | Record
    ) -> list[tuple[Tree, str] | None]:
        if isinstance(product, Record) and product.labels:
            names = [] if callable(tree) else [*tree]
            return [
                None
                if head_name(field) == MAYBE
                and not variables_in(field)
                and not matches(label, names)
                else self._child(tree, path, self._names.get((path, label), label))
                for label, field in zip(product.labels, product.fields, strict=True)
            ]
        if len(product.fields) == 1:
            return [(tree, path)]
        items = (
            [] if callable(tree) else _numbered(tree, "arr_") or _numbered(tree) or [*tree.items()]
        )
        if len(items) != len(product.fields):
            count = plural(len(items) or 1, "array") + f" in `{path}`" * bool(path)
            takes = f"`{show_type(product)}` takes {len(product.fields)}"
            raise data_error(f"{self._name} has {count}, and {takes}")
        return [(item, _joined(path, name)) for name, item in items]

    def _child(self, tree: Tree, path: str, name: str) -> tuple[Tree, str]:
        if callable(tree):
            raise data_error(f"`{path}` in {self._name} is one array, and has no part `{name}`")
        owner = f"`{path}` in {self._name}" if path else self._name
        found = [*tree][position(name, [*tree], owner, "array")]
        return tree[found], _joined(path, found)

    def _converted(self, array: AnyArray, path: str, type_: Type) -> list[AnyArray]:
        """A file's dtype never converts."""
        name = f"`{path}` in {self._name}"
        if is_plain(type_) and element_type(array.dtype):
            own = self._own_type(lambda: array, path)
            if flat_types(own) != flat_types(type_):
                message = f"{name} is `{show_type(own)}`, and should be `{show_type(type_)}`"
                raise data_error(message, "change the type, and convert the array in the program")
        elif array.dtype.kind not in "iuU" and head_name(unwrap(type_)[1]) != MAYBE:
            raise data_error(
                f"{name} has the dtype {array.dtype}, which is no `{show_type(type_)}`"
            )
        return convert(receive(array, name), type_, name)

    def _stacked(self, rows: tuple[AnyArray, ...], path: str) -> AnyArray:
        if len(shapes := sorted({row.shape for row in rows})) > 1:
            message = f"the parts of `{path}` in {self._name} cannot form one array"
            raise data_error(f"{message}: some have the shape {shapes[0]}, and some {shapes[-1]}")
        return np.stack(rows)

    def guesses(self, declarations: Declarations, words: Collection[str] | None) -> Iterator[Type]:
        if self._wanted:
            self._take(self._tree, self._path, self._wanted)
            yield substitute(self._wanted, self._variables)
            return
        tree, path = self._tree, self._path
        if not callable(tree) and len(tree) == 1:
            [(name, only)] = tree.items()
            if callable(only):
                yield self._own_type(only, name)
                if name == "arr_0":
                    return
        yield self._declared(tree, path, declarations, {word.rstrip("_") for word in words or ()})

    def _declared(self, tree: Tree, path: str, declarations: Declarations, words: set[str]) -> Type:
        """If `words` name some of a record's fields, then it has only those."""
        if callable(tree):
            return self._own_type(tree, path)
        if not tree:
            raise data_error(f"{self._name} has no arrays")
        items = _numbered(tree) or _numbered(tree, "arr_")
        named = [
            n for n, f in zip(tree, field_names([*tree]), strict=True) if f.rstrip("_") in words
        ]
        names = [name for name, _ in items] or named or [*tree]
        fields = [self._declared(tree[n], _joined(path, n), declarations, words) for n in names]
        if len(items) > 1:
            is_regular = _numbered(tree) and all(
                _shapes(t) == _shapes(items[0][1]) for _, t in items
            )
            return Array(fields[0]) if is_regular and len({*fields}) == 1 else Tuple(tuple(fields))
        if _numbered(tree):
            return fields[0] if callable(items[0][1]) else Array(fields[0])
        record = declarations.record("Arrays", names, fields)
        self._names |= {(path, label): n for label, n in zip(record.labels, names, strict=True)}
        return record

    def _own_type(self, load: Callable[[], AnyArray], path: str) -> Type:
        array = load()
        flat_type = element_type(array.dtype)
        hint = flat_type and hint_for(np.empty((0,) * array.ndim, numpy_dtype(flat_type)))
        if not isinstance(hint, Exact):
            message = f"`{path}` in {self._name} has the dtype {array.dtype}, which Arr lacks"
            raise data_error(message, f"name the array that you need, as in `{self._name}:NAME`")
        return hint.type

    def doubt(self, words: Collection[str] | None = None) -> ArrError | None:
        return None


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _shapes(tree: Tree) -> object:
    return tree().shape if callable(tree) else {name: _shapes(t) for name, t in tree.items()}


def _numbered(tree: Tree, prefix: str = "") -> list[tuple[str, Tree]]:
    """Its parts in order, if their names count from 0."""
    if callable(tree):
        return []
    names = [f"{prefix}{k}" for k in range(len(tree))]
    return [(name, tree[name]) for name in names] if {*names} == {*tree} else []


def _nested(loaders: Mapping[str, Callable[[], AnyArray]]) -> dict[str, Tree]:
    """A name stays whole if it starts with another, as `w.scale` does beside `w`."""
    groups: dict[str, Any] = {}
    for name, load in loaders.items():
        first, _, rest = name.partition(".")
        if rest and first not in loaders:
            groups.setdefault(first, {})[rest] = load
        else:
            groups[name] = load
    return {name: own if callable(own) else _nested(own) for name, own in groups.items()}


def _members(source: Source) -> dict[str, Callable[[], AnyArray]]:
    def load(member: str) -> AnyArray:
        with reading(f"`{member.removesuffix('.npy')}` in {source.name}"):
            return load_member(archive, member)

    with reading(source.name):
        archive = ZipFile(source.file)
    members = (name for name in archive.namelist() if name.endswith(".npy"))
    return {name.removesuffix(".npy"): cache(partial(load, name)) for name in members}


def _mapped(source: Source) -> dict[str, Callable[[], AnyArray]]:
    """The file is the length of a header, the header in JSON, and the arrays' bytes."""

    def view(name: str) -> AnyArray:
        try:
            entry = header[name]
            kind, shape, (begin, end) = entry["dtype"], entry["shape"], entry["data_offsets"]
            if kind not in _SAFETENSORS:
                raise data_error(f"`{name}` in {source.name} has the dtype {kind}, which Arr lacks")
            dtype = numpy_dtype(FlatType(_SAFETENSORS[kind], 0, is_complex=kind == "C64"))
            if start + end > len(data):
                raise file_error(f"{source.name} is cut short: it ends before `{name}` does")
            if min([begin, *shape]) < 0 or end - begin != prod(shape) * dtype.itemsize:
                raise ValueError
            return data[start + begin : start + end].view(dtype).reshape(shape)
        except (KeyError, TypeError, ValueError):
            raise file_error(f"{source.name} is damaged: its entry for `{name}` is wrong") from None

    size = os.fstat(source.file.fileno()).st_size
    start = 8 + int.from_bytes(os.pread(source.file.fileno(), 8, 0), "little")
    try:
        header = json.loads(os.pread(source.file.fileno(), start - 8, 8) if start <= size else b"")
        names = [name for name in header.keys() if name != "__metadata__"]  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError):
        raise file_error(f"{source.name} is not a .safetensors file, or is cut short") from None
    data = np.memmap(source.file, np.uint8, "r")
    return {name: partial(view, name) for name in names}
