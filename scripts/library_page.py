"""Writes docs/library.md from the standard library's own types, comments and `----` headings.

With `--check` it writes nothing, and fails if the page is not what it would write.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from arrlang.driver.workspace import Workspace
from arrlang.frontend.parse.syntax import Fixity
from arrlang.frontend.printer import show_signature
from arrlang.frontend.resolve.scope import Global
from arrlang.lang.source import Span

ROOT = Path(__file__).resolve().parents[1]
OUTPUT = ROOT / "docs/library.md"

INTRODUCTION = """\
# The standard library

<!-- Written by scripts/library_page.py from the comments in stdlib/. Change those, not this. -->

Every name of the [Prelude](#prelude), [NN](#nn), [Random](#random) and [Diff](#diff). In
[the REPL](repl.md), `:info NAME` shows the same.

- `[a]` is an array whose elements may be arrays themselves. `Elem t e` says that `t` is `e` under
  any number of axes, so such a function works at every rank.
- A shape or a permutation is a list literal, whose length gives the rank: `reshape [2, n] xs`.
- An axis is a constant, and a negative one counts from the end: `sumAxis (-1) m`.
- An operator with no fixity shown is `infixl 9`.
"""

MODULES = {
    "Prelude": "Every program sees these names. The constructors are built in: `True`, `False`,\n"
    "`x : xs` (`infixr 5`) and the complex number `re :+ im` (`infix 6`).",
    "NN": "`import NN` gives layers of neural networks for inference. They have PyTorch's\n"
    "meanings, with the channels before the rows and columns.",
    "Random": "`import Random` gives arrays whose element `i` depends only on the seed and `i`\n"
    "(Philox-4x32-10). They fuse like any other, and are the same on any number of threads.",
    "Diff": "`import Diff` gives the [derivatives](derivatives.md) of any function.",
}

# The Prelude's files, in the order of the page, each with the start of its sections' titles.
TITLES = {
    "stdlib/Arr/Base.arr": "",
    "stdlib/Arr/Complex.arr": "",
    "stdlib/Arr/Enum.arr": "Ranges",
    "stdlib/Arr/Array.arr": "Arrays",
    "stdlib/Arr/List.arr": "Lists",
    "stdlib/Arr/Tensor.arr": "Tensors",
    "stdlib/Arr/Statistics.arr": "Averages and lengths",
}


@dataclass(frozen=True, order=True)
class Entry:
    place: tuple[int, int]
    section: tuple[str, str]  # its title, and the rest of its heading's comment
    row: str


def code(text: str) -> str:
    return f"`{text}`"


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section_of(span: Span) -> tuple[str, str]:
    headings = re.findall(r"^---- (.*)", span.source.text[: span.start], re.MULTILINE)
    title, _, note = (headings[-1] if headings else "").partition(". ")
    group = TITLES.get(span.source.name, "")
    if title in ("", "Public"):
        return group, note
    return (f"{group}: {title.lower()}" if group else title), note


def entry(workspace: Workspace, name: str, value: Global) -> Entry:
    binding = workspace.binding(value)
    if not binding.comment:
        sys.exit(f"{binding.span}: `{name}` is exported, and has no comment")
    meaning = " ".join(binding.comment.split())
    if value.fixity != Fixity():
        meaning += f" `{value.fixity.associativity} {value.fixity.precedence}`"
    file = binding.span.source.name
    return Entry(
        (list(TITLES).index(file) if file in TITLES else len(TITLES), binding.span.start),
        section_of(binding.span),
        row(code(name), code(show_signature(binding)), meaning),
    )


def records(module: str, names: list[str]) -> Iterator[str]:
    """The declarations of exported records, as they are written, with their comments."""
    text = (ROOT / "stdlib" / f"{module}.arr").read_text(encoding="utf-8")
    for paragraph in text.split("\n\n"):
        declared = re.search(r"^data (\w+)", paragraph, re.MULTILINE)
        if declared and declared[1] in names:
            yield paragraph


def chapter(workspace: Workspace, module: str) -> Iterator[str]:
    exports = workspace.context.library[module]
    yield f"## {module}"
    yield MODULES[module]
    entries = sorted(
        entry(workspace, name, value)
        for name, value in exports.values.items()
        if isinstance(value, Global)
    )
    for (title, note), members in groupby(entries, lambda entry: entry.section):
        yield from filter(None, [title and f"### {title}", note])
        yield "\n".join(["| Name | Type | Meaning |", "|---|---|---|", *(m.row for m in members)])
    if declarations := list(records(module, list(exports.types))):
        yield "### Records"
        yield "```haskell\n" + "\n\n".join(declarations) + "\n```"


def page() -> str:
    workspace = Workspace.empty()
    parts = [part for module in MODULES for part in chapter(workspace, module)]
    return INTRODUCTION + "\n" + "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the page instead")
    if not parser.parse_args().check:
        OUTPUT.write_text(page(), encoding="utf-8")
    elif OUTPUT.read_text(encoding="utf-8") != page():
        sys.exit(f"{OUTPUT} is out of date: run {sys.argv[0]}")


if __name__ == "__main__":
    main()
