"""Read, evaluate, print. Whatever goes wrong in one entry is reported, and the next is read."""

import io
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from ... import __version__
from ...driver.workspace import Workspace
from ..errors import describe
from . import entries
from .commands import Session, load


def repl(file: Path | None) -> bool:
    """Runs until the input ends. False if the input was piped and had an error."""
    session = Session()
    is_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if is_terminal:
        from .terminal import Terminal

        click.echo(f"Arr {__version__}. Type :help for help, and :quit to leave.")
        source = Terminal(session).entries()
    else:
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        source = entries.split(sys.stdin, session)
    has_failed = file is not None and not _attempt(partial(load, session, file))
    if is_terminal:
        threading.Thread(target=_warm_up).start()
    for entry in source:
        has_failed |= not _attempt(partial(session.enter, entry))
        if session.has_ended:
            break
    return is_terminal or not has_failed


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except BrokenPipeError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        click.echo(_coloured(describe(error)), err=True)
        return False
    return True


def _coloured(message: str) -> str:
    """With the error's code and the underline in red. Click drops colours that go to a file."""
    return re.sub(r"error\[\w+\]|\^+$", lambda m: click.style(m[0], "red"), message, flags=re.M)


def _warm_up() -> None:
    """Loads LLVM, the runtime and the library's common parts while the first line is typed."""
    with suppress(Exception):  # the user's own first line will meet it, and report it
        workspace = Workspace.empty()
        function = workspace.computation(workspace.check("sum (map (* 2) [1 .. 9])")).function
        function()
        function.ir("asm")  # the call may have come from the cache, which leaves LLVM cold
