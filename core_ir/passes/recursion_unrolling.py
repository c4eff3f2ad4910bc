"""A small procedure on numbers takes in its callees' bodies, and so mostly its own.

    f n = if n < 2 then 1 else f (n - 1) * f (n - 2)          with both calls written out

Few calls are then left to reach a base case, and those that turn out equal are made once.
"""

from ...lang import remarks
from ..nodes import Function, Invoke, Node, Procedure, reachable
from ..procedures import Inlining

# The most nodes after each round. Merged calls are lazy, and a long chain of those is slow in LLVM.
_LIMITS = (250,) * 4 + (150,) * 8


def unroll_recursion(function: Function) -> Function:
    for limit in _LIMITS if function.procedure else ():
        nodes = reachable(function.results)
        calls = {node: size for node in nodes if (size := _size_if_inlined(node))}
        if not calls or len(nodes) + sum(calls.values()) > limit:
            break
        for call in (node for node in calls if isinstance(node, Invoke)):
            remarks.applied(call.origin, "the body of the function is written out in its place")
        function = Inlining(calls).function(function)
    return function


def _size_if_inlined(call: Node) -> int:
    if not (isinstance(call, Invoke) and isinstance(call.callee, Procedure)):
        return 0
    nodes = reachable(call.callee.results) if call.callee.is_recursive else []
    return 0 if any(node.rank for node in (*nodes, *call.operands)) else len(nodes)
