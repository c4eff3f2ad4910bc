"""Whether clauses cover every case, by Maranget's algorithm ("Warnings for pattern matching")."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from . import resolved as r

_MOST_STEPS = 20_000  # the worst case is exponential


class _Shape(NamedTuple):
    """A constructor with its fields. `siblings` has the arities of its type's, if they end."""

    name: str
    fields: Sequence["_Shape | None"]
    siblings: dict[str, int] | None
    is_of_sum: bool = False


_Row = Sequence[_Shape | None]
_LISTS, _TRUTHS = {"[]": 0, ":": 2}, {"False": 0, "True": 0}


class Undecided(Exception):
    pass


def has_sum(patterns: Sequence[r.Pattern]) -> bool:
    def has(shape: _Shape | None) -> bool:
        return shape is not None and (shape.is_of_sum or any(map(has, shape.fields)))

    return any(has(_shape(pattern)) for pattern in patterns)


def missing_case(rows: Sequence[Sequence[r.Pattern]], width: int) -> str | None:
    """Patterns that none of the rows match. It may raise `Undecided`."""
    found = _missing([[*map(_shape, row)] for row in rows], width, count())
    return None if found is None else " ".join(_shown(x, width > 1) for x in found)


def _shape(pattern: r.Pattern) -> _Shape | None:
    match pattern:
        case r.Named(_, inner) | r.Bang(inner) | r.Typed(_, inner):
            return _shape(inner)
        case r.EqualsTruth(_, value):
            return _Shape(str(value), (), _TRUTHS)
        case r.EqualsLiteral():
            return _Shape("", (), None)
        case r.Fields(_, constructor, fields):
            siblings = {v.name: v.stop - v.start for v in constructor.variants}
            name, is_sum = constructor.name, bool(siblings)
            return _Shape(name, [*map(_shape, fields)], siblings or {name: len(fields)}, is_sum)
        case r.Elements(_, first, rest):
            shape = _shape(rest) if rest else _Shape("[]", (), _LISTS)
            for item in reversed(first):
                shape = _Shape(":", (_shape(item), shape), _LISTS)
            return shape
    return None


def _missing(rows: Sequence[_Row], width: int, steps: Iterator[int]) -> _Row | None:
    if not rows or not all(map(any, rows)):
        return None if rows else [None] * width
    if next(steps) > _MOST_STEPS:
        raise Undecided
    heads = {row[0].name: row[0] for row in rows if row[0]}
    siblings = next((head.siblings for head in heads.values() if head.siblings), None) or {}
    absent = [name for name in siblings if name not in heads]
    if absent or not siblings:
        rest = _missing([row[1:] for row in rows if not row[0]], width - 1, steps)
        first = _Shape(absent[0], [None] * siblings[absent[0]], None) if absent else None
        return None if rest is None else [first, *rest]
    for name, arity in siblings.items():
        opened = [
            [*(head.fields if head else [None] * arity), *others]
            for head, *others in rows
            if not head or head.name == name
        ]
        if (found := _missing(opened, arity + width - 1, steps)) is not None:
            return [_Shape(name, found[:arity], None), *found[arity:]]
    return None


def _shown(shape: _Shape | None, is_argument: bool) -> str:
    if not shape or not shape.fields:
        return shape.name if shape else "_"
    if shape.name[0] == "(":
        return f"({', '.join(_shown(field, False) for field in shape.fields)})"
    words = [_shown(field, True) for field in shape.fields]
    words.insert(shape.name[0] == ":", shape.name)
    return f"({' '.join(words)})" if is_argument else " ".join(words)
