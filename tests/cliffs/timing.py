"""Compares two calls on a noisy machine. Noise only adds time, so the least of several counts."""

from dataclasses import dataclass
from math import inf
from time import perf_counter

WIN, CLIFF = 1.3, 2
_SUSPECT = 1.2  # below WIN, since the first look is a short one
_HOPELESS = 0.5
_FIRST_ROUNDS, _LATER_ROUNDS, _CONFIRMATIONS = (2, 4), 15, 2


@dataclass(frozen=True)
class Times:
    default: float
    variant: float

    @property
    def ratio(self):
        return self.default / self.variant

    def __str__(self):
        return (
            f"{self.ratio:.2f} times ({self.default * 1e3:.3f} ms to {self.variant * 1e3:.3f} ms)"
        )


def least(calls, rounds, clock=perf_counter):
    """The seconds of each. They take turns, and turns at being first."""
    seconds, order = [inf] * len(calls), list(enumerate(calls))
    for _ in range(rounds):
        for k, call in order:
            started = clock()
            call()
            seconds[k] = min(seconds[k], clock() - started)
        order.reverse()
    return seconds


def compare(default, variant, clock=perf_counter):
    """A ratio over `WIN` has been measured again twice, and is the smaller of those two."""
    seconds = inf, inf
    for rounds in _FIRST_ROUNDS:
        seconds = list(map(min, seconds, least([default, variant], rounds, clock)))
        if (times := Times(*seconds)).ratio < _HOPELESS:
            break
    if times.ratio <= _SUSPECT:
        return times
    again = []
    while len(again) < _CONFIRMATIONS and all(times.ratio > WIN for times in again):
        again.append(Times(*least([default, variant], _LATER_ROUNDS, clock)))
    return min(again, key=lambda times: times.ratio)
