"""Pieces for the passes that regroup a Core loop: by columns, in a tree, or in chunks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

from ...lang.origin import Origin, Role
from ..fusion.producer_consumer import Absorbed
from ..nodes import After, Build, Counted, Loop, Node, Nodes, Param, Project, Reduce
from ..rewrite import substitute
from ..simplify import arrays, build


def reduces_rows(node: Node) -> TypeGuard[Reduce]:
    return isinstance(node, Reduce) and any(value.rank for value in node.values)


def partial_origin(loop: Loop, absorbed: Absorbed) -> Origin:
    """For the loops that take this one's place. The laws count their arrays as scratch."""
    origin = replace(loop.origin, role=Role.Partial)
    absorbed[origin] = {loop.origin: None}
    return origin


def combine(loop: Reduce, lefts: Sequence[Node], rights: Sequence[Node]) -> Nodes:
    """The loop's operator, applied."""
    sides = zip(loop.lefts + loop.rights, [*lefts, *rights], strict=True)
    return substitute(loop.combined, dict(sides))


def iterations_from(loop: Counted, start: Node, most: Node) -> Node:
    """How many a chunk has: fewer than `most` at the loop's end, and none past it."""
    return build.nonnegative(build.op("min", most, build.op("sub", loop.size, start)))


def chunk_of(loop: Reduce, start: Node, most: Node, origin: Origin) -> Nodes:
    """The reduction of at most `most` of the loop's values, from `start` on."""
    count = iterations_from(loop, start, most)
    i = arrays.loop_index(count)
    values = substitute(loop.values, {loop.index: build.op("add", start, i)})
    return arrays.results(replace(loop, size=count, index=i, values=values, origin=origin))


def element(row: Node, place: Sequence[Node], index: Param | None = None) -> Node:
    """One element of a row, without the others where the row is built.

    With `index`, only what is built anew for each value of it is taken apart.
    """
    match row:
        case _ if not place:
            return row
        case After(effects, inner):
            return build.after(effects, element(inner, place, index))
        case Project(Build() as loop, position) if index is None or index in loop.free:
            (item,) = substitute([loop.values[position]], {loop.index: place[0]})
            return element(item, place[1:], index)
    return element(arrays.index(row, place[0]), place[1:], index)
