"""`show` of a `data` type, as `deriving Show` writes it. `Arr.Text` has the other types."""

from collections.abc import Sequence

import numpy as np

from ....frontend import types
from ....frontend.printer import show_type
from ....frontend.types import Record, Type
from ....lang.diagnostics import compile_error
from ....lang.dtypes import INT, DType
from ...nodes import Node, Table
from ...simplify import build
from ..base.boundary import function_type
from ..base.branches import choose
from ..base.context import CallSite
from ..base.values import Product, Value, apply, fields, scalar, strict

_NEGATION, _APPLICATION, _ATOM = 6, 10, 11  # precedences


def noted(site: CallSite, show: Value) -> Value:
    """`show` of a number, which an error's message can then leave to whoever reports it."""

    def call(number: Node) -> Value:
        text = apply(show, number)
        if number.dtype is not DType.Bool and not number.dtype.is_narrow_float:
            site.evaluator.spellings[scalar(text, site.span)] = number
        return text

    return strict(1, call)


def derived(site: CallSite, record: Record) -> Value:
    names = [variant.name for variant in record.variants] or [record.constructor]
    if types.head_name(record) == "Arr.Numbers.Rational" or any(x[0] == ":" for x in names):
        message = f"Arr cannot `show` a value of the type `{show_type(record)}`"
        raise compile_error("Unsupported", message, site.span, "write an `instance Show` for it")

    def show(value: Value) -> Value:
        parts = list(zip(fields(value, site.span), record.fields, strict=True))
        texts = [
            _constructed(site, name, labels, parts[start:stop])
            for name, start, stop, labels in record.variants
        ]
        return _by_tag(site, value, texts or [_constructed(site, names[0], record.labels, parts)])

    return strict(1, show)


def precedence(site: CallSite, value: Value) -> Value:
    """That of the outermost operation in `show value`, apart from a minus sign."""
    match site.arguments[0]:
        case Record(variants=variants, fields=parts):
            counts = [variant.stop - variant.start for variant in variants] or [len(parts)]
            return _by_tag(site, value, [build.const(_APPLICATION if n else _ATOM) for n in counts])
        case types.Complex():
            return build.const(_NEGATION)
    return build.const(_ATOM)


def _by_tag(site: CallSite, value: Value, choices: Sequence[Value]) -> Value:
    *others, chosen = choices
    for k, other in enumerate(others):
        tag = scalar(fields(value, site.span)[0], site.span)
        chosen = choose(build.op("eq", tag, build.const(k, tag.dtype)), other, chosen, site.span)
    return chosen


def _constructed(
    site: CallSite, name: str, labels: Sequence[str], parts: Sequence[tuple[Value, Type]]
) -> Value:
    named = [label if label[0].isalpha() or label[0] == "_" else f"({label})" for label in labels]
    before = [f"{', ' if k else ' {'}{x} = " for k, x in enumerate(named)] or [" "] * len(parts)
    context, string = build.const(0 if labels else _ATOM), site.result
    text = _literal("}" * bool(labels))
    for start, (part, type_) in reversed([*zip(before, parts, strict=True)]):
        kind = function_type(string, types.Scalar(INT), type_, string, string)
        field = site.evaluator.library("Arr.Text.showField", kind, site.mention)
        text = apply(field, _literal(start), context, part, text)
    join = site.evaluator.library("Arr.List.++", function_type(*[string] * 3), site.mention)
    return apply(join, _literal(name), text)


def _literal(text: str) -> Value:
    return Product((Table(np.array([*map(ord, text)], np.uint32), DType.Word32),))
