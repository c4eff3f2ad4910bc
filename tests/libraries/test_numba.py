"""Arr's functions, called from code that Numba compiles."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import arrlang

numba = pytest.importorskip("numba")

KIT = arrlang.load(Path(__file__).parent / "kit.arr")
XS = np.sin(np.arange(100.0))


def test_values_of_every_kind_go_in_and_come_out():
    dot = KIT.dot

    def use(xs, zs):
        span = KIT.range(xs)
        inside, small = KIT.within((0, span.high), True, KIT.positives(xs))
        return dot(xs, xs), span, inside, small, KIT.turn(2j, zs), KIT.table(2, 9), KIT.twice(xs)

    arguments = XS, XS.astype(np.complex64)[::-3]
    np.testing.assert_equal(numba.njit(use)(*arguments), use(*arguments))


def test_arrays_of_any_layout_reach_a_source_and_a_library(kit):
    library = arrlang.load(kit)

    @numba.njit(nogil=True)
    def sums(f, a):
        return f(a.T), f(a[::-1, ::2]), library.rowSums(a.T), library.rowSums(a)

    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    expected = [view.sum(axis=1) for view in (a.T, a[::-1, ::2], a.T, a)]
    np.testing.assert_equal(sums(KIT.rowSums, a), expected)


def test_a_run_time_error_is_raised_as_in_python():
    def use(xs, indices, k):
        return KIT.pick(xs, indices), KIT.table(1, k)

    compiled = numba.njit(nogil=True)(use)
    with pytest.raises(arrlang.RunError) as expected:
        use(XS, np.array([3, -8]), 1)
    with pytest.raises(arrlang.RunError) as found:
        compiled(XS, np.array([3, -8]), 1)
    assert str(found.value) == str(pickle.loads(pickle.dumps(found.value))) == str(expected.value)
    with pytest.raises(arrlang.ArgumentError, match="does not fit in Word8"):
        compiled(XS, np.array([3, 8]), 256)


def test_a_wrong_type_is_refused_when_numba_compiles():
    with pytest.raises(numba.TypingError, match="astype"):
        numba.njit(lambda xs: KIT.rowSums(xs))(np.ones((2, 2)))


def test_arrlang_alone_does_not_import_numba(run_python):
    script = """
        import inspect, sys
        import arrlang
        module = arrlang.compile("f x = x + 1")
        inspect.getmembers(module), inspect.getmembers(module.f)
        print(module.f(1), "numba" in sys.modules)
    """
    assert run_python(script) == "2 False"


def test_an_integer_passes_and_a_sum_type_is_refused():
    m = arrlang.compile("twice :: Integer -> Integer\ntwice n = 2 * n\nsome n = Just (twice n)")
    assert numba.njit(lambda n: m.twice(n))(4) == 8
    with pytest.raises(numba.TypingError, match="takes or gives a Maybe"):
        numba.njit(lambda n: m.some(n))(4)
