"""Splits each outermost loop whose iterations are independent into chunks for the thread pool.

The chunks depend on the loop's length alone, and their partial results are combined in a fixed
order, so no bit of a result depends on how many threads there are. The runtime uses threads only if
the cost model's estimate pays for them.

    total = sum i < n: x[i]             parallel, for each chunk c: partials[c] := sum i in c: x[i]
                                        total = the partials, combined in pairs
"""

from dataclasses import replace
from math import prod

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.cost import measure
from ..analysis.nests import is_map
from ..analysis.queries import contains, defined_in, every, has_loops, not_simple, walk
from ..builder import Builder
from ..nodes import Code, CompressStore, DoWhile, Function, If, Invoke, Local, Loop, Parallel
from ..rewriting import deep_copy, replace_loops
from ..schedule.pairwise_reduction import block_length
from ..target import Tuning
from ..transform.collapse import collapsed_by_division
from ..transform.strip_mine import Partials, combine_into, strip
from .steps_apart import as_map_if_apart

WORTH_THREADS_PICOSECONDS = 6_000_000  # where the runtime starts to use threads that are awake
_FEW = 12  # iterations
_LIGHT = 40  # statements


def is_parallel(loop: Loop) -> bool:
    """A loop that does not start at 0 is a piece of a longer one, which has had its chance."""
    if loop.is_sequential or loop.is_block or loop.is_coarse or loop.start.terms:
        return False
    known = measure(loop).picoseconds.value
    return known is None or known >= WORTH_THREADS_PICOSECONDS


def _collapsed(out: Builder, outer: Loop) -> Loop | None:
    """Two nested maps as one, so that even a batch of one image has chunks for every thread."""
    match not_simple(outer.body):
        case [Loop(lanes=1) as inner] if outer.lanes == 1 and is_map(outer) and is_map(inner):
            is_even = not inner.start.terms and defined_in([outer]).isdisjoint(inner.limits)
            if is_even and _outweighs_a_division(inner.body):
                return collapsed_by_division(out, outer, inner)
    return None


def _outweighs_a_division(code: Code) -> bool:
    """The channels of a pixel do not."""
    lengths = [loop.length.value for loop in every(Loop, code)]
    return (
        None in lengths or prod(n or 1 for n in lengths) > _FEW or contains(code, DoWhile, Invoke)
    )


def split_for_threads(function: Function, tuning: Tuning) -> Function:
    repeated = {s for loop in every(DoWhile, function.body) for s in walk(loop.body)}

    def visit(loop: Loop, is_repeated: bool) -> Code:
        if is_parallel(loop := as_map_if_apart(loop)):
            return (
                _unless_short(loop, tuning)
                if is_repeated or loop in repeated
                else _split(loop, tuning)
            )
        if loop.lanes == 1:
            replace_loops(loop.body, visit, True)
        elif (is_repeated or loop in repeated) and _is_light_filter(loop):
            return _scalar_if_few(loop)
        return [loop]

    replace_loops(function.body, visit, False)
    return function


def _is_light_filter(loop: Loop) -> bool:
    is_light = not has_loops(loop.body) and len(list(walk(loop.body))) <= _LIGHT
    return is_light and not loop.start.terms and contains(loop.body, CompressStore)


def _scalar_if_few(loop: Loop) -> Code:
    """Such as a vertex's neighbours. One by one, the next step need not wait for them all."""
    out = Builder()
    few = replace(deep_copy(loop), stop=out.size("min", loop.stop, _FEW), lanes=1, unroll=1)
    out.emit(If(out.compute("le", loop.stop, _FEW), [few], [loop]))
    return out.code


def _unless_short(loop: Loop, tuning: Tuning) -> Code:
    """A loop that runs again and again on a few elements would spend its time on starting tasks."""
    if has_loops(loop.body) or len(list(walk(loop.body))) > _LIGHT:
        return _split(loop, tuning)
    out, versions = Builder(), [(_FEW, replace(deep_copy(loop), lanes=1, unroll=1))]
    if loop.lanes > 1:
        versions.insert(0, (block_length(loop, tuning), deep_copy(loop)))
    code = _split(loop, tuning)
    for most, short in versions:
        short = replace(short, stop=out.size("min", loop.stop, most), is_partial=True)
        code = [If(out.compute("le", loop.stop, most), [short], code)]
    return [*out.code, *code]


def _split(loop: Loop, tuning: Tuning) -> Code:
    remarks.applied(loop.origin, "if it is long, it runs on threads")
    out, most = Builder(), tuning.thread_chunks
    picoseconds = measure(loop).picoseconds
    while merged := _collapsed(out, loop):
        loop = merged
    grain = loop.lanes * loop.unroll if has_loops(loop.body) else 2 * block_length(loop, tuning)
    length = out.size("max", out.parts(loop.stop, grain * most), 1) * grain
    chunks = out.parts(loop.stop, length)
    first, last = Var("first", INT), Var("last", INT)
    partials = Partials(loop, [Var("partials", None) for _ in loop.results])
    for array, result in zip(partials.arrays, loop.results, strict=True):
        out.emit(Local(array, result.dtype or INT, most))
    with out.nested() as task:
        if loop.reductions:
            with out.loop("chunk", as_size(first), as_size(last)) as chunk:
                part = strip(out, loop, chunk, length)
                out.emit(part, *partials.store(part.results, chunk))
        else:  # a map runs its chunks as one
            stop = out.size("min", as_size(last) * length, loop.stop)
            out.emit(replace(loop, start=as_size(out.atom(as_size(first) * length)), stop=stop))
    nanoseconds = out.size("shr", picoseconds, 10)
    out.emit(Parallel(first, last, out.atom(chunks), out.atom(nanoseconds), task))
    if not all(reduction.monoid.commutes for reduction in loop.reductions):
        out.emit(replace(partials.combination(chunks), is_sequential=True))
    elif loop.reductions:
        _pair_off(out, partials, out.size("min", chunks, most))
    return out.code


def _pair_off(out: Builder, partials: Partials, count: Size) -> None:
    """The partials are a ring: the first two are combined and go last, until one is left."""
    loop = partials.loop

    def load(place: Size) -> list[Var]:
        is_wrapped = out.compute("le", count, place)
        return partials.load(out, as_size(out.compute("select", is_wrapped, place - count, place)))

    for r in loop.reductions:
        out.assign(r.results, r.firsts, is_first=True)
    with out.when(out.compute("lt", 0, count)):
        with out.loop("pair", 0, count - 1) as k:
            combine_into(out, loop, load(k * 2), load(k * 2 + 1))
            out.emit(*partials.store(loop.results, k))
        out.assign(loop.results, load(count * 2 - 2))
