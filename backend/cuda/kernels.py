"""Launches as LLVM functions for NVIDIA's GPUs, from which LLVM writes PTX.

A kernel's parameters are the call's status, the launch's number, and the host's variables that it
reads. A thread that fails or is stopped just leaves. Every barrier counts the threads that come to
it, so the rest of the block leaves at the next one, before any of them can use a value that was
never stored.
"""

from collections.abc import Sequence
from pathlib import Path

from ...lang.diagnostics import compile_error
from ...lang.dtypes import BOOL, INT, DType
from ...lang.operands import Var
from ...loop_ir.analysis.queries import every, free_in, walk
from ...loop_ir.nodes import (
    Atomic,
    Barrier,
    Coordinate,
    Exchange,
    For,
    Launch,
    Peers,
    Runtime,
    Shared,
    Statement,
)
from ...loop_ir.target import Target
from .. import abi, jit
from ..codegen.blocks import type_of
from ..codegen.functions import Body, Unit
from ..codegen.instructions import I1, I32, I64, POINTER, Type, Value, constant
from ..codegen.memory import in_memory

# The driver compiles this for the card that it has: any from Turing (2018) on.
TARGET = Target("nvptx64-nvidia-cuda", "sm_75", "+ptx70", vector_bytes=0, has_fma=True)

_MOST_PARAMETERS = 500  # of 8 bytes, in the 4 KB that a launch may pass
_SHORT_BODY = 12  # statements
_REGISTERS = {"thread": "tid", "threads": "ntid", "block": "ctaid", "blocks": "nctaid"}
_SHARED = "@shared = external addrspace(3) global [0 x i8], align 16"
_CALL = Value(POINTER, "%status"), Value(I64, "%launch")


def ptx_of(llvm: str) -> str:
    return jit.assembly(llvm, TARGET, jit.TIDY)


def launches_in(code: Sequence[Statement]) -> list[Launch]:
    return every(Launch, code)


def parameters(launch: Launch) -> list[Var]:
    found = free_in(launch.body)
    if len(found) > _MOST_PARAMETERS:
        message = f"a kernel reads {len(found)} arrays and numbers, and a GPU's can read at most"
        hint = "divide the work with `materialize`"
        raise compile_error("LimitExceeded", f"{message} {_MOST_PARAMETERS}", None, hint)
    return found


class DeviceModule(Unit):
    """`names` has each launch's symbol. Each of the `kernels` needs the `common` text."""

    inlined_calls = 32

    def __init__(self, names: dict[Launch, str]) -> None:
        super().__init__(list(names), TARGET)
        self.kernels = [_KernelBody(self).kernel(launch, name) for launch, name in names.items()]
        files = (Path(__file__).with_name(name) for name in ("status.ll", "threads.ll"))
        self.common = self.joined(_SHARED, *(f.read_text(encoding="utf-8") for f in files))
        self.text = "\n\n".join([*self.kernels, self.common])


class _KernelBody(Body):
    def kernel(self, launch: Launch, name: str) -> str:
        given = {
            var: Value(in_memory(type_of(var)), f"%x{k}")
            for k, var in enumerate(parameters(launch))
        }
        self.rarely(self.call(I1, "@arr.is_too_late", *_CALL), self._stop)
        for var, value in given.items():
            self.write(var, self.convert(value, BOOL) if var.dtype is BOOL else value)
        self.code(launch.body)
        self.do("ret void")
        self.start("stop")
        listed = ", ".join(map(str, [*_CALL, *given.values()]))
        return self.finish(f"ptx_kernel void @{name}({listed})", None)

    def statement(self, statement: Statement) -> None:
        match statement:
            case Coordinate(target, kind, axis):
                register = f"@llvm.nvvm.read.ptx.sreg.{_REGISTERS[kind]}.{'xyz'[axis]}"
                self.write(target, self.cast("zext", self.call(I32, register), I64))
            case Shared(target):
                address = self.value(POINTER, "addrspacecast ptr addrspace(3) @shared to ptr")
                self.write(target, address)
            case Barrier(is_for_warp):
                group = "warp" if is_for_warp else "block"
                self.rarely(self.call(I1, f"@arr.{group}_is_short"), self._stop)
            case Peers(target, value):
                self.write(target, self.call(I32, "@arr.peers", self.read(value)))
            case Exchange(target, value, lane):
                source = self.convert(self.read(lane), DType.Int32)
                self.write(target, self._exchange(self.read(value), source))
            case Atomic("add", address, value, True) if (value.dtype or INT).bits == 64:
                self.call(
                    None, "@arr.add_by_halves", self.address(address, value), self.read(value)
                )
            case Atomic(operation, address, value):
                is_unsigned = operation in ("min", "max") and not (value.dtype or INT).is_signed
                operands = f"{self.address(address, value)}, {self.read(value)}"
                kind = "u" * is_unsigned + operation
                self.value(
                    type_of(value), f'atomicrmw {kind} {operands} syncscope("device") monotonic'
                )
            case Runtime(None, "copy", operands):
                self.call(None, "@arr.copy", *map(self.read, operands))
            case _:
                super().statement(statement)

    def go_round(self, loop: For, index: Value, label: str) -> None:
        """Fewer registers let more threads run. So LLVM must not keep an address for each access,
        nor the assembler unroll a loop that is long already.
        """
        self.write(loop.index, self.value(I64, f'call i64 asm "", "=l,0"({index}) memory(none)'))
        is_long = len(list(walk(loop.body))) > _SHORT_BODY
        self.do(f"br label %{label}" + ", !llvm.loop !100" * is_long)

    def alignment(self, type_: Type) -> int:
        """A kernel's only vectors are the runs of a tile, which are aligned."""
        return min(super().alignment(type_) * type_.lanes, 16)

    def _exchange(self, value: Value, lane: Value) -> Value:
        """A word at a time."""
        dtype = value.type.dtype
        if dtype is None:
            return self.cast(
                "inttoptr", self._exchange(self.cast("ptrtoint", value, I64), lane), POINTER
            )
        if dtype.bits == 64:
            words = self.cast("bitcast", value, Type(DType.Int32, 2))
            for k in 0, 1:
                word = self._exchange(self.shuffle(words, [k]), lane)
                words = self.value(words.type, f"insertelement {words}, {word}, i32 {k}")
            return self.cast("bitcast", words, value.type)
        there, back = ("bitcast", "bitcast") if dtype.bits == 32 else ("zext", "trunc")
        word = self.call(I32, "@arr.exchange", self.cast(there, value, I32), lane)
        return self.cast(back, word, value.type)

    def _stop(self) -> None:
        self.do("br label %stop")
        self.start(*self.labels(1))

    def leave(self, status: Value) -> None:
        self._stop()

    def record_failure(self, *record: Value) -> None:
        self.call(None, "@arr.fail", *_CALL, *record)

    def poll(self) -> Value:
        stops = self.call(I1, "@arr.should_stop", *_CALL)
        return self.pick(stops, constant(abi.STOPPED, I32), constant(abi.OK, I32))
