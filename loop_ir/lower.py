"""Tensor IR to Loop IR.

Each tensor becomes the address of its first element and, unless it is a view, the arena block that
it has a share in. Results of branches and the state of loops become variables that are assigned.
Each `Each` becomes a `Loop`, whose shape the later passes decide.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from ..lang.dtypes import BOOL, INT, DType
from ..lang.operands import Atom, Const, Size, Var, as_size
from ..lang.origin import Origin
from ..lang.primitives import RARELY
from ..tensor_ir import nodes as tensor
from ..tensor_ir.builder import offset_of
from ..tensor_ir.memory_plan import owners
from ..tensor_ir.nodes import Given, Tensor, Transfer, atom_of
from .analysis.queries import calls_c, changed_in, defined_in, every
from .arrays import no_memory
from .buffers import BufferLowering, counters, rows_of_one_shape
from .builder import no_room_for, zero
from .nodes import (
    NULL,
    Address,
    AddressOf,
    Allocate,
    Arithmetic,
    Assign,
    Call,
    Code,
    CompressStore,
    Compute,
    Delay,
    DoWhile,
    Extent,
    Fail,
    Force,
    Function,
    Histogram,
    If,
    Invoke,
    Load,
    Loop,
    Monoid,
    Reduction,
    Release,
    Result,
    Return,
    Routine,
    Runtime,
    Scan,
    Store,
    Table,
)

_SLOT_BYTES = 8


def lower(function: tensor.Function, can_resize: bool) -> Function:
    """A GPU's blocks cannot be resized."""
    lowering = _Lowering(can_resize)
    arguments, results = Var("arguments", None), Var("results", None)
    if function.procedure:
        given = [variable for a in function.arguments for variable in (*a.sizes, *a.parts)]
        lowering.statements(function.body)
        lowering.emit(Return(lowering.atoms(function.body.results)))
        head = function.name, arguments, results, lowering.code
        parameters = lowering.variables(given)
        return Function(*head, lowering.extents(parameters), function.procedure, parameters)
    lowering.read_arguments(arguments, function.arguments)
    for array in function.donated:
        lowering.adopt(array)
    for k, flat_type in enumerate(function.flat_types):
        if flat_type.rank:
            lowering.results[k] = lowering.mutable("result", NULL)
    lowering.statements(function.body)
    for slot, value in enumerate(lowering.atoms(function.body.results)):
        lowering.emit(Store(_slot(results, slot, value.dtype), value))
    return Function(function.name, arguments, results, lowering.code, lowering.extents())


def _slot(base: Var, slot: int, dtype: DType | None) -> Address:
    return Address(base, as_size(slot * (_SLOT_BYTES // dtype.bytes if dtype else 1)))


class _Lowering(BufferLowering):
    def __init__(self, can_resize: bool) -> None:
        super().__init__(can_resize)
        self.results: dict[int, Var] = {}
        self.delays: dict[tensor.Delay, Force] = {}
        self.routines: dict[tensor.Routine, Routine] = {}
        self.is_in_map = False

    def extents(self, parameters: Sequence[Var] = ()) -> dict[Var, Extent]:
        """Not of a delay's arrays, which may never be made."""
        known = {*parameters, *defined_in(self.code)} - defined_in(every(Delay, self.code))
        dense = (a for a in self.pointers if a.is_dense and not a.alias)
        found = {a: Extent(tensor.elements(a.shape), a.dtype, self.block(a)) for a in dense}
        return {
            self.pointer(a): x
            for a, x in found.items()
            if {self.pointer(a), *x.count.atoms} <= known
        }

    def read_arguments(self, base: Var, arguments: Sequence[tensor.Argument]) -> None:
        slots: list[Var] = []
        for argument in arguments:
            parts = [part for part in argument.parts if isinstance(part, Var)]
            arrays = [part for part in argument.parts if isinstance(part, Tensor)]
            slots += [*parts, *map(self.pointer, arrays[:1]), *argument.sizes, *argument.strides]
        self.emit(*(Load(var, _slot(base, k, var.dtype)) for k, var in enumerate(slots)))
        for argument in arguments:
            match argument.parts:
                case [Tensor() as real, Tensor() as imaginary]:
                    self.locate(imaginary, self.pointer(real), as_size(1))

    # Values that leave a block

    def variables(self, variables: Sequence[tensor.Variable]) -> list[Var]:
        found: list[Var] = []
        for v in variables:
            found += [v] if isinstance(v, Var) else [self.pointer(v), self.block(v)]
        return found

    def atoms(self, operands: Sequence[tensor.Operand | Tensor]) -> list[Atom]:
        atoms: list[Atom] = []
        for operand in operands:
            if not isinstance(operand, Given):
                atoms.append(self.pointer(operand) if isinstance(operand, Tensor) else operand)
                continue
            block = NULL if operand.how is Transfer.Lend else self.block(operand.tensor.root)
            if operand.how is Transfer.Share:
                self.emit(Runtime(None, "retain", (block,)))
            atoms += [self.pointer(operand.tensor), block]
        return atoms

    def statements(self, block: tensor.Block) -> None:
        for statement in block.statements:
            self.statement(statement)

    def into(self, variables: Sequence[tensor.Variable], block: tensor.Block) -> Code:
        with self.nested() as code:
            self.statements(block)
            self.assign(self.variables(variables), self.atoms(block.results))
        return code

    def declare(self, variables: Sequence[Var]) -> None:
        nothings = [zero(v.dtype) if v.dtype else NULL for v in variables]
        self.assign(variables, nothings, is_first=True)

    def statement(self, statement: tensor.Statement) -> None:
        match statement:
            case tensor.Compute(result, primitive, operands):
                self.emit(Compute(result, primitive.name, operands))
            case tensor.Select(result, condition, then, otherwise):
                self.emit(Compute(result, "select", (condition, then, otherwise)))
            case tensor.Arithmetic(result, value):
                self.emit(Arithmetic(result, value))
            case tensor.Call(result, _, (value,)) if _is_marker(statement):
                self.emit(Assign(result, value, is_first=True))
            case tensor.Call(result, callee, operands):
                lowered = callee if isinstance(callee, str) else self.routine(callee)
                self.emit(Call(result, lowered, operands))
            case tensor.Invoke(results, called, given, origin):
                self.emit(Invoke(self.variables(results), called, self.atoms(given), origin))
            case tensor.Check(condition, failure, report):
                with self.when(self.compute("not", condition)):
                    self.statements(report)
                    self.emit(Fail(failure, tuple(self.atoms(report.results))))
            case tensor.Load(result, array, offset):
                self.emit(Load(result, Address(self.pointer(array), offset)))
            case tensor.Store(array, offset, value):
                self.emit(Store(Address(self.pointer(array), offset), value))
            case tensor.View(view, base, offset):
                self.locate(view, self.pointer(base), offset)
            case tensor.Constant(array, bits):
                self.emit(Table(self.pointer(array), bits))
            case tensor.Allocate(array, origin):
                self.allocate(array, array.shape, origin)
            case tensor.Result(array, k, part, span, axes):
                names, failure = (self.pointer(array), self.results[k]), no_memory(len(axes), span)
                self.emit(Result(*names, k, part, array.dtype, array.shape, axes, failure))
                self.declare([self.block(array)])
            case tensor.Buffer(array, capacity, inner, origin):
                sizes = [self.atom(size) for size in (as_size(0), *inner)]
                self.assign(counters(array), sizes, is_first=True)
                self.capacities[array] = self.mutable("capacity", self.atom(capacity))
                self.allocate(array, [capacity], origin)
            case tensor.Append(array, value):
                self.emit(CompressStore(self.pointer(array), counters(array)[0], value))
            case tensor.Extend() if statement in self.fillings:
                self.place_row(statement, self.fillings[statement])
            case tensor.Extend():
                self.extend(statement)
            case tensor.CopyOnWrite():
                self.own(statement)
            case tensor.Same(result, left, right):
                self.emit(Compute(result, "eq", (self.address(left), self.address(right))))
            case tensor.Release(array):
                self.emit(Release(self.block(array)))
            case tensor.If(results, condition, then, otherwise):
                self.declare(self.variables(results))
                if any(map(_is_marker, then.statements)):
                    condition, then, otherwise = self.compute("not", condition), otherwise, then
                arms = self.into(results, then), self.into(results, otherwise)
                self.emit(If(condition, *arms, any(map(_is_marker, otherwise.statements))))
            case tensor.When(_, body, tensor.Block([], [])) if all(
                map(_is_choice, body.statements)
            ):
                self.statements(body)  # it is safe anywhere, and a branch would spoil a nest
            case tensor.When(condition, body, otherwise):
                self.declare([self.block(array) for array in owners(statement)])
                self.emit(If(condition, self.into([], body), self.into([], otherwise)))
            case tensor.Delay(body):
                self.declare([self.block(array) for array in owners(statement)])
                done, code = Var("done", BOOL), self.into([], body)
                self.delays[statement] = Force(done, tuple(changed_in(code)))
                self.emit(Delay(done, code))
            case tensor.Force(delay):
                self.emit(replace(self.delays[delay]))
            case tensor.Scan(state, values, monoid, befores, afters):
                if afters:
                    scalars = self.variables(state), [*map(atom_of, values)]
                    self.emit(Scan(*scalars, self.monoid(monoid), befores, afters))
            case tensor.Histogram(bins, index, depth, values, monoid):
                places = [Address(self.pointer(b), offset_of(b.strides, index)) for b in bins]
                key = offset_of(tensor.row_major(bins[0].shape[:depth]), index)
                self.emit(Histogram(places, key, values, self.monoid(monoid)))
            case tensor.Each():
                self.loop_over(statement)
            case tensor.DoWhile(state, firsts, body, again):
                self.assign(self.variables(state), self.atoms(firsts), is_first=True)
                with self.nested() as code:
                    self.statements(body)
                    going = self.mutable("again", again)  # it may be state, which changes next
                    self.assign(self.variables(state), self.atoms(body.results))
                self.emit(DoWhile(code, going, statement.origin))
            case _:
                assert_never(statement)

    def routine(self, routine: tensor.Routine) -> Routine:
        if routine not in self.routines:
            with self.nested() as code:
                self.statements(routine.body)
                (result,) = self.atoms(routine.body.results)
            self.routines[routine] = Routine(routine.name, routine.parameters, code, result)
        return self.routines[routine]

    def loop_over(self, loop: tensor.Each) -> None:
        is_outermost, self.is_in_map = not self.is_in_map, self.is_in_map or not loop.state
        rows = rows_of_one_shape(loop) if is_outermost and self.can_resize else []
        if rows:
            self.measure_then_fill(loop, rows, self.as_loop)
        else:
            self.emit(self.as_loop(loop))
        self.is_in_map = not is_outermost

    def as_loop(self, loop: tensor.Each) -> Loop:
        self.assign(self.variables(loop.state), self.atoms(loop.firsts), is_first=True)
        with self.nested() as body:
            self.statements(loop.body)
            reductions = [self.reduction(reduction, loop) for reduction in loop.reductions]
            scanned = {var for s in body if isinstance(s, Scan) for var in s.state}
            steps = zip(self.variables(loop.state), self.atoms(loop.body.results), strict=True)
            others = {var: value for var, value in steps if var not in scanned}
            self.assign([*others], [*others.values()])
        inside = list(tensor.walk(loop.body))
        own = {s.result for s in inside if isinstance(s, tensor.Buffer)}
        grows = any(
            isinstance(s, tensor.Append | tensor.Extend) and s.buffer not in own for s in inside
        )
        # C code need not be safe on threads.
        is_sequential = bool(loop.state) or loop.scatters or grows or calls_c(body)
        lowered = Loop(loop.index, as_size(0), loop.size, body, reductions, is_sequential, loop)
        return replace(lowered, typical_trips=1) if loop.is_over_chunks else lowered

    def monoid(self, m: tensor.Monoid) -> Monoid:
        with self.nested() as combine:
            self.statements(m.combine)
        sides, units = (self.variables(m.lefts), self.variables(m.rights)), [*map(atom_of, m.units)]
        return Monoid(
            units, *sides, combine, self.atoms(m.combine.results), m.commutes, m.primitives
        )

    def reduction(self, r: tensor.Reduction, loop: tensor.Each) -> Reduction:
        monoid = self.monoid(r.monoid)
        values = [self.mutable("x", value) if value in loop.state else value for value in r.values]
        lowered = Reduction(r.results, values, monoid, monoid.units)
        if lowered.is_sum and not loop.state:
            for s in self.code:
                if isinstance(s, Compute) and [s.target] == values and s.operation == "mul":
                    lowered.factors = s.operands
        return lowered

    # Memory

    def allocate(self, array: Tensor, shape: Sequence[Size], origin: Origin) -> None:
        names = self.pointer(array), self.block(array)
        failure = no_memory(len(shape), origin.span)
        self.emit(Allocate(*names, array.dtype, tuple(shape), failure, origin))

    def address(self, array: Tensor) -> Atom:
        return self.compute("bits", self.pointer(array), dtype=INT)

    def adopt(self, array: Tensor) -> None:
        """The caller's memory has no count of owners, so an empty block keeps the count for it."""
        failure = no_room_for("an update in place")
        self.emit(Runtime(self.block(array), "allocate", (Const(0, INT),), failure))

    def own(self, statement: tensor.CopyOnWrite) -> None:
        """Takes over an array that has no other owner and the right strides, or else copies it."""
        source, result = statement.source.tensor, self.variables([statement.result])
        self.declare(result)
        copy = self.into([statement.result], statement.copy)
        if statement.source.how is not Transfer.Move:
            self.emit(*copy)
            return
        if statement.before is not None and not self.can_resize:
            self.emit(*copy, Release(self.block(source.root)))
            return
        if statement.is_sole and statement.before is None and source.is_dense:
            self.assign(result, self.atoms([statement.source]))
            return
        is_free = self.mutable("unique", Const(True, BOOL))
        if not statement.is_sole:
            is_free = Var("unique", BOOL)
            self.emit(Runtime(is_free, "is_unique", (self.block(source.root),)))
        for stride, wanted in zip(source.strides, statement.result.strides, strict=True):
            if stride != wanted:
                is_free = self.compute("and", is_free, self.compute("eq", stride, wanted))
        pointer, block = self.atoms([statement.source])
        if statement.before is not None:
            pointer, fits = self.widened(statement, statement.before)
            is_free = self.compute("and", is_free, fits)
        with self.nested() as reuse:
            self.assign(result, [pointer, block])
        copy.append(Release(self.block(source.root)))
        self.emit(If(is_free, reuse, copy, mostly_holds=True))

    def widened(self, statement: tensor.CopyOnWrite, before: Size) -> tuple[Var, Var]:
        """Where an array would start with rows added to it, and whether its block holds them."""
        source, result = statement.source.tensor, statement.result
        start, room, block = Var("start", None), Var("room", INT), self.block(source.root)
        place = Address(self.pointer(source), before * result.strides[0] * -1)
        self.emit(AddressOf(start, place, result.dtype), Runtime(room, "capacity", (block,)))
        low, high = (as_size(self.compute("bits", x, dtype=INT)) for x in (block, start))
        end = high - low + tensor.elements(result.shape) * result.dtype.bytes
        is_above, is_below = self.compute("le", 0, high - low), self.compute("le", end, room)
        return start, self.compute("and", is_above, is_below)


def _is_choice(statement: tensor.Statement) -> bool:
    return isinstance(statement, tensor.Select | tensor.Arithmetic)


def _is_marker(statement: tensor.Statement) -> bool:
    """Whether it marks its block as an arm that is seldom taken."""
    callee = statement.callee if isinstance(statement, tensor.Call) else None
    return isinstance(callee, tensor.Routine) and callee.name == RARELY
