"""A program's arguments, in the form that the executors of `differential` take, and as Haskell."""

import random
from dataclasses import dataclass

import numpy as np

_LONG = 20011  # enough for three threads
_LIMITS = (2**63 - 1, -(2**63), 2**62, 2**32, -(2**31), 2**31 - 1, 3037000499, -3037000500, 63, -1)


@dataclass(frozen=True, eq=False)
class Case:
    values: list
    text: str

    is_inexact, longest_sum = False, 0
    given = property(lambda self: self)
    dense = arguments = flattened = property(lambda self: self.values)

    @property
    def sizes(self):
        return {"n": len(self.values[1]), "m": len(self.values[2])}

    @property
    def work(self):
        return 50 * sum(self.sizes.values())


def _case(k, xs, ys, text=None):
    values = [np.int64(k), np.array(xs, np.int64), np.array(ys, np.int64)]
    return Case(values, f"({k}) {text or xs} {ys}")


def cases_of(program):
    rng = random.Random(program.seed)

    def number():
        if program.is_near_limits and rng.random() < 0.3:
            return rng.choice(_LIMITS)
        return rng.randint(-4, rng.choice([4, 40]))

    lengths = [
        (0, 0),
        (1, 0),
        (1, 1),
        (2, 3),
        (3, 2),
        (5, 4),
        (9, 5),
        (rng.choice([13, 17, 35]), 2),
    ]
    cases = [_case(number(), *([number() for _ in range(n)] for n in pair)) for pair in lengths]
    if program.seed % 2 == 0 and not program.has("slow"):
        xs = [i * i % 1009 % 61 - 9 for i in range(_LONG)]
        text = f"[i * i `mod` 1009 `mod` 61 - 9 | i <- [0 .. {_LONG - 1}]]"
        cases.append(_case(number(), xs, [1, 2, 3], text))
    return cases
