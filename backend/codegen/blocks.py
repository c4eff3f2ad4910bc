"""Loop IR's variables and operands as LLVM's values, in basic blocks.

A variable is the value that was last written to it, wherever every path leads through that write.
One that is read elsewhere is also a stack slot, which LLVM turns back into registers. That is only
known at the end, so each write leaves a blank line, which becomes a store if it must.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from ...lang.dtypes import INT, DType
from ...lang.operands import Atom, Const, Size, Var
from ...lang.poly import Poly
from ...loop_ir.builder import variable
from ...loop_ir.nodes import ACROSS_LANES, NULL, Address, lanes_of
from ...loop_ir.target import Target
from .instructions import I64, POINTER, Type, Value, constant, sequence
from .memory import Memory

_MOST_JOINS = 4000
_TRUNCATIONS: dict[DType | None, tuple[str, int]] = {
    DType.Float: ("@llvm.x86.sse.cvttss2si64", 4),
    DType.Double: ("@llvm.x86.sse2.cvttsd2si64", 2),
}


def type_of(atom: Atom) -> Type:
    return Type(atom.dtype, lanes_of(atom))


class Available(NamedTuple):
    """What is at hand at one place, and how far the lists of writes and forces had got."""

    values: dict[Hashable, Value]
    changes: int
    forces: int


class Blocks(Memory):
    def __init__(self, target: Target, declarations: dict[str, str]) -> None:
        super().__init__(target, declarations)
        self.entry: list[str] = []
        self.slots: dict[Var, Value] = {}
        self.at_hand: dict[Hashable, Value] = {}  # variables, and sums and products of values
        self.writes: list[tuple[int, Var, Value]] = []
        self.changed: list[Var] = []
        self.forces = 0
        self.forces_at_write: dict[Var, int] = {}
        self.crossing: set[Var] = set()  # the variables that are read on the far side of a force

    def definition(self, head: str) -> str:
        # LLVM would join each crossing variable at each delay. A volatile store keeps it in memory.
        pinned = self.crossing if len(self.crossing) * self.forces > _MOST_JOINS else ()
        for var, slot in self.slots.items():
            store = "store volatile" if var in pinned else "store"
            self.entry.append(f"  {store} {type_of(var)} zeroinitializer, {slot}, align 8")
        for line, var, value in self.writes:
            if var in self.slots:
                self.lines[line] = f"  store {value}, {self.slots[var]}, align 8"
        return "\n".join([f"define {head} #0 {{", *self.entry, *filter(None, self.lines), "}"])

    # Variables

    def room(self, type_: str, alignment: int = 8) -> Value:
        name = f"%s{next(self.numbers)}"
        self.entry.append(f"  {name} = alloca {type_}, align {alignment}")
        return Value(POINTER, name)

    def slot(self, var: Var) -> Value:
        if var not in self.slots:
            self.slots[var] = self.room(str(type_of(var)))
        return self.slots[var]

    def write(self, var: Var, value: Value) -> None:
        self.at_hand[var] = Value(type_of(var), self.spread(value, lanes_of(var)).name)
        self.writes.append((len(self.lines), var, self.at_hand[var]))
        self.changed.append(var)
        self.forces_at_write[var] = self.forces
        self.lines.append("")

    def forget(self, var: Var) -> None:
        self.at_hand.pop(var, None)
        self.changed.append(var)

    # Operands

    def read(self, operand: Atom | Size, lanes: int = 1) -> Value:
        if isinstance(operand, Poly):
            return self._polynomial(operand, lanes)
        if isinstance(operand, Const):
            return constant(operand.value, Type(operand.dtype, lanes))
        if operand is NULL:
            return Value(POINTER, "null")
        if operand not in self.at_hand:
            type_, slot = type_of(operand), self.slot(operand)
            if self.forces_at_write.get(operand) != self.forces:
                self.crossing.add(operand)
            self.at_hand[operand] = self.value(type_, f"load {type_}, {slot}, align 8")
        return self.spread(self.at_hand[operand], lanes)

    def _polynomial(self, poly: Size, lanes: int) -> Value:
        """Older variables come first, so that LLVM can hoist what a loop does not change."""

        def join(operation: str, a: Value, b: Value) -> Value:
            if a.type.lanes > 1 or b.type.lanes > 1:
                a, b = self.spread(a, b.type.lanes), self.spread(b, a.type.lanes)
                return self.operate(operation, a, b)
            if (key := (operation, a.name, b.name)) not in self.at_hand:
                self.at_hand[key] = self.operate(operation, a, b)
            return self.at_hand[key]

        if var := poly.only_atom:
            return self.read(var, lanes)
        plus, times = partial(join, "add"), partial(join, "mul")
        terms = sorted(
            poly.sorted_terms(lambda var: var.id),
            key=lambda term: [(lanes_of(v), v.id) for v in term[1][::-1]],
        )
        products = [
            reduce(times, [constant(k, I64)] * (k != 1 or not vs) + [*map(self.read, vs)])
            for k, vs in terms
        ]
        return self.spread(reduce(plus, products or [constant(0, I64)]), lanes)

    def mask(self, var: Var | None) -> Value | None:
        return self.read(var) if var else None

    def address(self, address: Address, like: Atom) -> Value:
        return self.locate(self.read(address.base), self.read(address.offset), like.dtype)

    def stride(self, address: Address) -> int | Value:
        return self.read(address.stride) if isinstance(address.stride, Var) else address.stride

    def compute(self, target: Var, operation: str, operands: Sequence[Atom]) -> Value:
        if operation in ACROSS_LANES:
            return self.across(operation, *map(self.read, operands))
        if operation == "below":
            return self.below(self.read(operands[0]), lanes_of(target))
        if operation == "realign":
            return self.realign(*map(self.read, operands))
        if operation == "shuffle":
            v, w = (self.read(x, max(map(lanes_of, operands))) for x in operands[:2])
            return self.shuffle(v, [int(k.value) for k in operands[2:] if isinstance(k, Const)], w)
        values = [self.read(operand, lanes_of(target)) for operand in operands]
        match operation:
            case "lanes":
                return sequence(range(lanes_of(target)), target.dtype or INT)
            case "select":
                return self.pick(*values)
            case "opaque":  # or LLVM may compute it again, inside a loop that uses it
                return self.value(I64, f'call i64 asm "", "=r,0"({values[0]}) memory(none)')
            case "anything":
                return Value(type_of(target), "poison")
            case "product":
                return reduce(lambda a, b: self.call(I64, "@arr.product", a, b), values)
            case "convert" if target.dtype is INT and self._truncates_slowly(values[0].type):
                return self._truncate(values[0])
            case "convert":
                return self.convert(values[0], target.dtype or INT)
            case "bits":
                return self.cast("ptrtoint", values[0], I64)
            case "bitcast":
                return self.cast("bitcast", values[0], type_of(target))
        return self.operate(operation, *values)

    def _truncates_slowly(self, type_: Type) -> bool:
        is_x86 = self.target.triple.startswith("x86")
        is_slow = self.target.is_older_x86 if type_.lanes > 1 else is_x86
        return is_slow and type_.dtype in (DType.Float, DType.Double)

    def _truncate(self, x: Value) -> Value:
        """Most numbers need no saturation, and a vector of small ones has an instruction."""
        lanes, result = x.type.lanes, variable("whole", INT, x.type.lanes)
        if lanes > 1:
            self.write(result, self.convert(self.cast("fptosi", x, x.type.of(DType.Int32)), INT))
            limit = constant(float(DType.Int32.bounds[1] + 1), x.type)
            is_small = self.operate("lt", self.operate("abs", x), limit)
            is_large = self.across("any", self.operate("not", is_small))
        else:  # x86 gives the least `Int` for whatever does not fit
            name, count = _TRUNCATIONS[x.type.dtype]
            self.write(result, self.external(I64, name, self.spread(x, count)))
            is_large = self.operate("eq", self.read(result), constant(INT.bounds[0], I64))
        self.rarely(is_large, lambda: self.write(result, self.convert(x, INT)))
        return self.read(result)

    # Blocks

    def labels(self, count: int) -> list[str]:
        return [f"b{next(self.numbers)}" for _ in range(count)]

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.at_hand.clear()

    def known(self) -> Available:
        return Available(self.at_hand.copy(), len(self.changed), self.forces)

    def resume(self, label: str, known: Available) -> None:
        """Starts a block to which every path leads through the place where that was `known`.

        A delay goes back to any place that forces it, so for LLVM a force is a way in.
        """
        self.start(label)
        if known.forces == self.forces:
            self.at_hand = known.values.copy()
            for var in self.changed[known.changes :]:
                self.at_hand.pop(var, None)

    def fall_into(self, label: str) -> None:
        self.do(f"br label %{label}")
        self.start(label)

    def rarely(self, condition: Value, action: Callable[[], object]) -> None:
        (yes, after), known = self.labels(2), self.known()
        self.do(f"br {condition}, label %{yes}, label %{after}, !prof !0")
        self.resume(yes, known)
        action()
        self.do(f"br label %{after}")
        self.resume(after, known)
