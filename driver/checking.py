"""All that `arr check` and an editor find: a survey's diagnostics, and then the slow checks'."""

from collections.abc import Iterator

from ..frontend.survey.api import Survey
from ..lang.diagnostics import CompileError, Diagnostic
from .module import check_definition, to_check, warnings
from .request import Options


def slow_diagnostics(survey: Survey, options: Options) -> Iterator[Diagnostic]:
    """Shapes, laws and copies, of each definition that leads to no earlier error.

    A fault in a function shows in each of its callers, and is given once.
    """
    seen: set[object] = set()
    for binding, is_exported in to_check(survey.program, polymorphic_too=True):
        if survey.is_sound(binding):
            try:
                function = check_definition(survey.program, binding, is_exported, options)
                found = warnings([function] if function else [])
            except CompileError as error:
                found = [error.diagnostic]
            for diagnostic in found:
                if (place := (diagnostic.code, diagnostic.span or binding.span)) not in seen:
                    seen.add(place)
                    yield diagnostic
