"""Recursive calls that are not tail calls, but that a loop can make all the same.

Whole numbers may be regrouped, so `a + b * go x` leaves only an offset and a scale to be applied at
the end. And `x : go xs` can give out `x` before it goes on.
"""

from dataclasses import replace

from ....lang.signature import Failure
from ....lang.source import Span
from ...nodes import Node, bare, effects_of
from ...simplify import arrays, build
from ...simplify.build import ONE, ZERO, after, op
from ...simplify.counting import MOST_STEPS
from ...simplify.inductions import Count
from .context import CallSite
from .values import Jump, Pending, Product, Value, leaves, refill, scalar

MOST_LEVELS = 100_000_000
LINEAR = "add", "sub", "mul"


def too_deep(site: CallSite, levels: Node) -> Node:
    """The check that ends such a loop, where real calls would have run out of stack."""
    text = f"the calls of `{site.mention.name}` go more than {MOST_LEVELS:,} levels deep"
    failure = Failure("StackOverflow", (text,), site.span, "check that the recursion ends")
    return build.check(op("lt", levels, build.const(MOST_LEVELS)), failure)


def ends_in_time(site: CallSite, count: Count) -> Node:
    """The same check for a loop that is counted, which is too deep only if it never ends."""
    is_endless = op("le", build.const(MOST_STEPS), count.trips)
    return too_deep(site, build.select(is_endless, count.trips, ZERO))


def linear(name: str, operands: list[Value], span: Span) -> Value:
    """One of the `LINEAR` operations on whole numbers, of which one may be a recursive call."""
    k = max(range(len(operands)), key=lambda k: (isinstance(operands[k], Jump), k))
    if not isinstance(jump := operands[k], Jump):
        return op(name, *(scalar(x, span) for x in operands))
    others = [scalar(x, span) for x in operands[:k] + operands[k + 1 :]]

    def applied(x: Value) -> Value:
        return linear(name, [*others[:k], x, *others[k:]], span)

    if jump.which is None:
        return replace(jump, rest=jump.rest and applied(jump.rest))
    dtype = others[0].dtype
    unit = Product((build.const(0, dtype), build.const(1, dtype), ZERO))
    offset, scale, _ = leaves(jump.pending.value if jump.pending else unit, span)
    if name == "mul":
        scale = op("mul", scale, others[0])
    elif name == "sub" and k:
        scale = op("neg", scale)
    pending = Pending(Product((applied(offset), scale, ONE)), unit, False, jump.span)
    return replace(jump, rest=jump.rest and applied(jump.rest), pending=pending)


def prefixed(site: CallSite, first: Value, second: Value) -> Value:
    """`first ++ second`, of which the second may be a recursive call."""
    own = leaves(first, site.span)
    if not isinstance(second, Jump):
        pairs = zip(own, leaves(second, site.span), strict=True)
        return refill(first, [_joined(site, a, b) for a, b in pairs])
    pending = second.pending
    if second.which:
        nothing = refill(first, [arrays.empty(x.dtype, x.rank) for x in own])
        value = prefixed(site, first, pending.value) if pending else first
        pending = Pending(value, nothing, True, second.span)
    return replace(second, rest=second.rest and prefixed(site, first, second.rest), pending=pending)


def _joined(site: CallSite, first: Node, second: Node) -> Node:
    if bare(size := arrays.size(second)) is ZERO:
        return after(effects_of(size), first)
    return arrays.append(first, second, False, site.origin())
