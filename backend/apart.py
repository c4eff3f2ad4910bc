"""Keeps Ctrl-C out of LLVM, and LLVM out of Ctrl-C's way.

Python raises `KeyboardInterrupt` when C++ code returns, which is inside llvmlite. That can leave
its lock taken, or free a module after its context. So the main thread only waits: for a thread,
which an interrupt leaves to finish, or, when that would take long, for a process, which it ends.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from ..lang import locks
from ..lang.diagnostics import CompilerBug
from ..lang.threads import on_another_thread, with_room

P = ParamSpec("P")
T = TypeVar("T")

# It ends with its parent, which may be killed before it can end its child.
_CHILD = """
import os, pickle, sys, threading, time
def watch(parent):
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
parent, sys.path[:] = pickle.load(sys.stdin.buffer)
threading.Thread(target=watch, args=[parent], daemon=True).start()
function, arguments = pickle.load(sys.stdin.buffer)
sys.stdout.buffer.write(pickle.dumps(function(*arguments)))
"""


def off_the_main_thread(function: Callable[P, T]) -> Callable[P, T]:
    """And off any thread whose stack is too small for LLVM."""

    @wraps(function)
    def wait_for(*args: P.args, **kwargs: P.kwargs) -> T:
        if threading.current_thread() is threading.main_thread():
            return on_another_thread(partial(function, *args, **kwargs))
        return function(*args, **kwargs)

    return with_room(wait_for)


@with_room
def in_another_process(function: Callable[..., T], *arguments: object) -> T:
    """`function(*arguments)`. If no process gives that, it runs here, and raises what it must."""
    # In a program that embeds Python, `sys.executable` may be that program.
    if getattr(sys, "frozen", False) or not Path(sys.executable or "").name.startswith("python"):
        return function(*arguments)
    with locks.IMPORTS:  # which would add 1% to every start
        from signal import strsignal
        from subprocess import PIPE, Popen
    request = pickle.dumps((os.getpid(), sys.path)) + pickle.dumps((function, arguments))
    command = [sys.executable, "-P", "-c", _CHILD]
    try:
        with locks.LLVM:  # a fork meanwhile would keep the far ends of the pipes open
            # Out of the terminal's reach: what Ctrl-C means is for this process to decide.
            child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, process_group=0)
    except OSError:
        return function(*arguments)
    with child:
        try:
            answer, complaint = child.communicate(request)
        finally:
            child.kill()
    if child.returncode < 0:  # here it would take the user's process with it
        cause = f"{strsignal(-child.returncode)} {complaint.decode(errors='replace')}"
        raise CompilerBug(f"the process that ran LLVM ended: {cause.strip()}")
    try:
        return cast(T, pickle.loads(answer))
    except Exception:  # unpickling can raise anything
        return function(*arguments)
