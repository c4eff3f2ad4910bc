"""A list is computed only as far as it is needed."""

import numpy as np
import pytest
from compiler.counting import counts

import arrlang
from arrlang.backend.entry.process import peak_bytes

XS = np.arange(1_000_000)


@pytest.fixture(params=[1, 3])
def threads(request):
    arrlang.set_threads(request.param)
    yield
    arrlang.set_threads(None)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("head [k | k <- [1 .. 10 ^ 10], k * k > xs ! 50]", 8),
        ("take 3 (filter (> 90) xs)", [91, 92, 93]),
        ("null (filter (> 90) xs)", False),
        ("filter odd xs !! 7", 15),
        ("takeWhile (< 9) (map (round . exp . fromIntegral) xs)", [1, 3, 7]),
        ("take 3 (scanl (\\s x -> 3 * s + x) 1 xs)", [1, 3, 10]),
        ("take 3 (cumsum xs)", [0, 1, 3]),
        ("head (dropWhile (< 20) (scanl1 (+) xs))", 21),
        ("head (filter (> 5) xs ++ [-1])", 6),
        ("case filter (> 5) xs of { a : b : _ -> a * b; _ -> 0 }", 42),
        ("head [(a, b) | a <- xs, b <- take 9 xs, a * b == 12]", (2, 6)),
        ("(any (> 9) xs, all (< 9) xs, 9 `elem` xs)", (True, False, True)),
        ("(and [x < 9 | x <- xs], or (map (> 9) xs), xs == reverse xs)", (False, True, False)),
        ("foldr (\\x r -> if x == 4 then 1 else (x + 1) * r) 0 xs", 24),
    ],
)
def test_it_stops_when_the_answer_is_known(body, expected):
    function = arrlang.function(f"\\xs -> {body}")
    np.testing.assert_array_equal(function(XS), expected)
    assert counts(function, XS).iterations < 2000


@pytest.mark.parametrize(
    "test",
    [
        "100 `div` (k + 1 - x) == 100",
        "xs ! (if x > k then -1 else x) == k",
        "sum [1 `div` (k + 1 - x) | _ <- [0 .. x `mod` 2]] > 0",
        "any (\\d -> d `div` (k + 1 - x) == 1) [0, 1]",
        "until (== 0) (subtract 1) (if x > k then -1 else 3) == k - x",
        "head (sort [1 `div` (k + 1 - x), 5]) == 1",
    ],
)
@pytest.mark.usefixtures("threads")
def test_nothing_past_the_deciding_element_can_fail_or_run_for_ever(test):
    function = arrlang.function(f"\\k xs -> length (takeWhile (\\x -> not ({test})) xs)")
    for k in 0, 5, 300, 200_000:
        assert function(k, XS) == k


@pytest.mark.usefixtures("threads")
def test_an_error_before_the_deciding_element_is_reported():
    function = arrlang.function("\\k xs -> any (\\x -> x == k + 1 || 1 `div` (k - x) > 5) xs")
    for k in 0, 300, 200_000:
        with pytest.raises(arrlang.RunError, match="DivideByZero"):
            function(k, XS)


def test_a_search_runs_in_vectors_and_on_threads():
    text = arrlang.function("\\ys -> any (\\i -> ys ! i < 0)").ir("loop", XS, XS)
    assert "parallel" in text and "Int<" in text


@pytest.mark.parametrize(
    "body",
    [
        "map sum (take 1000 (iterate step x))",
        "map sum (drop 500 (take 1000 (iterate step x)))",
        "last (scanl (\\s k -> step s + k) x [1 .. 1000])",
        "scanl (\\s k -> step s + k) x [1 .. 1000] !! 900",
    ],
)
def test_a_trajectory_that_is_read_once_keeps_a_few_states(body):
    x = np.ones(10_000)
    arrlang.function(f"\\x -> let step s = 0.5 * (s + roll 1 s) in {body}")(x)
    assert peak_bytes() < 4 * x.nbytes
