"""Generated programs with sum types, classes, `Integer` and `Char`, against GHC.

python -m haskell.campaign --seed 0 --count 1000
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter

from differential.executors import EXECUTORS
from differential.isolation import warm_up

from .agreement import verdicts
from .generator import program
from .shrinker import shrink

_BATCH = 50  # programs in one run of GHC
_SLOW_SECONDS = 15
_EVERY = {
    **{"fused": 1, "interpreter": 3, "unfused": 7, "scalar": 11, "miniature": 13},
    **{"gpu": 17, "sharing": 19, "dask": 23, "library": 41},
}


def executors_for(program):
    return [name for name in _EVERY if program.seed % _EVERY[name] == 0]


def run(seeds, names_for=executors_for, shrink_seconds=0):
    counts = Counter()
    for first in range(0, len(seeds), _BATCH):
        programs = [program(seed) for seed in seeds[first : first + _BATCH]]
        for found, verdict in zip(programs, verdicts(programs, names_for), strict=True):
            counts += verdict.inputs + Counter(f"programs in {name}" for name in verdict.calls)
            counts["programs"] += 1
            if verdict.seconds > _SLOW_SECONDS:
                print(f"program {found.seed} took {verdict.seconds:.0f} s of CPU")
            if fault := verdict.fault:
                counts.update(["faults", f"faults: {fault}"])
                if shrink_seconds and counts[f"faults: {fault}"] == 1:
                    names = [name for name in fault.split()[:1] if name in EXECUTORS]
                    found, verdict = shrink(
                        found, verdict, names or names_for(found), shrink_seconds
                    )
                print(f"\n-- program {found.seed}: {fault}\n{found}{verdict.detail}\n")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--executors", nargs="+", choices=EXECUTORS, help="for every program")
    options = parser.parse_args()
    if not shutil.which("ghc"):
        return "this needs `ghc`, which Debian has as a package of that name"
    sys.stdout.reconfigure(line_buffering=True)
    seeds = range(options.seed, options.seed + options.count)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARR_CACHE_DIR"] = folder
        warm_up()
        counts = run(seeds, lambda p: options.executors or executors_for(p), options.shrink)
    for label, number in sorted(counts.items()):
        print(f"{number:>10,}  {label}")
    return counts["faults"] > 0


if __name__ == "__main__":
    sys.exit(main())
