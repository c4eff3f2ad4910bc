"""The steps that are not one call: the language's own forms, and the idioms that passes look for.

Each takes the writer and a named subject, and gives a term that uses the subject.
"""

from dataclasses import dataclass

from .calls import Call
from .datatypes import (
    BOOL,
    INT,
    Array,
    Function,
    Product,
    Record,
    Variable,
    array,
    base,
    classes,
    closure,
    is_flat,
    rank,
    sizes,
    substitute,
    variables,
    without_sizes,
)
from .leaves import has
from .signatures import Signature, members
from .terms import Term
from .writer import require

FORMS = []


@dataclass(frozen=True)
class Form:
    write: object
    applies: object  # to a writer and the subject's type
    weight: float


def form(weight, *conditions, among=FORMS):
    def register(write):
        among.append(Form(write, lambda w, t: all(holds(w, t) for holds in conditions), weight))
        return write

    return register


def is_array(_, t):
    return isinstance(t, Array)


def _product(_, t):
    return isinstance(t, Product)


def _numbers(_, t):
    return has(t, "Num")


def _whole(_, t):
    return has(base(t), "Integral")


def _rank(*ranks):
    return lambda _, t: rank(t) in ranks


def _outermost(w, _):
    return not w.depth


def is_shallow(w, _):
    return w.depth < 2


def _closed(_, t):
    return not variables(t)


def _failing(w, _):
    return w.may_fail


def _through(w, name, subject):
    call = Call(w, w.functions[name])
    require(call.take(subject))
    return call.write()


# Branches, sharing and data


@form(4)
def branch(w, x):
    test = w.body([w.pick(x, *w.visible[-3:])], BOOL)
    return w.choice(test, *w.random.sample([w.coerced(w.step(x, x.type), x.type), x], 2))


@form(5)
def reuse(w, x):
    """The subject has two consumers."""
    return w.mixed(*w.random.sample([x, w.step(x)], 2))


@form(2)
def pair(w, x):
    return w.tuple(*w.random.sample([x, w.step(x), w.leaf(w.element())], w.pick(2, 2, 3)))


@form(1.5)
def items(w, x):
    return w.list(*w.random.sample([x, *(w.other(x.type) for _ in range(2))], w.pick(2, 3, 1)))


@form(20, _product)
def field(w, x):
    if x.type.record and x.type.record.labels and w.one_in(2):
        return w.call(w.pick(*members(x.type)[1:]), x)
    first, *others = w.random.sample(fields := w.fields(x), len(fields))
    return w.mixed(first, others[0]) if others and w.one_in(2) else first


def declare_record(w, fields, arithmetic=()):
    """A new record type, in which the first field's elements may be a parameter."""
    number, element = w.fresh(""), base(fields[0])
    labels = tuple(f"r{number}{letter}" for letter in "abcd"[: len(fields)]) * (not w.one_in(5))
    arguments = (element,) * w.one_in(4)
    written = [str(type_) for type_ in fields]
    if arguments:
        written[0] = str(array(Variable("a"), sizes(fields[0])))
    own = frozenset.intersection(*map(classes, fields))
    deriving = [name for name in ("Eq", "Ord") if name in own] + [*arithmetic]
    named = ", ".join(f"{label} :: {text}" for label, text in zip(labels, written, strict=False))
    text = f"data R{number}{' a' * len(arguments)} = R{number} "
    text += f"{{{named}}}" if labels else " ".join(written)
    text += f" deriving ({', '.join(deriving)})" * bool(deriving)
    record = Record(f"R{number}", f"R{number}", labels, frozenset(deriving), text=text)
    type_ = Product(tuple(fields), record, arguments)
    w.records.append(without_sizes(type_))
    return type_


@form(2.5, _closed)
def record(w, x):
    """Of the subject, or of each of its rows."""
    if isinstance(x.type, Array) and w.one_in(2):
        return w.call("map", lambda row: record(w, row), x)
    if w.records and w.one_in(2):
        return w.coerced(x, w.pick(*w.records))
    fields = [w.named(x), *(w.named(w.other(w.element())) for _ in range(w.pick(1, 1, 2, 0)))]
    made = w.product(declare_record(w, [field.type for field in fields]), fields)
    return update(w, w.named(made)) if made.type.record.labels and w.one_in(4) else made


@form(12, _product, lambda _, t: t.record and t.record.labels)
def update(w, x):
    position = w.random.randrange(len(x.type.fields))
    old = w.named(w.call(members(x.type)[1 + position], x))
    return Term("update", x.type, (x, w.body([old], old.type)), position)


@form(5, _numbers, _closed, lambda w, _: not w.haskell and w.within is None)
def fieldwise(w, x):
    """Arithmetic on a tuple or a record of several ranks, or on an array of them."""
    element = base(x.type)
    other = w.pick(element, element, w.element(closure("Num")))
    fields = [x, w.named(w.leaf(w.pick(other, Array(other))))]
    if w.one_in(3):
        fields.append(w.tuple(w.named(w.leaf(element)), x))
    is_floating = has(element, "Floating") and has(other, "Floating")
    if w.one_in(2):
        derived = ("Num", "Fractional", "Floating") if is_floating else ("Num",)
        made = w.product(declare_record(w, [field.type for field in fields], derived), fields)
    else:
        made = w.tuple(*fields)

    def call(name, *parts, type_=None):
        require(name in w.functions)
        return w.named(
            Term("call", type_ or max(parts, key=is_whole).type, parts, w.functions[name])
        )

    def is_whole(term):
        return isinstance(base(term.type), Product)

    def step(p):
        names = ("negate", "abs", "signum", *("sqrt", "recip", "tanh") * is_floating)
        number = w.pick(w.leaf(element), w.number(2, element, is_bare=True))
        operand = number if other == element and w.one_in(2) else call(w.pick(*names), p)
        return call(w.pick("+", "-", "*", *"/" * is_floating), *w.random.sample([p, operand], 2))

    first = w.named(made)
    result = step(first)
    if w.one_in(2):
        rows = step(w.named(w.list(first, result)))
        result = call(w.pick("sum", *["mean"] * is_floating), rows, type_=first.type)
    return result


# Functions of the program's own


def define(w, parameters):
    is_declared = not w.one_in(3)
    with w.at_top_level(is_declared):
        depth, w.depth = w.depth, -1
        try:
            body = w.function(parameters, lambda *names: _steps(w, names))
        finally:
            w.depth = depth
    type_ = Function(tuple(map(without_sizes, parameters)), without_sizes(body.type.result))
    return Signature(w.fresh("g"), type_, body=body, is_declared=is_declared)


def _steps(w, parameters):
    term = w.body(parameters, None)
    for _ in range(w.pick(0, 0, 1, 2)):
        w.kept.add((term := w.named(term)).note)
        term = w.step(term)
    return term


def _not_nested(w, _):
    return w.within is None or w.one_in(4)


@form(3, _closed, _not_nested)
def definition(w, x):
    others = [w.named(w.leaf(w.pick(x.type, w.element()))) for _ in range(w.pick(0, 1, 1))]
    arguments = [*others, x]
    signature = define(w, [argument.type for argument in arguments])
    term = w.call(signature, *arguments)
    w.own.append(signature)
    return term


@form(2.5, _closed, _outermost, lambda w, _: w.within is None)
def polymorphic(w, x):
    """A function of arrays of any type of some classes, which is used at two of them."""
    kinds = [("Num", "Ord"), ("Num", "Ord"), ("Integral",), ("RealFloat",), ("Ord",), ("Eq",)]
    axes = w.random.randint(min(1, rank(x.type)), rank(x.type))
    element = array(base(x.type), sizes(x.type)[axes:])
    wanted = w.pick(*(k for k in [*kinds, ("Data",)] if has(element, *k)))
    variable = Variable("a", closure(*wanted))
    signature = define(w, [variable, array(variable, sizes(x.type)[:axes])])
    first = w.named(w.call(signature, w.leaf(element), x))
    w.own.append(signature)
    others = [t for t in (w.element(variable.classes), w.data(variable.classes)) if t != element]
    other = w.pick(*others or [t for t in w.all_elements(variable.classes) if t != element])
    y = w.leaf(substitute(signature.body.type.parameters[1], lambda _: other))
    return w.mixed(first, w.call(signature, w.leaf(other), y))


# Loops


@form(1.5, is_shallow)
def tail_call(w, x):
    """With two exits, and a count that may differ from one element to the next."""
    go, other = w.fresh(), w.named(w.leaf(w.pick(w.element(), x.type)))

    def again(i, a, b):
        after = w.call("-", i, 1), w.body([a, b], x.type), w.body([b], other.type)
        rest = w.choice(w.body([b], BOOL), w.body([a], x.type), Term("jump", x.type, after, go))
        return w.choice(w.call("<=", i, 0), a, rest)

    function = w.function([INT, x.type, other.type], again, may_destructure=False)
    start = Term("jump", x.type, (w.call("mod", w.leaf(INT), 4), x, other), go)
    return Term("loop", x.type, (function, start), (go,))


def case(w, xs, empty, write):
    rest = Array(xs.type.row)
    return Term("case", empty.type, (xs, empty, w.function([xs.type.row, rest], write)))


@form(1, is_array, is_shallow)
def walk(w, xs):
    """Two functions that call each other while they take a list apart."""
    one, two, start = w.fresh(), w.fresh(), w.named(w.leaf(w.element()))
    state, rest = start.type, Array(xs.type.row)

    def first(a, ys):
        def arms(y, others):
            stay = Term("jump", state, (w.body([a, y], state), others), one)
            return w.choice(w.body([y], BOOL), Term("jump", state, (a, others), two), stay)

        return case(w, ys, a, arms)

    def second(a, ys):
        return Term("jump", state, (w.body([a], state), w.call("drop", 1, ys)), one)

    functions = [w.function([state, rest], write) for write in (first, second)]
    return Term("loop", state, (*functions, Term("jump", state, (start, xs), one)), (one, two))


@form(1, is_array)
def list_pattern(w, xs):
    empty = w.named(w.leaf(w.pick(xs.type.row, xs.type, w.element())))
    return case(w, xs, empty, lambda *names: w.body(names, empty.type))


@form(1, is_array, is_shallow)
def updates(w, xs):
    """A loop that changes its array in place, unless it also reads the one that it started from."""

    def change(ys, k):
        i = w.named(w.call("mod", k, w.call("length", ys)), is_guarded=True)
        old = w.named(w.call("!", ys, i), is_guarded=True)
        if w.one_in(2):
            return w.call("update", i, w.body([old, k], xs.type.row), ys)
        return w.call("update", i, w.call("!", w.call("reverse", xs), i), ys)

    loop = w.call("foldl'", change, xs, w.leaf(Array(INT)))
    return w.choice(w.call("null", xs), xs, loop)


def generator(w, name, source, write, guard=None):
    """One generator of a comprehension, and a guard with the same pattern, or perhaps any guard."""
    guards = []

    def body(pattern):
        if guard or w.one_in(2):
            test = w.block(lambda: guard(pattern) if guard else w.body([pattern], BOOL))
            guards.append(Term("lambda", Function((pattern.type,), BOOL), (pattern, test)))
        return write(pattern)

    function = w.function([source.type.row], body)
    return w.call(name, function, w.call("filter", *guards, source) if guards else source)


def short_range(w, x):
    return w.call("enumFromTo", 1, w.call("mod", w.coerced(x, INT), 4))


@form(3, is_array, is_shallow)
def comprehension(w, xs):
    def element(*patterns):
        term = w.body(patterns, None)
        return term if w.is_regular(term, patterns) else w.coerced(term, INT)

    def inner(x):
        rows = [x] * 3 * isinstance(x.type, Array)
        source = w.pick(*rows, w.named(w.leaf(Array(w.element()))), short_range(w, x))
        return generator(w, "map", source, lambda y: element(x, y))

    meaning = generator(w, *w.pick(("map", xs, element), ("concatMap", xs, inner)))
    return Term("comprehension", meaning.type, (meaning,))


@form(3, is_array, is_shallow)
def ragged(w, xs):
    """Rows of several lengths, which are consumed where they are made, or by their indices."""

    def row(x):
        if isinstance(x.type, Array):
            return w.named(_through(w, w.pick("filter", "takeWhile", "dropWhile"), x))
        return w.named(short_range(w, x))

    if w.may_fail and w.one_in(4):
        return w.named(w.call("map", row, xs), is_guarded=True)
    if w.one_in(2):
        return _indexed_rows(w, w.call("map", row, xs))
    if w.one_in(2):
        return w.call("concatMap", lambda x: w.body([row(x)], Array(w.element())), xs)
    return w.call("map", lambda x: w.body([row(x)], w.element()), xs)


def _indexed_rows(w, made):
    """Rows that are read twice, or out of order, may have to be stored."""
    rows = w.named(made, is_guarded=True, is_visible=False)

    def summary(row):
        return w.body([row], w.element())

    def looked_up():
        def read(i):
            row = w.call("!", rows, w.call("mod", i, w.call("length", rows)))
            return w.coerced(w.named(row, is_guarded=True, is_visible=False), INT)

        places = w.call("take", w.call("*", 3, w.call("length", rows)), w.leaf(Array(INT)))
        return w.call("map", read, places)

    def moved():
        name = w.pick("reverse", "take", "drop", *["roll"] * (not w.haskell))
        return w.call(name, *[w.pick(1, 2)] * (name != "reverse"), rows)

    def use():
        return w.pick(
            lambda: w.call("concat", w.pick(rows, moved())),
            lambda: w.call("map", summary, w.pick(rows, moved())),
            looked_up,
        )()

    return w.mixed(w.named(use()), w.named(use())) if w.one_in(1.5) else use()


# Idioms of arrays


@form(4, is_array, lambda _, t: rank(t) > 1)
def each_element(w, xs):
    def deep(x):
        if isinstance(x.type, Array):
            return w.call("map", deep, x)
        depth, w.depth = w.depth, 2
        try:
            term = w.body([x], None)
            return term if is_flat(term.type) else w.coerced(term, x.type)
        finally:
            w.depth = depth

    return deep(xs)


@form(2, is_array)
def borders(w, xs):
    """A test of the index, which the compiler may settle for the interior."""

    def element(i, x):
        limit = w.pick(0, 1, 5, w.call("-", w.call("length", xs), 1), w.offset())
        place = w.pick(i, i, w.call("+", i, 1), w.call("-", i, 2))
        test = w.call(w.pick("==", "/=", "<", "<=", ">", ">="), place, limit)
        return w.choice(test, w.leaf(x.type), w.body([x], x.type))

    return w.call("imap", element, xs)


@form(2.5, is_array)
def neighbours(w, xs):
    """Indices that the compiler can reason about. Where they may fail, they are just outside."""
    n = w.call("length", xs)

    def element(i):
        j = w.pick(
            *(w.call("+", i, k) for k in (1, w.offset(), w.offset())),
            *(w.call("-", i, 1), w.call("-", n, i), w.call("*", 2, i), w.call("div", i, 2)),
            *(
                w.call("min", n, w.call("+", i, 1)),
                w.call("mod", w.call("+", i, 1), w.call("+", n, 1)),
            ),
        )
        test = w.is_index(j, n)
        if w.may_fail and w.one_in(1.5):
            test = w.pick(w.call(">", i, 0), w.call("<", i, w.call("-", n, 1)), w.truth(True))
        return w.choice(test, w.call("!", xs, j), w.leaf(xs.type.row))

    return w.named(w.call("generate", n, element), is_guarded=w.may_fail)


@form(2, _rank(1, 2))
def windowed(w, xs):
    """A stencil that is written with `pad` and `windows`."""
    row = xs.type.row
    if rank(row) and not w.haskell and w.one_in(2):
        edge = w.leaf(row.row)
        padded = w.call("map", lambda r: w.call("pad", 1, 1, edge, r), xs)
        window = w.tuple(w.number(w.pick(2, 3), INT), w.number(3, INT))
        patches = w.named(w.call("windows2d", window, padded))
        return w.call("map", lambda r: w.call("map", lambda p: w.body([p], row.row), r), patches)
    width = w.pick(3, 2, 5)
    windows = w.named(w.call("windows", width, w.call("pad", 1, width - 2, w.leaf(row), xs)))
    return w.call("map", lambda window: w.body([window], row), windows)


@form(3, _rank(1, 2), _numbers, _outermost)
def stencil(w, start):
    """Steps of a stencil that is written with indices, and reads only what is in range."""
    lengths = [w.size(size) for size in sizes(start.type)]
    w.traits.add("stencil")

    def read(u, indices):
        return read(w.call("!", u, indices[0]), indices[1:]) if indices else u

    def cell(u, indices):
        if len(indices) < len(lengths):
            return w.call("generate", lengths[len(indices)], lambda i: cell(u, [*indices, i]))
        near, tests = [], []
        for axis in [*range(len(indices))] * w.pick(1, 2):
            j = w.call(w.pick("+", "-"), indices[axis], w.offset() if w.one_in(2) else w.pick(1, 2))
            near.append(read(u, [*indices[:axis], j, *indices[axis + 1 :]]))
            tests.append(w.is_index(j, lengths[axis]))
        total, test = read(u, indices), tests.pop()
        for other in near:
            total = w.call(w.pick("+", "-"), total, other)
        for other in tests:
            test = w.call("&&", other, test)
        return w.choice(test, total, read(u, indices))

    times = w.pick(2, 3, 5, w.call("mod", w.leaf(INT), 7), w.call("mod", w.leaf(INT), 7))
    return w.call("iterateN", times, lambda u: cell(u, []), start)


@form(3, _rank(1), _numbers)
def siblings(w, xs):
    """Two loops over one array, which may merge only if they are equally long and independent."""
    total = w.named(w.coerced(w.call("map", lambda x: w.coerced(x, INT), xs), INT))
    shorter = w.call("take", w.pick(5, w.call("-", w.call("length", xs), 1)), xs)
    part = w.pick(xs, shorter, shorter, w.call("drop", 1, xs))
    term = w.pick(3, 3, total)
    others = w.call("map", lambda x: w.call("*", w.coerced(x, INT), term), part)
    return w.call("-", total, w.call("sum", others))


@form(2, _rank(1), _numbers)
def filtered_total(w, xs):
    kept = w.call("filter", lambda x: w.coerced(x, BOOL), xs)
    name = w.pick("sum", "product")
    if w.one_in(2):
        return w.call(w.pick(name, "maximum"), w.call(":", w.leaf(xs.type.row), kept))
    return w.call(name, kept)


@form(3, _rank(1), _whole)
def in_order(w, xs):
    """A reduction, a scan or a histogram by an operator on several numbers. Most do not commute."""
    if w.one_in(3):
        return _matrix_products(w, xs)
    pairs = w.call("map", lambda x: w.tuple(w.call("+", w.call("*", x, 2), 1), x), xs)
    if w.one_in(3):
        result = _binned(w, xs, w.named(pairs))
    else:
        result = _through(w, w.pick("reduce", "scan"), w.named(pairs))
    return w.call("map", lambda p: w.call("snd", p), result) if rank(result.type) else result


def _matrix_products(w, xs):
    def matrix(x):
        zero, one = (w.number(n, x.type) for n in (0, 1))
        return w.list(w.list(x, one), w.list(one, zero))

    matrices = w.named(w.call("map", matrix, xs))
    row = matrices.type.row
    products = w.call("scan", w.function([row, row], lambda a, b: w.call("matmul", a, b)), matrices)
    return w.call("map", lambda m: w.call("head", m), products)


def _binned(w, xs, pairs):
    """The first operator has a unit. The second has none that the compiler could find."""
    has_unit, pair = w.one_in(2), pairs.type.row

    def combine(p, q):
        if not has_unit:
            return w.call("max", p, q)
        (a, b), (c, d) = w.fields(p), w.fields(q)
        return w.tuple(w.call("+", a, c), w.call("max", b, d))

    keys = w.call("map", lambda x: w.call("mod", w.coerced(x, INT), 5), xs)
    bins = w.call("replicate", 5, w.tuple(*(w.number(3, type_) for type_ in pair.fields)))
    return w.call("scatterWith", w.function([pair, pair], combine), bins, keys, pairs)


@form(2, _rank(2), _numbers, _outermost)
def layers(w, batch):
    """Each row goes through two matrices, as in a network."""
    element, hidden = base(batch.type), w.any_size()
    first = w.leaf(array(element, [hidden, batch.type.row.size]))
    second = w.leaf(array(element, [w.any_size(), hidden]))

    def network(x):
        middle = w.call("map", lambda y: w.body([y], element), w.call("matvec", first, x))
        return w.call("matvec", second, middle)

    return w.call("map", network, batch)


@form(2.5, _rank(2), _outermost)
def all_pairs(w, left):
    """Every row of one matrix with every row of another, as in distances and min-plus products."""
    right = w.named(w.leaf(Array(left.type.row)))

    def distance(x, y):
        terms = w.named(w.call("zipWith", lambda a, b: w.body([a, b], a.type), x, y))
        return _through(w, w.pick("sum", "sum", "reduce"), terms)

    return w.call("map", lambda x: w.call("map", lambda y: distance(x, y), right), left)


@form(1.5, is_array, _failing, lambda w, _: not w.haskell)
def mismatch(w, xs):
    w.traits.add("mismatches")
    return w.named(w.call("zipWith", w.mixed, xs, w.named(w.leaf(Array(w.element())))), True)
