"""The three kinds of launch: a thread for each iteration, a block for each, and one block alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, as_size
from ..analysis.divergence import stride
from ..analysis.queries import carried, contains, every
from ..arrays import with_plain_updates
from ..builder import Builder, zero
from ..nodes import Arithmetic, Assign, Code, DoWhile, Load, Loop, Runtime
from ..rewriting import fresh, renamed
from .aliases import outcomes
from .host import Host
from .kernel import THREADS, WARP, Kernel
from .nests import Nest, shareable
from .spreading import in_flight, last_turn, spread
from .team import Team

_MOST_THREADS_IN_Z = 64
_ELEMENTS_PER_THREAD = 12  # of a row, so that joining the threads' results costs little beside them
_ACROSS = 8  # threads along x, if some array lies along y. Memory comes 32 bytes at a time.
_FEW_BLOCKS = 256  # to fill a card, so each should be as wide as it can


def by_threads(host: Host, nest: Nest, in_place: bool = False) -> None:
    """The innermost level runs along x, and the others along y and z."""
    loop = nest.levels[0]
    if contains([loop], Runtime):  # memory limits the threads, and each takes several iterations
        (flat,) = nest.joined(host).levels
        out = Kernel(host, loop, [as_size(THREADS)], in_place)
        start, stop = out.share(flat.stop, as_size(THREADS))
        spread(out, replace(flat, start=start, stop=stop))
        return out.launch()
    nest = nest.joined(host, 3)
    threads = _block_for(host, nest.levels)
    out = Kernel(host, loop, threads, in_place)

    def level_at(depth: int) -> None:
        level, axis = nest.levels[depth], len(nest.levels) - 1 - depth
        grain = threads[axis] * (1 if axis else in_flight(level))
        first = out.piece(level.stop, grain, axis) + out.thread(axis)
        if not axis:
            return last_turn(out, level, first)
        with out.when(out.compute("lt", first, level.stop)):
            out.emit(Arithmetic(level.index, first), *nest.beside(depth))
            level_at(depth + 1)

    level_at(0)
    out.launch()


def _block_for(host: Host, levels: Sequence[Loop]) -> list[Size]:
    """Threads along each axis: enough for each inner level in turn. The outermost has the rest."""
    threads, left = [], as_size(THREADS)
    is_crossed = len(levels) > 1 and _reads_across(*levels[-2:])
    for level in reversed(levels[1:]):
        wanted = level.stop * 2 - 1  # so that the power of two below it covers the loop
        if level is levels[-1] and in_flight(level) > 1:
            fewer = host.size("quot", level.stop, in_flight(level))
            wanted = host.size("max", fewer, host.size("min", wanted, WARP))
        most = _ACROSS if is_crossed and level is levels[-1] else left
        threads.append(host.power_below(host.clamp(wanted, 1, most)))
        left = host.size("quot", left, threads[-1])
    return [*threads, host.size("min", left, _MOST_THREADS_IN_Z) if len(levels) == 3 else left]


def _reads_across(rows: Loop, columns: Loop) -> bool:
    """Whether it reads a transposed array."""

    def step(load: Load, loop: Loop) -> int | None:
        found = stride(load.address, loop.index, set())
        return None if found is None else found.value

    loads = (s for s in columns.body if isinstance(s, Load))
    return any(step(load, rows) and step(load, columns) is None for load in loads)


def by_blocks(host: Host, nest: Nest, longest: Size, in_place: bool = False) -> None:
    """`longest` is the length of the inner loops that the block's threads will share."""
    (flat,) = nest.joined(host).levels
    thinner = host.size("quot", longest, _ELEMENTS_PER_THREAD)
    wanted = host.compute("select", host.at_most(flat.stop, _FEW_BLOCKS), longest, thinner)
    threads = host.power_below(host.clamp(as_size(wanted), WARP, THREADS))
    out = Kernel(host, nest.levels[0], [threads], in_place)
    start, stop = out.share(flat.stop, as_size(1))
    with out.nested() as body:
        Team(out, flat.body).run(flat.body)
    out.emit(replace(flat, start=start, stop=stop, body=body))
    out.launch()


def alone(host: Host, loop: Loop | DoWhile) -> None:
    """A whole loop on one block, or on one thread if there is nothing to share. The host gets its
    last state and its reductions' results.
    """
    loop = with_plain_updates(loop)
    state, given = carried(loop), outcomes(loop)
    names, results = fresh({*given}), given[len(state) :]
    own: Code = [*(Assign(names[var], var, is_first=True) for var in state), renamed(loop, names)]
    host.assign(results, [zero(var.dtype or INT) for var in results], is_first=True)
    is_team = bool(shareable(own))
    out = Kernel(host, loop, [as_size(THREADS if is_team else 1)], in_place=True)
    if is_team:
        Team(out, own).run(own)
    else:
        out.emit(*own)
    for var in given:
        out.give(var, names[var])
    out.launch()


@contextmanager
def launch_each(
    host: Host, count: Size | int, row: Size | None = None
) -> Iterator[tuple[Builder, Size]]:
    """A launch with a thread for each index, or a block if each has a `row` of that length."""
    with (out := Builder()).each("i", count) as index:
        yield out, index
    nest = Nest(every(Loop, out.code)[:1])
    return by_threads(host, nest) if row is None else by_blocks(host, nest, row)
