"""Every name in a module's text, with what it stands for.

The resolver has noted the variables, since only it knows their scopes. Every other name means
what the module's top level says, and is found by a walk over the syntax.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ..frontend.parse import syntax as s
from ..frontend.parse.lexer import is_constructor, split_qualifier
from ..frontend.resolve import resolved as r
from ..frontend.resolve.definitions import names_defined_by
from ..frontend.resolve.scope import Ambiguous, ClassName, Global, Scope, Selector
from ..frontend.survey.api import Survey
from ..frontend.survey.lint import is_spelt
from ..frontend.survey.parsing import NAMES
from ..frontend.survey.resolving import UNKNOWN
from ..lang.source import Span
from ..lang.stack import deep
from .declarations import declaration_of, module_start


class Kind(Enum):
    Local = "local"
    Global = "global"
    Constructor = "constructor"
    Field = "field"
    Type = "type"
    Class = "class"
    TypeVariable = "type variable"
    Module = "module"


@dataclass(eq=False)
class Occurrence:
    """`meaning` is a local's `Variable`, a module's name, or else what a scope has."""

    survey: Survey
    name: str  # without its qualifier
    span: Span  # of just that
    whole: Span  # with the qualifier
    kind: Kind
    meaning: object
    is_pun: bool = False  # the `x` of `P {x}`, which is both a field and a variable
    is_guess: bool = False  # in text that could not be resolved

    @cached_property
    def target(self) -> Span | None:
        """The name in its declaration. A built-in one has none."""
        match self.meaning:
            case r.Variable(span=Span() as span):
                return bare_span(self.name, span) or span
            case Global(name):
                group = self.survey.program.groups[name]
                [span] = (binding.span for binding in group.bindings if binding.name == name)
                return bare_span(split_qualifier(name)[1], span) or span
            case str(module):
                return module_start(self.survey, module)
        found = deep(declaration_of, self.survey, self.name, self.meaning) if self.meaning else None
        return bare_span(self.name, found.name.span) if found else None


def bare_span(name: str, span: Span) -> Span | None:
    """Where `name` is within the brackets or the backticks of `span`, less its qualifier."""
    if not is_spelt(name, span):
        return None
    end = span.start + span.text.rindex(name) + len(name)
    return Span(span.source, end - len(split_qualifier(name)[1]), end)


class _Found(NamedTuple):
    name: s.Name
    kind: Kind
    meaning: object
    is_pun: bool = False


def occurrences(survey: Survey) -> list[Occurrence]:
    """In the order of the text. Of a pun, the field comes first."""
    sheet, found = survey.sheets[0], dict[tuple[int, bool], Occurrence]()
    walk = _Walk(survey)
    for name, kind, meaning, is_pun in (*walk.module(), *_variables(survey)):
        span = bare_span(name.text, name.span)
        if span and (meaning or kind is Kind.TypeVariable):
            whole = Span(span.source, span.end - len(name.text), span.end)
            span = whole if kind is Kind.Module else span
            field = found.get((span.start, False))
            is_second = bool(field and field.is_pun and kind is not Kind.Field)
            made = Occurrence(survey, span.text, span, whole, kind, meaning, is_pun or is_second)
            found.setdefault((span.start, is_second), made)
    covered = {occurrence.whole.start for occurrence in found.values()}
    for token in sheet.parsed.tokens if not sheet.is_resolved else ():
        span = bare_span(token.text, token.span) if token.kind in NAMES else None
        if span and (start := span.end - len(token.text)) not in covered:
            name, whole = s.Name(token.span, token.text), Span(span.source, start, span.end)
            value, type_ = _value(name, sheet.visible), _type(name, sheet.visible)
            _, kind, meaning, _ = value if value.meaning else type_
            guess = Occurrence(survey, span.text, span, whole, kind, meaning, is_guess=True)
            found.setdefault((span.start, False), guess)
    return [found[key] for key in sorted(found)]


def _variables(survey: Survey) -> Iterator[_Found]:
    sheet = survey.sheets[0]

    def found(name: s.Name, variable: r.Variable) -> _Found:
        if variable.is_global:
            return _Found(name, Kind.Global, variable.name != UNKNOWN and Global(variable.name))
        return _Found(name, Kind.Local, variable)

    for variable, draft in sheet.drafts.items():
        if not draft.given:
            yield from (found(name, variable) for name in (draft.name, *draft.mentions))
    # A pattern binding binds its variables again, in the projections that it becomes.
    first = {variable.span: variable for variable in reversed(sheet.drafts)}
    for variable, _, _ in sheet.binders:
        assert variable.span
        yield found(s.Name(variable.span, variable.written), first.get(variable.span, variable))
    yield from (found(use.name, use.variable) for use in sheet.uses)


def _value(name: s.Name, scope: Scope) -> _Found:
    match meaning := scope.values.get(name.text):
        case Ambiguous() | None:
            return _Found(name, Kind.Global, None)
        case Global():
            return _Found(name, Kind.Global, meaning)
    return _Found(name, Kind.Field if isinstance(meaning, Selector) else Kind.Constructor, meaning)


def _type(name: s.Name, scope: Scope) -> _Found:
    meaning = scope.types.get(name.text)
    if not is_constructor(name.text):
        return _Found(name, Kind.TypeVariable if name.text[0].isalpha() else Kind.Type, None)
    kind = Kind.Class if isinstance(meaning, ClassName) else Kind.Type
    return _Found(name, kind, None if isinstance(meaning, Ambiguous) else meaning)


class _Walk:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._sheet = survey, survey.sheets[0]
        self._scope = self._sheet.visible
        self._variables = {use.name.span.start for use in self._sheet.uses}
        self._variables |= {b.variable.span.start for b in self._sheet.binders if b.variable.span}

    def module(self) -> Iterator[_Found]:
        header = self._sheet.parsed.header
        yield from self._entities((header and header[1]) or (), self._scope)
        yield from self._part(self._sheet.parsed.items, is_type=False)

    def _entities(self, entities: Sequence[s.Entity], scope: Scope) -> Iterator[_Found]:
        for entity in entities:
            if entity.kind == "module":
                yield _Found(entity.name, Kind.Module, entity.name.text)
            else:
                yield (_value if entity.kind == "value" else _type)(entity.name, scope)
            yield from (_value(member, scope) for member in entity.members or ())

    def _part(self, node: object, is_type: bool) -> Iterator[_Found]:
        scope = self._scope
        match node:
            case s.Name() if is_type:
                yield _type(node, scope)
            case s.Name(span) if span.start not in self._variables:
                if (found := _value(node, scope)).kind is not Kind.Global:
                    yield found
            case s.Import(module=module):
                yield _Found(module, Kind.Module, module.text)
                yield from self._entities(node.entities or (), self._sheet.imports.get(node, scope))
            case s.Constructor(name, fields, labels):
                yield from (_value(member, scope) for member in (name, *labels))
                yield from self._part(fields, is_type=True)
            case s.Class(name, _, head, body) | s.Instance(name, _, head, body):
                yield from self._methods(name, body)
                yield from self._part(head, is_type=True)
                yield from self._part(body, is_type=False)
            case s.Braces(_, subject, fields):
                for label, value in fields:
                    yield _value(label, scope)._replace(is_pun=label.span == value.span)
                yield from self._part([subject, *(value for _, value in fields)], is_type=False)
            case s.FixityDeclaration(names=names) if node in self._sheet.parsed.items:
                yield from (_value(name, scope) for name in names)
            case list() | tuple():
                for item in node:
                    yield from self._part(item, is_type)
            case _ if type(node).__module__ == s.__name__:
                is_type |= isinstance(node, s.Scheme | s.TypeArgument | s.Data | s.Synonym)
                yield from self._part([*vars(node).values()], is_type)

    def _methods(self, class_: s.Name, body: Sequence[s.Declaration]) -> Iterator[_Found]:
        meaning = self._scope.types.get(class_.text)
        row = (
            self._survey.program.classes.classes.get(meaning.name)
            if isinstance(meaning, ClassName)
            else None
        )
        for declaration in body:
            if isinstance(declaration, s.Foreign):
                continue
            for name in (
                names_defined_by(declaration)
                if isinstance(declaration, s.Equation)
                else declaration.names
            ):
                if row and (method := row.methods.get(name.text)):
                    yield _Found(name, Kind.Global, Global(method.name))
