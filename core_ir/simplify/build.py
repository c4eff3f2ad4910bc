"""The constructors of scalar and control nodes, which are Core's simplifier.

Equal nodes are one object, constants fold, `Int` arithmetic becomes a polynomial, and what
`bounds` can prove is decided. Effects float out of arithmetic, so that they hide nothing:

    after c x + y  =  after c (x + y)
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import TypeVar, cast
from weakref import WeakValueDictionary

from ...lang import numbers
from ...lang.dtypes import BOOL, INT, DType
from ...lang.numbers import Number
from ...lang.poly import Poly
from ...lang.primitives import PRIMITIVES, RARELY
from ...lang.signature import Failure
from ..nodes import (
    After,
    Call,
    Check,
    Const,
    Fold,
    Index,
    Input,
    Node,
    Nodes,
    Op,
    Polynomial,
    Project,
    Reduce,
    Routine,
    Search,
    Select,
    While,
    bare,
    by_id,
    effects_of,
)
from . import bounds
from .bounds import poly

N = TypeVar("N", bound=Node)

# Past these a polynomial would cost more at run time than the expression as written.
_MAX_TERMS = 12
_MAX_DEGREE = 5
# Past this, effects stay where they are: each partial sum of `x!0 + x!1 + ..` would list them all.
_MAX_FLOATED = 64
_ROUNDINGS = "ffloor", "fceil", "fround"

_shared: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def share(form: Callable[..., N], *fields: Hashable, key: Hashable = None) -> N:
    """The one node `form(*fields)`."""
    key = form, key or fields
    found = _shared.get(key)
    if found is None:
        found = _shared[key] = form(*fields)
    return cast(N, found)


def const(value: Number, dtype: DType = INT) -> Const:
    value = numbers.convert(value, dtype)
    return share(Const, value, dtype, key=(numbers.to_bits(value, dtype), dtype))


TRUE, FALSE, ZERO, ONE = const(True, BOOL), const(False, BOOL), const(0), const(1)

# Effects


def after(effects: Iterable[Node], value: Node) -> Node:
    found: dict[Node, None] = {}
    for effect in effects:
        found.update(dict.fromkeys([*effects_of(effect), bare(effect)]))
    if not found:
        return value
    found.update(dict.fromkeys(effects_of(value)))
    value = bare(value)
    # The effects of a loop's size have run before anything that uses its index.
    done = {effect for param in value.free if param.bound for effect in effects_of(param.bound)}
    needed = tuple(e for e in found if not (e.is_total or e in done or e is value))
    return share(After, needed, value) if needed else value


def check(condition: Node, failure: Failure, *values: Node) -> Node:
    """An effect that fails unless `condition` holds. Equal tests are one, whatever called them."""
    holds, shown = bare(condition), tuple(map(bare, values))
    if holds is TRUE:
        return after(effects_of(condition), TRUE)
    place = replace(failure, calls=()) if failure.calls and holds is not FALSE else failure
    node = share(Check, holds, failure, shown, key=(holds, place, shown))
    return after(effects_of(condition), node)


def failing_check(node: Node) -> Check | None:
    """The check that makes a node fail whenever it runs, if it has one and nothing else."""
    match effects_of(node):
        case (Check(condition) as effect,) if condition is FALSE:
            return effect
    return None


def select(condition: Node, then: Node, otherwise: Node) -> Node:
    if isinstance(condition, After):
        then, otherwise = (_without(condition.effects, arm) for arm in (then, otherwise))
        return after(condition.effects, select(condition.value, then, otherwise))
    match condition:
        case Const(value):
            return then if value else otherwise
        case Op(primitive, (opposite,)) if primitive.name == "not":
            return select(opposite, otherwise, then)
    then, otherwise = _assuming(condition, True, then), _assuming(condition, False, otherwise)
    if then is otherwise:
        return after([condition], then)
    if then is TRUE and otherwise is FALSE:
        return condition
    if then is FALSE and otherwise is TRUE:
        return op("not", condition)
    # A branch that only fails is a check.
    for holds, good, bad in (condition, then, otherwise), (op("not", condition), otherwise, then):
        if failed := failing_check(bad):
            return after([check(holds, failed.failure, *failed.values)], good)
    return _as_extreme(condition, then, otherwise) or share(Select, condition, then, otherwise)


def _without(done: Nodes, arm: Node) -> Node:
    """Arithmetic is safe anywhere, so it need not wait again for effects that have run."""
    if not bare(arm).is_total or arm.rank:
        return arm
    return after([effect for effect in effects_of(arm) if effect not in done], bare(arm))


def _assuming(condition: Node, holds: bool, arm: Node) -> Node:
    if isinstance(arm, Select) and arm.condition is condition:
        return arm.then if holds else arm.otherwise
    return const(holds, BOOL) if arm is condition else arm


def _as_extreme(condition: Node, then: Node, otherwise: Node) -> Node | None:
    """if 0 <= a - b then a else b  =  max a b"""
    if then.dtype is not INT or then.rank or effects_of(then) or effects_of(otherwise):
        return None
    match condition:
        case Op(primitive, (low, high)) if primitive.name == "le" and low.dtype is INT:
            margin, gap = bounds.difference(high, low), bounds.difference(then, otherwise)
            if (gap - margin).value in (0, 1):
                return op("max", then, otherwise)
            if (gap + margin).value in (0, -1):
                return op("min", then, otherwise)
    return None


def both(a: Node, b: Node) -> Node:
    return select(a, b, FALSE)


# Arithmetic


def op(name: str, *operands: Node, to: DType | None = None) -> Node:
    """A primitive operation. `to` is the result's type, for `convert` and `bitcast`."""
    primitive, source = PRIMITIVES[name], operands[0].dtype
    dtype = to or primitive.result(source)
    if effects := [effect for operand in operands for effect in effects_of(operand)]:
        if len(effects) > _MAX_FLOATED and len(set(effects)) > _MAX_FLOATED:
            return share(Op, primitive, operands, dtype)
        return after(effects, op(name, *map(bare, operands), to=to))
    values = [operand.value for operand in operands if isinstance(operand, Const)]
    if len(values) == len(operands) and not (name == "mulAdd" and source.is_float):
        return const(primitive.evaluate(values, source, dtype), dtype)
    if primitive.commutes or (primitive.unit and not source.is_float):
        operands = tuple(sorted(operands, key=lambda n: (isinstance(n, Const), n.id)))
    simpler = _general_law(name, operands, dtype) or (source is INT and _int_law(name, operands))
    if simpler and source is INT:
        return after(_lost(operands, simpler), simpler)
    return simpler or share(Op, primitive, operands, dtype)


def _lost(operands: Nodes, result: Node) -> list[Node]:
    """What a law took out of the operands, but must still run, since it can fail: x - x."""
    kept = (result, *result.operands) if isinstance(result, Op) else (result,)
    atoms = _partial_atoms(operands) - _partial_atoms(kept)
    if not atoms:
        return []
    # A loop's size has run before anything that uses its index.
    bounds_ = [param.bound for node in operands for param in node.free if param.bound]
    return sorted(_fallible(atoms) - _fallible([result, *bounds_]), key=by_id)


def _partial_atoms(nodes: Nodes) -> set[Node]:
    return {a for node in nodes if not node.is_total for a in poly(node).atoms if not a.is_total}


def _fallible(nodes: Iterable[Node]) -> set[Node]:
    """The branches, loops and computed elements under this arithmetic. Sizes do not count."""
    found: set[Node] = set()
    seen, pending = set(), list(nodes)
    while pending:
        if (node := pending.pop()).is_total or node in seen:
            continue
        seen.add(node)
        match node:
            case Op() | Polynomial() | After():
                pending += node.operands
            case Index(array) if _is_given(array):
                pass
            case Check() | Select() | Index() | Project(Search() | Reduce() | Fold() | While()):
                found.add(node)
    return found


def _is_given(array: Node) -> bool:
    return _is_given(array.array) if isinstance(array, Index) else array.is_total


def _general_law(name: str, operands: Nodes, dtype: DType) -> Node | None:
    whole = not operands[0].dtype.is_float
    match name, operands:
        case "convert" | "bitcast", (x,) if x.dtype is dtype:
            return x
        case "convert", (Op(inner, (Op(rounding) as x,)) as n,) if (
            dtype.is_float and n.dtype is INT
        ):
            if inner.name == "convert" and rounding.name in _ROUNDINGS:
                return op("convert", _as_int_would_be(x), to=dtype)
        case "not", (Op(inner, (x,)),) if inner.name == "not":
            return x
        case "eq" | "le" | "lt", (a, b) if a is b and whole and a.is_total:
            return const(name != "lt", BOOL)
        case "eq" | "xor", (x, Const(value)) if x.dtype is BOOL:
            return x if value == (name == "eq") else op("not", x)
        case "and" | "or", (x, Const(value) as other) if dtype is BOOL and x.is_total:
            return x if value == (name == "and") else other
        case "mulAdd", (a, b, c) if whole:
            return op("add", op("mul", a, b), c)
        case "quot", (x, Const(1)):
            return x
        case "rem", (Const(0) as zero, x) if x.is_total:
            return zero
        case "div", (a, b) if not dtype.is_signed or isinstance(b, Const) or _is_natural(a, b):
            nothing = const(0, dtype)
            is_negative = op("xor", op("lt", a, nothing), op("lt", b, nothing))
            is_above = both(is_negative, op("not", op("eq", op("rem", a, b), nothing)))
            return (
                op("sub", op("quot", a, b), op("convert", is_above, to=dtype))
                if dtype.is_signed
                else op("quot", a, b)
            )
    return None


def _as_int_would_be(whole: Node) -> Node:
    """fromIntegral (floor x), which stays a float: few machines convert vectors of `Int`s."""
    zero, limit = const(0.0, whole.dtype), const(2.0**63, whole.dtype)
    fits = op("lt", op("abs", whole), limit)
    beyond = select(op("eq", whole, whole), op("copySign", limit, whole), zero)
    return select(fits, op("add", whole, zero), beyond)


def _is_natural(*operands: Node) -> bool:
    return all(x.dtype is INT and bounds.at_most(ZERO, x) for x in operands)


def _int_law(name: str, operands: Nodes) -> Node | None:
    match name, operands:
        case "add", (a, b):
            return _normal(poly(a) + poly(b))
        case "sub", (a, b):
            return _normal(poly(a) - poly(b))
        case "neg", (a,):
            return _normal(poly(a) * -1)
        case "mul", (a, b):
            product = poly(a) * poly(b)
            if min(len(poly(a).terms), len(poly(b).terms)) <= 1 or bounds.is_exact(product):
                return _normal(product)
        case "le", (a, b):
            return _nonnegative(bounds.difference(b, a))
        case "lt", (a, b):
            return _nonnegative(bounds.difference(b, a) - 1)
        case "eq", (a, b):
            gap = bounds.difference(a, b)
            if a is b or bounds.is_nonnegative(gap - 1) or bounds.is_nonnegative(gap * -1 - 1):
                return const(a is b, BOOL)
            if bounds.is_nonnegative(gap, 0) and bounds.is_nonnegative(gap * -1, 0):
                return TRUE
        case "rem", (a, b) if _is_natural(a) and bounds.is_nonnegative(bounds.difference(b, a) - 1):
            return a
        case "min" | "max", (a, b):
            for small, large in (a, b), (b, a):
                if bounds.at_most(small, large):
                    return small if name == "min" else large
    return None


def _normal(value: Poly[Node]) -> Node | None:
    if len(value.terms) > _MAX_TERMS or bounds.degree(value) > _MAX_DEGREE:
        return None
    return from_poly(value)


def with_atoms(value: Poly[Node], others: Mapping[Node, Node]) -> Node | None:
    """The same sum of other atoms, in one step. None if they have effects, or would expand."""
    if any(isinstance(x, After | Polynomial) for x in others.values()):
        return None
    result = value.substitute(lambda atom: poly(others[atom]))
    return (
        from_poly(result) if all(x.is_total or x in result.atoms for x in others.values()) else None
    )


def from_poly(value: Poly[Node]) -> Node:
    value = Poly({monomial: INT.wrap(k) for monomial, k in value.terms.items()})
    if value.value is not None:
        return const(value.value)
    return value.only_atom or share(Polynomial, value)


def _nonnegative(value: Poly[Node]) -> Node | None:
    """`0 <= value`, in one spelling for a test and for its opposite."""
    opposite = value * -1 - 1
    if bounds.is_nonnegative(value) or bounds.is_nonnegative(opposite):
        return const(bounds.is_nonnegative(value), BOOL)
    if isinstance(least := value.only_atom, Op) and least.primitive.name == "min":
        for one, other in permutations(map(bounds.exactly, least.operands)):
            if bounds.is_nonnegative(other):
                return _nonnegative(one)
    if value.sorted_terms(by_id)[0][0] < 0:
        flipped = _nonnegative(opposite)
        return flipped and op("not", flipped)
    high = Poly({monomial: k for monomial, k in value.terms.items() if k > 0})
    low = high - value
    if not all(bounds.is_exact(side) and _is_normal(side) for side in (low, high)):
        return None
    return share(Op, PRIMITIVES["le"], (from_poly(low), from_poly(high)), BOOL)


def _is_normal(value: Poly[Node]) -> bool:
    """An inexact sum stands in a comparison as an atom, but must not become an atom of a sum."""
    return value.only_atom is not None or not any(isinstance(a, Polynomial) for a in value.atoms)


def call(routine: Routine, *operands: Node) -> Node:
    effects = [effect for operand in operands for effect in effects_of(operand)]
    return after(effects, share(Call, routine, tuple(map(bare, operands))))


def rarely(value: Node) -> Node:
    """The value, as that of an arm that is seldom taken."""
    return call(_identity(value.dtype), value)


@cache
def _identity(dtype: DType) -> Routine:
    x = Input("x", dtype)
    return Routine(RARELY, (x,), x)


def nonnegative(size: Node) -> Node:
    return op("max", size, ZERO)


def positive(size: Node) -> Node:
    return op("lt", ZERO, size)
