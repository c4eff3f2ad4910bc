"""The functions that only index an array's rows, on rows that differ in shape.

Any other use of such rows fails here, and the interpreter then says whether Arr must fail too.
"""

import numpy as np

from .values import MEANINGS, indices, joined, rows_of, steps


def _selection(name):
    """The function is applied to the rows' numbers."""

    def select(type_, *arguments):
        *others, xs = arguments
        places = MEANINGS[name].function(*others, indices(len(xs.rows)))
        return rows_of([xs.rows[k] for k in places], type_.row)

    return select


def _each(function, xs):
    return [function(xs.rows[k]) for k in steps(len(xs.rows))]


def _index(_, xs, i):
    return xs.rows[MEANINGS["!"].function(indices(len(xs.rows)), i)]


# Each takes the type of its result first.
ON_RAGGED_ROWS = {
    "length": lambda _, xs: np.int64(len(xs.rows)),
    "!": _index,
    "concat": lambda _, xs: joined(xs.rows),
    "map": lambda type_, function, xs: rows_of(_each(function, xs), type_.row),
    "concatMap": lambda _, function, xs: joined(_each(function, xs)),
    **{name: _selection(name) for name in ("reverse", "take", "drop", "roll")},
}
