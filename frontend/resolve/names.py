"""What each name means at one point of a module, and which definitions use which."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...lang.diagnostics import CompileError, compile_error
from ...lang.source import Span
from ..advice.unknown_names import Unknown
from ..classes import Table
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..unsupported import lacks_name
from . import resolved as r
from .scope import (
    Ambiguous,
    Constructor,
    Global,
    Scope,
    Selector,
    Truth,
    nearest_hint,
    tuple_constructor,
)
from .written_types import Signature, read_signature

Meaning = r.Variable | Constructor | Selector | Truth


@dataclass
class Block:
    """Definitions that can see each other. `uses` are those of the one being resolved."""

    uses: dict[r.Variable, None] = field(default_factory=dict)


class Names:
    def __init__(self, scope: Scope, table: Table, importable: Mapping[str, Scope]) -> None:
        """`importable` are the modules to suggest when a name is unknown."""
        self.scope, self.table = scope, table
        self.type_variables: frozenset[str] = frozenset()
        self._importable = importable
        self._locals: dict[str, r.Variable] = {}
        self._shadowed: list[tuple[str, r.Variable | None]] = []
        self._globals: dict[str, r.Variable] = {}
        self._blocks: dict[r.Variable, Block] = {}

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Whatever is bound inside is unbound again at the end."""
        mark = len(self._shadowed)
        try:
            yield
        finally:
            while len(self._shadowed) > mark:
                name, outer = self._shadowed.pop()
                if outer:
                    self._locals[name] = outer
                else:
                    del self._locals[name]

    def bind(self, variable: r.Variable) -> r.Variable:
        if variable.is_global:
            self._globals[variable.name] = variable
        else:
            self._shadowed.append((variable.name, self._locals.get(variable.name)))
            self._locals[variable.name] = variable
        return variable

    def bind_block(self, variables: Sequence[r.Variable]) -> Block:
        block = Block()
        for variable in variables:
            self._blocks[self.bind(variable)] = block
        return block

    def use(self, span: Span, variable: r.Variable) -> r.Use:
        if block := self._blocks.get(variable):
            block.uses[variable] = None
        return r.Use(span, variable)

    def library(self, span: Span, name: str) -> r.Use:
        """A use of the library's `Module.name`, whatever the user has shadowed."""
        return self.use(span, self._global(Global(name)))

    def text(self, written: s.String | s.Character) -> r.String:
        maker = "fromCodes" if isinstance(written, s.String) else "fromCode"
        return r.String(
            written.span, written.value, self.library(written.span, f"Arr.Base.{maker}")
        )

    def signature(self, scheme: s.Scheme) -> Signature:
        return read_signature(scheme, self.scope, self.table, self.type_variables)

    def fields_in(self, braces: s.Braces) -> Sequence[tuple[s.Name, s.Expr]]:
        """With `label = label` for each that a `..` stands for."""
        if not (braces.wildcard and isinstance(braces.subject, s.Name)):
            return braces.fields
        given = {split_qualifier(label.text)[1] for label, _ in braces.fields}
        labels = self.constructor(braces.subject).labels
        others = [s.Name(braces.wildcard, label) for label in labels if label not in given]
        return [*braces.fields, *zip(others, others, strict=True)]

    def meaning(self, name: s.Name) -> Meaning:
        if local := self._locals.get(name.text):
            return local
        if name.text[0] == ",":
            return tuple_constructor(len(name.text) + 1)
        match value := self.scope.values.get(name.text):
            case None:
                raise self._unknown(name)
            case Ambiguous():
                raise value.error(name)
            case Global():
                return self._global(value)
        return value

    def fixity(self, operator: s.Name) -> s.Fixity:
        meaning = self.meaning(operator)
        if isinstance(meaning, r.Variable) and not meaning.is_global:
            return meaning.fixity
        value = self.scope.values[operator.text]
        return value.fixity if isinstance(value, Global | Constructor) else s.Fixity()

    def _global(self, value: Global) -> r.Variable:
        if value.name not in self._globals:
            written = ":" if value.name == "Arr.List.cons" else split_qualifier(value.name)[1]
            self.bind(r.Variable(value.name, written, is_global=True))
        return self._globals[value.name]

    def _unknown(self, name: s.Name) -> CompileError:
        bare = split_qualifier(name.text)[1]
        if name.text == "_":
            return compile_error("SyntaxError", "`_` can only be a pattern", name.span)
        homes = [module for module, scope in self._importable.items() if bare in scope.values]
        if not homes and (lacking := lacks_name(bare, name.span)):
            return lacking
        modules = {module: scope.values for module, scope in self._importable.items()}
        unknown = Unknown(self._locals | self.scope.values, self.scope.types, modules)
        hint = unknown.hint(name.text, name.span)
        return compile_error("UnknownName", f"`{name.text}` is not defined", name.span, hint)

    def constructor(self, name: s.Name) -> Constructor:
        meaning = self.meaning(name)
        if not isinstance(meaning, Constructor):
            raise compile_error("SyntaxError", f"`{name.text}` is not a constructor", name.span)
        return meaning

    def selector(self, label: s.Name) -> Selector:
        """The field of this name. A local variable of the same name does not hide it."""
        value = self.scope.values.get(label.text)
        if isinstance(value, Ambiguous):
            raise value.error(label)
        if not isinstance(value, Selector):
            labels = [name for name, v in self.scope.values.items() if isinstance(v, Selector)]
            message = f"no record has a field `{label.text}`"
            hint = nearest_hint(label.text, labels)
            raise compile_error("UnknownName", message, label.span, hint)
        return value


def by_position(
    constructor: Constructor, fields: Sequence[tuple[s.Name, s.Expr]]
) -> dict[int, s.Expr]:
    """The fields in a pair of braces, by their positions in `constructor`."""
    found: dict[int, s.Expr] = {}
    for label, value in fields:
        text = split_qualifier(label.text)[1]
        if text not in constructor.labels:
            message = f"`{constructor.name}` has no field `{text}`"
            hint = nearest_hint(text, constructor.labels)
            raise compile_error("UnknownName", message, label.span, hint)
        if found.setdefault(constructor.labels.index(text), value) is not value:
            raise compile_error("DuplicateName", f"the field `{text}` is given twice", label.span)
    return found
