"""Makes a loop's last array state in the caller's memory, where it would be copied afterwards.

An array that is only ever updated in place is there from the start. For any other, the copy stays,
in case the loop takes no step or ends at another size.

    for i < n:                          r = result
      new = allocate                    for i < n:
      ..; state := new                    new = if i == n - 1 then r else allocate
    r = result                            ..; state := new
    copy state to r                     if state /= r: copy state to r
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...lang import remarks
from ...lang.operands import Atom, Var
from ...tensor_ir.nodes import Each
from ..analysis.queries import (
    contains,
    defined_in,
    every,
    free_in,
    outer_blocks,
    read_in,
    reads,
    targets,
    walk,
)
from ..builder import Builder
from ..nodes import (
    NULL,
    AddressOf,
    Allocate,
    Assign,
    Code,
    Fail,
    Function,
    If,
    Load,
    Loop,
    Release,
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
        for found in list(result_copies(code)):
            if _start_in_result(function, code, found):
                continue
            earlier = code[: code.index(found.result)]
            makers = [k for k, s in enumerate(earlier) if found.source in defined_in([s])]
            since = earlier[makers[-1] :] if makers else []
            # A check in between may be what makes the result's sizes right.
            is_checked = contains(since[1:], Fail)
            changed = defined_in(code[len(earlier) - len(since) : code.index(found.copy)])
            if found.needs & changed == {found.source} and not is_checked:
                _end_in_result(code, since[0], found)
    return function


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


def _start_in_result(function: Function, code: Code, found: ResultCopy) -> bool:
    everything = list(walk(function.body))
    sources = _closure(found.source, [(s.target, s.value) for s in every(Assign, function.body)])
    makers = [s for s in everything if not isinstance(s, Assign) and sources & {*targets(s)}]
    match makers, found.copy.body:
        case [Allocate() as array], [Load(_, read), Store(written)] if array in code:
            if array.shape != found.result.shape or read.offset != written.offset:
                return False
        case _:
            return False
    flows = [(s.value, s.target) for s in every(Assign, function.body)]
    flows += [(s.address.base, s.target) for s in every(AddressOf, function.body)]
    pointers, blocks = _closure(array.pointer, flows), _closure(array.block, flows)
    life = set(walk(code[code.index(array) : code.index(found.copy) + 1]))
    for s in (s for s in everything if not isinstance(s, Assign | Release)):
        if blocks & {*reads(s)} or (pointers & {*reads(s)} and s not in life):
            return False
    code.remove(found.result)
    code.remove(found.copy)
    splice(code, [array], [found.result, *borrowing(array, found.result.pointer)])
    remarks.applied(array.origin, "it is updated in the result's own memory")
    return True


def _closure(first: Var, edges: Sequence[tuple[Atom, Atom]]) -> set[Atom]:
    found: set[Atom] = {first}
    while more := {b for a, b in edges if a in found and b is not NULL} - found:
        found |= more
    return found
