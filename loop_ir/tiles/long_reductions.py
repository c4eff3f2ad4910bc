"""A few long reductions of one array take it in bands, with their vectors along it.

    for i < m: sum k < n: f c[i] x[k]        for each band: for i < m: p[band, i] := sum k in band
                                             for i < m: sum band: p[band, i]

Otherwise each lane has one `i`, and a few of those fill neither the vectors nor the threads. A band
stays in the cache while all the reductions read it. One that needs another's result comes later.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.operands import as_size
from ..analysis.divergence import varying
from ..analysis.queries import PLAIN, calls_c, consists_of, defined_in, every, reads
from ..builder import Builder
from ..nodes import Code, If, Load, Loop, Release, Statement
from ..rewriting import deep_copy, fresh_copy, replace_loops
from ..target import Tuning
from ..transform.strip_mine import Partials, strip

_FEW, _FEW_LAGS = 96, 40  # iterations
_BANDS = 64  # or more, if they would be longer than the tuning allows
_LINE = 64  # elements, of which a band has a whole number
_MOST_PASSES = 3


def band_long_reductions(nest: Loop, tuning: Tuning) -> Code:
    if nest.is_sequential:
        replace_loops(nest.body, band_long_reductions, tuning)
        return [nest]
    loops, shortest = _shared_reductions(nest), 2 * tuning.reduced_band[0]
    few = _FEW_LAGS if any(_own_loads(nest, loop) for loop in loops) else _FEW
    if not loops or (nest.stop.value or 0) > few:
        return [nest]
    if any((loop.stop.value or shortest) < shortest for loop in loops):
        return [nest]
    remarks.applied(nest.origin, "a few long reductions take their array in bands")
    out = Builder()
    is_long = out.compute("le", shortest, loops[0].stop)
    pays = out.compute("and", is_long, out.compute("le", nest.stop, few))
    return [*out.code, If(pays, _in_bands(nest, loops, tuning), [nest])]


def _shared_reductions(nest: Loop) -> list[Loop]:
    """Its inner loops, if they are reductions that load the same in all its iterations.

    Those of a correlation load nearly the same.
    """
    loops = [s for s in nest.body if isinstance(s, Loop)]
    if not 0 < len(loops) <= _MOST_PASSES or nest.start.terms or calls_c([nest]):
        return []
    if not consists_of(_before(nest, loops[-1], {loop: loop.body for loop in loops}), *PLAIN):
        return []
    inside, differing = defined_in([nest]), varying(nest.body, [nest.index])

    def slides(load: Load, loop: Loop) -> bool:
        shift = load.address.affine - as_size(loop.index)
        own = shift.atoms & differing
        is_lag = len(own) == 1 and (line := shift.linear_in(*own)) and line[0].value in (1, -1)
        return (
            bool(is_lag)
            and shift.atoms.isdisjoint(defined_in([loop]))
            and load.address.base not in inside
        )

    def is_shared(loop: Loop) -> bool:
        is_even = not loop.start.terms and inside.isdisjoint(loop.stop.atoms)
        is_plain = consists_of(loop.body, *PLAIN) and not loop.is_sequential
        return is_even and is_plain and all(slides(s, loop) for s in _own_loads(nest, loop))

    return loops if all(loop.reductions and is_shared(loop) for loop in loops) else []


def _own_loads(nest: Loop, loop: Loop) -> list[Load]:
    differing = varying(nest.body, [nest.index])
    return [load for load in every(Load, loop.body) if not differing.isdisjoint(reads(load))]


def _before(nest: Loop, loop: Loop, others: dict[Statement, Code]) -> Code:
    """The statements before one of its loops, with `others` in the place of some."""
    return [new for s in nest.body[: nest.body.index(loop)] for new in others.get(s, [s])]


def _in_bands(nest: Loop, loops: list[Loop], tuning: Tuning) -> Code:
    out, frees, own = Builder(), Code(), as_size(nest.index)
    totals: dict[Statement, Code] = {}
    for loop in loops:
        length = out.clamp(out.parts(loop.stop, _BANDS * _LINE) * _LINE, *tuning.reduced_band)
        bands, purpose = out.parts(loop.stop, length), "the partial results of bands"
        arrays = [out.array(v.dtype, [bands, nest.stop], purpose) for v in loop.results]
        partials = Partials(loop, arrays)
        with out.each("band", bands, source=nest.source, typical_trips=1) as band:
            part = replace(strip(out, loop, band, length), covers=length)
            stores = partials.store(part.results, band * nest.stop + own)
            body = [*_before(nest, loop, totals), part, *stores]
            out.emit(Loop(nest.index, nest.start, nest.stop, body, [], is_sequential=True))
        out.code[-1] = fresh_copy(out.code[-1])
        totals[loop] = [partials.combination(bands, own, nest.stop)]
        frees += map(Release, arrays)
    body = [new for s in nest.body for new in totals.get(s, [s])]
    return [*out.code, deep_copy(replace(nest, body=body)), *frees]
