"""The derivative of a call is a call of another procedure, which is made from the first one's body.

There is one for each mode, and each set of parameters that depend on the variables. A procedure
that is self-adjoint is its own derivative in both modes, and the library may write out a way back.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ...lang.dtypes import DType
from ...lang.origin import Origin
from ..nodes import Invoke, Node, Nodes, Param, Procedure, Proxy
from ..rewrite import substitute
from ..simplify import loops
from ..simplify.rectangles import with_inner_sizes
from .activity import refuse_what_has_no_derivative
from .erasure import without_proxies
from .preparation import prepared
from .slopes import change_type


class Trace(NamedTuple):
    """A procedure's body, ready to be differentiated. `seeds` are the new parameters."""

    variables: list[Node]
    seeds: Nodes
    results: Nodes
    active: set[Node]
    since: int


def changing(call: Invoke, active: Collection[Node]) -> tuple[int, ...]:
    return tuple(k for k, operand in enumerate(call.operands) if operand in active)


def is_self_adjoint(call: Node) -> bool:
    callee = call.callee if isinstance(call, Invoke) else None
    return isinstance(callee, Procedure) and callee.is_self_adjoint


def change_kinds(nodes: Sequence[Node]) -> list[tuple[DType, int]]:
    return [(change_type(x.dtype), x.rank) for x in nodes if x.dtype.is_float]


def derived(
    call: Invoke,
    positions: tuple[int, ...],
    seeds: Sequence[tuple[DType, int]],
    kinds: list[tuple[DType, int]],
    body: Callable[[Trace], Nodes],
    origin: Origin,
) -> Procedure:
    """It takes the call's operands and then the `seeds`, and `body` gives its results."""
    callee = call.callee
    assert isinstance(callee, Procedure)
    key = body.__qualname__, positions
    if key not in callee.derivatives:
        own = tuple(map(loops.state_for, callee.parameters))
        more = tuple(Param(dtype, (None,) * rank) for dtype, rank in seeds)
        new = callee.derivatives[key] = Procedure(
            callee.name, callee.span, False, True, kinds, own + more
        )
        new.is_inlined = callee.is_inlined
        variables: list[Node] = [Proxy(own[k]) for k in positions]
        marked = dict(zip(positions, variables, strict=True))
        given = {p: marked.get(k, own[k]) for k, p in enumerate(callee.parameters)}
        results, active = prepared(variables, substitute(callee.results, given))
        refuse_what_has_no_derivative(variables, results, active, origin.span)
        made = body(Trace(variables, more, results, active, variables[0].id))
        made = without_proxies(made, variables[0].id)
        new.results = tuple(with_inner_sizes(x, origin) for x in made)
    return callee.derivatives[key]
