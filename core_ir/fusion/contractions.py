"""Keeps a contraction out of a consumer that would break its loop nest.

A matrix product is fast only as a rectangle of loops, which can be tiled. `flatten`, `reshape`,
`pad`, `++` and pooling would put a division, a guard or a loop between them. Storing the product
costs little beside its arithmetic, so it is stored if such a consumer reads all of it anyway. A
reduction need not store it: that takes on the product's two loops.

    reduce i < m * n: p[i / n][i % n]        becomes        reduce q < m: reduce r < n: p[q][r]

A convolution is tiled only where it is stored, so no reduction takes on its loops.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from math import prod
from weakref import WeakKeyDictionary

from ...lang import remarks
from ...lang.dtypes import INT
from ...lang.origin import Role
from ...lang.poly import Poly
from ..nodes import (
    Build,
    Counted,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Reduce,
    as_element,
    bare,
    by_id,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Replace, Substitution
from ..simplify import arrays, build
from ..simplify.bounds import at_most, poly
from .uses import Uses

_SHALLOW = 8  # a reduction that is known to be shorter is not tiled
_found = WeakKeyDictionary[Node, bool]()  # every round of fusion asks again


def is_kept_whole(producer: Build, uses: Uses) -> bool:
    if producer.origin.demand:
        return False
    return _is_broken(producer, uses) and _contracts(producer, uses, is_contraction)


def is_reduced_convolution(producer: Build, uses: Uses) -> bool:
    if producer.origin.demand:
        return False
    return _is_reduced(producer, uses) and _contracts(producer, uses, _is_convolution)


def is_operand(row: Node, uses: Uses) -> bool:
    """Whether it is one of many rows, and each meets all the rows of some other array."""
    around = uses.enclosing(row.free)
    for read in uses.readers([row]).indexes if row.free and row.rank == 1 else ():
        others = uses.enclosing(read.free) - around - {uses.owner.get(i) for i in read.free}
        sizes = (constant(x.size) or _SHALLOW for x in others if isinstance(x, Counted))
        if any(size >= _SHALLOW for size in sizes):
            return True
    return False


def _is_broken(producer: Build, uses: Uses) -> bool:
    """One row of a product may have a guard, which tiling deals with."""
    array = arrays.project(producer, 0)
    around, shape = uses.enclosing(producer.free), arrays.shape(array)
    reads = uses.readers_of(producer).indexes
    is_broken = any(_is_flattened(shape, bare(read.index), around) for read in reads)
    if producer.origin.is_derived:  # a derivative uses all of what it makes
        positions = (_dividend(bare(read.index)) for read in reads)
        is_broken |= any(position and _lengths(position, around) for position in positions)
    for size in shape if array.rank > 1 else ():
        is_broken |= any(_is_surrounded(size, read.index, around) for read in reads)
        reads = uses.readers(reads).indexes
    return is_broken


def _is_reduced(producer: Build, uses: Uses) -> bool:
    """Whether it has three axes or more, is read along each, and fewer are made of them."""
    array, reads = arrays.project(producer, 0), uses.readers_of(producer).indexes
    if array.rank < 3:
        return False
    is_reduced = False
    for size in arrays.shape(array):
        if reads and all(read.index.free <= producer.free for read in reads):
            return False
        for read in reads:
            loop = uses.owner.get(index) if isinstance(index := bare(read.index), Param) else None
            is_less = isinstance(loop, Build) and _rank_made(loop, producer, uses) < array.rank
            is_whole = isinstance(loop, Counted) and poly(loop.size) == poly(size)
            is_reduced |= is_whole and (is_less or isinstance(loop, Reduce))
        reads = uses.readers(reads).indexes
    # The laws fuse a `map` into the reduction after it, and all that it has taken in.
    after = uses.consumer(producer)
    return is_reduced or (
        isinstance(after, Build) and after.origin.role is Role.Map and _is_reduced(after, uses)
    )


def _rank_made(reader: Build, producer: Build, uses: Uses) -> int:
    """Of the whole nest that the reader is in, without the loops that the producer is in too."""
    around = uses.enclosing(reader.free) - uses.enclosing(producer.free)
    return len(around) + 1 + max(x.rank for x in reader.values)


def _is_convolution(node: Node) -> bool:
    """Whether it is a contraction whose terms are sums themselves, as those over a window are."""
    return is_contraction(node) and len(_depths(node)) > 1


def _depths(reduction: Node) -> list[Reduce]:
    """The reduction itself, and those in its terms that follow all the loops that it does."""
    return [n for n in _within(reduction) if isinstance(n, Reduce) and reduction.free <= n.free]


def _within(node: Node) -> list[Node]:
    """What it is made of, without the nodes that are older than all the loops that it follows."""
    return reachable((node,), min((param.id for param in node.free), default=0))


def is_contraction(node: Node) -> bool:
    """Whether it is a reduction with two operands, each the same along a loop of the other's."""
    if isinstance(node, Reduce) and node not in _found:
        _found[node] = _has_two_operands(node)
    return isinstance(node, Reduce) and _found[node]


def _has_two_operands(node: Reduce) -> bool:
    if prod(constant(depth.size) or _SHALLOW for depth in _depths(node)) < _SHALLOW:
        return False
    loads = (n for n in _within(node) if isinstance(n, Index) and not n.rank)
    loops = {load.free & node.free for load in loads if not load.free <= node.free}
    return any(a - b and b - a for a, b in combinations(loops, 2))


def has_product(loop: Counted) -> bool:
    inside = reachable(loop.body, loop.index.id)
    return any(loop.index in node.free and is_contraction(node) for node in inside)


def row_operands(contraction: Node) -> set[tuple[Node, int]]:
    """The arrays, with their axes, that it goes along alike for every column."""
    column, own = max(contraction.free, key=by_id), contraction.binders[0]
    loads = (x for x in reachable(contraction.body, own.id) if isinstance(x, Index) and not x.rank)
    places = (as_element(x) for x in loads if column not in x.free)
    return {(array, k) for array, place in places for k, i in enumerate(place) if own in i.free}


def _contracts(producer: Build, uses: Uses, is_kind: Callable[[Node], bool]) -> bool:
    """Whether it has a contraction, or will once it has taken in its own producers."""
    inside = [x for x in reachable(producer.values, producer.index.id) if producer.index in x.free]
    if any(map(is_kind, inside)):
        return True
    read = (bare(x.array) for x in inside if isinstance(x, Index))
    for node in {array.loop for array in read if isinstance(array, Project)}:
        if isinstance(node, Build) and producer.index not in node.free:
            readers = uses.readers_of(node)
            is_own = readers.only_index and producer in uses.enclosing(readers.only_index.free)
            is_own = is_own and node.origin.role is not Role.Materialize
            if is_own and _contracts(node, uses, is_kind) and not _is_broken(node, uses):
                return True
    return False


def _lengths(index: Node, around: Collection[Loop]) -> list[Node]:
    """Of the loops that an index follows, apart from those `around` the array itself."""
    fixed = {param for loop in around for param in loop.binders}
    params = (x for x in poly(index).atoms if isinstance(x, Param) and x not in fixed)
    return [param.bound for param in params if param.bound]


def _is_surrounded(size: Node, index: Node, around: Collection[Loop]) -> bool:
    """Whether an axis is a part of a longer one, is shifted along one as long, or has windows."""
    match _lengths(index, around):
        case [length]:
            is_shifted = not at_most(build.ZERO, index) and len(poly(index).atoms) == 1
            return (is_shifted or poly(length) != poly(size)) and at_most(size, length)
        case [_, _]:
            return True
    return False


def _dividend(index: Node) -> Node | None:
    match index:
        case Op(primitive, (x, _)) if primitive.name == "quot":
            return _dividend(x) or x
    return None


def _is_flattened(shape: list[Node], index: Node, around: Collection[Loop]) -> bool:
    """Whether the index comes from a position among all its elements, and visits them all."""
    if not (position := _dividend(index)):
        return False
    bounds = _lengths(position, around)
    checks = (n for bound in bounds for n in reachable(effects_of(bound)))
    equals = (n.operands for n in checks if isinstance(n, Op) and n.primitive.name == "eq")
    counts = {
        _product(bounds),
        *(poly(side) for sides in equals for side in sides if side.dtype is INT),
    }
    return _product(shape) in counts


def _product(sizes: list[Node]) -> Poly[Node]:
    return prod(map(_expanded, sizes), start=Poly[Node].constant(1))


def _expanded(size: Node) -> Poly[Node]:
    """A product of sizes that might overflow is no polynomial, but it counts the same elements."""
    match bare(size):
        case Op(primitive, factors) if primitive.name == "mul":
            return _product([*factors])
    return poly(size)


def nest_reductions(function: Function) -> Function:
    """It comes after fusion, and fusion comes again after it."""
    nodes = reachable(function.roots)
    if not any(map(is_contraction, nodes)):
        return function
    uses, found = Uses(function), dict[Loop, Mapping[int, Node]]()
    for producer in uses.loops:
        if isinstance(producer, Build) and is_kept_whole(producer, uses):
            if producer.values[0].rank > 1 and _contracts(producer, uses, _is_convolution):
                continue
            position = _dividend(uses.readers_of(producer).only_index or producer)
            loop = uses.owner.get(position) if isinstance(position, Param) else None
            if isinstance(loop, Reduce) and not any(value.rank for value in loop.values):
                shape = [*map(bare, arrays.shape(arrays.project(producer, 0)))]
                if poly(loop.size) == _product(shape):
                    remarks.applied(loop.origin, "it takes on the loops of the product in it")
                    found[loop] = dict(enumerate(_nested(loop, shape)))
    return Replace(found).function(function) if found else function


def _nested(loop: Reduce, shape: list[Node]) -> Nodes:
    sizes = [build.after(effects_of(loop.size), shape[0]), *shape[1:]]
    indices = [*map(arrays.loop_index, sizes)]
    positions: list[Node] = [indices[0]]
    for size, index in zip(shape[1:], indices[1:], strict=True):
        positions.append(build.op("add", build.op("mul", positions[-1], size), index))
    moved = Substitution({loop.index: positions[-1]})
    moved.scope.copies.update(zip(_quotients(loop.index, shape), positions[-2::-1], strict=True))
    values = tuple(map(moved, loop.values))
    for size, index in zip(sizes[::-1], indices[::-1], strict=True):
        values = arrays.results(replace(loop, size=size, index=index, values=values))
    return values


def _quotients(position: Node, shape: list[Node]) -> Iterator[Node]:
    for size in shape[:0:-1]:
        yield (position := build.op("quot", position, size))
