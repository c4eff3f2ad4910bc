"""Judges programs in a child process, so that a crash or a hang is only one more fault."""

import faulthandler
import gc
import multiprocessing
import os
import signal
import time
import traceback
from dataclasses import replace

from .agreement import Verdict, judge
from .executors import EXECUTORS
from .generator import stream

_CPU_SECONDS = 60  # for one program, and one more for each that may share its library
_PATIENCE = 900  # on the clock, for a child that is stuck and uses no CPU


def verdicts(programs, names, prepare=None):
    """One for each program, through the named executors, or those that `names(program)` gives.

    The child first calls `prepare`.
    """
    names_for = names if callable(names) else lambda _: names

    def judge_all(programs):
        if prepare:
            prepare()
        compilers = {program: {} for program in programs}
        for name, executor in EXECUTORS.items():
            own = [program for program in programs if name in names_for(program)]
            for program, compiler in zip(own, executor.compilers(own), strict=True):
                compilers[program][name] = compiler
        for program in programs:
            yield judge(program, compilers[program])

    return isolated(programs, judge_all)


def isolated(programs, judge_all):
    """What `judge_all(programs)` yields. After a crash, a new child goes on with the rest."""
    done = 0
    while done < len(programs):
        for verdict in _from_a_child(programs[done:], judge_all):
            done += 1
            yield verdict


def _from_a_child(programs, judge_all):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            faulthandler.disable()
            gc.freeze()  # or each collection would copy the parent's pages
            found = judge_all(programs)
            for _ in programs:
                signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS + len(programs))
                started, verdict = time.process_time(), next(found)
                sender.send(replace(verdict, seconds=time.process_time() - started))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    sender.close()
    has_ended = False
    try:
        for _ in programs:
            if not receiver.poll(_PATIENCE):
                yield Verdict("the process hung")
                return
            try:
                verdict = receiver.recv()
            except EOFError:
                has_ended, status = True, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                yield Verdict(_cause(status))
                return
            yield verdict
    finally:
        receiver.close()
        if not has_ended:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _cause(status):
    if status == -signal.SIGPROF:
        return "the process ran out of time"
    if status < 0:
        return f"the process died of {signal.Signals(-status).name}"
    raise RuntimeError(f"the child that judges programs ended with the status {status}")


def warm_up():
    """Loads the compiler and the standard library once, for all the children to inherit."""
    (first,) = stream(0, 1)
    judge(first, {"fused": EXECUTORS["fused"].compilers([first])[0]})
