"""A long run: a range of programs, judged in child processes, with a log to resume from.

python -m differential.campaign --seed 0 --count 20000 --log runs.jsonl
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from .executors import EXECUTORS
from .generator import program
from .isolation import verdicts, warm_up
from .pairs import pair_program, pairs
from .shrinker import shrink

_BATCH = 200  # programs in a line of the log, and at most in one library
_SLOW_SECONDS = 15
_LINES = {"1 to 4": 4, "5 to 10": 10, "11 to 19": 19, "20 to 49": 49, "50 to 100": 100}
_MAKERS = {
    "program": program,
    "pair": pair_program,
    "calling program": partial(program, calling=True),
}


def executors_for(program, every):
    """Executors stand in for a reference that a program lacks."""
    always = () if program.has_reference else ("interpreter", "scalar")
    periods = {name: executor.every for name, executor in EXECUTORS.items()} | every
    return tuple(
        name for name, n in periods.items() if name in always or (n and program.seed % n == 0)
    )


def run_batch(kind, numbers, every=None, shrinks=True, known_faults=None):
    """Every `every[name]`th program goes through an executor. Gives a record for the log."""
    every, known_faults = every or {}, set() if known_faults is None else known_faults
    programs = [found for number in numbers if (found := _MAKERS[kind](number))]
    counts, faults = Counter({f"{kind}s that no program has": len(numbers) - len(programs)}), {}
    for found, verdict in zip(
        programs, verdicts(programs, lambda p: executors_for(p, every)), strict=True
    ):
        counts += _counts(kind, found, verdict)
        if verdict.seconds > _SLOW_SECONDS:
            print(f"{kind} {found.seed} took {verdict.seconds:.0f} s of CPU")
        if fault := verdict.fault:
            faults[found.seed] = fault
            if shrinks and fault not in known_faults:
                found, verdict = shrunk(found, fault, executors_for(found, every))
            known_faults.add(fault)
            print(f"\n-- {kind} {found.seed}: {fault}\n{found}{verdict.detail}\n")
    return {"kind": kind, "numbers": list(numbers), "counts": counts, "faults": faults}


def _counts(kind, program, verdict):
    lines = next((label for label, most in _LINES.items() if program.lines <= most), "more")
    counts = Counter([f"{kind}s", f"{kind}s of {lines} lines"])
    counts += {f"calls of {name}": n for name, n in verdict.calls.items()}
    counts += {f"{kind}s in {name}": 1 for name in verdict.calls}
    counts += {f"inputs {what}": n for what, n in verdict.inputs.items() if what != "refused"}
    counts[f"{kind}s that the compiler may refuse, and did"] = verdict.inputs["refused"]
    counts[f"{kind}s with a value on some input"] = int("with a value" in verdict.inputs)
    counts[f"{kind}s with a value on every input"] = int([*verdict.inputs] == ["with a value"])
    return counts


def shrunk(program, fault, names, prepare=None):
    """A smaller program with the same fault, and its verdict."""
    if (culprit := fault.split()[0]) in names and "alone" not in fault and "differs" not in fault:
        names = (culprit,)

    def verdict_on(candidate):
        return next(verdicts([candidate], names, prepare))

    smallest = shrink(program, lambda candidate: verdict_on(candidate).fault == fault)
    return smallest, verdict_on(smallest)


def _commit():
    command = ["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="the first program's number")
    parser.add_argument("--count", type=int, help="by default 1,000 programs, or all the pairs")
    parser.add_argument(
        "--pairs",
        dest="kind",
        action="store_const",
        const="pair",
        default="program",
        help="run the pairs of a producer and a consumer",
    )
    parser.add_argument(
        "--calls",
        dest="kind",
        action="store_const",
        const="calling program",
        help="run only programs that recurse or repeat a function",
    )
    parser.add_argument("--log", type=Path, help="a line for each batch; what agreed is not rerun")
    parser.add_argument("--total", nargs="+", type=Path, metavar="LOG", help="only sum these")
    parser.add_argument("--no-shrink", dest="shrinks", action="store_false")
    parser.add_argument(
        "--every",
        nargs="*",
        default=[],
        metavar="EXECUTOR=N",
        type=lambda text: (text.partition("=")[0], int(text.partition("=")[2])),
        help=f"every Nth program goes through it, or with 0 none ({', '.join(EXECUTORS)})",
    )
    options = parser.parse_args()
    if any(name not in EXECUTORS or n < 0 for name, n in options.every):
        parser.error("--every takes an executor's name and a number, as in library=4")
    return options


def main():
    options, known_faults = _options(), set()
    if options.total:
        summarise([record for log in options.total for record in _read(log)])
        return False
    records = _read(options.log) if options.log and options.log.exists() else []
    kind, old = options.kind, len(records)
    stop = options.seed + (options.count or (1000 if kind != "pair" else len(pairs())))
    agreed = {number for number, fault in _latest(records, kind).items() if not fault}
    numbers = range(options.seed, stop if kind != "pair" else min(stop, len(pairs())))
    numbers = [number for number in numbers if number not in agreed]
    sys.stdout.reconfigure(line_buffering=True)
    np.set_printoptions(threshold=60)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARR_CACHE_DIR"] = folder
        warm_up()
        for first in range(0, len(numbers), _BATCH):
            batch, started = numbers[first : first + _BATCH], sum(os.times()[:4])
            record = run_batch(kind, batch, dict(options.every), options.shrinks, known_faults)
            record |= {"commit": _commit(), "seconds": round(sum(os.times()[:4]) - started, 1)}
            records.append(record)
            if options.log:
                with options.log.open("a") as log:
                    print(json.dumps(record), file=log)
            outcome = f"{len(record['faults'])} faults, {record['seconds']} s of CPU"
            print(f"{kind}s {batch[0]} to {batch[-1]}: {outcome}")
    summarise(records)
    return any(record["faults"] for record in records[old:])


def _read(log):
    return list(map(json.loads, log.read_text().splitlines()))


def _latest(records, kind):
    """By number, the fault of each program's last run, or `None`."""
    found = {}
    for record in (record for record in records if record["kind"] == kind):
        found |= dict.fromkeys(record["numbers"])
        found |= {int(number): fault for number, fault in record["faults"].items()}
    return found


def longest_agreement(records, kind):
    """The most consecutive numbers of which no program has ever had a fault in these records."""
    faulty = {int(n) for record in records if record["kind"] == kind for n in record["faults"]}
    lengths = {}
    for number in sorted(_latest(records, kind).keys() - faulty):
        lengths[number] = lengths.get(number - 1, 0) + 1
    return max(lengths.values(), default=0)


def summarise(records):
    totals = sum((Counter(record["counts"]) for record in records), Counter())
    totals += Counter(f"faults: {f}" for record in records for f in record["faults"].values())
    totals += {f"{kind}s in a row that agree": longest_agreement(records, kind) for kind in _MAKERS}
    totals["commits"] = len({record["commit"] for record in records})
    totals["seconds of CPU"] = round(sum(record["seconds"] for record in records))
    for label, number in sorted(totals.items()):
        print(f"{number:>10,}  {label}")


if __name__ == "__main__":
    sys.exit(main())
