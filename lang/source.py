"""Source texts and the spans that point into them."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Source:
    """A text with `\\n` line ends and no byte order mark, and the name that diagnostics give it."""

    name: str
    text: str = field(repr=False)
    is_library: bool = False
    module: str = ""  # the name by which a user's file was imported, if it was


# Never changed, but not `frozen`, which would make the parser's commonest step three times slower.
@dataclass(slots=True)
class Span:
    """The characters `source.text[start:end]`."""

    source: Source
    start: int
    end: int

    def __hash__(self) -> int:
        return self.start

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    def to(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"
