"""Short arrays of a known length become their elements, which stay in registers.

    d = build j < 3: q[j] - p[j]              d0 = q[0] - p[0];  d1 = ..;  d2 = ..
    r = reduce j < 3: d[j] * d[j]             r = d0 * d0 + d1 * d1 + d2 * d2

A point or a pixel then needs no memory, and the loop around it can run in vectors. The same goes
for a loop's state, and for a small window or a short fold that looks up its weights or its offsets.
A loop through a literal of arrays is written out too, so that the literal is never made.
"""

from functools import partial

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Role
from ...lang.primitives import PRIMITIVES
from ..fusion.uses import Uses
from ..nodes import (
    After,
    ArrayLiteral,
    Build,
    Const,
    Counted,
    FlatMap,
    Fold,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Reduce,
    Search,
    Select,
    Table,
    While,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..patching import Patch
from ..queries import stored_shape
from ..rewrite import Replace, Substitution, combine, substitute
from ..simplify import arrays, build
from ..simplify.known_lists import MOST_LISTED, listed
from ..simplify.monoids import primitives_of
from .short_states import is_short_state, with_scalar_state

_SHORT = 4
_FEW_ARRAYS, _ONE_RUN = 8, 9
_SMALL_WINDOW = 25
_LARGEST = 1200  # nodes, once written out
_MOST_ROUNDS = 8


def unroll_short_loops(function: Function) -> Function:
    """One round may show the next a literal to take apart."""
    for _ in range(_MOST_ROUNDS):
        nodes = reachable(function.roots)
        if not any(_length(x) or _choice_of_length(x) or is_short_state(x) for x in nodes):
            break
        uses = Uses(function)
        found = {loop: new for loop in uses.loops if (new := written_out(loop, uses))}
        if not found:
            break
        for loop in found:
            remarks.applied(loop.origin, "its few elements are kept apart, with no loop")
        function = Replace({loop: dict(enumerate(new)) for loop, new in found.items()}).function(
            function
        )
    return function


def _length(node: Node) -> int:
    """Of a loop, if it is known and may be short enough."""
    length = int(constant(node.size) or 0) if isinstance(node, Counted) else 0
    is_listed = isinstance(node, FlatMap) or (length > _SMALL_WINDOW and _has_offsets(node))
    return length if 0 < length <= (MOST_LISTED if is_listed else _SMALL_WINDOW) else 0


def _choice_of_length(node: Node) -> Node | None:
    """The first test, if a reduction or a search goes through one of a few short literals."""

    def lengths(size: Node) -> list[Node]:
        if isinstance(size := bare(size), Select):
            return lengths(size.then) + lengths(size.otherwise)
        return [size]

    size = bare(node.size) if isinstance(node, Reduce | Search) else None
    if not (isinstance(size, Select) and size.free):
        return None
    is_few = len(found := lengths(size)) <= _SHORT and not any(x.rank for x in node.body)
    is_short = all(isinstance(x, Const) and x.value <= _SHORT for x in found)
    return bare(size.condition) if is_few and is_short else None


def _for_each_answer(loop: Loop, test: Node) -> Nodes:
    """A loop for each arm, whose length the next round knows."""
    totals = arrays.results(loop)

    def given(answer: Node) -> Nodes:
        patch = Patch(totals, lambda node: node is test, test.id)
        patch.scope.copies[test] = answer
        return tuple(map(patch, totals))

    return tuple(map(partial(build.select, test), given(build.TRUE), given(build.FALSE)))


def _picks_arrays(loop: Counted) -> bool:
    """Whether it goes through a literal of arrays, as `map f [a, b, c]` does.

    One whose arrays may differ in shape is a choice among them, by the loop's index.
    """

    def picks(node: Node) -> bool:
        match node:
            case Index(array, index) if node.rank:
                return isinstance(bare(array), ArrayLiteral) and loop.index in index.free
            case Select(Op(primitive, (Const(), index))) if index is loop.index:
                is_of_arrays = bool(node.rank) or not node.free <= loop.free | {index}
                return primitive.name == "le" and is_of_arrays
        return False

    return any(map(picks, reachable(loop.body, loop.index.id)))


def _steps(loop: Fold | While) -> Nodes | None:
    """Of a fold through a literal. One of numbers must be in a loop, and gain constants by it."""
    if not (type(loop) is Fold and (length := _length(loop))) or loop.spread:
        return None
    own = [node for node in reachable(loop.body) if not node.free.isdisjoint(loop.binders)]
    has_arrays = any(node.rank for node in (*loop.state, *loop.outputs))
    if length * len(own) > _LARGEST or (has_arrays and (loop.outputs or length > _FEW_ARRAYS)):
        return None
    is_plain = loop.free and not (has_arrays or any(isinstance(node, Loop) for node in own))
    reads = (node for node in own if isinstance(node, Index))
    if not (_picks_arrays(loop) or (is_plain and any(map(_looks_up, reads)))):
        return None
    state, rows = loop.firsts, list[Nodes]()
    for k in range(length):
        place = {loop.index: build.after(effects_of(loop.size), build.const(k))}
        step = Substitution(place | dict(zip(loop.state, state, strict=True)))
        state = tuple(map(_after_its_errors, state, map(step, loop.nexts)))
        rows.append(tuple(map(step, loop.outputs)))
    return *state, *arrays.stack_rows(rows, loop.origin)


def _after_its_errors(old: Node, new: Node) -> Node:
    """A fold computes each state, even one that the next step does not use."""
    forced = arrays.size(old) if old.rank else old
    return build.after([forced], new) if forced.may_fail else new


def _has_offsets(node: Node) -> bool:
    """Whether it is a reduction that looks up `Int`s in a table."""
    own = reachable(node.values, node.index.id) if isinstance(node, Reduce) else ()
    return any(isinstance(x, Index) and isinstance(x.array, Table) and x.dtype is INT for x in own)


def written_out(loop: Loop, uses: Uses) -> Nodes | None:
    if isinstance(loop, Fold | While):
        return _steps(loop) or with_scalar_state(loop)
    if isinstance(loop, FlatMap):
        return listed(loop, is_stored=bool(loop.free) and _is_intermediate(loop, uses))
    if test := _choice_of_length(loop):
        return _for_each_answer(loop, test)
    if not (isinstance(loop, Build | Reduce) and (length := _length(loop))):
        return None
    own = [node for node in reachable(loop.values) if loop.index in node.free]
    long = [n for n in own if isinstance(n, Loop) and not _length(n)]
    if length * len(own) > _LARGEST:
        return None
    if _picks_arrays(loop):
        if isinstance(loop, Build) and _has_rows_alike(loop):
            return _stacked(loop, length)
        if isinstance(loop, Reduce) and not any(x.rank for x in loop.values):
            return _total(loop, length)
    if long and not _share_a_pass(loop, long, own):
        return None
    if isinstance(loop, Reduce):
        is_fit = length <= _SHORT or any(map(_looks_up, own))
        is_plain = not any(value.rank for value in loop.values)
        return (
            _total(loop, length) if is_fit and is_plain and not _is_inner_sum(loop, uses) else None
        )
    if length > _SHORT or not loop.free or loop.origin.role is Role.Materialize:
        return None
    if not (_is_intermediate(loop, uses) or any(map(_looks_up, own)) or _skips(loop, own)):
        return None  # a plain row of a map is better joined with the loop around it
    return _stacked(loop, length)


def _has_rows_alike(loop: Build) -> bool:
    is_kept = loop.origin.role is Role.Materialize
    return not is_kept and all(stored_shape(loop, row) is not None for row in loop.values)


def _stacked(loop: Build, length: int) -> Nodes:
    columns = arrays.stack_rows([_values_at(loop, k) for k in range(length)], loop.origin)
    return tuple(build.after(effects_of(loop.size), column) for column in columns)


def _share_a_pass(loop: Build | Reduce, long: list[Loop], own: list[Node]) -> bool:
    """Whether its few elements are reductions of the same data, which can then be one loop."""
    if _length(loop) > _SHORT or any(value.rank for value in loop.values) or len(long) > 1:
        return False
    (inner,) = long
    if not isinstance(inner, Reduce) or loop.index in inner.size.free:
        return False
    loads = {n for n in reachable(inner.values, inner.index.id) if isinstance(n, Index)}
    walking = {load for load in loads if not load.rank and inner.index in load.free}
    return bool(walking) and walking.isdisjoint(own)


def _looks_up(node: Node) -> bool:
    """Whether it would be a constant, or a plain choice, at a known index."""
    match node:
        case Op(primitive, (a, Const())) if primitive.name in ("quot", "eq"):
            return isinstance(a, Param)
        case Op(primitive, (Polynomial(poly), _)) if primitive.name == "rem":
            return len(poly.atoms) == 1 and len(node.free) == 1  # a `roll` by the index
        case Index(array):
            return isinstance(bare(array), Table | ArrayLiteral)
    return False


def _skips(loop: Build, own: list[Node]) -> bool:
    """Whether its elements are not side by side in memory, as those of a small matrix's column."""
    if any(value.rank for value in loop.values):
        return all(isinstance(bare(value), ArrayLiteral) for value in loop.values)
    return any(isinstance(n, Index) and n.rank and loop.index in n.index.free for n in own)


def _is_intermediate(loop: Loop, uses: Uses) -> bool:
    users = (user for array in uses.users[loop] for user in uses.users[array])
    return any(isinstance(user, Index | Select) for user in users)


def _is_inner_sum(loop: Reduce, uses: Uses) -> bool:
    """Whether it is an axis of a longer reduction, which tiling wants whole."""
    results = set(uses.users[loop])
    results |= {user for x in results for user in uses.users[x] if isinstance(user, After)}
    outer = (user for x in results for user in uses.users[x] if isinstance(user, Reduce))
    sums = (user for user in outer if results >= {*user.values})
    return any(not _length(user) or _is_inner_sum(user, uses) for user in sums)


def _values_at(loop: Build | Reduce, k: int) -> Nodes:
    return substitute(loop.values, {loop.index: build.after(effects_of(loop.size), build.const(k))})


def _total(loop: Reduce, length: int) -> Nodes:
    """A long sum of floats is made in a few runs, whose steps need not wait for each other."""
    units = loop.monoid.units
    is_sum = primitives_of(loop.monoid) == [PRIMITIVES["add"]] and units[0].dtype.is_float
    count = min(_SHORT, length // _SHORT) if is_sum and length > _ONE_RUN else 1
    runs = [_run(loop, range(k, length, count), is_sum) for k in range(count)]
    while len(runs) > 1:
        runs = [*runs[2:], combine(loop.monoid, *runs[:2])]
    return tuple(build.after(effects_of(loop.size), total) for total in runs[0])


def _run(loop: Reduce, indices: range, is_sum: bool) -> Nodes:
    """A product goes into a sum with one rounding, as it does in a loop."""
    totals = loop.monoid.units
    for values in (_values_at(loop, k) for k in indices):
        match bare(values[0]):
            case Op(primitive, factors) if is_sum and primitive.name == "mul":
                totals = (
                    build.after(effects_of(values[0]), build.op("mulAdd", *factors, *totals)),
                )
            case _:
                totals = combine(loop.monoid, totals, values)
    return totals
