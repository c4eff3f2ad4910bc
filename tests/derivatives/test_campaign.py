"""The derivatives of a few generated programs are right, and wrong ones are caught.

`make derivatives` runs many more.
"""

import os

import pytest
from derivatives.campaign import run, verdicts
from derivatives.subjects import subject
from differential.datatypes import DOUBLE
from differential.isolation import warm_up
from differential.mutants import Mutant
from differential.programs import Argument, Program
from differential.signatures import library
from differential.terms import Term

_SLOPES = "core_ir.autodiff.slopes:slopes"
_FAULTS = {
    "jvp differs from finite differences": Mutant(_SLOPES, "same, opposite", "same, same"),
    "vjp is not the transpose of jvp": Mutant(_SLOPES, 'op("neg", change)', 'op("abs", change)'),
}


def _difference():
    a, b = Argument("a0", DOUBLE), Argument("a1", DOUBLE)
    return Program(Term("call", DOUBLE, (a.term, b.term), library()["-"]), (a, b), seed=1)


def test_derivatives_agree():
    warm_up()
    assert subject(20).recurses
    counts = run([14, 20, 58, 79])
    assert not counts["faults"]
    assert counts["programs with a derivative that is not zero"] == 4
    for check in "values", "dot products", "finite differences", "second derivatives", "errors":
        assert counts[f"{check}: inputs that agree"], check


@pytest.mark.parametrize("fault", _FAULTS)
def test_a_wrong_slope_is_caught(fault, tmp_path):
    function, code = _FAULTS[fault].code()

    def plant():
        os.environ["ARR_CACHE_DIR"] = str(tmp_path)
        function.__code__ = code

    warm_up()
    (verdict,) = verdicts([_difference()], plant)
    assert verdict.fault == fault
