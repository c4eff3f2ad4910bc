"""Chooses the loops to distribute: maps whose rows have several steps, and some folds.

Fusion makes the layers of a network one loop over rows, in which each row reads every weight.
Distributed, each contraction is a perfect nest, which `tiling.py` can cut to fit the caches.
`foldl' f z (map exp xs)` keeps its order, and still computes several exponentials at once.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

from ...lang import remarks
from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ...tensor_ir.nodes import elements
from ..analysis.contractions import panels
from ..analysis.divergence import varying
from ..analysis.interiors import gathers
from ..analysis.nests import is_map
from ..analysis.queries import (
    bodies,
    carried,
    consists_of,
    contains,
    defined_in,
    every,
    has_loops,
    is_check,
    needed_for,
    read_in,
    reads,
    targets,
    walk,
    walk_usual,
)
from ..analysis.row_steps import RowSteps
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Allocate,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Fail,
    Force,
    Function,
    If,
    Invoke,
    Load,
    Loop,
    Release,
    Scan,
    Service,
    Statement,
)
from ..rewriting import replace_inner_loops, rewritten
from ..target import Tuning
from ..transform.distribute import (
    distributed_fold,
    distributed_rows,
    independent,
    inner_loops_first,
    map_then_reduce,
    only_if,
    operand_first,
)

_BLOCK_BYTES = 8 << 20  # of scratch, unless one row needs more
_SHARE = 2  # each block reads all the shared operands, so it may take 1 / _SHARE of their memory
_UNKNOWN_BYTES = 1 << 14
_REDUCED_BLOCKS = 8  # of rows, whose values are computed before they are reduced
_DEEP = 16  # steps of a contraction, which pay for storing its result
_FEW_STEPS = 4  # contractions in a row, up to which it has a version that stays whole
_WORTH_A_ROW = 4  # operations on the operand of a small contraction
_LIGHT_OPERAND = 32  # times smaller a contraction must be, to repeat even a few such operations
_FOLD_BLOCK = 128  # steps
_WORTH_VECTORS = 4  # operations, which pay for storing their results and loading them again
_CALL, _GATHER, _SATURATION = 8, 2, 3  # operations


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
    if rows.is_sequential or len(every(Loop, rows.body)) < 2 or contains(rows.body, Delay, Invoke):
        return None
    rows = _with_operands_apart(rows, _WORTH_A_ROW)
    bare = _with_operands_apart(rows, 1)
    parted, depths = with_contractions_apart(bare)
    out, steps, most = Builder(), RowSteps(parted), tuning.distributed_rows
    if rows.reductions and steps.operands:
        remarks.applied(rows.origin, "it computes a block of rows, and then reduces that")
        blocks = map_then_reduce(out, rows, _REDUCED_BLOCKS * most)
        _visit(blocks.body, known, tuning)
        return [*out.code, blocks]
    if not _has_steps(steps):
        return None
    sizes = (elements(array.shape) * array.dtype.bytes for array in steps.scratch)
    row_bytes = Poly.total(s if s.atoms <= known else as_size(_UNKNOWN_BYTES) for s in sizes)
    room = out.size("max", out.size("quot", _operand_bytes(steps, known), _SHARE), _BLOCK_BYTES)
    fitting = out.size("quot", room, out.size("max", row_bytes, 1))
    height = out.size("max", out.size("min", fitting, most), 1)
    if not (found := distributed_rows(out, parted, height, most)):
        remarks.missed(rows.origin, "its steps share a lazy value, or pass on whole arrays")
        return None
    for loop in found[1]:
        _visit(loop.body, known, tuning)
    out.emit(found[0])
    is_long = len({*steps.operands.values()}) > _FEW_STEPS
    packed, cached = None if is_long else _packed_bytes(steps, rows), tuning.cached_operand_bytes
    cached //= 1 if bare is rows else _LIGHT_OPERAND
    if packed is not None and packed.value is not None and packed.value <= cached:
        return [rows]
    remarks.applied(rows.origin, "with large operands, each step takes a block of rows")
    if packed is None or packed.value is not None or not packed.atoms <= known:
        return out.code
    choice = Builder()
    is_large = choice.compute("lt", cached, packed)
    for depth in (depth for depth in depths if depth.stop.atoms <= known):
        is_large = choice.compute("and", is_large, choice.compute("le", _DEEP, depth.stop))
    choice.emit(If(is_large, out.code, [rows]))
    return choice.code


def _with_operands_apart(rows: Loop, least: int) -> Loop:
    """Computes a row's own operand before its contraction, if that takes so many operations."""
    row = RowSteps(rows)
    changed: dict[Statement, Code] = {}
    for columns in (step for step in row.steps(rows.body) if isinstance(step, Loop)):
        for depth in (s for s in row.shared_loads(columns).values() if s in columns.body):
            before = columns.body[: columns.body.index(depth)]
            front = independent(depth, defined_in(before) | {columns.index})
            is_fit = not contains(before, Fail, Force) and (depth.stop.value or _DEEP) >= _DEEP
            if is_fit and _operations(front, row.differing) >= least:
                changed[columns] = operand_first(columns, depth, front)
    return replace(rows, body=rewritten(rows.body, changed.get)) if changed else rows


def _operations(code: Code, differing: set[Var]) -> int:
    """On variables that differ, apart from the checks."""
    work = walk_usual(_without_checks(code))
    own = (s for s in work if not differing.isdisjoint(reads(s)))
    return sum(isinstance(s, Compute) + _CALL * isinstance(s, Call | If) for s in own)


def _without_checks(code: Code, wanted: Iterable[Var] = ()) -> Code:
    """Nor what they need, unless the `wanted` variables do too."""
    checks = [s for s in code if is_check(s)]
    for_checks = {*checks, *needed_for(code, read_in(checks))}.difference(needed_for(code, wanted))
    return [s for s in code if s not in for_checks]


def with_contractions_apart(rows: Loop) -> tuple[Loop, list[Loop]]:
    """Takes the contractions out of the loops that reduce, scan or fold a row, and lists them.

    A map keeps one, since the tiles of two would compete for the registers.
    """
    row, moved = RowSteps(rows), list[Loop]()
    steps = set(row.steps(rows.body))

    def apart(columns: Statement) -> Code | None:
        if not isinstance(columns, Loop) or columns not in steps:
            return None
        found = dict.fromkeys(row.shared_loads(columns).values())
        depths = [s for s in found if s in columns.body and (s.stop.value or _DEEP) >= _DEEP]
        depths = depths[:-1] if is_map(columns) else depths
        code = inner_loops_first(columns, depths) if depths else None
        moved.extend(depths if code else ())
        return code or [columns]

    body = rewritten(rows.body, apart)
    return replace(rows, body=body) if moved else rows, moved


def _has_steps(row: RowSteps) -> bool:
    """Whether a row has a contraction, and another loop or a check of its own."""
    own = [step for step in row.steps(row.rows.body) if row.differs(step)]
    steps = [step for step in own if has_loops([step]) or contains([step], Fail)]
    return is_map(row.rows) and bool(row.operands) and len(steps) > 1


def _operand_bytes(row: RowSteps, known: set[Var]) -> Size:
    """Of the shared operands whose sizes are known before the rows."""
    sizes = {
        columns.stop * depth.stop * (load.target.dtype or INT).bytes
        for columns in row.steps(row.rows.body)
        if isinstance(columns, Loop)
        for load, depth in row.contracted(columns).items()
    }
    return Poly.total(size for size in sizes if size.atoms <= known)


def _packed_bytes(steps: RowSteps, rows: Loop) -> Size | None:
    """The size of the shared operands, if `tiling` could pack them all and run whole rows."""
    found = panels(rows)
    if len(found) < len({*steps.operands.values()}):
        return None
    return Poly.total(
        prod((loop.stop for loop in p.columns + p.depth), start=as_size((v.dtype or INT).bytes))
        for p in found
        for v in p.values
    )


def _saved_by_vectors(statement: Statement) -> float:
    """Light work on integers fits in the gaps that a fold's chain leaves."""
    if isinstance(statement, Compute):
        has_floats = any((x.dtype or INT).is_float for x in (statement.target, *statement.operands))
        is_narrow = statement.target.dtype not in (BOOL, INT, DType.Word64)
        if statement.operation == "convert" and not (statement.target.dtype or INT).is_float:
            return _SATURATION if has_floats else 0.5 if is_narrow else 0.25
        return 1 if has_floats else 0.5 if is_narrow else 0.25
    is_long = isinstance(statement, Loop) and (statement.stop.value or _DEEP) >= _DEEP
    return _CALL * (is_long or isinstance(statement, Call | DoWhile))


def _with_branches_parted(loop: Loop) -> Loop:
    """The calls and loops of an arm that need no state get a branch of their own, if it needs none.

    A filter stays whole. Its branch skips steps, which a light arm would no longer do.
    """
    data = varying(loop.body, (load.target for load in every(Load, loop.body)))
    front = independent(loop)
    staying = {*carried(loop), *defined_in([s for s in loop.body if s not in front])}
    out = Builder()
    for s in loop.body:
        if not isinstance(s, If) or s in front or s.condition in staying:
            out.emit(s)
            continue
        arms = [*bodies(s)]
        is_filter = s.condition in data and any(consists_of(arm, Assign) for arm in arms)
        for k, arm in enumerate([] if is_filter else arms):
            fixed = staying - defined_in(arm) | {*carried(replace(loop, body=arm))}
            early = independent(replace(loop, body=arm), fixed)
            if any(_saved_by_vectors(x) >= _CALL for x in walk_usual(early)):
                arms[k] = [x for x in arm if x not in early]
                test = out.compute("not", s.condition) if k else s.condition
                out.emit(*only_if(test, early, read_in(arms[k])))
        out.emit(replace(s, then=arms[0], otherwise=arms[1]))
    return replace(loop, body=out.code)


def distribute_folds(loop: Loop) -> Code:
    written, loop = loop, _with_branches_parted(loop) if loop.is_sequential else loop
    is_plain = not contains(loop.body, Force, Delay, CompressStore, Scan, AddressOf)
    scatters = bool(loop.source and loop.source.scatters)
    services = [s for s in walk(loop.body) if isinstance(s, Service)]
    is_plain &= not services or (scatters and consists_of(services, Allocate, Release))
    front = independent(loop) if loop.is_sequential and is_plain else []
    work = list(
        walk_usual(_without_checks(front, read_in([s for s in loop.body if s not in front])))
    )
    operations = sum(map(_saved_by_vectors, work)) - _GATHER * gathers(replace(loop, body=front))
    is_long = loop.stop.value is None or loop.stop.value >= _FOLD_BLOCK
    has_data = any(isinstance(s, Load) for s in work) or operations >= _CALL
    back = [s for s in loop.body if s not in front]
    are_rows_short = all((s.stop.value or _DEEP) < _DEEP for s in every(Loop, back))
    is_innermost = (scatters and (has_loops(front) or are_rows_short)) or not has_loops(back)
    if is_long and has_data and is_innermost and operations >= _WORTH_VECTORS:
        remarks.applied(loop.origin, "what needs no state is computed ahead, in blocks")
        return distributed_fold(loop, front, _FOLD_BLOCK)
    replace_inner_loops(written, distribute_folds)
    return [written]
