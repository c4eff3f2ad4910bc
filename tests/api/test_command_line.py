"""The `arr` command."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from arrlang.cli.main import main

PROGRAM = """
data Summary = Summary { file :: Double, extremes :: (Double, Double) }

main = print (sum (map (* 2) [1 .. 10]), 0.5)

scale :: Double -> [Double] -> [Double]
scale a xs = map (* a) xs

total xs = sum (map (^ 2) xs)

summary :: [Double] -> Summary
summary xs = Summary (sum xs) (head xs, last xs)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.arr").write_text(PROGRAM)
    np.save("xs.npy", np.arange(4.0))


def arr(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert "CompilerBug" not in result.output
    return (result.stderr if status else result.stdout).strip()


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("run p.arr", "(110,0.5)"),
        ("run p.arr -e scale 2 xs.npy", "[0.0,2.0,4.0,6.0]"),
        ("run p.arr -1.5e1 '[1 .. 3]' -e scale", "[-15.0,-30.0,-45.0]"),
        ("run p.arr -e total [1,2,0x3]", "14"),
        ("run p.arr -e summary xs.npy", "Summary {file = 6.0, extremes = (0.0,3.0)}"),
        ("eval 'sum (xs * ys)' xs=xs.npy ys=[1,1,1,-1]", "0.0"),
        ("eval '-1 + x' x=-2", "-3"),
        ("check p.arr", "p.arr: ok"),
    ],
)
def test_commands(line, output):
    assert arr(line) == output


@pytest.mark.parametrize(
    "literal",
    [
        "[0.1,5.0e-2,9999999.0,1.0e7,-1.25e-300,0.0,-0.0,nan,infinity,-infinity]",
        "([[1,2],[3,-4]],True)",
        "[(1,[0.5,1.5]),(2,[2.5,3.5])]",
        "[1.0 :+ (-2.5)]",
    ],
)
def test_results_print_as_they_are_written(literal):
    assert arr(f"eval '{literal}'") == literal


def test_narrow_floats_print_their_own_shortest_digits():
    assert arr("eval '(0.1 :: Float, 0.1 :: Half, 1.5 :: BFloat16)'") == "(0.1,0.1,1.5)"


def test_results_go_to_files():
    assert arr("run p.arr -e scale 2 xs.npy -o xs.npy") == ""
    assert np.load("xs.npy").tolist() == [0, 2, 4, 6]
    arr("run p.arr -e summary xs.npy -o out.npz")
    with np.load("out.npz") as archive:
        assert dict(archive) == {"file": 12, "extremes.arr_0": 0, "extremes.arr_1": 6}


@pytest.mark.parametrize("line", ["run p.arr -e summary []", "run p.arr"])
def test_a_failure_leaves_the_output_file_whole(line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    arr(f"{line} -o xs.npy", status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_check_warns_of_a_copy_in_a_loop():
    step = "let b = update i 0 a in if sum b > 5 then update 0 (maximum a) b else b"
    Path("c.arr").write_text(f"run :: [Int] -> [Int]\nrun xs = foldl' (\\a i -> {step}) xs xs\n")
    result = CliRunner().invoke(main, ["check", "c.arr"])
    assert (result.exit_code, result.stdout) == (0, "c.arr: ok\n")
    assert "warning[CopyInLoop]" in result.stderr and "`maximum` at line 2" in result.stderr


def test_explain():
    assert "map" in arr("explain p.arr -e total xs.npy")
    assert json.loads(arr("explain p.arr -e total xs.npy --json"))["temp_bytes"] == 0
    assert arr("explain p.arr -e total --dot").startswith("digraph")
    assert "define" in arr("explain p.arr -e total --ir llvm")
    assert "applied (threads)" in arr("explain p.arr -e total")
    assert "(threads)" not in arr("explain p.arr -e total --without threads")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check p.arr --no-fuse", "FusionFailed"),
        ("check absent.arr", "absent.arr"),
        ("run p.arr -e totl 1", "did you mean `total`"),
        ("run p.arr -e total", "takes 1 argument"),
        ("run p.arr -e total absent.npy", "absent.npy"),
        ("run p.arr -e total short.npy", "short.npy"),
        ("run p.arr -e total pickled.npy", "pickled"),
        ("run p.arr -e total '[1,'", "SyntaxError"),
        ("eval 1 -o absent/out.npy", "cannot write"),
        ("eval 'div 1 x' x=0", "zero"),
    ],
)
def test_errors_exit_with_1(line, words):
    Path("short.npy").write_bytes(Path("xs.npy").read_bytes()[:-5])
    np.save("pickled.npy", np.array([{}]), allow_pickle=True)
    assert words in arr(line, status=1)


@pytest.mark.parametrize(
    "line",
    ["run", "walk", "run p.arr -x", "eval x y", "eval 1 -o a.txt", "explain p.arr --json --dot"],
)
def test_wrong_usage_exits_with_2(line):
    assert "Usage" in arr(line, status=2)
