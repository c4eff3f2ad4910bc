"""Compiles damaged programs, and reports every outcome but code or a sound diagnostic.

    python -m fuzz.fuzz COUNT [FIRST]    # from tests/; `make fuzz` does this

The work is done in child processes with limited memory and CPU time, so that a hang or an abort
in LLVM is a finding too.
"""

import faulthandler
import multiprocessing
import random
import resource
import sys
import time
import traceback
from collections import Counter
from dataclasses import replace

from arrlang.backend import jit
from arrlang.core_ir.specialise.base.boundary import is_first_order
from arrlang.driver.machine_code import compilation_of
from arrlang.driver.origins import Instance
from arrlang.driver.request import Options
from arrlang.frontend import api, types
from arrlang.frontend.hints import Exact, Unknown
from arrlang.frontend.printer import show_binding
from arrlang.frontend.verify import verify
from arrlang.lang.diagnostics import ArgumentError, CompileError
from arrlang.lang.dtypes import DType
from arrlang.lang.stack import deep

from .mutations import mutant, programs, relatives

NAME = "mutant.arr"
CPU_SECONDS = 30  # for one program
MEMORY = 4 << 30


def some_instance(rng, program, binding):
    """At a random element type and rank if that fits, or else at the default types."""
    count = len(types.uncurry(binding.type)[0])
    for _ in range(3 * bool(binding.variables)):
        options = [types.Scalar(rng.choice(list(DType)))]
        for _ in range(2):
            options.append(types.Array(options[-1]))
        hints = [rng.choice([Unknown(), *map(Exact, options)]) for _ in range(count)]
        try:
            return Instance.of(program, binding, hints)
        except ArgumentError as error:
            assert str(error)
    try:
        return Instance.of(program, binding, [Unknown()] * count)
    except ArgumentError as error:  # a class such as `Monad` has no default type
        assert "nothing says which type" in str(error)
        return None


def compile_mutant(seed):
    """The last stage that it passes."""
    (folder, text), rng, stage = mutant(seed), random.Random(seed), "text"
    try:
        program = api.check_module(api.make_source(text, NAME), folder)
        verify(program)
        stage = "typed"
        for binding in program.own[:1]:
            show_binding(binding)
            instance = some_instance(rng, program, binding)
            if instance and is_first_order(instance.type):
                compilation = compilation_of(instance.request(Options()))
                assert compilation.tensors
                stage = "kernels"
                jit.object_code(compilation.llvm, jit.host_target(), jit.TIDY)
                stage = "machine code"
    except CompileError as error:
        check_diagnostic(error.diagnostic)
    return stage


def check_diagnostic(diagnostic):
    shown = diagnostic.render()
    assert diagnostic.span, f"no position: {shown}"
    assert "fault in the compiler" not in shown, shown
    for span in [diagnostic.span, *(span for span, _ in diagnostic.related)]:
        assert not span.source.is_library, f"it points into the library: {shown}"
        assert 0 <= span.start <= span.end <= len(span.source.text), f"a bad span: {shown}"
    heading, line, underline = replace(diagnostic, related=(), hint=None).render().split("\n")[:3]
    assert heading.startswith(f"{diagnostic.span}: error[{diagnostic.code}]: "), shown
    assert line.startswith(f" {diagnostic.span.line} | ") and underline.endswith("^"), shown
    assert shown.replace("\n", "").replace("\t", "").isprintable(), (
        f"a terminal would not show {shown!r}"
    )


def work(seeds, pipe, attempt):
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for seed in seeds:
        allowed = int(time.process_time()) + CPU_SECONDS
        resource.setrlimit(resource.RLIMIT_CPU, (allowed, resource.RLIM_INFINITY))
        try:
            pipe.send((deep(attempt, seed), None))
        except Exception as error:
            pipe.send(
                ("finding", "".join(traceback.format_exception(error, limit=-4, chain=False)))
            )


def fuzz(seeds, attempt=compile_mutant):
    """How many programs ended at each stage, and what went wrong, by seed."""
    programs(), relatives()  # read once, for all the children
    context, stages, findings = multiprocessing.get_context("fork"), Counter(), {}
    while (done := stages.total()) < len(seeds):
        batch = seeds[done : done + 2000]
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(batch, theirs, attempt))
        child.start()
        theirs.close()
        for seed in batch:
            try:
                stage, finding = ours.recv()
            except EOFError:
                child.join()
                stage, finding = "died", f"the process ended with the status {child.exitcode}"
            stages[stage] += 1
            if finding:
                findings[seed] = finding
            if stage == "died":
                break
        child.join()
    return stages, findings


def main(count, first=0):
    stages, findings = fuzz(range(first, first + count))
    by_cause = {}
    for seed in sorted(findings, key=lambda seed: len(mutant(seed)[1])):
        place, *_ = findings[seed].rpartition("  File ")[2].split("\n")
        by_cause.setdefault(place, []).append(seed)
    for seeds in by_cause.values():
        text = mutant(seeds[0])[1].encode(errors="backslashreplace").decode()
        print(f"==== {len(seeds)} like this: seeds {seeds[:8]}\n{text}\n{findings[seeds[0]]}")
    print(dict(stages))
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
