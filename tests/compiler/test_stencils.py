"""Stencils: their borders, their checks, and the maps that run with them in bands."""

from dataclasses import replace

import numpy as np
import pytest
from compiler.answers import applied, assert_same, whole
from programs import structure

import arrlang
from arrlang.driver.compilation import Compilation

PIPELINES = """
near u i j = u ! clamp (0, length u - 1) i ! clamp (0, length (head u) - 1) j
grid u f = generate (length u, length (head u)) (\\(i, j) -> f i j)
blur u = grid u (\\i j -> near u (i - 2) j + near u (i + 1) (j - 1) + near u i (j + 1) + near u i j)

twice u = blur (blur u)
forked u = let (a, b) = (blur u, blur (u * u)) in blur (a * b) - blur a
stepped u = iterateN 2 (\\v -> v - twice v) u
"""


def blur(u):
    p = np.pad(u, 2, mode="edge")
    return p[:-4, 2:-2] + p[3:-1, 1:-3] + p[2:-2, 3:-1] + u


def step(u):
    return u - blur(blur(u))


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("twice", lambda u: blur(blur(u))),
        ("forked", lambda u: blur(blur(u) * blur(u * u)) - blur(blur(u))),
        ("stepped", lambda u: step(step(u))),
    ],
)
def test_maps_run_in_bands_with_the_stencil_that_reads_them(name, reference):
    function = arrlang.compile(PIPELINES)[name]
    for shape in (1003, 517), (40_001, 7), (5, 4):
        u = whole(*shape)
        assert_same(function(u), reference(u))
    assert "overlapped-tiling" in applied(function, u)


def test_a_read_at_any_distance_is_right_or_fails():
    shifted = arrlang.function(
        r"\d xs -> let ys = map sqrt xs in generate (length xs - 9) (\i -> ys ! i + ys ! (i + d))"
    )
    roots = np.abs(whole(600_000))
    for d in 0, 9:
        assert_same(shifted(d, roots**2), roots[:-9] + roots[d : len(roots) - 9 + d])
    for d in -1, 10, 2**40, -(2**63):
        with pytest.raises(arrlang.RunError, match="out of range"):
            shifted(d, roots**2)


@pytest.mark.parametrize(
    "cell",
    [
        "if j == 0 then 0 else u ! (j - 2)",
        "if j == 1 then 0 else u ! (j - 1)",
        "if j == length u - 1 then 0 else u ! (j + 2)",
        "if j < 1 || j > length u - 1 then 0 else u ! (j + 1)",
        "if j == 0 && length u > 99 then 0 else u ! (j - 1)",
        "if j > k - 1 then u ! (j - 1) else u ! (j + 1)",
    ],
)
def test_a_guard_that_falls_short_leaves_the_check(cell):
    function = arrlang.function(rf"\k u -> generate (length u) (\j -> {cell})")
    with pytest.raises(arrlang.RunError, match="out of range"):
        function(-(2**63), whole(40))


def test_a_wrapped_stencil_has_no_gathers_inside_at_any_width():
    function = arrlang.function(
        r"\u -> let n = length (head u) in "
        r"map (\r -> generate n (\j -> r ! ((j - 1) `mod` n) + r ! ((j + 2) `mod` n))) u"
    )
    for width in 1, 2, 3, 4, 7, 20, 133:
        u = whole(6, width)
        assert_same(function(u), np.roll(u, 1, 1) + np.roll(u, -2, 1))
    found = applied(function, u)
    assert "index-set-splitting" in found and "tabulation" not in found


def test_windows_that_shrink_at_the_ends_give_the_same_bits_on_any_threads(threads):
    function = arrlang.function(
        r"\a b -> let (m, n) = (length a, length b) in "
        r"[sum [a ! j * b ! (k - j) | j <- [max 0 (k - n + 1) .. min k (m - 1)]]"
        r" | k <- [0 .. m + n - 2]]"
    )
    rng = np.random.default_rng(0)
    for m, n in (900, 900), (5, 3000), (3000, 70), (1, 1):
        a, b, found = rng.random(m), rng.random(n), []
        for count in 1, 2, 3:
            threads(count)
            found.append(function(a, b).tobytes())
        assert len(set(found)) == 1
        np.testing.assert_allclose(function(a, b), np.convolve(a, b))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_neighbours_are_right_wherever_an_array_starts_in_its_cache_line(dtype):
    function = arrlang.function(r"\a -> zipWith3 (\x y z -> x - y + z) a (drop 1 a) (drop 19 a)")
    memory = np.random.default_rng(0).integers(0, 1000, 400).astype(dtype)
    for start in range(17):
        a = memory[start : start + 300 + start]
        np.testing.assert_array_equal(function(a), a[:-19] - a[1:-18] + a[19:])


def test_a_stencil_loads_whole_lines_if_they_are_as_long_as_its_vectors():
    def unmet(text, expected, vector_bytes):
        request = arrlang.function(text).prepare(whole(100)).request
        target = replace(structure.TARGET, vector_bytes=vector_bytes)
        return structure.unmet(expected, Compilation(request, target))

    assert not unmet(r"\a -> tail a - init a", "realign 2+", 64)
    assert not unmet(r"\a -> tail a - init a", "realign 0", 32)
    assert not unmet(r"\a -> a * a + 1", "realign 0", 64)
