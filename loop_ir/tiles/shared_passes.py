"""A map over a matrix's rows and a reduction down its columns read the matrix from memory once.

    for i: t[i] := sum j: a[i, j] * x[j]        for each few rows: for i in them: t[i] := ..
    for j: y[j] := sum i: a[i, j] * t[i]                           for j: y[j] += sum i in them: ..

Horizontal fusion cannot merge the two, since their outer loops differ. But the columns are reduced
a few rows at a time anyway (`reduction_tiling.py`), and the map can take those rows just before.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise, takewhile

from ...lang import remarks
from ...lang.operands import Atom, Size, Var, as_size
from ..analysis.nests import is_map
from ..analysis.queries import (
    calls_c,
    consists_of,
    contains,
    defined_in,
    every,
    has_loops,
    outer_blocks,
    read_in,
    reads,
    targets,
    walk,
)
from ..builder import Builder
from ..nodes import (
    AddressOf,
    Arithmetic,
    Assign,
    Call,
    Code,
    Compute,
    Delay,
    Force,
    Function,
    If,
    Load,
    Loop,
    Release,
    Runtime,
    Statement,
    Store,
)
from ..target import Tuning
from ..transform.strip_mine import from_zero
from .reduction_tiling import down_columns, in_bands

_ASPECT = 4  # the fewest rows over the fewest columns


def share_passes(function: Function, tuning: Tuning) -> Function:
    steps = (s.body for s in every(Loop, function.body) if s.is_sequential)
    for code in [block for body in [function.body, *steps] for block in outer_blocks(body)]:
        for first, second in pairwise([s for s in code if has_loops([s])]):
            is_nested = all(len(every(Loop, [s])) > 1 for s in (first, second))
            is_fit = is_nested and first in code and _writes_new_arrays(function, first, second)
            if is_fit and (shared := _shared(code, first, second, tuning)):
                code[code.index(first) : code.index(second) + 1] = shared
    return function


def _writes_new_arrays(function: Function, first: Statement, second: Statement) -> bool:
    """Whether the memory that they write has no other name yet."""
    written = _bases(Store, [first, second])
    before = [*takewhile(lambda s: s is not second, walk(function.body)), *walk([second])]
    named = (s for s in before if isinstance(s, Assign | AddressOf))
    return all(written.isdisjoint([*reads(s), *targets(s)]) for s in named)


def _unguarded(statement: Statement) -> tuple[Code, list[Atom], Loop] | None:
    """What comes before the statement's loop, the condition on which that runs, and the loop."""
    match statement:
        case Loop():
            return [], [], statement
        case If(condition, [*before, Loop() as loop], []) if not has_loops(before):
            return [replace(statement, then=before)], [condition], loop
    return None


def _bases(kind: type[Load | Store], code: Sequence[Statement]) -> set[Var]:
    return {s.address.base for s in walk(code) if isinstance(s, kind)}


def _shared(code: Code, first: Statement, second: Statement, tuning: Tuning) -> Code | None:
    """The first loop is put off until the second runs."""
    earlier, later = _unguarded(first), _unguarded(second)
    if not (earlier and later):
        return None
    loops = [earlier[2], later[2]]
    between = [*code[code.index(first) + 1 : code.index(second)], *later[0]]
    kinds = Compute, Arithmetic, Load, Store, Assign, Call, If, Loop
    if not all(map(is_map, loops)) or not consists_of(loops, *kinds) or calls_c(loops):
        return None
    if contains(between, Load, Store, Release, Runtime, Force, Delay):
        return None
    if _bases(Store, loops[:1]) & read_in(between) or defined_in(between) & read_in(loops[:1]):
        return None
    for across, columns in loops, loops[::-1]:
        rows = down_columns(columns, tuning.tall_columns)
        if rows and rows.stop == across.stop and _reads_same_rows(across, rows):
            widths = _widths(across, columns, rows, is_first=across is loops[0])
            if widths is not None:
                break
    else:
        return None
    assert rows
    remarks.applied(columns.origin, "it shares one pass over the matrix with a map of its rows")
    out, apart = Builder(), Builder()
    tests = [out.compute("le", tuning.tall_columns, rows.stop), *earlier[1], *later[1]]
    tests += [out.compute("le", tuning.tall_columns // _ASPECT, columns.stop)]
    tests += [out.compute("le", columns.stop, width) for width in widths]
    for _, conditions, loop in earlier, later:
        apart.emit(If(conditions[0], [loop]) if conditions else loop)

    def along(start: Size, stop: Size) -> Code:
        return [replace(from_zero(across, start, stop - start), typical_trips=1)]

    together = in_bands(columns, rows, tuning.tall_columns, along)
    out.emit(If(reduce(partial(out.compute, "and"), tests), together, apart.code))
    return [*earlier[0], *between, *out.code]


def _reads_same_rows(across: Loop, rows: Loop) -> bool:
    """Whether the map runs along rows that the reduction reads, and loses no tiles or lanes."""
    along = [s for inner in every(Loop, across.body) for s in inner.body]
    matrices = {
        s.address.base
        for s in along
        if isinstance(s, Load | Store) and across.index in s.address.affine.atoms
    }
    is_flat = not any(s.is_sequential or has_loops(s.body) for s in every(Loop, across.body))
    return is_flat and not matrices.isdisjoint(_bases(Load, rows.body))


def _widths(across: Loop, columns: Loop, rows: Loop, is_first: bool) -> list[Size] | None:
    """Sizes that the columns must not exceed, for a row to read only what its own row has stored.

    None if the loops depend on each other in any other way.
    """
    made = {s.address.base: s.address.affine for s in every(Store, [across])}
    if not _bases(Store, [columns]).isdisjoint(read_in([across])):
        return None
    widths: list[Size] = []
    for load in (s for s in every(Load, [columns]) if s.address.base in made):
        own, theirs = load.address.affine.linear_in(rows.index), made[load.address.base]
        stored = theirs.linear_in(across.index)
        if not (is_first and load in rows.body and own and stored and own[0] == stored[0]):
            return None
        if own[1] == as_size(columns.index) and not own[0].atoms & defined_in([columns]):
            widths.append(own[0])
        elif own[1].terms or stored[1].terms:
            return None
    return widths
