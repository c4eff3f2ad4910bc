"""A report as text, as HTML and as a Graphviz graph. The user's names stay text in each."""

from collections.abc import Mapping
from html import escape
from itertools import groupby
from operator import itemgetter
from typing import Any

Data = Mapping[str, Any]
Lines = Mapping[tuple[str, int], str]


UNKNOWN = "unknown"


def _scaled(figure: int | str, units: list[str]) -> str:
    if isinstance(figure, str):
        return f"{figure} {'bytes' if (figure, units[0]) == (UNKNOWN, 'B') else units[0]}"
    power = min(len(units) - 1, (len(str(figure)) - 1) // 3)
    return f"{figure / 1000**power:.3g} {units[power]}".replace("1e+03", "1000")


def _bytes(figure: int | str) -> str:
    return _scaled(figure, ["B", "kB", "MB", "GB"])


def duration(figure: int | str) -> str:
    return _scaled(figure, ["ns", "µs", "ms", "s"])


def _array(array: Data) -> str:
    layout = "" if array["layout"] == "RowMajor" else f" {array['layout']}"
    return f"{array['name']}: {array['dtype']}[{', '.join(map(str, array['shape']))}]{layout}"


def _manner(kernel: Data) -> str:
    laws = [f"law {number}" for number in kernel["laws"]]
    width = f"{kernel['vector_width']} lanes" if kernel["vector_width"] > 1 else "scalar"
    runs = [f"runs {kernel['runs']} times"] * (kernel["runs"] != 1)
    threads = [width, "threaded" if kernel["parallel"] else "one thread"]
    return ", ".join(
        [*laws, *([f"{kernel['grid']} of a GPU"] if "grid" in kernel else threads), *runs]
    )


def _cost(kernel: Data) -> str:
    parts = [_scaled(kernel["flops"], ["flop", "kflop", "Mflop", "Gflop"]), _bytes(kernel["bytes"])]
    if isinstance(kernel["estimated_ns"], int):
        machine = "a whole GPU" if "grid" in kernel else "one core"
        parts.append(f"about {duration(kernel['estimated_ns'])} on {machine}")
    if "measured_ns" in kernel:
        parts.append(f"measured {duration(kernel['measured_ns'])}")
    return ", ".join(parts)


def _summary(report: Data) -> str:
    if stages := report.get("stages"):
        tasks = sum(stage["tasks"] for stage in stages)
        counts = (len(stages), "stage"), (tasks, "task")
        return f"{report['function']}: " + ", ".join(f"{n} {w}{'s' * (n != 1)}" for n, w in counts)
    count = len(report["kernels"])
    temp = report["temp_bytes"]
    parts = [
        f"{count} kernel{'s' * (count != 1)}",
        f"{_bytes(temp)} of intermediate arrays" if temp else "no intermediate array",
    ]
    scratch = [f"{_bytes(report['scratch_bytes'])} of scratch for each thread"] * bool(
        report["scratch_bytes"]
    )
    copies = len(report["copies"])
    copying = [f"{copies} update{'s' * (copies != 1)} copying on each round"] * bool(copies)
    return f"{report['function']}: {', '.join(parts + scratch + copying)}"


def _decisions(report: Data, lines: Lines) -> list[str]:
    """Each source line that has decisions or remarks, with a mark under each one's operation."""
    shown = []
    copies = [{**copy, "kind": "copied", "reason": "on each round"} for copy in report["copies"]]
    notes = [*report["decisions"], *copies, *report["remarks"]]
    notes.sort(key=itemgetter("file", "line", "column"))
    files = {decision["file"] for decision in notes}
    for (file, number), decisions in groupby(notes, itemgetter("file", "line")):
        place, line = f"{file}:{number}" if len(files) > 1 else str(number), lines[file, number]
        shown.append(f" {place} | {line.expandtabs()}")
        for d in decisions:
            indent = " " * len(line[: d["column"] - 1].expandtabs())
            separator = " " if d["kind"] in ("fused", "blocked") else ": "
            note = f"{d['kind']} ({d.get('reason') or d['pass']}){separator}{d['detail']}"
            shown.append(f" {' ' * len(place)} | {indent}^ {note}")
    return shown


def _value(value: Data) -> str:
    """What a stage reads or writes."""
    before, after = value.get("halo", (0, 0))
    halo = f" with {before} before and {after} after" * bool(before or after)
    return value["name"] if value["how"] == "whole" else f"{value['how']} of {value['name']}{halo}"


def _stage(stage: Data) -> tuple[str, dict[str, str]]:
    place = f" {' > '.join(stage['ops'])} at line {stage['line']}" * bool(stage["ops"])
    return f"{stage['name']}, {stage['purpose']}:{place}".removesuffix(":"), {
        "runs": f"{stage['runs']}, {stage['tasks']} task{'s' * (stage['tasks'] != 1)}",
        "reads": "; ".join(map(_value, stage["reads"])),
        "writes": "; ".join(map(_value, stage["writes"])),
    }


def text(report: Data, lines: Lines) -> str:
    shown = [_summary(report)]
    for title, facts in map(_stage, report.get("stages", ())):
        shown += ["", title, *(f"  {label:8} {fact}" for label, fact in facts.items() if fact)]
    for kernel in () if "stages" in report else report["kernels"]:
        shown += ["", f"{kernel['name']} at line {kernel['line']}: {' > '.join(kernel['ops'])}"]
        facts = {
            "runs as": _manner(kernel),
            "after": ", ".join(kernel["needs"]),
            "reads": "; ".join(map(_array, kernel["inputs"])),
            "writes": "; ".join(map(_array, kernel["outputs"])),
            "costs": _cost(kernel),
        }
        shown += [f"  {label:8} {fact}" for label, fact in facts.items() if fact]
    decisions = _decisions(report, lines)
    return "\n".join(shown + [""] * bool(decisions) + decisions)


def html(report: Data, lines: Lines) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
            + "</tr>"
        )

    rows = [row("th", ["Kernel", "Operations", "Runs as", "Reads", "Writes", "Costs"])]
    for kernel in report["kernels"]:
        arrays = ["; ".join(map(_array, kernel[side])) for side in ("inputs", "outputs")]
        rows.append(
            row(
                "td",
                [
                    kernel["name"],
                    " > ".join(kernel["ops"]),
                    _manner(kernel),
                    *arrays,
                    _cost(kernel),
                ],
            )
        )
    if stages := [*map(_stage, report.get("stages", ()))]:
        rows = [row("th", ["Stage", "Runs", "Reads", "Writes"])]
        rows += [row("td", [title, *facts.values()]) for title, facts in stages]
    source = escape("\n".join(_decisions(report, lines)))
    return (
        f"<p><b>{escape(_summary(report))}</b></p><table>{''.join(rows)}</table><pre>{source}</pre>"
    )


def _quoted(*lines: str) -> str:
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def dot(report: Data) -> str:
    """Boxes are kernels, and ellipses arrays. A dashed edge carries a scalar."""
    shown = [f"label={_quoted(_summary(report))}"]
    arrays = {a["name"]: a for k in report["kernels"] for a in k["inputs"] + k["outputs"]}
    shown += [
        f"{_quoted('array ' + name)} [label={_quoted(_array(array))}]"
        for name, array in arrays.items()
    ]
    writes = {k["name"]: {a["name"] for a in k["outputs"]} for k in report["kernels"]}
    for kernel in report["kernels"]:
        name, reads = kernel["name"], {a["alias"] or a["name"] for a in kernel["inputs"]}
        label = _quoted(
            f"{name}, line {kernel['line']}", " > ".join(kernel["ops"]), _manner(kernel)
        )
        shown.append(f"{name} [shape=box, label={label}]")
        shown += [f"{_quoted('array ' + a['name'])} -> {name}" for a in kernel["inputs"]]
        shown += [f"{name} -> {_quoted('array ' + a['name'])}" for a in kernel["outputs"]]
        shown += [
            f"{other} -> {name} [style=dashed]"
            for other in kernel["needs"]
            if reads.isdisjoint(writes[other])
        ]
    return "\n".join(["digraph kernels {", *[f"  {line};" for line in shown], "}"])
