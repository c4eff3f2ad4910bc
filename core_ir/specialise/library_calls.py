"""Library functions that ask to be procedures.

`compiledOnce` keeps a long function out of its callers. `selfAdjoint` hides a linear map from the
derivatives, which apply it to their changes, and is inlined when they are done.
"""

from functools import partial

from ...lang.dtypes import BOOL
from ...lang.origin import Scope
from ..autodiff.calls import is_self_adjoint
from ..nodes import Nodes, Param, Procedure, bare, effects_of, reachable
from ..procedures import Inlining, call_graph
from ..rewrite import Bindings
from ..simplify import arrays, build, loops
from ..simplify.rectangles import with_inner_sizes
from . import combinators
from .builtin_table import Table
from .context import CallSite
from .large_functions import kinds_of, size_of_result
from .values import Lazy, Text, Value, apply, leaves, refill

builtin = Table()


@builtin("compiledOnce", 3)
def _compiled_once(site: CallSite, name: Text, function: Value, x: Value) -> Value:
    if not site.evaluator.may_call or site.evaluator.scope.rules is not None:
        return apply(function, x)
    return _call(site, name, function, x, is_linear=False)


@builtin("canCall", 1, is_lazy=True)
def _can_call(site: CallSite, _: Lazy) -> Value:
    return build.const(site.evaluator.may_call, BOOL)


@builtin("selfAdjoint", 3)
def _self_adjoint(site: CallSite, name: Text, function: Value, x: Value) -> Value:
    if site.evaluator.scope.rules is None:
        return apply(function, x)
    return _call(site, name, function, x, is_linear=True)


def _call(site: CallSite, name: Text, function: Value, x: Value, is_linear: bool) -> Value:
    evaluator, span, key = site.evaluator, site.span, (name.text, site.type)
    if key not in evaluator.library_calls:
        with evaluator.for_all_callers(Scope()):
            blank = combinators.placeholder(site, site.arguments[2], loops.state_for)
            own = leaves(blank, span)
            value = apply(function, refill(blank, own))
            results = tuple(with_inner_sizes(y, site.origin()) for y in leaves(value, span))
        parameters = tuple(p for p in own if isinstance(p, Param))
        made = Procedure(site.mention.name, span, kinds=kinds_of(results), parameters=parameters)
        made.results, made.size_of = results, partial(size_of_result, made)
        made.may_fail, made.is_self_adjoint = False, is_linear
        evaluator.library_calls[key] = made, value
    procedure, like = evaluator.library_calls[key]
    given = [with_inner_sizes(y, site.origin()) for y in leaves(x, span)]
    # Calls on equal numbers are one call, whatever checks each caller has put on them.
    numbers = [y for y in given if not y.rank and bare(y).is_total]
    operands = tuple(bare(y) if y in numbers else y for y in given)
    checks = [effect for y in numbers for effect in effects_of(y)]
    results = arrays.invoke(procedure, operands, site.origin())
    return refill(like, (build.after(checks, y) for y in results))


def with_linear_maps_inlined(results: Nodes) -> Nodes:
    for procedure in call_graph(results):
        procedure.results = _inlined(procedure.results)
    return _inlined(results)


def _inlined(results: Nodes) -> Nodes:
    calls = {x for x in reachable(results) if is_self_adjoint(x)}
    return Inlining(calls).all(results, Bindings({})) if calls else results
