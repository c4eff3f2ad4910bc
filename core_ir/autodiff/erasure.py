"""Takes the marks away, and writes out the products in which a zero wins.

In a contraction that test would cost as much as the product. So the plain sum comes first, and only
if it is NaN the careful one.
"""

from collections.abc import Callable, Mapping

from ...lang.dtypes import DType
from ...lang.primitives import PRIMITIVES
from ..nodes import (
    Call,
    Const,
    Loop,
    Mark,
    Node,
    Nodes,
    Op,
    Project,
    Proxy,
    Reduce,
    Select,
    bare,
    reachable,
)
from ..patching import Patch
from ..rewrite import Bindings, Rewrite
from ..simplify import build
from ..simplify.monoids import primitives_of
from .slopes import is_scaling, written_out


def without_proxies(roots: Nodes, since: int) -> Nodes:
    """For a derivative inside another, which needs the other marks."""

    class Strip(Patch):
        def visit(self, node: Node, scope: Bindings) -> Node:
            is_own = isinstance(node, Proxy) and node.id >= since
            return self(node.operands[0], scope) if is_own else super().visit(node, scope)

    return tuple(map(Strip(roots, lambda node: isinstance(node, Proxy), since), roots))


def without_marks(roots: Nodes, since: int, convert: Callable[[Node, DType], Node]) -> Nodes:
    """`convert` writes out the conversions of `Half` and `BFloat16`."""

    class Strip(Patch):
        def visit(self, node: Node, scope: Bindings) -> Node:
            if isinstance(node, Mark):
                return self(node.value, scope)
            if _is_narrow_conversion(node):
                return convert(self(node.operands[0], scope), node.dtype)
            return super().visit(node, scope)

    # Equal nodes are shared, so a conversion may be as old as an earlier derivative.
    strip = Strip(roots, lambda node: isinstance(node, Mark) or _is_narrow_conversion(node), 0)
    plain = tuple(map(strip, roots))
    return tuple(map(_Products(plain, is_scaling, since), plain))


def _is_narrow_conversion(node: Node) -> bool:
    is_conversion = isinstance(node, Op) and node.primitive.name == "convert"
    return is_conversion and any(x.dtype.is_narrow_float for x in (node, *node.operands))


class _Products(Patch):
    def __init__(self, roots: Nodes, is_changed: Callable[[Node], bool], since: int) -> None:
        super().__init__(roots, is_changed, since)
        self.inner_sums: set[Node] = set()

    def visit(self, node: Node, scope: Bindings) -> Node:
        if isinstance(node, Call) and is_scaling(node):
            change, slope = self.all(node.operands, scope)
            return written_out(node, change, slope)
        return super().visit(node, scope)

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        sums, term = _nest(loop)
        is_outermost = loop not in self.inner_sums
        self.inner_sums.update(sums[1:])
        careful = super().loop(loop, scope)
        if not (sums and is_outermost and is_scaling(term) and _is_contraction(term, sums)):
            return careful
        plain = _Plain(self, term).loop(loop, scope)[0]
        return {0: build.select(build.op("eq", plain, plain), plain, build.rarely(careful[0]))}


class _Plain(Rewrite):
    """A second copy of a nest of sums, which shares all else with the first."""

    def __init__(self, products: _Products, term: Node) -> None:
        self.products, self.term = products, term
        self.own: Bindings | None = None

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        self.own = self.own or scope
        return super().loop(loop, scope)

    def __call__(self, node: Node, scope: Bindings) -> Node:
        home, inner = scope.home(node), scope
        while inner is not home and inner is not self.own and inner.parent:
            inner = inner.parent
        return self.products(node, scope) if inner is self.own else super().__call__(node, scope)

    def visit(self, node: Node, scope: Bindings) -> Node:
        if node is self.term:
            return build.op("mul", *self.all(node.operands, scope))
        return self.products.visit(node, scope) if is_scaling(node) else super().visit(node, scope)


def _nest(loop: Loop) -> tuple[list[Reduce], Node]:
    """Sums of sums, and their term."""
    sums: list[Reduce] = []
    term: Node = loop
    while True:
        match bare(term):
            case Project(Reduce() as inner) | (Reduce() as inner) if primitives_of(
                inner.monoid
            ) == [PRIMITIVES["add"]]:
                sums.append(inner)
                term = inner.values[0]
            case Select(_, a, Const(0)) | Select(_, Const(0), a):
                term = a
            case other:
                return sums, other


def _is_contraction(term: Node, sums: list[Reduce]) -> bool:
    """Whether each factor is light, and serves several terms."""
    a, b = map(bare, term.operands)
    own = (x for x in reachable((a, b), sums[-1].index.id) if sums[-1].index in x.free)
    are_light = not any(
        isinstance(x, Loop) or (isinstance(x, Call) and not is_scaling(x)) for x in own
    )
    return are_light and sums[-1].index in term.free and bool(a.free - b.free and b.free - a.free)
