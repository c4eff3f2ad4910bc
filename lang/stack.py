"""Room for the passes to recurse as deep as the programs that they walk."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

STACK_BYTES = 1 << 30  # address space only: pages are touched as the recursion needs them
DEPTH = 400_000

_one_at_a_time = threading.Lock()  # the recursion limit and the stack size are the process's


class _DeepThread(threading.Thread):
    pass


def deep(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls `function` on a thread with a large stack, under a high recursion limit."""
    if isinstance(threading.current_thread(), _DeepThread):
        return function(*args, **kwargs)
    outcome: Future[R] = Future()

    def work() -> None:
        with _one_at_a_time:
            limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(limit, DEPTH))
            try:
                outcome.set_result(function(*args, **kwargs))
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                sys.setrecursionlimit(limit)

    thread = _DeepThread(target=work, daemon=True)
    size = threading.stack_size(STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(size)
    thread.join()
    return outcome.result()
