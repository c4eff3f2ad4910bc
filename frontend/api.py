"""The front end's entry points. Each gives its result or raises an `ArrError`.

The passes recurse as deep as the program, so call them through `lang.stack.deep`.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from ..lang.source import Source, Span
from . import hir
from .arguments import instantiate
from .calls import fit_call, misordered, why_a_function
from .hints import Hint
from .hir import Context
from .library import library_context, library_fingerprint
from .limits import limit_exceeded, type_budget
from .modules import Loader
from .parse.sources import make_source, read_source
from .resolve.scope import Scope

__all__ = [
    "check_expression",
    "check_module",
    "check_sources",
    "fit_call",
    "instantiate",
    "library_fingerprint",
    "make_source",
    "misordered",
    "read_source",
    "why_a_function",
]


def check_module(
    source: Source, folder: Path | None, after: hir.Program | None = None
) -> hir.Program:
    """Check a module, whose own imports are looked for in `folder`.

    It sees all that is in scope at the top level of `after`, and may shadow it, as in a REPL.
    """

    def find_source(module: str) -> Source | None:
        path = folder and folder / _file_of(module)
        if not path or not os.path.isfile(path):
            return None
        return source if path.resolve() == Path(source.name).resolve() else read_source(path)

    with _checking(source):
        return Loader(_context(after), find_source).program(source)


def check_sources(sources: Sequence[Source]) -> hir.Program:
    """Check a module again from its `Program.sources`, without reading any of the user's files."""

    def find_source(module: str) -> Source | None:
        wanted = _file_of(module).parts
        found = [s for s in sources[1:] if PurePath(s.name).parts[-len(wanted) :] == wanted]
        return min(found, key=lambda source: len(source.name), default=None)

    with _checking(sources[0]):
        return Loader(library_context(), find_source).program(sources[0])


def check_expression(
    source: Source,
    variables: Mapping[str, Hint],
    arguments: Sequence[Hint] = (),
    after: hir.Program | None = None,
) -> hir.Program:
    """A program whose one export, `it`, takes `variables` and then the expression's arguments.

    The hints are known before lifting is solved; one that does not fit is an `ArgumentError`.
    The expression sees all that is in scope at the top level of `after`. Without one it has
    nowhere to import a module, so it may name the library's in full, as in `NN.softmax`.
    """
    context = _context(after) if after else _qualified_library()
    with _checking(source):
        return Loader(context, lambda _: None).expression(source, variables, arguments)


@cache
def _qualified_library() -> Context:
    context = library_context()
    scope = Scope()
    for name, exports in context.importable.items():
        scope.include(exports.qualified(name))
    scope.include(context.scope)
    return replace(context, scope=scope)


def _context(after: hir.Program | None) -> Context:
    return after.context if after and after.context else library_context()


def _file_of(module: str) -> PurePath:
    return PurePath(module.replace(".", "/") + ".arr")


@contextmanager
def _checking(source: Source) -> Iterator[None]:
    try:
        with type_budget():
            yield
    except RecursionError:
        raise limit_exceeded("the program is nested too deeply", Span(source, 0, 0)) from None
