"""The messages of `error`.

Literals and a few numbers, joined by `++`, become a `Failure` with values. That costs nothing until
it happens, in vectors and on any target:

    error ("no root of " ++ show x)    =>    check False "no root of {}" x

Any other string is made when the error happens, and C keeps a copy for whoever reports it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from ....frontend import types
from ....lang.dtypes import INT, DType
from ....lang.signature import MOST_VALUES, TEXT
from ...nodes import Node, Table, bare, constant
from ...rewrite import element_at
from ...simplify import arrays, build
from ..base import combinators
from ..base.boundary import function_type
from ..base.builtin_table import Table as Builtins
from ..base.context import CallSite
from ..base.values import Text, Value, apply, scalar
from . import methods, showing

builtin = Builtins()
builtin("precedence")(showing.precedence)

_UNKNOWN = "\N{HORIZONTAL ELLIPSIS}"


@builtin("error", 1)
def _error(site: CallSite, message: Value) -> Value:
    assert isinstance(site.type, types.Function)
    pieces = [*_pieces(site, message)]
    numbers = [piece for piece in pieces if isinstance(piece, Node)]
    if site.evaluator.may_call and (None in pieces or len(numbers) > MOST_VALUES):
        kind = function_type(site.type.argument, types.Scalar(INT))
        with site.evaluator.within(site.evaluator.scope, None):
            kept = apply(site.evaluator.library("Arr.Output.kept", kind, site.mention), message)
        failure = replace(site.failure_of("ErrorCall", "", ""), kinds=(TEXT,))
        failed = build.check(build.FALSE, failure, scalar(kept, site.span))
    else:
        failed = check(site, build.FALSE, "ErrorCall", pieces)
    return combinators.placeholder(site, site.type.result, lambda node: build.after([failed], node))


def check(site: CallSite, holds: Node, code: str, pieces: Sequence[str | Node | None]) -> Node:
    """A check whose message shows numbers of any type, as many as a failure has room for."""
    text, numbers = [""], list[Node]()
    for piece in pieces:
        if isinstance(piece, Node) and len(numbers) < MOST_VALUES:
            text.append("")
            numbers.append(piece)
        else:
            text[-1] += piece if isinstance(piece, str) else _UNKNOWN
    failure = site.failure_of(code, *text)
    if any(x.dtype.is_float or x.dtype is DType.Word64 for x in numbers):
        failure = replace(failure, kinds=tuple(x.dtype.name for x in numbers))
    return build.check(holds, failure, *(_as_int(site, x) for x in numbers))


def _as_int(site: CallSite, number: Node) -> Node:
    if number.dtype.is_float:
        return build.op("bitcast", methods.convert(site, number, DType.Double), to=INT)
    return build.op("convert", number, to=INT)


def _pieces(site: CallSite, message: Value) -> Iterator[str | Node | None]:
    """Text, and the numbers that are shown. None stands for what only a run can spell."""
    if isinstance(message, Text):
        yield message.text
        return
    codes = scalar(message, site.span)
    match site.evaluator.spellings.get(codes):
        case Node() as number:
            yield number
        case (first, second):
            both = [*_pieces(site, first), *_pieces(site, second)]
            yield from (x for x, run in groupby(both) for _ in ([None] if x is None else run))
        case _:
            yield _literal(bare(codes))


def _literal(codes: Node) -> str | None:
    if isinstance(codes, Table):
        return "".join(map(chr, codes.bits))
    size = constant(arrays.size(codes))
    code = constant(element_at(codes, [build.ZERO])) if size == 1 else None
    return "" if size == 0 else None if code is None else chr(int(code))
