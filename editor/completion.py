"""The names that could stand at the cursor."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..frontend.import_path import source_files
from ..frontend.library import library_context
from ..frontend.parse.lexer import RESERVED, Token, split_qualifier
from ..frontend.resolve.scope import ClassName, Constructor, Global, Scope, Selector, Truth
from ..frontend.survey.notes import Sheet
from ..lang.source import Span
from ..lang.stack import deep
from .hover import binding_of, type_of
from .occurrences import Kind
from .project import Analysis, Project, file_of

_TYPED = re.compile(r"(?:[A-Z][\w']*\.)*(?:[^\W\d][\w']*)?$")
_KEYWORDS = sorted(word for word in RESERVED if word.isalpha() and word != "default")
_KINDS: dict[type, Kind] = {
    Constructor: Kind.Constructor,
    Truth: Kind.Constructor,
    Selector: Kind.Field,
    Global: Kind.Global,
}
_FILLER = "_here"  # stands in for the word that is yet to be typed


class Choice(NamedTuple):
    name: str
    kind: Kind | None  # None for a keyword
    type: str | None = None
    comment: str = ""


class Completion(NamedTuple):
    replaces: Span
    choices: list[Choice]  # the nearest first


def complete(project: Project, analysis: Analysis, offset: int) -> Completion:
    source = analysis.source
    offset = min(offset, len(source.text))
    line = source.text[source.text.rfind("\n", 0, offset) + 1 : offset]
    word = found[0] if (found := _TYPED.search(line[-200:])) else ""
    if re.fullmatch(r"\s*import\s+(qualified\s+)?[\w.']*", line):
        names = (name for name in _modules(analysis) if name.lower().startswith(word.lower()))
        choices = [Choice(name, Kind.Module) for name in names]
        return Completion(Span(source, offset - len(word), offset), choices)
    qualifier, _, typed = word.rpartition(".")
    replaces = Span(source, offset - len(typed), offset)
    if not typed:
        text = source.text[:offset] + _FILLER + source.text[offset:]
        analysis = project.with_texts({file_of(source): text}).analysis(file_of(source))
    return Completion(replaces, deep(_choices, analysis, replaces.start, qualifier, typed))


def is_after_qualifier(analysis: Analysis, offset: int) -> bool:
    return bool(re.search(r"(?<![\w'])[A-Z][\w']*\.$", analysis.source.text[:offset][-200:]))


def _choices(analysis: Analysis, start: int, qualifier: str, typed: str) -> list[Choice]:
    sheet, survey = analysis.sheet, analysis.survey
    before = [token for token in sheet.parsed.tokens if token.text and token.span.start <= start]
    if not before or before[-1].span.end <= start or before[-1].kind in ("STRING", "CHARACTER"):
        return []  # it is in a comment or a string
    item = before[
        max(k for k, t in enumerate(before) if not k or t.indentation <= _margin(sheet)) :
    ]
    scope, found = sheet.visible, dict[str, Choice]()
    if item[0].kind == "import":
        imported = (x for i, x in sheet.imports.items() if i.span.start == item[0].span.start)
        scope = next(imported, Scope())

    def fits(name: str) -> str | None:
        own, bare = split_qualifier(name)
        is_word = bare[0].isalpha() or bare[0] == "_"
        is_wanted = own == qualifier and bare.lower().startswith(typed.lower())
        return bare if is_word and is_wanted and bare not in found and bare != _FILLER else None

    is_listing, is_type = item[0].kind in ("import", "module"), _is_in_type(item)
    for name, variable in () if is_listing or is_type else _locals(sheet, item, start):
        if fits(name):
            found[name] = Choice(name, Kind.Local, type_of(survey, variable))
    for name in (
        () if is_type else sorted(scope.values, key=lambda x: (x not in sheet.own.values, x))
    ):
        if (bare := fits(name)) and (kind := _KINDS.get(type(value := scope.values[name]))):
            comment = binding_of(survey, value.name).comment if isinstance(value, Global) else ""
            found[bare] = Choice(bare, kind, type_of(survey, value), comment)
    for name in sorted(scope.types) if is_listing or is_type else ():
        if bare := fits(name):
            is_class = isinstance(scope.types[name], ClassName)
            found[bare] = Choice(bare, Kind.Class if is_class else Kind.Type)
    keywords = [Choice(word, None) for word in _KEYWORDS if typed and fits(word)]
    return [*found.values(), *keywords]


def _margin(sheet: Sheet) -> int:
    """The column in which the module's declarations start."""
    tokens = sheet.parsed.tokens
    first = next((k + 1 for k, t in enumerate(tokens) if t.kind == "where"), 0)
    body = tokens[first if tokens[0].kind == "module" else 0]
    return max(body.indentation, tokens[0].indentation)


def _is_in_type(item: list[Token]) -> bool:
    """Whether the last token of a declaration so far is part of a type."""
    if item[0].kind in ("data", "newtype", "type"):
        return True
    depth, column = 0, item[-1].indentation
    for token in reversed(item):
        depth += (token.kind in (")", "]")) - (token.kind in ("(", "["))
        depth = max(depth, 0)
        if not depth and token.kind in ("::", "class", "instance"):
            return True
        if token.kind in ("=", "where", "<-", "\\", "in", "then", "else", "of", "|"):
            return False
        if token.starts_line and token.kind in ("VARID", "(") and token.indentation <= column:
            return False
    return False


def _locals(sheet: Sheet, item: list[Token], start: int) -> Iterator[tuple[str, object]]:
    """Where the declaration does not parse, any of its names may be one."""
    for use in sheet.uses:
        if use.name.span.start <= start < use.name.span.end:
            yield from ((variable.name, variable) for variable in reversed(use.locals))
            return
    broken = next((tokens for tokens in sheet.parsed.broken if item[-1] in tokens), item)
    for token in broken:
        if (
            token.kind == "VARID"
            and token is not item[-1]
            and token.text not in sheet.visible.values
        ):
            yield token.text, None


def _modules(analysis: Analysis) -> list[str]:
    files = (f.relative_to(folder) for folder in analysis.folders for f in source_files(folder))
    paths = (file.with_suffix("").parts for file in files)
    own = [
        ".".join(parts) for parts in paths if all(re.fullmatch(r"[A-Z][\w']*", x) for x in parts)
    ]
    return [*dict.fromkeys([*sorted(own), *sorted(library_context().importable)])]
