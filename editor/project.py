"""The texts that an editor has open, the files around them, and a current survey of each."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..frontend import hir
from ..frontend.api import make_source, read_source
from ..frontend.import_path import Given, ImportPath, root_of, source_files
from ..frontend.library import library_context
from ..frontend.resolve.scope import BUILT_IN
from ..frontend.survey.api import Survey, survey
from ..frontend.survey.notes import Sheet
from ..lang.cache import ROOT
from ..lang.diagnostics import ArrError, Diagnostic
from ..lang.source import Source, Span
from ..lang.stack import deep
from .occurrences import Occurrence, occurrences


def real(path: Path | str) -> Path:
    """The one name by which a project knows a file."""
    return Path(os.path.realpath(path))


def file_of(source: Source) -> Path:
    return real(ROOT / source.name if source.is_library else source.name)


@dataclass(eq=False)
class Analysis:
    """It is current while each file in `read` is as it was. None stands for one that is absent."""

    survey: Survey
    diagnostics: Sequence[Diagnostic]
    folders: Sequence[Path]
    read: dict[Path, Source | None]

    @property
    def sheet(self) -> Sheet:
        return self.survey.sheets[0]

    @property
    def source(self) -> Source:
        return self.sheet.source

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        return deep(occurrences, self.survey)

    def occurrence_at(self, offset: int) -> Occurrence | None:
        """A cursor just after a name is on it, unless another starts there."""
        near = [x for x in self.occurrences if x.whole.start <= offset <= x.whole.end]
        return near[-1] if near else None


@dataclass
class Project:
    """Imports are looked for along `path`, and then in the `roots` that the editor has open."""

    roots: Sequence[Path] = ()
    path: Sequence[Path] = ()
    buffers: dict[Path, str] = field(default_factory=dict)  # saved or not, by their real paths
    _analyses: dict[Path, Analysis] = field(default_factory=dict)

    def with_texts(self, texts: dict[Path, str]) -> "Project":
        return Project(self.roots, self.path, self.buffers | texts, dict(self._analyses))

    def close(self, file: Path) -> None:
        self.buffers.pop(file, None)
        self._analyses.pop(file, None)

    def text(self, file: Path) -> str:
        """As an editor has it. One that opens a file leaves its byte order mark out."""
        if file in self.buffers:
            return self.buffers[file]
        return file.read_text("utf-8-sig") if self._readable(file) else ""

    def source(self, place: Path) -> Source | None:
        if (text := self.buffers.get(real(place))) is not None:
            return make_source(text, str(place))
        return read_source(place) if os.path.isfile(place) else None

    def analysis(self, file: Path) -> Analysis:
        known = self._analyses.get(file)
        if not known or any(self._readable(place) != old for place, old in known.read.items()):
            known = self._analyses[file] = self._analyse(file)
        return known

    def _readable(self, place: Path) -> Source | None:
        try:
            return self.source(place)
        except ArrError:
            return None

    def _analyse(self, file: Path) -> Analysis:
        read = dict[Path, Source | None]()

        def reader(place: Path) -> Source | None:
            read[place] = None
            read[place] = self.source(place)
            return read[place]

        empty = Source(str(file), "")
        try:
            source = reader(file) or empty
            if file.is_relative_to(real(ROOT / "stdlib")):
                return Analysis(_in_library(file, source), (), (), read)
            folders = ImportPath.of(source, file.parent, [*self.path, *self.roots]).folders
            finder, earlier = ImportPath(folders, source, reader), self._analyses.get(file)
            found = deep(survey, source, finder, earlier=earlier.survey if earlier else None)
            return Analysis(found, found.diagnostics, folders, read)
        except ArrError as error:
            return Analysis(deep(survey, empty, Given()), [error.diagnostic], (), read)

    def files_with(self, words: Iterable[str], near: Analysis) -> list[Path]:
        """The project's files in whose text any of `words` appears, and that of `near`."""
        own = file_of(near.source)
        is_inside = near.source.is_library or any(map(own.is_relative_to, map(real, self.roots)))
        around = [] if is_inside else [root_of(near.source) or own.parent]
        files = [file for root in (*self.roots, *self.path, *around) for file in source_files(root)]
        files += [*self.buffers, *(file_of(sheet.source) for sheet in near.survey.sheets)]
        sources = {file: self._readable(file) for file in sorted({*map(real, files)} - {own})}
        found = (
            f for f, source in sources.items() if source and any(w in source.text for w in words)
        )
        return [own, *found]


def _in_library(file: Path, source: Source) -> Survey:
    """Only to find one's way in it: it clashes with the copy that is loaded, so its errors go."""
    name = file.relative_to(real(ROOT)).as_posix()
    loaded = library_context()
    context = hir.Context(BUILT_IN, loaded.classes, loaded.library, loaded.groups, loaded.library)
    context = replace(context, prefixes=loaded.prefixes)
    return deep(survey, Source(name, source.text, is_library=True), Given(), context)


def place_of(span: Span) -> tuple[Path, int]:
    """The same for each survey that reads the file."""
    return file_of(span.source), span.start
