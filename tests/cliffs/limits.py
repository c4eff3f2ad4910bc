"""Bounds on a call's time and memory, since a size or a variant may ask for any amount."""

import ctypes
import resource
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

_SPARE_BYTES = 2 << 30
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


class TooSlow(KeyboardInterrupt):
    """It stops compiled code at a safepoint, as Ctrl-C does."""


@contextmanager
def at_most(cpu_seconds):
    def stop(*_):
        raise TooSlow

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def bound_memory():
    """For good, so only in a child process."""
    with suppress(OSError, ValueError):
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (mapped + _SPARE_BYTES, hard))


def keep_freed_memory():
    """Or glibc would decide, by what was freed last, which call pays for its result's pages."""
    with suppress(AttributeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
