"""Vector code that moves data between lanes, at lengths that reach its main loops and its ends."""

import numpy as np
import pytest

import arrlang

TYPES = ["uint8", "int16", "float32", "int64"]


@pytest.mark.parametrize("dtype", TYPES)
def test_a_filter_writes_nothing_past_what_its_chunk_keeps(dtype):
    above = arrlang.function("\\least -> filter (> least)")
    xs = np.random.default_rng(0).integers(0, 100, 40_003).astype(dtype)
    xs[9000:25_000] = 0
    for least in map(np.dtype(dtype).type, (0, 50, 98, 99)):
        np.testing.assert_array_equal(above(least, xs), xs[xs > least])


@pytest.mark.parametrize(("dtype", "width"), [*zip(TYPES, (3, 4, 2, 3), strict=True)])
def test_short_rows_keep_their_channels_apart(dtype, width):
    rows = np.random.default_rng(0).integers(0, 100, (1003, width)).astype(dtype)
    found = arrlang.evaluate("map (\\row -> reverse row + head rows) rows", rows=rows)
    np.testing.assert_array_equal(found, rows[:, ::-1] + rows[0])


def test_an_index_wraps_round_from_either_side():
    wrapped = arrlang.function(
        "\\k n xs -> generate 500 (\\i -> xs ! ((i + k) `mod` n) + 1000 * ((i + k) `rem` n))"
    )
    i = np.arange(500)
    for k in -700, -130, -65, -64, -1, 0, 63, 499:
        for n in 7, 64, 500:
            np.testing.assert_array_equal(wrapped(k, n, i), (i + k) % n + 1000 * np.fmod(i + k, n))


def test_one_index_can_be_left_out_anywhere():
    without = arrlang.function("\\k xs -> imap (\\i x -> if i == k then 0 else xs ! i + x) xs")
    i = np.arange(100)
    for k in -1, 0, 1, 50, 99, 100:
        np.testing.assert_array_equal(without(k, i), np.where(i == k, 0, 2 * i))


def test_each_side_of_a_diagonal_has_its_own_code():
    found = arrlang.evaluate(
        "imap (\\i x -> imap (\\j y ->"
        " if i == j then 1 else dot x y * v ! (if j < i then j else j - 1)) m) m",
        m=np.ones((30, 2)),
        v=np.arange(30.0)[:29],
    )
    i, j = np.indices((30, 30))
    np.testing.assert_array_equal(found, np.where(i == j, 1, 2 * (j - (j > i))))


def test_every_counter_of_a_loop_keeps_the_value_with_which_its_lane_finished():
    counts = arrlang.function(
        "let go a b x = if x <= 1 then (a, b) else go (a + 1) (b - 2) (x `div` 2) in map (go 0 9)"
    )
    up, down = counts(2 ** np.arange(20))
    assert (up.tolist(), down.tolist()) == ([*range(20)], [*range(9, -31, -2)])
