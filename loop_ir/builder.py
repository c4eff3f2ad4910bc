"""Writes Loop IR as a program would run it: `out.compute("add", a, b)` emits, and gives the sum."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..lang.dtypes import BOOL, INT, DType
from ..lang.operands import Atom, Const, Size, Var, as_atom, as_size
from ..lang.primitives import PRIMITIVES
from ..lang.signature import Failure
from .nodes import (
    NULL,
    Address,
    Allocate,
    Arithmetic,
    Assign,
    Code,
    Compute,
    For,
    If,
    Load,
    Loop,
    Monoid,
    Reduction,
    Statement,
    Vector,
    lanes_of,
)


def variable(name: str, dtype: DType | None, lanes: int = 1) -> Var:
    return Vector(name, dtype, lanes=lanes) if lanes > 1 else Var(name, dtype)


def declaration(var: Var) -> Assign:
    """Its first value, for a variable that only a branch will set."""
    return Assign(var, zero(var.dtype) if var.dtype else NULL, is_first=True)


def zero(dtype: DType) -> Const:
    return Const(0.0 if dtype.is_float else 0, dtype)


def no_room_for(purpose: str) -> Failure:
    return Failure("OutOfMemory", (f"there is no memory for {purpose}",), None)


class Builder:
    def __init__(self) -> None:
        self.code: Code = []

    def emit(self, *statements: Statement) -> None:
        self.code += statements

    @contextmanager
    def nested(self) -> Iterator[Code]:
        outer, self.code = self.code, []
        yield self.code
        self.code = outer

    @contextmanager
    def when(self, condition: Atom) -> Iterator[None]:
        with self.nested() as body:
            yield
        self.emit(If(condition, body))

    @contextmanager
    def loop(self, name: str, start: Size | int, stop: Size, step: int = 1) -> Iterator[Size]:
        index = Var(name, INT)
        with self.nested() as body:
            yield as_size(index)
        self.emit(For(index, as_size(start) if isinstance(start, int) else start, stop, body, step))

    @contextmanager
    def each(self, name: str, count: Size | int, **others: Any) -> Iterator[Size]:
        """A `Loop` from 0, which is a map unless its `others` fields say otherwise."""
        loop = Loop(Var(name, INT), as_size(0), as_size(0) + count, [], [], is_sequential=False)
        with self.nested() as body:
            yield as_size(loop.index)
        self.emit(replace(loop, body=body, **others))

    def array(self, dtype: DType | None, shape: Sequence[Size | int], purpose: str) -> Var:
        """For a pass's own use. It is its own block."""
        memory, sizes = Var("scratch", None), tuple(as_size(0) + size for size in shape)
        self.emit(Allocate(memory, memory, dtype or INT, sizes, no_room_for(purpose)))
        return memory

    def atom(self, value: Size | Atom | int) -> Atom:
        if isinstance(value, Var | Const):
            return value
        size = as_size(value) if isinstance(value, int) else value
        if known := as_atom(size):
            return known
        target = variable("k", INT, max(map(lanes_of, size.atoms)))
        self.emit(Arithmetic(target, size))
        return target

    def compute(
        self,
        operation: str,
        *operands: Size | Atom | int,
        dtype: DType | None = None,
        lanes: int = 0,
    ) -> Var:
        atoms = tuple(map(self.atom, operands))
        if dtype is None:
            compares = operation in PRIMITIVES and PRIMITIVES[operation].compares
            dtype = BOOL if compares else atoms[-1].dtype
        target = variable("t", dtype, lanes or max(map(lanes_of, atoms)))
        self.emit(Compute(target, operation, atoms))
        return target

    def shuffle(self, v: Atom, w: Atom, lanes: Sequence[int]) -> Var:
        """As many of these `lanes` of `v ++ w` as fill a vector."""
        count = max(lanes_of(v), lanes_of(w))
        return self.compute("shuffle", v, w, *lanes[:count], dtype=v.dtype)

    def size(self, operation: str, *operands: Size | int) -> Size:
        """An operation on `Int`s, done now if they are constants."""
        values = [x if isinstance(x, int) else x.value for x in operands]
        known = [value for value in values if value is not None]
        if len(known) == len(values):
            return as_size(int(PRIMITIVES[operation].evaluate(known, INT, INT)))
        return as_size(self.compute(operation, *operands))

    def parts(self, count: Size, each: Size | int) -> Size:
        """How many parts of `each` it takes to hold `count`."""
        return count if each == 1 else self.size("quot", count + each - 1, each)

    def clamp(self, size: Size, least: Size | int, most: Size | int) -> Size:
        return self.size("min", self.size("max", size, least), most)

    def mutable(self, name: str, value: Atom, lanes: int = 1) -> Var:
        target = variable(name, value.dtype, lanes)
        self.emit(Assign(target, value, is_first=True))
        return target

    def count_up(self, counter: Var, by: Size | int) -> None:
        self.emit(Assign(counter, self.atom(as_size(counter) + by)))

    def load(self, base: Var, offset: Size, dtype: DType | None) -> Var:
        target = Var("x", dtype)
        self.emit(Load(target, Address(base, offset)))
        return target

    def assign(
        self, targets: Sequence[Var], values: Sequence[Atom], is_first: bool = False
    ) -> None:
        """Sets all the targets at once: a value may be another of them."""
        moving = set(targets)
        kept = [self.mutable("old", v, lanes_of(v)) if v in moving else v for v in values]
        for target, value in zip(targets, kept, strict=True):
            self.emit(Assign(target, value, is_first))

    def combine(
        self,
        monoid: Monoid,
        into: Sequence[Var],
        lefts: Sequence[Atom],
        rights: Sequence[Atom],
    ) -> None:
        """Applies the operator."""
        self.assign(monoid.lefts + monoid.rights, [*lefts, *rights], is_first=True)
        self.emit(*monoid.combine)
        self.assign(into, monoid.combined)

    def accumulate(self, reduction: Reduction, totals: Sequence[Var]) -> None:
        """Adds one iteration's values to `totals`."""
        if reduction.factors:
            self.emit(Assign(totals[0], self.compute("mulAdd", *reduction.factors, totals[0])))
        else:
            self.combine(reduction.monoid, totals, totals, reduction.values)
