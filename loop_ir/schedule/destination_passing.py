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

from ...lang.dtypes import DType
from ...lang.operands import Atom, Var, as_size
from ..analysis.queries import contains, defined_in, outer_blocks, read_in
from ..builder import Builder
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Assign,
    Code,
    Compute,
    Fail,
    Function,
    If,
    Load,
    Loop,
    Runtime,
    Statement,
    Store,
)
from ..rewriting import splice


@dataclass(frozen=True)
class ResultCopy:
    """`request` asks for the `result`, which nothing but the `copy` of `source` touches."""

    request: Code
    copy: Loop
    source: Var
    result: Var
    dtype: DType

    @property
    def needs(self) -> set[Var]:
        return read_in([*self.request, self.copy]) - defined_in([*self.request, self.copy])

    def skip_if_made(self, code: Code) -> None:
        """Takes the request out, for the caller to put earlier."""
        out = Builder()
        out.emit(If(out.compute("eq", self.source, self.result), [], [self.copy]))
        splice(code, [*self.request, self.copy], out.code)


@dataclass(frozen=True)
class Allocation:
    """The statements that give an array its `pointer` and its share in a `block`."""

    code: Code
    size: Atom
    pointer: Var
    block: Var

    def replaced_by(self, memory: Var) -> Code:
        return [
            Assign(self.pointer, memory, is_first=True),
            Assign(self.block, NULL, is_first=True),
        ]


def result_copies(code: Code) -> Iterator[ResultCopy]:
    for k in range(len(code)):
        match code[k : k + 4]:
            case [
                Compute(_, "eq"),
                If(_, [*_, Runtime(service="result"), Assign()]),
                AddressOf(result, _, dtype),
                Loop(index, body=[Load(x, source), Store(target, value)]) as copy,
            ] if (
                value is x
                and target == Address(result, as_size(index))
                and source.offset == target.offset
                and result not in read_in(code[k + 4 :])
            ):
                yield ResultCopy(code[k : k + 3], copy, source.base, result, dtype)


def allocation_of(pointer: Atom, code: Code) -> Allocation | None:
    for k in range(len(code)):
        match code[k : k + 3]:
            case [
                Runtime(_, "allocate", (size,)),
                Assign(first, _, True),
                Assign(block, _, True),
            ] if first is pointer:
                return Allocation(code[k : k + 3], size, first, block)
    return None


def pass_destinations(function: Function) -> Function:
    for code in outer_blocks(function.body):
        for found in list(result_copies(code)):
            earlier = code[: code.index(found.request[0])]
            makers = [k for k, s in enumerate(earlier) if found.source in defined_in([s])]
            since = earlier[makers[-1] :] if makers else []
            # A check in between may be what makes the result's sizes right.
            is_checked = contains(since[1:], Fail)
            if found.needs & defined_in(since) == {found.source} and not is_checked:
                _end_in_result(code, since[0], found)
    return function


def _end_in_result(code: Code, loop: Statement, found: ResultCopy) -> None:
    if not isinstance(loop, Loop):
        return
    steps = (s.value for s in loop.body if isinstance(s, Assign) and s.target is found.source)
    allocation = allocation_of(next(steps, NULL), loop.body)
    if allocation is None:
        return
    out = Builder()
    with out.nested() as choice:
        is_whole = out.compute("eq", allocation.size, found.copy.stop * found.dtype.bytes)
        is_last = out.compute("and", out.compute("eq", loop.index, loop.stop - 1), is_whole)
        out.emit(If(is_last, allocation.replaced_by(found.result), allocation.code))
    splice(loop.body, allocation.code, choice)
    found.skip_if_made(code)
    splice(code, [loop], [*found.request, loop])
