"""Chooses the loops to distribute: maps whose rows have several steps, and some folds.

Fusion makes the layers of a network one loop over rows, in which each row reads every weight.
Distributed, each contraction is a perfect nest, which `tiling.py` can cut to fit the caches.
`foldl' f z (map exp xs)` keeps its order, and still computes several exponentials at once.
"""

from math import prod

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ...tensor_ir.nodes import elements
from ..analysis.contractions import panels
from ..analysis.nests import is_map
from ..analysis.queries import bodies, contains, every, has_loops, targets
from ..analysis.row_steps import RowSteps
from ..builder import Builder
from ..nodes import (
    Call,
    Code,
    CompressStore,
    Compute,
    Force,
    Function,
    If,
    Load,
    Loop,
    Scan,
    Service,
)
from ..rewriting import replace_inner_loops
from ..target import Tuning
from ..transform.distribute import distributed_fold, distributed_rows, independent

_BLOCK_BYTES = 8 << 20  # of scratch, unless one row needs more
_UNKNOWN_BYTES = 1 << 14
_FOLD_BLOCK = 128  # steps
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CALL = 8  # operations


def distribute_rows(function: Function, tuning: Tuning) -> Function:
    _visit(function.body, set(), tuning)
    return function


def _visit(code: Code, known: set[Var], tuning: Tuning) -> None:
    """The `known` variables are sure to have a value."""
    known, out = set(known), Builder()
    for statement in code:
        known.update(targets(statement))
        changed = _distribute(statement, known, tuning) if isinstance(statement, Loop) else None
        if changed is None:
            for body in bodies(statement):
                _visit(body, known, tuning)
        out.emit(*changed or [statement])
    code[:] = out.code


def _distribute(rows: Loop, known: set[Var], tuning: Tuning) -> Code | None:
    if not _has_steps(rows):
        return None
    out, steps, most = Builder(), RowSteps(rows), tuning.distributed_rows
    sizes = (elements(array.shape) * array.dtype.bytes for array in steps.scratch)
    row_bytes = Poly.total(s if s.atoms <= known else as_size(_UNKNOWN_BYTES) for s in sizes)
    fitting = out.size("quot", _BLOCK_BYTES, out.size("max", row_bytes, 1))
    height = out.size("max", out.size("min", fitting, most), 1)
    if not (found := distributed_rows(out, rows, height, most)):
        remarks.missed(rows.origin, "its steps share a lazy value, or pass on whole arrays")
        return None
    for loop in found[1]:
        _visit(loop.body, known, tuning)
    out.emit(found[0])
    packed, cached = _packed_bytes(steps, rows), tuning.cached_operand_bytes
    if packed is not None and packed.value is not None and packed.value <= cached:
        return [rows]
    remarks.applied(rows.origin, "with large operands, each step takes a block of rows")
    if packed is None or packed.value is not None or not packed.atoms <= known:
        return out.code
    choice = Builder()
    choice.emit(If(choice.compute("lt", cached, packed), out.code, [rows]))
    return choice.code


def _has_steps(rows: Loop) -> bool:
    """Whether a row has a contraction and another loop."""
    if not is_map(rows) or len(every(Loop, rows.body)) < 3:
        return False
    row = RowSteps(rows)
    loops = [step for step in row.steps(rows.body) if row.differs(step) and has_loops([step])]
    return bool(row.operands) and len(loops) > 1


def _packed_bytes(steps: RowSteps, rows: Loop) -> Size | None:
    """The size of the shared operands, if `tiling` could pack them all and run whole rows."""
    found = panels(rows)
    if len(found) < len(steps.operands):
        return None
    return Poly.total(
        prod((loop.stop for loop in p.columns + p.depth), start=as_size((v.dtype or INT).bytes))
        for p in found
        for v in p.values
    )


def distribute_folds(loop: Loop) -> Code:
    if not loop.is_sequential or contains(loop.body, Loop, Force, CompressStore, Service, Scan):
        replace_inner_loops(loop, distribute_folds)
        return [loop]
    front = independent(loop)
    operations = sum(isinstance(s, Compute) + _CALL * isinstance(s, Call) for s in front)
    is_long = loop.stop.value is None or loop.stop.value >= _FOLD_BLOCK
    has_data = any(isinstance(s, Load) for s in front) or operations >= _CALL
    if is_long and has_data and operations >= _WORTH_VECTORS and not loop.reductions:
        remarks.applied(loop.origin, "what needs no state is computed ahead, in blocks")
        return distributed_fold(loop, front, _FOLD_BLOCK)
    return [loop]
