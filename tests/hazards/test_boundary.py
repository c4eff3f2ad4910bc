"""Whatever NumPy can describe is read as NumPy reads it, and nothing beside it is touched."""

import numpy as np
import pytest
from hazards.checks import check_each, run
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.testing import assert_array_equal
from sampling import full

import arrlang

RNG = np.random.default_rng(0)
REALS = RNG.integers(0, 9, 30_000).astype(float)


def test_odd_strides_and_offsets():
    pairs = REALS[1:-1].view(complex)  # half an element off
    for xs in [
        pairs,
        pairs[::-3],
        pairs.imag,
        as_strided(pairs, (999,), (8,)),
        as_strided(pairs, (999,), (24,)),
        as_strided(REALS, (1,), (3,)),
        np.frombuffer(b"\0" + REALS.tobytes(), offset=1),
        as_strided(np.ones(999), (999,), (4,)),
    ]:
        for _ in "through Python", "through the native entry":
            assert_array_equal(run("xs + reverse xs", {"xs": xs}), xs + xs[::-1], strict=True)


@pytest.mark.parametrize(
    "m",
    [
        sliding_window_view(REALS, 70)[:900:3],
        np.broadcast_to(REALS[:70], (300, 70)),
        np.broadcast_to(REALS[:300, None], (300, 70)),
        as_strided(REALS[2000:], (300, 70), (-24, 16)),
        as_strided(REALS, (1, 70), (5, 8)),
    ],
    ids=["overlapping rows", "one row", "one column", "skewed", "a stride that is never taken"],
)
def test_views_whose_elements_overlap(m):
    plain = m.copy()
    expected = {
        "sumAxis 0 m": plain.sum(0),
        "matmul (transpose m) m": plain.T @ plain,
        "update 0 (last m) m": np.concatenate([plain[-1:], plain[1:]]),
    }
    check_each(expected, {"m": m})
    assert_array_equal(m, plain)


@pytest.mark.parametrize("is_aligned", [True, False])
def test_the_columns_of_a_record_array(is_aligned):
    fields = [("flag", "?"), ("z", "c16"), ("half", "f2"), ("w", "c8"), ("xyz", "f4", 3)]
    records = np.zeros(333, np.dtype([*fields, ("swapped", ">i4")], align=is_aligned))
    for name in records.dtype.names:
        records[name] = RNG.integers(0, 3, records[name].shape)
    before = records.copy()
    for name in records.dtype.names:
        column = records[name]
        assert_array_equal(run("reverse column", {"column": column}), before[name][::-1])
        arrlang.function("reverse")(column, out=column)
    assert_array_equal(records, before[::-1])
    with pytest.raises(arrlang.ArgumentError, match="tuple of its fields"):
        run("reverse records", {"records": records})


def test_nothing_outside_an_array_is_read_or_written(run_python):
    """Each array, and each `out`, lies against a page that would end the process."""
    script = """
        import ctypes, mmap, numpy as np, arrlang

        def fenced(values, is_at_end):
            page = mmap.PAGESIZE
            room = -(-values.nbytes // page) * page
            memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), "u1")
            for fence in 0, page + room:
                address = ctypes.c_void_p(memory[fence:].ctypes.data)
                assert ctypes.CDLL(None).mprotect(address, page, 0) == 0
            start = page + is_at_end * (room - values.nbytes)
            array = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
            array[...] = values
            return array

        for text, peer, dtype, rank in [
            ("map (+ 1) . reverse", lambda a: a[::-1] + 1, "u1", 1),
            ("map (* 2)", lambda a: a * 2, "c8", 1),
            ("slice 0 99999 3", lambda a: a[::3], "f4", 1),
            ("filter (/= 2)", lambda a: a[a != 2], "f4", 1),
            ("pad 1 1 0", lambda a: np.pad(a, 1), "f8", 1),
            ("\\\\a -> tail a - init a", np.diff, "f4", 1),
            ("sumAxis 0", lambda a: a.sum(0), "f4", 2),
            ("\\\\m -> matmul (transpose m) m", lambda a: a.T @ a, "f4", 2),
        ]:
            function = arrlang.function(text)
            for shape in (1, 1), (7, 5), (13, 67), (301, 131):
                values = np.random.default_rng(0).integers(0, 5, shape).astype(dtype)
                values = values if rank == 2 else values.ravel()
                for is_at_end in False, True:
                    expected, given = peer(values), fenced(values, is_at_end)
                    out = fenced(0 * expected, is_at_end)
                    assert np.array_equal(function(given, out=out), expected), (text, shape)
    """
    run_python(script, ARR_THREADS="3")


@pytest.mark.parametrize(
    ("given", "out"),
    [
        (np.s_[:-1], np.s_[1:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:], np.s_[::-1]),
        (np.s_[::2], np.s_[:15_000]),
        (np.s_[:15_000], np.s_[14_999:-1]),
    ],
)
def test_out_may_overlap_an_input_in_any_way(given, out):
    memory, expected = REALS.copy(), REALS.copy()
    expected[out] = REALS[given] + REALS[given][::-1]
    arrlang.function("\\xs -> xs + reverse xs")(memory[given], out=memory[out])
    assert_array_equal(memory, expected)


def test_out_may_be_both_operands_of_a_product_or_the_other_input():
    m = REALS[:10_000].reshape(100, 100).copy()
    expected = m @ m
    assert_array_equal(arrlang.function("matmul")(m, m, out=m), expected)
    a, b = REALS[:999].copy(), REALS[999:1998].copy()
    arrlang.function("\\a b -> (a + b, a - b)")(a, b, out=(b, a))
    assert_array_equal([b, a], [REALS[:999] + REALS[999:1998], REALS[:999] - REALS[999:1998]])


def test_an_input_that_is_also_out_is_left_whole_by_an_error():
    js = np.arange(100_003)[::-1].copy()
    js[-1] = -1
    before = js.copy()
    with pytest.raises(arrlang.RunError):
        arrlang.function("\\js -> gather js js")(js, out=js)
    assert_array_equal(js, before)


def test_every_byte_but_zero_is_the_same_true():
    raw = RNG.choice(np.array([0, 1, 2, 128, 255], "u1"), 20_000)
    flags, plain = raw.view(bool), raw != 0
    expected = {
        "map not flags": ~plain,
        "zipWith (==) flags (reverse flags)": plain == plain[::-1],
        "zipWith (.&.) flags (reverse flags)": plain & plain[::-1],
        "update 0 True flags": np.r_[True, plain[1:]],
        "filter id flags": plain[plain],
        "flags": plain,
    }
    for text, got in zip(expected, run(f"({', '.join(expected)})", {"flags": flags}), strict=True):
        assert_array_equal(got.view("u1"), expected[text].view("u1"), text)
    assert run("(argmax flags, sum (map fromEnum flags))", {"flags": flags[::-1]}) == (
        plain[::-1].argmax(),
        plain.sum(),
    )


def test_an_empty_axis_anywhere_keeps_the_other_sizes():
    for shape in (0, 3, 4), (3, 0, 4), (300, 4, 0), (0, 0, 0):
        t = np.zeros(shape)
        expected = {
            "t + 1": t,
            "sum t": t.sum(0),
            "productAxis 1 t": t.prod(1),
            "permute [2, 0, 1] t": t.transpose(2, 0, 1),
            "filter (const True) t": t,
            "map (map sort) t": t,
            "batchMatmul t (map transpose t)": t @ t.swapaxes(1, 2),
        }
        check_each(expected, {"t": t})


def test_lengths_and_offsets_past_32_bits():
    length = 2**31 + 5
    xs = np.broadcast_to(np.uint8(7), length)
    expected = {
        "length xs": length,
        "drop (2 ^ 31) xs": [7] * 5,
        "sum (imap const xs)": length * (length - 1) // 2,
    }
    check_each(expected, {"xs": xs})
    with pytest.raises(arrlang.RunError, match=f"index {length} is out of range"):
        run("xs ! length xs", {"xs": xs})

    bytes_ = np.zeros(2**32 + 2**26, "u1")  # only the pages that are touched take memory
    sparse = bytes_[:: 2**26]
    sparse[:] = np.arange(65)
    values = {"bytes": bytes_, "sparse": sparse, "js": np.arange(65) * 2**26}
    check_each({"gather js bytes": sparse, "sparse + 0": sparse}, values)


@full
def test_real_arrays_of_more_than_two_billion_elements():
    length = 2**31 + 2**16
    xs = np.ones(length, "u1")
    xs[-2] = 9
    values = {"xs": xs, "m": xs.reshape(-1, 2**16)}
    expected = {
        "sum (map fromIntegral xs) :: Int": length + 8,
        "argmax xs": length - 2,
        "findIndices (> 1) (drop (2 ^ 31) xs)": [2**16 - 2],
        "drop (2 ^ 16 - 3) (maximumAxis 0 m)": [1, 9, 1],
        "last (materialize (scan (+) xs))": 8,
    }
    for text, wanted in expected.items():
        assert_array_equal(run(text, values), wanted, text)
    for text in "map (* 2) xs", "filter (> 0) (2 * xs)", "flatten (materialize (m + m))":
        doubled = run(text, values)
        assert (len(doubled), doubled[-2], doubled.min()) == (length, 18, 2), text
        del doubled
