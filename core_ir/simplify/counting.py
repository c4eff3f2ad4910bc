"""Arithmetic on sizes, with checks for those that no stored array could have.

An array that is never stored may have any length that an `Int` holds: `take 3 [1 .. maxBound]`.
So the sums and products of such lengths may wrap, and so may the loop passes' arithmetic on them.
The checks are proved away where the sizes of real arrays cannot fail them.
"""

from ...lang.dtypes import INT, DType
from ...lang.origin import Origin
from ...lang.signature import Failure
from ...lang.source import Span
from ..nodes import Monoid, Node, Param, Reduce
from .arrays import project
from .bounds import exactly, interval, is_exact
from .build import ZERO, after, check, const, op

MOST_STEPS = 1 << 60  # decades of work, at a step in each nanosecond


def plus(a: Node, b: Node, span: Span) -> Node:
    """The sum of two sizes, which are not negative."""
    result = op("add", a, b)
    if is_exact(exactly(a) + exactly(b)):
        return result
    return after([check(op("le", ZERO, result), _uncountable(span))], result)


def times(a: Node, b: Node, span: Span) -> Node:
    """The product of two sizes, which are not negative."""
    result = op("mul", a, b)
    if is_exact(exactly(a) * exactly(b)):
        return result
    # Between 2^63 and 2^64 it wraps to a negative number, so the estimate need not be close.
    estimate = op("mul", op("convert", a, to=DType.Double), op("convert", b, to=DType.Double))
    is_near = op("lt", estimate, const(1.5 * 2**63, DType.Double))
    return after([check(op("and", op("le", ZERO, result), is_near), _uncountable(span))], result)


def total(size: Node, index: Param, each: Node, origin: Origin) -> Node:
    """The sum of the sizes `each`, over a loop's indices."""
    left, right, most = Param(INT), Param(INT), const(INT.bounds[1])
    may_wrap = interval(each)[1] > 1
    # No size is negative, so a sum that stops at `most` is still associative.
    added = op("add", left, op("min", right, op("sub", most, left)) if may_wrap else right)
    loop = Reduce(size, index, (each,), Monoid((ZERO,), (left,), (right,), (added,), True), origin)
    count = project(loop, 0)
    fits = check(op("lt", count, most), _uncountable(origin.span))
    return after([fits], count) if may_wrap else count


def walkable(size: Node, span: Span) -> list[Node]:
    """The check on a loop that stores nothing, and so would not fail for want of memory."""
    if interval(size)[1] <= MOST_STEPS:
        return []
    failure = Failure("OutOfMemory", ("an array of ", " elements is too long to visit"), span)
    return [check(op("le", size, const(MOST_STEPS)), failure, size)]


def _uncountable(span: Span) -> Failure:
    return Failure("OutOfMemory", ("the array has more elements than an Int can count",), span)
