"""What a method of a built-in class means at a type, where no `instance` declares it.

In order, a method `m` at a type is:
1. the library's instance for exactly that type, such as `Math.expDouble`;
2. the machine's primitive `m`;
3. the library's instance for the type's family, such as `mulComplex` or `signumWhole`;
4. `m` of each element of an array, or of each field of a tuple or a record;
5. `m` at the next wider floating-point type, rounded back.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from ....frontend import types
from ....frontend.types import Type
from ....lang import numbers
from ....lang.diagnostics import compile_error
from ....lang.dtypes import INT, DType
from ....lang.origin import Role
from ....lang.primitives import PRIMITIVES
from ...nodes import Const, Input, Node, Routine, constant
from ...simplify import build
from ..base import comparisons, pending, products
from ..base.boundary import components, function_type, unwrap
from ..base.context import CallSite
from ..base.values import UNIT, Closure, Product, Repeated, Value, apply, fields, scalar, strict
from . import instances, lists, showing
from .rules import with_library_rule

_INSTANCE_MODULES = (
    "Math",
    "Arr.Instances",
    "Arr.Complex",
    "Arr.Enum",
    "Arr.Powers",
    "Arr.Classes",
    "Arr.Numbers",
    "Arr.Text",
    "Arr.LinAlg.Scalars",
)
_WIDER = {DType.Half: DType.Float, DType.BFloat16: DType.Float, DType.Float: DType.Double}

_KNOWN_EXPONENTS = frozenset(k / 2 for k in range(1, 33))
_LIMITS = {"lowest": 0, "highest": 1, "minBound": 0, "maxBound": 1}
_homes: dict[str, str | None] = {}  # the library module that has an instance of this name
_routines: dict[str, Routine] = {}


def method(site: CallSite, name: str) -> Value:
    arguments = site.arguments
    subject = arguments[0] if arguments and name != "toEnum" else site.result
    if declared := _by_declaration(site, name, subject):
        return declared
    match subject:
        case types.Scalar(dtype) if name == "show":
            return showing.noted(site, _scalar_method(site, name, dtype))
        case types.Record() if name == "show":
            return showing.derived(site, subject)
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
        case types.Record(variants=[_, *_]) if function_ := _instance(site, name + "Sum"):
            return function_
        case types.Tuple(parts) if function_ := _instance(site, f"{name}Tuple{len(parts)}"):
            return function_
    if instances.only_field(subject) and name in ("min", "max"):
        return instances.through_newtype(site, subject, lambda inner: method(inner, name))
    family = "Complex" if isinstance(subject, types.Complex) else "Product"
    return _instance(site, name + family) or _fieldwise(site, name, subject)


def _by_declaration(site: CallSite, name: str, subject: Type) -> Value | None:
    """The method that the primitive stands for, or its `Declared` form, which calls methods."""
    program = site.evaluator.program
    if isinstance(subject, types.Scalar) and not program.classes.users:
        return None
    if own := program.classes.primitives.get(name):
        target, class_name = own.name, own.class_name
    elif home := _home(site, f"{name}Declared"):
        target = f"{home}.{name}Declared"
        class_name = program.groups[target].bindings[0].constraints[0].class_name
    else:
        return None
    is_declared = program.classes.declared(class_name, subject)
    return site.evaluator.library(target, site.type, site.mention) if is_declared else None


def _home(site: CallSite, name: str) -> str | None:
    if name not in _homes:
        groups = site.evaluator.program.groups
        _homes[name] = next((m for m in _INSTANCE_MODULES if f"{m}.{name}" in groups), None)
    return _homes[name]


def _instance(site: CallSite, name: str) -> Value | None:
    if (module := _home(site, name)) == "Math":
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
    if name in _LIMITS:
        return build.const(numbers.extremes(dtype)[_LIMITS[name]], dtype)
    name = "eq" if name == "tied" else name
    if exact := _instance(site, name + dtype.name):
        return _with_known_exponents(site, dtype, exact) if name == "pow" else exact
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


def _with_known_exponents(site: CallSite, dtype: DType, general: Value) -> Value:
    def power(x: Value, y: Value) -> Value:
        if not isinstance(y, Const) or abs(y.value) not in _KNOWN_EXPONENTS:
            return apply(general, x, y)
        name, type_ = f"Arr.Math.Powers.knownPower{dtype.name}", function_type(site.type, site.type)
        return apply(site.evaluator.library(name, type_, site.mention), general, x, y)

    return strict(2, power)


def _no_instance(site: CallSite) -> Exception:
    message = f"`{site.mention.name}` is not defined for this element type"
    return compile_error(
        "DTypeMismatch", message, site.span, "it takes real floating-point numbers"
    )


def _elementwise(site: CallSite, name: str) -> Value:
    """An argument that is no array, such as the exponent of `^`, is the same for every element."""
    if not site.arguments:
        raise _no_limits(site)
    is_array = [isinstance(part, types.Array) for part in site.arguments]
    parts = [p.element if isinstance(p, types.Array) else p for p in [*site.arguments, site.result]]
    within = site.at(function_type(*parts))
    plain = method(within, name)

    def each(*inputs: Value) -> Value:
        rows = [k for k, x in enumerate(inputs) if isinstance(x, Repeated) and _has_axes(x.element)]
        inner = method(replace(within, stretched=rows[0]), name) if rows else plain
        spread = [
            x if a else Repeated(x, site.origin()) for x, a in zip(inputs, is_array, strict=True)
        ]
        role = Role.Map if sum(is_array) == 1 else Role.ZipWith
        return lists.zip_with(site, inner, spread, role)

    return strict(len(site.arguments), each)


def _has_axes(value: Value) -> bool:
    return isinstance(value, Node) and value.rank > 0


def _no_limits(site: CallSite) -> Exception:
    message = f"`{site.mention.name}` needs the built-in order of numbers, tuples or records"
    return compile_error("Unsupported", message, site.span, "use `maximum`, `minimum` or `sort`")


def _fieldwise(site: CallSite, name: str, subject: Type) -> Value:
    if name in _LIMITS:
        if "Bound" not in name and site.evaluator.program.classes.declared("Ord", subject):
            raise _no_limits(site)
        limits = [method(site.at(part), name) for part in components(subject) or ()]
        if isinstance(subject, types.Record) and subject.variants:
            last, tag = len(subject.variants) - 1, scalar(limits[0], site.span)
            limits[0] = build.const(last * _LIMITS[name], tag.dtype)
        return Product(tuple(limits)) if limits else UNIT
    if name in comparisons.NAMES:
        return comparisons.comparison(site, name, method)
    if products.field_types(site.result):
        return products.by_fields(site, lambda field: method(field, name))
    if instances.only_field(subject):
        return instances.through_newtype(site, subject, lambda inner: method(inner, name))
    raise _no_instance(site)


def by_element(site: CallSite, name: str, xs: Value) -> Value:
    """A reduction of floats from `Arr.Statistics`, which takes a zero to show the element type."""
    _, element = unwrap(site.result)
    name = f"Arr.Statistics.{name}{'Complex' if isinstance(element, types.Complex) else 'Real'}"
    reduction = site.evaluator.library(name, function_type(element, site.type), site.mention)
    return apply(reduction, number(site, 0, element), xs)


def number(site: CallSite, value: Node | numbers.Number | Fraction, type_: Type) -> Value:
    """A scalar or a literal, as any numeric type."""
    if site.evaluator.program.classes.declared("Num", type_):
        return _declared_number(site, value, type_)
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


def _declared_number(site: CallSite, value: Node | numbers.Number | Fraction, type_: Type) -> Value:
    """By the instance's `fromInteger` or `fromRational`."""

    def by(name: str, *operands: Node) -> Value:
        kind = function_type(*(types.Scalar(x.dtype) for x in operands), type_)
        return apply(site.evaluator.library(f"Arr.Numbers.{name}", kind, site.mention), *operands)

    if isinstance(value, Node) and not value.dtype.is_float:
        return by("ofWhole", value)
    if not isinstance(value, Node | Fraction | float):
        return by("ofWhole", build.const(int(value)))
    near = scalar(number(site, value, types.Scalar(DType.Double)), site.span)
    if not site.evaluator.program.classes.declared("Fractional", type_):
        return by("ofTruncated", near)
    if isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) < 2**63:
        return by("ofRatio", build.const(value.numerator), build.const(value.denominator), near)
    return by("ofReal", near)


def as_scalar(site: CallSite, x: Value, type_: Type) -> Node:
    """A real number of any type."""
    table = site.evaluator.program.classes
    for class_name, name, dtype in ("Integral", "asWhole", INT), ("Real", "asReal", DType.Double):
        if table.declared(class_name, type_):
            kind = function_type(type_, types.Scalar(dtype))
            function = site.evaluator.library(f"Arr.Numbers.{name}", kind, site.mention)
            return scalar(apply(function, x), site.span)
        if isinstance(type_, types.Record) and class_name in type_.deriving:
            return as_scalar(site, fields(x, site.span)[0], type_.fields[0])
    return scalar(x, site.span)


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
