import numpy as np
from numba import config, njit, prange

RTOL = 1e-9
THREADS = config.NUMBA_NUM_THREADS


def inputs():
    moves = np.random.default_rng(1).normal(0, 0.01, (2520, 1000))
    return 20, 100, 0.001, 100 * np.exp(moves.cumsum(axis=0))


def numpy(fast, slow, cost, prices):
    totals = np.pad(prices.cumsum(axis=0), ((1, 0), (0, 0)))
    quick = (totals[slow:] - totals[slow - fast : -fast]) / fast
    held = np.where(quick > (totals[slow:] - totals[:-slow]) / slow, 1.0, -1.0)[:-1]
    returns = prices[slow:] / prices[slow - 1 : -1] - 1
    profits = held * returns - cost * abs(np.diff(held, axis=0, prepend=0))
    equity = np.cumprod(1 + profits, axis=0)
    drawdown = 1 - equity / np.maximum(np.maximum.accumulate(equity), 1)
    return np.sqrt(252) * profits.mean(axis=0) / profits.std(axis=0), drawdown.max(axis=0)


@njit(fastmath=True, parallel=True, error_model="numpy")
def loops(fast, slow, cost, prices):
    """One pass down the days, with the assets side by side."""
    days, n = prices.shape
    sharpe, drawdown = np.empty(n), np.empty(n)
    for part in prange(THREADS):
        lo, hi = np.int64(part) * n // THREADS, (np.int64(part) + 1) * n // THREADS
        m = hi - lo
        quick, lazy, held, profit = np.zeros(m), np.zeros(m), np.zeros(m), np.empty(m)
        total, squares, level, lowest = np.zeros(m), np.zeros(m), np.ones(m), np.ones(m)
        for t, j in np.ndindex(slow, m):
            lazy[j] += prices[t, lo + j]
            quick[j] += prices[t, lo + j] * (t >= slow - fast)
        for t in range(slow, days):
            now, before = prices[t, lo:hi], prices[t - 1, lo:hi]
            recent, old = prices[t - fast, lo:hi], prices[t - slow, lo:hi]
            for j in range(m):
                position = 1.0 if quick[j] * slow > lazy[j] * fast else -1.0
                profit[j] = position * (now[j] / before[j] - 1) - cost * abs(position - held[j])
                held[j] = position
            for j in range(m):
                quick[j] += now[j] - recent[j]
                lazy[j] += now[j] - old[j]
            for j in range(m):
                r = profit[j]
                total[j] += r
                squares[j] += r * r
                level[j] = min(level[j] * (1 + r), 1.0)
                lowest[j] = min(lowest[j], level[j])
        for j in range(m):
            mean = total[j] / (days - slow)
            sharpe[lo + j] = mean * np.sqrt(252 / (squares[j] / (days - slow) - mean * mean))
            drawdown[lo + j] = 1 - lowest[j]
    return sharpe, drawdown


PEERS = {"Numba": loops}
