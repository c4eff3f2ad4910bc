"""A kernel that allocates, or forces a delay of the host's, may stop and ask. The host then undoes
what the kernel changed in place, supplies what it lacked, and launches it again.

    repeat:
      saved = save xs
      launch: ..  if size > room: request size  ..  if not done: request -1  ..
      if the kernel asked: restore xs from saved; widen room, or force done
    while it asked
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...lang.dtypes import INT
from ...lang.operands import Const, Size, Var, as_size
from ..builder import Builder
from ..nodes import Assign, Code, DoWhile, Fail, Force, Statement
from ..rewriting import rewritten
from .host import Host
from .workspace import REQUEST, allocates


@dataclass
class Attempt:
    """`room` is what each of the kernel's arrays gets, where the host must guess its size.
    `blocks` are those that were allocated for this attempt, and are released if it fails.
    """

    room: Size
    delays: Sequence[Var]
    blocks: list[Var] = field(default_factory=list)

    def asking(self, code: Code) -> Code:
        """The kernel's code, with a request wherever it would force a delay of the host's."""

        def ask(statement: Statement) -> Code | None:
            if not (isinstance(statement, Force) and statement.done in self.delays):
                return None
            out, number = Builder(), -1 - self.delays.index(statement.done)
            with out.when(out.compute("not", statement.done)):
                out.emit(Fail(REQUEST, (Const(number, INT),)))
            return out.code

        return rewritten(code, ask)


@contextmanager
def attempts(
    host: Host, code: Code, delays: Sequence[Var], changed: Sequence[Var]
) -> Iterator[Attempt]:
    """Repeats the launch that is written inside, whose `code` has `changed` arrays in place."""
    if not (delays or allocates(code)):
        yield Attempt(as_size(0), delays)
        return
    room = host.mutable("room", Const(0, INT))
    with host.nested() as body:
        saved = {base: host.memory("saved", "save", base) for base in changed}
        attempt = Attempt(as_size(room), delays)
        yield attempt
        request = host.ask(INT, "request")
        again = host.compute("not", host.compute("eq", request, 0))
        with host.when(again):
            for base, copy in saved.items():
                host.do("restore", base, copy)
            for block in attempt.blocks:
                host.do("release", block)
            host.emit(Assign(room, host.compute("max", room, as_size(request) * 2)))
            for k, done in enumerate(delays):
                with host.when(host.compute("eq", request, -1 - k)):
                    host.emit(Force(done))
        for copy in saved.values():
            host.do("release", copy)
    host.emit(DoWhile(body, again))
