"""Computes a contraction's shared operand once, into the order in which the contraction reads it.

`analysis/contractions.py` finds the panels that are safe to read first. A panel has one line of
columns for each step of the depth. An operand that lies the other way in memory is turned in square
tiles, by shuffles.
"""

from contextlib import ExitStack
from dataclasses import replace

from ...lang.dtypes import INT, DType
from ...lang.operands import Size, Var, as_size
from ..analysis.contractions import Panel
from ..analysis.divergence import stride
from ..analysis.queries import contains, defined_in, reads
from ..builder import Builder, variable
from ..nodes import NULL, Address, Arithmetic, Assign, Code, Fail, Load, Local, Loop, Release, Store
from ..rewriting import fresh, renamed
from .code_motion import move_invariants

UNIT_STRIDES = as_size(1), as_size(-1)
_SHORT_STRIDES = -1, 1, 2, 3, 4  # which a few contiguous loads cover
_AHEAD = 512  # bytes: the lines of a strip lie too far apart for the hardware to fetch the next


def is_in_order(panel: Panel) -> bool:
    """Whether the operand is at hand as it is: packing it would only move it."""
    column = panel.columns[-1].index
    loads = [load for load in panel.loads if load.target in panel.values]
    steps = {stride(load.address, column, set()) for load in loads}
    return len(loads) == len(panel.values) and steps == {as_size(1)}


def contiguous_depth(panel: Panel) -> Loop | None:
    """The loop of the depth along which the operand lies, if it does not along the columns."""
    column, made = panel.columns[-1].index, defined_in(panel.all_work)
    if contains(panel.all_work, Fail):
        return None
    loads = [load.address for load in panel.loads if column in reads(load)]
    steps = [stride(address, column, made) for address in loads]
    if all(step and step.value in _SHORT_STRIDES for step in steps):
        return None
    for loop in reversed(panel.depth):
        if any(stride(address, loop.index, made) in UNIT_STRIDES for address in loads):
            return loop
    return None


class Packer(Builder):
    """Packs the columns from `left` to `right`, counted through all the loops of columns."""

    def __init__(self, panel: Panel, left: Size, right: Size, width: Size) -> None:
        super().__init__()
        self.panel, self.left, self.right, self.width = panel, left, right, width
        self.memory = {value: self.mutable("panel", NULL) for value in panel.values}

    def pack(self, unroll: int, has_cheap_masks: bool, reader: Loop) -> Code:
        """Writes the packing, and points the loop that reads it there. Gives what frees it."""
        panel, lines = self.panel, [loop.length for loop in self.panel.depth]
        needed = self.compute("lt", panel.shared.start, panel.shared.stop)
        for test, holds in panel.conditions:
            needed = self.compute("and", needed, test if holds else self.compute("not", test))
        with self.when(needed):
            for value, memory in self.memory.items():
                block = self.array(value.dtype, [*lines, self.width], "a block of a matrix")
                self.emit(Assign(memory, block))
            with self.nested() as code:
                self._lines(unroll if len(panel.columns) == 1 else 1, has_cheap_masks)
            self.emit(*renamed(code, fresh(defined_in(code))))
        for loop in panel.work:
            loop.body[:] = [statement for statement in loop.body if statement not in panel.spare]
        column = as_size(panel.columns[-1].index)
        reader.body[:0] = [Load(v, self._place(v, column)) for v in panel.values]
        return [Release(memory) for memory in self.memory.values()]

    def _place(self, value: Var, column: Size) -> Address:
        line = as_size(0)
        for loop in self.panel.depth:
            line = line * loop.length + as_size(loop.index) - loop.start
        return Address(self.memory[value], line * self.width + column - self.left)

    def _lines(self, unroll: int, has_cheap_masks: bool) -> None:
        *outer, inner = self.panel.columns
        if not outer:
            self._run(self.left, self.right, as_size(0), unroll, has_cheap_masks)
            return
        first, end = self.size("quot", self.left, inner.stop), self.parts(self.right, inner.stop)
        with self.loop("line", first, end) as line:
            rest, origin = line, line * inner.stop
            for loop in outer[:0:-1]:
                self.emit(Arithmetic(loop.index, self.size("rem", rest, loop.stop)))
                rest = self.size("quot", rest, loop.stop)
            self.emit(Arithmetic(outer[0].index, rest))
            start = self.size("max", self.left - origin, 0)
            stop = self.size("min", self.right - origin, inner.stop)
            self._run(start, stop, origin, unroll, has_cheap_masks)

    def _run(self, start: Size, stop: Size, origin: Size, unroll: int, masks: bool) -> None:
        """Packs a run of the innermost columns, whose column 0 would be at `origin`."""
        panel, inner = self.panel, self.panel.columns[-1]
        if along := contiguous_depth(panel):
            self._turn(start, stop, origin, along)
            return
        for load in panel.loads if self.width.value else ():
            if stride(load.address, inner.index, set()) == as_size(1):
                load.prefetch = _AHEAD
        column = origin + as_size(inner.index)
        code: Code = [Store(self._place(value, column), value) for value in panel.values]
        if contains(panel.all_work, Fail) or len(panel.depth) == 1:
            levels = [*panel.work.items()]
        else:  # A convolution's channels go innermost, since its borders do not depend on them.
            code = [*panel.all_work, *code]
            levels = [(loop, []) for loop in [*panel.depth[1:], panel.depth[0]]]
        for loop, work in reversed(levels):
            code = [*work, *code]
            if loop in panel.depth:
                code = [_part(loop.index, loop.start, loop.stop, code)]
        whole = Loop(inner.index, start, stop, code, [], False, lanes=inner.lanes, unroll=unroll)
        self.emit(*move_invariants(replace(whole, masks_main_loop=masks)))

    def _turn(self, start: Size, stop: Size, origin: Size, along: Loop) -> None:
        """Fills each tile in vectors `along` the depth, and drains it in vectors of columns."""
        panel, side, block = self.panel, self.panel.lanes, Var("tile", INT)
        j, k = panel.columns[-1].index, along.index
        tiles = {value: Var("tile", None) for value in panel.values}
        with self.nested() as body, ExitStack() as loops:
            self.emit(*(Local(tile, v.dtype or INT, side * side) for v, tile in tiles.items()))
            left = start + as_size(block) * side
            right = self.size("min", left + side, stop)
            for loop in panel.depth:
                if loop is not along:
                    position = loops.enter_context(self.loop("depth", loop.start, loop.stop))
                    self.emit(Arithmetic(loop.index, position))
            top = loops.enter_context(self.loop("depth", along.start, along.stop, side))
            bottom = self.size("min", top + side, along.stop)
            x, y = as_size(j) - left, as_size(k) - top
            fill = panel.all_work
            fill += [Store(Address(tile, x * side + y), value) for value, tile in tiles.items()]
            self.emit(_part(k, top, bottom, [_part(j, left, right, fill)], side))
            with self.nested() as drain:
                for value, tile in tiles.items():
                    turned = self.load(tile, y * side + x, value.dtype)
                    self.emit(Store(self._place(value, origin + as_size(j)), turned))
            for value, tile in tiles.items():
                self._transpose(tile, value.dtype, side)
            self.emit(_part(j, left, right, [_part(k, top, bottom, drain)], side))
        count = self.parts(stop - start, side)
        self.emit(Loop(block, as_size(0), count, body, [], False))

    def _transpose(self, tile: Var, dtype: DType | None, side: int) -> None:
        """Interleaving the upper rows with the lower, once for each bit of `side`, turns it."""
        rows = [variable("row", dtype, side) for _ in range(side)]
        places = [Address(tile, as_size(k * side)) for k in range(side)]
        self.emit(*(Load(row, place) for row, place in zip(rows, places, strict=True)))
        order = [k // 2 + side * (k % 2) for k in range(2 * side)]
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
            rows = [self.shuffle(a, b, order[half:]) for a, b in pairs for half in (0, side)]
        self.emit(*(Store(place, row, side) for row, place in zip(rows, places, strict=True)))


def _part(index: Var, start: Size, stop: Size, body: Code, lanes: int = 1) -> Loop:
    """A loop that stays on one thread, and in vectors is one masked loop."""
    return Loop(index, start, stop, body, [], True, lanes=lanes, masks_main_loop=True)
