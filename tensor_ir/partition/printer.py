"""A plan as text: its steps in order, each stage with its inputs, its outputs and its code."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from ...lang.operands import Names
from .. import printer
from .plan import (
    Choice,
    Chunked,
    Combination,
    Input,
    Intact,
    Join,
    Known,
    Length,
    Partials,
    Plan,
    Repetition,
    Share,
    Slot,
    Stage,
    Start,
    Step,
    Traversal,
    Window,
)


def show(plan: Plan) -> str:
    words = Words()
    lines = [*_steps(plan.steps, words), *_stage(plan.finish, "once", words)]
    arguments = ", ".join(words.of(given) for _, given in plan.arguments)
    results = ", ".join(map(words.of, plan.results))
    return "\n".join([f"plan {plan.name}({arguments}):", *_indented(lines), f"  return {results}"])


def stages_of(step: Step) -> list[tuple[Stage, str]]:
    """A step's own stages, each with how it runs."""
    found: list[tuple[Stage | None, str]] = []
    match step:
        case Traversal():
            is_chain = step.carried and not step.totals
            found = [
                (step.start, "once"),
                (step.totals, "on each chunk"),
                (step.advance, "from chunk to chunk"),
                (step.stage, "on one chunk after another" if is_chain else "on each chunk"),
            ]
        case Combination(stage):
            found = [(stage, "in a tree, in order")]
        case Repetition():
            found = [(step.start, "once"), (step.step, "after each round")]
    return [(stage, manner) for stage, manner in found if stage]


class Words:
    """Names for the values of one plan."""

    def __init__(self) -> None:
        self.names = Names()

    def of(self, thing: Input | Chunked) -> str:
        match thing:
            case Slot(name) | Chunked(name):
                return self.names.of(thing, name)
            case Window(array):
                return f"rows of {self.of(array)}"
            case Start(window):
                return f"where the {self.of(window)} start"
            case Length(array):
                return f"length of {self.of(array)}"
            case Known(var):
                return self.names(var)
            case Partials(slot):
                return f"each task's {self.of(slot)}"
            case Intact(delay):
                return f"whether delay {delay + 1} succeeded"
            case Share():
                return "first iteration" if thing is Share.First else "number of iterations"
        assert_never(thing)


def _indented(lines: Sequence[str]) -> list[str]:
    return ["  " + line for line in lines]


def _stage(stage: Stage, manner: str, words: Words) -> list[str]:
    facts = [
        f"reads {', '.join(map(words.of, stage.inputs)) or 'nothing'}",
        f"writes {', '.join(map(words.of, stage.outputs))}",
        *printer.show(stage.function).split("\n"),
    ]
    return [f"stage {stage.number + 1}, {stage.purpose}, {manner}:", *_indented(facts)]


def _steps(steps: Sequence[Step], words: Words) -> Iterator[str]:
    for step in steps:
        match step:
            case Choice(result, arms):
                yield f"{words.of(result)} = {' or '.join(words.of(array) for _, array in arms)}"
            case Join(result, real, imaginary):
                yield f"{words.of(result)} = {words.of(real)} :+ {words.of(imaginary)}"
            case Repetition(index, size, _, arrays, _, start, body, last):
                yield from _stage(start, "once", words) if start else ()
                state = "".join(f" with {words.of(a)} from {words.of(b)}" for a, b, _ in arrays)
                yield f"for {words.names(index)} < {words.names(size)}{state}:"
                lines = [*_steps(body, words), *(_stage(last, "once", words) if last else ())]
                yield from _indented(lines + [f"next {words.of(c)}" for _, _, c in arrays])
            case _:
                for stage, manner in stages_of(step):
                    yield from _stage(stage, manner, words)
