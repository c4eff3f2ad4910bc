"""What is said of the name under the cursor: its type with its sizes, its comment, and its fate."""

import re
from typing import NamedTuple

from ..core_ir.specialise.base.boundary import function_type
from ..frontend import hir
from ..frontend.infer.errors import show_terms
from ..frontend.infer.solver import resolve
from ..frontend.parse import syntax as s
from ..frontend.parse.lexer import split_qualifier
from ..frontend.printer import show_context, show_signature, show_type
from ..frontend.resolve import resolved as r
from ..frontend.resolve.definitions import comment_above
from ..frontend.resolve.scope import Constructor, Global, Selector, Truth, TypeDefinition
from ..frontend.sizes import ArrowSizes, Sizes, axis
from ..frontend.survey.api import Survey
from ..frontend.survey.notes import Sheet
from ..frontend.types import Function
from ..lang.diagnostics import CompileError
from ..lang.poly import Poly
from ..lang.source import Span
from ..lang.stack import deep
from .declarations import declaration_of
from .occurrences import Kind, Occurrence, bare_span
from .project import Analysis
from .slow import Findings


class Hover(NamedTuple):
    span: Span
    code: str
    paragraphs: list[str]  # plain text

    def plain(self) -> str:
        return "\n\n".join([self.code, *self.paragraphs])

    def markdown(self) -> str:
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", self.code)))
        return "\n\n".join(
            [f"{fence}arr\n{self.code}\n{fence}", *map(as_markdown, self.paragraphs)]
        )


def as_markdown(text: str) -> str:
    """Markdown that shows `text` as it is, but for what it has in backticks, which is code."""

    def escaped(found: re.Match[str]) -> str:
        return found[1] or f"\\{found[0]}"

    special = r"(`[^`\n]+`)(?!`)|[\\`*_\[\]<>&~|$#]|^[-+=]|(?<=\d)[.)](?=\s|$)|:(?=//)|(?<=www)\."
    lines = (re.sub(special, escaped, line.strip()) for line in text.split("\n"))
    return "\n".join(lines)


def hover(analysis: Analysis, offset: int, findings: Findings | None = None) -> Hover | None:
    found = analysis.occurrence_at(offset)
    if not found or not found.meaning:
        return None
    target = found.target
    code = deep(describe, analysis.survey, found.name, found.meaning, findings)
    paragraphs = [comment_at(analysis.survey, found)]
    if target and found.kind not in (Kind.Local, Kind.Module) and target.source != analysis.source:
        paragraphs.append(f"Defined in {_home(target)}.")
    for fact in findings.facts if findings else ():
        if found.whole.start - 1 <= fact.span.start < found.whole.end <= fact.span.end:
            paragraphs.append(f"In `{fact.definition}`, this is {fact.text}.")
    return Hover(found.whole, code, [*filter(None, paragraphs)])


def _home(target: Span) -> str:
    source = target.source
    return "the standard library" if source.is_library else source.module or source.name


def describe(survey: Survey, name: str, meaning: object, findings: Findings | None = None) -> str:
    """As a line of Arr, or for a type the lines that declare it."""
    shown = name if name[0].isalpha() or name[0] == "_" else f"({name})"
    if isinstance(meaning, str):
        return f"module {meaning}"
    if isinstance(meaning, r.Variable | Global | Constructor | Selector | Truth):
        type_ = type_of(survey, meaning, findings)
        return f"{shown} :: {type_}" if type_ else shown
    if declared := declaration_of(survey, name, meaning):
        return _declaration_text(declared.name.span)
    if isinstance(meaning, TypeDefinition):
        head = " ".join([name, *meaning.parameters])
        meant = show_type(meaning.type)
        return f"data {head}" if meant == head else f"type {head} = {meant}"
    return f"class {name} a"


def _declaration_text(name: Span) -> str:
    """Its line, and the indented lines after it."""
    start = name.start - name.column + 1
    first, *others = name.source.text[start:].split("\n", 20)[:20]
    margin, lines = len(first) - len(first.lstrip()), [first]
    for line in others:
        if not line[margin:][:1].isspace():
            break
        lines.append(line)
    return "\n".join(lines)


def type_of(survey: Survey, meaning: object, findings: Findings | None = None) -> str | None:
    match meaning:
        case r.Variable():
            return _local_type(survey, meaning, findings)
        case Global(name) if name not in survey.doubts.untyped:
            return show_signature(binding_of(survey, name))
        case Constructor(type=type_, fields=fields):
            return show_type(function_type(*fields, type_))
        case Selector(constructor, position):
            return show_type(Function(constructor.type, constructor.fields[position]))
        case Truth():
            return "Bool"
    return None


def binding_of(survey: Survey, name: str) -> hir.Binding:
    return next(binding for binding in survey.program.groups[name].bindings if binding.name == name)


def _local_type(survey: Survey, variable: r.Variable, findings: Findings | None) -> str | None:
    sheet, scheme = survey.sheets[0], variable.scheme
    definition = sheet.definitions.get(variable)
    if definition and definition.signature:
        return definition.signature.text
    if not scheme or not variable.span:
        return None
    unsettled = show_terms(scheme.term)[0].strip("`")
    if any(x.variable is variable and x.inside[0] in sheet.failed for x in sheet.binders):
        return unsettled  # inference stopped, so a default would be a guess
    try:
        type_ = resolve(scheme.term, variable.span)
        context = show_context(scheme.constraints(survey.program.classes, variable.span))
    except CompileError:
        return unsettled
    sizes = _written_sizes(sheet, variable)
    if not sizes and findings:
        for size in reversed(findings.sizes.get(variable.span.start, ())):
            sizes = axis(Poly.atom(size) if size else None, sizes)
    return context + show_type(type_, sizes)


def _written_sizes(sheet: Sheet, variable: r.Variable) -> Sizes:
    """Those that a signature gives a parameter."""
    for owner, draft in sheet.drafts.items():
        signature = owner in sheet.definitions and sheet.definitions[owner].signature
        for clause in draft.clauses if signature else ():
            sizes = signature.sizes if signature else None
            for pattern in clause.patterns:
                if not isinstance(sizes, ArrowSizes):
                    break
                named = pattern.name if isinstance(pattern, s.As) else pattern
                if (named.pattern if isinstance(named, s.Bang) else named).span == variable.span:
                    return sizes.argument
                sizes = sizes.result
    return None


def comment_at(survey: Survey, found: Occurrence) -> str:
    if isinstance(found.meaning, Global):
        binding = binding_of(survey, found.meaning.name)
        name = bare_span(split_qualifier(binding.name)[1], binding.span)
        return binding.comment or (_comment_beside(name) if name else "")
    draft = (
        survey.sheets[0].drafts.get(found.meaning)
        if isinstance(found.meaning, r.Variable)
        else None
    )
    if not found.target or found.kind is Kind.Module or (found.kind is Kind.Local and not draft):
        return ""
    start = draft.start if draft else found.target
    before = start.source.text[start.start - start.column + 1 : start.start]
    opens_line = re.fullmatch(r"\s*(where|let|data|newtype|type|class.*|[=|{,])?[\s(]*", before)
    return (comment_above(start) if opens_line else "") or _comment_beside(found.target)


def _comment_beside(name: Span) -> str:
    """The one at the end of its line."""
    rest = name.source.text[name.end :].partition("\n")[0]
    found = re.fullmatch(r'(?:[^"]|"(?:[^"\\]|\\.)*")*?\s--+ (?:[|^] )?(.*)', rest)
    return found[1].strip() if found else ""
