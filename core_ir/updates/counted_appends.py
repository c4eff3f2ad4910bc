"""A list that gains as many rows at every step of a fold is made at its last length, and filled.

    fold i < n with s from a: s ++ [f s]        fold i < n with t from a ++ (n blanks):
                                                  t with f (take (m + i) t) at m + i

Its length is then known at every step and afterwards, which removes checks. The rows of a map that
have such lists have one size, so they can run side by side.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...lang import remarks
from ...lang.origin import Role
from ..fusion.uses import Uses
from ..nodes import (
    Append,
    ArrayLiteral,
    Build,
    Fold,
    Function,
    Index,
    Invoke,
    Loop,
    Node,
    Nodes,
    Param,
    Size,
    Splice,
    Update,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution
from ..simplify import arrays
from ..simplify.build import ONE, ZERO, after, const, op


def count_appends(function: Function) -> Function:
    uses = Uses(function)
    found: dict[Loop, dict[int, Node]] = {}
    for loop in uses.loops:
        if type(loop) is Fold and not loop.monoid and (growing := _growing(loop, uses)):
            remarks.applied(loop.origin, "its list is made at its last length, and then filled")
            found[loop] = dict(enumerate(_filled(loop, growing)))
    return Replace(found).function(function) if found else function


def _growing(loop: Fold, uses: Uses) -> dict[int, Append]:
    """By their places in the state: the lists of which a step otherwise only reads elements."""

    def is_only_read(array: Node, append: Node) -> bool:
        others = (user for user in uses.users[array] if not isinstance(user, Index | Size))
        is_passed_on = array in (*loop.nexts, *loop.outputs)
        return not is_passed_on and all(
            user is append or (bare(user) is array and is_only_read(user, append))
            for user in others
        )

    found = {}
    for k, (param, step) in enumerate(zip(loop.state, loop.nexts, strict=True)):
        match bare(step):
            case Append(array, ArrayLiteral()) as append if bare(array) is param:
                is_last = all(user in (step, loop) for user in uses.users[append])
                is_last &= step not in (*loop.nexts[:k], *loop.nexts[k + 1 :], *loop.outputs)
                is_last &= uses.users[step] == [loop]
                is_fit = all(param.shape[1:]) and not _may_have_room(loop.firsts[k])
                if is_fit and is_last and is_only_read(param, append):
                    found[k] = append
    return found


def _may_have_room(first: Node) -> bool:
    """Such a list, which an outer loop or a call passes along, would be copied again and again."""
    if constant(arrays.size(first)) is not None:
        return False
    sources = reachable((first,))
    return any(isinstance(x, Invoke) or (x in first.free and x.rank) for x in sources)


def _filled(loop: Fold, growing: dict[int, Append]) -> Nodes:
    state, firsts, nexts = [*loop.state], [*loop.firsts], [*loop.nexts]
    views: dict[Param, Node] = {}
    for k, append in growing.items():
        items, first = append.value.operands, loop.firsts[k]
        given, each = arrays.size(first), const(len(items))
        added, done = op("mul", loop.size, each), op("mul", loop.index, each)
        length = op("add", given, added)
        whole = state[k] = Param(first.dtype, (length, *loop.state[k].shape[1:]))
        start = op("sub", added, done) if append.at_front else ZERO
        firsts[k] = _padded(
            first, added if append.at_front else ZERO, [length, *arrays.shape(first)[1:]], append
        )
        views[loop.state[k]] = _section(whole, start, op("add", given, done), append)
        place = op("sub", start, each) if append.at_front else op("add", given, done)
        step: Node = whole
        for n, item in enumerate(items):
            step = Update(step, (op("add", place, const(n)),), item, append.origin)
        nexts[k] = after([*effects_of(loop.nexts[k]), *effects_of(append.array)], step)
    moved = Substitution(views)
    body = tuple(map(moved, nexts)), tuple(map(moved, loop.outputs))
    head = loop.size, loop.index, tuple(state), tuple(firsts)
    return arrays.results(Fold(*head, *body, loop.origin, loop.spread))


def _section(array: Node, start: Node, length: Node, append: Append) -> Node:
    return arrays.generate(
        length, lambda i: arrays.index(array, op("add", start, i)), append.origin
    )


def _padded(array: Node, start: Node, shape: Sequence[Node], append: Append) -> Node:
    room = arrays.empty(array.dtype, 0)
    for size in reversed(shape):
        origin = replace(append.origin, role=Role.Room)
        room = arrays.project(Build(size, arrays.loop_index(size), (room,), origin), 0)
    return Splice(room, (start,), (ONE,), array, append.origin)
