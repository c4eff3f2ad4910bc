"""Large programs compile, and absurd ones are refused, with limited memory and CPU time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sampling import IS_FULL

from arrlang.lang.diagnostics import CompileError
from arrlang.lang.stack import deep


@pytest.mark.parametrize("group", ["ordinary", "at_the_limits", "explosive"])
def test_programs(group, tmp_path):
    every = "6" if group == "ordinary" and not IS_FULL else "1"
    command = [sys.executable, Path(__file__).with_name("programs.py"), group, every]
    # Each thread takes address space, and their number would follow the machine's cores.
    variables = os.environ | {"ARR_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ": ok" in done.stdout and "WRONG" not in done.stdout, done.stdout


def test_a_pass_that_runs_out_of_stack_gives_a_diagnostic():
    def endless():
        return sum(map(lambda _: endless(), [0]))  # noqa: C417 (through C, for real stack)

    with pytest.raises(CompileError, match="LimitExceeded"):
        deep(endless)
