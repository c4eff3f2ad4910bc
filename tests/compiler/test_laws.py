"""The four laws hold however they are written, and their checker is live."""

import numpy as np
import pytest
from sampling import full

import arrlang
from arrlang.core_ir.fusion import producer_consumer
from arrlang.tensor_ir.lower.horizontal_fusion import Scheduler

XS = np.arange(1, 1001)
LAWS = {
    1: ("map (+ 1) (map (* 2) xs)", 2 * XS + 1),
    2: ("zipWith (-) (map (* 3) xs) (map (+ 1) xs)", 2 * XS - 1),
    3: ("sum (map (^ 2) xs)", (XS**2).sum()),
    4: ("foldl' (\\a x -> max x a - 1) 0 (map (* 2) xs)", 1999),
}


def assert_one_pass(function, *arguments, law):
    report = function.report(*arguments).to_dict()
    assert (len(report["kernels"]), report["temp_bytes"]) == (1, 0)
    assert law in report["kernels"][0]["laws"]


@pytest.mark.parametrize("dtype", ["int64", "float64", "float32"])
@pytest.mark.parametrize("law", LAWS)
def test_a_law_is_one_kernel(law, dtype):
    text, expected = LAWS[law]
    function = arrlang.function(f"\\xs -> {text}")
    np.testing.assert_allclose(function(XS.astype(dtype)), expected, rtol=1e-6)
    assert_one_pass(function, XS.astype(dtype), law=law)


@pytest.mark.parametrize(
    "source",
    [
        "f = sum . map (^ 2)",
        "f xs = sum $ map (^ 2) $ xs",
        "f xs = let ys = map (^ 2) xs in sum ys",
        "f xs = sum ys + 0 * length ys where ys = map (^ 2) xs",
        "squares = map (^ 2)\ntotal = sum\nf xs = total (squares xs)",
        "f xs = sum [x * x | x <- xs]",
        "f xs = if null xs then 0 else sum ys where ys = map (^ 2) xs",
        "f xs = iterateN 1 (\\s -> sum (map (\\x -> x * x + s) xs)) 0",
    ],
)
def test_a_law_holds_however_it_is_written(source):
    function = arrlang.compile(source).f
    assert function(XS) == (XS**2).sum()
    assert_one_pass(function, XS, law=3)


def test_a_law_holds_across_modules(tmp_path):
    (tmp_path / "Squares.arr").write_text("module Squares where\nsquares = map (^ 2)")
    (tmp_path / "main.arr").write_text("import Squares\nf xs = sum (squares xs)")
    assert_one_pass(arrlang.load(tmp_path / "main.arr").f, XS, law=3)


@pytest.mark.parametrize(
    ("text", "law", "expected"),
    [
        ("map reverse (map (sortBy compare) m)", 1, lambda m: np.sort(m)[:, ::-1]),
        (
            "zipWith (+) (map (sortBy compare) m) (map cumsum m)",
            2,
            lambda m: np.sort(m) + m.cumsum(1),
        ),
        ("sum (map (sortBy compare) m)", 3, lambda m: np.sort(m).sum(0)),
        pytest.param("sum (map sort m)", 3, lambda m: np.sort(m).sum(0), marks=full),
        ("foldl' (-) 0 (map (sortBy compare) m)", 4, lambda m: -np.sort(m).sum(0)),
        ("map (\\r -> sum (map (+ 1) r)) m", 3, lambda m: (m + 1).sum(1)),
    ],
)
def test_a_law_holds_for_rows(text, law, expected):
    m = np.random.default_rng(0).random((300, 7))
    function = arrlang.function(f"\\m -> {text}")
    np.testing.assert_allclose(function(m), expected(m))
    report = function.report(m).to_dict()
    assert any(law in kernel["laws"] for kernel in report["kernels"])
    assert report["temp_bytes"] <= m[0].nbytes and report["scratch_bytes"] < m.nbytes / 10


@pytest.mark.parametrize("law", LAWS)
def test_the_checker_catches_a_fusion_pass_that_does_nothing(law, monkeypatch):
    monkeypatch.setattr(producer_consumer._Rules, "in_order", lambda self: [])
    monkeypatch.setattr(Scheduler, "_merge", lambda self, strictness: {})
    result = "[Int]" if law < 3 else "Int"
    with pytest.raises(arrlang.FusionError, match=f"law {law}") as caught:
        arrlang.compile(f"f :: [Int] -> {result}\nf xs = {LAWS[law][0]}")
    assert caught.value.code == "FusionFailed"
    assert str(caught.value).count("<string>:2:") == 2


def test_materialize_opts_out():
    function = arrlang.function("\\xs -> sum (materialize (map (* 2) xs))")
    report = function.report(XS).to_dict()
    assert function(XS) == 2 * XS.sum()
    assert (len(report["kernels"]), report["temp_bytes"]) == (2, XS.nbytes)
    assert ("materialized", "Explicit") in {(d["kind"], d["reason"]) for d in report["decisions"]}


@pytest.mark.parametrize(
    "body",
    [
        "fused (sum (sort xs))",
        "fused $ sum (materialize (map (+ 1) xs))",
        "(fused . sum . sort) xs",
        "fused (sum . sort) xs",
        "fused (sum (update 0 1 xs))",
        "sum (map (\\k -> fused (sum (sort (map (+ k) xs)))) xs)",
        "fused (let ys = map (`div` 7) xs in sum (zipWith (*) ys (reverse ys)))",
    ],
)
def test_fused_refuses_an_intermediate_array(body):
    with pytest.raises(arrlang.FusionError):
        arrlang.compile(f"f :: [Int] -> Int\nf xs = {body}")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("fused (sum (filter even (reverse xs)))", XS[1::2].sum()),
        ("let ys = sort xs in fused (sum ys)", XS.sum()),
        ("sum (fused (cumsum xs))", XS.cumsum().sum()),
        ("fused (sum (map (sum . sort) (chunksOf 10 xs)))", XS.sum()),
        ("let ys = map (* 2) xs in sum (fused (update 0 3 ys))", 2 * XS.sum() + 1),
    ],
)
def test_fused_allows_its_value_its_inputs_and_rows(body, expected):
    assert arrlang.compile(f"f :: [Int] -> Int\nf xs = {body}").f(XS) == expected
