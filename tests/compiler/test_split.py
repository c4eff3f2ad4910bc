"""Loops with an operator run in chunks on threads, with the same bits on any number of them."""

import numpy as np
import pytest
from monoids import CASES
from sampling import sampled

import arrlang


@pytest.mark.parametrize("name", sampled(CASES, 2))
def test_it_is_right_and_runs_on_threads(name, threads):
    case = CASES[name]
    function = case.function()
    for length in 0, 1, 2, 37, 8193, 70_001:
        arguments = case.arguments(length)
        case.check(function(*arguments), arguments)
    bits = set()
    for count in 1, 2, 5:
        threads(count)
        found = function(*arguments)
        bits.add(
            b"".join(
                np.asarray(x).tobytes() for x in (found if isinstance(found, tuple) else [found])
            )
        )
    assert len(bits) == 1
    report = function.report(*arguments).to_dict()
    assert ("applied", "split") in [(r["kind"], r["pass"]) for r in report["remarks"]]
    assert any(kernel["parallel"] for kernel in report["kernels"])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("cumsum (cumsum xs)", "the results of another scan"),
        ("cumsum (map exp xs)", "computed twice"),
        ("scanl (\\s x -> s / 2 + x) 0 xs", "the state of the one before"),
        ("filter (> 1) (cumsum xs)", "collects elements"),
    ],
)
def test_the_report_says_why_a_loop_is_not_split(text, why):
    function = arrlang.function(f"\\xs -> {text}")
    assert why in str(function.report(np.ones(9)))


def test_small_matrices_must_have_the_shape_that_the_operator_gives():
    text = "map (sum . flatten) ({} (\\a b -> [[a!0!0 * b!0!0]]) ms)"
    assert arrlang.evaluate(text.format("scan"), ms=np.full((3, 1, 1), 2)).tolist() == [2, 4, 8]
    with pytest.raises(arrlang.RunError, match=r"(?s)ShapeMismatch.*scanl1"):
        arrlang.evaluate(text.format("scan"), ms=np.full((3, 2, 2), 2))
    assert arrlang.evaluate(text.format("scanl1"), ms=np.full((3, 2, 2), 2)).tolist() == [8, 4, 8]


def test_a_bin_and_its_value_must_have_one_shape():
    with pytest.raises(arrlang.RunError, match="ShapeMismatch"):
        arrlang.evaluate("scatterWith (+) m [0] n", m=np.ones((2, 3)), n=np.ones((1, 4)))


def test_a_scatter_inside_a_scatter_leaves_the_outer_array_alone():
    text = "foldl' (\\h k -> update k (sum (scatterWith (+) h [0] [100]) + h ! 1) h) xs [1, 2]"
    assert arrlang.evaluate(text, xs=[1, 2, 3]).tolist() == [1, 108, 320]
