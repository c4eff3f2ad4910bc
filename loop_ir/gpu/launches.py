"""The three kinds of launch: a thread for each iteration, a block for each, and one block alone."""

from collections.abc import Sequence
from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.operands import Size, as_size
from ..analysis.queries import carried, contains
from ..arrays import with_plain_updates
from ..builder import zero
from ..nodes import Assign, Code, DoWhile, Loop, Runtime
from ..rewriting import fresh, renamed
from .aliases import outcomes
from .host import Host
from .kernel import THREADS, WARP, Kernel
from .nests import Nest, shareable
from .spreading import in_flight, spread
from .team import Team

_MOST_THREADS_IN_Z = 64
_ELEMENTS_PER_THREAD = 12  # of a row, so that joining the threads' results costs little beside them
_FEW_BLOCKS = 256  # to fill a card, so each should be as wide as it can


def by_threads(host: Host, nest: Nest, in_place: bool = False) -> None:
    """The innermost level runs along x, and the others along y and z."""
    loop = nest.levels[0]
    nest = nest.joined(host, 1 if contains([loop], Runtime) else 3)
    threads = _block_for(host, nest.levels)
    out = Kernel(host, loop, threads, in_place)

    def level_at(depth: int) -> None:
        level, axis = nest.levels[depth], len(nest.levels) - 1 - depth
        grain = threads[axis] * (1 if axis else in_flight(level))
        start, stop = out.share(level.stop, grain, axis)
        body = level.body
        if axis:
            with out.nested() as body:
                out.emit(*nest.beside(depth))
                level_at(depth + 1)
        spread(out, replace(level, start=start, stop=stop, body=body), axis)

    level_at(0)
    out.launch()


def _block_for(host: Host, levels: Sequence[Loop]) -> list[Size]:
    """Threads along each axis: enough for each inner level in turn. The outermost has the rest."""
    threads, left = [], as_size(THREADS)
    for level in reversed(levels[1:]):
        wanted = level.stop * 2 - 1  # so that the power of two below it covers the loop
        if level is levels[-1] and in_flight(level) > 1:
            fewer = host.size("quot", level.stop, in_flight(level))
            wanted = host.size("max", fewer, host.size("min", wanted, WARP))
        threads.append(host.power_below(host.clamp(wanted, 1, left)))
        left = host.size("quot", left, threads[-1])
    return [*threads, host.size("min", left, _MOST_THREADS_IN_Z) if len(levels) == 3 else left]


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
