"""The `:commands`."""

import re
from pathlib import Path

import numpy as np
import pytest

from arrlang.cli.repl.commands import COMMANDS, Session
from arrlang.cli.repl.plot import plot
from arrlang.lang.diagnostics import CompileError

STATS = """module Stats (total) where

-- The sum, scaled.
total :: Vector n Int -> Int
total xs = factor * sum xs

factor = 2
"""
BLANK = "\u2800"  # a character of Braille without dots


def test_type(piped):
    Path("stats.arr").write_text(STATS)
    assert piped(":t map not", ":type 1.5", ":t total", arguments=["repl", "stats.arr"]) == [
        "Loaded stats.arr: 2 definitions.",
        "map not :: [Bool] -> [Bool]",
        "1.5 :: Fractional a => a",
        "total :: Vector n Int -> Int",
    ]


def test_info(piped):
    Path("stats.arr").write_text(STATS)
    assert piped(":l stats", ":i total")[1:] == [
        "-- The sum, scaled.",
        "total :: Vector n Int -> Int",
        "-- Defined at stats.arr:5.",
    ]
    comment, signature, place = piped(":info eye")
    assert "identity matrix" in comment and signature.startswith("eye ::") and "stdlib" in place
    assert "infixl 6 +" in piped(":i (+)")
    assert "type Vector n a = [a]" in piped(":i Vector")
    assert "Float, Double" in piped(":i Floating")[1]
    assert piped("data P = P { x :: Int }", ":i P x") == [
        "data P = P { x :: Int }",
        "P :: Int -> P",
        "",
        "x :: P -> Int",
    ]


def test_browse(piped):
    lines = ["import NN", "type V = [Int]", "(a, b) = (True, False)", "p <.> q = p && q", ":browse"]
    assert piped(*lines) == [
        "type V = [Int]",
        "a :: Bool",
        "b :: Bool",
        "(<.>) :: Bool -> Bool -> Bool",
    ]
    assert any(line.startswith("softmax ::") for line in piped(":browse NN"))


def test_reload_sees_the_edit_and_keeps_the_data(tmp_path):
    path, session = tmp_path / "stats.arr", Session()
    path.write_text(STATS)
    for line in (f":load {path}", "xs <- [1, 2]", "typed = 1"):
        session.enter(line)
    path.write_text(STATS + "broken =")
    with pytest.raises(CompileError):
        session.enter(":reload")
    assert session.evaluate("total xs + factor + typed")[0] == 9
    path.write_text(STATS.replace("= 2", "= 10"))
    session.enter(":r")
    assert session.evaluate("total xs")[0] == 30 and "typed" not in session


def test_read_and_write(piped):
    np.save("my m.npy", np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3)))
    output = piped(":read m my m.npy", ':write "my m.npy" map sum m', ":write both.npz (it, m)")
    assert output[0] == "m :: [[Float]]  -- 2 x 3 elements"
    assert np.load("my m.npy").tolist() == [3, 12]
    with np.load("both.npz") as both:
        assert both["arr_1"].tolist() == [[0, 1, 2], [3, 4, 5]]


def test_explain_and_ir(piped):
    for expression in ("sum (map (* 2) xs)", "sum . map (* head xs)"):
        assert "1 kernel" in piped("xs <- iota 9", f":explain {expression}")[0]
    assert "reduce" in "".join(piped(":ir sum"))
    assert any(line.startswith("define") for line in piped("[1.5]", ":ir llvm sum it"))


def test_time(piped):
    value, times, kept = piped(":time sum [1 .. 100]", "it")
    assert value == kept == "5050"
    assert re.match(r"-- compiled in [\d.]+ \w+; ran in [\d.]+ \w+", times)


def test_a_plot_keeps_a_spike_and_skips_what_is_not_finite():
    values = np.zeros(1_000_000)
    values[[0, 500_000]] = np.nan, 7
    lines = plot(values, 80, 24, in_colour=False).splitlines()
    assert lines[1].split()[0] == "7" and max(map(len, lines)) < 80 and len(lines) < 24
    top = lines[2].split("| ")[1]
    assert set(top[:24] + top[26:]) == {BLANK} and top.strip(BLANK)


def test_plots_of_matrices_and_pairs(piped):
    *picture, caption = piped(":plot [[0, 1], [1, 1]]")
    assert (picture[0][0], picture[-1][-1]) == (BLANK, "\u28ff")
    assert caption == "2 x 2, from 0 (blank) to 1 (full)"
    assert piped(":plot zip [10, 20] [1, 2]")[-1].split()[1:3] == ["10", "12"]


def test_help_lists_every_command_and_quit_stops(piped):
    text = "\n".join(piped(":?", ":quit", "unread"))
    assert all(f":{command.name} " in text for command in COMMANDS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (":tpye 1", "did you mean `:type`"),
        (":", "`:help` lists them"),
        (":type", "write `:type EXPR`"),
        (":ir llvm", "write `:ir [STAGE] EXPR`"),
        (":info softmax", "import NN"),
        ("grad sin 1", "import Diff"),
        (":browse Absent", "the modules are"),
        (":reload", "no file is loaded"),
        (":load absent.arr", "cannot read absent.arr"),
        (":read m absent.npy", "cannot read absent.npy"),
        (":read m.npy m", "cannot be a variable's name"),
        (":write m.txt 1", "write `:write FILE.npy EXPR`"),
        (":time map", "this is a function"),
        (":plot 1", "takes a vector"),
        (":plot [nan]", "no finite number"),
        (":plot iota 0", "no finite number"),
        (":plot [1 :+ 2]", "magnitude"),
    ],
)
def test_mistakes_are_explained(piped, line, words):
    assert words in "\n".join(piped(line, status=1))


def test_derivatives(piped):
    lines = piped("xs = [1, 2.5]", "import Diff", "grad (sum . map (^ 2)) xs", "grad product it")
    assert lines == ["[2.0,5.0]", "[5.0,2.0]"]
    assert any(line.startswith("hessian ::") for line in piped(":browse Diff"))
