"""`arrlang.grad` and `arrlang.value_and_grad`."""

import inspect
import pickle
import pickletools
from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arrlang
from arrlang import ArgumentError, grad, value_and_grad

SOURCE = """
data Line = Line { slope :: Double, power :: Int, offsets :: [Double] }

foreign import ccall "cbrt" root :: Double -> Double

squares xs = sum (map (^ 2) xs)
cubic x y = x * x * x * y
raised (x, n) = x ^ n
both (x, ys) = x * x + sum ys

distance :: Vector n Double -> Vector n Double -> Double
distance xs ys = squares (xs - ys)

height :: Line -> Double -> Double
height line x = slope line * x ^ power line + sum (offsets line)

ofCount :: Int -> Double
ofCount = fromIntegral

grad = 7
"""
XS = np.array([1.0, 2.0, 3.0])


@pytest.fixture(scope="module")
def m():
    return arrlang.compile(SOURCE)


def test_argnums(m):
    assert [grad(m.cubic, k)(2.0, 5.0) for k in (0, 1, -1, np.int64(0))] == [60, 8, 8, 60]
    assert grad(m.cubic, (1, 0))(2.0, 5.0) == (8, 60)
    assert [grad(m.cubic, (1,))(2.0, 5.0) for _ in range(2)] == [(8,), (8,)]
    assert value_and_grad(m.cubic, (0, 1))(2.0, 5.0) == (40, (60, 8))


def test_a_polymorphic_function_keeps_its_arguments_type(m):
    for xs in XS, XS.astype("f4"):
        assert_array_equal(grad(m.squares)(xs), 2 * xs, strict=True)


def test_an_expression_is_lifted_by_its_arguments():
    f = arrlang.function(r"\b m -> sum (map sum (m * b))")
    assert_array_equal(grad(f)(XS, np.ones((2, 3))), [2, 2, 2])
    assert grad(f)(1.0, np.ones((2, 3))) == 6


def test_a_record(m):
    line = namedtuple("Line", "offsets power slope")(XS, 2, 5)
    found = grad(m.height)(line, 3)
    assert (found.slope, found.power, found.offsets.tolist()) == (9, 0, [1, 1, 1])


def test_pythons_integers_are_floats_where_they_can_be(m):
    assert repr(grad(m.cubic)(2, 5)) == "60.0"
    assert repr(grad(arrlang.function(r"\x -> x * x"))(3)) == "6.0"
    assert_array_equal(grad(m.squares)([1, 2, 3]), 2 * XS, strict=True)
    assert_array_equal(grad(m.squares)([]), XS[:0], strict=True)
    assert repr(grad(m.raised)((2, 3))) == "(12.0, 0)"
    assert grad(arrlang.function("sum . map (uncurry (*))"))([])[1].dtype == float


def test_other_integers_are_refused(m):
    with pytest.raises(ArgumentError, match="astype"):
        grad(m.squares)(np.arange(3))
    with pytest.raises(ArgumentError, match="astype"):
        grad(m.both)((1, np.arange(3)))
    with pytest.raises(ArgumentError, match="argument 1 is Int here"):
        grad(m.ofCount)(3)


def test_a_gradient_has_a_gradient(m):
    assert grad(grad(m.cubic))(2, 5) == 60
    assert value_and_grad(grad(grad(m.cubic)), 1)(2, 5) == (60, 12)


def test_it_is_an_ordinary_function(m):
    g = grad(m.squares)
    assert repr(g) == "<Arr function grad(squares) :: RealFloat a => [a] -> [a]>"
    assert inspect.signature(g) == inspect.signature(m.squares)
    assert "Diff.grad" in g.ir("hir") and "double" in g.ir("llvm")
    assert g.report().to_dict()["kernels"] and g.report(XS).to_dict()["kernels"]
    assert grad(m.height).ir("core") and grad(m.raised).ir("core")
    out = np.empty(3)
    assert g(XS, out=out) is out and out.tolist() == [2, 4, 6]
    with pytest.raises(arrlang.RunError, match="ShapeMismatch"):
        grad(m.distance)(XS, XS[1:])
    with pytest.raises(ArgumentError, match="takes 2 arguments"):
        grad(m.distance, 1)(XS)


def test_it_pickles(m):
    functions = [value_and_grad(grad(m.cubic), (0, 1)), grad(arrlang.function("sin"))]
    stored = pickle.dumps(functions, protocol=2)
    named = {argument for op, argument, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    assert named == {"arrlang _restore"}
    second, cosine = pickle.loads(stored)
    assert (second(2, 5), cosine(0)) == ((60, (60, 12)), 1)


def test_scipy_minimises_with_it(m):
    minimize = pytest.importorskip("scipy.optimize").minimize
    assert_allclose(minimize(value_and_grad(m.distance), [0, 0, 0], args=(XS,), jac=True).x, XS)
    assert_allclose(minimize(m.squares, XS, jac=grad(m.squares)).x, 0, atol=1e-6)


@pytest.mark.parametrize(
    ("argnums", "words"),
    [
        (2, "takes 2 arguments"),
        (-3, "takes 2 arguments"),
        ((), "empty"),
        ((1, -1), "twice"),
        *[(wrong, "an int or a tuple of ints") for wrong in (True, 0.0, "x", None, ((0,),))],
    ],
)
def test_bad_argnums(m, argnums, words):
    with pytest.raises(ArgumentError, match=words):
        grad(m.cubic, argnums)


def test_what_has_no_gradient(m):
    for wrong in (lambda x: x), np.sin, m:
        with pytest.raises(ArgumentError, match="only an Arr function"):
            value_and_grad(wrong)
    for text in "map sin", "length", r"\x -> (x, x)", r"\x -> x :+ x":
        with pytest.raises(ArgumentError, match="needs one real number"):
            grad(arrlang.function(text))
    with pytest.raises(ArgumentError, match=r"gives \[Double\]"):
        grad(arrlang.function("sin"))(XS)
    with pytest.raises(ArgumentError, match="takes 0 arguments"):
        grad(m.grad)
    with pytest.raises(arrlang.CompileError, match="NoDerivative"):
        grad(m.root)(8)
