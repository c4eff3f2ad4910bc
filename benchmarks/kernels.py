"""Fifteen kernels against NumPy, Numba, JAX, PyTorch and Futhark. Arr's side is `kernels.arr`."""

import sys
from collections.abc import Sequence

from inputs import Array, doubles, floats
from peers import futhark
from race import Result, Row, select, table

PEERS = [
    "NumPy",
    "Numba",
    "Numba parallel",
    "JAX",
    "PyTorch",
    *(["Futhark"] if futhark.COMMAND else []),
]
SINGLE = 2e-5  # the tolerance for Float

PRICES = doubles(1_000_000, low=9, high=10)
VARIANCES = Array("uniform", (64,), "float32", 0.5, 1.5)
ROWS = [
    Row("log-sum-exp", "logSumExps", [doubles(2_000_000)]),
    Row(
        "Black-Scholes",
        "blackScholes",
        [0.03, 0.3, PRICES, PRICES, doubles(1_000_000, low=0.5, high=1.5)],
    ),
    Row("softmax", "rowSoftmax", [floats(2048, 1000)], SINGLE, passes=1),
    Row(
        "layer norm",
        "rowLayerNorm",
        [floats(768), floats(768), floats(2048, 768)],
        SINGLE,
        passes=1,
    ),
    Row("n-body", "forces", [doubles(2048)] * 4),
    Row(
        "Mandelbrot",
        "mandelbrot",
        [200, Array("spaced", (600,), low=-2), Array("spaced", (400,), low=-1)],
        outliers=1e-3,  # at the set's edge, a fused multiply-add changes the count
    ),
    Row("Jacobi", "jacobi", [20, doubles(700, 900)], passes=20),
    Row("nearest centre", "nearest", [doubles(32, 16), doubles(50_000, 16)]),
    Row("column sums", "columnSquares", [doubles(4000, 1000)], passes=1),
    Row("cumsum", "runningSquares", [doubles(2_000_000)], passes=1),
    Row("filter", "upperHalf", [doubles(2_000_000)], passes=1),
    Row("histogram", "histogram", [doubles(2_000_000)], passes=1),
    Row("matmul", "product32", [floats(1024, 1024)] * 2, SINGLE),
    Row("attention", "attention", [floats(12, 512, 64)] * 3, SINGLE),
    Row(
        "convolution",
        "convBlock",
        [floats(64, 64, 3, 3), floats(64), VARIANCES, *[floats(64)] * 2, floats(4, 64, 58, 58)],
        SINGLE,
    ),
]


def main(names: Sequence[str] = ()) -> list[Result]:
    rows = select(ROWS, names)
    if not rows:
        raise SystemExit("The rows are: " + "; ".join(row.name for row in ROWS))
    return table(rows, PEERS)


if __name__ == "__main__":
    main(sys.argv[1:])
