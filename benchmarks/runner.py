"""The process in which one library runs, at the requests of `race.py`."""

import signal
import sys
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import inputs
import numpy as np
from peers import Call

TRIALS = 3
SECONDS_TO_WARM = 0.015
SECONDS_TO_TIME = 0.03
SECONDS_OF_QUIET = 0.01  # a thread's CPU time may be updated only at the scheduler's ticks
MOST_SECONDS_TO_SETTLE = 2


class Server:
    def __init__(self, calls: Callable[[str, list[Any]], list[Call]]) -> None:
        self.calls = calls
        self.release()

    def release(self) -> None:
        self.arguments: list[Any] = []
        self.ways: list[Call] = []
        self.estimate = 0.0

    def prepare(self, kernel: str, arguments: Sequence[Any]) -> int:
        """How many ways this library has to compute the kernel."""
        self.arguments = inputs.draw(arguments)
        self.ways = self.calls(kernel, self.arguments)
        return len(self.ways)

    def answer(self, way: int) -> list[np.ndarray]:
        answer = self.ways[way]()
        return [np.asarray(part) for part in (answer if isinstance(answer, tuple) else [answer])]

    def footprint(self) -> int:
        """The bytes in the arguments and the result."""
        return sum(np.asarray(x).nbytes for x in [*self.arguments, *self.answer(0)])

    def choose(self) -> float:
        """Keeps only the fastest way, and gives a first estimate of its seconds."""
        trials = TRIALS if len(self.ways) > 1 else 1
        times = [(repeat(way, SECONDS_TO_WARM), way) for _ in range(trials) for way in self.ways]
        self.estimate, fastest = min(times, key=lambda pair: pair[0])
        self.ways = [fastest]
        return self.estimate

    def sample(self) -> float:
        if self.estimate < 5 * SECONDS_TO_WARM:
            repeat(self.ways[0], SECONDS_TO_WARM)
        return repeat(self.ways[0], SECONDS_TO_TIME)


def repeat(run: Call, seconds: float) -> float:
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or not calls:
        run()
        calls += 1
    return elapsed / calls


def settle() -> None:
    """Returns when no thread of this process is spinning. OpenBLAS's spin for about 0.1 s."""
    for _ in range(round(MOST_SECONDS_TO_SETTLE / SECONDS_OF_QUIET)):
        before = time.process_time()
        time.sleep(SECONDS_OF_QUIET)
        if time.process_time() - before < SECONDS_OF_QUIET / 20:
            return
    raise SystemExit("Threads that never sleep would slow the other runners. See OMP_WAIT_POLICY.")


def main(function: str, descriptor: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    module, name = function.split(":")
    server = Server(getattr(import_module(f"peers.{module}"), name))
    with Connection(int(descriptor)) as pipe:
        while True:
            try:
                method, *arguments = pipe.recv()
            except EOFError:
                return
            reply = getattr(server, method)(*arguments)
            settle()
            pipe.send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
