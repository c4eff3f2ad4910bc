"""HIR as text. Types are written as a user would; `f @T` gives a use's type arguments."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import assert_never

from . import classes, hir
from .sizes import ArrowSizes, Axis, FieldSizes, Size, SizeDiv, Sizes
from .types import (
    Applied,
    Array,
    Complex,
    Constraint,
    Function,
    Partial,
    Record,
    Scalar,
    Text,
    Tuple,
    Type,
    TypeVar,
)

# Types


def show_type(type_: Type, sizes: Sizes = None) -> str:
    return _type(type_, sizes, 0)


def show_signature(binding: hir.Binding) -> str:
    """What follows `::`: as the user wrote it, or else as it was inferred."""
    if binding.signature:
        return binding.signature
    return show_context(binding.constraints) + show_type(binding.type)


def show_context(constraints: Iterable[Constraint]) -> str:
    """Those that a user would write, with their `=>`."""
    return _context(c for c in constraints if c.class_name not in classes.IMPLICIT)


def _context(constraints: Iterable[Constraint]) -> str:
    shown = [
        " ".join([classes.shown(c.class_name), *(_type(t, None, 2) for t in c.types)])
        for c in constraints
    ]
    if not shown:
        return ""
    return f"{shown[0]} => " if len(shown) == 1 else f"({', '.join(shown)}) => "


def _type(type_: Type, sizes: Sizes, position: int) -> str:
    """`position` is 1 left of an arrow, 2 as an argument, and 0 elsewhere."""
    match type_:
        case TypeVar(name=name):
            return name
        case Scalar(dtype):
            return str(dtype)
        case Text():
            return "Message"
        case Applied(function, argument):
            return _applied(_type(function, None, 1), [_type(argument, None, 2)], position)
        case Partial(whole, arguments):
            return _applied(_constructor(whole), [_type(x, None, 2) for x in arguments], position)
        case Complex(part):
            return _applied("Complex", [_type(part, None, 2)], position)
        case Record(name=name, arguments=arguments):
            return _applied(name, [_type(argument, None, 2) for argument in arguments], position)
        case Tuple(fields):
            known = sizes.fields if isinstance(sizes, FieldSizes) else [None] * len(fields)
            return f"({', '.join(map(show_type, fields, known))})"
        case Function(argument, result):
            arrow = sizes if isinstance(sizes, ArrowSizes) else ArrowSizes(None, None)
            text = f"{_type(argument, arrow.argument, 1)} -> {_type(result, arrow.result, 0)}"
            return f"({text})" if position else text
        case Array():
            return _array(type_, sizes, position)
    assert_never(type_)


def _constructor(whole: Type) -> str:
    if isinstance(whole, Tuple):
        return f"({',' * (len(whole.fields) - 1)})"
    names = {Array: "[]", Function: "(->)", Complex: "Complex"}
    return whole.name if isinstance(whole, Record) else names[type(whole)]


def _array(array: Array, sizes: Sizes, position: int) -> str:
    if not isinstance(sizes, Axis):
        return f"[{show_type(array.element)}]"
    axes: list[Size | None] = []
    element: Type = array
    while isinstance(element, Array):
        axis = sizes if isinstance(sizes, Axis) else Axis(None, None)
        axes.append(axis.size)
        element, sizes = element.element, axis.element
    inner = _type(element, sizes, 2)
    if len(axes) > 2:
        return _applied("Tensor", [f"[{', '.join(map(_size, axes))}]", inner], position)
    name = "Vector" if len(axes) == 1 else "Matrix"
    return _applied(name, [*(_grouped(_size(size)) for size in axes), inner], position)


def _size(size: Size | None) -> str:
    def atom(factor: str | SizeDiv) -> str:
        if isinstance(factor, str):
            return factor
        above, below = _grouped(_size(factor.numerator)), _grouped(_size(factor.denominator))
        return f"(div {above} {below})"

    return size.show(atom) if size else "_"


def _grouped(text: str) -> str:
    return f"({text})" if " " in text else text


def _applied(name: str, arguments: Sequence[str], position: int) -> str:
    text = " ".join([name, *arguments])
    return f"({text})" if arguments and position == 2 else text


def _sizes(sizes: Sizes) -> str:
    match sizes:
        case None:
            return "_"
        case Axis(size, element):
            return f"[{_size(size)}]{_sizes(element) if element else ''}"
        case FieldSizes(fields):
            return f"({', '.join(map(_sizes, fields))})"
        case ArrowSizes(argument, result):
            return f"({_sizes(argument)} -> {_sizes(result)})"
    assert_never(sizes)


# Bindings and expressions. `margin` is the line break that starts a line at the current depth.


def show_binding(binding: hir.Binding) -> str:
    return _binding(binding, "\n")


def _binding(binding: hir.Binding, margin: str) -> str:
    name = "!" * binding.is_strict + _name(binding.name)
    variables = " ".join(variable.name for variable in binding.variables)
    scheme = f"forall {variables}. " * bool(variables) + _context(binding.constraints)
    signature = f"{name} :: {scheme}{show_type(binding.type, binding.sizes)}"
    return f"{signature}{margin}{name} = {_expression(binding.body, margin + '  ')}"


def _name(name: str) -> str:
    return name if name[-1].isalnum() or name[-1] in "_'" else f"({name})"


def _declarations(declarations: hir.Declarations, margin: str) -> str:
    return "".join(
        margin + "rec " * group.is_recursive + _binding(binding, margin)
        for group in declarations.groups
        for binding in group.bindings
    )


def _expression(e: hir.Expr, margin: str) -> str:
    def show(inner: hir.Expr) -> str:
        return _expression(inner, margin)

    def atom(inner: hir.Expr) -> str:
        is_closed = isinstance(inner, hir.String | hir.Product | hir.Comprehension)
        is_bare = isinstance(inner, hir.Var) and not inner.types
        return show(inner) if is_closed or is_bare else f"({show(inner)})"

    deeper = margin + "  "
    match e:
        case hir.Var(_, name, _, types):
            return _name(name) + "".join(f" @{_type(type_, None, 2)}" for type_ in types)
        case hir.Literal(_, value, type_):
            return f"{_number(value)} :: {show_type(type_)}"
        case hir.String(_, text):
            return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'
        case hir.Apply(_, function, arguments):
            callee = show(function) if isinstance(function, hir.Var) else atom(function)
            return " ".join([callee, *[atom(argument) for argument in arguments]])
        case hir.Lambda(_, parameters, body):
            return f"\\{' '.join(map(_name, parameters))} -> {show(body)}"
        case hir.Let(_, declarations, body):
            return f"let{_declarations(declarations, deeper)}{margin}in {show(body)}"
        case hir.If(_, condition, then, otherwise):
            return f"if {show(condition)} then {show(then)} else {show(otherwise)}"
        case hir.Match(_, values, clauses):
            head = " ".join(["match", *map(atom, values)])
            return head + "".join([margin + _clause(clause, deeper) for clause in clauses])
        case hir.Product(_, fields):
            return f"({', '.join([show(field) for field in fields])})"
        case hir.Blank():
            return "_"
        case hir.Field(_, product, position):
            return f"{atom(product)}.{position}"
        case hir.WithFields(_, product, changes):
            return f"{atom(product)} {{{', '.join([f'{k} = {show(v)}' for k, v in changes])}}}"
        case hir.ArrayLiteral(_, items, element):
            shown = [_number(i.value) if isinstance(i, hir.Literal) else show(i) for i in items]
            return f"[{', '.join(shown)}] :: [{show_type(element)}]"
        case hir.Comprehension(_, result, qualifiers):
            return f"[{show(result)} | {_qualifiers(qualifiers, margin)}]"
        case hir.Stretch(_, value, axes):
            return f"stretch {axes} {atom(value)}"
        case hir.Sized(_, value, sizes):
            return f"sized {_sizes(sizes)} {atom(value)}"
        case hir.Primitive(_, name):
            return f'prim "{name}"'
        case hir.Foreign(_, symbol):
            return f'ccall "{symbol}"'
    assert_never(e)


def _number(value: int | Fraction) -> str:
    if isinstance(value, Fraction) and abs(value) < 1e308:
        return repr(float(value))
    return str(value)


def _clause(clause: hir.Clause, margin: str) -> str:
    patterns = "".join([f"{_pattern(pattern, margin)} " for pattern in clause.patterns])
    bodies = [
        f"| {_qualifiers(guards, margin)} " * bool(guards) + f"-> {_expression(result, margin)}"
        for guards, result in clause.bodies
    ]
    where = _declarations(clause.where, margin + "  ")
    return patterns + margin.join(bodies) + (f"{margin}where{where}" if where else "")


def _qualifiers(qualifiers: Sequence[hir.Qualifier], margin: str) -> str:
    def show(qualifier: hir.Qualifier) -> str:
        match qualifier:
            case hir.Condition(test):
                return _expression(test, margin)
            case hir.PatternGuard(pattern, value) | hir.Generator(pattern, value):
                return f"{_pattern(pattern, margin)} <- {_expression(value, margin)}"
            case hir.Declarations():
                return f"let{_declarations(qualifier, margin + '  ')}{margin}"
        assert_never(qualifier)

    return ", ".join([show(qualifier) for qualifier in qualifiers])


def _pattern(pattern: hir.Pattern, margin: str) -> str:
    match pattern:
        case hir.Wildcard():
            return "_"
        case hir.Named(name, hir.Wildcard()):
            return _name(name)
        case hir.Named(name, inner):
            return f"{name}@{_pattern(inner, margin)}"
        case hir.Bang(inner):
            return f"!{_pattern(inner, margin)}"
        case hir.Lazy(inner):
            return f"~{_pattern(inner, margin)}"
        case hir.Tag(position):
            return f"#{position}"
        case hir.Equals(test):
            return f"?({_expression(test, margin)})"
        case hir.Fields(fields):
            return f"({', '.join([_pattern(field, margin) for field in fields])})"
        case hir.Elements(first, rest):
            shown = [_pattern(item, margin) for item in first]
            if rest is None:
                return f"[{', '.join(shown)}]"
            return f"({' : '.join([*shown, _pattern(rest, margin)])})"
    assert_never(pattern)
