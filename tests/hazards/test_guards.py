"""What a guard protects never runs early, and no rewrite loses a check.

The bad indices are far out of range, so a load that runs unchecked ends the process.
"""

import numpy as np
import pytest
from hazards.checks import LENGTHS, run

import arrlang


def values(n):
    js = np.arange(n)
    arrays = {"xs": js + 1.0, "js": js, "m": np.ones((n, 20)), "none": np.zeros(0)}
    return arrays | {"n": n, "zero": 0, "far": 10**15, "top": 2**63 - 1}


# Each gives zeros. `ROW` is tiled, packed and jammed when `term` is plain.
ROW = "map (\\r -> generate 20 (\\j -> sum (imap (\\k a -> {term}) r)))"
GUARDED = [
    # Hoisting
    "map (\\j -> if j < 0 then xs ! far + head none else 0) js",
    "map (\\j -> if zero /= 0 then 7 `div` zero else 0) js",
    "sum (map (\\_ -> xs ! far) none) + iterateN zero (+ xs ! far) 0",
    "map (\\j -> sum (map (\\_ -> xs ! far) (take (negate j) xs))) js",
    "map (\\j -> until (>= 0) (+ 7 `div` zero) j - j) js",
    "map (\\j -> if j < 0 then until (== 1) (* 2) zero + head (sort (iota top)) else 0) js",
    "map (\\j -> if j < 0 then sum (zipWith (+) xs none) else 0) js",
    # Sharing
    "let x = xs ! far; f a = if a < 0 then x else 0 in (map f xs, map f (sqrt xs))",
    "map (\\j -> let q = 1 `div` j in (if j > 1 then q else 0) + (if j > 5 then q else 0)) js",
    # Lanes, and a reduction's padding
    "[xs ! (j * far) - 1 | j <- js, j == 0]",
    "map (\\j -> if j >= n - 1 || xs ! j < xs ! (j + 1) then 0 else 1) js",
    "map (\\j -> if j > 0 then until (== 1) (`div` 2) j - 1 else 0) js",
    "reduce (\\a b -> if xs ! a >= xs ! b then a else b) 0 js - (n - 1)",
    # Work that runs ahead of a sequential loop, or of a tile
    "foldl' (\\s j -> if s < 0 then exp (xs ! (j * far)) + sin (xs ! far) else s) 0 js",
    "takeWhile (\\j -> 1 `div` (1 - j) > 1) [zero ..]",
    ROW.format(term="if a < 0 then a * m ! (k + far) ! j else 0") + " m",
    ROW.format(term="a * m ! (k + far) ! j") + " (take zero m)",
    "generate zero (\\j -> sum (generate n (\\k -> m ! (k + far) ! j)))",
]


@pytest.mark.parametrize("text", GUARDED)
def test_what_is_guarded_does_not_run(text):
    for n in LENGTHS:
        assert not np.any(run(text, values(n)))


FAULTS = {
    "IndexOutOfRange": [
        # The array is fused away, or is a view of a larger one.
        "sum (generate n (\\i -> map (* 2) xs ! (i + 1)))",
        "sum (gather (map (+ 1) js) (replicate n 1))",
        "take 2 xs ! 2",
        "m ! 0 ! 20",
        "m ! 1 ! (-1)",
        "windows 2 xs ! 0 ! 2",
        "(xs ++ xs) ! (2 * n)",
        "matmul m (transpose (take 2 m)) ! 0 ! 2",
        "iterateN 2 tail xs ! (n - 2)",
        "update n 0 xs ! 0",
        # The value is simplified away.
        "js ! n * 0",
        "js ! n - js ! n",
        "if xs ! n > 0 then 1 else 1",
        "length (m ! n)",
        # A proof that forgets signs, or that Int wraps, would remove the check.
        "generate n (\\i -> if i + top < n then xs ! (i + top) else 0)",
        "generate n (\\i -> xs ! ((i - 1) `rem` n))",
        "generate n (\\i -> xs ! (abs (i + top + 1) `rem` 3))",
        "generate n (\\i -> xs ! clamp (0, n) (i + 1))",
        "generate n (\\i -> none ! min i (length none - 1))",
        "generate n (\\i -> xs ! (fromIntegral (i + 128) :: Int8))",
        # The load moves: into a panel, into bands, or ahead of a sequential loop.
        ROW.format(term="a * xs ! (k + j + far)") + " m",
        ROW.format(term="a * take (truncate a) xs ! (k + j + far)") + " m",
        "generate 20 (\\j -> sum (generate n (\\k -> m ! (k + far) ! j)))",
        "foldl' (\\k j -> k + truncate (sqrt (take k xs ! (j + far) * 2 + 1) / 3 - 1)) 1 js",
    ],
    "DivideByZero": ["0 * (n `div` zero)", "zero `mod` zero", "length (iota (n `div` zero))"],
    "ShapeMismatch": [
        "zipWith const xs none",
        "length (zip xs none)",
        # With no columns there is no element whose turn would bring the check.
        "sum (flatten (outer xs (zipWith (+) none xs)))",
    ],
    "RaggedRows": ["transpose (map (\\i -> take i xs) [zero, 1])"],
    "UnevenChunks": ["sumAxis 0 (chunksOf zero xs)"],
}


@pytest.mark.parametrize(("code", "text"), [(c, text) for c in FAULTS for text in FAULTS[c]])
def test_a_check_survives(code, text):
    for n in LENGTHS:
        with pytest.raises(arrlang.RunError, match=code):
            run(text, values(n))
