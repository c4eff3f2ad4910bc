"""Other libraries' arrays, masks and outputs that overlap: each is right, or refused."""

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from lenders import Tensor
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import arrlang

XS = np.arange(1.0, 7.0)
MASKED = np.ma.masked_less(XS, 3)
same = arrlang.function("id")
pair = arrlang.function(r"\xs -> (map (+ 1) xs, map (* 10) xs)")


class Variable:
    """As netCDF4's is."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "value", [Variable(), [Variable()], (1, Variable()), [XS, MASKED], [(1, np.ma.masked)]]
)
def test_a_mask_is_refused_however_it_arrives(value):
    with pytest.raises(arrlang.ArgumentError, match="masked"):
        same(value)


def test_an_out_that_would_lose_or_hide_a_result_is_refused_untouched():
    o = np.zeros(40)
    for out, words in [
        ((o[:6], o[:6]), "two arrays"),
        ((o[:6], o[5:11]), "two arrays"),
        ((o[:12:2], o[20:2:-3]), "two arrays"),
        ((o[:6], as_strided(o[30:], (6,), (0,))), "elements that share"),
        ((o[:6], as_strided(o[30:], (6,), (4,))), "elements that share"),
        ((o[:6], np.ma.masked_less(o[6:12], 1, copy=False)), "masked"),
    ]:
        with pytest.raises(arrlang.ArgumentError, match=words):
            pair(XS, out=out)
    for shape, strides in ((3, 2), (8, 8)), ((3, 2), (32, 64)):
        with pytest.raises(arrlang.ArgumentError, match="elements that share"):
            same(XS.reshape(shape), out=as_strided(o, shape, strides))
    assert not o.any()


def test_outputs_may_interleave():
    m, fields = np.zeros((6, 2)), np.zeros(6, "f8, f8")
    for out in (m[:, 0], m[::-1, 1]), (fields["f0"], fields["f1"]):
        pair(XS, out=out)
        assert_array_equal(out, [XS + 1, XS * 10])
    woven = as_strided(np.zeros(8), (3, 2), (16, 24))
    assert_array_equal(same(XS.reshape(3, 2), out=woven), XS.reshape(3, 2))


def test_a_sign_that_is_only_a_bit_is_applied():
    assert_array_equal(same(Tensor(XS, neg=True)), -XS)
    assert_array_equal(same([Tensor(XS * 1j, conj=True)]), [XS * -1j])


@pytest.mark.parametrize("is_versioned", [False, True])
def test_bfloat16_through_dlpack_is_read_in_place(is_versioned):
    values = XS.astype(ml_dtypes.bfloat16)[::2]
    tensor = Tensor(values, is_versioned=is_versioned)
    assert_array_equal(same(tensor), values, strict=True)
    assert np.shares_memory(same.prepare(tensor).flattened[0], values)


def test_pytorch():
    torch = pytest.importorskip("torch")
    z, m = torch.tensor([1 + 2j, 3 - 4j]), torch.arange(6).reshape(2, 3).bfloat16()
    for tensor in z.conj(), z.conj().imag, z.conj().imag[0], m, m.T, m[1, 1], m[:0]:
        assert np.asarray(same(tensor)).tolist() == tensor.tolist()
    assert same(m).dtype == ml_dtypes.bfloat16
    for tensor in (
        m.to_sparse(),
        m.to("meta"),
        m.clone().requires_grad_(),
        torch._efficientzerotensor(3),
    ):
        with pytest.raises(arrlang.ArgumentError, match="cannot be read"):
            same(tensor)


def test_arrow():
    bits = [True, False, False, True, True] * 3
    for value, expected in [
        (pa.array(bits), bits),
        (pa.array(bits)[3:], bits[3:]),
        (pa.array([None, *bits])[1:], bits),
        (pa.chunked_array([bits, bits]), bits * 2),
        (pa.array([], pa.bool_()), np.zeros(0, bool)),
        (pa.array([1.0, np.nan]), [1.0, np.nan]),
        (pa.table({"a": [1, 2], "b": [3, 4]}), [[1, 3], [2, 4]]),
    ]:
        assert_array_equal(same(value), np.array(expected), strict=True)


@pytest.mark.parametrize(
    "value",
    [
        pa.array([True, None]),
        pa.array([1, None]),
        pa.chunked_array([[1], [None]]),
        pa.table({"a": [1.0, None]}),
        pa.record_batch({"a": [1, None]}),
        pa.DictionaryArray.from_arrays([0, 1], [1, None]),
        pa.array([[1.0, None]], pa.list_(pa.float64(), 2)).cast(
            pa.fixed_shape_tensor(pa.float64(), [2])
        ),
        pc.run_end_encode(pa.array([1, None])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_arrows_nulls_are_refused(value):
    with pytest.raises(arrlang.ArgumentError, match="nulls"):
        same(value)


def test_nulls_among_floats_are_nan():
    floats = pa.array([1.0, None])
    coded = pa.DictionaryArray.from_arrays([0, 1], floats)
    for value in floats, pa.chunked_array([[1.0], [None]]), coded, pc.run_end_encode(floats):
        assert_array_equal(same(value), np.array([1, np.nan]), strict=True)
