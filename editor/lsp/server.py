"""`arr lsp`: one handler for each of the protocol's messages."""

import asyncio
import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import json_rpc

from ... import __version__
from ...frontend.library import library_context
from ...lang.stack import deep
from .. import outline, references
from ..completion import complete, is_after_qualifier
from ..hints import hints
from ..hover import hover
from ..occurrences import Kind
from ..positions import Position
from ..project import Project
from .session import Session, path_of

F = TypeVar("F", bound=Callable[..., Any])

_HANDLERS: list[tuple[str, object, Callable[..., Any]]] = []
_HINT_WAIT_SECONDS = 20
_KINDS = {
    Kind.Local: (lsp.SymbolKind.Variable, lsp.CompletionItemKind.Variable),
    Kind.Global: (lsp.SymbolKind.Function, lsp.CompletionItemKind.Function),
    Kind.Constructor: (lsp.SymbolKind.Constructor, lsp.CompletionItemKind.Constructor),
    Kind.Field: (lsp.SymbolKind.Field, lsp.CompletionItemKind.Field),
    Kind.Type: (lsp.SymbolKind.Struct, lsp.CompletionItemKind.Struct),
    Kind.Class: (lsp.SymbolKind.Interface, lsp.CompletionItemKind.Interface),
    Kind.Module: (lsp.SymbolKind.Module, lsp.CompletionItemKind.Module),
}


def serve(path: Sequence[Path]) -> bool:
    """On standard input and output. False if the editor left without asking it to shut down."""
    server = LanguageServer("arr", __version__, lsp.TextDocumentSyncKind.Full)
    session = Session(server, path)
    logging.getLogger(json_rpc.__name__).addFilter(_is_a_fault)
    for method, options, handler in _HANDLERS:
        server.feature(method, options)(partial(handler, session))
    try:
        server.start_io()
    finally:
        session.background.stop()
    return session.has_shut_down


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A refusal is an answer, and needs no traceback in the editor's log."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def _on(method: str, options: object = None) -> Callable[[F], F]:
    def register(handler: F) -> F:
        _HANDLERS.append((method, options, handler))
        return handler

    return register


@_on(lsp.INITIALIZE)
def _initialize(session: Session, params: lsp.InitializeParams) -> None:
    _folders_change(session, None)
    options, project = params.initialization_options, session.project
    given = options.get("path") if isinstance(options, dict) else None
    base = project.roots[0] if project.roots else Path()
    listed = [given] if isinstance(given, str) else given or ()
    project.path = [
        *(x.absolute() for x in project.path),
        *(base / Path(x).expanduser() for x in listed),
    ]


@_on(lsp.INITIALIZED)
def _warm_up(session: Session, _: lsp.InitializedParams) -> None:
    deep(library_context)
    gc.freeze()  # or the collector would scan the library while the user waits


@_on(lsp.SHUTDOWN)
def _shut_down(session: Session, _: None) -> None:
    session.shut_down()


@_on(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
def _folders_change(session: Session, _: lsp.DidChangeWorkspaceFoldersParams | None) -> None:
    workspace = session.server.workspace
    uris = [*workspace.folders] or filter(None, [workspace.root_uri])
    session.project = Project([*map(path_of, uris)], session.project.path, session.project.buffers)
    session.publish_soon()


@_on(lsp.TEXT_DOCUMENT_DID_OPEN)
def _open(session: Session, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    session.change(document.uri, document.version, document.text)


@_on(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _change(session: Session, params: lsp.DidChangeTextDocumentParams) -> None:
    uri, version = params.text_document.uri, params.text_document.version
    for change in params.content_changes:
        session.change(uri, version, change.text)


@_on(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _close(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    session.close(params.text_document.uri)


@_on(lsp.TEXT_DOCUMENT_DID_SAVE)
@_on(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_change(session: Session, _: object) -> None:
    session.publish_soon()


def _markup(
    formats: Sequence[lsp.MarkupKind] | None, markdown: str, plain: str
) -> lsp.MarkupContent:
    if formats is None or lsp.MarkupKind.Markdown in formats:
        return lsp.MarkupContent(lsp.MarkupKind.Markdown, markdown)
    return lsp.MarkupContent(lsp.MarkupKind.PlainText, plain)


@_on(lsp.TEXT_DOCUMENT_HOVER)
def _hover(session: Session, params: lsp.HoverParams) -> lsp.Hover | None:
    analysis, offset = session.cursor(params.text_document.uri, params.position)
    if not (found := hover(analysis, offset, session.findings(analysis))):
        return None
    client = session.server.client_capabilities.text_document
    formats = client.hover.content_format if client and client.hover else None
    return lsp.Hover(_markup(formats, found.markdown(), found.plain()), session.range(found.span))


@_on(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(session: Session, params: lsp.DefinitionParams) -> lsp.Location | None:
    analysis, offset = session.cursor(params.text_document.uri, params.position)
    found = analysis.occurrence_at(offset)
    return session.location(found.target) if found and found.target else None


@_on(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(session: Session, params: lsp.ReferenceParams) -> list[lsp.Location]:
    cursor = session.cursor(params.text_document.uri, params.position)
    found = references.references(session.project, *cursor)
    wanted = (x for x in found if params.context.include_declaration or x.span != x.target)
    return [session.location(x.span) for x in wanted]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except references.Refusal as refusal:
        raise JsonRpcException(str(refusal), lsp.LSPErrorCodes.RequestFailed.value) from None


@_on(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(session: Session, params: lsp.PrepareRenameParams) -> lsp.Range:
    with _refusals():
        cursor = session.cursor(params.text_document.uri, params.position)
        return session.range(references.renamable(*cursor).span)


@_on(lsp.TEXT_DOCUMENT_RENAME)
def _rename(session: Session, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    with _refusals():
        cursor = session.cursor(params.text_document.uri, params.position)
        edits = references.rename(session.project, *cursor, params.new_name)
    changes = {
        session.uri(file): [lsp.TextEdit(session.range(span), text) for span, text in own]
        for file, own in edits.items()
    }
    return lsp.WorkspaceEdit(changes={**changes})


@_on(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["."]))
def _completion(session: Session, params: lsp.CompletionParams) -> lsp.CompletionList:
    cursor = session.cursor(params.text_document.uri, params.position)
    replaces, choices = complete(session.project, *cursor)
    if params.context and params.context.trigger_character and not is_after_qualifier(*cursor):
        choices = []  # the dot of a composition or of a number
    place = session.range(replaces)
    items = [
        lsp.CompletionItem(
            name,
            kind=_KINDS[kind][1] if kind else lsp.CompletionItemKind.Keyword,
            detail=type_,
            documentation=comment or None,
            sort_text=f"{position:05}",
            text_edit=lsp.TextEdit(place, name),
        )
        for position, (name, kind, type_, comment) in enumerate(choices)
    ]
    return lsp.CompletionList(is_incomplete=True, items=items)


@_on(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(session: Session, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    file = path_of(params.text_document.uri)
    place = partial(session.range, positions=session.positions(file))

    def converted(symbol: outline.Symbol) -> lsp.DocumentSymbol:
        kind, children = _KINDS[symbol.kind][0], [*map(converted, symbol.children)]
        return lsp.DocumentSymbol(
            symbol.name,
            kind,
            place(symbol.extent),
            place(symbol.span),
            symbol.type,
            children=children,
        )

    return [*map(converted, outline.symbols(session.project.analysis(file)))]


@_on(
    lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL,
    lsp.SemanticTokensLegend([*outline.ROLES], [*outline.MODIFIERS]),
)
def _tokens(session: Session, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    file = path_of(params.text_document.uri)
    positions, data, last = session.positions(file), list[int](), Position(0, 0)
    for span, role, modifiers in outline.words(session.project.analysis(file)):
        start, end = positions.position(span.start), positions.position(span.end)
        step = start.character - last.character * (start.line == last.line)
        bits = sum(1 << outline.MODIFIERS.index(modifier) for modifier in modifiers)
        length = end.character - start.character
        data += start.line - last.line, step, length, outline.ROLES.index(role), bits
        last = start
    return lsp.SemanticTokens(data)


@_on(lsp.TEXT_DOCUMENT_INLAY_HINT)
async def _inlay_hints(session: Session, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    """An editor that cannot be told to ask again gets its answer after the slow checks."""
    file = path_of(params.text_document.uri)
    if file in session.documents and not session.can_refresh_hints:
        session.publish(file)
        if slow := session.documents[file].slow:
            await asyncio.wait([slow], timeout=_HINT_WAIT_SECONDS)
    analysis, positions = session.project.analysis(file), session.positions(file)
    placed = (
        (lsp.Position(*positions.position(hint.offset)), hint)
        for hint in hints(analysis, session.findings(analysis))
    )
    return [
        lsp.InlayHint(
            position,
            hint.label,
            kind=lsp.InlayHintKind.Type if hint.is_type else None,
            padding_left=True,
        )
        for position, hint in placed
        if params.range.start <= position <= params.range.end
    ]
