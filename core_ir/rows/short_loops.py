"""Short arrays of a known length become their elements, which stay in registers.

    d = build j < 3: q[j] - p[j]              d0 = q[0] - p[0];  d1 = ..;  d2 = ..
    r = reduce j < 3: d[j] * d[j]             r = d0 * d0 + d1 * d1 + d2 * d2

A point or a pixel then needs no memory, and the loop around it can run in vectors. The same goes
for a loop's state, and for a sum over a small window that looks up its weights or its offsets.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from math import prod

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
    Project,
    Reduce,
    Select,
    Table,
    While,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..queries import stored_shape
from ..rewrite import Replace, Substitution, combine, substitute
from ..simplify import arrays, build
from ..simplify.known_lists import MOST_LISTED, listed
from ..simplify.monoids import primitives_of
from .columns import column_of

_SHORT = 4
_FEW_ARRAYS, _ONE_RUN = 8, 9
_SMALL_WINDOW = 25
_SHORT_STATE = 16
_LARGEST = 1200  # nodes, once written out
_MOST_ROUNDS = 8


def unroll_short_loops(function: Function) -> Function:
    """One round may show the next a literal to take apart."""
    for _ in range(_MOST_ROUNDS):
        if not any(map(_length, reachable(function.roots))):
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
    """Of a loop or of a state, if it is known and may be short enough."""
    length = 0
    if isinstance(node, Counted):
        length = int(constant(node.size) or 0)
    elif isinstance(node, Param) and 0 < node.rank <= 2:
        length = prod(_shape(node))
    is_listed = isinstance(node, FlatMap) or (length > _SMALL_WINDOW and _has_offsets(node))
    return length if 0 < length <= (MOST_LISTED if is_listed else _SMALL_WINDOW) else 0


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
        state = tuple(map(step, loop.nexts))
        rows.append(tuple(map(step, loop.outputs)))
    return *state, *(arrays.stack(column, loop.origin) for column in zip(*rows, strict=True))


def _has_offsets(node: Node) -> bool:
    """Whether it is a reduction that looks up `Int`s in a table."""
    own = reachable(node.values, node.index.id) if isinstance(node, Reduce) else ()
    return any(isinstance(x, Index) and isinstance(x.array, Table) and x.dtype is INT for x in own)


def written_out(loop: Loop, uses: Uses) -> Nodes | None:
    if isinstance(loop, Fold | While):
        return _steps(loop) or _with_scalar_state(loop)
    if isinstance(loop, FlatMap):
        return listed(loop, is_stored=bool(loop.free) and _is_intermediate(loop, uses))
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
    rows = [_values_at(loop, k) for k in range(length)]
    columns = (arrays.stack(column, loop.origin) for column in zip(*rows, strict=True))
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


def _is_made_anew(array: Node) -> bool:
    """A branch may also give the old state, or a row of another array."""
    match bare(array):
        case Select(_, a, b):
            return all(isinstance(bare(x), Param | Index) or _is_made_anew(x) for x in (a, b))
        case ArrayLiteral() | Project(Build()):
            return True
    return False


def _elements(array: Node, shape: Sequence[int]) -> Nodes:
    """In row-major order."""
    if not shape:
        return (array,)
    if isinstance(choice := bare(array), Select):
        arms = _elements(choice.then, shape), _elements(choice.otherwise, shape)
        chosen = map(partial(build.select, choice.condition), *arms)
        return tuple(build.after(effects_of(array), item) for item in chosen)
    rows = (column_of(array, [build.const(k)]) for k in range(shape[0]))
    return tuple(item for row in rows for item in _elements(row, shape[1:]))


def _shape(param: Param) -> list[int]:
    return [int((size and constant(size)) or 0) for size in param.shape]


def _has_even_rows(array: Node, state: Param) -> bool:
    """A state's width is only that of its first row."""
    if state.rank == 1:
        return True
    if isinstance(choice := bare(array), Select):
        return _has_even_rows(choice.then, state) and _has_even_rows(choice.otherwise, state)
    height, width = _shape(state)
    rows = (column_of(array, [build.const(k)]) for k in range(height))
    return all(constant(arrays.size(row)) == width for row in rows)


def _with_scalar_state(loop: Fold | While) -> Nodes | None:
    if isinstance(loop, Fold) and loop.monoid:
        return None
    short = {
        p
        for p, first, step in zip(loop.state, loop.firsts, loop.nexts, strict=True)
        if 0 < _length(p) <= _SHORT_STATE and _is_made_anew(step)
        if _has_even_rows(first, p) and _has_even_rows(step, p)
    }
    size = sum(not node.free.isdisjoint(loop.binders) for node in reachable(loop.nexts))
    if not short or size * max(map(_length, short)) > _LARGEST * _SHORT:
        return None

    def parts(param: Param, value: Node) -> Nodes:
        return _elements(value, _shape(param) if param in short else ())

    def stacked(shape: Sequence[int], items: Iterator[Node]) -> Node:
        if not shape:
            return next(items)
        return arrays.stack([stacked(shape[1:], items) for _ in range(shape[0])], loop.origin)

    def whole(param: Param, items: Iterator[Node]) -> Node:
        return stacked(_shape(param) if param in short else (), items)

    state = [
        q
        for p in loop.state
        for q in ([Param(p.dtype) for _ in range(_length(p))] if p in short else [p])
    ]
    given = iter(state)
    moved = Substitution({p: whole(p, given) for p in loop.state})
    firsts = tuple(chain(*map(parts, loop.state, loop.firsts)))
    nexts = tuple(map(moved, chain(*map(parts, loop.state, loop.nexts))))
    new: Loop
    if isinstance(loop, While):
        new = While(tuple(state), firsts, moved(loop.condition), nexts, loop.origin)
    else:
        outputs = tuple(map(moved, loop.outputs))
        spread = frozenset(k + len(state) - len(loop.state) for k in loop.spread)
        new = Fold(loop.size, loop.index, tuple(state), firsts, nexts, outputs, loop.origin, spread)
    results: Iterator[Node] = iter(arrays.results(new))
    return *[whole(param, results) for param in loop.state], *results
