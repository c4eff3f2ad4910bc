"""Compares each executor's results with GHC's."""

import re
import traceback

import numpy as np
from differential.agreement import Disagreement, Verdict
from differential.executors import EXECUTORS
from differential.isolation import isolated
from differential.reference.values import leaves

import arrlang

from .ghc import answers
from .inputs import cases_of


def verdicts(programs, names_for, expected=None):
    """One for each program, through the executors that `names_for(program)` gives."""
    expected = expected or answers(programs)
    return isolated(programs, lambda rest: (judge(p, names_for(p), expected[p]) for p in rest))


def outcome_of(function, case):
    """Lists and numbers, a run-time error, or `None` if the executor passes over the case."""
    try:
        result = function(case)
    except arrlang.RunError as error:
        return error
    return None if result is None else [np.asarray(leaf).tolist() for leaf in leaves(result)]


def judge(program, names, expected):
    verdict, name, case = Verdict(), None, None
    if ill := next((a.value for a in expected if str(a.value).startswith('"ill-typed')), None):
        return Verdict("the generator wrote what GHC refuses", ill.replace("\\n", "\n"))
    try:
        for name in names:
            executor, case = EXECUTORS[name], None
            function = executor.compilers([program])[0]()
            for case, answer in zip(cases_of(program), expected, strict=True):
                for count in executor.threads[: None if case.work > 10_000 else 1]:
                    arrlang.set_threads(count)
                    if answer.value != "slow" and (outcome := outcome_of(function, case)):
                        verdict.inputs[agreement(program, outcome, answer)] += 1
                        verdict.calls[name] += 1
    except Disagreement as found:
        verdict.fault = f"{name} {found.args[0]}"
        verdict.detail = f"{found.args[1]}\non f {case.text}"
    except Exception as error:
        said = getattr(error, "code", None) or re.sub(r"[\d%]+", "", str(error))[:50]
        verdict.fault = f"{name} raised {type(error).__name__}: {said}"
        is_diagnostic = isinstance(error, arrlang.CompileError)
        lines = traceback.format_exception(error, limit=0 if is_diagnostic else -4)
        verdict.detail = "".join(lines)
    finally:
        arrlang.set_threads(None)
    return verdict


def agreement(program, outcome, answer):
    """Arrays are stricter than lists, so a partial function may fail in Arr alone."""
    detail = f"Arr: {str(outcome)[:600]}\nGHC: {str(answer.value)[:600]}"
    if not isinstance(outcome, Exception):
        if outcome != answer.value:
            raise Disagreement(
                "missed an error" if answer.value == "error" else "gave another value", detail
            )
        return "calls with one value"
    if answer.value == "error":
        return "calls that fail in both"
    if outcome.code == "Overflow" and not answer.fits:
        return "calls in which an Integer does not fit"
    if not program.has("partial") or outcome.code in ("ShapeMismatch", "RaggedRows"):
        raise Disagreement(f"reported {outcome.code} wrongly", detail)
    return "calls that fail only in Arr"
