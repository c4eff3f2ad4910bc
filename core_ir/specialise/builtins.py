"""What the library's `foreign import prim` declarations mean.

Those for control, scalars and making arrays are here, and the others in `folds.py`
and `axes.py`. A name that none of them declares is a class method.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...frontend import types
from ...lang import numbers
from ...lang.dtypes import BOOL
from ...lang.origin import Demand, Role
from ...lang.signature import Failure
from ..nodes import After, Node, Project, Select, Stack, Update, constant
from ..simplify import arrays, build, counting
from . import axes, combinators, folds, methods
from .builtin_table import Table
from .context import Suspended, Use
from .shaping import settle
from .values import (
    Closure,
    Endless,
    Lazy,
    Product,
    Text,
    Value,
    apply,
    element,
    fields,
    force,
    forcing,
    guard,
    leaves,
    length,
    refill,
    scalar,
    strict,
    transform,
)

builtin = Table()


def primitive(use: Use, name: str) -> Value:
    for table in builtin, folds.builtin, axes.builtin:
        if name in table.entries:
            return table.entries[name](use)
    return methods.method(use, name)


# Control


@builtin("require", 4)
def _require(use: Use, condition: Value, message: Text, shown: Value, value: Value) -> Value:
    values = axes.entries(use, shown)
    check = build.check(scalar(condition, use.span), use.failure(message.text), *values)
    return guard([check], value)


@builtin("error", 1)
def _error(use: Use, message: Text) -> Value:
    failed = build.check(build.FALSE, Failure("ErrorCall", (message.text,), use.span))
    assert isinstance(use.type, types.Function)
    return combinators.placeholder(use, use.type.result, lambda node: build.after([failed], node))


@builtin("seq", 2)
def _seq(use: Use, first: Value, second: Value) -> Value:
    return guard(forcing(first), second)


@builtin("materialize", 1)
def _materialize(use: Use, value: Value) -> Value:
    def copy(leaf: Node) -> Node:
        if not leaf.rank:
            return leaf
        row = strict(
            1, lambda row: combinators.lift(use, leaf.rank - 1, strict(1, lambda x: x), [row])
        )
        return scalar(combinators.zip_with(use, row, [leaf], Role.Materialize), use.span)

    return transform(copy, value)


@builtin("fused", 1, is_lazy=True)
def _fused(use: Use, argument: Lazy) -> Value:
    demand = Demand(use.span, use.machine.scope, use.machine.demand)
    if isinstance(argument, Suspended) and argument.value is None:
        argument.demand = demand
    return _demanded(use, demand, force(argument))


def _demanded(use: Use, demand: Demand, value: Value) -> Value:
    """Notes which arrays are the value of `fused`: of a function, at each call."""

    def note(node: Node) -> Node:
        match node:
            case After(_, inner):
                note(inner)
            case Select(_, then, otherwise) if node.rank:
                note(then), note(otherwise)
            case Project(loop) if node.rank:
                demand.results.add(loop.origin)
            case Stack(origin=origin):
                demand.results.add(origin)
            case Update(array, origin=origin):
                demand.results.add(origin)
                note(array)
        return node

    if not isinstance(value, Closure):
        return transform(note, value)

    def call(arguments: Sequence[Lazy]) -> Value:
        here = replace(demand, scope=use.machine.scope, results=set())
        with use.machine.within(here.scope, here):
            return _demanded(use, here, value.call(arguments))

    return Closure(value.arity, call)


# Scalars


@builtin("convert")
def _convert(use: Use, x: Value) -> Value:
    if use.arguments[0] == use.result and isinstance(use.result, types.Complex):
        return x
    return methods.number(use, scalar(x, use.span), use.result)


@builtin("bitcast")
def _bitcast(use: Use, x: Value) -> Value:
    assert isinstance(use.result, types.Scalar)
    return build.op("bitcast", scalar(x, use.span), to=use.result.dtype)


@builtin("width")
def _width(use: Use, x: Value) -> Value:
    return build.const(numbers.width(scalar(x, use.span).dtype))


@builtin("digits")
def _digits(use: Use, x: Value) -> Value:
    return build.const(numbers.FORMATS[scalar(x, use.span).dtype][0])


@builtin("rarely", 1)
def _rarely(use: Use, value: Value) -> Value:
    return refill(value, map(build.rarely, leaves(value, use.span)))


@builtin("isNarrow")
def _is_narrow(use: Use, x: Value) -> Value:
    return build.const(isinstance(x, Node) and not x.rank and x.dtype.is_narrow_float, BOOL)


@builtin("unrollPower")
def _unroll_power(use: Use, multiply: Value, base: Value, exponent: Node, general: Value) -> Value:
    known = constant(exponent)
    if not known:
        return settle(apply(general, exponent), base)
    return guard([exponent], methods.power(multiply, base, int(known)))


# Arrays


@builtin("addSizes")
def _add_sizes(use: Use, a: Node, b: Node) -> Value:
    return counting.plus(a, b, use.span)


@builtin("multiplySizes")
def _multiply_sizes(use: Use, a: Node, b: Node) -> Value:
    return counting.times(a, b, use.span)


@builtin("length")
def _length(use: Use, xs: Value) -> Value:
    return length(xs, use.span)


@builtin("columns")
def _columns(use: Use, xs: Value) -> Value:
    return axes.size_of(use, xs, 1)


@builtin("at", 2)
def _at(use: Use, xs: Value, i: Value) -> Value:
    return element(xs, scalar(i, use.span), use.span)


@builtin("replace")
def _replace(use: Use, i: Node, new: Value, xs: Value) -> Value:
    new = settle(new, element(xs, i, use.span))
    pairs = zip(leaves(xs, use.span), leaves(new, use.span), strict=True)
    return refill(xs, [arrays.update(array, (i,), value, use.origin()) for array, value in pairs])


@builtin("relabel")
def _relabel(use: Use, xs: Value) -> Value:
    return Product(fields(xs, use.span))


builtin("blankRow")(combinators.blank_row)


@builtin("build")
def _build(use: Use, size: Value, item: Value) -> Value:
    return combinators.generate(use, scalar(size, use.span), lambda i: apply(item, i))


@builtin("map")
def _map(use: Use, function: Value, *inputs: Value) -> Value:
    return combinators.zip_with(use, function, inputs)


@builtin("collect")
def _collect(use: Use, function: Value, xs: Value) -> Value:
    def item(i: Node) -> Value:
        return apply(function, element(xs, i, use.span))

    return combinators.expand(use, length(xs, use.span), item, spread=False)


@builtin("concatMap")
def _concat_map(use: Use, function: Value, xs: Value) -> Value:
    def row(i: Node) -> Value:
        return Product((build.TRUE, apply(function, element(xs, i, use.span))))

    return combinators.expand(use, length(xs, use.span), row, spread=True)


@builtin("endless")
def _endless(use: Use, *parts: Value) -> Value:
    return Endless(Product(parts), use.span)


@builtin("whetherEndless", 3)
def _whether_endless(use: Use, xs: Value, if_endless: Value, if_finite: Value) -> Value:
    return apply(if_endless, *xs.parts.fields) if isinstance(xs, Endless) else apply(if_finite, xs)
