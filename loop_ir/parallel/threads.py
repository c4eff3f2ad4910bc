"""Splits each outermost loop whose iterations are independent into chunks for the thread pool.

The chunks depend on the loop's length alone, and their partial results are combined in a fixed
order, so no bit of a result depends on how many threads there are. The runtime uses threads only if
the cost model's estimate pays for them.

    total = sum i < n: x[i]             parallel, for each chunk c: partials[c] := sum i in c: x[i]
                                        total = the partials, combined in pairs
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.cost import measure
from ..analysis.nests import is_map
from ..analysis.queries import defined_in, has_loops, not_simple
from ..builder import Builder
from ..nodes import Address, Code, Compute, Function, Local, Loop, Parallel, Reduction, Store
from ..rewriting import replace_loops
from ..schedule.pairwise_reduction import block_length
from ..transform.strip_mine import for_a_part, of_parts, results_of

_MAX_CHUNKS = 256
WORTH_THREADS_PICOSECONDS = 3_000_000  # where the runtime starts to use threads that are awake


def split_for_threads(function: Function) -> Function:
    replace_loops(function.body, _split)
    return function


def is_parallel(loop: Loop) -> bool:
    """A loop that does not start at 0 is a piece of a longer one, which has had its chance."""
    if loop.is_sequential or loop.is_block or loop.start.terms:
        return False
    known = measure(loop).picoseconds.value
    return known is None or known >= WORTH_THREADS_PICOSECONDS


def _collapsed(outer: Loop) -> Loop | None:
    """Two nested maps as one, so that even a batch of one image has chunks for every thread."""
    match not_simple(outer.body):
        case [Loop(lanes=1) as inner] if outer.lanes == 1 and is_map(outer) and is_map(inner):
            is_even = not inner.start.terms and defined_in([outer]).isdisjoint(inner.limits)
            if is_even and has_loops(inner.body):
                out, both = Builder(), Var("pair", INT)
                operands = both, out.atom(inner.stop)
                out.emit(Compute(outer.index, "quot", operands))
                out.emit(Compute(inner.index, "rem", operands))
                out.emit(*(s for s in outer.body if s is not inner), *inner.body)
                return replace(outer, index=both, stop=outer.stop * inner.stop, body=out.code)
    return None


def _split(loop: Loop) -> Code:
    if not is_parallel(loop):
        if loop.lanes == 1:
            replace_loops(loop.body, _split)
        return [loop]
    out = Builder()
    while merged := _collapsed(loop):
        loop = merged
    grain = loop.lanes * loop.unroll if has_loops(loop.body) else 2 * block_length(loop)
    length = out.size("max", out.parts(loop.stop, grain * _MAX_CHUNKS), 1) * grain
    chunks = out.parts(loop.stop, length)
    first, last = Var("first", INT), Var("last", INT)
    partials = {result: Var("partials", None) for result in loop.results}
    for result, memory in partials.items():
        out.emit(Local(memory, result.dtype or INT, 2 * _MAX_CHUNKS))
    with out.nested() as task, out.loop("chunk", as_size(first), as_size(last)) as chunk:
        parts = for_a_part(loop.reductions)
        stop = out.size("min", (chunk + 1) * length, loop.stop)
        out.emit(replace(loop, start=chunk * length, stop=stop, reductions=parts))
        for memory, value in zip(partials.values(), results_of(parts), strict=True):
            out.emit(Store(Address(memory, chunk), value))
    nanoseconds = out.size("shr", measure(loop).picoseconds, 10)
    out.emit(Parallel(first, last, out.atom(chunks), out.atom(nanoseconds), task))
    if all(reduction.commutes for reduction in loop.reductions):
        _pair_off(out, loop.reductions, partials, out.size("min", chunks, _MAX_CHUNKS))
    else:
        index = Var("chunk", INT)
        with out.nested() as body:
            loaded = {
                result: out.load(memory, as_size(index), result.dtype)
                for result, memory in partials.items()
            }
        reductions = of_parts(loop.reductions, loaded)
        out.emit(Loop(index, as_size(0), chunks, body, reductions, is_sequential=True))
    return out.code


def _pair_off(
    out: Builder, reductions: list[Reduction], partials: dict[Var, Var], count: Size
) -> None:
    """The partials are a queue: the first two are combined and go last, until one is left."""
    if not reductions:
        return
    for r in reductions:
        out.assign(r.results, r.units, is_first=True)
    with out.when(out.compute("lt", 0, count)):
        with out.loop("pair", 0, count - 1) as k:
            for r in reductions:
                lefts, rights = (
                    [out.load(partials[v], k * 2 + side, v.dtype) for v in r.results]
                    for side in (0, 1)
                )
                out.combine(r, r.results, lefts, rights)
                out.emit(*(Store(Address(partials[v], count + k), v) for v in r.results))
        out.assign([*partials], [out.load(p, count * 2 - 2, v.dtype) for v, p in partials.items()])
