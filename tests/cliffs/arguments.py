"""A program's arguments at any scale: plausible shapes, and ordinary values."""

import random
from dataclasses import dataclass, replace

import numpy as np
from differential.datatypes import all_sizes
from differential.inputs import dimensions_of, make_input
from differential.programs import DIMENSIONS
from differential.reference.values import each, leaves

_SHORT = (2, 3, 3, 4, 5, 8)
_MODERATE = (10, 16, 28, 32, 50, 64, 100, 128)
_PROPORTIONS = (0.4, 0.75, 1, 1.5)
_VALUES = {
    "small numbers": lambda x: x,
    "positive numbers": lambda x: np.where(x.real > 0, x, np.ones_like(x)),  # to divide by
    "mostly zeros": lambda x: (x.real > 7).astype(x.dtype),  # for totals in a narrow type
}


@dataclass(frozen=True)
class Recipe:
    """Each size is `fixed`, or in one of the `proportions` to the scale."""

    program: object
    fixed: dict
    proportions: dict
    values: str

    def sizes(self, scale):
        grown = {name: max(2, round(scale * share)) for name, share in self.proportions.items()}
        return dict(sorted((self.fixed | grown).items()))

    def arguments(self, sizes):
        return [self._argument(k, sizes) for k in range(len(self.program.arguments))]

    def _argument(self, position, sizes):
        """From a source of its own, so that a scalar is the same at every scale."""
        argument = self.program.arguments[position]
        rng = np.random.default_rng([self.program.seed, position, [*_VALUES].index(self.values)])
        given = make_input(replace(self.program, arguments=(argument,)), sizes, False, rng)
        if argument.values == "any":
            given = replace(given, values=[each(self._ordinary, given.values[0])])
        return (given.values if argument.layout == "row-major" else given.arguments)[0]

    def _ordinary(self, leaf):
        return leaf if leaf.dtype == bool else np.asarray(_VALUES[self.values](leaf))[()]


def recipes(program):
    """The likeliest first. The later ones are for programs that fail on it, or do not grow."""
    source, names = random.Random(program.seed), dimensions_of(program)
    axes = max((all_sizes(argument.type) for argument in program.arguments), key=len)
    outermost = next((DIMENSIONS[size] for size in axes if size in DIMENSIONS), names[0])
    fixed, proportions = {}, {outermost: 1}
    for name in (name for name in names if name != outermost):
        chosen, options = source.choice(
            [(fixed, _SHORT), (fixed, _MODERATE), (proportions, _PROPORTIONS)]
        )
        chosen[name] = source.choice(options)
    found = [Recipe(program, fixed, proportions, values) for values in _VALUES]
    if len(names) > 1:
        found += [Recipe(program, {}, dict.fromkeys(names, 1), values) for values in _VALUES]
    return found


def described(program, arguments):
    """A line for each."""

    def leaf(x):
        return f"{x.dtype}{list(x.shape)}" if x.ndim else f"{x.dtype} {x}"

    return [
        f"{argument.name}: {', '.join(map(leaf, leaves(value)))}"
        for argument, value in zip(program.arguments, arguments, strict=True)
    ]
