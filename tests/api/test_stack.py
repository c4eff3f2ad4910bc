"""`deep`, under what a host program may do meanwhile: threads, `fork` and Ctrl-C."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from arrlang.lang.stack import deep


def depth(n):
    return sum(map(depth, [n - 1])) + 1 if n else 0  # through C, so that it needs real stack


def test_many_callers_recurse_deeply_and_leave_the_process_as_it_was():
    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: deep(depth, n), [20_000] * 8)) == [20_000] * 8
    with pytest.raises(ZeroDivisionError):
        deep(deep, divmod, 1, 0)
    assert sys.getrecursionlimit() == limit and gc.isenabled()


def test_ctrl_c_ends_the_work(run_python):
    script = """
        import signal, sys, threading
        from arrlang.lang.stack import deep

        def endless(n):
            if n:
                return endless(n - 1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while True:
                len("")

        try:
            deep(endless, 5000)
        except KeyboardInterrupt:
            print(deep(abs, -1), sys.getrecursionlimit())
    """
    assert run_python(script) == "1 1000"


def test_a_child_forked_during_a_compile_can_compile(run_python):
    script = """
        import gc, os, signal, sys, threading, time
        from arrlang.lang.stack import deep

        has_started = threading.Event()
        threading.Thread(target=deep, args=[lambda: (has_started.set(), time.sleep(0.2))]).start()
        has_started.wait()
        if os.fork() == 0:
            signal.alarm(60)
            print(deep(abs, -1), sys.getrecursionlimit(), gc.isenabled(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(script) == "1 1000 True"


def test_the_stack_is_only_as_large_as_the_work_needs(run_python):
    script = """
        import resource
        from arrlang.lang.diagnostics import ArrError
        from arrlang.lang.stack import deep

        def depth(n):
            return depth(n - 1) + 1 if n else 0

        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, resource.RLIM_INFINITY))
        print(deep(depth, 10), deep(depth, 50_000))
        try:
            deep(depth, 300_000)
        except ArrError as error:
            print(error.code, deep(depth, 10))
    """
    if sys.platform != "linux":
        pytest.skip("only Linux counts stacks as data")
    assert run_python(script) == "10 50000\nOutOfMemory 10"
