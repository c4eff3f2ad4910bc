"""A sum over a triangle becomes one over its square, under a test, before the way back is made.

    for i < n: sum j < i: f a[i] a[j]        for i < n: sum j < n: if j < i then f a[i] a[j] else 0

The two loops can then change places, so the adjoint of `a[j]` is a sum and not a list of all pairs.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..nodes import (
    Build,
    Const,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Project,
    Reduce,
    bare,
    effects_of,
    reachable,
)
from ..patching import Exchange, Patch
from ..rewrite import Bindings, element_at, substitute
from ..simplify import arrays, build
from ..simplify.bounds import is_exact, poly


def with_squares(variables: Sequence[Node], results: Nodes, active: Collection[Node]) -> Nodes:
    since = variables[0].id
    loops = {x.loop for x in active if isinstance(x, Project) and _square(x.loop, since)}

    class Squares(Patch):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            copies = super().loop(loop, scope)
            if loop in loops and isinstance(copy := bare(copies[0]), Project):
                return dict(enumerate(_over_all(copy.loop, since)))
            return copies

    return tuple(map(Squares(results, loops.__contains__, since), results))


def _square(loop: Loop, since: int) -> tuple[Node, Node] | None:
    """The greatest size of a reduction that grows or shrinks by one with each iteration of a loop
    around it, and its start among those. One that shrinks, as `[i + 1 .. n]` does, starts later.
    """
    if not isinstance(loop, Reduce) or any(value.rank for value in loop.values):
        return None
    match size := bare(loop.size):
        case Op(primitive, (inner, Const(0))) if primitive.name == "max":
            size = inner
    outer = [param for param in size.free if param.id > since]
    if not (len(outer) == 1 and size.is_total and is_exact(poly(size))):
        return None
    (i,), line = outer, poly(size).linear_in(outer[0])
    if not (i.bound and line and line[0].value in (1, -1)) or any(
        i in x.free for x in line[1].atoms
    ):
        return None
    count = bare(i.bound)
    if not count.is_total or any(param.id > since for param in count.free):
        return None
    # Within two of the outer loop's length, so that the square is at most twice the triangle.
    most = line[1] + (poly(count) - 1) * (line[0].value == 1)
    gap = (poly(count) - most).value
    if gap is None or abs(gap) > 2:
        return None
    return build.nonnegative(build.from_poly(most)), build.ZERO if line[0].value == 1 else i


def _over_all(loop: Loop, since: int) -> Nodes:
    if not (isinstance(loop, Reduce) and (square := _square(loop, since))):
        return arrays.results(loop)
    size, start = square
    own = build.op("sub", j := arrays.loop_index(size), start)
    is_inside = build.op("and", build.op("le", build.ZERO, own), build.op("lt", own, loop.size))
    arms = zip(
        substitute(_with_maps_inside(loop), {loop.index: own}), loop.monoid.units, strict=True
    )
    values = tuple(build.select(is_inside, *two) for two in arms)
    totals = arrays.results(replace(loop, size=size, index=j, values=values))
    return tuple(build.after(effects_of(loop.size), total) for total in totals)


def _with_maps_inside(loop: Reduce) -> Nodes:
    """Its values, without the arrays of its own length that it reads in step."""

    def is_in_step(read: Index) -> bool:
        made = read.array.loop if isinstance(read.array, Project) else None
        is_beside = isinstance(made, Build) and bare(made.size) is bare(loop.size)
        return is_beside and bare(read.index) is loop.index

    values = loop.values
    while reads := [x for x in reachable(values) if isinstance(x, Index) and is_in_step(x)]:
        inside = (build.after(effects_of(x.index), element_at(x.array, [x.index])) for x in reads)
        values = tuple(
            map(Exchange({}, dict(zip(reads, inside, strict=True)), [loop.index]), values)
        )
    return values
