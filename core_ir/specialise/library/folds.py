"""The built-in functions that carry a state along an array: folds, reductions and sums."""

from collections.abc import Callable
from functools import partial

from ....frontend import types
from ....frontend.types import Type
from ....lang.dtypes import INT, DType
from ....lang.origin import Role
from ....lang.primitives import PRIMITIVES
from ....lang.signature import Failure
from ...nodes import Node, Nodes, Project, Reduce, bare, constant
from ...simplify import arrays, build, counting
from ...simplify.bounds import interval
from ...simplify.monoids import bare_shape, by_primitives, on_equal_rows, primitives_of, unit_of
from ..base import combinators
from ..base.boundary import element_of, function_type, unwrap
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.shaping import has_repeated, settle
from ..base.values import (
    Functions,
    Product,
    Repeated,
    Value,
    apply,
    element,
    fields,
    guard,
    leaves,
    length,
    refill,
    scalar,
    strict,
)
from . import lists, methods, scans

builtin = Table()

_UNROLLED = 256  # the steps of a fold over functions, whose state may then be a function too


@builtin("steps")
def _steps(site: CallSite, size: Value, first: Value, step: Value) -> Value:
    count = scalar(size, site.span)
    count = build.after(counting.walkable(count, site.span), count)
    return combinators.steps(site, count, first, lambda i, s: fields(apply(step, i, s), site.span))


@builtin("stepsApart")
def _steps_apart(site: CallSite, size: Value, first: Value, step: Value) -> Value:
    count = scalar(size, site.span)
    role = site.unless_differentiated(Role.Apart)
    return combinators.steps(site, count, first, lambda i, s: [apply(step, i, s)], role).fields[0]


@builtin("fold", 3)
def _fold(site: CallSite, function: Value, first: Value, xs: Value) -> Value:
    def step(i: Node, state: Value) -> list[Value]:
        return [apply(function, state, element(xs, i, site.span))]

    if (
        isinstance(xs, Functions)
        and (count := constant(xs.size)) is not None
        and count <= _UNROLLED
    ):
        for k in range(int(count)):
            (first,) = step(build.const(k), first)
        return guard([xs.size], first)
    return combinators.steps(
        site, length(combinators.visited(site, xs), site.span), first, step, Role.Fold
    ).fields[0]


@builtin("reduce", 3)
def _reduce(site: CallSite, operator: Value, unit: Value, xs: Value) -> Value:
    if all(leaf.rank == 1 for leaf in leaves(xs, site.span)):
        return combinators.reduce(site, operator, unit, combinators.visited(site, xs))
    # An operator on rows may mix their elements or change their shape, which only a fold allows.
    in_order = _fold(site, operator, unit, xs)
    if has_repeated(unit) or not _is_regular(site, unit, xs):
        return in_order
    totals = combinators.reduce(site, operator, unit, combinators.visited(site, xs), role=Role.Fold)
    match [bare(leaf) for leaf in leaves(totals, site.span)]:
        case [Project(Reduce(monoid=monoid)), *_] if on_equal_rows(monoid):
            return totals
    return in_order


def _is_regular(site: CallSite, unit: Value, xs: Value) -> bool:
    """Whether the unit and all the rows are arrays of one shape."""
    shapes = {bare_shape(leaf) for leaf in leaves(unit, site.span)}
    for leaf in leaves(xs, site.span):
        sizes = (arrays.known_size(leaf, axis) for axis in range(1, leaf.rank))
        shapes.add(tuple(bare(size or leaf) for size in sizes))
    return len(shapes) == 1


@builtin("reduceAnyOrder", 3)
def _reduce_any_order(site: CallSite, operator: Value, unit: Value, xs: Value) -> Value:
    return combinators.reduce(site, operator, unit, combinators.visited(site, xs), commutes=True)


@builtin("total", 3)
def _total_by_instance(site: CallSite, operator: Value, unit: Value, xs: Value) -> Value:
    """A fold, which is regrouped if the operator turns out to add or multiply field by field."""
    if not has_repeated(unit) and all(leaf.rank == 1 for leaf in leaves(xs, site.span)):
        visited = combinators.visited(site, xs)
        totals = combinators.reduce(site, operator, unit, visited, role=Role.Sum)
        match bare(leaves(totals, site.span)[0]):
            case Project(Reduce(monoid=monoid)) if all(
                own and own.unit and constant(first) == own.unit(first.dtype)
                for own, first in zip(primitives_of(monoid), monoid.units, strict=True)
            ):
                return totals
    return _fold(site, operator, unit, xs)


# Sums and products


def _accumulator(type_: Type) -> Type:
    """`Half` and `BFloat16` accumulate in `Float`."""
    match type_:
        case types.Array(inner):
            return types.Array(_accumulator(inner))
        case types.Scalar(dtype) if dtype.is_narrow_float:
            return types.Scalar(DType.Float)
    return type_


def _with_parts(type_: Type, dtype: DType) -> Type:
    """The same arrays or complex numbers, of another kind of scalar."""
    match type_:
        case types.Array(inner) | types.Complex(inner):
            return type(type_)(_with_parts(inner, dtype))
    return types.Scalar(dtype)


def _part(type_: Type) -> DType:
    if isinstance(type_, types.Scalar):
        return type_.dtype
    return _part(types.parts(type_)[0])


def _each_part(site: CallSite, type_: Type, function: Callable[..., Node], *values: Value) -> Value:
    """A function of scalars, under the axes of `type_` and on both parts of a complex number."""

    def on_number(*numbers: Value) -> Value:
        return refill(numbers[0], map(function, *[leaves(x, site.span) for x in numbers]))

    return combinators.lift(site, unwrap(type_)[0], strict(len(values), on_number), values)


def _cast(site: CallSite, value: Value, source: Type, target: Type) -> Value:
    if source == target:
        return value
    return _each_part(site, target, lambda x: methods.convert(site, x, _part(target)), value)


def _binary(site: CallSite, name: str, type_: Type) -> Value:
    """The complex terms of a `dot` come from the plain formula, with no test of each."""
    if name == "mul" and isinstance(unwrap(type_)[1], types.Complex):
        name = "plainMul"
    return methods.method(site.at(function_type(type_, type_, type_)), name)


def _total(site: CallSite, name: str, xs: Value, source: Type, wide: Type | None = None) -> Value:
    """The sum or product of `xs`, whose elements are `source`s, at the accumulator's type."""
    wide = wide or _accumulator(source)
    unit = methods.number(site, int(name == "mul"), wide)
    role = Role.Sum if name == "add" else Role.Other
    operator = _binary(site, name, wide)

    def widen(x: Value) -> Value:
        return _cast(site, x, source, wide)

    xs = combinators.visited(site, xs)
    return combinators.reduce(site, operator, unit, xs, commutes=True, role=role, prepare=widen)


def _narrowed(site: CallSite, value: Value) -> Value:
    return _cast(site, value, _accumulator(site.result), site.result)


def _is_narrow_integer(dtype: DType) -> bool:
    return dtype.is_integer and dtype.bits < INT.bits


def _overflow(site: CallSite, total: str, dtype: DType, wrapping: str) -> Failure:
    return site.failure(
        f"Overflow: {total} does not fit in `{dtype}`"
        f" | widen the elements first with `fromIntegral`, or write `{wrapping}` to wrap"
    )


@builtin("wrappingSum")
def _wrapping_sum(site: CallSite, xs: Value) -> Value:
    return _narrowed(site, _total(site, "add", xs, site.result))


@builtin("sum")
def _sum(site: CallSite, xs: Value) -> Value:
    """Narrow integers are added in a type with room for them all, so only the total must fit."""
    dtype = _part(site.result)
    if not _is_narrow_integer(dtype):
        return _wrapping_sum(site, xs)
    failure = _overflow(site, "the total {}", dtype, "foldl' (+) 0")

    def fitted(total: Node) -> Node:
        narrow = build.op("convert", total, to=dtype)
        fits = build.op("eq", build.op("convert", narrow, to=total.dtype), total)
        return build.after([build.check(fits, failure, build.op("convert", total, to=INT))], narrow)

    most = interval(length(xs, site.span))[1] << dtype.bits
    if dtype.bits == 32 and most > INT.bounds[1]:
        return _long_sum(site, xs, fitted)
    wide = next((t for t in (DType.Int16, DType.Int32) if most <= t.bounds[1]), INT)
    totals = _total(site, "add", xs, site.result, _with_parts(site.result, wide))
    return _each_part(site, site.result, fitted, totals)


def _long_sum(site: CallSite, xs: Value, fitted: Callable[[Node], Node]) -> Value:
    """Billions of 32-bit integers may wrap an `Int` too. A rough total beside it shows that."""
    rank, _ = unwrap(site.result)
    is_short = build.op("le", length(xs, site.span), build.const(1 << 31))
    failure = _overflow(site, "the total", _part(site.result), "foldl' (+) 0")

    def on_elements(function: Callable[..., Value], *values: Value) -> Value:
        return combinators.lift(site, rank, strict(len(values), function), values)

    def enter(x: Node) -> Value:
        return Product(tuple(build.op("convert", x, to=wide) for wide in (INT, DType.Double)))

    def add(a: Value, b: Value) -> Value:
        return refill(a, map(partial(build.op, "add"), leaves(a, site.span), leaves(b, site.span)))

    def leave(totals: Value) -> Value:
        total, rough = leaves(totals, site.span)
        is_small = build.op("lt", build.op("abs", rough), build.const(2.0**62, DType.Double))
        is_exact = build.select(is_short, build.TRUE, build.rarely(is_small))
        return build.after([build.check(is_exact, failure)], fitted(total))

    unit = enter(build.ZERO)
    for _ in range(rank):
        unit = Repeated(unit, site.origin())
    operator, prepare = strict(2, partial(on_elements, add)), partial(on_elements, enter)
    totals = combinators.reduce(
        site,
        operator,
        unit,
        combinators.visited(site, xs),
        commutes=True,
        role=Role.Sum,
        prepare=prepare,
    )
    return on_elements(leave, totals)


@builtin("cumsum")
def _cumsum(site: CallSite, xs: Value) -> Value:
    """Floats are added as `Double`s, in which a running total does not stall."""
    source = element_of(site.result)
    dtype = _part(source)
    wide = _with_parts(source, DType.Double) if dtype.is_float else source
    failure = _overflow(site, "a running total", dtype, "foldl' (+) 0` or `scan (+)")

    def checked(total: Node, x: Node) -> Node:
        if not _is_narrow_integer(dtype):
            return total
        # The first total to wrap moves against the sign of its element.
        falls = build.op("lt", total, build.op("sub", total, x))
        fits = build.op("eq", falls, build.op("lt", x, build.const(0, dtype)))
        return build.after([build.check(fits, failure)], total)

    def add(before: Node, x: Node) -> Node:
        return checked(build.op("add", before, methods.convert(site, x, before.dtype)), x)

    size = length(combinators.visited(site, xs), site.span)
    if not isinstance(source, types.Array):
        i = arrays.loop_index(size)
        row = element(xs, i, site.span)
        terms = leaves(_cast(site, row, source, wide), site.span)

        def outputs(totals: Nodes) -> Nodes:
            fitted = refill(row, map(checked, totals, terms))
            return leaves(_cast(site, fitted, wide, source), site.span)

        monoid = by_primitives([PRIMITIVES["add"]] * len(terms), terms)
        return refill(row, scans.running(site, i, terms, monoid, outputs=outputs))

    # Rows are added in order: in chunks, a column's sums could fall from one to the next.
    def step(i: Node, state: Value) -> list[Value]:
        totals = _each_part(site, wide, add, state, element(xs, i, site.span))
        return [totals, _cast(site, totals, wide, source)]

    nothing = unit_of(PRIMITIVES["add"], build.const(0, _part(wide)))
    unit = _each_part(site, wide, lambda _: nothing, methods.number(site, 0, wide))
    first = settle(unit, combinators.blank_row(site, xs), lambda size: size)
    return combinators.steps(site, size, first, step).fields[1]


@builtin("product")
def _product(site: CallSite, xs: Value) -> Value:
    match unwrap(site.result)[1]:
        case types.Scalar(DType(is_float=True)) | types.Complex():
            return methods.by_element(site, "product", xs)
    return _narrowed(site, _total(site, "mul", xs, site.result))


@builtin("dot")
def _dot(site: CallSite, xs: Value, ys: Value) -> Value:
    source, wide = site.result, _accumulator(site.result)
    multiply = _binary(site, "mul", wide)
    product = strict(
        2, lambda *pair: apply(multiply, *[_cast(site, x, source, wide) for x in pair])
    )
    return _narrowed(site, _total(site, "add", lists.zip_with(site, product, [xs, ys]), wide))


# Reductions that carry several numbers for each element, so as to stay in range.
# `Arr.Statistics` says what those numbers are, for one element. Here they are lifted to rows.


def _tally(
    role: Role, site: CallSite, enter: Value, combine: Value, unit: Value, leave: Value, xs: Value
) -> Value:
    rank, _ = unwrap(site.result)
    for _ in range(rank):
        unit = Repeated(unit, site.origin())
    total = combinators.reduce(
        site,
        strict(2, lambda *sides: combinators.lift(site, rank, combine, sides)),
        unit,
        combinators.visited(site, xs),
        commutes=True,
        role=role,
        prepare=lambda x: combinators.lift(site, rank, enter, [x]),
    )
    return combinators.lift(site, rank, apply(leave, length(xs, site.span)), [total])


builtin("sumTally")(partial(_tally, Role.Sum))
builtin("productTally")(partial(_tally, Role.Other))


@builtin("mean")
def _mean(site: CallSite, xs: Value) -> Value:
    return methods.by_element(site, "mean", xs)


def _of_squares(name: str, site: CallSite, xs: Value) -> Value:
    """Only the built-in numbers have a range to stay in."""
    if isinstance(unwrap(site.result)[1], types.Scalar | types.Complex):
        return methods.by_element(site, name, xs)
    return apply(site.evaluator.library(f"Arr.Statistics.{name}Other", site.type, site.mention), xs)


builtin("meanSquare", 1)(partial(_of_squares, "meanSquare"))
builtin("rootMeanSquare", 1)(partial(_of_squares, "rootMeanSquare"))
