"""Gives each array that a row of a map updates in place one name, so that rows can share a vector.

    a = allocate;  b := a;  b[k] := x;  release b          a = allocate;  a[k] := x;  release a

An update passes its array on to a new variable, and lanes cannot each have an address. Here every
such array lives for its whole row, which takes more memory. So it is done only where it frees the
row of all that keeps it from running in a lane.
"""

from collections.abc import Iterator
from dataclasses import replace

from ...lang import remarks
from ...lang.operands import Atom, Var, as_size
from ..analysis.divergence import vector_obstacle
from ..analysis.queries import contains, defined_in, every, reads
from ..builder import Builder
from ..nodes import NULL, Allocate, Assign, Code, If, Loop, Release, Runtime, Statement
from ..rewriting import renamed, replace_inner_loops, rewritten


def name_arrays_once(rows: Loop) -> Code:
    if not rows.is_sequential and contains(rows.body, Allocate) and (code := _with_one_name(rows)):
        remarks.applied(rows.origin, "each array that a row updates has one place")
        return code
    replace_inner_loops(rows, name_arrays_once)
    return [rows]


def _with_one_name(rows: Loop) -> Code | None:
    inside, out = defined_in([rows]), Builder()
    arrays = dict(_allocations(rows.body, inside, ()))
    names = _origins(rows, [var for array in arrays for var in (array.pointer, array.block)])
    if not names or len(names) == 2 * len(arrays):
        return None

    def without_bookkeeping(s: Statement) -> Code | None:
        if isinstance(s, Assign):
            return [] if s.target in names else None
        is_count = isinstance(s, Release) or (isinstance(s, Runtime) and s.service == "retain")
        return [] if s in arrays or (is_count and any(var in names for var in reads(s))) else None

    made: Code = []
    for array, conditions in arrays.items():
        first, *others = array.shape or [as_size(1)]
        for condition in conditions:
            first = as_size(out.compute("select", condition, first, 0))
        made.append(replace(array, shape=(first, *others)))
    body = renamed(rewritten(rows.body, without_bookkeeping), names)
    new = replace(rows, body=[*made, *body, *(Release(array.block) for array in arrays)])
    return None if vector_obstacle(new) else [*out.code, new]


def _allocations(
    code: Code, inside: set[Var], conditions: tuple[Atom, ...]
) -> Iterator[tuple[Allocate, tuple[Atom, ...]]]:
    """Those that all rows make alike, each with the conditions under which they do."""
    for s in code:
        if isinstance(s, Allocate) and inside.isdisjoint(reads(s)):
            yield s, conditions
        elif isinstance(s, If) and inside.isdisjoint(reads(s)):
            yield from _allocations(s.then, inside, (*conditions, s.condition))


def _origins(rows: Loop, own: list[Var]) -> dict[Var, Var] | None:
    """Which of `own` each address holds, unless one may hold two, or something else."""
    addresses = (s for s in every(Assign, rows.body) if not s.target.dtype and s.value is not NULL)
    copies = [(s.target, s.value) for s in addresses if isinstance(s.value, Var)]
    names = {var: var for var in own}
    while new := {to: names[old] for to, old in copies if old in names and to not in names}:
        names |= new
    is_sure = all(names.get(to) is names.get(old) for to, old in copies)
    return names if is_sure else None
