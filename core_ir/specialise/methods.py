"""What a class method means at a type. No dictionary is left at run time.

In order, a method `m` at a type is:
1. the library's instance for exactly that type, such as `Math.expDouble`;
2. the machine's primitive `m`;
3. the library's instance for the type's family, such as `mulComplex` or `signumWhole`;
4. `m` of each element of an array, or of each field of a tuple or a record;
5. `m` at the next wider floating-point type, rounded back.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

from ...frontend import types
from ...frontend.types import Type
from ...lang import numbers
from ...lang.diagnostics import compile_error
from ...lang.dtypes import BOOL, DType
from ...lang.origin import Role
from ...lang.primitives import PRIMITIVES
from ..nodes import Input, Node, Routine, constant
from ..simplify import build
from . import lists, pending, products
from .boundary import components, function_type, unwrap
from .context import CallSite
from .rules import with_library_rule
from .values import UNIT, Closure, Product, Repeated, Value, apply, fields, forcing, scalar, strict

_INSTANCE_MODULES = ("Math", "Arr.Instances", "Arr.Complex", "Arr.Enum", "Arr.Powers")
_WIDER = {DType.Half: DType.Float, DType.BFloat16: DType.Float, DType.Float: DType.Double}

_homes: dict[str, str | None] = {}  # the library module that has an instance of this name
_routines: dict[str, Routine] = {}


def method(site: CallSite, name: str) -> Value:
    arguments = site.arguments
    subject = arguments[0] if arguments else site.type
    match subject:
        case types.Scalar(dtype):
            function = _scalar_method(site, name, dtype)
            if not dtype.is_float or (name in PRIMITIVES and not dtype.is_narrow_float):
                return function
            names = [dtype.name] if dtype.is_narrow_float else ["Real", ""]
            return with_library_rule(site, function, *(name + family for family in names))
        case types.Complex() if function_ := _instance(site, name + "Complex"):
            return with_library_rule(site, function_, name + "Complex", name)
        case types.Array():
            return _instance(site, name + "Array") or _elementwise(site, name)
    family = "Complex" if isinstance(subject, types.Complex) else "Product"
    return _instance(site, name + family) or _fieldwise(site, name, subject)


def _instance(site: CallSite, name: str) -> Value | None:
    if name not in _homes:
        groups = site.evaluator.program.groups
        _homes[name] = next((m for m in _INSTANCE_MODULES if f"{m}.{name}" in groups), None)
    if (module := _homes[name]) == "Math":
        return _routine(site, f"{module}.{name}")
    return site.evaluator.library(f"{module}.{name}", site.type, site.mention) if module else None


def _routine(site: CallSite, name: str) -> Closure:
    """Elementary functions stay calls, so that each is compiled once however often it is used."""
    if name not in _routines:
        dtypes = [t.dtype for t in site.arguments if isinstance(t, types.Scalar)]
        inputs = tuple(Input(f"x{k}", dtype) for k, dtype in enumerate(dtypes))
        function = site.evaluator.library(name, site.type, site.mention)
        result = site.evaluator.with_rules(None, lambda: apply(function, *inputs))
        _routines[name] = Routine(name.removeprefix("Math."), inputs, scalar(result, site.span))
    return _on_scalars(site, lambda operands: build.call(_routines[name], *operands))


def _on_scalars(site: CallSite, function: Callable[[Sequence[Node]], Node]) -> Closure:
    return Closure(len(site.arguments), lambda xs: function([scalar(x, site.span) for x in xs]))


def _scalar_method(site: CallSite, name: str, dtype: DType) -> Value:
    if name in ("lowest", "highest"):
        return build.const(numbers.extremes(dtype)[name == "highest"], dtype)
    if exact := _instance(site, name + dtype.name):
        return exact
    if name in pending.LINEAR and dtype.is_integer:
        return strict(2, lambda *operands: pending.linear(name, [*operands], site.span))
    if name in PRIMITIVES and not dtype.is_narrow_float:
        return _on_scalars(site, lambda operands: build.op(name, *operands))
    if family := _instance(site, name + ("Real" if dtype.is_float else "Whole")):
        return family
    if dtype not in _WIDER:
        raise _no_instance(site)
    narrow, wide = types.Scalar(dtype), types.Scalar(_WIDER[dtype])
    parts = [wide if part == narrow else part for part in [*site.arguments, site.result]]
    wider = method(site.at(function_type(*parts)), name)

    def through_wider(operands: Sequence[Node]) -> Node:
        result = scalar(apply(wider, *[convert(site, x, wide.dtype) for x in operands]), site.span)
        return convert(site, result, dtype) if site.result == narrow else result

    return _on_scalars(site, through_wider)


def _no_instance(site: CallSite) -> Exception:
    message = f"`{site.mention.name}` is not defined for this element type"
    return compile_error(
        "DTypeMismatch", message, site.span, "it takes real floating-point numbers"
    )


def _elementwise(site: CallSite, name: str) -> Value:
    """An argument that is no array, such as the exponent of `^`, is the same for every element."""
    is_array = [isinstance(part, types.Array) for part in site.arguments]
    parts = [p.element if isinstance(p, types.Array) else p for p in [*site.arguments, site.result]]
    inner = method(site.at(function_type(*parts)), name)

    def each(*inputs: Value) -> Value:
        spread = [
            x if a else Repeated(x, site.origin()) for x, a in zip(inputs, is_array, strict=True)
        ]
        role = Role.Map if sum(is_array) == 1 else Role.ZipWith
        return lists.zip_with(site, inner, spread, role)

    return strict(len(site.arguments), each)


def _fieldwise(site: CallSite, name: str, subject: Type) -> Value:
    parts = components(subject) or ()
    if name in ("lowest", "highest"):
        return Product(tuple(method(site.at(part), name) for part in parts)) if parts else UNIT
    if products.field_types(site.result):
        return products.by_fields(site, lambda field: method(field, name))
    if name not in ("eq", "lt", "le"):
        raise _no_instance(site)

    def compare(a: Value, b: Value) -> Node:
        """The first fields that are not equal decide."""
        result: Node = build.const(name != "lt", BOOL)
        if not parts:
            return build.after(forcing(a) + forcing(b), result)
        columns = list(zip(parts, fields(a, site.span), fields(b, site.span), strict=False))
        for part, x, y in reversed(columns):
            test = site.at(function_type(part, part, types.Scalar(BOOL)))
            equal = scalar(apply(method(test, "eq"), x, y), site.span)
            decided = build.FALSE if name == "eq" else apply(method(test, "lt"), x, y)
            result = build.select(equal, result, scalar(decided, site.span))
        return result

    return strict(2, compare)


def by_element(site: CallSite, name: str, xs: Value) -> Value:
    """A reduction of floats from `Arr.Statistics`, which takes a zero to show the element type."""
    _, element = unwrap(site.result)
    name = f"Arr.Statistics.{name}{'Complex' if isinstance(element, types.Complex) else 'Real'}"
    reduction = site.evaluator.library(name, function_type(element, site.type), site.mention)
    return apply(reduction, number(site, 0, element), xs)


def number(site: CallSite, value: Node | numbers.Number | Fraction, type_: Type) -> Value:
    """A scalar or a literal, as any numeric type."""
    match type_:
        case types.Array(inner):
            return Repeated(number(site, value, inner), site.origin())
        case types.Complex(part):
            return Product((number(site, value, part), number(site, 0, part)))
        case types.Tuple(parts) | types.Record(fields=parts):
            return Product(tuple(number(site, value, part) for part in parts))
    assert isinstance(type_, types.Scalar), type_
    if isinstance(value, Node):
        return convert(site, value, type_.dtype)
    return build.const(numbers.convert(value, type_.dtype), type_.dtype)


def convert(site: CallSite, x: Node, target: DType) -> Node:
    """The machine converts between the usual types, and `Arr.Narrow` for the 16-bit floats."""
    source = x.dtype

    def by(name: str, result: DType) -> Node:
        type_ = function_type(types.Scalar(source), types.Scalar(result))
        function = site.evaluator.library(f"Arr.Narrow.{name}", type_, site.mention)
        return scalar(apply(function, x), site.span)

    if source is target or constant(x) is not None or site.evaluator.scope.rules is not None:
        return build.op("convert", x, to=target)  # a derivative writes it out when it is done
    if source.is_narrow_float:
        return convert(site, by(f"widen{source.name}", DType.Float), target)
    if not target.is_narrow_float:
        return build.op("convert", x, to=target)
    if source is DType.Float:
        return by(f"narrow{target.name}", target)
    if source is DType.Double:
        return convert(site, by("oddFloat", DType.Float), target)
    if source.bits == 64:
        return convert(site, by("oddDouble", DType.Double), target)
    exact = DType.Double if source.bits > 16 else DType.Float
    return convert(site, build.op("convert", x, to=exact), target)


def power(multiply: Value, base: Value, exponent: int) -> Value:
    """`base ^ exponent` for a positive constant, with GHC's multiplications in GHC's order."""
    product: Value | None = None
    while True:
        if exponent & 1:
            product = apply(multiply, base, product) if product else base
        exponent >>= 1
        if not exponent:
            return product or base
        base = apply(multiply, base, base)
