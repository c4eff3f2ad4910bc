"""A loop that only compares square roots, or finds the extreme one, works on their operands.

    reduce i: sqrt s[i] < c            t = the least s whose root is c or more;  reduce i: s[i] < t
    minimum i: sqrt s[i]               sqrt (minimum i: s[i])

A rounded root never falls as its operand rises, so the results are exactly the same. That is why
`t` is searched for among the floats beside `c * c`.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import DType
from ...lang.origin import Origin
from ..nodes import (
    Function,
    Loop,
    Node,
    Op,
    Project,
    Reduce,
    bare,
    effects_of,
    reachable,
    users,
)
from ..rewrite import Bindings, Repair
from ..simplify import arrays
from ..simplify.build import after, const, op, select
from ..simplify.monoids import by_primitives, primitives_of

_SAME_ROOT = 3  # floats, at most, on each side of a square
_BITS = {DType.Float: DType.Int32, DType.Double: DType.Int64}


def _square_under(node: Node) -> Node | None:
    match bare(node):
        case Op(primitive, (square,)) if primitive.name == "sqrt" and square.dtype in _BITS:
            return after(effects_of(node), square)
    return None


def leave_out_roots(function: Function) -> Function:
    nodes = reachable(function.roots)
    if not any(map(_square_under, nodes)):
        return function
    used = users(nodes)
    origins = {x: loop.origin for loop in nodes if isinstance(loop, Loop) for x in loop.binders}

    def is_own_root(node: Node) -> bool:
        is_alone = len(used[node]) == len(used[bare(node)]) == 1
        return bool(is_alone and node.free and _square_under(node))

    chosen: dict[Node, Origin | None] = {}
    for node in nodes:
        match node:
            case Op(primitive, (a, b)) if primitive.name in ("lt", "le") and not (
                a.free and b.free
            ):
                if is_own_root(a) or is_own_root(b):
                    chosen[node] = origins.get(max(node.free, key=lambda param: param.id))
            case Reduce(values=(value,)) if _is_extreme(node) and is_own_root(value):
                chosen[node] = node.origin
    for origin in filter(None, chosen.values()):
        remarks.applied(origin, "it compares numbers in the place of their square roots")

    class LeaveOut(Repair):
        def visit(self, node: Node, scope: Bindings) -> Node:
            if node in chosen and isinstance(node, Op):
                return _compared(node.primitive.name, *self.all(node.operands, scope))
            return super().visit(node, scope)

        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            results = super().loop(loop, scope)
            return {0: _root_of_extreme(results[0])} if loop in chosen else results

    return LeaveOut(nodes, set(chosen)).function(function) if chosen else function


def _compared(name: str, a: Node, b: Node) -> Node:
    is_left = bool(bare(a).free)
    square, limit = (_square_under(a), b) if is_left else (_square_under(b), a)
    if not square:
        return op(name, a, b)
    edge = _square_of(limit, is_least=is_left == (name == "lt"))
    return op("and", _has_root(square), op(name, *((square, edge) if is_left else (edge, square))))


def _has_root(square: Node) -> Node:
    return op("le", const(0, square.dtype), square)


def _square_of(limit: Node, is_least: bool) -> Node:
    """The least number whose root is not below `limit`, or the greatest whose root is not above."""
    dtype, bits = limit.dtype, _BITS[limit.dtype]
    middle = op("bitcast", op("mul", limit, limit), to=bits)
    highest = op("bitcast", const(math.inf, dtype), to=bits)

    def beside(steps: int) -> Node:
        place = op("add", middle, const(-steps if is_least else steps, bits))
        return op("bitcast", op("max", const(0, bits), op("min", place, highest)), to=dtype)

    found = beside(-1)
    for square in map(beside, range(_SAME_ROOT + 1)):
        sides = (limit, op("sqrt", square)) if is_least else (op("sqrt", square), limit)
        found = select(op("le", *sides), square, found)
    return select(_has_root(limit), found, limit)  # a negative limit or a NaN serves as it is


def _is_extreme(loop: Reduce) -> bool:
    primitive, *_ = primitives_of(loop.monoid)
    if not (primitive and primitive.name in ("min", "max")):
        return False
    return loop.monoid.units == by_primitives([primitive], loop.values).units


def _root_of_extreme(total: Node) -> Node:
    loop = made.loop if isinstance(made := bare(total), Project) else None
    if not (isinstance(loop, Reduce) and (square := _square_under(loop.values[0]))):
        return total
    (unit,) = loop.monoid.units
    if unit is const(-math.inf, unit.dtype):  # a negative number would not be the greatest
        square = select(_has_root(square), square, const(math.nan, unit.dtype))
    (extreme,) = arrays.results(replace(loop, values=(square,)))
    return after(effects_of(total), select(op("eq", extreme, unit), unit, op("sqrt", extreme)))
