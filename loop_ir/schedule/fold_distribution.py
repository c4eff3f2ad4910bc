"""Finds the parallel work in loops that must run in order.

- The part of a step that needs no earlier step runs first, for a block of steps, in vectors.
  `foldl' f z (map exp xs)` keeps its order, and still computes several exponentials at once.
- A scan by an associative operator may run in vectors. An outermost one also runs in chunks: their
  totals first, and then each chunk from the total of those before it. The chunks depend on the
  length alone.
"""

from dataclasses import replace

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Var, as_size
from ...lang.primitives import PRIMITIVES
from ..analysis.nests import scans_in
from ..analysis.queries import calls_c, contains, defined_in, every, read_in, reads, walk
from ..builder import Builder
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    Fail,
    Force,
    Function,
    If,
    Load,
    Local,
    Loop,
    Routine,
    Runtime,
    Store,
)
from ..rewriting import fresh_copy, replace_inner_loops, replace_loops
from ..transform.monotone import any_negative, capped, ceiling, needs_ceiling
from ..transform.strip_mine import Chunks, reduction_by

_BLOCK = 128
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CHEAP_TO_REPEAT = 8
_MAX_CHUNKS = 64
_LEAST_CHUNK = 8192
_Steps = dict[Var, tuple[str, Atom]]


def distribute_folds(function: Function) -> Function:
    replace_loops(function.body, lambda loop: _free(loop, is_outermost=True))
    return function


def _free(loop: Loop, is_outermost: bool = False) -> Code:
    if not loop.is_sequential or contains(loop.body, Loop, Force, CompressStore, Runtime):
        replace_inner_loops(loop, _free)
        return [loop]
    front = _independent(loop)
    operations = sum(isinstance(s, Compute) + _CHEAP_TO_REPEAT * isinstance(s, Call) for s in front)
    if steps := _scan_steps(loop, front):
        loop.scanned = tuple(steps)
        is_shared = is_outermost and operations < _CHEAP_TO_REPEAT and not loop.reductions
        return _in_chunks(loop, front, steps) if is_shared else [loop]
    is_long = loop.stop.value is None or loop.stop.value >= _BLOCK
    has_data = any(isinstance(s, Load) for s in front) or operations >= _CHEAP_TO_REPEAT
    if is_long and has_data and operations >= _WORTH_VECTORS and not loop.reductions:
        return _in_blocks(loop, front)
    return [loop]


def _independent(loop: Loop) -> Code:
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


def _in_blocks(loop: Loop, front: Code) -> Code:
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
    out.emit(*(Local(buffer, var.dtype or INT, _BLOCK) for var, buffer in buffers.items()))
    block = Var("block", INT)
    with out.nested() as body:
        start = as_size(block) * _BLOCK
        stop = out.size("min", start + _BLOCK, loop.stop)
        position = as_size(loop.index) - start
        places = {var: Address(buffer, position) for var, buffer in buffers.items()}
        stores: Code = [Store(place, var) for var, place in places.items()]
        loads: Code = [Load(var, place) for var, place in places.items()]
        part = replace(loop, start=start, stop=stop, source=None, is_block=True)
        out.emit(fresh_copy(replace(part, body=front + stores, is_sequential=False)))
        out.emit(replace(part, body=loads + back))
    blocks = out.parts(loop.stop, _BLOCK)
    out.emit(Loop(block, as_size(0), blocks, body, [], True, loop.source, covers=loop.stop))
    return out.code


def _scan_steps(loop: Loop, front: Code) -> _Steps:
    """Each state's `op` and `x`, if all steps are `state := op state x` and may be regrouped."""
    updates = every(Assign, loop.body)
    if len(updates) != scans_in(loop) or calls_c(loop.body):
        return {}
    inside, late = list(walk(loop.body)), defined_in(loop.body) - defined_in(front)
    steps: _Steps = {}
    for update in updates:
        match [s for s in inside if update.target in reads(s)]:
            case [Compute(total, name, (a, b))] if total is update.value and not update.is_first:
                x = b if a is update.target else a
                if name in PRIMITIVES and PRIMITIVES[name].unit and x not in late:
                    steps[update.target] = name, x
                    continue
        return {}
    return steps


def _in_chunks(loop: Loop, front: Code, steps: _Steps) -> Code:
    out, chunk = Builder(), Var("chunk", INT)
    length = out.size("max", out.parts(loop.stop, _MAX_CHUNKS), _LEAST_CHUNK)
    chunks, count = Chunks(chunk, length), out.parts(loop.stop, length)
    # A scan starts from its operator's unit.
    adding = {s: reduction_by(name, x, out.mutable("unit", s)) for s, (name, x) in steps.items()}
    terms = [*front]
    signs = {s: any_negative(terms, x) for s, (name, x) in steps.items() if needs_ceiling(name, s)}
    reductions = [*adding.values(), *signs.values()]
    arrays = {r: Var("totals", None) for r in reductions}
    out.emit(*(Local(a, r.results[0].dtype or INT, _MAX_CHUNKS + 1) for r, a in arrays.items()))
    summing = Loop(loop.index, loop.start, loop.stop, terms, reductions, False, loop.source)
    stores: Code = [Store(Address(a, as_size(chunk)), r.results[0]) for r, a in arrays.items()]
    out.emit(chunks.each(count - 1, [], summing, stores))
    with out.loop("chunk", 0, count) as k:
        is_summed = out.compute("lt", k + 1, count)
        for state, (name, _) in steps.items():
            totals, (unit,) = arrays[adding[state]], adding[state].units
            part = out.compute("select", is_summed, out.load(totals, k, state.dtype), unit)
            out.emit(
                Store(Address(totals, k), state), Assign(state, out.compute(name, state, part))
            )
    with out.nested() as starts:
        here = as_size(chunk)
        firsts = [out.load(arrays[adding[state]], here, state.dtype) for state in steps]
        out.assign([*steps], firsts, is_first=True)
        for state, sign in signs.items():
            is_last, falls = out.compute("eq", here + 1, count), out.load(arrays[sign], here, BOOL)
            following = out.load(arrays[adding[state]], here + 1, state.dtype)
            most = ceiling(out, out.compute("select", is_last, is_last, falls), following)
            loop = capped(loop, state, most, stays_a_scan=True)
    out.emit(chunks.each(count, starts, loop, []))
    return out.code
