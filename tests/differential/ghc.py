"""GHC as an oracle, for the generated programs that are also Haskell.

    python -m differential.ghc --count 1000 --seed 1

The reference is one reading of Haskell's rules, and GHC is the authority on them.

Where GHC gives a value, Arr gives the same one; but it may fail instead where the
reference does, since arrays are stricter than lists. Where GHC fails, so does Arr.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from .agreement import Verdict, outcome_of
from .datatypes import Array, Complex, Product, fill
from .executors import fused
from .expectations import cases_of
from .generator import stream
from .isolation import isolated, warm_up
from .reference.run import Failure
from .reference.values import at, length
from .shrinker import shrink
from .signatures import library

_BATCH = 200  # programs in one run of GHC
_MOST_WORK = 1500  # `!` on a list is slow
# The functions that `Shim.hs` exports, and whose every bit is decided.
_NAMES = """
    id const flip . $ $! & on fst snd swap curry uncurry until seq error materialize otherwise not
    && || == /= < <= > >= min max minBound maxBound + - * / negate abs signum subtract recip ^ quot
    rem div mod quotRem divMod even odd gcd lcm fromIntegral realToFrac truncate round floor ceiling
    fround ffloor isNaN isInfinite .&. .|. xor complement popCount shiftL shiftR testBit :+ realPart
    imagPart conjugate enumFrom enumFromThen enumFromTo enumFromThenTo succ pred length generate !
    update map zipWith zipWith3 concatMap foldl' reduce sum product : ++ concat replicate repeat
    iterate iterateN null !! head last tail init take drop splitAt takeWhile dropWhile span break
    filter partition findIndices reverse transpose imap zip zip3 unzip unzip3 foldl foldr foldl1
    foldl1' foldr1 maximum minimum and or all any elem notElem scanl scanl' scanl1 scanr scanr1
    mapAccumL sort sortOn argsort argmin argmax scan cumsum slice chunksOf windows roll pad gather
    scatter scatterWith dot matvec matmul batchMatmul cycle updateSlice //
"""
_HEAD = """{-# LANGUAGE NoImplicitPrelude, NoMonomorphismRestriction, NoMonoLocalBinds #-}
import Shim
import Wire
default (Int, Double)
"""


def wire(type_, value):
    """As `Wire.hs` writes it."""
    if isinstance(type_, Array):
        rows = (wire(type_.row, at(value, k)) for k in range(length(value)))
        return [length(value), *chain.from_iterable(rows)]
    if isinstance(type_, Product):
        return [*chain.from_iterable(map(wire, type_.fields, value))]
    if isinstance(type_, Complex):
        return wire(type_.part, value.real) + wire(type_.part, value.imag)
    if value.dtype.kind == "f":
        return [-1 if np.isnan(value) else int(value.view(f"u{value.itemsize}"))]
    return [int(value)]


@cache
def _small_cases(program):
    """Those in which nothing is left to rounding, or to the compiler's choice."""
    cases = cases_of(program)
    return [c for c in cases if c.work <= _MOST_WORK and not (c.is_inexact or c.has_doubts)]


def answers(programs):
    """For each program, GHC's line for each of its inputs."""
    calls = []
    for k, program in enumerate(programs):
        type_ = Product(tuple(argument.type for argument in program.arguments))
        numbers = ([k, *wire(type_, case.given.values)] for case in _small_cases(program))
        calls += [(program, " ".join(map(str, line))) for line in numbers]
    main = f"main = serve [{', '.join(f'call f_{k}' for k in range(len(programs)))}]\n"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "Main.hs")
        file.write_text(_HEAD + "".join(p.numbered(k) for k, p in enumerate(programs)) + main)
        command = [
            "ghc",
            "-w",
            "-ignore-dot-ghci",
            f"-i{Path(__file__).parent}",
            file,
            "-e",
            "main",
        ]
        lines = "".join(f"{line}\n" for _, line in calls)
        done = subprocess.run(command, input=lines, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"GHC failed:\n{done.stderr[:4000]}")
    found = {program: [] for program in programs}
    for (program, _), answer in zip(calls, done.stdout.splitlines(), strict=True):
        found[program].append(answer)
    return found


def _written(type_, arrays):
    remaining = iter(arrays)
    return " ".join(map(str, wire(type_, fill(type_, lambda *_: next(remaining)[()]))))


def judge(program, lines):
    verdict, function = Verdict(), fused(program)
    for case, line in zip(_small_cases(program), lines, strict=True):
        if line == "no rows":
            verdict.inputs["calls that lists cannot model"] += 1
            continue
        outcome = outcome_of(program, function, case)
        has_failed = isinstance(outcome, Exception)
        ours = "error" if has_failed else _written(program.body.type, outcome)
        if ours == line:
            verdict.inputs["calls that fail in both" if has_failed else "calls with one value"] += 1
        elif has_failed and isinstance(case.expected, Failure):
            verdict.inputs["calls that fail only in Arr"] += 1
        else:
            kind = "a value" if line == "error" else "an error" if has_failed else "another value"
            verdict.fault = f"Arr gave {kind}"
            verdict.detail = (
                f"Arr: {outcome}\nits numbers: {ours}\nGHC's:       {line}\non {case.given}"
            )
            break
    return verdict


def verdicts(programs):
    lines = answers(programs)

    def judge_all(programs):
        for program in programs:
            try:
                yield judge(program, lines[program])
            except Exception as error:
                yield Verdict(f"Arr raised {type(error).__name__}", str(error))

    return isolated(programs, judge_all)


def _shrunk(program, fault):
    def fails(candidate):
        return next(verdicts([candidate])).fault == fault

    smallest = shrink(program, fails, seconds=180)
    return smallest, next(verdicts([smallest]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-shrink", dest="shrinks", action="store_false")
    parser.add_argument(
        "--calls", action="store_true", help="only recursion and repeated functions"
    )
    options = parser.parse_args()
    if not shutil.which("ghc"):
        return "this needs `ghc`, which Debian has as a package of that name"
    sys.stdout.reconfigure(line_buffering=True)
    warm_up()
    counts, stop = Counter(programs=options.count), options.seed + options.count
    functions = {name: library()[name] for name in _NAMES.split()}
    for first in range(options.seed, stop, _BATCH):
        count = min(_BATCH, stop - first)
        programs = stream(first, count, functions, haskell=True, calling=options.calls)
        for program, verdict in zip(programs, verdicts(programs), strict=True):
            counts += verdict.inputs
            if verdict.fault:
                counts["faults"] += 1
                if options.shrinks and counts["faults"] == 1:
                    program, verdict = _shrunk(program, verdict.fault)
                print(f"\n-- program {program.seed}: {verdict.fault}\n{program}{verdict.detail}\n")
    for label, number in sorted(counts.items()):
        print(f"{number:>10,}  {label}")
    return counts["faults"] > 0


if __name__ == "__main__":
    sys.exit(main())
