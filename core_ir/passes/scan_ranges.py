"""A scan of which one element is read, or one run of elements, takes only the steps up to there.

    ys = fold i < n: yield y;  ys[k]              s = fold i < k;  the y of step k, from s
    build j < m: f ys[j + c]                      s = fold i < c;  zs = fold i < m from s: yield y

So the earlier elements are not stored, and a run then merges with the loop that reads it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from ...lang import remarks
from ..fusion.uses import Readers, Uses
from ..nodes import (
    Counted,
    Fold,
    Function,
    Node,
    Nodes,
    Project,
    Reduce,
    Scan,
    Size,
    bare,
    effects_of,
    reachable,
)
from ..queries import edges
from ..rewrite import Replace, Substitution, combine, substitute
from ..simplify import arrays
from ..simplify.bounds import poly
from ..simplify.build import ZERO, after, from_poly, nonnegative, op, positive, select
from .dead_code import eliminate_dead_results


def narrow_scans(function: Function) -> Function:
    """One that is read by another becomes so once that has been narrowed."""
    while any(isinstance(node, Fold) and node.outputs for node in reachable(function.roots)):
        uses = Uses(function)
        scans = (loop for loop in uses.loops[::-1] if isinstance(loop, Fold) and loop.outputs)
        if not (found := next(filter(None, (_narrowed(scan, uses) for scan in scans)), None)):
            break
        function = eliminate_dead_results(Replace(nodes=found).function(function))
    return function


def _narrowed(scan: Fold, uses: Uses) -> dict[Node, Node] | None:
    """What takes the place of each read."""
    results = [result for result in uses.users[scan] if isinstance(result, Project)]
    readers = uses.readers(results)
    if scan.spread or not (index := readers.only_index):
        return None
    is_measured = any(isinstance(user, Size) for r in results for user in uses.users[r])
    if is_measured or any(result.position < len(scan.state) for result in results):
        return None
    places = [read.index for read in readers.indexes]
    if not {scan, *results}.isdisjoint(reachable((*places,))):
        return None
    outputs = _one(scan, places) if index.free <= scan.free else _run(scan, readers, uses)
    if not outputs:
        return None
    remarks.applied(scan.origin, "it runs only as far as it is read")
    positions = {read: cast(Project, read.array).position for read in readers.indexes}
    return {
        r: after(effects_of(r.index), outputs[k - len(scan.state)]) for r, k in positions.items()
    }


def _part(scan: Fold, firsts: Nodes, start: Node, count: Node, has_outputs: bool) -> Nodes:
    """The results of `count` of its steps."""
    i = arrays.loop_index(count)
    shifted = Substitution({scan.index: op("add", start, i)})
    outputs = tuple(map(shifted, scan.outputs if has_outputs else ()))
    if not isinstance(scan, Scan):
        nexts = tuple(map(shifted, scan.nexts))
        return arrays.results(Fold(count, i, scan.state, firsts, nexts, outputs, scan.origin))
    values = tuple(map(shifted, scan.values))
    if has_outputs:
        return arrays.results(
            replace(scan, size=count, index=i, firsts=firsts, values=values, outputs=outputs)
        )
    return combine(
        scan.monoid, firsts, arrays.results(Reduce(count, i, values, scan.monoid, scan.origin))
    )


def _one(scan: Fold, places: Sequence[Node]) -> Nodes | None:
    if len(set(places)) > 1 or not places[0].free <= scan.free or _has_rows_in_any_order(scan):
        return None
    index = after(effects_of(scan.size), places[0])
    state = _part(scan, scan.firsts, ZERO, nonnegative(index), has_outputs=False)
    values = dict(zip((scan.index, *scan.state), (index, *state), strict=True))
    if isinstance(scan, Scan):
        totals = combine(scan.monoid, state, substitute(scan.values, {scan.index: index}))
        values |= zip(scan.nexts, totals, strict=True)
    return substitute(scan.outputs, values)


def _run(scan: Fold, readers: Readers, uses: Uses) -> Nodes | None:
    """A read that is neither checked nor in a branch shows that the run lies inside the scan."""
    index = readers.indexes[0].index
    moving = [*index.free - scan.free]
    reader = uses.owner[moving[0]] if len(moving) == 1 else None
    if not isinstance(reader, Counted) or not (line := poly(index).linear_in(reader.index)):
        return None
    start, count = from_poly(line[1]), reader.size
    if line[0].value != 1 or not (start.free | count.free) <= scan.free:
        return None
    if bare(count) is bare(scan.size) or scan in reachable((count,)):
        return None
    is_checked = any(reader.index in e.free for r in readers.indexes for e in effects_of(r.index))
    if is_checked or not _is_sure(readers.indexes[0], reader):
        return None
    count = after([*effects_of(scan.size), *effects_of(index)], count)
    firsts = scan.firsts
    if start is not ZERO:
        if _has_rows_in_any_order(scan):
            return None
        skipped = select(positive(count), nonnegative(start), ZERO)
        firsts = _part(scan, firsts, ZERO, skipped, has_outputs=False)
    results = _part(scan, firsts, start, count, has_outputs=True)
    return tuple(arrays.index(array, reader.index) for array in results[len(scan.state) :])


def _has_rows_in_any_order(scan: Fold) -> bool:
    """Only an operator on single elements can reduce rows."""
    return isinstance(scan, Scan) and any(param.rank for param in scan.state)


def _is_sure(read: Node, reader: Counted) -> bool:
    """Whether no branch stands between an iteration and the read."""
    seen: set[Node] = set()
    pending = [*edges(reader).looped]
    while pending:
        if (node := pending.pop()) not in seen and reader.index in node.free:
            seen.add(node)
            pending += [*edges(node).strict, *edges(node).looped]
    return read in seen
