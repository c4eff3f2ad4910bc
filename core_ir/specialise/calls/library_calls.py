"""Library functions that ask to be procedures.

`compiledOnce` keeps a long function out of its callers. `selfAdjoint` hides a linear map from the
derivatives, which apply it to their changes. `withPullback` gives a function its way back. Those
two are inlined when the derivatives are done.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from ....frontend.types import Type
from ....lang.dtypes import BOOL
from ....lang.origin import Scope
from ...autodiff.calls import is_self_adjoint
from ...nodes import Invoke, Loop, Node, Nodes, Param, Procedure, bare, effects_of, reachable
from ...procedures import Inlining, call_graph
from ...rewrite import Bindings
from ...simplify import arrays, build, loops
from ...simplify.rectangles import with_inner_sizes
from ..base import combinators
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.values import Lazy, Text, Value, apply, leaves, refill
from .large_functions import kinds_of, size_of_result

builtin = Table()
_Made: TypeAlias = tuple[Procedure, Value]  # with a value that has the form of its result


@builtin("compiledOnce", 3)
def _compiled_once(site: CallSite, name: Text, function: Value, x: Value) -> Value:
    if not site.evaluator.may_call or site.evaluator.scope.rules is not None:
        return apply(function, x)
    return _call(site, name, x, partial(_procedure, site, function, [site.arguments[2]]))


@builtin("canCall", 1, is_lazy=True)
def _can_call(site: CallSite, _: Lazy) -> Value:
    return build.const(site.evaluator.may_call, BOOL)


@builtin("selfAdjoint", 3)
def _self_adjoint(site: CallSite, name: Text, function: Value, x: Value) -> Value:
    if site.evaluator.scope.rules is None:
        return apply(function, x)

    def make() -> _Made:
        made, like = _procedure(site, function, [site.arguments[2]])
        made.is_self_adjoint = made.is_inlined = True
        return made, like

    return _call(site, name, x, make)


@builtin("withPullback", 4)
def _with_pullback(site: CallSite, name: Text, function: Value, back: Value, x: Value) -> Value:
    type_ = site.arguments[3]
    if site.evaluator.scope.rules is None:
        return apply(function, x)

    def make() -> _Made:
        made, like = _procedure(site, function, [type_])
        made.pullback, _ = _procedure(site, back, [type_, site.result])
        made.pullback.results = tuple(y for y in made.pullback.results if y.dtype.is_float)
        made.may_fail = made.is_inlined = True
        return made, like

    return _call(site, name, x, make)


def _procedure(site: CallSite, function: Value, types: Sequence[Type]) -> _Made:
    with site.evaluator.for_all_callers(Scope()):
        blanks = [combinators.placeholder(site, type_, loops.state_for) for type_ in types]
        own = [leaves(blank, site.span) for blank in blanks]
        value = apply(function, *map(refill, blanks, own))
        results = tuple(with_inner_sizes(y, site.origin()) for y in leaves(value, site.span))
    parameters = tuple(p for some in own for p in some if isinstance(p, Param))
    made = Procedure(site.mention.name, site.span, kinds=kinds_of(results), parameters=parameters)
    made.results, made.size_of, made.may_fail = results, partial(size_of_result, made), False
    return made, value


def _call(site: CallSite, name: Text, x: Value, make: Callable[[], _Made]) -> Value:
    evaluator, span, key = site.evaluator, site.span, (name.text, site.type)
    if key not in evaluator.library_calls:
        evaluator.library_calls[key] = make()
    procedure, like = evaluator.library_calls[key]
    given = [with_inner_sizes(y, site.origin()) for y in leaves(x, span)]
    # Calls on equal numbers are one call, whatever checks each caller has put on them.
    numbers = [y for y in given if not y.rank and bare(y).is_total]
    operands = tuple(bare(y) if y in numbers else y for y in given)
    checks = [effect for y in numbers for effect in effects_of(y)]
    results = arrays.invoke(procedure, operands, site.origin())
    return refill(like, (build.after(checks, y) for y in results))


def with_hidden_maps_inlined(results: Nodes) -> Nodes:
    for procedure in call_graph(results):
        procedure.results = _inlined(procedure.results)
    return _inlined(results)


def _inlined(results: Nodes) -> Nodes:
    made = (x for x in reachable(results) if isinstance(x, Invoke))
    calls = {x for x in made if isinstance(x.callee, Procedure) and x.callee.is_inlined}
    return _Strictly(calls).all(results, Bindings({})) if calls else results


class _Strictly(Inlining):
    """A way back reads the whole of each array, so none need wait until an element is read."""

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        found = super().loop(loop, scope)
        if not (isinstance(loop, Invoke) and loop in self.calls and not is_self_adjoint(loop)):
            return found
        given = [x for x in self.all(loop.operands, scope) if x.rank]
        return {k: build.after(given, result) for k, result in found.items()}
