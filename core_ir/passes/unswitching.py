"""A map whose rows all take the same one of two methods becomes a map for each method.

    build i: if n <= 24 then f i else g i        if n <= 24 then (build i: f i) else (build i: g i)

Each then gets the loops that suit it: the rows of one may run in the lanes of a vector, though the
other's could not. A first call also compiles only the one that it takes.
"""

from ...lang import remarks
from ..methods import is_choice_of_method
from ..nodes import Build, Function, Node, Reduce, Select, bare, by_id, reachable
from ..rewrite import Replace, transplanted
from ..simplify import arrays
from ..simplify.build import FALSE, TRUE, select

_MOST_SPLITS = 4


def unswitch_maps(function: Function) -> Function:
    for _ in range(_MOST_SPLITS):
        nodes = list(reachable(function.roots))
        loops = sorted((n for n in nodes if isinstance(n, Build | Reduce)), key=by_id, reverse=True)
        choices = sorted((n for n in nodes if isinstance(n, Select)), key=by_id, reverse=True)
        found = (  # outer ones first
            (loop, bare(choice.condition))
            for choice in choices
            if choice.free and not bare(choice.condition).free
            for loop in loops
            if loop.index in choice.free and is_choice_of_method(choice, loop.index)
        )
        if not (split := next(found, None)):
            break
        function = Replace({split[0]: _versions(*split)}).function(function)
    return function


def _versions(loop: Build | Reduce, test: Node) -> dict[int, Node]:
    remarks.applied(loop.origin, "it has a version for each method that its rows may take")
    outside = {node: node for node in reachable(loop.operands) if node.free <= loop.free}
    arms = (transplanted(arrays.results(loop), outside | {test: known}) for known in (TRUE, FALSE))
    return {k: select(test, *pair) for k, pair in enumerate(zip(*arms, strict=True))}
