"""Loops whose state is an array, which the compiler changes in place wherever it can.

A step is put together from changes that nest, and from reads of the arrays that they replace.
"""

from dataclasses import dataclass, replace
from functools import partial, reduce

from .datatypes import BOOL, INT, Array, Product, base, rank, sizes
from .forms import case, form, is_array, is_shallow, short_range
from .hints import commuting, is_filled, operator
from .leaves import has
from .places import below, generated, length_along, on_places, place, put, read, sliced, span
from .terms import Term
from .writer import require

_COMPARISONS = ("==", "==", "/=", "<", "<=", "<=", ">", ">=")


@dataclass(frozen=True)
class _Step:
    """`k` changes from step to step, and is an index of any axis of this `size`."""

    w: object
    k: Term
    size: tuple | None = None
    room: int = 2  # for changes inside changes
    olds: tuple = ()  # the arrays that earlier changes have replaced

    def named(self, term):
        return self.w.named(term, is_guarded=True)

    @property
    def inner(self):
        return replace(self, room=self.room - 1)

    # Reading

    def index(self, ys, axis):
        w, k = self.w, self.k
        if (sizes(ys.type)[axis] == self.size and w.one_in(1.5)) or (w.may_fail and w.one_in(6)):
            return k
        n = length_along(w, ys, axis)
        return w.pick(
            *[lambda: self.named(w.call("mod", k, n))] * 3,
            lambda: self.named(w.call("mod", w.call(w.pick("+", "-", "*"), k, w.pick(1, 2)), n)),
            lambda: self.named(w.call("mod", w.leaf(INT), n)),
            lambda: w.pick(w.number(0, INT), w.call("-", n, 1)),
        )()

    def indices(self, ys, axes=None):
        return [self.index(ys, axis) for axis in range(axes or rank(ys.type))]

    def element(self, ys):
        return self.named(read(self.w, ys, self.indices(ys)))

    def test(self, ys):
        w = self.w
        if w.one_in(3):
            return w.call(w.pick("even", "odd"), self.k)
        return w.coerced(self.element(ys), BOOL)

    def value(self, first, *others):
        """Like the first, from all of them, and perhaps from an array as it was before."""
        w = self.w
        others = [
            *others,
            *([self.late(w.pick(*self.olds))] if self.olds and w.one_in(1.2) else []),
        ]
        if w.one_in(4):
            return w.body([self.named(x) for x in (first, *others)], first.type)
        return reduce(w.mixed, others or [self.k], first)

    def part(self, ys):
        """An element, a row, a column or a window."""
        w, axes = self.w, rank(ys.type)

        def row(most):
            return self.named(read(w, ys, self.indices(ys, most))) if most else ys

        def column():
            j = self.index(ys, 1)
            return w.call("map", lambda r: w.call("!", r, j), ys)

        def window():
            line = row(w.random.randrange(axes))
            return w.call("take", w.pick(2, 3), w.call("drop", self.index(line, 0), line))

        wider = [partial(row, axes - 1), partial(row, 1), column] * (axes > 1)
        return self.named(w.pick(*[partial(row, axes), window] * 2, *wider)())

    def late(self, old):
        """A read that is left to a branch or a loop, which may wait for the newest array."""
        w, element = self.w, base(old.type)
        new = next(x for x in w.visible[::-1] if x.type == old.type or x is old)

        def branch():
            return w.choice(self.test(new), w.coerced(self.part(old), element), self.element(new))

        def loop():
            *first, start = self.indices(old)
            n, move = length_along(w, old, len(first)), w.pick("+", "+", "-")

            def add(total, j):
                i = w.call(move, start, j)
                more = w.mixed(total, self.named(read(w, old, [*first, i])))
                return w.choice(w.is_index(i, n), more, total)

            counts = w.call("enumFromTo", 0, w.pick(1, 2, w.call("mod", self.k, 3)))
            return w.call("foldl'", add, self.element(new), counts)

        return self.named(w.pick(partial(self.part, old), *[branch, loop] * 2)())

    # Changes that keep the shape

    def changed(self, ys):
        plain = [self.one, self.rebuilt, self.spliced] * 2 + [self.swapped, self.scattered]
        nested = [self.branch, self.loop, *[self.twice] * 3, *[self.row] * 6 * (rank(ys.type) > 1)]
        return self.w.pick(self.one, self.mapped, *plain, *nested * (self.room > 0))(ys)

    def _like(self, ys, term):
        """A name for it, with the sizes of the array that it replaces."""
        return self.named(replace(term, type=ys.type))

    def one(self, ys):
        w = self.w
        indices = self.indices(ys, w.pick(rank(ys.type), w.random.randint(1, rank(ys.type))))
        source = indices if w.one_in(1.5) else self.indices(ys, len(indices))
        others = [self.part(ys)] * w.one_in(3)
        return put(w, indices, self.value(self.named(read(w, ys, source)), *others), ys)

    def swapped(self, ys):
        w, axes = self.w, span(self.w, rank(ys.type))
        i, j = self.indices(ys, axes), self.indices(ys, axes)
        a, b = read(w, ys, i), read(w, ys, j)
        if w.one_in(2):
            return put(w, i, b, self._like(ys, put(w, j, a, ys)))
        pairs = w.list(w.tuple(place(w, i), b), w.tuple(place(w, j), a))
        return on_places(w, "//", ys, pairs, result=ys.type)

    def places(self, ys, axes):
        """A few that are written out, or a loop's worth."""
        w = self.w
        if w.one_in(2):
            return w.list(*(place(w, self.indices(ys, axes)) for _ in range(w.pick(1, 2, 2, 3))))
        counts = w.pick(short_range(w, self.k), w.leaf(Array(INT)))
        return w.call("map", lambda j: place(w, _Step(w, j).indices(ys, axes)), counts)

    def scattered(self, ys):
        w, axes = self.w, span(self.w, rank(ys.type))
        row = below(ys.type, axes)
        places = self.named(self.places(ys, axes))
        if w.one_in(2):
            found = on_places(w, "gather", w.call("reverse", places), ys, result=Array(row))
            values = w.call("map", self.value, found) if w.one_in(2) else found
        else:
            values = w.call("replicate", w.call("length", places), self.value(w.leaf(row)))
        if commuting(row) and w.one_in(1.5):
            combine = operator(w, w.pick(*commuting(row))[0], row)
            return on_places(w, "scatterWith", combine, ys, places, values, result=ys.type)
        if w.one_in(2):
            return on_places(w, "//", ys, w.call("zip", places, values), result=ys.type)
        return on_places(w, "scatter", ys, places, values, result=ys.type)

    def mapped(self, ys):
        """Each element from itself."""
        w = self.w
        if has(base(ys.type), "Integral") and w.one_in(2):
            return divided(w, ys)
        other = w.pick(self.k, self.element(ys))
        return _deep(w, lambda y: self.value(y, other), ys)

    def rebuilt(self, ys):
        """Every element is written, but a test of the indices keeps some as they are."""
        w, axes = self.w, self.w.pick(rank(ys.type), self.w.random.randint(1, rank(ys.type)))
        pivots = self.indices(ys, axes)
        is_by_rows = axes > 1 and w.one_in(3)

        def test(indices):
            def compare(i, pivot):
                limit = w.pick(pivot, pivot, self.k, w.call("+", pivot, w.offset()))
                operands = (i, limit) if w.one_in(1.3) else (limit, i)
                return w.call(w.pick(*_COMPARISONS), *operands)

            pairs = [*zip(indices, pivots, strict=False)]
            tests = [compare(*w.pick(*pairs))] if w.one_in(2) else [compare(*p) for p in pairs]
            tests += [compare(*w.pick(*pairs))] * w.one_in(5)
            return reduce(partial(w.call, w.pick("&&", "&&", "||")), tests)

        def chosen(indices, old, new):
            return w.choice(test(indices), *w.random.sample([old, new], 2))

        def element(indices, own):
            lines = [[*indices[:k], pivots[k], *indices[k + 1 :]] for k in range(axes)]
            near = [*indices[:-1], w.call("max", 0, w.call("-", indices[-1], 1))]
            sources = w.random.sample([*lines, *lines, pivots, near], w.pick(0, 1, 1, 2))
            new = self.value(self.named(own), *(self.named(read(w, ys, at)) for at in sources))
            return new if is_by_rows and w.one_in(2) else chosen(indices, own, new)

        def by_imap(indices, part):
            if len(indices) == axes:
                return element(indices, part)
            new = w.call("imap", lambda i, x: by_imap([*indices, i], x), part)
            return chosen(indices, part, new) if is_by_rows and len(indices) == 1 else new

        def by_comprehension(*indices):
            if len(indices) == axes:
                return element(indices, read(w, ys, indices))
            counts = _upto(w, length_along(w, ys, len(indices)))
            meaning = w.call("map", lambda i: by_comprehension(*indices, i), counts)
            return Term("comprehension", meaning.type, (meaning,))

        if is_by_rows or w.one_in(3):
            return by_imap([], ys)
        if w.one_in(2):
            return by_comprehension()
        lengths = [length_along(w, ys, axis) for axis in range(axes)]
        return generated(w, lengths, lambda *at: element(at, read(w, ys, at)))

    def alike_slices(self, ys, axis):
        """Bounds that give slices of one length, which mostly overlap."""
        w, n = self.w, length_along(self.w, ys, axis)

        def halves():
            end = w.call("*", 2, w.call("div", n, 2))
            return [(0, end, 2), (1, end, 2)]

        def moving():
            i = self.index(ys, axis)
            return [(i, n, 1), (0, w.call("-", n, i), 1)]

        return w.pick(
            *[lambda: [(1, n, 1), (0, -1, 1)]] * 2,
            lambda: [(1, -1, 1), (2, n, 1), (0, -2, 1)],
            lambda: [(0, n, 1), (-1, -(2**63), -1)],
            lambda: [(w.offset(), w.pick(n, w.offset()), w.pick(1, 2, -1, -2))],
            halves,
            moving,
        )()

    def spliced(self, ys):
        w = self.w
        choices = [self.alike_slices(ys, axis) for axis in range(span(w, rank(ys.type)))]
        orders = [w.random.sample(own, len(own)) for own in choices]
        target, other, another = ([own[k % len(own)] for own in orders] for k in range(3))
        first = sliced(w, target if w.one_in(6) else other, ys)

        def zipped(a, b):
            return w.call("zipWith", zipped, a, b) if rank(a.type) else self.value(a, b)

        block = w.pick(
            lambda: first,
            *[lambda: _deep(w, self.value, first)] * 2,
            *[lambda: zipped(first, sliced(w, another, ys))] * 2,
        )()
        return sliced(w, target, ys, block)

    def row(self, ys):
        w = self.w
        indices = self.indices(ys, w.random.randint(1, rank(ys.type) - 1))
        source = self.indices(ys, len(indices)) if w.one_in(8) else indices
        inner = replace(self.inner, olds=(*self.olds, *[ys] * w.one_in(3)))
        change = w.pick(inner.changed, inner.loop, inner.loop, inner.branch, inner.scattered)
        return put(w, indices, change(self.named(read(w, ys, source))), ys)

    def branch(self, ys):
        w = self.w
        other = self.inner.changed(ys) if w.one_in(3) else w.pick(ys, ys, w.leaf(ys.type))
        return w.choice(self.test(ys), *w.random.sample([self.inner.changed(ys), other], 2))

    def twice(self, ys):
        new = self._like(ys, self.inner.changed(ys))
        return replace(self.inner, olds=(*self.olds, ys)).changed(new)

    def loop(self, ys):
        w, olds = self.w, (*self.olds, *[ys] * self.w.one_in(3))
        counts, size = _counts(w, ys) if w.one_in(2) else (short_range(w, self.k), None)
        return w.call(
            "foldl'", lambda zs, j: _Step(w, j, size, self.room - 1, olds).changed(zs), ys, counts
        )

    # Changes of length

    def resized(self, ys):
        w = self.w
        plain = [self.longer] * 4 + [self.shorter] * (1 + (self.room < 2))
        nested = [self.either, self.either, self.both, self.both, self.many, self.popped]
        term = w.pick(*plain, *nested * (self.room > 0))(ys)
        return replace(term, type=Array(ys.type.row))

    def new_row(self, ys):
        w, spare = self.w, self.named(self.value(self.w.leaf(ys.type.row)))
        if w.one_in(2):
            return spare
        end = self.named(w.call(w.pick("head", "last"), ys))
        return w.choice(is_filled(w, ys), w.pick(end, self.value(end)), spare)

    def longer(self, ys):
        w = self.w
        if w.one_in(4):
            return w.call(":", self.new_row(ys), ys)
        added = w.pick(
            *[lambda: w.list(*(self.new_row(ys) for _ in range(w.pick(1, 1, 1, 2))))] * 3,
            lambda: w.call("replicate", w.call("mod", self.k, w.pick(3, 23)), self.new_row(ys)),
            lambda: w.call("take", w.pick(2, 19), w.pick(ys, w.leaf(Array(ys.type.row)))),
        )()
        return w.call("++", *((added, ys) if w.one_in(4) else (ys, added)))

    def shorter(self, ys):
        w = self.w

        def unless_empty(term):
            return term if w.may_fail and w.one_in(2) else w.choice(is_filled(w, ys), term, ys)

        return w.pick(
            lambda: unless_empty(w.call("tail", ys)),
            lambda: unless_empty(w.call("init", ys)),
            lambda: unless_empty(replace(self, size=None).one(ys)),
            lambda: w.call("drop", w.pick(1, w.call("mod", self.k, 3)), ys),
            lambda: w.call("take", w.call("-", w.call("length", ys), w.pick(1, 2)), ys),
            lambda: w.call("dropWhile", lambda y: w.body([y, self.k], BOOL), ys),
        )()

    def either(self, ys):
        w = self.w
        test = w.coerced(w.pick(self.k, w.call("length", ys), self.new_row(ys)), BOOL)
        other = self.inner.resized(ys) if w.one_in(1.5) else ys
        return w.choice(test, *w.random.sample([self.inner.resized(ys), other], 2))

    def both(self, ys):
        w, step = self.w, self.inner
        first, second = w.pick(*[(step.shorter, step.longer)] * 2, (step.resized, step.resized))
        return second(self.named(first(ys)))

    def many(self, ys):
        w, unsized = self.w, Array(ys.type.row)
        step = w.function([unsized, INT], lambda zs, j: replace(self.inner, k=j).resized(zs))
        return w.call("foldl'", step, ys, short_range(w, self.k))

    def popped(self, ys):
        w = self.w

        def rest(y, others):
            kept = self.inner.resized(others) if w.one_in(2) else others
            return w.call(":", w.pick(y, self.value(y)), kept) if w.one_in(2) else kept

        return case(w, ys, self.longer(ys), rest)


def _deep(w, write, xs):
    return w.call("map", partial(_deep, w, write), xs) if rank(xs.type) else write(xs)


def _upto(w, count):
    return w.call("enumFromTo", 0, w.call("-", count, 1))


def _counts(w, xs):
    """What a loop runs over, and the size of the axis if those are the indices of one."""
    if w.one_in(2):
        return w.call("take", w.pick(3, 6, 40), w.leaf(Array(INT))), None
    axis = w.pick(0, w.random.randrange(rank(xs.type)))
    counts = _upto(w, length_along(w, xs, axis))
    return w.call("take", 4, counts) if w.one_in(3) else counts, sizes(xs.type)[axis]


class _Loops:
    """The ways to repeat `change(step, state)`. `look(step, old)` reads a replaced state."""

    def __init__(self, w, start, state, change, look):
        self.w, self.start, self.state, self.change, self.look = w, start, state, change, look
        self.counts, self.size = _counts(w, start)

    def step(self, k, size=None):
        return _Step(self.w, k, size, self.w.pick(1, 1, 2, 2))

    def _function(self):
        write = lambda ys, k: self.change(self.step(k, self.size), ys)  # noqa: E731
        return self.w.function([self.state, INT], write)

    def _counting(self):
        """A function of a count and a state, and its first argument."""
        w = self.w

        def write(pair):
            k, ys = w.fields(pair)
            return w.tuple(w.call("+", k, 1), self.change(self.step(k), ys))

        first = w.tuple(w.number(0, INT), self.start)
        return w.function([Product((INT, self.state))], write), first

    def _times(self):
        return self.w.pick(self.w.number(3, INT), self.w.call("length", self.counts))

    def _and_old(self, ys, k):
        step = self.step(k, self.size)
        return step.named(self.change(step, ys)), self.look(step, ys)

    def fold(self):
        return self.w.call("foldl'", self._function(), self.start, self.counts)

    def counted(self):
        return self.w.call("snd", self.w.call("iterateN", self._times(), *self._counting()))

    def with_outputs(self):
        w = self.w
        function = w.function([self.state, INT], lambda ys, k: w.tuple(*self._and_old(ys, k)))
        return w.call("mapAccumL", function, self.start, self.counts)

    def with_total(self):
        w, first = self.w, self.w.leaf(self.w.element())

        def write(pair, k):
            ys, total = w.fields(pair)
            new, seen = self._and_old(ys, k)
            return w.tuple(new, w.mixed(total, seen))

        function = w.function([Product((self.state, first.type)), INT], write)
        return w.call("foldl'", function, w.tuple(self.start, first), self.counts)

    def with_two_arrays(self):
        """They begin as one array, and may become one again."""
        w = self.w

        def write(pair, k):
            (ys, zs), step = w.fields(pair), self.step(k, self.size)
            new = step.named(self.change(step, ys))
            kept = w.pick(ys, zs, zs, new, w.choice(w.call("even", k), w.pick(ys, new), zs))
            return w.tuple(*w.random.sample([new, kept], 2))

        function = w.function([Product((self.state,) * 2), INT], write)
        return w.call("foldl'", function, w.tuple(self.start, self.start), self.counts)

    def tail_calls(self):
        w, go, times = self.w, self.w.fresh(), self._times()

        def again(k, ys):
            def jump():
                after = w.call("+", k, 1), self.change(self.step(k), ys)
                return Term("jump", self.state, after, go)

            rest = w.choice(w.call("even", k), jump(), jump()) if w.one_in(4) else jump()
            return w.choice(w.call(">=", k, times), ys, rest)

        function = w.function([INT, self.state], again)
        first = Term("jump", self.state, (w.number(0, INT), self.start), go)
        return Term("loop", self.state, (function, first), (go,))

    def _some_of(self, states):
        w = self.w
        return w.call("drop", w.pick(0, 1, 2), w.call("take", w.pick(2, 4, self._times()), states))

    def scan(self):
        w = self.w
        states = w.call("scanl", self._function(), self.start, self.counts)
        k = w.call("min", w.pick(1, 2, 5), w.call("length", self.counts))
        return w.pick(
            states, w.call("last", states), w.call("!!", states, k), self._some_of(states)
        )

    def iteration(self):
        w = self.w
        states = w.call(
            "map", lambda pair: w.call("snd", pair), w.call("iterate", *self._counting())
        )
        return w.call("!!", states, self._times()) if w.one_in(3) else self._some_of(states)

    def any(self, *others):
        usual = self.fold, self.counted, self.with_total, self.with_outputs, self.with_two_arrays
        return self.w.pick(self.fold, self.tail_calls, *usual, *others)()


def _first_state(w, xs):
    """An argument must be copied, and a new array need not be."""
    require(rank(xs.type) <= 3)
    return w.named(_deep(w, lambda x: w.mixed(x, w.leaf(INT)), xs)) if w.one_in(3) else xs


@form(1.5, is_array, is_shallow)
def changing(w, xs):
    """A loop that keeps the shape of its array. The first state may be used after it."""
    start = _first_state(w, xs)
    loops = _Loops(w, start, start.type, _Step.changed, _Step.late)
    term = loops.any(loops.with_outputs, loops.with_total, loops.scan, loops.scan, loops.iteration)
    if term.type == start.type and w.one_in(2):
        lengths = [length_along(w, start, axis) for axis in range(rank(start.type))]
        term = w.choice(w.call(">", reduce(partial(w.call, "min"), lengths), 0), term, start)
    return w.tuple(term, start) if w.one_in(8) else term


@form(1, is_array, is_shallow)
def resizing(w, xs):
    """A loop that uses its array as a stack or a queue."""
    start = _first_state(w, xs)
    start = w.named(w.call("take", w.pick(0, 1, 3), start)) if w.one_in(3) else start
    term = _Loops(w, start, Array(start.type.row), _Step.resized, _Step.new_row).any()
    term = w.named(replace(term, type=Array(term.type.row)) if rank(term.type) else term)
    return w.tuple(term, start) if w.one_in(8) else term


@form(2, is_array, is_shallow)
def on_axes(w, xs):
    """One step outside any loop, or a read at several places."""
    step, axes = _Step(w, w.named(w.leaf(INT)), room=1), span(w, rank(xs.type))
    return w.pick(
        lambda: step.changed(xs),
        lambda: step.spliced(xs),
        lambda: sliced(w, [w.pick(*step.alike_slices(xs, axis)) for axis in range(axes)], xs),
        lambda: on_places(
            w, "gather", step.places(xs, axes), xs, result=Array(below(xs.type, axes))
        ),
    )()


@form(2, is_array, lambda _, t: has(base(t), "Integral"))
def divided(w, xs):
    """By a number that is the same for every element, but is not known until the program runs."""
    require(has(element := base(xs.type), "Integral"))
    divisor = w.argument(element) or w.named(w.leaf(element))
    names = w.random.sample(["div", "mod", "quot", "rem"], w.pick(1, 1, 2))

    def quotients(x):
        results = (w.call(name, x, divisor) for name in names)
        return reduce(partial(w.call, "+"), results)

    term = _deep(w, quotients, xs)
    return term if w.may_fail else w.choice(w.call("/=", divisor, 0), term, xs)
