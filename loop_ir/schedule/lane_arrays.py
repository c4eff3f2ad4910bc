"""Lets the rows of a map run side by side where each updates an array of its own in place.

    for i < n:                              if c:
      if c: a = allocate; b := a              for i < n: a = allocate; a[j] := ..; load a[k]
            b[j] := ..; r := b              else:
      else: r := call                         for i < n: r := call; load r[k]
      load r[k]

An array takes a new name at each update, branch and loop that it goes through, and lanes cannot
have addresses of their own. So the names that can only mean one array become that array's. A branch
that all the rows take alike leaves the map first, if one of its arms calls a procedure.
"""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from ...lang import remarks
from ...lang.dtypes import BOOL
from ...lang.operands import Atom, Const, Var
from ..analysis.divergence import run_alike, varying, vector_obstacle
from ..analysis.queries import carried, changed_in, contains, every, reads
from ..analysis.row_steps import lets_go
from ..builder import Builder
from ..nodes import NULL, Allocate, Assign, Code, If, Invoke, Loop, Release, Statement
from ..rewriting import renamed, replace_inner_loops, rewritten
from ..transform.version import with_arm


class _Arm(NamedTuple):
    condition: Atom
    holds: bool


def give_arrays_to_lanes(loop: Loop) -> Code:
    has_arrays = not loop.is_sequential and contains(loop.body, Allocate)
    if has_arrays and vector_obstacle(loop) and (found := _in_lanes(loop)):
        remarks.applied(loop.origin, "its arrays stay in place, so lanes may have them")
        return found
    replace_inner_loops(loop, give_arrays_to_lanes)
    return [loop]


def _in_lanes(loop: Loop) -> Code | None:
    out, quick, changing = Builder(), loop, changed_in([loop])
    fits, avoided = out.mutable("fits", Const(True, BOOL)), list[_Arm]()
    with out.when(out.compute("lt", loop.start, loop.stop)):
        while path := _way_to_calls(quick.body, changing):
            avoided.append(path[-1])
            quick = with_arm(quick, path[-1].condition, not path[-1].holds)
            with ExitStack() as nest:  # a condition has a value only where it is needed
                for test, holds in path:
                    nest.enter_context(out.when(test if holds else out.compute("not", test)))
                out.emit(Assign(fits, Const(False, BOOL)))
    if contains(quick.body, Invoke) or not contains(quick.body, Allocate):
        return None
    if vector_obstacle(quick := _releasing_together(_with_one_name(quick))):
        return None
    if not avoided:
        return [quick]
    other = with_arm(loop, *avoided[0]) if len(avoided) == 1 else loop
    return [*out.code, If(fits, [quick], [other])]


def _way_to_calls(code: Code, changing: set[Var]) -> list[_Arm]:
    """Nested arms of fixed branches. The last calls a procedure, and the one beside it does not."""
    for s in code:
        if isinstance(s, If) and changing.isdisjoint(reads(s)):
            holds = contains(s.then, Invoke)
            if holds != contains(s.otherwise, Invoke):
                inner = _way_to_calls(s.then if holds else s.otherwise, changing)
                return [_Arm(s.condition, holds), *inner]
    return []


def _with_one_name(loop: Loop) -> Loop:
    """A copy in which the arrays that every iteration makes keep their first names."""
    given: dict[Var, set[Atom]] = defaultdict(set)
    assignments = [s for s in every(Assign, loop.body) if not s.target.dtype]
    for s in assignments:
        given[s.target] |= {s.value} - {NULL}
    others = rewritten(loop.body, lambda s: [] if isinstance(s, Assign) else None)
    fixed = changed_in(others).union(carried(loop))
    names: dict[Var, Var] = {}
    arrays = [s for s in run_alike(loop.body, ()) if isinstance(s, Allocate)]
    for array in arrays:
        for first in (var for var in (array.pointer, array.block) if not given.get(var)):
            names |= dict.fromkeys(_other_names(first, given, fixed), first)
    copy = renamed(loop, names)
    firsts = {*names.values()}
    blanks = [Assign(s.block, NULL, is_first=True) for s in arrays if s.block in firsts]
    copy.body = blanks + rewritten(
        copy.body, lambda s: [] if isinstance(s, Assign) and s.target in firsts else None
    )
    return copy


def _releasing_together(loop: Loop) -> Loop:
    """An array that each arm of a branch on data lets go of lasts until the iteration's end."""
    alike = set(run_alike(loop.body, varying(loop.body, [loop.index], in_vector=True)))
    apart = {s.block for s in every(Release, loop.body) if s not in alike}
    blocks = [s.block for s in loop.body if isinstance(s, Allocate) and s.block in apart]

    def without(s: Statement) -> Code | None:
        return [] if any(lets_go(s, block) for block in blocks) else None

    return replace(loop, body=[*rewritten(loop.body, without), *map(Release, blocks)])


def _other_names(first: Var, given: dict[Var, set[Atom]], fixed: set[Var]) -> set[Var]:
    """The variables that are given `first`, at any remove, and nothing else."""
    found: set[Var] = {first}
    while more := {v for v in given.keys() - found - fixed if not given[v].isdisjoint(found)}:
        found |= more
    while mixed := {v for v in found - {first} if not given[v] <= found}:
        found -= mixed
    return found - {first}
