"""The way back through an extreme visits only its winner, unless there is none or there are two."""

import numpy as np
import pytest
from compiler.counting import counts
from sampling import sampled

import arrlang

RNG = np.random.default_rng(3)
DISTANCES = "[[sum ((p - c) ^ 2) | c <- w] | p <- ps]"


def _compiled(body):
    return arrlang.compile(
        f"import Diff\nf :: [[Double]] -> [[Double]] -> Double\nf ps w = {body}\n"
        "g ps = grad (f ps)\nturn ps w = snd (jvp (g ps) w w)"
    )


def _shares(d, axis, extreme=np.min):
    is_it = d == extreme(d, axis=axis, keepdims=True)
    return is_it / is_it.sum(axis=axis, keepdims=True)


def _expected(weights, ps, w):
    gaps = w - ps[:, None]
    return 2 * np.einsum("pc,pcd->cd", weights((gaps**2).sum(axis=2)), gaps)


EXTREMES = [
    ("sum [minimum [sum ((p - c) ^ 2) | c <- w] | p <- ps]", lambda d: _shares(d, 1)),
    (
        f"let ds = {DISTANCES} in sum (map minimum ds) + sum (map maximum (transpose ds))",
        lambda d: _shares(d, 1) + _shares(d, 0, np.max),
    ),
    (
        f"maximum (map minimum {DISTANCES})",
        lambda d: _shares(d, 1) * _shares(d.min(axis=1), 0, np.max)[:, None],
    ),
]


@pytest.mark.parametrize(("body", "weights"), sampled(EXTREMES, 2))
def test_ties_share_evenly_and_do_not_slow_the_next_call(body, weights):
    module, ps, w = _compiled(body), RNG.normal(size=(30, 20)), RNG.normal(size=(20, 20))
    for centres in w, np.vstack([w, w, w[:5]]), w:
        np.testing.assert_allclose(module.g(ps, centres), _expected(weights, ps, centres))
    assert counts(module.g, ps, w).iterations < 2.5 * counts(module.f, ps, w).iterations


def test_a_nan_has_no_winner_and_an_error_stays_one():
    module, ps, w = _compiled(EXTREMES[0][0]), RNG.normal(size=(9, 20)), RNG.normal(size=(7, 20))
    with pytest.raises(arrlang.ArrError, match="ShapeMismatch"):
        module.g(ps[:, 1:].copy(), w)
    with pytest.raises(arrlang.ArrError, match="Empty"):
        module.g(ps, w[:0])
    assert not module.g(ps[:0], w).any()
    expected = _expected(EXTREMES[0][1], ps[1:], w)
    ps[0, 0] = np.nan
    np.testing.assert_allclose(module.g(ps, w), expected)


def test_a_second_derivative_follows_the_winners():
    module, ps, w = _compiled(EXTREMES[0][0]), RNG.normal(size=(30, 5)), RNG.normal(size=(7, 5))
    wins = _shares(((w - ps[:, None]) ** 2).sum(axis=2), 1).sum(axis=0)
    np.testing.assert_allclose(module.turn(ps, w), 2 * wins[:, None] * w)


def test_an_index_from_argmin_needs_no_second_pass_to_check_it():
    module = _compiled("sum [sum ((p - w ! argmin [sum ((p - c) ^ 2) | c <- w]) ^ 2) | p <- ps]")
    ps, w = RNG.normal(size=(30, 20)), RNG.normal(size=(20, 20))
    np.testing.assert_allclose(module.g(ps, w), _expected(EXTREMES[0][1], ps, w))
    assert counts(module.g, ps, w).iterations < 1.5 * counts(module.f, ps, w).iterations


def test_a_tie_is_noticed_where_the_winner_only_picks_a_place():
    w = np.array([[1.0, 1, 2, 3, 4], [0, 5, 5, 5, 5], [1, 2, 2, 2, 2], [0] * 5, [-1] * 5])
    expected = np.zeros_like(w)
    expected[0, :2], expected[2, 0] = 0.25, 0.5
    np.testing.assert_array_equal(_compiled("maximum (map minimum w)").g(w, w), expected)


def test_a_subnormal_divisor_has_a_finite_slope():
    slope = arrlang.compile("import Diff\nf a = grad (\\b -> a / b)").f
    assert slope(2.0**-1070, 2.0**-1030) == -(2.0**990)
