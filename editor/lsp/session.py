"""The open documents: their names and positions in the protocol's terms, and their diagnostics.

Fast diagnostics are published as soon as the changes that have arrived are read. The slow checks
start after a pause in the typing, and theirs are published again with the fast ones.
"""

import asyncio
import gc
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ...lang.diagnostics import Diagnostic
from ...lang.source import Span
from ..hints import diagnostics
from ..positions import Position, Positions
from ..project import Analysis, Project, file_of, real
from ..slow import Findings
from .background import Background

_BURST_SECONDS = 0.005
_PAUSE_SECONDS = 0.3
_positions = lru_cache(maxsize=64)(Positions)


@dataclass
class Document:
    uri: str
    version: int
    published: Analysis | None = None
    findings: Findings | None = None  # for `published`
    slow: asyncio.Task[None] | None = None


def path_of(uri: str) -> Path:
    """A text that has never been saved counts as a file in the working folder."""
    return real((uri.startswith("file:") and to_fs_path(uri)) or quote(uri, safe=""))


class Session:
    def __init__(self, server: LanguageServer, path: Sequence[Path]) -> None:
        self.server, self.project, self.background = server, Project(path=path), Background()
        self.documents: dict[Path, Document] = {}  # the one that changed last is last
        self.has_shut_down = False
        self._timer: asyncio.TimerHandle | None = None

    # Names and positions

    def positions(self, file: Path) -> Positions:
        encoding = self.server.workspace.position_encoding or "utf-16"
        return _positions(self.project.text(file), lsp.PositionEncodingKind(encoding).value)

    def uri(self, file: Path) -> str:
        return self.documents[file].uri if file in self.documents else file.as_uri()

    def cursor(self, uri: str, position: lsp.Position) -> tuple[Analysis, int]:
        file = path_of(uri)
        offset = self.positions(file).offset(Position(position.line, position.character))
        return self.project.analysis(file), offset

    def range(self, span: Span, positions: Positions | None = None) -> lsp.Range:
        positions = positions or self.positions(file_of(span.source))
        start, end = (lsp.Position(*positions.position(x)) for x in (span.start, span.end))
        return lsp.Range(start, end)

    def location(self, span: Span) -> lsp.Location:
        return lsp.Location(self.uri(file_of(span.source)), self.range(span))

    def findings(self, analysis: Analysis) -> Findings | None:
        document = self.documents.get(file_of(analysis.source))
        return document.findings if document and document.published is analysis else None

    @property
    def can_refresh_hints(self) -> bool:
        workspace = self.server.client_capabilities.workspace
        return bool(workspace and workspace.inlay_hint and workspace.inlay_hint.refresh_support)

    # Changes

    def change(self, uri: str, version: int, text: str) -> None:
        file = path_of(uri)
        if old := self.documents.pop(file, None):
            _cancel(old)
        self.documents[file], self.project.buffers[file] = Document(uri, version), text
        self.publish_soon()

    def close(self, uri: str) -> None:
        if old := self.documents.pop(path_of(uri), None):
            _cancel(old)
        self.project.close(path_of(uri))
        self.server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        self.publish_soon()

    def shut_down(self) -> None:
        while self.documents:
            _cancel(self.documents.popitem()[1])
        self.background.stop()
        self.has_shut_down = True

    def publish_soon(self) -> None:
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_BURST_SECONDS, self._publish_next)

    def _publish_next(self) -> None:
        """One document at a time, so that a new change need not wait for all that import it."""
        self._timer = None
        if any(map(self.publish, reversed(self.documents))):
            gc.collect()  # now, or the trees of a dozen edits would go while the user waits
            self.publish_soon()

    def publish(self, file: Path) -> bool:
        """False if the document's diagnostics are current."""
        document, analysis = self.documents[file], self.project.analysis(file)
        if document.published is analysis:
            return False
        _cancel(document)
        document.published, document.findings = analysis, None
        self._send(document, analysis)
        if not analysis.source.is_library:
            document.slow = asyncio.create_task(self._check_slowly(document, analysis))
        return True

    async def _check_slowly(self, document: Document, analysis: Analysis) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        async with aclosing(self.background.findings(analysis.survey.program.sources)) as answers:
            async for found in answers:
                is_first, document.findings = not document.findings, found
                if is_first and found.diagnostics:
                    self._send(document, analysis)
        if self.can_refresh_hints:
            self.server.workspace_inlay_hint_refresh(None)

    def _send(self, document: Document, analysis: Analysis) -> None:
        found = [*map(self._diagnostic, diagnostics(analysis, document.findings))]
        self.server.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(document.uri, found, document.version)
        )

    def _diagnostic(self, diagnostic: Diagnostic) -> lsp.Diagnostic:
        assert diagnostic.span
        is_error = diagnostic.severity == "error"
        related = [
            lsp.DiagnosticRelatedInformation(self.location(span), note)
            for span, note in diagnostic.related
        ]
        return lsp.Diagnostic(
            self.range(diagnostic.span),
            diagnostic.message + (f"\nhint: {diagnostic.hint}" if diagnostic.hint else ""),
            severity=lsp.DiagnosticSeverity.Error if is_error else lsp.DiagnosticSeverity.Warning,
            code=diagnostic.code,
            source="arr",
            tags=[lsp.DiagnosticTag.Unnecessary] if diagnostic.code == "UnusedName" else None,
            related_information=related or None,
        )


def _cancel(document: Document) -> None:
    if document.slow:
        document.slow.cancel()
