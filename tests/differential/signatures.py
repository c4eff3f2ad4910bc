"""The standard library's functions on numbers and arrays, with their checked types.

Those on sum types, `Integer`, `Char` and the classes of containers are left to `tests/haskell/`.
Those that need arguments of a special form, or a statistical test, are left to `tests/numerical/`.
"""

from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter

from arrlang.frontend import types
from arrlang.frontend.library import library_context
from arrlang.frontend.resolve import scope

from .datatypes import (
    TEXT,
    Array,
    Complex,
    Function,
    Product,
    Record,
    Scalar,
    Variable,
    base,
    classes,
    closure,
    parts,
    substitute,
    variables,
)

LIFTED = ("+", "-", "*", "/", "**")  # their operands may differ in rank
_INSTANCES = {"Math"}  # what it exports is reached through `exp` and the other methods
# A derivative needs a function's text, which a reference does not have. Tables make `Text`s, and
# a trace prints.
_TESTED_APART = {"Diff", "Text", "Debug.Trace", "Control.Exception"}
_NUMERICAL_MODULES = {"Stats", "LinAlg", "FFT"}
_NUMERICAL_NAMES = {
    *("attention", "causalAttention", "maskedAttention", "crossEntropy", "embedding"),
    *(f"{name}ChannelsLast" for name in ("avgPool2d", "maxPool2d", "conv1d", "conv2d")),
    *("choice", "weightedChoice", "exponential", "standardGamma", "integers"),
    *("permutation", "shuffle", "spawn", "stream"),
}
_PRELUDE_PARTS = {
    f"Arr.{name}"
    for name in ("Array", "Base", "Complex", "Enum", "List", "Sort", "Statistics", "Tensor")
}
# Although those parts define them.
_HASKELL_ONLY = {
    *("asTypeOf", "compare", "toEnum", "undefined"),
    *("iterate'", "mapAccumR", "mkPolar", "polar", "singleton", "unfoldr"),
}


@dataclass(frozen=True, eq=False)
class Signature:
    """`elements` are the pairs of `Elem t e`.

    A program's own function has a `body`. A constructor or a selector has its `meaning`.
    """

    name: str
    type: Function
    module: str = ""
    elements: tuple = ()
    body: object = field(default=None, repr=False)
    meaning: object = None
    is_declared: bool = True

    @property
    def open_variables(self):
        """Those of the result that no argument decides."""
        given = set().union(*map(variables, self.type.parameters))
        given |= {element for whole, element in self.elements if whole in given}
        return variables(self.type.result) - given


class Instance:
    """The types that a function's variables have at one call."""

    def __init__(self, signature, admits=lambda type_, wanted: wanted <= classes(type_)):
        self.signature, self._admits, self.values = signature, admits, {}

    def unify(self, declared, type_):
        """Whether it can be done. If not, nothing changes."""
        before = dict(self.values)
        if not (is_done := self._unify(declared, type_)):
            self.values = before
        return is_done

    def _unify(self, declared, type_):
        if isinstance(declared, Variable):
            if declared in self.values:
                return self.values[declared] == type_
            if isinstance(type_, Function) or not self._admits(type_, declared.classes):
                return False
            self.values[declared] = type_
            elements = (element for whole, element in self.signature.elements if whole == declared)
            return all(self._unify(element, base(type_)) for element in elements)
        if type(declared) is not type(type_) or len(parts(declared)) != len(parts(type_)):
            return False
        if isinstance(declared, Scalar):
            return declared == type_
        is_alike = not isinstance(declared, Product) or declared.record == type_.record
        return is_alike and all(map(self._unify, parts(declared), parts(type_)))

    def is_closed(self, declared):
        return variables(declared) <= self.values.keys()

    def __getitem__(self, declared):
        return substitute(declared, self.values.__getitem__)


def _converted(type_, classes_by_variable):
    def each(types_):
        return tuple(_converted(inner, classes_by_variable) for inner in types_)

    match type_:
        case types.TypeVar():
            return Variable(type_.name, closure("Data", *classes_by_variable.get(type_, ())))
        case types.Scalar(dtype):
            return Scalar(str(dtype))
        case types.Complex(part):
            return Complex(*each([part]))
        case types.Array(element):
            return Array(*each([element]))
        case types.Tuple(fields):
            return Product(each(fields))
        case types.Record():
            record = Record(
                type_.name, type_.constructor, type_.labels, type_.deriving, type_.module
            )
            return Product(each(type_.fields), record, each(type_.arguments))
        case types.Function():
            parameters, result = types.uncurry(type_)
            return Function(each(parameters), *each([result]))
    return TEXT


def _of_binding(name, module, binding):
    wanted = {}
    for constraint in binding.constraints:
        if constraint.class_name != "Elem":
            wanted.setdefault(constraint.types[0], []).append(constraint.class_name)
    elements = tuple(
        tuple(_converted(type_, wanted) for type_ in constraint.types)
        for constraint in binding.constraints
        if constraint.class_name == "Elem"
    )
    type_ = _converted(binding.type, wanted)
    type_ = type_ if isinstance(type_, Function) else Function((), type_)
    return Signature(name, type_, module, elements)


def members(product):
    """A record's constructor, and then its selectors."""
    record = product.record
    make = Function(product.fields, product)
    return [Signature(record.constructor, make, record.module, meaning=lambda *fields: fields)] + [
        Signature(label, Function((product,), type_), record.module, meaning=itemgetter(k))
        for k, (label, type_) in enumerate(zip(record.labels, product.fields, strict=False))
    ]


def _is_drawn(name, value):
    """Of a name that the Prelude exports."""
    is_function = isinstance(value, scope.Global) and name not in _HASKELL_ONLY
    return is_function and value.name.removesuffix(f".{name}") in _PRELUDE_PARTS


def _is_numerical(module, name):
    return module in _NUMERICAL_MODULES or name in _NUMERICAL_NAMES


def signatures_of(context):
    """By name, for the Prelude's parts on numbers and arrays, and the library's other modules."""
    part, row = Variable("a", closure("Part")), Variable("a", closure("Data"))
    found = [
        Signature(":", Function((row, Array(row)), Array(row))),
        Signature(":+", Function((part, part), Complex(part))),
    ]
    for module in ["Prelude", *sorted(context.importable.keys() - _INSTANCES - _TESTED_APART)]:
        for name, value in sorted(context.library[module].values.items()):
            if _is_numerical(module, name) or (module == "Prelude" and not _is_drawn(name, value)):
                continue
            if isinstance(value, scope.Global):
                group = context.groups[value.name].bindings
                binding = next(binding for binding in group if binding.name == value.name)
                found.append(_of_binding(name, module, binding))
            elif isinstance(value, scope.Constructor):
                found += members(_converted(value.type, {}))
    return {signature.name: signature for signature in found}


@cache
def library():
    return signatures_of(library_context())


def left_to_haskell():
    """The other names of the Prelude."""
    values = library_context().library["Prelude"].values
    return {name for name, value in values.items() if not _is_drawn(name, value)}


def left_to_numerical():
    context = library_context()
    exports = ((module, context.library[module].values) for module in context.importable)
    return {name for module, names in exports for name in names if _is_numerical(module, name)}
