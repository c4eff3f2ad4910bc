import numpy as np
from numba import njit, prange

RTOL = 0


def inputs():
    return 50, np.random.default_rng(1).random((800, 1000)) < 0.3


def numpy(generations, board):
    for _ in range(generations):
        cells = np.pad(board.view(np.uint8), 1, "wrap")
        columns = cells[:-2] + cells[1:-1] + cells[2:]
        around = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:] - board
        board = (around | board) == 3
    return board


@njit
def wrap(row):
    row[0], row[-1] = row[-2], row[1]


@njit
def advance(up, mid, down, new):
    for j in range(len(new) - 2):
        ends = up[j] + up[j + 1] + up[j + 2] + down[j] + down[j + 1] + down[j + 2]
        new[j + 1] = np.uint8((ends + mid[j] + mid[j + 2]) | mid[j + 1]) == 3
    wrap(new)


@njit(parallel=True)
def loops(generations, board):
    """A byte to a cell, with a copy of the far column at each side."""
    h, w = board.shape
    a, b = np.empty((h, w + 2), np.uint8), np.empty((h, w + 2), np.uint8)
    for i in prange(h):
        for j in range(w):
            a[i, j + 1] = board[i, j]
        wrap(a[i])
    for _ in range(generations):
        for row in prange(h):
            i = np.int64(row)
            advance(a[i - 1], a[i], a[i + 1 - h], b[i])
        a, b = b, a
    out = np.empty_like(board)
    for i in prange(h):
        for j in range(w):
            out[i, j] = a[i, j + 1]
    return out


PEERS = {"Numba": loops, "Numba, serial": njit(loops.py_func)}
