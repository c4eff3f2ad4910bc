"""Arr as a guest in somebody's process: forks, threads, Ctrl-C, and memory that runs out or leaks.

Whatever could hang or crash runs in a process of its own, whose time limit is the only clock.
"""

import ctypes
import gc
import os
import platform
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sampling import IS_FULL, full

import arrlang
from arrlang.backend import jit
from arrlang.backend.apart import in_another_process
from arrlang.backend.runtime import runtime_listing
from arrlang.lang.diagnostics import CompilerBug

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="asks glibc and /proc")

PRELUDE = """
        import os, signal, sys, threading, time
        import numpy as np, arrlang


        def fork(work):
            if (child := os.fork()) == 0:
                signal.alarm(100)
                os._exit(0 if work() else 1)
            assert os.waitpid(child, 0)[1] == 0

        def compiles_and_uses_threads(k):
            return arrlang.evaluate(f"sum (map (+ {k}) xs)", xs=np.zeros(500_000)) == 500_000 * k

        def ctrl_c():
            os.kill(os.getpid(), signal.SIGINT)
"""


@pytest.fixture
def host(run_python):
    return lambda script, **variables: run_python(PRELUDE + script, ARR_THREADS="3", **variables)


def test_a_fork_during_another_threads_first_use(host):
    """The child must not inherit the lock on a module that is half imported."""
    host("""
        names = ("arrlang.driver.calls.caller", "llvmlite")
        meetings = {name: threading.Barrier(2) for name in names}

        class SlowDisk:
            def find_spec(name, *_):
                if name in meetings and threading.current_thread() is first_user:
                    meetings[name].wait()
                    time.sleep(0.2)

        sys.meta_path.insert(0, SlowDisk)
        first_user = threading.Thread(target=compiles_and_uses_threads, args=[1], daemon=True)
        first_user.start()
        for meeting in meetings.values():
            meeting.wait()
            fork(lambda: compiles_and_uses_threads(1))
        first_user.join()
    """)


def test_forks_and_the_exit_while_other_threads_call_and_compile(host):
    host("""
        endless = arrlang.function("\\\\n xs -> iterateN n (map (+ 1)) xs")
        xs = endless(1, np.zeros(500_000))
        threading.Thread(target=endless, args=[2**50, xs], daemon=True).start()
        compiler = threading.Thread(target=lambda: [*map(compiles_and_uses_threads, range(2, 6))])
        compiler.start()
        for k in range(10, 12):
            fork(lambda: compiles_and_uses_threads(k) and (endless(2, xs) == 3).all())
        compiler.join()
    """)


def test_threads_call_compile_fail_and_inspect_at_once(host):
    host("""
        from concurrent.futures import ThreadPoolExecutor

        shared = arrlang.function("\\\\js xs -> sum (gather js (materialize (xs + 1)))")

        def work(k):
            xs, js = np.full(50_000, k), np.arange(50_000)
            for _ in range(5):
                assert shared(js, xs) == 50_000 * (k + 1)
                try:
                    return shared(js - k - 1, xs)
                except arrlang.RunError as error:
                    assert f"the index {-k - 1} is" in str(error)
            own = arrlang.function(f"(* {k})")
            assert "define" in own.ir("llvm", 2) if k % 2 else own(2) == 2 * k

        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(6) as threads:
            assert set(threads.map(work, range(30))) == {None}
    """)


def test_ctrl_c_stops_any_loop_and_the_next_call_works(host):
    """The timer's thread needs the GIL, so this also shows that each loop gives it up."""
    host("""
        for text in [
            "sum (map (^ 2) [1 .. n])",
            "sum (map sqrt [1 .. fromIntegral n])",
            "iterateN n (\\\\x -> x * x + 1) 0",
            "length (takeWhile (< n) [0 ..])",
            "foldl' (\\\\s i -> s / 2 + exp (1 / fromIntegral i)) 0 [1 .. n]",
            "maximum (generate 64 (\\\\i -> until (>= n) (+ 1) (if i == 63 then 0 else n)))",
            "maximum (generate 99999 (\\\\i -> if i == 99998 then sum ([1 .. n] ^ 2) else 0))",
            "scatterWith (+) [0, 0] (map (.&. 1) (iota n)) (iota n)",
            "[[sum [i * k * j `xor` k | k <- [1 .. n]] | j <- [1 .. 16]] | i <- [1 .. 9]]",
            "iterateN n (map (+ 1)) (iota 99999)",
        ]:
            function = arrlang.function(f"\\\\n -> {text}")
            expected = function(5)
            try:
                threading.Timer(0.02, ctrl_c).start()
                function(10**15)
                sys.exit(f"{text} ended")
            except KeyboardInterrupt:
                assert np.array_equal(function(5), expected)
    """)


def test_ctrl_c_inside_llvm(host):
    """A short module's turn goes on behind, and leaves no lock held. A long one's is ended."""
    host("""
        import subprocess
        from arrlang.backend import jit

        def interrupted(function):
            try:
                function(1)
            except KeyboardInterrupt:
                return True

        def interrupt_once():
            jit.llvm.ffi.unregister_lock_callback(interrupt_once, int)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        assert compiles_and_uses_threads(1)
        jit.llvm.ffi.register_lock_callback(interrupt_once, int)
        assert interrupted(arrlang.function("(+ 12345)"))
        other = threading.Thread(target=compiles_and_uses_threads, args=[12345])
        other.start()
        other.join()

        children = []

        class Watched(subprocess.Popen):
            def communicate(self, request):
                children.append(self)
                if len(children) == 1:
                    self.send_signal(signal.SIGSTOP)  # so that it is endless
                    threading.Timer(0.05, ctrl_c).start()
                return super().communicate(request)

        subprocess.Popen, jit._LONG = Watched, 50
        function = arrlang.function("(+ 123456)")
        assert interrupted(function) and function(1) == 123457
        assert [child.wait() for child in children] == [-signal.SIGKILL, 0]
    """)


def test_llvms_process_can_fail_without_harm(monkeypatch):
    with pytest.raises(CompilerBug, match="Terminated"):
        in_another_process(signal.raise_signal, signal.SIGTERM)
    with pytest.raises(ZeroDivisionError):
        in_another_process(divmod, 1, 0)
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert in_another_process(divmod, 7, 2) == (3, 1)


def test_llvms_process_ends_with_a_parent_that_is_killed():
    script = (
        "import os, sys, time\n"
        "from arrlang.backend.apart import in_another_process\n"
        "work = 'import os, time; open(%r, \"w\").write(str(os.getpid())); time.sleep(600)'\n"
        "in_another_process(exec, work % f'/proc/{os.getpid()}/fd/1')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child = os.pidfd_open(int(os.read(parent.stdout.fileno(), 20)))
        parent.kill()
    assert select.select([child], [], [], 60)[0] == [child]


def heap_bytes():
    class Figures(ctypes.Structure):
        _fields_ = [("mallinfo2", ctypes.c_size_t * 10)]

    gc.collect()
    ask = ctypes.CFUNCTYPE(Figures)(("mallinfo2", ctypes.CDLL(None)))
    figures = ask().mallinfo2
    return figures[4] + figures[7]  # in blocks that are mapped, and in the others


def data_bytes():
    """With the arenas' chunks, which are not libc's."""
    return int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGESIZE")


def code_bytes():
    regions = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    spans = [region[0].split("-") for region in regions if "x" in region[1] and len(region) == 5]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)


@needs_glibc
def test_errors_leave_no_arena_and_no_result_behind():
    """It fails on a worker, while the caller holds a result and an array, and the worker a row."""
    function = arrlang.function("""\\js xs -> let ys = materialize (xs + 1) in
        (ys * 2, map (\\j -> materialize (take 9999 ys + 1) ! j + last ys) js)""")
    js, xs = np.arange(64), np.ones(100_000)
    js[-1] = -1

    def heap_after_failures():
        for _ in range(100):
            with pytest.raises(arrlang.RunError):
                function(js, xs)
        return np.array([heap_bytes(), data_bytes()])

    before = heap_after_failures()
    heap, data = heap_after_failures() - before
    assert heap < 2 * xs.nbytes and data < 8 * xs.nbytes  # a chunk for each thread may be new


@needs_glibc
def test_code_is_freed():
    """llvmlite itself keeps 1.5 KB for each module that it optimises."""

    def memory_after(numbers):
        assert all(arrlang.function(f"(+ {k})")(1) == k + 1 for k in numbers)
        return heap_bytes(), code_bytes()

    count = 2048 if IS_FULL else 64
    heap, code = memory_after(range(9000, 9032))
    later_heap, later_code = memory_after(range(count))
    assert later_code <= code and later_heap - heap < 5000 * count


@needs_glibc
def test_every_kind_of_allocation_can_fail(host):
    host("""
        import mmap, resource

        functions = [
            arrlang.function(f"\\\\n -> {text}")
            for text in [
                "iota n",
                "sum (materialize (iota n))",
                "last (materialize (concatMap (\\\\i -> iota (99999 + i `mod` 2)) (iota n)))",
                "generate 999 (\\\\i -> sum (materialize (iota (if i == 998 then n else 9))))",
                "let m = generate 16 (\\\\_ -> iota n) in matmul m (transpose (materialize m))",
            ]
        ]
        arrlang.set_threads(1)
        expected = [function(3) for function in functions]
        for thread in [threading.Thread(), threading.Thread()]:  # libc now frees the old stacks
            thread.start()
            thread.join()
        used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
        resource.setrlimit(resource.RLIMIT_AS, (used + (40 << 20), resource.RLIM_INFINITY))
        arrlang.set_threads(64)  # most of which will get no stack
        for function, wanted in zip(functions, expected):
            try:
                function(1 << 28)
                sys.exit(f"there was memory for {function}")
            except arrlang.RunError as error:
                assert error.code == "OutOfMemory"
            assert np.array_equal(function(3), wanted)
        assert functions[1](99_999) == 99_999 * 49_999
    """)


@needs_glibc
@pytest.mark.parametrize(("limit", "used"), [("DATA", "VmData"), ("AS", "VmSize")])
def test_a_limit_on_memory_counts_little_that_is_not_needed(host, limit, used):
    """Compiling, starting 32 workers and filtering gigabytes fit in 150 MB beyond the imports."""
    host("""
        arrlang.evaluate("1 + 1")  # after which the library and the runtime are in the cache
    """)
    host(f"""
        import llvmlite.binding, re, resource

        used = int(re.search(r"{used}:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
        resource.setrlimit(resource.RLIMIT_{limit}, (used + (150 << 20), resource.RLIM_INFINITY))
        assert arrlang.evaluate("1 + 1") == 2
        arrlang.set_threads(32)
        for text in [
            "findIndices (\\\\i -> i .&. 0x7ffffff == 0) (iota n)",
            "[i + j | j <- iota (min n 1), i <- iota n, i .&. 0x7ffffff == 0]",
        ]:
            assert list(arrlang.evaluate(text, n=400_000_000)) == [0, 1 << 27, 1 << 28]
        assert len(os.listdir("/proc/self/task")) >= 32
        # The arena's empty chunks give way to a result.
        assert arrlang.evaluate("materialize (iota n) ! 5", n=8_000_000) == 5
        assert len(arrlang.evaluate("iota n", n=8_000_000)) == 8_000_000
    """)


@full
def test_everything_works_on_a_small_stack(run_python, tmp_path):
    """From the first import on, and with an empty cache."""
    script = r"""
        import os, pickle, threading

        def work():
            import arrlang

            assert arrlang.evaluate("1 + 1") == 2
            import numpy as np

            cube = arrlang.function("\\a -> a `matmul` a `matmul` a")
            assert (cube(np.ones((100, 100), np.float32)) == 10_000).all()
            again = pickle.loads(pickle.dumps(arrlang.function("sum")))
            print(again([1, 2]), "define" in again.ir("llvm"), bool(str(again.report())))

        threading.stack_size(max(64 << 10, os.sysconf("SC_THREAD_STACK_MIN")))
        threading.Thread(target=work).start()
    """
    assert run_python(script, ARR_CACHE_DIR=str(tmp_path)) == "3 True True"


@needs_glibc
def test_threads_that_have_ended_leave_one_warm_limit_between_them(host):
    host("""
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")

        # Each call holds its array until all have theirs.
        function = arrlang.function(
            "\\\\n go -> let ys = materialize (iota n) in ys ! "
            "until (\\\\i -> go ! (ys ! i `quot` n) > 0) (\\\\i -> (i + 1) .&. 1023) 0"
        )
        go = np.ones(1, np.int64)
        function(2000, go)
        before, go[0] = resident(), 0
        threads = [threading.Thread(target=function, args=[9_000_000, go]) for _ in range(6)]
        for thread in threads:
            thread.start()
        while resident() - before < 400 << 20:
            time.sleep(0.01)
        go[0] = 1
        for thread in threads:
            thread.join()
        assert resident() - before <= 256 << 20
    """)


def test_an_argument_that_cannot_be_copied_is_an_error():
    swapped = np.broadcast_to(np.ones(1, ">f8"), 2**50)
    with pytest.raises(arrlang.RunError, match=r"OutOfMemory.*argument `xs`"):
        arrlang.evaluate("length xs", xs=swapped)


@needs_glibc
def test_the_default_thread_count_stays_within_a_containers_quota(tmp_path, monkeypatch):

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ARR_THREADS", raising=False)
    target, folder = jit.host_target(), Path("a-mock-cgroups")  # as long as the path it replaces
    text = runtime_listing(target.triple).llvm().replace("/sys/fs/cgroup", str(folder))
    library = jit.Library(
        jit.object_code(text, target, jit.TIDY), ["arr_threads", "arr_set_threads"], {}
    )
    (folder / "cpu").mkdir(parents=True)
    cpus = min(len(os.sched_getaffinity(0)), 256)

    def threads(files):
        for name, content in files.items():
            (folder / name).write_text(f"{content}\n")
        ctypes.CFUNCTYPE(None, ctypes.c_int64)(library.address("arr_set_threads"))(0)
        return ctypes.CFUNCTYPE(ctypes.c_int64)(library.address("arr_threads"))()

    assert threads({}) == threads({"cpu.max": "max 100000"}) == cpus
    assert threads({"cpu.max": "50000 100000"}) == threads({"cpu.max": "100000 100000"}) == 1
    assert threads({"cpu.max": "100001 100000"}) == min(2, cpus)
    (folder / "cpu.max").unlink()
    assert threads({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}) == cpus
    assert threads({"cpu/cpu.cfs_quota_us": 100000}) == 1
