"""Leaves only what both modes have a rule for, between the variables and the results.

- A `Custom` becomes a `Proxy` for its rule, in which all but the steps is held constant.
- A join onto a loop's state becomes an `Append`, whose adjoint is no copy.
- A loop that walks a list carries its place instead, which has no adjoint.
- A sum over a comprehension becomes a nest of sums, so that its terms are never stored.
- A `While` counts its steps first, and is then a fold. So are scans, and the reductions and
  histograms whose operator is not a sum or, for a reduction of scalars, an extreme.
- For the way back, a loop over a short row is written out, so that the row's adjoint is scalars.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

from ...lang.dtypes import INT
from ..fusion.streams import nested_reductions
from ..fusion.uses import Uses
from ..nodes import (
    Build,
    Const,
    Custom,
    FlatMap,
    Fold,
    Histogram,
    Loop,
    Node,
    Nodes,
    Param,
    Project,
    Proxy,
    Reduce,
    Scan,
    Update,
    While,
    by_id,
    constant,
    reachable,
)
from ..patching import Patch, Redirection
from ..rewrite import Bindings, Substitution, combine, state_like, substitute
from ..rows.short_loops import written_out
from ..simplify import arrays, build
from ..simplify.inductions import Count, as_fold, inductions_of
from ..simplify.suffixes import with_positions
from ..updates.appends import appends_among
from .activity import active_nodes, active_results, operators
from .extremes import with_winners_only
from .inlining import with_parts_inlined
from .triangles import with_squares


def prepared(
    variables: Sequence[Node], results: Nodes, is_reverse: bool = False, has_no_ties: bool = False
) -> tuple[Nodes, set[Node]]:
    """The results, and their active nodes. A rule may use functions that have rules."""
    appends = appends_among(reachable(results, variables[0].id))
    results = tuple(map(Redirection(results, appends), results))
    results = _with_sums_nested(variables, _with_lists_at_rest(variables, results))
    if is_reverse and has_no_ties:
        results = with_winners_only(variables, results)
    results = with_parts_inlined(variables, results)
    if is_reverse:
        results = with_squares(variables, results, active_nodes(variables, results))
    while True:
        active = active_nodes(variables, results)
        loops = {node.loop for node in active if isinstance(node, Project)}
        changed: set[Node] = {node for node in active if isinstance(node, Custom)}
        changed |= {loop for loop in loops if _needs_a_fold(loop, active)}
        if changed:
            results = tuple(map(_Preparation(results, changed, variables[0].id), results))
        elif is_reverse and (short := _short_loops(results, loops)):
            results = tuple(map(Redirection(results, short), results))
        else:
            return results, active


def _short_loops(results: Nodes, loops: Collection[Loop]) -> dict[Loop, Nodes]:
    """Those over the few elements of a row inside another loop, written out.

    An extreme stays a loop, so that its ties share evenly.
    """
    short = [x for x in loops if isinstance(x, Build | Reduce) and x.free and constant(x.size)]
    inner = [x for x in short if isinstance(x, Build) or {*operators(x)} == {"add"}]
    uses = Uses(results if inner else ())
    return {loop: new for loop in sorted(inner, key=by_id) if (new := written_out(loop, uses))}


def _with_lists_at_rest(variables: Sequence[Node], results: Nodes) -> Nodes:
    """An outer loop may walk its list by an inner one."""
    while True:
        loops = {x.loop for x in active_nodes(variables, results) if isinstance(x, Project)}
        found = {x: new for x in sorted(loops, key=by_id) if (new := with_positions(x))}
        if not found:
            return results
        results = tuple(map(Redirection(results, found), results))


def _with_sums_nested(variables: Sequence[Node], results: Nodes) -> Nodes:
    while True:
        loops = {x.loop for x in active_nodes(variables, results) if isinstance(x, Project)}
        if not any(isinstance(loop, FlatMap) for loop in loops):
            return results
        if not (nests := nested_reductions(Uses(results), loops)):
            return results
        results = tuple(map(Redirection(results, nests), results))


def _needs_a_fold(loop: Loop, active: Collection[Node]) -> bool:
    if not isinstance(loop, Reduce | Histogram):
        return isinstance(loop, While | Scan)
    names = operators(loop)
    return not all(
        names[k] == "add"
        or (names[k] in ("min", "max") and isinstance(loop, Reduce) and not loop.values[k].rank)
        for k in active_results(loop, active)
    )


class _Preparation(Patch):
    def __init__(self, roots: Nodes, changed: set[Node], since: int) -> None:
        super().__init__(roots, changed.__contains__, since)
        self.changed = changed
        self.rules: dict[tuple[Nodes, Nodes], _Rule] = {}

    def visit(self, node: Node, scope: Bindings) -> Node:
        copy = super().visit(node, scope)
        if not (node in self.changed and isinstance(copy, Custom)):
            return copy
        rule = self.rules.setdefault((copy.steps, copy.inputs), _Rule(copy))
        return Proxy(copy, (copy.value, rule(copy.tangent)))

    def loop(self, loop: Loop, scope: Bindings) -> Mapping[int, Node]:
        results = super().loop(loop, scope)
        copy = results[len(results) - 1]
        if loop not in self.changed or not isinstance(copy, Project):
            return results
        return dict(enumerate(_as_fold(copy.loop)))


class _Rule(Substitution):
    """Puts the inputs in the place of the steps. The rules inside it are expanded later."""

    def __init__(self, custom: Custom) -> None:
        super().__init__(dict(zip(custom.steps, custom.inputs, strict=True)))
        self.constants: dict[Node, Node] = {}
        self.inner_steps: set[Param] = set()

    def __call__(self, node: Node, scope: Bindings | None = None) -> Node:
        if isinstance(node, Custom):
            self.inner_steps.update(node.steps)
        is_variable = node.dtype.is_float and not isinstance(node, Const)
        is_constant = not (scope or self.scope).home(node).parent
        if is_variable and is_constant and node.free.isdisjoint(self.inner_steps):
            return self.constants.setdefault(node, Proxy(node))
        return super().__call__(node, scope)


def _as_fold(loop: Loop) -> Nodes:
    outputs: Nodes = ()
    match loop:
        case While():
            return _counted(loop)
        case Scan(size, index, state, firsts):
            nexts = combine(loop.monoid, state, loop.values)
            totals = dict(zip(loop.nexts, nexts, strict=True))
            outputs = substitute(loop.outputs, totals)
        case Reduce(size, index, values, monoid):
            state, firsts = tuple(map(state_like, monoid.lefts, monoid.units)), monoid.units
            nexts = combine(monoid, state, values)
        case Histogram(size, index, keep, firsts=firsts):
            state = tuple(Param(x.dtype, tuple(arrays.shape(x))) for x in firsts)
            nexts = tuple(map(partial(build.select, keep), _entered(loop, state), state))
        case _:
            return arrays.results(loop)
    own = {p: Param(p.dtype, p.shape) for p in state}
    step = Substitution(own)
    head = size, index, tuple(own.values()), firsts
    return arrays.results(
        Fold(*head, tuple(map(step, nexts)), tuple(map(step, outputs)), loop.origin)
    )


def _counted(loop: While) -> Nodes:
    """Its counters become functions of the fold's index, so reads by them can be turned round."""
    state, firsts, nexts, steps = loop.state, loop.firsts, loop.nexts, Param(INT)
    own = {p: Param(p.dtype, p.shape) for p in state}
    apart = Substitution(own)
    twin = replace(
        loop, state=(*own.values(),), condition=apart(loop.condition), nexts=(*map(apart, nexts),)
    )
    following = build.op("add", steps, build.ONE)
    counting = replace(
        loop, state=(*state, steps), firsts=(*firsts, build.ZERO), nexts=(*nexts, following)
    )
    size = build.nonnegative(arrays.results(counting)[-1])
    found = inductions_of(twin.state, firsts, twin.nexts)
    return tuple(build.after([size], x) for x in as_fold(twin, Count(found, size, ())))


def _entered(loop: Histogram, bins: Nodes) -> Nodes:
    """The bins after one iteration that keeps its values."""

    def combined(k: int, olds: Mapping[Param, Node]) -> Node:
        """Components that the operator keeps apart may differ in shape."""
        if not (like := next(iter(olds.values()))).rank or monoid.combined[k] is monoid.rights[k]:
            return substitute([monoid.combined[k]], olds)[0]
        i = arrays.loop_index(size := arrays.size(like))
        row = combined(k, {side: arrays.index(x, i) for side, x in olds.items()})
        return arrays.project(Build(size, i, (row,), loop.origin), 0)

    monoid, olds = loop.monoid, (reduce(arrays.index, loop.indices, x) for x in bins)
    sides = dict(zip(monoid.lefts + monoid.rights, [*olds, *loop.values], strict=True))
    values = [
        combined(k, {p: x for p, x in sides.items() if p in both.free or p is monoid.lefts[k]})
        for k, both in enumerate(monoid.combined)
    ]
    return tuple(Update(x, loop.indices, v, loop.origin) for x, v in zip(bins, values, strict=True))
