"""The standard library, checked once and then cached on disk.

Each group of definitions is pickled by itself, so a program unpickles only those that it reaches.
"""

import io
import pickle
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..lang.cache import ROOT, cached, fingerprint
from ..lang.source import Source, Span
from . import classes, hir
from .hir import Context
from .import_path import Given, file_of
from .modules import Loader, user_context
from .parse.syntax import Name
from .resolve.scope import BUILT_IN, Scope

_FOLDER = ROOT / "stdlib"


class _Stored(NamedTuple):
    sources: dict[str, Source]  # by their own names
    exports: dict[str, Scope]  # by module
    groups: dict[str, bytes]  # by global name; the bindings of a cycle share one object
    table: classes.Table


@cache
def library_fingerprint() -> str:
    """A key that changes with the library's text and with the code that checks it."""
    code = [*(ROOT / "frontend").rglob("*.py"), *(ROOT / "lang").glob("*.py")]
    return fingerprint([*_FOLDER.rglob("*.arr"), *code, ROOT / "lang" / "grammar.lark"])


@cache
def library_context() -> Context:
    stored = cached(f"library-{library_fingerprint()}", _check_library)
    return user_context(stored.exports, _Groups(stored), stored.table)


def library_source(module: str) -> Source:
    return _read(_FOLDER / file_of(module))[1]


def _check_library() -> _Stored:
    sources = dict(map(_read, sorted(_FOLDER.rglob("*.arr"))))
    loader = Loader(Context(BUILT_IN, classes.built_in()), Given(sources))
    for module, source in sources.items():
        loader.load(Name(Span(source, 0, 0), module))
    pickled = {group: _dump(group) for group in set(loader.groups.values())}
    groups = {name: pickled[group] for name, group in loader.groups.items()}
    for name, method in loader.table.methods.items():
        if isinstance(body := loader.groups[name].bindings[0].body, hir.Primitive):
            loader.table.primitives[body.name] = method
    named = {source.name: source for source in sources.values()}
    return _Stored(named, loader.modules, groups, loader.table)


def _read(path: Path) -> tuple[str, Source]:
    """A library module's name and text."""
    relative = path.relative_to(_FOLDER)
    source = Source(f"stdlib/{relative.as_posix()}", path.read_text("utf-8"), is_library=True)
    return ".".join(relative.with_suffix("").parts), source


class _Pickler(pickle.Pickler):
    """Leaves sources out, or every group would hold a copy of its whole file."""

    def persistent_id(self, value: object) -> str | None:
        return value.name if isinstance(value, Source) else None


class _Unpickler(pickle.Unpickler):
    sources: Mapping[str, Source]

    def persistent_load(self, name: str) -> Source:
        return self.sources[name]


def _dump(group: hir.Group) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(group)
    return buffer.getvalue()


class _Groups(Mapping[str, hir.Group]):
    def __init__(self, stored: _Stored) -> None:
        self._stored = stored
        self._loaded: dict[bytes, hir.Group] = {}

    def __getitem__(self, name: str) -> hir.Group:
        pickled = self._stored.groups[name]
        if pickled not in self._loaded:
            unpickler = _Unpickler(io.BytesIO(pickled))
            unpickler.sources = self._stored.sources
            self._loaded.setdefault(pickled, unpickler.load())
        return self._loaded[pickled]

    def __contains__(self, name: object) -> bool:
        return name in self._stored.groups

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored.groups)

    def __len__(self) -> int:
        return len(self._stored.groups)
