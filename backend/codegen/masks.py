"""Masks on x86 before AVX-512, where a comparison gives a vector as wide as its operands.

LLVM packs a vector of `i1` into narrow lanes wherever it crosses blocks or outgrows a register, and
unpacks it for each use. So a mask is kept as integers, of 0 or -1, that LLVM cannot see through.
"""

from collections import Counter
from collections.abc import Sequence

from ...lang.dtypes import BOOL, INT, DType
from ...lang.numbers import to_bits
from ...lang.operands import Atom, Const, Size, Var
from ...lang.primitives import PRIMITIVES
from ...loop_ir.analysis.queries import walk
from ...loop_ir.builder import variable
from ...loop_ir.nodes import Assign, Compute, Load, Statement, Store, lanes_of
from ...loop_ir.target import Target
from .blocks import Blocks, type_of
from .instructions import Type, Value, constant

_LOGIC = "and", "or", "xor", "not", "select"
_LANES = {4: (DType.Int32, DType.Float), 8: (INT, DType.Double)}


def _is_mask(atom: Atom | None) -> bool:
    return atom is not None and atom.dtype is BOOL and lanes_of(atom) > 1


def _has_zero(atoms: Sequence[Atom]) -> bool:
    return any(isinstance(x, Const) and not to_bits(x.value, x.dtype) for x in atoms)


def _mask_widths(code: Sequence[Statement]) -> dict[Var, int]:
    """In bytes. Masks that are combined have one width: that of most of the data that they meet.

    Those that meet narrow data are left to LLVM.
    """
    families: dict[Atom, set[Atom]] = {}
    met: list[tuple[Atom | None, DType | None]] = []

    def join(*atoms: Atom) -> None:
        family = {x for atom in filter(_is_mask, atoms) for x in families.get(atom, [atom])}
        families.update(dict.fromkeys(family, family))

    for statement in walk(code):
        match statement:
            case Assign(target, value):
                join(target, value)
            case Compute(target, operation, operands) if operation in _LOGIC and _is_mask(target):
                join(target, *operands)
            case Compute(target, "select" | "convert", (mask, *_)) | Load(target, _, mask):
                met.append((mask, target.dtype))
            case Store(_, value, _, mask):
                met.append((mask, value.dtype))
            case Compute(target, name, (x, _)) if name in PRIMITIVES and PRIMITIVES[name].compares:
                met.append((target, x.dtype))
    votes: dict[int, Counter[int]] = {}
    for mask, dtype in met:
        if mask and _is_mask(mask):
            family = families.setdefault(mask, {mask})
            votes.setdefault(id(family), Counter())[(dtype or INT).bytes] += 1
    winners = {key: own.most_common(1)[0][0] for key, own in votes.items() if min(own) >= 4}
    widths = ((mask, winners.get(id(family), 1)) for mask, family in families.items())
    return {mask: width for mask, width in widths if isinstance(mask, Var) and width in _LANES}


class Masks(Blocks):
    def __init__(self, target: Target, declarations: dict[str, str]) -> None:
        super().__init__(target, declarations)
        self.wide: dict[Atom, Var] = {}

    def widen_masks(self, code: Sequence[Statement]) -> None:
        for mask, width in _mask_widths(code).items() if self.target.is_older_x86 else ():
            self.wide[mask] = variable(mask.name, _LANES[width][0], lanes_of(mask))

    def write(self, var: Var, value: Value) -> None:
        super().write(var, value)
        if var in self.wide:
            super().write(self.wide[var], self._widened(value, type_of(self.wide[var])))

    def forget_with_twin(self, var: Var) -> None:
        self.forget(var)
        if var in self.wide:
            self.forget(self.wide[var])

    def read(self, operand: Atom | Size, lanes: int = 1) -> Value:
        if isinstance(operand, Var) and operand in self.wide and operand not in self.at_hand:
            self.at_hand[operand] = self._signs(self.read(self.wide[operand]))
        return super().read(operand, lanes)

    def set(self, target: Var, operation: str | None, operands: Sequence[Atom]) -> None:
        """To the result of an operation, or else to the one operand."""
        if operation == "any" and operands[0] in self.wide:
            self.write(target, self._any(self.read(self.wide[operands[0]])))
        elif target in self.wide and operation in (None, *_LOGIC):
            wide = self.wide[target]
            values = [self._as_wide(operand, type_of(wide)) for operand in operands]
            self.write(wide, self._logic(operation, *values) if operation else values[0])
            self.forget(target)
        elif operation == "select" and operands[0] in self.wide and _has_zero(operands):
            self.write(target, self._or_zero(type_of(target), *operands))
        elif operation:
            self.write(target, self.compute(target, operation, operands))
        else:
            self.write(target, self.read(operands[0]))

    def _or_zero(self, type_: Type, mask: Atom, then: Atom, otherwise: Atom) -> Value:
        wide = self.convert(self.read(self.wide[mask]), _LANES[(type_.dtype or INT).bytes][0])
        if not _has_zero([otherwise]):
            wide, then = self.operate("not", wide), otherwise
        if isinstance(then, Const) and then.value == 1 and not then.dtype.is_float:
            return self.operate("neg", wide)
        bits = self.cast("bitcast", self.read(then, type_.lanes), wide.type)
        kept = self.operate("and", wide, self.value(wide.type, f"freeze {bits}"))
        return self.cast("bitcast", kept, type_)

    def _as_wide(self, operand: Atom, type_: Type) -> Value:
        if isinstance(operand, Const):
            return constant(-int(operand.value), type_)
        if operand in self.wide:
            return self.read(self.wide[operand])
        return self._widened(self.read(operand), type_)

    def _widened(self, mask: Value, type_: Type) -> Value:
        """It is frozen, since `and` passes on poison where `select` would not."""
        own = mask.type.of(type_.dtype)
        bits = self.value(own, f"freeze {self.cast('sext', mask, own)}")
        floats = type_.of(_LANES[(type_.dtype or INT).bytes][1])
        hidden = self.cast("bitcast", self.spread(bits, type_.lanes), floats)
        return self.cast("bitcast", self.intrinsic("arithmetic.fence", hidden), type_)

    def _signs(self, wide: Value) -> Value:
        return self.operate("lt", wide, constant(0, wide.type))

    def _logic(self, operation: str, *values: Value) -> Value:
        if operation != "select":
            return self.operate(operation, *values)
        test, then, otherwise = values
        other = self.operate("and", self.operate("not", test), otherwise)
        return self.operate("or", self.operate("and", test, then), other)

    def _any(self, wide: Value) -> Value:
        while wide.type.lanes * (wide.type.dtype or INT).bytes > self.target.vector_bytes:
            wide = self.operate("or", self.across("low", wide), self.across("high", wide))
        return self.across("any", self._signs(wide))
