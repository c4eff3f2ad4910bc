"""Compiles a nest twice where the best loops depend on a size that is only known at run time.

- A contraction with a row or two, or one column, is a product of a matrix and a vector. It is not
  worth packing.
- A reduction over a few elements, such as the channels of a pixel, is not worth a vector loop.

The copy only says how short its loops are, and the later passes choose accordingly.
"""

from ...lang import remarks
from ...lang.operands import Size, Var, as_atom, as_size
from ..analysis.contractions import Panel, own_panels, panels
from ..analysis.divergence import stride
from ..analysis.nests import is_perfect
from ..analysis.queries import (
    bodies,
    changed_in,
    contains,
    defined_in,
    every,
    has_loops,
    reads,
    walk_usual,
)
from ..builder import Builder
from ..nodes import Call, Code, Delay, DoWhile, Force, If, Load, Loop, Service
from ..rewriting import deep_copy, replace_loops
from ..transform.version import copy_with, specialised, with_arm

_FEW_ROWS = 2
_FEW_ELEMENTS = 12
_EXACT_LENGTHS = 2, 3, 4  # rows so short lie side by side in vectors, once their length is known
_SMALL_NEST, _TINY_NEST = 40, 12  # statements
_STATEMENTS_OF_A_GUARD = 5  # about: its test, the branch, and the variables that the arms set


def multiversion(nest: Loop) -> Code:
    if nest.is_sequential:
        replace_loops(nest.body, multiversion)
        return [nest]
    if not has_loops(nest.body) or contains(nest.body, Force, Delay):
        return [nest]
    out, inside = Builder(), defined_in([nest])
    unknown = [s for s in every(Loop, [nest]) if s.stop.atoms and inside.isdisjoint(s.stop.atoms)]
    unknown = [loop for loop in unknown if not loop.start.terms]
    if rows := next((loop for loop in unknown if panels(loop) or own_panels(loop)), None):
        remarks.applied(nest.origin, "it has a second version, for a row or two")
        copy, few = copy_with(nest, rows)
        few.typical_trips = 1
        few.is_sequential = few is copy  # which leaves the threads to the loops inside it
        wide: Code = [nest]
        if (columns := _columns(rows)) and columns is not as_atom(rows.stop):
            wide = [specialised(out, nest, columns, 1, wide)]
        out.emit(If(out.compute("le", rows.stop, _FEW_ROWS), [copy], wide))
    elif length := _row_length(nest, unknown):
        copy, bounded = deep_copy(nest), out.size("min", length, _FEW_ELEMENTS)
        for loop in every(Loop, [copy])[1:]:
            if loop.stop == length and not has_loops(loop.body):
                loop.stop, loop.typical_trips, loop.is_partial = bounded, _FEW_ELEMENTS // 2, True
        remarks.applied(nest.origin, "it has a second version, for short rows")
        short: Code = [copy]
        if isinstance(var := as_atom(length), Var) and _size(nest) <= _TINY_NEST:
            for size in _EXACT_LENGTHS:
                short = [specialised(out, nest, var, size, short)]
        out.emit(If(out.compute("le", length, _FEW_ELEMENTS), short, [nest]))
    return out.code or [nest]


def unswitch_searches(nest: Loop) -> Code:
    """A search has plain loops for a short list, and for a long one loops that end early.

    Only the first let the nest run in vectors, so each kind gets a nest of its own.
    """
    inside = changed_in([nest])
    tests = [s for s in every(If, nest.body) if inside.isdisjoint(reads(s)) and _is_search(s)]
    if not tests or contains(nest.body, Delay):
        replace_loops(nest.body, unswitch_searches)
        return [nest]
    remarks.applied(nest.origin, "it has a second version, for searches of a few elements")
    condition = tests[0].condition
    for loop in every(Loop, min(bodies(tests[0]), key=_ends_early)):
        loop.typical_trips = _FEW_ELEMENTS
    then, otherwise = (deep_copy(with_arm(nest, condition, holds)) for holds in (True, False))
    return [If(condition, [then], [otherwise])]


def _is_search(branch: If) -> bool:
    short, long = sorted(bodies(branch), key=_ends_early)
    loops = every(Loop, short)
    only_reduces = bool(loops) and all(s.reductions and not has_loops(s.body) for s in loops)
    return _ends_early(long) and only_reduces and not contains(short, DoWhile)


def _ends_early(code: Code) -> bool:
    return any(contains(s.body, Loop) for s in every(DoWhile, code))


def _columns(rows: Loop) -> Var | None:
    """The number of columns of a plain product."""
    match panels(rows):
        case [Panel(columns=[columns], depth=[_])] if is_perfect(rows, columns):
            return columns.stop.only_atom
    return None


def _size(nest: Loop) -> int:
    """Its statements, without the rare arms and what only serves them."""
    usual = list(walk_usual([nest]))
    guards = [s for s in usual if isinstance(s, If) and s.mostly_holds]
    return len(usual) - _STATEMENTS_OF_A_GUARD * len(guards)


def _row_length(nest: Loop, unknown: list[Loop]) -> Size | None:
    """The length of the cheap innermost reductions that run along memory, if they have just one."""
    if _size(nest) > _SMALL_NEST or any(isinstance(s, Call | Service) for s in walk_usual([nest])):
        return None
    lengths = {
        loop.stop
        for loop in unknown
        for load in loop.body
        if loop.reductions and not loop.is_sequential and not has_loops(loop.body)
        if isinstance(load, Load) and stride(load.address, loop.index, set()) == as_size(1)
        if any(other.index in reads(load) for other in every(Loop, [nest]) if other is not loop)
    }
    return lengths.pop() if len(lengths) == 1 else None
