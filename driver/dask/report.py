"""The report of a call on Dask arrays: its stages, and the kernels of each. Nothing is computed."""

from typing import Any

from ...lang.diagnostics import CompileError
from ...lang.stack import deep
from ...tensor_ir.partition.plan import (
    Chunked,
    Input,
    Length,
    Partials,
    Share,
    Slot,
    Stage,
    Window,
    all_steps,
)
from ...tensor_ir.partition.printer import Words, stages_of
from ...tensor_ir.partition.ranges import TaskRanges
from ..pipeline import LAWS, NOT_IN_A_STAGE
from ..report.facts import Data, Report, Reporter
from .planning import Partitioned
from .steps import Tasks


def report_of(partitioned: Partitioned, made: Tasks) -> Report:
    plan, words = partitioned.plan, Words()
    manners = {stage: how for step in all_steps(plan.steps) for stage, how in stages_of(step)}
    for _, given in plan.arguments:
        words.of(given)  # so that the user's own names get no suffix

    def reported(stage: Stage | None) -> Report:
        kernels = deep(partitioned.kernels, stage)
        reporter = deep(Reporter, partitioned.compilation, None, kernels, (*NOT_IN_A_STAGE, LAWS))
        return Report(deep(reporter.data), reporter.lines)

    whole = reported(None)
    data: Data = whole.to_dict() | {"stages": [], "kernels": [], "allocations": []}
    peaks: dict[str, list[Any]] = {"temp_bytes": [], "scratch_bytes": []}
    for stage in filter(made.runs.get, plan.stages):
        name = f"stage{len(data['stages']) + 1}"
        own = reported(stage).to_dict()
        for kernel in own["kernels"]:
            kernel.update(name=f"{name}.{kernel['name']}", stage=name, parallel=False)
            kernel["needs"] = [f"{name}.{other}" for other in kernel["needs"]]
        data["kernels"] += own["kernels"]
        data["allocations"] += [allocation | {"stage": name} for allocation in own["allocations"]]
        for key, found in peaks.items():
            if own[key]:
                found.append(own[key])
        facts = deep(_stage, stage, words, made.chunking)
        how = manners.get(stage, "once")
        data["stages"].append({"name": name, "runs": how, "tasks": made.runs[stage], **facts})
    return whole.with_data(data | {key: _largest(found) for key, found in peaks.items()})


def _largest(figures: list[Any]) -> int | str:
    figures = list(dict.fromkeys(figures))
    if all(isinstance(figure, int) for figure in figures) or len(figures) == 1:
        return max(figures, default=0)
    return f"max({', '.join(map(str, figures))})"


def _stage(stage: Stage, words: Words, chunking: TaskRanges) -> Data:
    span = stage.origins[-1].span if stage.origins else None
    reads = (_read(source, words, chunking) for source in stage.inputs)
    return {
        "purpose": stage.purpose,
        "ops": list(dict.fromkeys(origin.name for origin in stage.origins)),
        "line": span and span.line,
        "reads": [read for read in reads if read],
        "writes": [
            {"name": words.of(output), "how": "chunk" if isinstance(output, Chunked) else "whole"}
            for output in stage.outputs
        ],
    }


def _read(source: Input, words: Words, chunking: TaskRanges) -> Data | None:
    match source:
        case Slot():
            return {"name": words.of(source), "how": "whole"}
        case Partials(slot):
            return {"name": words.of(slot), "how": "partial results"}
        case Length(array):
            return {"name": words.of(array), "how": "length"}
        case Share.First:
            return {"name": "the chunk", "how": "offset"}
        case Window(array, is_aligned=True):
            try:
                halo = chunking.halo(source)
            except CompileError:  # it is no halo, but rows far from the chunk's own
                return {"name": words.of(array), "how": "rows"}
            return {"name": words.of(array), "how": "chunk", "halo": [halo.before, halo.after]}
        case Window(array):
            return {"name": words.of(array), "how": "rows"}
    return None
