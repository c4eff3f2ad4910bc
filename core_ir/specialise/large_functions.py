"""A large function that is used several times is specialised once, and called.

A use is inlined all the same if a call would change its meaning or break a fusion law: if an
argument that may fail is not sure to be needed, or if a `map` on one side has its consumer on the
other. A function that only maps keeps its loop at each use, and calls the work on one element.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from ...lang.diagnostics import CompileError
from ...lang.dtypes import INT, DType
from ...lang.origin import Origin, Role, Scope
from ..fusion.producer_consumer import fuse_producers
from ..nodes import (
    Build,
    Call,
    Counted,
    Index,
    Input,
    Node,
    Nodes,
    Param,
    Procedure,
    Project,
    Routine,
    Select,
    as_element,
    bare,
    by_id,
    effects_of,
    reachable,
)
from ..procedures import as_function
from ..queries import edges
from ..rewrite import substitute, transplanted
from ..simplify import arrays, build, loops
from ..simplify.rectangles import with_inner_sizes
from . import combinators
from .context import CallSite
from .lifting import lift
from .values import Closure, Lazy, NotATailCall, Product, Value, apply, force, leaves, refill

Caller = Callable[[Nodes, Origin], Nodes | None]  # from operands to results, if it can


def called(site: CallSite, function: Value) -> Value:
    evaluator, span, around = site.evaluator, site.span, site.evaluator.scope

    @cache
    def compiled() -> tuple[Value, Caller] | None:
        """It may be that only the constants of a use, such as an axis, make it compile."""
        scope = Scope(around)
        try:
            with evaluator.within(scope, None):
                given = [combinators.placeholder(site, t, loops.state_for) for t in site.arguments]
                given = [refill(x, leaves(x, span)) for x in given]
                value = apply(function, *given)
                results = tuple(with_inner_sizes(x, site.origin()) for x in leaves(value, span))
        except CompileError as error:
            if error.code == "LimitExceeded" or isinstance(error, NotATailCall):
                raise
            return None
        if _has_stream(site, value) or (len(results) > 1 and any(x.may_fail for x in results)):
            return None
        own = tuple(x for x in leaves(Product(tuple(given)), span) if isinstance(x, Param))
        procedure = Procedure(site.mention.name, span, False, _kinds(results), own)
        more, _ = lift(procedure, Param(INT), results, scope, ())
        caller = _elementwise(procedure) or _plain(procedure)
        return value, lambda operands, origin: caller(operands + more, origin)

    def call(arguments: Sequence[Lazy]) -> Value:
        given = Product(tuple(map(force, arguments)))
        is_free = evaluator.scope.rules is None and not evaluator.demand
        found = compiled() if is_free and _is_plain(site, given) else None
        if found and (results := found[1](leaves(given, span), site.origin())):
            return refill(found[0], results)
        return apply(function, *given.fields)

    return Closure(len(site.arguments), call)


def _kinds(nodes: Nodes) -> list[tuple[DType, int]]:
    return [(node.dtype, node.rank) for node in nodes]


def _is_plain(site: CallSite, value: Value) -> bool:
    """Whether it is data, all of which may be made."""
    if isinstance(value, Product):
        return all(_is_plain(site, part) for part in value.fields)
    return isinstance(value, Node) and not _has_stream(site, value)


def _has_stream(site: CallSite, value: Value) -> bool:
    own = {bare(leaf) for leaf in leaves(value, site.span) if leaf.rank}
    return bool(own) and any(not own.isdisjoint(key) for key in site.evaluator.streams)


def _surely_needed(roots: Nodes) -> set[Node]:
    """The variables and the elements that some root needs, whichever branches it takes."""

    @cache
    def needs(node: Node) -> frozenset[Node]:
        found = frozenset[Node]([node] if isinstance(node, Param | Index) else ())
        if isinstance(node, Select):
            found |= needs(node.then) & needs(node.otherwise)
        return found.union(*map(needs, edges(node).strict))

    return set().union(*map(needs, roots))


def _is_map(node: Node) -> bool:
    array = bare(node)
    return isinstance(array, Project) and array.loop.origin.role is Role.Map and array.rank > 0


def _plain(procedure: Procedure) -> Caller:
    parameters, results = procedure.parameters, procedure.results
    needed, nodes = _surely_needed(results), reachable(results)
    if (
        len(results) == 1
        and results[0].is_total
        and not any(x.rank for x in (*parameters, *results))
    ):
        inputs = tuple(Input(f"x{k}", param.dtype) for k, param in enumerate(parameters))
        (result,) = substitute(results, dict(zip(parameters, inputs, strict=True)))
        routine: Routine | None = Routine("function", inputs, result)
        is_nested = any(isinstance(n, Call) and n.routine.name == "function" for n in nodes)
        routine = None if is_nested else routine
    else:
        routine = None
    laws = {n.index for n in nodes if isinstance(n, Counted) and n.origin.role is not Role.Other}
    consumed = {n.array for n in nodes if isinstance(n, Index) and bare(n.index) in laws}

    def caller(operands: Nodes, origin: Origin) -> Nodes | None:
        pairs = list(zip(parameters, operands, strict=True))
        if any(x.may_fail and param not in needed for param, x in pairs):
            return None
        if any(map(_is_map, results)) or any(_is_map(x) and p in consumed for p, x in pairs):
            return None
        if routine:
            return (build.call(routine, *operands),)
        whole = tuple(with_inner_sizes(x, origin) for x in operands)
        return arrays.invoke(procedure, whole, origin)

    return caller


def _elementwise(procedure: Procedure) -> Caller | None:
    """For a nest of maps, each of whose elements is made from those at the same place."""
    if len(procedure.results) != 1 or not procedure.results[0].rank:
        return None
    function = fuse_producers(as_function(procedure), {})
    nest: list[tuple[Nodes, Build]] = []
    (item,) = function.results
    while isinstance(array := bare(item), Project) and isinstance(array.loop, Build):
        nest.append((effects_of(item), array.loop))
        item = array.loop.values[array.position]
    place = [loop.index for _, loop in nest]
    loads = (x for x in _surely_needed((item,)) if isinstance(x, Index) and not x.rank)
    own = [x for x in loads if isinstance(as_element(x)[0], Input)]
    own = sorted((x for x in own if {*map(bare, as_element(x)[1])} <= {*place}), key=by_id)
    scalars = (x for x in reachable((item,)) if isinstance(x, Input) and not x.rank)
    inputs = {x: loops.state_for(x) for x in (*own, *scalars, *place)}
    (result,) = transplanted([item], inputs)
    if item.rank or any(isinstance(x, Input) for x in reachable((result,))):
        return None
    on_element = _plain(
        replace(procedure, kinds=_kinds((item,)), parameters=(*inputs.values(),), results=(result,))
    )

    def caller(operands: Nodes, origin: Origin) -> Nodes | None:
        if not (made := on_element(tuple(inputs), origin)):
            return None
        for effects, loop in reversed(nest):
            here = replace(origin, role=loop.origin.role)
            made = (
                build.after(effects, arrays.project(replace(loop, values=made, origin=here), 0)),
            )
        given: dict[Node, Node] = {}
        for argument, x in zip(function.arguments, operands, strict=True):
            given |= {
                argument.parts[0]: x,
                **dict(zip(argument.sizes, arrays.shape(x), strict=True)),
            }
        is_regular = all(arrays.known_size(x, axis) for x in operands for axis in range(x.rank))
        return transplanted(made, given) if is_regular else None

    return caller
