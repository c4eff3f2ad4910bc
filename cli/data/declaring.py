"""Records for a file's own names, declared as the user would declare them.

Each has a parameter for each field, so one `Row` serves for an array of records and for a record of
vectors, and for every file that has those names.
"""

import re
from collections.abc import Sequence

from ...core_ir.specialise.base.boundary import records_in
from ...driver.workspace import Workspace
from ...frontend.library import library_context
from ...frontend.resolve.scope import Constructor, Scope, TypeDefinition
from ...frontend.types import (
    Array,
    Record,
    Tuple,
    Type,
    applied,
    head_name,
    substitute,
    unapplied,
    variables_in,
)
from .columns import TEXT
from .names import field_names

_OWN = re.compile(r"(Row|Arrays)\d*")


class Declarations:
    """A workspace that gains what files need. Unless it `is_seen`, no code will use them."""

    def __init__(
        self, workspace: Workspace, variables: Sequence[str] = (), is_seen: bool = True
    ) -> None:
        self.workspace = workspace
        self.variables = variables
        self._is_seen = is_seen

    def __contains__(self, name: object) -> bool:
        """Whether a field of that name would hide one of the user's, or be hidden."""
        return isinstance(name, str) and (name in self.variables or name in self._scope.values)

    @property
    def _scope(self) -> Scope:
        return self.workspace.context.scope

    def record(self, stem: str, names: Sequence[str], fields: Sequence[Type]) -> Record:
        """Its constructor is `Row` or `Arrays`, as `stem` says, perhaps with a number."""
        taken = self if self._is_seen else ()
        record = self._known(names) or self._declare(stem, field_names(names, taken))
        closed = substitute(record, dict(zip(variables_in(record), fields, strict=True)))
        assert isinstance(closed, Record)
        return closed

    def _known(self, names: Sequence[str]) -> Record | None:
        wanted = [name.rstrip("_") for name in field_names(names)]
        for value in self._scope.values.values():
            if isinstance(value, Constructor) and isinstance(record := value.type, Record):
                labels = [label.rstrip("_") for label in value.labels]
                if is_declared(record) and labels == wanted:
                    return record
        return None

    def _declare(self, stem: str, labels: Sequence[str]) -> Record:
        numbered = (f"{stem}{k}" if k > 1 else stem for k in range(1, 1 << 30))
        name = next(n for n in numbered if n not in self and n not in self._scope.types)
        parameters = " ".join(f"t{k}" for k in range(len(labels)))
        fields = ", ".join(f"{label} :: t{k}" for k, label in enumerate(labels))
        self.workspace = self.workspace.define(f"data {name} {parameters} = {name} {{{fields}}}")
        constructor = self._scope.values[name]
        assert isinstance(constructor, Constructor) and isinstance(constructor.type, Record)
        return constructor.type

    def again(self, type_: Type) -> Type:
        """A stored type, with records of this workspace for those that were declared elsewhere."""
        match type_:
            case Array(element):
                return Array(self.again(element))
            case Tuple(fields):
                return Tuple(tuple(map(self.again, fields)))
            case Record() if is_declared(type_):
                stem = type_.name.rstrip("0123456789")
                return self.record(stem, type_.labels, [*map(self.again, type_.fields)])
        if head_name(type_) == TEXT:
            self.offer_text()
            return text_type()
        return type_

    def offer_text(self) -> None:
        """Brings `Text` and its functions into scope, but for names that are in use."""
        scope = self._scope
        names = [n for n in ("Text", "pack", "unpack") if n not in self and n not in scope.types]
        if names and self._is_seen:
            self.workspace = self.workspace.define(f"import Text ({', '.join(names)})")


def is_declared(record: Record) -> bool:
    """Whether it is of the kind that is declared here."""
    return bool(_OWN.fullmatch(record.name)) and record.fields == record.arguments


def has_files_types(type_: Type) -> bool:
    """Whether it has a type that came with a file, and that no program need have in scope."""
    return any(is_declared(record) or head_name(record) == TEXT for record in records_in(type_))


def text_type() -> Type:
    definition = library_context().importable["Text"].types["Text"]
    assert isinstance(definition, TypeDefinition)
    return definition.type


def maybe(type_: Type) -> Type:
    definition = library_context().scope.types["Maybe"]
    assert isinstance(definition, TypeDefinition)
    return applied(unapplied(definition.type)[0], type_)
