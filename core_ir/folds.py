"""The built-in functions that carry a state along an array: folds, scans, reductions and sums."""

from ..frontend import types
from ..frontend.types import Type
from ..lang.dtypes import DType
from ..lang.origin import Role
from ..lang.primitives import PRIMITIVES
from . import build, counting, forms, loops, methods
from .boundary import function_type, unwrap
from .builtin_table import Table
from .context import Use
from .nodes import Node, Param
from .values import (
    Value,
    apply,
    element,
    fields,
    guard,
    leaves,
    length,
    scalar,
    strict,
)

builtin = Table()


def visited(use: Use, xs: Value) -> Value:
    """`xs`, checked to be short enough for a loop to finish."""
    return guard(counting.walkable(length(xs, use.span), use.span), xs)


@builtin("steps")
def _steps(use: Use, size: Value, first: Value, step: Value) -> Value:
    count = counting.checked(scalar(size, use.span), use.span)
    count = build.after(counting.walkable(count, use.span), count)
    return forms.steps(use, count, first, lambda i, s: fields(apply(step, i, s), use.span))


@builtin("scan")
def _scan(use: Use, operator: Value, xs: Value, in_order: Value) -> Value:
    """If the operator is a primitive with a unit, the scan starts there and may run in chunks."""
    if not isinstance(xs, Node) or xs.rank > 1:
        return apply(in_order, xs)
    a, b = Param(xs.dtype), Param(xs.dtype)
    combined = scalar(apply(operator, a, b), use.span)
    name = next((n for n in ("add", "mul", "min", "max") if combined is build.op(n, a, b)), None)
    if name is None or xs.dtype.is_narrow_float:
        return apply(in_order, xs)
    unit = loops.unit_of(PRIMITIVES[name], xs)

    def step(i: Node, state: Value) -> list[Value]:
        return [apply(operator, state, element(xs, i, use.span))] * 2

    return forms.steps(use, length(visited(use, xs), use.span), unit, step, Role.Scan).fields[1]


@builtin("fold", 3)
def _fold(use: Use, function: Value, first: Value, xs: Value) -> Value:
    def step(i: Node, state: Value) -> list[Value]:
        return [apply(function, state, element(xs, i, use.span))]

    return forms.steps(use, length(visited(use, xs), use.span), first, step, Role.Fold).fields[0]


@builtin("reduce", 3)
def _reduce(use: Use, operator: Value, unit: Value, xs: Value) -> Value:
    # An operator on rows may change their shape, which only a fold allows.
    if any(leaf.rank > 1 for leaf in leaves(xs, use.span)):
        return _fold(use, operator, unit, xs)
    return forms.reduce(use, operator, unit, visited(use, xs))


@builtin("reduceAnyOrder", 3)
def _reduce_any_order(use: Use, operator: Value, unit: Value, xs: Value) -> Value:
    return forms.reduce(use, operator, unit, visited(use, xs), commutes=True)


# Sums and products


def _accumulator(type_: Type) -> Type:
    """`Half` and `BFloat16` accumulate in `Float`."""
    match type_:
        case types.Array(inner):
            return types.Array(_accumulator(inner))
        case types.Scalar(dtype) if dtype.is_narrow_float:
            return types.Scalar(DType.Float)
    return type_


def _cast(use: Use, value: Value, source: Type, target: Type) -> Value:
    if source == target:
        return value
    rank, inner = unwrap(target)
    return forms.lift(use, rank, strict(1, lambda x: methods.number(use, x, inner)), [value])


def _binary(use: Use, name: str, type_: Type) -> Value:
    """The complex terms of a `dot` come from the plain formula, with no test of each."""
    if name == "mul" and isinstance(unwrap(type_)[1], types.Complex):
        name = "plainMul"
    return methods.method(use.at(function_type(type_, type_, type_)), name)


def _total(use: Use, name: str, xs: Value, source: Type) -> Value:
    """The sum or product of `xs`, whose elements are `source`s, at the accumulator's type."""
    wide = _accumulator(source)
    unit = methods.number(use, int(name == "mul"), wide)
    role = Role.Sum if name == "add" else Role.Other
    operator = _binary(use, name, wide)

    def widen(x: Value) -> Value:
        return _cast(use, x, source, wide)

    xs = visited(use, xs)
    return forms.reduce(use, operator, unit, xs, commutes=True, role=role, prepare=widen)


def _narrowed(use: Use, value: Value) -> Value:
    return _cast(use, value, _accumulator(use.result), use.result)


@builtin("sum")
def _sum(use: Use, xs: Value) -> Value:
    return _narrowed(use, _total(use, "add", xs, use.result))


@builtin("product")
def _product(use: Use, xs: Value) -> Value:
    match unwrap(use.result)[1]:
        case types.Scalar(DType(is_float=True)) | types.Complex():
            return methods.by_element(use, "product", xs)
    return _narrowed(use, _total(use, "mul", xs, use.result))


@builtin("dot")
def _dot(use: Use, xs: Value, ys: Value) -> Value:
    source, wide = use.result, _accumulator(use.result)
    multiply = _binary(use, "mul", wide)
    product = strict(2, lambda *pair: apply(multiply, *[_cast(use, x, source, wide) for x in pair]))
    return _narrowed(use, _total(use, "add", forms.zip_with(use, product, [xs, ys]), wide))
