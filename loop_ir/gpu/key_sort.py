"""A stable sort of keys that are not negative, by a counting sort on each digit from the lowest.

A warp takes a part of the keys. One launch counts each part's digits, two more turn the counts into
places, and the last deals the keys out, 32 at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...lang.dtypes import INT, DType
from ...lang.operands import Const, Size, Var, as_size
from ..builder import Builder, zero
from ..nodes import Address, Atomic, Barrier, Peers, Scan, Store
from ..transform.strip_mine import by_primitive
from .host import Host
from .kernel import THREADS, WARP, Kernel
from .launches import launch_each

_DIGIT_BITS = 8
_DIGITS = 1 << _DIGIT_BITS
_LEAST_PART = 1024
_MOST_PARTS = 1024  # each writes to a place for each digit, and all those must stay in the cache


def int_at(out: Builder, array: Var, index: Size) -> Size:
    return as_size(out.load(array, index, INT))


@contextmanager
def sorted_by_key(host: Host, keys: Var, count: Size, largest: Size) -> Iterator[tuple[Var, Var]]:
    """The keys in order, and where each was. The array of `keys` is used up."""
    each = host.size("max", host.parts(count, _MOST_PARTS), _LEAST_PART)
    parts = host.parts(count, each)
    bits = host.size("max", as_size(64) - host.size("leadingZeros", largest), 1)
    with (
        host.scratch("order", count, INT, INT, INT) as arrays,
        host.scratch("counts", parts * _DIGITS, INT) as (counts,),
        host.scratch("starts", as_size(_DIGITS), INT) as (starts,),
    ):
        keys, order, *spares = (host.mutable("sorted", array) for array in [keys, *arrays])
        with host.loop("shift", 0, bits, _DIGIT_BITS) as shift:
            digits = _Pass(host, keys, count, shift, counts, parts, each)
            digits.count()
            with launch_each(host, _DIGITS, parts) as (out, digit):
                total = _sums_before(out, counts, digit * parts, parts)
                out.emit(Store(Address(starts, digit), total))
            with launch_each(host, 1, as_size(_DIGITS)) as (out, _):
                _sums_before(out, starts, as_size(0), as_size(_DIGITS))
            digits.deal(starts, order, *spares)
            host.assign([keys, order, *spares], [*spares, keys, order])
        yield keys, order


@dataclass(frozen=True)
class _Pass:
    """`counts` has a row for each digit, and a column for each of the `parts` of `each` keys."""

    host: Host
    keys: Var
    length: Size
    shift: Size
    counts: Var
    parts: Size
    each: Size

    def _digit(self, out: Kernel, key: Size) -> Size:
        return out.size("and", out.size("shr", key, self.shift), _DIGITS - 1)

    def _kernel(self, threads: int) -> tuple[Kernel, Size, Size]:
        """With this block's part, and where that ends."""
        out = Kernel(self.host, None, [as_size(threads)])
        part = out.piece(self.parts, 1, axis=0)
        return out, part, out.size("min", (part + 1) * self.each, self.length)

    def count(self) -> None:
        out, part, stop = self._kernel(THREADS)
        (own,), one = out.shared_arrays([INT], _DIGITS), Const(1, INT)
        with out.loop("digit", out.thread(), as_size(_DIGITS), THREADS) as digit:
            out.emit(Store(Address(own, digit), zero(INT)))
        out.emit(Barrier())
        with out.loop("i", part * self.each + out.thread(), stop, THREADS) as i:
            place = Address(own, self._digit(out, int_at(out, self.keys, i)))
            out.emit(Atomic("add", place, one, is_shared=True))
        out.emit(Barrier())
        with out.loop("digit", out.thread(), as_size(_DIGITS), THREADS) as digit:
            place = Address(self.counts, digit * self.parts + part)
            out.emit(Store(place, out.load(own, digit, INT)))
        out.launch()

    def deal(self, starts: Var, order: Var, new_keys: Var, new_order: Var) -> None:
        """A key goes after those of its digit in earlier turns, and in lower lanes of this one."""
        out, part, stop = self._kernel(WARP)
        (places,), lane, word = out.shared_arrays([INT], _DIGITS), out.thread(), DType.Word32
        with out.loop("digit", lane, as_size(_DIGITS), WARP) as digit:
            first = int_at(out, starts, digit) + int_at(out, self.counts, digit * self.parts + part)
            out.emit(Store(Address(places, digit), out.atom(first)))
        with out.loop("turn", part * self.each, stop, WARP) as turn:
            is_on, i = out.compute("lt", turn + lane, stop), out.size("min", turn + lane, stop - 1)
            key, index = int_at(out, self.keys, i), out.mutable("index", out.atom(i))
            with out.when(out.compute("lt", 0, self.shift)):
                out.assign([index], [out.load(order, i, INT)])
            digit, peers = self._digit(out, key), Var("peers", word)
            group = out.compute("convert", out.compute("select", is_on, digit, _DIGITS), dtype=word)
            out.emit(Barrier(), Peers(peers, group))
            lanes = as_size(out.compute("convert", peers, dtype=INT))
            lower = out.size("popCount", out.size("and", lanes, out.size("shl", 1, lane) - 1))
            place = int_at(out, places, digit) + lower
            out.emit(Barrier())
            with out.when(is_on):
                out.emit(Store(Address(new_keys, place), out.atom(key)))
                out.emit(Store(Address(new_order, place), index))
                with out.when(out.compute("eq", out.size("shr", lanes, lane), 1)):
                    out.emit(Store(Address(places, digit), out.atom(place + 1)))
        out.launch()


def _sums_before(out: Builder, array: Var, first: Size, count: Size) -> Var:
    """Replaces each of some elements by the sum of those before it, and gives the total."""
    total, before = out.mutable("total", zero(INT)), Var("before", INT)
    with out.each("i", first + count, start=first, is_sequential=True) as i:
        value, adding = out.load(array, i, INT), by_primitive("add", zero(INT))
        out.emit(Scan([total], [value], adding, [before], [Var("after", INT)]))
        out.emit(Store(Address(array, i), before))
    return total
