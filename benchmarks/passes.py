"""What each pass buys: a program's time without it, over its time with it."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import arrlang

ROUNDS = 9
STENCIL = r"imap (\i x -> if i == 0 || i == length u - 1 then x else u ! (i - 1) + u ! (i + 1)) u"
LADDER = " ".join(f"if k < {i} then 100 `div` (k - {i}) else" for i in range(1, 150))


def reals(*shape: int, dtype: str = "float64") -> Any:
    return np.random.default_rng(0).random(shape).astype(dtype)


def floats(*shape: int) -> Any:
    return reals(*shape, dtype="float32")


def octets(count: int) -> Any:
    return (reals(count) * 256).astype("uint8")


# A pass, a program for it, and what makes the arguments.
ROWS: list[tuple[str, str, Callable[[], Sequence[Any]]]] = [
    ("producer-consumer-fusion", "sum . reverse . map (* 2)", lambda: [reals(2_000_000)]),
    (
        "horizontal-fusion",
        r"\xs -> (sum xs, sum (xs * xs), maximum xs)",
        lambda: [reals(8_000_000)],
    ),
    ("row-interchange", "sum", lambda: [reals(100_000, 8)]),
    ("memory-order", "sum . flatten", lambda: [reals(1000, 1000).T]),
    (
        "split",
        "scatterWith (+)",
        lambda: [reals(99), (reals(2_000_000) * 99).astype(int), reals(2_000_000)],
    ),
    ("rare-reductions", "norm", lambda: [reals(50_000)]),
    (
        "loop-invariant-code-motion",
        r"\xs m -> let s = sum xs in (map (map (* s)) m, if length xs < 5 then s else 0)",
        lambda: [reals(9), floats(20_000, 3).astype(float)],
    ),
    ("delinearisation", "map (+ 1) . flatten", lambda: [floats(700, 800)[:, :700]]),
    ("loop-interchange", "map (map (+ 1))", lambda: [floats(100_000, 3)]),
    (
        "window-unrolling",
        r"\u -> imap (\i _ -> sum [u ! ((i + d) `mod` length u) | d <- [-2 .. 2]]) u",
        lambda: [reals(200_000)],
    ),
    ("implied-checks", rf"iterateN 500 (map (\u -> {STENCIL}))", lambda: [reals(100, 20)]),
    ("selections", "foldl' max 0", lambda: [reals(1_000_000)]),
    (
        "counted-joins",
        r"concatMap (\k -> [1 .. k])",
        lambda: [(reals(200_000) * 20).astype(int)],
    ),
    (
        "overlapped-tiling",
        r"let f = map (map sum . windows 3 . sum) . windows 3 in f . f . f",
        lambda: [floats(2000, 2000)],
    ),
    ("time-tiling", rf"iterateN 16 (\u -> {STENCIL})", lambda: [reals(6_000_000)]),
    (
        "destination-passing",
        r"iterateN 1 (\u -> reverse u + u) . map (+ 1)",
        lambda: [reals(1_000_000)],
    ),
    ("stream-compaction", "filter (> 0.5)", lambda: [reals(2_000_000)]),
    ("fold-distribution", r"foldl' (\s x -> s / 2 + exp x) 0", lambda: [reals(500_000)]),
    (
        "row-distribution",
        r"\x v w -> map (matvec w . map (max 0) . matvec v) x",
        lambda: [floats(256, 1024), floats(2048, 1024), floats(1024, 2048)],
    ),
    ("multiversioning", "matmul", lambda: [reals(1, 600), reals(600, 600)]),
    ("vectorisation", "map exp", lambda: [floats(500_000)]),
    (
        "mask-elimination, light step",
        r"map (let go n x = if x > 100 then n else go (n + 1 :: Int) (x * 1.05 + 0.1) in go 0)",
        lambda: [reals(50_000)],
    ),
    (
        "mask-elimination, fractal",
        r"map (\c -> let go n x y = if n == 200 || x * x + y * y > 4 then n :: Int"
        r" else go (n + 1) (x * x - y * y - c) (2 * x * y + 0.3) in go 0 0 0)",
        lambda: [reals(50_000)],
    ),
    ("tiling", "matmul", lambda: [floats(512, 512)] * 2),
    ("reduction-tiling", "sumAxis 0", lambda: [reals(4000, 1000)]),
    (
        "non-temporal-stores",
        r"\xs -> sum (reverse (materialize (map (* 2) xs)))",
        lambda: [reals(16_000_000)],
    ),
    (
        "appends",
        r"\n -> foldl' (\ys i -> if odd i then ys ++ [i] else ys) [] [1 .. n]",
        lambda: [20_000],
    ),
    (
        "counted-appends",
        r"map (\w -> last (foldl' (\v i -> v ++ [v ! (i - 1) + 3 * v ! (i - 7)]) w [16 .. 63]))",
        lambda: [(reals(20_000, 16) * 1000).astype("uint32")],
    ),
    (
        "row-weights",
        r"\m w -> sum (map (\r -> map (* tanh (dot r w)) r) m)",
        lambda: [reals(100_000, 20), reals(20)],
    ),
    (
        "tabulation",
        r"\ts -> map (sum . zipWith (\t c -> c * exp (-t)) ts)",
        lambda: [reals(120), reals(10_000, 120)],
    ),
    (
        "long-reductions",
        r"\cs xs -> [sum [exp (-((x - c) ^ 2)) | x <- xs] | c <- cs]",
        lambda: [reals(10), reals(100_000)],
    ),
    (
        "eager-loops",
        r"\a b -> zipWith (zipWith (\m x -> if m > 0.5 then x else 0)) a (matmul a b)",
        lambda: [reals(400, 400), reals(400, 400)],
    ),
    (
        "byte-tables",
        r"map (\p -> (fromIntegral p / 255) ** 2.2 :: Double)",
        lambda: [octets(1_000_000)],
    ),
    (
        "products-ahead",
        r"\a b -> cumsum (matmul a b)",
        lambda: [reals(400, 400), reals(400, 400)],
    ),
    (
        "periods",
        r"\xs -> [xs ! (i `div` 2) * [1, -1] ! (i `mod` 2) | i <- iota (2 * length xs)]",
        lambda: [reals(200_000)],
    ),
    (
        "collecting-folds",
        r"foldr (\x ys -> if x > 0.5 then 2 * x : ys else ys) []",
        lambda: [reals(1_000_000)],
    ),
    (
        "square-roots",
        r"\xs -> [length [y | y <- xs, sqrt (sum ((x - y) ^ 2)) < 0.2] | x <- xs]",
        lambda: [reals(2000, 3)],
    ),
    ("symmetry", r"\x -> matmul (transpose x) x", lambda: [reals(700, 500)]),
    ("layouts", "transpose . map cumsum . transpose", lambda: [reals(4000, 500)]),
    (
        "scan-narrowing",
        r"\x -> last (scanl (\s k -> reverse s + k) x [1 .. 1000])",
        lambda: [reals(10_000)],
    ),
    ("join-splitting", r"\xs -> maximum (0 : filter (< 0.5) xs)", lambda: [reals(100_000)]),
    (
        "loop-exits",
        r"\xs -> until (\(i, j) -> i >= j || xs ! i > 2) (\(i, j) -> (i + 1, j - 1)) (0, 99999)",
        lambda: [reals(100_000)],
    ),
    ("block-search", "any (> 2)", lambda: [floats(1_000_000)]),
    (
        "scatter-unrolling",
        r"foldl' (\a i -> a // [(0, a ! i), (i, a ! 0)])",
        lambda: [reals(99), np.arange(500_000) % 99],
    ),
    (
        "row-updates",
        r"foldl' (\m i -> update 0 (if even i then update i 0 (m ! 0) else m ! 0) m)",
        lambda: [reals(2, 1000), np.arange(50_000) % 99],
    ),
    (
        "patches",
        r"foldl' (\a k -> imap (\i x -> if i < k then x else x + a ! 0) a)",
        lambda: [reals(10_000), np.arange(10_000)],
    ),
    (
        "uniqueness",
        r"foldl' (\a i -> update 0 (a ! i) (update i (a ! 0) a))",
        lambda: [reals(99), np.arange(500_000) % 99],
    ),
    ("division", r"\k -> map (`div` k)", lambda: [7, np.arange(200_000, dtype="int32")]),
    (
        "counted-loops",
        "let {go n [] = n; go n (x : xs) = go (if x > 0.5 then n + 1 else n :: Int) xs} in go 0",
        lambda: [reals(200_000)],
    ),
    (
        "fold-interchange",
        r"\m -> foldl' (zipWith (\s x -> s / 2 + x)) (head m) m",
        lambda: [reals(40_000, 24)],
    ),
    ("reduction-nesting", r"\a -> sum (flatten (matmul a a))", lambda: [floats(512, 512)]),
    (
        "histogram-merging",
        r"\xs -> let total = scatterWith (+) (zeros [99]) (map (truncate . (* 99)) xs)"
        " in total xs / total (xs * xs)",
        lambda: [reals(2_000_000)],
    ),
    (
        "short-loops",
        r"\ps -> map (\p -> sum [(q - p) / (1 + dot (q - p) (q - p)) | q <- ps]) ps",
        lambda: [reals(600, 3)],
    ),
    (
        "common-loops",
        r"\xs -> let part k = sum xs * k in (part 1, if part 2 > 0 then part 3 else 0)",
        lambda: [reals(1_000_000)],
    ),
    (
        "narrowing",
        r"zipWith (\a b -> fromIntegral ((fromIntegral a + fromIntegral b) `div` (3 :: Int)) + a)",
        lambda: [octets(500_000)] * 2,
    ),
    (
        "results-in-place",
        r"\a -> fst (until ((== 0) . snd) (\(b, i) -> (update i 0 b, i `div` 2)) (a, 999))",
        lambda: [reals(2_000_000)],
    ),
    (
        "delay-inlining",
        r"\t -> map (\x -> let q = sqrt (t ! (truncate x + 1)) / (t ! truncate x + 1) + t ! 0"
        " in if x > 0.5 && q > 1 then 1 else if x < 0.2 && q < 1 then q else 0) t",
        lambda: [reals(200_000)],
    ),
    (
        "shared-passes",
        r"\a x -> matvec (transpose a) (matvec a x)",
        lambda: [reals(4000, 4000), reals(4000)],
    ),
    (
        "triangles",
        r"\a -> imap (\i p -> imap (\j q -> if j <= i then dot p q else 0) a) a",
        lambda: [floats(600, 400)],
    ),
    (
        "memory-reuse",
        r"sum . iterateN 20 (\u -> map (* (u ! 0 / u ! 1)) u)",
        lambda: [reals(3_000_000)],
    ),
    (
        "store-forwarding",
        r"\u -> foldl' (\v i -> update i (v ! (i - 1) / 2 + v ! i) v) u [1 .. length u - 1]",
        lambda: [reals(200_000)],
    ),
    (
        "unswitching",
        "map LinAlg.cholesky",
        lambda: [np.tile(np.eye(8) + 1, (20_000, 1, 1))],
    ),
    (
        "lane-arrays",
        r"map (\u -> sum (foldl' (\v i -> update i (v ! (i - 1) / v ! i) v) (abs u) [1 .. 99]))",
        lambda: [reals(200_000).reshape(-1, 100)],
    ),
    (
        "load-unmasking",
        r"\xs -> imap (\i x -> if x > 127 then xs ! max 0 (i - 1) else x) xs",
        lambda: [octets(500_000)],
    ),
    ("prefetching", "map LinAlg.cholesky", lambda: [reals(40_000, 8, 8) + 8 * np.eye(8)]),
    (
        "realignment",
        r"\u -> roll 2 u + roll 1 u + u + roll (-1) u + roll (-2) u",
        lambda: [reals(100_000)],
    ),
    ("interleaving", r"map reverse", lambda: [octets(900_000).reshape(-1, 3)]),
    (
        "stack-allocation",
        r"foldl' (\a k -> updateSlice 0 k 1 (reverse (take k a)) a)",
        lambda: [reals(9), np.arange(200_000) % 9],
    ),
    (
        "recursion-unrolling",
        "let f n = if n < 2 then 1 else f (n - 1) + f (n `div` 2) :: Int in f",
        lambda: [250],
    ),
    ("threads", "map sin", lambda: [reals(500_000)]),
    ("index-set-splitting", rf"\u -> {STENCIL}", lambda: [floats(50_000)]),
]


def function(text: str, without: str) -> arrlang.Function:
    os.environ["ARR_WITHOUT"] = f"law-checker {without}"
    return arrlang.function(text)


def ratio(calls: Sequence[Callable[[], object]], rounds: int = ROUNDS) -> float:
    """Of the least times of two calls, which take turns."""
    times: list[list[float]] = [[], []]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return min(times[0]) / min(times[1])


def main(names: Sequence[str]) -> None:
    print("| Pass | Time without it, over time with it |\n|---|---|")
    for label, text, make in ROWS:
        name, comma, remark = label.partition(",")
        if not names or name in names:
            arguments = make()
            calls = [partial(function(text, without), *arguments) for without in (name, "")]
            print(f"| `{name}`{comma}{remark} | {ratio(calls):.2f} |", flush=True)
    if not names or "branch-balancing" in names:
        ladders = [function(rf"\k -> {LADDER} 0", without) for without in ("branch-balancing", "")]
        compiling = ratio([partial(ladder.ir, "llvm", 1) for ladder in ladders], rounds=2)
        print(f"| `branch-balancing` | {compiling:.2f}, in compile time |")


if __name__ == "__main__":
    main(sys.argv[1:])
