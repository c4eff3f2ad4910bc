"""Marks a square matrix of contractions that is the same on both sides of its diagonal.

    build i < n: build j < n: reduce k: x[k][i] * x[k][j]

Tiling then computes one triangle, and copies it to the other. The two sides must have the same
bits, so `a * b` is `b * a` and `(a - b) ^ 2` is `(b - a) ^ 2`, but no grouping may change.
"""

from collections.abc import Mapping
from dataclasses import replace

from ..fusion.contractions import is_contraction
from ..nodes import (
    Build,
    Call,
    Check,
    Function,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Project,
    Reduce,
    Select,
    bare,
    reachable,
)
from ..rewrite import Replace, substitute
from ..simplify import arrays


def mark_symmetric(function: Function) -> Function:
    found: dict[Loop, Mapping[int, Node]] = {
        loop: dict(enumerate(arrays.results(replace(loop, is_symmetric=True))))
        for loop in reachable(function.roots)
        if isinstance(loop, Build) and _is_symmetric(loop)
    }
    return Replace(found).function(function) if found else function


def _is_symmetric(rows: Build) -> bool:
    row = bare(rows.values[0])
    columns = row.loop if isinstance(row, Project) and row.rank == 1 else None
    if not (isinstance(columns, Build) and bare(columns.size) is bare(rows.size)):
        return False
    if tuple(map(bare, rows.values)) != arrays.results(columns) or any(
        value.rank for value in columns.values
    ):
        return False
    i, j = rows.index, columns.index
    cell = [node for node in reachable(columns.values, j.id) if node.free >= {i, j}]
    if not any(map(is_contraction, cell)) or any(isinstance(node, Check) for node in cell):
        return False
    mirror = _Mirror({i: j, j: i})
    return all(mirror.sign(value, value) == 1 for value in columns.values)


class _Mirror:
    """Compares nodes, with other variables in the first of each pair."""

    def __init__(self, others: dict[Param, Node]) -> None:
        self.others, self.known = others, dict[tuple[Node, Node], int]()

    def sign(self, a: Node, b: Node) -> int:
        """1 if they are equal, -1 if they are opposite but for the sign of a zero, and else 0."""
        pair = bare(a), bare(b)
        if pair not in self.known:
            self.known[pair] = self._sign(*pair)
        return self.known[pair]

    def _are_equal(self, firsts: tuple[Node, ...], seconds: tuple[Node, ...]) -> bool:
        pairs = zip(firsts, seconds, strict=False)
        return len(firsts) == len(seconds) and all(self.sign(a, b) == 1 for a, b in pairs)

    def _sign(self, a: Node, b: Node) -> int:
        if a.free.isdisjoint(self.others):
            return a is b
        if a.is_total and not a.rank and bare(substitute([a], self.others)[0]) is b:
            return 1
        match a, b:
            case Op(), Op() if a.primitive is b.primitive and a.dtype is b.dtype:
                return self._of_arithmetic(a, b)
            case (Index(), Index()) | (Select(), Select()):
                return self._are_equal(a.operands, b.operands)
            case Call(), Call() if a.routine is b.routine:
                return self._are_equal(a.operands, b.operands)
            case Project(Build() | Reduce() as one), Project(other) if type(one) is type(other):
                inner = _Mirror(self.others | dict(zip(one.binders, other.binders, strict=False)))
                is_alike = a.position == b.position and self._are_equal(
                    one.operands, other.operands
                )
                return is_alike and inner._are_equal(one.body, other.body)
        return 0

    def _of_arithmetic(self, a: Op, b: Op) -> int:
        name, swapped = a.primitive.name, b.operands[1::-1] + b.operands[2:]
        if self._are_equal(a.operands, b.operands):
            return 1
        if self._are_equal(a.operands, swapped):
            return 1 if a.primitive.commutes or name == "mulAdd" else -(name == "sub")
        signs = [*map(self.sign, a.operands, b.operands)]
        is_square = name in ("mul", "mulAdd") and a.operands[0] is a.operands[1]
        if (name == "abs" or is_square) and signs[0] and signs[1:2] in ([], signs[:1]):
            return all(sign == 1 for sign in signs[2:])
        return -1 if name == "mul" and sorted(signs) == [-1, 1] else 0
