"""Which of the compiler's passes change the code of generated programs.

python -m differential.passes [COUNT]
"""

import inspect
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from unittest import mock

import arrlang
from arrlang.backend import jit
from arrlang.core_ir import nodes as core
from arrlang.core_ir import printer as core_printer
from arrlang.driver import pipeline
from arrlang.driver.compilation import Compilation
from arrlang.driver.request import Options
from arrlang.loop_ir import nodes as loop
from arrlang.loop_ir import printer as loop_printer
from arrlang.loop_ir.analysis.queries import every

from .executors import request_for
from .generator import program


def _with_lanes(function):
    """The printer shows a loop's lanes only once it is vector code."""
    return loop_printer.show(function), [nest.lanes for nest in every(loop.Loop, function.body)]


_PRINTERS = {core.Function: core_printer.show, loop.Function: _with_lanes}
_FOR_GPUS = ("map_to_grid", "widen_filters", "widen_sums")
_FOR_LAYOUTS = ("follow_memory",)  # it has work only if an argument is not row-major
_FOR_LONG_CHAINS = ("balance",)  # of 24 branches in a row, which no generated program has


def _is_pass(function):
    """Whether it takes Core or Loop IR, and gives the same."""
    if not inspect.isfunction(function) or function.__module__ == pipeline.__name__:
        return False
    types = inspect.get_annotations(function, eval_str=True)
    first = next(iter(types.values()), None)
    return first in _PRINTERS and types.get("return") in (first, first | None)


PASSES = [
    name
    for name, function in vars(pipeline).items()
    if _is_pass(function) and name not in (*_FOR_GPUS, *_FOR_LAYOUTS, *_FOR_LONG_CHAINS)
]


def passes_that_change(program, names=PASSES):
    changed = set()

    def watched(name, step):
        def watch(function, *others):
            show = _PRINTERS[type(function)]
            before, result = show(function), step(function, *others)
            if result and show(result) != before:
                changed.add(name)
            return result

        return watch

    with ExitStack() as patches, suppress(arrlang.CompileError):
        for name in names:
            step = watched(name, getattr(pipeline, name))
            patches.enter_context(mock.patch.object(pipeline, name, step))
        assert Compilation(request_for(program, Options()), jit.host_target()).loops
    return changed


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    counts = Counter(name for seed in range(count) for name in passes_that_change(program(seed)))
    for name in PASSES:
        print(f"{counts[name]:>10,}  {name}")
    return not all(counts[name] for name in PASSES)


if __name__ == "__main__":
    sys.exit(main())
