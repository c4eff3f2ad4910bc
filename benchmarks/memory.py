"""How far `sum (map f (map g xs))` over 400 MB raises the peak memory of a fresh process."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

import arrlang


def peak_megabytes() -> float:
    """Linux's own figure. `getrusage` would include the peak of the process that started this."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def rise(run: Callable[[], float]) -> tuple[float, float]:
    before = peak_megabytes()
    return run(), peak_megabytes() - before


def main() -> None:
    function = arrlang.function(r"\xs -> sum (map (^ 2) (map (subtract 0.5) xs))")
    function(np.zeros(1))  # the compiler's own memory is not the point
    xs = np.random.default_rng(0).random(50_000_000)
    answer, own = rise(lambda: function(xs))
    expected, peer = rise(lambda: np.sum((xs - 0.5) ** 2))
    np.testing.assert_allclose(answer, expected, rtol=1e-12)
    rises = f"{own:.1f} MB in Arr, and {peer:.0f} MB in NumPy"
    print(f"Peak memory over {xs.nbytes / 1e6:.0f} MB rises by {rises}.")


if __name__ == "__main__":
    main()
