"""Sizes of the arguments that the preconditions have found equal become one node, or a number.

    require m == n;  build j < n: if j == m - 1 ..          becomes          if j == m - 1 for j < m

Then a test of an edge is known to be one, and loops over either size can merge.
"""

from dataclasses import replace

from ..facts import is_equality
from ..nodes import Check, Const, Function, Input, Node
from ..rewrite import transplanted


def with_equal_sizes_merged(function: Function) -> Function:
    """It changes the shapes of the function's inputs, which no other graph may share."""
    parts = [part for argument in function.arguments for part in argument.parts]
    sizes = [*dict.fromkeys(n for part in parts for n in part.shape if isinstance(n, Input))]
    same: dict[Node, Node] = {size: size for size in sizes}
    for test in (check.condition for check in function.preconditions if isinstance(check, Check)):
        sides = [same.get(side, side) for side in test.operands] if is_equality(test) else []
        own = sorted((side for side in sides if side in sizes), key=sizes.index)
        numbers = [side for side in sides if isinstance(side, Const) and side.value > 0]
        if own and len(own + numbers) == 2:
            first, later = numbers + own
            if isinstance(first, Input) and isinstance(later, Input):
                first.axes |= later.axes
            same = {size: first if kept is later else kept for size, kept in same.items()}
    if all(size is kept for size, kept in same.items()):
        return function
    for part in parts:
        part.shape, part.sizes = transplanted(part.shape, same), None
    return replace(function, results=transplanted(function.results, same))
