"""Where a call's time goes, by source line. A copy of the function with marks in it is sampled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from html import escape
from time import perf_counter
from typing import Any

from ...backend import jit
from ...backend.entry.executable import Executable
from ...backend.sampler import Sampler
from ...core_ir.fusion.producer_consumer import Absorbed
from ...lang.origin import Origin, calls_to
from ...lang.source import Source, Span
from ...lang.stack import deep
from ...loop_ir.marks import IDLE, OUTSIDE_LOOPS, Marks
from ..calls.prepared import Call
from ..compilation import Compilation
from ..pipeline import SHARING
from .views import duration

Data = dict[str, Any]
_Line = tuple[Source, int]

_LEAST_SECONDS = 0.5  # for which a short call is repeated
_LEAST_SHARE = 0.005  # of the time, for a line to be shown
_LONGEST_LINE = 70


class Profile:
    """Prints well in a terminal and in a notebook."""

    def __init__(self, data: Data) -> None:
        self._data = data

    def to_dict(self) -> Data:
        """Plain JSON data, with every line that was sampled."""
        return deepcopy(self._data)

    def __repr__(self) -> str:
        return "\n".join(_text(self._data))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def make_profile(call: Call) -> Profile:
    """Equal kernels do not share their code, since each needs its own marks."""
    options = replace(call.request.options, without=(*call.request.options.without, SHARING))
    request = replace(call.request, options=options)
    marks, sampler = Marks(lambda origin: (origin.name, *_places(origin))), Sampler()
    compilation = Compilation(request, jit.host_target(), marks)
    module, interface = deep(lambda: (compilation.module, compilation.interface))
    code = jit.objects_in_parts(module.text, module.target, module.speed_level)
    outputs = (None,) * len(interface.results)
    run = Executable(code, interface, outputs, sampler.imports)
    inputs = [array if array.ndim else array[()] for array in call.flattened]
    calls, start = 0, perf_counter()
    with sampler.sampling() as counts:
        while (elapsed := perf_counter() - start) < _LEAST_SECONDS or not calls:
            run(*inputs, *outputs)
            calls += 1
    samples = Counter({pair: count for pair, count in counts.items() if pair[0] != IDLE})
    nanoseconds = round(1e9 * elapsed / calls)
    lines = _lines(samples, marks, compilation.absorbed, request.binding.span, nanoseconds)
    figures = {"calls": calls, "call_ns": nanoseconds, "samples": samples.total()}
    return Profile({"function": compilation.core.name, **figures, "lines": lines})


def _places(origin: Origin) -> tuple[Span, ...]:
    return origin.span, *calls_to(origin.span, origin.calls)


def _line_of(span: Span) -> _Line:
    return span.source, span.line


def _with_producers(origins: Sequence[Origin], absorbed: Absorbed) -> list[Origin]:
    found = list(origins)
    for origin in found:
        found += [producer for producer in absorbed.get(origin, ()) if producer not in found]
    return found


def _lines(
    samples: Mapping[tuple[int, int], int],
    marks: Marks,
    absorbed: Absorbed,
    definition: Span,
    nanoseconds: int,
) -> list[Data]:
    """A loop's time is its first operation's own. It counts in the total of all that share it."""
    own, total = Counter[_Line](), Counter[_Line]()
    names: dict[_Line, Counter[str]] = {}
    fused: dict[_Line, Counter[_Line]] = {}
    for (mark, call), count in samples.items():
        origins = _with_producers(marks.operations[mark], absorbed)
        line = _line_of(origins[0].span if origins else definition)
        own[line] += count
        name = "outside loops" if mark == OUTSIDE_LOOPS else origins[0].name
        names.setdefault(line, Counter())[name] += count
        spans = (span for x in (*origins, *marks.operations[call]) for span in _places(x))
        total.update(dict.fromkeys({line, *map(_line_of, spans)}, count))
        for other in {_line_of(origin.span) for origin in origins} - {line}:
            fused.setdefault(other, Counter())[line] += count
    scale = nanoseconds / max(own.total(), 1)
    return [
        {
            "file": source.name,
            "line": number,
            "text": source.text.split("\n")[number - 1],
            "own_ns": round(scale * own[source, number]),
            "total_ns": round(scale * total[source, number]),
            "ops": [name for name, _ in names.get((source, number), Counter()).most_common()],
            "fused_into": [
                {"file": other.name, "line": k}
                for (other, k), _ in fused.get((source, number), Counter()).most_common()
            ],
        }
        for source, number in sorted(total, key=_order)
    ]


def _order(line: _Line) -> tuple[str, int]:
    return line[0].name, line[1]


def _text(data: Data) -> Iterator[str]:
    whole, calls = data["call_ns"], data["calls"]
    among = f", the mean of {calls:,} calls" * (calls > 1)
    yield f"{data['function']}: {duration(whole)}{among}; {data['samples']:,} samples"
    lines = [line for line in data["lines"] if line["total_ns"] >= _LEAST_SHARE * whole]
    has_files = len({line["file"] for line in data["lines"]}) > 1

    def place(line: Data) -> str:
        return f"{line['file']}:{line['line']}" if has_files else str(line["line"])

    def figure(nanoseconds: int) -> str:
        return f"{duration(nanoseconds):>8} {nanoseconds / whole:4.0%}" if nanoseconds else " " * 13

    width = max(map(len, ["line", *map(place, lines)]))
    yield from ["", f"{'own':>13}  {'total':>13}  {'line':>{width}}"] * bool(lines)
    for line in lines:
        text = line["text"].strip()
        text = text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 3] + "..."
        notes = [", ".join(line["ops"][:3])] * bool(line["ops"])
        notes += [f"fused into {place(other)}" for other in line["fused_into"][:1]]
        figures = f"{figure(line['own_ns'])}  {figure(line['total_ns'])}  {place(line):>{width}}"
        yield f"{figures} | {text}  -- {'; '.join(notes)}".removesuffix("  -- ")
