"""The methods that `class` and `instance` declarations give, and those of a derived `newtype`.

Types are closed here, so a method is looked up when it is specialised, and no dictionary is passed.
`methods.py` has the instances that are built in.
"""

from collections.abc import Callable

from ....frontend import classes, hir, types
from ....frontend.classes import Method, Table
from ....frontend.parse.lexer import split_qualifier
from ....frontend.printer import show_type
from ....frontend.types import Type, TypeVar
from ....lang.diagnostics import compile_error
from ....lang.origin import Role
from ...simplify import build
from ..base import combinators
from ..base.boundary import components
from ..base.context import CallSite
from ..base.values import Closure, Product, Value, apply, fields, force, strict
from . import lists

_INSIDE = TypeVar("%inside", "inside")


def is_built_in(table: Table, method: Method, subject: Type) -> bool:
    """Whether the library's own definition of the method serves at this type."""
    name = method.class_name
    is_wrapped = name not in classes.STRUCTURAL and only_field(subject) is not None
    return classes.is_built_in(name) and not (table.declared(name, subject) or is_wrapped)


def definition(program: hir.Program, method: Method, subject: Type) -> str | None:
    """The global name of what the instance gives for it, or else of a default that would end."""
    instance = program.classes.declared(method.class_name, subject)
    if not instance or instance.methods is None:
        return None
    given, row = instance.methods, program.classes.classes[method.class_name]
    defaults = {m.name: m.default for m in row.methods.values() if m.name not in given}
    seen, pending = set[str](), [method.name]
    while pending:
        if default := defaults.get(pending.pop()):
            (binding,) = (b for b in program.groups[default].bindings if b.name == default)
            uses = (x for x in hir.globals_in(binding.body) if x.types[:1] == binding.variables[:1])
            new = {use.name for use in uses if defaults.get(use.name) not in (None, default)} - seen
            seen |= new
            pending += new
    return given.get(method.name) or (None if method.name in seen else method.default)


def method_at(site: CallSite, method: Method, subject: Type) -> Value:
    evaluator, class_name = site.evaluator, method.class_name
    if name := definition(evaluator.program, method, subject):
        return evaluator.library(name, site.type, site.mention)
    instance = f"`{classes.shown(class_name)}` for `{show_type(subject)}`"
    if evaluator.program.classes.declared(class_name, subject):
        message = f"the instance of {instance} does not define `{split_qualifier(method.name)[1]}`"
        failed = build.check(build.FALSE, site.failure_of("MissingMethod", message))
        return combinators.placeholder(site, site.type, lambda node: build.after([failed], node))
    if not (isinstance(subject, types.Record) and class_name in subject.deriving):
        message, hint = f"there is no instance of {instance}", "annotate a value with its type"
        raise compile_error("TypeMismatch", message, site.span, hint)
    others = types.match(method.type, site.type) | {method.variable: _INSIDE}
    shape = types.substitute(method.type, others)
    return _wrapped(
        site, shape, subject, lambda inner: evaluator.library(method.name, inner.type, site.mention)
    )


def only_field(type_: Type) -> Type | None:
    is_newtype = isinstance(type_, types.Record) and not type_.variants
    return parts[0] if is_newtype and len(parts := components(type_) or ()) == 1 else None


def through_newtype(site: CallSite, subject: Type, function: Callable[[CallSite], Value]) -> Value:
    """A primitive on a record of one field, as that on the field."""

    def shape(type_: Type) -> Type:
        if isinstance(type_, types.Function | types.Array):
            return type(type_)(*map(shape, types.parts(type_)))
        return _INSIDE if type_ == subject else type_

    return _wrapped(site, shape(site.type), subject, function)


def _wrapped(
    site: CallSite, shape: Type, subject: Type, function: Callable[[CallSite], Value]
) -> Value:
    """`shape` is the site's type, with a variable wherever the record is to be its field."""

    def coerced(value: Value, type_: Type, wraps: bool) -> Value:
        if _INSIDE not in types.variables_in(type_):
            return value
        match type_:
            case TypeVar():
                return Product((value,)) if wraps else fields(value, site.span)[0]
            case types.Function(argument, result):
                delay = site.evaluator.delay
                return Closure(
                    1,
                    lambda xs: coerced(
                        apply(value, delay(lambda: coerced(force(xs[0]), argument, not wraps))),
                        result,
                        wraps,
                    ),
                )
            case types.Array(element):
                each = strict(1, lambda x: coerced(x, element, wraps))
                return lists.zip_with(site, each, [value], Role.Other)
        pairs = zip(fields(value, site.span), components(type_) or (), strict=True)
        return Product(tuple([coerced(part, own, wraps) for part, own in pairs]))

    inside = only_field(subject)
    assert inside
    return coerced(function(site.at(types.substitute(shape, {_INSIDE: inside}))), shape, True)
