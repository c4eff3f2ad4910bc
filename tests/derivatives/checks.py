"""Differentiates one program in both modes, and says what is wrong, if anything is."""

import re
import traceback
from dataclasses import replace
from functools import cache

import numpy as np
from differential.agreement import Disagreement, Verdict, may_refuse, outcome_of
from differential.datatypes import DTYPES, fill
from differential.executors import EXECUTORS, lazy_interpreter
from differential.expectations import case_on, cases_of, is_settled, unexplained
from differential.inputs import Input
from differential.reference.run import Exhausted, Failure, is_exact, wide
from differential.reference.values import each, leaves

import arrlang

from .subjects import (
    derived,
    direction,
    has_floats,
    jittered,
    moved,
    ones,
    point,
    precision,
    variables,
)

_BOTH = "let { (y, t) = jvp h x dx; (z, c) = vjp h x dy } in (y, z, t, c)"
# Each is the Hessian of the dot product with `dy`, times `dx`.
_SECOND = {
    "jvp of vjp": r"snd (jvp (\u -> snd (vjp h u dy)) x dx)",
    "vjp of jvp": r"snd (vjp (\u -> snd (jvp h u dx)) x dy)",
    "vjp of vjp": r"snd (vjp (\u -> snd (vjp h u dy)) x dx)",
}
_HUGE = 1e9
_STEP, _TOLERANCE = 1e-5, 1e-5
_DOUBLE = np.finfo(float).eps
_MOST_WORK, _MOST_MOVED_WORK = 100_000, 5000


def judge(program, executor="fused", is_second_order=False):
    if not (variables(program) and has_floats(program.body.type)):
        return Verdict()  # the shrinker has gone too far
    trial = _Trial(program, executor, is_second_order)
    verdict = trial.verdict
    try:
        with np.errstate(all="ignore"):
            trial.run()
    except Disagreement as found:
        verdict.fault, verdict.detail = found.args
    except Exception as error:
        if may_refuse(program, error):
            verdict.inputs["programs that the compiler may refuse, and did"] = 1
            return verdict
        said = getattr(error, "code", None) or re.sub(r"[\d%]+", "", str(error))[:50]
        verdict.fault = f"raised {type(error).__name__}: {said}"
        is_diagnostic = isinstance(error, arrlang.CompileError)
        verdict.detail = "".join(
            traceback.format_exception(error, limit=0 if is_diagnostic else -4)
        )
    if verdict.fault:
        verdict.detail += f"\nin {executor}, with h for f: {trial.text}\non {trial.given}"
    return verdict


class _Trial:
    def __init__(self, program, executor, is_second_order):
        self.program, self.executor, self.is_second_order = program, executor, is_second_order
        self.verdict, self.rng = Verdict(), np.random.default_rng(program.seed)
        self.epsilon, self.compiled = precision(program), cache(self._compile)
        self.text = self.given = None  # of the latest call

    def run(self):
        for case in cases_of(self.program):
            case = case.truncated or case
            if case.work > _MOST_WORK or case.expected is None:
                continue
            if isinstance(case.expected, Failure):
                self.check_failure(case)
                continue
            self.check(case, is_generic=False)
            if case.work <= _MOST_MOVED_WORK:
                try:
                    near = case_on(jittered(case.given, self.rng), case.fuel)
                except Exhausted:
                    continue
                if isinstance(near.expected, list):
                    self.check(near, is_generic=True)

    def count(self, check, is_decided=True):
        self.verdict.inputs[f"{check}: {'inputs that agree' if is_decided else 'undecided'}"] += 1

    def _compile(self, text, result):
        made = derived(self.program, text, result)
        return made, EXECUTORS[self.executor].compilers([made])[0]()

    def call(self, text, result, case, dx, dy):
        """The leaves of the result, an error, or `None` if the executor passes over the case."""
        self.text = text
        made, function = self.compiled(text, result)
        self.given = Input(
            made, case.given.sizes, [*case.given.values, dx if dx[1:] else dx[0], dy]
        )
        return outcome_of(made, function, replace(case, given=self.given))

    def both(self, case, dx, dy):
        """The value by each mode, the tangent and the adjoint."""
        found, n = self.call(_BOTH, "yyyx", case, dx, dy), len(leaves(dy))
        if not isinstance(found, list):
            return found
        return found[:n], found[n : 2 * n], found[2 * n : 3 * n], found[3 * n :]

    def is_needed(self, case):
        """Where the reference is not sure of its error, the lazy interpreter decides."""
        if case.expected.code == "RaggedRows":  # only where they are stored, which they need not be
            return False
        if case.expected.is_certain and not case.has_lost_rows:
            return is_settled(case)
        if self.program.regroups:
            return False
        return isinstance(outcome_of(self.program, lazy_interpreter(self.program), case), Exception)

    def check_failure(self, case):
        """Each derivative must fail by itself, when the value is not asked for."""
        if not self.is_needed(case):
            return self.count("errors", False)
        type_ = self.program.body.type
        dx = direction(point(case.given), self.rng)
        unused = fill(type_, lambda element, axes: np.zeros([0] * len(axes), DTYPES[element])[()])
        seed = f"(let y = h x in {ones(type_, 'y')})"
        for mode, step, result in ("jvp", "dx", "y"), ("vjp", seed, "x"):
            found = self.call(f"snd ({mode} h x {step})", result, case, dx, unused)
            if isinstance(found, list):
                raise Disagreement(f"{mode} missed {case.expected.code}", f"it gave {found}")
        self.count("errors")

    def check(self, case, is_generic):
        supply = iter(case.expected)
        y = fill(self.program.body.type, lambda *_: next(supply)[()])
        dx, dy = direction(point(case.given), self.rng), direction(y, self.rng)
        if (found := self.both(case, dx, dy)) is None:
            return
        is_open = case.has_lost_rows or case.has_doubts
        if isinstance(found, Exception):
            is_refused = case.truncates and found.code == "ShapeMismatch"
            if not (is_open or is_refused) and is_settled(case):
                raise Disagreement(f"reported {found.code} wrongly", str(found))
            return self.count("values", False)
        *values, tangent, adjoint = found
        if not is_open:
            for mode, value in zip(("jvp", "vjp"), values, strict=True):
                for position, got in enumerate(value):
                    if problem := unexplained(case, position, got):
                        raise Disagreement(f"{mode} gave another {problem[0]}", problem[1])
            _require_shape("jvp", tangent, leaves(dy))
            _require_shape("vjp", adjoint, leaves(dx))
        self.count("values", not is_open)
        if (abs(_vector(tangent)) > 0).any():
            self.verdict.inputs["programs with a derivative that is not zero"] = 1
        self.check_transposes(case, dx, dy, found)
        if is_generic and self.epsilon == _DOUBLE and not is_open:
            self.check_differences(case, dx, dy, found)

    def check_transposes(self, case, dx, dy, found):
        """A fault is linear in `dx` and in `dy`, and an error of rounding is not."""

        def gap(dx, dy, found):
            left = _vector(leaves(dy)) * _vector(found[2])
            right = _vector(leaves(dx)) * _vector(found[3])
            return left.sum() - right.sum(), 1 + abs(left).sum() + abs(right).sum()

        first, size = gap(dx, dy, found)
        if not np.isfinite(size) or abs(first) <= self.epsilon**0.5 * size:
            return self.count("dot products", np.isfinite(size))
        for factor in 0.7, 0.9, 1.3:
            steps = _scaled(dx, factor), _scaled(dy, factor)
            again, _ = gap(*steps, self.both(case, *steps))
            if not abs(again / factor**2 - first) < abs(first) / 20:
                return self.count("dot products", False)
        self.both(case, dx, dy)
        detail = f"the dot products differ by {first}\njvp: {found[2]}\nvjp: {found[3]}"
        raise Disagreement("vjp is not the transpose of jvp", detail)

    def check_differences(self, case, dx, dy, found):
        if any((abs(wide(x)) > _HUGE).any() for x in leaves(tuple(case.given.arguments))):
            return self.count("finite differences", False)  # a step is lost beside such a number
        if self.program.calls("castDoubleToWord64"):
            return self.count("finite differences", False)  # a step passes over many integers
        steps = (k * _STEP for k in (-2, -1, 0, 1, 2))
        near = [self.both(replace(case, given=moved(case.given, dx, s)), dx, dy) for s in steps]
        if not all(isinstance(sample, tuple) for sample in near):
            return self.count("finite differences", False)
        self.both(case, dx, dy)
        self.compare("finite differences", "jvp", found[2], [sample[0] for sample in near])
        if self.is_second_order:
            mode = [*_SECOND][self.program.seed % len(_SECOND)]
            second = self.call(_SECOND[mode], "x", case, dx, dy)
            if isinstance(second, Exception):
                raise Disagreement(f"{mode} reported {second.code} wrongly", str(second))
            if second is not None:
                _require_shape(mode, second, leaves(dx))
                self.compare("second derivatives", mode, second, [sample[3] for sample in near])

    def compare(self, check, mode, slope, samples):
        """With the differences of five samples, at each element where they show a smooth curve."""
        got, (a, b, here, c, d) = _vector(slope), map(_vector, samples)
        narrow, broad = (c - b) / (2 * _STEP), (d - a) / (4 * _STEP)
        # The gap between the one-sided differences doubles with the step, except at a kink.
        kink = ((d - 2 * here + a) - 4 * (c - 2 * here + b)) / _STEP
        tolerance = _TOLERANCE * (1 + abs(narrow))
        doubt = abs(narrow - broad) + abs(kink) + 8 * _DOUBLE * abs(here) / _STEP
        is_smooth = doubt < tolerance / 10
        is_wrong = is_smooth & ~(abs(got - narrow) <= tolerance)
        if is_wrong.any():
            k = np.argmax(is_wrong)
            problem = "differs from finite differences" if np.isfinite(got[k]) else "is not finite"
            raise Disagreement(f"{mode} {problem}", f"float {k} is {got[k]}, not {narrow[k]}")
        if got.size:
            self.count(check, is_smooth.any())


def _vector(arrays):
    """All their floats. A complex number is two."""
    floats = [wide(np.ravel(x)).view(float) for x in arrays if not is_exact(x)]
    return np.concatenate([np.zeros(0), *floats])


def _scaled(value, factor):
    return each(lambda x: x if is_exact(x) else np.asarray(wide(x) * factor, x.dtype)[()], value)


def _require_shape(mode, arrays, likes):
    for got, like in zip(arrays, likes, strict=True):
        if got.dtype != like.dtype or (got.shape != like.shape and (got.size or like.size)):
            raise Disagreement(f"{mode} has another shape", f"{got.shape}, not {like.shape}")
        if is_exact(got) and got.any():
            raise Disagreement(f"{mode} changes an integer", str(got))
