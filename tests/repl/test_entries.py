"""Definitions, expressions and kept values, through a pipe."""

import gc
import weakref

import numpy as np
import pytest

from arrlang.cli.repl import entries
from arrlang.cli.repl.commands import Session
from arrlang.driver.machine_code import compilation_of


def test_definitions_and_expressions(piped):
    lines = [
        "x = 3",
        "let y = 4",
        "-- a comment",
        "",
        "x + y",
        "let z = 2 in it * z",
        "x :: Double",
    ]
    assert piped(*lines) == ["7", "14", "3.0"]


def test_a_name_defined_again_leaves_its_users_alone(piped):
    assert piped("k = 1", "f x = x + k", "k = 10", "(f 0, k)") == ["(1,10)"]


def test_it_is_kept_and_not_recomputed(piped):
    random = 'foreign import ccall "drand48" random :: Double'
    first, second, captured = piped(random, "random", "old = it", "it", "old - it")
    assert first == second and captured == "0.0"


def test_definitions_hold_the_values_that_they_saw(piped):
    lines = ["xs <- [1, 2, 3]", "10", "go n a = if n == 0 then a + it else go (n - 1) (a + sum xs)"]
    assert piped(*lines, "xs <- [0]", "True", "go 2 (length xs)") == ["10", "True", "23"]


def test_records_and_arrays_of_tuples_are_kept(piped):
    lines = [
        "data P = P { n :: Int8, v :: [Float] }",
        "[P 1 [2], P 3 [4]]",
        "zip (map n it) [1 ..]",
    ]
    assert piped(*lines, "last it")[1:] == ["[(1,1),(3,2)]", "(3,2)"]


def test_a_value_that_nothing_can_reach_is_freed():
    session = Session()
    watcher = weakref.ref(session.evaluate("iota 5")[0])
    session.enter("sum it")
    gc.collect()
    assert watcher() is None


def test_a_line_is_compiled_again_only_if_its_meaning_changes(piped, monkeypatch):
    requests = []
    monkeypatch.setattr(
        "arrlang.driver.machine_code.compilation_of",
        lambda request: requests.append(request) or compilation_of(request),
    )
    lines = ["step = 41", "0", "it + step", "it + step", "step = 1", "it + step"]
    assert piped(*lines) == ["0", "41", "82", "83"] and len(requests) == 3


@pytest.mark.parametrize(
    "lines",
    [
        ["f :: Int -> Int", "f 0 = 1", "f n", "  | n < 0 = 0", "  | otherwise = 2 * n"],
        ["f n = m", "  where", "    -- twice", "    m = 2 * n"],
        [":{", "f n = g n", "", "g n = 2 * n", ":}"],
        ["let g = 2", "    f n = g * n"],
        ["k <- sum [1,", "1", "]", "f n = k * n"],
        ["(<+>) :: Int -> Int -> Int", "0 <+> b = b", "a <+> b = a + b", "f n = n <+> (0 <+> n)"],
        ["\ufefff n =\r", "\t2 * n\r"],
    ],
)
def test_an_entry_may_span_lines(piped, lines):
    assert piped(*lines, "f 21") == ["42"]


def test_a_question_is_answered_before_the_next_line_is_read():
    lines = iter(["f x = x", "sum [1,", " 2]", "unread"])
    found = entries.split(lines, {"sum"})
    assert [next(found), next(found), next(lines)] == ["f x = x", "sum [1,\n 2]", "unread"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("1 +", "SyntaxError"),
        ('"open', "SyntaxError"),
        ("x = True + 1", "TypeMismatch"),
        ("y :: Int", "UnknownName"),
        ("head []", "EmptyArray"),
        ("x <- map", "TypeMismatch"),
        ("data Tree = Leaf | Node Tree Tree", "Unsupported"),
        ("import Absent", "ImportError"),
    ],
)
def test_an_error_loses_nothing(piped, line, code):
    output = piped("x = 1", "2", line, "x + it", status=1)
    assert f"error[{code}]" in output[1] and output[-1] == "3"


def test_a_function_shows_its_type(piped):
    assert piped("map not") == ["map not :: [Bool] -> [Bool]"]


def test_long_arrays_are_elided(piped):
    assert piped("iota 1000", "length it", "reshape [2, 500] (iota 1000)") == [
        "[0,1,2,3,4,...,995,996,997,998,999]  -- 1000 elements",
        "1000",
        "[[0,1,2,...,497,498,499],",
        " [500,501,502,...,997,998,999]]  -- 2 x 500 elements",
    ]
    assert piped(":print iota 1000") == [str(np.arange(1000).tolist()).replace(" ", "")]


@pytest.mark.parametrize(
    "lines",
    [
        ["ys = ys + 1"],
        ["let ys = map (* 2) ys"],
        ["(ys, n) = (reverse ys, 1)"],
        [":{", "ys = f 1", "f k = map (* k) ys", ":}"],
        ["ys = sumAxis 3 [[1]]"],
        ["it = it + 1"],
        ["f = f . f"],
    ],
)
def test_what_could_never_run_replaces_nothing(piped, lines):
    output = piped("ys <- [1, 2]", "f x = x + 1", "3", *lines, "(ys, f it)", status=1)
    assert "error[" in output[1] and output[-1] == "([1,2],4)"


def test_a_kept_value_is_replaced_only_on_purpose(piped):
    lines = ["relu <- [1, 2]", "import NN", "relu <- relu + 1", "relu", "relu = 0", "relu"]
    assert piped(*lines) == ["[2,3]", "0"]
