"""`foreign import`: a C function or, in the library, a primitive of the compiler.

The string may spell the call out, as in `"dscal_(&n, &arg1, out=arg2, &1)"`.
"""

import re
from collections.abc import Iterator, Sequence

from ...lang.diagnostics import compile_error
from ...lang.source import Span
from .. import hir
from ..parse import syntax as s
from ..printer import show_type
from ..sizes import ArrowSizes, Axis, FieldSizes, Size, Sizes
from ..types import Array, Complex, Record, Scalar, Tuple, Type, uncurry
from .written_types import Signature, bad_type

_CALL = re.compile(r"([^(]*)\((.*)\)\s*", re.DOTALL)
_ARGUMENT = re.compile(
    r"""\s* (?P<address>&?) \s* (?:
        out (?P<result>\d{0,4}) (?: \s*=\s* arg (?P<first>\d{1,4}) )?
      | arg (?P<argument>\d{1,4})
      | (?P<whole>-?\d{1,18}) | (?P<real>-?\d+\.\d+) | '(?P<character>[ -~])'
      | (?P<size>[^\W\d][\w']*)
    ) \s* (?:,|$)""",
    re.VERBOSE,
)
_FORMS = (
    "write a size's name, a number, a character, `arg1`, `out1` or `out1=arg1`, perhaps after `&`"
)


def foreign_body(declaration: s.Foreign, signature: Signature) -> hir.Primitive | hir.Foreign:
    convention, span = declaration.convention, declaration.span
    if convention.text == "prim" and span.source.is_library:
        return hir.Primitive(span, declaration.entity)
    if convention.text != "ccall":
        message = f"Arr has no calling convention `{convention.text}`"
        raise compile_error("Unsupported", message, convention.span, "write `foreign import ccall`")
    call = _CALL.fullmatch(declaration.entity)
    # Haskell allows "static math.h sin", where all but the symbol is advice for a C compiler.
    words = [w for w in (call[1] if call else declaration.entity).split() if not w.endswith(".h")]
    symbol = words[-1] if words else declaration.name.text
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", symbol):
        raise compile_error("SyntaxError", f"`{symbol}` is not the name of a C function", span)
    arguments, result = uncurry(signature.type)
    results = result.fields if isinstance(result, Tuple | Record) and result.fields else (result,)
    for type_ in (*arguments, *results):
        _check_type(type_, signature.span)
    if not call and all(isinstance(type_, Scalar) for type_ in (*arguments, result)):
        return hir.Foreign(span, symbol)
    given = tuple(_written(call[2], span) if call else _in_order(arguments, results))
    _check_call(given, arguments, results, signature)
    return hir.Foreign(span, symbol, given)


def _rank(type_: Type) -> int:
    return 1 + _rank(type_.element) if isinstance(type_, Array) else 0


def _check_type(type_: Type, span: Span) -> None:
    element = type_
    while isinstance(element, Array):
        element = element.element
    number = element.part if isinstance(element, Complex) and element is not type_ else element
    if not isinstance(number, Scalar) or (number is type_ and number.dtype.is_narrow_float):
        message = f"a C function cannot take or return `{show_type(type_)}`"
        hint = "use `Bool`, an integer type, `Float` or `Double`, or an array of numbers"
        raise bad_type(message, span, hint)


def _in_order(arguments: Sequence[Type], results: Sequence[Type]) -> Iterator[hir.CArgument]:
    """Each argument with its sizes, and then memory for all but the first number of the result."""
    for k, type_ in enumerate(arguments):
        yield from (hir.CArgument(argument=k, axis=axis) for axis in (None, *range(_rank(type_))))
    returned = next((k for k, type_ in enumerate(results) if not _rank(type_)), None)
    yield from (hir.CArgument(result=k) for k in range(len(results)) if k != returned)


def _written(text: str, span: Span) -> Iterator[hir.CArgument]:
    while text.strip():
        if not (found := _ARGUMENT.match(text)):
            message = f"`{text.split(',')[0].strip()}` cannot be passed to a C function"
            raise compile_error("SyntaxError", message, span, _FORMS)
        constant: int | float | None = None
        if found["whole"] or found["real"]:
            constant = int(found["whole"]) if found["whole"] else float(found["real"])
        elif found["character"]:
            constant = ord(found["character"])
        argument, result = found["argument"] or found["first"], found["result"]
        yield hir.CArgument(
            constant,
            found["size"],
            int(argument) - 1 if argument else None,
            result=None if result is None else int(result or 1) - 1,
            by_address=bool(found["address"]),
        )
        text = text[found.end() :]


def _check_call(
    given: Sequence[hir.CArgument],
    arguments: Sequence[Type],
    results: Sequence[Type],
    signature: Signature,
) -> None:
    sizes, named = signature.sizes, set[object]()
    for _ in arguments:
        named |= _variables(sizes.argument) if isinstance(sizes, ArrowSizes) else set()
        sizes = sizes.result if isinstance(sizes, ArrowSizes) else None
    shapes = sizes.fields if isinstance(sizes, FieldSizes) else [sizes] * len(results)
    outputs = [x.result for x in given if x.result is not None]
    returned = [type_ for k, type_ in enumerate(results) if k not in outputs]

    def fault(x: hir.CArgument) -> str | None:
        if x.size and x.size not in named:
            return f"no argument's type has the size `{x.size}`"
        if x.argument is not None and x.argument not in range(len(arguments)):
            return f"there is no `arg{x.argument + 1}`"
        if x.result is None:
            return None
        if x.result not in range(len(results)) or outputs.count(x.result) > 1:
            return f"`out{x.result + 1}` must name one field of the result, once"
        if x.argument is not None:
            is_alike = arguments[x.argument] == results[x.result]
            return None if is_alike else f"`out{x.result + 1}` has another type than its argument"
        if not _is_known(shapes[x.result], _rank(results[x.result]), named):
            return "the arguments' sizes must give the shape of each array that C fills"
        return None

    faults = [*filter(None, map(fault, given))]
    if len(returned) > 1 or any(map(_rank, returned)):
        faults.append("C returns only one number, so the rest of the result needs an `out`")
    if faults:
        hint = "name the sizes, as in `Vector n Double -> Vector n Double`, and count from 1"
        raise bad_type(faults[0], signature.span, hint)


def _variables(sizes: Sizes) -> set[object]:
    """Those that stand alone."""
    if not isinstance(sizes, Axis):
        return set()
    return {sizes.size and sizes.size.only_atom} | _variables(sizes.element)


def _is_known(sizes: Sizes, rank: int, named: set[object]) -> bool:
    def has_value(size: Size) -> bool:
        return all(
            a in named
            if isinstance(a, str)
            else has_value(a.numerator) and has_value(a.denominator)
            for a in size.atoms
        )

    if not isinstance(sizes, Axis) or sizes.size is None:
        return not rank
    return has_value(sizes.size) and _is_known(sizes.element, rank - 1, named)
