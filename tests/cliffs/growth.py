"""Grows a program's arguments until a call takes long enough to time."""

import math
import random
from dataclasses import dataclass

import numpy as np
from differential.inputs import footprints
from differential.reference.values import leaves

import arrlang
from arrlang.backend.entry.arrays import axes_of, known_sizes, layout_of
from arrlang.backend.entry.process import peak_bytes

from .arguments import recipes
from .builds import Build
from .limits import TooSlow, at_most
from .timing import least

_SHORTEST, _LONGEST = 0.3e-3, 5e-3
_AIMS = (0.5e-3, 0.8e-3, 1.3e-3, 2e-3)
_ARGUMENT_BYTES = 48 << 20
_OTHER_BYTES = 192 << 20  # of results and scratch. Beyond it, the arena maps memory at each call.
_CALL_SECONDS = 0.3
_FIRST_SCALE, _SMALL_SCALE, _MOST_SCALE = 6, 100, 50_000_000
_MOST_STEPS, _LONGEST_STEP = 20, 8


class PassedOver(Exception):
    """Its argument says why a program is not timed."""


@dataclass(frozen=True)
class Workload:
    sizes: dict
    values: str
    arguments: list
    build: Build
    seconds: float


def workload(program, sizes=None):
    """At the given `sizes`, it only looks for values on which the program does not fail."""
    grower, reason, stunted = _Grower(program), "fail", []
    for recipe in recipes(program):
        if recipe.proportions in stunted:
            continue
        try:
            found = grower.at(recipe, recipe.sizes(1) | sizes) if sizes else grower.grown(recipe)
        except arrlang.RunError:
            continue
        if found:
            return found
        stunted.append(recipe.proportions)
        reason = "cannot be grown to the time"
    raise PassedOver(reason)


class _Grower:
    def __init__(self, program):
        self.program, self._builds = program, {}
        self._aim = random.Random(program.seed).choice(_AIMS)

    def grown(self, recipe):
        """The largest workload that is tried and does not take too long, if it is long enough."""
        scale, low, high, best = _FIRST_SCALE, 1, math.inf, None
        for _ in range(_MOST_STEPS):
            try:
                found = self.at(recipe, recipe.sizes(scale))
            except arrlang.RunError:
                if _is_long_enough(best):
                    break
                if best or scale > _SMALL_SCALE:
                    raise
                scale *= 5  # it may index, or take a window, beyond so small an array
                continue
            if found is None or found.seconds > _LONGEST:
                high = scale
            elif found.seconds > 0.8 * self._aim:
                return found
            else:
                low, best = scale, found
            if high < math.inf:
                scale = round(math.sqrt(low * high))
            else:
                scale = math.ceil(scale * self._step(recipe, scale, best.seconds))
            if high < 1.5 * low or scale in (low, high) or scale > _MOST_SCALE:
                break
        return best if _is_long_enough(best) else None

    def _step(self, recipe, scale, seconds):
        """As if the time followed the arguments' bytes. Bisection mends a step too far."""
        here, doubled = (self._bytes(recipe.sizes(s)) + 1 for s in (scale, 2 * scale))
        degree = max(1, math.log2(doubled / here))
        return min(_LONGEST_STEP, self._aim / seconds) ** (1 / degree)

    def _bytes(self, sizes):
        return sum(size for _, size in footprints(self.program, sizes))

    def at(self, recipe, sizes):
        """`None` if it is beyond a limit."""
        if self._bytes(sizes) > _ARGUMENT_BYTES:
            return None
        arguments = recipe.arguments(sizes)
        build = self._build(arguments)
        call = build.on(arguments)
        try:
            with at_most(_CALL_SECONDS):
                if sum(np.asarray(x).nbytes for x in call()) + peak_bytes() > _OTHER_BYTES:
                    return None
                (seconds,) = least([call], 3)
        except (TooSlow, MemoryError):
            return None
        except arrlang.RunError as error:
            if error.code == "OutOfMemory":
                return None
            raise
        return Workload(sizes, recipe.values, arguments, build, seconds)

    def _build(self, arguments):
        arrays = [leaf for leaf in leaves(tuple(arguments)) if leaf.ndim]
        layouts = (*map(layout_of, arrays), *map(axes_of, arrays), *known_sizes(arrays))
        if layouts not in self._builds:
            self._builds[layouts] = Build(self.program, arguments)
        return self._builds[layouts]


def _is_long_enough(found):
    return found is not None and found.seconds >= _SHORTEST
