"""Warnings of names that are never used, and of those that hide another of the user's own."""

from collections.abc import Iterator

from ...lang.diagnostics import Diagnostic
from ...lang.source import Span
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..resolve import resolved as r
from ..resolve.imports import Imports
from ..resolve.scope import Global, Scope
from .notes import Sheet
from .parsing import NAMES


def lint(sheet: Sheet, has_instances: set[str]) -> list[Diagnostic]:
    """`has_instances` are the modules that may be imported only for their instances."""
    found = [*_unused(sheet), *_shadowing(sheet)]
    if sheet.is_resolved:
        found += _unused_imports(sheet, has_instances)
    return [*{(warning.code, warning.span): warning for warning in found}.values()]


def is_spelt(name: str, span: Span) -> bool:
    """Whether the user wrote it there. The `..` of `P {..}` binds names without."""
    return span.text.strip("()` \n\t") == name


def _is_noteworthy(variable: r.Variable) -> bool:
    span = variable.span
    return bool(span and variable.written[0] != "_" and is_spelt(variable.written, span))


def _unused(sheet: Sheet) -> Iterator[Diagnostic]:
    """A pattern binding binds each variable several times, so a binder is known by its place."""
    used = {
        use.variable.span
        for use in sheet.uses
        if use.variable not in use.inside and use.variable.span != use.name.span
    }
    used |= {variable.span for variable, draft in sheet.drafts.items() if draft.is_strict}
    for variable, _, inside in sheet.binders:
        if _is_noteworthy(variable) and variable.span not in used and inside[0] not in sheet.failed:
            hint = f"remove it, or name it `_{variable.written}`"
            yield _never_used(variable.written, variable.span, hint)
    exported = {value.name for value in sheet.exported.values.values() if isinstance(value, Global)}
    for variable, draft in sheet.drafts.items() if sheet.is_resolved else ():
        is_private = variable.is_global and not draft.given and variable.name not in exported
        is_private &= variable.written != "main"
        if is_private and _is_noteworthy(variable) and variable.span not in used:
            yield _never_used(variable.written, variable.span, "export it, or remove it")


def _never_used(name: str, span: Span | None, hint: str) -> Diagnostic:
    return Diagnostic("UnusedName", f"`{name}` is never used", span, hint, severity="warning")


def _shadowing(sheet: Sheet) -> Iterator[Diagnostic]:
    for variable, hides, _ in sheet.binders:
        name = variable.written
        if hides and hides != variable.span and _is_noteworthy(variable) and is_spelt(name, hides):
            message = f"this `{name}` hides the one at line {hides.line}"
            hint, related = "give one of them another name", ((hides, "the other is here"),)
            yield Diagnostic(
                "ShadowedName", message, variable.span, hint, related, severity="warning"
            )


def _unused_imports(sheet: Sheet, has_instances: set[str]) -> Iterator[Diagnostic]:
    imports = [item for item in sheet.parsed.items if isinstance(item, s.Import)]
    start, stop = (imports[0].span.start, imports[-1].span.end) if imports else (0, 0)
    tokens = (token for token in sheet.parsed.tokens if not start <= token.span.start < stop)
    words = {token.text for token in tokens if token.kind in NAMES}
    listed = (sheet.parsed.header and sheet.parsed.header[1]) or ()
    passed_on = {entity.name.text for entity in listed if entity.kind == "module"}
    for import_, exported in sheet.imports.items():
        module, entities = import_.module, import_.entities
        if import_.alias in passed_on or (entities is not None and not entities):
            continue
        if words.isdisjoint(_brought(import_, exported)):
            if module.text not in has_instances:
                message, hint = f"nothing of {module.text} is used", "remove the import"
                yield Diagnostic("UnusedName", message, module.span, hint, severity="warning")
        elif entities and not import_.is_hiding:
            bare = {split_qualifier(word)[1] for word in words}
            for name in (e.name for e in entities if e.kind == "value" and e.name.text not in bare):
                yield _never_used(name.text, name.span, "remove it from the import")


def _brought(import_: s.Import, exported: Scope) -> set[str]:
    alone = Imports(())
    alone.add(import_, exported)
    return {*alone.scope.values, *alone.scope.types}
