"""Fusion changes no answer, repeats no costly work, and takes no more than linear room."""

import numpy as np
import pytest
from differential.executors import checked
from hazards.checks import LENGTHS, run

import arrlang
from arrlang.driver.function import Function
from arrlang.driver.origins import Definition
from arrlang.driver.request import Options

# Each consumer reads elements of `ys` other than the one that is being made.
WHOLE = {
    "map (\\y -> y - maximum ys) ys": lambda ys: ys - ys.max(),
    "(ys, zipWith (-) ys (reverse ys))": lambda ys: (ys, ys - ys[::-1]),
    "(ys, imap (\\i _ -> ys ! ((i + 1) `mod` length ys)) ys)": lambda ys: (ys, np.roll(ys, -1)),
    "let c = cumsum ys in map (subtract (last c)) c": lambda ys: ys.cumsum() - ys.sum(),
    "let k = filter odd ys in map (+ length k) k": lambda ys: ys[ys % 2 == 1] + (ys % 2).sum(),
    "let h = scatterWith (+) (replicate 99 0) ys ys in gather ys h": lambda ys: np.bincount(ys, ys)[
        ys
    ],
    "scatter ys (reverse (iota (length ys))) ys": lambda ys: ys[::-1],
    "(update 0 (-1) ys, ys)": lambda ys: (np.r_[-1, ys[1:]], ys),
    "iterateN 2 (\\a -> zipWith (+) a (roll 1 a)) ys": lambda ys: (
        ys + 2 * np.roll(ys, 1) + np.roll(ys, 2)
    ),
    "let m = outer ys [1, 2] in map (\\r -> r - sum m) m": lambda ys: np.outer(
        ys - ys.sum(), [1, 2]
    ),
}


@pytest.mark.parametrize("text", WHOLE)
def test_a_consumer_that_reads_all_of_its_producer_waits_for_it(text):
    for length in LENGTHS:
        xs = np.random.default_rng(length).integers(0, 99, length)
        got = run(f"let ys = map (\\x -> (x * x + 1) `mod` 97) xs in {text}", {"xs": xs})
        np.testing.assert_array_equal(got, WHOLE[text]((xs * xs + 1) % 97))


@pytest.mark.parametrize(
    "text",
    [
        "sum (gather js (reverse (zipWith (+) ys xs)))",
        "sum (gather js (if head xs < 0 then xs else roll 1 ys))",
        "sum (map (\\j -> map (map exp) (chunksOf 2 xs) ! j ! 1) js)",
        "foldl' (\\s j -> s + ys ! j) 0 js",
        "sum [y | _ <- js, y <- ys]",
        "sum (map (\\j -> if j >= 0 then sum ys else 0) js)",
        "sum (flatten (matmul (map (const [1, 1]) js) (chunksOf 40 ys)))",
        "sum (iterateN (length js) (zipWith (+) ys) xs)",
    ],
)
def test_costly_work_runs_once_however_often_it_is_read(text):
    function = arrlang.function(f"\\xs js -> let ys = map exp xs in {text}")
    xs, js = np.ones(80), np.arange(5000) % 40
    kernels = function.report(xs, js).to_dict()["kernels"]
    assert sum(kernel["op_counts"].get("expDouble", 0) for kernel in kernels) == len(xs)


@pytest.mark.parametrize(
    "step",
    [
        "a ++ a",
        "zipWith (+) (tail a) (init a)",
        "map sum (windows 2 a)",
        "a - mean a",
        "roll 1 a",
        "if head a > 0 then reverse a else a",
        "gather (map truncate a) a",
        "imap (\\i x -> if i > 0 then x + a ! (i - 1) else x) a",
        "map (\\x -> let q = 7 `div` truncate x in if x > 0 then x else fromIntegral (q * q)) a",
    ],
)
def test_twice_the_steps_make_about_twice_the_code(step):
    """Each step names its input twice, so inlining them all would double the code at each one."""

    def lines(steps):
        chain = " . ".join(["step"] * steps)
        return arrlang.function(f"let step a = {step} in {chain}").ir("tensor", [1.0]).count("\n")

    assert lines(12) < 3 * lines(6)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("reverse (if length m > 0 then init m else w)", (0, 3)),
        ("map (map exp . cumsum) (drop 1 m)", (0, 3)),
        ("map (sort . filter (> 0)) (drop 1 m)", (0, 0)),
        ("let rows = map (filter (> 0)) (drop 1 m) in rows ++ reverse rows", (0, 0)),
    ],
)
def test_the_inner_size_of_an_empty_result_does_not_depend_on_fusion(text, shape):
    definition = Definition(checked(f"f m w = {text}"), "f")
    for options in (
        Options(),
        Options(without=("producer-consumer-fusion", "horizontal-fusion", "law-checker")),
    ):
        assert Function(definition, options)(np.ones((1, 3)), np.ones((1, 2))).shape == shape
