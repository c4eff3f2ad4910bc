"""Loop IR as text. A vector's definition shows its lanes: `x: Double<8>`."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from ..lang.operands import Atom, Names, Size, Var
from .analysis.queries import free_in
from .nodes import (
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Atomic,
    Barrier,
    Call,
    CompressStore,
    Compute,
    Coordinate,
    Delay,
    DoWhile,
    Exchange,
    Fail,
    For,
    Force,
    Function,
    Histogram,
    If,
    Invoke,
    Launch,
    Load,
    Local,
    Loop,
    NumberOf,
    Parallel,
    Peers,
    Release,
    Result,
    Return,
    Runtime,
    Safepoint,
    Scan,
    Shared,
    Statement,
    Store,
    Table,
    lanes_of,
)


def show(function: Function, kernels: Mapping[Launch, str] | None = None) -> str:
    """With the names of its `kernels`, each launch shows as a call of one."""
    printer, head = _Printer(kernels or {}), f"function {function.name}"
    if function.procedure:
        head = f"procedure {function.name}({', '.join(map(printer.typed, function.parameters))})"
    return "\n".join([f"{head}:", *printer.code(function.body)])


class _Printer:
    def __init__(self, kernels: Mapping[Launch, str]) -> None:
        self.names, self.kernels = Names(), kernels

    def __call__(self, *operands: Atom | Size) -> str:
        return ", ".join(map(self.names, operands))

    def typed(self, var: Var) -> str:
        return f"{self(var)}: {var.dtype or 'address'}" + f"<{lanes_of(var)}>" * (lanes_of(var) > 1)

    def place(self, address: Address, mask: Var | None = None) -> str:
        stride = address.stride
        step = f" by {self(stride) if isinstance(stride, Var) else stride}" * (stride != 1)
        return f"{self(address.base)}[{self(address.offset)}{step}]{self.where(mask)}"

    def where(self, mask: Var | None) -> str:
        return f" where {self(mask)}" if mask else ""

    def code(self, code: Sequence[Statement]) -> list[str]:
        return ["  " + line for statement in code for line in self.statement(statement)]

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Compute(target, name, operands):
                return [f"{self.typed(target)} = {name} {self(*operands)}"]
            case Arithmetic(target, value):
                return [f"{self.typed(target)} = {self(value)}"]
            case Assign(target, value, is_first):
                return [f"{self.typed(target) if is_first else self(target)} := {self(value)}"]
            case Call(target, callee, operands):
                name = f"ccall {callee!r}" if isinstance(callee, str) else callee.name
                return [f"{self.typed(target)} = {name} {self(*operands)}"]
            case Invoke(results, called, given):
                return [
                    f"{', '.join(map(self.typed, results))} = call {called.name} {self(*given)}"
                ]
            case Return(answers):
                return [f"return {self(*answers)}"]
            case Load(target, address, mask):
                return [f"{self.typed(target)} = {self.place(address, mask)}"]
            case Store(address, value, _, mask):
                return [f"{self.place(address, mask)} := {self(value)}"]
            case CompressStore(base, count, value, mask):
                return [f"push {self(value)} to {self(base)}[{self(count)}]{self.where(mask)}"]
            case AddressOf(target, address):
                return [f"{self.typed(target)} = &{self.place(address)}"]
            case Local(target, dtype, count):
                return [f"{self.typed(target)} = local {dtype}[{count}]"]
            case Table(target, bits):
                return [f"{self.typed(target)} = table {list(bits.shape)}"]
            case Allocate(pointer, _, dtype, shape) | Result(pointer, dtype=dtype, shape=shape):
                kind = type(statement).__name__.lower()
                return [f"{self.typed(pointer)} = {kind} {dtype}[{self(*shape)}]"]
            case Release(block):
                return [f"release {self(block)}"]
            case Scan(state, values, _, befores, afters):
                targets = f"{self(*befores)}; {self(*afters)}"
                return [f"{targets} = scan {self(*values)} into {self(*state)}"]
            case Histogram(places, _, values):
                return [f"histogram {self(*values)} into {', '.join(map(self.place, places))}"]
            case Runtime(result, service, operands):
                answer = f"{self.typed(result)} = " if result else ""
                return [f"{answer}{service} {self(*operands)}"]
            case If(condition, then, otherwise):
                lines = [f"if {self(condition)}:", *self.code(then)]
                return [*lines, "else:", *self.code(otherwise)] if otherwise else lines
            case For(index, start, stop, body, step):
                head = f"for {self(index)} from {self(start)} below {self(stop)} by {step}:"
                return [head, *self.code(body)]
            case Loop(index, start, stop, body, reductions):
                totals = [f"  {self(*r.results)} = reduce {self(*r.values)}" for r in reductions]
                head = f"loop {self(index)} from {self(start)} below {self(stop)}:"
                return [head, *self.code(body), *totals]
            case DoWhile(body, again):
                return ["repeat:", *self.code(body), f"while {self(again)}"]
            case Parallel(first, last, chunks, _, task):
                head = f"parallel {self(first)} to {self(last)} of {self(chunks)}:"
                return [head, *self.code(task)]
            case Delay(done, body):
                return [f"delay {self(done)}:", *self.code(body)]
            case Force(done):
                return [f"force {self(done)}"]
            case Fail(failure, values):
                return [f"fail {failure.code} {self(*values)}"]
            case NumberOf(target, failure):
                return [f"{self.typed(target)} = number of {failure.code}"]
            case Safepoint(work):
                return [f"safepoint {self(work)}"]
            case Launch(blocks, threads, shared_bytes, body):
                grid = f"({self(*blocks)}) blocks of ({self(*threads)}) threads"
                head = f"launch {grid}, sharing {self(shared_bytes)} bytes:"
                if statement in self.kernels:
                    return [f"{head} {self.kernels[statement]}({self(*free_in(body))})"]
                return [head, *self.code(body)]
            case Coordinate(target, kind, axis):
                return [f"{self.typed(target)} = {kind}.{'xyz'[axis]}"]
            case Shared(target):
                return [f"{self.typed(target)} = shared"]
            case Barrier(is_for_warp):
                return ["barrier" + " for the warp" * is_for_warp]
            case Peers(target, value):
                return [f"{self.typed(target)} = lanes with {self(value)}"]
            case Exchange(target, value, lane):
                return [f"{self.typed(target)} = {self(value)} of lane {self(lane)}"]
            case Atomic(name, address, value):
                return [f"atomic {name} {self.place(address)}, {self(value)}"]
        assert_never(statement)
