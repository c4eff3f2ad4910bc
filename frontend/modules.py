"""Checking modules, each after those that it imports.

A module's scope has three layers, and each shadows the one before: the Prelude, its imports, and
its own definitions.

Its global names are `Module.name`, with primes after `Module` where the library or an earlier
module has that name already.
"""

from collections import ChainMap
from collections.abc import Mapping, MutableMapping, Sequence
from functools import partial
from typing import NamedTuple, cast

from ..lang.diagnostics import CompileError, Diagnostic, compile_error
from ..lang.source import Source, Span
from . import hir
from .classes import Table
from .groups import check_group
from .hints import Hint
from .hir import Context
from .import_path import Finder
from .method_cycles import recursive_methods
from .parse import syntax as s
from .parse.lexer import split_qualifier
from .parse.parser import parse_expression, parse_module
from .resolve import resolved as r
from .resolve.class_declarations import ClassDeclarations, methods_of
from .resolve.definitions import Draft, check_distinct, gather, is_hidden, strip_print
from .resolve.expressions import Resolver
from .resolve.imports import PRELUDE_ALIASES, Imports, exports, overrides
from .resolve.names import Names
from .resolve.scope import BUILT_IN, Global, Scope, nearest_hint
from .resolve.type_declarations import declare_types, members_of
from .unsupported import module_advice


class Checked(NamedTuple):
    name: str
    visible: Scope
    exported: Scope
    own: tuple[hir.Binding, ...]


class TopLevel(NamedTuple):
    """A module whose names are all declared, and whose definitions are yet to be resolved."""

    own: Scope
    names: Names
    drafts: dict[r.Variable, Draft]
    methods: dict[r.Variable, Draft]


class Loader:
    """Runs the front end's passes on one module, and on those that it imports.

    It stops at the first error. `survey/loading.py` overrides its steps with some that go on.
    """

    def __init__(self, context: Context, finder: Finder) -> None:
        self._context = context
        self._finder = finder
        self._prefixes = set(context.prefixes)
        self._importing: list[str] = []
        self._sources: list[Source] = []
        self.modules = dict(context.modules)
        self.groups = extensible(context.groups)
        self.table = context.classes.copy()
        self._warnings: list[Diagnostic] = []

    def program(self, source: Source) -> hir.Program:
        checked = self._check(source, None)
        exported = {
            name: self._binding(value.name, Span(source, 0, 0))
            for name, value in checked.exported.values.items()
            if isinstance(value, Global)
        }
        return self._program(checked.name, checked.own, exported, checked.visible)

    def expression(
        self, source: Source, variables: Mapping[str, Hint], arguments: Sequence[Hint]
    ) -> hir.Program:
        self._sources.append(source)
        written = parse_expression(source)
        names = self._names(self._context.scope)
        parameters = [names.bind(r.Variable(name, name)) for name in variables]
        resolver = Resolver(names)
        body = resolver.expression(written)
        self._warnings += resolver.warnings
        own = [p.name for p in body.parameters] if isinstance(body, r.Lambda) else []
        prefix = self._new_prefix("Main")
        name = f"{prefix}.it"
        definition = r.Definition(
            written.span,
            r.Variable(name, "%it", is_global=True),
            None,
            r.Lambda(written.span, parameters, body) if parameters else body,
            parameters=(*variables, *(None if is_hidden(p) else p for p in own)),
            hints=[*variables.values(), *arguments],
        )
        [binding] = self._infer([definition]).bindings
        visible = _layers(self._context.scope, Scope({"it": Global(name)}))
        return self._program(prefix, (binding,), {"it": binding}, visible)

    def _program(
        self,
        name: str,
        own: tuple[hir.Binding, ...],
        exported: Mapping[str, hir.Binding],
        visible: Scope,
    ) -> hir.Program:
        library, prefixes = self._context.library, frozenset(self._prefixes)
        context = Context(visible, self.table, library, self.groups, self.modules, prefixes)
        sources, warnings = tuple(self._sources), tuple(self._warnings)
        return hir.Program(name, own, exported, self.groups, self.table, sources, context, warnings)

    def load(self, module: s.Name) -> Scope:
        """The exports of a module: the user's own if there is one, or else the library's."""
        name = module.text
        if name in self.modules:
            return self.modules[name]
        source = self._finder.find(name)
        is_cycle = name in self._importing or source in self._sources
        if source and not is_cycle:
            self.modules[name] = self._check(source, name).exported
            return self.modules[name]
        if name in self._context.importable:
            return self._context.importable[name]
        if source:
            cycle = " imports ".join([*self._importing, name])
            message = f"the imports form a cycle: {cycle}"
            hint = "move what they share into a module of its own"
            raise compile_error("ImportError", message, module.span, hint)
        raise self._missing(module)

    def _missing(self, module: s.Name) -> CompileError:
        name = module.text
        hint = nearest_hint(name, self._context.importable)
        if name.startswith(("Data.", "Control.", "Text.", "System.", "Foreign", "GHC.", "Debug.")):
            hint = "what Arr has of Haskell's libraries is in its Prelude: leave the import out"
        hint = module_advice(name) or hint
        places = ", ".join(map(str, self._finder.places(name)))
        tried = f"looked for {places}" if places else "there is no folder to look in"
        advice = hint or "to add a folder, use `-I`, `ARR_PATH` or `path=`"
        hint = f"{tried}; {advice}" if places or not hint else hint
        return compile_error("ImportError", f"there is no module {name}", module.span, hint)

    def _check(self, source: Source, imported_as: str | None) -> Checked:
        self._sources.append(source)
        module = self._parse(source)
        name = imported_as or (module.name.text if module.name else "Main")
        prefix = self._new_prefix(name)
        self._importing.append(name)
        imports, outer = self._imports(module.imports, source)
        own, names, drafts, methods = self._top_level(module, name, prefix, outer, source)
        resolver, everything = self._resolver(names), drafts | methods
        self._infer_all(resolver.block([*everything.values()], [*everything]).groups)
        if methods and not source.is_library:
            self.groups.update(
                recursive_methods([v.name for v in everything], self.groups, self.table)
            )
        self._warnings += resolver.warnings
        self._importing.pop()
        exported = own
        if module.exports is not None:
            exported = self._exports(module.exports, names.scope, imports.by_alias | {name: own})
        bindings = [
            self._binding(variable.name, draft.start)
            for variable, draft in drafts.items()
            if not is_hidden(variable.written)
        ]
        return Checked(name, names.scope, exported, tuple(bindings))

    def _top_level(
        self, module: s.Module, name: str, prefix: str, outer: Scope, source: Source
    ) -> TopLevel:
        declared = ClassDeclarations(
            module, prefix, self.table, source.is_library, self._context.classes
        )
        own, written = self._declare(module, name, prefix, outer, declared)
        drafts = _by_variable({f"{prefix}.{draft.name.text}": draft for draft in written})
        definitions = {v.written: Global(v.name, draft.fixity) for v, draft in drafts.items()}
        own.values |= {text: value for text, value in definitions.items() if not is_hidden(text)}
        visible = _layers(outer, Scope(dict(definitions)), own, own.qualified(name))
        for draft in written:
            if draft.name.text == "main" and "print" not in visible.values:
                strip_print(draft)
        names = self._names(visible)
        methods = declared.methods(names) | declared.instances(names)
        declared.check(visible)
        return TopLevel(own, names, drafts, _by_variable(methods))

    def _declare(
        self, module: s.Module, name: str, prefix: str, outer: Scope, declared: ClassDeclarations
    ) -> tuple[Scope, list[Draft]]:
        """The names of the module's classes and types, and its other definitions."""
        check_distinct([d.name for d in (*module.types, *module.classes)])
        blocks = [module.declarations, *(c.declarations for c in module.classes)]
        written = [d for block in blocks for d in block if isinstance(d, s.FixityDeclaration)]
        fixities = {operator.text: d.fixity for d in written for operator in d.names}
        own = declared.name_classes(outer, fixities)
        scope = _layers(outer, own) if module.classes else outer
        own.include(
            declare_types(module.types, prefix, scope, fixities, partial(declared.derived, scope))
        )
        fields_in = self._names(_layers(outer, own, own.qualified(name))).fields_in
        drafts = gather(module.declarations, fields_in, own.values)
        members = [x for d in module.types if isinstance(d, s.Data) for x in members_of(d)]
        members += [x for c in module.classes for x in methods_of(c) if x.text in own.values]
        check_distinct(
            members + [d.name for d in drafts], "a field's or a method's name is a function"
        )
        return own, drafts

    def _imports(self, written: Sequence[s.Import], source: Source) -> tuple[Imports, Scope]:
        imports, aliases = Imports(self._context.importable.values()), Scope()
        for import_ in written:
            if import_.module.text in PRELUDE_ALIASES and not source.is_library:
                prelude = _layers(BUILT_IN, self._context.library["Prelude"])
                aliases.include(prelude.qualified(import_.alias))
                aliases.include(overrides(import_, self._context.library))
                imports.by_alias.setdefault(import_.alias, Scope())
            else:
                imports.add(import_, self.load(import_.module))
        return imports, _layers(self._context.scope, aliases, imports.scope)

    def _new_prefix(self, name: str) -> str:
        prefix, count = name, 0
        while prefix in self._prefixes:
            count += 1
            prefix = f"{name}'{count}"
        self._prefixes.add(prefix)
        return prefix

    def _parse(self, source: Source) -> s.Module:
        return parse_module(source)

    def _exports(
        self, entities: Sequence[s.Entity], visible: Scope, modules: Mapping[str, Scope]
    ) -> Scope:
        return exports(entities, visible, modules)

    def _resolver(self, names: Names) -> Resolver:
        return Resolver(names)

    def _infer_all(self, groups: Sequence[Sequence[r.Definition]]) -> None:
        for group in groups:
            self._infer(group)

    def _names(self, scope: Scope) -> Names:
        return Names(scope, self.table, self._context.importable)

    def _infer(self, definitions: Sequence[r.Definition]) -> hir.Group:
        known = self.groups, self.table, self._context
        group = check_group(definitions, self._binding, *known, self._warnings)
        self.groups.update({binding.name: group for binding in group.bindings})
        return group

    def _binding(self, name: str, span: Span) -> hir.Binding:
        if name not in self.groups:
            # A range or a `:` in the library needs a module that it may not have imported.
            self.load(s.Name(span, split_qualifier(name)[0]))
        return next(binding for binding in self.groups[name].bindings if binding.name == name)


def extensible(groups: Mapping[str, hir.Group]) -> MutableMapping[str, hir.Group]:
    """A copy to add to. The library's groups stay in a layer below, which is never read whole."""
    if isinstance(groups, ChainMap):
        return groups.copy()
    return ChainMap({}, cast(MutableMapping[str, hir.Group], groups))


def _by_variable(drafts: Mapping[str, Draft]) -> dict[r.Variable, Draft]:
    return {r.Variable(key, d.name.text, True, span=d.name.span): d for key, d in drafts.items()}


def _layers(*scopes: Scope) -> Scope:
    """One scope in which each of `scopes` shadows those before it."""
    merged = Scope()
    for scope in scopes:
        merged.include(scope)
    return merged


def user_context(
    library: Mapping[str, Scope], groups: Mapping[str, hir.Group], table: Table
) -> Context:
    """Where every user's program starts: with the Prelude in scope."""
    prelude = library["Prelude"]
    scope = _layers(BUILT_IN, prelude, prelude.qualified("Prelude"))
    return Context(scope, table, library, groups, {}, frozenset(library))
