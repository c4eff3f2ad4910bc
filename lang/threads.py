"""Threads with a stack of a known size, for work that the caller's own stack may not hold.

A host's thread may have 128 KB, as musl's do, or less. That is enough for a compiled function, and
not for a chain of imports, the system's loader or LLVM.
"""

import ctypes
import os
import resource
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from .locks import STACK_SIZE

P = ParamSpec("P")
T = TypeVar("T")

_USUAL_STACK_BYTES = 8 << 20
_ENOUGH_STACK_BYTES = 4 << 20
_LITTLE_ADDRESS_SPACE = 2 << 30
_M_ARENA_MAX = -8
_POLL_SECONDS, _MOST_POLLS = 50e-6, 2000

_C = ctypes.CDLL(None)
_this_thread = threading.local()


def with_room(function: Callable[P, T]) -> Callable[P, T]:
    """Runs `function` on another thread if the caller's stack is small."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(function, *args, **kwargs)
        return work() if _has_room() else on_another_thread(work)

    return call


def on_another_thread(work: Callable[[], T]) -> T:
    """Ctrl-C ends the wait, and leaves the work to finish."""
    return _begun(work)()


def side_by_side(works: Sequence[Callable[[], T]]) -> list[T]:
    """Does the first on this thread. All have ended by the time that an error is raised."""
    with ExitStack() as waits:
        others = [_begun(work) for work in works[1:]]
        results: list[T] = []
        for outcome in reversed(others):
            waits.callback(lambda wait: results.append(wait()), outcome)
        results.append(works[0]())
    return results


def _begun(work: Callable[[], T]) -> Callable[[], T]:
    """Gives what waits for the result, or does the work if no thread can."""
    results: list[T] = []
    errors: list[BaseException] = []
    has_ended = threading.Event()  # an interrupted `join` marks the thread as ended

    def run() -> None:
        _this_thread.has_room = True
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            has_ended.set()

    def wait() -> T:
        has_ended.wait()
        wait_until_gone(thread)
        if errors:
            raise errors.pop()
        return results.pop()

    # Not a daemon, since the exit must not destroy LLVM under it.
    thread = threading.Thread(target=run, name="arr", daemon=False)
    return wait if start(thread, _USUAL_STACK_BYTES) else work


def start(thread: threading.Thread, stack_bytes: int) -> bool:
    """False if there is no memory for the stack, there are no more threads, or Python is ending."""
    _share_heaps()
    with STACK_SIZE:
        usual = threading.stack_size(stack_bytes)
        try:
            thread.start()
        except RuntimeError:
            return False
        finally:
            threading.stack_size(usual)
    return True


def wait_until_gone(thread: threading.Thread) -> None:
    """Until then its stack is not free for the next thread. Python's `join` returns sooner."""
    thread.join()
    for _ in range(_MOST_POLLS):
        if not os.path.exists(f"/proc/self/task/{thread.native_id}"):
            break
        time.sleep(_POLL_SECONDS)


def _share_heaps() -> None:
    """glibc sets 64 MiB of addresses aside for each thread: too much for a low `ulimit -v`."""
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    if 0 <= allowed <= _LITTLE_ADDRESS_SPACE and hasattr(_C, "mallopt"):
        _C.mallopt(_M_ARENA_MAX, 1)


def _has_room() -> bool:
    if not hasattr(_this_thread, "has_room"):
        _this_thread.has_room = _stack_bytes() >= _ENOUGH_STACK_BYTES
    return bool(_this_thread.has_room)


def _stack_bytes() -> int:
    """This thread's, or 0 if the system does not say."""
    thread, size = ctypes.c_void_p(threading.get_ident()), ctypes.c_size_t(0)
    if sys.platform == "darwin":
        ask = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)(("pthread_get_stacksize_np", _C))
        return int(ask(thread))
    attributes = (ctypes.c_int64 * 16)()
    if _C.pthread_getattr_np(thread, attributes) == 0:
        _C.pthread_attr_getstacksize(attributes, ctypes.byref(size))
        _C.pthread_attr_destroy(attributes)
    return size.value
