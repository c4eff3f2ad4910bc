"""Optimisation remarks: what a pass did to one of the user's operations, or why it did not.

A pass calls `applied` or `missed`. The pass manager says which pass is running, and keeps the list.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .origin import Origin


@dataclass(frozen=True)
class Remark:
    pass_name: str
    is_applied: bool
    origin: Origin
    text: str  # in the user's terms, with the operation as "it"


_sink: ContextVar[tuple[str, list[Remark]] | None] = ContextVar("remarks", default=None)


@contextmanager
def collected(pass_name: str, remarks: list[Remark]) -> Iterator[None]:
    token = _sink.set((pass_name, remarks))
    try:
        yield
    finally:
        _sink.reset(token)


def applied(origin: Origin | None, text: str) -> None:
    _leave(True, origin, text)


def missed(origin: Origin | None, text: str) -> None:
    _leave(False, origin, text)


def _leave(is_applied: bool, origin: Origin | None, text: str) -> None:
    """A loop that the compiler made for its own ends has no origin, and gets no remark."""
    if origin and (sink := _sink.get()):
        sink[1].append(Remark(sink[0], is_applied, origin, text))
