"""How many generated programs each pass is applied to, by its remarks.

python -m differential.passes [COUNT]
"""

import sys
from collections import Counter
from contextlib import suppress

import arrlang
from arrlang.backend import jit
from arrlang.driver.compilation import Compilation
from arrlang.driver.pipeline import FUSION, HORIZONTAL_FUSION, LAWS, NAMES
from arrlang.driver.request import Options

from .executors import request_for
from .generator import program

_WITH_DECISIONS = FUSION.name, HORIZONTAL_FUSION, LAWS  # which the report shows in their own way
_FOR_LAYOUTS = ("memory-order",)  # it has work only if an argument is not row-major
_FOR_LONG_CHAINS = ("branch-balancing",)  # of 24 branches in a row, which no generated program has
# A remark on these would say nothing.
_FOR_EVERY_LOOP = "safepoints", "load-unmasking", "prefetching", "realignment"
_FOR_A_CALL = ("version-selection",)  # it needs a call's sizes, and leaves no remark
_LEFT_OUT = *_WITH_DECISIONS, *_FOR_LAYOUTS, *_FOR_LONG_CHAINS, *_FOR_EVERY_LOOP, *_FOR_A_CALL
PASSES = [name for name in NAMES if name not in _LEFT_OUT]


def applied_to(program):
    compilation = Compilation(request_for(program, Options()), jit.host_target())
    with suppress(arrlang.CompileError):
        assert compilation.module
    return {remark.pass_name for remark in compilation.passes.remarks if remark.is_applied}


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    counts = Counter(name for seed in range(count) for name in applied_to(program(seed)))
    for name in PASSES:
        print(f"{counts[name]:>10,}  {name}")
    return not all(counts[name] for name in PASSES)


if __name__ == "__main__":
    sys.exit(main())
