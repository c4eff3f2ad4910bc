"""The interpreter, unfused code and fused code agree, bit for bit, on generated programs.

`ARR_SEEDS=1000:2000 pytest tests/differential` tries other seeds, and shrinks a program that fails.
"""

import os

import numpy as np
import pytest
from differential.generator import Program, shrink

import arrlang
from arrlang.core_ir.interpreter import interpret
from arrlang.driver.function import Function
from arrlang.driver.machine_code import compilation_of
from arrlang.driver.origins import Definition
from arrlang.driver.pipeline import Options
from arrlang.frontend import api
from arrlang.lang.stack import deep

SEEDS = [0, 1, 2, 3, 259]  # the last has kernels that are hard to merge without a cycle
if "ARR_SEEDS" in os.environ:
    SEEDS = range(*map(int, os.environ["ARR_SEEDS"].split(":")))
SIZES = [(0, 2), (1, 1), (2, 0), (7, 3), (3, 9), (17, 2), (33, 1)]
LARGE_SIZES = [(255, 17), (70001, 3)]
DTYPES = {"Int": "int64", "Double": "float64", "Float": "float32"}
LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "backwards": lambda a: np.flip(np.flip(a).copy()),
    "gapped": lambda a: np.repeat(a, 3, axis=-1)[..., 1::3],
}


def make_arguments(program, seed, n, m):
    rng = np.random.default_rng([seed, n, m])
    layout = [np.ascontiguousarray, *LAYOUTS.values()][seed % 5]
    arguments = [int(rng.integers(-2, 8))]
    for name in ("xs", "ys", "grid"):
        element = program.inputs[name].element
        dtype = np.dtype(DTYPES.get(element) or element.replace("Word", "uint").lower())
        values = rng.integers(-6, 12, (n, m) if name == "grid" else n)
        arguments.append(layout((values * 0.7 if dtype.kind == "f" else values).astype(dtype)))
    return arguments


def arrays_of(result):
    return list(map(np.asarray, result if isinstance(result, tuple | list) else [result]))


def assert_same_bits(results, wanted, context):
    for got, want in zip(arrays_of(results), arrays_of(wanted), strict=True):
        assert got.shape == want.shape, context
        np.testing.assert_array_equal(got, want, context)
        assert np.all((np.signbit(got) == np.signbit(want)) | (got != got)), context


def check(program, seed):
    checked = deep(api.check_module, api.make_source(str(program), "<generated>"), None)
    fused = Function(Definition(checked, "f"), Options())
    unfused = Function(Definition(checked, "f"), Options(fuse=False, enforce_laws=False))
    cores = {}
    for sizes in SIZES + LARGE_SIZES * program.linear:
        arguments = make_arguments(program, seed, *sizes)
        if sizes in SIZES:
            call = fused.prepare(*arguments)
            if call.request.layouts not in cores:
                cores[call.request.layouts] = compilation_of(call.request).core
            wanted = deep(interpret, cores[call.request.layouts], call.ports)
        else:
            arrlang.set_threads(1)
            wanted = unfused(*arguments)
        arrlang.set_threads(3)
        assert_same_bits(fused(*arguments), wanted, f"fused, at sizes {sizes}")
        assert_same_bits(unfused(*arguments), wanted, f"unfused, at sizes {sizes}")
        assert_same_bits(arguments, make_arguments(program, seed, *sizes), "an argument changed")


def fault_of(program, seed):
    try:
        check(program, seed)
    except Exception as error:
        return type(error), getattr(error, "code", None)
    finally:
        arrlang.set_threads(None)
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_three_ways_agree(seed):
    program = Program(seed)
    if fault := fault_of(program, seed):
        if "ARR_SEEDS" in os.environ:
            shrink(program, lambda smaller: fault_of(smaller, seed) == fault)
        print(program)
        check(program, seed)
    assert fault is None
