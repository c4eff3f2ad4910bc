"""GHC's answers, for many programs in one run."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from .inputs import cases_of

_EXTENSIONS = """
    NoMonomorphismRestriction DeriveTraversable GeneralizedNewtypeDeriving LambdaCase MultiWayIf
    NamedFieldPuns RecordWildCards ScopedTypeVariables TupleSections TypeApplications
"""
_IMPORTS = """
    Control.Applicative Control.Monad Data.Bits Data.Char Data.Complex Data.Either Data.Foldable
    Data.Function Data.Int Data.List Data.Maybe Data.Monoid Data.Ord
    Data.Semigroup(Min(..),Max(..)) Data.Word Support
"""


class Answer(NamedTuple):
    """`value` may be "error" or "slow". It `fits` if no `Integer` on the way is past 64 bits."""

    value: object
    fits: bool = True


def _module(k, program):
    calls = [
        f"answer ({name} {case.text})"
        for case in cases_of(program)
        for name in ["f", *["checked"] * program.is_near_limits]
    ]
    imports = "".join(f"import {name}\n" for name in _IMPORTS.split())
    return (
        f"module P{k} (run) where\n{imports}default (Int, Double)\n{program}"
        f"{program.entry('checked', is_checked=True) * program.is_near_limits}"
        f"run :: IO ()\nrun = sequence_ [{', '.join(calls)}]\n"
    )


def _read(line):
    """A result is a flat list of numbers and lists."""
    if line.startswith('"ill-typed'):
        return line
    return line if line.isalpha() else json.loads(f"[{line.replace('(', '').replace(')', '')}]")


def answers(programs):
    """For each program, one for each of its inputs."""
    numbers = range(len(programs))
    with tempfile.TemporaryDirectory() as folder:
        for k, program in enumerate(programs):
            Path(folder, f"P{k}.hs").write_text(_module(k, program))
        main = [f"import qualified P{k}" for k in numbers]
        main.append(f"main = sequence_ [{', '.join(f'P{k}.run' for k in numbers)}]")
        Path(folder, "Main.hs").write_text("\n".join(main))
        command = ["ghc", "-w", "-ignore-dot-ghci", "-fdefer-type-errors", "Main.hs", "-e", "main"]
        command += [f"-i{Path(__file__).parent}", *(f"-X{name}" for name in _EXTENSIONS.split())]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"GHC failed:\n{done.stderr[:4000]}")
    values = map(_read, done.stdout.splitlines())
    return {
        program: [
            Answer(next(values), not program.is_near_limits or next(values) != "error")
            for _ in cases_of(program)
        ]
        for program in programs
    }
