"""What a fold must store so that its steps can be taken backwards.

As a rule that is its state, from which the way back computes the rest again. An array that is
updated in place would cost its whole size at each step, so what is read of it is stored instead.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from heapq import heappop, heappush

from ...lang.origin import Origin
from ..aliases import changed_by, forebears
from ..nodes import (
    After,
    Build,
    Check,
    Counted,
    FlatMap,
    Fold,
    Histogram,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Select,
    bare,
    effects_of,
)
from ..simplify import arrays, build
from .contributions import where_needed
from .failures import Risk
from .steps import either, without
from .tapes import blank_unless


def updated_in_place(loop: Fold) -> list[Param]:
    def is_change(node: Node) -> bool:
        if isinstance(node, Project) and isinstance(inner := node.loop, Fold):
            return any(
                p in updated_in_place(inner) for p in inner.state[node.position : node.position + 1]
            )
        return bool(changed_by(node))

    histories = zip(loop.state, map(forebears, loop.nexts), strict=True)
    return [param for param, nodes in histories if param in nodes and any(map(is_change, nodes))]


class Residuals:
    """For the `roots` of a step backwards, whose own state is `adjoints`.

    The fold stores each of `rows`. Its key in them, or in `inner`, then stands for a load.
    """

    def __init__(
        self,
        loop: Fold,
        roots: Nodes,
        adjoints: Collection[Param],
        risk: Callable[[Node], Risk],
        origin: Origin,
    ) -> None:
        self.changing, self.late, self.origin = set(updated_in_place(loop)), set(adjoints), origin
        self.risk = risk
        self.inner: dict[Node, Node] = {}
        self.collected: set[Node] = set()
        found, _ = self._walk(dict.fromkeys(roots, ()), ())
        self.rows = {node: self._row(node, guard, loop) for node, guard in found.items()}
        self.rows |= {param: param for param in loop.state if param not in self.changing}

    def _row(self, node: Node, guard: Nodes, loop: Counted) -> Node:
        """A guard lacks the tests that only the way back knows, so an index goes unchecked."""
        own = bare(node)
        checks = (x for x in effects_of(node) if isinstance(x, Check))
        on_it = {x for x in checks if any(bare(value) is own for value in x.values[:1])}
        row = build.after((x for x in effects_of(node) if x not in on_it), own) if on_it else node
        return blank_unless(guard, row, loop.binders, self.origin)

    def _walk(
        self, roots: Mapping[Node, Nodes], binders: Collection[Param]
    ) -> tuple[dict[Node, Nodes], dict[Node, Nodes]]:
        """What to store of one loop's body, and what that needs from outside, with their guards."""
        guards: dict[Node, list[Nodes]] = defaultdict(list)
        heap: list[tuple[int, Node]] = []

        def need(node: Node, guard: Nodes) -> None:
            if not node.free.isdisjoint(self.changing):
                if node not in guards:
                    heappush(heap, (-node.id, node))
                early = (without(self.late, test) for test in guard)
                guards[node].append(tuple(test for test in early if test is not build.TRUE))

        for root, guard in roots.items():
            need(root, guard)
        stored: dict[Node, Nodes] = {}
        outside: dict[Node, Nodes] = {}
        while heap:
            _, node = heappop(heap)
            guard = either(guards[node])
            if binders and node.free.isdisjoint(binders):
                outside[node] = guard
            elif self._is_stored(node):
                stored[node] = guard
            elif isinstance(node, Select):
                need(node.condition, guard)
                need(node.then, (*guard, node.condition))
                need(node.otherwise, (*guard, build.op("not", node.condition)))
            elif isinstance(node, Check):
                need(node.condition, guard)
                for value in node.values:
                    need(value, (*guard, build.op("not", node.condition)))
            else:
                for operand in node.operands:
                    need(operand, guard)
                for other, own in self._inside(node).items() if isinstance(node, Counted) else ():
                    need(other, guard + own)
        return stored, outside

    def _is_stored(self, node: Node) -> bool:
        """Arrays are taken apart where they can be, since zeros need only their sizes."""
        is_built = isinstance(node, Project) and isinstance(node.loop, Build)
        is_open = isinstance(node, Loop) or (
            node.rank and (is_built or isinstance(node, Select | After))
        )
        return node in self.collected or (node.free.isdisjoint(self.late) and not is_open)

    def _inside(self, loop: Counted) -> dict[Node, Nodes]:
        self.late.update(param for param in loop.binders if param is not loop.index)
        tests = (loop.keep,) if isinstance(loop, FlatMap | Histogram) else ()
        body = {node: () if node in tests else tests for node in loop.body}
        stored, outside = self._walk(body, loop.binders)
        needs = {
            node: where_needed((loop.index, *guard), self.risk(node), self.origin)
            for node, guard in outside.items()
        }
        for node, guard in stored.items():
            row = self._row(node, guard, loop)
            array = arrays.project(Build(loop.size, loop.index, (row,), self.origin), 0)
            self.inner[node], needs[array] = arrays.index(array, loop.index), ()
            self.collected.add(array)
        return needs
