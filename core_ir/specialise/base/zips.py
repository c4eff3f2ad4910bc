"""The length of a zip. Its lists must agree, but for what `tail`, `drop` or `:` has changed.

zip xs (tail xs)          n and n - 1, which was n      n - 1 pairs
zip xs (tail ys)          n and m - 1, which was m      an error, unless n is m or m - 1
"""

from collections.abc import Sequence
from functools import reduce

from ....lang.signature import Failure
from ...nodes import Node, Nodes, bare
from ...simplify import arrays, build
from .context import CallSite
from .values import Product, Value

_UNEQUAL_LENGTHS = "ShapeMismatch: the arrays have lengths {} and {}, which must be equal"
_MOST_LENGTHS = 4


def _first(xs: Value) -> Node | None:
    if isinstance(xs, Product):
        return _first(xs.fields[0])
    return xs if isinstance(xs, Node) and xs.rank else None


def _former(site: CallSite, xs: Value) -> Nodes:
    return site.evaluator.former_lengths.get(bare(array), ()) if (array := _first(xs)) else ()


def made_from(site: CallSite, xs: Value, *sources: Value) -> Value:
    """Notes that the lengths of the sources, past and present, account for that of `xs`."""
    own = [arrays.size(array) for array in map(_first, sources) if array]
    return _noted(site, xs, [*own, *(n for source in sources for n in _former(site, source))])


def mapped_from(site: CallSite, xs: Value, *sources: Value) -> Value:
    return _noted(site, xs, [n for source in sources for n in _former(site, source)])


def _noted(site: CallSite, xs: Value, lengths: Sequence[Node]) -> Value:
    if lengths and (array := _first(xs)):
        kept = tuple(dict.fromkeys(lengths))
        site.evaluator.former_lengths.setdefault(bare(array), kept[: _MOST_LENGTHS - 1] + kept[-1:])
    return xs


def _unequal(site: CallSite) -> Failure:
    name = site.mention.name
    hint = (
        "nothing is truncated or stretched: use `take` to shorten one, or `broadcast` to repeat it"
    )
    if site.stretched is not None:
        body = f"row {name} {{}}" if site.stretched else f"{{}} {name} row"
        hint = (
            "the operand of lower rank lines up with the last axes, so a vector has a value for "
            f"each column; for a value for each row, write "
            f"`zipWith (\\row v -> {body.format('v')}) m vs`, "
            f"or compute it from the row, as in `map (\\row -> {body.format('sum row')}) m`"
        )
    elif name == "dot":
        hint = "`dot` pairs the elements of two vectors; for the product of matrices, use `matmul`"
    return site.failure(f"{_UNEQUAL_LENGTHS} | {hint}")


def common_length(site: CallSite, sizes: Sequence[Node]) -> Node:
    size, failure = sizes[0], _unequal(site)
    for other in sizes:
        size = build.after([build.check(build.op("eq", size, other), failure, size, other)], size)
    return size


def least_length(site: CallSite, lists: Sequence[Value], sizes: Sequence[Node]) -> Node:
    """One of the lists must be akin to each. As in Haskell, an empty one hides those after it."""
    lengths = [(size, *_former(site, xs)) for xs, size in zip(lists, sizes, strict=True)]
    if len({*map(bare, sizes)}) == 1 or not any(own[1:] for own in lengths):
        return common_length(site, sizes)

    def either(tests: Sequence[Node]) -> Node:
        is_sure = any(bare(test) is build.TRUE for test in tests)
        return build.TRUE if is_sure else reduce(lambda a, b: build.select(a, build.TRUE, b), tests)

    def are_akin(a: Nodes, b: Nodes) -> Node:
        return either([build.op("eq", m, n) for m in a for n in b])

    holds = either([reduce(build.both, [are_akin(a, b) for b in lengths]) for a in lengths])
    least, most = (reduce(lambda a, b: build.op(name, a, b), sizes) for name in ("min", "max"))
    shown = sizes if len(sizes) == 2 else (least, most)
    size = build.after([build.check(holds, _unequal(site), *shown)], least)
    for k in reversed(range(1, len(sizes))):
        if sizes[k].may_fail and lengths[k - 1][0] in lengths[k][1:]:
            size = build.select(build.positive(sizes[k - 1]), size, build.ZERO)
    return size
