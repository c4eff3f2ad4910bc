"""What can be proved of `Int` nodes: this is what removes bounds checks and size checks.

`Int`s wrap, so a polynomial says something about order only where it is exact: where the ranges
of its atoms show that it does not overflow.
"""

import math

from ...lang.dtypes import INT
from ...lang.poly import Monomial, Poly
from ..nodes import (
    Const,
    FlatMap,
    Input,
    Node,
    Op,
    Param,
    Polynomial,
    Project,
    Search,
    Select,
    Size,
    bare,
    by_id,
)

# No array is longer, nor has more elements in all. So sums of sizes are exact, and so are products
# of the sizes of one array.
MAX_ELEMENTS = 1 << 56
_PROOF_DEPTH = 6


def poly(node: Node) -> Poly[Node]:
    node = bare(node)
    if isinstance(node, Polynomial):
        return node.poly
    return Poly.constant(int(node.value)) if isinstance(node, Const) else Poly.atom(node)


def is_exact(value: Poly[Node]) -> bool:
    low, high = _range(value)
    return INT.bounds[0] <= low and high <= INT.bounds[1]


def interval(node: Node) -> tuple[int, int]:
    node = bare(node)
    if node.interval is None:
        node.interval = _interval(node)
    return node.interval


def _interval(node: Node) -> tuple[int, int]:
    match node:
        case Const() | Polynomial():
            return _range(poly(node)) if is_exact(poly(node)) else INT.bounds
        case Param(bound=Node() as bound):
            return 0, max(0, interval(bound)[1] - 1)
        case Project(Search(size), 1):
            return 0, max(0, interval(size)[1])
        case Select(_, a, b):
            return min(interval(a)[0], interval(b)[0]), max(interval(a)[1], interval(b)[1])
        case Op(primitive, (a,)) if primitive.name == "convert" and not a.dtype.is_float:
            if a.dtype.bits < INT.bits:
                return a.dtype.bounds if a.dtype.is_integer else (0, 1)
        case Op(primitive, (a, b)):
            (low, high), (b_low, b_high) = interval(a), interval(b)
            match primitive.name:
                case "min":
                    return min(low, b_low), min(high, b_high)
                case "max":
                    return max(low, b_low), max(high, b_high)
                case "quot" if b_low >= 0:
                    return min(0, low), max(0, high) // max(1, b_low)
                case "rem" if low >= 0 and b_low >= 0:
                    return 0, max(0, min(high, b_high - 1))
                case "rem" if b_low > 0:
                    return max(low, 1 - b_high), max(0, min(high, b_high - 1))
                case "shr" if low >= 0:
                    return 0, high
                case "and" if max(low, b_low) >= 0:
                    return 0, min(top for bottom, top in (interval(a), interval(b)) if bottom >= 0)
    return (0, MAX_ELEMENTS) if _is_size(node) else INT.bounds


def _is_size(node: Node) -> bool:
    match node:
        case Size() | Project(FlatMap(), rank=0):
            return True
        case Input(axes=axes):
            return bool(axes)
        case Param(bound=Node() as bound):
            return _is_size(bare(bound))
    return False


def _of_one_array(factors: list[Node]) -> bool:
    """Whether each is the size of another axis of one array, or an index along it."""
    if len(factors) < 2:
        return False
    axes = [_axes(factor) for factor in factors]
    arrays = set.intersection(*({array for array, _ in own} for own in axes))
    found = set().union(*axes)
    return any(sum(array is a for array, _ in found) >= len(factors) for a in arrays)


def _axes(node: Node) -> set[tuple[Node, int]]:
    match node:
        case Size(array, axis):
            return {(array, axis)}
        case Input(axes=axes):
            return axes
        case Param(bound=Node() as bound):
            return _axes(bare(bound))
    return set()


def _range(value: Poly[Node]) -> tuple[int, int]:
    low = high = 0
    for monomial, k in value.terms.items():
        least, most = _range_of_product(monomial) if monomial else (1, 1)
        low += k * (least if k > 0 else most)
        high += k * (most if k > 0 else least)
    return low, high


def _range_of_product(monomial: Monomial[Node]) -> tuple[int, int]:
    (first, power), *others = monomial
    if power == 1 and not others:
        return interval(first)
    ends = [1]
    for atom, power in monomial:
        for _ in range(power):
            ends = [end * x for end in (min(ends), max(ends)) for x in interval(atom)]
    if all(power == 1 for _, power in monomial) and _of_one_array([a for a, _ in monomial]):
        ends = [min(end, MAX_ELEMENTS) for end in ends]
    return min(ends), max(ends)


def is_nonnegative(value: Poly[Node], depth: int = _PROOF_DEPTH) -> bool:
    """Whether the polynomial, read without wrapping, is provably at least 0.

    Each step replaces the newest atom that has symbolic limits by the limit that hurts most.
    """
    low, high = _range(value)
    if low >= 0 or high < 0 or not depth:
        return low >= 0
    for atom in sorted(value.atoms, key=by_id, reverse=True):
        limits, line = _limits(atom), value.linear_in(atom)
        if limits is None or line is None:
            continue
        slope, rest = line
        least, most = _range(slope)
        if least < 0 < most:
            continue
        every, candidates = limits[least < 0]
        proofs = (is_nonnegative(slope * limit + rest, depth - 1) for limit in candidates)
        return all(proofs) if every else any(proofs)
    return False


_Limits = tuple[bool, list[Poly[Node]]]  # whether it takes all of them to bound the atom, or one


def _limits(atom: Node) -> tuple[_Limits, _Limits] | None:
    """The atom's lower and upper limits."""
    if atom.limits is None:
        atom.limits = _find_limits(atom) or ()
    return atom.limits or None


def _find_limits(atom: Node) -> tuple[_Limits, _Limits] | None:
    zero: _Limits = (False, [Poly.constant(0)])
    match atom:
        case Param(bound=Node() as bound):
            return zero, (False, [exactly(x) - 1 for x in _lengths(bare(bound))])
        case Project(Search(size), 1):
            return zero, (False, [exactly(size)])
        case Op(primitive, (a, b)) if primitive.name in ("min", "max"):
            both = [exactly(a), exactly(b)]
            return (primitive.name == "min", both), (primitive.name == "max", both)
        case Op(primitive, (a, b)) if interval(a)[0] >= 0 and interval(b)[0] >= 0:
            if primitive.name == "quot":
                return zero, (False, [exactly(a)])
            if primitive.name == "rem" and is_nonnegative(exactly(b) - 1):
                return zero, (False, [exactly(b) - 1])
    return None


def _lengths(size: Node) -> list[Node]:
    """What a loop's size is equal to, given that the loop runs."""
    match size:
        case Op(primitive, (a, Const(least))) if primitive.name == "max" and least <= 0:
            return _lengths(bare(a))
        case Select(_, a, Const(0)) | Select(_, Const(0), a):
            return [size, *_lengths(bare(a))]
    return [size]


def exactly(node: Node) -> Poly[Node]:
    """A polynomial that has the node's value without wrapping: at worst, the node as an atom."""
    return poly(node) if is_exact(poly(node)) else Poly.atom(bare(node))


def difference(a: Node, b: Node) -> Poly[Node]:
    """`a - b`, without wrapping."""
    return exactly(a) - exactly(b)


def at_most(a: Node, b: Node) -> bool:
    return is_nonnegative(difference(b, a))


def degree(value: Poly[Node]) -> float:
    return max((sum(power for _, power in monomial) for monomial in value.terms), default=-math.inf)
