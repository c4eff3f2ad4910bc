"""The Core function for one definition, at the types and layouts of one call.

The definition is applied to an `Input` for each flattened parameter of its arguments, and the nodes
of what it gives are the function's results. The sizes that its signature names become
preconditions.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

from ...frontend import hir, types
from ...frontend.limits import check_extent, type_budget
from ...frontend.sizes import Size, Sizes
from ...frontend.types import Type
from ...lang.diagnostics import CompileError, compile_error
from ...lang.poly import Poly
from ...lang.signature import NO_ASSUMPTIONS, Assumption, FlatType, Layout
from ..assumptions.checks import with_lazy_checks_assumed
from ..autodiff.erasure import without_marks
from ..nodes import Argument, Function, Input, Node
from ..procedures import call_graph, mark_calls_of_c
from ..simplify import arrays, build
from ..simplify.rectangles import with_inner_sizes
from . import signatures
from .base.boundary import assemble, components, flat_types, has_unit_array, is_one_number, unwrap
from .base.context import CallSite, Mention
from .base.limits import check_size, too_large
from .base.values import UNIT, Product, Repeated, Stream, Value, apply, leaves, not_data, scalar
from .calls.law_keeping import with_laws_kept
from .calls.library_calls import with_hidden_maps_inlined
from .evaluator import Specialiser
from .library import methods
from .nan_checks import NanChecks
from .padding import Within, padded, with_unit_arrays
from .shape_errors import reject_mismatches


class EndlessResult(CompileError):
    """The definition gives an endless list. Other definitions can still use it."""


def specialise(
    program: hir.Program,
    binding: hir.Binding,
    closed: Sequence[Type],
    layouts: Sequence[Layout],
    numbers: Collection[int],
    is_chunked: bool = False,
    may_call: bool = True,
    check_nan: bool = False,
    kind: type[Specialiser] = Specialiser,
    assumes: Assumption = NO_ASSUMPTIONS,
    has_grid: bool = False,
) -> Function:
    """`numbers` are the positions of the array arguments that are given as one number."""
    evaluator = kind(program, is_chunked, check_size(program, binding, may_call=may_call))
    evaluator.may_call, evaluator.assumes, evaluator.has_grid = may_call, assumes, has_grid
    evaluator.nan_checks = NanChecks(evaluator) if check_nan else None
    mention = Mention(binding.name.removeprefix(f"{program.name}."), binding.span)
    chosen = dict(zip(binding.variables, closed, strict=True))
    site = CallSite(evaluator, mention, types.substitute(binding.type, chosen))
    check_extent(site.type, binding.span)
    if any(map(has_unit_array, [*site.arguments, site.result])):
        message = "an array of `()` cannot be passed to compiled code, or returned from it"
        raise compile_error("Unsupported", message, binding.span, "pass its length")
    arguments: list[Argument] = []
    next_layout = chain(layouts, repeat(Layout()))

    def argument(position: int, type_: Type) -> Value:
        written = binding.parameters[position] if position < len(binding.parameters) else None
        names = _port_names(written or f"argument{position + 1}", type_)

        def parts(flat_type: FlatType) -> list[Node]:
            arguments.append(Argument.of(next(names), flat_type, next(next_layout)))
            for part in arguments[-1].parts:
                if inner := arguments[-1].layout.inner:
                    part.shape = (*part.shape[: -len(inner)], *map(build.const, inner))
            return list(arguments[-1].parts)

        rank, element = unwrap(type_) if position in numbers else (0, type_)
        value = assemble(element, parts)
        for _ in range(rank):
            value = Repeated(value, site.origin())
        return value

    given = [argument(position, type_) for position, type_ in enumerate(site.arguments)]
    checks, named = _apply_signature(site, given, binding.sizes)
    given = list(map(with_unit_arrays, given, site.arguments, repeat(site.origin())))
    try:
        with type_budget():
            result = apply(
                evaluator.global_(binding.name, mention).at(tuple(closed), mention.span), *given
            )
    except RecursionError:
        raise too_large(binding.span) from None
    if isinstance(result, Stream):
        raise EndlessResult(not_data(result, binding.span).diagnostic)
    result_types, results = _results(site, result)
    if evaluator.library_calls:
        results = with_hidden_maps_inlined(results)
    if evaluator.large:
        results = with_laws_kept(results, binding.span)
    function = Function(mention.name, mention.span, tuple(arguments), checks, result_types, results)
    reject_mismatches(replace(function, results=(*results, *evaluator.assumed)), named)
    if Assumption.SizesFit in assumes:
        function = with_lazy_checks_assumed(function)
    procedures = call_graph(function.roots)
    mark_calls_of_c(procedures)
    for procedure in procedures:  # which a derivative may have needed marks in
        procedure.results = without_marks(procedure.results, 0, partial(methods.convert, site))
    return function


def _port_names(name: str, type_: Type) -> Iterator[str]:
    """A record's flattened parameters are named after its fields, as in `model.layer.weights`."""
    match unwrap(type_)[1]:
        case element if is_one_number(element):
            yield name
        case types.Record(fields=fields, variants=variants) if variants:
            yield f"{name}.tag"
            for variant in variants:
                for field in fields[variant.start : variant.stop]:
                    yield from _port_names(f"{name}.{variant.name}", field)
        case types.Tuple(fields) | types.Record(fields=fields) as product:
            labels = product.labels if isinstance(product, types.Record) else ()
            for k, field in enumerate(fields):
                yield from _port_names(f"{name}.{labels[k]}" if labels else name, field)
        case _:
            yield name


def _apply_signature(
    site: CallSite, given: list[Value], sizes: Sizes
) -> tuple[tuple[Node, ...], set[Node]]:
    """Gives the inputs the sizes that the signature names, so that its `n`s are all one node.

    Returns the checks that justify this, and those sizes.
    """
    axes = [
        axis
        for value, named in zip(given, signatures.split(sizes)[0], strict=False)
        for axis in signatures.named_axes(value, named)
    ]
    axes += [
        axis
        for value, type_ in zip(given, site.arguments, strict=True)
        for axis in _shared_axes(site, value, type_, 0)
    ]
    claims = [
        signatures.Claim(size, arrays.size(array, axis), build.TRUE) for size, array, axis in axes
    ]
    solution = signatures.Solution()
    solution.learn(claims)
    for name, claim in solution.variables.items():
        if isinstance(claim.actual, Input) and name.isidentifier():
            claim.actual.name = name
    checks = tuple(solution.check(site, claim) for claim in claims)
    for size, array, axis in axes:
        assert isinstance(array, Input)
        known = solution.value(size) or array.shape[axis]
        if isinstance(known, Input):
            known.axes.add((array, axis))
        array.shape, array.sizes = (*array.shape[:axis], known, *array.shape[axis + 1 :]), None
    named_sizes = (
        solution.value(size)
        for size, _, _ in axes
        if all(str(atom).isidentifier() for atom in size.atoms)
    )
    needed = tuple(check for check in checks if check is not build.TRUE)
    return needed, {size for size in named_sizes if size}


def _shared_axes(
    site: CallSite, value: Value, type_: Type, above: int
) -> list[tuple[Size, Node, int]]:
    """The arrays that hold the fields of an array of tuples must agree on its axes."""
    rank, element = unwrap(type_)
    parts = components(element)
    if not parts or not isinstance(value, Product):
        return []
    nodes = [n for n in leaves(value, site.span) if n is not UNIT] if rank else []
    own: list[tuple[Size, Node, int]] = [
        (Poly.atom(f"{nodes[0].id}:{axis}"), n, axis)
        for n in nodes
        for axis in range(above, above + rank)
    ]
    inner = (
        _shared_axes(site, field, part, above + rank)
        for field, part in zip(value.fields, parts, strict=True)
    )
    return [*own, *chain(*inner)]


def _results(site: CallSite, value: Value) -> tuple[tuple[FlatType, ...], tuple[Node, ...]]:
    """A `()` has no flattened parameter, so its checks go with another result, or with one that
    nobody reads.
    """
    units: list[Node] = []

    def data(value: Value, type_: Type, above: tuple[Within, ...] = ()) -> tuple[Node, ...]:
        element = unwrap(type_)[1]
        parts = components(element)
        if parts == ():
            units.extend(leaves(value, site.span))
            return ()
        if parts is None or not isinstance(value, Product):
            return tuple(padded(leaf, above, site.origin()) for leaf in leaves(value, site.span))
        within = [above] * len(parts)
        for tag, variant in enumerate(
            element.variants if isinstance(element, types.Record) else ()
        ):
            for k in range(variant.start, variant.stop):
                within[k] += (Within(scalar(value.fields[0], site.span), tag),)
        return tuple(chain(*map(data, value.fields, parts, within)))

    results = [with_inner_sizes(node, site.origin()) for node in data(value, site.result)]
    first, *others = results or [UNIT]
    return flat_types(site.result) or (FlatType(UNIT.dtype, 0),), (
        build.after(units, first),
        *others,
    )
