"""Generated functions have small frames, and any that is not small probes the stack."""

import re

import numpy as np
import pytest

import arrlang
from arrlang.backend import jit
from arrlang.backend.codegen.frames import frame_of
from arrlang.lang.dtypes import BOOL, INT
from arrlang.lang.operands import Var, as_size
from arrlang.loop_ir.nodes import Address, Assign, Delay, For, Load, Local
from arrlang.loop_ir.target import Target


def use(local):
    return Load(Var("x", INT), Address(local.target, as_size(0)))


def loop(*body):
    return For(Var("i", INT), as_size(0), as_size(9), [*body])


def test_only_locals_that_are_never_live_at_once_share():
    a, b = (Local(Var(name, None), INT, 8) for name in "ab")
    assert frame_of([a, use(a), b, use(b)]).bytes == 64
    assert frame_of([loop(a, use(a), b, use(b))]).bytes == 64
    for code in [
        [a, b, use(b), use(a)],
        [a, loop(use(a), b, use(b))],
        [Delay(Var("done", BOOL), [a, use(a)]), b, use(b)],
        [a, Assign(Var("alias", None), a.target), b, use(b)],
    ]:
        assert sorted(frame_of(code).offsets.values()) == [0, 64]


def test_many_reductions_at_once_leave_the_stack_alone():
    sums = ", ".join(f"sum (map (+ {k}) xs)" for k in range(12))
    function, xs = arrlang.function(f"\\xs -> [{sums}]"), np.ones(100_000)
    sizes = re.findall(r"alloca \[(\d+) x i8\]", function.ir("llvm", xs))
    assert sum(map(int, sizes)) < 16_000
    assert function(xs).tolist() == [100_000 * (k + 1) for k in range(12)]


@pytest.mark.parametrize(
    ("triple", "probe"),
    [
        ("x86_64-unknown-linux-gnu", r"movq\s+\$0, \(%rsp\)"),
        ("aarch64-unknown-linux-gnu", r"(str|ldr)\s+xzr, \[sp\]"),
    ],
)
def test_a_large_frame_touches_each_page(triple, probe):
    text = """
declare void @use(ptr)
define void @large(i64 %a,
                   i64 %b) {
  %room = alloca [100000 x i8]
  call void @use(ptr %room)
  ret void
}"""
    assert re.search(probe, jit.assembly(text, Target(triple, "generic", "", 16, False)))
