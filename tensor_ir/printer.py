"""Tensor IR as text."""

from typing import assert_never

from ..lang.operands import Names, Size
from .nodes import (
    Allocate,
    Append,
    Arithmetic,
    Block,
    Buffer,
    Call,
    Check,
    Compute,
    Constant,
    CopyOnWrite,
    Delay,
    DoWhile,
    Each,
    Extend,
    Force,
    Function,
    Given,
    Histogram,
    If,
    Invoke,
    Load,
    Monoid,
    Operand,
    Release,
    Result,
    Same,
    Scan,
    Select,
    Statement,
    Store,
    Tensor,
    View,
    When,
)


def show(function: Function) -> str:
    printer = _Printer()
    parts = [part for argument in function.arguments for part in argument.parts]
    inputs = ", ".join(
        printer.typed(p) if isinstance(p, Tensor) else f"{printer(p)}: {p.dtype}" for p in parts
    )
    return "\n".join(
        [f"function {function.name}({inputs}):", *printer.block(function.body, "return")]
    )


class _Printer:
    def __init__(self) -> None:
        self.names = Names()

    def __call__(self, *things: Operand | Tensor | Size) -> str:
        return ", ".join(map(self.name, things))

    def name(self, thing: Operand | Tensor | Size) -> str:
        if isinstance(thing, Given):
            return f"{thing.how.value} {self(thing.tensor)}"
        return self.names.of(thing, thing.name) if isinstance(thing, Tensor) else self.names(thing)

    def typed(self, tensor: Tensor) -> str:
        strides = "" if tensor.is_dense else f" strides ({self(*tensor.strides)})"
        return f"{self(tensor)}: {tensor.dtype}[{self(*tensor.shape)}]{strides}"

    def block(self, block: Block, ending: str = "give") -> list[str]:
        lines = [line for statement in block.statements for line in self.statement(statement)]
        lines += [f"{ending} {self(*block.results)}"] * bool(block.results)
        return ["  " + line for line in lines]

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Compute(result, primitive, operands):
                return [f"{self(result)} = {primitive.name}.{result.dtype} {self(*operands)}"]
            case Select(result, condition, then, otherwise):
                return [f"{self(result)} = select {self(condition, then, otherwise)}"]
            case Arithmetic(result, value):
                return [f"{self(result)} = {self(value)}"]
            case Call(result, callee, operands):
                name = f"ccall {callee!r}" if isinstance(callee, str) else callee.name
                return [f"{self(result)} = {name} {self(*operands)}"]
            case Invoke(results, callee, given):
                return [f"{self(*results)} = call {callee.name} {self(*given)}"]
            case Check(condition, failure):
                return [f"check {self(condition)} else {failure.code}"]
            case Load(result, tensor, offset):
                return [f"{self(result)} = {self(tensor)}[{self(offset)}]"]
            case Store(tensor, offset, value):
                return [f"{self(tensor)}[{self(offset)}] = {self(value)}"]
            case View(result, base, offset):
                return [f"{self.typed(result)} = view {self(base)} from {self(offset)}"]
            case Constant(result) | Allocate(result) | Result(result) | Buffer(result):
                return [f"{self.typed(result)} = {type(statement).__name__.lower()}"]
            case Append(buffer, value):
                return [f"append {self(value)} to {self(buffer)}"]
            case Extend(result, buffer):
                return [f"{self.typed(result)} = extend {self(buffer)}"]
            case CopyOnWrite(result, source, before=before):
                place = "" if before is None else f" from row {self(before)}"
                return [f"{self.typed(result)} = own {self(source)}{place}"]
            case Same(result, left, right):
                return [f"{self(result)} = same {self(left, right)}"]
            case Release(tensor):
                return [f"release {self(tensor)}"]
            case If(results, condition, then, otherwise):
                head = f"{self(*results)} = " * bool(results) + f"if {self(condition)}:"
                first, second = self.block(then), self.block(otherwise)
                return [head, *first, *["else:"] * bool(second), *second]
            case When(condition, body):
                return [f"when {self(condition)}:", *self.block(body)]
            case Delay(body):
                return [f"{self.names.of(statement, 'delay')}:", *self.block(body)]
            case Force(delay):
                return [f"force {self.names.of(delay, 'delay')}"]
            case Scan(state, values, monoid, befores, afters):
                head = f"{self(*befores)}; {self(*afters)} = " * bool(afters)
                return self.operator(f"{head}scan {self(*values)} into {self(*state)}", monoid)
            case Histogram(bins, index, _, values, monoid):
                head = f"histogram {self(*values)} into {self(*bins)} at [{self(*index)}]"
                return self.operator(head, monoid)
            case Each():
                return self.each(statement)
            case DoWhile(state, firsts, body, again):
                head = f"repeat with {self(*state)} from {self(*firsts)}:"
                return [head, *self.block(body, "next"), f"while {self(again)}"]
        assert_never(statement)

    def each(self, loop: Each) -> list[str]:
        state = f" with {self(*loop.state)} from {self(*loop.firsts)}" * bool(loop.state)
        sources, reductions = ", ".join(origin.name for origin in loop.origins), loop.reductions
        lines = [
            f"each {self(loop.index)} < {self(loop.size)}{state}:  -- {sources}",
            *self.block(loop.body, "next"),
        ]
        ends = [(f"{self(*r.results)} = reduce {self(*r.values)}", r.monoid) for r in reductions]
        ends += [(f"join {self(*loop.state)}", loop.monoid)] if loop.monoid else []
        return lines + ["  " + line for end in ends for line in self.operator(*end)]

    def operator(self, head: str, m: Monoid) -> list[str]:
        units = f" from {self(*m.units)}" * bool(m.units)
        return [f"{head}{units} by ({self(*m.lefts)}) ({self(*m.rights)}):", *self.block(m.combine)]
