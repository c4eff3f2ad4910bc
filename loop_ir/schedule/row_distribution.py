"""Runs a fused row of several steps as several loops, over a block of rows at a time.

    for i < n:                          for each block of rows:
      r = scratch[d]                      r = scratch[rows, d]
      for k: r[k] = f x[i, k]             for i < rows: for k: r[i, k] = f x[top + i, k]
      for j: sum k: r[k] * w[k, j]        for i < rows: for j: sum k: r[i, k] * w[k, j]

Fusion makes the layers of a network one loop over rows, in which each row reads every weight.
Afterwards each contraction is a perfect nest, which `tiling` can cut to fit the caches and share
among threads. What is the same for all rows runs once for each block, outside the new loops.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

from ...lang.dtypes import INT
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.contractions import panels
from ..analysis.queries import bodies, contains, defined_in, every, reads, targets, walk
from ..analysis.row_steps import Known, RowSteps, is_worth_parting
from ..builder import Builder
from ..nodes import (
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Code,
    Fail,
    Force,
    Function,
    If,
    Load,
    Local,
    Loop,
    Runtime,
    Statement,
    Store,
)
from ..rewriting import fresh, fresh_copy, renamed, substituted
from ..target import Target

_MOST_ROWS = 384
_VECTORS_IN_A_STRIP = 4
_BLOCK_BYTES = 8 << 20  # of scratch, unless one row needs more
_UNKNOWN_BYTES = 1 << 14
_CACHED_BYTES = 1 << 19  # operands this small stay in the cache while whole rows run


def distribute_rows(function: Function) -> Function:
    _visit(function.body, {})
    return function


def _visit(code: Code, known: Known) -> None:
    known, out = dict(known), Builder()
    for statement in code:
        known.update(dict.fromkeys(targets(statement), statement))
        staged = _staged(statement, known) if isinstance(statement, Loop) else None
        if staged is None:
            for body in bodies(statement):
                _visit(body, known)
        out.emit(*staged or [statement])
    code[:] = out.code


def _staged(rows: Loop, known: Known) -> list[Statement] | None:
    if not is_worth_parting(rows):
        return None
    out, steps = Builder(), RowSteps(fresh_copy(rows), known)
    sizes = (scratch.bytes for scratch in steps.scratch)
    row_bytes = Poly.total(s if s.atoms <= known.keys() else as_size(_UNKNOWN_BYTES) for s in sizes)
    fitting = out.size("quot", _BLOCK_BYTES, out.size("max", row_bytes, 1))
    height = out.size("max", out.size("min", fitting, _MOST_ROWS), 1)
    block, blocks = Var("block", INT), out.parts(rows.stop, height)
    with out.nested() as body:
        top = as_size(block) * height
        parting = _Parting(steps, top, out.size("min", height, rows.stop - top))
    body += parting.parted(steps.rows.body, body)
    if not parting.pass_scalars_on():
        return None
    for stage, _ in parting.stages:
        _visit(stage.body, known)
    out.emit(Loop(block, as_size(0), blocks, body, [], True, rows.source, typical_trips=1))
    packed = _packed_bytes(steps, rows)
    if packed is None or not packed.atoms <= known.keys():
        return out.code
    if packed.value is not None:
        return out.code if packed.value > _CACHED_BYTES else [rows]
    choice = Builder()
    choice.emit(If(choice.compute("lt", _CACHED_BYTES, packed), out.code, [rows]))
    return choice.code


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


def staged_bytes(
    nest: Loop, target: Target, row_bytes: int, amount: Callable[[Size], int | None]
) -> int | None:
    """For a report: the scratch beyond one row's, if these sizes make `nest` run in stages."""
    for rows in (s for s in every(Loop, [nest]) if is_worth_parting(s)):
        steps = RowSteps(rows, {})
        packed = _packed_bytes(steps, rows)
        if packed is None or (amount(packed) or 0) > _CACHED_BYTES:
            fitting = _BLOCK_BYTES // (row_bytes or 1)
            height = min(amount(rows.stop) or _MOST_ROWS, _MOST_ROWS, fitting)
            depth = max(amount(depth.stop) or 0 for depth in steps.operands.values())
            strip_bytes = depth * _VECTORS_IN_A_STRIP * target.vector_bytes
            return max(0, height - 1) * row_bytes + strip_bytes
    return None


class _Parting:
    """The code for the `height` rows from `top` on."""

    def __init__(self, steps: RowSteps, top: Size, height: Size) -> None:
        self.steps, self.top, self.height = steps, top, height
        self.row = Var("row", INT)
        steps.differing.add(self.row)
        # Each stage, with the code that has room for its values.
        self.stages: list[tuple[Loop, Code]] = []
        self._widen_scratch()

    def _widen_scratch(self) -> None:
        """Each scratch array gets a row for every row of the block."""
        index, row = self.steps.rows.index, as_size(self.row)
        lengths = {scratch.pointer: scratch.length for scratch in self.steps.scratch}
        for access in walk(self.steps.rows.body):
            if isinstance(access, Load | Store | AddressOf):
                base, offset = access.address.base, access.address.offset
                assert isinstance(offset, Poly)
                offset = substituted(offset, {index: self.top + row})
                access.address = Address(base, offset + row * lengths.get(base, 0))

    def parted(self, code: Code, room: Code) -> Code:
        steps, out = self.steps, Builder()
        pending: Code = []
        releases: Code = []

        def close() -> None:
            if pending:
                loop = Loop(self.row, as_size(0), self.height, list(pending), [], False)
                loop.source = steps.rows.source
                self.stages.append((loop, room))
                out.emit(loop)
            out.emit(*releases)
            pending.clear()
            releases.clear()

        for statement in code:
            if isinstance(statement, If) and steps.is_around_steps(statement):
                close()
                then, otherwise = (self.parted(arm, room) for arm in bodies(statement))
                out.emit(replace(statement, then=then, otherwise=otherwise))
            elif isinstance(statement, Loop) and steps.is_around_steps(statement):
                close()
                own: Code = []  # its iterations may run at once
                own += self.parted(statement.body, own)
                out.emit(replace(statement, body=own))
            elif not steps.differs(statement):
                if isinstance(statement, Runtime) and statement.service == "release":
                    releases.append(statement)
                    continue
                if contains(pending, Fail, Force):
                    close()  # the statement may rely on it
                if isinstance(statement, Runtime):  # it allocates scratch
                    statement.operands = (out.compute("product", self.height, *statement.operands),)
                out.emit(statement)
            elif steps.contracted(statement):
                close()
                pending.append(statement)
                close()
            else:
                pending.append(statement)
        close()
        return out.code

    def pass_scalars_on(self) -> bool:
        """Gives each stage its own variables. A number that a later one needs goes by memory.

        False if a stage needs an address from another.
        """
        places: dict[Var, Address] = {}
        last_use = {var: stage for stage, _ in self.stages for var in _mentioned(stage.body)}
        for stage, room in self.stages:
            out, mentioned, own = Builder(), _mentioned(stage.body), defined_in(stage.body)
            if self.steps.rows.index in mentioned:
                out.emit(Arithmetic(self.steps.rows.index, self.top + as_size(self.row)))
            for var in (var for var in mentioned if var in places):
                loaded = Var(var.name, var.dtype) if var in own else var
                out.emit(Load(loaded, places[var]))
                if var in own:
                    out.emit(Assign(var, loaded, is_first=True))
            out.emit(*stage.body)
            for var in (var for var in mentioned if var in own and last_use[var] is not stage):
                if var.dtype is None:
                    return False
                if var not in places:
                    places[var] = Address(Var(var.name, None), as_size(self.row))
                    room.insert(0, Local(places[var].base, var.dtype, _MOST_ROWS))
                out.emit(Store(places[var], var))
            names = fresh({self.row, *defined_in(out.code)})
            stage.index, stage.body = names[self.row], renamed(out.code, names)
        return True


def _mentioned(code: Sequence[Statement]) -> list[Var]:
    return list(dict.fromkeys(var for s in walk(code) for var in (*reads(s), *targets(s))))
