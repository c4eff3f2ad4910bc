"""The special functions at other types and ranks, and their slopes. tests/math has the errors."""

import numpy as np
import pytest
from floats import mp
from gpu.conftest import device  # noqa: F401
from sampling import IS_FULL, full

import arrlang

FUNCTIONS = {
    "log10": mp.log10,
    "exp2": lambda x: 2**x,
    "cbrt": mp.cbrt,
    "erfinv": mp.erfinv,
    "gamma": mp.gamma,
    "lgamma": mp.loggamma,
    "digamma": mp.digamma,
}
XS = np.array([0.125, 0.5, 0.875])
ALL = f"({', '.join(f'{name} xs' for name in FUNCTIONS)})"
EXACT = np.array([[float(f(mp.mpf(x))) for x in XS] for f in FUNCTIONS.values()])


def test_they_lift_over_a_matrix_of_halves():
    found = np.array(arrlang.evaluate(ALL, xs=XS.astype("f2")[None]))
    np.testing.assert_array_equal(found, EXACT.astype("f2")[:, None], strict=True)


def test_complex_numbers_have_numpys_functions_and_no_others():
    zs = np.array([1 + 2j, -3 + 0j, 1000.5 - 1j, -1070 + 0.5j])
    found = arrlang.evaluate("(log10 zs, exp2 zs)", zs=zs)
    np.testing.assert_allclose(found, [np.log10(zs), np.exp2(zs)], 1e-13, 1e-323)
    with pytest.raises(arrlang.ArrError, match="`gamma` is not defined"):
        arrlang.evaluate("gamma zs", zs=zs)


def test_slopes():
    slopes = ", ".join(f"grad (sum . {name}) xs" for name in FUNCTIONS)
    exact = [[float(mp.diff(f, x)) for x in XS] for f in FUNCTIONS.values()]
    np.testing.assert_allclose(
        arrlang.compile(f"import Diff\nf xs = ({slopes})").f(XS), exact, 1e-14
    )


@full
def test_the_slope_of_digamma_and_its_own_slope_on_both_sides_of_zero():
    xs = np.array([1e-9, 0.3, 7, 1e9, -0.4, -1e-9, -30.25])
    found = arrlang.compile("import Diff\nf = map (valueAndGrad (grad digamma))").f(xs)
    exact = [[float(mp.psi(order, x)) for x in xs] for order in (1, 2)]
    np.testing.assert_allclose(found, exact, 1e-13)


@pytest.mark.usefixtures("device")
def test_on_a_gpu():
    rows = slice(None) if IS_FULL else slice(2, 4)
    body = ", ".join(f"{name} xs" for name in [*FUNCTIONS][rows])
    found = arrlang.function(f"\\xs -> ({body})", device="cuda")(XS)
    np.testing.assert_allclose(found, EXACT[rows], 1e-15)
