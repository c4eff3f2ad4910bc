"""The state of the sharding analysis: the chunked arrays, and the loops that will have stages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...lang.operands import Size, Var, as_size
from ...lang.origin import Origin
from ...lang.signature import FlatType
from ..dataflow import defined_in, written_by
from ..nodes import (
    Allocate,
    Append,
    Argument,
    Block,
    Buffer,
    CopyOnWrite,
    Delay,
    DoWhile,
    Each,
    Extend,
    Function,
    Given,
    If,
    Result,
    Statement,
    Store,
    Tensor,
    When,
    all_blocks,
    blocks,
    elements,
    operands,
    walk,
)
from . import refusals, repairs
from .accesses import Accesses, origin_of
from .indices import Below, Facts, Indices, Outside, Reach
from .plan import Access, Choice, Chunked, Guards, Kind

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
        self.homes: dict[Tensor, Path] = {}  # where each chunked array is made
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


# Decides whether a loop is to be split, checks that it can be, and finds what it writes.
#
# It is split if its index takes some read across a chunked array, or if it is as long as one. The
# arrays that it writes a row of for each iteration, or adds rows to, are then chunked too.


def as_sharded(found: Sharding, loop: Each, path: Path, facts: Facts) -> ShardedLoop | None:
    accesses = list(found.accesses.of(loop, facts, found.blame(path)))
    walkers = [found.accesses.walkers(access) for access in accesses]
    changed, like = written_by(loop), None
    must_split = loop in found.decisions.searches or any(loop.index in w for w in walkers)
    if not must_split:
        sizes = [loop.size, *(elements(tensor.shape) for tensor in changed)]
        like = next(filter(None, map(found.like, sizes)), None)
        is_free = not any(walkers) and _gains(found, loop, path, accesses)
        if not (is_free or found.decisions.chunked.intersection(changed)):
            return None
        if not (loop.scatters or all(_is_by_rows(found, loop, tensor) for tensor in changed)):
            return None
    for access, moving in zip(accesses, walkers, strict=True):
        _check_reach(found, access, moving - {loop.index})
    _check_handovers(found, loop, path)
    for tensor in changed:
        _check_target(found, loop, path, tensor)
    found.admit(path, _fits_table(found, loop, path, changed))
    is_counted = all(access.array.is_counted for access in accesses)
    is_counted &= (not like or like.is_counted) and not Reach(found.indices).extents(loop.size)
    outputs = [] if loop.scatters else _outputs(found, loop, changed, is_counted)
    found.homes.update((tensor, path) for array in outputs for tensor in array.parts.values())
    return ShardedLoop(loop, path, accesses, outputs, like, found.decisions.searches.get(loop))


def _gains(found: Sharding, loop: Each, path: Path, accesses: list[Access]) -> bool:
    """Whether to split a loop that need not be: `iota (length xs)`, or a long `take k xs`."""
    if found.tables(path) or any(map(found.whole, [*loop.firsts, *loop.body.results])):
        return False
    if found.like(loop.size):
        return True
    has_long_loop = any(isinstance(s, Each) and found.like(s.size) for s in walk(loop.body))
    return not has_long_loop and any(found.accesses.changes_row(a, loop.index) for a in accesses)


def _check_reach(found: Sharding, access: Access, others: set[Var]) -> None:
    """`others` take the read across its array besides the loop's index, and there must be none."""
    definitions = [found.indices.definitions.get(var) for var in others]
    if any(isinstance(definition, Outside) for definition in definitions):
        raise refusals.needs_lengths(access.origin, access.array.name)
    if not all(isinstance(definition, Below) for definition in definitions):
        raise refusals.reads_anywhere(access.origin, access.array.name)
    if others:
        raise refusals.reads_all(access.origin, access.array.name)


def _check_handovers(found: Sharding, loop: Each, path: Path) -> None:
    """A task has only some rows, so it cannot pass a chunked array on whole."""
    for statement in [loop, *walk(loop.body)]:
        results = (result for block in blocks(statement) for result in block.results)
        for array in filter(None, map(found.whole, [*operands(statement), *results])):
            is_change = isinstance(statement, CopyOnWrite)
            refuse = refusals.changes_in_place if is_change else refusals.reads_all
            raise refuse(found.blame(path, loop, statement), array.name)


def _check_target(found: Sharding, loop: Each, path: Path, tensor: Tensor) -> None:
    """A task must write only its own rows. If they lie along an inner axis, that is made first."""
    if tensor in found.arrays:
        raise refusals.changes_in_place(found.blame(path, loop), found.arrays[tensor].name)
    if loop.scatters or _is_by_rows(found, loop, tensor):
        return
    if tensor in found.made and tensor not in found.decisions.turned and found.tables(path):
        for axis, size in enumerate(tensor.shape):
            is_its_axis = axis and found.indices.same_count(size, loop.size)
            if is_its_axis and repairs.turn(found.function.body, tensor, axis, found.indices):
                found.decisions.turned[tensor] = axis
                raise Again
    raise refusals.long_rows(found.blame(path, loop))


def _fits_table(found: Sharding, loop: Each, path: Path, changed: list[Tensor]) -> bool:
    """Only scalars have tables. But all the loops around it fill a turned array together."""
    tables = found.tables(path)
    if not tables or loop.scatters or any(isinstance(state, Tensor) for state in loop.state):
        return False
    within = defined_in(Block([tables[0]]))
    return all(tensor in found.decisions.turned and tensor not in within for tensor in changed)


def _is_by_rows(found: Sharding, loop: Each, tensor: Tensor) -> bool:
    """Whether each iteration adds to the tensor, or writes only to its own row of it."""
    if isinstance(found.made.get(tensor), Buffer):
        return any(isinstance(s, Append | Extend) and s.buffer is tensor for s in walk(loop.body))
    if tensor not in found.made or tensor in found.arrays:
        return False
    if not found.indices.same_count(tensor.shape[0], loop.size):
        return False
    stores = (s for s in walk(loop.body) if isinstance(s, Store) and s.tensor is tensor)
    lines = (store.offset.linear_in(loop.index) for store in stores)
    return all(line and line[0] == tensor.strides[0] for line in lines)


def _outputs(found: Sharding, loop: Each, changed: list[Tensor], is_counted: bool) -> list[Chunked]:
    """The halves of a complex result make one array."""
    groups: dict[int | Tensor, dict[int, Tensor]] = {}
    for tensor in changed:
        made = found.made[tensor]
        key, part = (made.position, made.part) if isinstance(made, Result) else (tensor, 0)
        groups.setdefault(key, {})[part] = tensor
    outputs = []
    for key, parts in groups.items():
        tensor = next(iter(parts.values()))
        flat_type = FlatType(tensor.dtype, len(tensor.shape))
        flat_type = found.function.flat_types[key] if isinstance(key, int) else flat_type
        length = _measure(found, loop, tensor) if isinstance(found.made[tensor], Buffer) else None
        outputs.append(found.chunked(tensor.name, flat_type, parts, is_counted and not length))
        if length:
            found.lengths[length] = outputs[-1]
    return outputs


def _measure(found: Sharding, loop: Each, buffer: Tensor) -> Var:
    """Defines a buffer's sizes, and gives its length. Buffers that grow in step have one length."""
    length, *inner = (size.only_atom for size in buffer.shape)
    extends = (s for s in walk(loop.body) if isinstance(s, Extend) and s.buffer is buffer)
    shapes, within = {extend.result.shape[1:] for extend in extends}, defined_in(Block([loop]))
    if len(shapes) > 1 or any(within & size.atoms for shape in shapes for size in shape):
        raise refusals.ragged_rows(origin_of(loop, found.origin))
    for var, size in zip(inner, shapes.pop() if shapes else (), strict=True):
        assert var
        found.indices.definitions[var] = size
    first = next(group[0] for group in in_step(loop, found.indices) if buffer in group)
    assert length
    found.indices.definitions[length] = Outside(1, False) if first is buffer else first.shape[0]
    return length


def in_step(loop: Each, indices: Indices) -> list[list[Tensor]]:
    """The outer buffers that a loop adds to, grouped by the block and the number of rows."""
    outer = written_by(loop)
    places: dict[Tensor, list[object]] = {}
    for block in all_blocks(loop.body):
        for s in block.statements:
            if isinstance(s, Append | Extend) and s.buffer in outer:
                rows = indices.expand(s.result.shape[0]) if isinstance(s, Extend) else as_size(1)
                places.setdefault(s.buffer, []).append((block, rows))
    groups: dict[object, list[Tensor]] = {}
    for buffer in (tensor for tensor in outer if tensor in places):
        groups.setdefault(tuple(places[buffer]), []).append(buffer)
    return list(groups.values())
