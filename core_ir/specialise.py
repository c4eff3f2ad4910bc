"""HIR to Core, by running the program at compile time on values that are graphs.

Gone afterwards: functions, polymorphism, classes, tuples, records, patterns and recursion. Each
call is inlined, and an argument that is used twice is one node used twice.

    sumSquares = sum . map (^ 2)

    ys = build i < n: xs[i] * xs[i];  reduce (+) 0, j < n: ys[j]
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from typing import assert_never

import numpy as np

from ..frontend import hir, types
from ..frontend.types import Type, TypeVar
from ..lang import numbers
from ..lang.diagnostics import compile_error
from ..lang.source import Span
from . import builtins, forms, methods, signatures
from .context import Site, Use
from .environment import Definition, Environment
from .limits import MAX_NODES, too_large
from .matching import Matcher
from .nodes import ForeignCall, Node, Table
from .recursion import Recursion
from .values import (
    UNIT,
    Closure,
    Lazy,
    Product,
    Repeated,
    Text,
    Thunk,
    Value,
    apply,
    choose,
    fields,
    force,
    forcing,
    guard,
    scalar,
)

_NODES_IN_A_CALL = 3  # at least: the function, an argument and the application
_MODULE_PREFIX = re.compile(r"^([A-Z][\w']*\.)+(?=.)")


class Specialiser(Matcher):
    def __init__(self, program: hir.Program) -> None:
        super().__init__(program)
        self.top = self.scope
        self.calls = 0
        self.globals: dict[tuple[str, Site | None], Definition] = {}

    def evaluate(self, expr: hir.Expr, env: Environment) -> Value:
        match expr:
            case hir.Var():
                return force(self.variable(expr, env))
            case hir.Apply(span, function, arguments):
                self.calls += 1
                if self.calls > MAX_NODES // _NODES_IN_A_CALL:
                    raise too_large(env.place(span))
                return apply(self.evaluate(function, env), *[self.lazy(a, env) for a in arguments])
            case hir.Literal(span, value, type_):
                return methods.number(self.use(env, span, "literal"), value, env.close(type_))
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
            case hir.Product(_, parts):
                return (
                    Product(tuple([self.evaluate(part, env) for part in parts])) if parts else UNIT
                )
            case hir.Field(span, product, position):
                return fields(self.evaluate(product, env), env.place(span))[position]
            case hir.WithFields(span, product, changes):
                changed = list(fields(self.evaluate(product, env), env.place(span)))
                for position, value_ in changes:
                    changed[position] = self.evaluate(value_, env)
                return Product(tuple(changed))
            case hir.ArrayLiteral(span, items, element):
                if table := _table(items, env.close(element)):
                    return table
                use = self.use(env, span, "literal")
                return forms.literal(
                    use, [self.evaluate(item, env) for item in items], env.close(element)
                )
            case hir.Comprehension():
                return self.comprehension(expr, expr.qualifiers, env)
            case hir.Stretch(span, operand, axes):
                stretched = self.evaluate(operand, env)
                for _ in range(axes):
                    stretched = Repeated(stretched, self.use(env, span, "broadcast").origin())
                return stretched
            case hir.Sized(span, operand, sizes):
                return signatures.conform(
                    self.use(env, span, "::"), self.evaluate(operand, env), sizes
                )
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
        found = env.find(var.name) or self.global_(var.name, env.site or _site(var.name, var.span))
        if isinstance(found, Definition):
            return found.at(tuple([env.close(t) for t in var.types]), env.place(var.span))
        return found

    # Definitions

    def global_(self, name: str, site: Site) -> Definition:
        """The library is specialised for each of the user's calls, so that errors point there."""
        group = self.program.groups[name]
        blamed = site if group.bindings[0].span.source.is_library else None
        if (name, blamed) not in self.globals:
            scope, demand = (self.scope, self.demand) if blamed else (self.top, None)
            with self.within(scope, demand):
                for defined, definition in self.define(group, Environment(site=blamed)):
                    self.globals[defined, blamed] = definition
        return self.globals[name, blamed]

    def library(self, name: str, type_: Type, site: Site) -> Value:
        binding = next(b for b in self.program.groups[name].bindings if b.name == name)
        found: dict[TypeVar, Type] = {}
        _match_type(binding.type, type_, found)
        return force(
            self.global_(name, site).at(tuple(found[v] for v in binding.variables), site.span)
        )

    def declare(
        self, declarations: hir.Declarations, env: Environment
    ) -> tuple[Environment, list[Node]]:
        effects = []
        for group in declarations.groups:
            defined = self.define(group, env)
            env = env.extend(defined)
            for binding, (_, definition) in zip(group.bindings, defined, strict=True):
                if binding.is_strict and not binding.variables:
                    effects += forcing(force(definition.at((), binding.span)))
        return env, effects

    def define(self, group: hir.Group, env: Environment) -> list[tuple[str, Definition]]:
        scope, demand = self.scope, self.demand

        def definition(binding: hir.Binding) -> Definition:
            def instance(closed: tuple[Type, ...], _: Span) -> Thunk:
                with self.within(scope, demand):
                    return self.delay(lambda: self.instance(group, binding, closed, env))

            return Definition(instance, is_shared=True)

        return [(binding.name, definition(binding)) for binding in group.bindings]

    def instance(
        self, group: hir.Group, binding: hir.Binding, closed: tuple[Type, ...], env: Environment
    ) -> Value:
        inner = env.with_types(binding.variables, closed)
        use = Use(self, env.site or _site(binding.name, binding.span), inner.close(binding.type))
        value: Value
        match binding.body:
            case hir.Primitive(_, name):
                value = builtins.primitive(use, name)
            case hir.Foreign(_, symbol):
                value = _foreign(use, symbol)
            case _ if group.is_recursive:
                body = self.loop_body(group, env)
                value = Closure(
                    _arity(binding, use.type),
                    lambda given: Recursion(use, body).enter((binding, closed), given),
                )
            case body_:
                value = self.evaluate(body_, inner)
        return signatures.conform(use, value, binding.sizes)

    def loop_body(
        self, group: hir.Group, env: Environment
    ) -> Callable[[Recursion, Hashable], Value]:
        """The functions of a recursive group, in which the group's names are jumps."""

        def body(loop: Recursion, key: Hashable) -> Value:
            def jump(binding: hir.Binding) -> Definition:
                def at(closed: tuple[Type, ...], span: Span) -> Value:
                    type_ = env.with_types(binding.variables, closed).close(binding.type)
                    return loop.jump((binding, closed), _arity(binding, type_), span)

                return Definition(at, is_shared=False)

            assert isinstance(key, tuple)
            binding, closed = key
            inner = env.extend((member.name, jump(member)) for member in group.bindings)
            return self.evaluate(binding.body, inner.with_types(binding.variables, closed))

        return body


def _site(name: str, span: Span) -> Site:
    return Site(_MODULE_PREFIX.sub("", name), span)


def _arity(binding: hir.Binding, type_: Type) -> int:
    arity = len(types.uncurry(type_)[0])
    if not arity:
        name = _site(binding.name, binding.span).name
        message = f"`{name}` is defined in terms of itself, and is not a function"
        hint = "Arr has no recursive values: rename the new value, or use `iterate` or `scanl`"
        raise compile_error("Unsupported", message, binding.span, hint)
    return arity


def _table(items: Sequence[hir.Expr], element: Type) -> Table | None:
    """A literal of plain numbers may be very long, so it makes no node for each."""
    if not isinstance(element, types.Scalar):
        return None
    bits = []
    for item in items:
        match item:
            case hir.Literal(_, value):
                number = numbers.convert(value, element.dtype)
            case hir.Apply(_, hir.Var(_, "Arr.Base.negate", True), (hir.Literal(_, value),)):
                number = -numbers.convert(value, element.dtype)
            case _:
                return None
        bits.append(numbers.to_bits(number, element.dtype))
    return Table(np.array(bits, f"u{element.dtype.bytes}"), element.dtype)


def _foreign(use: Use, symbol: str) -> Value:
    def call(arguments: Sequence[Lazy]) -> Value:
        assert isinstance(use.result, types.Scalar)
        return ForeignCall(symbol, tuple(scalar(a, use.span) for a in arguments), use.result.dtype)

    return Closure(len(use.arguments), call) if use.arguments else call([])


def _match_type(general: Type, closed: Type, found: dict[TypeVar, Type]) -> None:
    match general, closed:
        case TypeVar(), _:
            found[general] = closed
        case (types.Array(a), types.Array(b)) | (types.Complex(a), types.Complex(b)):
            _match_type(a, b, found)
        case types.Function(a, x), types.Function(b, y):
            _match_type(a, b, found)
            _match_type(x, y, found)
