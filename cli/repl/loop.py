"""Read, evaluate, print. Whatever goes wrong in one entry is reported, and the next is read."""

import io
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import click

from ... import __version__
from ...driver.workspace import Workspace
from ..errors import describe
from . import entries
from .commands import Session, load


def repl(file: Path | None, path: tuple[Path, ...] = ()) -> bool:
    """Runs until the input ends. False if the input was piped and had an error."""
    session = Session(path)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        return _run(session, file, entries.split(sys.stdin, session))

    from .terminal import Terminal

    terminal = Terminal(session)
    click.echo(f"Arr {__version__}. Type :help for help, and :quit to leave.")
    threading.Thread(target=_warm_up).start()
    # Between entries there is nothing to stop, and a second Ctrl-C must not end the session.
    with _on_interrupt(signal.SIG_IGN):
        _run(session, file, terminal.entries())
    return True


def _run(session: Session, file: Path | None, source: Iterable[str]) -> bool:
    is_clean = file is None or _attempt(partial(load, session, file))
    for entry in source:
        is_clean &= _attempt(partial(session.enter, entry))
        if session.has_ended:
            break
    return is_clean


def _attempt(step: Callable[[], None]) -> bool:
    try:
        with _on_interrupt(_stop):
            step()
    except BrokenPipeError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        over_echo = "\r" * (isinstance(error, KeyboardInterrupt) and sys.stderr.isatty())  # of ^C
        click.echo(over_echo + _coloured(describe(error)), err=True)
        return False
    return True


def _stop(*_: object) -> None:
    """Only once, so that another Ctrl-C cannot cut short the tidying up after the first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def _on_interrupt(handler: Callable[..., None] | signal.Handlers) -> Iterator[None]:
    previous = signal.getsignal(signal.SIGINT)
    try:
        signal.signal(signal.SIGINT, handler)
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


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
