"""Follows a call's sizes through the code outside the kernels, and notes the arms that they take.

In the steps of a loop, an integer is known only as a range.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import TypeAlias

from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Size, Var
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES
from ...lang.signature import Callee
from ..nodes import (
    Arithmetic,
    Assign,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    If,
    Invoke,
    Known,
    Load,
    Loop,
    Range,
    Scan,
    Statement,
)
from .queries import contains, defined_in, every

_Values: TypeAlias = dict[Var, Known]


class Rehearsal:
    def __init__(self, sizes: Container[Var]) -> None:
        self.sizes = sizes  # which keep their values when they are loaded
        self.taken: dict[If, set[bool]] = defaultdict(set)
        self.calls: dict[Callee, list[dict[int, Known]]] = defaultdict(list)

    def block(self, code: Sequence[Statement], values: _Values) -> None:
        for statement in code:
            self._statement(statement, values)

    def _statement(self, s: Statement, values: _Values) -> None:
        if isinstance(s, Arithmetic | Assign | Compute):
            found = _computed(s, values) if isinstance(s, Compute) else _value(s.value, values)
            values.pop(s.target, None)
            values |= {} if found is None else {s.target: found}
            return
        if isinstance(s, Load) and s.target in self.sizes:
            return
        if isinstance(s, If) and (holds := _value(s.condition, values)) is not None:
            self.taken[s].add(bool(holds))
            self.block(s.then if holds else s.otherwise, values)
            return
        if isinstance(s, Delay):  # it gives the same values, wherever it is forced
            self.block(s.body, values)
            return
        for var in defined_in([s]):
            values.pop(var, None)
        if isinstance(s, If):
            self.taken[s] |= {True, False}
            self.block(s.then, dict(values))
            self.block(s.otherwise, dict(values))
        elif isinstance(s, DoWhile):
            self.block(s.body, dict(values))
        elif isinstance(s, Loop) and _has_steps(s):
            for index in _unlike_steps(s, values):
                self.block(s.body, values | index)
        else:
            for call in (call for call in every(Invoke, [s]) if isinstance(call.callee, Callee)):
                given = enumerate(_value(x, values) for x in call.operands)
                self.calls[call.callee].append({k: x for k, x in given if x is not None})


def _has_steps(loop: Loop) -> bool:
    return (loop.is_sequential or loop.is_coarse) and not contains(loop.body, Scan, CompressStore)


def _unlike_steps(loop: Loop, values: _Values) -> list[_Values]:
    """A pass's blocks are all alike but the last. A user's steps may differ in any way."""
    stop = _value(loop.stop, values)
    if loop.start.terms or stop is None:
        return [{}]
    last = _ends(stop).high - 1
    if last < 0:
        return []
    if (loop.source and loop.typical_trips > 1) or isinstance(stop, Range):
        return [{loop.index: _between(0, last)}]
    return [{loop.index: k} for k in {0, last}]


def _ends(value: Known) -> Range:
    return value if isinstance(value, Range) else Range(int(value), int(value))


def _between(low: int, high: int) -> Known:
    return low if low == high else Range(low, high)


def _value(operand: Atom | Size, values: Mapping[Var, Known]) -> Known | None:
    if not isinstance(operand, Poly):
        return operand.value if isinstance(operand, Const) else values.get(operand)
    if not operand.atoms <= values.keys():
        return None
    low = high = 0
    for term, k in operand.terms.items():
        ends = {k}
        for var, power in term:
            for _ in range(power):
                ends = {x * y for x in (min(ends), max(ends)) for y in _ends(values[var])}
        low, high = low + min(ends), high + max(ends)
    if low == high:
        return INT.wrap(low)
    return Range(low, high) if INT.bounds[0] <= low and high <= INT.bounds[1] else None


def _computed(s: Compute, values: Mapping[Var, Known]) -> Known | None:
    known = [x for operand in s.operands if (x := _value(operand, values)) is not None]
    source, result = s.operands[0].dtype if s.operands else None, s.target.dtype
    if len(known) < len(s.operands) or not (source and result):
        return None
    if s.operation == "select":
        return known[1] if known[0] else known[2]
    numbers = [x for x in known if not isinstance(x, Range)]
    if len(numbers) < len(known):
        return _of_ranges(s.operation, *map(_ends, known)) if len(known) == 2 else None
    primitive = PRIMITIVES.get(s.operation)
    return primitive.evaluate(numbers, source, result) if primitive else None


def _of_ranges(operation: str, a: Range, b: Range) -> Known | None:
    match operation:
        case "min" | "max":
            pick = min if operation == "min" else max
            return _between(pick(a.low, b.low), pick(a.high, b.high))
        case "quot" if a.low >= 0 and b.low > 0:
            return _between(a.low // b.high, a.high // b.low)
        case "le" | "lt":
            gap = operation == "lt"
            return True if a.high + gap <= b.low else False if b.high < a.low + gap else None
        case "eq" if a.high < b.low or b.high < a.low:
            return False
    return None
