"""Loops that store where their data say. The result is always that of running them in order.

An iteration may read only the element or row that it writes, its *key*. Then:

    it combines integers exactly        atomic operations, in any order
    it only writes                      the last iteration of each key is found, and alone runs
    otherwise                           the iterations are sorted by key, stably, and each key's
                                        run in order
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.queries import bodies, carried, defined_in, walk
from ..builder import Builder
from ..nodes import Address, Arithmetic, Assign, Atomic, Code, DoWhile, Load, Loop, Statement, Store
from ..rewriting import fresh, renamed, rewritten, substituted
from ..transform.strip_mine import reduction_by
from . import chunks
from .aliases import Dependences
from .host import Host
from .launch_choice import parallel
from .launches import by_threads
from .nests import Nest
from .prefixes import contribution, prefix_of

_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS  # also the keys that one thread sorts, so that there is a count for each


@dataclass(frozen=True)
class Scatter:
    """`keying` sets `key` to 1 more than the offset that an iteration writes at, or else to 0."""

    loop: Loop
    stores: list[Store]
    loads: list[Load]
    key: Var
    keying: Code


def scatter_of(host: Host, nest: Loop) -> Scatter | None:
    if carried(nest) or nest.reductions:
        return None
    flow = Dependences(nest.body)
    accesses = [a for a in _accesses(nest.body, ()) if not flow.is_private(a[0].address.base)]
    stores = {s: loops for s, loops in accesses if isinstance(s, Store)}
    written = {host.aliases(store.address.base) for store in stores}
    bases = {store.address.base for store in stores}
    loads = [s for s, _ in accesses if isinstance(s, Load) and s.address.base in bases]
    own = defined_in([nest])
    views = (s.address.base for s, _ in accesses if s.address.base in own)
    if len(bases) != 1 or any(host.aliases(view) in written for view in views):
        return None
    digits = [Var("digit", INT) for _ in walk(nest.body)]
    if len({_pattern(s, loops, digits) for s, loops in accesses if s.address.base in bases}) > 1:
        return None
    key, changes = Var("key", INT), dict[Statement, Code]()
    for store, loops in stores.items():
        first = _offset(store, {loop.index: as_size(0) for loop in loops})
        if not defined_in(loops).isdisjoint(first.atoms):
            return None
        out = Builder()
        out.emit(Assign(key, out.atom(first + 1)))
        changes[loops[0] if loops else store] = out.code
    code = [Assign(key, Const(0, INT), is_first=True), *rewritten(nest.body, changes.get)]
    keying = Dependences(code).slice([key], without=[load.target for load in loads])
    return None if keying is None else Scatter(nest, [*stores], loads, key, keying)


def _accesses(
    code: Sequence[Statement], loops: tuple[Loop, ...]
) -> Iterator[tuple[Load | Store, tuple[Loop, ...]]]:
    """Each with the inner loops whose indices are in its address."""
    for s in code:
        if isinstance(s, Load | Store):
            yield s, tuple(loop for loop in loops if loop.index in _offset(s, {}).atoms)
        for body in bodies(s):
            yield from _accesses(body, (*loops, s) if isinstance(s, Loop) else loops)


def _offset(access: Load | Store, values: dict[Var, Size]) -> Size:
    assert isinstance(access.address.offset, Poly)
    return substituted(access.address.offset, values)


def _pattern(access: Load | Store, loops: Sequence[Loop], digits: Sequence[Var]) -> object:
    """Equal for two accesses that reach the same elements."""
    values = {loop.index: as_size(digit) for loop, digit in zip(loops, digits, strict=False)}
    return _offset(access, values), *(loop.stop for loop in loops)


def launch_scatter(host: Host, found: Scatter) -> None:
    loop, count = found.loop, found.loop.stop
    if atomic := _atomically(found):
        return parallel(host, replace(loop, body=atomic, is_sequential=False), in_place=True)
    with host.scratch("keys", count, INT) as (keys,):
        body = [*found.keying, Store(Address(keys, as_size(loop.index)), found.key)]
        largest = reduction_by("max", found.key, Const(0, INT))
        keying = replace(loop, body=body, reductions=[largest], is_sequential=False)
        parallel(host, renamed(keying, fresh(defined_in([keying]) - {*largest.results})))
        (_in_runs if found.loads else _last_only)(host, loop, keys, as_size(largest.results[0]))


def _atomically(found: Scatter) -> Code | None:
    body = found.loop.body
    match found.stores, found.loads:
        case [Store(address, new) as store], [Load(old)] if old.dtype and old.dtype.is_integer:
            part = Var("part", old.dtype)
            step = contribution(body, old, new, part)
            is_one = all(not loops for s, loops in _accesses(body, ()) if s is store)
            if step is None or step[0] == "mul" or old.dtype.bits < 32 or not is_one:
                return None
            atomic = Atomic(step[0], address, part)
            changed = rewritten(body, lambda s: [step[1], atomic] if s is store else None)
            affected = Dependences(changed).affected_by([old])
            if atomic not in affected and len(affected) == 2:  # the load, and what combined it
                return rewritten(changed, lambda s: [] if s in affected else None)
    return None


@contextmanager
def _loop(out: Builder, start: Size, stop: Size, is_sequential: bool = True) -> Iterator[Size]:
    index = Var("i", INT)
    with out.nested() as body:
        yield as_size(index)
    out.emit(Loop(index, start, stop, body, [], is_sequential))


@contextmanager
def _each(host: Host, count: Size) -> Iterator[tuple[Builder, Size]]:
    """A launch with a thread for each index."""
    out, index = Builder(), Var("i", INT)
    yield out, as_size(index)
    by_threads(host, Nest([Loop(index, as_size(0), count, out.code, [], is_sequential=False)]))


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
                out.emit(Assign(position, out.atom(as_size(position) + 1)))
                is_same = out.compute(
                    "eq", key_at(out.size("min", as_size(position), count - 1)), key
                )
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
    ):
        order, spare = (host.mutable("order", array) for array in arrays)
        with _each(host, count) as (out, i):
            out.emit(Store(Address(order, i), out.atom(i)))
        with host.loop("shift", 0, bits, _DIGIT_BITS) as shift:

            @contextmanager
            def counting(out: Builder, part: Size) -> Iterator[tuple[Size, Size]]:
                """Each index of a part, and the count of its digit, which then rises."""
                stop = out.size("min", (part + 1) * _DIGITS, count)
                with _loop(out, part * _DIGITS, stop) as position:
                    index = _at(out, order, position)
                    high = out.size("shr", _at(out, keys, index), shift)
                    place = out.size("and", high, _DIGITS - 1) * parts + part
                    so_far = _at(out, counts, place)
                    yield index, so_far
                    out.emit(Store(Address(counts, place), out.atom(so_far + 1)))

            with _each(host, parts) as (out, part):
                with _loop(out, as_size(0), as_size(_DIGITS)) as digit:
                    out.emit(Store(Address(counts, digit * parts + part), Const(0, INT)))
                with counting(out, part):
                    pass
            _running_totals(host, counts, parts * _DIGITS)
            with _each(host, parts) as (out, part), counting(out, part) as (index, position):
                out.emit(Store(Address(spare, position), out.atom(index)))
            host.assign([order, spare], [spare, order])
        yield order


def _running_totals(host: Host, counts: Var, length: Size) -> None:
    out, total, index = Builder(), host.mutable("total", Const(0, INT)), Var("i", INT)
    more = out.atom(as_size(total) + _at(out, counts, as_size(index)))
    out.emit(Store(Address(counts, as_size(index)), total), Assign(total, more))
    loop = Loop(index, as_size(0), length, out.code, [], is_sequential=True)
    prefix = prefix_of(loop)
    assert prefix
    chunks.scan(host, loop, prefix)
