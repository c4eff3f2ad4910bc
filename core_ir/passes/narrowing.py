"""`Int` arithmetic on small numbers is done in the narrowest type that holds them all.

    (int a + int b + int c) / 3, of bytes        becomes        int ((int16 a + ..) / 3)

A user widens bytes or truth values with `fromIntegral` or `fromEnum`, and gets `Int`s. A vector has
up to eight times as many lanes for the narrow type, and cheaper ways to multiply and divide it.
"""

from functools import cache, partial, reduce

from ...lang import remarks
from ...lang.dtypes import INT, DType
from ..nodes import (
    After,
    Const,
    Function,
    Index,
    Loop,
    Node,
    Nodes,
    Op,
    Polynomial,
    Select,
    by_id,
    reachable,
)
from ..rewrite import Replace
from ..simplify import build
from ..simplify.bounds import interval

_TYPES = DType.Int8, DType.Int16, DType.Int32
_OPERATIONS = "min", "max", "quot", "rem", "and"


def narrow_integers(function: Function) -> Function:
    nodes = reachable(function.roots)
    kinds: dict[Node, DType] = {}
    for node in nodes:
        if node.dtype is INT and not node.rank and (dtype := _narrowest(node, kinds)):
            kinds[node] = dtype
    worthwhile = (node for node in kinds if node.free and isinstance(node, Op | Polynomial))
    chosen: list[Node] = [node for node in worthwhile if not _is_widened(node) and _has_data(node)]
    tests = [node for node in nodes if _compares(node, kinds) and _has_data(node)]
    if not (chosen or tests):
        return function

    @cache
    def narrow(node: Node, dtype: DType) -> Node:
        match node:
            case Const(value):
                return build.const(value, dtype)
            case After(effects, value):
                return build.after(effects, narrow(value, dtype))
            case Select(condition, a, b):
                return build.select(condition, narrow(a, dtype), narrow(b, dtype))
            case Op(primitive, operands) if not _is_widened(node):
                return build.op(primitive.name, *(narrow(x, dtype) for x in operands))
            case Polynomial(poly):
                terms: list[Node] = []
                for k, factors in poly.sorted_terms(by_id):
                    own = [narrow(x, dtype) for x in factors]
                    own += [build.const(k, dtype)] * (k != 1 or not own)
                    terms.append(reduce(partial(build.op, "mul"), own))
                return reduce(partial(build.op, "add"), terms)
        return build.op("convert", node.operands[0], to=dtype)

    indices = {param for node in chosen + tests for param in node.free}
    for loop in (x for x in nodes if isinstance(x, Loop) and indices.intersection(x.binders)):
        remarks.applied(loop.origin, "its small integers are computed in a narrow type")
    narrowed = {node: build.op("convert", narrow(node, kinds[node]), to=INT) for node in chosen}
    for test in tests:
        assert isinstance(test, Op)
        dtype = max((kinds[x] for x in test.operands), key=lambda t: t.bits)
        narrowed[test] = build.op(test.primitive.name, *(narrow(x, dtype) for x in test.operands))
    return Replace(nodes=narrowed).function(function)


def _compares(node: Node, kinds: dict[Node, DType]) -> bool:
    is_test = isinstance(node, Op) and node.primitive.compares and bool(node.free)
    return is_test and all(operand in kinds for operand in node.operands)


def _is_widened(node: Node) -> bool:
    is_conversion = isinstance(node, Op) and node.primitive.name == "convert"
    return is_conversion and not node.operands[0].dtype.is_float


def _parts(node: Node) -> Nodes | None:
    """The `Int`s that it is computed from, if the same could be done in another type."""
    match node:
        case _ if isinstance(node, Const) or _is_widened(node):
            return ()
        case After(_, value):
            return (value,)
        case Select(_, a, b):
            return a, b
        case Op(primitive, operands) if primitive.name in _OPERATIONS:
            return operands
    return node.operands if isinstance(node, Polynomial) else None


def _has_data(node: Node) -> bool:
    """Whether it comes from an array's elements. Index arithmetic is best left as it is."""
    return any(isinstance(x, Index) and x.dtype.bits < INT.bits for x in reachable((node,)))


def _narrowest(node: Node, kinds: dict[Node, DType]) -> DType | None:
    """Sums and products may wrap on the way, as long as the whole fits."""
    parts = _parts(node)
    if parts is None or not all(part in kinds for part in parts):
        return None
    low, high = interval(node)
    least = max((kinds[part].bits for part in parts), default=0)
    fitting = (t for t in _TYPES if t.bits >= least and t.bounds[0] < low and high <= t.bounds[1])
    return next(fitting, None)
