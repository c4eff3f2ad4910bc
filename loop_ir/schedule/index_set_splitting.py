"""Takes border guards and bounds checks out of the interior of a vector loop.

A comparison of the index with something that the loop does not change has one answer on a whole
range. The loop is split where the answers change, and the interior runs with them as constants:

    for i < n: if i == 0 || i == n - 1 then a else b

    for i < 1: (as before);  for 1 <= i < n - 1: b;  for n - 1 <= i < n: (as before)

The same tests on the indices of outer loops are constants there too: a row on a border has no
interior.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Atom, Const, Var, as_size
from ..analysis.interiors import FAR, Interior, beyond, is_comparison, is_near_start, settle
from ..analysis.nests import aligned
from ..analysis.queries import contains, every, free_in, walk
from ..builder import Builder
from ..nodes import (
    Arithmetic,
    Assign,
    Code,
    Compute,
    Delay,
    DoWhile,
    Function,
    Loop,
    Parallel,
    Statement,
    Store,
)
from ..rewriting import renamed, replace_loops
from ..transform.split_range import can_split, peeled, split_range

_DEEPEST_GUARD = 6
_SHORT_STEP = 16  # statements


def split_index_sets(function: Function) -> Function:
    replace_loops(function.body, _Splitter(function).split)
    return function


class _Splitter:
    def __init__(self, function: Function) -> None:
        self.tests: dict[Atom, Compute] = {}
        self.indices: set[Atom] = set()  # of loops, give or take a constant
        for statement in walk(function.body):
            match statement:
                case Loop(index):
                    self.indices.add(index)
                case Arithmetic(target, value) if len(value.atoms) == 1:
                    (index,) = value.atoms
                    if index in self.indices and (value - as_size(index)).value is not None:
                        self.indices.add(target)
                case Compute(target) if target.dtype is BOOL:
                    self.tests[target] = statement

    def split(self, loop: Loop) -> Code:
        if loop.lanes == 1:
            replace_loops(loop.body, self.split)
            return _peel(loop)
        is_split = any(isinstance(s, Store) and s.streams for s in loop.body)
        found = None if is_split else Interior(loop)
        if not (found and found.borders):
            return [loop]
        out, low, high = Builder(), loop.start, loop.stop
        outer = {var: self.usual(var) for var in free_in([loop]) if var in self.tests}
        settled = {var: Var(var.name, BOOL) for var, answer in outer.items() if answer is not None}
        interior = renamed(found.loop, settled)
        for border in found.borders:
            limit = out.size("max", out.size("min", as_size(border.fixed), FAR), -FAR) + border.edge
            for var in border.edge.atoms:
                is_near = out.compute("eq", out.clamp(as_size(var), -FAR // 4, FAR // 4), var)
                limit = as_size(
                    out.compute(
                        "select", is_near, limit, loop.stop if border.is_start else loop.start
                    )
                )
            if border.is_start:
                low = out.size("max", low, limit)
            else:
                high = out.size("min", high, limit)
        low = out.size("min", aligned(out, loop, out.size("min", low, loop.stop)), loop.stop)
        high = out.size("max", high, low)
        for var, constant in settled.items():
            answer = Const(bool(outer[var]), BOOL)
            out.emit(Assign(constant, answer, is_first=True))
            high = as_size(out.compute("select", out.compute("eq", var, answer), high, low))
        ends = replace(loop, unroll=1, masks_main_loop=True)
        split_range(out, ends, replace(interior, start=low, stop=high))
        remarks.applied(loop.origin, "its interior runs without the tests for the borders")
        return out.code

    def usual(self, condition: Atom, depth: int = _DEEPEST_GUARD) -> bool | None:
        """Its value away from the borders of the outer loops, if that is all it depends on."""
        if isinstance(condition, Const):
            return bool(condition.value)
        if condition not in self.tests or not depth:
            return None
        test = self.tests[condition]
        if is_comparison(test):
            is_first = test.operands[0] in self.indices
            moving, fixed = test.operands if is_first else test.operands[::-1]
            is_start = is_near_start(fixed)
            return beyond(test.operation, is_first, is_start)[0] if moving in self.indices else None
        match test.operation, [self.usual(operand, depth - 1) for operand in test.operands]:
            case "not", [bool(a)]:
                return not a
            case "and" | "or" as name, [bool(a), bool(b)]:
                return a and b if name == "and" else a or b
            case "select", [bool(choice), a, b]:
                return a if choice else b
        return None


def _peel(loop: Loop) -> Code:
    """Peels the first step of a short sequential loop, if the others would each test for it."""

    def is_test(statement: Statement) -> bool:
        match statement:
            case Compute(_, "eq", (index, Const(0))):
                return index is loop.index
        return False

    inside = list(walk(loop.body))
    is_flat = not contains(loop.body, Loop, DoWhile, Delay, Parallel)
    is_plain = is_flat and len(inside) <= _SHORT_STEP and can_split(loop)
    if not (loop.is_sequential and is_plain and not loop.start.terms and any(map(is_test, inside))):
        return [loop]
    out = Builder()
    for test in filter(is_test, every(Compute, peeled(out, loop).body)):
        settle(test, False)
    return out.code
