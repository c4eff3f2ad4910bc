"""Checks the derivatives of a range of generated programs, in child processes.

python -m derivatives.campaign --seed 0 --count 1000
"""

import argparse
import os
import sys
import tempfile
from collections import Counter

import numpy as np
from differential.executors import EXECUTORS
from differential.isolation import isolated, warm_up
from differential.shrinker import shrink

from .checks import judge
from .subjects import subject

_EVERY = {"gpu": 13, "dask": 17, "library": 61, "sharing": 7}  # in place of `fused`
_SECOND_ORDER_ODDS = 5
_BATCH = 20


def executor_for(program):
    return next((name for name, n in _EVERY.items() if program.seed % n == n - 1), "fused")


def verdicts(programs, prepare=None, executor_for=executor_for):
    """The child first calls `prepare`."""

    def judge_all(programs):
        if prepare:
            prepare()
        for program in programs:
            yield judge(program, executor_for(program), program.seed % _SECOND_ORDER_ODDS == 0)

    return isolated(programs, judge_all)


def shrunk(program, fault, seconds, executor_for):
    """A smaller program with the same fault, and its verdict."""

    def verdict(program):
        return next(verdicts([program], None, executor_for))

    smallest = shrink(program, lambda other: verdict(other).fault == fault, seconds)
    return smallest, verdict(smallest)


def run(seeds, shrink_seconds=0, calling=False, executor_for=executor_for):
    """Prints each fault, and gives the counts."""
    counts = Counter()
    for first in range(0, len(seeds), _BATCH):
        programs = [subject(seed, calling) for seed in seeds[first : first + _BATCH]]
        for program, verdict in zip(programs, verdicts(programs, None, executor_for), strict=True):
            counts += verdict.inputs + Counter(["programs", f"programs in {executor_for(program)}"])
            if fault := verdict.fault:
                if shrink_seconds and not counts[f"faults: {fault}"]:
                    program, verdict = shrunk(program, fault, shrink_seconds, executor_for)
                counts.update(["faults", f"faults: {fault}"])
                print(f"\n-- program {program.seed}: {fault}\n{program}{verdict.detail}\n")
        print(f"{counts['programs']} programs, {counts['faults']} faults")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="the first program's number")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument(
        "--shrink", type=float, default=60, metavar="SECONDS", help="for each kind of fault"
    )
    parser.add_argument(
        "--calls", action="store_true", help="only recursion and repeated functions"
    )
    parser.add_argument("--executor", choices=EXECUTORS, help="for all the programs")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    np.set_printoptions(threshold=60)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARR_CACHE_DIR"] = folder
        warm_up()
        seeds = range(options.seed, options.seed + options.count)
        counts = run(
            seeds, options.shrink, options.calls, lambda p: options.executor or executor_for(p)
        )
    counts["seconds of CPU"] = round(sum(os.times()[:4]))
    for label, number in sorted(counts.items()):
        print(f"{number:>10,}  {label}")
    return counts["faults"] > 0


if __name__ == "__main__":
    sys.exit(main())
