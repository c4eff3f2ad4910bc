"""A loop's state of a few numbers, in a vector or a matrix, becomes those numbers.

fold with s[2]: [s[1], s[0] + s[1]]        becomes        fold with a, b: b, a + b
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from math import prod

from ..nodes import (
    ArrayLiteral,
    Build,
    Fold,
    Index,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Select,
    While,
    bare,
    constant,
    effects_of,
    reachable,
)
from ..rewrite import Substitution
from ..simplify import arrays, build
from .columns import column_of

_MOST_NUMBERS = 16
_LARGEST = 4800  # nodes, once written out


def is_short_state(node: Node) -> bool:
    return isinstance(node, Param) and 0 < node.rank <= 2 and 0 < _count(node) <= _MOST_NUMBERS


def _count(state: Param) -> int:
    return prod(_shape(state))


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


def with_scalar_state(loop: Fold | While) -> Nodes | None:
    if isinstance(loop, Fold) and loop.monoid:
        return None
    short = {
        p
        for p, first, step in zip(loop.state, loop.firsts, loop.nexts, strict=True)
        if is_short_state(p) and _is_made_anew(step)
        if _has_even_rows(first, p) and _has_even_rows(step, p)
    }
    size = sum(not node.free.isdisjoint(loop.binders) for node in reachable(loop.nexts))
    if not short or size * max(map(_count, short)) > _LARGEST:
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
        for q in ([Param(p.dtype) for _ in range(_count(p))] if p in short else [p])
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
