"""What an editor shows that is not in the text: diagnostics, signatures, and what is stored."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..frontend.resolve.scope import Global
from ..lang.diagnostics import Diagnostic
from ..lang.source import Span
from ..lang.stack import deep
from .hover import describe
from .occurrences import bare_span
from .project import Analysis
from .slow import Findings


class Hint(NamedTuple):
    offset: int
    label: str
    is_type: bool


def hints(analysis: Analysis, findings: Findings | None = None) -> list[Hint]:
    """A signature stands at the end of its definition's first line, and a fact after its word."""
    facts = (fact for fact in (findings.facts if findings else ()) if fact.is_costly)
    found = [Hint(fact.span.end, fact.text, False) for fact in facts]
    return sorted({*found, *deep(lambda: [*_signatures(analysis)])})


def _signatures(analysis: Analysis) -> Iterator[Hint]:
    survey, text = analysis.survey, analysis.source.text
    for variable, draft in analysis.sheet.drafts.items():
        is_inferred = variable.is_global and not (draft.scheme or draft.given or draft.is_printed)
        span = bare_span(variable.written, draft.name.span)
        if is_inferred and span and variable.name not in survey.doubts.untyped:
            end = text.find("\n", span.end) % (len(text) + 1)
            yield Hint(end, describe(survey, variable.written, Global(variable.name)), True)


def diagnostics(analysis: Analysis, findings: Findings | None = None) -> list[Diagnostic]:
    """Each has a span in the analysed file. An error in another shows at the import."""
    source, shown = analysis.source, dict[object, Diagnostic]()
    for diagnostic in (*analysis.diagnostics, *(findings.diagnostics if findings else ())):
        span = diagnostic.span
        if span and span.source == source:
            shown[span, diagnostic.code] = diagnostic
        elif diagnostic.severity == "error":
            here = _nearest(analysis, diagnostic)
            where = f"in {Path(span.source.name).name}:{span.line}: " if span else ""
            related = ((span, "the error is here"),) if span else ()
            moved = replace(diagnostic, message=where + diagnostic.message, related=related)
            shown.setdefault((here, "elsewhere"), replace(moved, span=here))
    return [*shown.values()]


def _nearest(analysis: Analysis, diagnostic: Diagnostic) -> Span:
    """A call that leads to it, or else the import."""
    sheets = {sheet.name: sheet for sheet in analysis.survey.sheets[1:]}

    def leads_there(module: str, seen: frozenset[str]) -> bool:
        if module not in sheets or module in seen or not diagnostic.span:
            return False
        inner = (import_.module.text for import_ in sheets[module].imports)
        is_there = sheets[module].source == diagnostic.span.source
        return is_there or any(leads_there(name, seen | {module}) for name in inner)

    spans = [span for span, _ in diagnostic.related if span.source == analysis.source]
    modules = (import_.module for import_ in analysis.sheet.imports)
    spans += [module.span for module in modules if leads_there(module.text, frozenset())]
    return spans[0] if spans else Span(analysis.source, 0, 0)
