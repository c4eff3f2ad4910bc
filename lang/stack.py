"""Room for the passes to recurse as deep as the programs that they walk.

A stack counts against `ulimit` and a strict commit limit whether it is touched or not. So the work
starts on a modest one, and starts again on a larger one if that proves too small.

The recursion limit and the cycle collector belong to the whole process, so callers take turns, and
each puts them back as it found them. A fork waits for its turn too, or the child would inherit them
changed, and locks that no thread of its own holds.
"""

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, ParamSpec, TypeVar

from .diagnostics import ArrError, CompilerBug, compile_error
from .locks import COMPILER
from .threads import start, wait_until_gone

P = ParamSpec("P")
R = TypeVar("R")

_FIRST_STACK_BYTES = 16 << 20
_LEAST_STACK_BYTES = 4 << 20
_MOST_STACK_BYTES = 400 << 20
_GROWTH = 5
_FRAME_BYTES = 1 << 10  # more than a call through C takes

_C = ctypes.CDLL(None)


def deep(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls `function`, maybe again, on a thread with room. Ctrl-C in the caller stops it."""
    if isinstance(threading.current_thread(), _Worker):
        return function(*args, **kwargs)
    with COMPILER:
        # The host's own limit is never lowered, so the stack must hold that many frames.
        size = max(_FIRST_STACK_BYTES, sys.getrecursionlimit() * _FRAME_BYTES >> 20 << 20)
        size, least = min(size, _MOST_STACK_BYTES), _LEAST_STACK_BYTES
        while size >= least:
            worker = _Worker(lambda: function(*args, **kwargs))
            if not worker.run_with(size):
                size = size >> 21 << 20  # half, in whole MiB
                continue
            wait_until_gone(worker)
            if size > _FIRST_STACK_BYTES:
                _unmap_stacks()
            if not worker.was_too_deep or size == _MOST_STACK_BYTES:
                return worker.outcome()
            size, least = min(size * _GROWTH, _MOST_STACK_BYTES), size + 1
    raise _out_of_memory()


def _unmap_stacks() -> None:
    """glibc unmaps the stack of a thread that has gone only when it frees a later thread's."""
    later = ctypes.c_void_p()
    if _C.pthread_create(ctypes.byref(later), None, _C.free, None) == 0:
        _C.pthread_join(later, None)


def _use_default_float_mode() -> None:
    """Constants are folded on this thread, which inherits the host's way of rounding them."""
    _C.fesetenv(_C["_FE_DFL_ENV"] if sys.platform == "darwin" else ctypes.c_void_p(-1))


@contextmanager
def _room(depth: int) -> Iterator[None]:
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    try:
        sys.setrecursionlimit(max(limit, depth))
        # The trees mostly grow, so the collector would scan them again and again for nothing.
        gc.disable()
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def _is_lack_of_frames(error: BaseException) -> bool:
    """This is all that Python 3.11 says when it has no memory for a call's frame."""
    return isinstance(error, SystemError) and "without exception set" in str(error)


def _out_of_memory() -> ArrError:
    return compile_error("OutOfMemory", "there is not enough memory to compile the program", None)


class _Worker(threading.Thread, Generic[R]):
    def __init__(self, work: Callable[[], R]) -> None:
        super().__init__(name="arr-compiler", daemon=True)
        self.has_ended = threading.Event()
        self.was_too_deep = False
        self._work = work
        self._is_wanted = True
        self._is_working = False
        self._errors: list[BaseException] = []

    def run_with(self, stack_bytes: int) -> bool:
        """Waits for the work to end. False if it could not start."""
        with _room(stack_bytes // _FRAME_BYTES):
            try:
                return start(self, stack_bytes) and self.has_ended.wait()
            except BaseException:
                self.stop()
                raise

    def run(self) -> None:
        try:
            self._is_working = True
            if self._is_wanted:
                _use_default_float_mode()
                self._result = self._work()
        except CompilerBug as bug:
            self._errors.append(bug)
        except ArrError as error:  # the passes' frames, maybe thousands, tell a user nothing
            self.was_too_deep = isinstance(error.__context__, RecursionError)
            self._errors.append(error.with_traceback(None))
        except RecursionError:
            self.was_too_deep = True
            message = "with every call inlined, the program is too deep to compile"
            hint = "to repeat a function many times, use a loop: `iterateN` or a tail call"
            self._errors.append(compile_error("LimitExceeded", message, None, hint))
        except MemoryError:
            self._errors.append(_out_of_memory())
        except BaseException as error:
            self._errors.append(_out_of_memory() if _is_lack_of_frames(error) else error)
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
