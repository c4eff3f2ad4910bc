"""A notebook's cells, each of which is a module that sees the names of those that ran before it.

When a cell gives a name a new meaning, the cells that took that name from another are checked
again, so they follow it, as Python's functions follow a global. A notebook never changes, and
depends only on its `history`. So a cell that fails loses nothing, and a pickle can make it again.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..lang.diagnostics import CompileError, Diagnostic
from ..lang.source import Source
from . import hir
from .import_path import Finder, Given
from .library import library_context
from .modules import Loader
from .parse.lexer import split_qualifier, tokenize
from .parse.parser import parse_module
from .redefinition import declared_names, refuse_self_reference
from .resolve.definitions import is_hidden
from .resolve.scope import Constructor, Global, Scope, Selector, TypeDefinition

PLAIN = "<cell>"  # the name of a cell's source, unless the user has named its module
_LEFT_BEHIND = "this cell no longer fits the others, and keeps its old meaning until it does"


class Key(NamedTuple):
    space: str  # "value", "type" or "instance"
    name: Any


class Claim(NamedTuple):
    """The highest claim to a name holds it."""

    is_defined: bool  # and not imported
    is_plain: bool
    number: int  # of the cell


@dataclass(frozen=True)
class Cell:
    number: int
    source: Source
    visible: frozenset[Key]  # what other cells offered when it was run
    program: hir.Program
    uses: frozenset[Key]


@dataclass(frozen=True)
class Notebook:
    context: hir.Context = field(default_factory=library_context)
    history: tuple[Source, ...] = ()  # each cell that was run, and then the files that it read
    cells: tuple[Cell, ...] = ()  # those that still matter, each after those that it uses
    claims: Mapping[Key, Claim] = field(default_factory=dict)
    files: Mapping[str, Source] = field(default_factory=dict)  # by module
    warnings: tuple[Diagnostic, ...] = ()  # of the last run

    @staticmethod
    def replay(history: Sequence[Source]) -> "Notebook":
        notebook, files = Notebook(), dict[str, Source]()
        starts = [k for k, source in enumerate(history) if not source.module]
        for start, stop in zip(starts, [*starts[1:], len(history)], strict=True):
            files |= {source.module: source for source in history[start + 1 : stop]}
            notebook = notebook.run(history[start], Given(files))
        return notebook

    def program(self, source: Source) -> hir.Program:
        """That of the cell with this text, with the instances that there are now."""
        cell = max((c for c in self.cells if c.source == source), key=lambda c: c.number)
        return self._completed(cell.program, source)

    def whole(self) -> hir.Program:
        """One without definitions, whose scope has those of all cells."""
        nothing = Source("<notebook>", "")
        return self._completed(Loader(self.context, Given()).program(nothing), nothing)

    def _completed(self, program: hir.Program, source: Source) -> hir.Program:
        groups, table = self.context.groups, self.context.classes
        return replace(program, groups=groups, classes=table, sources=(source, *self.history))

    def run(self, source: Source, finder: Finder) -> "Notebook":
        """With one more cell. If it imports a file, all that have been edited are read again."""
        reader, number = _Reader(finder, self.files), len(self.history)
        is_edited = any(map(reader.find, _imported(source))) and reader.has_edits()
        start = replace(self, context=replace(self.context, modules={})) if is_edited else self
        first, changed = start._with(number, source, frozenset(self.claims), reader)
        *others, latest = first._pruned().cells
        refuse_self_reference(latest.program, self.context)
        after, warnings, followed = first, list(latest.program.warnings), set[Key]()
        for cell in (*others, latest):
            if cell is latest:
                is_stale = bool(cell.uses & followed) and first._may_follow(changed, followed)
            else:
                is_stale = bool(cell.uses & (changed | followed))
                is_stale |= is_edited and any(x in self.files for x in _imported(cell.source))
            try:
                if is_stale:
                    after, more = after._with(cell.number, cell.source, cell.visible, reader)
                    followed |= more
            except CompileError as error:
                warnings.append(replace(error.diagnostic, severity="warning", hint=_LEFT_BEHIND))
        read = [file for name, file in reader.found.items() if self.files.get(name) != file]
        return replace(
            after._pruned(),
            history=(*self.history, source, *read),
            files={**self.files, **reader.found},
            warnings=tuple(warnings),
        )

    def _with(
        self, number: int, source: Source, visible: frozenset[Key], finder: Finder
    ) -> tuple["Notebook", set[Key]]:
        """With this cell checked against the present meanings; and the names that it changed."""
        now = _meanings(self.context)
        before = replace(
            self.context, scope=_scope({k: now[k] for k in visible if k in self.claims})
        )
        program = Loader(before, finder).program(source)
        assert program.context
        old, (values, types) = _meanings(before), declared_names(parse_module(source), program)
        defined = {*(Key("value", name) for name in values), *(Key("type", name) for name in types)}
        made = {key: x for key, x in _meanings(program.context).items() if old.get(key) is not x}
        claims, changed = dict(self.claims), set[Key]()
        for key, meaning in made.items():
            claim = Claim(key in defined, source.name == PLAIN or key.space == "instance", number)
            if claim >= claims.get(key, claim):
                claims[key], now[key] = claim, meaning
                changed.add(key)
        for key in _orphans(self.context.scope, changed).intersection(claims):
            del claims[key]
            changed.add(key)
        table = program.classes.copy()
        table.instances |= {key.name: x for key, x in now.items() if key.space == "instance"}
        scope = _scope({key: now[key] for key in claims})
        context = replace(program.context, scope=scope, classes=table)
        uses = visible.intersection(_mentioned(program, source, before)).difference(made)
        cell = Cell(number, source, visible, program, uses)
        cells = (*(c for c in self.cells if c.number != number), cell)
        return replace(self, context=context, cells=cells, claims=claims), changed

    def _may_follow(self, changed: set[Key], followed: set[Key]) -> bool:
        """Whether the latest cell can take up the cells that have followed it.

        It cannot if that would make its types anew, or go round in a circle: `k = f 1`, where `f`
        uses `k`, is what `f` gave before.
        """

        def global_names(keys: Iterable[Key]) -> list[str]:
            return [x.name for key in keys if isinstance(x := meanings.get(key), Global)]

        meanings = _meanings(self.context)
        reached = global_names(key for cell in self.cells for key in cell.uses & changed)
        for name in reached:
            if not (group := self.context.groups[name]).bindings[0].span.source.is_library:
                reached += {use.name for use in hir.globals_in(group)}.difference(reached)
        has_types = any(key.space == "type" and self.claims[key].is_defined for key in changed)
        return not has_types and set(reached).isdisjoint(global_names(followed))

    def _pruned(self) -> "Notebook":
        """Without the cells whose every name has gone to another."""
        in_order = sorted(self.cells, key=lambda cell: cell.number)
        holders = {claim.number for claim in self.claims.values()}
        holders |= {*{cell.source.name: cell.number for cell in in_order}.values()}
        return replace(self, cells=tuple(cell for cell in self.cells if cell.number in holders))


class _Reader:
    """Notes what it finds. A file that has gone is as it was."""

    def __init__(self, finder: Finder, known: Mapping[str, Source]) -> None:
        self._finder, self._known = finder, known
        self.found: dict[str, Source] = {}

    def find(self, module: str) -> Source | None:
        source = self.found.get(module) or self._finder.find(module) or self._known.get(module)
        if source:
            self.found[module] = source
        return source

    def places(self, module: str) -> Sequence[Path]:
        return self._finder.places(module)

    def has_edits(self) -> bool:
        return [*map(self.find, self._known)] != [*self._known.values()]


def _orphans(earlier: Scope, changed: set[Key]) -> set[Key]:
    """The constructors and the fields that a type had, and has lost by being declared again."""
    types = [earlier.types.get(key.name) for key in changed if key.space == "type"]
    replaced = [x.type for x in types if isinstance(x, TypeDefinition) and x.members]
    makers = {n: x.constructor if isinstance(x, Selector) else x for n, x in earlier.values.items()}
    lost = (name for name, x in makers.items() if isinstance(x, Constructor) and x.type in replaced)
    return {Key("value", name) for name in lost} - changed


def _imported(source: Source) -> list[str]:
    return [import_.module.text for import_ in parse_module(source).imports]


def _meanings(context: hir.Context) -> dict[Key, Any]:
    spaces: dict[str, Mapping[Any, object]] = {
        "value": context.scope.values,
        "type": context.scope.types,
        "instance": context.classes.instances,
    }
    return {Key(space, name): x for space, named in spaces.items() for name, x in named.items()}


def _scope(meanings: Mapping[Key, Any]) -> Scope:
    """The Prelude's, with these on top."""
    prelude = library_context().scope
    return Scope(
        prelude.values | {key.name: x for key, x in meanings.items() if key.space == "value"},
        prelude.types | {key.name: x for key, x in meanings.items() if key.space == "type"},
    )


def _mentioned(program: hir.Program, source: Source, before: hir.Context) -> Iterator[Key]:
    """The names in `before` that the cell may use. HIR has none of types and constructors."""
    methods = [name for _, names in program.classes.users for name in names]
    own = [*(b.name for b in program.own), *(name for name in methods if name not in before.groups)]
    for name in own:
        uses = {use.name for use in hir.globals_in(program.groups[name])}
        own += {x for x in uses if is_hidden(split_qualifier(x)[1])}.difference(own)
    used = {use.name for name in own for use in hir.globals_in(program.groups[name])}
    for text in {token.text for token in tokenize(source)}:
        yield Key("type", text)
        if not isinstance(value := before.scope.values.get(text), Global) or value.name in used:
            yield Key("value", text)
