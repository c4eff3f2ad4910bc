"""Each way of mapping a loop gives the CPU's answer, and is chosen where it should be."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import monoids
import numpy as np
import pytest
from differential.agreement import judge
from differential.executors import EXECUTORS
from differential.generator import stream
from gpu.versions import chosen_at_random
from sampling import full, sampled

import arrlang
from arrlang.backend.cuda.arrays import upload
from arrlang.backend.cuda.driver import gpu_at
from arrlang.loop_ir.gpu.team import Team

rng = np.random.default_rng(0)


def reals(*shape, dtype=float):
    return rng.random(shape).astype(dtype)


def whole(below, *shape, dtype=int):
    return rng.integers(0, below, shape).astype(dtype)


def on_both(source):
    return [arrlang.compile(f"import NN\n{source}", device=d).f for d in ("cuda", "cpu")]


def assert_agree(gpu, cpu, arguments, tolerance):
    pair = gpu(*arguments), cpu(*arguments)
    for got, want in zip(*(r if isinstance(r, tuple) else [r] for r in pair), strict=True):
        assert type(got) is type(want)
        if tolerance:
            np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got, want, strict=True)


# name: a program, the tolerance, and its arguments. Without a tolerance, the bits are the CPU's.
CASES = {
    "map": ("f xs ys = xs * ys + xs / ys", 0, *[[reals(n), reals(n)] for n in (0, 1, 1025)]),
    "rank 4": ("f t = map (map (map reverse)) t", 0, [reals(3, 4, 5, 6)], [reals(2, 0, 3, 3)]),
    "more rows than a grid": ("f m = map reverse m", 0, [whole(9, 66000, 129, dtype="i1")]),
    "column-major": ("f m = m * 2", 0, [np.asfortranarray(reals(9, 40))], [reals(9, 40)[::-2]]),
    "narrow types": ("f h b = (h * h, map not b)", 0, [reals(9, dtype="f2"), reals(9) > 0.5]),
    "complex": ("f z = (z * z, sum z)", 1e-12, [reals(300) + 1j * reals(300)]),
    "rescues": (
        "f m = (map mean m, map norm m, map product m, instanceNorm1d 0 [m])",
        1e-12,
        [reals(4, 300) * np.array([[1], [1e308], [1e-300], [1e160]])],
    ),
    "elementary": ("f xs = map (\\x -> sin (1e9 * x) + log x + erf x) xs", 1e-15, [reals(99)]),
    "stencil": ("f m = map (map (maximum . flatten)) (windows2d (3, 3) m)", 0, [reals(20, 70)]),
    "gather": ("f is xs = gather is xs", 0, [whole(7, 999), reals(7, 3)]),
    "literal": ("f is x = gather is [x, 2 * x] + gather is [1, 2, 3, 4, 5]", 0, [whole(2, 9), 3]),
    "argmax": ("f xs = argmax xs", 0, [whole(50, 9000)], [np.array([1, np.nan, np.nan])]),
    "in order": (
        "f xs = reduce (\\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0) (zip (map (.|. 1) xs) xs)",
        0,
        *[[whole(99, n)] for n in (0, 300, 9000)],
    ),
    "rows": ("f m = map sum m", 0, *[[whole(99, *s)] for s in ((900, 3), (300, 70), (2, 9000))]),
    "columns": ("f m = sum m", 0, *[[whole(99, *s)] for s in ((0, 3), (5, 300), (900, 3))]),
    "softmax": ("f m = map softmax m", 1e-14, *[[reals(2, n)] for n in (5, 300, 9000, 180000)]),
    "sum of softmaxes": ("f m = sum (map softmax m)", 1e-13, [reals(70, 40)]),
    "long row scratch": ("f m = map (sum . reverse . cumsum) m", 0, [whole(99, 2, 140000)]),
    "sorted rows": ("f m = map sort m", 0, [reals(3, 99)]),
    "matmul": (
        "f a b = map (relu . (\\a -> matmul a b)) a",
        0,
        [whole(9, 2, 70, 33), whole(9, 33, 100)],
        [whole(9, 1, 3, 5), whole(9, 5, 4)],
    ),
    "min-plus": ("f a = [[minimum (p + q) | q <- a] | p <- a]", 0, [reals(40, 20)]),
    "scan": ("f xs = (cumsum xs, sum xs)", 0, *[[whole(99, n)] for n in (0, 5, 7000)]),
    "row scans": ("f m = map (scan max) m", 0, [reals(3, 500)], [reals(500, 3)]),
    "filter": ("f xs = partition (> 0.5) xs", 0, [reals(0)], [reals(7000)]),
    "filter of rows": ("f m = filter ((> 2) . maximum) m", 0, [whole(4, 900, 3)], [whole(1, 9, 3)]),
    "growing": ("f n = [x | i <- [1 .. n], x <- [1 .. i `mod` 7]]", 0, [5], [1100]),
    "ragged scratch": ("f n = [sum (sort [i, i - 1 .. 1]) | i <- [1 .. n]]", 0, [300]),
    "ragged rows in memory": (
        "f n = let m = [sort [i, i - 1 .. 1] | i <- [1 .. n]] in map sum m + map last (reverse m)",
        0,
        [0],
        [70],
    ),
    "narrow totals": (
        "f m = (sum m, sum (flatten m), cumsum (flatten m))",
        0,
        [np.tile(np.array([100, -100], "i1"), (3000, 2)) * np.array([[1], [-1]] * 1500, "i1")],
    ),
    "histogram": ("f is = scatterWith (+) (replicate 9 0) is is", 0, [whole(9, 5000)]),
    "last wins": ("f is m = scatter (take 99 m) is m", 0, [whole(99, 400), reals(400, 40)]),
    "float bins": ("f is xs = scatterWith (+) xs is xs", 0, [whole(700, 1500), reals(1500)]),
    "many float bins": (
        "f is xs = scatterWith (+) (replicate 70000 0) is xs",
        0,
        [whole(70000, 4500), reals(4500)],
        [whole(300, 4500) * 3, reals(4500)],
    ),
    "bins beyond a block's own": (
        "f is xs = let b = replicate 3000 1 in (scatterWith (+) b is xs, scatterWith min b is xs)",
        0,
        [whole(3000, 9000), whole(2**40, 9000) - 2**39],
    ),
    "convolution": (
        "f w x = relu (conv2d conv2dDefaults {padding = (1, 1)} w x)",
        1e-5,
        [reals(24, 3, 3, 3, dtype="f4") - 0.5, reals(2, 3, 6, 7, dtype="f4")],
    ),
    "a deep product": ("f a = matmul (transpose a) a", 1e-12, [reals(9000, 24)]),
    "layers": (
        "f a b x = sum (map (maximum . matvec b . relu . matvec a) x)",
        1e-12,
        [reals(30, 9) - 0.5, reals(20, 30), reals(70, 9)],
    ),
    "sorts": ("f xs = (sort xs, argsort xs)", 0, *[[whole(50, n) / 2] for n in (0, 1, 5001)]),
    "transposed": ("f m = transpose m + m", 0, [reals(70, 70)]),
    "scans down columns": (
        "f m = (scanl1 (+) m, scanl (\\a r -> a / 2 + r) (map (const 1) (sum m)) m)",
        0,
        *[[reals(*s)] for s in ((0, 3), (3, 0), (1, 5), (40, 70))],
    ),
    "work that rows share": (
        "f m = map (\\r -> r / sqrt (mean (map (\\s -> (s - mean m) ^ 2) m))) m",
        1e-12,
        [reals(50, 7)],
    ),
    "a lazy bound": (
        "f xs = [sum (filter (\\x -> i < x && x < maximum xs * i) xs) | i <- [1, 2, 3]]",
        0,
        [whole(9, 900)],
    ),
    "a block waits for one thread that polls": (
        "f m = map (\\r -> iterateN 3 (reverse . scanl1 (\\a x -> a / 2 + x) . cumsum) r) m",
        1e-12,
        [reals(2, 12000)],
    ),
    "a table inside a row": (
        "f a = sum [sum [maximum [dot c r * y | c <- a] | y <- r] | r <- a]",
        1e-12,
        [reals(9, 10)],
    ),
    "row bins": ("f is m = scatterWith (+) (take 3 m) is m", 0, [whole(3, 99), reals(99, 40)]),
    "fold": ("f xs = foldl' (\\a x -> a / 2 + x) 0 xs", 0, [reals(999)]),
    "updates with state": (
        "f is xs = foldl' (\\(ys, s) i -> (update i s ys, s + ys ! i)) (xs, 1) is",
        0,
        [whole(9, 99), reals(9)],
    ),
    "steps": (
        "f xs = iterateN 5 (\\ys -> roll 1 ys - xs) xs",
        0,
        *[[reals(n)] for n in (99, 20000)],
    ),
    "lazy": (
        "f xs is = let m = maximum xs in map (\\i -> if i > 0 then m else 0) is",
        0,
        [reals(0), whole(1, 9)],
        [reals(9), whole(2, 99)],
    ),
}


@pytest.mark.parametrize("name", sampled(CASES, 5))
def test_a_kernel_agrees_with_the_cpu(device, name):
    source, tolerance, *calls = CASES[name]
    gpu, cpu = on_both(source)
    for arguments in calls:
        assert_agree(gpu, cpu, arguments, tolerance)


PROGRAMS = {
    "blackscholes": [0.03, 0.3, reals(99) + 9, reals(99) + 9, reals(99) + 0.5],
    "jacobi2d": [3, 0.1, reals(140, 130), reals(140, 130)],
    "mandelbrot": [50, np.linspace(-2, 1, 40), np.linspace(-1, 1, 30)],
    "mlp": [
        *(reals(*s, dtype="f4") / 9 for s in ((9, 40), [40], (40, 5), [5], (7, 9))),
        whole(5, 7),
    ],
    "attention": [reals(2, n, 16, dtype="f4") for n in (5, 40, 40)],
    "kmeans": [3, reals(900, 3), reals(5, 3)],
    "mss": [whole(99, 9000, dtype="i4") - 50],
}


@pytest.mark.parametrize("name", sampled(PROGRAMS, 2))
def test_a_whole_program_agrees_and_assembles(device, assemble, name):
    path = Path(__file__).with_name("programs") / f"{name}.arr"
    gpu, cpu = (arrlang.load(path, device=d).run for d in ("cuda", "cpu"))
    assert_agree(gpu, cpu, PROGRAMS[name], 1e-5 if name in ("mlp", "attention") else 1e-12)
    assemble(gpu.ir("asm", *PROGRAMS[name]))


def test_sizes_choose_the_launch(simulated):
    def grids(function, *shapes):
        simulated.launches.clear()
        function(*(reals(*shape, dtype="f4") for shape in shapes))
        return [(sizes[:3], sizes[3:6]) for sizes in simulated.launches]

    rows = arrlang.function("map sum", device="cuda")
    assert grids(rows, (512, 3)) == [((2, 1, 1), (256, 1, 1))]  # a thread for each
    assert grids(rows, (512, 512)) == [((512, 1, 1), (32, 1, 1))]  # a block for each
    assert [blocks for blocks, _ in grids(rows, (2, 16384))] == [(8, 1, 1), (2, 1, 1)]  # chunks
    product = arrlang.function("batchMatmul", device="cuda")
    assert grids(product, (3, 64, 20), (3, 20, 128)) == [((2, 1, 3), (8, 8, 1))]


@pytest.mark.parametrize(
    ("source", "shapes", "products"),
    [
        ("f a b = matmul (map softmax (matmul a b)) b", [(40, 40)] * 2, 2),
        ("f q = zipWith3 attention q q q", [(2, 40, 16)], 2),
        ("f a b = sum [minimum [sum ((p - q) ^ 2) | q <- b] | p <- a]", [(40, 9)] * 2, 1),
        ("f w x = conv2d conv2dDefaults w x", [(16, 2, 3, 3), (2, 2, 8, 8)], 1),
    ],
)
def test_a_product_inside_other_work_gets_tiles(simulated, source, shapes, products):
    assert_agree(*on_both(source), [reals(*shape) for shape in shapes], 1e-12)
    assert [sizes[3:6] for sizes in simulated.launches].count((16, 16, 1)) == products


def test_a_loop_around_kernels_leaves_its_data_on_the_device(simulated):
    steps = arrlang.function("\\k xs -> iterateN k (\\ys -> reverse ys + 1) xs", device="cuda")
    assert steps(30, np.zeros(20000)).tolist() == [30] * 20000
    assert len(simulated.launches) == 30
    assert simulated.calls.count("cuMemcpyHtoD") == 1
    assert simulated.calls.count("cuMemcpyDtoH") == 2  # the status, and the result


def test_float_sums_are_accurate_and_the_same_each_time(device):
    totals = arrlang.function("\\m -> (sum (flatten m), sum m)", device="cuda")
    m = np.full((1 << 19, 2), 0.1, "f4")
    whole_sum, columns = totals(m)
    np.testing.assert_allclose([whole_sum / 2, *columns], m[:, 0].sum(dtype=float), rtol=1e-6)
    m = reals(50000, 2, dtype="f4")  # the simulator takes threads and blocks in other orders
    assert len({np.hstack(totals(m)).tobytes() for _ in range(4)}) == 1


@pytest.mark.parametrize(
    ("text", "shape"), [("cumsum", [300]), ("cumsum", [70_000]), ("map cumsum", [3, 5000])]
)
def test_a_running_sum_never_falls_if_no_term_is_negative(device, text, shape):
    xs = reals(*shape) * 10.0 ** -whole(18, *shape) * whole(2, *shape)
    got = arrlang.function(text, device="cuda")(xs)
    assert (np.diff(got) >= 0).all()
    np.testing.assert_allclose(got, xs.cumsum(-1), 1e-12)


@pytest.mark.parametrize(
    ("source", "arguments"),
    sampled(
        [
            ("f is xs = gather is xs", [np.r_[whole(9, 5000), 11, 12], reals(9)]),
            # In the middle of a block's work, with barriers and another kernel still to come.
            (
                "f m = reverse (materialize (map (\\r -> sum (map (100 `div`) r) * maximum r) m))",
                [np.r_[np.ones((3, 99), int), np.arange(-50, 49)[None]]],
            ),
            # The host meets an error too, but later.
            ("f is xs = materialize (gather is xs) ! 7", [np.array([3]), reals(2)]),
            (
                "f xs = map (\\x -> sum (reverse (cumsum (replicate x x)))) xs",
                [np.array([3, 2**60])],
            ),
            ("f n = replicate n n", [2**50]),
            ("f xs = sum xs", [np.full(9000, 200, "u1")]),
            ("f xs = cumsum xs", [np.full(9000, 4, "i2")]),
        ],
        2,
    ),
)
def test_an_error_comes_back_and_the_next_call_works(device, source, arguments):
    gpu, cpu = on_both(source)
    errors = []
    for function in cpu, gpu, gpu:
        with pytest.raises(arrlang.RunError) as caught:
            function(*arguments)
        errors.append(str(caught.value))
    assert errors[0] == errors[1] == errors[2]
    assert arrlang.function("sum", device="cuda")([1, 2]) == 3


def test_the_simulator_notices_a_missing_barrier(simulated):
    source, m = "f m = map (\\r -> reverse (cumsum r)) m", whole(99, 2, 300)
    assert_agree(*on_both(source), [m], 0)
    with patch.object(Team, "_barrier", lambda team: None), pytest.raises(arrlang.RunError):
        on_both(source)[0](m)
    with pytest.raises(AssertionError, match="threads raced"):
        simulated.check()


@pytest.mark.parametrize(("shift", "fault"), [(8, "stray"), (1, "misaligned")])
def test_the_simulator_notices_a_bad_address(simulated, shift, fault):
    xs = upload(gpu_at(0), reals(9))
    moved = replace(xs, address=xs.address + shift)
    with (
        patch("arrlang.driver.gpu.arguments.borrow", lambda xs: xs),
        pytest.raises(arrlang.RunError),
    ):
        arrlang.function("\\xs -> xs + 1", device="cuda")(moved)
    with pytest.raises(AssertionError, match=fault):
        simulated.check()


def test_generated_programs_agree_on_a_card(device):
    if device:
        pytest.skip("tests/differential does this on the simulator")
    for program in stream(0, 300):
        names = "interpreter", "scalar", "gpu"
        verdict = judge(program, {name: EXECUTORS[name].compilers([program])[0] for name in names})
        assert verdict.fault is None, f"{program}{verdict.detail}"


@pytest.mark.parametrize("name", sampled(monoids.CASES, 4))
def test_a_loop_with_an_operator_runs_on_many_blocks(device, name):
    case = monoids.CASES[name]
    function = case.function(device="cuda")
    for length in 0, 1, 37, 5000:
        arguments = case.arguments(length)
        case.check(function(*arguments), arguments)
    kernels = function.report(*arguments).to_dict()["kernels"]
    assert {kernel["grid"] for kernel in kernels if kernel["bytes"] > 5000} == {"many blocks"}


def test_a_gradient_runs_on_its_functions_device(device):
    pair = on_both("f w m = logSumExp (map tanh (matvec m w))")
    gpu, cpu = (arrlang.value_and_grad(f) for f in pair)
    assert type(gpu) is type(pair[0])
    assert_agree(gpu, cpu, [reals(7), reals(300, 7)], 1e-12)


@full
def test_the_way_back_through_a_convolution_and_a_pool(device):
    layers = "maxPool2d (2, 2) (2, 2) (conv2d conv2dDefaults w x)"
    pair = on_both(f"import Diff\nf v y = grad (\\(w, x) -> sum (flatten ({layers}) ^ 2)) (v, y)")
    assert_agree(*pair, [reals(16, 3, 3, 3), reals(2, 3, 8, 8)], 1e-12)


def test_a_slope_finds_the_least_sum_however_it_is_rounded(device):
    """The way there and the way back add on different numbers of threads."""
    body = "sum [minimum [norm (x - y) | y <- b] | x <- map cumsum a]"
    gpu, cpu = on_both(f"import Diff\nf z b = grad (\\a -> {body}) z")
    with chosen_at_random(1):
        assert_agree(gpu, cpu, [reals(9, 26), reals(11, 26)], 1e-9)
