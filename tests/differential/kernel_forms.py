"""The idioms of numerical code that a pass looks for, and that chance would seldom put together.

Each takes the writer and a matrix of numbers.
"""

from .datatypes import BOOL, DOUBLE, INT, Array, base
from .terms import Term


def _dot(w, x, y):
    return w.call("sum", w.call("zipWith", lambda a, b: w.call("*", a, b), x, y))


def rows_and_columns(w, m):
    totals = w.named(w.call("map", lambda r: w.call(w.pick("sum", "product"), r), m))
    other = w.pick(totals, w.call("reverse", totals), w.leaf(totals.type))
    columns = w.named(w.call("matvec", w.call("transpose", m), other))
    return w.pick(columns, w.tuple(totals, columns), w.tuple(columns, totals))


def loss(w, m):
    product = w.named(w.call("matmul", m, w.call("transpose", m)))
    terms = w.call("map", lambda x: w.body([x], x.type), w.call("flatten", product))
    return w.call(w.pick("sum", "sum", "product"), terms)


def triangle(w, m):
    def cell(i, x, j, y):
        test = w.call(w.pick("<=", "<", ">=", "/="), j, w.pick(i, i, w.call("+", i, 2)))
        return w.choice(test, _dot(w, x, y), w.leaf(base(m.type)))

    return w.call("imap", lambda i, x: w.call("imap", lambda j, y: cell(i, x, j, y), m), m)


def two_histograms(w, m):
    xs = w.named(w.call("flatten", m))
    keys = w.named(w.call("map", lambda x: w.call("mod", w.coerced(x, INT), 5), xs))

    def histogram():
        row, operator = xs.type.row, w.pick("+", "+", "max")
        values = w.call("map", lambda x: w.pick(x, w.body([x], row)), xs)
        combine = w.function([row, row], lambda a, b: w.call(operator, a, b))
        return w.named(
            w.call("scatterWith", combine, w.call("replicate", 5, w.leaf(row)), keys, values)
        )

    first, second = histogram(), histogram()
    return w.choice(w.leaf(BOOL), first, w.call("+", first, second))


def sweep(w, m):
    xs = w.named(w.call("flatten", m))

    def step(u, k):
        i, here = w.call("+", k, 1), w.call("!", u, k)
        return w.call("update", i, w.call(w.pick("-", "max"), w.call("!", u, i), here), u)

    return w.call("foldl'", step, xs, w.call("iota", w.call("-", w.call("length", xs), 1)))


def ring(w, m):
    xs, width = w.named(w.call("flatten", m)), w.pick(5, 7)
    n = w.call("length", xs)
    shift = w.pick(width // 2, width // 2, w.leaf(INT))

    def around(i):
        def neighbour(d):
            return w.call("!", xs, w.call("mod", w.call("-", w.call("+", i, d), shift), n))

        return w.call("sum", w.call("generate", width, neighbour))

    return w.call("generate", n, around)


def pixels(w, m):
    xs, width = w.named(w.call("flatten", m)), w.pick(2, 3, 4)

    def pixel(i):
        first = w.call("*", i, width)
        channels = [w.named(w.call("!", xs, w.call("+", first, k))) for k in range(width)]
        return w.list(*(w.body(channels, xs.type.row) for _ in range(w.pick(2, 3, 4))))

    return w.call("generate", w.call("div", w.call("length", xs), width), pixel)


def _costly(w, x):
    """Enough work on a number to be worth a table."""
    for _ in range(w.pick(2, 6)):
        x = w.named(w.call("max", w.call("*", x, x), w.call("+", w.body([x], x.type), x)))
    return x


def shared_work(w, m):
    """Every row repeats the same work on a vector, perhaps under a branch or at a checked index."""
    xs = w.named(w.call("sum", m))

    def term(j, y):
        shared = _costly(w, w.call("!", xs, w.pick(j, j, j, w.call("+", j, 1))))
        return w.pick(w.call("*", y, shared), w.choice(w.call("<", y, w.leaf(y.type)), shared, y))

    def row(r):
        terms = w.call("imap", term, r)
        return w.pick(terms, w.call("sum", terms))

    return w.call("map", row, m)


def weighted_rows(w, m):
    def row(r):
        weight = w.named(w.call(w.pick("sum", "product"), r))
        scaled = w.call("map", lambda x: w.call("*", weight, w.body([x], x.type)), r)
        return w.pick(scaled, scaled, w.call("scanl1", lambda a, b: w.call("-", b, a), scaled))

    return w.call("sum", w.call("map", row, m))


def history(w, m):
    """A list that gains a row or two at each step, made from those that it has."""

    def grown(first):
        def step(ys, k):
            earlier = w.call("!", ys, w.pick(k, w.call("-", w.call("length", ys), 1), 0))
            new = w.list(*(w.call("+", earlier, earlier) for _ in range(w.pick(1, 1, 2))))
            return w.call("++", *w.pick((ys, new), (ys, new), (new, ys)))

        return w.call("foldl'", step, first, w.call("iota", w.pick(3, w.call("length", m))))

    return w.pick(grown, lambda rows: w.call("map", grown, rows))(m)


def stepped_product(w, m):
    """The rows of a product go into a loop that takes them in order."""
    product = w.call("matmul", m, w.call("transpose", m))
    if w.one_in(2):
        return w.call("scanl1", lambda a, b: w.call("-", b, a), product)
    return w.call("filter", lambda r: w.call("<", w.call("sum", r), w.leaf(base(m.type))), product)


def by_columns(w, m):
    def column(c):
        total = w.named(w.call("sum", c))
        shifted = w.call("map", lambda x: w.call("-", w.body([x], x.type), total), c)
        return w.pick(shifted, w.call("scanl1", lambda a, b: w.call("-", b, a), shifted))

    return w.call("transpose", w.call("map", column, w.call("transpose", m)))


def short_windows(w, m):
    xs, width = w.named(w.call("flatten", m)), w.pick(3, 7, w.leaf(INT))

    def window(i, _):
        later = w.call("take", width, w.call("drop", w.call("-", i, w.pick(0, 2)), xs))
        return w.call("sum", later)

    return w.call("imap", window, xs)


def pipeline(w, m):
    """A few stencils in a row, each on what the last one made."""
    xs = w.named(w.call("flatten", m))
    n = w.call("length", xs)
    for _ in range(w.pick(1, 2, 3)):
        source = w.named(w.call("map", lambda x: _costly(w, x), xs))

        def cell(i, x, source=source):
            def near(d):
                k = w.call("+", i, d)
                return w.call("!", source, w.call("max", 0, w.call("min", w.call("-", n, 1), k)))

            def guarded():
                ends = w.call("==", i, 0), w.call(w.pick("==", ">="), i, w.call("-", n, 1))
                before, after = (w.call("!", source, w.call(name, i, 1)) for name in "-+")
                return w.choice(w.call("||", *ends), x, w.call("-", before, after))

            return w.pick(w.call("-", near(w.pick(1, 2, w.leaf(INT))), near(0)), guarded())

        xs = w.named(w.call("imap", cell, source))
    return xs


def best_so_far(w, m):
    xs = w.named(w.call("flatten", m))
    extreme, test = w.pick("max", "min"), w.pick("<", "<=", ">", ">=")
    step = w.pick(
        lambda s, x: w.call(extreme, s, x),
        lambda s, x: w.call(extreme, x, s),
        lambda s, x: w.choice(w.call(test, w.call("abs", s), w.call("abs", x)), x, s),
        lambda s, x: w.choice(w.body([x], BOOL), w.call(extreme, s, x), s),
    )
    if w.one_in(2):
        return w.call(w.pick("foldl1", "foldr1", "scanl1"), step, xs)
    return w.call(w.pick("foldl'", "scanl"), step, w.leaf(xs.type.row), xs)


def expansion(w, m):
    xs = w.named(w.call("flatten", m))

    def some(x):
        count = w.call("mod", w.coerced(x, INT), 5)
        ramp = w.call("generate", count, lambda i: w.body([x, i], x.type))
        return w.pick(ramp, w.call("take", count, xs), w.choice(w.body([x], BOOL), w.list(x), ramp))

    return w.call("concatMap", some, xs)


def tested_product(w, m):
    def row(r):
        total = w.named(w.call("sum", r))

        def element(x):
            return w.choice(w.call("<", w.leaf(x.type), x), w.call("-", x, total), x)

        chosen = w.call("map", element, r)
        return w.pick(chosen, w.choice(w.call("<", w.leaf(total.type), total), chosen, r))

    return w.call("map", row, w.pick(m, w.call("matmul", m, w.call("transpose", m))))


def neighbours(w, m):
    """A stencil over a list of offsets, which constants or the data decide."""
    xs = w.named(w.call("flatten", m))
    n, ramp = w.call("length", xs), w.call("iota", w.pick(4, 7, 30))
    shifted = w.call("map", lambda d: w.call("-", d, 2), ramp)
    known = w.call("filter", lambda d: w.call(w.pick("/=", "<="), d, 1), shifted)
    loaded = w.call("map", lambda x: w.call("mod", w.coerced(x, INT), 4), w.call("take", 5, xs))
    offsets = w.named(w.pick(known, w.call("materialize", loaded)))

    def cell(i, x):
        def near(d):
            k = w.call("+", i, d)
            inside = w.call("&&", w.call(">=", k, 0), w.call("<", k, n))
            clamped = w.call("max", 0, w.call("min", w.call("-", n, 1), k))
            read = w.call("!", xs, w.pick(w.call("mod", k, n), clamped))
            return w.pick(read, read, w.choice(inside, w.call("!", xs, k), x))

        return w.call("sum", w.call("map", near, offsets))

    return w.call("imap", cell, xs)


def nested_histogram(w, m):
    row = base(m.type)

    def keys(r):
        return w.call("map", lambda x: w.call("mod", w.coerced(x, INT), 5), r)

    operator = w.pick("+", "+", "max")
    combine = w.function([row, row], lambda a, b: w.call(operator, a, b))
    empty = w.call("replicate", 5, w.leaf(row))

    def step(bins, r):
        part = w.named(w.pick(r, w.call("take", w.pick(2, w.leaf(INT)), r)))
        added = w.call("scatterWith", combine, bins, keys(part), part)
        return w.pick(added, w.choice(w.call("<", w.call("sum", r), w.leaf(row)), added, bins))

    if w.one_in(2):
        return w.call("foldl'", step, empty, m)
    values = w.named(w.call("concatMap", lambda r: w.call("drop", 1, r), m))
    return w.call("scatterWith", combine, empty, keys(values), values)


def several_arrays(w, m):
    def changed(a):
        return w.call("map", lambda r: w.call("map", lambda x: w.body([x], x.type), r), a)

    others = [w.pick(changed(m), w.call("reverse", m), w.leaf(m.type)) for _ in range(w.pick(1, 3))]
    literal = w.list(m, *others)
    if w.one_in(2):
        return w.call("foldl1", lambda a, b: w.call(w.pick("-", "*"), a, b), literal)
    made = w.named(w.call("map", changed, literal))
    return w.pick(
        made, w.call("sum", made), w.call("-", w.call("!", made, 0), w.call("!", made, 1))
    )


def memberships(w, m):
    xs = w.named(w.call("flatten", m))
    keys = w.named(w.call("take", w.pick(20, 60, w.leaf(INT)), xs))

    def look_up(x):
        before = w.call("takeWhile", lambda key: w.call("/=", key, x), keys)
        return w.pick(w.call("elem", x, keys), w.call("even", w.call("length", before)))

    return w.call(w.pick("map", "filter"), look_up, w.call("reverse", xs))


def outer_products(w, m):
    def matrix(r):
        z = w.named(w.call("map", lambda x: w.body([x], x.type), r))
        other = w.pick(z, z, r, w.call("scanl1", lambda a, b: w.call("-", b, a), z))
        return w.call("outer", z, other)

    return w.call("sum", w.call("map", matrix, m))


def roots(w, m):
    xs, limit = w.call("flatten", m), w.leaf(DOUBLE)
    found = w.call("map", lambda x: w.call("sqrt", w.coerced(x, DOUBLE)), xs)
    if w.one_in(2):
        return w.call(w.pick("minimum", "maximum"), found)
    return w.call("map", lambda x: w.call(w.pick("<", "<=", ">", ">="), x, limit), found)


def collected(w, m):
    """A filter that is spelled with lists of one element or none."""
    xs = w.named(w.call("flatten", m))
    nothing = w.annotated(Term("list", Array(xs.type.row)))

    def some(x):
        return w.list(*(w.body([x], x.type) for _ in range(w.pick(1, 1, 2))))

    def step(ys, x):
        longer = w.call("++", *w.pick((ys, some(x)), (some(x), ys)))
        return w.pick(longer, w.choice(w.body([x], BOOL), longer, ys))

    if w.one_in(3):
        return w.call("concatMap", lambda x: w.choice(w.body([x], BOOL), some(x), nothing), xs)
    return w.call("foldl'", step, w.pick(nothing, xs), xs)


def shifted_slices(w, m):
    xs, width = w.named(w.pick(m, w.call("flatten", m))), w.pick(2, 3, w.leaf(INT))
    count = w.named(w.call("+", w.call("-", w.call("length", xs), width), w.pick(1, 1, 2)))

    def part(start, size):
        cut = w.call("slice", start, w.call("+", start, size), 1, xs)
        return w.pick(cut, w.call("take", size, w.call("drop", start, xs)))

    if w.one_in(2):
        return w.call("generate", count, lambda i: w.call("sum", w.call("flatten", part(i, width))))
    return w.call("sum", w.call("generate", w.call("min", width, 9), lambda j: part(j, count)))


def upsampled(w, m):
    xs, period = w.named(w.call("flatten", m)), w.pick(2, 2, 3, 4)

    def item(i):
        place = w.named(w.call("+", i, w.pick(0, 0, 1, -1)))
        x = w.call("!", xs, w.call(w.pick("quot", "quot", "div"), place, period))
        is_first = w.call("==", w.call(w.pick("mod", "rem"), place, period), 0)
        return w.choice(is_first, x, w.body([w.named(x)], x.type))

    return w.call("generate", w.call("-", w.call("*", w.call("length", xs), period), 1), item)


KERNELS = (
    rows_and_columns, loss, triangle, two_histograms, sweep, ring, pixels, shared_work,
    weighted_rows, history, stepped_product, by_columns, short_windows, pipeline, best_so_far,
    expansion, tested_product, neighbours, nested_histogram, several_arrays, memberships,
    outer_products, roots, collected, shifted_slices, upsampled,
)  # fmt: skip
