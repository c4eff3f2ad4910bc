"""Room for the passes to recurse as deep as the programs that they walk.

The recursion limit, the size of new stacks and the cycle collector belong to the whole process, so
callers take turns, and each puts them back as it found them. A fork waits for its turn too, or the
child would inherit them changed, and locks that no thread of its own holds.
"""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, ParamSpec, TypeVar

from .diagnostics import ArrError

P = ParamSpec("P")
R = TypeVar("R")

STACK_BYTES = 1 << 30  # address space only: pages are touched as the recursion needs them
DEPTH = 400_000

_turn = threading.RLock()
os.register_at_fork(
    before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
)


def deep(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls `function` on a thread with a large stack. Ctrl-C in the caller stops it."""
    if isinstance(threading.current_thread(), _Worker):
        return function(*args, **kwargs)
    worker = _Worker(lambda: function(*args, **kwargs))
    with _turn, _room():
        try:
            worker.start()
            worker.has_ended.wait()
        except BaseException:
            worker.stop()
            raise
    return worker.outcome()


@contextmanager
def _room() -> Iterator[None]:
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    try:
        sys.setrecursionlimit(max(limit, DEPTH))
        # The trees mostly grow, so the collector would scan them again and again for nothing.
        gc.disable()
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


class _Worker(threading.Thread, Generic[R]):
    def __init__(self, work: Callable[[], R]) -> None:
        super().__init__(name="arr-compiler", daemon=True)
        self.has_ended = threading.Event()
        self._work = work
        self._is_wanted = True
        self._is_working = False
        self._errors: list[BaseException] = []

    def start(self) -> None:
        size = threading.stack_size(STACK_BYTES)
        try:
            super().start()
        finally:
            threading.stack_size(size)

    def run(self) -> None:
        try:
            self._is_working = True
            if self._is_wanted:
                self._result = self._work()
        except ArrError as error:  # the passes' frames, maybe thousands, tell a user nothing
            self._errors.append(error.with_traceback(None))
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._is_working = False
            self.has_ended.set()

    def outcome(self) -> R:
        if self._errors:
            raise self._errors.pop()
        return self._result

    def stop(self) -> None:
        """Unwinds the work, and waits: the recursion limit must not fall while it is deep."""
        self._is_wanted = False
        if self._is_working:
            # If it arrives just too late, a `SystemExit` still ends the thread quietly.
            thread = ctypes.c_ulong(self.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
        while self._is_working:
            with suppress(KeyboardInterrupt):
                self.has_ended.wait(0.01)
