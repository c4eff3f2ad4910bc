"""What is known at a place in a graph, and so what may run there without being needed."""

from collections.abc import Iterator

from ..lang.dtypes import INT
from .nodes import (
    Build,
    Check,
    ForeignCall,
    Function,
    Index,
    Loop,
    Node,
    Op,
    Param,
    Reduce,
    Regular,
    Select,
    bare,
    effects_of,
)
from .simplify import arrays, build
from .simplify.bounds import at_most, difference, is_nonnegative, poly


class Facts:
    """What the loops around a node have checked before it runs."""

    def __init__(self, function: Function, node: Node) -> None:
        effects = [*function.preconditions, *_effects_around(node)]
        self.holds = {x.condition for x in effects if isinstance(x, Check)}
        self.done = {*effects}
        self.equals = [x.operands for x in self.holds if is_equality(x)]

    def are_equal(self, a: Node, b: Node) -> bool:
        known = {bare(a)}
        while more := {x for pair in self.equals if known & {*pair} for x in pair} - known:
            known |= more
        return bare(b) in known

    def is_safe(self, loop: Loop, is_guarded: bool) -> bool:
        """Whether it cannot fail, and needs no guard to keep its loads in range."""
        seen, pending = set[Node](self.done), list[Node]([loop])
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                if not (self._is_safe(node) or (_is_affine(node) and not is_guarded)):
                    return False
                pending += node.operands + node.body
        return True

    def _is_safe(self, node: Node) -> bool:
        match node:
            case Check(condition):
                return condition in self.holds or (
                    is_equality(condition) and self.are_equal(*condition.operands)
                )
            case Index(array, index) if index.free:
                own, size = bare(index), arrays.size(array)
                if isinstance(own, Param) and own.bound and self.are_equal(own.bound, size):
                    return True
                return at_most(build.ZERO, own) and is_nonnegative(difference(size, own) - 1)
            case Loop():
                return isinstance(node, Build | Reduce)
        return not isinstance(node, ForeignCall | Regular)


def _is_affine(load: Node) -> bool:
    return isinstance(load, Index) and all(
        (isinstance(x, Param) and x.bound) or not x.free for x in poly(load.index).atoms
    )


def _effects_around(node: Node) -> Iterator[Node]:
    for param in node.free:
        if param.bound:
            yield from effects_of(param.bound)


def is_equality(test: Node) -> bool:
    return isinstance(test, Op) and test.primitive.name == "eq" and test.operands[0].dtype is INT


def is_on_data(choice: Select) -> bool:
    test = choice.condition
    return bool(test.free) and not test.is_total
