"""Writes docs/library.md from the standard library's own types, comments and `----` headings.

With `--check` it writes nothing, and fails if the page is not what it would write.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from arrlang.driver.workspace import Workspace
from arrlang.frontend import classes
from arrlang.frontend.parse.syntax import Fixity
from arrlang.frontend.printer import show_signature, show_type
from arrlang.frontend.resolve.scope import BUILT_IN, ClassName, Global, Scope
from arrlang.lang.source import Span

ROOT = Path(__file__).resolve().parents[1]
OUTPUT = ROOT / "docs/library.md"

INTRODUCTION = """\
# The standard library

<!-- Written by scripts/library_page.py from the comments in stdlib/. Change those, not this. -->

Every name of the [Prelude](#prelude), [Stats](#stats), [LinAlg](#linalg), [FFT](#fft), [NN](#nn),
[Random](#random), [Diff](#diff), [Text](#text) and [Debug.Trace](#debugtrace). In
[the REPL](repl.md), `:info NAME` shows the same.

- `[a]` is an array whose elements may be arrays themselves. `Elem t e` says that `t` is `e` under
  any number of axes, so such a function works at every rank.
- A shape or a permutation is a list literal, whose length gives the rank: `reshape [2, n] xs`.
- An axis is a constant, and a negative one counts from the end: `sumAxis (-1) m`.
- A function of an array, such as `sum`, `length` or `elem`, also takes any other `Foldable` if it
  does so in Haskell.
- An operator with no fixity shown is `infixl 9`.
"""

MODULES = {
    "Prelude": "Every program sees these names. The constructors are built in: `True`, `False`,\n"
    "`x : xs` (`infixr 5`) and the complex number `re :+ im` (`infix 6`).",
    "Stats": "`import Stats` gives spread, order, groups and moving windows.\n"
    "[Sorting and statistics](statistics.md) has their methods.",
    "LinAlg": "`import LinAlg` gives solvers and factorisations, with NumPy's conventions.\n"
    "[Linear algebra](linear-algebra.md) has their methods and accuracy.",
    "FFT": "`import FFT` gives Fourier transforms of any length, with NumPy's conventions.\n"
    "[Fourier transforms](fft.md) has their methods and accuracy.",
    "NN": "`import NN` gives layers of neural networks, with PyTorch's meanings. The channels\n"
    "come before the rows and columns, unless a name says otherwise.",
    "Random": "`import Random` gives random arrays that depend only on a seed, and so are the\n"
    "same on any number of threads. [Random numbers](sampling.md) has their methods.",
    "Diff": "`import Diff` gives the [derivatives](derivatives.md) of any function.",
    "Text": "`import Text` gives the type of a [column of text](files.md#text).",
    "Debug.Trace": "`import Debug.Trace` [prints values](debugging.md) from a running program.",
}

# The Prelude's files, in the order of the page, each with the start of its sections' titles.
TITLES = {
    "stdlib/Arr/Base.arr": "",
    "stdlib/Arr/Bits.arr": "Single bits and shifts",
    "stdlib/Arr/Functions.arr": "Combining functions",
    "stdlib/Arr/Numbers.arr": "",
    "stdlib/Arr/Special.arr": "",
    "stdlib/Arr/Complex.arr": "",
    "stdlib/Arr/Enum.arr": "Ranges",
    "stdlib/Arr/Array.arr": "Arrays",
    "stdlib/Arr/Segments.arr": "",
    "stdlib/Arr/List.arr": "Lists",
    "stdlib/Arr/Sort.arr": "Sorting",
    "stdlib/Arr/Order.arr": "Lists: comparing",
    "stdlib/Arr/Search.arr": "Searching",
    "stdlib/Arr/Sublists.arr": "Lists of lists",
    "stdlib/Arr/Sets.arr": "Lists as sets",
    "stdlib/Arr/Variants.arr": "Variants",
    "stdlib/Arr/Tensor.arr": "Tensors",
    "stdlib/Arr/Triangles.arr": "",
    "stdlib/Arr/Statistics.arr": "Averages and lengths",
    "stdlib/Arr/Maybe.arr": "Maybe and Either",
    "stdlib/Arr/Char.arr": "Characters",
    "stdlib/Arr/Text.arr": "Text",
    "stdlib/Arr/Monoid.arr": "Monoids",
    "stdlib/Arr/Wrappers.arr": "Monoids",
    "stdlib/Arr/Monad.arr": "Functors and monads",
    "stdlib/Arr/Foldable.arr": "Containers",
    "stdlib/Arr/Control.arr": "Monads",
}

CLASSES = """\
An `instance` may define these methods. A built-in class also has
[the instances of the built-in types](language.md#types), and a type has those that it derives."""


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


def signature(workspace: Workspace, value: Global) -> str:
    """A method's is written inside its class, and so leaves that class out."""
    text = show_signature(workspace.binding(value)).replace("Message", "String")
    method = workspace.context.classes.methods.get(value.name)
    if not method or classes.is_built_in(method.class_name):
        return text
    own = f"{method.class_name} {method.variable.name}"
    others, _, type_ = text.rpartition(" => ")
    return f"({own}, {others.strip('()')}) => {type_}" if others else f"{own} => {type_}"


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
        row(code(name), code(signature(workspace, value)), meaning),
    )


def declarations(module: str, exports: Scope) -> Iterator[str]:
    """Those of the exported types, with their comments, but without hidden constructors."""
    for file in TITLES if module == "Prelude" else [f"stdlib/{module.replace('.', '/')}.arr"]:
        for paragraph in (ROOT / file).read_text(encoding="utf-8").split("\n\n"):
            declared = re.search(r"^(data|newtype|type) (\w+)", paragraph, re.MULTILINE)
            if not declared or declared[2] not in exports.types:
                continue
            members = getattr(exports.types[declared[2]], "members", ())
            is_open = all(member in exports.values for member in members)
            yield paragraph if is_open else paragraph[: declared.end()]


def class_rows(table: classes.Table, exports: Scope) -> Iterator[str]:
    def cell(names: Iterable[str]) -> str:
        return ", ".join(map(code, names))

    for written, meaning in (BUILT_IN.types | exports.types).items():
        if isinstance(meaning, ClassName) and meaning.name == written:
            class_ = table.classes[written]
            instances = [
                show_type(instance.type)
                for (name, _), instance in table.instances.items()
                if name == written and instance.methods is not None
            ]
            yield row(
                code(written),
                cell(name for name in class_.superclasses if name not in classes.IMPLICIT),
                cell(name for name in class_.methods if name in exports.values),
                cell(sorted(instances)),
            )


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
    if types := list(declarations(module, exports)):
        yield "### Types" if module == "Prelude" else "### Records"
        yield "```haskell\n" + "\n\n".join(types) + "\n```"
    if module == "Prelude":
        heading = ["| Class | Superclasses | Methods | Instances |", "|---|---|---|---|"]
        yield "### Classes"
        yield CLASSES
        yield "\n".join([*heading, *class_rows(workspace.context.classes, exports)])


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
