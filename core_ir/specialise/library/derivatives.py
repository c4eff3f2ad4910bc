"""`jvp` and `vjp`: the function is applied to marked variables, and `autodiff` takes its graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ....frontend import types
from ....frontend.types import Type
from ....lang.origin import Origin
from ....lang.signature import Assumption
from ...assumptions.checks import assumption
from ...autodiff.activity import active_nodes, refuse_what_has_no_derivative
from ...autodiff.checkpoints import with_checkpoints
from ...autodiff.erasure import without_marks, without_proxies
from ...autodiff.failures import Failures
from ...autodiff.forward import tangents
from ...autodiff.preparation import prepared
from ...autodiff.reverse import Origins, adjoints
from ...autodiff.sizes import with_sizes_assumed
from ...autodiff.slopes import change_type, zeros
from ...nodes import Check, Node, Nodes, Proxy, Stop
from ...simplify import build
from ..base.boundary import components, unwrap
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.shaping import settle
from ..base.values import (
    Closure,
    Lazy,
    Product,
    Value,
    apply,
    force,
    leaves,
    refill,
    strict,
    transform,
)
from . import methods
from .rules import as_type, in_shape_of, with_rule

builtin = Table()


class _Trace:
    """A function's graph, from its `variables` to its `results`."""

    def __init__(self, site: CallSite, function: Value, x: Value, is_reverse: bool = False) -> None:
        self.site, self.origin, evaluator = site, _origin(site), site.evaluator
        self.arguments = leaves(x, site.span)
        self.since = Proxy(build.ZERO).id
        marked = [Proxy(leaf) if leaf.dtype.is_float else leaf for leaf in self.arguments]
        self.variables = [leaf for leaf in marked if leaf.dtype.is_float]
        # A rule applies to its step what has a rule too, which takes one level more.
        depth = (evaluator.scope.rules or 1) + 1
        self.value = evaluator.with_rules(depth, lambda: apply(function, refill(x, marked)))
        self.results, self.active = leaves(self.value, site.span), set[Node]()
        self.assumed: list[Check] = []
        if self.variables and is_reverse and Assumption.SizesFit in evaluator.assumes:
            self.results, self.assumed = with_sizes_assumed(self.results, self.since, self.origin)
            evaluator.assumed += self.assumed
        if self.variables:
            has_no_ties = Assumption.NoTies in evaluator.assumes
            self.results, self.active = prepared(
                self.variables, self.results, is_reverse, has_no_ties
            )
            refuse_what_has_no_derivative(self.variables, self.results, self.active, site.span)

    def seeds(self, likes: Nodes, changes: Nodes) -> Nodes:
        pairs = zip(likes, changes, strict=True)
        return tuple(in_shape_of(self.site, x, dx, change_type(x.dtype)) for x, dx in pairs)

    def finished(
        self, results: Nodes, like: Value, type_: Type, changes: Sequence[Node], seeds: Nodes
    ) -> Value:
        """`changes` has one for each float of `like`. Its other parts get zeros, but for tags."""
        site, supply = self.site, iter(changes)
        own = [
            as_type(site, next(supply), x.dtype)
            if x.dtype.is_float
            else x
            if is_tag
            else zeros(x, self.origin)
            for x, is_tag in zip(leaves(like, site.span), _tags(type_), strict=True)
        ]
        checks = Failures((*results, *seeds), self.since, self.origin).effect
        roots = (*results, *(build.after([checks], x) for x in own))
        if site.evaluator.scope.rules is None:
            roots = without_marks(roots, self.since, partial(methods.convert, site))
        else:
            roots = without_proxies(roots, self.since)
        roots = tuple(build.after(map(assumption, self.assumed), root) for root in roots)
        return Product((refill(self.value, roots), refill(like, roots[len(results) :])))


def _tags(type_: Type) -> list[bool]:
    """For each leaf of a value, whether it is the tag of a sum type."""
    _, element = unwrap(type_)
    found = [is_tag for part in components(element) or () for is_tag in _tags(part)] or [False]
    return [(isinstance(element, types.Record) and bool(element.variants)) or found[0], *found[1:]]


def _origin(site: CallSite) -> Origin:
    return replace(site.origin(), is_derived=True)


def _floats(likes: Nodes, nodes: Nodes) -> Nodes:
    return tuple(node for like, node in zip(likes, nodes, strict=True) if like.dtype.is_float)


@builtin("jvp", 3)
def _jvp(site: CallSite, function: Value, x: Value, dx: Value) -> Value:
    trace = _Trace(site, function, x)
    steps = _floats(trace.arguments, leaves(settle(dx, x), site.span))
    seeds = trace.seeds(_floats(trace.arguments, trace.arguments), steps)
    known = dict[Node, Node](zip(trace.variables, seeds, strict=True))
    results, changes = tangents(known, trace.results, trace.active, trace.origin)
    return trace.finished(
        results,
        refill(trace.value, results),
        types.parts(site.result)[1],
        _floats(results, changes),
        seeds,
    )


@builtin("vjp", 3)
def _vjp(site: CallSite, function: Value, x: Value, dy: Value) -> Value:
    trace = _Trace(site, function, x, is_reverse=True)
    origins = Origins(trace.origin, _origin(site), _origin(site))
    results, active = trace.results, trace.active
    if active:
        results = with_checkpoints(trace.variables, results, active, origins.segments)
        active = active_nodes(trace.variables, results)
    seeds = trace.seeds(results, leaves(settle(dy, refill(trace.value, results)), site.span))
    failures = Failures(results, trace.since, trace.origin, trace.assumed)
    results, changes = adjoints(trace.variables, results, seeds, active, origins, failures)
    return trace.finished(results, x, site.arguments[1], changes, seeds)


@builtin("stopGradient", 1)
def _stop_gradient(site: CallSite, value: Value) -> Value:
    if site.evaluator.scope.rules is None:
        return value
    return transform(lambda node: Stop(node) if node.dtype.is_float else node, value)


@builtin("customJvp", 3)
def _custom_jvp(site: CallSite, function: Value, rule: Value, x: Value) -> Value:
    return with_rule(site, partial(apply, function), lambda x, _, dx: apply(rule, x, dx), x, False)


@builtin("withRule", 3, is_lazy=True)
def _with_rule(site: CallSite, function: Lazy, rule: Lazy, x: Lazy) -> Value:
    if not site.evaluator.scope.rules:
        return apply(function, x)
    return with_rule(site, partial(apply, function), partial(apply, rule), force(x), True)


@builtin("withRecursiveRule", 3, is_lazy=True)
def _with_recursive_rule(site: CallSite, function: Lazy, rule: Lazy, x: Lazy) -> Value:
    """The rule is given the function with that same rule, which ends where the levels do."""
    itself = strict(1, partial(_with_recursive_rule, site, function, rule))
    return _with_rule(site, function, Closure(3, lambda given: apply(rule, itself, *given)), x)
