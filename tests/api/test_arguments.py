"""What Python may pass to a function, and what it gets back."""

import array
import pickle

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import arrlang

SOURCE = """
    data Point = Point { x :: Double, from :: Int }

    double :: [Double] -> [Double]
    double xs = map (* 2) xs

    rowSums :: [[Double]] -> [Double]
    rowSums m = map sum m

    twice xs = map (* 2) xs
    same v = v

    bytes :: [Word8] -> [Word8]
    bytes bs = bs

    scale :: Float -> [Float] -> [Float]
    scale a xs = map (* a) xs

    add :: [Double] -> [Double] -> [Double]
    add xs ys = xs + ys

    count :: [Bool] -> Int
    count bs = sum (map (\\b -> if b then 1 else 0) bs)

    weighted :: [(Int, Double)] -> Double
    weighted ps = sum (map (\\(n, w) -> fromIntegral n * w) ps)

    points :: [Double] -> [Point]
    points xs = map (\\v -> Point v 7) xs

    step :: Point -> Point
    step p = p { from = from p + 1 }

    backwards :: [Double] -> ([Double], Double)
    backwards xs = (reverse xs, sum xs)
"""
XS = np.arange(40.0)
M = np.arange(48.0).reshape(6, 8)


@pytest.fixture(scope="module")
def module():
    return arrlang.compile(SOURCE)


class OnlyDLPack:
    def __init__(self, inner):
        self.__dlpack__ = inner.__dlpack__
        self.__dlpack_device__ = inner.__dlpack_device__


class BFloat16Tensor(OnlyDLPack):
    """As JAX's is: NumPy cannot take it through DLPack."""

    dtype = np.dtype(ml_dtypes.bfloat16)

    def __array__(self, dtype=None, copy=None):
        return XS.astype(self.dtype)


def unaligned(values):
    packed = np.zeros(len(values), [("pad", "u1"), ("value", "f8")])
    packed["value"] = values
    return packed["value"]


def test_vectors_of_every_kind(module):
    views = [XS, XS[::-1], XS[::3], XS[:0], np.broadcast_to(5.0, 9), unaligned(XS)]
    for vector in [*views, XS.astype(">f8"), pickle.loads(pickle.dumps(XS))] * 2:
        assert_array_equal(module.double(vector), 2 * vector, strict=True)
    for other in (OnlyDLPack(XS), pd.Series(XS), array.array("d", XS), XS.tolist(), range(40)):
        assert_array_equal(module.double(other), 2 * XS, strict=True)
    assert module.bytes(b"abc").tolist() == [97, 98, 99]


def test_matrices_of_every_layout(module):
    for matrix in [M, M.T, M[1:, 2:], M[::-1, ::2], M.T[1:], M[:, :0]] * 2:
        assert_array_equal(module.rowSums(matrix), matrix.sum(1))
    assert module.rowSums([[1, 2], [3, 4.5]]).tolist() == [3, 7.5]
    assert module.rowSums(list(M)).tolist() == M.sum(1).tolist()
    assert module.rowSums(pd.DataFrame(M)).tolist() == M.sum(1).tolist()
    assert module.rowSums([]).shape == (0,)


def test_bfloat16_from_another_library(module):
    values = XS.astype(ml_dtypes.bfloat16)
    assert_array_equal(module.same(BFloat16Tensor(values)), values, strict=True)


def test_arrays_are_not_copied(module):
    for vector in (XS, XS[::-2], OnlyDLPack(XS), memoryview(XS)):
        assert np.shares_memory(module.double.prepare(vector).flattened[0], XS)


def test_a_repeated_call_runs_no_python(module, monkeypatch):
    calls = [(XS,), (XS.astype(np.int32),), (M.T,), (XS.astype(np.longlong),)]
    first = [module.twice(*arguments) for arguments in calls]
    monkeypatch.setattr(module.twice, "prepare", None, raising=False)
    for arguments, expected in zip(calls, first, strict=True):
        assert_array_equal(module.twice(*arguments), expected, strict=True)


@pytest.mark.parametrize(
    "dtype", [bool, "i1", "u2", "u8", "f2", ml_dtypes.bfloat16, "f4", "c8", "c16"]
)
def test_element_types_are_kept(module, dtype):
    values = np.arange(5).astype(dtype)
    result = module.same(values)
    assert_array_equal(result, values, strict=True)
    assert not np.shares_memory(result, values)
    assert module.same(values[1]) == 1


def test_python_numbers_take_the_type_that_is_needed(module):
    assert [type(module.same(v)) for v in (1, 1.5, True, 1j)] == [int, float, bool, complex]
    assert type(module.same(np.float32(1))) is np.float32
    assert module.twice([1, 2]).dtype == np.int64 and module.twice([1, 2.0]).dtype == np.float64
    singles = XS.astype(np.float32)
    for factor in (3, 0.1, 3, 0.1, 2**70):
        assert_array_equal(module.scale(factor, singles), singles * np.float32(factor), strict=True)
    assert_array_equal(module.add(XS, 1.5), XS + 1.5)


def test_any_byte_but_zero_is_true(module):
    assert module.count(np.array([0, 1, 2, 255] * 20, np.uint8).view(bool)) == 60


def test_tuples_and_records(module):
    assert module.weighted((np.array([1, 2]), np.array([0.5, 2.0]))) == 4.5
    assert module.weighted([(1, 0.5), (2, 2)]) == 4.5
    assert module.weighted([]) == 0
    with pytest.raises(arrlang.RunError):
        module.weighted((np.array([1, 2]), np.array([0.5])))
    point = module.step(module.step((0.5, 1)))
    assert repr(point) == "Point(x=0.5, from_=3)"
    assert type(pickle.loads(pickle.dumps(point))) is type(point)
    points = module.points([1, 2])
    assert (points.x.tolist(), points.from_.tolist()) == ([1, 2], [7, 7])


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("double", [XS.astype(np.float32)], "xs.astype(np.float64)"),
        ("double", [M], "rank"),
        ("double", [3.0], "nothing gives a shape to argument `xs`"),
        ("double", [(1.0, 2.0)], "pass a list"),
        ("double", [pd.Series([1])], "astype"),
        ("double", [np.ma.array(XS)], "masked"),
        ("double", [np.array(["a"])], "holds strs"),
        ("double", ["text"], "but it is a str"),
        ("double", [None], "but it is None"),
        ("double", [[1, None]], "holds None"),
        ("double", [[1, [2]]], "equally deep"),
        ("double", [], "takes 1 argument"),
        ("double", [XS, XS], "is given 2"),
        ("rowSums", [[[1], [2, 3]]], "lengths 1 and 2"),
        ("rowSums", [[XS, XS[1:]]], "different shapes"),
        ("bytes", [[1, 256]], "256, which does not fit in Word8"),
        ("bytes", [[0.5]], "Word8"),
        ("same", [2**63], "does not fit in Int"),
        ("scale", [10**400, [1]], "does not fit in Float"),
        ("same", [[1j, 10**400]], "a huge number, which does not fit"),
        ("step", [(1.0,)], "tuple of 1"),
    ],
)
def test_wrong_arguments(module, name, arguments, words):
    with pytest.raises(arrlang.ArgumentError) as caught:
        module[name](*arguments)
    assert words in str(caught.value) and isinstance(caught.value, TypeError)


def test_out_receives_the_result(module):
    for out in (np.empty(40), np.empty(80)[::2], np.empty(40, ">f8"), unaligned(XS)):
        assert module.double(XS, out=out) is out
        assert_array_equal(out, 2 * XS)


def test_out_may_be_an_input(module):
    values, total = XS.copy(), np.empty(())
    module.backwards(values, out=(values, total))
    assert values.tolist() == XS[::-1].tolist() and total == XS.sum()


@pytest.mark.parametrize(
    "out", [np.zeros(3), np.zeros(40, int), np.zeros((40, 1)), np.broadcast_to(0.0, 40), [0] * 40]
)
def test_a_wrong_out_is_left_alone(module, out):
    with pytest.raises(arrlang.ArgumentError, match="`out`"):
        module.double(XS, out=out)
    assert not np.any(out)
