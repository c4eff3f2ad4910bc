"""Haskell's list functions, on arrays. Zips need related lengths, and NaN sorts last."""

from functools import partial

import numpy as np

from .run import Uneven, epsilon, is_exact, require, rounded, run, wide
from .scalars import bounds, doubt_nan_in_fields
from .values import (
    Endless,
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
    single,
    size,
    stacked,
    steps,
)

# Making


def _bounded(arrays):
    """Each endless list is cut to the length of a finite array."""
    counts = {length(xs) for xs in arrays if not isinstance(xs, Endless)}
    if len(counts) == 1:
        return [xs.prefix(*counts) if isinstance(xs, Endless) else xs for xs in arrays]
    lineages = [run.lineage(count) for count in counts]
    require(any(all(a & b for b in lineages) for a in lineages), "ShapeMismatch")
    if not run.truncates:
        raise Uneven("ShapeMismatch")
    for count in counts:
        run.resize(count, min(counts))
    return [take(min(counts), xs) for xs in arrays]


def _shortest(count, lists):
    prefixes = [xs.prefix(count) for xs in lists]
    return tuple(take(min(map(length, prefixes)), xs) for xs in prefixes)


@means("map zipWith zipWith3 zipWith4")
def _map(function, *arrays):
    if all(isinstance(xs, Endless) for xs in arrays):
        return Endless(lambda n: mapped(function, *_shortest(n, arrays)))
    return mapped(function, *_bounded(arrays), may_be_ragged=True)


@means("zip zip3 zip4")
def _zip(*arrays):
    if all(isinstance(xs, Endless) for xs in arrays):
        return Endless(lambda n: _shortest(n, arrays))
    arrays = _bounded(arrays)
    common_length(*arrays)
    return tuple(arrays)


@means("imap")
def _imap(function, xs):
    if isinstance(xs, Endless):
        return Endless(lambda n: _imap(function, xs.prefix(n)))
    return mapped(function, indices(length(xs)), xs)


@means("++")
def _append(xs, ys):
    if not (isinstance(xs, Endless) or isinstance(ys, Endless)):
        if 1 in (length(xs), length(ys)):
            run.resize(length(xs) + length(ys) - 1, length(xs) + length(ys))
        return joined([xs, ys])

    def prefix(n):
        first = take(n, xs)
        return joined([first, take(n - length(first), ys)])

    return Endless(prefix)


@means("cycle")
def _cycle(xs):
    if isinstance(xs, Endless):
        return xs
    return Endless(lambda n: at(some(xs) if n else xs, indices(n) % max(1, length(xs))))


def _gathered(make, xs, most_for_each):
    """`make` of ever longer prefixes, none of which goes past the last element that is needed."""

    def prefix(n):
        count = 0
        while True:
            source = xs.prefix(count)
            if length(made := make(source)) >= n or length(source) < count:
                return take(n, made)
            run.spend(1)
            count += max(1, int((n - length(made)) / most_for_each))

    return Endless(prefix)


@means("filter")
def _filter(test, xs):
    if isinstance(xs, Endless):
        return _gathered(partial(_filter, test), xs, 1)
    return at(xs, mapped(test, xs))


@means("concatMap")
def _concat_map(function, xs):
    if isinstance(xs, Endless):
        return _gathered(partial(_concat_map, function), xs, np.inf)
    pieces = [function(at(xs, k)) for k in steps(length(xs))]
    return joined(pieces) if pieces else no_rows(function.type.result.row)


def merge_axes(a, count):
    run.spend(a.size)
    return a.reshape(int(np.prod(a.shape[:count])), *a.shape[count:])


@means("concat")
def _concat(m):
    result = each(lambda a: merge_axes(a, 2), m)
    run.doubt(any(a.ndim > 1 and not len(a) for a in leaves(result)))
    return result


def _states(step, x, count):
    found = [x]
    for k in steps(count):
        found.append(step(found[-1], k))
    return found


@means("iterate")
def _iterate(function, x):
    def prefix(n):
        states = _states(lambda y, _: function(y), x, n - 1)
        return stacked(states[:n], function.type.result)

    return Endless(prefix)


def _whole_range(a, step, last, most=None):
    """In Python's integers."""
    count = max(0, (last - int(a)) // step + 1) if step else most
    places = indices(count if most is None else min(count, most)).astype(np.uint64)
    return (a.astype(np.uint64) + places * np.uint64(step % 2**64)).astype(a.dtype)


def _real_range(a, b, count):
    """From `a` through `b`, or in steps of 1. Scaling keeps the step between huge ends in range."""
    dtype, first = a.dtype, _countable(a)
    places = indices(count).astype(first.dtype)
    if b is None:
        return rounded(first + places, dtype)
    scale = 4 if abs(first) > 1e30 else 1
    step = _countable(b) / scale - first / scale
    return rounded((first / scale + places * step) * scale, dtype)


def _countable(x):
    """Ranges of `Half` and `BFloat16` are made in `Double`."""
    return wide(x) if x.dtype.itemsize == 2 else x


@means("enumFrom enumFromThen")
def _enum_from(a, b=None):
    if not is_exact(a):
        return Endless(lambda n: _real_range(a, b, n))
    step = 1 if b is None else int(b) - int(a)
    return Endless(lambda n: _whole_range(a, step, bounds(a.dtype)[step > 0], n))


@means("enumFromThenTo")
def _enum_from_then_to(a, b, c):
    if is_exact(a):
        require(a != b or c < a, "ZeroStep")
        return _whole_range(a, int(b) - int(a) or 1, int(c))
    return _real_range_to(a, _countable(b) - _countable(a), c)


@means("enumFromTo")
def _enum_from_to(a, b):
    if is_exact(a):
        return _whole_range(a, 1, int(b))
    return _real_range_to(a, _countable(a).dtype.type(1), b)


def _real_range_to(a, step, last):
    """Haskell's, which ends half a step past `last`. It is not followed to where steps vanish."""
    first, limit, count = _countable(a), _countable(last) + step / 2, 16
    run.doubt(step != 0 and not abs(step) > 4 * epsilon(first.dtype) * abs(limit))
    while True:
        xs = first + indices(count).astype(first.dtype) * step
        is_inside = xs <= limit if step >= 0 else xs >= limit
        require(step != 0 or not is_inside[0], "ZeroStep")
        if not is_inside.all():
            return rounded(xs[: is_inside.argmin()], a.dtype)
        count *= 4


define(
    {
        "generate": lambda n, function: mapped(function, indices(size(n))),
        "unzip unzip3": lambda columns: columns,
        ":": lambda x, xs: _append(single(x), xs),
        "replicate": lambda n, x: copies(max(0, int(n)), x),
        "repeat": lambda x: Endless(lambda n: copies(n, x)),
        "iterateN": lambda n, f, x: _states(lambda y, _: f(y), x, int(n))[-1],
    }
)

# Taking apart


def in_range(index, count):
    """The indices, as `int64`. A lane that is not active reads row 0."""
    is_inside = (index >= 0) & (index < count)
    require(is_inside, "IndexOutOfRange")
    return np.where(is_inside, index, 0).astype(np.int64)[()]


@means("! !!", in_lanes=True)
def _index(xs, i):
    xs = xs.prefix(max(0, int(i) + 1)) if isinstance(xs, Endless) else xs
    return at(xs, in_range(i, length(xs)))


def some(xs):
    xs = xs.prefix(1) if isinstance(xs, Endless) else xs
    require(length(xs) > 0, "EmptyArray")
    return xs


@means("take")
def take(n, xs):
    n = max(0, int(n))
    return xs.prefix(n) if isinstance(xs, Endless) else at(xs, slice(n))


@means("drop")
def drop(n, xs):
    n = max(0, int(n))
    if isinstance(xs, Endless):
        return Endless(lambda count: drop(n, xs.prefix(count + n)))
    run.resize(length(xs), max(0, length(xs) - n))
    return at(xs, slice(n, None))


def tail(xs):
    """A range is endless only as far as its type goes."""
    if isinstance(xs, Endless):
        return Endless(lambda count: tail(xs.prefix(count + 1)))
    return drop(1, some(xs))


def split(n, xs):
    return take(n, xs), drop(n, xs)


@means("partition")
def _partition(test, xs):
    passes = mapped(test, xs)
    return at(xs, passes), at(xs, ~passes)


def reverse(xs):
    return at(xs, slice(None, None, -1))


define(
    {
        "length": lambda xs: np.int64(length(xs)),
        "null": lambda xs: np.bool_(length(take(1, xs)) == 0),
        "head": lambda xs: at(some(xs), 0),
        "last": lambda xs: at(some(xs), -1),
        "tail": tail,
        "init": lambda xs: at(some(xs), slice(-1)),
        "splitAt": split,
        "findIndices": lambda test, xs: np.flatnonzero(mapped(test, xs)),
        "reverse": reverse,
        "transpose": lambda m: each(lambda a: a.swapaxes(0, 1), m),
    }
)

# Folds and scans


def _from_left(function, z, xs):
    return _states(lambda state, k: function(state, at(xs, k)), z, length(xs))


def from_right(function, z, xs):
    return _from_left(lambda state, x: function(x, state), z, reverse(xs))[::-1]


def _from_first(function, xs):
    return _from_left(function, at(some(xs), 0), drop(1, xs))


def _from_last(function, xs):
    return from_right(function, at(some(xs), -1), at(xs, slice(-1)))


def _scan(states):
    return lambda f, *rest: stacked(states(f, *rest), f.type.result)


def _scan1(states):
    return lambda f, xs: _scan(states)(f, xs) if length(xs) else no_rows(f.type.result)


@means("scanl scanl'")
def _scanl(function, z, xs):
    if isinstance(xs, Endless):
        return Endless(lambda n: take(n, _scanl(function, z, take(n - 1, xs))))
    run.resize(length(xs), length(xs) + 1)
    return _scan(_from_left)(function, z, xs)


@means("scanl1")
def _scanl1(function, xs):
    if isinstance(xs, Endless):
        return _scanl(function, at(some(xs), 0), drop(1, xs))
    return _scan1(_from_first)(function, xs)


@means("mapAccumL")
def _map_accumulating(function, state, xs):
    """An endless list has no last state, and no generated program asks for one."""
    if isinstance(xs, Endless):
        return state, Endless(lambda n: _map_accumulating(function, state, xs.prefix(n))[1])
    outputs = []
    for k in steps(length(xs)):
        state, output = function(state, at(xs, k))
        outputs.append(output)
    return state, stacked(outputs, function.type.result.fields[1])


define(
    {
        "foldl foldl'": lambda f, z, xs: _from_left(f, z, xs)[-1],
        "foldl1 foldl1'": lambda f, xs: _from_first(f, xs)[-1],
        "foldr1": lambda f, xs: _from_last(f, xs)[0],
        "scanr": _scan(from_right),
        "scanr1": _scan1(_from_last),
    }
)

# Sorting


@means("argsort")
def argsort(xs):
    doubt_nan_in_fields(xs)
    run.spend(length(xs) * 20)
    return np.lexsort([key if is_exact(key) else wide(key) for key in reversed(leaves(xs))])


@means("searchSorted")
def _search_sorted(xs, x):
    """Where a stable sort puts a value that comes first."""
    run.doubt(argsort(xs) != np.arange(length(xs)))
    return np.argmin(argsort(joined([single(x), xs])))


def _sort_on(key, xs):
    order = argsort(mapped(key, xs))
    run.orders.append(order.tobytes())
    return at(xs, order)


define(
    {
        "sort": lambda xs: at(xs, argsort(xs)),
        "sortOn": _sort_on,
    }
)
