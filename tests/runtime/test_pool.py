"""`arr_parallel` and `arr_poll`: every chunk once, the right error, and a process that lives on."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from runtime.kernels import SIGN, WAIT, parallel_loop

from arrlang.backend import abi
from arrlang.backend.entry import process
from arrlang.lang.diagnostics import RunError

SECOND = 10**9

count = parallel_loop("atomicrmw add ptr %cell, i64 1 monotonic\n br label %next")
sign = parallel_loop(SIGN)
wait = parallel_loop(WAIT)
# Leaks a block, and ends with the status in the cell.
fail = parallel_loop("""
    %status = load i32, ptr %cell
    %is_ok = icmp eq i32 %status, 0
    br i1 %is_ok, label %next, label %fail
  fail:
    call ptr @arr_allocate(ptr %context, i64 1000000)
    call void @arr_fail(ptr %context, i64 0, i64 %chunk, i64 0, i64 0, i64 0)
    ret i32 %status
""")


@pytest.fixture(autouse=True)
def three_threads():
    process.set_threads(3)
    yield
    process.set_threads(0)


def cells(length):
    return np.zeros(length, np.int64)


def threads_used(nanoseconds=SECOND):
    signatures = cells(60)
    sign(signatures, nanoseconds)
    return len(set(signatures))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_chunk_runs_once(threads):
    process.set_threads(threads)
    for length in (0, 1, 2, 3, 7, 64, 1000, 4099):
        counts = cells(length)
        estimates = (-1, 0, 2000, 5000, 40_000, 10**6, SECOND, 2**63 - 1) * 20
        for nanoseconds in estimates:
            count(counts, nanoseconds)
        assert (counts == len(estimates)).all()


def test_threads_are_used_only_for_enough_work():
    assert threads_used(100) == 1
    assert any(threads_used() == 3 for _ in range(100))
    process.set_threads(1)
    assert threads_used() == 1


def test_a_run_of_short_jobs_wakes_the_pool():
    counts = cells(16)

    def after_a_run():
        for _ in range(300):
            count(counts, 10_000)
        return threads_used(10_000)

    assert any(after_a_run() > 1 for _ in range(100))


@pytest.mark.parametrize("nanoseconds", [0, 10_000, SECOND])
def test_the_earliest_failure_is_reported(nanoseconds):
    statuses = cells(3000)
    statuses[[990, 1001, 2000]] = abi.FAILED
    for _ in range(50):
        with pytest.raises(RunError, match="chunk 990 failed"):
            fail(statuses, nanoseconds)


def test_a_private_status_comes_back_and_the_tasks_blocks_are_freed():
    statuses = cells(100)
    statuses[77] = abi.NEEDS_VALUE + 2
    for _ in range(20):
        assert fail(statuses, SECOND) == abi.NEEDS_VALUE + 2
        assert 1_000_000 <= process.peak_bytes() < 1_001_000


def test_a_failure_stops_later_tasks_that_are_running():
    run = parallel_loop(f"""
        %is_first = icmp eq i64 %chunk, 0
        br i1 %is_first, label %fail, label %wait
      fail:
        call i32 @usleep(i32 20000)
        ret i32 {abi.OUT_OF_MEMORY}
      wait:
        {WAIT}
    """)
    with pytest.raises(RunError, match="memory"):
        run(cells(3) + 1, SECOND)


def test_concurrent_callers():
    def call(length):
        counts = cells(length)
        for _ in range(500):
            count(counts, 200_000)
        return (counts == 500).all()

    with ThreadPoolExecutor(4) as callers:
        assert all(callers.map(call, [5, 100, 1000, 3000]))


def test_long_work_releases_the_gil():
    flags = cells(1) + 1
    threading.Timer(0.02, flags.fill, [0]).start()
    assert wait(flags, 0) == abi.OK


@pytest.mark.parametrize("stuck", [[0], [2], [0, 1, 2]])
@pytest.mark.parametrize("nanoseconds", [0, SECOND])
def test_ctrl_c_stops_an_endless_loop(stuck, nanoseconds):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("only the main thread gets signals")
    flags = cells(3)
    flags[stuck] = 1
    threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        wait(flags, nanoseconds)
    assert wait(cells(3), nanoseconds) == abi.OK


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_child_of_a_fork_starts_its_own_pool():
    threads_used()
    if (child := os.fork()) == 0:
        os._exit(0 if any(threads_used() == 3 for _ in range(100)) else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
@pytest.mark.parametrize(("variable", "expected"), [("7", "7"), ("", "1"), ("many", "1")])
def test_the_default_thread_count(run_python, variable, expected):
    script = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from arrlang.backend.entry import process
        print(process.threads())
    """
    assert run_python(script, ARR_THREADS=variable) == expected
