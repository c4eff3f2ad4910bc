"""Lambda lifting: a graph on some parameters becomes a procedure that depends on nothing else.

What it takes from around its definition becomes further parameters. A call needs all its operands,
and Core is lazy, so care is taken that no operand fails where the body would not have needed it:

- A few checks and loads are done again inside.
- A loop from outside is run before the call only if it cannot fail. If it would, the body runs
  it again when it comes to need the value.
- An argument is left out if the body's first tests show that it is not needed.
"""

from collections.abc import Mapping, Sequence
from functools import cache, reduce

from ....lang.origin import Scope
from ...nodes import (
    After,
    ArrayLiteral,
    Change,
    Const,
    Custom,
    Invoke,
    Loop,
    Mark,
    Node,
    Nodes,
    Param,
    Procedure,
    Project,
    Proxy,
    Select,
    Table,
    bare,
    reachable,
)
from ...passes.speculation import WholeSpeculation
from ...rewrite import Bindings, Rewrite, Substitution, substitute
from ...simplify import arrays, loops
from ...simplify.build import FALSE, TRUE, select


def lift(
    procedure: Procedure, token: Param, results: Nodes, scope: Scope, first: Nodes
) -> tuple[Nodes, "Laziness"]:
    """Completes a procedure whose body was made in `scope`, and gives its further operands.

    Until now its own calls have had `token` in their place. `first` are the arguments of its only
    call from outside, if it has just one.
    """
    own = procedure.parameters
    fixed = _never_changed(procedure, token, results, first) if first else {}
    laziness = Laziness(own, _Arguments(procedure, token, fixed, None).all_of(results))
    capture = _Capture(scope)
    inner = Bindings({param: param for param in (*own, token)}, Bindings({}))
    results = capture.all(_Arguments(procedure, token, fixed, laziness).all_of(results), inner)
    procedure.parameters += tuple(capture.found.values())
    procedure.results = _Expansion(token, [*capture.found.values()], {procedure}).all_of(results)
    return tuple(capture.found), laziness


class Laziness:
    """For each parameter, a test that cannot fail, and that holds wherever it is needed."""

    def __init__(self, parameters: Sequence[Param], results: Nodes) -> None:
        self.parameters, self.results = parameters, results

    def _test(self, param: Param) -> Node:
        @cache
        def needs(node: Node) -> Node:
            match node:
                case _ if param not in node.free:
                    return FALSE
                case After(effects, value) if not any(param in e.free for e in effects):
                    return needs(value)
                case Select(test, a, b) if test.is_total and param not in test.free:
                    return select(test, needs(a), needs(b))
            return TRUE

        return reduce(lambda a, b: select(a, TRUE, b), map(needs, self.results))

    def operands(self, arguments: Nodes) -> Nodes:
        given = dict(zip(self.parameters, arguments, strict=True))

        def operand(param: Param, x: Node) -> Node:
            if x.is_total:
                return x
            return select(substitute([self._test(param)], given)[0], x, _blank(x))

        return tuple(map(operand, self.parameters, arguments))


def _blank(like: Node) -> Node:
    return arrays.empty(like.dtype, like.rank)


def _never_changed(
    procedure: Procedure, token: Param, results: Nodes, first: Nodes
) -> dict[Param, Node]:
    """The arguments that may fail, and that each call only passes on."""
    calls = [n for n in reachable(results) if isinstance(n, Invoke) and token in n.operands]
    return {
        param: x
        for k, (param, x) in enumerate(zip(procedure.parameters, first, strict=True))
        if x.may_fail and all(c.callee is procedure and bare(c.operands[k]) is param for c in calls)
    }


class _Changing(Substitution):
    def all_of(self, nodes: Nodes) -> Nodes:
        return tuple(map(self, nodes))


class _Arguments(_Changing):
    """The `fixed` arguments are taken from outside, and the others only where they are needed."""

    def __init__(
        self,
        procedure: Procedure,
        token: Param,
        fixed: Mapping[Param, Node],
        laziness: Laziness | None,
    ) -> None:
        super().__init__({token: token, **fixed})
        self.procedure, self.fixed, self.laziness = procedure, fixed, laziness

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not (isinstance(loop, Invoke) and loop.callee is self.procedure):
            return super().loop(loop, scope)
        pairs = zip(self.procedure.parameters, loop.operands, strict=False)
        given = tuple(_blank(x) if p in self.fixed else self(x, scope) for p, x in pairs)
        given = self.laziness.operands(given) if self.laziness else given
        return dict(enumerate(arrays.invoke(loop.callee, given + loop.operands[-1:], loop.origin)))


class _Capture(Rewrite):
    """`found` has a parameter for each node from outside."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.found = scope, dict[Node, Param]()
        self.speculation = WholeSpeculation()

    def _parameter(self, node: Node) -> Node:
        if isinstance(node, Const | Table):
            return node
        return self.found.setdefault(node, loops.state_for(node))

    def _is_outside(self, node: Node) -> bool:
        made = node.loop if isinstance(node, Project) else node
        if not isinstance(made, Loop | Change | ArrayLiteral):
            return isinstance(made, Proxy) or (isinstance(made, Mark) and not made.may_fail)
        scope: Scope | None = made.origin.scope
        while scope and scope is not self.scope:
            scope = scope.parent
        return not scope

    def visit(self, node: Node, scope: Bindings) -> Node:
        if isinstance(node, Custom) and (scope.parent or node.may_fail):
            tangent = self(node.tangent, Bindings({step: step for step in node.steps}, scope))
            return Custom(
                self(node.value, scope), self.all(node.inputs, scope), node.steps, tangent
            )
        if scope.parent or not (node.is_total or self._is_outside(node)):
            return super().visit(node, scope)
        if not node.may_fail or isinstance(node, Proxy):
            return self._parameter(node)
        is_safe = self.speculation.attempt(node).is_safe
        if is_safe is TRUE:
            return self._parameter(node)
        value = self._parameter(select(is_safe, node, _blank(node)))
        return select(self._parameter(is_safe), value, super().visit(node, scope))


class _Expansion(_Changing):
    """Puts the captured values in the token's place, also in the procedures that it goes to."""

    def __init__(self, token: Param, values: Sequence[Param], done: set[Procedure]) -> None:
        super().__init__({token: token})
        self.token, self.values, self.done = token, values, done

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        if not (isinstance(loop, Invoke) and self.token in loop.operands):
            return super().loop(loop, scope)
        callee, k = loop.callee, loop.operands.index(self.token)
        if isinstance(callee, Procedure) and callee not in self.done:
            self.done.add(callee)
            old, own = callee.parameters, tuple(map(loops.state_for, self.values))
            callee.parameters = (*old[:k], *own, *old[k + 1 :])
            callee.results = _Expansion(old[k], own, self.done).all_of(callee.results)
        given = self.all(loop.operands, scope)
        operands = (*given[:k], *self.values, *given[k + 1 :])
        return dict(enumerate(arrays.invoke(callee, operands, loop.origin)))
