"""What leaves a public function when it fails: an `ArrError`, whatever was raised inside."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from itertools import pairwise
from traceback import walk_tb
from typing import ParamSpec, TypeVar

from .diagnostics import ArrError, CompilerBug, Diagnostic, RunError, argument_error

P = ParamSpec("P")
R = TypeVar("R")


def entry_point(function: Callable[P, R]) -> Callable[P, R]:
    """`function`, with any other exception as the cause of an `ArrError`."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if isinstance(error, ArrError) or is_from_a_signal(error):
                raise
            try:
                signature(function).bind(*args, **kwargs)
            except TypeError:  # it was never entered
                raise argument_error(str(error)) from None
            raise explained(error) from error

    return guarded


def explained(error: BaseException) -> ArrError:
    """An exception that nothing expected. Unless the system ran short, the fault is Arr's."""
    match error:
        case MemoryError():
            return RunError(Diagnostic("OutOfMemory", "there is not enough memory"))
        case RecursionError():
            message = "the call, or a value given to it, is deeper than Python's recursion limit"
            return ArrError(Diagnostic("LimitExceeded", message))
        case OSError(errno=int()):
            return ArrError(Diagnostic("FileError", str(error)))
    return CompilerBug(f"{type(error).__name__}: {error}")


def is_from_a_signal(error: BaseException) -> bool:
    """Such an exception, as of a timeout, is the caller's own, wherever it happens to strike.

    A signal's handler is known by its arguments, among which is the frame that it interrupted.
    """
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    return any(
        item is interrupted
        for interrupted, handler in pairwise(frames)
        for value in handler.f_locals.values()
        for item in (value if type(value) is tuple else (value,))
    )
