"""Complete unrolling of loops of a constant length. Indices from constant tables fold too.

total = loop k < 2: u[j + d[k]]          total := unit + u[j - 1] + u[j + 1]
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.numbers import from_bits
from ...lang.operands import Size, Var, as_size
from ..analysis.queries import carried, contains, defined_in, every, targets
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Arithmetic,
    Code,
    Delay,
    DoWhile,
    Force,
    If,
    Load,
    Loop,
    Scan,
    Service,
    Store,
    Table,
)
from ..rewriting import fresh, renamed, substituted


def can_unroll(code: Code) -> bool:
    """Every loop in the code, at once."""
    loops = every(Loop, code)
    is_plain = not contains(code, Force, Delay, Service, DoWhile, AddressOf)
    is_plain &= not (contains(code, Scan) or any(map(carried, loops)))
    return is_plain and all(s.stop.value and not s.start.terms for s in loops)


def unrolled(code: Code, known: dict[Var, Size], tables: dict[Var, Table]) -> Code:
    """`known` has the variables that have become constants."""
    out = Builder()
    for statement in code:
        match statement:
            case Loop(index, reductions=reductions):
                for r in reductions:
                    out.assign(r.results, r.firsts, is_first=True)
                for k in range(statement.stop.value or 0):
                    names = fresh(defined_in([statement]) - {*statement.results})
                    step, known[names[index]] = renamed(statement, names), as_size(k)
                    out.emit(Arithmetic(step.index, as_size(k)))
                    out.emit(*unrolled(step.body, known, tables))
                    for r in step.reductions:
                        out.accumulate(r, r.results)
                continue
            case Load(_, address) | Store(address):
                place = substituted(address.affine, known)
                statement.address = replace(address, offset=place)
                table, position = tables.get(address.base), place.value
                is_index = isinstance(statement, Load) and statement.target.dtype is INT
                if table and is_index and position is not None and 0 <= position < table.bits.size:
                    entry = from_bits(int(table.bits.flat[position]), INT)
                    statement = Arithmetic(targets(statement)[0], as_size(int(entry)))
            case If():
                statement.then = unrolled(statement.then, known, tables)
                statement.otherwise = unrolled(statement.otherwise, known, tables)
        if isinstance(statement, Arithmetic):
            statement.value = substituted(statement.value, known)
            if not statement.value.atoms:
                known[statement.target] = statement.value
        out.emit(statement)
    return out.code
