"""Lists that are made only as far as they are needed: what makes one from another, and what ends
it.

A stream without state can be entered at any step, so its loops are searches and maps, which run in
vectors and on threads. One with state runs in order.

    head (filter p [1 ..])                  =>    k = search i: p (i + 1);  k + 1
    take n (iterate f x)                    =>    fold i < n from x: yield the state
    takeWhile p (iterate f x)               =>    count the steps with a while; then as `take`
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeAlias

from ....lang.dtypes import INT
from ....lang.source import Span
from ...nodes import Node, constant
from ...simplify import arrays, build
from ...simplify.build import ONE, TRUE, ZERO
from ..base import combinators
from ..base.branches import choose, either
from ..base.context import CallSite
from ..base.values import (
    UNIT,
    Product,
    Step,
    Stream,
    Value,
    array_of,
    as_stream,
    contents,
    element,
    fields,
    guard,
    leaves,
    length,
    refill,
    scalar,
)

UNBOUNDED = build.const(INT.bounds[1])  # more steps than can ever be taken

_A_LIFETIME = 1 << 62  # of steps
_WORTH_A_ROUND = 64  # steps
Require: TypeAlias = Callable[[Node], Node]  # from a condition to the check that it holds


def _plus(a: Node, b: Node) -> Node:
    return build.op("add", a, b)


def _minus(a: Node, b: Node) -> Node:
    return build.op("sub", a, b)


# Streams from streams


def selected(xs: Stream, select: Callable[[Value], tuple[Node, Value]], may_skip: bool) -> Stream:
    """`map` and `filter` in one: `select` says whether to keep an element, and as what."""

    def step(i: Node, state: Value) -> Step:
        own = xs.step(i, state)
        is_kept, item = select(own.element)
        return own._replace(is_kept=build.both(own.is_kept, is_kept), element=item)

    def in_row(row: Value) -> tuple[Node, Value]:
        return TRUE, selected(as_stream(row, xs.span), select, may_skip)

    rows = xs.rows and selected(xs.rows, in_row, may_skip=False)
    return replace(xs, step=step, may_skip=xs.may_skip or may_skip, rows=rows)


def accumulated(xs: Stream, first: Value, function: Callable[[Value, Value], Value]) -> Stream:
    """The outputs of `mapAccumL`."""

    def step(i: Node, state: Value) -> Step:
        inner, total = fields(state, xs.span)
        own = xs.step(i, inner)
        following, item = fields(function(total, own.element), xs.span)
        following = choose(own.is_kept, following, total, xs.span)
        return own._replace(element=item, state=Product((own.state, following)))

    return replace(xs, step=step, state=Product((xs.state, first)), rows=None)


def take(xs: Stream, count: Node) -> Stream:
    if not xs.may_skip:
        return replace(xs, size=build.op("min", count, xs.size), is_endless=False)

    def step(i: Node, state: Value) -> Step:
        inner, taken = fields(state, xs.span)
        own, so_far = xs.step(i, inner), scalar(taken, xs.span)
        is_alive = build.both(build.op("lt", so_far, count), own.is_alive)
        taken = build.select(own.is_kept, _plus(so_far, ONE), so_far)
        return own._replace(is_alive=is_alive, state=Product((own.state, taken)))

    return Stream(xs.size, step, xs.span, Product((xs.state, ZERO)), may_end=True, may_skip=True)


def take_while(xs: Stream, holds: Callable[[Value], Node]) -> Stream:
    def step(i: Node, state: Value) -> Step:
        own = xs.step(i, state)
        goes_on = build.select(own.is_kept, holds(own.element), TRUE)
        return own._replace(is_alive=build.both(own.is_alive, goes_on))

    return replace(xs, step=step, may_end=True, is_endless=False, rows=None)


def resumed(xs: Stream, start: Node, state: Value) -> Stream:
    def step(i: Node, state: Value) -> Step:
        return xs.step(_plus(start, i), state)

    size = UNBOUNDED if xs.size is UNBOUNDED else build.nonnegative(_minus(xs.size, start))
    return replace(xs, size=size, step=step, state=state, rows=None)


def drop(site: CallSite, xs: Stream, count: Node) -> Stream:
    if xs.may_skip or xs.may_end:
        start, state = seek(site, take(replace(xs, may_skip=True), count), lambda _: build.FALSE)
        return resumed(xs, start, fields(state, xs.span)[0])
    count = build.op("min", count, xs.size)
    if not xs.has_state:
        return resumed(xs, count, xs.state)
    states = combinators.steps(site, count, xs.state, lambda i, s: [xs.step(i, s).state])
    return resumed(xs, count, states.fields[0])


def joined(site: CallSite, xs: Stream, ys: Stream) -> Stream:
    xs = bounded(site, xs)
    size = _plus(xs.size, build.op("min", ys.size, _minus(UNBOUNDED, xs.size)))
    size = build.after([xs.size], UNBOUNDED) if ys.size is UNBOUNDED else size
    return either(size, lambda i: build.op("lt", i, xs.size), xs, ys, xs.size)


def zipped(site: CallSite, inputs: Sequence[Stream], function: Callable[..., Value]) -> Stream:
    """It ends with the shortest input."""
    parts = [_without_skips(site, xs) if xs.may_skip else xs for xs in inputs]
    has_state, span = any(xs.has_state for xs in parts), parts[0].span

    def step(i: Node, state: Value) -> Step:
        states = fields(state, span) if has_state else [state] * len(parts)
        own = [xs.step(i, inner) for xs, inner in zip(parts, states, strict=True)]
        is_alive = reduce(build.both, (each.is_alive for each in own))
        following = Product(tuple(each.state for each in own)) if has_state else state
        return Step(is_alive, TRUE, function(*[each.element for each in own]), following)

    size = reduce(partial(build.op, "min"), (xs.size for xs in parts))
    state = Product(tuple(xs.state for xs in parts if has_state))
    may_end, is_endless = any(xs.may_end for xs in parts), all(xs.is_endless for xs in parts)
    return Stream(size, step, span, state, may_end, is_endless=is_endless)


def _without_skips(site: CallSite, xs: Stream) -> Stream:
    """Each step seeks the next element."""

    def step(_: Node, state: Value) -> Step:
        start, inner = fields(state, xs.span)
        rest = resumed(xs, scalar(start, xs.span), inner)
        skipped, inner = seek(site, rest, lambda _: TRUE)
        own = rest.step(skipped, inner)
        following = _plus(scalar(start, xs.span), _plus(skipped, ONE))
        is_alive = build.both(_is_within(skipped, rest), own.is_alive)
        return Step(is_alive, TRUE, own.element, Product((following, own.state)))

    may_end = xs.may_end or xs.size is not UNBOUNDED
    state = Product((ZERO, xs.state))
    return Stream(UNBOUNDED, step, xs.span, state, may_end, is_endless=xs.is_endless)


def _is_within(step: Node, xs: Stream) -> Node:
    return TRUE if xs.size is UNBOUNDED else build.op("lt", step, xs.size)


def flattened(rows: Stream, streams: Stream) -> Stream:
    """The elements of `rows`, which `streams` has as streams. A step takes a row or an element."""
    span = rows.span

    def step(_: Node, state: Value) -> Step:
        counts, inner, row = fields(state, span)
        i, k = leaves(counts, span)
        has_more, own = build.op("lt", k, length(row, span)), rows.step(i, inner)
        is_alive = build.select(has_more, TRUE, build.both(_is_within(i, rows), own.is_alive))
        taken = choose(own.is_kept, own.element, blank, span)
        refilled = Product((Product((_plus(i, ONE), ZERO)), own.state, taken))
        advanced = Product((Product((i, _plus(k, ONE))), inner, row))
        following = choose(has_more, advanced, refilled, span)
        return Step(is_alive, has_more, element(row, k, span), following)

    blank = _no_elements(sample(as_stream(sample(streams).element, span)).element, span)
    state = Product((Product((ZERO, ZERO)), rows.state, blank))
    return Stream(UNBOUNDED, step, span, state, True, True, rows.is_endless, streams)


# What ends a stream


def seek(site: CallSite, xs: Stream, stops: Callable[[Value], Node]) -> tuple[Node, Value]:
    """The first step that ends the list or has an element that `stops`, and its state."""

    def is_last(own: Step) -> Node:
        return build.select(own.is_alive, build.both(own.is_kept, stops(own.element)), TRUE)

    if not xs.has_state:
        _, first = combinators.search(site, xs.size, lambda i: is_last(xs.step(i, xs.state)))
        return first, xs.state

    def step(state: Value) -> tuple[Node, Value]:
        number, inner = fields(state, xs.span)
        own = xs.step(i := scalar(number, xs.span), inner)
        is_within = build.after([xs.size], _is_within(i, xs))
        goes_on = build.both(is_within, build.op("not", is_last(own)))
        return goes_on, Product((_plus(i, ONE), own.state))

    number, state = fields(combinators.repeat_while(site, Product((ZERO, xs.state)), step), xs.span)
    return build.nonnegative(scalar(number, xs.span)), state


def bounded(site: CallSite, xs: Stream) -> Stream:
    """The same list, with its end found."""
    if not xs.may_end:
        return xs

    def step(i: Node, state: Value) -> Step:
        return xs.step(i, state)._replace(is_alive=TRUE)

    size, _ = seek(site, xs, lambda _: build.FALSE)
    return replace(xs, size=size, step=step, may_end=False)


def has_element(site: CallSite, xs: Stream) -> Node:
    if xs.rows:
        return has_element(site, _rows_with_elements(site, xs.rows))
    if xs.has_state or xs.may_end or not xs.may_skip:
        return uncons(site, xs, None)[0]
    return combinators.search(site, xs.size, lambda i: xs.step(i, xs.state).is_kept)[0]


def _rows_with_elements(site: CallSite, rows: Stream) -> Stream:
    return selected(rows, lambda row: (has_element(site, as_stream(row, rows.span)), row), True)


def uncons(site: CallSite, xs: Stream, require: Require | None) -> tuple[Node, Value, Stream]:
    """Whether there is an element, the first, and the others. `require` checks that there is."""
    i, state = seek(site, xs, lambda _: TRUE) if xs.may_skip else (ZERO, xs.state)
    is_found = build.after([i, xs.size], _is_within(i, xs))
    if xs.may_end:
        is_found = build.both(is_found, xs.step(i, state).is_alive)
    if not require:
        return is_found, UNIT, xs
    checks = [require(is_found)]
    own = xs.step(build.after(checks, i), state)
    rest = resumed(xs, build.after(checks, _plus(i, ONE)), guard(checks, own.state))
    return is_found, guard(checks, own.element), replace(rest, size=build.after(checks, rest.size))


def head(site: CallSite, xs: Stream, require: Require) -> Value:
    if not xs.rows:
        return uncons(site, xs, require)[1]
    row = head(site, _rows_with_elements(site, xs.rows), require)
    return head(site, as_stream(row, xs.span), require)


def stored(site: CallSite, xs: Stream, limit: Node | None = None) -> Value:
    """The array of its elements, or of at most `limit` of them."""
    if not xs.may_skip:
        xs = bounded(site, take(xs, limit) if limit else xs)
        if not xs.has_state:
            return combinators.generate(site, xs.size, lambda i: xs.step(i, xs.state).element)

        def step(i: Node, state: Value) -> list[Value]:
            own = xs.step(i, state)
            return [own.state, own.element]

        return combinators.steps(site, xs.size, xs.state, step).fields[1]
    if xs.has_state or (limit and xs.may_end):
        return _collected(site, xs, limit or UNBOUNDED)
    if limit:
        return _first_kept(site, xs, limit)
    xs = bounded(site, xs)
    return combinators.expand(site, xs.size, lambda i: Product(xs.step(i, xs.state)[1:3]), False)


def _collected(site: CallSite, xs: Stream, limit: Node) -> Value:
    """Each step adds an element, or as much of a row as is wanted.

    An endless list of numbers will reach its limit, so their array has that length from the start.
    """
    source, span, origin = xs.rows or xs, xs.span, site.origin()
    like = sample(source).element
    like = sample(as_stream(like, span)).element if xs.rows else like
    parts = contents(like, span)
    never_ends = not source.may_end and (constant(source.size) or 0) >= _A_LIFETIME
    is_sized = never_ends and limit is not UNBOUNDED and not any(x.rank for x in parts)

    def with_more(old: Node, count: Node, new: Node) -> Node:
        if is_sized:
            return arrays.splice(old, (count,), (ONE,), new, origin)
        return arrays.append(old, new, False, origin)

    def step(state: Value) -> tuple[Node, Value]:
        number, inner, so_far = fields(state, span)
        counted, kept = fields(so_far, span)
        own, count = source.step(i := scalar(number, span), inner), scalar(counted, span)
        wanted = _minus(limit, count)
        if xs.rows:
            added = stored(site, as_stream(own.element, span), build.nonnegative(wanted))
        else:
            added = array_of(
                own.element, [arrays.stack([x], origin) for x in leaves(own.element, span)]
            )
        pairs = zip(leaves(kept, span), leaves(added, span), strict=True)
        filled = refill(kept, [with_more(old, count, new) for old, new in pairs])
        longer = Product((_plus(count, length(added, span)), filled))
        is_within = build.after([source.size], _is_within(i, source))
        goes_on = reduce(build.both, [build.positive(wanted), is_within, own.is_alive])
        following = choose(own.is_kept, longer, so_far, span)
        return goes_on, Product((_plus(i, ONE), own.state, following))

    first = _no_elements(like, span)
    if is_sized:
        blank = refill(like, [arrays.empty(x.dtype, 0) for x in parts])
        first = combinators.generate(site, build.nonnegative(limit), lambda _: blank)
    state = Product((ZERO, source.state, Product((ZERO, first))))
    count, kept = fields(fields(combinators.repeat_while(site, state, step), span)[2], span)
    return guard([scalar(count, span)], kept)


def _first_kept(site: CallSite, xs: Stream, limit: Node) -> Value:
    """Each round filters as many steps as there are elements still wanted, and so no step too many.

    If that is only a few, it first seeks the next element.
    """
    span, origin = xs.span, site.origin()

    def step(state: Value) -> tuple[Node, Value]:
        done, places = leaves(state, span)
        rest = resumed(xs, done, xs.state)
        wanted = _minus(limit, arrays.size(places))
        is_little = build.op("lt", wanted, build.const(_WORTH_A_ROUND))
        start = _plus(done, build.select(is_little, seek(site, rest, lambda _: TRUE)[0], ZERO))
        count = build.nonnegative(build.op("min", wanted, _minus(xs.size, start)))

        def item(k: Node) -> Value:
            return Product((xs.step(_plus(start, k), xs.state).is_kept, _plus(start, k)))

        added = scalar(combinators.expand(site, count, item, spread=False), span)
        goes_on = build.both(build.positive(wanted), build.op("lt", done, xs.size))
        return goes_on, Product((_plus(start, count), arrays.append(places, added, False, origin)))

    _, places = leaves(
        combinators.repeat_while(site, Product((ZERO, arrays.empty(INT, 1))), step), span
    )
    return combinators.generate(
        site, arrays.size(places), lambda k: xs.step(arrays.index(places, k), xs.state).element
    )


def _no_elements(like: Value, span: Span) -> Value:
    return array_of(like, [arrays.empty(x.dtype, x.rank + 1) for x in contents(like, span)])


def sample(xs: Stream) -> Step:
    """Some step, to show what the elements are like. It must not be run."""
    return xs.step(arrays.loop_index(xs.size), xs.state)
