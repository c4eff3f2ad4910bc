"""Runs one program through the executors, and says how they disagree, if they do."""

import re
import traceback
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

import arrlang

from .datatypes import DTYPES, fill
from .executors import EXECUTORS, interpreter, lazy_interpreter, scalar
from .expectations import cases_of, difference, is_settled, unexplained
from .reference.run import Failure
from .reference.values import leaves

_THREADED_WORK = 500  # less never pays for a second thread
_UNKNOWN_ROUNDINGS = 1000  # between executors, in a function that has no reference


@dataclass
class Verdict:
    """Two programs with one `fault` probably show one bug.

    `calls` are counted by executor, and `inputs` by what the reference made of them.
    """

    fault: str | None = None
    detail: str = ""
    calls: Counter = field(default_factory=Counter)
    inputs: Counter = field(default_factory=Counter)
    seconds: float = 0


class Disagreement(Exception):
    """Its arguments are a fault and its detail."""


def judge(program, compilers):
    """`compilers` are by the executors' names. The interpreter joins them on an open case."""
    verdict, name, case = Verdict(), None, None
    try:
        functions = {}
        for name, compile_program in compilers.items():
            functions[name] = compile_program()
        name = "reference"
        for case in cases_of(program):
            before, outcomes = _bits(leaves(tuple(case.given.values))), {}
            oracle = {"interpreter": lambda c: interpreter(program)(c)} if case.is_open else {}
            for name, function in (oracle | functions).items():
                threads = EXECUTORS[name].threads[: None if case.work > _THREADED_WORK else 1]
                if (outcome := _at_every_count(program, function, case, threads)) is not None:
                    outcomes[name] = outcome
                    verdict.calls[name] += len(threads)
            if any(_bits(leaves(tuple(values))) != before for values in case.given.passed):
                name = "an executor"
                raise Disagreement("changed an argument", "")
            kinds, is_interpreted = [], "interpreter" in outcomes
            for name in outcomes:
                kinds.append(_compare_with_reference(program, case, outcomes[name], is_interpreted))
                _compare_with_others(program, case, outcomes[name], outcomes)
            verdict.inputs.update(kinds[:1])
            name = "reference"
    except Disagreement as found:
        verdict.fault = f"{name} {found.args[0]}"
        verdict.detail = f"{found.args[1]}\non {case.given}"
    except Exception as error:
        if may_refuse(program, error):
            return Verdict(inputs=Counter(refused=1))
        said = getattr(error, "code", None) or re.sub(r"[\d%]+", "", str(error))[:50]
        verdict.fault = f"{name} raised {type(error).__name__}: {said}"
        is_diagnostic = isinstance(error, arrlang.CompileError)
        lines = traceback.format_exception(error, limit=0 if is_diagnostic else -4)
        verdict.detail = "".join(lines) + (f"on {case.given}" if case else "")
    finally:
        arrlang.set_threads(None)
    return verdict


def may_refuse(program, error):
    if isinstance(error, arrlang.FusionError):
        return program.calls("fused") and "`fused`" in str(error)
    is_mismatch = isinstance(error, arrlang.CompileError) and error.code == "ShapeMismatch"
    return is_mismatch and "mismatches" in program.traits


def outcome_of(program, function, case):
    """A list of arrays, a run-time error, or `None`."""
    try:
        result = function(case)
    except arrlang.RunError as error:
        return error
    if result is None:
        return None
    dtypes = leaves(fill(program.body.type, lambda element, _: DTYPES[element]))
    parts = zip(leaves(result), dtypes, strict=True)
    return [np.asarray(part, getattr(part, "dtype", dtype)) for part, dtype in parts]


def _at_every_count(program, function, case, counts):
    outcomes = []
    for count in counts:
        arrlang.set_threads(count)
        outcomes.append(outcome_of(program, function, case))
        if outcomes[0] is None:
            break
        if len(outcomes) > 1 and _promised_bits(outcomes[-1]) != _promised_bits(outcomes[0]):
            detail = f"{count} threads: {outcomes.pop()}\n1 thread: {outcomes[0]}"
            raise Disagreement("depends on the thread count", detail)
        del outcomes[1:]
    return outcomes[0]


def _bits(outcome):
    if isinstance(outcome, Exception):
        return str(outcome)
    return [(array.shape, array.tobytes()) for array in outcome]


def _promised_bits(outcome):
    """The language leaves open which NaN an operation gives, so all count as one."""
    if isinstance(outcome, Exception):
        return _bits(outcome)
    parts = [part for a in outcome for part in ((a.real, a.imag) if a.dtype.kind == "c" else (a,))]
    return _bits(
        [np.where(a != a, np.array(np.nan, a.dtype), a) if (a != a).any() else a for a in parts]
    )


def _compare_with_reference(program, case, outcome, is_interpreted):
    """Gives the kind of agreement."""
    expected, has_failed = case.expected, isinstance(outcome, Exception)
    if expected is None:
        return "without a reference"
    if not has_failed and case.truncated:
        return _compare_with_reference(program, case.truncated, outcome, is_interpreted)
    # An inner size is 0 where it cannot be computed. Only the interpreter says where that is.
    may_lose_sizes = case.has_lost_rows and not program.has_plain_sizes
    is_deferred = may_lose_sizes and is_interpreted
    if isinstance(expected, Failure):
        if not has_failed:
            _allow_value(program, case, outcome, expected.is_certain and not is_deferred)
        return "failing"
    if has_failed:
        if not is_deferred and is_settled(case):
            raise Disagreement(f"reported {outcome.code} wrongly", str(outcome))
        return "left open"
    if case.has_doubts:
        roundings = [64 * case.is_inexact] * len(outcome)
        return "left open" if any(map(difference, outcome, expected, roundings)) else "with a value"
    kind = "with a value"
    for position, got in enumerate(outcome):
        if problem := unexplained(case, position, got):
            is_allowed = may_lose_sizes and _is_emptier(got, expected[position])
            # Unfused code can judge a result that does not round, as an empty one does not.
            if not is_allowed and may_lose_sizes and not (program.regroups and got.size):
                is_allowed = is_interpreted or _is_unfused(program, case, position, got)
            if not is_allowed:
                raise Disagreement(f"gave another {problem[0]}", f"{problem[1]} (the reference)")
            kind = "left open"
    return kind


def _is_unfused(program, case, position, got):
    """Whether unfused code gives this too. It stands in where the interpreter is too slow."""
    plain = outcome_of(program, scalar(program), case)
    return isinstance(plain, list) and not difference(got, plain[position], 0)


def _is_emptier(got, want):
    is_alike = (got.dtype, got.ndim, want.size) == (want.dtype, want.ndim, 0)
    return is_alike and all(n in (0, m) for n, m in zip(got.shape, want.shape, strict=True))


@lru_cache(maxsize=1)
def _lazily(program, case):
    return outcome_of(program, lazy_interpreter(program), case)


def _allow_value(program, case, outcome, is_certain):
    """The reference has failed. Unless it is sure, the lazy interpreter says if that was needed."""
    if is_certain and is_settled(case):
        raise Disagreement(f"missed {case.expected.code}", f"it gave {outcome}")
    lazy = None if program.regroups else _lazily(program, case)
    if isinstance(lazy, Exception):
        raise Disagreement(f"missed {lazy.code} that is needed", f"{lazy}\nbut it gave {outcome}")
    if lazy:
        _require_same(outcome, lazy, "the lazy interpreter")


def _compare_with_others(program, case, outcome, outcomes):
    values = {name: other for name, other in outcomes.items() if isinstance(other, list)}
    may_round = program.regroups and program.has_reference
    if not values or (may_round and not (case.has_lost_rows and _has_one_shape(case))):
        return
    name, first = next(iter(values.items()))
    if isinstance(outcome, list):
        if may_round:  # the reference judges its values
            outcome, first = ([np.zeros_like(a) for a in arrays] for arrays in (outcome, first))
        _require_same(outcome, first, name, _UNKNOWN_ROUNDINGS * program.regroups)
    elif outcome.code == "RaggedRows":
        raise Disagreement("alone reported RaggedRows", f"{outcome}\nbut {name} gave {first}")
    elif name in ("interpreter", "scalar"):
        # These two fuse nothing, so no executor computes an element that they do not.
        raise Disagreement(f"alone reported {outcome.code}", f"{outcome}\nbut {name} gave {first}")


def _has_one_shape(case):
    return not case.is_inexact or is_settled(case)


def _require_same(outcome, other, name, roundings=0):
    for got, want in zip(outcome, other, strict=True):
        if problem := difference(got, want, roundings):
            raise Disagreement(f"differs in {problem[0]}", f"{problem[1]} ({name})")
