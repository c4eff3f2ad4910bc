"""Traces, messages with values, the calls that led to an error, NaN checks and profiles."""

import json
import pickle
import threading

import numpy as np
import pytest
from click.testing import CliRunner

import arrlang
from arrlang.cli.main import main
from arrlang.lang.numbers import show_float


def failure(function, *arguments):
    with pytest.raises(arrlang.RunError) as caught:
        function(*arguments)
    return caught.value.diagnostic


def lines(diagnostic):
    return [diagnostic.span.line, *(span.line for span, _ in diagnostic.related)]


@pytest.fixture(scope="module")
def traced():
    return arrlang.compile("""import Debug.Trace
data P = P { x :: Int, y :: Maybe Int } deriving Show
data S = A | B Int P deriving Show
squares :: [Int] -> Int
squares xs = sum (map (\\x -> traceShowId (x * x)) xs) + if null xs then trace "unused" 0 else 0
steps :: Int -> Int
steps n = foldl' (\\s i -> traceShow (B (-s) (P i (Just (-i)))) (s + i)) 1 [1 .. n]
checked :: Int -> Int
checked n = assert (n > 0) (trace "\u00e9 \u2603 \U0001f600" n)
""")


def test_a_trace_prints_each_element_once_and_in_order(traced, capfd):
    xs = np.arange(30_000)
    assert traced.squares(xs) == xs @ xs
    assert capfd.readouterr() == ("", "".join(f"{x * x}\n" for x in xs))


def test_the_lines_of_threads_do_not_mix(traced, capfd):
    threads = [threading.Thread(target=traced.squares, args=([111] * 2000,)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert capfd.readouterr().err == "12321\n" * 6000


def test_a_trace_shows_data_as_deriving_does(traced, capfd):
    assert traced.steps(2) == 4
    assert capfd.readouterr().err.splitlines() == [
        "B (-1) (P {x = 1, y = Just (-1)})",
        "B (-2) (P {x = 2, y = Just (-2)})",
    ]


def test_assert(traced, capfd):
    assert traced.checked(1) == 1
    assert capfd.readouterr().err == "\u00e9 \u2603 \U0001f600\n"
    assert failure(traced.checked, 0).code == "AssertionFailed"


def test_a_trace_under_a_gradient(capfd):
    module = arrlang.compile("""import Debug.Trace
import Diff
main :: Double -> Double
main = grad (\\x -> trace "here" (x * x) * x)""")
    assert module.main(2.0) == 12
    assert capfd.readouterr().err == "here\n"


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_show_gives_the_shortest_digits(dtype):
    bits = np.random.default_rng(0).bytes(4000)
    limits = np.finfo(dtype)
    edges = [0, -0.0, 0.1, 0.05, 1, 9999999, 1e7, 123.25, np.inf, -np.inf, np.nan, 2.0**-100]
    edges += [limits.max, limits.tiny, limits.smallest_subnormal]
    xs = np.concatenate([np.array(edges, dtype), np.frombuffer(bits, dtype)])
    texts = arrlang.evaluate("unwords (map show xs)", xs=xs).split()
    assert texts[: len(edges)] == [*map(show_float, xs[: len(edges)])]
    np.testing.assert_array_equal([*map(dtype, texts)], xs)
    # GHC never takes the very end of a float's interval, so a whole number may need more digits.
    pairs = zip(xs, texts, strict=True)
    assert all(len(text) == len(show_float(x)) for x, text in pairs if not 1e7 < abs(x) < 1e24)


def test_a_message_with_numbers_keeps_its_loop_in_vectors():
    module = arrlang.compile("""
root :: Word -> Float -> Float
root k x = if x < 0 then error ("no root of " ++ show x ++ " in " ++ show (k, -1)) else sqrt x
main k xs = map (root k) xs""")
    arguments = 2**64 - 1, np.array([1, -0.1, -2], np.float32)
    assert failure(module.main, *arguments).message == f"no root of -0.1 in ({2**64 - 1},-1)"
    (kernel,) = module.main.report(*arguments).to_dict()["kernels"]
    assert kernel["vector_width"] > 1


def test_any_string_can_be_a_message():
    module = arrlang.compile("""
refuse why = error $ "Main: " ++ why
main :: [Int] -> Int
main xs = if length xs < 3 then refuse (unwords ["too few in", show xs]) else sum xs""")
    assert module.main([1, 2, 3]) == 6
    assert failure(module.main, [1, -2]).message == "Main: too few in [1,-2]"


SHARED = """get xs i = xs ! i
near xs k = get xs k
far xs k = map (get xs) [k, 2 * k]
main :: [Int] -> Int -> Int
main xs k = near xs k
  + sum (far xs (k + 1))
"""


@pytest.mark.parametrize("above", ["", "-- from the cache, with every line moved\n"])
def test_an_error_lists_the_calls_that_led_to_it(above):
    function, shift = arrlang.compile(above + SHARED).main, above.count("\n")
    assert lines(failure(function, [1, 2, 3], 3)) == [k + shift for k in (1, 2, 5)]
    assert lines(failure(function, [1, 2, 3], 1)) == [k + shift for k in (1, 3, 6)]


def test_each_call_of_error_has_its_own_callers():
    module = arrlang.compile("""positive x = if x > 0 then x else error "not positive"
main :: Int -> Int -> Int
main a b = positive a
  + positive b""")
    assert lines(failure(module.main, 0, 1)) == [1, 3]
    assert lines(failure(module.main, 1, 0)) == [1, 4]


def test_the_calls_of_a_function_that_is_compiled_once():
    levels = [f"f{k} xs i = f{k - 1} xs (f{k - 1} xs i)" for k in range(1, 11)]
    uses = ["main :: [Int] -> Int -> Int -> Int", "main xs i j = f10 xs i", "  + f10 xs j"]
    function = arrlang.compile("\n".join(["f0 xs i = xs ! i", *levels, *uses])).main
    assert "call" in function.ir("core")
    assert lines(failure(function, [0], 5, 0))[-1] == 13
    assert lines(failure(function, [0], 0, 5))[-1] == 14


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum (1 / xs)", "`/` makes Infinity from 1.0 and 0.0"),
        ("map (\\x -> x + log (x - 3)) xs", "`log` makes NaN from -2.0"),
        ("(xs, xs) * infinity", "`*` makes NaN from 0.0 and Infinity"),
        ("mean (filter (> 5) xs)", "`mean` makes NaN"),
        (
            "foldl' (\\s x -> s * s * 1e200) 1e100 xs + head xs",
            "`*` makes Infinity from 1.0e200 and 1.0e200",
        ),
        ("Diff.grad (sum . sqrt) xs", "the derivative of `sqrt` makes Infinity from 0.0"),
    ],
)
def test_check_nan_stops_where_one_is_made(text, message):
    found = failure(arrlang.function(f"\\xs -> {text}", check_nan=True), np.array([1.0, 0.0]))
    assert (found.code, found.message) == ("NotFinite", message)
    assert found.span.text == message.split("`")[1]


def test_check_nan_lets_pass_what_was_there_and_what_the_library_mends():
    function = arrlang.function(
        "\\xs ys -> (2 * xs, sum xs, norm ys, NN.sigmoid (-ys))", check_nan=True
    )
    doubled, total, norm, small = function([np.nan, np.inf], [3e200, 4e200])
    np.testing.assert_equal([*doubled, total, *small], [np.nan, np.inf, np.nan, 0, 0])
    assert norm == pytest.approx(5e200)


def test_check_nan_in_a_pickle_and_from_the_shell():
    function = pickle.loads(pickle.dumps(arrlang.function("log", check_nan=True)))
    assert failure(function, 0.0).code == "NotFinite"
    assert arrlang.function("log")(0.0) == -np.inf
    result = CliRunner().invoke(main, ["eval", "--check-nan", "log x", "x=0.0"])
    assert result.exit_code == 1 and "`log` makes -Infinity from 0.0" in result.stderr


LOOP = """heavy :: [Double] -> Double
heavy xs = sum (map (\\x -> sum (map (\\y -> sin (x * y)) xs)) xs)
main :: Int -> Double
main n = sum (foldl' step (linspace 0 1 300) [1 .. n])
  where step xs _ = xs + 1e-9 * heavy xs
"""


def test_a_profile_finds_the_line_inside_a_loop(tmp_path):
    """The line has all but a thousandth of the work, so no load on the machine can hide it."""
    (tmp_path / "Loop.arr").write_text(LOOP)
    result = CliRunner().invoke(main, ["profile", str(tmp_path / "Loop.arr"), "20", "--json"])
    found = {line["line"]: line for line in json.loads(result.stdout)["lines"]}
    assert max(found.values(), key=lambda line: line["own_ns"])["line"] == 2
    assert found[5]["total_ns"] >= found[2]["own_ns"]


def test_a_profile_shows_source_as_text():
    profile = arrlang.function("\\xs -> sum (filter (<1) (sin xs))").profile(np.ones(100_000))
    assert "1 | \\xs -> sum" in repr(profile)
    assert "(&lt;1)" in profile._repr_html_()
