"""Counts what a call does, so that a test of its cost needs no clock."""

from typing import NamedTuple

import numpy as np

from arrlang.core_ir.interpreter import interpret
from arrlang.driver.machine_code import compilation_of
from arrlang.driver.report.probing import probed
from arrlang.lang.dtypes import INT
from arrlang.lang.operands import Var, as_size
from arrlang.lang.stack import deep
from arrlang.loop_ir.analysis.queries import bodies
from arrlang.loop_ir.arrays import lower_arrays, lower_histograms
from arrlang.loop_ir.builder import Builder
from arrlang.loop_ir.instrumentation import with_results
from arrlang.loop_ir.lower import lower
from arrlang.loop_ir.nodes import CompressStore, DoWhile, Loop, Store
from arrlang.loop_ir.vectorise.loops import vectorise


class Counts(NamedTuple):
    stored_bytes: int
    iterations: int


def counts(function, *arguments):
    """Of the code as it is before the loop passes, on one thread."""
    call = function.prepare(*arguments)
    compilation = compilation_of(call.request)
    stored, iterations = Var("stored", INT), Var("iterations", INT)

    def instrument(code, is_loop):
        out = Builder()
        if is_loop:
            out.count_up(iterations, 1)
        for statement in code:
            for k, body in enumerate(bodies(statement)):
                instrument(body, not k and isinstance(statement, Loop | DoWhile))
            if isinstance(statement, Store | CompressStore):
                out.count_up(stored, as_size(statement.value.dtype.bytes))
            out.emit(statement)
        code[:] = out.code

    def counting(first_slot):
        plain = lower_arrays(lower_histograms(lower(compilation.tensors, can_resize=True)))
        instrument(plain.body, False)
        return vectorise(with_results(plain, [stored, iterations], first_slot))

    return Counts(*probed(compilation, counting, 2, call.flattened)())


def assert_as_interpreted(function, *arguments):
    """The interpreter runs Core as it was before any pass, and changes nothing in place."""
    call, results = function.prepare(*arguments), function(*arguments)
    expected = deep(interpret, compilation_of(call.request).core, call.flattened)
    for got, wanted in zip(_flat(results), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def _flat(result):
    return [x for part in result for x in _flat(part)] if isinstance(result, tuple) else [result]
