"""Where the module that an `import` names is found: in a folder, or among a pickle's sources."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePath
from typing import Protocol

from ..lang.diagnostics import CompileError
from ..lang.source import Source
from .parse.lexer import tokenize
from .parse.sources import read_source


class Finder(Protocol):
    def find(self, module: str) -> Source | None: ...

    def places(self, module: str) -> Sequence[Path]:
        """The files that `find` tries."""


@dataclass(frozen=True)
class Given:
    """Modules whose texts are at hand, by name."""

    sources: Mapping[str, Source] = field(default_factory=dict)

    def find(self, module: str) -> Source | None:
        return self.sources.get(module)

    def places(self, module: str) -> Sequence[Path]:
        return ()


def read_if_there(path: Path) -> Source | None:
    return read_source(path) if os.path.isfile(path) else None


@dataclass(frozen=True)
class ImportPath:
    """The first of `folders` that has a module's file. `main` is what the user asked to check."""

    folders: tuple[Path, ...]
    main: Source | None = None
    read: Callable[[Path], Source | None] = read_if_there

    @staticmethod
    def of(main: Source, folder: Path | None, path: Iterable[Path] = ()) -> "ImportPath":
        """The `folder` that `main` lies in, its root, `path`, and then `ARR_PATH`."""
        root = folder and root_of(main)
        listed = os.environ.get("ARR_PATH", "").split(os.pathsep)
        folders = [folder, root, *path, *(Path(os.path.expanduser(x)) for x in listed if x)]
        return ImportPath(tuple(dict.fromkeys(filter(None, folders))), main)

    def places(self, module: str) -> Sequence[Path]:
        return [folder / file_of(module) for folder in self.folders]

    def find(self, module: str) -> Source | None:
        """A test `Stats.arr` may import a `Stats` from further on, so `main` comes last."""
        itself = None
        for place in self.places(module):
            if self.main and os.path.realpath(place) == os.path.realpath(self.main.name):
                itself = self.main
            elif (source := self.read(place)) and not self._has_longer_name(source, module):
                return replace(source, module=module)
        return itself

    def _has_longer_name(self, source: Source, module: str) -> bool:
        """`Lib/Math.arr` is `Lib.Math` if it says so, and is not `Math` to its neighbours."""
        return header_name(source).endswith(f".{module}") and root_of(source) in self.folders


def file_of(module: str) -> PurePath:
    return PurePath(module.replace(".", "/") + ".arr")


def header_name(source: Source) -> str:
    """What follows `module`, if the text starts with that."""
    with suppress(CompileError, ValueError):
        keyword, name = islice(tokenize(source), 2)
        return name.text if (keyword.kind, name.kind) == ("module", "CONID") else ""
    return ""


def root_of(source: Source) -> Path | None:
    """`src`, if the file is `src/Lib/Stats.arr` and its header says `module Lib.Stats`."""
    packages, folder = tuple(header_name(source).split(".")[:-1]), Path(source.name).parent
    if not packages or Path(os.path.abspath(folder)).parts[-len(packages) :] != packages:
        return None
    return Path(os.path.normpath(folder.joinpath(*[os.pardir] * len(packages))))


def source_files(folder: Path) -> list[Path]:
    """At any depth, but not what is hidden, nor what a Python environment has installed."""
    found: list[Path] = []
    for here, folders, files in os.walk(folder):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != ".")
        found += [Path(here, x) for x in sorted(files) if x.endswith(".arr") and x[0] != "."]
    return found
