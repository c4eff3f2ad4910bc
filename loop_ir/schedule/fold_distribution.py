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
from ..builder import Writer
from ..nodes import (
    Address,
    Arithmetic,
    Call,
    Code,
    Compute,
    Fail,
    Force,
    Function,
    If,
    Load,
    Local,
    Push,
    Routine,
    Runtime,
    Set,
    Store,
    Sweep,
)
from ..rewriting import fresh_copy, replace_inner_sweeps, replace_sweeps
from ..transform.monotone import any_negative, capped, ceiling, needs_ceiling
from ..transform.strip_mine import Chunks, reduction_by

_BLOCK = 128
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CHEAP_TO_REPEAT = 8
_MAX_CHUNKS = 64
_LEAST_CHUNK = 8192
_Steps = dict[Var, tuple[str, Atom]]


def free_ordered_loops(function: Function) -> Function:
    replace_sweeps(function.body, lambda sweep: _free(sweep, is_outermost=True))
    return function


def _free(sweep: Sweep, is_outermost: bool = False) -> Code:
    if not sweep.is_ordered or contains(sweep.body, Sweep, Force, Push, Runtime):
        replace_inner_sweeps(sweep, _free)
        return [sweep]
    front = _independent(sweep)
    operations = sum(isinstance(s, Compute) + _CHEAP_TO_REPEAT * isinstance(s, Call) for s in front)
    if steps := _scan_steps(sweep, front):
        sweep.scanned = tuple(steps)
        is_shared = is_outermost and operations < _CHEAP_TO_REPEAT and not sweep.reductions
        return _in_chunks(sweep, front, steps) if is_shared else [sweep]
    is_long = sweep.stop.value is None or sweep.stop.value >= _BLOCK
    has_data = any(isinstance(s, Load) for s in front) or operations >= _CHEAP_TO_REPEAT
    if is_long and has_data and operations >= _WORTH_VECTORS and not sweep.reductions:
        return _in_blocks(sweep, front)
    return [sweep]


def _independent(sweep: Sweep) -> Code:
    """The statements of a step that neither need nor affect any other step."""
    stored = {s.address.base for s in every(Store, sweep.body)}
    later = defined_in(sweep.body) | stored
    front: Code = []
    is_past_a_check = False  # one that stays behind, and may be what makes a later load safe
    for statement in sweep.body:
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


def _in_blocks(sweep: Sweep, front: Code) -> Code:
    out, early = Writer(), set(front)
    # Index arithmetic is cheaper to do twice.
    back = [
        s
        for s in sweep.body
        if s not in early
        or (isinstance(s, Arithmetic) and defined_in(sweep.body).isdisjoint(reads(s)))
    ]
    passed = defined_in(front) - defined_in(back)
    needed = dict.fromkeys(var for s in walk(back) for var in reads(s) if var in passed)
    buffers = {var: Var("block", None) for var in needed}
    out.emit(*(Local(buffer, var.dtype or INT, _BLOCK) for var, buffer in buffers.items()))
    block = Var("block", INT)
    with out.nested() as body:
        start = as_size(block) * _BLOCK
        stop = out.size("min", start + _BLOCK, sweep.stop)
        position = as_size(sweep.index) - start
        places = {var: Address(buffer, position) for var, buffer in buffers.items()}
        stores: Code = [Store(place, var) for var, place in places.items()]
        loads: Code = [Load(var, place) for var, place in places.items()]
        part = replace(sweep, start=start, stop=stop, source=None, is_block=True)
        out.emit(fresh_copy(replace(part, body=front + stores, is_ordered=False)))
        out.emit(replace(part, body=loads + back))
    blocks = out.parts(sweep.stop, _BLOCK)
    out.emit(Sweep(block, as_size(0), blocks, body, [], True, sweep.source, covers=sweep.stop))
    return out.code


def _scan_steps(sweep: Sweep, front: Code) -> _Steps:
    """Each state's `op` and `x`, if all steps are `state := op state x` and may be regrouped."""
    updates = every(Set, sweep.body)
    if len(updates) != scans_in(sweep) or calls_c(sweep.body):
        return {}
    inside, late = list(walk(sweep.body)), defined_in(sweep.body) - defined_in(front)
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


def _in_chunks(sweep: Sweep, front: Code, steps: _Steps) -> Code:
    out, chunk = Writer(), Var("chunk", INT)
    length = out.size("max", out.parts(sweep.stop, _MAX_CHUNKS), _LEAST_CHUNK)
    chunks, count = Chunks(chunk, length), out.parts(sweep.stop, length)
    # A scan starts from its operator's unit.
    adding = {s: reduction_by(name, x, out.mutable("unit", s)) for s, (name, x) in steps.items()}
    terms = [*front]
    signs = {s: any_negative(terms, x) for s, (name, x) in steps.items() if needs_ceiling(name, s)}
    reductions = [*adding.values(), *signs.values()]
    arrays = {r: Var("totals", None) for r in reductions}
    out.emit(*(Local(a, r.results[0].dtype or INT, _MAX_CHUNKS + 1) for r, a in arrays.items()))
    summing = Sweep(sweep.index, sweep.start, sweep.stop, terms, reductions, False, sweep.source)
    stores: Code = [Store(Address(a, as_size(chunk)), r.results[0]) for r, a in arrays.items()]
    out.emit(chunks.each(count - 1, [], summing, stores))
    with out.loop("chunk", 0, count) as k:
        is_summed = out.compute("lt", k + 1, count)
        for state, (name, _) in steps.items():
            totals, (unit,) = arrays[adding[state]], adding[state].units
            part = out.compute("pick", is_summed, out.load(totals, k, state.dtype), unit)
            out.emit(Store(Address(totals, k), state), Set(state, out.compute(name, state, part)))
    with out.nested() as starts:
        here = as_size(chunk)
        firsts = [out.load(arrays[adding[state]], here, state.dtype) for state in steps]
        out.assign([*steps], firsts, is_first=True)
        for state, sign in signs.items():
            is_last, falls = out.compute("eq", here + 1, count), out.load(arrays[sign], here, BOOL)
            following = out.load(arrays[adding[state]], here + 1, state.dtype)
            most = ceiling(out, out.compute("pick", is_last, is_last, falls), following)
            sweep = capped(sweep, state, most, stays_a_scan=True)
    out.emit(chunks.each(count, starts, sweep, []))
    return out.code
