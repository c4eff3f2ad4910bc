"""Switching passes off, and the remarks that they leave."""

import numpy as np
import pytest

import arrlang

XS = np.arange(100_000.0)


def remarks(source, *arguments):
    found = arrlang.function(source).report(*arguments).to_dict()["remarks"]
    return {(remark["kind"], remark["pass"], remark["op"]): remark["detail"] for remark in found}


def test_a_pass_that_is_off_leaves_no_remark_and_the_same_answer(monkeypatch):
    assert ("applied", "vectorisation", "sum") in remarks("sum", XS)
    monkeypatch.setenv("ARR_WITHOUT", "vectorisation, threads")
    assert [*remarks("sum", XS)] == [("applied", "pairwise-reduction", "sum")]
    assert arrlang.function("sum")(XS) == XS.sum()


def test_a_missed_remark_gives_the_reason():
    assert ("applied", "split", "scan") in remarks("scan max", XS)
    assert "state of the one before" in remarks("scanl1 (-)", XS)["missed", "split", "scanl1"]


def test_an_unknown_pass_is_an_error_that_lists_the_passes(monkeypatch):
    monkeypatch.setenv("ARR_WITHOUT", "vectorization")
    with pytest.raises(arrlang.ArrError, match=r"'vectorization'.*vectorisation"):
        arrlang.function("sum")(XS)


def test_a_reduction_of_a_column_major_array_needs_the_pass_for_memory_order(monkeypatch):
    source, matrix = "sum . flatten", XS.reshape(100, -1).T
    assert "quot" not in arrlang.function(source).ir("tensor", matrix)
    monkeypatch.setenv("ARR_WITHOUT", "memory-order")
    assert "quot" in arrlang.function(source).ir("tensor", matrix)


def test_a_version_that_is_left_out_changes_no_plan_of_the_one_beside_it(monkeypatch):
    """Sums in vectors and sums in order round differently, so the bits show which ran."""
    source = "zipWith (\\q k -> matmul (map (\\r -> exp (r - maximum r)) (matmul q k)) k)"
    q, k = np.random.default_rng(0).random((2, 2, 40, 40))
    selected = arrlang.function(source)(q, k)
    monkeypatch.setenv("ARR_WITHOUT", "version-selection")
    np.testing.assert_array_equal(selected, arrlang.function(source)(q, k))
