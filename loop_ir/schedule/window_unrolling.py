"""Writes out the loops over a small window, where the window must be kept inside an array.

    for j: sum k < 3: u[(j + d[k]) mod n]    becomes    for j: u[(j - 1) mod n] + u[j mod n] + ..

Each index is then a constant away from the loop's own, so `borders` can find the interior.
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.numbers import from_bits
from ...lang.operands import Size, Var, as_size
from ...lang.poly import Poly
from ..analysis.nests import is_map
from ..analysis.queries import bodies, contains, defined_in, every, reads, targets
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Arithmetic,
    Code,
    Compute,
    Delay,
    DoWhile,
    Force,
    Function,
    If,
    Load,
    Loop,
    Runtime,
    Store,
    Table,
)
from ..rewriting import fresh, renamed, replace_loops, substituted
from ..transform.code_motion import move_invariants_of

_LARGEST = 400  # statements, once written out
_WIDEST = 5


def unroll_windows(function: Function) -> Function:
    tables = {s.target: s for s in every(Table, function.body)}

    def visit(loop: Loop) -> Code:
        if is_map(loop) and _has_windows(loop):
            loop.body = _unrolled(loop.body, {}, tables)
            return move_invariants_of(loop)
        replace_loops(loop.body, visit)
        return [loop]

    replace_loops(function.body, visit)
    return function


def _has_windows(loop: Loop) -> bool:
    """Whether its inner loops are all short reductions, and one computes on a shifted index."""
    loops = every(Loop, loop.body)
    if not loops or contains(loop.body, Force, Delay, Runtime, DoWhile, AddressOf):
        return False
    if not all(map(_is_window, loops)):
        return False
    shifted = {s.target for s in every(Arithmetic, loop.body) if loop.index in reads(s)}
    is_bounded = any(not shifted.isdisjoint(s.operands) for s in every(Compute, loops))
    return is_bounded and _size(loop.body) <= _LARGEST


def _is_window(loop: Loop) -> bool:
    return (
        bool(loop.reductions) and not loop.is_sequential and 0 < (loop.stop.value or 0) <= _WIDEST
    )


def _size(code: Code) -> int:
    return sum(
        1 + sum(map(_size, bodies(s))) * ((s.stop.value or 1) if isinstance(s, Loop) else 1)
        for s in code
    )


def _unrolled(code: Code, known: dict[Var, Size], tables: dict[Var, Table]) -> Code:
    """`known` has the variables that have become constants."""
    out = Builder()
    for statement in code:
        match statement:
            case Loop(index, reductions=reductions):
                for r in reductions:
                    out.assign(r.results, r.units, is_first=True)
                for k in range(statement.stop.value or 0):
                    names = fresh(defined_in([statement]) - {*statement.results})
                    step, known[names[index]] = renamed(statement, names), as_size(k)
                    out.emit(Arithmetic(step.index, as_size(k)))
                    out.emit(*_unrolled(step.body, known, tables))
                    for r in step.reductions:
                        out.accumulate(r, r.results)
                continue
            case Load(_, address) | Store(address) if isinstance(address.offset, Poly):
                place = substituted(address.offset, known)
                statement.address = replace(address, offset=place)
                table, position = tables.get(address.base), place.value
                is_index = isinstance(statement, Load) and statement.target.dtype is INT
                if table and is_index and position is not None and 0 <= position < table.bits.size:
                    entry = from_bits(int(table.bits.flat[position]), INT)
                    statement = Arithmetic(targets(statement)[0], as_size(int(entry)))
            case If():
                statement.then = _unrolled(statement.then, known, tables)
                statement.otherwise = _unrolled(statement.otherwise, known, tables)
        if isinstance(statement, Arithmetic):
            statement.value = substituted(statement.value, known)
            if not statement.value.atoms:
                known[statement.target] = statement.value
        out.emit(statement)
    return out.code
