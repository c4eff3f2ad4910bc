"""A call of a recursive function from outside its group.

At first every call inside the group is taken for a jump, which `tail_calls.py` makes a loop of. If
the result of one turns out to be needed, that one becomes a real call, and it tries again.
The function is then a procedure, with the loop of its remaining jumps inside it.

    ack m n = .. ack (m - 1) (ack m (n - 1))

    procedure ack m n:  while .., with (m, n): next (m - 1, call ack m (n - 1))

A procedure is made for each member of the group that is called, at each type and for each set of
functions among its arguments.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from ....lang.diagnostics import compile_error
from ....lang.dtypes import INT
from ....lang.origin import Scope
from ....lang.source import Span
from ...nodes import Node, Nodes, Param, Procedure
from ...simplify import arrays, loops
from ...simplify.rectangles import with_inner_sizes
from ..base import combinators
from ..base.context import CallSite
from ..base.shaping import outline
from ..base.values import (
    Closure,
    Lazy,
    NotATailCall,
    Product,
    Text,
    Value,
    contents,
    force,
    leaves,
    refill,
)
from .lifting import Laziness, lift
from .structural import as_fold_from_the_end
from .tail_calls import TailCalls

_MOST_VERSIONS = 4  # of one member, each called from the one before

# From a member, and what stands for a mention of any member inside it, to its function.
Mentions = Callable[[Hashable, CallSite], Value]
Body = Callable[[Hashable, Mentions], Value]


@dataclass
class _Callee:
    """`more` are the operands after its arguments. Until it is complete, those are one token."""

    procedure: Procedure
    more: Nodes
    laziness: Laziness | None = None
    inner: dict[Hashable, "_Callee"] = field(default_factory=dict)  # what is complete inside it


class Recursion:
    """`real` has the places in the group where a call is known not to be a jump."""

    def __init__(self, body: Body, real: set[Span]) -> None:
        self.body, self.real = body, real
        self.depths: set[int] = set()
        self.open: dict[tuple[Hashable, Hashable], _Callee] = {}

    def enter(self, member: Hashable, site: CallSite, arguments: Sequence[Lazy]) -> Value:
        evaluator = site.evaluator
        while True:
            try:
                with evaluator.within(evaluator.scope, evaluator.demand):
                    return (self._call if self.real else self._loop)(member, site, arguments)
            except NotATailCall as needed:
                if needed.depth not in self.depths or needed.span in self.real:
                    raise
                self.real.add(needed.span)
                self.open.clear()

    def _loop(self, member: Hashable, site: CallSite, arguments: Sequence[Lazy]) -> Value:
        def mention(other: Hashable, where: CallSite) -> Value:
            if where.span not in self.real:
                return loop.jump(other, len(where.arguments), where.span)
            return Closure(len(where.arguments), lambda given: self._call(other, where, given))

        loop = TailCalls(site, lambda key: self.body(key, mention), may_defer=not self.real)
        self.depths.add(loop.depth)
        return loop.enter(member, arguments)

    def _call(self, member: Hashable, site: CallSite, arguments: Sequence[Lazy]) -> Value:
        given, origin = Product(tuple(map(force, arguments))), site.origin()
        data = tuple(with_inner_sizes(x, origin) for x in _data(given, site.span))
        key, like = (member, _form(given)), combinators.placeholder(site, site.result, lambda x: x)
        complete = (outer.inner[key] for outer in self.open.values() if key in outer.inner)
        callee = self.open.get(key) or next(complete, None) or self._define(key, site, given, like)
        if not isinstance(callee, _Callee):
            return refill(like, callee)
        data = callee.laziness.operands(data) if callee.laziness else data
        return refill(like, arrays.invoke(callee.procedure, data + callee.more, origin))

    def _define(
        self, key: tuple[Hashable, Hashable], site: CallSite, given: Product, like: Value
    ) -> _Callee | Nodes:
        """Or the results of the call, if a fold can give them."""
        evaluator, span, token = site.evaluator, site.span, Param(INT)
        if sum(member == key[0] for member, _ in self.open) >= _MOST_VERSIONS:
            message = "this call passes a new function at each level of the recursion"
            hint = "pass on the same function, and the data that changes beside it"
            raise compile_error("Unsupported", message, span, hint)
        data, kinds = _data(given, span), [(x.dtype, x.rank) for x in leaves(like, span)]
        parameters = tuple(map(loops.state_for, data))
        procedure = Procedure(site.mention.name, span, False, True, kinds, parameters)
        self.open[key] = _Callee(procedure, (token,))
        scope = Scope(evaluator.scope, rules=evaluator.scope.rules)
        with evaluator.within(scope, evaluator.demand):
            arguments = refill(given, parameters)
            assert isinstance(arguments, Product)
            value = self._loop(key[0], site, arguments.fields)
            results = tuple(with_inner_sizes(x, site.origin()) for x in leaves(value, span))
        del self.open[key]
        if not self.open and (
            folded := as_fold_from_the_end(site, procedure, token, results, data)
        ):
            return folded
        callee = _Callee(
            procedure, *lift(procedure, token, results, scope, () if self.open else data)
        )
        if self.open:
            next(reversed(self.open.values())).inner[key] = callee
        return callee


def _data(value: Value, span: Span) -> tuple[Node, ...]:
    if isinstance(value, Product):
        return tuple(node for part in value.fields for node in _data(part, span))
    return () if isinstance(value, Closure | Text) else contents(value, span)


def _form(value: Value) -> Hashable:
    """Equal for arguments that differ only in their data."""
    if isinstance(value, Product):
        return tuple(map(_form, value.fields))
    return value if isinstance(value, Closure | Text) else repr(outline(value))
