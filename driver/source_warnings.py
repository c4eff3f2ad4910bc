"""The checker's warnings, as Python's."""

import inspect
import warnings
from collections.abc import Iterable

from ..lang.diagnostics import ArrError, Diagnostic


class ArrWarning(ArrError, UserWarning):
    """A program is valid, but may not be what was meant. It has a `.code`, as an error has."""


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Each is blamed on the line that called into Arr."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("arrlang."):
        level, frame = level + 1, frame.f_back
    for diagnostic in diagnostics:
        warnings.warn(ArrWarning(diagnostic), stacklevel=level)
