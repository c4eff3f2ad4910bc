"""Maps whose rows update arrays in place, and choices between methods that sizes make."""

import numpy as np
from sampling import full

import arrlang
from arrlang.driver import machine_code

RNG = np.random.default_rng(0)
SWEEPS = """
sweep k xs = foldl' (\\ys i -> update i (ys ! i + k * ys ! (i - 1)) ys) xs [1 .. length xs - 1]
twice k xs = foldl' (\\ys _ -> sweep k ys) (materialize xs) (iota 2)
"""


def twice(k, rows):
    rows = rows.copy()
    for i in [*range(1, rows.shape[1])] * 2:
        rows[:, i] += k * rows[:, i - 1]
    return rows


def details(function, *arguments):
    return " ".join(r["detail"] for r in function.report(*arguments).to_dict()["remarks"])


@full
def test_rows_that_take_one_of_two_methods_run_in_lanes():
    source = "f = map (\\xs -> if length xs <= 8 then twice 0.5 xs else sort xs)"
    f, rows = arrlang.compile(SWEEPS + source).f, RNG.normal(size=(37, 7))
    np.testing.assert_array_equal(f(rows), twice(0.5, rows))
    found = details(f, rows)
    assert "a version for each method" in found and "so lanes may have them" in found


def test_the_results_of_one_method_share_a_branch():
    source = """
both k xs = let ys = twice k xs in (sum ys `seq` map (+ 1) ys, map (* 2) ys)
f xs = let (a, b) = if length xs <= 8 then both 0.5 xs else both 0.25 xs in (a, abs b)
"""
    f, xs = arrlang.compile(SWEEPS + source).f, RNG.normal(size=7)
    assert "delay" not in f.ir("tensor", xs)


def test_a_product_that_is_subtracted_in_place_runs_in_registers():
    f = arrlang.compile("import LinAlg\nf = solveLower").f
    assert "6 of its rows run side by side in registers" in details(f, np.eye(99), np.eye(99))


def test_a_branch_on_a_size_bounds_the_loops_in_it():
    bounded = arrlang.function("\\xs -> if length xs <= 8 then foldl' (-) 0 xs else 0")
    unbounded = arrlang.function("\\xs -> if length xs > 8 then foldl' (-) 0 xs else 0")
    assert "safepoint" not in bounded.ir("loop", np.ones(3))
    assert "safepoint" in unbounded.ir("loop", np.ones(3))


def test_the_version_that_a_first_call_keeps_runs_in_vectors(monkeypatch):
    modules, compilation_of = [], machine_code.compilation_of

    def recorded(request):
        modules.append(compilation_of(request))
        return modules[-1]

    monkeypatch.setattr(machine_code, "compilation_of", recorded)
    source = "f m = if length m > 8 then map (twice 0.5 . sort . twice 3) m else map (twice 0.25) m"
    f = arrlang.compile(SWEEPS + source).f
    rows = RNG.normal(size=(8, 7))
    np.testing.assert_array_equal(f(rows), twice(0.25, rows))
    assert "OtherVersion" in str(modules[-1].interface.failures) and "x double>" in modules[-1].llvm
