"""The HIR verifier. A failure is a `CompilerBug`, never the user's mistake.

It checks that every name and type variable is in scope, that each use instantiates exactly its
binding's variables, that clauses have a pattern for each value, and that a group which is not
marked recursive is not. Only the tests and the fuzzer run it.
"""

from collections import ChainMap
from collections.abc import Iterable
from typing import assert_never

from ..lang.diagnostics import CompilerBug
from ..lang.source import Span
from . import hir
from .types import Type, TypeVar, parts


def verify(program: hir.Program, names: Iterable[str] | None = None) -> None:
    """Verify the groups of these global names, by default the program's own, and all they reach."""
    unvisited = list(names) if names is not None else [binding.name for binding in program.own]
    visited = set()
    while unvisited:
        group = program.groups[unvisited.pop()]
        if group not in visited:
            visited.add(group)
            verifier = _Verifier(program)
            for binding in group.bindings:
                verifier.binding(binding, ChainMap())
            if not group.is_recursive and group.bindings[0].name in verifier.globals_used:
                raise _bug(group.bindings[0].span, "a recursive group is not marked as one")
            unvisited += verifier.globals_used


def _bug(span: Span, message: str) -> CompilerBug:
    return CompilerBug(f"{span}: invalid HIR: {message}")


_Scope = ChainMap[str, int]  # local names, with how many type arguments each takes


class _Verifier:
    def __init__(self, program: hir.Program) -> None:
        self._program = program
        self._quantified: set[TypeVar] = set()
        self.globals_used: set[str] = set()

    def binding(self, binding: hir.Binding, scope: _Scope) -> None:
        if not self._quantified.isdisjoint(binding.variables):
            raise _bug(binding.span, f"`{binding.name}` quantifies an enclosing variable again")
        self._quantified.update(binding.variables)
        constrained = [type_ for constraint in binding.constraints for type_ in constraint.types]
        self._types([binding.type, *constrained], binding.span)
        if not isinstance(binding.body, hir.Primitive | hir.Foreign):
            self._expression(binding.body, scope)
        self._quantified.difference_update(binding.variables)

    def _types(self, types: Iterable[Type], span: Span) -> None:
        for type_ in types:
            if isinstance(type_, TypeVar) and type_ not in self._quantified:
                raise _bug(span, f"nothing quantifies the type variable `{type_.name}`")
            self._types(parts(type_), span)

    def _use(self, use: hir.Var, scope: _Scope) -> None:
        if use.name not in (self._program.groups if use.is_global else scope):
            raise _bug(use.span, f"`{use.name}` is not in scope")
        if use.is_global:
            self.globals_used.add(use.name)
            bindings = self._program.groups[use.name].bindings
            arity = next(len(binding.variables) for binding in bindings if binding.name == use.name)
        else:
            arity = scope[use.name]
        if len(use.types) != arity:
            raise _bug(use.span, f"`{use.name}` takes {arity} types, but has {len(use.types)}")
        self._types(use.types, use.span)

    def _expression(self, e: hir.Expr, scope: _Scope) -> None:
        inner: Iterable[hir.Expr] = ()
        match e:
            case hir.Var():
                self._use(e, scope)
            case hir.Literal(span, _, type_) | hir.Blank(span, type_):
                self._types([type_], span)
            case hir.String():
                pass
            case hir.Apply(_, function, arguments):
                inner = function, *arguments
            case hir.Lambda(_, parameters, body):
                inner, scope = [body], scope.new_child(dict.fromkeys(parameters, 0))
            case hir.Let(_, declarations, body):
                inner, scope = [body], scope.new_child()
                self._qualifiers([declarations], scope)
            case hir.If(_, condition, then, otherwise):
                inner = condition, then, otherwise
            case hir.Match(span, inner, clauses):
                for clause in clauses:
                    if len(clause.patterns) != len(e.values):
                        raise _bug(span, "a clause does not have one pattern for each value")
                    self._clause(clause, scope.new_child())
            case hir.Product(_, fields):
                inner = fields
            case hir.Field(_, value) | hir.Stretch(_, value) | hir.Sized(_, value):
                inner = [value]
            case hir.WithFields(_, product, changes):
                inner = product, *(value for _, value in changes)
            case hir.ArrayLiteral(span, inner, element):
                self._types([element], span)
            case hir.Comprehension(_, result, qualifiers):
                inner, scope = [result], scope.new_child()
                self._qualifiers(qualifiers, scope)
            case hir.Primitive(span) | hir.Foreign(span):
                raise _bug(span, "a foreign import is not the whole body of a binding")
            case _:
                assert_never(e)
        for part in inner:
            self._expression(part, scope)

    def _clause(self, clause: hir.Clause, scope: _Scope) -> None:
        for pattern in clause.patterns:
            self._pattern(pattern, scope)
        self._qualifiers([clause.where], scope)
        for guards, result in clause.bodies:
            guarded = scope.new_child()
            self._qualifiers(guards, guarded)
            self._expression(result, guarded)

    def _qualifiers(self, qualifiers: Iterable[hir.Qualifier], scope: _Scope) -> None:
        """Verify `qualifiers`, and add what they bind to `scope`."""
        for qualifier in qualifiers:
            match qualifier:
                case hir.Condition(test):
                    self._expression(test, scope)
                case hir.PatternGuard(pattern, value) | hir.Generator(pattern, value):
                    self._expression(value, scope)
                    self._pattern(pattern, scope)
                case hir.Declarations(groups):
                    for group in groups:
                        bound = {b.name: len(b.variables) for b in group.bindings}
                        inside = scope.new_child(bound) if group.is_recursive else scope
                        for binding in group.bindings:
                            self.binding(binding, inside)
                        scope.update(bound)
                case _:
                    assert_never(qualifier)

    def _pattern(self, pattern: hir.Pattern | None, scope: _Scope) -> None:
        inner: Iterable[hir.Pattern | None] = ()
        match pattern:
            case hir.Named(name, rest):
                inner, scope[name] = [rest], 0
            case hir.Bang(rest) | hir.Lazy(rest):
                inner = [rest]
            case hir.Equals(test):
                self._expression(test, scope)
            case hir.Fields(fields):
                inner = fields
            case hir.Elements(first, others):
                inner = *first, others
        for part in inner:
            self._pattern(part, scope)
