"""Late lowering: arrays become calls of the runtime, and histograms loads and stores."""

from collections.abc import Sequence
from typing import TypeVar, cast

from ..lang.dtypes import INT
from ..lang.operands import Atom, Const, Size, Var, as_size
from ..lang.signature import Failure
from ..lang.source import Span
from ..tensor_ir.nodes import elements
from .analysis.queries import bodies, contains
from .builder import Builder
from .nodes import (
    NULL,
    Address,
    AddressOf,
    Allocate,
    Assign,
    Code,
    Function,
    Histogram,
    Load,
    Local,
    Release,
    Result,
    Runtime,
    Statement,
    Store,
)
from .rewriting import rewritten

L = TypeVar("L", bound=Statement)


def no_memory(rank: int, span: Span | None) -> Failure:
    text = "there is no memory for an array of ", *[" x "] * (min(rank, 3) - 1), " elements"
    return Failure("OutOfMemory", text, span)


def lower_arrays(function: Function) -> Function:
    def visit(code: Code) -> None:
        out = Builder()
        for statement in code:
            for body in bodies(statement):
                visit(body)
            _lower(out, statement)
        code[:] = out.code

    visit(function.body)
    return function


def _lower(out: Builder, statement: Statement) -> None:
    match statement:
        case Allocate(pointer, owner, dtype, shape, failure):
            block = pointer if pointer is owner else Var("block", None)
            size = out.compute("product", *shape, dtype.bytes)
            out.emit(Runtime(block, "allocate", (size,), failure, _shown(out, shape, failure)))
            if pointer is not owner:
                out.assign([pointer, owner], [block, block], is_first=True)
        case Release(block):
            out.emit(Runtime(None, "release", (block,)))
        case Result(pointer, memory, position, part, dtype, shape, axes, failure):
            with out.when(out.compute("eq", memory, NULL)):
                sizes, given = Var("sizes", None), Var("memory", None)
                out.emit(Local(sizes, INT, len(shape)))
                for k, axis in enumerate(axes):
                    out.emit(Store(Address(sizes, as_size(k)), out.atom(shape[axis])))
                operands, shown = (Const(position, INT), sizes), _shown(out, shape, failure)
                out.emit(Runtime(given, "result", operands, failure, shown), Assign(memory, given))
            out.emit(AddressOf(pointer, Address(memory, as_size(part)), dtype))
        case _:
            out.emit(statement)


def _shown(out: Builder, shape: Sequence[Size], failure: Failure) -> tuple[Atom, ...]:
    sizes = [*shape[:2], elements(shape[2:])]
    return tuple(map(out.atom, sizes[: len(failure.text) - 1]))


def lower_histograms(function: Function) -> Function:
    if contains(function.body, Histogram):
        function.body = without_histograms(function.body)
    return function


def without_histograms(code: Sequence[Statement]) -> Code:
    def update(statement: Statement) -> Code | None:
        if not isinstance(statement, Histogram):
            return None
        out, monoid, new = Builder(), statement.monoid, statement.values
        if monoid.combined != monoid.rights:
            old = [Var("bin", value.dtype) for value in new]
            out.emit(*map(Load, old, statement.places))
            out.assign(monoid.lefts + monoid.rights, [*old, *new], is_first=True)
            out.emit(*monoid.combine)
            new = monoid.combined
        return [*out.code, *map(Store, statement.places, new)]

    return rewritten(code, update)


def with_plain_updates(loop: L) -> L:
    (plain,) = without_histograms([loop]) if contains([loop], Histogram) else [loop]
    return cast(L, plain)
