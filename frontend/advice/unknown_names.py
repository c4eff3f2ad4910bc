"""What to say of a name that is not in scope."""

import re
from collections.abc import Collection, Mapping

from ...lang.source import Span
from ..parse.lexer import is_constructor, split_qualifier
from . import phrase_book
from .spelling import did_you_mean, slips

_DOTTED = re.compile(r"(?:\.\w+)+")
_SUBJECT = re.compile(r"([\w']+|\))\.\Z")
_LONGEST_SUBJECT = 40


class Unknown:
    """`scope` has the names that are in scope, and `modules` those of the library's modules."""

    def __init__(
        self, scope: Collection[str], types: Collection[str], modules: Mapping[str, Collection[str]]
    ) -> None:
        self._scope, self._types = scope, types
        self._modules = {name: modules[name] for name in sorted(modules, key=lambda m: "." in m)}

    def hint(self, name: str, span: Span) -> str | None:
        qualifier, bare = split_qualifier(name)
        text = span.source.text
        dotted = _DOTTED.match(text, span.end)
        subject = _SUBJECT.search(text[max(0, span.start - _LONGEST_SUBJECT) : span.start])
        if name in phrase_book.PYTHON_MODULES and dotted:
            return self._pythons(dotted[0].rpartition(".")[2])
        if qualifier in phrase_book.PYTHON_MODULES:
            return self._pythons(bare)
        if subject and (advice := phrase_book.after_dot(name)):
            return phrase_book.with_imports(f"Arr has no methods: {advice}", self._scope)
        if name in phrase_book.PYTHON_MODULES and not phrase_book.translation(name):
            return "Arr does not use Python's modules: the array functions need no prefix"
        if is_constructor(bare) and name in self._types:
            return f"`{bare}` is a type; to give a value that type, write `value :: {bare}`"
        if found := self._elsewhere(qualifier, bare):
            return found
        if qualifier and qualifier in self._scope:
            return f"to compose with a constructor, write `{qualifier} . {bare}` with spaces"
        if "-" in bare[1:] and bare.removesuffix("-") in self._scope:
            return f"for a negative operand, write `a {bare.removesuffix('-')} (-b)`"
        if qualifier and bare in self._scope:
            return f"`{bare}` is in scope without a prefix"
        if is_constructor(bare) and bare[0].isalpha():
            return self._capitalised(name, bare)
        return self._translated(bare) or self._misspelt(name)

    def _pythons(self, name: str) -> str:
        advice = phrase_book.after_dot(name)
        if not advice and name in self._scope:
            advice = f"write `{name}`, with spaces between its arguments"
        advice = advice or self._elsewhere("", name) or self._misspelt(name)
        lead = "Arr does not use Python's modules"
        return phrase_book.with_imports(f"{lead}: {advice or f'it has no `{name}`'}", self._scope)

    def _translated(self, name: str) -> str | None:
        advice = phrase_book.translation(name)
        return advice and phrase_book.with_imports(advice, self._scope)

    def _elsewhere(self, qualifier: str, bare: str) -> str | None:
        """For a name that another prefix, or an import, would give."""
        for name in () if bare in self._scope else self._scope:
            if name.endswith(bare) and split_qualifier(name)[1] == bare:
                return f"write `{name}`"
        for module, names in self._modules.items():
            if bare in names and qualifier not in ("", module):
                return f"add `import qualified {module} as {qualifier}`"
            if bare in names:
                return f"add `import {module}`"
        return None

    def _capitalised(self, name: str, bare: str) -> str | None:
        constructors = (other for other in self._scope if other[0].isupper() and "." not in other)
        advice = self._translated(bare) if len(bare) > 1 else None
        lower = bare.lower() if bare.isupper() else bare[0].lower() + bare[1:]
        return (
            advice
            or did_you_mean(slips(name, constructors))
            or "only a constructor starts with a capital: "
            f"for a variable or a function, write `{lower}`"
        )

    def _misspelt(self, name: str) -> str | None:
        qualifier, bare = split_qualifier(name)
        prefix = name.removesuffix(bare)
        alike = (o for o in self._scope if o[0] != "%" and split_qualifier(o)[0] == qualifier)
        if near := slips(bare, (split_qualifier(other)[1] for other in alike)):
            return did_you_mean(prefix + other for other in near)
        for module, names in self._modules.items():
            if near := slips(bare, names):
                if f"{module}.{near[0]}" in self._scope:
                    return did_you_mean(f"{module}.{other}" for other in near)
                return f"{did_you_mean(near)} It needs `import {module}`"
        return None
