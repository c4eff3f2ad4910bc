"""Times one program against its variants."""

import time
import traceback
from collections import Counter
from dataclasses import dataclass, field

from differential.isolation import isolated

import arrlang
from arrlang.lang.diagnostics import CompilerBug

from .answers import agree
from .arguments import described
from .growth import PassedOver, workload
from .limits import TooSlow, at_most, bound_memory, keep_freed_memory
from .timing import WIN, Times, compare
from .variants import variants

_PROGRAM_SECONDS = 40  # of CPU, after which no variant starts: at 60 the child is ended
_FIRST_CALL_SECONDS = 0.1  # and 20 times the default's time
_TRIES = 3  # for each variant that is to be timed, since many change nothing


@dataclass(frozen=True)
class Settings:
    most_variants: int = 8  # or 0 for all
    only: str = ""  # the first words of a group
    also_without: tuple = ()
    sizes: dict | None = None
    threads: int = 1
    is_verbose: bool = False


@dataclass(frozen=True)
class Finding:
    group: str
    description: str
    times: Times
    text: str  # of the variant's program


@dataclass
class Outcome:
    """`fates` counts the variants by their kind and by what became of them.

    `faults` are crashes and wrong answers, which are nothing to do with speed.
    """

    passed_over: str = ""
    sizes: dict = field(default_factory=dict)
    arguments: list = field(default_factory=list)
    fates: Counter = field(default_factory=Counter)
    findings: list = field(default_factory=list)  # the greatest first
    faults: list = field(default_factory=list)
    seconds: float = 0

    @property
    def ratio(self):
        return max((finding.times.ratio for finding in self.findings), default=1)

    @property
    def timed(self):
        return sum(count for (_, fate), count in self.fates.items() if fate == "timed")


def outcome_of(program, settings):
    """From a child process of its own."""

    def run(_):
        bound_memory()
        keep_freed_memory()
        arrlang.set_threads(settings.threads)
        yield trial(program, settings)

    (found,) = isolated([program], run)
    return found if isinstance(found, Outcome) else Outcome("crash or hang", faults=[found.fault])


def trial(program, settings):
    deadline = time.process_time() + _PROGRAM_SECONDS
    try:
        work = workload(program, settings.sizes)
    except PassedOver as reason:
        return Outcome(str(reason))
    except Exception as error:
        if _is_refusal(error):
            return Outcome("do not compile")
        return Outcome("crash or hang", faults=[traceback.format_exc(-4)])
    arguments = [*described(program, work.arguments), f"the values are {work.values}"]
    outcome = Outcome(sizes=work.sizes, arguments=arguments)
    found = variants(program, work.arguments, work.build.applied | {*settings.also_without})
    found = [v for v in found if f"{v.group} ".startswith(f"{settings.only} ".lstrip())]
    most, rival = settings.most_variants or len(found), _Rival(work, outcome)
    for variant in found[: _TRIES * most]:
        if outcome.timed == most or time.process_time() > deadline:
            break
        if settings.is_verbose:  # beforehand, so that a crash has a name
            print(f"   {variant.description}: ", end="", flush=True)
        fate, times = rival.meet(variant)
        outcome.fates[variant.group.split()[0], fate] += 1
        if times and times.ratio > WIN:
            text = str(variant.program)
            outcome.findings.append(Finding(variant.group, variant.description, times, text))
        if settings.is_verbose:
            print(times or fate, flush=True)
    outcome.findings.sort(key=lambda finding: -finding.times.ratio)
    outcome.passed_over = "" if outcome.timed else "have no variant to time"
    return outcome


def _is_refusal(error):
    return isinstance(error, arrlang.CompileError) and not isinstance(error, CompilerBug)


class _Rival:
    """The default, which meets one variant after another."""

    def __init__(self, work, outcome):
        self._work, self._faults = work, outcome.faults
        self._call, self._seen = work.build.on(work.arguments), {((), work.build.loops)}
        self._expected = self._call()

    def meet(self, variant):
        """The variant's fate, and the times if it gets that far."""
        try:
            return self._meet(variant)
        except TooSlow:
            return "far slower", None
        except (arrlang.RunError, MemoryError):  # it may compute what the default never needs
            return "failing", None
        except Exception as error:
            if not _is_refusal(error):
                self._faults.append(f"{variant.description}:\n{traceback.format_exc(-4)}")
            return "not compiling", None

    def _meet(self, variant):
        work = self._work
        build = variant.build(work.arguments)
        if (code := (variant.conversion, build.loops)) in self._seen:
            return "with the same Loop IR", None
        self._seen.add(code)
        call = variant.call(build, work.arguments)
        with at_most(_FIRST_CALL_SECONDS + 20 * work.seconds):
            results = call()
        if not agree(results, self._expected):
            if not variant.program.regroups:
                self._faults.append(f"{variant.description}: another answer")
            return "with another answer", None
        del results
        return "timed", compare(self._call, call)
