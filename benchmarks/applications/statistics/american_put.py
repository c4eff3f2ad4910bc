import numpy as np
from numba import njit, prange

RTOL = 1e-9


def inputs():
    r, n = np.random.default_rng(1), 200
    return 500, 0.03, 100.0, r.uniform(80, 120, n), r.uniform(0.2, 2, n), r.uniform(0.1, 0.5, n)


def numpy(steps, rate, spot, strike, years, vol):
    dt = years / steps
    up, discount = np.exp(vol * np.sqrt(dt)), np.exp(-rate * dt)
    p = (1 / discount - 1 / up) / (up - 1 / up)
    exercise = strike - spot * up ** np.arange(-steps, steps + 1)[:, None]
    values = np.maximum(exercise[::2], 0)
    for t in range(1, steps + 1):
        held = discount * p * values[1:] + discount * (1 - p) * values[:-1]
        values = np.maximum(held, exercise[t:-t:2])
    return values[0]


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(steps, rate, spot, strike, years, vol):
    out = np.empty_like(strike)
    for i in prange(len(out)):
        dt = years[i] / steps
        up, discount = np.exp(vol[i] * np.sqrt(dt)), np.exp(-rate * dt)
        p = (1 / discount - 1 / up) / (up - 1 / up)
        high, low, s = discount * p, discount * (1 - p), spot * up**-steps
        exercise, a, b = np.empty((2, steps + 1)), np.empty(steps + 1), np.empty(steps + 1)
        for j in range(steps + 1):
            exercise[0, j], exercise[1, j] = strike[i] - s, strike[i] - s * up
            a[j] = max(strike[i] - s, 0.0)
            s *= up * up
        for t in range(1, steps + 1):
            now = exercise[t % 2, t // 2 :]
            for j in range(steps + 1 - t):
                b[j] = max(now[j], high * a[j + 1] + low * a[j])
            a, b = b, a
        out[i] = a[0]
    return out


PEERS = {"Numba": loops}
