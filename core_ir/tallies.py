"""Reductions that carry several numbers for each element, so as to stay in range.

`Arr.Statistics` says what those numbers are, for one element. Here they are lifted to rows.
"""

from functools import partial

from ..lang.origin import Role
from . import folds, forms, methods
from .boundary import unwrap
from .builtin_table import Table
from .context import Use
from .values import Repeated, Value, apply, length, strict

builtin = Table()


def _tally(
    role: Role, use: Use, enter: Value, combine: Value, unit: Value, leave: Value, xs: Value
) -> Value:
    rank, _ = unwrap(use.result)
    for _ in range(rank):
        unit = Repeated(unit, use.origin())
    total = forms.reduce(
        use,
        strict(2, lambda *sides: forms.lift(use, rank, combine, sides)),
        unit,
        folds.visited(use, xs),
        commutes=True,
        role=role,
        prepare=lambda x: forms.lift(use, rank, enter, [x]),
    )
    return forms.lift(use, rank, apply(leave, length(xs, use.span)), [total])


builtin("sumTally")(partial(_tally, Role.Sum))
builtin("productTally")(partial(_tally, Role.Other))


@builtin("mean")
def _mean(use: Use, xs: Value) -> Value:
    return methods.by_element(use, "mean", xs)
