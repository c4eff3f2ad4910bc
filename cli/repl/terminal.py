"""Line editing, on prompt_toolkit: history, colours, completion, and what Enter does."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style
from pygments.lexers.haskell import HaskellLexer

from ...frontend.parse.lexer import RESERVED
from ...lang.cache import users_folder
from ..data.sources import SUFFIXES
from . import entries, info
from .commands import COMMANDS, Session, find_command

_Note: TypeAlias = str | Callable[[], str]  # shown beside a completion

_PROMPT, _CONTINUATION, _INDENT = "arr> ", "arr| ", "  "
_NAME = re.compile(r"(?:[A-Z][\w']*\.)*[\w']*$")
_FILE_OPERAND = re.compile(r"\s*:(?:l\w*|w\w*|read\s+\S+)\s+(\S*)")
_FILES = PathCompleter(
    expanduser=True,
    file_filter=lambda path: path.endswith((".arr", *SUFFIXES)) or os.path.isdir(path),
)
# The terminal's own colours, which suit its background, be it dark or light.
_STYLE = Style.from_dict(
    {
        "prompt": "ansigreen bold",
        "pygments.keyword": "ansimagenta",
        "pygments.keyword.type": "ansiyellow",
        "pygments.literal": "ansicyan",
        "pygments.operator.word": "ansimagenta",
        "pygments.comment": "ansibrightblack",
    }
)


class Terminal:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._indented: Document | None = None  # as it was when the last line was added
        self._prompt: PromptSession[str] = PromptSession(
            _PROMPT,
            multiline=True,
            prompt_continuation=[("class:prompt", _CONTINUATION)],
            history=_history(),
            lexer=PygmentsLexer(HaskellLexer),
            style=_STYLE,
            include_default_pygments_style=False,
            completer=_Names(session),
            complete_while_typing=False,
            key_bindings=self._keys(),
        )

    def entries(self) -> Iterator[str]:
        """Until Ctrl-D. Ctrl-C drops what has been typed."""
        with suppress(EOFError):
            while True:
                with suppress(KeyboardInterrupt):
                    yield from entries.split_block(self._prompt.prompt(), self._session)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @Condition
        def is_typing() -> bool:
            return self._prompt.app.current_buffer is self._prompt.default_buffer

        @Condition
        def is_in_margin() -> bool:
            document = self._prompt.default_buffer.document
            return document.line_count > 1 and not document.current_line_before_cursor.strip()

        @Condition
        def is_just_indented() -> bool:
            return self._indented == self._prompt.default_buffer.document

        @keys.add("enter", filter=is_typing)
        def enter(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if buffer.complete_state and buffer.complete_state.current_completion:
                buffer.complete_state = None
            elif self._is_ready(buffer.document):
                buffer.text = buffer.text.rstrip()
                buffer.validate_and_handle()
            else:
                buffer.cursor_position += buffer.document.get_end_of_line_position()
                add_line(event)

        @keys.add("escape", "enter", filter=is_typing)
        def add_line(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            text = buffer.document.text_before_cursor
            # A line at the margin would start a new declaration, in the middle of this one.
            is_open = not entries.is_command(text) and entries.is_cut_short(text, self._session)
            margin = buffer.document.leading_whitespace_in_current_line or _INDENT
            buffer.insert_text("\n" + margin * is_open)
            self._indented = buffer.document

        @keys.add(" ", filter=is_typing & is_just_indented)
        def indent_by_hand(event: KeyPressEvent) -> None:
            """The user's own indentation replaces ours, so text that an editor sends lines up."""
            buffer, self._indented = event.current_buffer, None
            buffer.delete_before_cursor(buffer.document.cursor_position_col)
            buffer.insert_text(" ")

        @keys.add("tab", filter=is_typing & is_in_margin)
        def indent(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text(_INDENT)

        return keys

    def _is_ready(self, document: Document) -> bool:
        text, last, scope = document.text, document.lines[-1], self._session
        if document.line_count == 1 or text.lstrip().startswith(entries.OPEN):
            return not entries.is_unfinished(text, scope)
        if not last.strip():
            return True
        if not document.on_last_line:
            return not entries.is_unfinished(text, scope)
        # Declarations stay open for more clauses and guards, until something is asked.
        asks = not last[0].isspace() and entries.is_question(last, scope)
        return entries.is_question(text, scope) or (asks and not entries.is_cut_short(last, scope))


def _history() -> History:
    if folder := users_folder(platformdirs.user_state_path):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / "history").open("a").close()
            return FileHistory(folder / "history")
    return InMemoryHistory()


class _Names(Completer):
    """Commands, files and modules where they belong, and elsewhere the names with their types."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        line, workspace = document.current_line_before_cursor, self._session.workspace
        if found := re.fullmatch(r"\s*:(\w*)", line):
            return _starting(found[1], {command.name: command.summary for command in COMMANDS})
        if found := _FILE_OPERAND.fullmatch(line):
            return _FILES.get_completions(Document(found[1]), event)
        word = _NAME.findall(line)[0]
        first = line.split(maxsplit=1)[0] if line.strip() else ""
        command = find_command(first[1:]) if first.startswith(":") else None
        if first == "import" or (command and command.name == "browse"):
            return _starting(word, dict.fromkeys(info.module_names(workspace), "module"))
        scope = workspace.context.scope
        offers: dict[str, _Note] = {
            **dict.fromkeys(filter(str.isalpha, RESERVED), "keyword"),
            **dict.fromkeys(scope.types, "type"),
            **{n: partial(info.type_of, workspace, value) for n, value in scope.values.items()},
        }
        is_qualified = "." in word
        shown = [n for n in sorted(offers) if n[0].isalpha() and ("." in n) == is_qualified]
        return _starting(word, {name: offers[name] for name in shown})


def _starting(word: str, offers: Mapping[str, _Note]) -> list[Completion]:
    return [
        Completion(name, -len(word), display_meta=note)
        for name, note in offers.items()
        if name.startswith(word)
    ]
