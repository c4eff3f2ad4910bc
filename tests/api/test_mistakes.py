"""Mistakes that NumPy users and Haskellers make, and the words that get them going again."""

import re

import numpy as np
import pytest

import arrlang
from arrlang.frontend.advice import phrase_book
from arrlang.frontend.api import check_expression, make_source
from arrlang.frontend.hints import Number

VALUES = {
    "x": np.array([3.0, -1.0, 4.0, 1.5]),
    "y": np.array([2.0, 7.0, 1.0, 8.0]),
    "m": np.arange(12.0).reshape(3, 4),
    "w": np.arange(8.0).reshape(4, 2),
    "t": np.arange(24.0).reshape(2, 3, 4),
    "k": np.array([2, 0, 2]),
    "n": 3,
}
x, m, k = VALUES["x"], VALUES["m"], VALUES["k"]


def evaluate(text):
    used = {name: value for name, value in VALUES.items() if re.search(rf"\b{name}\b", text)}
    return arrlang.evaluate(text, **used)


def hint_of(action, *arguments):
    with pytest.raises(arrlang.ArrError) as caught:
        action(*arguments)
    assert caught.value.code != "CompilerBug", str(caught.value)
    return caught.value.diagnostic.hint or ""


# An expression, and words of its hint.
EXPRESSIONS = {
    # The order of arguments, and parentheses
    "gather x k": "look swapped: write `gather k x`",
    "take x 2": "`take 2 x`",
    "map x sqrt": "`map sqrt x`",
    "update x 0 1.5": "`update 0 1.5 x`",
    "foldl x 0 (+)": "`foldl (+) 0 x`",
    "scatter k x y": "`scatter x k y`; other orders check too",
    "Stats.quantile x 0.5": "`Stats.quantile 0.5 x`",
    "reshape m [2, 6]": "`reshape [2, 6] m`",
    "replicate 0.5 3": "if the arguments are swapped, write `replicate 3 0.5`",
    "sqrt sum x": "`sqrt (sum x)`",
    "sum map abs x": "`sum (map abs x)`",
    "sum . map abs x": "`sum $ map abs x`",
    "dot(x, y)": "`dot x y`",
    "n mod 2": "``n `mod` 2``",
    "(n > 0) and (n < 5)": "`(n > 0) && (n < 5)`",
    "take n-1 x": "`f (n - 1) xs`",
    "map (-1) x": "`(subtract 1)`",
    "map ^2 x": "`map (* 2) xs`",
    # Ranks, and functions that are taken for each other
    "matmul m (head m)": "`matvec m (head m)`",
    "matmul x w": "`matvec (transpose w) x`",
    "matmul t w": "``map (`matmul` w) t``",
    "matvec m w": "`matmul m w`",
    "dot m x": "`matvec m x`",
    "max x": "`maximum x`",
    "min m + 1": "`minimum (flatten m)`",
    "maximum x y": "`zipWith max x y`",
    "maximum 0 x": "`map (max 0) x`",
    "x > 0": "`map (> 0) x`",
    "floor m": "`map (map floor) m`",
    "atan2 y x": "`zipWith atan2 y x`",
    "clamp 0 1 x": "`map (clamp (0, 1)) x`",
    "filter (> 0) m": "each row: `map (filter (> 0)) m`; to take all the elements",
    "sum (m, 1)": "`sumAxis 1 m`",
    "argmax m 1": "`map argmax m`",
    "m ! 0 ! 1 ! 2": "its rank is 2, not 3",
    "x ! k": "`gather k x`",
    "concat x y": "`x ++ y`",
    "x ^ 0.5": "`x ** 0.5`",
    "foldl (+) x": "`foldl1 (+) x`",
    "sum (x > 0)": "`length (filter (> 0) xs)`",
    "zeros (2, 3)": "`zeros [2, 3]`",
    "flip x": "`reverse x`",
    # Shapes
    "m / map sum m": r"`map (\row -> row / sum row) m`",
    "map mean m - m": r"`zipWith (\row v -> v - row) m vs`",
    "dot m w": "`matmul`",
    "matmul m m": "`transpose`",
    "x ! (-1)": "`last xs`",
    # Names
    "median x": "`Stats.median`",
    "Stats.mean x": "without a prefix",
    "nanmean x": "`mean (filter (not . isNaN) x)`",
    "cumprod x": "`scan (*) x`",
    "LinAlg.eig m": "symmetric",
    "np.sum(m)": "`sum (flatten m)`",
    "np.linalg.inv(m)": "`LinAlg.inv`",
    "F.relu x": "`NN.relu`",
    "tranpose m": "did you mean `transpose`?",
    "zip_with (+) x y": "did you mean `zipWith`?",
    "cumsun x": "did you mean `cumsum`?",
    # Python's notation
    "x.max() - x.min()": "no methods: write `maximum x`",
    "m.T": "`transpose m`",
    "m.shape[0]": "`shape m`",
    "x[0] + x[1]": "`x ! 0`",
    "x[-1]": "`last x`",
    "x[1:3]": "`slice 1 3 1 x`",
    "x[::-1]": "`reverse x`",
    "(sort x)[::-1]": "`reverse xs`",
    "m[:, 0]": "`map (! 0) m`",
    "x[x > 0]": "`filter",
    "sum(m, axis=0)": "`sumAxis 0 m`",
    "np.where(x > 0, x, y)": "`zipWith",
    "1 if n > 0 else 2": "`if condition then a else b`",
    "[a * 2 for a in x]": "x <- xs",
    ".5 * x": "`0.5`",
    "map (a -> a + 1) x": r"`\x -> x + 1`",
}


@pytest.mark.parametrize(("text", "words"), EXPRESSIONS.items())
def test_an_expression(text, words):
    assert words in hint_of(evaluate, text)


POINT = "data P = P { a, b :: Double }\n"
MODULES = {
    "f xs = median xs": "add `import Stats`",
    "f xs = medain xs": "`median`? It needs `import Stats`",
    "f xs = percentile xs 50": "(it needs `import Stats`)",
    "f X = sum X": "capital: for a variable or a function, write `x`",
    "Square x = x * x": "write `square`",
    "f :: [double] -> double\nf xs = sum xs": "starts with a capital: write `Double`",
    "f :: float -> float\nf x = 2 * x": "`Double` for Python's float",
    "data P = P { a :: int }": "write `Int`",
    "f :: List Double -> Int\nf = length": "`[Double]`",
    POINT + "f p = p.a + p.b": "write `a p`",
    POINT + "f :: P -> Double\nf p = sqrt p.b": "write `b p`",
    "f :: [Double] -> Double\nf xs = max xs": "`maximum xs`",
    "f :: [[Double]] -> Double\nf m = sum m": "`sum (flatten m)`",
    "f :: [Double] -> [Double]\nf xs = xs : head xs": "`xs ++ [head xs]`",
    "g :: Int -> [Int] -> Int\ng n = (! n)\nf :: [Int] -> Int\nf xs = g xs 0": "`g 0 xs`",
    "f :: (Int, Int) -> Int\nf p = p ! 0": "`fst`",
    "f :: [Int] -> Int\nf xs = elemIndex 3 xs + 1": "`fromMaybe`",
    "f :: Double -> Double\nf x = return (x + 1)": "needs no `return`",
    "def f(x):\n    return x + 1": "without `def`",
    "import numpy as np": "Python's modules",
    "from Stats import median": "`import Stats (median)`",
    "import Numeric.LinearAlgebra": "`import LinAlg`",
    "# a comment\nf x = x": "`--`",
    "f x = x + 1  # add one": "`--`",
    "f : Int -> Int\nf x = x": "two colons",
    "f x =\n  y = x + 1\n  y * 2": "`let y",
    "f x:xs = x": "`f (x : xs)",
    "f x | x > 0 = 1 | else = 2": "`otherwise`",
}


@pytest.mark.parametrize(("text", "words"), MODULES.items())
def test_a_module(text, words):
    assert words in hint_of(arrlang.compile, text)


# A module that compiles, the arguments of a call of its `f`, and words of the hint.
CALLS = [
    ("f :: [Double] -> Int -> Double\nf xs n = xs ! n", (2, x), "look swapped: it takes (xs, n)"),
    ("f xs ix = gather xs ix", (x, k), "then in `f`, write `gather ix xs`"),
    ("f = gather", (x, k), "in the order 2, 1"),
    ("f w b xs = matmul xs w + b", (x[:2], VALUES["w"], m), "it takes (w, b, xs)"),
    ("f :: [Double] -> Double\nf xs = sum xs", (m,), "rank is 2, not 1; to do this for each row"),
    ("f m v = matmul m v", (m, x), "in `f`, for a matrix times a vector, write `matvec m v`"),
    ("f xs = round xs", (x,), "`map round xs`"),
    ("f xs = max xs", (x,), "`maximum xs`"),
    ("f xs = xs[0]", (x,), "`xs ! 0`"),
    ("f xs = xs.length", (x,), "`length xs`"),
    ("f(a, b) = a + b", (1, 2), "one tuple"),
    ("f m b = m + b", (m, k), "`map fromIntegral`"),
    ("f xs = mean xs", (k,), "astype"),
]


@pytest.mark.parametrize(("text", "arguments", "words"), CALLS)
def test_a_call(text, arguments, words):
    assert words in hint_of(arrlang.compile(text).f, *arguments)


def test_a_function_of_one_expression():
    assert "in the order 2, 1" in hint_of(arrlang.function("gather"), x, k)


@pytest.mark.parametrize(
    "name", ["a", "y2", "axis", "selu", "conv3d", "sinh2", "rfft2", "cumsub", "mea", "Stats.skew"]
)
def test_a_name_that_only_looks_like_another_gets_no_guess(name):
    assert hint_of(evaluate, f"{name} y") == ""


@pytest.mark.parametrize(
    "text", ["2 ^ head x", "linspace 0 1 2.5", "replicate (n / 2) 0", "x : head x", "mean k"]
)
def test_a_swap_that_would_change_the_meaning_is_not_offered(text):
    assert "swapped" not in hint_of(evaluate, text)


def test_the_advice_on_rows_is_right():
    by_value, by_row = re.findall("`(.*?)`", hint_of(evaluate, "m / map sum m"))
    for result in evaluate(f"let vs = map sum m in ({by_value}, {by_row})"):
        np.testing.assert_allclose(result, m / m.sum(axis=1, keepdims=True))


def test_every_phrase_checks():
    ranks = {"x": 1, "y": 1, "m": 2, "w": 2, "t": 3}
    hints = {name: Number("float", rank) for name, rank in ranks.items()}
    hints |= {"ix": Number("int", 1), "n": Number("int")}
    tables = phrase_book._ADVICE, phrase_book._DIFFERENCES, phrase_book._FALSE_FRIENDS
    text = " ".join({advice for table in tables for advice in table.values()})
    phrases = {a or b for a, b in re.findall("``(.+?)``|`(.+?)`", text)}
    for phrase in phrases - {"=", "f x y = x + y", "else if", "--", ":help", ":quit"}:
        check_expression(make_source(phrase, "<phrase>"), hints)
    assert len(phrases) > 200


def test_phrases_give_numpys_numbers():
    y = VALUES["y"]
    wanted = {
        "arctan2": np.arctan2(y, x),
        "tile": np.tile(x, 3),
        "cumprod": np.cumprod(x),
        "rint": np.rint(x),
        "one_hot": np.eye(3)[k],
        "column_stack": np.column_stack([x, y]),
        "kron": np.kron(m, VALUES["w"]),
    }
    phrases = [phrase_book.translation(name).split("`")[1] for name in wanted]
    results = evaluate(f"let ix = k in ({', '.join(phrases)})")
    for result, expected in zip(results, wanted.values(), strict=True):
        np.testing.assert_allclose(result, expected)
