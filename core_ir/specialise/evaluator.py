"""HIR to Core, by running the program at compile time on values that are graphs.

Gone afterwards: functions as values, polymorphism, classes, tuples, records and patterns. Each call
is inlined, but for recursive and very large ones, and an argument that is used twice is one node.

    sum . map (^ 2)    =>    ys = build i < n: xs[i] * xs[i]
                             reduce (+) 0, j < n: ys[j]
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import assert_never

from ...frontend import hir, types
from ...frontend.classes import Method
from ...frontend.limits import check_extent
from ...frontend.parse.lexer import split_qualifier
from ...frontend.types import Type
from ...lang.diagnostics import compile_error
from ...lang.origin import Calls, Demand, Scope
from ...lang.source import Span
from ..nodes import Node
from . import builtins, literals, signatures
from .base import combinators
from .base.branches import choose
from .base.context import CallSite, Mention, Suspended
from .base.limits import MAX_NODES, too_large
from .base.values import (
    UNIT,
    Closure,
    Lazy,
    Product,
    Repeated,
    Text,
    Thunk,
    Value,
    apply,
    fields,
    force,
    forcing,
    guard,
    scalar,
)
from .calls.large_functions import called
from .calls.recursion import Body, Mentions, Recursion
from .environment import Definition, Environment
from .foreign import c_function
from .library import array_literals, instances, methods
from .matching import Matcher
from .nan_checks import NanChecks

_NODES_IN_A_CALL = 3  # at least: the function, an argument and the application
_split_qualifier = lru_cache(maxsize=4096)(split_qualifier)  # asked at each use of a global


class Specialiser(Matcher):
    """The `large` functions are compiled once and called, where they can be."""

    def __init__(
        self, program: hir.Program, is_chunked: bool = False, large: Collection[hir.Binding] = ()
    ) -> None:
        super().__init__(program, is_chunked)
        self.large = large
        self.real_calls: dict[hir.Group, set[Span]] = {}
        self.top = self.scope
        self.applications = 0
        self.nan_checks: NanChecks | None = None
        self.globals: dict[tuple[hir.Group, Mention | None], dict[str, Definition]] = {}
        self.group = cache(program.groups.__getitem__)

    def evaluate(self, expr: hir.Expr, env: Environment) -> Value:
        if isinstance(expr, hir.Var):  # the two commonest, ahead of the slower `match`
            return force(self.variable(expr, env))
        if isinstance(expr, hir.Apply):
            self.applications += 1
            if self.applications > MAX_NODES // _NODES_IN_A_CALL:
                raise too_large(env.place(expr.span))
            function = self.evaluate(expr.function, env)
            arguments, outer = [self.lazy(argument, env) for argument in expr.arguments], self.calls
            if not env.mention:
                self.calls = Calls(expr.span, outer)
            result, self.calls = apply(function, *arguments), outer
            return result
        match expr:
            case hir.Literal(span, value, type_):
                closed = env.close(type_)
                literals.check_range(expr, closed)
                return methods.number(self.site(env, span, "literal"), value, closed)
            case hir.Lambda(_, names, body):
                return Closure(
                    len(names),
                    lambda given: self.evaluate(body, env.extend(zip(names, given, strict=True))),
                )
            case hir.If(span, condition, then, otherwise):
                span = env.place(span)
                holds = scalar(self.evaluate(condition, env), span)
                return choose(holds, self.lazy(then, env), self.lazy(otherwise, env), span)
            case hir.Let(_, declarations, body):
                inner, effects = self.declare(declarations, env)
                return guard(effects, self.evaluate(body, inner))
            case hir.Match():
                return self.match(expr, env)
            case hir.Product(_, ()):
                return UNIT
            case hir.Product(_, parts):
                return Product(tuple([self.evaluate(part, env) for part in parts]))
            case hir.Blank(span, type_):
                site = self.site(env, span, "constructor")
                return combinators.placeholder(site, env.close(type_), lambda node: node)
            case hir.Field(span, product, position):
                return fields(self.evaluate(product, env), env.place(span))[position]
            case hir.WithFields(span, product, changes):
                changed = list(fields(self.evaluate(product, env), env.place(span)))
                for position, change in changes:
                    changed[position] = self.evaluate(change, env)
                return Product(tuple(changed))
            case hir.ArrayLiteral(span, items, element):
                if table := literals.as_table(items, env.close(element)):
                    return table
                values = [self.evaluate(item, env) for item in items]
                return array_literals.literal(
                    self.site(env, span, "literal"), values, env.close(element)
                )
            case hir.Comprehension():
                return self.comprehension(expr, expr.qualifiers, env)
            case hir.Stretch(span, operand, axes):
                stretched = self.evaluate(operand, env)
                for _ in range(axes):
                    stretched = Repeated(stretched, self.site(env, span, "broadcast").origin())
                return stretched
            case hir.Sized(span, operand, sizes):
                site = self.site(env, span, "::")
                return signatures.conform(site, self.evaluate(operand, env), sizes)
            case hir.String(_, text):
                return Text(text)
            case hir.Primitive() | hir.Foreign():
                raise AssertionError("a foreign import is the whole body of its binding")
        assert_never(expr)

    def lazy(self, expr: hir.Expr, env: Environment) -> Lazy:
        if isinstance(expr, hir.Var) and not expr.is_global:
            return self.variable(expr, env)
        return self.delay(lambda: self.evaluate(expr, env))

    def variable(self, var: hir.Var, env: Environment) -> Lazy:
        found = env.find(var.name) or self.global_(
            var.name, env.mention or _site(var.name, var.span)
        )
        if not isinstance(found, Definition):
            return found
        closed, span = tuple([env.close(type_) for type_ in var.types]), env.place(var.span)
        if not env.mention:  # inference saw each definition's types, but not their composition
            for type_ in closed:
                if not isinstance(type_, types.Scalar):
                    check_extent(type_, span)
        if self.nan_checks and var.is_global and not env.mention:
            return self.nan_checks.around(var, closed, found.at(closed, span))
        return found.at(closed, span)

    # Definitions

    def global_(self, name: str, mention: Mention) -> Definition:
        """The library is specialised for each of the user's calls, so that errors point there."""
        group = self.group(name)
        blamed = mention if group.bindings[0].span.source.is_library else None
        found = self.globals.get((group, blamed))
        if found is None:
            scope, demand = (self.scope, self.demand) if blamed else (self.top, None)
            found = self.define(group, Environment((), {}, blamed), scope, demand, None)
            self.globals[group, blamed] = found
        return found[name]

    def library(self, name: str, type_: Type, mention: Mention) -> Value:
        closed = self._types_for(name, type_)
        return force(self.global_(name, mention).at(closed, mention.span))

    def _types_for(self, name: str, type_: Type) -> tuple[Type, ...]:
        binding = next(b for b in self.group(name).bindings if b.name == name)
        found = types.match(binding.type, type_)
        return tuple(found[variable] for variable in binding.variables)

    def declare(
        self, declarations: hir.Declarations, env: Environment
    ) -> tuple[Environment, list[Node]]:
        effects = []
        for group in declarations.groups:
            defined = self.define(group, env, self.scope, self.demand, self.calls)
            env = env.extend(defined.items())
            for binding in group.bindings:
                if binding.is_strict and not binding.variables:
                    effects += forcing(force(defined[binding.name].at((), binding.span)))
        return env, effects

    def define(
        self,
        group: hir.Group,
        env: Environment,
        scope: Scope,
        demand: Demand | None,
        calls: Calls | None,
    ) -> dict[str, Definition]:
        def instance(binding: hir.Binding, closed: tuple[Type, ...], _: Span) -> Thunk:
            return Suspended(
                self, lambda: self.instance(group, binding, closed, env), scope, demand, calls
            )

        return {b.name: Definition(partial(instance, b), is_shared=True) for b in group.bindings}

    def instance(
        self, group: hir.Group, binding: hir.Binding, closed: tuple[Type, ...], env: Environment
    ) -> Value:
        inner = env.with_types(binding.variables, closed)
        is_foreign = isinstance(binding.body, hir.Primitive | hir.Foreign)
        method = self.program.classes.methods.get(binding.name)
        if method and instances.is_built_in(self.program.classes, method, closed[0]):
            method = None
        if not (
            method or is_foreign or group.is_recursive or binding.sizes or binding in self.large
        ):
            return self.evaluate(binding.body, inner)
        site = CallSite(
            self, env.mention or _site(binding.name, binding.span), inner.close(binding.type)
        )
        value: Value
        match binding.body:
            case _ if method:
                value = instances.method_at(site, method, closed[0])
            case hir.Primitive(_, name):
                value = builtins.primitive(site, name)
            case hir.Foreign() as foreign:
                value = c_function(site, foreign, binding.sizes)
            case _ if group.is_recursive:
                body, real = self.group_body(group, env), self.real_calls.setdefault(group, set())
                value = Closure(
                    _arity(binding, site.type),
                    lambda given: Recursion(body, real).enter((binding, closed), site, given),
                )
            case _:
                value = self.evaluate(binding.body, inner)
                value = called(site, value) if binding in self.large else value
        return signatures.conform(site, value, binding.sizes)

    def group_body(self, group: hir.Group, env: Environment) -> Body:
        """The functions of a recursive group, in which `mentions` gives the group's own names."""

        def body(key: Hashable, mentions: Mentions) -> Value:
            def defined(binding: hir.Binding) -> Definition:
                def at(closed: tuple[Type, ...], span: Span) -> Value:
                    type_ = env.with_types(binding.variables, closed).close(binding.type)
                    _arity(binding, type_)
                    site = CallSite(self, env.mention or _site(binding.name, span), type_)
                    return mentions((binding, closed), site)

                return Definition(at, is_shared=False)

            assert isinstance(key, tuple)
            binding, closed = key
            members = {member.name: defined(member) for member in group.bindings}
            inner = env.extend([*members.items(), *self._methods_among(members, env)])
            return self.evaluate(binding.body, inner.with_types(binding.variables, closed))

        return body

    def _methods_among(
        self, members: Mapping[str, Definition], env: Environment
    ) -> Iterator[tuple[str, Definition]]:
        """The methods that may lead back into a recursive group, as its own names do."""

        def at(method: Method, closed: tuple[Type, ...], span: Span) -> Lazy:
            name = instances.definition(self.program, method, closed[0])
            if not name or name not in members:
                return self.global_(method.name, env.mention or _site(method.name, span)).at(
                    closed, span
                )
            (own,) = self.group(method.name).bindings
            type_ = types.substitute(own.type, dict(zip(own.variables, closed, strict=True)))
            return members[name].at(self._types_for(name, type_), span)

        if any(name in members for _, names in self.program.classes.users for name in names):
            for name, method in self.program.classes.methods.items():
                yield name, Definition(partial(at, method), is_shared=False)


def _site(name: str, span: Span) -> Mention:
    return Mention(_split_qualifier(name)[1], span)


def _arity(binding: hir.Binding, type_: Type) -> int:
    arity = len(types.uncurry(type_)[0])
    if not arity:
        name = _site(binding.name, binding.span).name
        message = f"`{name}` is defined in terms of itself, and is not a function"
        hint = "Arr has no recursive values: rename the new value, or use `iterate` or `scanl`"
        raise compile_error("Unsupported", message, binding.span, hint)
    return arity
