"""Loop IR's statements as LLVM functions.

The text holds no name that a user chose, other than the symbol of a foreign function, which is
escaped.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

from ...lang.diagnostics import CompilerBug
from ...lang.dtypes import INT, DType
from ...lang.operands import Atom, Var, as_size
from ...lang.signature import MOST_VALUES, Callee, Failure
from ...loop_ir.analysis.queries import bodies, every, targets, walk_usual
from ...loop_ir.nodes import (
    NULL,
    Address,
    AddressOf,
    Arithmetic,
    Assign,
    Call,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Fail,
    For,
    Force,
    Function,
    If,
    Load,
    Local,
    NumberOf,
    Routine,
    Runtime,
    Safepoint,
    Statement,
    Store,
    Table,
    Vector,
    lanes_of,
)
from ...loop_ir.target import Target
from .. import abi
from .blocks import type_of
from .instructions import I1, I32, I64, POINTER, Type, Value, constant, quoted
from .masks import Masks

_WORK_BETWEEN_POLLS = 1 << 15
_LONGEST_INLINED = 300  # statements


class Unit:
    """What the functions of one LLVM module share."""

    text: str
    speed_level = 0  # of LLVM's optimiser
    inlined_calls = 4  # more copies of a routine cost more to compile than the calls do to run

    def __init__(self, code: Sequence[Statement], target: Target) -> None:
        self.target = target
        self.declarations: dict[str, str] = {}
        self.definitions: list[str] = []
        self.routines: dict[Routine, str] = {}
        self.procedures: dict[Callee, str] = {}
        self.calls = Counter(s.callee for s in every(Call, code))
        self.rare = self.calls.keys() - {s.callee for s in walk_usual(code) if isinstance(s, Call)}
        self.failures: dict[Failure, int] = {}
        self.foreign_symbols: dict[str, None] = {}

    def joined(self, *more: str) -> str:
        """The module's text."""
        support = Path(__file__).with_name("support.ll").read_text(encoding="utf-8")
        declarations = "\n".join(self.declarations.values())
        return "\n\n".join([*self.definitions, declarations, *more, support])

    def define(self, stem: str, text: Callable[[str], str]) -> str:
        """Adds a definition under a new name."""
        position = len(self.definitions)
        self.definitions.append("")
        self.definitions[position] = text(f"@{stem}.{position}")
        return f"@{stem}.{position}"

    def routine(self, routine: Routine) -> str:
        def text(name: str) -> str:
            body = Body(self)
            body.widen_masks(routine.body)
            parameters = [Value(type_of(p), f"%x{k}") for k, p in enumerate(routine.parameters)]
            for variable, value in zip(routine.parameters, parameters, strict=True):
                body.write(variable, value)
            body.code(routine.body)
            result = body.read(routine.result)
            is_inlined = self.calls[routine] <= self.inlined_calls and routine not in self.rare
            is_inlined &= len(routine.body) <= _LONGEST_INLINED
            inline = "alwaysinline" if is_inlined else "noinline"
            listed = ", ".join(map(str, parameters))
            return body.finish(f"internal {result.type} {name}({listed}) {inline}", result)

        if routine not in self.routines:
            self.routines[routine] = self.define(routine.name.replace("'", "_"), text)
        return self.routines[routine]


class Body(Masks):
    """One LLVM function. A subclass adds the statements whose meaning depends on where it runs."""

    main_attributes = ""

    def __init__(self, module: Unit) -> None:
        super().__init__(module.target, module.declarations)
        self.module = module
        self.returns: dict[Var, tuple[Var, list[str]]] = {}
        self.delays: list[Callable[[], None]] = []
        self.changes: dict[Statement, set[Var | None]] = {}
        self.spare: Value | None = None
        self.ranges: set[Atom] = set()  # the masks that may keep a load inside its array
        self.budget = Var("budget", INT)
        self.write(self.budget, constant(_WORK_BETWEEN_POLLS, I64))

    def main(self, function: Function, symbol: str) -> str:
        """The definition that `backend.abi` describes."""
        self.write(function.arguments, Value(POINTER, "%arguments"))
        self.write(function.results, Value(POINTER, "%results"))
        self.whole(function.body)
        head = f"i32 @{symbol}(ptr %context, ptr %arguments, ptr %results){self.main_attributes}"
        return self.finish(head, constant(abi.OK, I32))

    def _note_range(self, s: Compute) -> None:
        is_test = s.operation in ("lt", "le") and s.operands[0].dtype is INT
        if is_test or (s.operation in ("and", "not") and not self.ranges.isdisjoint(s.operands)):
            self.ranges.add(s.target)

    def finish(self, head: str, result: Value | str | None) -> str:
        self.do(f"ret {result or 'void'}")
        for end_of_delay in self.delays:
            end_of_delay()
        return self.definition(head)

    # Statements

    def whole(self, code: Sequence[Statement]) -> None:
        """All the statements of this function."""
        self.widen_masks(code)
        self.code(code)

    def code(self, code: Sequence[Statement]) -> None:
        for statement in code:
            self.statement(statement)

    def statement(self, statement: Statement) -> None:
        match statement:
            case Compute(target, operation, operands):
                self.set(target, operation, operands)
                self._note_range(statement)
            case Assign(target, value):
                self.set(target, None, [value])
            case Arithmetic(target, value):
                self.write(target, self.read(value))
            case Call(target, Routine() as routine, operands):
                arguments = [self.read(operand, lanes_of(target)) for operand in operands]
                name = self.module.routine(routine)
                self.write(target, self.call(type_of(target), name, *arguments))
            case Call(target, symbol, operands):
                arguments = [self.read(operand) for operand in operands]
                self.write(target, self.foreign(type_of(target), str(symbol), arguments))
            case Load(target, Address(start, Vector() as offsets), mask) if (
                lanes_of(start) == 1 and not self.target.has_quick_gathers
            ):
                places = self.read(start), self.read(offsets)
                self.write(target, self.gather(type_of(target), *places, self.mask(mask)))
            case Load(target, address, mask):
                type_, place = type_of(target), self.address(address, target)
                if statement.prefetch and place.type.lanes == 1:
                    for line in range(0, type_.lanes * (type_.dtype or INT).bytes, abi.ALIGNMENT):
                        self.prefetch(place, statement.prefetch + line)
                if mask in self.ranges and mask and address.stride == 1 and place.type.lanes == 1:
                    place = self.unless_off(place, self.read(mask))
                self.write(target, self.load(type_, place, self.stride(address), self.mask(mask)))
            case Store(address, stored, lanes, mask):
                written, place = self.read(stored, lanes), self.address(address, stored)
                self.store(written, place, self.stride(address), self.mask(mask))
            case CompressStore():
                self._push(statement)
            case AddressOf(target, address, dtype):
                base, offset = self.read(address.base), self.read(address.offset)
                self.write(target, self.locate(base, offset, dtype))
            case Local(target, dtype, count):
                self.write(target, self.room(f"[{count * dtype.bytes} x i8]", abi.ALIGNMENT))
            case Table(target, bits):
                data = f"[{bits.nbytes} x i8] c{quoted(bits.tobytes())}"
                text = f"= private constant {data}, align {abi.ALIGNMENT}"
                table = self.module.define("table", lambda name: f"{name} {text}")
                self.write(target, Value(POINTER, table))
            case If(condition, [*_, Fail()] as then, []):
                self.rarely(self.read(condition), lambda: self.code(then))
            case If():
                self._if(statement)
            case For():
                self._for(statement)
            case DoWhile(body, again):
                top, after = self.labels(2)
                self._enter_loop(statement, top)
                self.code(body)
                self.do(f"br {self.read(again)}, label %{top}, label %{after}")
                self.resume(after, self.known())
            case Delay():
                self._delay(statement)
            case Force(done):
                self.rarely(self.operate("not", self.read(done)), lambda: self.force(done))
            case Fail(failure, values, number):
                which = self.read(number) if number else failure
                self.fail(abi.FAILED, which, [*map(self.read, values)])
            case NumberOf(target, failure):
                self.write(target, self._number(failure))
            case Safepoint(work):
                self.count_work(self.read(work))
            case _:
                raise CompilerBug(f"a {type(statement).__name__} is out of place")

    def foreign(self, type_: Type, symbol: str, arguments: Sequence[Value]) -> Value:
        """C widens small integers in the caller. The symbol is declared once, without a type."""
        name = "@" + quoted(symbol.encode())
        self.module.foreign_symbols[symbol] = None
        self.declarations[name] = f"declare void {name}() nobuiltin"
        widened = [
            self.convert(a, DType.Int32) if a.type.dtype and a.type.dtype.bits < 32 else a
            for a in arguments
        ]
        if type_.dtype is not DType.Bool:
            return self.call(type_, name, *widened)
        # As in GHC, a result is true if any bit of its register is set.
        callee = self._clearing(symbol, widened) if "x86_64" in self.module.target.triple else name
        return self.value(I1, f"icmp ne {self.call(I64, callee, *widened)}, 0")

    def _clearing(self, symbol: str, arguments: Sequence[Value]) -> str:
        """A function that clears the result's register, as GHC does, and then jumps to `symbol`.

        One that gives a `_Bool` may set only the lowest byte.
        """
        parameters = ", ".join(f"{a.type} %a{k}" for k, a in enumerate(arguments))
        stub = "@" + quoted(f"clearing.{symbol}({parameters})".encode())
        self.declarations[stub] = (
            f"define internal i64 {stub}({parameters}) noinline {{\n"
            '  call void asm sideeffect "", "{rax}"(i64 0)\n'
            f"  %result = musttail call i64 @{quoted(symbol.encode())}({parameters})\n"
            "  ret i64 %result\n}"
        )
        return stub

    def _push(self, push: CompressStore) -> None:
        def place() -> Value:
            return self.locate(self.read(push.base), self.read(push.count), push.value.dtype)

        def advance(added: Value) -> None:
            self.write(push.count, self.operate("add", self.read(push.count), added))

        if not (mask := push.mask):
            self.store(self.read(push.value), place(), 1, None)
            advance(constant(1, I64))
            return
        lanes, spare = lanes_of(mask), self.spare or self.room("i64")
        self.spare = spare

        def exactly() -> None:
            advance(self.pack(self.read(push.value, lanes), place(), self.read(mask), spare))

        if not (push.may_overrun and self.target.is_older_x86 and self.target.vector_bytes == 32):
            exactly()
            return
        near_the_end, whole, after = self.labels(3)
        if push.stop:
            is_near = self.operate(
                "lt", self.read(push.stop), self.read(as_size(push.count) + lanes)
            )
            self.do(f"br {is_near}, label %{near_the_end}, label %{whole}, !prof !0")
            self.start(near_the_end)
            self.rarely(self.across("any", self.read(mask)), exactly)
            self.do(f"br label %{after}")
            self.start(whole)
        advance(self.pack_whole(self.read(push.value, lanes), place(), self.read(mask)))
        self.fall_into(after)

    # Leaving early

    def leave(self, status: Value) -> None:
        self.do(f"ret {status}")
        self.start(*self.labels(1))

    def leave_unless_ok(self, status: Value) -> None:
        self.rarely(self.value(I1, f"icmp ne {status}, {abi.OK}"), lambda: self.leave(status))

    def receive(self, call: Runtime, result: Value) -> None:
        """Takes the answer of a service, which fails if that should be memory and is null."""
        if call.target:
            self.write(call.target, result)
        if failure := call.failure:
            shown = [*map(self.read, call.shown)]
            is_null = self.operate("eq", result, self.read(NULL))
            self.rarely(is_null, lambda: self.fail(abi.OUT_OF_MEMORY, failure, shown))

    def _number(self, failure: Failure) -> Value:
        return constant(self.module.failures.setdefault(failure, len(self.module.failures)), I64)

    def fail(self, status: int, failure: Failure | Value, values: list[Value]) -> None:
        number = failure if isinstance(failure, Value) else self._number(failure)
        unused = [constant(0, I64)] * (MOST_VALUES - len(values))
        self.record_failure(number, *values, *unused)
        self.leave(constant(status, I32))

    def record_failure(self, *record: Value) -> None:
        raise CompilerBug("an elementary function can fail")

    def count_work(self, work: Value) -> None:
        left = self.operate("sub", self.read(self.budget), work)
        self.write(self.budget, left)
        self.rarely(self.operate("lt", left, constant(0, I64)), self._poll)

    def _poll(self) -> None:
        self.write(self.budget, constant(_WORK_BETWEEN_POLLS, I64))
        self.leave_unless_ok(self.poll())

    def poll(self) -> Value:
        """The status to leave with, or OK."""
        return constant(abi.OK, I32)

    # Branches and loops

    def _if(self, branch: If) -> None:
        yes, no, after = self.labels(3)
        weights = ", !prof !1" * branch.mostly_holds
        self.do(f"br {self.read(branch.condition)}, label %{yes}, label %{no}{weights}")
        known = self.known()
        for label, arm in (yes, branch.then), (no, branch.otherwise):
            self.resume(label, known)
            self.code(arm)
            self.do(f"br label %{after}")
        self.resume(after, known)

    def _enter_loop(self, loop: For | DoWhile, top: str) -> None:
        changed = self._changed_by(loop)
        for var in [self.budget, *self.at_hand.keys() & changed, *self.wide.keys() & changed]:
            self.forget_with_twin(cast(Var, var))
        known = self.known()
        self.forces += None in changed
        self.do(f"br label %{top}")
        self.resume(top, known)

    def _changed_by(self, statement: Statement) -> set[Var | None]:
        """The variables that it sets. None stands for all, which a force may set."""
        if statement not in self.changes:
            found = self.changes[statement] = set()
            for s in (s for body in bodies(statement) for s in body):
                found.update(self._changed_by(s) if bodies(s) else targets(s))
                found.update([None] * isinstance(s, Force))
            found.update(targets(statement))
        return self.changes[statement]

    def _for(self, loop: For) -> None:
        test, body, after = self.labels(3)
        self.write(loop.index, self.read(loop.start))
        self._enter_loop(loop, test)
        goes_on = self.operate("lt", self.read(loop.index), self.read(loop.stop))
        self.do(f"br {goes_on}, label %{body}, label %{after}")
        self.resume(body, known := self.known())
        self.code(loop.body)
        cannot_wrap = " nsw" * (loop.step == 1)
        following = self.value(I64, f"add{cannot_wrap} {self.read(loop.index)}, {loop.step}")
        self.go_round(loop, following, test)
        self.resume(after, known)

    def go_round(self, loop: For, index: Value, label: str) -> None:
        self.write(loop.index, index)
        self.do(f"br label %{label}")

    # Delays are subroutines inside the function, so that they share its variables.

    def _delay(self, delay: Delay) -> None:
        caller, (end, after) = Var("caller", INT), self.labels(2)
        self.returns[delay.done] = caller, []
        self.forces += 1
        self.write(delay.done, constant(False, I1))
        self.do(f"br label %{after}")
        self.start(f"delay{delay.done.id}")
        self.code(delay.body)
        self.write(delay.done, constant(True, I1))
        self.do(f"br label %{end}")
        self.start(after)

        def go_back() -> None:
            self.start(end)
            first, *others = self.returns[delay.done][1] or [end]
            cases = " ".join(f"i64 {k}, label %{label}" for k, label in enumerate(others, 1))
            self.do(f"switch {self.read(caller)}, label %{first} [{cases}]")

        self.delays.append(go_back)

    def force(self, done: Var) -> None:
        caller, labels = self.returns[done]
        self.forces += 1
        self.write(caller, constant(len(labels), I64))
        labels += self.labels(1)
        self.do(f"br label %delay{done.id}")
        self.start(labels[-1])
