"""Lists of which only the start is needed: searches, filters that stop early, and endless lists.

Their elements are pairs of a count and a value. In an endless list the count passes every limit,
and each test that the end of the program waits for has a case for that.
"""

from functools import partial

from .datatypes import BOOL, INT, Array, Product
from .forms import case, form, generator, is_array, is_shallow, short_range
from .hints import is_filled
from .terms import Term


class _Lists:
    """The element whose count is `limit` decides, if no earlier one does. Later ones may fail."""

    def __init__(self, w, xs, is_endless=False):
        self.w, self.xs, self.is_endless, self.row = w, xs, is_endless, xs.type.row
        n = w.call("length", xs)
        limits = (
            w.call("div", n, 2),
            w.call("-", n, w.pick(1, 2, 3)),
            w.call("mod", w.leaf(INT), 12),
        )
        self.limit = w.named(w.pick(*limits))

    def _on_pair(self, write):
        return lambda pair: write(*self.w.fields(pair))

    # Tests

    def _risky(self, i, x, may_nest=True):
        """An Int that takes a check or a loop to find."""
        w, xs = self.w, self.xs
        number, left = w.coerced(x, INT), w.call("-", self.limit, i)

        def quotient():
            divisor = number if w.may_fail else w.call("+", left, w.pick(1, 1, 2, 9))
            return w.call(w.pick("div", "mod", "quot", "rem"), w.pick(100, number), divisor)

        def lookup():
            last = w.call("-", w.call("length", xs), 1)
            j = number if w.may_fail else w.pick(left, w.call("-", last, left))
            return w.coerced(w.named(w.call("!", xs, j), True, False), INT)

        def term(j):
            return w.call("+", j, self._risky(w.pick(i, w.call("+", i, j)), x, may_nest=False))

        def total():
            terms = w.call("map", term, short_range(w, w.pick(i, number)))
            return w.call(w.pick("sum", "product"), terms)

        def fold():
            step = lambda s, j: w.call("-", w.call("*", s, 3), term(j))  # noqa: E731
            return w.call("foldl'", step, number, short_range(w, w.pick(i, number)))

        def countdown():
            """Some take more steps than a block of the search is first allowed."""
            by = w.pick(1, 3, 50)
            start = w.call("mod", w.call("*", self._risky(i, x, may_nest=False), 37), 300)
            return w.call("until", lambda s: w.call("<", s, 5), lambda s: w.call("-", s, by), start)

        def nested():
            counts = w.pick(short_range(w, i), w.named(w.leaf(Array(INT))))
            test = w.function([INT], lambda j: w.call(">", term(j), w.pick(3, 9, 40)))
            if w.one_in(2):
                return w.call("length", w.call(w.pick("takeWhile", "dropWhile"), test, counts))
            return w.choice(w.call(w.pick("any", "all"), test, counts), number, i)

        loops = [total, fold, countdown, nested, nested] * may_nest
        return w.pick(quotient, quotient, lookup, lookup, *loops)()

    def _often(self, i, x):
        w = self.w
        if w.one_in(1.5 if self.is_endless else 2.5):
            return w.body([w.named(x)], BOOL)
        return w.call(w.pick("even", "odd"), self._risky(i, x, may_nest=w.one_in(3)))

    def _seldom(self, i, x):
        w = self.w
        return w.call("==", w.call("mod", self._risky(i, x), w.pick(7, 1000, 1000)), w.pick(5, 501))

    def decides(self, i, x):
        w = self.w
        is_there = w.call(">=" if self.is_endless else w.pick("==", ">="), i, self.limit)
        test = self._often(i, x) if w.one_in(4) else self._seldom(i, x)
        return w.call("||", *((is_there, test) if w.one_in(4) else (test, is_there)))

    def goes_on(self, i, x):
        return self.w.call("not", self.decides(i, x))

    # Sources

    def counted(self, ys):
        w = self.w
        if w.one_in(2):
            return w.call("imap", w.tuple, ys)
        return w.call("zip", w.call("enumFrom", 0), ys)

    def finite(self):
        w, xs = self.w, self.xs
        if w.one_in(1.5):
            return self.counted(xs)
        counts = w.call("enumFromTo", 0, w.call("-", w.call("length", xs), 1))
        return w.call("map", lambda i: w.tuple(i, w.call("!", xs, i)), counts)

    def endless(self):
        w, xs, first = self.w, self.xs, self.w.named(self.w.leaf(self.row))

        def following(i, x):
            return w.tuple(w.call("+", i, w.pick(1, 1, 2)), self._changed(x, i))

        def from_count(i):
            return w.tuple(i, self._changed(first, i))

        return w.pick(
            lambda: self.counted(w.call("cycle", w.pick(xs, w.call(":", first, xs)))),
            lambda: self.counted(w.call("++", xs, w.call("repeat", first))),
            lambda: w.call("iterate", self._on_pair(following), self._pair(first)),
            lambda: w.call("map", from_count, w.call("enumFrom", w.pick(0, 1))),
        )()

    def _pair(self, x):
        return self.w.tuple(self.w.number(0, INT), x)

    def _changed(self, x, other):
        w = self.w
        return w.body([w.named(x), w.named(other)], x.type) if w.one_in(3) else w.mixed(x, other)

    # Lists from lists

    def _recurring(self, ys):
        """The list, and a test of its counts that holds again and again."""
        w = self.w
        if w.one_in(2):
            return ys, lambda i: w.call(">=", i, self.limit)
        again = w.call("imap", lambda i, pair: w.tuple(i, w.call("snd", pair)), ys)
        return again, lambda i: w.call("==", w.call("mod", i, w.pick(2, 3, 5)), 1)

    def _filtering(self, ys):
        if not self.is_endless:
            return ys, self._on_pair(self.w.pick(self._often, self._often, self.decides))
        ys, recurs = self._recurring(ys)
        return ys, self._on_pair(lambda i, x: self.w.call("||", recurs(i), self._often(i, x)))

    def filtered(self, ys):
        ys, test = self._filtering(ys)
        return self.w.call("filter", test, ys)

    def _element(self, i, x):
        return self.w.tuple(i, self._changed(x, self._risky(i, x) if self.w.one_in(3) else i))

    def mapped(self, ys):
        return self.w.call("map", self._on_pair(self._element), ys)

    def _spread(self, i, x, recurs=None):
        w = self.w
        count = w.call("mod", w.pick(i, w.coerced(x, INT)), 3)
        count = w.choice(recurs(i), w.number(w.pick(1, 2), INT), count) if recurs else count
        meaning = w.call(
            "map", lambda j: self._element(i, w.mixed(x, j)), w.call("enumFromTo", 1, count)
        )
        return meaning

    def expanded(self, ys):
        w = self.w
        ys, recurs = self._recurring(ys) if self.is_endless else (ys, None)
        meaning = w.call("concatMap", self._on_pair(partial(self._spread, recurs=recurs)), ys)
        return Term("comprehension", meaning.type, (meaning,)) if w.one_in(2) else meaning

    def comprehension(self, ys):
        ys, test = self._filtering(ys)
        meaning = generator(self.w, "map", ys, self._on_pair(self._element), test)
        return Term("comprehension", meaning.type, (meaning,))

    def scanned(self, ys):
        w, first = self.w, self.w.leaf(self.row)

        def step(before, pair):
            i, x = w.fields(pair)
            return self._element(i, w.mixed(w.named(w.call("snd", before)), x))

        def with_output(state, pair):
            i, x = w.fields(pair)
            return w.tuple(self._element(i, w.mixed(state, x)).parts[1], w.tuple(i, state))

        return w.pick(
            lambda: w.call("scanl", step, self._pair(first), ys),
            lambda: w.call("scanl1", step, ys),
            lambda: w.call("snd", w.call("mapAccumL", with_output, first, ys)),
        )()

    def joined(self, ys):
        w = self.w
        if w.one_in(2):
            return w.call(":", self._pair(w.leaf(self.row)), ys)
        other = w.call("take", w.pick(2, self.limit), self.finite())
        return w.call("++", *((other, ys) if self.is_endless or w.one_in(2) else (ys, other)))

    def shortened(self, ys):
        w = self.w
        options = [
            lambda: w.call("drop", w.pick(1, 2, self.limit), ys),
            lambda: w.call("dropWhile", self._on_pair(self.goes_on), ys),
            lambda: w.call("snd", w.call("break", self._on_pair(self.decides), ys)),
            lambda: w.call("snd", w.call("span", self._on_pair(self.goes_on), ys)),
        ]
        ends = [
            lambda: w.call("takeWhile", self._on_pair(self.goes_on), ys),
            lambda: w.call("take", w.pick(3, self.limit), ys),
        ]
        return w.pick(*options, *([lambda: w.call("tail", ys)] if self.is_endless else ends))()

    def lazy(self, ys):
        """By a function that may stop early."""
        makers = self.filtered, self.comprehension, self.expanded, self.scanned
        return self.w.pick(self.filtered, *makers)(ys)

    def derived(self, ys, count):
        for _ in range(count):
            ys = self.w.pick(self.lazy, self.lazy, self.mapped, self.joined, self.shortened)(ys)
        return ys

    # What ends a list

    def searched(self, ys):
        w, decides, goes_on = self.w, self._on_pair(self.decides), self._on_pair(self.goes_on)

        def among():
            def value(i, x):
                return w.choice(self.decides(i, x), w.number(-1, INT), i)

            return w.call(w.pick("elem", "notElem"), -1, w.call("map", self._on_pair(value), ys))

        def split():
            parts = w.call("span", goes_on, ys) if w.one_in(2) else w.call("break", decides, ys)
            return w.call("fst", parts) if self.is_endless else parts

        return w.pick(
            *[lambda: w.call("any", decides, ys), lambda: w.call("all", goes_on, ys)] * 2,
            lambda: w.call("or", w.call("map", decides, ys)),
            lambda: w.call("and", w.call("map", goes_on, ys)),
            lambda: w.call("takeWhile", goes_on, ys),
            lambda: w.call("length", w.call("takeWhile", goes_on, ys)),
            lambda: w.call("take", w.pick(1, 3), w.call("dropWhile", goes_on, ys)),
            *[partial(self._folded, ys)] * 2,
            among,
            split,
        )()

    def _folded(self, ys):
        w = self.w

        def either(pair, rest):
            return w.call("||", self.decides(*w.fields(pair)), rest)

        def first(pair, rest):
            i, x = w.fields(pair)
            return w.choice(self.decides(i, x), x, w.mixed(rest, x) if w.one_in(2) else rest)

        write, end = (either, w.truth(False)) if w.one_in(3) else (first, w.leaf(self.row))
        operator = w.function([Product((INT, self.row)), end.type], write, may_destructure=False)
        return w.call("foldr", operator, end, ys)

    def started(self, ys):
        w, spare = self.w, self._pair(self.w.leaf(self.row))

        def matched(more, ys):
            def arm(y, rest):
                w.visible.remove(rest)  # it may be endless
                return w.mixed(y, matched(False, rest)) if more else y

            return case(w, ys, spare, arm)

        def head():
            is_sure = self.is_endless or w.may_fail
            term = w.call("head", ys)
            return term if is_sure else w.choice(is_filled(w, ys), term, spare)

        def indexed():
            extended = (
                ys if self.is_endless or w.may_fail else w.call("++", ys, w.list(spare, spare))
            )
            return w.call("!!", extended, w.pick(0, 1, 1, *[self.limit] * self.is_endless))

        return w.pick(
            *[lambda: w.call("take", w.pick(1, 2, 5, self.limit, self.limit), ys)] * 3,
            lambda: w.call("null", ys),
            lambda: matched(w.one_in(2), ys),
            head,
            indexed,
        )()


def _may_fail(w, term):
    return w.named(term, is_guarded=w.may_fail or w.one_in(4))


@form(1.5, is_array, is_shallow)
def search(w, xs):
    """Its test holds a check, a loop or another search, and may fail past the deciding element."""
    lists = _Lists(w, xs)
    return _may_fail(w, lists.searched(lists.finite()))


@form(1, is_array, is_shallow)
def early_stop(w, xs):
    lists = _Lists(w, xs)
    ys = lists.derived(lists.lazy(lists.finite()), w.pick(0, 0, 1, 1, 2))
    return _may_fail(w, lists.searched(ys) if w.one_in(4) else lists.started(ys))


@form(1, is_array, is_shallow)
def endless(w, xs):
    lists = _Lists(w, xs, is_endless=True)
    ys = lists.derived(lists.endless(), w.pick(1, 1, 2, 2, 3))
    if w.one_in(8):
        return _may_fail(w, w.call("zip", xs, ys))
    return _may_fail(w, lists.searched(ys) if w.one_in(3) else lists.started(ys))
