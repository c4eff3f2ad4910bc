"""Decides whether a loop is to be split, checks that it can be, and finds what it writes.

It is split if its index takes some read across a chunked array, or if it is as long as one. The
arrays that it writes a row of for each iteration, or adds rows to, are then chunked too.
"""

from ...lang.operands import Var, as_size
from ...lang.signature import FlatType
from ..dataflow import defined_in, written_by
from ..nodes import (
    Append,
    Block,
    Buffer,
    CopyOnWrite,
    Each,
    Extend,
    Result,
    Store,
    Tensor,
    all_blocks,
    blocks,
    elements,
    operands,
    walk,
)
from . import refusals, repairs
from .accesses import origin_of
from .indices import Below, Facts, Indices, Outside
from .plan import Access, Chunked
from .reach import Reach
from .sharding import Again, Path, ShardedLoop, Sharding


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
            refuse = (
                refusals.changes_in_place
                if isinstance(statement, CopyOnWrite)
                else refusals.reads_all
            )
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
