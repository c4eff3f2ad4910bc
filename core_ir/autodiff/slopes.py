"""The derivatives of scalars, for both modes: how a change of one operand changes the result.

The changes of `Half` and `BFloat16` values are `Float`s.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from ...lang.diagnostics import CompilerBug
from ...lang.dtypes import BOOL, DType
from ...lang.origin import Origin, Role
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    Build,
    Call,
    Const,
    Fold,
    Histogram,
    Input,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Reduce,
    Routine,
    bare,
    reachable,
)
from ..simplify import arrays
from ..simplify.build import after, call, const, op, select
from ..simplify.monoids import by_primitives
from .activity import operators

Slope: TypeAlias = Callable[[Node], Node]
_SCALE, _SCALE_EITHER = "scale", "scaleEither"


def change_type(dtype: DType) -> DType:
    return DType.Float if dtype.is_narrow_float else dtype


def zero(like: Node) -> Node:
    return const(0, change_type(like.dtype))


def zeros(like: Node, origin: Origin) -> Node:
    if not like.rank:
        return zero(like)
    return arrays.generate(
        arrays.size(like), lambda i: zeros(arrays.index(like, i), origin), origin
    )


def _product(name: str, change: Node, slope: Node) -> Node:
    nothing = const(0, change.dtype)
    is_zero = op("eq", change, nothing)
    if name == _SCALE_EITHER:
        is_zero = op("or", is_zero, op("eq", slope, nothing))
    product = op("mul", change, slope)
    return after([product], select(is_zero, nothing, product))  # which so needs no branch


@cache
def _routine(name: str, dtype: DType) -> Routine:
    inputs = Input("change", dtype), Input("slope", dtype)
    return Routine(name, inputs, _product(name, *inputs))


def written_out(scaling: Call, change: Node, slope: Node) -> Node:
    return _product(scaling.routine.name, change, slope)


def scale(change: Node, slope: Node, name: str = _SCALE) -> Node:
    """A product in which no change stays none, even where the slope is infinite or NaN.

    It stays a call until the end, since the derivative of that test would be wrong.
    """
    for x, y in (change, slope), (slope, change):
        if isinstance(x, Const) and x.value and math.isfinite(x.value):
            return y if x.value == 1 else op("mul", y, x)
    return call(_routine(name, change.dtype), change, slope)


def _over(x: Node, divisor: Node) -> Node:
    """All slopes share one reciprocal of a number, since division is slow. That of a subnormal
    number would overflow, so it is made larger first. No square root is so small.
    """
    one, made = const(1, divisor.dtype), bare(divisor)
    if isinstance(made, Op) and made.primitive.name == "sqrt":
        return scale(x, op("fdiv", one, divisor))
    is_tiny = op("lt", op("abs", divisor), const(2.0**-120, divisor.dtype))
    factor = select(is_tiny, const(2.0**64, divisor.dtype), one)
    return op("mul", scale(x, op("fdiv", one, op("mul", divisor, factor))), factor)


def is_scaling(node: Node) -> bool:
    return isinstance(node, Call) and node.routine.name in (_SCALE, _SCALE_EITHER)


def slopes(node: Op | Call) -> Sequence[Slope]:
    """One for each operand. Each is a product, and so its own transpose."""
    nothing, one, half = (const(k, change_type(node.dtype)) for k in (0, 1, 0.5))

    def same(change: Node) -> Node:
        return change

    def opposite(change: Node) -> Node:
        return op("neg", change)

    def by(slope: Node) -> Slope:
        return lambda change: scale(change, slope)

    def sign(x: Node) -> Node:
        return select(
            op("lt", nothing, x), one, select(op("lt", x, nothing), op("neg", one), nothing)
        )

    def unless(loses: Node, ties: Node) -> Slope:
        return lambda change: select(loses, nothing, select(ties, op("mul", change, half), change))

    match (node.primitive if isinstance(node, Op) else node.routine).name, node.operands:
        case "add", _:
            return same, same
        case "sub", _:
            return same, opposite
        case "neg", _:
            return (opposite,)
        case "convert" | "rarely", _:
            return (same,)
        case "mul", (a, b):
            return by(b), by(a)
        case "fma" | "mulAdd", (a, b, _):
            return by(b), by(a), same
        case "fdiv", (_, b):
            return by(_over(one, b)), by(op("neg", _over(node, b)))
        case "sqrt", _:
            return (by(op("mul", half, op("fdiv", one, node))),)
        case "abs", (a,):
            return (lambda change: scale(change, sign(a), _SCALE_EITHER),)
        case "copySign", (a, b):
            return by(op("mul", op("copySign", one, a), op("copySign", one, b))), lambda _: nothing
        case "min", (a, b):
            return unless(op("lt", b, a), op("eq", a, b)), unless(op("lt", a, b), op("eq", a, b))
        case "max", (a, b):
            return unless(op("lt", a, b), op("eq", a, b)), unless(op("lt", b, a), op("eq", a, b))
        case _, (change, slope) if is_scaling(node):
            return by(slope), lambda other: scale(other, change, _SCALE_EITHER)
        case name, _:
            raise CompilerBug(f"`{name}` has no rule for its derivative")


def as_change_of(node: Node, change: Node) -> Node:
    return op("convert", change, to=change_type(node.dtype))


def total(index: Param, values: Nodes, origin: Origin, likes: Nodes = ()) -> Nodes:
    """Sums over an index, of scalars or of rows like `likes`. Truth values add by `or`."""
    assert index.bound
    units = tuple(zeros(value, origin) for value in likes or values)
    lefts, rights = (tuple(Param(x.dtype, tuple(arrays.shape(x))) for x in units) for _ in range(2))
    both = tuple(plus(a, b, origin) for a, b in zip(lefts, rights, strict=True))
    monoid = Monoid(units, lefts, rights, both, commutes=True)
    return arrays.results(Reduce(index.bound, index, values, monoid, origin))


def plus(a: Node, b: Node, origin: Origin) -> Node:
    """Of one shape."""
    if not a.rank:
        return op("or" if a.dtype is BOOL else "add", a, b)
    return arrays.generate(
        arrays.size(a), lambda i: plus(arrays.index(a, i), arrays.index(b, i), origin), origin
    )


def inner_product(change: Node, slopes: Node, origin: Origin) -> Node:
    """Of one shape."""
    if not change.rank:
        return scale(change, slopes)
    i = arrays.loop_index(arrays.size(change))
    term = inner_product(arrays.index(change, i), arrays.index(slopes, i), origin)
    return total(i, (term,), origin)[0]


def _may_round_otherwise(value: Node) -> bool:
    """Whether it needs a sum of floats inside some loop, which the way back would do again."""
    seen, pending = set[Node](), [value]
    while pending:
        if (node := pending.pop()).free and node not in seen:
            seen.add(node)
            monoid = node.monoid if isinstance(node, Reduce | Fold | Histogram) else None
            if monoid and _rounds(monoid):
                return True
            pending += node.operands + node.body
    return False


def _rounds(monoid: Monoid) -> bool:
    steps = (x for x in reachable(monoid.combined) if isinstance(x, Op) and x.dtype.is_float)
    return any(x.primitive.name in ("add", "mul") for x in steps)


def ties(loop: Reduce, k: int, origin: Origin) -> tuple[Node, Node]:
    """For an extreme: whether an element is it, and the share of each that is.

    A sum that is computed twice may round in two ways. So such elements are stored, and are
    compared with the extreme of those very numbers.
    """
    value, result = loop.values[k], arrays.project(loop, k)
    if _may_round_otherwise(value):
        kept = replace(origin, role=Role.Materialize, demand=None)
        (stored,) = arrays.results(Build(loop.size, loop.index, (value,), kept))
        value = arrays.index(stored, loop.index)
        monoid = by_primitives([PRIMITIVES[str(operators(loop)[k])]], [value])
        result = arrays.project(Reduce(loop.size, loop.index, (value,), monoid, origin), 0)
    is_it, one = op("eq", value, result), const(1, result.dtype)
    (count,) = total(loop.index, (select(is_it, const(1), const(0)),), origin)
    return is_it, op("fdiv", one, op("convert", count, to=result.dtype))
