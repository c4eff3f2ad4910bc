"""Work that is done ahead, into tables, gives the same answers and fails in the same cases."""

import numpy as np
import pytest
from compiler.answers import applied

import arrlang

RNG = np.random.default_rng(5)


def applies(name, function, *arguments):
    return f"applied ({name})" in str(function.report(*arguments))


def test_shared_work_is_right_whether_or_not_its_table_fits():
    function = arrlang.function("\\ts -> map (sum . zipWith (\\t c -> c * exp (-t)) ts)")
    assert applies("tabulation", function, np.ones(9), np.ones((9, 9)))
    for rows, columns in (9, 33), (3, 33), (9, 0), (0, 5), (4, 2**18), (4, 2**18 + 1):
        ts, m = RNG.random(columns), RNG.random((rows, columns))
        np.testing.assert_allclose(function(ts, m), m @ np.exp(-ts))


def test_a_table_has_an_axis_for_each_inner_index_that_it_needs():
    window = "[x * exp (sin a + b) + cos b | a <- as, b <- bs]"
    function = arrlang.function(f"\\as bs -> map (\\x -> maximum {window})")
    a, b, x = RNG.random(5), RNG.random(7), RNG.random(40)
    expected = x[:, None, None] * np.exp(np.sin(a)[:, None] + b) + np.cos(b)
    np.testing.assert_allclose(function(a, b, x), expected.max(axis=(1, 2)))


def test_a_check_in_shared_work_fails_only_if_it_would_have_run():
    text = "\\ts ks -> map (\\x -> sum [x * exp (ts ! k) | k <- ks])"
    function, ts, xs = arrlang.function(text), np.zeros(3), np.ones(8)
    assert applies("tabulation", function, ts, np.arange(3), xs)
    assert function(ts, np.arange(3), xs).tolist() == [3] * 8
    assert function(ts, np.array([10**12]), xs[:0]).tolist() == []
    with pytest.raises(arrlang.ArrError, match="IndexOutOfRange"):
        function(ts, np.array([0, 10**12]), xs)


@pytest.mark.parametrize("term", ["if k < n then exp (ts ! k) else 1", "exp (take n ts ! k)"])
def test_a_read_that_a_row_guards_is_not_made_ahead(term):
    function = arrlang.function(f"\\ts ks -> map (\\n -> sum [{term} | k <- ks])")
    arguments = np.zeros(3), np.array([1, 2**50]), np.full(8, 2)
    if term.startswith("if"):
        assert function(*arguments).tolist() == [2] * 8
    else:
        with pytest.raises(arrlang.ArrError, match="IndexOutOfRange"):
            function(*arguments)


def test_a_function_of_a_byte_gives_what_it_would_compute():
    curve = "if x < 0.04 then x / 12.92 else ((x + 0.055) / 1.055) ** g"
    function = arrlang.function(f"\\g -> map (\\p -> let x = fromIntegral p / 255 in ({curve}, x))")
    pixels = RNG.permutation(256).astype("uint8")
    assert applies("byte-tables", function, 2.4, pixels)
    looked_up, computed = function(2.4, pixels), function(2.4, pixels.astype("int64"))
    np.testing.assert_array_equal(looked_up, computed)


def test_the_weights_of_rows_are_stored_for_a_block_at_a_time():
    function = arrlang.function("\\m -> sum (map (\\r -> map (* exp (sum r)) r) m)")
    for rows in 0, 1, 2**15, 2**16 + 3:
        m = RNG.random((rows, 5))
        np.testing.assert_allclose(function(m), np.exp(m.sum(axis=1)) @ m)
    assert function.report(np.zeros((2**20, 5))).to_dict()["temp_bytes"] < 2**19


def test_a_sum_of_outer_products_has_its_weights_in_a_table():
    function = arrlang.function("\\m -> sum [outer (map exp r) r | r <- m]")
    for rows in 0, 1, 5003:
        m = RNG.random((rows, 7))
        np.testing.assert_allclose(function(m), np.exp(m).T @ m)
    assert {"row-weights", "tiling"} <= applied(function, m)
