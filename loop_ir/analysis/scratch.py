"""For a report: the most memory that the passes' own arrays take at once, on one thread.

It follows the first iteration of each loop, whose blocks are the largest. Unknown sizes count as
large, as in `tensor_ir/footprint.py`.
"""

from collections.abc import Callable, Container, Sequence

from ...lang.dtypes import BOOL, INT
from ...lang.operands import Atom, Size, Var, as_size
from ...lang.origin import Origin
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES
from ...tensor_ir.footprint import Amount, magnitude
from ...tensor_ir.nodes import elements
from ..nodes import Allocate, Arithmetic, Assign, Code, Compute, For, If, Loop, Release, Runtime
from .queries import bodies


def scratch_bytes(
    code: Code, outer: Callable[[Var], Amount], planned: Container[Origin | None], threads: int
) -> Amount:
    """`outer` values the variables of Tensor IR, whose plan counts the `planned` arrays."""
    values: dict[Var, Amount] = {}

    def amount(size: Size | Atom) -> Amount:
        poly = size if isinstance(size, Poly) else as_size(size)
        return poly.substitute(lambda var: values[var] if var in values else outer(var))

    def computed(target: Var, operation: str, operands: Sequence[Amount]) -> Amount:
        if operation == "select" and operands[0].value is not None:
            return operands[1 if operands[0].value else 2]
        if operation in ("min", "max"):
            return (min if operation == "min" else max)(operands, key=magnitude)
        if operation == "quot" and operands[1].value == 1:
            return operands[0]
        if operation not in PRIMITIVES:
            return outer(target)
        sizes = [*map(magnitude, operands)]
        return Poly.constant(int(PRIMITIVES[operation].evaluate(sizes, INT, target.dtype or INT)))

    def peak(block: Code, lanes: int) -> Amount:
        live: dict[Var, Amount] = {}
        most: Amount = Poly({})
        for s in block:
            inner = bodies(s)
            match s:
                case Arithmetic(target, value):
                    values[target] = amount(value)
                case Assign(target, value, True) if target.dtype is INT:
                    values[target] = amount(value)
                case Compute(target, operation, operands) if all(
                    x.dtype in (INT, BOOL) for x in operands
                ):
                    values[target] = computed(target, operation, [*map(amount, operands)])
                case Runtime(Var() as target, "threads"):
                    values[target] = Poly.constant(threads)
                case Loop(index, start) | For(index, start):
                    values[index] = amount(start)
                case If(condition) if (holds := amount(condition).value) is not None:
                    inner = [inner[not holds]]
                case Allocate(_, owner, dtype, shape, _, origin):
                    copies = lanes - (origin in planned)  # each lane has its own
                    live[owner] = amount(elements(shape) * dtype.bytes * copies)
                case Release(owner):
                    live.pop(owner, None)
            held = Poly.total(live.values())
            own = max(lanes, s.lanes * s.unroll) if isinstance(s, Loop) else lanes
            most = max(most, held, *(held + peak(body, own) for body in inner), key=magnitude)
        return most

    return peak(code, 1)
