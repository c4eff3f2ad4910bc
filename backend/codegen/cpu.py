"""A function for the CPU: its calls of the runtime, and the tasks that it gives to threads."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ...lang.dtypes import INT, DType
from ...lang.operands import Const, Var
from ...loop_ir.analysis.queries import (
    calls_c,
    contains,
    defined_in,
    every,
    free_in,
    outer_delays,
    walk_usual,
)
from ...loop_ir.builder import no_room_for
from ...loop_ir.nodes import (
    DoWhile,
    For,
    Function,
    If,
    Invoke,
    Local,
    Parallel,
    Return,
    Runtime,
    Safepoint,
    Statement,
    Store,
    lanes_of,
)
from ...loop_ir.target import Target
from .. import abi
from .blocks import type_of
from .frames import frame_of
from .functions import Unit
from .instructions import I32, I64, POINTER, Type, Value, constant
from .procedures import Calling, support_for_calls

_LONGEST_FOR_O2 = 4800  # lines
_STACK_FRAME_BYTES = 8192 + 512  # the partial results of four reductions, and some sizes


class Module(Unit):
    """The LLVM text of one compiled function, and what its caller must know of it."""

    def __init__(
        self, function: Function, symbol: str, target: Target, procedures: Sequence[Function] = ()
    ) -> None:
        code = [statement for each in (function, *procedures) for statement in each.body]
        super().__init__(code, target)
        callees = {p.procedure: p for p in procedures if p.procedure}
        self.procedures = {callee: f"@procedure.{k}" for k, callee in enumerate(callees)}
        parts = [_CpuBody(self).main(function, symbol)]
        nested = {call.callee for p in procedures for call in every(Invoke, p.body)}
        uses_c = bool(nested) and calls_c(code)
        for callee, procedure in callees.items():
            results = [*map(type_of, every(Return, procedure.body)[0].values)]
            parts.append(_CpuBody(self).procedure(self.procedures[callee], procedure, results))
            if callee in nested:
                parts.append(_CpuBody(self).deeper(callee, procedure.parameters, results, uses_c))
        support = Path(__file__).with_name("cpu.ll").read_text(encoding="utf-8")
        types = [support_for_calls()] if procedures else []
        self.text = "\n".join([*types, self.joined(*parts, abi.RUNTIME_DECLARATIONS, support)])
        is_worth_it = _updates_in_order(code) and self.text.count("\n") < _LONGEST_FOR_O2
        is_worth_it |= (
            any(c.is_recursive for c in callees) and self.text.count("\n") < _LONGEST_FOR_O2
        )
        self.speed_level = 2 if is_worth_it else 0


def _updates_in_order(code: Sequence[Statement]) -> bool:
    """Whether some long loop stores one number at a time. LLVM's optimiser then pays for its time:
    it keeps what one step stored in a register for the next, and threads the jumps.
    """
    loops = (s.body for s in walk_usual(code) if isinstance(s, For | DoWhile))
    long = (body for body in loops if any(isinstance(s, Safepoint) for s in body))
    return any(_stores_numbers(body) for body in long)


def _stores_numbers(code: Sequence[Statement]) -> bool:
    """Not in the scalar tail of a vector loop, nor beside vectors of floats, which dominate."""

    def does(statement: Statement) -> bool:
        if isinstance(statement, If):
            return any(map(does, [*statement.then, *statement.otherwise]))
        if isinstance(statement, For):
            return not vectors and any(map(does, statement.body))
        return isinstance(statement, Store) and statement.lanes == 1

    vectors = {var.dtype or INT for var in defined_in(code) if lanes_of(var) > 1}
    return any(map(does, code)) and not any(dtype.is_float for dtype in vectors)


class _CpuBody(Calling):
    """A task's `outer` delays are those that only its caller can run."""

    def __init__(self, module: Unit, outer: Sequence[Var] = ()) -> None:
        super().__init__(module)
        self.outer = outer
        self.frame = Var("frame", None)
        self.offsets: dict[Var, int] = {}
        self.record = Value(POINTER, "null")  # what a task captures, for each task in turn

    def main(self, function: Function, symbol: str) -> str:
        if self.module.procedures:
            self.write(self.turn, turn := self.room("i64"))
            self.store(constant(0, I64), turn, 1, None)
        return super().main(function, symbol)

    def procedure(self, name: str, function: Function, results: Sequence[Type]) -> str:
        head = self.begin_procedure(name, function.parameters, results)
        self.write(self.turn, self.turn_of_caller())
        self.whole(function.body)
        return self.finish(head, f"{self.answer} poison")

    def whole(self, code: Sequence[Statement]) -> None:
        """A frame that is too large for a small stack is a block of the arena."""
        frame = frame_of(code)
        self.offsets = frame.offsets
        if tasks := [parallel.task for parallel in every(Parallel, code)]:
            self.record = self.room(f"[{max(len(free_in(task)) for task in tasks) + 1} x i64]")
        if frame.bytes > _STACK_FRAME_BYTES:
            failure = no_room_for("a kernel's partial results")
            request = Runtime(self.frame, "allocate", (Const(frame.bytes, INT),), failure)
            end = len(code) - bool(self.answer)  # a procedure's last statement returns
            code = [request, *code[:end], Runtime(None, "release", (self.frame,)), *code[end:]]
        elif frame.offsets:
            self.write(self.frame, self.room(f"[{frame.bytes} x i8]", abi.ALIGNMENT))
        if self.module.procedures and not self.answer and contains(code, Invoke):
            self.begin_calls()
        super().whole(code)

    def statement(self, statement: Statement) -> None:
        match statement:
            case Runtime():
                self._runtime(statement)
            case Local(target):
                offset = constant(self.offsets[target], I64)
                self.write(target, self.locate(self.read(self.frame), offset, DType.Word8))
            case Parallel():
                self._parallel(statement)
            case Store(address, stored, lanes, streams=Var()):
                value, place = self.read(stored, lanes), self.address(address, stored)
                size = lanes * (stored.dtype or INT).bytes
                self.do(f"store {value}, {place}, align {size}, !nontemporal !2")
            case _:
                super().statement(statement)

    def record_failure(self, *record: Value) -> None:
        self.call(None, "@arr_fail", self.context, *record)

    def force(self, done: Var) -> None:
        if done in self.outer:
            self.leave(constant(abi.NEEDS_VALUE + self.outer.index(done), I32))
        else:
            super().force(done)

    def _runtime(self, call: Runtime) -> None:
        type_ = type_of(call.target) if call.target else None
        operands = [*map(self.read, call.operands)]
        if call.service in ("allocate", "resize", "result", "release"):
            result = self.call(type_, f"@arr_{call.service}", self.context, *operands)
        elif call.service == "threads":
            result = self.call(type_, "@arr_threads")
        else:
            result = self.call(type_, f"@arr.{call.service}", *operands)
        self.receive(call, result)

    def _parallel(self, parallel: Parallel) -> None:
        """A task that needs a delay from outside it stops. The delay runs, and the task again."""
        own, delays = defined_in([parallel]), outer_delays(parallel.task)
        captured = [var for var in free_in(parallel.task) if var not in own]
        captured += [self.turn] * bool(self.module.procedures and contains(parallel.task, Invoke))
        body = _CpuBody(self.module, delays)
        body.turn = self.turn
        text = partial(body.task, parallel, captured)
        task = Value(POINTER, self.module.define("task", text))
        record, (launch,) = self.record, self.labels(1)
        if delays:
            self.fall_into(launch)
        for k, var in enumerate(captured):
            self.store(self.read(var), self.word(record, k), 1, None)
        chunks, nanoseconds = self.read(parallel.chunks), self.read(parallel.nanoseconds)
        status = self.call(I32, "@arr_parallel", self.context, task, record, chunks, nanoseconds)
        for k, done in enumerate(delays):
            supply, after = self.labels(2)
            is_needed = self.operate("eq", status, constant(abi.NEEDS_VALUE + k, I32))
            self.do(f"br {is_needed}, label %{supply}, label %{after}")
            self.start(supply)
            self.force(done)
            self.do(f"br label %{launch}")
            self.start(after)
        self.leave_unless_ok(status)

    def task(self, parallel: Parallel, captured: Sequence[Var], name: str) -> str:
        """The definition that `arr_parallel` calls."""
        for k, var in enumerate(captured):
            field = self.word(Value(POINTER, "%captured"), k)
            self.write(var, self.load(type_of(var), field, 1, None))
        self.write(parallel.first, Value(I64, "%first"))
        self.write(parallel.last, Value(I64, "%last"))
        self.whole(parallel.task)
        for streams in dict.fromkeys(s.streams for s in every(Store, parallel.task) if s.streams):
            # Stores that go past the cache are not ordered with the end of the task.
            self.rarely(self.read(streams), lambda: self.do("fence seq_cst"))
        head = f"internal i32 {name}(ptr %context, ptr %captured, i64 %first, i64 %last)"
        return self.finish(head, constant(abi.OK, I32))
