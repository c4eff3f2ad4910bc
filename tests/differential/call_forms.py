"""Functions that are really called: recursion of any shape, and functions with several uses.

Every call of a finite recursion is on a smaller count or a shorter array, so it ends. The reference
evaluates all of a call's arguments and all of its result, so nothing relies on laziness there.
"""

from functools import partial, reduce

from .datatypes import BOOL, INT, Array, Product, array, is_flat, rank, variables, without_sizes
from .forms import case, define, form, is_array, short_range
from .leaves import has
from .terms import Term
from .writer import require

CALLS = []
_DEEPEST_CHAIN, _DEEPEST_TREE, _WIDEST_TREE = 9, 4, 6


def _has_room(w, t):
    return w.depth < 3 and not variables(t)


def _risky(w, x):
    """A name for a value that fails on some inputs."""
    options = [lambda: w.call(w.pick("div", "mod"), 100, w.coerced(x, INT))]
    if isinstance(x.type, Array):
        options += [
            lambda: w.call(w.pick("head", "last", "maximum", "tail"), x),
            lambda: w.call("!", x, w.pick(1, 2)),
        ]
    return w.named(w.pick(*options)(), is_guarded=True, is_visible=False)


class _Group:
    """One or two functions. Each takes a `measure` that shrinks, and then some states of its own.

    A subclass says how the measure shrinks. Its `level` ends in `base` or in `deeper`, which
    takes the smaller measures and the values that it may use beside them.
    """

    def __init__(self, w, x, measure, is_tree):
        self.w, self.measure, self.is_tree = w, measure, is_tree
        row = x.type.row if isinstance(x.type, Array) else x.type
        self.is_list = w.one_in(3.5)
        self.result = Array(w.pick(row, row, w.element())) if self.is_list else self._type(x, row)
        self.states = {}
        for _ in range(w.pick(1, 1, 1, 2)):
            kinds = self.result, self._type(x, row), w.element()
            self.states[w.fresh()] = [w.pick(*kinds) for _ in range(w.pick(0, 1, 1, 2))]
        self.outer = [x, *w.visible[-2:]]
        if w.may_fail:
            self.outer += [_risky(w, x)] * 3

    def _type(self, x, row):
        w = self.w
        pairs = Product((row, w.element())), Product((w.element(), x.type))
        return w.pick(w.element(), w.element(), INT, row, row, x.type, *pairs)

    def written(self, first, x):
        """The functions, around a call on the `first` measure."""
        w, names = self.w, tuple(self.states)
        for name in names:
            w.assume(name, self.result)
        functions = [
            w.function([self.measure, *states], partial(self._body, name), may_destructure=False)
            for name, states in self.states.items()
        ]

        def start():
            term = self.call(names[0], first, [x])
            if not w.one_in(6):
                return term
            return w.tuple(term, self.call(names[-1], first, self.outer))

        body = w.block(start)
        return Term("recursion", body.type, (*functions, body), names)

    def _body(self, name, measure, *states):
        self.name, self.own = name, states
        return self.level(measure)

    def call(self, name, measure, near):
        w = self.w

        def argument(type_):
            same = [term for term in near if term.type == type_]
            if same and w.one_in(2):
                return w.pick(*same)
            return self._from(w.random.sample(near, min(2, len(near))), type_)

        return Term("invoke", self.result, (measure, *map(argument, self.states[name])), name)

    def _from(self, names, type_):
        return self.w.block(lambda: self.w.coerced(self.w.body(names, type_), type_))

    def _near(self, names):
        """It often has a variable from around the functions."""
        is_free = self.w.one_in(2) or not (names or self.own)
        near = [*names, *self.own, *[self.w.pick(*self.outer)] * is_free]
        if self.w.may_fail and self.w.one_in(4):
            near.append(_risky(self.w, self.w.pick(*near)))
        return near

    def base(self, *names):
        w = self.w
        if self.is_list and not w.one_in(3):
            return w.pick(w.annotated(Term("list", self.result)), self._front(self._near(names)))
        return self._from(self._near(names), self.result)

    def _front(self, near):
        row = self.result.row
        return self.w.list(*(self._from(near, row) for _ in range(self.w.pick(1, 1, 2))))

    def deeper(self, measures, *names):
        """One arm or two. The first calls the next function of the group, so that all are used."""
        w, near, order = self.w, self._near(names), [*self.states]
        following = order[(order.index(self.name) + 1) % len(order)]
        arm = w.block(lambda: self._arm(following, measures, near))
        if w.one_in(2):
            return arm
        other = w.pick(
            lambda: self.call(w.pick(*order), w.pick(*measures), near),
            lambda: self._arm(w.pick(*order), measures, near),
            lambda: self._arm(w.pick(*order), measures, near),
            lambda: self.base(*names),
        )
        return w.choice(self._from(near, BOOL), *w.random.sample([arm, w.block(other)], 2))

    def _arm(self, name, measures, near):
        w = self.w
        calls = [self.call(name, measure, near) for measure in measures[: 1 + self.is_tree]]
        if self.is_tree and w.one_in(4):
            return self._in_a_loop(name, measures[0], near)
        if self.is_tree and self.states[name] and w.one_in(4):
            inner = w.named(calls.pop())
            calls = [self.call(name, measures[0], [inner])]
        if self.is_list and not w.one_in(5):
            return self._joined(calls, near)
        if has(self.result, "Num") and not rank(self.result) and w.one_in(2):
            operands = [*calls, *(self._from(near, self.result) for _ in range(w.pick(1, 1, 2)))]
            return reduce(self._arithmetic, operands)
        first, *others = map(w.named, calls)
        if w.one_in(2):
            first = w.coerced(w.step(first, self.result), self.result)
        return reduce(w.mixed, [*others, w.pick(*near)], first)

    def _arithmetic(self, a, b):
        return self.w.call(self.w.pick("+", "+", "-", "*"), *self.w.random.sample([a, b], 2))

    def _joined(self, calls, near):
        w, row = self.w, self.result.row
        *others, last = calls
        if w.one_in(5):
            last = w.call("map", lambda y: w.mixed(y, w.pick(*near)), last)
        whole = w.pick(
            lambda: w.call(":", self._from(near, row), last),
            lambda: w.call(":", self._from(near, row), last),
            lambda: w.call("++", self._front(near), last),
            lambda: w.call("++", self._from(near, self.result), last),
            lambda: w.call("++", last, self._front(near)),
        )()
        return w.call("++", others[0], whole) if others else whole

    def _in_a_loop(self, name, measure, near):
        w, items = self.w, short_range(self.w, self.w.pick(*near))

        def call(k):
            return w.named(self.call(name, measure, [k, w.pick(*near)]))

        if self.is_list:
            return w.call("concatMap", call, items)
        if w.one_in(2):
            first = self._from(near, self.result)
            return w.call("foldl'", lambda s, k: w.mixed(call(k), s), first, items)
        summary = self.result if is_flat(self.result) else w.element()
        return w.coerced(w.call("map", lambda k: w.coerced(call(k), summary), items), self.result)


class _Counting(_Group):
    def level(self, n):
        w = self.w
        smaller = [
            w.call("-", n, 1),
            w.pick(*(w.call(*by) for by in (("-", n, 2), ("div", n, 2), ("-", n, 1)))),
        ]
        return w.choice(w.call("<=", n, 0), self.base(), w.block(lambda: self.deeper(smaller, n)))


class _Walking(_Group):
    def level(self, xs):
        w = self.w

        def arm(y, rest):
            if self.is_tree:
                test = w.function([y.type], lambda z: self._from([z, y], BOOL))
                return self.deeper(w.fields(w.call(w.pick("partition", "span"), test, rest)), y)
            return self.deeper([w.pick(rest, rest, rest, w.call("drop", 1, rest))], y)

        return case(w, xs, self.base(), arm)


class _Halving(_Group):
    def level(self, xs):
        w, n = self.w, self.w.call("length", xs)

        def halves():
            k = w.named(w.call("div", n, 2))
            if w.one_in(2):
                return self.deeper(w.fields(w.call("splitAt", k, xs)), k)
            front = w.call("take", k, w.pick(xs, w.call("reverse", xs)))
            return self.deeper([front, w.call("drop", k, xs)], w.pick(k, xs))

        return w.choice(w.call("<", n, w.pick(2, 2, 3, 9)), self.base(xs), w.block(halves))


@form(4, _has_room, among=CALLS)
def counting(w, x):
    """The count may differ from one element to the next."""
    is_tree = w.one_in(2)
    count = w.pick(w.leaf(INT), w.coerced(x, INT))
    first = w.call("mod", count, 1 + (_DEEPEST_TREE if is_tree else _DEEPEST_CHAIN))
    return _Counting(w, x, INT, is_tree).written(first, x)


@form(4, is_array, _has_room, among=CALLS)
def walking(w, xs):
    is_tree = w.one_in(4)
    first = w.call("take", _WIDEST_TREE, xs) if is_tree else xs
    return _Walking(w, xs, Array(xs.type.row), is_tree).written(first, xs)


@form(3, is_array, _has_room, among=CALLS)
def halving(w, xs):
    return _Halving(w, xs, Array(xs.type.row), not w.one_in(5)).written(xs, xs)


@form(1.2, _has_room, among=CALLS)
def unending(w, x):
    """A list of pairs of a count and a value. It may pass over counts, but never for long."""
    go, row = w.fresh(), Product((INT, w.element()))
    w.assume(go, Array(row))

    def level(i, state):
        def item():
            return w.tuple(i, w.body([state, w.pick(i, x)], row.fields[1]))

        def rest():
            given = w.call("+", i, 1), w.block(lambda: w.mixed(state, w.pick(i, x)))
            return Term("unending", Array(row), given, go)

        def arm():
            if w.one_in(3):
                return w.call("++", w.list(item(), item()), rest())
            return w.call(":", item(), rest())

        if w.one_in(2):
            return arm()
        is_given = w.call("||", w.call("even", i), w.body([state], BOOL))
        return w.choice(is_given, arm(), w.pick(rest, arm)())

    function = w.function([INT, x.type], level, may_destructure=False)
    items = Term("unending", Array(row), (w.number(0, INT), x), go)
    limit = w.named(w.call("mod", w.leaf(INT), _DEEPEST_CHAIN))
    body = w.pick(
        lambda: w.call("take", limit, items),
        lambda: w.call("!!", items, limit),
        lambda: w.call("takeWhile", lambda p: w.call("<", w.call("fst", p), limit), items),
    )()
    return Term("recursion", body.type, (function, body), (go,))


def _uses(w, x, use):
    """Two or three: on other values, on each other's results, under a guard or in a loop."""
    result = w.named(use(x))
    for _ in range(w.pick(1, 1, 2)):
        other = w.pick(
            lambda: use(w.coerced(result, x.type)),  # noqa: B023
            lambda: use(w.coerced(w.step(x, x.type), x.type)),
            lambda: use(w.leaf(without_sizes(x.type))),
            lambda: w.choice(w.leaf(BOOL), use(w.leaf(x.type)), use(x)),
            lambda: w.call("map", lambda k: use(w.mixed(x, k)), w.leaf(Array(INT))),
        )()
        result = w.named(w.pick(w.mixed, w.mixed, w.tuple)(w.named(other), result))
    return result


@form(2.5, _has_room, among=CALLS)
def local_function(w, x):
    name, other = w.fresh(), w.pick(w.element(), x.type)

    outer = [*w.visible[-2:], *([_risky(w, x)] * 2 if w.may_fail else [])]

    def steps(a, b):
        return w.step(w.body([a, b, w.pick(x, *outer)][: w.pick(2, 3)], None))

    def use(y):
        return Term("invoke", function.type.result, (y, w.other(other)), name)

    function = w.function([x.type, other], steps)
    require(not variables(function.type))
    w.define(name, function)
    body = w.block(lambda: _uses(w, x, use))
    return Term("recursion", body.type, (function, body), (name,))


@form(2, _has_room, lambda w, _: w.within is None, among=CALLS)
def top_level_function(w, x):
    others = [w.pick(x.type, w.element()) for _ in range(w.pick(0, 1))]
    signature = define(w, [*others, x.type])
    return _uses(w, x, lambda y: w.call(signature, *map(w.other, others), y))


@form(8, _has_room, lambda w, t: not w.depth and rank(t) == 2 and has(t, "Num"), among=CALLS)
def equal_layers(w, batch):
    """Their kernels are large enough to be shared."""
    name, row = w.fresh(), batch.type.row

    def layer(weights, m):
        def activated(r):
            return w.call("map", lambda y: w.body([y], row.row), r)

        return w.call("map", activated, w.named(w.call("matmul", weights, m)))

    square = array(row.row, [batch.type.size] * 2)
    function = w.function([square, batch.type], layer)
    w.define(name, function)

    def use(m, _):
        return w.named(Term("invoke", batch.type, (w.leaf(square), m), name))

    body = w.block(lambda: reduce(use, range(w.pick(4, 5)), batch))
    return Term("recursion", body.type, (function, body), (name,))


def placed(w, x):
    """One of these forms: on the subject, or in a map, a step of a fold or a branch."""

    def here(y):
        forms = [form for form in CALLS if form.applies(w, y.type)]
        require(forms)
        (chosen,) = w.random.choices(forms, [form.weight for form in forms])
        return w.named(chosen.write(w, y))

    def element(y):
        term = here(w.named(y))
        return term if w.is_regular(term, [y]) else w.coerced(term, w.element())

    def step(state, y):
        return w.coerced(here(w.named(w.mixed(y, state))), state.type)

    def branch():
        return w.choice(w.body([x], BOOL), w.block(lambda: w.coerced(here(x), x.type)), x)

    def fold():
        return w.call(w.pick("foldl'", "scanl"), step, w.leaf(w.pick(x.type.row, w.element())), x)

    loops = [*[lambda: w.call("map", element, x)] * 3, fold] if is_array(w, x.type) else []
    return w.pick(*[lambda: here(x)] * 4, branch, *loops)()
