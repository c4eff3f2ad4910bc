"""Resolving that goes on after an error, and notes where each variable is bound and used.

An unknown variable stands for a value of any type, so the rest of its definition is still
resolved. After any other error the definition's body is given up, and its signature stays.
"""

from collections.abc import Mapping
from contextlib import suppress

from ...lang.diagnostics import CompileError
from ...lang.source import Span
from .. import hir
from ..classes import Table
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..resolve import resolved as r
from ..resolve.definitions import Draft, comment_above, is_variable
from ..resolve.expressions import Resolver
from ..resolve.names import Meaning, Names
from ..resolve.scope import Ambiguous, Global, Scope
from .notes import Binder, Doubts, Sheet, Use

UNKNOWN = "Survey.%unknown"  # the global name of what an unknown variable stands for


def given_up(span: Span) -> hir.Primitive:
    return hir.Primitive(span, "broken")


class NotingNames(Names):
    def __init__(
        self,
        scope: Scope,
        table: Table,
        importable: Mapping[str, Scope],
        sheet: Sheet,
        doubts: Doubts,
    ) -> None:
        super().__init__(scope, table, importable)
        self.sheet, self.doubts = sheet, doubts
        self.inside: tuple[r.Variable, ...] = ()

    def fail(self, error: CompileError | None) -> None:
        """Only a top-level definition's first error counts."""
        if error and self.inside[0] not in self.sheet.failed:
            self.doubts.report(error.diagnostic)
        self.sheet.failed.add(self.inside[0])
        self.sheet.is_resolved = False

    def bind(self, variable: r.Variable) -> r.Variable:
        if variable.span and not variable.is_global:
            outer, value = self._locals.get(variable.name), self.scope.values.get(variable.name)
            outer = outer or (self._globals.get(value.name) if isinstance(value, Global) else None)
            self.sheet.binders.append(Binder(variable, outer.span if outer else None, self.inside))
        return super().bind(variable)

    def meaning(self, name: s.Name) -> Meaning:
        if not self.inside:
            return super().meaning(name)
        meaning: Meaning
        if self._is_known(name) or not is_variable(name):
            meaning = super().meaning(name)
        else:
            meaning = self._global(Global(UNKNOWN))
            if not (self.doubts.may_exist(name.text) or self.inside[0] in self.sheet.failed):
                try:
                    super().meaning(name)
                except CompileError as error:
                    self.fail(error)
        if isinstance(meaning, r.Variable):
            self.sheet.uses.append(Use(name, meaning, (*self._locals.values(),), self.inside))
        return meaning

    def _is_known(self, name: s.Name) -> bool:
        value = self.scope.values.get(name.text)
        return name.text in self._locals or not (value is None or isinstance(value, Ambiguous))

    def fixity(self, operator: s.Name) -> s.Fixity:
        """Without it, nothing more can be said of the definition."""
        if self.inside and is_variable(operator) and not self._is_known(operator):
            self.meaning(operator)
            self.fail(None)
            return s.Fixity()
        if self.inside and split_qualifier(operator.text)[1] in self.doubts.fixities:
            self.fail(None)
        return super().fixity(operator)


class RecoveringResolver(Resolver):
    def __init__(self, names: NotingNames) -> None:
        super().__init__(names)
        self._noting = names

    def _definition(self, draft: Draft, variable: r.Variable) -> r.Definition:
        names, sheet = self._noting, self._noting.sheet
        outside, names.inside = names.inside, (*names.inside, variable)
        sheet.drafts[variable] = draft
        try:
            resolve = self._top_level if variable.is_global else super()._definition
            sheet.definitions[variable] = resolve(draft, variable)
        finally:
            names.inside = outside
        return sheet.definitions[variable]

    def _top_level(self, draft: Draft, variable: r.Variable) -> r.Definition:
        names, warned = self._noting, len(self.warnings)
        if variable.written in names.sheet.broken and not draft.given:
            names.fail(None)
        try:
            definition = super()._definition(draft, variable)
        except CompileError as error:
            names.fail(error)
            names.sheet.given_up.add(variable)
            names.type_variables, self._depth = frozenset(), 0
            span, signature = draft.name.span, draft.given
            with suppress(CompileError):
                signature = names.signature(draft.scheme) if draft.scheme else signature
            comment, is_method = comment_above(draft.start), bool(draft.given)
            definition = r.Definition(
                span, variable, signature, given_up(span), comment=comment, is_method=is_method
            )
        if variable in names.sheet.failed:
            del self.warnings[warned:]
        return definition
