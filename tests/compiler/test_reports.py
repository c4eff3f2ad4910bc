"""What a report says, and the schedules that it shows."""

import json

import numpy as np
import pytest

import arrlang

X = np.random.default_rng(3).random(100_000)
STANDARDIZE = """
standardize :: Vector n Double -> Vector n Double
standardize xs = (xs - m) / sqrt v
  where
    m = mean xs
    v = mean (map (\\x -> (x - m) ^ 2) xs)
"""
BRANCHES = """
f :: Vector n Double -> Vector m Double -> (Double, Double, Double)
f xs ys = (spread c, spread a, spread b + sum (zipWith (*) b (reverse b)) + sum (tail b))
  where
    a = materialize (map exp xs)
    b = materialize (map sqrt ys)
    c = materialize (map log (tail xs))
    spread zs = sum (map (* maximum zs) zs)
"""


def test_a_report_is_plain_data_with_every_key():
    report = arrlang.compile(STANDARDIZE).standardize.report(X, measure=True).to_dict()
    assert json.loads(json.dumps(report)) == report
    _, variance, scale = report["kernels"]
    assert (variance["ops"], variance["laws"], variance["line"]) == (["map", "mean"], [3], 6)
    assert (variance["flops"], variance["bytes"]) == (3 * X.size, X.nbytes)
    assert variance["op_counts"] == {"add": X.size, "load": X.size, "mul": X.size, "sub": X.size}
    assert scale["needs"] == ["kernel1", "kernel2"]
    assert all(kernel["estimated_ns"] > 0 < kernel["measured_ns"] for kernel in report["kernels"])
    assert scale["outputs"] == [
        {
            "name": "result",
            "dtype": "float64",
            "shape": [X.size],
            "strides": [8],
            "alias": None,
            "layout": "RowMajor",
        }
    ]
    (result,) = report["allocations"]
    assert (result["region"], result["bytes"]) == ("General", X.nbytes)


def test_without_arguments_figures_are_formulas():
    report = arrlang.compile(STANDARDIZE).standardize.report().to_dict()
    assert [kernel["bytes"] for kernel in report["kernels"]] == ["8 * n", "8 * n", "16 * n"]


def test_sizes_that_depend_on_the_data_are_found():
    report = arrlang.function("sum . sort . filter (> 0.9)").report(X).to_dict()
    assert report["temp_bytes"] == X.nbytes + X[X > 0.9].nbytes
    assert {(a["region"], a["alignment"]) for a in report["allocations"]} == {("HotArena", 64)}


@pytest.mark.parametrize(
    ("array", "layout"),
    [
        (np.ones((4, 6)), "RowMajor"),
        (np.ones((4, 6)).T, "ColumnMajor"),
        (np.ones((4, 6))[:, ::2], "Strided"),
    ],
)
def test_layouts_are_named(array, layout):
    (kernel,) = arrlang.function("map sum").report(array).to_dict()["kernels"]
    assert kernel["inputs"][0]["layout"] == layout


@pytest.mark.parametrize(
    ("body", "kind", "reason"),
    [
        ("sum (map exp x)", "fused", "Law3"),
        ("(sum x, product x)", "fused", "SamePass"),
        ("sum (iterateN 3 (map exp . reverse) x)", "materialized", "ControlFlow"),
        ("sum (map (* sum x) x)", "blocked", "DataDependency"),
        ("(sum x, sum (init x))", "blocked", "ShapeMismatch"),
        ("(sum x, sum (map cbrt x))", "blocked", "SideEffects"),
    ],
)
def test_decisions_have_reasons_and_positions(body, kind, reason):
    source = f'foreign import ccall "cbrt" cbrt :: Double -> Double\nf x = {body}'
    decisions = arrlang.compile(source).f.report(X).to_dict()["decisions"]
    (decision,) = [d for d in decisions if (d["kind"], d["reason"]) == (kind, reason)]
    assert decision["line"] == 2
    assert source.splitlines()[1][decision["column"] - 1 :].startswith(decision["op"])


def test_each_policy_orders_the_same_kernels_its_own_way():
    stored, peaks, answers = {}, {}, set()
    for policy in "locality", "lexical", "parallelism":
        function = arrlang.compile(BRANCHES, schedule=policy).f
        report = function.report(X, X).to_dict()
        names = [kernel["name"] for kernel in report["kernels"]]
        for k, kernel in enumerate(report["kernels"]):
            assert set(kernel["needs"]) <= set(names[:k])
        made = [k for k in report["kernels"] if "materialize" in k["ops"]]
        stored[policy], peaks[policy] = [kernel["line"] for kernel in made], report["temp_bytes"]
        answers.add(function(X, X))
    assert (stored["locality"], stored["lexical"]) == ([7, 5, 6], [5, 6, 7])
    assert stored["parallelism"][0] == 6
    assert peaks["locality"] == X.nbytes < peaks["lexical"]
    assert len(answers) == 1


def test_the_text_marks_the_source():
    text = str(arrlang.compile(STANDARDIZE).standardize.report(X))
    assert text.startswith("standardize: 3 kernels, no intermediate array")
    assert " 6 |     v = mean (map" in text and " " * 14 + "^ fused (Law3) into `mean`" in text


def test_the_users_names_stay_text():
    report = arrlang.compile('xs <\\& ys = sum (map (+ 1) xs) + sum ys -- <b>"')["<\\&"].report(
        X, X
    )
    assert 'label="<\\\\&amp;: ' in report.to_dot()
    assert "<\\&" not in report._repr_html_() and "&lt;b&gt;" in report._repr_html_()


def test_kernels_inside_a_loop_that_is_split_into_chunks_are_timed():
    source = (
        "import Diff\nf w x = valueAndGrad (\\(w, x) -> head (sum (gather [1, 2] w * x))) (w, x)"
    )
    report = arrlang.compile(source).f.report(np.ones((5, 3)), np.ones((2, 3)), measure=True)
    assert sum(kernel["measured_ns"] for kernel in report.to_dict()["kernels"]) > 0


def test_a_lazy_kernels_time_is_not_also_that_of_the_first_to_need_it():
    function = arrlang.compile(
        "f xs ks = map (\\k -> if k > 5 then ys ! k + ys ! (k - 1) else 0) ks\n"
        "  where ys = scanl (\\s x -> sin (s + x)) 0 xs"
    ).f
    report = function.report(np.ones(200_000), np.arange(10), measure=True).to_dict()
    scan, lookups = (kernel["measured_ns"] for kernel in report["kernels"])
    assert lookups < scan
