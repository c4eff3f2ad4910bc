"""With `check_nan`, each use of the library's arithmetic checks what it gives.

    x / y    =>    after (check: z is no worse than x and y) z,  where z = x / y

An infinity is worse than a number, and a NaN worse still. So a check fails where one is made, and
not where it is passed on. The library's own steps are not checked, since it makes infinities on
purpose and then mends them.
"""

from collections.abc import Sequence
from functools import cache, partial, reduce

from ...frontend import classes, hir, types
from ...frontend.parse.lexer import split_qualifier
from ...frontend.types import Type
from ...lang.dtypes import INT, DType
from ...lang.origin import Role
from ...lang.signature import MOST_VALUES
from ..nodes import Node, Stop
from ..simplify import build
from .base import combinators
from .base.boundary import element_of, function_type
from .base.context import CallSite, Evaluator, Mention
from .base.products import by_fields, field_types
from .base.values import (
    Closure,
    Lazy,
    Product,
    Repeated,
    Value,
    apply,
    fields,
    force,
    guard,
    scalar,
    strict,
)
from .library import lists, messages, methods
from .library.rules import with_rule

_CODE = "NotFinite"
_LINEAR = "+", "-", "*", "negate", "subtract", "abs"  # their slopes are as finite as their operands


class NanChecks:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._checked: dict[tuple[object, ...], Lazy] = {}

    def around(self, var: hir.Var, closed: tuple[Type, ...], function: Lazy) -> Lazy:
        """What the user's mention of a global name stands for."""
        key = var.name, var.span, closed
        if key not in self._checked:
            self._checked[key] = self._around(var, closed, function)
        return self._checked[key]

    def _around(self, var: hir.Var, closed: tuple[Type, ...], function: Lazy) -> Lazy:
        group = self._evaluator.program.groups[var.name]
        (binding,) = (b for b in group.bindings if b.name == var.name)
        arguments, result = types.uncurry(binding.type)
        is_numeric = any("Num" in classes.implied(c.class_name) for c in binding.constraints)
        if not (binding.span.source.is_library and is_numeric and arguments):
            return function
        type_ = types.substitute(binding.type, dict(zip(binding.variables, closed, strict=True)))
        site = CallSite(self._evaluator, Mention(split_qualifier(var.name)[1], var.span), type_)
        is_alike = [argument == result for argument in arguments]
        is_pointwise = isinstance(result, types.TypeVar) and is_alike[0]
        is_pointwise &= all(len(c.types) == 1 for c in binding.constraints)
        if is_pointwise and len(site.arguments) == len(arguments):
            return _pointwise(site, var.name, is_alike)
        return Closure(
            len(arguments), lambda xs: _checked(site, apply(function, *xs), [*map(force, xs)])
        )


def _pointwise(site: CallSite, name: str, is_alike: Sequence[bool]) -> Value:
    """It is checked for each element and field, so that the message has that one's operands."""

    def on_numbers(*given: Value) -> Value:
        function = site.evaluator.library(name, site.type, site.mention)
        if site.evaluator.scope.rules and site.mention.name not in _LINEAR:
            given = tuple(_with_slope_checked(site, function, given, k) for k in range(len(given)))
        return _checked(site, apply(function, *given), given)

    def on_arrays(*given: Value) -> Value:
        row, pairs = element_of(site.result), zip(site.arguments, is_alike, strict=True)
        inner = site.at(function_type(*(row if a else type_ for type_, a in pairs), row))
        rows = [
            x if a else Repeated(x, site.origin()) for x, a in zip(given, is_alike, strict=True)
        ]
        return lists.zip_with(site, _pointwise(inner, name, is_alike), rows, Role.Other)

    if field_types(site.result):
        return by_fields(site, lambda field: _pointwise(field, name, is_alike))
    return strict(len(is_alike), on_arrays if isinstance(site.result, types.Array) else on_numbers)


def _with_slope_checked(site: CallSite, function: Value, given: Sequence[Value], k: int) -> Value:
    """An operand, whose derivative checks the slope in it. So one that is constant has no check."""
    x, kind = given[k], site.arguments[k]
    if not (isinstance(x, Node) and x.dtype.is_float and kind == site.result):
        return x
    fixed = [Stop(y) if isinstance(y, Node) and y.dtype.is_float else y for y in given]

    @cache
    def checks() -> list[Node]:
        type_ = function_type(function_type(kind, kind), kind, kind, types.Tuple((kind, kind)))
        jvp = site.evaluator.library("Diff.jvp", type_, site.mention)
        along = strict(1, lambda y: apply(function, *fixed[:k], y, *fixed[k + 1 :]))
        _, slope = fields(apply(jvp, along, fixed[k], build.const(1, x.dtype)), site.span)
        subject = f"the derivative of `{site.mention.name}`"
        return _checks(site, subject, Stop(scalar(slope, site.span)), fixed)

    return with_rule(site, lambda y: y, lambda _, __, step: guard(checks(), step), x, True)


def _checked(site: CallSite, result: Value, given: Sequence[Value]) -> Value:
    def number(x: Node) -> Value:
        return guard(_checks(site, f"`{site.mention.name}`", x, given), x)

    match result:
        case Product(parts, reached):
            return Product(tuple(_checked(site, part, given) for part in parts), reached)
        case Node() if result.dtype.is_float:
            return combinators.lift(site, result.rank, strict(1, number), [result], Role.Other)
    return result


def _checks(site: CallSite, subject: str, result: Node, given: Sequence[Value]) -> list[Node]:
    """Operands that are arrays are looked at only if the result is no number."""
    operands, own = _nodes(Product(tuple(given))), _badness(site, result)
    worst = reduce(partial(build.op, "max"), [build.ZERO, *(_badness(site, x) for x in operands)])
    holds, pieces = build.op("le", own, worst), list[str | Node]([f"{subject} makes ", result])
    if any(x.rank for x in operands):
        holds = build.select(build.op("eq", own, build.ZERO), build.TRUE, holds)
    elif len(operands) < MOST_VALUES:
        for k, x in enumerate(operands):
            pieces += " and " if k else " from ", x
    return [messages.check(site, holds, _CODE, pieces)]


def _nodes(value: Value) -> list[Node]:
    match value:
        case Product(parts):
            return [node for part in parts for node in _nodes(part)]
        case Repeated(element):
            return _nodes(element)
    return [value] if isinstance(value, Node) and value.dtype is not DType.Bool else []


def _badness(site: CallSite, x: Node) -> Node:
    """0 for a number, 1 for an infinity and 2 for a NaN. Of an array, its worst element's."""
    if not x.dtype.is_float:
        return build.ZERO
    if x.rank:
        larger = strict(2, partial(build.op, "max"))
        worst = combinators.reduce(
            site, larger, build.ZERO, x, prepare=lambda row: _badness(site, scalar(row, site.span))
        )
        return scalar(worst, site.span)
    wide = methods.convert(site, x, DType.Float) if x.dtype.is_narrow_float else x
    size, limit = build.op("abs", wide), build.const(float("inf"), wide.dtype)
    tests = (build.op("not", build.op(name, size, limit)) for name in ("lt", "le"))
    return build.op("add", *(build.op("convert", test, to=INT) for test in tests))
