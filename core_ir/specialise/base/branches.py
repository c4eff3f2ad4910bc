"""A choice between two values, as a `Select` for each of their nodes.

Functions, endless lists and tail calls do not exist at run time, so the choice moves inside them:

    if c then f else g    =>    \\x -> if c then f x else g x
"""

from collections.abc import Callable
from dataclasses import replace

from ....lang.source import Span
from ...nodes import Node, constant, effects_of
from ...simplify import build
from .shaping import outline, settle
from .values import (
    Closure,
    Functions,
    Jump,
    Lazy,
    Product,
    Repeated,
    Step,
    Stream,
    Unshaped,
    Value,
    apply,
    as_stream,
    contents,
    fields,
    force,
    guard,
    not_data,
    scalar,
)


def choose(condition: Node, then: Lazy, otherwise: Lazy, span: Span) -> Value:
    """`if condition then .. else ..`. An arm that is known not to be taken is not specialised."""
    known = constant(condition)
    if known is not None:
        return guard(effects_of(condition), force(then if known else otherwise))
    return _merge(condition, force(then), force(otherwise), span)


def _merge(condition: Node, a: Value, b: Value, span: Span) -> Value:
    match a, b:
        case Node(), Node():
            return build.select(condition, a, b)
        case (Jump(), _) | (_, Jump()):
            return _merge_jumps(condition, a, b, span)
        case Product(these, this_reached), Product(those, that_reached):
            merged = [_merge(condition, x, y, span) for x, y in zip(these, those, strict=True)]
            return Product(tuple(merged), build.select(condition, this_reached, that_reached))
        case _ if a is b:
            return a
        case Closure(), Closure():
            return Closure(1, lambda x: _merge(condition, apply(a, *x), apply(b, *x), span))
        case Functions(m, this), Functions(n, that):
            size = build.select(condition, m, n)
            return Functions(size, lambda i: _merge(condition, this(i), that(i), span))
        case Repeated(x, origin), Repeated(y):
            return Repeated(_merge(condition, x, y, span), origin)
        case Unshaped(Repeated(x, origin), axes), Unshaped(Repeated(y)) if outline(a) == outline(b):
            return Unshaped(Repeated(_merge(condition, x, y, span), origin), axes)
        case (Stream(), Stream()):
            return either(build.select(condition, a.size, b.size), lambda _: condition, a, b)
        case (Node() | Product(), _):
            return _merge(build.op("not", condition), b, a, span)
        case _, Node() | Product() if failed := build.failing_check(contents(b, span)[0]):
            return guard([build.check(condition, failed.failure, *failed.values)], a)
        case Stream(), Node() | Product():
            return _merge(condition, a, as_stream(b, span), span)
        case Repeated() | Unshaped(), Node() | Product():
            return _merge(condition, settle(a, b), b, span)
    raise not_data(a, span)


def either(
    size: Node, is_first: Callable[[Node], Node], a: Stream, b: Stream, start: Node = build.ZERO
) -> Stream:
    """Each step is one of `a` if it `is_first`, and else one of `b`, which counts from `start`."""
    span, has_state = a.span if a.is_endless else b.span, a.has_state or b.has_state

    def step(i: Node, state: Value) -> Step:
        left, right = fields(state, span) if has_state else (state, state)
        x, y, holds = a.step(i, left), b.step(build.op("sub", i, start), right), is_first(i)
        following = (
            x.state if x.state is left else choose(holds, x.state, left, span),
            y.state if y.state is right else choose(holds, right, y.state, span),
        )
        return Step(
            build.select(holds, x.is_alive, y.is_alive),
            build.select(holds, x.is_kept, y.is_kept),
            choose(holds, x.element, y.element, span),
            Product(following) if has_state else state,
        )

    state = Product((a.state, b.state) if has_state else ())
    flags = a.may_end or b.may_end, a.may_skip or b.may_skip, a.is_endless or b.is_endless
    return Stream(size, step, span, state, *flags)


def as_jump(value: Value, depth: int, span: Span) -> Jump:
    """To the loop at `depth`, any value but its own jump is a jump that is not taken."""
    if isinstance(value, Jump) and value.depth == depth:
        return value
    return Jump(depth, build.FALSE, None, {}, value, span)


def _merge_jumps(condition: Node, a: Value, b: Value, span: Span) -> Jump:
    """Each part of a jump matters only on the paths that have it, so a missing one is no choice."""
    inner = max((v for v in (a, b) if isinstance(v, Jump)), key=lambda jump: jump.depth)
    this, that = as_jump(a, inner.depth, span), as_jump(b, inner.depth, span)

    def merged(x: Value | None, y: Value | None) -> Value | None:
        return _merge(condition, x, y, span) if x and y and x is not y else x or y

    arguments = {**this.arguments, **that.arguments}
    for k in this.arguments.keys() & that.arguments.keys():
        arguments[k] = _merge_arguments(condition, this.arguments[k], that.arguments[k], span)
    which = merged(this.which, that.which)
    taken = build.select(condition, this.taken, that.taken)
    rest = merged(this.rest, that.rest)
    number = scalar(which, span) if which else None
    pending = this.pending or that.pending
    if pending and this.which and that.which:
        x, y = (side.pending.value if side.pending else pending.unit for side in (this, that))
        pending = replace(pending, value=_merge(condition, x, y, span))
    return Jump(inner.depth, taken, number, arguments, rest, inner.span, pending)


def _merge_arguments(condition: Node, a: Product, b: Product, span: Span) -> Product:
    """An argument that both calls pass keeps its identity, which shows that it is the same."""

    def merge(x: Value, y: Value) -> Value:
        if x is y:
            return x
        if isinstance(x, Product) and isinstance(y, Product):
            return _merge_arguments(condition, x, y, span)
        return _merge(condition, x, y, span)

    return Product(tuple([merge(x, y) for x, y in zip(a.fields, b.fields, strict=True)]))
