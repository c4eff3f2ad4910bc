"""A program's inputs, each with what the reference makes of it, and the test of a result."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from arrlang.loop_ir.target import Tuning

from .inputs import Input, make_input, ordinary_sizes, reduced, sizes_past
from .reference.evaluator import result_of
from .reference.run import Exhausted, Failure, Noise, Uneven, Unknown, epsilon, is_exact, run, wide
from .reference.values import leaves

_FUEL, _FUEL_FOR_A_TERM, _FUEL_FOR_AN_INPUT = 600, 4, 100
_GENEROUS_ODDS, _GENEROUS_FUEL = 16, 60_000  # so that loops in order pass the thresholds too
_HUGE_ODDS, _HUGE_STENCIL_ODDS, _HUGE_FUEL = 80, 3, 400_000
_SMALL = 9  # at sizes up to this, any program ends soon
_NOISY_RUNS = 40


@dataclass(frozen=True, eq=False)
class Case:
    """`expected` is a list of arrays, a `Failure`, or `None` if a function has no reference."""

    given: Input
    expected: object
    work: int  # the elements that the reference was given or computed
    fuel: float
    is_inexact: bool = False
    has_doubts: bool = False
    has_lost_rows: bool = False
    longest_sum: int = 0
    orders: tuple = ()
    truncates: bool = False

    @property
    def is_open(self):
        """Whether the reference may not settle its inner sizes, or whether it fails."""
        return self.has_lost_rows or not getattr(self.expected, "is_certain", True)

    @cached_property
    def truncated(self):
        """If it fails in a zip that Arr may allow, the case in which such zips are Haskell's."""
        if not isinstance(self.expected, Uneven):
            return None
        try:
            return case_on(self.given, _GENEROUS_FUEL, truncates=True)
        except Exhausted:
            return replace(self, expected=None, truncates=True)

    @cached_property
    def _noisy(self):
        return []

    def noisy_outcomes(self):
        """What the reference gives if it rounds otherwise, each computed when it is asked for."""
        for k in range(_NOISY_RUNS * self.is_inexact):
            if k == len(self._noisy):
                try:
                    noisy = case_on(self.given, 2 * self.fuel, Noise(k), self.truncates)
                    is_apart = noisy.has_doubts or noisy.orders != self.orders
                    self._noisy.append(None if is_apart else noisy.expected)
                except Exhausted:
                    self._noisy.append(None)
            yield self._noisy[k]


def case_on(given, fuel, noise=None, truncates=False):
    try:
        value = result_of(given.program.body, given.names, fuel, noise, truncates)
        expected = [np.asarray(leaf) for leaf in leaves(value)]
    except Failure as failure:
        expected = failure
    except Unknown:
        expected = None
    # Rows count even if they are empty: the interpreter makes a list of each.
    parts = (np.prod([*takewhile(bool, leaf.shape)]) for leaf in leaves(tuple(given.values)))
    work = run.elements + int(sum(parts))
    notes = run.is_inexact, run.has_doubts, run.has_lost_rows, run.longest_sum, (*run.orders,)
    return Case(given, expected, work, fuel, *notes, truncates)


def _affordable(program, sizes, is_wild, fuel, rng):
    """A case at these sizes, or at smaller ones if the reference cannot finish; and the fuel left.

    A failure says nothing of the work that remains. So a large input may fail only if another of
    the same sizes does not.
    """
    while fuel > 0:
        try:
            case = case_on(make_input(program, sizes, is_wild, rng), fuel)
            if isinstance(case.expected, list) or max(sizes.values()) <= _SMALL:
                return case, run.fuel
            if is_wild:
                tame = case_on(make_input(program, sizes, False, rng), fuel)
                if isinstance(tame.expected, list):
                    return replace(case, work=tame.work), run.fuel
        except Exhausted:
            if max(sizes.values()) <= 3:
                break
        fuel, sizes = run.fuel - _FUEL_FOR_AN_INPUT, reduced(sizes, 4)
    return None, 0


def cases_of(program):
    """Each input has some fuel of its own, and half of what the one before has left."""
    rng = np.random.default_rng(program.seed)
    is_generous, huge_draw = rng.integers(_GENEROUS_ODDS) == 0, rng.random()
    each_sizes, left = ordinary_sizes(program, rng), _FUEL
    for number, sizes in enumerate(each_sizes):
        is_wild = number % 3 == program.seed % 3 and program.has_reference
        fuel = _FUEL + _FUEL_FOR_A_TERM * len(program.terms) + left / 2
        fuel += _GENEROUS_FUEL * (is_generous and sizes is each_sizes[-1])
        case, left = _affordable(program, sizes, is_wild, fuel, rng)
        if case:
            yield case
    is_stencil = "stencil" in program.traits
    if huge_draw * (_HUGE_STENCIL_ODDS if is_stencil else _HUGE_ODDS) < 1:
        threshold = Tuning().large_stencil_bytes if is_stencil else Tuning().non_temporal_bytes
        if sizes := sizes_past(program, threshold * 9 // 8):
            try:
                case = case_on(make_input(program, sizes, rng.random() < 0.5, rng), _HUGE_FUEL)
            except Exhausted:
                return
            if isinstance(case.expected, list):
                yield case


def is_same(got, want):
    """For each element. NaNs are all alike, but zeros of the two signs are not."""
    if is_exact(got):
        return got == want
    a, b = (np.stack([x.real, x.imag]) for x in (wide(got), wide(want)))
    return (((a == b) & (np.signbit(a) == np.signbit(b))) | ((a != a) & (b != b))).all(0)


def _differing_shape(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return "shape", f"{got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    return None


def _differing_value(got, want, is_right):
    if is_right.all():
        return None
    k = int(np.argmin(is_right))
    place = list(map(int, np.unravel_index(k, got.shape)))
    return "value", f"{got.flat[k]!r} at {place} of {list(got.shape)}, not {want.flat[k]!r}"


def _is_near(got, want, tolerance):
    with np.errstate(all="ignore"):
        return not is_exact(got) and abs(wide(got) - wide(want)) <= tolerance


def difference(got, want, roundings=0):
    """What differs, and how."""
    if problem := _differing_shape(got, want):
        return problem
    if got.tobytes() == want.tobytes():
        return None
    return _differing_value(got, want, _is_within(got, want, roundings))


def _is_within(got, want, roundings):
    is_right = is_same(got, want)
    if roundings and not is_exact(got):
        tolerance = np.nan_to_num(roundings * epsilon(got.dtype) * abs(wide(want)), posinf=0)
        is_right |= _is_near(got, want, tolerance)
    return is_right


def is_settled(case):
    """Whether no rounding decides the result's shapes, or whether there is one."""
    return not case.has_doubts and all(_is_alike(case.expected, o) for o in case.noisy_outcomes())


def _is_alike(expected, other):
    if not isinstance(expected, list):
        return isinstance(other, Failure)
    return isinstance(other, list) and not any(map(_differing_shape, other, expected))


def unexplained(case, position, got):
    """How a result differs from the reference's, by more than noise in the reference moves it."""
    want, roundings = case.expected[position], 2 * case.is_inexact
    if not (problem := difference(got, want, roundings)):
        return None
    if problem[0] == "shape":
        return problem if is_settled(case) else None
    is_right = _is_within(got, want, roundings)
    for other in case.noisy_outcomes():
        if not _is_alike(case.expected, other):
            return None
        moved = other[position]
        has_moved = ~is_same(moved, want)
        if is_exact(got):
            is_right |= has_moved
        else:
            with np.errstate(all="ignore"):
                spread = abs(wide(moved) - wide(want))
            is_right |= has_moved & (~np.isfinite(spread) | _is_near(got, want, 2 * spread))
        if is_right.all():
            return None
    return _differing_value(got, want, is_right)
