"""Loop distribution of a sequential loop without reductions, a block of steps at a time.

for i < n: s := f s (g x[i])          for each block: for i: t[i] := g x[i]
                                                      for i: s := f s t[i]
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Var, as_size
from ..analysis.queries import contains, defined_in, every, read_in, reads, walk
from ..builder import Builder
from ..nodes import (
    Address,
    Arithmetic,
    Call,
    Code,
    Compute,
    Fail,
    If,
    Load,
    Local,
    Loop,
    Routine,
    Store,
)
from ..rewriting import fresh_copy
from .strip_mine import strip


def independent(loop: Loop) -> Code:
    """The statements of a step that neither need nor affect any other step."""
    stored = {s.address.base for s in every(Store, loop.body)}
    later = defined_in(loop.body) | stored
    front: Code = []
    is_past_a_check = False  # one that stays behind, and may be what makes a later load safe
    for statement in loop.body:
        if is_past_a_check and contains([statement], Load):
            continue
        match statement:
            case Compute() | Arithmetic() | Load() | Call(_, Routine()) | If(_, [*_, Fail()], []):
                own = defined_in([statement])
                if later.isdisjoint(read_in([statement]) - own):
                    front.append(statement)
                    later -= own
                    continue
        is_past_a_check |= contains([statement], Fail)
    return front


def distributed(loop: Loop, front: Code, length: int) -> Code:
    out, early = Builder(), set(front)
    # Index arithmetic is cheaper to do twice.
    back = [
        s
        for s in loop.body
        if s not in early
        or (isinstance(s, Arithmetic) and defined_in(loop.body).isdisjoint(reads(s)))
    ]
    passed = defined_in(front) - defined_in(back)
    needed = dict.fromkeys(var for s in walk(back) for var in reads(s) if var in passed)
    buffers = {var: Var("block", None) for var in needed}
    out.emit(*(Local(buffer, var.dtype or INT, length) for var, buffer in buffers.items()))
    block = Var("block", INT)
    with out.nested() as body:
        part = replace(strip(out, loop, as_size(block), length), source=None, is_block=True)
        position = as_size(loop.index) - part.start
        places = {var: Address(buffer, position) for var, buffer in buffers.items()}
        stores: Code = [Store(place, var) for var, place in places.items()]
        loads: Code = [Load(var, place) for var, place in places.items()]
        out.emit(fresh_copy(replace(part, body=front + stores, is_sequential=False)))
        out.emit(replace(part, body=loads + back))
    blocks = out.parts(loop.stop, length)
    out.emit(Loop(block, as_size(0), blocks, body, [], True, loop.source, covers=loop.stop))
    return out.code
