"""A digest of all that a definition means, and of nothing else.

It follows the names that the definition uses. So it stays the same when a comment, the layout of
the text or any other definition changes. The standard library counts only by its names.
"""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from hashlib import sha256

from ..lang.poly import Poly
from ..lang.source import Span
from . import hir
from .types import Type, TypeVar

_MADE_UP = re.compile(r"([\w.']+\.)?%\w+|\w+'\d+\.(?P<own>.+)")
_FOR_PEOPLE = "comment", "signature", "written"


class Fingerprint:
    """`spans` are those of the definitions. Equal digests have them in the same roles."""

    def __init__(self, program: hir.Program, binding: hir.Binding, types: Sequence[Type]) -> None:
        self.spans: dict[Span, int] = {}
        self._program, self._words = program, list[object]()
        self._numbers: dict[object, int] = {}
        self._groups: dict[hir.Group, None] = {}
        self._pending: list[object] = [types, binding]
        self._mention(binding.name)
        for head, names in program.classes.users:  # a type may lead to any instance
            self._pending.append(head)
            for name in names:
                self._mention(name)
        while self._pending:
            self._take(self._pending.pop())
        self.digest = sha256(ascii(self._words).encode()).hexdigest()

    def _mention(self, name: str) -> None:
        group = self._program.groups[name]
        if not (group in self._groups or group.bindings[0].span.source.is_library):
            self._groups[group] = None
            self._pending.append(group)

    def _number(self, thing: object) -> int:
        return self._numbers.setdefault(thing, len(self._numbers))

    def _take(self, thing: object) -> None:
        word: object = type(thing).__name__
        if isinstance(thing, Span):
            word = "span", self.spans.setdefault(thing, len(self.spans))
        elif isinstance(thing, TypeVar):
            word = word, self._number(thing)
        elif isinstance(thing, hir.String):
            word = word, thing.value, self.spans.setdefault(thing.span, len(self.spans))
        elif isinstance(thing, str):  # the names that the compiler makes up count its work so far
            made_up = _MADE_UP.fullmatch(thing)
            word = (made_up["own"], self._number(thing)) if made_up else thing
        elif isinstance(thing, tuple | list):
            word = len(thing)
            self._pending += thing
        elif isinstance(thing, Poly):
            self._pending.append(thing.sorted_terms(repr))
        elif isinstance(thing, Type) and id(thing) in self._numbers:  # written out, it may be huge
            word = "type", self._number(id(thing))
        elif is_dataclass(thing):
            if isinstance(thing, Type):
                self._number(id(thing))
            self._pending += [
                getattr(thing, f.name) for f in fields(thing) if f.name not in _FOR_PEOPLE
            ]
            if isinstance(thing, hir.Var) and thing.is_global:
                self._mention(thing.name)
        else:
            word = word, sorted(thing) if isinstance(thing, frozenset) else repr(thing)
        self._words.append(word)
