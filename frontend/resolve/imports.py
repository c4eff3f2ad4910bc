"""Import and export lists: which names pass from one module to another."""

from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

from ...lang.diagnostics import CompileError, compile_error
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from .scope import Ambiguous, ClassName, Scope, TypeDefinition, nearest_hint

T = TypeVar("T")

# What Arr has of these Haskell modules is in its Prelude.
PRELUDE_ALIASES = frozenset({
    "Prelude", "Data.List", "Data.Bits", "Data.Int", "Data.Word", "Data.Complex", "Data.Function",
    "Data.Ord", "Data.Tuple", "Data.Maybe", "Data.Either", "Data.Char", "Data.Bool", "Data.Monoid",
    "Data.Semigroup", "Data.Foldable", "Data.Traversable", "Data.Functor", "Control.Applicative",
    "Control.Monad", "Control.Monad.Fail", "Control.Arrow", "Data.Bifunctor", "Data.String",
    "Data.Functor.Identity", "Data.Eq", "Data.Ratio", "Text.Read", "Text.Show", "Numeric",
    "H26.Tensor",
})  # fmt: skip


def overrides(import_: s.Import, library: Mapping[str, Scope]) -> Scope:
    """The names to which an import of an alias gives another meaning than the Prelude's."""
    if import_.module.text != "Data.Semigroup":
        return Scope()
    own = library["Arr.Semigroup"]
    chosen = Scope()
    if import_.entities is None:
        chosen.include(own)
    else:
        entities = [e for e in import_.entities if e.name.text in {*own.types, *own.values}]
        listed = _select(entities, own, "Data.Semigroup does not export")
        chosen = _without(own, listed) if import_.is_hiding else listed
    names = chosen.qualified(import_.alias)
    if not import_.is_qualified:
        names.include(chosen)
    return names


class Imports:
    """What a module's imports bring into scope.

    A user's name shadows one of the `library`'s, so that a new name there breaks no program.
    """

    def __init__(self, library: Collection[Scope]) -> None:
        self._library = library
        self.scope = Scope()
        self.by_alias: dict[str, Scope] = {}
        self._value_homes: dict[str, str] = {}
        self._type_homes: dict[str, str] = {}

    def add(self, import_: s.Import, exported: Scope) -> None:
        module, chosen = import_.module.text, exported
        if import_.entities is not None:
            listed = _select(import_.entities, exported, f"{module} does not export")
            chosen = _without(exported, listed) if import_.is_hiding else listed
        self.by_alias.setdefault(import_.alias, Scope()).include(chosen)
        qualified = chosen.qualified(import_.alias)
        for scope in [qualified] if import_.is_qualified else [qualified, chosen]:
            self._merge(self.scope.values, scope.values, self._value_homes, module)
            self._merge(self.scope.types, scope.types, self._type_homes, module)

    def _merge(
        self,
        names: dict[str, T | Ambiguous],
        added: Mapping[str, T | Ambiguous],
        homes: dict[str, str],
        module: str,
    ) -> None:
        for name, meaning in added.items():
            home = homes.setdefault(name, module)
            if (earlier := names.setdefault(name, meaning)) == meaning:
                continue
            was_library, is_library = (self._is_library(name, x) for x in (earlier, meaning))
            if was_library == is_library:
                names[name] = Ambiguous(home, module)
            elif was_library:
                names[name], homes[name] = meaning, module

    def _is_library(self, name: str, meaning: object) -> bool:
        bare = split_qualifier(name)[1]
        return any(meaning in (x.values.get(bare), x.types.get(bare)) for x in self._library)


def exports(entities: Sequence[s.Entity], visible: Scope, modules: Mapping[str, Scope]) -> Scope:
    """What an export list names. `modules` are those that `module M` can stand for.

    Of two meanings of a name, one that is listed by itself wins, and else the one in scope.
    """
    exported, named = Scope(), Scope()
    for entity in entities:
        if entity.kind != "module":
            named.include(_select([entity], visible, "the module exports, but does not define,"))
        elif entity.name.text not in modules:
            message = f"the module {entity.name.text} is exported, but not imported"
            raise compile_error("UnknownName", message, entity.name.span)
        else:
            for name, value in (whole := modules[entity.name.text]).values.items():
                if name not in exported.values or visible.values.get(name) == value:
                    exported.values[name] = value
            exported.types |= whole.types
        exported.include(named)
    return exported


def _select(entities: Sequence[s.Entity], scope: Scope, complaint: str) -> Scope:
    def find(name: s.Name, names: Mapping[str, T | Ambiguous]) -> T:
        meaning = names.get(name.text)
        if meaning is None:
            raise unknown(name, names)
        if isinstance(meaning, Ambiguous):
            raise meaning.error(name)
        return meaning

    def unknown(name: s.Name, names: Mapping[str, object]) -> CompileError:
        hint = nearest_hint(name.text, names)
        return compile_error("UnknownName", f"{complaint} `{name.text}`", name.span, hint)

    chosen = Scope()
    for entity in entities:
        qualifier, bare = split_qualifier(entity.name.text)
        if entity.kind == "value":
            chosen.values[bare] = find(entity.name, scope.values)
            continue
        definition: TypeDefinition | ClassName = find(entity.name, scope.types)
        chosen.types[bare] = definition
        for member in entity.members or ():
            if member.text not in definition.members:
                raise unknown(member, dict.fromkeys(definition.members))
        listed = definition.members if entity.members is None else [m.text for m in entity.members]
        for name in listed:
            # A type may have been exported without its constructor or its fields.
            if meaning := scope.values.get(f"{qualifier}.{name}" if qualifier else name):
                chosen.values[name] = meaning
    return chosen


def _without(scope: Scope, hidden: Scope) -> Scope:
    return Scope(
        {name: value for name, value in scope.values.items() if name not in hidden.values},
        {name: type_ for name, type_ in scope.types.items() if name not in hidden.types},
    )
