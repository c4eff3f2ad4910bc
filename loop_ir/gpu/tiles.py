"""Contractions, through tiles in shared memory.

    for i: for j: reduce over k: .. a[i, k] .. b[k, j] ..

A block takes 64 x 64 pairs of `i` and `j`, and each of its threads keeps 4 x 4 totals in registers.
For 16 values of `k` at a time, the threads copy the parts of `a` and `b` that all of them need.
The operator does not matter, nor what is done with the totals.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ..analysis.divergence import stride
from ..analysis.queries import contains, defined_in, reads, walk
from ..nodes import (
    Address,
    Arithmetic,
    Barrier,
    Code,
    Fail,
    Force,
    If,
    Load,
    Loop,
    Reduction,
    Runtime,
    Store,
)
from ..rewriting import fresh, renamed
from .host import Host
from .kernel import Kernel
from .nests import Nest, is_scalar

SIDE = 16  # threads along x and y, and values of `k` in a tile
_TOTALS = 4  # for each thread, along each axis
_TILE = SIDE * _TOTALS
_PITCH = _TILE + 1  # so that a column of a tile lies in different banks
_MOST_OPERANDS = 4


@dataclass(frozen=True)
class Contraction:
    """`operands` gives the level along which each tiled load runs: the last, or the one before."""

    nest: Nest
    depth: Loop
    operands: dict[Load, Loop]


def contraction(nest: Nest, depth: Loop) -> Contraction | None:
    """`depth` is the nest's one inner reduction, and its length is known beforehand."""
    if len(nest.levels) < 2 or contains(nest.levels[:1], Force, Runtime):
        return None
    rows, columns = nest.levels[-2:]
    late = defined_in([rows]) - defined_in([depth]) - {rows.index, columns.index}
    before = [*nest.beside(len(nest.levels) - 2), *nest.body[: nest.body.index(depth)]]
    if not is_scalar(depth.body) or contains([*before, depth], Fail):
        return None
    if any(var in late for s in walk([depth]) for var in reads(s)):
        return None
    inside = defined_in([rows])
    operands = {
        load: level
        for load in depth.body
        for level in (rows, columns)
        if isinstance(load, Load) and inside.intersection(reads(load)) == {level.index, depth.index}
    }
    is_worth_it = {*operands.values()} == {rows, columns} and len(operands) <= _MOST_OPERANDS
    return Contraction(nest, depth, operands) if is_worth_it else None


def by_tiles(host: Host, found: Contraction) -> None:
    nest = found.nest
    *outer, rows, columns = nest.levels
    out = Kernel(host, nest.levels[0], [as_size(SIDE)] * 2)
    with out.nested() as tiles:
        top, bottom = out.share(rows.stop, as_size(_TILE), axis=1)
        left, right = out.share(columns.stop, as_size(_TILE), axis=0)
        with out.loop("top", top, bottom, _TILE) as i, out.loop("left", left, right, _TILE) as j:
            _Tile(out, found, {rows: i, columns: j}).write()
    if outer:
        batch = nest.around([*nest.beside(len(outer) - 1), *tiles], len(outer))
        (flat,) = batch.joined(host).levels
        start, stop = out.share(flat.stop, as_size(1), axis=2)
        tiles = [replace(flat, start=start, stop=stop)]
    out.emit(*tiles)
    out.launch()


class _Tile:
    """Past the edge of the arrays it reads their last row or column again, and stores nothing."""

    def __init__(self, out: Kernel, found: Contraction, corner: dict[Loop, Size]) -> None:
        self.out, self.found, self.corner = out, found, corner
        self.rows, self.columns = corner
        own = defined_in([self.rows]) - {found.depth.index}
        self.cells = {cell: fresh(own) for cell in product(range(_TOTALS), repeat=2)}

    def place(self, level: Loop, cell: Sequence[int]) -> Size:
        """Of one of this thread's totals, in the tile."""
        axis = int(level is self.rows)
        return self.out.thread(axis) + cell[axis] * SIDE

    def index(self, level: Loop, place: Size) -> Size:
        return self.out.size("min", self.corner[level] + place, level.stop - 1)

    def write(self) -> None:
        out, (nest, depth) = self.out, (self.found.nest, self.found.depth)
        for cell, names in self.cells.items():
            for level in self.corner:
                out.emit(Arithmetic(names[level.index], self.index(level, self.place(level, cell))))
        totals = [renamed(r, names) for names in self.cells.values() for r in depth.reductions]
        step = Var("step", INT)
        with out.nested() as body:
            parts = self._step(as_size(step) * SIDE, totals)
        whole = [
            replace(r, values=[*part.results], factors=())
            for r, part in zip(totals, parts, strict=True)
        ]
        out.emit(
            Loop(step, as_size(0), out.parts(depth.stop, SIDE), body, whole, is_sequential=True)
        )
        rest = [*nest.beside(len(nest.levels) - 2), *(s for s in nest.body if s is not depth)]
        for cell, names in self.cells.items():
            i, j = (
                out.compute("lt", corner + self.place(level, cell), level.stop)
                for level, corner in self.corner.items()
            )
            out.emit(If(out.compute("and", i, j), renamed(rest, names)))

    def _step(self, start: Size, totals: list[Reduction]) -> list[Reduction]:
        out, depth, operands = self.out, self.found.depth, self.found.operands
        count = as_size(_PITCH * SIDE)
        arrays = out.shared_arrays([load.target.dtype or INT for load in operands], count, count)
        tiles = dict(zip(operands, arrays, strict=True))
        for load, tile in tiles.items():
            self._copy(load, tile, start)
        out.emit(Barrier())
        row = (as_size(depth.index) - start) * _PITCH
        body: Code = []
        for cell, names in self.cells.items():
            for s in depth.body:
                if isinstance(s, Load) and s in tiles:
                    s = Load(s.target, Address(tiles[s], row + self.place(operands[s], cell)))
                body.append(renamed(s, names))
        parts = [replace(r, results=[Var("part", v.dtype) for v in r.results]) for r in totals]
        stop = out.size("min", start + SIDE, depth.stop)
        out.emit(Loop(depth.index, start, stop, body, parts, True, is_partial=True), Barrier())
        return parts

    def _copy(self, load: Load, tile: Var, start: Size) -> None:
        """Threads that are neighbours along x read neighbours in memory."""
        out, depth, level = self.out, self.found.depth, self.found.operands[load]
        step = stride(load.address, depth.index, set())
        along_depth = step is not None and step.value is not None
        x, y = out.thread(0), out.thread(1)
        k, place = (x, y) if along_depth else (y, x)
        for part in range(_TOTALS):
            names = fresh({load.target, level.index, depth.index})
            out.emit(
                Arithmetic(names[level.index], self.index(level, place + part * SIDE)),
                Arithmetic(names[depth.index], out.size("min", start + k, depth.stop - 1)),
                renamed(load, names),
                Store(Address(tile, k * _PITCH + place + part * SIDE), names[load.target]),
            )
