"""Finds the reads of chunked arrays, each with what is proved of its address where it stands."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ...lang.origin import Origin
from ...lang.poly import Poly
from ..builder import Builder
from ..nodes import (
    Block,
    Check,
    CopyOnWrite,
    DoWhile,
    Each,
    If,
    Load,
    Select,
    Statement,
    Store,
    Tensor,
    View,
    When,
    all_blocks,
    blocks,
    put,
    walk,
)
from .indices import Below, Facts, Indices, Reach
from .plan import Access, Chunked, Start, Window
from .stage_builder import Sources


def after(statement: Statement, facts: Facts, indices: Indices) -> Facts:
    """What holds once a statement has run."""
    match statement:
        case Check(condition):
            return indices.assuming(facts, condition)
        case When(condition, body):
            premises = indices.implied(condition)
            if all(premises):
                needed = frozenset(premise for premise in premises if premise)
                checks = (s.condition for s in body.statements if isinstance(s, Check))
                more = [(needed, f) for c in checks for f in indices.implied(c) if f]
                return replace(facts, pending=(*facts.pending, *more))
    return facts


def inside(statement: Statement, block: Block, facts: Facts, indices: Indices) -> Facts:
    """What holds in one of a statement's blocks."""
    match statement:
        case If(condition=condition, then=then) | When(condition, then):
            return indices.assuming(facts, condition, block is then)
        case Each(size=size):
            return facts.given([indices.expand(size) - 1])
    return facts


def origin_of(statement: Statement, otherwise: Origin) -> Origin:
    if isinstance(statement, Each):
        return statement.origins[-1]
    return statement.origin if isinstance(statement, DoWhile | CopyOnWrite) else otherwise


class Accesses:
    def __init__(self, indices: Indices, arrays: Mapping[Tensor, Chunked]) -> None:
        self.indices, self.arrays = indices, arrays

    def of(self, statement: Statement, facts: Facts, origin: Origin) -> Iterator[Access]:
        """Those in a statement, at any depth."""
        match statement:
            case Load(_, tensor, offset) if tensor in self.arrays:
                offset = self.indices.expand(offset)
                yield Access(statement, self.arrays[tensor], offset, facts, origin)
            case View(view, tensor, offset) if tensor in self.arrays:
                for size, stride in zip(view.shape, view.strides, strict=True):
                    index = Var("i", INT)
                    self.indices.definitions[index] = Below(size)
                    offset += as_size(index) * stride
                offset = self.indices.expand(offset)
                yield Access(statement, self.arrays[tensor], offset, facts, origin)
        for block in blocks(statement):
            known = inside(statement, block, facts, self.indices)
            for inner in block.statements:
                yield from self.of(inner, known, origin_of(statement, origin))
                known = after(inner, known, self.indices)

    def walkers(self, access: Access) -> set[Var]:
        """The indices and data that take it over more rows as the array grows."""
        reach = Reach(self.indices, access.facts)
        row = reach.growth(access.array.stride)
        return {var for var, extent in reach.extents(access.offset).items() if extent > row}

    def changes_row(self, access: Access, index: Var) -> bool:
        """Whether each step of the index takes it to other rows."""
        line, stride = access.offset.linear_in(index), access.array.stride
        if not (line and line[0].terms and len(stride.terms) == 1):
            return False
        ((factors, k),) = stride.terms.items()
        return all(factors <= term and j % k == 0 for term, j in line[0].terms.items())


# Groups the reads of chunked arrays into windows, and counts their addresses from the windows.
#
# Reads share a window if they keep within a short distance of each other, as a stencil's do. Those
# of `zipWith (+) xs (reverse xs)` get one each.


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
