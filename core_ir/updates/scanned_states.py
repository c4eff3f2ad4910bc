"""Inside a map, a state that each step scans anew is copied back into its old memory.

    fold with row: scanl f z row                    fold with row: row with (scanl f z row) from 0

That is the table of an edit distance or an alignment, one for each pair of a batch. A state that
stays in one place can be shared among the lanes of a vector, so the pairs run side by side. The
copy costs little beside the scan, whose steps wait for each other.
"""

from collections.abc import Mapping
from dataclasses import replace

from ...lang import remarks
from ...lang.origin import Role
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Fold,
    Function,
    Loop,
    Node,
    Param,
    Project,
    Reduce,
    Splice,
    bare,
    effects_of,
)
from ..rewrite import Replace
from ..simplify import arrays
from ..simplify.build import ONE, ZERO, after
from ..simplify.monoids import bare_shape


def keep_scanned_states(function: Function) -> Function:
    uses, found = Uses(function), dict[Loop, Mapping[int, Node]]()
    for fold in (loop for loop in uses.loops if type(loop) is Fold and not loop.monoid):
        pairs = [*zip(fold.state, fold.nexts, strict=True)]
        is_scanned = [_is_scan_of(state, step) for state, step in pairs if state.rank]
        if is_scanned and all(is_scanned) and not fold.outputs and _has_lanes(fold, uses):
            remarks.applied(fold.origin, "its state stays in one place")
            origin = replace(fold.origin, role=Role.Partial, demand=None)
            nexts = (
                after(effects_of(step), Splice(state, (ZERO,), (ONE,), bare(step), origin))
                if state.rank
                else step
                for state, step in pairs
            )
            found[fold] = dict(enumerate(arrays.results(replace(fold, nexts=(*nexts,)))))
    return Replace(found).function(function) if found else function


def _is_scan_of(state: Param, step: Node) -> bool:
    match bare(step):
        case Project(Fold(monoid=None) as scan, position) if position >= len(scan.state):
            return state.rank == 1 and bare_shape(step) == bare_shape(state)
    return False


def _has_lanes(fold: Fold, uses: Uses) -> bool:
    """Whether it is in a map, and every iteration of that has as many steps, of one length."""
    maps = [loop for loop in map(uses.owner.get, fold.free) if isinstance(loop, Build | Reduce)]
    sizes = [bare(fold.size), *(n for state in fold.state for n in bare_shape(state))]
    return any(all(size.free.isdisjoint(own.binders) for size in sizes) for own in maps)
