"""A costly function of one byte is computed for all 256 bytes, and then looked up.

for i < n: y[i] := (x[i] / 255) ** g            for b < 256: table[b] := (b / 255) ** g
                                                for i < n: y[i] := table[x[i]]
"""

from ...lang import remarks
from ...lang.dtypes import INT, DType
from ...lang.operands import Var, as_size
from ..analysis.cost import typical_cycles
from ..analysis.queries import (
    bodies,
    calls_c,
    changed_in,
    consists_of,
    defined_in,
    needed_for,
    read_in,
    reads,
    targets,
    walk,
)
from ..builder import Builder
from ..nodes import (
    Address,
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    DoWhile,
    Function,
    If,
    Load,
    Local,
    Loop,
    Statement,
    Store,
)
from ..rewriting import fresh, renamed

_WORTH_A_GATHER = 32  # cycles
_BYTES = 256


def tabulate_bytes(function: Function) -> Function:
    """Not in a procedure, which may be called for every few bytes."""

    def visit(code: Code) -> None:
        out = Builder()
        for statement in code:
            if isinstance(statement, Loop | DoWhile):
                _look_up(out, statement)
            else:
                for body in bodies(statement):
                    visit(body)
            out.emit(statement)
        code[:] = out.code

    if not function.procedure:
        visit(function.body)
    return function


def _look_up(out: Builder, nest: Loop | DoWhile) -> None:
    for code in [body for s in walk([nest]) for body in bodies(s)]:
        for load in [s for s in code if isinstance(s, Load) and s.target.dtype is DType.Word8]:
            later = code[code.index(load) + 1 :]
            if typical_cycles(later) >= _WORTH_A_GATHER:
                _replace(out, code, load.target, _function_of(load.target, later, nest), nest)


def _function_of(byte: Var, code: Code, nest: Statement) -> Code:
    """The arithmetic of a block that needs nothing else that the nest changes."""
    changing, staying = changed_in([nest]) - {byte}, set[Var]()
    while True:
        found, others = list[Statement](), set(changing)
        for s in code:
            is_pure = consists_of([s], Compute, Arithmetic, Call, Assign, If) and not calls_c([s])
            own = defined_in([s])
            if is_pure and staying.isdisjoint(own) and others.isdisjoint(read_in([s]) - own):
                found.append(s)
                others -= own
        inside = set(walk(found))
        elsewhere = {var for s in walk([nest]) if s not in inside for var in targets(s)}
        if not (both := defined_in(found) & elsewhere):
            return found
        staying |= both


def _replace(out: Builder, code: Code, byte: Var, work: Code, nest: Loop | DoWhile) -> None:
    """Emits a table for each costly result of the work, which the block then reads."""
    inside = set(walk(work))
    wanted = {var for s in walk([nest]) if s not in inside for var in reads(s)}
    lookups: dict[Statement, Code] = {}
    for var in sorted(wanted & defined_in(work), key=lambda var: var.id):
        steps = needed_for(work, [var])
        if var.dtype and byte in read_in(steps) and typical_cycles(steps) >= _WORTH_A_GATHER:
            table, lookup = Var("table", None), Builder()
            with out.nested() as filling, out.each("byte", _BYTES) as k:
                out.emit(Compute(byte, "convert", (out.atom(k),)), *steps)
                out.emit(Store(Address(table, k), var))
            out.emit(Local(table, var.dtype, _BYTES), *renamed(filling, fresh(defined_in(filling))))
            position = as_size(lookup.compute("convert", byte, dtype=INT))
            lookup.emit(Assign(var, lookup.load(table, position, var.dtype), is_first=True))
            lookups.setdefault(steps[-1], []).extend(lookup.code)
            wanted.remove(var)
    if lookups:
        origin = nest.origin if isinstance(nest, Loop) else nest.source
        remarks.applied(origin, "a function of one byte is looked up in a table")
        kept = needed_for(work, wanted)
        code[:] = [
            new
            for s in code
            for new in ([s] if s in kept or s not in inside else lookups.get(s, []))
        ]
