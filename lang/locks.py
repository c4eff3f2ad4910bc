"""The locks of the whole process. A thread that needs several takes them in the order below.

A fork takes them all, and so waits for other threads to leave the places that they guard. Its
child would otherwise inherit a lock that no thread of its own can release: Python's on a module
that is half imported, or one of LLVM's.
"""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

COMPILER = threading.RLock()  # the passes, which change the recursion limit and the collector
IMPORTS = threading.RLock()  # the imports that wait for a first use, and take tenths of a second
LLVM = threading.RLock()
STACK_SIZE = threading.RLock()  # that of the next thread to start

for _lock in STACK_SIZE, LLVM, IMPORTS, COMPILER:  # a fork starts with the last to be registered
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class cached_property(Generic[T]):
    """Python 3.11's own holds a lock for the whole class, which has no place in that order."""

    def __init__(self, compute: Callable[..., T]) -> None:
        self._compute = compute

    def __get__(self, owner: object, _: type | None = None) -> T:
        value: T = vars(owner).setdefault(self._compute.__name__, self._compute(owner))
        return value
