"""Histograms that have not been split into chunks. The result is that of running them in order.

The launches depend on the operator:

    it has atomic operations    those, in any order, and for the first bins in shared memory
    it only overwrites          the last iteration of each key is found, and alone runs
    otherwise                   a stable sort by key, and then each key's iterations in order
"""

from __future__ import annotations

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Atom, Const, Size, Var, as_size
from ...tensor_ir.chunking import is_atomic
from ...tensor_ir.split import Split
from ..analysis.queries import contains, defined_in, every
from ..builder import Builder, zero
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Atomic,
    Barrier,
    Code,
    DoWhile,
    Histogram,
    If,
    Loop,
    Runtime,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed, rewritten
from ..transform.strip_mine import reduction_by
from .host import Host
from .kernel import THREADS, Kernel
from .key_sort import int_at, sorted_by_key
from .launch_choice import parallel
from .launches import launch_each
from .spreading import spread

_OWN_BINS, _MOST_OWN = 1 << 11, 3  # of each array in a block's shared memory, and those arrays
_BLOCKS_WITH_BINS = 1 << 10


def own_histograms(loop: Loop) -> list[Histogram]:
    """Those that make it a histogram's loop, and not those of loops inside it."""
    loops = [s for s in every(Loop, [loop]) if s.source and Split(s.source).histograms]
    others = {histogram for s in loops[1:] for histogram in every(Histogram, s.body)}
    return [s for s in every(Histogram, loop.body) if loop in loops and s not in others]


def launch_histogram(host: Host, loop: Loop) -> None:
    own = own_histograms(loop)
    if all(is_atomic(s.monoid.primitives, s.values) for s in own):
        return _atomically(host, loop, own)

    def set_key(s: Statement) -> Code | None:
        """To 1 more than the bin's number. It stays 0 if the iteration has no bin."""
        found = [h for h in every(Histogram, [s]) if h in own and isinstance(s, Histogram | Loop)]
        out = Builder()
        out.emit(*(Assign(key, out.atom(histogram.key + 1)) for histogram in found))
        return out.code or None

    with host.scratch("keys", loop.stop, INT) as (keys,):
        key = Var("key", INT)
        body = [Assign(key, zero(INT), is_first=True), *rewritten(loop.body, set_key)]
        body.append(Store(Address(keys, as_size(loop.index)), key))
        largest = reduction_by("max", key, zero(INT))
        keying = replace(loop, body=body, reductions=[largest], is_sequential=False)
        parallel(host, renamed(keying, fresh(defined_in([keying]) - {*largest.results})))
        overwrites = all(s.monoid.combined == s.monoid.rights for s in own)
        (_last_only if overwrites else _in_runs)(host, loop, keys, as_size(largest.results[0]))


def _atomically(host: Host, loop: Loop, own: list[Histogram]) -> None:
    """Atomic operations on one address take turns, so each block keeps the first bins to itself."""
    updates, units = dict[Statement, Code](), dict[Atomic, Atom]()
    for s in own:
        atomics = [*map(Atomic, map(str, s.monoid.primitives), s.places, s.values)]
        updates[s] = [*atomics]
        units.update(zip(atomics, s.monoid.units, strict=True))
    loop = replace(loop, body=rewritten(loop.body, updates.get), is_sequential=False)
    is_plain = not (loop.reductions or contains(loop.body, Loop, Runtime))
    moves = not host.unknown_before(loop).isdisjoint(a.address.base for a in units)
    if moves or not is_plain or len(units) > _MOST_OWN:
        return parallel(host, loop, in_place=True)
    out = Kernel(host, loop, [as_size(THREADS)], in_place=True)
    dtypes = [a.value.dtype or INT for a in units]
    arrays = dict(zip(units, out.shared_arrays(dtypes, _OWN_BINS), strict=True))

    def in_block(s: Statement) -> Code | None:
        if not isinstance(s, Atomic):
            return None
        test, place = Builder(), s.address.affine
        near = replace(s, address=Address(arrays[s], place), is_shared=True)
        test.emit(If(test.compute("eq", test.size("and", place, -_OWN_BINS), 0), [near], [s]))
        return test.code

    with out.loop("bin", out.thread(), as_size(_OWN_BINS), THREADS) as k:
        out.emit(*(Store(Address(arrays[a], k), unit) for a, unit in units.items()))
    out.emit(Barrier())
    turns = host.size("max", host.size("quot", loop.stop, THREADS * _BLOCKS_WITH_BINS), 16)
    start, stop = out.share(loop.stop, turns * THREADS)
    spread(out, replace(loop, start=start, stop=stop, body=rewritten(loop.body, in_block)))
    out.emit(Barrier())
    with out.loop("bin", out.thread(), as_size(_OWN_BINS), THREADS) as k:
        for a, unit in units.items():
            total = out.load(arrays[a], k, a.value.dtype)
            with out.when(out.compute("not", out.compute("eq", total, unit))):
                out.emit(Atomic(a.operation, Address(a.address.base, k), total))
    out.launch()


def _last_only(host: Host, loop: Loop, keys: Var, largest: Size) -> None:
    with host.scratch("lasts", largest + 1, INT) as (lasts,):
        with launch_each(host, loop.stop) as (out, i):
            out.emit(Store(Address(lasts, int_at(out, keys, i)), Const(-1, INT)))
        with launch_each(host, loop.stop) as (out, i):
            out.emit(Atomic("max", Address(lasts, int_at(out, keys, i)), out.atom(i)))
        out, i = Builder(), as_size(loop.index)
        with out.when(out.compute("eq", int_at(out, lasts, int_at(out, keys, i)), i)):
            out.emit(*loop.body)
        parallel(host, replace(loop, body=out.code, is_sequential=False))


def _in_runs(host: Host, loop: Loop, unsorted: Var, largest: Size) -> None:
    """A thread for each key finds its run. If there are fewer iterations, each looks at one."""
    count = loop.stop
    with sorted_by_key(host, unsorted, count, largest) as (keys, order):
        out, run, is_dense = Builder(), Var("run", INT), host.at_most(largest, count)
        position = out.mutable("position", run)
        with out.when(is_dense):
            out.emit(Assign(position, _first_above(out, keys, count, as_size(run))))
        at = out.size("min", as_size(position), count - 1)
        key, before = int_at(out, keys, at), int_at(out, keys, out.size("max", at - 1, 0))
        is_first = out.compute("or", out.compute("eq", at, 0), out.compute("lt", before, key))
        is_first = out.compute("and", is_first, out.compute("lt", 0, key))
        is_own = out.compute("eq", key, as_size(run) + 1)
        with out.when(out.compute("select", is_dense, is_own, is_first)):
            with out.nested() as step:
                out.emit(Arithmetic(loop.index, int_at(out, order, as_size(position))), *loop.body)
                out.count_up(position, 1)
                following = int_at(out, keys, out.size("min", as_size(position), count - 1))
                is_same = out.compute("eq", following, key)
                again = out.compute("and", out.compute("lt", position, count), is_same)
            out.emit(DoWhile(step, again))
        runs = host.size("min", largest, count)
        parallel(
            host,
            replace(loop, index=run, stop=runs, body=out.code, is_sequential=False),
            in_place=True,
        )


def _first_above(out: Builder, keys: Var, count: Size, limit: Size) -> Var:
    """The place of the first of the sorted keys that is more than `limit`."""
    low, bits = out.mutable("low", zero(INT)), as_size(64) - out.size("leadingZeros", count)
    with out.loop("bit", 0, bits) as bit:
        further = out.size("min", as_size(low) + out.size("shl", 1, bits - 1 - bit), count)
        is_below = out.compute("le", int_at(out, keys, further - 1), limit)
        out.emit(Assign(low, out.compute("select", is_below, further, low)))
    return low
