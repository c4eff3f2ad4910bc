"""The four fusion laws and a dot product, against NumPy, Numba, JAX and numexpr."""

import sys
from collections.abc import Iterator, Sequence

from inputs import Array, doubles
from race import Result, Row, select, table

PEERS = ["NumPy", "Numba", "Numba parallel", "JAX", "numexpr"]


def rows(size: int, label: str) -> Iterator[Row]:
    xs, integers = doubles(size), Array("integers", (size,), "int64", high=1000)
    yield Row(f"1 map . map, {label}", "law1", [xs], passes=1)
    yield Row(f"2 zipWith of maps, {label}", "law2", [xs, xs], passes=1)
    yield Row(f"3 sum . map, {label}", "law3", [xs], passes=1)
    # A fold of floats must keep its order, which none of the array peers can do.
    yield Row(f"4 foldl' . map, Int, {label}", "law4", [integers], passes=1)
    yield Row(f"dot, {label}", "inner", [xs, xs], passes=1)


ROWS = [*rows(100_000, "1e5"), *rows(20_000_000, "2e7")]


def main(names: Sequence[str] = ()) -> list[Result]:
    chosen = select(ROWS, names)
    if not chosen:
        raise SystemExit("The rows are: " + "; ".join(row.name for row in ROWS))
    return table(chosen, PEERS)


if __name__ == "__main__":
    main(sys.argv[1:])
