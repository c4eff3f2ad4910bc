"""Groups the reads of chunked arrays into windows, and counts their addresses from the windows.

Reads share a window if they keep within a short distance of each other, as a stencil's do. Those
of `zipWith (+) xs (reverse xs)` get one each.
"""

from collections.abc import Sequence

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ...lang.poly import Poly
from ..builder import Builder
from ..nodes import Block, Each, Load, Select, Statement, Store, Tensor, View, all_blocks, put, walk
from .indices import Indices
from .plan import Access, Start, Window
from .reach import Reach
from .stage_builder import Sources


class Windows:
    def __init__(self, body: Block, indices: Indices, sources: Sources) -> None:
        self.indices, self.sources = indices, sources
        self.homes = {s: block for block in all_blocks(body) for s in block.statements}

    def open(self, accesses: Sequence[Access], index: Var | None, first: Size) -> list[Window]:
        """For the accesses of a loop with this index, whose task starts at `first`."""
        groups: dict[object, list[Access]] = {}
        for access in accesses:
            groups.setdefault((access.array, self._place(access, index)), []).append(access)
        windows = [self._window(group, index) for group in groups.values()]
        for window in windows:
            self._rebase(window, first)
        return windows

    def _place(self, access: Access, index: Var | None) -> Size:
        """The address, without its short steps."""
        reach, stride = Reach(self.indices), access.array.stride
        kept = {}
        for term, k in access.offset.terms.items():
            steps = {v for v, _ in term if v is not index and self.indices.is_index(v)}
            rest = Poly({frozenset(factor for factor in term if factor[0] not in steps): 1})
            is_short = rest.atoms <= stride.atoms and reach.growth(rest) <= reach.growth(stride)
            if not (steps or (index and is_short)) or index in rest.atoms:
                kept[term] = k
        return Poly(kept)

    def _window(self, accesses: list[Access], index: Var | None) -> Window:
        reach, array = Reach(self.indices), accesses[0].array
        wraps = any(reach.jumps(access.offset) for access in accesses)
        if not any(index in reach.extents(access.offset) for access in accesses):
            return Window(array, accesses, None, None, wraps)
        assert index
        slopes = {None if wraps else _slope(access.offset, index, reach) for access in accesses}
        return Window(array, accesses, index, slopes.pop() if len(slopes) == 1 else None, wraps)

    def _rebase(self, window: Window, first: Size) -> None:
        """Has its accesses read the stage's argument, in place of the whole array."""
        array = window.array
        given = self.sources.array(window, array.name, array.flat_type)
        start = as_size(self.sources.number(Start(window), "start"))
        before = (start + first if window.is_aligned else start) * array.stride
        parts = {tensor: given[part] for part, tensor in array.parts.items()}
        for statement in (access.statement for access in window.accesses):
            _move(statement, parts, before)
            if window.wraps:  # the rows before its start come after the array's last row
                builder, turn = Builder(), Var("turn", INT)
                is_past_end = builder.compute("lt", builder.atom(statement.offset), Const(0, INT))
                whole = builder.atom(array.shape[0] * array.stride)
                builder.emit(Select(turn, is_past_end, whole, Const(0, INT)))
                statement.offset += as_size(turn)
                put(self.homes[statement], statement, [*builder.block.statements, statement])


def _slope(offset: Size, index: Var, reach: Reach) -> Size | None:
    """What each step of the index adds to an address, if that is always the same."""
    line = offset.linear_in(index)
    if not line or reach.extents(line[0]) or index in reach.extents(line[1]):
        return None
    return line[0]


def _move(statement: Statement, tensors: dict[Tensor, Tensor], before: Size) -> None:
    if isinstance(statement, View) and statement.base in tensors:
        statement.base, statement.offset = tensors[statement.base], statement.offset - before
    elif isinstance(statement, Load | Store) and statement.tensor in tensors:
        statement.tensor, statement.offset = tensors[statement.tensor], statement.offset - before


def write_chunk(loop: Each, whole: Tensor, chunk: Tensor, first: Size) -> None:
    """Has a loop write its rows from `first` on to the start of `chunk`."""
    for statement in walk(loop.body):
        _move(statement, {whole: chunk}, first * whole.strides[0])
