"""The list functions that may stop early, and those that pass on the means to do so.

An endless list is a `Stream`. A finite one is an array. If a filter or a scan has had a part in
that array, the evaluator also remembers a stream for it, which `head`, `take`, `any` and their kin
use in its place. Whatever needs the whole list still gets the array.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial, reduce

from ....frontend import types
from ....lang.dtypes import BOOL, DType
from ....lang.origin import Role, Scope
from ...nodes import (
    After,
    Build,
    Call,
    Index,
    Input,
    Loop,
    Node,
    Nodes,
    Op,
    Param,
    Polynomial,
    Project,
    Select,
    bare,
    constant,
    effects_of,
    reachable,
)
from ...rewrite import Bindings, Substitution, substitute
from ...risks import risks
from ...simplify import arrays, build, loops
from ..base import combinators, zips
from ..base.boundary import function_type
from ..base.builtin_table import Table
from ..base.context import CallSite
from ..base.pending import prefixed
from ..base.values import (
    Jump,
    Lazy,
    Product,
    Repeated,
    Step,
    Stream,
    Value,
    apply,
    as_stream,
    element,
    fields,
    force,
    guard,
    leaves,
    length,
    not_data,
    refill,
    scalar,
    transform,
)
from . import streams
from .array_literals import row_by_row

builtin = Table()

_EMPTY = "EmptyArray: the array is empty"
_PAST = "IndexOutOfRange: the index {} is past the end of the list"


# Arrays and their streams


def _key(xs: Value) -> Nodes:
    if isinstance(xs, Product):
        parts = [*map(_key, xs.fields)]
        return tuple(leaf for part in parts for leaf in part) if all(parts) else ()
    return (xs,) if isinstance(xs, Node) else ()


def _remembered(site: CallSite, xs: Value) -> Callable[[], Stream] | None:
    """An array that has gained checks since has a stream that makes them too."""
    if isinstance(xs, Stream):
        return lambda: xs
    key, streams_ = _key(xs), site.evaluator.streams
    if not (found := streams_.get(tuple(map(bare, key)))):
        return None
    stream, known = found
    effects = [effect for leaf in key for effect in effects_of(leaf) if effect not in known]
    return lambda: as_stream(guard(effects, stream()), site.span)


def remember(site: CallSite, array: Value, stream: Callable[[], Stream]) -> Value:
    if key := _key(array):
        effects = {effect for leaf in key for effect in effects_of(leaf)}
        site.evaluator.streams.setdefault(tuple(map(bare, key)), (cache(stream), effects))
    return array


def with_streams(site: CallSite, value: Value, like: Value, again: Callable[[], Value]) -> Value:
    """Each list of `value` for which `like` has a stream takes that of its twin, made `again`."""
    again = cache(again)

    def stream() -> Stream:
        found = _remembered(site, twin := again())
        return found() if found else as_stream(twin, site.span)

    if _remembered(site, like):
        remember(site, value, stream)
    elif isinstance(value, Product) and isinstance(like, Product):
        for k, pair in enumerate(zip(value.fields, like.fields, strict=True)):
            with_streams(site, *pair, partial(lambda k: fields(again(), site.span)[k], k))
    return value


def _derived(
    site: CallSite,
    sources: Sequence[Value],
    stream: Callable[[], Stream],
    array: Lazy,
    is_sequential: bool = False,
) -> Value:
    """A list that is made from others: the stream if they are endless, and else the array."""
    if any(isinstance(xs, Stream) for xs in sources):
        return stream()
    is_lazy = is_sequential or any(_remembered(site, xs) for xs in sources)
    return (
        remember(site, force(array), stream)
        if is_lazy and all(map(_key, sources))
        else force(array)
    )


def _source(site: CallSite, xs: Value, scope: Scope) -> Stream:
    """The stream from which another is made, in the loop body `scope`."""
    if isinstance(xs, Stream):
        return xs
    if (stream := _remembered(site, xs)) and _is_made_in(xs, scope):
        return stream()
    i = arrays.loop_index(length(xs, site.span))
    inlined = _Inliner(i, scope)
    item = transform(inlined, element(xs, i, site.span))

    def step(k: Node, state: Value) -> Step:
        return Step(build.TRUE, build.TRUE, transform(Substitution({i: k}), item), state)

    return Stream(length(xs, site.span), step, site.span)


def _is_made_in(xs: Value, scope: Scope) -> bool:
    array = bare(_key(xs)[0])
    return isinstance(array, Project) and array.loop.origin.scope is scope


class _Inliner(Substitution):
    """Computes an element of a map where it is read, so that the rest of the map need not be."""

    def __init__(self, index: Param, scope: Scope) -> None:
        super().__init__({index: index})
        self.index, self.where = index, scope
        self.places: dict[Loop, Node] = {}

    def visit(self, node: Node, scope: Bindings) -> Node:
        match node:
            case Index(Project(Build(origin=origin) as loop, position), i) if self.index in i.free:
                is_own = origin.scope is self.where and origin.role is not Role.Materialize
                is_once = i.free - {self.index} <= loop.free and self.index not in loop.free
                if is_own and is_once and self.places.setdefault(loop, bare(i)) is bare(i):
                    i = build.after(effects_of(loop.size), i)
                    (item,) = substitute([loop.values[position]], {loop.index: i})
                    return self(build.after(effects_of(i), item), scope)
        return super().visit(node, scope)


def _lazily(site: CallSite, xs: Value, *demands: Node, loops: bool = False) -> Stream | None:
    """The stream to use in place of a list, unless it would be run again and again.

    That is so if the `demands` on it change in a loop in which the list does not. A caller that
    `loops` over the stream an unknown number of times cannot do so on chunks.
    """
    if isinstance(xs, Stream) or not (remembered := _remembered(site, xs)):
        return xs if isinstance(xs, Stream) else None
    free = frozenset().union(*(leaf.free for leaf in _key(xs)))
    is_alike = bool(free) and _is_made_in(xs, site.evaluator.scope)
    if not (is_alike or all(demand.free <= free for demand in demands)):
        return None
    stream = remembered()
    is_in_order = loops or (stream.rows or stream).has_state
    return None if site.evaluator.is_chunked and is_in_order else stream


def _tested(site: CallSite, xs: Value, test: Callable[[Value], Node]) -> Stream | None:
    """`_lazily`, for a caller that tests the elements."""
    if isinstance(xs, Stream) or not _remembered(site, xs):
        return _lazily(site, xs)
    like = refill(xs, [Input("x", leaf.dtype, (build.ONE,) * (leaf.rank - 1)) for leaf in _key(xs)])
    return _lazily(site, xs, scalar(site.evaluator.in_loop(lambda: test(like)), site.span))


def _holds(site: CallSite, predicate: Value) -> Callable[[Value], Node]:
    return lambda x: scalar(apply(predicate, x), site.span)


def _finished(site: CallSite, stream: Stream) -> Value:
    return (
        stream
        if stream.is_endless
        else remember(site, streams.stored(site, stream), lambda: stream)
    )


def _is_storable(xs: Value, stream: Stream) -> bool:
    """Rows that are collected one at a time would have to agree, which the array's need not."""
    is_collected = stream.may_skip and (stream.has_state or stream.may_end)
    return not is_collected or all(leaf.rank == 1 for leaf in _key(xs))


# Lists from lists


@builtin("endless")
def _endless(site: CallSite, size: Node, item: Value) -> Value:
    def step(i: Node, state: Value) -> Step:
        return Step(build.TRUE, build.TRUE, apply(item, i), state)

    return Stream(size, step, site.span, is_endless=True)


@builtin("isEndless")
def _is_endless(site: CallSite, xs: Value) -> Value:
    return build.const(isinstance(xs, Stream), BOOL)


@builtin("isHarmless", 2)
def _is_harmless(site: CallSite, step: Value, like: Value) -> Value:
    """Whether a step of a few numbers has no loop, and cannot fail whatever they are."""

    def is_of_numbers(value: Value) -> bool:
        if isinstance(value, Product):
            return all(map(is_of_numbers, value.fields))
        return isinstance(value, Node) and not value.rank

    if not is_of_numbers(like):
        return build.FALSE
    state = [*map(loops.state_for, leaves(like, site.span))]
    following = leaves(site.evaluator.in_loop(lambda: apply(step, refill(like, state))), site.span)
    own = (node for node in reachable(following) if not node.free.isdisjoint(state))
    others = leaves(like, site.span) if len(state) > 1 else ()  # fields that may not be needed
    may_fail = risks([*following, *others])
    return build.const(not (may_fail or any(isinstance(x, Loop) for x in own)), BOOL)


@builtin("hasRows")
def _has_rows(site: CallSite, xs: Value) -> Value:
    return build.const(any(leaf.rank > 1 for leaf in _key(xs)), BOOL)


@builtin("akinTo")
def _akin_to(site: CallSite, xs: Value, source: Value) -> Value:
    return zips.made_from(site, xs, source)


def zip_with(
    site: CallSite,
    function: Lazy,
    inputs: Sequence[Value],
    role: Role | None = None,
    is_zip: bool = False,
) -> Value:
    """The finite inputs give the length, which bounds the endless ones."""
    lists, scope = [xs for xs in inputs if not isinstance(xs, Repeated)], site.evaluator.scope
    finite = [xs for xs in lists if not isinstance(xs, Stream)]

    def item(*elements: Value) -> Value:
        supply = iter(elements)
        return apply(
            function, *[x.element if isinstance(x, Repeated) else next(supply) for x in inputs]
        )

    def stream() -> Stream:
        first, *others = (_source(site, xs, scope) for xs in lists)
        if others:
            return streams.zipped(site, [first, *others], item)
        return streams.selected(first, lambda x: (build.TRUE, item(x)), may_skip=False)

    if lists and not finite:
        return stream()
    size = None
    if len(finite) < len(lists):
        sizes = [length(xs, site.span) for xs in finite]
        size = zips.least_length(site, finite, sizes) if is_zip and sizes[1:] else sizes[0]
    cut = [streams.stored(site, xs, size) if isinstance(xs, Stream) else xs for xs in inputs]
    for new, old in zip(cut, inputs, strict=True):
        if new is not old and finite[1:]:
            zips.made_from(site, new, *finite)
    array = combinators.zip_with(site, function, cut, role, is_zip)
    # A stream would not notice lengths that differ.
    is_even = len(finite) == 1 and all(
        xs.size is streams.UNBOUNDED and not xs.may_end for xs in lists if isinstance(xs, Stream)
    )
    return _derived(site, finite, stream, array) if is_even else array


@builtin("map")
def _map(site: CallSite, function: Value, *inputs: Value) -> Value:
    return zip_with(site, function, [row_by_row(site, xs) for xs in inputs], is_zip=True)


@builtin("mapEven")
def _map_even(site: CallSite, function: Value, *inputs: Value) -> Value:
    return zip_with(site, function, inputs)


def expand(
    site: CallSite,
    xs: Value,
    item: Callable[[Value], Value],
    spread: bool,
    sooner: Callable[[], Value | None] = lambda: None,
) -> Value:
    """`item` gives a pair: whether to keep something, and that element or, if `spread`, list.

    `sooner` may have a better way to the whole array.
    """
    span, scope, xs = site.span, site.evaluator.scope, row_by_row(site, xs)

    def select(x: Value) -> tuple[Node, Value]:
        is_kept, value = fields(item(x), span)
        return scalar(is_kept, span), value

    def select_stream(x: Value) -> tuple[Node, Value]:
        is_kept, row = select(x)
        return is_kept, _source(site, row, site.evaluator.scope)

    def stream() -> Stream:
        source = _source(site, xs, scope)
        kept = streams.selected(source, select, may_skip=True)
        if not spread:
            return kept
        rows = streams.selected(replace(source, rows=None), select_stream, may_skip=True)
        return streams.flattened(replace(kept, rows=None), rows)

    def array() -> Value:
        if made := sooner():
            return made
        size = length(xs, span)
        return combinators.expand(site, size, lambda i: item(element(xs, i, span)), spread)

    return _derived(site, [xs], stream, site.evaluator.delay(array), is_sequential=True)


@builtin("collect")
def _collect(site: CallSite, function: Value, xs: Value) -> Value:
    return expand(site, xs, partial(apply, function), spread=False)


@builtin("concatMap")
def _concat_map(site: CallSite, function: Value, xs: Value) -> Value:
    def joined() -> Value | None:
        """A few arrays in a literal are joined as by `++`, so that the length is known."""
        items = site.evaluator.literals.get(xs, ()) if isinstance(xs, Node) else ()
        parts = [apply(function, x) for x in items]
        if not (parts and all(isinstance(part, Node) for part in parts)):
            return None
        type_ = function_type(site.result, site.result, site.result)
        join = site.evaluator.library("Arr.List.++", type_, site.mention)
        return reduce(lambda rest, part: apply(join, part, rest), reversed(parts))

    return expand(site, xs, lambda x: Product((build.TRUE, apply(function, x))), True, joined)


@builtin("accumulated", is_lazy=True)
def _accumulated(site: CallSite, function: Lazy, first: Lazy, given: Lazy, array: Lazy) -> Value:
    xs, scope = force(given), site.evaluator.scope

    def stream() -> Stream:
        return streams.accumulated(_source(site, xs, scope), force(first), partial(apply, function))

    return _derived(site, [xs], stream, array, is_sequential=True)


@builtin("joined", is_lazy=True)
def _joined(site: CallSite, first: Lazy, second: Lazy, array: Lazy) -> Value:
    parts, scope = [force(first), force(second)], site.evaluator.scope
    if isinstance(parts[1], Jump):
        return prefixed(site, *parts)
    if isinstance(parts[0], Jump):
        raise not_data(parts[0], site.span)

    def stream() -> Stream:
        return streams.joined(site, *[_source(site, xs, scope) for xs in parts])

    longer = (xs for xs, other in zip(parts, parts[::-1], strict=True) if _is_short(site, other))
    whole = zips.made_from(site, _derived(site, parts, stream, array), *longer)
    if len(key := _key(whole)) == 1 and key[0].dtype is DType.Word32:
        site.evaluator.spellings.setdefault(key[0], (parts[0], parts[1]))
    return whole


def _is_short(site: CallSite, xs: Value) -> bool:
    return bool(_key(xs)) and constant(length(xs, site.span)) == 1


@builtin("dropped", is_lazy=True)
def _dropped(site: CallSite, count: Lazy, given: Lazy, array: Lazy) -> Value:
    return dropped(site, scalar(count, site.span), force(given), array)


def dropped(site: CallSite, count: Node, xs: Value, array: Lazy) -> Value:
    if isinstance(xs, Stream):
        return streams.drop(site, xs, count)
    free = frozenset().union(*(leaf.free for leaf in _key(xs)))
    stream = _remembered(site, xs) if count.free <= free and not site.evaluator.is_chunked else None
    rest = zips.made_from(site, force(array), xs)
    return remember(site, rest, lambda: streams.drop(site, stream(), count)) if stream else rest


# What stops early


@builtin("withPrefixes", 2)
def _with_prefixes(site: CallSite, prefix: Value, xs: Value) -> Value:
    if key := _key(xs):
        site.evaluator.prefixes[key] = prefix
    return xs


@builtin("taken", is_lazy=True)
def _taken(site: CallSite, wanted: Lazy, given: Lazy, array: Lazy) -> Value:
    count, xs = scalar(wanted, site.span), force(given)
    if prefix := site.evaluator.prefixes.get(_key(xs)):
        return apply(prefix, count)
    stream = _lazily(site, xs, count, loops=True)
    if not (stream and _is_storable(xs, stream)):
        return force(array)
    return remember(site, streams.stored(site, stream, count), lambda: streams.take(stream, count))


@builtin("span")
def _span(site: CallSite, predicate: Value, xs: Value) -> Value:
    holds = _holds(site, predicate)
    stream = _tested(site, xs, holds)
    if not (stream and _is_storable(xs, stream)):
        stream = (
            _source(site, xs, site.evaluator.scope)
            if not _remembered(site, xs)
            else as_stream(xs, site.span)
        )
    start, state = streams.seek(site, stream, lambda x: build.op("not", holds(x)))
    front = replace(stream, size=start, may_end=False, is_endless=False, rows=None)
    lazy_front = streams.take_while(stream, holds)
    first = streams.stored(site, lazy_front if stream.has_state and stream.may_skip else front)
    rest = streams.resumed(stream, start, state)
    if _remembered(site, xs):
        return Product((remember(site, first, lambda: lazy_front), _finished(site, rest)))
    others = streams.stored(site, streams.resumed(as_stream(xs, site.span), start, state))
    return Product(
        (remember(site, first, lambda: lazy_front), remember(site, others, lambda: rest))
    )


@builtin("any")
def _any(site: CallSite, predicate: Value, xs: Value) -> Value:
    holds = _holds(site, predicate)
    stream = _tested(site, xs, holds) or as_stream(xs, site.span)
    return streams.has_element(site, streams.selected(stream, lambda x: (holds(x), x), True))


@builtin("null")
def _null(site: CallSite, xs: Value) -> Value:
    if stream := _lazily(site, xs):
        return build.op("not", streams.has_element(site, stream))
    return build.op("eq", length(xs, site.span), build.ZERO)


@builtin("element", 3, is_lazy=True)
def _element(site: CallSite, index: Lazy, given: Lazy, otherwise: Lazy) -> Value:
    i, xs = scalar(index, site.span), force(given)
    if not (stream := _lazily(site, xs, i, loops=True)):
        return force(otherwise)
    rest = streams.drop(site, stream, i)
    return streams.head(site, rest, lambda holds: build.check(holds, site.failure(_PAST), i))


@builtin("head", 2, is_lazy=True)
def _head(site: CallSite, given: Lazy, otherwise: Lazy) -> Value:
    xs, failure = force(given), site.failure(_EMPTY)
    if prefix := site.evaluator.prefixes.get(_key(xs)):
        first = apply(prefix, build.ONE)
        check = build.check(build.positive(length(first, site.span)), failure)
        return guard([check], element(first, build.after([check], build.ZERO), site.span))
    stream = _lazily(site, xs)
    return (
        streams.head(site, stream, lambda holds: build.check(holds, failure))
        if stream
        else force(otherwise)
    )


def matched(
    site: CallSite, xs: Value, count: int, is_exact: bool, check: streams.Require
) -> tuple[Node, list[Value]] | None:
    """Whether a list has `count` elements, or more, and those elements. None for a plain array."""
    if not (stream := _lazily(site, xs)):
        return None
    if stream.rows and count == 1 and not is_exact:
        return streams.has_element(site, stream), [streams.head(site, stream, check)]
    if count and stream.has_state and site.evaluator.is_chunked and stream is not xs:
        return None
    fits: Node = build.TRUE
    items = []
    for _ in range(count):
        is_found, item, stream = streams.uncons(site, stream, check)
        fits = build.both(fits, is_found)
        items.append(item)
    if is_exact:
        fits = build.both(fits, build.op("not", streams.has_element(site, stream)))
    return fits, items


# `foldr`, whose operator may not need the rest of the list


def _on_unknown_rest(
    site: CallSite, operator: Value, x: Value, like: Value
) -> tuple[list[Param], Value]:
    params = [loops.state_for(leaf) for leaf in _key(like)]
    return params, site.evaluator.in_loop(lambda: apply(operator, x, refill(like, params)))


def _needs(node: Node, rest: Sequence[Param]) -> Node:
    """A test that does not need the rest, and holds wherever the node does."""

    @cache
    def needs(part: Node) -> Node:
        match part:
            case _ if part.free.isdisjoint(rest):
                return build.FALSE
            case After(effects, value) if all(e.free.isdisjoint(rest) for e in effects):
                return (
                    build.TRUE if needs(value) is build.TRUE else build.after(effects, needs(value))
                )
            case Select(condition, then, otherwise) if condition.free.isdisjoint(rest):
                arms = needs(then), needs(otherwise)
                return build.TRUE if arms == (build.TRUE,) * 2 else build.select(condition, *arms)
            case Select() | Op() | Polynomial() | Call():
                tests = {needs(operand) for operand in part.operands} - {build.FALSE}
                return tests.pop() if len(tests) == 1 else build.TRUE
        return build.TRUE

    return needs(node)


@builtin("needsRest", 3)
def _needs_rest(site: CallSite, operator: Value, like: Value, x: Value) -> Value:
    """Fields may be needed apart, so they must all agree."""
    if not _key(like):
        return build.TRUE
    params, result = _on_unknown_rest(site, operator, x, like)
    tests = {_needs(leaf, params) for leaf in _key(result)}
    return tests.pop() if len(tests) == 1 else build.TRUE


@builtin("alwaysNeedsRest", 2)
def _always_needs_rest(site: CallSite, operator: Value, like: Value) -> Value:
    kind = site.arguments[0]
    assert isinstance(kind, types.Function)
    x = combinators.placeholder(site, kind.argument, loops.state_for)
    return build.const(_needs_rest(site, operator, like, x) is build.TRUE, BOOL)


@builtin("whereNeeded", 3)
def _where_needed(site: CallSite, operator: Value, x: Value, rest: Value) -> Value:
    """The operator, without the branches that do not need the rest."""
    params, result = _on_unknown_rest(site, operator, x, rest)

    def pruned(node: Node) -> Node:
        if isinstance(choice := bare(node), Select) and choice.condition.free.isdisjoint(params):
            arms = [arm for arm in choice.operands[1:] if not arm.free.isdisjoint(params)]
            return build.after(effects_of(node), pruned(arms[0])) if len(arms) == 1 else node
        return node

    given = Substitution(dict(zip(params, _key(rest), strict=True)))
    return transform(lambda node: given(pruned(node)), result)
