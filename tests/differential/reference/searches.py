"""The list functions that stop at the element that decides. No later element may make them fail."""

from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np

from .lists import drop, from_right, split, take
from .run import Failure, run
from .scalars import equal
from .values import Thunk, at, define, leaves, length, mapped, means, steps


def _first(passes, xs):
    """Whether an element passes, and how many come before it. `passes` tests a block of them.

    The blocks grow. One that may have failed or gained an excuse past that element does not count.
    """
    start, width = 0, 1
    while True:
        run.spend(1)
        excuses = run.excuses
        try:
            block = drop(start, take(start + width, xs))
            hits = np.flatnonzero(passes(block)) if length(block) else []
            is_too_wide = len(hits) and hits[0] < length(block) - 1 and run.excuses != excuses
        except Failure:
            if width == 1:
                raise
            is_too_wide = True
        if is_too_wide:
            run.excuses, width = excuses, 1
        elif len(hits):
            return np.True_, start + hits[0]
        elif length(block) < width:
            return np.False_, start + length(block)
        else:
            start, width = start + width, 4 * width


def _passing(test, xs):
    return _first(partial(mapped, test), xs)


def _failing(test, xs):
    return _first(lambda block: ~mapped(test, block), xs)


@means("elem")
def _elem(type_, x, xs):
    def matches(block):
        if not any(leaf.ndim for leaf in leaves(x)):
            return equal(type_.parameters[0], x, block)
        return [equal(type_.parameters[0], x, at(block, k)) for k in steps(length(block))]

    return _first(matches, xs)[0]


class _NeedsRest(Exception):
    """An operator has asked for its second operand."""


def _ask():
    raise _NeedsRest


@means("foldr")
def _foldr(operator, z, xs):
    """It goes back from the first element at which the operator does not ask for the rest."""
    for k in count():
        run.spend(1)
        if length(known := take(k + 1, xs)) == k:
            break
        with suppress(_NeedsRest):
            z = operator(at(known, k), Thunk(_ask))
            break
    return from_right(operator, z, take(k, known))[0]


define(
    {
        "any": lambda test, xs: _passing(test, xs)[0],
        "all": lambda test, xs: ~_failing(test, xs)[0],
        "or": lambda xs: _first(np.asarray, xs)[0],
        "and": lambda xs: ~_first(np.logical_not, xs)[0],
        "notElem": lambda type_, x, xs: ~_elem(type_, x, xs),
        "takeWhile": lambda test, xs: take(_failing(test, xs)[1], xs),
        "dropWhile": lambda test, xs: drop(_failing(test, xs)[1], xs),
        "span": lambda test, xs: split(_failing(test, xs)[1], xs),
        "break": lambda test, xs: split(_passing(test, xs)[1], xs),
    }
)
