"""Shows an Arr program, what the compiler made of it, and its time beside NumPy's."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np

import arrlang

SOURCE = Path(__file__).with_name("huber.arr")
POINTS = 2_000_000
ROUNDS = 9


def numpy_loss(slope, offset, xs, ys):
    size = np.abs(slope * xs + offset - ys)
    return np.where(size <= 1, 0.5 * size**2, size - 0.5).sum()


def heading(title):
    print(f"\n{title}\n{'-' * len(title)}")


def main():
    heading(f"The program: {SOURCE.name}")
    print(SOURCE.read_text(encoding="utf-8").rstrip())

    random = np.random.default_rng(0)
    xs = random.uniform(0, 10, POINTS)
    ys = 2 * xs + 1 + random.normal(size=POINTS)
    arguments = (2.0, 1.0, xs, ys)
    loss = arrlang.load(SOURCE).loss

    heading(f"Its fusion report, for {POINTS:,} points")
    print(loss.report(*arguments))

    heading("The answers")
    answer, expected = loss(*arguments), numpy_loss(*arguments)
    np.testing.assert_allclose(answer, expected, rtol=1e-12)
    print(f"NumPy  {expected:.6f}\nArr    {answer:.6f}")

    heading(f"The times, best of {ROUNDS}")
    counts = sorted({1, arrlang.get_threads()})
    numpy_times, arr_times = [], {count: [] for count in counts}
    for _ in range(ROUNDS):  # taking turns, so that a busy moment slows them all
        numpy_times.append(timeit.timeit(partial(numpy_loss, *arguments), number=1))
        for count, times in arr_times.items():
            arrlang.set_threads(count)
            times.append(timeit.timeit(partial(loss, *arguments), number=1))

    baseline = min(numpy_times)
    print(f"{'NumPy':18}{baseline * 1000:7.2f} ms")
    for count, times in arr_times.items():
        label, best = f"Arr, {count} thread{'s' * (count > 1)}", min(times)
        print(f"{label:18}{best * 1000:7.2f} ms  {baseline / best:5.1f} times NumPy's speed")


if __name__ == "__main__":
    main()
