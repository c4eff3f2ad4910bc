"""LinAlg against NumPy's LAPACK. ARR_TEST_FULL=1 adds every function, type and method.

Each function has three methods, and a program is compiled for each that it meets. So the usual run
takes only some of them.
"""

from functools import cache

import numpy as np
import pytest
from gpu import simulator
from numpy import linalg
from sampling import IS_FULL, full

import arrlang

F32, F64, C64, C128 = np.float32, np.float64, np.complex64, np.complex128


@cache
def arr(expression, device="cpu"):
    return arrlang.compile(f"import Diff\nimport LinAlg\nf = {expression}", device=device).f


def random(*shape, dtype=F64, seed=0):
    rng = np.random.default_rng([seed, *shape])
    is_complex = np.dtype(dtype).kind == "c"
    values = rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)
    return values.astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def hard_matrices(m, n, dtype):
    """Each kind by its name. Those from `short rank` on are singular, or may be."""
    k, eps = min(m, n), np.finfo(dtype).eps
    wide = np.result_type(dtype, F64)
    u, v = (linalg.qr(random(size, k, dtype=wide, seed=1))[0] for size in (m, n))
    plain, far = random(m, n, dtype=wide), float(np.finfo(dtype).max) ** 0.8
    kinds = {
        "random": plain,
        "ill-conditioned": u * np.geomspace(1, 1000 * eps, k) @ adjoint(v),
        "clustered": u * (1 + np.arange(k) % 2 + 4 * eps * np.arange(k)) @ adjoint(v),
        "graded rows": np.geomspace(1, eps, m)[:, None] * plain,
        "graded columns": plain * np.geomspace(eps, 1, n),
        "huge": plain * far,
        "tiny": plain / far,
        "reversal": np.eye(m, n)[::-1],
        "short rank": u[:, : k // 2] @ random(k // 2, n, dtype=wide),
        "ones": np.ones((m, n)),
        "shift": np.eye(m, n, 1),
        "Wilkinson": np.eye(m, n, 1) + np.eye(m, n, -1) + np.eye(m, n) * abs(np.arange(n) - n // 2),
        "zeros": np.zeros((m, n)),
    }
    return {name: a.astype(dtype) for name, a in kinds.items()}


def widened(*arrays):
    return [x.astype(np.result_type(x, F64)) for x in arrays]


def size(a):
    return abs(a).max(initial=0)


def apart(a, b):
    return size(a - b) / (size(b) or 1)


def skewness(q):
    return apart(adjoint(q) @ q, np.eye(q.shape[1]))


def is_upper(a):
    return not np.tril(a, -1).any()


# Each gives the backward error of a result, and checks its form.


def of_solve(a, b, x):
    return size(a @ x - b) / (size(a) * size(x))


def of_inv(a, x):
    return of_solve(a, np.eye(len(a)), x)


def of_cholesky(a, lower):
    assert is_upper(lower.T)
    return apart(lower @ adjoint(lower), a)


def of_lu(a, order, lower, upper):
    assert is_upper(upper) and is_upper(lower.T) and (np.diag(lower) == 1).all()
    assert size(lower) < 1.5 and sorted(order) == [*range(len(a))]
    return apart(lower @ upper, a[order.astype(int)])


def of_qr(a, q, r):
    assert is_upper(r) and len(r) == min(a.shape)
    return max(apart(q @ r, a), skewness(q))


def of_eigh(a, w, v):
    assert not w.imag.any() and (np.diff(w.real) >= 0).all()
    return max(apart(v * w @ adjoint(v), a), skewness(v))


def of_svd(a, u, s, vt):
    assert len(s) == min(a.shape) and not s.imag.any() and (np.diff([*s.real, 0]) <= 0).all()
    return max(apart(u * s @ vt, a), skewness(u), skewness(vt.T))


def regular(kinds):
    return list(kinds.values())[: list(kinds).index("short rank")]


def definite(a):
    (unit,) = widened(a / size(a))
    square = unit @ adjoint(unit)
    return (
        size(a) * (square + 100 * np.finfo(a.dtype).eps * size(square) * np.eye(len(a)))
    ).astype(a.dtype)


def problems(name, m, n, dtype):
    """The arguments of each problem, its measure of error, and LAPACK's way to solve it."""
    kinds, b = hard_matrices(m, n, dtype), random(m, dtype=dtype)
    every = [(a,) for a in kinds.values()]
    match name:
        case "solve":
            return [(a, b) for a in regular(kinds)], of_solve, linalg.solve
        case "inv":
            return [(a,) for a in regular(kinds)], of_inv, linalg.inv
        case "cholesky":
            return [(definite(a),) for a in regular(kinds)], of_cholesky, linalg.cholesky
        case "lu":
            return every, of_lu, None
        case "qr":
            return every, of_qr, linalg.qr
        case "eigh":
            return [(a + adjoint(a),) for (a,) in every], of_eigh, linalg.eigh
    return every, of_svd, lambda a: linalg.svd(a, full_matrices=False)


def parts(result):
    return list(result) if isinstance(result, tuple) else [result]


def errors(name, m, n, dtype, is_batch):
    """Arr's worst error and LAPACK's, in units of the type's epsilon."""
    given, measure, lapack = problems(name, m, n, dtype)
    if is_batch:  # long enough for code that knows the width of a tiny matrix
        stacks = [np.stack(column * (1 + 256 // (m * n))) for column in zip(*given, strict=True)]
        found = parts(arr(f"{'zipWith' if name == 'solve' else 'map'} {name}")(*stacks))
        results = [[part[k] for part in found] for k in range(len(given))]
    else:
        results = [parts(arr(name)(*arguments)) for arguments in given]
    assert results[0][-1].dtype == dtype
    ours = [measure(*widened(*x, *y)) for x, y in zip(given, results, strict=True)]
    theirs = [measure(*widened(*x, *parts(lapack(*x)))) for x in given] if lapack else [0]
    return np.max(ours) / np.finfo(dtype).eps, np.max(theirs) / np.finfo(dtype).eps


USUAL = [
    ("solve", 4, 4, F64, True),
    ("solve", 101, 101, F64, False),
    ("cholesky", 3, 3, C64, True),
    ("eigh", 3, 3, F64, True),
    ("qr", 9, 6, F64, False),
]
SQUARE, ANY = ["solve", "inv", "cholesky", "eigh"], ["lu", "qr", "svd"]
FULL = [
    (name, m, n, dtype, is_batch)
    for name in SQUARE + ANY
    for dtype, is_batch, shapes in [
        (F64, False, [(150, 150), (1, 1), (7, 7), (64, 64), (130, 50), (50, 130), (9, 5), (5, 9)]),
        (C128, False, [(70, 70), (6, 6), (70, 33), (33, 70), (5, 9)]),
        (F32, False, [(100, 100)]),
        (F64, True, [(4, 4), (7, 4), (2, 4)]),
        (F32, True, [(8, 8), (9, 6)]),
    ]
    for m, n in shapes
    if m == n or name in ANY
]


def named(value):
    return getattr(value, "__name__", None)


@pytest.mark.parametrize(("name", "m", "n", "dtype", "is_batch"), USUAL + FULL * IS_FULL, ids=named)
def test_backward_errors_are_near_lapacks(name, m, n, dtype, is_batch):
    ours, theirs = errors(name, m, n, dtype, is_batch)
    print(f"\n{name} {m}x{n} {dtype.__name__}: {ours:.1f} eps, LAPACK {theirs:.1f}")
    # NumPy works in double precision, whatever it is given. It does not block a small QR either.
    assert ours <= max(5 * theirs, 8 + 3 * max(m, n))


@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(7, 5, F64), (5, 7, F64)]
    + [(90, 40, F64), (40, 90, F64), (50, 50, F64), (60, 35, C128), (35, 60, C128), (90, 40, F32)]
    * IS_FULL,
    ids=named,
)
def test_least_squares_has_the_least_norm(m, n, dtype):
    kinds, b, eps = hard_matrices(m, n, dtype), random(m, 2, dtype=dtype), np.finfo(dtype).eps
    for kind in "random", "clustered", "huge", "tiny", "short rank", "ones", "shift", "zeros":
        expected = linalg.lstsq(*widened(kinds[kind], b), rcond=100 * eps)[0]
        assert apart(arr("lstsq")(kinds[kind], b), expected) < 2000 * eps, kind


@full
def test_determinants_stay_in_range():
    both = arr("\\a -> (det a, slogdet a)")
    for a in random(6, 6), np.diag([1e200, -1e200, 1e-300]), np.ones((2, 2)), np.ones((0, 0)):
        found, logarithmic = both(a)
        np.testing.assert_allclose(
            [found, *logarithmic], [linalg.det(a), *linalg.slogdet(a)], 1e-12
        )


@full
@pytest.mark.parametrize("n", [60, 5])
def test_complex_determinants(n):
    a = random(n, n, dtype=C128)
    found, logarithmic = arr("\\a -> (det a, slogdet a)")(a)
    np.testing.assert_allclose([found, *logarithmic], [linalg.det(a), *linalg.slogdet(a)], 1e-11)


@full
@pytest.mark.parametrize("shape", [(5,), (70,), (70, 9), (5, 2)])
def test_a_triangle_is_all_that_is_read(shape):
    n, b = shape[0], random(*shape)
    lower = np.tril(random(n, n)) + 9 * np.eye(n)
    spoilt = np.where(np.tri(n), lower, np.nan)
    x, y = arr("\\a b -> (solveLower a b, solveUpper (transpose a) b)")(spoilt, b)
    assert max(of_solve(lower, b, x), of_solve(lower.T, b, y)) < 1e-15


def test_errors_name_the_function():
    singular, b = random(101, 101), random(101)
    singular[:, 70] = 0
    for expression, arguments, code in [
        ("solve", (singular, b), "SingularMatrix"),
        ("solve", (singular[1:], b), "ShapeMismatch"),
        ("solve", (np.eye(101), b[1:]), "ShapeMismatch"),
        ("zipWith solve", (np.ones((300, 4, 4)), np.ones((300, 4))), "SingularMatrix"),
        ("zipWith solve", (np.ones((300, 3, 4)), np.ones((300, 4))), "ShapeMismatch"),
        ("map cholesky", (np.ones((300, 3, 3), C64),), "NotPositiveDefinite"),
    ]:
        with pytest.raises(arrlang.ArrError, match=f"in `{expression.split()[-1]}`") as caught:
            arr(expression)(*arguments)
        assert caught.value.code == code


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("name", "n"),
    [("qr", 6), *[(name, n) for name in ("eigh", "svd") for n in (5, 64)] * IS_FULL],
)
def test_what_is_not_finite_gives_nan(name, n, bad):
    a = random(n, n)
    a[2, 1] = bad
    assert all(np.isnan(part).any() for part in arr(name)(a))


@full
@pytest.mark.parametrize("name", SQUARE[1:] + ANY + ["solve", "lstsq"])
def test_empty_matrices(name):
    for m, n in [(0, 0), *[(0, 3), (3, 0), (70, 0), (0, 70)] * (name not in SQUARE)]:
        k, a = min(m, n), np.ones((m, n))
        shapes = {
            "eigh": [(0,), (0, 0)],
            "lu": [(m,), (m, k), (k, n)],
            "qr": [(m, k), (k, n)],
            "svd": [(m, k), (k,), (k, n)],
            "solve": [(0,)],
            "lstsq": [(n, 2)],
        }
        others = {"solve": [np.ones(0)], "lstsq": [np.ones((m, 2))]}.get(name, [])
        assert [x.shape for x in parts(arr(name)(a, *others))] == shapes.get(name, [(0, 0)])


# Derivatives. No loss depends on the signs of the vectors.

CUBES = "(sum . map (^ 3) . flatten)"
LOSSES = {
    "tiny": ("sum (solve (generate (3, 3) (a !)) [1, 2, 3] ^ 2)", 3, 3),
    "solve": ("sum (solve a (head a * last a) ^ 2)", 5, 5),
    "columns": (f"{CUBES} (solve (generate (3, 3) (a !)) (generate (3, 5) (a !)))", 7, 5),
    "lower": (f"{CUBES} (solveLower (generate (5, 5) (a !)) (generate (5, 7) (a !)))", 7, 7),
    "inv": (f"{CUBES} (inv a)", 5, 5),
    "triangles": ("sum (solveLower a (head a) * solveUpper a (last a))", 5, 5),
    "det": ("det a", 5, 5),
    "slogdet": ("snd (slogdet a)", 5, 5),
    "cholesky": (f"{CUBES} (cholesky (a + 9 * eye 5))", 5, 5),
    "lu": (f"let (_, l, u) = lu a in {CUBES} l + {CUBES} u", 7, 5),
    "qr": (f"let (q, r) = qr a in {CUBES} q + {CUBES} r", 7, 5),
    "eigh": (f"let (w, v) = eigh a in {CUBES} (v * v * w)", 5, 5),
    "svd": (f"let (u, s, vt) = svd a in {CUBES} (u * u * s) + {CUBES} (vt * vt)", 7, 5),
    "lstsq": ("sum (lstsq a (map head a ^ 2) ^ 2)", 7, 5),
}


def difference(function, a, step, h=1e-6):
    return (function(a + h * step) - function(a - h * step)) / (2 * h)


@pytest.mark.parametrize("name", LOSSES if IS_FULL else ["tiny", "columns"])
def test_gradients_match_differences(name):
    loss, m, n = LOSSES[name]
    both = arr(f"valueAndGrad (\\a -> {loss})")
    for shape in {(m, n), (n, m)}:
        a, step = random(*shape), random(*shape, seed=1)
        expected = difference(lambda x: both(x)[0], a, step)
        np.testing.assert_allclose((both(a)[1] * step).sum(), expected, 1e-6)


@full
@pytest.mark.parametrize("name", ["solve", "det"])
def test_second_derivatives_match_differences(name):
    along = arr(f"jvp (grad (\\a -> {LOSSES[name][0]}))")
    a, step = random(5, 5), random(5, 5, seed=1)
    assert apart(along(a, step)[1], difference(lambda x: along(x, step)[0], a, step)) < 1e-6


@full
@pytest.mark.parametrize(
    "expression",
    [
        "inv",
        "\\a -> cholesky (a + 9 * eye 5)",
        "\\a -> let (q, r) = qr a in q + r",
        "\\a -> let (w, v) = eigh a in abs v * w",
        "\\a -> let (u, s, vt) = svd a in matmul u vt * s",
    ],
)
def test_complex_derivatives_match_differences(expression):
    along = arr(f"jvp ({expression})")
    a, step = random(5, 5, dtype=C128), random(5, 5, dtype=C128, seed=1)
    assert apart(along(a, step)[1], difference(lambda x: along(x, step)[0], a, step)) < 1e-6


@full
def test_the_gradient_of_a_singular_determinant_is_its_cofactors():
    np.testing.assert_allclose(arr("grad det")(np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])


@pytest.mark.parametrize(
    ("name", "n"), [("cholesky", 5), *[("cholesky", 52), ("inv", 5), ("eigh", 14)] * IS_FULL]
)
def test_on_a_gpu(name, n):
    driver = None if simulator.ON_A_CARD else simulator.install()
    a = np.stack([definite(random(n, n, seed=k)) for k in range(3)])
    found = parts(arr(f"map {name}", "cuda")(a))
    for ours, theirs in zip(found, parts(getattr(linalg, name)(a)), strict=True):
        assert apart(abs(ours), abs(theirs)) < 1e-9
    if driver:
        driver.check()
