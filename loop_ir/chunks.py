"""A loop that must run in order, cut into chunks that need not: for filters and scans."""

from dataclasses import dataclass, replace

from ..lang.operands import Size, Var, as_size
from .nodes import Code, Sweep
from .rewriting import fresh_copy
from .writer import Writer


@dataclass(frozen=True)
class Chunks:
    """Of `length` iterations each. `index` counts them."""

    index: Var
    length: Size

    def each(self, count: Size, before: Code, loop: Sweep, after: Code) -> Sweep:
        """A map over the first `count` chunks of `loop`, with variables of its own."""
        out, start = Writer(), loop.start + as_size(self.index) * self.length
        stop = out.size("min", start + self.length, loop.stop)
        part = replace(loop, start=start, stop=stop, source=None, covers=self.length)
        out.emit(*before, part, *after)
        return fresh_copy(Sweep(self.index, as_size(0), count, out.code, [], False, loop.source))
