"""Finds the lists that are what is left of another one, as a pattern, `tail` or `drop` gives them.

A loop's state that only ever loses its first elements is then a position in the first list:

    while .., with s from xs:               while .., with k from 0:
      .. s[0] ..;  next tail s                .. xs[k] ..;  next k + 1
"""

from dataclasses import replace

from ...lang.dtypes import INT
from ...lang.origin import Origin
from ..nodes import (
    Build,
    Fold,
    Index,
    Node,
    Nodes,
    Op,
    Param,
    Project,
    Select,
    While,
    bare,
    effects_of,
)
from ..rewrite import Substitution, element_at
from . import arrays
from .bounds import poly
from .build import TRUE, ZERO, after, const, from_poly, nonnegative, op, select


def suffix(array: Node, count: Node, origin: Origin) -> Node:
    """The array without so many of its first elements, which it must have."""
    size = nonnegative(op("sub", arrays.size(array), count))
    return arrays.generate(size, lambda j: arrays.index(array, op("add", count, j)), origin)


def dropped(rest: Node, array: Node) -> Node | None:
    """How many of the array's first elements `rest` lacks, after the checks on the way to it."""
    effects = effects_of(rest)
    match bare(rest):
        case same if same is array:
            return after(effects, ZERO)
        case Select(test, then, otherwise):
            a, b = dropped(then, array), dropped(otherwise, array)
            if a and b and bare(a) is bare(b):
                checks = select(test, *(after(effects_of(arm), TRUE) for arm in (a, b)))
                return after([*effects, checks], bare(a))
            return a and b and after(effects, select(test, a, b))
        case Project(Build(size, j, values), position):
            count, effects = (
                from_poly(poly(arrays.size(array)) - poly(size)),
                effects + effects_of(size),
            )
            if _is_element(values[position], array, op("add", j, count), j, effects):
                return after(effects, count)
    return None


def _is_element(item: Node, array: Node, place: Node, j: Param, done: Nodes) -> bool:
    """Whether it is `array[place]`, though a pattern may have taken it off and `:` put it back."""
    if not {*effects_of(item)} <= {*done}:
        return False
    match bare(item):
        case Index(inner, i) if {*effects_of(i)} <= {*done}:
            if inner is array:
                return bare(i) is place
            is_built = isinstance(made := bare(inner), Project) and isinstance(made.loop, Build)
            return is_built and _is_element(element_at(inner, [i]), array, place, j, done)
        case Select(Op(primitive, (a, b)), then, otherwise) if primitive.name == "eq":
            if a.dtype is INT and (k := (poly(j) - poly(a) + poly(b)).value) is not None:
                at_k = Substitution({j: const(k)})
                is_right = _is_element(at_k(then), array, at_k(place), j, done)
                return is_right and _is_element(otherwise, array, place, j, done)
    return False


def with_positions(loop: Node) -> Nodes | None:
    """The results of a loop that walks some lists, from one that carries its places in them."""
    if not (type(loop) is Fold or isinstance(loop, While)):
        return None
    steps = enumerate(zip(loop.state, loop.nexts, strict=True))
    moves = {k: count for k, (p, rest) in steps if p.rank and (count := dropped(rest, p))}
    if not moves:
        return None
    state = [
        Param(INT) if k in moves else Param(p.dtype, p.shape) for k, p in enumerate(loop.state)
    ]
    lists = {k: suffix(loop.firsts[k], state[k], loop.origin) for k in moves}
    own = {p: lists.get(k, state[k]) for k, p in enumerate(loop.state)}
    if isinstance(loop, Fold):
        own[loop.index] = index = arrays.loop_index(loop.size)
    step = Substitution(own)
    firsts = tuple(
        after([arrays.size(x)], ZERO) if k in moves else x for k, x in enumerate(loop.firsts)
    )
    nexts = tuple(
        op("add", state[k], step(moves[k])) if k in moves else step(x)
        for k, x in enumerate(loop.nexts)
    )
    if isinstance(loop, Fold):
        outputs = tuple(map(step, loop.outputs))
        results = arrays.results(
            replace(loop, index=index, state=(*state,), firsts=firsts, nexts=nexts, outputs=outputs)
        )
    else:
        results = arrays.results(While((*state,), firsts, step(loop.condition), nexts, loop.origin))
    return tuple(
        suffix(loop.firsts[k], x, loop.origin) if k in moves else x for k, x in enumerate(results)
    )
