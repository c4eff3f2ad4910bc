"""The array forms, from the specialiser's values to Core's loops.

Each form specialises its body once, on a new index, and makes one loop of all the nodes that come
out. So a `map` that gives pairs is one `Build` with two results, and its value is a pair of arrays.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ....frontend import types
from ....frontend.types import Type
from ....lang.origin import Role
from ...nodes import Build, FlatMap, Node, Nodes, Param, Reduce, effects_of
from ...simplify import arrays, build, counting, loops
from ...simplify.known_lists import as_map, listed
from ...simplify.monoids import monoid_of
from ...simplify.singletons import as_filter
from . import zips
from .boundary import components, unwrap
from .context import CallSite
from .shaping import has_repeated, outline, settle, settle_state
from .values import (
    UNIT,
    Closure,
    Functions,
    Lazy,
    Product,
    Repeated,
    Stream,
    Unshaped,
    Value,
    apply,
    array_of,
    contents,
    element,
    fields,
    guard,
    has_function,
    leaves,
    length,
    not_data,
    refill,
    scalar,
    strict,
)


def generate(
    site: CallSite, size: Node, item: Callable[[Node], Value], role: Role = Role.Other
) -> Value:
    origin, i = site.origin(role), arrays.loop_index(size)
    row = site.evaluator.in_loop(lambda: item(i))
    if has_function(row):
        return Functions(size, item)
    return array_of(row, arrays.results(Build(size, i, contents(row, site.span), origin)))


def zip_with(
    site: CallSite,
    function: Lazy,
    inputs: Sequence[Value],
    role: Role | None = None,
    is_zip: bool = False,
) -> Value:
    """`map` and its kin, on arrays and on numbers that are used as arrays."""
    finite = [xs for xs in inputs if not isinstance(xs, Repeated)]
    if not finite:
        elements = [element(xs, build.ZERO, site.span) for xs in inputs]
        return Repeated(apply(function, *elements), site.origin())
    sizes = [length(xs, site.span) for xs in finite]
    size = zips.least_length(site, finite, sizes) if is_zip else zips.common_length(site, sizes)

    def item(i: Node) -> Value:
        return apply(function, *[element(xs, i, site.span) for xs in inputs])

    made = generate(site, size, item, role or (Role.Map if len(inputs) == 1 else Role.ZipWith))
    return zips.mapped_from(site, made, *finite)


def lift(
    site: CallSite, rank: int, function: Lazy, inputs: Sequence[Value], role: Role | None = None
) -> Value:
    """A function applied under `rank` axes."""
    if not rank:
        return apply(function, *inputs)
    inner = strict(len(inputs), lambda *rows: lift(site, rank - 1, function, rows, role))
    return zip_with(site, inner, inputs, role)


def expand(site: CallSite, size: Node, item: Callable[[Node], Value], spread: bool) -> Value:
    """`item` gives a pair: whether to keep something, and that element or, if `spread`, array."""
    size = build.after(counting.walkable(size, site.span), size)
    origin, i = site.origin(), arrays.loop_index(size)
    keep, row = fields(site.evaluator.in_loop(lambda: item(i)), site.span)
    condition, values = scalar(keep, site.span), (leaves if spread else contents)(row, site.span)
    if condition is build.TRUE and not spread:
        return array_of(row, arrays.results(Build(size, i, values, origin)))
    loop = as_filter(FlatMap(size, i, condition, values, spread, origin))
    if known := listed(loop):
        return array_of(row, known)
    width = arrays.joined_width(loop)
    checks = effects_of(counting.times(size, width, site.span)) if width else ()
    return guard(checks, array_of(row, as_map(loop) or arrays.results(loop)))


def reduce(
    site: CallSite,
    operator: Lazy,
    unit: Value,
    xs: Value,
    *,
    commutes: bool = False,
    role: Role = Role.Other,
    prepare: Callable[[Value], Value] = lambda x: x,
) -> Value:
    """Reduces `prepare` of each element. On arrays, `operator` must keep its left side's shape."""
    span, size, origin = site.span, length(xs, site.span), site.origin(role)
    i = arrays.loop_index(size)
    row = site.evaluator.in_loop(lambda: prepare(element(xs, i, span)))
    if has_repeated(row):  # a few coefficients, as a rule

        def step(i: Node, total: Value) -> list[Value]:
            return [apply(operator, total, prepare(element(xs, i, span)))]

        return steps(site, size, unit, step, Role.Fold).fields[0]
    units = leaves(settle(unit, blank_row(site, xs), lambda size: size), span)
    lefts = tuple(Param(u.dtype, tuple(arrays.shape(u))) for u in units)
    rights = tuple(map(loops.state_for, units))
    both = site.evaluator.in_loop(lambda: apply(operator, refill(row, lefts), refill(row, rights)))
    monoid = monoid_of(lefts, rights, leaves(both, span), units)
    monoid = replace(monoid, commutes=commutes or monoid.commutes)
    loop = Reduce(size, i, leaves(row, span), monoid, origin)
    return refill(row, arrays.results(loop))


def steps(
    site: CallSite,
    size: Node,
    first: Value,
    step: Callable[[Node, Value], Sequence[Value]],
    role: Role = Role.Other,
) -> Product:
    """A fold. `step` gives the next state and any outputs; so does this, of the whole loop."""
    origin, i = site.origin(role), arrays.loop_index(size)

    def run(state: Value) -> tuple[Value, ...]:
        traverses = role is Role.Fold
        results = site.evaluator.in_loop(lambda: Product(tuple(step(i, state))), traverses)
        return fields(results, site.span)

    first = settle_state(first, lambda s: run(s)[0], lambda s: loops.first_iteration(size, i, s))
    firsts = state_leaves(site, first, first)
    state = tuple(map(loops.state_for, firsts))
    current = refill(first, state)
    following, *outputs = run(current)
    nexts = state_leaves(site, settle(following, current), first)
    kept = contents(Product(tuple(outputs)), site.span)
    results = iter(loops.fold(size, i, state, firsts, nexts, kept, origin))
    return Product((refill(first, results), *[array_of(output, results) for output in outputs]))


def repeat_while(
    site: CallSite, first: Value, step: Callable[[Value], tuple[Node, Value]]
) -> Value:
    """The first state at which `step` says not to go on. Otherwise it gives the next."""
    origin = site.origin()

    def run(state: Value) -> tuple[Value, ...]:
        return fields(site.evaluator.in_loop(lambda: Product(step(state)), False), site.span)

    first = settle_state(first, lambda state: run(state)[1])
    firsts = state_leaves(site, first, first)
    state = tuple(map(loops.state_for, firsts))
    current = refill(first, state)
    goes_on, following = run(current)
    nexts = state_leaves(site, settle(following, current), first)
    *lasts, _ = loops.loop_while(state, firsts, scalar(goes_on, site.span), nexts, origin)
    return refill(first, lasts)


def search(site: CallSite, size: Node, test: Callable[[Node], Node]) -> Nodes:
    """Whether a test holds at some index, and the first such index or else `size`."""
    origin, i = site.origin(), arrays.loop_index(size)
    holds = scalar(site.evaluator.in_loop(lambda: test(i)), site.span)
    return arrays.search(size, i, holds, origin)


def state_leaves(site: CallSite, state: Value, first: Value) -> tuple[Node, ...]:
    """The data in a loop's state. Its functions must be the ones that the loop began with."""
    if isinstance(state, Product) and isinstance(first, Product):
        pairs = zip(state.fields, first.fields, strict=True)
        return tuple(leaf for part, was in pairs for leaf in state_leaves(site, part, was))
    if isinstance(first, Stream):
        raise not_data(first, site.span)
    if isinstance(first, Repeated | Unshaped):
        if outline(state) != outline(first):
            raise not_data(first, site.span)
        return contents(state, site.span)
    return () if state is first and isinstance(state, Closure) else leaves(state, site.span)


def placeholder(
    site: CallSite, type_: Type, finish: Callable[[Node], Node], rank: int = 0
) -> Value:
    """A value of a type, made of zeros and empty arrays that `finish` may change."""
    axes, type_ = unwrap(type_)
    rank += axes
    match type_:
        case types.Scalar(dtype):
            return finish(arrays.empty(dtype, rank))
        case types.Function(_, result) if not rank:
            return Closure(1, lambda _: placeholder(site, result, finish))
        case types.Function() if rank == 1:
            return Functions(finish(build.ZERO), lambda _: placeholder(site, type_, finish))
    parts = components(type_)
    if parts is None:
        raise not_data(UNIT, site.span)
    if not parts:
        return finish(arrays.empty(UNIT.dtype, rank))
    filled = tuple(placeholder(site, part, finish, rank) for part in parts)
    return Product(filled, finish(build.TRUE))


def blank_row(site: CallSite, xs: Value) -> Value:
    """Zeros in the shape of one element of `xs`."""

    def zeros(leaf: Node, axis: int) -> Node:
        if axis == leaf.rank:
            return arrays.empty(leaf.dtype, 0)
        origin = site.origin(Role.Partial)
        return arrays.generate(arrays.size(leaf, axis), lambda _: zeros(leaf, axis + 1), origin)

    if not has_repeated(xs):
        return refill(xs, [zeros(leaf, 1) for leaf in contents(xs, site.span)])
    # A number that is used as an array has no axis to lose.
    like = element(xs, build.ZERO, site.span)
    pairs = zip(contents(xs, site.span), contents(like, site.span), strict=True)
    return refill(like, [zeros(leaf, leaf.rank - part.rank) for leaf, part in pairs])


def visited(site: CallSite, xs: Value) -> Value:
    """`xs`, checked to be short enough for a loop to finish."""
    return guard(counting.walkable(length(xs, site.span), site.span), xs)
