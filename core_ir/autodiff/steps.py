"""Where something runs: inside a list of steps, each of which is a loop's index or a test."""

from collections.abc import Collection, Iterable
from functools import reduce
from itertools import takewhile
from typing import TypeGuard

from ...lang.dtypes import INT
from ...lang.origin import Origin
from ...lang.primitives import PRIMITIVES
from ..nodes import Node, Nodes, Param, Reduce, Select, bare
from ..simplify import arrays, build
from ..simplify.arrays import size_of
from ..simplify.monoids import by_primitives


def is_index(step: Node) -> TypeGuard[Param]:
    return step.dtype is INT


def leading_tests(steps: Nodes) -> Nodes:
    return tuple(takewhile(lambda step: not is_index(step), steps))


def all_of(tests: Iterable[Node]) -> Node:
    return reduce(build.both, [build.TRUE, *tests])


def is_inside(index: Node, size: Node) -> Node:
    return build.op("and", build.op("le", build.ZERO, index), build.op("lt", index, size))


def either(guards: Iterable[Nodes]) -> Nodes:
    """The tests that all hold where those of some guard do."""
    groups: dict[Node, list[Nodes]] = {}
    for guard in guards:
        if not guard:
            return ()
        groups.setdefault(guard[0], []).append(guard[1:])
    options = [(first, *either(rests)) for first, rests in groups.items()]
    if len(options) == 1:
        return options[0]
    if any((build.op("not", first),) in options for first, *rest in options if not rest):
        return ()
    return (reduce(lambda a, b: build.select(a, build.TRUE, b), map(all_of, options)),)


def exists(steps: Nodes, origin: Origin) -> Node:
    """Whether anything inside them runs."""
    holds: Node = build.TRUE
    for step in reversed(steps):
        if not is_index(step):
            holds = build.both(step, holds)
        elif step in holds.free:
            some = by_primitives([PRIMITIVES["or"]], [holds])
            holds = arrays.project(Reduce(size_of(step), step, (holds,), some, origin), 0)
        else:
            holds = build.both(build.positive(bare(size_of(step))), holds)
    return holds


def without(params: Collection[Param], test: Node) -> Node:
    """What a test implies, in those of its parts that do not depend on these variables."""
    if test.free.isdisjoint(params):
        return test
    if not isinstance(test, Select):
        return build.TRUE
    condition, then, otherwise = (without(params, part) for part in test.operands)
    if condition is test.condition:
        return build.select(condition, then, otherwise)
    return build.select(build.both(condition, then), build.TRUE, otherwise)
