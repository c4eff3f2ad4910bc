"""`++` and `:` that make a loop's next state from its last become appends, which keep spare room.

    next = build i < n + 1: if i < n then s[i] else y       becomes       next = s with [y] last

The state may pass through branches, updates, inner loops and views such as `tail` on the way.
So it is with what a call gives, as in `x : go xs`.
"""

from collections.abc import Iterable
from dataclasses import replace

from ...lang import remarks
from ...lang.origin import Role
from ..aliases import forebears
from ..fusion.joins import turning_point
from ..nodes import (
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
    Project,
    Select,
    While,
    as_element,
    bare,
    by_id,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Replace, substitute
from ..simplify import arrays
from ..simplify.bounds import at_most, poly
from ..simplify.build import ONE, ZERO, after, const, from_poly, nonnegative, op
from ..views import as_views

_FEW_ROWS = 4  # which are written one by one


def find_appends(function: Function) -> Function:
    found = appends_among(reachable(function.roots), function.results if function.procedure else ())
    for join in found:
        remarks.applied(join.origin, "it adds to its array in place")
    results = {join: dict(enumerate(appends)) for join, appends in found.items()}
    return Replace(results).function(function) if found else function


def appends_among(nodes: Iterable[Node], results: Nodes = ()) -> dict[Loop, Nodes]:
    """The joins in these loops' steps and in the `results`, with what can replace each."""
    found: dict[Loop, Nodes] = {}
    steps = (step for loop in nodes if isinstance(loop, Fold | While) for step in loop.nexts)
    for following in (*steps, *results):
        for join in _joins(following):
            if join not in found and (appends := _as_appends(join)):
                found[join] = tuple(appends)
    return found


def _is_passed_along(array: Node) -> bool:
    is_result = isinstance(array, Project) and isinstance(array.loop, Invoke)
    return is_result or isinstance(array, Param)


def _parts(join: Node, position: int) -> tuple[Node, Node, Node] | None:
    """The test of a join, under which it has its first part, and the elements of both parts."""
    if not isinstance(join, Build) or join.origin.role is not Role.Other or join.origin.demand:
        return None
    value = join.values[position]
    match bare(value):
        case Select(test, a, b) if join.index in test.free:
            return test, after(effects_of(value), a), after(effects_of(value), b)
    return None


def _whole(element: Node, index: Param) -> Node | None:
    """The array of which this is an element at some distance from the index."""
    match bare(element):
        case Index(array, i) if index not in array.free and index in i.free:
            effects = effects_of(element) + effects_of(i)
            return None if any(index in e.free for e in effects) else after(effects, array)
    return None


def _has_length(array: Node, length: Node) -> bool:
    """The fields of an array of tuples have sizes of their own, and are read by the first one's.

    Nothing else is read without a check, unless its length is known to be enough.
    """
    size = bare(arrays.size(array))
    return size is length or not at_most(length, size)


def _history(array: Node) -> set[Node]:
    """What the array may have been made from in place."""
    found: set[Node] = set()
    pending = [array]
    while pending:
        for node in forebears(pending.pop()) - found:
            found.add(node)
            if isinstance(node, Project) and (parts := _parts(node.loop, node.position)):
                pending += filter(None, (_whole(x, node.loop.binders[0]) for x in parts[1:]))
    return found


def _joins(following: Node) -> list[Build]:
    """Rows that are cut off again need not have agreed with the others, so views then stop it."""
    arrays_ = [node for node in _history(following) if isinstance(node, Project)]
    loops = {node.loop for node in arrays_ if isinstance(node.loop, Build)}
    if following.rank > 1:
        viewed = (
            node for loop in loops for view in as_views(loop) or () for node in _history(view.base)
        )
        loops -= {node.loop for node in viewed if isinstance(node, Project)}
    return sorted(loops, key=by_id)


def _as_appends(join: Build) -> list[Node] | None:
    if constant(join.size) is not None:
        return None
    for at_front in False, True:
        found = [_as_append(join, k, at_front) for k in range(len(join.values))]
        if all(found):
            return [append for append in found if append]
    return None


def _as_append(join: Build, position: int, at_front: bool) -> Node | None:
    i, parts = join.index, _parts(join, position)
    if not parts:
        return None
    for test, first, second in parts, (op("not", parts[0]), parts[2], parts[1]):
        kept, new = (second, first) if at_front else (first, second)
        if not (array := _whole(kept, i)):
            continue
        offset = from_poly(poly(i) - poly(as_element(bare(kept))[1][-1]))
        middle = offset if at_front else turning_point(parts[0], i)
        if not middle or i in middle.free or not (at_front or offset is ZERO):
            continue
        rest = from_poly(poly(join.size) - poly(middle))
        count, length = (middle, rest) if at_front else (rest, middle)
        is_split = test is op("lt", i, middle) or (middle is ONE and test is op("eq", i, ZERO))
        if not (is_split and _has_length(array, length)):
            continue
        states = set(filter(_is_passed_along, _history(array)))
        other = _whole(new, i)
        is_counted = at_most(ZERO, count) or (other and _has_length(other, count))
        if states and is_counted and not (other and states & _history(other)):
            rows = _rows(join, new, count, ZERO if at_front else middle)
            whole = after(effects_of(join.size), array)
            if at_front and (original := _before_tail(array, rows)):
                return after(effects_of(whole), original)
            return arrays.append(whole, rows, at_front, join.origin)
    return None


def _before_tail(array: Node, rows: Node) -> Node | None:
    """head xs : tail xs  =  xs"""
    match bare(array), bare(rows):
        case Project(Build() as loop, k), ArrayLiteral((item,)) if views := as_views(loop):
            view, (whole, place) = views[k], as_element(bare(item))
            is_tail = view.indices == [poly(loop.index) + 1] and len(view.binders) == 1
            is_tail &= poly(loop.size) + 1 == poly(arrays.size(view.base))
            if is_tail and whole is view.base and [*map(bare, place)] == [ZERO]:
                return after([*effects_of(item), *effects_of(loop.size)], whole)
    return None


def _rows(join: Build, element: Node, count: Node, start: Node) -> Node:
    """`count` of the join's rows, from `start` on."""

    def row(k: Node) -> Node:
        return substitute([element], {join.index: op("add", start, k)})[0]

    origin, whole = replace(join.origin, role=Role.Partial), _whole(element, join.index)
    is_from_start = whole and poly(as_element(bare(element))[1][-1]) == poly(join.index) - poly(
        start
    )
    if whole and is_from_start and bare(arrays.size(whole)) is count:
        return whole
    if 0 < (few := int(constant(count) or 0)) <= _FEW_ROWS:
        return arrays.stack([row(const(k)) for k in range(few)], origin)
    return arrays.generate(nonnegative(count), row, origin)
