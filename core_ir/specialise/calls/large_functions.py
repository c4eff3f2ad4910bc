"""A large function that is used several times is specialised once, and called.

A call makes its arguments whole. So a use is inlined all the same if that could change what it
means, or if a fusion law joins it to its neighbours (`law_keeping.py`). A function that only maps
keeps its loop at each use, and calls the work on one element.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from ....lang.diagnostics import CompileError
from ....lang.dtypes import INT, DType
from ....lang.origin import Origin, Scope
from ...fusion.producer_consumer import fuse_producers
from ...nodes import (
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
from ...procedures import as_function
from ...queries import edges
from ...rewrite import substitute, transplanted
from ...risks import fail_together
from ...simplify import arrays, build, loops
from ...simplify.rectangles import may_be_ragged, with_inner_sizes
from ..base import combinators
from ..base.context import CallSite
from ..base.values import Closure, Lazy, NotATailCall, Product, Value, apply, force, leaves, refill
from ..library import lists
from .law_keeping import with_laws_kept, worker_of
from .lifting import lift

Caller = Callable[[Nodes, Origin], Nodes | None]  # from operands to results, if it can
_ROUTINE = "function"
_MOST_LAZY_NODES = 500  # or a chain of uses, each of which is inlined for the last, would all be


def called(site: CallSite, function: Value) -> Value:
    evaluator, span, around = site.evaluator, site.span, site.evaluator.scope

    @cache
    def compiled() -> tuple[Value, Caller] | None:
        """It may be that only the constants of a use, such as an axis, make it compile."""
        scope = Scope(around)
        try:
            with evaluator.for_all_callers(scope):
                given = [combinators.placeholder(site, t, loops.state_for) for t in site.arguments]
                given = [refill(x, leaves(x, span)) for x in given]
                value = apply(function, *given)
                if not _is_data(value) or any(map(may_be_ragged, leaves(value, span))):
                    return None
                results = tuple(with_inner_sizes(x, site.origin()) for x in leaves(value, span))
        except CompileError as error:
            if error.code == "LimitExceeded" or isinstance(error, NotATailCall):
                raise
            return None
        if not fail_together(results):
            return None
        own = tuple(x for x in leaves(Product(tuple(given)), span) if isinstance(x, Param))
        procedure = Procedure(site.mention.name, span, kinds=kinds_of(results), parameters=own)
        more, _ = lift(procedure, Param(INT), results, scope, ())
        procedure.results = with_laws_kept(procedure.results, span)
        procedure.may_fail = any(x.may_fail for x in procedure.results)
        procedure.size_of = partial(size_of_result, procedure)
        caller = _elementwise(procedure) or _plain(_as_wrapper(procedure, site.origin()))
        return value, lambda operands, origin: caller(operands + more, origin)

    def call(arguments: Sequence[Lazy]) -> Value:
        given = Product(tuple(map(force, arguments)))
        is_free = evaluator.scope.rules is None and not evaluator.demand
        is_free = is_free and _is_data(given) and not any(_is_lazy(site, x) for x in given.fields)
        found, inlined = compiled() if is_free else None, partial(apply, function, *given.fields)
        if not (found and (results := found[1](leaves(given, span), site.origin()))):
            return inlined()
        return lists.with_streams(site, refill(found[0], results), found[0], inlined)

    return Closure(len(site.arguments), call)


def _as_wrapper(procedure: Procedure, origin: Origin) -> Procedure:
    if not (cut := worker_of(procedure)):
        return procedure
    inputs, outputs = cut
    own = tuple(map(loops.state_for, inputs))
    results = transplanted(outputs, dict(zip(inputs, own, strict=True)))
    results = tuple(with_inner_sizes(x, origin) for x in results)
    worker = replace(procedure, kinds=kinds_of(results), parameters=own, results=results)
    worker.derivatives, worker.may_fail = {}, any(x.may_fail for x in results)
    worker.size_of = partial(size_of_result, worker)
    if made := _plain(worker)(inputs, origin):
        procedure.results = transplanted(procedure.results, dict(zip(outputs, made, strict=True)))
    return procedure


def size_of_result(procedure: Procedure, operands: Nodes, position: int, axis: int) -> Node | None:
    """Plain arithmetic on the operands, so a map of no calls has the sizes that inlining gives."""
    size = arrays.known_size(procedure.results[position], axis)
    if not (size and bare(size).is_total) or len(operands) != len(procedure.parameters):
        return None
    return substitute([bare(size)], dict(zip(procedure.parameters, operands, strict=True)))[0]


def kinds_of(nodes: Nodes) -> list[tuple[DType, int]]:
    return [(node.dtype, node.rank) for node in nodes]


def _is_data(value: Value) -> bool:
    return (
        all(map(_is_data, value.fields)) if isinstance(value, Product) else isinstance(value, Node)
    )


def _is_lazy(site: CallSite, value: Value) -> bool:
    """Whether it is a list of which a part may be all that can be made, as of a long range."""
    for leaf in leaves(value, site.span):
        made = bare(leaf)
        if leaf.rank and isinstance(made, Project) and isinstance(made.loop, Counted):
            nodes = reachable((made,))
            is_of_data = any(isinstance(x, Input | Param) and x.rank for x in nodes)
            may_fail = any(x.may_fail for x in made.loop.body)
            if len(nodes) < _MOST_LAZY_NODES and (may_fail or not is_of_data):
                return True
    return False


def _surely_needed(roots: Nodes) -> set[Node]:
    """The variables and the elements that some root needs, whichever branches it takes."""

    @cache
    def needs(node: Node) -> frozenset[Node]:
        found = frozenset[Node]([node] if isinstance(node, Param | Index) else ())
        if isinstance(node, Select):
            found |= needs(node.then) & needs(node.otherwise)
        return found.union(*map(needs, edges(node).strict))

    return set().union(*map(needs, roots))


def _plain(procedure: Procedure) -> Caller:
    needed, routine = _surely_needed(procedure.results), _as_routine(procedure)

    def caller(operands: Nodes, origin: Origin) -> Nodes | None:
        pairs = zip(procedure.parameters, operands, strict=True)
        if any(may_be_ragged(x) or (x.may_fail and param not in needed) for param, x in pairs):
            return None
        if routine:
            return (build.call(routine, *operands),)
        whole = tuple(with_inner_sizes(x, origin) for x in operands)
        return arrays.invoke(procedure, whole, origin)

    return caller


def _as_routine(procedure: Procedure) -> Routine | None:
    """Plain arithmetic can be called from vectors. It ends soon if it calls no other such."""
    parameters, (result, *others) = procedure.parameters, procedure.results
    if others or not result.is_total or any(x.rank for x in (*parameters, result)):
        return None
    if any(isinstance(n, Call) and n.routine.name == _ROUTINE for n in reachable((result,))):
        return None
    inputs = tuple(Input(f"x{k}", param.dtype) for k, param in enumerate(parameters))
    return Routine(
        _ROUTINE, inputs, *substitute([result], dict(zip(parameters, inputs, strict=True)))
    )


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
        replace(
            procedure, kinds=kinds_of((item,)), parameters=(*inputs.values(),), results=(result,)
        )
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
