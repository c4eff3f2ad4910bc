"""What the library's `foreign import prim` declarations mean.

Those for control, scalars and making arrays are here, and the others in the modules of `_OTHERS`.
A name that none of them declares is a class method.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...frontend import types
from ...lang import numbers
from ...lang.dtypes import BOOL, INT, DType
from ...lang.origin import Demand, Role
from ..nodes import After, ArrayLiteral, Change, Const, Node, Project, Select, constant
from ..simplify import arrays, build, counting
from .base import combinators, comparisons, products
from .base.boundary import components, element_of, flat_types, function_type, unwrap
from .base.builtin_table import Table
from .base.context import CallSite, Suspended
from .base.shaping import settle
from .base.values import (
    Closure,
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
from .calls import library_calls
from .library import (
    axes,
    derivatives,
    folds,
    lists,
    messages,
    methods,
    scans,
    sort_keys,
    survivors,
    unrolling,
)
from .library.rules import with_library_rule

builtin = Table()

_OTHERS = (
    lists, messages, folds, scans, survivors, sort_keys, axes, derivatives, library_calls, unrolling
)  # fmt: skip
_TOTALS = frozenset({"sum", "wrappingSum", "cumsum", "product", "dot", "mean"})  # field by field
_FAMILIES = {types.Scalar: "Real", types.Complex: "Complex", types.Array: "Rows"}


def primitive(site: CallSite, name: str) -> Value:
    if name in _TOTALS:
        return products.by_fields(site, partial(_total, name))
    for table in builtin, *(module.builtin for module in _OTHERS):
        if name in table.entries:
            return table.entries[name](site)
    return methods.method(site, name)


def _total(name: str, site: CallSite) -> Value:
    """`Half` is too narrow for the count that the derivative of a mean divides by."""
    _, element = unwrap(site.result)
    if site.evaluator.program.classes.declared("Num", element):
        return site.evaluator.library(f"Arr.Numbers.{name}Declared", site.type, site.mention)
    total = folds.builtin.entries[name](site)
    is_narrow = isinstance(element, types.Scalar) and element.dtype.is_narrow_float
    if is_narrow and name == "mean":
        return total
    if not flat_types(site.result)[0].dtype.is_float:
        return total
    return with_library_rule(site, total, name + _FAMILIES[type(site.result)], name)


# Control


@builtin("require", 4)
def _require(site: CallSite, condition: Value, message: Text, shown: Value, value: Value) -> Value:
    values = axes.entries(site, shown)
    check = build.check(scalar(condition, site.span), site.failure(message.text), *values)
    return guard([check], value)


@builtin("seq", 2)
def _seq(site: CallSite, first: Value, second: Value) -> Value:
    return guard(forcing(first), second)


@builtin("strictly", 2)
def _strictly(site: CallSite, first: Value, second: Value) -> Value:
    return guard(leaves(first, site.span), second)


@builtin("materialize", 1)
def _materialize(site: CallSite, value: Value) -> Value:
    def copy(leaf: Node) -> Node:
        if not leaf.rank:
            return leaf
        row = strict(
            1, lambda row: combinators.lift(site, leaf.rank - 1, strict(1, lambda x: x), [row])
        )
        return scalar(combinators.zip_with(site, row, [leaf], Role.Materialize), site.span)

    return transform(copy, value)


@builtin("stored", 1)
def _stored(site: CallSite, value: Value) -> Value:
    with site.evaluator.within(site.evaluator.scope, None):
        return _materialize(site, value)


@builtin("fused", 1, is_lazy=True)
def _fused(site: CallSite, argument: Lazy) -> Value:
    demand = Demand(site.span, site.evaluator.scope, site.evaluator.demand)
    if isinstance(argument, Suspended) and argument.value is None:
        argument.demand = demand
    return _demanded(site, demand, force(argument))


def _demanded(site: CallSite, demand: Demand, value: Value) -> Value:
    """Notes which arrays are the value of `fused`: of a function, at each call."""

    def note(node: Node) -> Node:
        match node:
            case After(_, inner):
                note(inner)
            case Select(_, then, otherwise) if node.rank:
                note(then), note(otherwise)
            case Project(loop) if node.rank:
                demand.results.add(loop.origin)
            case ArrayLiteral(origin=origin):
                demand.results.add(origin)
            case Change(array=array, origin=origin):
                demand.results.add(origin)
                note(array)
        return node

    if not isinstance(value, Closure):
        return transform(note, value)

    def call(arguments: Sequence[Lazy]) -> Value:
        here = replace(demand, scope=site.evaluator.scope, results=set())
        with site.evaluator.within(here.scope, here):
            return _demanded(site, here, value.call(arguments))

    return Closure(value.arity, call)


# Scalars


@builtin("convert")
def _convert(site: CallSite, x: Value) -> Value:
    if site.arguments[0] == site.result and components(site.result):
        return x
    return methods.number(site, methods.as_scalar(site, x, site.arguments[0]), site.result)


@builtin("bitcast")
def _bitcast(site: CallSite, x: Value) -> Value:
    assert isinstance(site.result, types.Scalar)
    return build.op("bitcast", scalar(x, site.span), to=site.result.dtype)


@builtin("width")
def _width(site: CallSite, x: Value) -> Value:
    return build.const(numbers.width(scalar(x, site.span).dtype))


@builtin("digits")
def _digits(site: CallSite, x: Value) -> Value:
    return build.const(numbers.FORMATS[scalar(x, site.span).dtype][0])


@builtin("rarely", 1)
def _rarely(site: CallSite, value: Value) -> Value:
    return refill(value, map(build.rarely, leaves(value, site.span)))


@builtin("hasLimits")
def _has_limits(site: CallSite, _: Value) -> Value:
    table, element = site.evaluator.program.classes, element_of(site.arguments[0])
    return build.const(comparisons.has_limits(table, element), BOOL)


@builtin("numberKind")
def _number_kind(site: CallSite, _: Value) -> Value:
    table, element = site.evaluator.program.classes, element_of(site.arguments[0])
    if not comparisons.has_limits(table, element) or len(parts := flat_types(element)) != 1:
        return build.const(0)
    return build.const(3 if parts[0].dtype.is_float else 2 if parts[0].dtype is DType.Word64 else 1)


@builtin("fieldKeys", 1)
def _field_keys(site: CallSite, x: Value) -> Value:
    def key(number: Node) -> Node:
        own = function_type(types.Scalar(number.dtype), types.Scalar(INT))
        key_of = site.evaluator.library("Arr.Keys.numberKey", own, site.mention)
        return scalar(apply(key_of, number), site.span)

    if not _is_tuple_of_numbers(site.arguments[0]):
        return arrays.empty(INT, 1)
    return arrays.stack([*map(key, leaves(x, site.span))], site.origin())


def _is_tuple_of_numbers(type_: types.Type) -> bool:
    parts = type_.fields if isinstance(type_, types.Tuple) else ()
    return bool(parts) and all(
        isinstance(x, types.Scalar) or _is_tuple_of_numbers(x) for x in parts
    )


@builtin("onlyNumber")
def _only_number(site: CallSite, x: Value) -> Value:
    return methods.number(site, leaves(x, site.span)[0], site.result)


@builtin("isDifferentiated")
def _is_differentiated(site: CallSite, _: Value) -> Value:
    return build.const(site.evaluator.scope.rules is not None, BOOL)


@builtin("isOnGpu")
def _is_on_gpu(site: CallSite, _: Value) -> Value:
    return build.const(site.evaluator.has_grid, BOOL)


@builtin("isOfScalars")
def _is_of_scalars(site: CallSite, _: Value) -> Value:
    """Whether a list has numbers or characters, whose methods are the language's own."""
    item = unwrap(site.arguments[0])[1]
    return build.const(isinstance(item, types.Scalar) or types.head_name(item) == types.CHAR, BOOL)


@builtin("isNarrow")
def _is_narrow(site: CallSite, x: Value) -> Value:
    return build.const(isinstance(x, Node) and not x.rank and x.dtype.is_narrow_float, BOOL)


@builtin("atItsType", 2, is_lazy=True)
def _at_its_type(site: CallSite, special: Lazy, general: Lazy) -> Value:
    return force(special if site.arguments[0] == site.arguments[1] else general)


@builtin("unrollPower")
def _unroll_power(
    site: CallSite, multiply: Value, base: Value, exponent: Node, general: Value
) -> Value:
    known = constant(exponent)
    if not known and isinstance(base, Const) and base.value == -1:  # the sign of a series' term
        is_odd = build.op(
            "eq", build.op("and", exponent, one := build.const(1, exponent.dtype)), one
        )
        return build.select(is_odd, base, build.const(1, base.dtype))
    if not known:
        return settle(apply(general, exponent), base)
    return guard([exponent], methods.power(multiply, base, int(known)))


# Arrays


@builtin("addSizes")
def _add_sizes(site: CallSite, a: Node, b: Node) -> Value:
    return counting.plus(a, b, site.span)


@builtin("multiplySizes")
def _multiply_sizes(site: CallSite, a: Node, b: Node) -> Value:
    return counting.times(a, b, site.span)


@builtin("length")
def _length(site: CallSite, xs: Value) -> Value:
    return length(xs, site.span)


@builtin("columns")
def _columns(site: CallSite, xs: Value) -> Value:
    return axes.size_of(site, xs, 1)


@builtin("at", 2)
def _at(site: CallSite, xs: Value, i: Value) -> Value:
    return element(xs, scalar(i, site.span), site.span)


@builtin("replace")
def _replace(site: CallSite, i: Node, new: Value, xs: Value) -> Value:
    new = settle(new, element(xs, i, site.span))
    pairs = zip(leaves(xs, site.span), leaves(new, site.span), strict=True)
    return refill(xs, [arrays.update(array, (i,), value, site.origin()) for array, value in pairs])


@builtin("relabel")
def _relabel(site: CallSite, xs: Value) -> Value:
    return Product(fields(xs, site.span))


@builtin("asNewtype")
def _as_newtype(site: CallSite, xs: Value) -> Value:
    return Product((xs,))


builtin("blankRow")(combinators.blank_row)


@builtin("room")
def _room(site: CallSite, size: Value, item: Value) -> Value:
    role = site.unless_differentiated(Role.Room)
    return combinators.generate(site, scalar(size, site.span), lambda _: item, role)


@builtin("build")
def _build(site: CallSite, size: Value, item: Value) -> Value:
    return combinators.generate(site, scalar(size, site.span), lambda i: apply(item, i))
