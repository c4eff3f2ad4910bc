"""A loop over all the elements of a matrix, which divides to find each one's row, becomes a nest.

    for i < m * n: q = i quot n; .. a[q, i - q * n]          for q < m: for r < n: .. a[q, r]

That is what `flatten` leaves of an array that is not contiguous. The nest visits the elements in
the same order, with no division and no gather.
"""

from dataclasses import replace

from ...lang import remarks
from ...lang.operands import Atom, Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.contractions import own_panels, panels
from ..analysis.queries import contains, every, has_loops
from ..nodes import Code, CompressStore, Compute, Delay, Loop, Scan
from ..rewriting import replace_inner_loops
from ..transform.code_motion import move_invariants
from ..transform.strip_mine import from_zero, of_parts, with_own_results

_SHORTEST_ROW = 8  # LLVM divides by a smaller constant faster than a loop so short would run


def delinearise(loop: Loop) -> Code:
    """A contraction is left alone, since packing its operand divides only once for each element."""
    if not any(s.operation == "quot" for s in every(Compute, [loop])):
        return [loop]
    if any(panels(inner) or own_panels(inner) for inner in every(Loop, [loop])):
        return [loop]
    return _visit(loop)


def _visit(loop: Loop) -> Code:
    if has_loops(loop.body):
        replace_inner_loops(loop, _visit)
        return [loop]
    return [loop] if contains(loop.body, Scan, CompressStore, Delay) else _nested(loop)


def _nested(loop: Loop) -> Code:
    for quotient in (s for s in loop.body if isinstance(s, Compute) and s.operation == "quot"):
        position, width = quotient.operands
        if position is loop.index and (height := _height(loop, width)):
            break
    else:
        return [loop]
    remarks.applied(loop.origin, "it runs row by row, and so need not divide")
    row = quotient.target
    flat = replace(loop, body=[s for s in loop.body if s is not quotient])
    inner = with_own_results(from_zero(flat, as_size(row) * as_size(width), as_size(width)))
    rows = replace(loop, index=row, stop=height, body=move_invariants(inner))
    rows.reductions = of_parts(loop.reductions, inner.results)
    return _nested(rows)


def _height(loop: Loop, width: Atom) -> Size | None:
    """How many rows of this width the loop has, if they are whole."""
    if loop.start.terms or not all(var.is_natural for var in loop.stop.atoms):
        return None
    if isinstance(width, Var):
        return loop.stop.divided_by(width) if loop.stop.terms else None
    each = int(width.value)
    if each < _SHORTEST_ROW or any(k % each for k in loop.stop.terms.values()):
        return None
    return Poly({term: k // each for term, k in loop.stop.terms.items()})
