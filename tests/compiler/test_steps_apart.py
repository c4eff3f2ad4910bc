"""Loops that update one array from several threads, and what must hold for them to do so."""

import numpy as np

import arrlang
from arrlang.driver.machine_code import compilation_of
from arrlang.loop_ir.analysis.queries import every
from arrlang.loop_ir.nodes import DoWhile, Parallel

XS = np.random.default_rng(0).normal(size=40_000)


def has_tasks_that_repeat(expression):
    loops = compilation_of(arrlang.function(expression).prepare(XS).request).loops
    return any(every(DoWhile, parallel.task) for parallel in every(Parallel, loops.body))


def test_the_cells_of_a_sort_are_tasks():
    assert has_tasks_that_repeat("sort")


def test_steps_that_may_copy_stay_in_order(monkeypatch):
    monkeypatch.setenv("ARR_WITHOUT", "uniqueness")
    assert not has_tasks_that_repeat("sort")


FOLD = "foldl' (\\s i -> update i (s ! (i + 1)) s)"


def test_a_delayed_array_is_handed_from_fold_to_fold():
    function = arrlang.function(
        f"\\xs k -> let b = {FOLD} ({FOLD} (map exp xs) [0 .. k]) [1 .. k] in "
        "map (\\x -> if x > 0 then b ! k else x) xs"
    )
    text = function.ir("tensor", XS, 3)
    assert "delay" in text and "lend" not in text and "share" not in text


def test_a_choice_between_folds_is_not_made_for_each_element():
    function = arrlang.function(
        f"\\xs k -> map (+ 1) (if k > 0 then {FOLD} xs [0 .. k] else {FOLD} xs [k .. 9])"
    )
    assert "delay" not in function.ir("tensor", XS, 3)
