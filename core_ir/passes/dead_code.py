"""Drops the results and the state of loops that nothing needs.

Other dead nodes are never reached in the first place.
"""

from collections import defaultdict
from collections.abc import Sequence

from ..nodes import (
    Build,
    FlatMap,
    Fold,
    Function,
    Histogram,
    Invoke,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Reduce,
    Scan,
    Search,
    While,
    reachable,
)
from ..rewrite import Repair


def eliminate_dead_results(function: Function) -> Function:
    live = _live_results(function.roots)
    shrunk = [loop for loop, positions in live.items() if len(positions) < len(loop.kinds)]
    return _Eliminate(function.roots, shrunk, live).function(function) if shrunk else function


class _Eliminate(Repair):
    def __init__(self, roots: Nodes, shrunk: Sequence[Node], live: dict[Loop, set[int]]) -> None:
        super().__init__(reachable(roots), shrunk)
        self.positions = live

    def live(self, loop: Loop) -> list[int]:
        return sorted(self.positions.get(loop) or super().live(loop))


def _live_results(roots: Nodes) -> dict[Loop, set[int]]:
    live: dict[Loop, set[int]] = defaultdict(set)
    carried: dict[Param, tuple[Loop, int]] = {}
    seen: set[Node] = set()
    pending = list(roots)

    def need(loop: Loop, k: int) -> None:
        live[loop].add(k)
        state: list[tuple[Param, ...]] = []
        match loop:
            case Build():
                pending.extend([loop.size, loop.values[k]])
            case FlatMap():
                live[loop].add(len(loop.values))  # the length, which is no value's result
                pending.extend([loop.size, loop.keep, *loop.values[k : k + 1]])
                if loop.spread:  # the length of spread rows comes from the first of them
                    live[loop].add(0)
                    pending.append(loop.values[0])
            case Search():
                live[loop] |= {0, 1}  # neither costs anything beside the other
                pending.extend([loop.size, loop.test])
            case Invoke():
                live[loop].update(range(len(loop.kinds)))
                pending.extend(loop.operands)
            case Reduce():
                pending.extend([loop.size, loop.values[k]])
            case Histogram():
                pending.extend(
                    [loop.size, loop.keep, *loop.indices, loop.values[k], loop.firsts[k]]
                )
            case Fold():
                state = [loop.state]
                pending.extend([loop.size, (loop.nexts + loop.outputs)[k], *loop.firsts[k : k + 1]])
                if isinstance(loop, Scan):
                    state.append(loop.nexts)
                    pending.extend(loop.values[k : k + 1])
            case While():
                state = [loop.state]
                pending.extend([loop.condition, loop.nexts[k], loop.firsts[k]])
        if isinstance(loop, Reduce | Histogram | Fold) and (monoid := loop.monoid):
            state += [monoid.lefts, monoid.rights]
            pending.extend(monoid.units[k : k + 1] + monoid.combined[k : k + 1])
        if len(live[loop]) == 1:
            carried.update({p: (loop, j) for params in state for j, p in enumerate(params)})

    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Project):
            need(node.loop, node.position)
        elif isinstance(node, Param) and node in carried:
            need(*carried[node])
        else:
            pending += node.operands
    return live
