"""What a sharding analysis has found so far: the chunked arrays, and the loops that will have
stages.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...lang.operands import Size, Var
from ...lang.origin import Origin
from ...lang.signature import FlatType
from ..dataflow import defined_in
from ..nodes import (
    Allocate,
    Argument,
    Block,
    Buffer,
    CopyOnWrite,
    Delay,
    DoWhile,
    Each,
    Function,
    Given,
    If,
    Result,
    Statement,
    Tensor,
    When,
    blocks,
    elements,
)
from . import refusals, repairs
from .accesses import Accesses, origin_of
from .indices import Indices, Outside
from .plan import Access, Choice, Chunked, Guards, Kind
from .reach import Reach

Path = tuple[tuple[Statement, Block], ...]  # from the outside in


def guards_of(path: Path) -> Guards:
    return tuple(
        (statement.condition, block is blocks(statement)[0])
        for statement, block in path
        if isinstance(statement, If | When)
    )


@dataclass(eq=False)
class ShardedLoop:
    """A loop that is split into ranges of iterations."""

    loop: Each
    path: Path
    accesses: list[Access]
    outputs: list[Chunked]
    like: Chunked | None  # as in `Traversal`
    only: Size | None  # of a search, the one iteration to run


@dataclass(eq=False)
class Unrolled:
    """A loop around sharded loops whose stages run once for each of its iterations."""

    loop: Each
    path: Path
    arrays: list[tuple[Chunked, Chunked, Chunked]] = field(default_factory=list)
    body: list[Item] = field(default_factory=list)


Item = ShardedLoop | Choice | Unrolled


def all_items(items: Sequence[Item]) -> list[Item]:
    found: list[Item] = []
    for item in items:
        found += [item, *all_items(item.body)] if isinstance(item, Unrolled) else [item]
    return found


@dataclass
class Decisions:
    """What one round of the sharding analysis leaves to the next."""

    unrolled: set[Statement] = field(default_factory=set)
    chunked: set[Tensor] = field(default_factory=set)  # whatever they are made of
    searches: dict[Statement, Size] = field(default_factory=dict)  # see `repairs.search_for`
    turned: dict[Tensor, int] = field(default_factory=dict)  # the axis that is now the first


class Again(Exception):
    """The function or a decision has changed, so the sharding analysis must start again."""


class Sharding:
    """`origin` is the function's own."""

    def __init__(
        self,
        function: Function,
        kinds: Sequence[Kind],
        origin: Origin,
        decisions: Decisions,
    ) -> None:
        self.function, self.origin, self.decisions = function, origin, decisions
        self.indices = Indices(function.body)
        self.arrays: dict[Tensor, Chunked] = {}
        self.accesses = Accesses(self.indices, self.arrays)
        self.lengths: dict[Var, Chunked] = {}
        self.items: list[Item] = []
        self.fixed: list[Access] = []  # outside the sharded loops
        self.results: list[tuple[Result, Path]] = []
        self.made: dict[Tensor, Allocate | Result | Buffer] = {}
        self.wide: dict[Tensor, Access] = {}  # views across chunks
        self.homes: dict[
            Tensor, Path
        ] = {}  # where a sharded loop or a choice makes each chunked array
        self.checked = origin  # the last check passed: a read has no origin, but its check does
        for argument, kind in zip(function.arguments, kinds, strict=False):
            self._argument(argument, kind)

    def _argument(self, argument: Argument, kind: Kind) -> None:
        definitions, first = self.indices.definitions, argument.parts[0]
        for size in argument.sizes:
            definitions.setdefault(size, Outside(0))
        if isinstance(first, Var):
            if kind is Kind.AtHand and not argument.flat_type.is_complex:
                definitions[first] = Outside(0, is_size=False)
        elif kind.is_chunked:
            parts = dict(enumerate(part for part in argument.parts if isinstance(part, Tensor)))
            array = self.chunked(first.name, argument.flat_type, parts, kind is Kind.Counted)
            self.lengths[argument.sizes[0]] = array
            definitions[argument.sizes[0]] = Outside(1, array.is_counted)
            self.lengthen(first.shape[0])

    def growth(self, size: Size) -> float:
        return Reach(self.indices).growth(size)

    def lengthen(self, size: Size) -> None:
        """Notes that a size is as long as a chunked array."""
        for var in self.indices.expand(size).atoms:
            if isinstance(found := self.indices.definitions.get(var), Outside):
                self.indices.definitions[var] = replace(found, growth=1)

    def chunked(
        self, name: str, flat_type: FlatType, parts: dict[int, Tensor], is_counted: bool
    ) -> Chunked:
        tensor, expand = next(iter(parts.values())), self.indices.expand
        shape, stride = tuple(map(expand, tensor.shape)), expand(tensor.strides[0])
        array = Chunked(name, flat_type, parts, shape, stride, is_counted)
        self.arrays.update(dict.fromkeys(parts.values(), array))
        return array

    def whole(self, operand: object) -> Chunked | None:
        """The chunked array that an operand hands over, or reaches across."""
        if not isinstance(operand, Given):
            return None
        wide = self.wide.get(operand.tensor)
        return wide.array if wide else self.arrays.get(operand.tensor)

    def like(self, size: Size) -> Chunked | None:
        """An array from whose length the size comes, and which it keeps up with."""
        sources = {source for var in size.atoms for source in self.indices.sources(var)}
        arrays = (array for var, array in self.lengths.items() if var in sources)
        growth = self.growth(size)
        return next((a for a in arrays if self.growth(elements(a.shape)) <= growth), None)

    def blame(self, path: Path, *inside: Statement) -> Origin:
        """The innermost of the user's operations, and not a copy that the compiler has added."""
        around = [*(statement for statement, _ in path), *inside]
        loops = [
            origin_of(s, self.origin) for s in around if isinstance(s, Each | DoWhile | CopyOnWrite)
        ]
        written = [origin for origin in loops if origin.span != self.origin.span]
        return written[-1] if written else self.checked

    def tables(self, path: Path) -> list[Each]:
        """The loops on a path that stay inside the stages."""
        return [s for s, _ in path if isinstance(s, Each) and s not in self.decisions.unrolled]

    def unroll(self, path: Path) -> None:
        """Decides that no loop on the path stays inside the stages."""
        if loops := self.tables(path):
            self.decisions.unrolled.update(loops)
            for loop in loops:
                repairs.reduce_in_order(loop)
            raise Again

    def admit(self, path: Path, fits_table: bool) -> None:
        """Sees to it that stages can stand at the end of a path."""
        for statement, block in path:
            is_body = isinstance(statement, Each) and block is statement.body
            if not (is_body or isinstance(statement, If | When | Delay)):
                raise refusals.unbounded(origin_of(statement, self.blame(path)))
        if tables := self.tables(path):
            within = defined_in(Block([tables[0]]))
            is_box = all(within.isdisjoint(loop.size.atoms) for loop in tables)
            if not (fits_table and is_box) or any(loop.state or loop.scatters for loop in tables):
                self.unroll(path)
