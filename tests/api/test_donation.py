"""An argument that is also `out` is updated where it lies, and the result is always the same."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arrlang
from arrlang.backend.entry.process import peak_bytes

M = arrlang.compile(r"""
import qualified NN
data Cache = Cache { keys :: [[Double]], values :: [[Double]] }
step i row c = update i row c
nested i row c = update (1, i) row c
layers i row c = map (update i row) c
sliced i row c = updateSlice i (i + 2) 1 [row, row] c
pairs i row c = c // [(i, row), (0, 2 * row)]
added i row c = scatterWith (+) c [i, i] [row, row]
looped i row c = foldl' (\c k -> if odd k then update k (c ! (k - 1) + row) c else c) c [1 .. i]
recursive i row c =
  if i < 2 then update i row c else recursive (i - 1) row (recursive (i - 2) row c)
decayed i row c = update i row (0.5 * c)
both i row c = Cache (update i row (keys c)) (if i > 2 then update 0 row (values c) else values c)
older i row c = let d = update i row c in (if sum (d ! i) > 0 then c ! i else row, d)
kept i row c = (c, update i row c)
turns i row (a, b) = foldl' (\(a, b) k -> (b, update k row a)) (a, b) [1 .. i]
flipped i row c = reverse (update i row c)
shorter i row c = take 5 (update i row c)
longer i row c = update i row c ++ [row]
beside i row c other = (update i row c, update i (sum other * row) other)
checked i row c = (if i > 0 then Just i else Nothing, update i row c)
attend pos x ks vs = foldl' layer (x, ks, vs) [0 .. length ks - 1]
  where
    layer (h, ks, vs) l =
      let ks' = update (l, pos) (0.5 * h) ks
          vs' = update (l, pos) (h + 1) vs
          weights = NN.softmax (map (dot h) (take (pos + 1) (ks' ! l)))
      in (zipWith (+) h (map (dot weights) (transpose (take (pos + 1) (vs' ! l)))), ks', vs')
""")
ROW = np.arange(1.0, 9.0)
RANDOM = np.random.default_rng(0)


def cache(*outer):
    return RANDOM.random((*outer, 4000, 8))


def assert_in_place(function, *arguments, out):
    """Twice, since a repeated call takes another way. A copy shows in the arena or in NumPy."""
    for _ in range(2):
        expected = function(*arguments)
        got = function(*arguments, out=out)
        np.testing.assert_equal(got, expected)
    tracemalloc.start()
    function(*arguments, out=out)
    peak = peak_bytes() + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cache().nbytes / 8  # the threads' partial sums take some too


@pytest.mark.parametrize(
    "name", ["step", "sliced", "pairs", "added", "looped", "recursive", "decayed"]
)
def test_updates_of_every_kind(name):
    c = cache()
    assert_in_place(M[name], 5, ROW, c, out=c)


@pytest.mark.parametrize("name", ["nested", "layers"])
def test_updates_inside_layers(name):
    c = cache(3)
    assert_in_place(M[name], 5, ROW, c, out=c[:])


def test_nothing_but_the_row_is_written():
    c = cache()
    lines = M.step.ir("tensor", 5, ROW, c, out=c).splitlines()
    end = next(k for k, line in enumerate(lines) if " = same " in line)
    assert sum("each" in line for line in lines[:end]) == 1
    assert lines[end + 1].strip() == "if is_home:"
    assert "each" not in "".join(lines[end : lines.index("  else:", end)])


def test_a_transformers_cache():
    keys, values = np.zeros((2, 3, 4000, 8))
    expected = ROW / 8, keys.copy(), values.copy()
    for position in range(3):
        x, k, v = M.attend(position, expected[0], keys, values, out=(None, keys, values))
        expected = M.attend(position, *expected)
        assert k is keys and v is values
        np.testing.assert_equal((x, keys, values), expected)
    assert_in_place(M.attend, 3, x, keys, values, out=(None, keys, values))


def test_a_record_of_caches():
    @dataclass
    class Pair:
        values: np.ndarray
        keys: np.ndarray

    own = M.Cache(cache(), cache())
    assert_in_place(M.both, 5, ROW, own, out=own)
    for i, state in enumerate([own._asdict(), Pair(own.values, own.keys)] * 2):
        expected = M.both(i, i * ROW, state)
        assert M.both(i, row=i * ROW, c=state, out=state) is state
        np.testing.assert_equal(own, expected)


def test_the_old_cache_can_still_be_read():
    c = cache()
    assert_in_place(M.older, 5, ROW, c, out=(None, c))
    before = c.copy()
    old, _ = M.kept(6, ROW, c, out=(None, c))
    assert_array_equal(old, before)
    assert_array_equal(c, M.step(6, ROW, before))


def test_results_that_end_up_elsewhere():
    a, b = cache(2)
    for steps in 1, 2, 3:
        expected = M.turns(steps, steps * ROW, (a, b))
        np.testing.assert_equal(M.turns(steps, steps * ROW, (a, b), out=(a, b)), expected)
    expected = M.flipped(1, ROW, a)
    assert_array_equal(M.flipped(1, ROW, a, out=a), expected)


def test_other_arguments_may_overlap_the_cache():
    c = cache()
    assert_in_place(M.pairs, 5, c[5], c, out=c)
    for other in c, c[::-1], c[:9], c, cache():
        first, second = M.beside(5, ROW, c, other.ravel().reshape(-1, 8))
        before = other.copy()
        got = M.beside(5, ROW, c, other.ravel().reshape(-1, 8), out=(c, None))
        np.testing.assert_equal(got, (first, second))
        assert np.shares_memory(other, c) or np.array_equal(other, before)


def test_only_out_is_changed():
    c, other = cache(2)
    M.step(1, ROW, c, out=c)
    before = c.copy()
    assert_array_equal(M.step(2, ROW, c, out=other), M.step(2, ROW, c))
    assert_array_equal(c, before)


def test_any_layout_and_dtype():
    for c in np.zeros((9, 16))[:, ::2], np.zeros((9, 8), order="F"), np.zeros((9, 8), complex):
        for i in 1, 2:
            assert M.step(i, ROW.astype(c.dtype), c, out=c) is c
        assert c.sum(1).tolist() == [0, 36, 36, *[0] * 6]


def test_a_refused_call_changes_nothing():
    c = cache()
    M.step(0, ROW, c, out=c)
    before, locked = c.copy(), c[:]
    locked.flags.writeable = False
    for function, arguments, out, words in [
        (M.shorter, (1, ROW, c), c, "has the shape"),
        (M.longer, (1, ROW, c), c, "has the shape"),
        (M.step, (1, ROW, c), c[:9], "has the shape"),
        (M.step, (1, ROW, locked), locked, "read-only"),
        (M.step, (1, ROW, c), c.view(int), "dtype"),
        (M.step, (4000, ROW, c), c, "IndexOutOfRange"),
        (M.step, (1, ROW[:3], c), c, "RaggedRows"),
    ]:
        with pytest.raises(arrlang.ArrError, match=words):
            function(*arguments, out=out)
        assert_array_equal(c, before)


def test_the_new_part_may_be_any_value():
    c = cache()
    assert [M.checked(i, ROW, c, out=(None, c))[0] for i in (0, 1)] == [None, 1]
    assert_array_equal(c[:2], [ROW, ROW])


def test_a_repeated_call_infers_nothing(monkeypatch):
    state = {"keys": cache(), "values": cache(), "note": "ignored"}
    M.both(3, ROW, state, out=state)
    M.both(3, ROW, state)
    monkeypatch.setattr(M.both, "prepare", None, raising=False)
    M.both(4, 2 * ROW, state, out=state)
    assert_array_equal(M.both(5, ROW, state).keys[3:6], [ROW, 2 * ROW, ROW])


def test_an_empty_row_still_has_its_index_checked():
    fill = arrlang.function(r"\n row c -> foldl' (\s k -> map (update k row) s) c [0 .. n]")
    c = np.zeros((2, 3, 0))
    with pytest.raises(arrlang.RunError, match="IndexOutOfRange"):
        fill(3, ROW[:0], c, out=c)
