"""Sums, axes, gathers and linear algebra, with NumPy's meanings."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..datatypes import DTYPES, base, rank
from .lists import argsort, in_range, merge_axes, some
from .run import (
    LONGEST_CHAIN,
    approximately,
    doubt_extremes,
    epsilon,
    is_exact,
    limits,
    require,
    roomy,
    rounded,
    run,
    wide,
)
from .scalars import aligned, bounds, larger, multiply, smaller
from .values import (
    at,
    common_length,
    copies,
    define,
    each,
    indices,
    joined,
    leaves,
    length,
    mapped,
    means,
    no_rows,
    outline,
    shape_of,
    single,
    size,
    steps,
)

# The functions that may add or compare floating-point numbers in another order in each executor.
REGROUPING = {
    *("sum", "product", "mean", "cumsum", "reduce", "scan", "scatterWith", "maximum", "minimum"),
    *("sumAxis", "productAxis", "meanAxis", "maximumAxis", "minimumAxis", "trace", "norm", "dot"),
    *("matvec", "matmul", "batchMatmul", "conv1d", "conv2d", "maxPool2d", "avgPool2d"),
    *("softmax", "logSoftmax", "logSumExp", "layerNorm", "instanceNorm1d"),
}
_FACTORS_IN_RANGE = 4096  # of sizes from a half to 1, whose product a `longdouble` holds

# Sums


def _of_a_sum(total, sizes, dtype, count, drifts=False):
    """A wide `total` of `count` terms, whose absolute values add up to `sizes`."""
    run.doubt(dtype.kind == "c" and sizes != sizes)  # one part may be NaN, or both
    if drifts:
        error = epsilon(dtype) * (2 + count / 2)
    else:
        run.add_up(count)
        accumulator = min(epsilon(dtype), epsilon(np.float32))
        error = 2 * epsilon(dtype) + accumulator * math.sqrt(min(count, LONGEST_CHAIN))
    return approximately(total, dtype, 2 + count * (dtype.itemsize == 2), sizes * error)


def regrouped(total, sizes, dtype, count, drifts=False):
    """The same, for the plain sums, which may overflow in one order alone."""
    run.doubt(sizes > float(limits(dtype).max) / 2)
    return _of_a_sum(total, sizes, dtype, count, drifts)


def _added(add, xs, count, drifts=False):
    """`add` is NumPy's way to some totals of `xs`. Those of narrow integers must fit."""
    if not is_exact(xs):
        total = add(roomy(xs))
        run.doubt(xs.dtype.kind == "c" and ~np.isfinite(total))
        return regrouped(total, add(abs(wide(xs))), xs.dtype, count, drifts)
    total, (low, high) = add(xs.astype(np.int64)), bounds(xs.dtype)
    if xs.dtype.itemsize < 8:
        require((low <= total) & (total <= high), "Overflow")
    return total.astype(xs.dtype)


def _sum(xs, axis=0, drifts=False):
    return _added(lambda a: a.sum(axis), xs, xs.shape[axis], drifts)


def _running_sum(xs):
    run.doubt(xs.ndim > 1 and not len(xs))
    return _added(lambda a: a.cumsum(0), xs, len(xs), drifts=True)


@means("cumsum")
def _cumsum(xs):
    """Floats are added as `Double`s."""
    return _running_sum(xs) if is_exact(xs) else rounded(_running_sum(wide(xs)), xs.dtype)


def mean(xs, axis=0):
    count = math.prod(np.take(xs.shape, [axis]).flat)
    total, sizes = (a.sum(axis) / np.float64(count) for a in (roomy(xs), abs(roomy(xs))))
    run.doubt(xs.dtype.kind == "c" and ~np.isfinite(total))
    return _of_a_sum(total, sizes, xs.dtype, count)


def _product(xs, axis=0):
    """The exponents are added apart, so that no partial product leaves the range."""
    if is_exact(xs):
        return xs.prod(axis, xs.dtype)
    run.doubt(xs.dtype.kind == "c" and ~np.isfinite(xs))
    factors = np.moveaxis(roomy(xs), axis, 0)
    total, exponent = np.ones(factors.shape[1:], factors.dtype), 0
    for start in range(0, len(factors), _FACTORS_IN_RANGE):
        block = np.concatenate([total[None], factors[start : start + _FACTORS_IN_RANGE]])
        exponents = np.frexp(abs(block))[1]
        total = (block * np.longdouble(2) ** -exponents).prod(0)
        exponent += exponents.sum(0, np.int64)
    total = total * np.longdouble(2) ** np.clip(exponent, -14_000, 14_000)
    run.doubt(xs.dtype.kind == "c" and abs(total) > float(limits(xs.dtype).max))
    return approximately(total, xs.dtype, 2 + 2 * len(factors))


def contraction(subscripts, a, b, count, results):
    """`count` products in each of so many `results`. Integers wrap."""
    run.spend(count * results + results)
    if is_exact(a):
        return np.einsum(subscripts, a, b)
    doubt_extremes(a, b)
    sizes = np.einsum(subscripts, abs(wide(a)), abs(wide(b)))
    up = roomy if count > LONGEST_CHAIN else wide  # `einsum` adds in order
    return regrouped(np.einsum(subscripts, up(a), up(b)), sizes, a.dtype, count)


def _product_of(left, right, result):
    """The elements may be arrays, which are multiplied element by element."""

    def contract(a, b):
        known = {}
        for letters, operand in (left, a), (right, b):
            for letter, n in zip(letters, operand.shape, strict=False):
                require(known.setdefault(letter, n) == n, "ShapeMismatch", bool(a.size and b.size))
        inner = a.shape[len(left) :]
        require(inner == b.shape[len(right) :], "ShapeMismatch", is_certain=False)
        run.doubt(not a.size and len(inner) + len(result) > 2)
        results = math.prod([*inner, *(known[letter] for letter in result)])
        return contraction(f"{left}...,{right}...->{result}...", a, b, known["k"], results)

    return contract


@means("outer")
def _outer(xs, ys):
    run.spend(len(xs) * ys.size)
    require(xs.shape[1:] == ys.shape[1:], "ShapeMismatch", is_certain=False)
    return multiply(*np.broadcast_arrays(xs[:, None], ys[None]))


def _diagonal(m):
    places = np.arange(min(shape_of(m)[:2]))
    return at(m, (places, places))


@means("norm")
def _norm(xs):
    size = np.sqrt((roomy(xs) ** 2).sum())
    return _of_a_sum(size, size, xs.dtype, len(xs))


define(
    {
        "sum": lambda xs: _sum(xs),
        "product": lambda xs: _product(xs),
        "mean": lambda xs: mean(xs),
        "sumAxis": lambda axis, xs: _sum(xs, int(axis)),
        "productAxis": lambda axis, xs: _product(xs, int(axis)),
        "meanAxis": lambda axis, xs: mean(xs, int(axis)),
        "andAxis": lambda axis, xs: xs.all(int(axis)),
        "orAxis": lambda axis, xs: xs.any(int(axis)),
        "dot": _product_of("k", "k", ""),
        "matvec": _product_of("ik", "k", "i"),
        "matmul": _product_of("ik", "kj", "ij"),
        "batchMatmul": _product_of("bik", "bkj", "bij"),
        "diag": _diagonal,
        "trace": lambda m: _sum(_diagonal(m)),
    }
)

# Extremes


def _doubt_signed_zeros(xs):
    for leaf in leaves(xs):
        if not is_exact(leaf):
            run.doubt(len(set(np.signbit(wide(leaf[leaf == 0])))) == 2)


def extreme(xs, axis, is_largest):
    """Of each vector along an axis."""
    sizes = shape_of(xs)
    require(
        sizes[axis] > 0, "EmptyArray", is_certain=math.prod(sizes[:axis] + sizes[axis + 1 :]) > 0
    )
    _doubt_signed_zeros(xs)
    if not isinstance(xs, tuple):
        values = xs if is_exact(xs) else wide(xs)
        return (values.max(axis) if is_largest else values.min(axis)).astype(xs.dtype)
    rows = each(lambda a: np.moveaxis(a, axis, 0), xs)
    best = at(rows, 0)
    for k in steps(length(rows)):
        best = (larger if is_largest else smaller)(best, at(rows, k))
    return best


def _first_extreme(is_largest):
    def find(xs):
        if isinstance(some(xs), tuple):
            best = at(xs, argsort(xs)[-is_largest])
            pairs = zip(leaves(xs), leaves(best), strict=True)
            return np.all([column == value for column, value in pairs], 0).argmax()
        values = xs if is_exact(xs) else wide(xs)
        return values.argmax() if is_largest else values.argmin()

    return find


def _extreme_along(is_largest):
    return lambda axis, xs: extreme(xs, int(axis) % len(shape_of(xs)), is_largest)


define(
    {
        "maximum": lambda xs: extreme(xs, 0, True),
        "minimum": lambda xs: extreme(xs, 0, False),
        "maximumAxis": _extreme_along(True),
        "minimumAxis": _extreme_along(False),
        "argmax": _first_extreme(True),
        "argmin": _first_extreme(False),
    }
)

# Operators that are associative. They are applied to many pairs at once.


def _adds_floats(operator, xs):
    if operator.callee in ("max", "min"):
        _doubt_signed_zeros(xs)
    return operator.callee == "+" and not is_exact(xs)


@means("reduce")
def _reduce(operator, unit, xs):
    xs = joined([single(unit), xs])
    if _adds_floats(operator, xs):
        return _sum(xs, drifts=True)
    while (count := length(xs)) > 1:
        pairs = mapped(operator, at(xs, slice(0, count - 1, 2)), at(xs, slice(1, count, 2)))
        xs = joined([pairs, at(xs, slice(count - count % 2, count))])
    return at(xs, 0)


@means("scan")
def _scan(operator, xs):
    if _adds_floats(operator, xs):
        return _running_sum(xs)
    reach = 1
    while reach < length(xs):
        later = mapped(operator, at(xs, slice(-reach)), at(xs, slice(reach, None)))
        xs, reach = joined([at(xs, slice(reach)), later]), 2 * reach
    return xs if length(xs) else no_rows(operator.type.result)


# Gathering and scattering


def _checked_places(destination, places, values):
    if common_length(places, values):
        places = in_range(places, length(destination))
        joined([at(destination, slice(1)), at(values, slice(1))])
    return places.astype(np.int64)


@means("scatter")
def _scatter(destination, places, values):
    places = _checked_places(destination, places, values)
    if not len(places):
        return destination
    source = np.arange(length(destination))
    np.maximum.at(source, places, length(destination) + np.arange(len(places)))
    return at(joined([destination, values]), source)


@means("scatterWith")
def _scatter_with(operator, destination, places, values):
    """Each element is put before the values for its place, and neighbours are then combined."""
    places = _checked_places(destination, places, values)
    if not len(places):
        return destination
    count, values = length(destination), joined([destination, values])
    places = np.concatenate([np.arange(count), places])
    if _adds_floats(operator, values):

        def add(terms):
            totals = np.zeros_like(terms[:count])
            np.add.at(totals, places, terms)
            return totals

        return _added(add, values, np.bincount(places).max(), drifts=True)
    order = np.argsort(places, kind="stable")
    places, values = places[order], at(values, order)
    while len(places) > count:
        is_second = (np.arange(len(places)) - np.searchsorted(places, places)) % 2 == 1
        seconds = np.flatnonzero(is_second)
        pairs = mapped(operator, at(values, seconds - 1), at(values, seconds))
        places, values = places[~is_second], at(_scatter(values, seconds - 1, pairs), ~is_second)
    return values


@means("gather")
def _gather(places, xs):
    run.spend(len(places) * math.prod(shape_of(xs)[1:]))
    return at(xs, in_range(places, length(xs)))


define(
    {
        "update": lambda i, x, xs: _scatter(xs, single(i), single(x)),
        "//": lambda xs, pairs: _scatter(xs, *pairs),
    }
)

# Making and rearranging


def _shape(sizes):
    shape = tuple(map(size, sizes))
    run.spend(math.prod(max(1, n) for n in shape))
    return shape


def _full(sizes, x):
    return each(lambda a: np.broadcast_to(a, _shape(sizes) + a.shape)[()], x)


def _number(type_, value):
    return DTYPES[base(type_.result)].type(value)


@means("eye")
def _eye(type_, n):
    return rounded(np.eye(*_shape([n, n])), DTYPES[base(type_.result)])


@means("linspace")
def _linspace(start, stop, n):
    aligned(start, stop)
    run.doubt(~(np.isfinite(wide(start)) & np.isfinite(wide(stop))))
    run.doubt(start.ndim and n < 2)
    run.spend(size(n) * start.size)
    error = (abs(roomy(start)) + abs(roomy(stop))) * 2 * epsilon(start.dtype)
    return approximately(np.linspace(roomy(start), roomy(stop), n), start.dtype, 2, error)


@means("flatten")
def _flatten(type_, t):
    return each(lambda a: merge_axes(a, rank(type_.parameters[-1])), t)


@means("reshape")
def _reshape(type_, sizes, t):
    shape, flat = _shape(sizes), _flatten(type_, t)
    require(math.prod(shape) == length(flat), "ShapeMismatch")
    return each(lambda a: a.reshape(shape + a.shape[1:])[()], flat)


@means("broadcast")
def _broadcast(type_, sizes, t):
    shape, own = _shape(sizes), shape_of(t)[: rank(type_.parameters[1])]
    require(all(n in (1, m) for n, m in zip(own[::-1], shape[::-1], strict=False)), "ShapeMismatch")
    return each(lambda a: np.broadcast_to(a, shape + a.shape[len(own) :])[()], t)


@means("permute")
def _permute(order, t):
    order = [axis % len(order) for axis in order]
    return each(lambda a: a.transpose(*order, *range(len(order), a.ndim)), t)


def _moved(t, source, destination):
    return each(lambda a: np.moveaxis(a, source, destination), t)


@means("onAxis")
def _on_axis(type_, axis, function, t):
    axis = int(axis) % rank(type_.result)
    return _moved(function(_moved(t, axis, 0)), 0, axis)


@means("concatAxis")
def _concat_axis(type_, axis, a, b):
    axes = rank(type_.result)
    a, b = (_moved(t, int(axis) % axes, 0) for t in (a, b))
    require(shape_of(a)[1:axes] == shape_of(b)[1:axes], "ShapeMismatch")
    return _moved(joined([a, b]), 0, int(axis) % axes)


def _slices(*limits):
    """One for each axis. The starts, the stops and the steps are numbers, or tuples of them."""
    found = tuple(slice(*map(int, own)) for own in zip(*map(leaves, limits), strict=True))
    require(all(each_axis.step for each_axis in found), "ZeroStep")
    return found


@means("slice")
def _slice(start, stop, step, xs):
    return at(xs, _slices(start, stop, step))


@means("updateSlice")
def _update_slice(start, stop, step, block, xs):
    def replaced(old, new):
        result = np.array(old)
        part = result[_slices(start, stop, step)]
        require(outline(part) == outline(new), "ShapeMismatch", is_certain=bool(old.size))
        if part.size:
            part[...] = new
        return result

    return each(replaced, xs, block)


@means("chunksOf")
def _chunks_of(k, xs):
    require(k > 0 and length(xs) % k == 0, "UnevenChunks")
    return each(lambda a: a.reshape(len(a) // k, k, *a.shape[1:]), xs)


def _windows(k, a, axis=0):
    """The runs along an axis, whose elements lie along the next."""
    before, count, after = a.shape[:axis], a.shape[axis] - size(k) + 1, a.shape[axis + 1 :]
    run.spend(int(k) * max(1, count))
    if count <= 0:
        return np.zeros((*before, 0, k, *after), a.dtype)
    return np.moveaxis(sliding_window_view(a, int(k), axis), -1, axis + 1)


@means("windows2d")
def _windows_2d(window, m):
    run.doubt(shape_of(m)[0] < window[0] or not window[0])
    return each(lambda a: _windows(window[1], _windows(window[0], a), 2).swapaxes(1, 2), m)


@means("pad")
def _pad(before, after, x, xs):
    return joined([copies(size(before), x), xs, copies(size(after), x)])


define(
    {
        "iota": lambda n: indices(size(n)),
        "full": _full,
        "zeros": lambda type_, sizes: _full(sizes, _number(type_, 0)),
        "ones": lambda type_, sizes: _full(sizes, _number(type_, 1)),
        "shape": lambda type_, t: np.array(shape_of(t)[: rank(type_.parameters[0])], np.int64),
        "windows": lambda k, xs: each(lambda a: _windows(k, a), xs),
        "roll": lambda k, xs: each(lambda a: np.roll(a, int(k) % max(1, len(a)), 0), xs),
    }
)
