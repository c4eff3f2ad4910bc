"""Finds the updates that must copy their array on each round of a loop, and what makes them."""

from dataclasses import dataclass

from ..lang.origin import Origin
from ..lang.source import Span
from .footprint import Allocation, Footprint, Held
from .nodes import Check, CopyOnWrite, Each, Function, Load, Statement, every


@dataclass(frozen=True)
class Copy:
    """`reader` is where the old array is still needed, if that is known."""

    update: Origin
    reader: Span | None

    @property
    def reason(self) -> str:
        if not self.reader:
            return "the old array is kept, for a later round or as a result"
        name = self.reader.text.split("\n")[0]
        return f"`{name}` at line {self.reader.line} reads the old array afterwards"


def find_copies(function: Function) -> list[Copy]:
    """After the memory plan."""
    if not every(CopyOnWrite, function.body):
        return []
    finder = _Finder()
    finder.follow(function, {})
    return [Copy(*pair) for pair in finder.found.items()]


class _Finder(Footprint):
    """A loop's first round may copy what it was given, and does not count."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.found: dict[Origin, Span | None] = {}
        self.old: dict[tuple[Allocation, int], Origin] = {}  # what was copied, in which round
        self.span: Span | None = None  # a read has no position, but its check or its loop does

    def copies(self, update: CopyOnWrite, held: Held | None) -> None:
        if self.rounds and self.rounds[0]:
            self.found.setdefault(update.origin, None)
            if held:
                self.old[held.allocation, self.rounds[0]] = update.origin

    def visit(self, statement: Statement) -> None:
        match statement:
            case Check(failure=failure) if failure.span:
                self.span = failure.span
            case Each(origins=[origin, *_]):
                self.span = origin.span
            case Load(_, tensor) if self.rounds and (held := self.held.get(tensor.root)):
                update = self.old.get((held.allocation, self.rounds[0]))
                if update and not self.found[update] and self.span != update.span:
                    self.found[update] = self.span
        super().visit(statement)
