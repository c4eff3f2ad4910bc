"""Finds the number by which a comparison orders its elements, so that a sort can use its digits.

    \\a b -> compare (snd b) (snd a)        =>        the key of `x` is `negate (snd x)`

The comparison is applied to two unknown elements. It has a key if it tests the same function of
each against the other, and the outcome of that test settles it.
"""

import math
from itertools import combinations

from ....lang.dtypes import BOOL, INT, DType
from ...nodes import Build, Const, Node, Op, Param, Reduce, bare, effects_of, reachable
from ...patching import Exchange, Patch
from ...rewrite import substitute
from ...risks import risks
from ...simplify import arrays
from ...simplify.bounds import is_exact, poly
from ...simplify.build import FALSE, ONE, TRUE, after, const, from_poly, op, select
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.values import Lazy, Stream, Value, apply, element, force, length, scalar

builtin = Table()

_IN_ORDER = (0, 1), (0, 0), (1, 0)
_WITH_NAN = (0, math.nan), (math.nan, 0), (math.nan, math.nan)
_MOST_LOOPS = 16


@builtin("byNumbers", 5, is_lazy=True)
def _by_numbers(
    site: CallSite, before: Lazy, given: Lazy, with_wholes: Lazy, with_reals: Lazy, or_else: Lazy
) -> Value:
    xs, span = force(given), site.span
    if isinstance(xs, Stream):
        return force(or_else)
    size = length(xs, span)
    i, j = arrays.loop_index(size), arrays.loop_index(size)
    test = site.evaluator.in_loop(lambda: apply(before, element(xs, i, span), element(xs, j, span)))
    if not (found := _key_of(scalar(test, span), i, j)):
        return force(or_else)
    key, has_nan_last = found
    if risks([key]):  # one element alone is never compared
        key = select(op("lt", ONE, size), key, const(0, key.dtype))
    (keys,) = arrays.results(Build(size, i, (key,), site.origin()))
    if key.dtype is INT:
        return apply(with_wholes, keys)
    return apply(with_reals, const(has_nan_last, BOOL), keys)


def _key_of(test: Node, i: Param, j: Param) -> tuple[Node, bool] | None:
    """An `Int` or `Double` of element `i` that rises with the order, and if NaN comes last."""
    if not (sides := _sides(test, i, j)):
        return None
    x, y = sides
    outcomes = [_outcome(test, {x: a, y: b}) for a, b in _IN_ORDER]
    answers, effects = [*map(bare, outcomes)], {effects_of(outcome) for outcome in outcomes}
    if answers not in ([TRUE, FALSE, FALSE], [FALSE, FALSE, TRUE]) or len(effects) > 1:
        return None
    if any({i, j} <= effect.free for effect in effects_of(outcomes[0])):
        return None
    if not _are_same(x, substitute([y], {j: i})[0], i):
        return None
    key = op("convert", x, to=DType.Double if x.dtype.is_float else INT)
    if x.dtype is DType.Word64:
        key = op("xor", key, const(INT.bounds[0]))
    if answers[0] is FALSE:
        key = op("neg" if x.dtype.is_float else "not", key)
    with_nan = (bare(_outcome(test, {x: a, y: b})) for a, b in _WITH_NAN)
    has_nan_last = x.dtype.is_float and [*with_nan] == [TRUE, FALSE, FALSE]
    return after(substitute(effects_of(outcomes[0]), {j: i}), key), has_nan_last


def _sides(test: Node, i: Param, j: Param) -> tuple[Node, Node] | None:
    """What the first comparison of the two elements compares."""
    for node in reachable((test,), i.id):
        if isinstance(node, Op) and node.primitive.compares and {i, j} <= node.free:
            x, y = sorted(map(_without_offset, node.operands), key=lambda side: j in side.free)
            return None if j in x.free or i in y.free or x.dtype.is_narrow_float else (x, y)
    return None


def _without_offset(side: Node) -> Node:
    """`a < b` on `Int`s may be spelled `a + 1 <= b`."""
    if side.dtype is not INT or not is_exact(poly(side)):
        return side
    return from_poly(poly(side) - poly(side).terms.get(frozenset(), 0))


def _outcome(test: Node, numbers: dict[Node, float]) -> Node:
    """What is left of the test if its two sides compare as these numbers do."""
    answers: dict[Node, Node] = {}
    for a in numbers:
        for b in numbers:
            p, q = numbers[a], numbers[b]
            for name, holds in ("lt", p < q), ("le", p <= q), ("eq", p == q):
                node = op(name, a, b)
                if isinstance(node, Op) and node.primitive.name == "not":
                    node, holds = node.operands[0], not holds
                if not isinstance(node, Const):
                    answers[node] = const(holds, BOOL)
    patch = Patch([test], answers.__contains__, min(side.id for side in numbers))
    patch.scope.copies.update(answers)
    return patch(test)


def _are_same(x: Node, y: Node, index: Param) -> bool:
    """Equal scalars are one node already. Equal loops are merged here, from the inside out."""
    for _ in range(_MOST_LOOPS):
        own = (node for node in reachable((x, y), index.id) if index in node.free)
        loops = [node for node in own if isinstance(node, Build | Reduce)]
        twins = next((pair for pair in combinations(loops, 2) if _are_twins(*pair)), None)
        if x is y or not twins:
            break
        first, second = map(arrays.results, twins)
        x, y = map(Exchange({}, dict(zip(second, first, strict=True)), [index]), (x, y))
    return x is y


def _are_twins(first: Build | Reduce, second: Build | Reduce) -> bool:
    if type(first) is not type(second) or first.operands != second.operands:
        return False
    if first.kinds != second.kinds:
        return False
    return (
        substitute(second.body, dict(zip(second.binders, first.binders, strict=True))) == first.body
    )
