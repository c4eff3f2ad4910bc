"""A survey of a module and its imports. Call it through `lang.stack.deep`."""

from dataclasses import dataclass

from ...lang.diagnostics import Diagnostic
from ...lang.source import Source
from .. import hir
from ..api import checking
from ..import_path import Finder
from ..library import library_context
from ..parse import syntax as s
from .declaring import EVERYTHING
from .lint import lint
from .loading import Surveyor
from .memory import Memory
from .notes import Doubts, Sheet, in_order


@dataclass(frozen=True)
class Survey:
    program: hir.Program  # in which only the bindings that `is_sound` accepts can be compiled
    sheets: list[Sheet]  # the module's own, and then those of the user's modules that it imports
    diagnostics: list[Diagnostic]
    doubts: Doubts
    memory: Memory

    def is_sound(self, binding: hir.Binding) -> bool:
        return self.doubts.unsound.isdisjoint([binding.name, EVERYTHING])


def survey(
    source: Source,
    finder: Finder,
    context: hir.Context | None = None,
    earlier: Survey | None = None,
) -> Survey:
    """It raises an error only where it cannot go on, as when a program is nested too deeply.

    With an `earlier` survey of the module it is quicker, and its program has only types to offer.
    """
    memory = Memory(earlier.memory if earlier else None)
    with checking(source):
        surveyor = Surveyor(context or library_context(), finder, memory)
        program = surveyor.program(source)
    main, *imported = sheets = surveyor.sheets
    has_instances = any(isinstance(x, s.Instance) for sheet in imported for x in sheet.parsed.items)
    warnings = lint(main, {sheet.name for sheet in imported if has_instances})
    found = [*surveyor.doubts.errors.values(), *program.warnings, *warnings]
    return Survey(program, sheets, in_order(found, source), surveyor.doubts, memory)
