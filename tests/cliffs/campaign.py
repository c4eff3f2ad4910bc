"""Looks for generated programs that a variant runs much faster: faults of the cost model.

python -m cliffs.campaign --seed 0 --count 200
"""

import argparse
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace

from differential.generator import program
from differential.isolation import warm_up
from differential.programs import DIMENSIONS
from differential.shrinker import shrink

from arrlang.driver.pipeline import NAMES

from .summary import meets_the_aim, report, summary
from .trial import Settings, outcome_of
from .variants import KINDS

_PROGRESS = 25  # programs between two lines that show it


def shrunk(found, outcome, settings, seconds):
    """A smaller program, grown anew, on which the same group of variants wins; and its outcome."""
    settings = replace(settings, only=outcome.findings[0].group, sizes=None, is_verbose=False)
    outcomes = {found: outcome}
    least = outcome.ratio**0.5  # so that a cliff does not shrink to some other, slight win

    def still_wins(candidate):
        outcomes[candidate] = outcome_of(candidate, settings)
        return outcomes[candidate].ratio > least

    smallest = shrink(found, still_wins, seconds)
    return smallest, outcomes[smallest]


def _size(text):
    name, _, number = text.partition("=")
    if name not in DIMENSIONS.values() or not number.isdecimal() or int(number) < 2:
        raise argparse.ArgumentTypeError("a size is n, m or p and at least 2, as in n=5000")
    return name, int(number)


def _options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the first program's number")
    add("--count", type=int, default=200)
    add("--variants", type=int, default=8, help="the most to time for a program, or 0 for all")
    add("--only", nargs="+", default=[], metavar="WORD", help="as in `seq` or `without tiling`")
    add(
        "--also-without",
        nargs="+",
        default=[],
        choices=NAMES,
        metavar="PASS",
        help="switch these off too, though they leave no remark, as the two fusions do not",
    )
    add("--sizes", nargs="+", default=[], type=_size, metavar="NAME=N", help="in place of growing")
    add("--threads", type=int, default=1)
    add("--shrink", type=float, nargs="?", const=60, metavar="SECONDS", help="for each program")
    add("--verbose", action="store_true", help="print every program, and every variant's fate")
    options = parser.parse_args()
    if options.only and options.only[0] not in KINDS:
        parser.error(f"--only starts with one of {', '.join(KINDS)}")
    if min(options.seed, options.variants) < 0 or min(options.count, options.threads) < 1:
        parser.error("--seed and --variants are at least 0, and --count and --threads at least 1")
    return options


def _run(seed, settings, shrink_seconds):
    found = program(seed)
    if settings.is_verbose:
        print(f"program {seed}")
    outcome = outcome_of(found, settings)
    if settings.is_verbose and outcome.passed_over:
        print(f"   it is among those that {outcome.passed_over}")
    if outcome.findings or outcome.faults or settings.is_verbose:
        print(f"\n{report(found, outcome)}")
    if outcome.findings and shrink_seconds:
        smallest, its_outcome = shrunk(found, outcome, settings, shrink_seconds)
        if smallest is not found:
            print(report(smallest, its_outcome, "shrunk from program"))
    return outcome


def main():
    options, outcomes = _options(), {}
    settings = Settings(
        most_variants=options.variants,
        only=" ".join(options.only),
        also_without=tuple(options.also_without),
        sizes=dict(options.sizes),
        threads=options.threads,
        is_verbose=options.verbose,
    )
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        os.environ["ARR_CACHE_DIR"] = folder
        warm_up()
        for seed in range(options.seed, options.seed + options.count):
            outcomes[seed] = _run(seed, settings, options.shrink)
            if len(outcomes) % _PROGRESS == 0:
                print(f"{len(outcomes)} programs, {sum(os.times()[:4]):.0f} s of CPU")
    print(f"\n{summary(outcomes)}\n")
    print(f"--threads {options.threads}, {sum(os.times()[:4]):.0f} s of CPU")
    return not meets_the_aim(outcomes) or any(outcome.faults for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
