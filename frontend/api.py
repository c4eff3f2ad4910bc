"""The front end's entry points."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..lang.source import Source
from . import hir
from .hints import Hint
from .sources import make_source, read_source
from .types import Type

__all__ = [
    "check_expression",
    "check_module",
    "check_sources",
    "instantiate",
    "make_source",
    "read_source",
]


def check_module(source: Source, folder: Path | None) -> hir.Program:
    """Check a module, whose own imports are looked for in `folder`."""
    raise NotImplementedError


def check_sources(sources: Sequence[Source]) -> hir.Program:
    """Check a module again from its `Program.sources`, without reading any of the user's files."""
    raise NotImplementedError


def check_expression(
    source: Source, variables: Mapping[str, Hint], arguments: Sequence[Hint] = ()
) -> hir.Program:
    """A program whose one export, `it`, takes `variables` and then the expression's arguments."""
    raise NotImplementedError


def instantiate(binding: hir.Binding, arguments: Sequence[Hint]) -> tuple[Type, ...]:
    """Closed types for `binding.variables` that suit `arguments`, or an `ArgumentError`."""
    raise NotImplementedError
