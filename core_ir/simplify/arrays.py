"""The constructors of array nodes, and the sizes of arrays.

The rows that a loop makes may differ in length. So the size of a row is taken from its array only
where it is known not to depend on the row's index, and even then it runs the row's own checks.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce

import numpy as np

from ...lang import numbers
from ...lang.dtypes import BOOL, INT, DType
from ...lang.origin import Origin, calls_to
from ...lang.signature import CFunction, Failure
from ..nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Check,
    Const,
    Counted,
    FlatMap,
    Fold,
    Histogram,
    Index,
    Input,
    Invoke,
    Loop,
    Mark,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Procedure,
    Project,
    Reduce,
    Search,
    Select,
    Size,
    Splice,
    Table,
    Update,
    While,
    bare,
    effects_of,
)
from .build import (
    FALSE,
    TRUE,
    ZERO,
    after,
    both,
    check,
    const,
    nonnegative,
    op,
    positive,
    select,
    share,
)

# A literal this short is indexed by comparisons, so that it needs no memory.
_SHORT_LITERAL = 8
# Literals of named literals grow exponentially, so past this they are made at run time.
_LARGEST_TABLE = 1 << 22


def project(loop: Loop, position: int) -> Project:
    return share(Project, loop, position)


def results(loop: Loop) -> Nodes:
    return tuple(project(loop, k) for k in range(len(loop.kinds)))


def loop_index(size: Node) -> Param:
    return Param(INT, bound=size)


def size_of(index: Param) -> Node:
    assert index.bound
    return index.bound


def generate(size: Node, element: Callable[[Node], Node], origin: Origin) -> Node:
    i = loop_index(size)
    return project(Build(size, i, (element(i),), origin), 0)


def invoke(callee: Procedure | CFunction, operands: Nodes, origin: Origin) -> Nodes:
    """The results of a call. Equal calls are one."""
    return results(share(Invoke, callee, operands, origin, key=(callee, operands)))


def search(size: Node, index: Param, test: Node, origin: Origin) -> Nodes:
    """Whether the test holds at some index, and the first such index or else the size."""
    if test is FALSE:
        return after([size], FALSE), size
    if index not in test.free:
        found = both(positive(size), test)
        return found, select(found, ZERO, size)
    return results(Search(size, index, test, origin))


def empty(dtype: DType, rank: int) -> Node:
    """A placeholder: zero, or an array with no elements."""
    return Table(np.zeros([0] * rank, f"u{dtype.bytes}"), dtype) if rank else const(0, dtype)


def index(array: Node, i: Node) -> Node:
    match array, bare(i):
        case After(effects, inner), _:
            return after(effects, index(inner, i))
        case Table(items) | ArrayLiteral(items), k if len(items) == 1 and not isinstance(k, Const):
            return index(array, after(effects_of(i), ZERO))
        case Table(bits, dtype), Const(k) if 0 <= k < len(bits):
            row = bits[int(k)]
            if row.ndim:
                return after(effects_of(i), Table(row, dtype))
            return after(effects_of(i), const(numbers.from_bits(int(row), dtype), dtype))
        case ArrayLiteral(items), Const(k) if 0 <= k < len(items):
            return after(effects_of(i), items[int(k)])
        case ArrayLiteral(items), _ if len(items) <= _SHORT_LITERAL and array.rank == 1:
            chosen = items[-1]
            for position in reversed(range(len(items) - 1)):
                chosen = select(op("eq", i, const(position)), items[position], chosen)
            return after([*effects_of(i), *items], chosen)
    return share(Index, array, i)


def stack(items: Sequence[Node], origin: Origin) -> Node:
    dtype = items[0].dtype
    scalars = [numbers.to_bits(item.value, dtype) for item in items if isinstance(item, Const)]
    if len(scalars) == len(items):
        return Table(np.array(scalars, f"u{dtype.bytes}"), dtype)
    rows = [item.bits for item in items if isinstance(item, Table)]
    is_small = sum(row.size for row in rows) <= _LARGEST_TABLE
    if len(rows) == len(items) and len({row.shape for row in rows}) == 1 and is_small:
        return Table(np.stack(rows), dtype)
    checks = [c for item in items[1:] for c in same_shape(shape(items[0]), shape(item), origin)]
    return after(checks, ArrayLiteral(tuple(after(checks, item) for item in items), origin))


def stack_rows(rows: Sequence[Nodes], origin: Origin) -> Nodes:
    """An array for each part of the rows."""
    return tuple(stack(column, origin) for column in zip(*rows, strict=True))


def update(array: Node, indices: Nodes, value: Node, origin: Origin) -> Node:
    """update i (update j v (m ! i)) m  =  m with v at (i, j)"""
    match bare(value):
        case Update(row, inner, element) if is_at(row, array, indices):
            deeper = (*indices[:-1], after([*effects_of(value), *effects_of(row)], indices[-1]))
            return update(array, deeper + inner, element, origin)
    checks = same_shape(shape(array)[len(indices) :], shape(value), origin)
    return after(checks, Update(array, indices, after(checks, value), origin))


def splice(array: Node, starts: Nodes, steps: Nodes, block: Node, origin: Origin) -> Node:
    """The block must lie inside the array along the leading axes. The others are checked."""
    depth = len(starts)
    checks = same_shape(shape(array)[depth:], shape(block)[depth:], origin)
    checks = _if(has_parts(block, depth), checks)
    return after(checks, Splice(array, starts, steps, after(checks, block), origin))


def append(array: Node, rows: Node, at_front: bool, origin: Origin) -> Node:
    has_both = both(positive(bare(size(array))), positive(bare(size(rows))))
    checks = _if(has_both, same_shape(shape(array)[1:], shape(rows)[1:], origin))
    return after(checks, Append(after(checks, array), rows, at_front, origin))


def _if(condition: Node, checks: Sequence[Node]) -> list[Node]:
    needed = after(checks, TRUE)
    return [] if needed is TRUE else [select(condition, needed, TRUE)]


def is_at(row: Node, array: Node, indices: Nodes) -> bool:
    for i in reversed(indices):
        part = bare(row)
        if not isinstance(part, Index) or bare(part.index) is not bare(i):
            return False
        row = part.array
    return bare(row) is bare(array)


def ragged(origin: Origin) -> Failure:
    text = "rows of lengths ", " and ", " cannot form one array"
    hint = "a stored array is a rectangle: reduce each row as it is made, or `concat` or `pad` them"
    return Failure("RaggedRows", text, origin.span, hint, calls_to(origin.span, origin.calls))


def same_shape(first: Sequence[Node], other: Sequence[Node], origin: Origin) -> list[Node]:
    """Checks that two rows have one shape. The inner sizes of rows without elements may differ."""
    checks: list[Node] = []
    matters: Node = TRUE
    for a, b in zip(first, other, strict=True):
        checks.append(check(select(matters, op("eq", a, b), TRUE), ragged(origin), a, b))
        matters = select(matters, positive(a), matters)
    return checks


# Sizes

# Stands among the effects of a size for the checks of one row, which only that row can run.
ROW_CHECKS = Check(Input("row", BOOL), Failure("", (), None), ())


def size(array: Node, axis: int = 0) -> Node:
    """Where the rows may differ, the first one's size, and 0 if there is none."""
    if isinstance(array, After):
        return after(array.effects, size(array.value, axis))
    if isinstance(array, Mark):
        return size(array.value, axis)
    if known := known_size(array, axis):
        return known
    if isinstance(array, Select):
        return select(array.condition, size(array.then, axis), size(array.otherwise, axis))
    return _or_zero(has_parts(array, axis), share(Size, array, axis))


def _or_zero(has_rows: Node, size: Node) -> Node:
    """It stays a choice even if there is never a row, so that `rectangles` sees it as one."""
    return share(Select, FALSE, size, ZERO) if has_rows is FALSE else select(has_rows, size, ZERO)


def first_size(array: Node, axis: int) -> Node:
    """`size`, where the array is known to have a part at that depth, or is a loop's state."""
    if isinstance(array, After | Select):
        return size(array, axis)
    return known_size(array, axis) or share(Size, array, axis)


def has_parts(array: Node, depth: int) -> Node:
    """Whether the first `depth` axes all have something on them."""
    return reduce(both, [positive(bare(size(array, axis))) for axis in range(depth)])


def shape(array: Node) -> list[Node]:
    return [size(array, axis) for axis in range(array.rank)]


def known_size(array: Node, axis: int, existing: int = 0) -> Node | None:
    """The size that all the array's parts at depth `axis` share, or None if they may differ.

    The first `existing` axes are known not to be empty, because they are being indexed. Only then
    can the size have `ROW_CHECKS` among its effects.
    """
    if array.sizes is None:
        array.sizes = {}
    if (axis, existing) not in array.sizes:
        array.sizes[axis, existing] = _known_size(array, axis, existing)
    return array.sizes[axis, existing]


def _known_size(array: Node, axis: int, existing: int) -> Node | None:
    match array:
        case After(effects, inner):
            found = known_size(inner, axis, existing)
            return found and after(effects, found)
        case Mark(value=inner):
            return known_size(inner, axis, existing)
        case Input(shape=sizes) | Param(shape=sizes):
            return sizes[axis] or share(Size, array, axis)
        case Table(bits):
            return const(bits.shape[axis])
        case ArrayLiteral(items):
            return size(items[0], axis - 1) if axis else const(len(items))
        case Update(inner) | Splice(inner):
            return known_size(inner, axis, existing) or size(inner, axis)
        case Append(inner, rows):
            if not axis:
                return op("add", size(inner), size(rows))
            return _either(positive(bare(size(inner))), size(inner, axis), size(rows, axis))
        case Index(inner):
            found, length = known_size(inner, axis + 1, existing + 1), share(Size, array, 0)
            if found and not existing:
                checks = (length if e is ROW_CHECKS else e for e in effects_of(found))
                return after(checks, bare(found))
            return found or (None if axis else length)
        case Select(condition, then, otherwise):
            a, b = known_size(then, axis, existing), known_size(otherwise, axis, existing)
            return a and b and _either(condition, a, b)
        case Project(Fold(state=own) | While(state=own) | Reduce(monoid=Monoid(lefts=own)), k) if (
            k < len(own)
        ):
            return own[k].shape[axis] or share(Size, array, axis)
        case Project(Invoke(CFunction() as callee, operands), k):
            return size(operands[callee.written[k - bool(callee.returns)]], axis)
        case Project(Invoke(Procedure(size_of=size_of), operands), k):
            stored, found = share(Size, array, axis), size_of and size_of(operands, k, axis)
            return after([stored], found) if found else stored
        case Project(Histogram(firsts=firsts), k):
            return size(firsts[k], axis)
        case Project(Counted() as loop):
            row, is_spread = yield_of(array)
            if not axis:
                return _count(array, loop) if is_spread or isinstance(loop, FlatMap) else loop.size
            found = row_size(loop, row, axis - 1 + is_spread, existing and existing + is_spread)
            if not found or existing or found.is_total or bare(size(array)) is bare(loop.size):
                return found
            # The loop may run and still make no row, and then the size may be one that fails.
            return select(positive(bare(size(array))), found, if_safe(loop, found))
    raise AssertionError(f"{type(array).__name__} is not an array")


def _either(condition: Node, a: Node, b: Node) -> Node:
    """The size of a branch. Checks are chosen apart from plain sizes, which so stay plain."""
    effects = [*effects_of(a), *effects_of(b)]
    common = [e for e in effects if e is ROW_CHECKS or effects.count(e) > 1]
    own = [[e for e in effects_of(arm) if e not in common] for arm in (a, b)]
    if bare(a) is not bare(b) and not (bare(a).is_total and bare(b).is_total):
        return after(common, select(condition, after(own[0], bare(a)), after(own[1], bare(b))))
    checks = select(condition, after(own[0], TRUE), after(own[1], TRUE))
    either = _unchecked(a, common) if bare(a) is bare(b) else select(condition, bare(a), bare(b))
    return after([*common, *[checks] * checks.may_fail], either)


def yield_of(array: Project) -> tuple[Node, bool]:
    """What one iteration adds to a loop's array, and whether that is a row or a list of them."""
    loop, k = array.loop, array.position
    if isinstance(loop, Fold):
        return loop.outputs[k - len(loop.state)], k in loop.spread
    assert isinstance(loop, Build | FlatMap)
    return loop.values[k], isinstance(loop, FlatMap) and loop.spread


def joined_width(loop: FlatMap) -> Node | None:
    """How many elements each iteration adds, if they all add the same number."""
    return row_size(loop, loop.values[0], 0) if loop.spread and loop.keep is TRUE else None


def _count(array: Node, loop: Counted) -> Node:
    if not isinstance(loop, FlatMap):
        return share(Size, array, 0)
    count, width = project(loop, len(loop.values)), joined_width(loop)
    if width is None:
        return count
    has_checks = any(effect.may_fail for effect in effects_of(size(loop.values[0])))
    return after([count] * has_checks, op("mul", loop.size, width))


def row_size(loop: Counted, row: Node, axis: int, existing: int = 0) -> Node | None:
    """The size of `row` on every iteration of `loop`; 0 if there is none and it could fail."""
    found = known_size(row, axis, max(0, existing - 1))
    if found is None or not bare(found).free.isdisjoint(loop.binders):
        return None
    if existing:
        shared = [effect for effect in effects_of(found) if effect.free.isdisjoint(loop.binders)]
        has_own = any(e.may_fail and e not in shared for e in effects_of(found))
        return after([*shared, *[ROW_CHECKS] * has_own], _unchecked(found, shared))
    if bare(found).is_total:
        return _unchecked(found, [])
    return _or_zero(positive(bare(loop.size)), _unchecked(found, []))


def _unchecked(size: Node, kept: Sequence[Node]) -> Node:
    """A size that has lost some of its checks, which run when the array is made instead."""
    return bare(size) if {*effects_of(size)} <= {*kept} else nonnegative(bare(size))


def if_safe(loop: Counted, size: Node) -> Node:
    """A size of the loop's rows if it cannot fail once the loop has begun, and otherwise 0."""
    if size.is_total:
        return size
    sure: set[Node] = set()
    pending = [loop.size, *([loop.keep] if isinstance(loop, FlatMap) else [])]
    while pending:
        if (node := pending.pop()) not in sure:
            sure.add(node)
            pending += [node.condition] if isinstance(node, Select | Check) else node.operands

    @cache
    def is_safe(node: Node) -> bool:
        is_plain = isinstance(node, Op | Polynomial | Select | Size | Project)
        return node.is_total or node in sure or (is_plain and all(map(is_safe, node.operands)))

    return size if is_safe(size) else ZERO
