"""Values, loops over rows, and the table of meanings.

A number is a NumPy scalar and an array a NumPy array. A tuple or a record is a Python tuple, and so
is an array of them: it has an array for each field.
"""

import inspect
from dataclasses import dataclass

import numpy as np

from ..datatypes import DTYPES, fill, is_flat
from .run import Divergent, Exhausted, Failure, maybe_unneeded, require, run

MEANINGS = {}


@dataclass(frozen=True)
class Meaning:
    """One that `is_typed` takes the call's type first. One `in_lanes` takes vectors for scalars."""

    function: object
    is_typed: bool
    in_lanes: bool


def means(names, in_lanes=False):
    """Registers a function as what each of these names means."""

    def register(function):
        is_typed = next(iter(inspect.signature(function).parameters), None) == "type_"
        MEANINGS.update(dict.fromkeys(names.split(), Meaning(function, is_typed, in_lanes)))
        return function

    return register


def define(table, in_lanes=False):
    for names, function in table.items():
        means(names, in_lanes)(function)


def each(function, *values):
    """The function of the arrays in the same field of each value."""
    if isinstance(values[0], tuple):
        return tuple(each(function, *fields) for fields in zip(*values, strict=True))
    return function(*values)


def leaves(value):
    if isinstance(value, tuple):
        return [leaf for field in value for leaf in leaves(field)]
    return [value]


def shape_of(value):
    return shape_of(value[0]) if isinstance(value, tuple) else value.shape


def length(xs):
    return shape_of(xs)[0]


def at(xs, index):
    """`index` is anything that NumPy takes."""
    return each(lambda leaf: leaf[index], xs)


def single(x):
    return each(lambda leaf: np.asarray(leaf)[None], x)


def copies(count, x):
    run.spend(count)
    return each(lambda leaf: np.broadcast_to(leaf, (count, *leaf.shape)), x)


def indices(count):
    run.spend(count)
    return np.arange(count)


def size(n):
    require(n >= 0, "NegativeSize")
    return int(n)


def common_length(*arrays):
    require(len(set(map(length, arrays))) == 1, "ShapeMismatch")
    return length(arrays[0])


def no_rows(row_type):
    """An empty array. Its inner sizes are the compiler's to choose."""
    run.doubt(not is_flat(row_type))
    return fill(row_type, lambda element, sizes: np.zeros((0,) * (len(sizes) + 1), DTYPES[element]))


def joined(arrays):
    """One after another. An array without rows has no say in the inner sizes."""

    def join(*pieces):
        filled = [piece for piece in pieces if len(piece)]
        if len({piece.shape[1:] for piece in filled or pieces}) > 1:
            require(not filled, "RaggedRows", is_certain=False)
            run.doubt()
        run.spend(sum(piece.size for piece in filled))
        return np.concatenate(filled) if filled else pieces[0]

    return each(join, *arrays)


def stacked(rows, row_type):
    def stack(*pieces):
        require(len({piece.shape for piece in pieces}) == 1, "RaggedRows", is_certain=False)
        return np.array(pieces)

    return each(stack, *rows) if rows else no_rows(row_type)


@dataclass(frozen=True)
class Ragged:
    """Rows that differ in shape. Only some functions take them: see `ragged.py`."""

    rows: list


def outline(a):
    """Its shape, but for the inner sizes of an axis with nothing on it."""
    return a.shape if a.size else a.shape[: a.shape.index(0) + 1]


def rows_of(rows, row_type):
    if len({tuple(map(outline, leaves(row))) for row in rows}) > 1:
        return Ragged(rows)
    return stacked(rows, row_type)


def steps(count):
    """`range(count)`, which gives up as soon as it is clear that the fuel will not last."""
    start = run.fuel
    for k in range(count):
        if k == 2 and (start - run.fuel) * count / 2 > start:
            raise Exhausted
        run.spend(1)
        yield k


def mapped(function, *arrays, may_be_ragged=False):
    """A function of scalars is first tried on the whole vectors, which is far quicker."""
    count = common_length(*arrays)
    if count > 1 and is_flat(function.type):
        try:
            with run.lanes(np.True_):
                return each(lambda leaf: np.broadcast_to(leaf, count), function(*arrays))
        except Divergent:
            pass
    if not count and not is_flat(function.type.result):
        return _without_rows(function, arrays)
    rows = [function(*(at(xs, k) for xs in arrays)) for k in steps(count)]
    return (rows_of if may_be_ragged else stacked)(rows, function.type.result)


def _without_rows(function, arrays):
    """The inner sizes are likely to be those that a row of ones would give."""
    run.doubt()
    rows = [each(lambda leaf: np.ones(leaf.shape[1:], leaf.dtype)[()], xs) for xs in arrays]
    try:
        with maybe_unneeded():
            return copies(0, function(*rows))
    except Failure:
        return no_rows(function.type.result)


@dataclass(frozen=True)
class Endless:
    """A list that holds no elements. `make(n)` computes the first `n`, and nothing past them."""

    make: object
    shape, size = (), 0

    def prefix(self, count):
        """It has fewer elements if they reach their type's last value."""
        with maybe_unneeded():
            return self.make(count)


class Thunk:
    def __init__(self, compute):
        self._compute, self._active, self._value = compute, run.active, None

    def force(self):
        if self._compute:
            is_guarded = self._active is not None and self._active is not run.active
            try:
                with run.lanes(self._active):
                    self._value, self._compute = self._compute(), None
            except Failure:
                if is_guarded:  # it may have failed in a lane that does not use it
                    raise Divergent from None
                raise
        return self._value
