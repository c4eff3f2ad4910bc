"""A call of a C function. An array goes by address, and C writes only to memory of its own.

A number that goes by address is an array of one. A complex array has its parts side by side.
"""

from collections.abc import Sequence

from ...frontend import hir, types
from ...frontend.sizes import Axis, FieldSizes, Sizes
from ...frontend.types import Type
from ...lang.dtypes import INT, DType
from ...lang.origin import Role
from ...lang.signature import CFunction
from ..nodes import ForeignCall, Node
from ..simplify import arrays, build
from ..simplify.rectangles import with_inner_sizes
from . import signatures
from .base import combinators
from .base.boundary import flat_types, unwrap
from .base.context import CallSite
from .base.values import Closure, Lazy, Product, Value, force, leaves, scalar, strict


def c_function(site: CallSite, foreign: hir.Foreign, sizes: Sizes) -> Value:
    def call(arguments: Sequence[Lazy]) -> Value:
        if foreign.arguments is not None:
            return _on_arrays(site, foreign, sizes, [*map(force, arguments)])
        assert isinstance(site.result, types.Scalar)
        operands = tuple(scalar(x, site.span) for x in arguments)
        return ForeignCall(foreign.symbol, operands, site.result.dtype)

    return Closure(len(site.arguments), call) if site.arguments else call([])


def _on_arrays(site: CallSite, foreign: hir.Foreign, sizes: Sizes, given: list[Value]) -> Value:
    template, origin = foreign.arguments or (), site.origin(Role.Partial)
    results = site.result.fields if isinstance(site.result, types.Tuple | types.Record) else None
    kinds = results or (site.result,)
    named, shapes = signatures.split(sizes)
    solution = signatures.Solution()
    solution.learn(
        [
            signatures.Claim(size, arrays.size(array, axis), build.TRUE)
            for value, own in zip(given, named, strict=False)
            for size, array, axis in signatures.named_axes(value, own)
        ]
    )

    def zeros(shape: Sizes, type_: Type) -> Node:
        if isinstance(shape, Axis) and shape.size is not None and isinstance(type_, types.Array):
            size = solution.value(shape.size)
            assert size
            row = shape.element, type_.element
            return arrays.generate(build.nonnegative(size), lambda _: zeros(*row), origin)
        (kind,) = flat_types(type_)
        zero = arrays.empty(kind.dtype, 0)
        return arrays.stack([zero, zero], origin) if kind.is_complex else zero

    def operand(x: hir.CArgument) -> Node:
        if x.argument is not None and x.axis is not None:
            return arrays.size(leaves(given[x.argument], site.span)[0], x.axis)
        if x.argument is not None:
            return with_inner_sizes(_interleaved(site, given[x.argument]), origin)
        if x.result is not None:
            shape = shapes.fields[x.result] if isinstance(shapes, FieldSizes) else shapes
            return zeros(shape, kinds[x.result])
        if x.size:
            return solution.variables[x.size].actual
        assert x.constant is not None
        return build.const(x.constant, INT if isinstance(x.constant, int) else DType.Double)

    operands = tuple(
        arrays.stack([node], origin) if not node.rank and _is_address(x) else node
        for x, node in zip(template, map(operand, template), strict=True)
    )
    written = {k: x.result for k, x in enumerate(template) if x.result is not None}
    returned = [k for k in range(len(kinds)) if k not in written.values()]
    dtype = flat_types(kinds[returned[0]])[0].dtype if returned else None
    callee = CFunction(foreign.symbol, site.span, returns=dtype, written=tuple(written))
    nodes = arrays.invoke(callee, operands, origin)
    made = dict(zip([*returned, *written.values()], nodes, strict=True))
    fields = tuple(_as_type(site, made[k], kind) for k, kind in enumerate(kinds))
    return Product(fields) if results else fields[0]


def _is_address(argument: hir.CArgument) -> bool:
    return argument.by_address or argument.result is not None


def _interleaved(site: CallSite, value: Value) -> Node:
    first, *imaginary = leaves(value, site.span)
    if not imaginary:
        return first
    pair = strict(1, lambda z: arrays.stack(leaves(z, site.span), site.origin()))
    return scalar(combinators.lift(site, first.rank, pair, [value], Role.Other), site.span)


def _as_type(site: CallSite, node: Node, type_: Type) -> Value:
    rank, element = unwrap(type_)
    if isinstance(element, types.Complex):
        parts = strict(
            1, lambda z: Product((arrays.index(z, build.ZERO), arrays.index(z, build.ONE)))
        )
        return combinators.lift(site, rank, parts, [node], Role.Other)
    return arrays.index(node, build.ZERO) if node.rank > rank else node
