"""Finds the parallel work in loops that must run in order.

- The part of a step that needs no earlier step runs first, for a block of steps, in vectors.
  `foldl' f z (map exp xs)` keeps its order, and still computes several exponentials at once.
- A scan by an associative operator runs in chunks: their totals first, and then each chunk from
  the total of those before it. The chunks depend on the length alone.
- A filter runs in chunks, each into its own part of the buffer, and the gaps are then closed.
"""

from __future__ import annotations

from dataclasses import replace

from ..lang.dtypes import INT
from ..lang.operands import Atom, Size, Var, as_size
from ..lang.origin import Role
from ..lang.primitives import PRIMITIVES
from ..tensor_ir.nodes import Each
from .copying import fresh, renamed
from .nodes import (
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
    Locate,
    Poll,
    Push,
    Reduction,
    Routine,
    Runtime,
    Set,
    Store,
    Sweep,
    bodies,
    calls_c,
    defined_in,
    reads,
    replace_sweeps,
    walk,
)
from .variance import can_vectorise
from .writer import Writer

_BLOCK = 128
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CHEAP_TO_REPEAT = 8
_MAX_CHUNKS = 64
_LEAST_CHUNK = 8192


def free_ordered_loops(function: Function) -> Function:
    replace_sweeps(function.body, lambda sweep: _free(sweep, is_outermost=True))
    return function


def _free(sweep: Sweep, is_outermost: bool = False) -> Code:
    inside = list(walk(sweep.body))
    pushes = [statement for statement in inside if isinstance(statement, Push)]
    if is_outermost and pushes and can_vectorise(sweep) and not sweep.reductions:
        return _filter_in_chunks(sweep, pushes)
    if not sweep.is_ordered or any(isinstance(s, Sweep | Force | Push | Runtime) for s in inside):
        for body in bodies(sweep):
            replace_sweeps(body, _free)
        return [sweep]
    front = _independent(sweep)
    operations = sum(isinstance(s, Compute) + _CHEAP_TO_REPEAT * isinstance(s, Call) for s in front)
    if is_outermost and operations < _CHEAP_TO_REPEAT and (scan := _in_chunks(sweep, front)):
        return scan
    is_long = sweep.stop.value is None or sweep.stop.value >= _BLOCK
    has_data = any(isinstance(s, Load) for s in front) or operations >= _CHEAP_TO_REPEAT
    if is_long and has_data and operations >= _WORTH_VECTORS and not sweep.reductions:
        return _in_blocks(sweep, front)
    return [sweep]


def _independent(sweep: Sweep) -> Code:
    """The statements of a step that neither need nor affect any other step."""
    stored = {s.address.base for s in walk(sweep.body) if isinstance(s, Store)}
    later = defined_in(sweep.body) | stored
    front: Code = []
    for statement in sweep.body:
        match statement:
            case Compute() | Arithmetic() | Load() | Call(_, Routine()) | If(_, [*_, Fail()], []):
                own = defined_in([statement])
                if all(
                    var in own or var not in later for s in walk([statement]) for var in reads(s)
                ):
                    front.append(statement)
                    later -= own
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
        places = {
            var: Address(buffer, as_size(sweep.index) - start) for var, buffer in buffers.items()
        }
        first = Sweep(
            sweep.index,
            start,
            stop,
            [*front, *(Store(place, var) for var, place in places.items())],
            [],
            False,
        )
        steps: Code = [
            *(Load(var, place) for var, place in places.items()),
            *(s for s in back if not isinstance(s, Poll)),
        ]
        out.emit(renamed(replace(first, is_block=True), fresh(defined_in([first]))))
        out.emit(
            replace(sweep, start=start, stop=stop, body=steps, source=None, is_block=True),
            Poll(as_size(_BLOCK)),
        )
    blocks = out.parts(sweep.stop, _BLOCK)
    return [
        *out.code,
        Sweep(block, as_size(0), blocks, body, [], True, sweep.source, covers=sweep.stop),
    ]


def _scan_step(sweep: Sweep, front: Code) -> tuple[Var, str, Atom] | None:
    """`(state, op, x)`, if each step is `state := op state x` and may be regrouped."""
    match [s for s in walk(sweep.body) if isinstance(s, Set)], sweep.source:
        case [Set(state, total, False)], Each(origins=origins):
            users = [s for s in walk(sweep.body) if state in reads(s)]
            is_scan = origins[0].role is Role.Scan and not any(
                origin.role is Role.Fold for origin in origins
            )
            is_plain = not sweep.reductions and not calls_c(sweep.body)
            match users:
                case [Compute(target, name, (a, b))] if target is total and is_scan and is_plain:
                    x = b if a is state else a
                    if (
                        name in PRIMITIVES
                        and PRIMITIVES[name].unit
                        and x not in defined_in(sweep.body) - defined_in(front)
                    ):
                        return state, name, x
    return None


def _in_chunks(sweep: Sweep, front: Code) -> Code | None:
    found = _scan_step(sweep, front)
    if found is None:
        return None
    (state, name, x), out = found, Writer()
    assert state.dtype
    length = out.size("max", out.parts(sweep.stop, _MAX_CHUNKS), _LEAST_CHUNK)
    chunks, totals = out.parts(sweep.stop, length), Var("totals", None)
    out.emit(Local(totals, state.dtype, _MAX_CHUNKS))
    unit = out.mutable("unit", state)  # a scan starts from its operator's unit

    def each_chunk(count: Size, loop: Sweep, before: Code, after: Code) -> None:
        with out.nested() as body:
            stop = out.size("min", (as_size(chunk) + 1) * length, sweep.stop)
            out.emit(
                *before,
                replace(loop, start=as_size(chunk) * length, stop=stop, source=None),
                *after,
            )
        whole = Sweep(chunk, as_size(0), count, body, [], False, sweep.source)
        out.emit(renamed(whole, fresh(defined_in([whole]))))

    chunk, (total, left, right, both) = (
        Var("chunk", INT),
        (Var("total", state.dtype) for _ in range(4)),
    )
    place = Address(totals, as_size(chunk))
    adding = Reduction(
        [total], [x], [unit], [left], [right], [Compute(both, name, (left, right))], [both], True
    )
    summing = Sweep(sweep.index, sweep.start, sweep.stop, front, [adding], False)
    each_chunk(chunks - 1, summing, [], [Store(place, total)])
    with out.loop("chunk", 0, chunks) as k:
        part = out.compute(
            "pick", out.compute("lt", k + 1, chunks), out.load(totals, k, state.dtype), unit
        )
        out.emit(Store(Address(totals, k), state), Set(state, out.compute(name, state, part)))
    step: Code = [s for s in sweep.body if not isinstance(s, Poll)]
    steps = replace(sweep, body=step)
    each_chunk(chunks, steps, [Load(total, place), Set(state, total, is_first=True)], [])
    return out.code


def _filter_in_chunks(sweep: Sweep, pushes: list[Push]) -> Code:
    out, chunk = Writer(), Var("chunk", INT)
    # Whole vectors, so that no chunk's last push can reach into the next chunk's part.
    length = out.size("max", out.parts(sweep.stop, _MAX_CHUNKS * _LEAST_CHUNK), 1) * _LEAST_CHUNK
    chunks, ends = out.parts(sweep.stop, length), {push.count: Var("ends", None) for push in pushes}
    out.emit(*(Local(memory, INT, _MAX_CHUNKS) for memory in ends.values()))
    with out.nested() as body:
        start = as_size(chunk) * length
        out.assign([*ends], [out.atom(start)] * len(ends), is_first=True)
        out.emit(
            replace(
                sweep,
                start=start,
                stop=out.size("min", start + length, sweep.stop),
                source=None,
                covers=length,
            )
        )
        out.emit(*(Store(Address(memory, as_size(chunk)), count) for count, memory in ends.items()))
    whole = Sweep(chunk, as_size(0), chunks, body, [], False, sweep.source)
    out.emit(renamed(whole, fresh(defined_in([whole]))))
    with out.loop("chunk", 0, chunks) as k:
        for push in pushes:
            dtype, source, target = push.value.dtype or INT, Var("from", None), Var("to", None)
            kept = as_size(out.load(ends[push.count], k, INT)) - k * length
            out.emit(Locate(source, Address(push.base, k * length), dtype))
            out.emit(Locate(target, Address(push.base, as_size(push.count)), dtype))
            out.emit(Runtime(None, "copy", (target, source, out.atom(kept * dtype.bytes))))
            out.emit(Set(push.count, out.atom(as_size(push.count) + kept)))
    return out.code
