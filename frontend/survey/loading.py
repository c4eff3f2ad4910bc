"""Checking modules to their ends: the first error of each declaration, and none that follows on.

A definition that has an error keeps its signature. Without one it stands at any type, and so does
each unsigned definition that uses it, whose own type would be a guess.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from ...lang.diagnostics import CompileError, Diagnostic
from ...lang.source import Source, Span
from .. import hir
from ..import_path import Finder
from ..infer.errors import Undetermined
from ..modules import Checked, Loader, TopLevel
from ..parse import syntax as s
from ..parse.lexer import split_qualifier
from ..resolve import resolved as r
from ..resolve.expressions import Resolver
from ..resolve.imports import PRELUDE_ALIASES, Imports, exports, overrides
from ..resolve.names import Names
from ..resolve.scope import Scope
from .declaring import EVERYTHING, Items
from .memory import Memory, Recall
from .notes import Doubts, Sheet
from .parsing import parse_leniently
from .resolving import UNKNOWN, NotingNames, RecoveringResolver, given_up


class Surveyor(Loader):
    def __init__(self, context: hir.Context, finder: Finder, memory: Memory) -> None:
        super().__init__(context, finder)
        self._memory = memory
        self.doubts = Doubts(untyped={UNKNOWN}, unsound={UNKNOWN})
        self.sheets: list[Sheet] = []
        self._open: list[tuple[Sheet, Items]] = []  # the innermost import last
        nowhere = Span(Source("", ""), 0, 0)
        variable = r.Variable(UNKNOWN, "%unknown", is_global=True)
        self._infer([r.Definition(nowhere, variable, None, given_up(nowhere))])

    @property
    def _sheet(self) -> Sheet:
        return self._open[-1][0]

    def _check(self, source: Source, imported_as: str | None) -> Checked:
        sheet = Sheet(source, parse_leniently(source))
        self.sheets.append(sheet)
        self._open.append((sheet, Items(sheet, self.doubts)))
        checked = super()._check(source, imported_as)
        self._open.pop()
        sheet.visible, sheet.exported = checked.visible, checked.exported
        return checked

    def _parse(self, source: Source) -> s.Module:
        return self._open[-1][1].module()

    def _imports(self, written: Sequence[s.Import], source: Source) -> tuple[Imports, Scope]:
        return super()._imports([*filter(None, map(self._import, written))], source)

    def _import(self, import_: s.Import) -> s.Import | None:
        """As much of it as works."""
        is_found = import_.module.text in PRELUDE_ALIASES and not self._sheet.source.is_library
        try:
            if is_found:
                overrides(import_, self._context.library)
            else:
                self._sheet.imports[import_] = self.load(import_.module)
                is_found = True
                if import_.entities is not None:
                    Imports(()).add(import_, self._sheet.imports[import_])
            return import_
        except CompileError as error:
            span = error.diagnostic.span or import_.module.span
            self.doubts.report(replace(error.diagnostic, span=span))
        self._sheet.is_resolved = False
        listed = () if import_.is_hiding else import_.entities or ()
        self.doubts.names |= {x.text for e in listed for x in (e.name, *(e.members or ()))}
        if is_found:
            return replace(import_, entities=None, is_hiding=False)
        if import_.entities is None or import_.is_hiding or any(e.members is None for e in listed):
            self.doubts.qualifiers |= {import_.alias, import_.alias * import_.is_qualified}
        return None

    def _top_level(
        self, module: s.Module, name: str, prefix: str, outer: Scope, source: Source
    ) -> TopLevel:
        (sheet, items), table = self._open[-1], self.table
        sheet.name, sheet.prefix = name, prefix
        while True:
            self.table = table.copy()
            items.hide_in(outer)
            try:
                top = super()._top_level(items.module(), name, prefix, outer, source)
            except CompileError as error:
                items.drop(error)
            else:
                sheet.own = top.own
                return top

    def _names(self, scope: Scope) -> Names:
        return NotingNames(scope, self.table, self._context.importable, self._sheet, self.doubts)

    def _resolver(self, names: Names) -> Resolver:
        assert isinstance(names, NotingNames)
        return RecoveringResolver(names)

    def _infer_all(self, groups: Sequence[Sequence[r.Definition]]) -> None:
        uses = defaultdict[r.Variable, list[str]](list)
        for use in self._sheet.uses:
            uses[use.inside[0]].append(use.variable.name if use.variable.is_global else "")
        unfinished = [sheet for sheet, _ in self._open]
        finished = [x for x in self.sheets if all(x is not sheet for sheet in unfinished)]
        recall = Recall(self._memory, *self._open[-1], finished)
        for group in groups:
            self._infer_leniently(group, uses, recall)

    def _type_of(self, name: str) -> Hashable:
        """All that inference reads of a global. The library's never change."""
        if not name or split_qualifier(name)[0] in self._context.library:
            return None
        binding = next(x for x in self.groups[name].bindings if x.name == name)
        return binding.variables, binding.constraints, binding.type, binding.signature

    def _infer_leniently(
        self, group: Sequence[r.Definition], uses: Mapping[r.Variable, list[str]], recall: Recall
    ) -> None:
        sheet, doubts = self._sheet, self.doubts
        used = {name for definition in group for name in uses[definition.variable]}
        is_guess = not used.isdisjoint(doubts.untyped)
        try:
            if sheet.failed.isdisjoint(definition.variable for definition in group):
                checked = recall.group(group, uses, self._type_of, self._infer)
                self.groups.update({binding.name: checked for binding in checked.bindings})
            else:
                self._infer(group)
        except CompileError as error:
            span = error.diagnostic.span or group[0].span
            before = [d for d in group if d.span.start <= span.start] or group[:1]
            if before[-1].variable not in sheet.failed and not self._follows_on(error, is_guess):
                doubts.report(error.diagnostic)
            sheet.failed.update(definition.variable for definition in group)
        has_failed = any(definition.variable in sheet.failed for definition in group)
        if has_failed or not used.isdisjoint(doubts.unsound):
            doubts.unsound |= {EVERYTHING if d.is_method else d.variable.name for d in group}
        for definition in group if has_failed or is_guess else ():
            self._stand_in(definition)

    def _follows_on(self, error: CompileError, is_guess: bool) -> bool:
        if error.code == "LimitExceeded":
            return any(other.code == error.code for other in self.doubts.errors.values())
        return is_guess and isinstance(error, Undetermined)

    def _stand_in(self, definition: r.Definition) -> None:
        empty = replace(definition, body=given_up(definition.span), uses=(), is_printed=False)
        try:
            self._infer([empty])
        except CompileError:
            self._infer([empty := replace(empty, signature=None)])
        if not empty.signature:
            self.doubts.untyped.add(definition.variable.name)
        self.doubts.unsound.add(definition.variable.name)

    def _exports(
        self, entities: Sequence[s.Entity], visible: Scope, modules: Mapping[str, Scope]
    ) -> Scope:
        def is_there(entity: s.Entity) -> bool:
            try:
                exports([entity], visible, modules)
            except CompileError as error:
                self._lose_export(entity, error.diagnostic)
                return False
            return True

        return exports([*filter(is_there, entities)], visible, modules)

    def _lose_export(self, entity: s.Entity, error: Diagnostic) -> None:
        if entity.kind == "module" and entity.name.text in self.doubts.qualifiers:
            return
        self.doubts.report(error)
        self._sheet.is_resolved = False
        self.doubts.names |= {name.text for name in (entity.name, *(entity.members or ()))}
