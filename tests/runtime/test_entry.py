"""The native entry: what reaches the slots, what comes back, and what is left to Python."""

import gc
import pickle
import sys
import weakref
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from runtime.kernels import INTEGER, VECTOR, Owner, load

from arrlang.backend import jit
from arrlang.backend.entry.arrays import element_type, layout_of, numpy_dtype
from arrlang.backend.entry.executable import Executable
from arrlang.backend.entry.tables import argument_slots
from arrlang.lang.diagnostics import CompileError, CompilerBug, RunError
from arrlang.lang.dtypes import DType
from arrlang.lang.signature import FlatType

COMPLEX = [FlatType(DType.Float, 0, True), FlatType(DType.Double, 0, True)]
SCALARS = [FlatType(dtype, 0) for dtype in DType] + COMPLEX


def copy_slots(count):
    return f"""
        define i32 @main(ptr %context, ptr %arguments, ptr %results) {{
          call void @llvm.memcpy.p0.p0.i64(ptr %results, ptr %arguments, i64 {8 * count}, i1 0)
          ret i32 0
        }}
    """


def identity(flat_types, nesting=None):
    return load(copy_slots(sum(map(argument_slots, flat_types))), flat_types, flat_types, nesting)


def served(executable, *arguments):
    owner = Owner()
    owner.executable = executable
    executable.serve(owner, arguments)
    return owner


def slots_of(array):
    """An owner that gives the slots of arrays like this one."""
    flat_type = replace(element_type(array.dtype), rank=array.ndim)
    count = argument_slots(flat_type)
    layouts = [layout_of(array)]
    return served(
        load(copy_slots(count), [flat_type], [INTEGER] * count, (None,) * count, layouts), array
    )


def test_every_scalar_type_goes_in_and_comes_out():
    values = [numpy_dtype(p).type(1.5 - 2j if p.is_complex else 101) for p in SCALARS]
    nesting = (None,) * len(SCALARS)
    results = identity(SCALARS, nesting)(*values, *nesting)
    assert results == tuple(values)
    assert [type(result).__name__ for result in results] == [
        *("bool", "int8", "int16", "int32", "int", "uint8", "uint16", "uint32", "int"),
        *("float16", "bfloat16", "float32", "float", "complex64", "complex"),
    ]


@pytest.mark.parametrize(
    ("flat_type", "accepted", "refused"),
    [
        (FlatType(DType.Int8, 0), [1, -128, 127], [128, -129, 2**70, 1.0, True, np.int8(1)]),
        (FlatType(DType.Word64, 0), [0, 2**63 - 1], [-1, 2**63]),
        (FlatType(DType.Double, 0), [0.1, -np.inf], [1, np.float64(1), None]),
        (FlatType(DType.Double, 0), [3, -(2**53)], [2**64, 3.0]),
        (FlatType(DType.Float, 0), [0.5, -3.0], [1j]),
        (FlatType(DType.Bool, 0), [True, False], [1]),
        (COMPLEX[1], [1 - 2j], [1.0]),
    ],
)
def test_python_numbers(flat_type, accepted, refused):
    owner = served(identity([flat_type]), accepted[0])
    assert [owner(value) for value in accepted] == accepted
    assert [owner(value) for value in refused] == ["slow"] * len(refused)
    assert owner() == owner(accepted[0], 1) == owner(accepted[0], out=None) == "slow"


def test_tuples_in_and_named_tuples_out():
    Point = namedtuple("Point", "x y")
    owner = served(identity([INTEGER] * 3, (None, Point(None, None), ())), (1, (2,)), 3)
    result = owner((4, (5,)), 6)
    assert result == (4, (5, 6), ()) and type(result[1]) is Point
    assert owner((4, (5, 5)), 6) == owner((4, 5), 6) == "slow"


def views(dtype):
    cube = np.zeros((4, 5, 6), dtype)
    every_other = cube[:, :, ::2]
    return [cube, cube.T, cube[:, 1:], cube[:, 1:].T, cube.swapaxes(1, 2), every_other]


@pytest.mark.parametrize("dtype", [np.int8, np.complex64])
def test_arrays_are_read_in_place_by_the_code_for_their_layout(dtype):
    arrays = [*views(dtype), views(dtype)[0][::-1, :, ::-1], np.broadcast_to(dtype(1), (2, 1, 3))]
    for model in views(dtype):
        owner = slots_of(model)
        part = element_type(model.dtype).dtype.bytes
        for array in arrays:
            slots = (array.ctypes.data, *array.shape, *(s // part for s in array.strides))
            assert owner(array) == (slots if layout_of(array) == layout_of(model) else "slow")


def test_other_arrays_are_left_to_python():
    vector = np.arange(4.0)
    owner = slots_of(vector)
    assert owner(pickle.loads(pickle.dumps(vector)))[1] == 4
    unaligned = np.zeros(33, np.uint8)[1:].view(np.float64)
    others = [vector.astype(">f8"), vector.astype(int), vector[None], np.ma.array(vector)]
    assert [owner(other) for other in [*others, unaligned, [1.0]]] == ["slow"] * 6


# `main n` makes a vector of n elements whose first is 7, and then fails if n is 3.
SEVEN = """
    define i32 @main(ptr %context, ptr %arguments, ptr %results) {
      %data = call ptr @arr_result(ptr %context, i64 0, ptr %arguments)
      %is_missing = icmp eq ptr %data, null
      br i1 %is_missing, label %no_memory, label %fill
    fill:
      store i64 7, ptr %data
      %n = load i64, ptr %arguments
      call void @arr_fail(ptr %context, i64 0, i64 %n, i64 0, i64 0, i64 0)
      %fails = icmp eq i64 %n, 3
      %status = zext i1 %fails to i32
      ret i32 %status
    no_memory:
      ret i32 2
    }
"""


def test_array_results_and_their_references():
    seven = load(SEVEN, [INTEGER], [VECTOR])
    result = served(seven, 1)(5)
    assert result.shape == (5,) and result[0] == 7 and result.flags.owndata
    references = sys.getrefcount(result)
    assert seven(np.int64(5), result) is result
    assert seven(np.int64(4), result).shape == (4,)
    assert sys.getrefcount(result) == references
    watcher = weakref.ref(result)
    del result
    assert watcher() is None


def test_failures_become_errors_and_drop_their_arrays():
    seven = load(SEVEN, [INTEGER], [VECTOR])
    output = np.zeros(3, np.int64)
    references = sys.getrefcount(output)
    with pytest.raises(RunError, match="chunk 3 failed"):
        seven(np.int64(3), output)
    assert sys.getrefcount(output) == references
    for absurd in (2**45, 2**62):
        with pytest.raises(RunError, match="OutOfMemory"):
            seven(np.int64(absurd), None)


def test_code_is_unloaded_with_its_function():
    executable = identity([INTEGER])
    tracker = executable._library._tracker
    del executable
    gc.collect()
    assert tracker.closed


def test_a_missing_c_function_is_named():
    interface = replace(identity([INTEGER]).interface, foreign_symbols=("cbrt", "no_such_thing"))
    with pytest.raises(CompileError, match="no_such_thing"):
        Executable(b"", interface, None)


def test_bad_generated_code_is_a_compiler_bug():
    with pytest.raises(CompilerBug):
        jit.object_code("define", jit.host_target())
    with pytest.raises(CompilerBug, match="does not link"):
        text = "declare i32 @absent() define i32 @main() { %x = call i32 @absent() ret i32 %x }"
        load(text, [], [], ())
