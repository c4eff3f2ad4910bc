"""Core's one traversal: a copy through the simplifying constructors.

A `Rewrite` copies each node once for each binding of the `Param`s that the node depends on, so
sharing survives. Passes subclass it and override `visit`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..lang.poly import Poly
from .nodes import (
    After,
    Append,
    ArrayLiteral,
    Build,
    Call,
    Check,
    Const,
    Custom,
    FlatMap,
    Fold,
    ForeignCall,
    Function,
    Histogram,
    Index,
    Invoke,
    Loop,
    Monoid,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Proxy,
    Reduce,
    Regular,
    Scan,
    Search,
    Select,
    Size,
    Splice,
    Stop,
    Update,
    While,
    bare,
    by_id,
)
from .simplify import arrays, build
from .simplify.rectangles import shapes_agree
from .simplify.singletons import as_filter


class Bindings:
    """Values for the binders of one loop, and the copies of the nodes that depend on them."""

    def __init__(self, values: Mapping[Param, Node], parent: Bindings | None = None) -> None:
        self.values, self.parent = values, parent
        self.copies: dict[Node, Node] = dict(values.items())
        self.loops: dict[Loop, Mapping[int, Node]] = {}
        self.children: dict[tuple[Param, Node], Bindings] = {}

    def home(self, node: Node) -> Bindings:
        """The innermost bindings that the node depends on."""
        scope = self
        while scope.parent and node.free.isdisjoint(scope.values):
            scope = scope.parent
        return scope

    def at(self, index: Param, value: Node) -> Bindings:
        """One iteration of a loop. Asking twice gives the same copies."""
        if (index, value) not in self.children:
            self.children[index, value] = Bindings({index: value}, self)
        return self.children[index, value]


class Rewrite:
    def function(self, function: Function) -> Function:
        return replace(function, results=self.all(function.results, Bindings({})))

    def __call__(self, node: Node, scope: Bindings) -> Node:
        scope = scope.home(node)
        found = scope.copies.get(node)
        if found is None:
            found = scope.copies[node] = self.visit(node, scope)
        return found

    def all(self, nodes: Sequence[Node], scope: Bindings) -> Nodes:
        return tuple([self(node, scope) for node in nodes])

    def visit(self, node: Node, scope: Bindings) -> Node:
        match node:
            case Op(primitive, operands, dtype):
                return build.op(primitive.name, *self.all(operands, scope), to=dtype)
            case Polynomial(poly):
                return evaluate(poly, {atom: self(atom, scope) for atom in node.operands})
            case Call(routine, operands):
                return build.call(routine, *self.all(operands, scope))
            case ForeignCall(symbol, operands, dtype):
                return ForeignCall(symbol, self.all(operands, scope), dtype)
            case Select():
                return build.select(*self.all(node.operands, scope))
            case Check(condition, failure, values):
                return build.check(self(condition, scope), failure, *self.all(values, scope))
            case After(effects, value):
                return build.after(self.all(effects, scope), self(value, scope))
            case Regular(array, axis, origin):
                return build.after([shapes_agree(self(array, scope), axis, origin)], build.ZERO)
            case Size(array, axis):
                return arrays.first_size(self(array, scope), axis)
            case Index(array, index):
                return arrays.index(self(array, scope), self(index, scope))
            case ArrayLiteral(items, origin):
                return ArrayLiteral(self.all(items, scope), origin)
            case Update(array, indices, value, origin):
                target, place = self(array, scope), self.all(indices, scope)
                return Update(target, place, self(value, scope), origin)
            case Splice(array, starts, steps, value, origin):
                starts, steps = self.all(starts, scope), self.all(steps, scope)
                return Splice(self(array, scope), starts, steps, self(value, scope), origin)
            case Append(array, value, at_front, origin):
                return Append(self(array, scope), self(value, scope), at_front, origin)
            case Stop(value):
                return Stop(self(value, scope))
            case Custom(value, inputs, steps, tangent):
                inputs = self.all(inputs, scope)
                return Custom(self(value, scope), inputs, steps, self(tangent, scope))
            case Proxy(value, likes):
                return Proxy(self(value, scope), self.all(likes, scope))
            case Project(loop, position):
                if loop not in scope.loops:
                    scope.loops[loop] = self.loop(loop, scope)
                return scope.loops[loop][position]
        return node

    def live(self, loop: Loop) -> list[int]:
        """The positions of the results to keep."""
        return list(range(len(loop.kinds)))

    def keeps_binders(self, scope: Bindings) -> bool:
        """Whether the copy of a loop in this scope may have the loop's own variables."""
        return False

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        """The copies of a loop's results, by their old positions."""
        if isinstance(loop, Invoke):
            operands = self.all(loop.operands, scope)
            return dict(enumerate(arrays.invoke(loop.callee, operands, loop.origin)))
        live = self.live(loop)
        values: dict[Param, Node] = {}
        inner = Bindings(values, scope)

        def bind(old: Param, new: Param) -> Param:
            if self.keeps_binders(scope) and (old.bound, old.shape) == (new.bound, new.shape):
                return old
            values[old] = inner.copies[old] = new
            return new

        def copy(nodes: Sequence[Node], where: Bindings, start: int = 0) -> Nodes:
            return tuple([self(n, where) for k, n in enumerate(nodes, start) if k in live])

        def carry(state: Sequence[Param], firsts: Nodes, nexts: Nodes = ()) -> tuple[Param, ...]:
            steps = dict(zip(state, nexts, strict=False))
            kept = zip((param for k, param in enumerate(state) if k in live), firsts, strict=True)
            return tuple(bind(p, state_like(p, first, steps.get(p))) for p, first in kept)

        def operator(old: Monoid) -> Monoid:
            units = copy(old.units, scope)
            likes = units or tuple(old.lefts[k] for k in live)
            sides = carry(old.lefts, likes), carry(old.rights, likes)
            return Monoid(units, *sides, copy(old.combined, inner), old.commutes)

        new: Loop
        if isinstance(loop, While):
            firsts = copy(loop.firsts, scope)
            state = carry(loop.state, firsts, loop.nexts)
            condition, nexts = self(loop.condition, inner), copy(loop.nexts, inner)
            new = While(state, firsts, condition, nexts, loop.origin)
            return dict(zip(live, arrays.results(new), strict=True))
        assert isinstance(loop, Build | FlatMap | Search | Reduce | Histogram | Fold)
        size = self(loop.size, scope)
        index = bind(loop.index, arrays.loop_index(size))
        match loop:
            case Build(values=elements):
                elements, anchors = copy(elements, inner), self.all(loop.anchors, scope)
                new = replace(loop, size=size, index=index, values=elements, anchors=anchors)
            case FlatMap(keep=keep, values=elements, spread=spread, origin=origin):
                new = FlatMap(size, index, self(keep, inner), copy(elements, inner), spread, origin)
                new = as_filter(new)
            case Search(test=test, origin=origin):
                return dict(enumerate(arrays.search(size, index, self(test, inner), origin)))
            case Reduce(values=elements, monoid=monoid, origin=origin):
                monoid = operator(monoid)
                new = Reduce(size, index, copy(elements, inner), monoid, origin)
            case Histogram(keep=keep, values=elements, monoid=monoid, origin=origin):
                firsts, place = copy(loop.firsts, scope), self.all(loop.indices, inner)
                keep, elements = self(keep, inner), copy(elements, inner)
                new = Histogram(
                    size, index, keep, place, elements, firsts, operator(monoid), origin
                )
            case Fold(outputs=outputs, origin=origin):
                firsts = copy(loop.firsts, scope)
                state = carry(loop.state, firsts, loop.nexts)
                totals = carry(loop.nexts, firsts) if isinstance(loop, Scan) else ()
                nexts, outputs = copy(loop.nexts, inner), copy(outputs, inner, len(loop.state))
                joined = frozenset(new_k for new_k, k in enumerate(live) if k in loop.spread)
                head = size, index, state, firsts
                if not (totals and isinstance(loop, Scan)):
                    own = operator(loop.monoid) if loop.monoid and state else None
                    new = Fold(*head, nexts, outputs, origin, joined, own)
                elif outputs:
                    monoid, elements = operator(loop.monoid), copy(loop.values, inner)
                    new = Scan(
                        *head, totals, outputs, origin, joined, monoid=monoid, values=elements
                    )
                else:  # only the last total is wanted
                    monoid = operator(loop.monoid)
                    new = Reduce(size, index, copy(loop.values, inner), monoid, origin)
                    return dict(
                        zip(live, combine(monoid, firsts, arrays.results(new)), strict=True)
                    )
        return dict(zip(live, arrays.results(new), strict=True))


def state_like(param: Param, first: Node, step: Node | None = None) -> Param:
    """A new state variable that starts at `first`, and keeps the sizes that `param` keeps.

    It keeps its length too, if that has turned out to be the constant that every `step` gives.
    """
    sizes = [fixed and arrays.size(first, axis) for axis, fixed in enumerate(param.shape)]
    if step and param.rank and not sizes[0]:
        length = bare(arrays.size(step))
        sizes[0] = (
            length if isinstance(length, Const) and length is bare(arrays.size(first)) else None
        )
    return Param(param.dtype, tuple(sizes))


def evaluate(poly: Poly[Node], values: Mapping[Node, Node]) -> Node:
    if found := build.with_atoms(poly, values):
        return found
    total: Node = build.ZERO
    for k, factors in poly.sorted_terms(by_id):
        term: Node = build.const(k)
        for factor in factors:
            term = build.op("mul", term, values[factor])
        total = build.op("add", total, term)
    return total


class Repair(Rewrite):
    """Copies only what leads to a `changed` node. `nodes` is the graph, each after its operands.

    A loop that is copied once keeps its variables, so most of its body can stay too.
    """

    def __init__(self, nodes: Sequence[Node], changed: Collection[Node]) -> None:
        self.stale = stale = set(changed)
        for node in nodes:
            if not (stale.isdisjoint(node.operands) and stale.isdisjoint(node.body)):
                stale.add(node)

    def keeps_binders(self, scope: Bindings) -> bool:
        return not scope.parent

    def __call__(self, node: Node, scope: Bindings) -> Node:
        scope = scope.home(node)
        return super().__call__(node, scope) if scope.parent or node in self.stale else node


class Substitution(Rewrite):
    """Replaces `Param`s. What does not depend on them is not copied."""

    def __init__(self, values: Mapping[Param, Node]) -> None:
        self.scope = Bindings(values, Bindings({}))

    def __call__(self, node: Node, scope: Bindings | None = None) -> Node:
        scope = (scope or self.scope).home(node)
        return super().__call__(node, scope) if scope.parent else node


def substitute(nodes: Sequence[Node], values: Mapping[Param, Node]) -> Nodes:
    return tuple(map(Substitution(values), nodes))


def transplanted(nodes: Sequence[Node], others: Mapping[Node, Node]) -> Nodes:
    """Copies, in which some nodes under them are `others`, which stay as they are."""
    scope = Bindings({})
    scope.copies.update(others)
    return Rewrite().all(nodes, scope)


def rebuilt(node: Node, operands: Mapping[Node, Node]) -> Node:
    """The node, which is no loop's result, on other operands."""
    scope = Bindings({})
    scope.copies.update(operands)
    return Rewrite().visit(node, scope)


def combine(monoid: Monoid, lefts: Sequence[Node], rights: Sequence[Node]) -> Nodes:
    """The monoid's operator, applied."""
    sides = zip(monoid.lefts + monoid.rights, [*lefts, *rights], strict=True)
    return substitute(monoid.combined, dict(sides))


def element_at(row: Node, place: Sequence[Node], index: Param | None = None) -> Node:
    """One element of a row, without the others where the row is built.

    With `index`, only what is built anew for each value of it is taken apart.
    """
    match row:
        case _ if not place:
            return row
        case After(effects, inner):
            return build.after(effects, element_at(inner, place, index))
        case Project(Build() as loop, position) if index is None or index in loop.free:
            (item,) = substitute([loop.values[position]], {loop.index: place[0]})
            return element_at(item, place[1:], index)
    return element_at(arrays.index(row, place[0]), place[1:], index)


class Replace(Rewrite):
    """Puts other nodes in the place of some nodes, or of some loops' results."""

    def __init__(
        self,
        replaced: Mapping[Loop, Mapping[int, Node]] | None = None,
        nodes: Mapping[Node, Node] | None = None,
    ) -> None:
        self.replaced, self.nodes = replaced or {}, nodes or {}

    def visit(self, node: Node, scope: Bindings) -> Node:
        if isinstance(node, Project) and node.loop in self.replaced:
            return self(self.replaced[node.loop][node.position], scope)
        return self(self.nodes[node], scope) if node in self.nodes else super().visit(node, scope)
