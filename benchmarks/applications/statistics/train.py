import numpy as np
from numba import njit

RTOL = 2e-3  # a unit that rounds to the other side of 0 changes a gradient


def inputs():
    r = np.random.default_rng(1)
    images, labels = r.random((2048, 784), dtype=np.float32), r.integers(0, 10, 2048)
    shapes = (784, 128), (128,), (128, 10), (10,)
    net = (r.standard_normal(s, dtype=np.float32) / s[0] ** 0.5 for s in shapes)
    return 128, 0.01, images, labels, *net


def numpy(batch, rate, images, labels, w1, b1, w2, b2):
    w1, b1, w2, b2, losses = w1.copy(), b1.copy(), w2.copy(), b2.copy(), []
    for start in range(0, len(images), batch):
        x, right = images[start : start + batch], (range(batch), labels[start : start + batch])
        hidden = np.maximum(x @ w1 + b1, 0)
        out = hidden @ w2 + b2
        out = np.exp(out - out.max(axis=1, keepdims=True))
        out /= out.sum(axis=1, keepdims=True)
        losses.append(-np.log(out[right]).mean())
        out[right] -= 1
        out *= rate / batch
        back = out @ w2.T * (hidden > 0)
        w1 -= x.T @ back
        b1 -= back.sum(axis=0)
        w2 -= hidden.T @ out
        b2 -= out.sum(axis=0)
    return (w1, b1, w2, b2), np.mean(losses)


@njit(fastmath=True)
def subtract(xs, ys):
    for j in range(len(xs)):
        xs[j] -= ys[j]


@njit(fastmath=True, error_model="numpy")
def loops(batch, rate, images, labels, w1, b1, w2, b2):
    w1, b1, w2, b2, loss, f = w1.copy(), b1.copy(), w2.copy(), b2.copy(), 0.0, np.float32
    change = np.empty_like(w1)
    for start in range(0, len(images), batch):
        x = images[start : start + batch]
        hidden = x @ w1
        for i in range(batch):
            for j in range(len(b1)):
                hidden[i, j] = max(hidden[i, j] + b1[j], f(0))
        out = hidden @ w2
        for i in range(batch):
            row, top, total = out[i], f(-1e30), f(0)
            for j in range(len(row)):
                row[j] += b2[j]
                top = max(top, row[j])
            for j in range(len(row)):
                row[j] = np.exp(row[j] - top)
                total += row[j]
            loss -= np.log(row[labels[start + i]] / total)
            row[labels[start + i]] -= total
            row *= f(rate / batch) / total
        back = out @ w2.T
        for i in range(batch):
            for j in range(len(b1)):
                back[i, j] = back[i, j] if hidden[i, j] > 0 else f(0)
            subtract(b1, back[i])
            subtract(b2, out[i])
        subtract(w1.ravel(), np.dot(x.T, back, change).ravel())
        subtract(w2.ravel(), (hidden.T @ out).ravel())
    return (w1, b1, w2, b2), loss / len(images)


PEERS = {"Numba": loops}
