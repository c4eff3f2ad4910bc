"""A filter's memory follows what it keeps, however the compiler runs it."""

from dataclasses import replace

import numpy as np
import pytest
from sampling import sampled

import arrlang
from arrlang.backend import jit
from arrlang.backend.entry.process import peak_bytes
from arrlang.loop_ir.target import Tuning

FIRST_BYTES = 1 << 19  # so that short inputs take many rounds
DEAR = "\\x -> " + " + ".join(f"x `shiftR` {k}" for k in range(40, 50)) + " + x"  # it is `id` here
XS = np.random.default_rng(0).integers(0, 1 << 20, 3_000_017)

FILTERS = {
    "filter (> t) xs": lambda xs, t: xs[xs > t],
    "findIndices (> t) xs": lambda xs, t: np.flatnonzero(xs > t),
    "reverse (filter (> t) xs)": lambda xs, t: xs[xs > t][::-1],
    f"filter (> t) (map ({DEAR}) xs)": lambda xs, t: xs[xs > t],
    f"reverse (filter (> t) (map ({DEAR}) xs))": lambda xs, t: xs[xs > t][::-1],
    "unzip [(x, even x) | x <- xs, x > t]": lambda xs, t: (xs[xs > t], xs[xs > t] % 2 == 0),
    "(filter (> t) xs, filter (> t + 9) xs)": lambda xs, t: (xs[xs > t], xs[xs > t + 9]),
    "[x + k | k <- iota 2, x <- xs, x > t]": lambda xs, t: np.r_[xs[xs > t], xs[xs > t] + 1],
    "concatMap (\\x -> if x > t then [x] else []) xs": lambda xs, t: xs[xs > t],
    "filter (\\x -> length (materialize (iota (x `mod` 2))) + x > t) xs": (
        lambda xs, t: xs[xs + xs % 2 > t]
    ),
}


def start_buffers_at(monkeypatch, size):
    target = replace(jit.host_target(), tuning=Tuning(first_buffer_bytes=size))
    monkeypatch.setattr(jit, "host_target", lambda: target)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch, tmp_path):
    start_buffers_at(monkeypatch, FIRST_BYTES)
    monkeypatch.setenv("ARR_CACHE_DIR", str(tmp_path))
    yield
    arrlang.set_threads(None)


@pytest.mark.parametrize("text", sampled(FILTERS, 2))
def test_memory_follows_what_is_kept(text):
    function = arrlang.function(f"\\xs t -> {text}")
    front_first = np.sort(XS[:1_500_000])[::-1].copy()
    cases = [(XS, t) for t in (1 << 20, 1_048_000, 900_000, -1)]
    cases += [(front_first, 1_000_000), (XS[:0], 0), (XS[:9], 0), (XS[: FIRST_BYTES + 1], 5000)]
    for k, (xs, t) in enumerate(cases):
        arrlang.set_threads(1 + 2 * (k % 2))
        got, expected = function(xs, t), FILTERS[text](xs, t)
        parts = (
            [(got, expected)] if isinstance(got, np.ndarray) else zip(got, expected, strict=True)
        )
        kept = 0
        for part, wanted in parts:
            assert np.array_equal(part, wanted)
            kept += part.nbytes
        assert peak_bytes() <= 5 * kept + 3 * FIRST_BYTES


def test_a_buffer_that_stays_nearly_empty_gives_its_room_back(monkeypatch):
    start_buffers_at(monkeypatch, 8 << 20)
    kept = [f"materialize (filter (== {k}) (map ({DEAR}) xs))" for k in "abc"]
    chain = (
        f"let {{p = {kept[0]}; b = length p; q = {kept[1]}; c = length q}} in p ++ q ++ {kept[2]}"
    )
    found = arrlang.evaluate(chain, xs=XS, a=XS[0])
    assert found[0] == XS[0] and peak_bytes() < 9 << 20


def test_the_earliest_failure_is_reported_in_any_round():
    function = arrlang.function("\\js xs -> filter (> 0) (gather js xs)")
    js = np.zeros(len(XS), np.int64)
    js[2_000_000], js[2_900_000] = 7, 8
    with pytest.raises(arrlang.RunError, match="the index 7 is"):
        function(js, XS[:1])
