"""A vector loop whose lanes each go through a row asks for the next vector's rows ahead.

    for i < n by 8:                     for i < n by 8:
      for j < m: .. a[i, j by m] ..       prefetch a[i + 8 ..], for 8 rows
                                          for j < m: .. a[i, j by m] ..

Its accesses jump from row to row, and the hardware follows only those that go straight on.
"""

from collections.abc import Iterator

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.queries import defined_in, walk_usual
from ..builder import Builder
from ..nodes import Address, AddressOf, For, Function, Load, Runtime, Store, lanes_of
from ..rewriting import substituted

_SHORTEST_ROW = 256  # bytes


def prefetch_rows(function: Function) -> Function:
    for loop in [s for s in walk_usual(function.body) if isinstance(s, For) and s.step > 1]:
        out = Builder()
        runs = {(start.base, count): (start, dtype) for start, count, dtype in _runs(loop)}
        for (_, count), (start, dtype) in runs.items():
            out.emit(AddressOf(place := Var("ahead", None), start, dtype))
            out.emit(Runtime(None, "prefetch", (place, out.atom(count * dtype.bytes))))
        loop.body[:0] = out.code
    return function


def _runs(loop: For) -> Iterator[tuple[Address, Size, DType]]:
    """Where the rows of the next iteration start, and how many elements they have."""
    inner = {s.index for s in walk_usual(loop.body) if isinstance(s, For)}
    inside = defined_in(loop.body) if inner else set()
    for s in walk_usual(loop.body) if inner else ():
        if not isinstance(s, Load | Store) or s.mask or s.address.base in inside:
            continue
        value, lanes = (s.target, lanes_of(s.target)) if isinstance(s, Load) else (s.value, s.lanes)
        offset, dtype = s.address.offset, value.dtype or INT
        if lanes != loop.step or not isinstance(offset, Poly) or offset.atoms.isdisjoint(inner):
            continue
        line = offset.linear_in(loop.index)
        if not (line and inside.isdisjoint(line[0].atoms) and inner >= offset.atoms & inside):
            continue
        if line[0].value is None or line[0].value * dtype.bytes >= _SHORTEST_ROW:
            ahead = dict.fromkeys(inner, as_size(0)) | {loop.index: as_size(loop.index) + lanes}
            yield Address(s.address.base, substituted(offset, ahead)), line[0] * lanes, dtype
