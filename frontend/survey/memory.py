"""What inference found in one survey, kept for the next, since an edit changes few definitions.

A group is known by all that its types depend on: its text, what each of its names stands for, the
types of those, and the text of every import and of every declaration that is not a function's.
The HIR that is kept has its old spans, so it serves for types and is not to be compiled.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .. import hir
from ..parse import syntax as s
from ..resolve import resolved as r
from .declaring import Items, start_of
from .notes import Sheet


class _Inferred(NamedTuple):
    group: hir.Group
    schemes: list[Any]  # of its local variables, in the order in which they are bound


class Memory:
    """It holds only what its own survey used or found."""

    def __init__(self, earlier: "Memory | None" = None) -> None:
        self.earlier: dict[Hashable, dict[Hashable, _Inferred]] = earlier.found if earlier else {}
        self.found: dict[Hashable, dict[Hashable, _Inferred]] = {}


class Recall:
    """For one module, once it is resolved. `others` are those that were checked before it."""

    def __init__(self, memory: Memory, sheet: Sheet, items: Items, others: Sequence[Sheet]) -> None:
        self._sheet = sheet
        broken = (tokens[0].span.start for tokens in sheet.parsed.broken)
        self._starts = sorted({0, *map(start_of, sheet.parsed.items), *broken})
        declared = tuple(
            (
                type(item).__name__,
                self._text(start_of(item)),
                bool(getattr(item, "declarations", ())),
            )
            for item in items.kept
            if not isinstance(item, s.Equation | s.Signature)
        )
        setting = sheet.prefix, declared, items.lost, tuple(other.source for other in others)
        self._earlier = memory.earlier.get(setting, {})
        self._found = memory.found.setdefault(setting, {})
        self._locals = defaultdict[r.Variable, list[r.Variable]](list)
        for binder in sheet.binders:
            self._locals[binder.inside[0]].append(binder.variable)

    def _text(self, offset: int) -> str:
        """Of the item that has `offset`, from the start of its line."""
        text, position = self._sheet.source.text, bisect_right(self._starts, offset)
        stop = self._starts[position] if position < len(self._starts) else len(text)
        return text[text.rfind("\n", 0, self._starts[position - 1]) + 1 : stop]

    def group(
        self,
        definitions: Sequence[r.Definition],
        uses: Mapping[r.Variable, Sequence[str]],
        type_of: Callable[[str], Hashable],
        infer: Callable[[Sequence[r.Definition]], hir.Group],
    ) -> hir.Group:
        """What `infer` gives."""
        own = {definition.variable.name for definition in definitions}
        key = tuple(
            (
                variable.name,
                tuple(self._text(name.span.start) for name in (draft.name, *draft.mentions)),
                tuple(uses[variable]),
                tuple(type_of(name) for name in dict.fromkeys(uses[variable]) if name not in own),
            )
            for variable in (definition.variable for definition in definitions)
            for draft in [self._sheet.drafts[variable]]
        )
        variables = [x for definition in definitions for x in self._locals[definition.variable]]
        if not (known := self._earlier.get(key)):
            known = _Inferred(infer(definitions), [variable.scheme for variable in variables])
        self._found[key] = known
        for variable, scheme in zip(variables, known.schemes, strict=True):
            variable.scheme = scheme
        pairs = zip(known.group.bindings, definitions, strict=True)
        bindings = tuple(replace(b, span=d.span, comment=d.comment) for b, d in pairs)
        return replace(known.group, bindings=bindings)
