"""The other ways to compute a program's answer, none of which should be much faster."""

import random
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from differential.reference.values import each, leaves

from .builds import Build
from .rewrites import with_materialize, with_seq

KINDS = ("materialize", "seq", "without", "layout")
_NOT_FOR_SPEED = {"pairwise-reduction", "buffer-growth", "safepoints", "law-checker"}
# The axes in memory, from the outermost, by the rank.
_ORDERS = {
    "row-major": lambda rank: [*range(rank)],
    "column-major": lambda rank: [*reversed(range(rank))],
    "last two axes swapped": lambda rank: [*range(rank - 2), *reversed(range(rank)[-2:])],
}


@dataclass(frozen=True)
class Variant:
    """The summary counts findings by `group`, whose first word is one of `KINDS`."""

    group: str
    description: str
    program: object
    without: tuple = ()
    conversion: tuple = ()  # an argument's position, and its new layout

    def build(self, arguments):
        return Build(self.program, self._converted(arguments), self.without)

    def call(self, build, arguments):
        """A function of nothing. It converts anew each time, as compiled code would have to."""
        call = build.on(self._converted(arguments))
        return (lambda: build.on(self._converted(arguments))()) if self.conversion else call

    def _converted(self, arguments):
        if not self.conversion:
            return arguments
        k, layout = self.conversion
        changed = each(lambda leaf: _laid_out(leaf, layout), arguments[k])
        return [*arguments[:k], changed, *arguments[k + 1 :]]


def _laid_out(leaf, layout):
    if not leaf.ndim:
        return leaf
    order = _ORDERS[layout](leaf.ndim)
    return np.ascontiguousarray(leaf.transpose(order)).transpose(np.argsort(order))


def _layouts(program, arguments):
    for k, (argument, value) in enumerate(zip(program.arguments, arguments, strict=True)):
        arrays, seen = [leaf for leaf in leaves(value) if leaf.ndim], []
        for layout, order_of in _ORDERS.items():
            orders = [order_of(array.ndim) for array in arrays]
            views = map(np.transpose, arrays, orders)
            if orders not in seen and not all(view.flags.c_contiguous for view in views):
                description = f"`{argument.name}` copied to the layout: {layout}"
                yield Variant(f"layout {layout}", description, program, conversion=(k, layout))
            seen.append(orders)


def variants(program, arguments, passes):
    """All of them, in an order that the seed decides. The kinds take turns, so each gets tried.

    `passes` are those that may be switched off.
    """
    kinds = [
        [Variant("materialize", *change) for change in with_materialize(program)],
        [Variant("seq", *change) for change in with_seq(program)],
        [
            Variant(f"without {name}", f"without {name}", program, without=(name,))
            for name in sorted(passes - _NOT_FOR_SPEED)
        ],
        list(_layouts(program, arguments)),
    ]
    for name, kind in zip(KINDS, kinds, strict=True):
        # Each has its own source, so that a change to the compiler reorders only the passes.
        random.Random(f"{program.seed} {name}").shuffle(kind)
    return [variant for variant in chain(*zip_longest(*kinds)) if variant]
