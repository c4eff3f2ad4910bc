"""What `grad` asks of a function and of its arguments, and the types that it chooses for them."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral

from ..core_ir.specialise.base.boundary import (
    flat_types,
    is_first_order,
    is_one_number,
    is_sum,
    unwrap,
)
from ..frontend import hir
from ..frontend.gradients import Gradient
from ..frontend.hints import Cases, Exact, Fields, Hint, Number, Unknown
from ..frontend.printer import show_type
from ..frontend.types import MAYBE, Record, Scalar, Tuple, Type, TypeVar, head_name, uncurry
from ..lang.diagnostics import ArgumentError, argument_error, option_error, plural

_CONVERT = "convert an array with `astype(float)`"


def checked_argnums(argnums: object, name: str, binding: hir.Binding) -> int | tuple[int, ...]:
    """With negative positions counted from the end."""
    arity = len(uncurry(binding.type)[0])

    def position(number: object) -> int:
        if not isinstance(number, Integral) or isinstance(number, bool):
            raise argument_error(f"`argnums` is an int or a tuple of ints, not {argnums!r}")
        if not -arity <= operator.index(number) < arity:
            count = plural(arity, "argument")
            raise option_error(f"`argnums` has {number}, but `{name}` takes {count}")
        return operator.index(number) % arity

    if not isinstance(argnums, tuple | list):
        return position(argnums)
    positions = tuple(map(position, argnums))
    if not positions:
        raise option_error("`argnums` is empty, and a gradient needs an argument")
    if len(set(positions)) < len(positions):
        raise option_error(f"`argnums` names an argument twice: {argnums!r}")
    return positions


def check_result(name: str, type_: Type) -> None:
    """A type variable passes, until a call closes it."""
    result = uncurry(type_)[1]
    if isinstance(result, TypeVar) or (isinstance(result, Scalar) and result.dtype.is_float):
        return
    message = f"a gradient needs one real number, but `{name}` gives {show_type(result)}"
    if isinstance(result, Scalar):
        raise argument_error(message, "the result must have a floating-point type, such as Double")
    raise argument_error(message, "reduce it to one, or use `jacobian` or `vjp` of `Diff` in Arr")


def with_floats(
    gradient: Gradient,
    hints: Sequence[Hint],
    names: Sequence[str],
    type_at: Callable[[Sequence[Hint]], Type],
) -> list[Hint]:
    """`hints`, with floats for the integers to be differentiated, wherever the type allows them.

    An integer's derivative is zero. That is an error unless the function needs an integer there,
    and the same argument holds a float too. `type_at` gives the function's type for some hints.
    """
    chosen, type_ = list(hints), type_at(hints)
    if not is_first_order(type_):
        return chosen
    for position in gradient.positions:
        argument, name = uncurry(type_)[0][position], names[position]
        chosen[position] = _by_field(chosen[position], argument)
        for path, old, new in list(_integers(chosen[position], argument, (), 0)):
            trial = list(chosen)
            trial[position] = _replaced(chosen[position], path, new)
            try:
                type_ = type_at(trial)
            except ArgumentError:
                continue
            if isinstance(old, Exact):
                message = f"{name} holds NumPy's integers, which have no derivative"
                raise argument_error(message, _CONVERT)
            chosen = trial
        argument = uncurry(type_)[0][position]
        if not any(flat_type.dtype.is_float for flat_type in flat_types(argument)):
            message = f"{name} is {show_type(argument)} here, which has no derivative"
            raise argument_error(message, f"choose another with `argnums`, or {_CONVERT}")
    return chosen


def _by_field(hint: Hint, type_: Type) -> Hint:
    """An unknown tuple is a tuple of unknowns, and an empty list of tuples one of empty lists."""
    element = unwrap(type_)[1]
    if isinstance(element, Tuple | Record) and element.fields and _is_product(element):
        if isinstance(hint, Unknown) or (isinstance(hint, Number) and hint.kind is None):
            return Fields(tuple(_by_field(hint, field) for field in element.fields))
        if isinstance(hint, Fields):
            return replace(hint, fields=tuple(map(_by_field, hint.fields, element.fields)))
    return hint


def _is_product(type_: Type) -> bool:
    return not (is_sum(type_) or is_one_number(type_))


def _integers(
    hint: Hint, type_: Type, path: tuple[int, ...], above: int
) -> Iterator[tuple[tuple[int, ...], Hint, Hint]]:
    """The path to each integer field, its hint, and the hint of floats in its place."""
    rank, element = unwrap(type_)
    if isinstance(element, Record) and head_name(element) == MAYBE and not isinstance(hint, Cases):
        yield from _integers(hint, element.fields[1], path, above + rank)
    elif isinstance(hint, Cases) and is_sum(element):
        assert isinstance(element, Record)
        if element.variants != hint.declared.variants or hint.rank > above + rank:  # inside `Just`
            yield from _integers(hint, element.fields[1], path, above + rank)
            return
        for j, (tag, parts) in enumerate(hint.fields):
            for k, part in enumerate(parts):
                field = element.fields[element.variants[tag].start + k]
                yield from _integers(part, field, (*path, j, k), min(hint.rank, 1))
    elif isinstance(hint, Fields) and isinstance(element, Tuple | Record):
        for k, (part, field) in enumerate(zip(hint.fields, element.fields, strict=True)):
            yield from _integers(part, field, (*path, k), above + rank)
    elif isinstance(element, Scalar) and element.dtype.is_integer:
        yield path, hint, Number("float", above + rank)


def _replaced(hint: Hint, path: tuple[int, ...], new: Hint) -> Hint:
    if not path:
        return new
    if isinstance(hint, Cases):
        cases = list(hint.fields)
        tag, parts = cases[path[0]]
        inner = _replaced(Fields(parts), path[1:], new)
        assert isinstance(inner, Fields)
        cases[path[0]] = tag, inner.fields
        return replace(hint, fields=tuple(cases))
    assert isinstance(hint, Fields)
    fields = list(hint.fields)
    fields[path[0]] = _replaced(fields[path[0]], path[1:], new)
    return replace(hint, fields=tuple(fields))
