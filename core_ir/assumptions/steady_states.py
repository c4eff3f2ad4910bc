"""A loop's state is assumed to keep its shape, where nothing but the arguments' sizes says so.

    fold with h[m]: matvec w h         assume m == length w;  fold with h[m]: (matvec w h)[.. m]

The states of all steps then make one rectangle, so the way back needs no table of their shapes,
and its sums over the steps are matrix products. `checks.py` says how this is tried.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace

from ...lang.origin import Origin
from ...lang.signature import Assumption
from ..nodes import (
    Check,
    Fold,
    Loop,
    Mark,
    Node,
    Nodes,
    Param,
    Project,
    While,
    bare,
    effects_of,
    reachable,
)
from ..patching import Patch
from ..rewrite import Bindings, Substitution
from ..simplify import arrays, build
from ..simplify.suffixes import dropped


def with_steady_states(
    roots: Nodes, since: int, is_likely: Callable[[Node], bool] = bool
) -> tuple[Nodes, list[Check]]:
    """The roots, and the checks on which they now rely. Each of their tests `is_likely`."""
    nodes, checks = reachable(roots, since), list[Check]()
    own = {param for node in nodes for param in node.binders}
    loops = {node for node in nodes if _changing(node) and _tests(node, own, is_likely) is not None}

    if not loops:
        return roots, []

    class Steady(Patch):
        def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
            results = super().loop(loop, scope)
            copy = results[0].loop if isinstance(results[0], Project) else None
            if loop not in loops or not isinstance(copy, Fold | While):
                return results
            if (tests := _tests(copy, copy.free - loop.free | own, is_likely)) is None:
                return results
            checks.extend(Check(test, Assumption.SizesFit.failure, ()) for test in tests)
            return dict(enumerate(arrays.results(_steady(copy))))

    return tuple(map(Steady(roots, loops.__contains__, since), roots)), checks


def _changing(loop: Node) -> dict[Param, Param]:
    """The state whose shape may change, and the same in the shape that it starts with."""
    if not (type(loop) is While or (type(loop) is Fold and not loop.monoid)):
        return {}
    pairs = zip(loop.state, loop.firsts, strict=True)
    return {p: Param(p.dtype, tuple(arrays.shape(x))) for p, x in pairs if not all(p.shape)}


def _tests(loop: Node, inner: Set[Param], is_likely: Callable[[Node], bool]) -> list[Node] | None:
    """Under which each step keeps the shapes, if all can be tried ahead."""
    assert isinstance(loop, Fold | While)
    steady, tests = _changing(loop), dict[Node, None]()
    moved = Substitution(steady)
    for param, step in zip(loop.state, loop.nexts, strict=True):
        if param in steady and dropped(step, param):
            return None  # it is meant to shrink
        sizes = (
            zip(steady[param].shape, arrays.shape(moved(step)), strict=True)
            if param in steady
            else ()
        )
        for first, later in sizes:
            assert first
            tests[build.op("eq", bare(first), bare(later))] = None
    tests.pop(build.TRUE, None)
    is_fixed = all(
        test.is_total and test.free.isdisjoint(inner) and is_likely(test) for test in tests
    )
    is_of_sizes = not any(isinstance(node, Mark) for node in reachable((*tests,)))
    return [*tests] if is_fixed and is_of_sizes and build.FALSE not in tests else None


def _steady(loop: Fold | While) -> Loop:
    steady = _changing(loop)
    moved, state = Substitution(steady), tuple(steady.get(p, p) for p in loop.state)
    nexts = tuple(
        _reshaped(moved(step), arrays.shape(new), loop.origin) if new is not old else moved(step)
        for old, new, step in zip(loop.state, state, loop.nexts, strict=True)
    )
    if isinstance(loop, While):
        return replace(loop, state=state, nexts=nexts, condition=moved(loop.condition))
    return replace(loop, state=state, nexts=nexts, outputs=tuple(map(moved, loop.outputs)))


def _reshaped(array: Node, shape: Sequence[Node], origin: Origin) -> Node:
    """In other sizes, which are known to be equal to its own."""
    if [*map(bare, shape)] == [*map(bare, arrays.shape(array))]:
        return array
    size = build.after(effects_of(arrays.size(array)), shape[0])
    return arrays.generate(
        size, lambda i: _reshaped(arrays.index(array, i), shape[1:], origin), origin
    )
