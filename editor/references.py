"""The uses of a name across a project, and renaming it.

A rename is tried before it is offered: the edited files are surveyed, and every name must be bound
as it was. So no rule of scope is written twice.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ..frontend.parse import syntax as s
from ..frontend.parse.lexer import Token, is_constructor, split_qualifier, tokenize
from ..frontend.survey.parsing import NAMES
from ..lang.diagnostics import CompileError
from ..lang.source import Source, Span
from .occurrences import Kind, Occurrence
from .project import Analysis, Project, file_of, place_of


class Edit(NamedTuple):
    span: Span
    text: str


class Refusal(Exception):
    """Its text says why the rename cannot be done."""


def references(project: Project, analysis: Analysis, offset: int) -> list[Occurrence]:
    """With the declaration, if that is in the project."""
    found = analysis.occurrence_at(offset)
    if not found or not found.target:
        return []
    files = _files(project, analysis, found, [found.name])
    return [x for file in files for x in _same_in(project.analysis(file), found)]


def _files(project: Project, near: Analysis, found: Occurrence, words: list[str]) -> list[Path]:
    return [file_of(near.source)] if found.kind is Kind.Local else project.files_with(words, near)


def _same_in(analysis: Analysis, found: Occurrence) -> list[Occurrence]:
    named = (x for x in analysis.occurrences if x.name == found.name and not x.is_guess)
    return [x for x in named if _identity(x) == _identity(found)]


def _identity(found: Occurrence) -> object:
    """`P {..}` binds several names in one place."""
    target = found.target
    return found.name, place_of(target) if target else None, found.kind is Kind.Field


def renamable(analysis: Analysis, offset: int) -> Occurrence:
    found = analysis.occurrence_at(offset)
    if not found or found.kind in (Kind.Module, Kind.TypeVariable):
        raise Refusal("only a value, a field, a constructor, a type or a class can be renamed")
    if found.is_guess:
        raise Refusal("this declaration has an error, which must be corrected first")
    target = found.target
    if not target or target.source.is_library:
        raise Refusal(f"`{found.name}` belongs to the standard library")
    if target.text != found.name:
        raise Refusal(f"`{found.name}` is bound by a `..`: write the field out first")
    items = (x for sheet in analysis.survey.sheets for x in sheet.parsed.items)
    for item in (x for x in items if isinstance(x, s.Foreign) and x.name.span == target):
        if '"' not in target.source.text[item.span.start : target.start]:
            raise Refusal(
                f'`{found.name}` is also the C name: write "{found.name}" before it first'
            )
    return found


def rename(project: Project, analysis: Analysis, offset: int, new: str) -> dict[Path, list[Edit]]:
    """The edits of each file, in the order of its text."""
    found, new = renamable(analysis, offset), normalize("NFC", new.strip())
    _check_spelling(found.name, new)
    before = {x: project.analysis(x) for x in _files(project, analysis, found, [found.name, new])}
    edits = {}
    for file, each in before.items():
        _check_complete(each, found)
        if own := [_edit(x, new) for x in _same_in(each, found)]:
            shifts = _realigned(each.sheet.parsed.tokens, own)
            edits[file] = sorted([*own, *shifts], key=lambda edit: (edit.span.start, edit.span.end))
    texts = {file: _applied(before[file].source.text, own) for file, own in edits.items()}
    edited = project.with_texts(texts)
    _check_same([*before.values()], [*map(edited.analysis, before)], new)
    return edits


def _check_spelling(old: str, new: str) -> None:
    def sort(name: str) -> tuple[str, bool] | None:
        try:
            token = next(tokenize(Source("", name)))
        except CompileError:
            return None
        is_whole = token.kind in NAMES and token.text == name and not split_qualifier(name)[0]
        return (token.kind, is_constructor(name)) if is_whole and name != "_" else None

    if sort(new) != sort(old):
        wanted = "a capitalised name" if old[0].isupper() else "a name that starts in lower case"
        wanted = wanted if re.match(r"\w", old) else "an operator of the same sort"
        raise Refusal(f"`{old}` can only become {wanted}, and not a keyword")


def _check_complete(analysis: Analysis, found: Occurrence) -> None:
    """A use in text that could not be resolved would be left behind."""
    for other in analysis.occurrences if found.kind is not Kind.Local else ():
        if other.is_guess and other.name == found.name:
            place = f"{Path(other.span.source.name).name}:{other.span.line}"
            raise Refusal(f"the declaration at {place} has an error, which must be corrected first")
    owners = (x.inside[0] for x in analysis.sheet.binders if x.variable is found.meaning)
    if any(owner in analysis.sheet.given_up for owner in owners):
        raise Refusal("this declaration has an error, which must be corrected first")


def _edit(found: Occurrence, new: str) -> Edit:
    """A pun is written out: `P {x}` becomes `P {new = x}`, or `P {x = new}`."""
    if not found.is_pun:
        return Edit(found.span, new)
    label, value = (new, found.name) if found.kind is Kind.Field else (found.name, new)
    return Edit(found.span, f"{label} = {value}")


def _realigned(tokens: Sequence[Token], edits: Sequence[Edit]) -> Iterator[Edit]:
    """A block that starts after a renamed word on its line moves, so its other lines must too."""
    growth = {edit.span.end: len(edit.text) - len(edit.span.text) for edit in edits}
    blocks, shift, kinds = list[tuple[int, int]](), 0, ("", "")  # each block's column and shift
    for token in tokens[:-1]:
        span = token.span
        if token.starts_line:
            blocks = [block for block in blocks if block[0] <= token.indentation]
            if shift := blocks[-1][1] if blocks else 0:
                old = Span(span.source, span.start - span.column + 1, span.start)
                if not old.text.strip():
                    yield Edit(old, " " * (token.indentation - 1 + shift))
        opens = kinds[1] in ("let", "where", "of", "do") or kinds == ("\\", "case")
        if opens or (kinds[1], token.kind) == ("if", "|"):
            blocks.append((token.indentation, shift))
        shift += growth.get(span.end, 0) or growth.get(span.end - span.text.endswith("`"), 0)
        kinds = kinds[1], token.kind


def _applied(text: str, edits: Sequence[Edit]) -> str:
    for span, new in reversed(edits):
        text = text[: span.start] + new + text[span.end :]
    return text


def _check_same(before: Sequence[Analysis], after: Sequence[Analysis], new: str) -> None:
    for old, now in zip(before, after, strict=True):
        had, has = ([d for d in x.diagnostics if d.severity == "error"] for x in (old, now))
        if len(has) > len(had):
            error = next((d for d in has if d.message not in {x.message for x in had}), has[0])
            where = f"{Path(error.span.source.name).name}:{error.span.line}" if error.span else ""
            raise Refusal(f"`{new}` would cause an error at {where}: {error.message}")
    forth, back = dict[object, object](), dict[object, object]()
    for old, now in zip(before, after, strict=True):
        was, is_ = ([x for x in each.occurrences if not x.is_guess] for each in (old, now))
        for a, b in zip(was, is_, strict=False):
            if new in (a.name, b.name) or len(was) != len(is_):
                first, second = _identity(a), _identity(b)
                is_apart = forth.setdefault(first, second) == second
                if not is_apart or back.setdefault(second, first) != first or a.kind is not b.kind:
                    where = f"{Path(a.span.source.name).name}:{a.span.line}"
                    raise Refusal(f"`{new}` would clash with another `{new}`, at {where}")
