"""A gradient through each kind of read and of loop, against finite differences."""

import numpy as np
import pytest
from sampling import sampled

import arrlang

PROGRAMS = {
    "update under a branch": (
        "product (foldl' (\\a i -> if a ! i > 0 then update (i - 1) (a ! i * a ! (i - 1)) a else "
        "a) xs [1 .. length xs - 1])"
    ),
    "while inside a map": ("sum (map (\\x -> until (> 9) (\\y -> y * (1.2 + x * x)) 1) xs)"),
    "ragged state": (
        "sum (iterateN 3 (\\v -> filter (> -0.3) (zipWith (*) (init v) (tail v) ++ [1, 2])) xs)"
    ),
    "triangle": ("sum [xs ! i * xs ! j ^ 2 | i <- iota (length xs), j <- [0 .. i]]"),
    "wrapped index": ("sum (imap (\\i x -> x * xs ! ((i + 3) `mod` length xs) ^ 2) xs)"),
    "clamped index": ("sum (imap (\\i x -> sin (x * xs ! max 0 (i - 2))) xs)"),
    "gathers in two loops": ("sum [xs ! (i * j `mod` 7) ^ 3 | i <- [1 .. 4], j <- [1 .. i]]"),
    "strided slice": ("product (slice 1 11 3 xs) + sum (slice 10 0 (-2) (xs * xs))"),
    "histogram of rows": (
        "norm (flatten (scatterWith (+) (replicate 2 [0, 1, 2]) [0, 1, 0, 0] (chunksOf 3 xs) ^ 2))"
    ),
    "recurrences in a map": (
        "sum [foldl' (\\s c -> tanh (s * t + c)) 0 xs | t <- linspace 0 1 70]"
    ),
    "scan with outputs": ("dot (map sin (scanl (\\s x -> s * x + 1) 1 xs)) (1 : xs)"),
    "search": (
        "head (dropWhile (< 0.5) (map (^ 2) xs)) * sum (takeWhile (< 5) (scanl (+) 0 (abs xs)))"
    ),
    "payloads in an array": "sum (map area (reverse (materialize (map shapeOf xs))))",
    "payloads that are filtered and sorted": (
        "foldl' (\\s c -> sin s + area c) 0 (sort (filter (/= Dot) (map shapeOf xs)))"
    ),
    "a sum type as a loop's state": (
        "area (foldl' (\\s x -> shapeOf (sin (3 * x + area s) / 2 + 0.5)) Dot xs)"
    ),
    "an unused payload without a slope": (
        "sum [maybe x (* x) (if x > 0 then Just (sqrt x) else Nothing) | x <- xs]"
    ),
    "a reduction of Maybe": (
        "maybe 0 getProduct (foldMap (\\x -> if x > 0 then Just (Product (x + 1)) else Nothing) xs)"
    ),
    "an instance of Num": (
        "let Dual a b = product [Dual x (x * x) + 1 | x <- xs] + sum [Dual x 1 ^ 3 | x <- xs] "
        "in a * b"
    ),
}
_TYPES = """
data Shape = Dot | Disc Double | Oblong Double Double deriving (Eq, Ord)
shapeOf x = if x < -0.5 then Dot else if x < 0.3 then Disc (x + 1) else Oblong x (exp x)
area s = case s of { Dot -> 1; Disc r -> pi * r * r; Oblong w h -> w * h }
data Dual = Dual Double Double
instance Num Dual where
  Dual a b + Dual c d = Dual (a + c) (b + d)
  Dual a b * Dual c d = Dual (a * c) (a * d + b * c)
  fromInteger n = Dual (fromInteger n) 0
"""


@pytest.mark.parametrize("kind", sampled(PROGRAMS, 2))
def test_the_gradient_is_the_slope_along_each_axis(kind):
    module = arrlang.compile(
        f"import Diff{_TYPES}f :: [Double] -> Double\nf xs = {PROGRAMS[kind]}\ng xs = grad f xs"
    )
    xs = np.random.default_rng(0).uniform(-1, 1, 12)
    slopes = [(module.f(xs + step) - module.f(xs - step)) / 2e-6 for step in np.eye(12) * 1e-6]
    np.testing.assert_allclose(module.g(xs), slopes, rtol=1e-5, atol=1e-6)


def test_two_derivatives_may_convert_the_same_number_to_half():
    module = arrlang.compile("""
        import Diff
        h :: [Half] -> Int -> ([Int], ([Half], Half)) -> ([Half], [Half])
        h like k (steps, x) = mapAccumL (\\_ _ -> x) (map (\\_ -> fromIntegral k) like) steps
        f like k x dy = (jvp (h like k) x x, vjp (h like k) x dy)
    """)
    ones = np.ones(2, np.float16)
    (forwards, _), (backwards, _) = module.f(ones, 3, ([], (ones, 1)), (ones, ones[:0]))
    assert forwards[0].tolist() == backwards[0].tolist() == [3, 3]


@pytest.mark.parametrize("rows", [50, 50_000])
def test_slopes_of_several_shapes_are_added_over_the_same_rows(rows):
    terms = "sum (cumsum (r * v)) * sum (cumsum (take 2 r * u)) * k"
    f = arrlang.compile(f"import Diff\nf m = grad (\\(v, u, k) -> sum [{terms} | r <- m])").f
    m = np.random.default_rng(0).random((rows, 5))
    long, short = m * np.arange(5, 0, -1), m[:, :2] * [2, 1]
    a, b = long.sum(axis=1), short.sum(axis=1)
    for got, want in zip(
        f(m, (np.ones(5), np.ones(2), 1.0)), (b @ long, a @ short, a @ b), strict=True
    ):
        np.testing.assert_allclose(got, want, strict=True)
