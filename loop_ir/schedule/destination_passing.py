"""Makes a loop's last array state in the caller's memory, where it would be copied afterwards.

The copy stays, for a loop that takes no step or ends at another size.

    for i < n:                          r = result
      new = allocate                    for i < n:
      ..; state := new                    new = if i == n - 1 then r else allocate
    r = result                            ..; state := new
    copy state to r                     if state /= r: copy state to r
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...lang import remarks
from ...lang.operands import Atom, Var, as_size
from ...tensor_ir.nodes import Each, elements
from ..analysis.queries import (
    consists_of,
    contains,
    defined_in,
    free_in,
    outer_blocks,
    read_in,
    reads,
    walk,
)
from ..builder import Builder
from ..nodes import (
    NULL,
    Allocate,
    Assign,
    Code,
    Fail,
    Function,
    If,
    Load,
    Loop,
    Result,
    Statement,
    Store,
)
from ..rewriting import splice


@dataclass(frozen=True)
class ResultCopy:
    """A result that nothing touches but the `copy` of the array at `source`."""

    result: Result
    copy: Loop
    source: Var

    @property
    def needs(self) -> set[Var]:
        return set(free_in([self.result, self.copy]))

    def skip_if_made(self, code: Code) -> None:
        """Takes the `Result` out, for the caller to put earlier."""
        out = Builder()
        out.emit(If(out.compute("eq", self.source, self.result.pointer), [], [self.copy]))
        code.remove(self.result)
        splice(code, [self.copy], out.code)


def result_copies(code: Code) -> Iterator[ResultCopy]:
    for result in [s for s in code if isinstance(s, Result)]:
        match [s for s in code if result.pointer in read_in([s])]:
            case [Loop(source=Each(is_copy=True), body=[Load(_, address), Store()]) as copy]:
                yield ResultCopy(result, copy, address.base)


def allocation_of(pointer: Atom, code: Code) -> Allocate | None:
    return next((s for s in code if isinstance(s, Allocate) and s.pointer is pointer), None)


def borrowing(array: Allocate, memory: Var) -> Code:
    """What gives the array memory that it does not own, in place of its allocation."""
    return [Assign(array.pointer, memory, is_first=True), Assign(array.block, NULL, is_first=True)]


def pass_destinations(function: Function) -> Function:
    for code in outer_blocks(function.body):
        for result in [s for s in code if isinstance(s, Result)]:
            _make_in_result(code, result)
        for found in list(result_copies(code)):
            earlier = code[: code.index(found.result)]
            makers = [k for k, s in enumerate(earlier) if found.source in defined_in([s])]
            since = earlier[makers[-1] :] if makers else []
            # A check in between may be what makes the result's sizes right.
            is_checked = contains(since[1:], Fail)
            changed = defined_in(code[len(earlier) - len(since) : code.index(found.copy)])
            if found.needs & changed == {found.source} and not is_checked:
                _end_in_result(code, since[0], found)
    return function


def _make_in_result(code: Code, result: Result) -> None:
    """An array that lies as the result does, once a `transpose` has been seen through."""
    match [s for s in code if result.pointer in read_in([s])]:
        case [Loop(source=Each(is_copy=False), body=[Load(x, source), Store(place, y)]) as copy]:
            if x is not y or not source.offset == place.offset == as_size(copy.index):
                return
        case _:
            return
    start = next((k for k, s in enumerate(code) if source.base in defined_in([s])), None)
    if start is None or copy.stop != elements(result.shape):
        return
    maker, since = code[start], code[start : code.index(result)]
    block = maker.then if isinstance(maker, If) and not maker.otherwise else code
    array = allocation_of(source.base, block)
    if not (array and elements(array.shape) == copy.stop and array.dtype is result.dtype):
        return
    checks = [*walk(since)][: [*walk(since)].index(array)]
    uses = [s for s in walk(code) if source.base in reads(s)]
    is_ready = defined_in(since).isdisjoint(reads(result)) and not contains(checks, Fail)
    if is_ready and consists_of(uses, Load, Store):
        remarks.applied(array.origin, "it is made in the result's own memory")
        ResultCopy(result, copy, source.base).skip_if_made(code)
        code.insert(start, result)
        splice(block, [array], borrowing(array, result.pointer))


def _end_in_result(code: Code, loop: Statement, found: ResultCopy) -> None:
    if not isinstance(loop, Loop):
        return
    steps = (s.value for s in loop.body if isinstance(s, Assign) and s.target is found.source)
    array = allocation_of(next(steps, NULL), loop.body)
    if array is None or len(array.shape) != len(found.result.shape):
        return
    out = Builder()
    is_last = out.compute("eq", loop.index, loop.stop - 1)
    for own, wanted in zip(array.shape, found.result.shape, strict=True):
        if own != wanted:
            is_last = out.compute("and", is_last, out.compute("eq", own, wanted))
    out.emit(If(is_last, borrowing(array, found.result.pointer), [array]))
    splice(loop.body, [array], out.code)
    found.skip_if_made(code)
    splice(code, [loop], [found.result, loop])
    remarks.applied(loop.origin, "its last step writes straight to the result")
