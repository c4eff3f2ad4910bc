"""Functions whose derivatives are declared: by `customJvp`, or by the library."""

from collections.abc import Callable, Sequence
from functools import partial

from ....lang.dtypes import DType
from ....lang.origin import Role
from ....lang.source import Span
from ...nodes import Custom, Node, Stop, constant
from ...simplify import arrays, build, loops
from ..base import combinators
from ..base.boundary import function_type
from ..base.context import CallSite
from ..base.shaping import settle
from ..base.values import (
    Closure,
    Lazy,
    Product,
    Stream,
    Value,
    apply,
    contents,
    fields,
    force,
    refill,
    scalar,
    strict,
)

Rule = Callable[[Value, Value, Value], Value]  # from the argument, the result and a step


def stopped(value: Value, span: Span) -> Value:
    return refill(value, (Stop(x) if x.dtype.is_float else x for x in contents(value, span)))


def in_shape_of(site: CallSite, like: Node, change: Node, dtype: DType) -> Node:
    """A change of `like`, checked to have its shape, as another type of float."""
    return _last_as(site, dtype, like, change)


def as_type(site: CallSite, x: Node, dtype: DType) -> Node:
    return x if x.dtype is dtype else _last_as(site, dtype, x)


def _last_as(site: CallSite, dtype: DType, *inputs: Node) -> Node:
    last = strict(len(inputs), lambda *xs: build.op("convert", xs[-1], to=dtype))
    return scalar(combinators.lift(site, inputs[0].rank, last, inputs, Role.Other), site.span)


def with_rule(
    site: CallSite, function: Callable[[Value], Value], rule: Rule, x: Value, is_closed: bool
) -> Value:
    """The rule may be differentiated in turn, so it has rules of its own, which are less deep.

    A function that `is_closed` depends on no variable but through its argument.
    """
    evaluator, span = site.evaluator, site.span
    depth = evaluator.scope.rules
    if not depth or isinstance(x, Stream):
        return function(x)
    parts = contents(x, span)
    inputs = tuple(part for part in parts if part.dtype.is_float and constant(part) is None)
    if not inputs:
        return function(x)
    value = evaluator.with_rules(None if is_closed else depth, lambda: function(stopped(x, span)))
    results, result = contents(value, span), value
    for level in range(depth):
        steps = tuple(map(loops.state_for, inputs))
        supply = iter(steps)
        step = refill(x, (next(supply) if p in inputs else _nothing(site, p) for p in parts))
        change = evaluator.with_rules(level, partial(rule, x, result, step))
        marked = (
            Custom(y, inputs, steps, dy if is_closed else in_shape_of(site, Stop(y), dy, y.dtype))
            if y.dtype.is_float
            else y
            for y, dy in zip(results, contents(settle(change, value), span), strict=True)
        )
        result = refill(value, marked)
    return result


def _nothing(site: CallSite, like: Node) -> Node:
    blank = strict(1, lambda _: arrays.empty(like.dtype, 0))
    return scalar(combinators.lift(site, like.rank, blank, [like], Role.Other), site.span)


def with_library_rule(site: CallSite, function: Value, *names: str) -> Value:
    """With the rule of the first of these names that has one in `Arr.Derivatives`."""
    groups = site.evaluator.program.groups
    found = (f"Arr.Derivatives.{name}Rule" for name in names)
    if not (name := next((name for name in found if name in groups), None)):
        return function
    type_ = function_type(*site.arguments, site.result, site.type)

    def rule(x: Value, y: Value, step: Value) -> Value:
        declared = site.evaluator.library(name, type_, site.mention)
        return apply(declared, *fields(x, site.span), y, *fields(step, site.span))

    def call(arguments: Sequence[Lazy]) -> Value:
        if not site.evaluator.scope.rules:
            return apply(function, *arguments)
        x = Product(tuple(map(force, arguments)))
        return with_rule(site, lambda own: apply(function, *fields(own, site.span)), rule, x, True)

    return Closure(len(site.arguments), call)
