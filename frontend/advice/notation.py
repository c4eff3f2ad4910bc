"""Python's notation that is also Arr's, with another meaning: `p.a`, `xs.sum()` and `xs[0]`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...lang.source import Span
from ..resolve import resolved as r
from .phrase_book import method_advice

_NAME = re.compile(r"[\w.']+")
_SLICES = "a slice is `take n xs`, `drop n xs` or `slice start stop step xs`"


class Habit(NamedTuple):
    node: r.Expr
    subject: r.Expr  # which is data in Python's reading, and a function in Arr's
    reading: str
    advice: str


def habit_in(node: object) -> Habit | None:
    if not isinstance(node, r.Apply):
        return None
    function, arguments = node.function, node.arguments
    is_dot = isinstance(function, r.Use) and function.variable.name == "Arr.Base.."
    if is_dot and len(arguments) == 2 and arguments[0].span.end + 1 == arguments[1].span.start:
        return _attribute(node, *arguments)
    for subject, index in zip([function, *arguments], arguments, strict=False):
        if index.span.start == subject.span.end and index.span.text.startswith("["):
            advice = subscript_advice(subject.span.text, index.span.text[1:-1])
            return Habit(node, subject, "a list after a value is an argument to it", advice)
    return None


def _attribute(node: r.Apply, left: r.Expr, right: r.Expr) -> Habit | None:
    """In `sqrt p.a` the dot is outside the call, so its subject is the last argument."""
    while isinstance(left, r.Apply) and left.arguments[-1].span.end == left.span.end:
        left = left.arguments[-1]
    if not (name := re.match(r"[^\W\d][\w']*", right.span.text)):
        return None
    subject = as_argument(left.span.text)
    selected = (part for part in r.nodes_in(right) if isinstance(part, r.Select | r.Match))
    if any(part.span.start == right.span.start for part in selected):
        advice = f"a field is a function of its record: write `{name[0]} {subject}`"
    else:
        advice = method_advice(name[0], subject)
    return Habit(node, left, "a dot composes two functions", advice)


def subscript_advice(subject: str, index: str) -> str:
    """For `subject[index]`."""
    xs, index = as_argument(subject), index.strip()
    start, colon, stop = (part.strip() for part in index.partition(":"))
    if re.fullmatch(r":\s*,\s*\w+", index) and not index.endswith(("None", "newaxis")):
        return f"for a column, write `map (! {index.partition(',')[2].strip()}) {xs}`"
    if re.search(r"\b(None|newaxis)\b", index):
        return f"to add an axis, write `[{xs}]` or `map singleton {xs}`; but it will not stretch"
    if index.replace(" ", "") == "::-1":
        return f"write `reverse {xs}`"
    if colon and re.fullmatch(r"-?\w*\s*:\s*-?\w*", index):
        bounds = as_argument(start or "0"), as_argument(stop or f"length {xs}")
        return f"write `slice {' '.join(bounds)} 1 {xs}`, or use `take` or `drop`"
    if colon:
        return f"{_SLICES}, and `map` takes it one axis in"
    if index == "-1":
        return f"an index is never negative: write `last {xs}`"
    if re.fullmatch(r"-\s*\w+", index):
        return f"an index is never negative: write `{xs} ! (length {xs} - {index[1:].strip()})`"
    if re.search("[<>]|[=/]=", index):
        return "to select elements, use `filter`, as in `filter (> 0) xs`"
    several = "" if index.isdigit() or "," in index else ", or `gather` for an array of indices"
    several += "; a pair has `fst` and `snd`" * (index in ("0", "1"))
    return f"to index an array, write `{xs} ! {as_argument(index)}`{several}"


def shape_advice(name: Span, arguments: Sequence[r.Expr]) -> str:
    """For a call of `zeros`, `reshape` or their kin that does not start with a list literal."""
    function = name.text.strip("`()")
    if re.fullmatch(r"[\w)]\.", name.source.text[max(0, name.start - 2) : name.start]):
        return method_advice(function, "[m, n] xs")
    shapes = {k: shape for k, e in enumerate(arguments[:2]) if (shape := _as_shape(e))}
    if not shapes or (function.endswith("full") and 0 not in shapes and len(arguments) == 2):
        forms = f"`{function} [n]` for a vector, or `{function} [m, n]`"
        return f"its length gives the rank, which the type must know: write {forms}"
    place = min(shapes)
    rest = [as_argument(e.span.text) for k, e in enumerate(arguments) if k != place]
    if function in ("zeros", "ones") and len(arguments) > 1:
        return f"write `{function} [{', '.join(e.span.text for e in arguments)}]`"
    lead = "the arguments look swapped: " * (place > 0)
    return f"{lead}write {quoted(' '.join([function, shapes[place], *rest]))}"


def _as_shape(e: r.Expr) -> str | None:
    if isinstance(e, r.Construct) and e.constructor.name.startswith("(,"):
        return f"[{', '.join(field.span.text for field in e.fields)}]"
    if isinstance(e, r.Number):
        return f"[{e.span.text.strip('()')}]"
    return e.span.text if isinstance(e, r.ArrayLiteral) else None


def as_argument(text: str) -> str:
    """In parentheses, unless it is a name, a number or in brackets already."""
    depth, closed_at = 0, 0
    for position, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if not depth:
            closed_at = position + 1
            break
    is_string = re.fullmatch(r'"[^"]*"', text)
    is_whole = _NAME.fullmatch(text) or is_string or (len(text) > 1 and closed_at == len(text))
    return text if is_whole else f"({text})"


def quoted(code: str) -> str:
    return f"``{code}``" if "`" in code else f"`{code}`"
