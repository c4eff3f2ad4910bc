"""Contractions, through tiles in shared memory.

A block takes a square of rows and columns, and each of its threads keeps a smaller square of totals
in registers. For a few steps of the depth at a time, the threads compute the operands that all of
them need. They load the next steps' while they work on these.

If the tiles are too few for a card, or the depth too long for an accurate sum, the depth is cut
into strips, and another launch joins their totals.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import defined_in, walk
from ..builder import Builder, declaration, variable
from ..nodes import (
    NULL,
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Barrier,
    Code,
    If,
    Load,
    Local,
    Loop,
    Store,
)
from ..rewriting import fresh, renamed, substituted
from ..transform.strip_mine import Partials
from .contractions import Contraction, Side, count_of
from .host import Host
from .kernel import Kernel, slot_bytes
from .launches import launch_each

TILE = 64  # rows, and columns
_WORD_EACH = 12  # bytes of two operands and a total
_IN_REGISTERS = 256  # steps of the depth that are added in order, as in BLAS
_LONGEST_STRIP = 32 * _IN_REGISTERS
_SHORTEST_STRIP = 64
_ENOUGH_THREADS = 1 << 15  # each has many registers, so a card runs only about so many at once
_RUN_BYTES = 16
_LIGHT = 4  # statements for each total and step


@dataclass(frozen=True)
class _Shape:
    """Along each axis: a block's `threads`, and the `totals` of each, which make a tile."""

    threads: int
    totals: int


def _shape_for(found: Contraction) -> _Shape:
    """More totals for each thread mean fewer loads for each, if the registers can hold them."""
    results = [var for r in found.reductions for var in r.results]
    size = sum(slot_bytes(var.dtype or INT) for var in found.operands + results)
    return _Shape(8, 8) if len(found.product) <= _LIGHT and size <= _WORD_EACH else _Shape(16, 4)


def by_tiles(host: Host, found: Contraction) -> None:
    shape, depth, count = _shape_for(found), count_of(found.depth), found.nest.count
    down, across = (host.parts(count_of(s.levels), TILE) for s in (found.rows, found.columns))
    threads = host.size("max", down * across * count_of(found.batch) * shape.threads**2, 1)
    wanted = host.size("max", host.size("quot", _ENOUGH_THREADS, threads), 1)
    length = host.parts(depth, wanted * shape.threads) * shape.threads
    length = host.clamp(length, _SHORTEST_STRIP, _LONGEST_STRIP)
    strips = host.size("max", host.parts(depth, length), 1)
    whole = replace(found.depth[0], reductions=found.reductions)
    parts = [host.mutable("parts", NULL) for _ in whole.results]
    partials = Partials(whole, parts)
    with host.when(host.compute("lt", 1, strips)):
        sizes = ((result.dtype or INT).bytes for result in whole.results)
        host.assign(parts, [host.allocate("parts", count, strips, size) for size in sizes])
    kernel = Kernel(host, found.nest.levels[0], [as_size(shape.threads)] * 2)
    _Tiles(kernel, found, shape, partials).write(strips, length)
    kernel.launch()
    with host.when(host.compute("lt", 1, strips)):
        with launch_each(host, count) as (out, i):
            _set_digits(out, found.batch + found.rows.levels + found.columns.levels, i)
            out.emit(partials.combination(strips, i, count), *found.rest)
        for array in parts:
            host.do("release", array)


def _set_digits(out: Builder, levels: Sequence[Loop], number: Size, dtype: DType = INT) -> None:
    """Sets the indices of nested loops for one of their iterations. 32 bits divide much faster."""
    left = out.compute("convert", number, dtype=dtype)
    for level in levels[:0:-1]:
        base = out.compute("convert", level.stop, dtype=dtype)
        left, old = out.compute("quot", left, base), left
        digit = out.compute("sub", old, out.compute("mul", left, base))
        out.emit(Arithmetic(level.index, as_size(out.compute("convert", digit, dtype=INT))))
    if levels:
        first = number if len(levels) == 1 else as_size(out.compute("convert", left, dtype=INT))
        out.emit(Arithmetic(levels[0].index, first))


@contextmanager
def _own_copy(out: Builder, names: dict[Var, Var]) -> Iterator[None]:
    """What is written inside gets new variables, which `names` gains."""
    with out.nested() as code:
        yield
    names |= fresh(defined_in(code))
    out.emit(*renamed(code, names))


class _Operands:
    """One side's tile. Past an edge it takes the last place or step again.

    The tile has a line for each step. A thread's places are `threads` apart, so that its stores of
    results coalesce, but they lie in runs within the line.
    """

    def __init__(self, out: Kernel, side: Side, shape: _Shape, arrays: Sequence[Var]) -> None:
        self.out, self.side, self.shape = out, side, shape
        self.tiles = dict(zip(side.operands, arrays, strict=True))
        x, y = out.thread(0), out.thread(1)
        self.step, self.thread = (x, y) if side.lies_along_depth else (y, x)
        self.ahead = [fresh({*side.operands}) for _ in range(shape.totals)]
        self.parts: list[dict[Var, Var]] = []
        self.stepping: Code = []

    def start(self, corner: Size, depth: Sequence[Loop]) -> None:
        """Does all that no step changes, which includes most of each address."""
        out, side, starts = self.out, self.side, Code()
        self.stepping = renamed(side.stepping, {})
        moving = defined_in(side.stepping) | {loop.index for loop in depth}
        for load in (s for s in walk(self.stepping) if isinstance(s, Load)):
            if load.address.base not in moving:
                base, offset = Var("start", None), load.address.affine
                fixed = substituted(offset, dict.fromkeys(moving, as_size(0)))
                starts.append(
                    AddressOf(base, Address(load.address.base, fixed), load.target.dtype or INT)
                )
                load.address = Address(base, offset - fixed)
        for part, ahead in enumerate(self.ahead):
            self.parts.append(names := dict[Var, Var]())
            out.emit(*map(declaration, ahead.values()))
            place = corner + self.thread + part * self.shape.threads
            with _own_copy(out, names):
                _set_digits(out, side.levels, out.size("min", place, count_of(side.levels) - 1))
                out.emit(*side.fixed, *starts)

    def fetch(self, first: Size, stop: Size, depth: Sequence[Loop]) -> None:
        out, digits = self.out, dict[Var, Var]()
        with _own_copy(out, digits):
            _set_digits(out, depth, out.size("min", first + self.step, stop - 1), DType.Word32)
        for part, ahead in zip(self.parts, self.ahead, strict=True):
            names = part | digits | fresh(defined_in(self.stepping))
            out.emit(*renamed(self.stepping, names))
            out.emit(*(Assign(kept, names.get(var, var)) for var, kept in ahead.items()))

    def _position(self, var: Var, step: Size, thread: Size, part: int) -> Size:
        """A line has one run more than it needs, so that the lines start in different banks."""
        shape, length = self.shape, _run(var)
        run, within = divmod(part, length)
        return step * (TILE + length) + (thread + run * shape.threads) * length + within

    def store(self) -> None:
        for var, tile in self.tiles.items():
            for part, ahead in enumerate(self.ahead):
                place = Address(tile, self._position(var, self.step, self.thread, part))
                self.out.emit(Store(place, ahead[var]))

    def load(self, step: Size, thread: Size) -> list[dict[Var, Var]]:
        out, parts = self.out, [dict[Var, Var]() for _ in range(self.shape.totals)]
        for var, tile in self.tiles.items():
            for first in range(0, len(parts), _run(var)):
                run = variable("run", var.dtype, _run(var))
                out.emit(Load(run, Address(tile, self._position(var, step, thread, first))))
                for k in range(_run(var)):
                    parts[first + k][var] = out.compute("lane", run, k, dtype=var.dtype, lanes=1)
        return parts


def _run(operand: Var) -> int:
    """The elements that one instruction loads from shared memory."""
    return _RUN_BYTES // slot_bytes(operand.dtype or INT)


class _Tiles:
    def __init__(self, out: Kernel, found: Contraction, shape: _Shape, partials: Partials) -> None:
        self.out, self.found, self.shape, self.partials = out, found, shape, partials
        dtypes = [var.dtype or INT for var in found.operands]
        arrays = out.shared_arrays(dtypes, (TILE + _RUN_BYTES // 4) * shape.threads)
        k = len(found.rows.operands)
        self.rows = _Operands(out, found.rows, shape, arrays[:k])
        self.columns = _Operands(out, found.columns, shape, arrays[k:])
        # Shared memory serves a warp twice as fast if its threads read the same place in pairs.
        x, y = out.thread(0), out.thread(1)
        self.row = out.size("and", y, -2) + out.size("and", x, 1)
        self.column = out.size("shr", x, 1) + out.size("and", y, 1) * (shape.threads // 2)
        self.results = partials.loop.results
        self.cells = [fresh({*self.results}) for _ in range(shape.totals**2)]
        # Between blocks of steps the totals wait in memory, where a loop can then reach them.
        self.sums = Partials(partials.loop, [Var("sums", None) for _ in self.results])

    def write(self, strips: Size, length: Size) -> None:
        out, found = self.out, self.found
        for array, result in zip(self.sums.arrays, self.results, strict=True):
            out.emit(Local(array, result.dtype or INT, len(self.cells)))
        layer = out.piece(count_of(found.batch) * strips, 1, axis=2)
        top = out.piece(count_of(found.rows.levels), TILE, axis=1)
        left = out.piece(count_of(found.columns.levels), TILE, axis=0)
        member = out.size("quot", layer, strips)
        strip = layer - member * strips
        _set_digits(out, found.batch, member)
        self.rows.start(top, found.depth)
        self.columns.start(left, found.depth)
        self._sum(strip * length, out.size("min", (strip + 1) * length, count_of(found.depth)))
        self._finish(member, top, left, strip, strips)

    def _fetch(self, first: Size, stop: Size) -> None:
        with self.out.when(self.out.compute("lt", first, stop)):
            for side in self.rows, self.columns:
                side.fetch(first, stop, self.found.depth)

    def _sum(self, start: Size, stop: Size) -> None:
        out, steps, reductions = self.out, self.shape.threads, self.found.reductions
        self._fetch(start, stop)
        with out.loop("block", start, out.size("max", stop, start + 1), _IN_REGISTERS) as block:
            for names, r in product(self.cells, reductions):
                out.assign(renamed(r.results, names), r.firsts, is_first=True)
            end = out.size("min", block + _IN_REGISTERS, stop)
            with out.loop("first", block, end, steps) as first:
                self.rows.store()
                self.columns.store()
                out.emit(Barrier())
                self._fetch(first + steps, stop)
                self._steps(out.size("min", stop - first, steps))
                out.emit(Barrier())
            with out.when(out.compute("lt", start, block)):
                self._add_earlier()
            for cell, names in enumerate(self.cells):
                out.emit(*self.sums.store(renamed(self.results, names), as_size(cell)))

    def _add_earlier(self) -> None:
        for cell, names in enumerate(self.cells):
            earlier = dict(zip(self.results, self.sums.load(self.out, as_size(cell)), strict=True))
            for r in self.found.reductions:
                own = renamed(r.results, names)
                self.out.combine(r.monoid, own, renamed(r.results, earlier), own)

    def _steps(self, count: Size) -> None:
        """Those of one tile. All but the last are full, and are written out."""
        out, most = self.out, self.shape.threads
        with out.nested() as full:
            for k in range(most):
                self._step(as_size(k))
        with out.nested() as last, out.loop("k", 0, count) as step:
            self._step(step)
        out.emit(If(out.compute("eq", count, most), full, last))

    def _step(self, k: Size) -> None:
        out, found = self.out, self.found
        pairs = product(self.rows.load(k, self.row), self.columns.load(k, self.column))
        own = defined_in(found.product)
        for cell, (row, column) in zip(self.cells, pairs, strict=True):
            names = row | column | fresh(own)
            out.emit(*renamed(found.product, names))
            for r in found.reductions:
                values, factors = renamed((r.values, r.factors), names)
                out.accumulate(replace(r, values=values, factors=factors), renamed(r.results, cell))

    def _finish(self, member: Size, top: Size, left: Size, strip: Size, strips: Size) -> None:
        """The side that has more to divide is the outer loop."""
        out, found, totals = self.out, self.found, self.shape.totals
        sides = [(found.rows, top + self.row), (found.columns, left + self.column)]
        order = -1 if len(found.columns.levels) > len(found.rows.levels) else 1
        first, second = sides[::order]
        with self._places(*first) as outer, self._places(*second) as inner:
            (i, row), (j, column) = (outer, inner)[::order]
            sums = self.sums.load(out, i * totals + j)
            out.assign(self.results, sums, is_first=True)
            place = (member * count_of(found.rows.levels) + row) * count_of(found.columns.levels)
            place += column + strip * found.nest.count
            out.emit(If(out.compute("lt", 1, strips), self.partials.store(sums, place), found.rest))

    @contextmanager
    def _places(self, side: Side, first: Size) -> Iterator[tuple[Size, Size]]:
        """Each of this thread's parts that is in range, and its place."""
        out = self.out
        with out.loop("part", 0, as_size(self.shape.totals)) as part:
            place = first + part * self.shape.threads
            with out.when(out.compute("lt", place, count_of(side.levels))):
                _set_digits(out, side.levels, place)
                yield part, place
