"""Reading a table of 2 million rows, against DuckDB's own reading of the same columns into NumPy.

Each reading runs in a fresh process, after its imports and after the program is checked. The time
is the best of the runs, and the memory is how far the reading raises the process's peak.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import duckdb
import numpy as np
from memory import peak_megabytes

import arrlang
from arrlang.cli.files import read_arguments

COLUMNS = """
    range AS id,
    (hash(range) % 100000) / 100 AS price,
    hash(range + 1) / 2 ** 64 AS weight,
    CASE WHEN range % 10 > 0 THEN (hash(range) % 100)::BIGINT END AS units,
    ['North', 'South', 'East', 'West'][1 + range % 4] AS region,
    DATE '2020-01-01' + (range % 1000)::INTEGER AS day
"""
PROGRAM = """
data Region = North | South | East | West
data Sale = Sale {id :: Int, price :: Double, weight :: Double%s}

main :: [Sale] -> Int
main = length
"""
FIELDS = {"numbers": "", "mixed": ", units :: Maybe Int, region :: Region, day :: Int"}
SELECTED = {"numbers": "id, price, weight", "mixed": "*"}


def reader(side: str, case: str, path: str) -> Callable[[], np.ndarray]:
    """It gives the prices, so that the two sides can be compared."""
    if side == "duckdb":
        query = f"SELECT {SELECTED[case]} FROM '{path}'"
        return lambda: duckdb.connect().execute(query).fetchnumpy()["price"]
    function = arrlang.compile(PROGRAM % FIELDS[case]).main
    return lambda: read_arguments(function, [path])[1][0][1]


def measure(side: str, case: str, path: str) -> None:
    read = reader(side, case, path)
    before, start = peak_megabytes(), perf_counter()
    prices = read()
    print(json.dumps([perf_counter() - start, peak_megabytes() - before, float(prices.sum())]))


def best(side: str, case: str, path: Path, runs: int) -> np.ndarray:
    command = [sys.executable, __file__, "--measure", side, case, str(path)]
    return np.min([json.loads(subprocess.check_output(command)) for _ in range(runs)], axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(*options.measure)
    print("| File | Columns | Arr, s | DuckDB, s | Ratio | Arr, MB | DuckDB, MB | Ratio |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in "csv", "parquet":
            path = Path(folder, f"sales.{suffix}")
            duckdb.execute(f"COPY (SELECT {COLUMNS} FROM range({options.rows})) TO '{path}'")
            for case in SELECTED:
                own, peer = (best(side, case, path, options.runs) for side in ("arr", "duckdb"))
                assert own[2] == peer[2], "the two read different prices"
                times = f"{own[0]:.2f} | {peer[0]:.2f} | {own[0] / peer[0]:.2f}"
                sizes = f"{own[1]:.0f} | {peer[1]:.0f} | {own[1] / peer[1]:.2f}"
                print(f"| {suffix} | {case} | {times} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
