"""What only the compiler's later stages know: shapes, laws, sizes, and the fate of each array.

As a program, it reads pickled lists of sources, and writes the findings for each. An editor runs
it in a process of its own, so that it holds up nothing and can be stopped at any point.
"""

import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..frontend import hir
from ..frontend.import_path import Given
from ..frontend.parse.lexer import split_qualifier
from ..frontend.survey.api import Survey, survey
from ..lang.diagnostics import ArrError, Diagnostic
from ..lang.source import Source, Span
from ..lang.stack import deep


class Fact(NamedTuple):
    """What becomes of an operation's array when `definition` is compiled at its default types."""

    span: Span
    definition: str
    text: str
    is_costly: bool  # it is stored or copied, and not fused


@dataclass(frozen=True)
class Findings:
    diagnostics: Sequence[Diagnostic] = ()
    facts: Sequence[Fact] = ()
    sizes: dict[int, tuple[str | None, ...]] = field(default_factory=dict)  # by a local's offset
    is_complete: bool = True


def findings(sources: Sequence[Source]) -> Iterator[Findings]:
    """For a program's sources: first with only the diagnostics, and then with all."""
    from ..driver.checking import slow_diagnostics
    from ..driver.request import Options

    found = deep(survey, sources[0], Given({source.module: source for source in sources[1:]}))
    checked = Findings([*slow_diagnostics(found, Options())], is_complete=False)
    yield checked
    facts, sizes = list[Fact](), dict[int, tuple[str | None, ...]]()
    for binding in filter(found.is_sound, found.program.own):
        with suppress(ArrError):  # it needs a caller, or has the error that is reported already
            sizes |= deep(_sizes, found, binding)
            if binding in found.program.exports.values():
                facts += deep(_facts, found, binding)
    yield replace(checked, facts=[*dict.fromkeys(facts)], sizes=sizes, is_complete=True)


def _sizes(found: Survey, binding: hir.Binding) -> dict[int, tuple[str | None, ...]]:
    from ..core_ir.specialise.watching import sizes_of_locals
    from ..driver.origins import Instance, unknown_arguments

    types = Instance.of(found.program, binding, unknown_arguments(binding)).types
    seen = sizes_of_locals(found.program, binding, types)
    own = (use for use in found.sheets[0].uses if use.inside[0].name == binding.name)
    pairs = ((use.variable.span, seen.get(use.name.span)) for use in own)
    return {span.start: sizes for span, sizes in pairs if span and sizes}


def _facts(found: Survey, binding: hir.Binding) -> list[Fact]:
    from ..driver.compilation import without_code
    from ..driver.origins import Instance, unknown_arguments
    from ..driver.report.facts import Reporter
    from ..driver.request import Options

    sheet, name = found.sheets[0], split_qualifier(binding.name)[1]
    request = Instance.of(found.program, binding, unknown_arguments(binding)).request(Options())
    reporter = Reporter(without_code(request), None)
    copies = [copy | {"kind": "copied"} for copy in reporter.copies()]
    starts, facts = [0], []
    for line in sheet.source.text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    for each in (*reporter.decisions(), *copies):
        if each["file"] == sheet.source.name and each["kind"] in _WORDS:
            start = starts[each["line"] - 1] + each["column"] - 1
            after = (t.span for t in sheet.parsed.tokens if t.span.start >= start and t.kind != "(")
            text = _WORDS[each["kind"]] + each["detail"]
            facts.append(Fact(next(after), name, text, each["kind"] != "fused"))
    return facts


_WORDS = {"fused": "fused ", "materialized": "stored: ", "copied": "copied on each round: "}


def serve() -> None:
    """Each answer is a line of hexadecimal, which needs no other framing."""
    os.nice(10)
    for line in sys.stdin:
        found = Findings()
        with suppress(Exception):  # `arr check` shows a fault of the compiler's own
            for found in findings(pickle.loads(bytes.fromhex(line))):
                print(pickle.dumps(found).hex(), flush=True)
            continue
        print(pickle.dumps(replace(found, is_complete=True)).hex(), flush=True)
