"""Calls of procedures, and the stack that they run on. `calls.ll` has the rest.

A procedure takes the work that is left until the next poll, and gives it back with its results. A
negative number in its place is a status. A call first looks whether the stack has room, and if not,
goes through a function that moves to a new segment.
"""

from collections.abc import Sequence
from pathlib import Path
from string import Template

from ...lang.dtypes import INT, DType
from ...lang.operands import Const, Var
from ...lang.origin import calls_to
from ...lang.signature import Callee, CFunction, Failure
from ...loop_ir.nodes import Invoke, Return, Statement
from .. import abi
from .blocks import type_of
from .functions import Body, Unit
from .instructions import I1, I32, I64, POINTER, Type, Value, constant

MOST_STACK_BYTES = 1 << 30
_SHALLOW_BYTES = 64 << 20
_BORROWED_BYTES = 4096  # of the thread's own stack, which may be small
# A segment's size, and what its last frame leaves to the runtime and to signals; or to C code.
_SEGMENT, _SEGMENT_FOR_C = (1 << 20, 64 << 10), (16 << 20, 4 << 20)
_ABOVE_FRAMES = 4096  # where a caller may put arguments
_WORK_OF_A_CALL = 32
_LIMIT, _CONTEXT, _NATIVE, _BYTES, _TURN = range(5)


def support_for_calls() -> str:
    text = Path(__file__).with_name("calls.ll").read_text(encoding="utf-8")
    return Template(text).substitute(
        OK=abi.OK, OUT_OF_MEMORY=abi.OUT_OF_MEMORY, SHALLOW_BYTES=_SHALLOW_BYTES
    )


def _answer_type(results: Sequence[Type]) -> str:
    return "{ " + ", ".join(map(str, [I64, *results])) + " }"


class Calling(Body):
    """A function that may call procedures. It is one itself if it has an `answer` type."""

    def __init__(self, module: Unit) -> None:
        super().__init__(module)
        self.answer: str | None = None
        self.calls = Value(POINTER, "%calls")
        self.turn = Var("turn", None)

    @property
    def context(self) -> Value:
        """A procedure loads it where it is needed, which saves a register."""
        return self._field(_CONTEXT, POINTER) if self.answer else Value(POINTER, "%context")

    def _field(self, number: int, type_: Type) -> Value:
        return self.load(type_, self.word(self.calls, number), 1, None)

    def _set_field(self, number: int, value: Value) -> None:
        self.store(value, self.word(self.calls, number), 1, None)

    def turn_of_caller(self) -> Value:
        return self._field(_TURN, POINTER)

    def _stack_pointer(self) -> Value:
        return self.call(POINTER, "@llvm.stacksave.p0")

    def begin_calls(self) -> None:
        """In a function that is no procedure, before its first call."""
        self.calls = self.room("%arr.Calls")
        limit = self.locate(self._stack_pointer(), constant(-_BORROWED_BYTES, I64), DType.Word8)
        nothing = constant(0, I64)
        for k, value in enumerate([limit, self.context, nothing, nothing, self.read(self.turn)]):
            self._set_field(k, value)

    def begin_procedure(self, name: str, parameters: Sequence[Var], results: Sequence[Type]) -> str:
        """Gives the head of its definition."""
        self.answer, parameters = _answer_type(results), [self.budget, *parameters]
        values = [Value(type_of(p), f"%x{k}") for k, p in enumerate(parameters)]
        for variable, value in zip(parameters, values, strict=True):
            self.write(variable, value)
        return f"internal fastcc {self.answer} {name}({', '.join(map(str, [self.calls, *values]))})"

    def statement(self, statement: Statement) -> None:
        match statement:
            case Invoke(targets, CFunction(name=symbol), operands):
                type_ = type_of(targets[0]) if targets else I32
                answer = self.foreign(type_, symbol, [*map(self.read, operands)])
                for target in targets:
                    self.write(target, answer)
            case Invoke():
                self._invoke(statement)
            case Return(values):
                self._give(self.read(self.budget), *map(self.read, values))
            case _:
                super().statement(statement)

    def _give(self, *values: Value) -> None:
        whole = "poison"
        for k, value in enumerate(values):
            whole = self.value(I32, f"insertvalue {self.answer} {whole}, {value}, {k}").name
        self.do(f"ret {self.answer} {whole}")
        self.start(*self.labels(1))

    def leave(self, status: Value) -> None:
        if self.answer:
            self._give(self.operate("neg", self.convert(status, INT)))
        else:
            super().leave(status)

    def poll(self) -> Value:
        poll, record = ("poll_in_call", self.calls) if self.answer else ("poll", self.context)
        return self.value(I32, f"call preserve_mostcc i32 @arr.{poll}({record})")

    def _invoke(self, call: Invoke) -> None:
        def by(name: str) -> None:
            self._call(name, call)

        name = self.module.procedures[call.callee]
        self.count_work(constant(_WORK_OF_A_CALL, I64))
        if not self.answer:
            by(name)
            return
        deeper, direct, after = self.labels(3)
        limit = self._field(_LIMIT, POINTER)
        is_full = self.value(I1, f"icmp ult {self._stack_pointer()}, {limit.name}")
        self.do(f"br {is_full}, label %{deeper}, label %{direct}, !prof !0")
        for label, suffix in (deeper, ".deeper"), (direct, ""):
            self.start(label)
            by(name + suffix)
            self.do(f"br label %{after}")
        self.start(after)

    def _call(self, name: str, call: Invoke) -> None:
        def fail() -> None:
            status = self.convert(self.operate("neg", left), DType.Int32)
            if field := self._field_for(call):
                self.call(None, "@arr_note_call", self.context, status, constant(field, I64))
            self.leave(status)

        operands = [*map(self.read, call.operands)]
        left, *values = self._answer_of(name, [*map(type_of, call.targets)], operands)
        for target, value in zip([self.budget, *call.targets], [left, *values], strict=True):
            self.write(target, value)
        self.rarely(self.operate("lt", left, constant(0, I64)), fail)

    def _field_for(self, call: Invoke) -> int:
        """What the call adds to a failure's number. A recursion knows its only caller."""
        if not call.origin or call.callee.is_recursive:
            return 0
        span, failures = call.origin.span, self.module.failures
        entry = Failure("Call", ("",), span, calls=calls_to(span, call.origin.calls))
        field = failures.setdefault(entry, len(failures)) + 1 if entry.calls else 0
        return 0 if field >> abi.CALL_BITS else field

    def _answer_of(self, name: str, types: Sequence[Type], given: Sequence[Value]) -> list[Value]:
        kind, listed = (
            _answer_type(types),
            ", ".join(map(str, [self.calls, self.read(self.budget), *given])),
        )
        # As a jump, a recursion without end would never run out of stack.
        whole = self.value(I32, f"notail call fastcc {kind} {name}({listed})").name
        parts = enumerate([I64, *types])
        return [self.value(type_, f"extractvalue {kind} {whole}, {k}") for k, type_ in parts]

    def deeper(
        self, callee: Callee, parameters: Sequence[Var], results: Sequence[Type], uses_c: bool
    ) -> str:
        """The definition that runs a procedure on a new segment."""
        name, (size, spare) = self.module.procedures[callee], (_SEGMENT, _SEGMENT_FOR_C)[uses_c]
        head = self.begin_procedure(f"{name}.deeper", parameters, results)
        held, limit = self._field(_BYTES, I64), self._field(_LIMIT, POINTER)
        is_too_deep = self.operate("le", constant(MOST_STACK_BYTES, I64), held)
        self.rarely(is_too_deep, lambda: self.fail(abi.FAILED, _overflow(callee), []))
        # Room of a variable size makes LLVM address the frame without the stack pointer.
        one = self.compute(Var("one", INT), "opaque", [Const(1, INT)])
        self.do(f"store volatile i8 0, {self.value(POINTER, f'alloca i8, {one}')}")
        here, bytes_ = self._stack_pointer(), constant(size, I64)
        pushed = self.value(
            I32, f"call {{ i32, ptr }} @arr.push_segment({self.calls}, {bytes_}, {here})"
        )
        status, segment = (
            self.value(type_, f"extractvalue {{ i32, ptr }} {pushed.name}, {k}")
            for k, type_ in enumerate([I32, POINTER])
        )
        self.leave_unless_ok(status)
        low, top = (
            self.locate(segment, constant(k, I64), DType.Word8)
            for k in (spare, size - _ABOVE_FRAMES)
        )
        self._set_field(_LIMIT, low)
        self.call(None, "@llvm.stackrestore.p0", top)
        answer = self._answer_of(name, results, [*map(self.read, parameters)])
        self.call(None, "@llvm.stackrestore.p0", here)
        self._set_field(_LIMIT, limit)
        self.call(None, "@arr.pop_segment", self.calls, bytes_, segment)
        self._give(*answer)
        return self.finish(f"{head} noinline cold", f"{self.answer} poison")


def _overflow(callee: Callee) -> Failure:
    text = f"the calls of `{callee.name}` need more than {MOST_STACK_BYTES >> 30} GiB of stack"
    hint = "check that the recursion ends, or pass the result so far as an argument"
    return Failure("StackOverflow", (text,), callee.span, hint)
