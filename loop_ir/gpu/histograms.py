"""Histograms that have not been split into chunks. The result is that of running them in order.

The launches depend on the operator:

    it has atomic operations    those, in any order
    it only overwrites          the last iteration of each key is found, and alone runs
    otherwise                   a stable sort by key, and then each key's iterations in order
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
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
    Scan,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed, rewritten
from ..transform.strip_mine import by_primitive, reduction_by
from .host import Host
from .kernel import THREADS, Kernel
from .launch_choice import parallel
from .launches import by_blocks, by_threads
from .nests import Nest
from .spreading import spread

_OWN_BINS, _MOST_OWN = 1 << 11, 3  # of each array in a block's shared memory, and those arrays
_BLOCKS_WITH_BINS = 1 << 10
_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS  # also the keys that one thread sorts, so that there is a count for each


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


@contextmanager
def _each(host: Host, count: Size | int, row: Size | None = None) -> Iterator[tuple[Builder, Size]]:
    """A launch with a thread for each index, or a block if each has a `row` of that length."""
    with (out := Builder()).each("i", count) as index:
        yield out, index
    nest = Nest(every(Loop, out.code)[:1])
    return by_threads(host, nest) if row is None else by_blocks(host, nest, row)


def _at(out: Builder, array: Var, index: Size) -> Size:
    return as_size(out.load(array, index, INT))


def _last_only(host: Host, loop: Loop, keys: Var, largest: Size) -> None:
    with host.scratch("lasts", largest + 1, INT) as (lasts,):
        with _each(host, loop.stop) as (out, i):
            out.emit(Store(Address(lasts, _at(out, keys, i)), Const(-1, INT)))
        with _each(host, loop.stop) as (out, i):
            out.emit(Atomic("max", Address(lasts, _at(out, keys, i)), out.atom(i)))
        out, i = Builder(), as_size(loop.index)
        with out.when(out.compute("eq", _at(out, lasts, _at(out, keys, i)), i)):
            out.emit(*loop.body)
        parallel(host, replace(loop, body=out.code, is_sequential=False))


def _in_runs(host: Host, loop: Loop, keys: Var, largest: Size) -> None:
    count = loop.stop
    with _sorted(host, keys, count, largest) as order:
        out, first = Builder(), Var("first", INT)

        def key_at(position: Size) -> Size:
            return _at(out, keys, _at(out, order, position))

        key = key_at(as_size(first))
        before = key_at(out.size("max", as_size(first) - 1, 0))
        is_first = out.compute("or", out.compute("eq", first, 0), out.compute("lt", before, key))
        with out.when(out.compute("and", is_first, out.compute("lt", 0, key))):
            position = out.mutable("position", first)
            with out.nested() as step:
                out.emit(Arithmetic(loop.index, _at(out, order, as_size(position))), *loop.body)
                out.count_up(position, 1)
                following = key_at(out.size("min", as_size(position), count - 1))
                is_same = out.compute("eq", following, key)
                again = out.compute("and", out.compute("lt", position, count), is_same)
            out.emit(DoWhile(step, again))
        runs = replace(loop, index=first, body=out.code, is_sequential=False)
        parallel(host, runs, in_place=True)


@contextmanager
def _sorted(host: Host, keys: Var, count: Size, largest: Size) -> Iterator[Var]:
    """The keys' indices in a stable order, by a counting sort on each digit from the lowest."""
    parts = host.parts(count, _DIGITS)
    bits = host.size("max", as_size(64) - host.size("leadingZeros", largest), 1)
    with (
        host.scratch("order", count, INT, INT) as arrays,
        host.scratch("counts", parts * _DIGITS, INT) as (counts,),
        host.scratch("starts", as_size(_DIGITS), INT) as (starts,),
    ):
        order, spare = (host.mutable("order", array) for array in arrays)
        with _each(host, count) as (out, i):
            out.emit(Store(Address(order, i), out.atom(i)))
        with host.loop("shift", 0, bits, _DIGIT_BITS) as shift:

            @contextmanager
            def counting(out: Builder, part: Size) -> Iterator[tuple[Size, Size, Size]]:
                """Each index of a part, its digit and that digit's count, which then rises."""
                stop = out.size("min", (part + 1) * _DIGITS, count)
                with out.each("i", stop, start=part * _DIGITS, is_sequential=True) as position:
                    index = _at(out, order, position)
                    high = out.size("shr", _at(out, keys, index), shift)
                    digit = out.size("and", high, _DIGITS - 1)
                    place = digit * parts + part
                    so_far = _at(out, counts, place)
                    yield index, digit, so_far
                    out.emit(Store(Address(counts, place), out.atom(so_far + 1)))

            with _each(host, parts) as (out, part):
                with out.each("i", _DIGITS, is_sequential=True) as digit:
                    out.emit(Store(Address(counts, digit * parts + part), Const(0, INT)))
                with counting(out, part):
                    pass
            with _each(host, _DIGITS, parts) as (out, digit):
                total = _sums_before(out, counts, digit * parts, parts)
                out.emit(Store(Address(starts, digit), total))
            with _each(host, 1, as_size(_DIGITS)) as (out, _):
                _sums_before(out, starts, as_size(0), as_size(_DIGITS))
            with _each(host, parts) as (out, part), counting(out, part) as (index, digit, before):
                out.emit(Store(Address(spare, _at(out, starts, digit) + before), out.atom(index)))
            host.assign([order, spare], [spare, order])
        yield order


def _sums_before(out: Builder, array: Var, first: Size, count: Size) -> Var:
    """Replaces each of some elements by the sum of those before it, and gives the total."""
    total, before = out.mutable("total", zero(INT)), Var("before", INT)
    with out.each("i", first + count, start=first, is_sequential=True) as i:
        value, adding = out.load(array, i, INT), by_primitive("add", zero(INT))
        out.emit(Scan([total], [value], adding, [before], [Var("after", INT)]))
        out.emit(Store(Address(array, i), before))
    return total
