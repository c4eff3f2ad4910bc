"""Tuples as indices and sizes. The axes that a tuple spans are merged into one."""

import math
from dataclasses import replace

import numpy as np

from . import tensors  # noqa: F401
from .lists import in_range, merge_axes
from .run import run
from .values import MEANINGS, at, each, indices, mapped, shape_of, size


def _with_tuples(name, place_in):
    """`place_in` finds the index among the arguments. For a tuple, the decorated function runs."""
    plain = MEANINGS[name]

    def register(function):
        def either(*arguments):
            is_tuple = isinstance(place_in(arguments), tuple)
            return (function if is_tuple else plain.function)(*arguments)

        MEANINGS[name] = replace(plain, function=either)
        return function

    return register


def _checked(place, xs):
    return tuple(map(in_range, place, shape_of(xs)))


def _merged(name, place, xs, arguments):
    """The function's result, given `arguments` of the merged array and its indices."""
    lengths = shape_of(xs)[: len(place)]
    flat = np.int64(0)
    for index, length in zip(_checked(place, xs), lengths, strict=True):
        flat = flat * length + index
    result = MEANINGS[name].function(
        *arguments(each(lambda a: merge_axes(a, len(place)), xs), flat)
    )
    return each(lambda new, old: new.reshape(old.shape), result, xs)


@_with_tuples("!", lambda arguments: arguments[1])
def _index(xs, place):
    return at(xs, _checked(place, xs))


@_with_tuples("gather", lambda arguments: arguments[0])
def _gather(places, xs):
    run.spend(len(places[0]) * math.prod(shape_of(xs)[len(places) :]))
    return _index(xs, places)


@_with_tuples("update", lambda arguments: arguments[0])
def _update(place, x, xs):
    return _merged("update", place, xs, lambda rows, i: (i, x, rows))


@_with_tuples("scatter", lambda arguments: arguments[1])
def _scatter(xs, places, values):
    return _merged("scatter", places, xs, lambda rows, flat: (rows, flat, values))


@_with_tuples("//", lambda arguments: arguments[1][0])
def _update_all(xs, pairs):
    return _scatter(xs, *pairs)


@_with_tuples("scatterWith", lambda arguments: arguments[2])
def _scatter_with(operator, xs, places, values):
    return _merged("scatterWith", places, xs, lambda rows, flat: (operator, rows, flat, values))


@_with_tuples("generate", lambda arguments: arguments[0])
def _generate(sizes, function):
    """Without rows, nothing needs the inner sizes."""
    shape = [size(sizes[0])]
    for n in sizes[1:]:
        run.doubt(not all(shape))
        shape.append(size(n) if all(shape) else max(0, int(n)))
    places = np.unravel_index(indices(math.prod(shape)), [max(1, n) for n in shape])
    return each(lambda a: a.reshape(*shape, *a.shape[1:]), mapped(function, places))
