"""A GPU without a card. NVIDIA's own bindings load this in place of the driver.

The kernels are the very LLVM text from which the PTX was made, compiled for the CPU; `device.c`
gives them a grid, shared memory and barriers. The driver's functions have the prototypes of
`cuda.h`, and hold their caller to its rules. Queued work runs only when something waits for it,
and new memory is full of rubbish.
"""

import ctypes
import itertools
import mmap
import os
import re
import subprocess
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from arrlang.backend import jit
from arrlang.backend.cuda import program
from arrlang.backend.cuda.driver import STATUS_WORDS
from arrlang.driver.gpu import code

ON_A_CARD = False  # set by `pytest --card`
TOTAL_BYTES = 1 << 31
_ALIGNMENT, _RUBBISH = 256, 0xCD
_INVALID_VALUE, _OUT_OF_MEMORY, _INVALID_DEVICE, _NOT_READY, _UNKNOWN = 1, 2, 101, 600, 999
_LEGACY, _SIDE, _CONTEXT, _POOL = 1, 0x51DE, 0xC0, 0xB0
_ATTRIBUTES = {75: 8, 76: 0, 115: 1}  # the compute capability, and memory pools
_REGISTERS = "tid", "ntid", "ctaid", "nctaid"
_OUTCOMES = "", "threads parted", "a stray address", "a misaligned address", "threads raced"
_MEETINGS = {
    r"barrier\.cta\.red\.popc\.aligned\.all\(i32 0, i1 true\)": "@barrier()",
    r"vote\.ballot\.sync\(i32 -1, i1 true\)": "@ballot()",
    r"shfl\.sync\.idx\.i32\(i32 -1, (.*), i32 31\)": r"@exchange(\1)",
    r"match\.any\.sync\.i32\(i32 -1, (.*)\)": r"@peers(\1)",
}
_MEETING = r".* call \w+ @arr\.(block_is_short|warp_is_short|exchange|peers)\("
_SPARSE = mmap.MAP_PRIVATE | 0x4000  # MAP_NORESERVE
_HISTORY_BYTES = 16  # for each byte of a block: see device.c


def _prototype(*types):
    def mark(method):
        method.types = types
        return method

    return mark


def _give(address, value, type_=c_uint64):
    type_.from_address(address).value = value


class Driver:
    """`faults` are the rules that were broken. `launches` has the sizes of each launch."""

    def __init__(self):
        with tempfile.TemporaryDirectory() as folder:
            source, library = Path(__file__).with_name("device.c"), Path(folder, "libcuda.so.1")
            options = ["-O1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
            subprocess.run(["cc", *options, source, "-o", library], check=True)
            self.native = ctypes.CDLL(str(library))
        self.native.run_grid.argtypes = *[c_void_p] * 4, c_int
        self.faults, self.launches, self.calls = [], [], []
        self.sources, self.modules, self.kernels, self.events = {}, {}, {}, {}
        self.blocks, self.pooled, self.queue = {}, {}, []
        self.shareable, self.idle_bytes = {}, 0  # from `cuMemAlloc`; and kept by the pool
        self.handles, self.orders = itertools.count(0x1000), itertools.count()
        self.local = threading.local()
        self._start()
        os.register_at_fork(after_in_child=self._start)
        self.functions = {n: self._wrap(n) for n in dir(self) if n.startswith("cu")}
        self.finder = CFUNCTYPE(c_void_p, c_char_p)(self._find)
        c_void_p.in_dll(self.native, "find_function").value = ctypes.cast(
            self.finder, c_void_p
        ).value

    def _start(self):
        self.device, self.last, self.lock = ThreadPoolExecutor(1), None, threading.RLock()

    def _find(self, name):
        return ctypes.cast(self.functions.get(name.decode()), c_void_p).value

    def _wrap(self, name):
        method = getattr(self, name)
        needs_context = not re.match("cuInit|cuDevice|cuCtxPush|cuDriver", name)

        def call(*arguments):
            try:
                assert not needs_context or getattr(self.local, "depth", 0), "no current context"
                self.calls.append(name)
                return method(*arguments) or 0
            except Exception:
                self.faults.append(f"{name}: {traceback.format_exc()}")
                return _UNKNOWN

        return CFUNCTYPE(c_int, *method.types)(call)

    def check(self):
        self.drain()
        faults, self.faults = self.faults, []
        assert not faults, "\n".join(faults)

    # The stream

    def enqueue(self, work, stream=_LEGACY):
        assert stream == _LEGACY
        self.queue.append(work)

    def _flush(self):
        def guarded(work):
            try:
                work()
            except Exception:
                self.faults.append(traceback.format_exc())

        with self.lock:
            while self.queue:
                self.last = self.device.submit(guarded, self.queue.pop(0))
            return self.last

    def drain(self):
        if last := self._flush():
            last.result()
        return _UNKNOWN if self.faults else 0

    @_prototype(c_void_p, c_uint)
    def cuStreamCreate(self, stream, flags):
        assert flags == 1, "a blocking stream would wait for the kernel that it is to stop"
        _give(stream, _SIDE)

    @_prototype(c_void_p)
    def cuStreamSynchronize(self, stream):
        return 0 if stream == _SIDE else self.drain()

    @_prototype()
    def cuCtxSynchronize(self):
        return self.drain()

    @_prototype(c_void_p, c_uint)
    def cuEventCreate(self, event, flags):
        _give(event, next(self.handles))

    @_prototype(c_void_p, c_void_p)
    def cuEventRecord(self, event, stream):
        self.events[event] = threading.Event()
        self.enqueue(self.events[event].set, stream)

    @_prototype(c_void_p)
    def cuEventQuery(self, event):
        if self.events[event].is_set():
            return _UNKNOWN if self.faults else 0
        self._flush()
        self.events[event].wait(0.001)
        return _NOT_READY

    # Devices and contexts

    @_prototype(c_uint)
    def cuInit(self, flags):
        assert flags == 0

    @_prototype(c_void_p, c_int)
    def cuDeviceGet(self, device, ordinal):
        _give(device, ordinal, c_int)
        return _INVALID_DEVICE * (ordinal != 0)

    @_prototype(c_void_p, c_int, c_int)
    def cuDeviceGetAttribute(self, value, attribute, device):
        _give(value, _ATTRIBUTES[attribute], c_int)

    @_prototype(c_void_p, c_int)
    def cuDeviceTotalMem(self, size, device):
        _give(size, TOTAL_BYTES)

    @_prototype(c_void_p, c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        _give(context, _CONTEXT)

    @_prototype(c_void_p)
    def cuCtxPushCurrent(self, context):
        assert context == _CONTEXT
        self.local.depth = getattr(self.local, "depth", 0) + 1

    @_prototype(c_void_p)
    def cuCtxPopCurrent(self, context):
        self.local.depth -= 1

    # Memory

    def allocate(self, size):
        memory = np.full(size + 2 * _ALIGNMENT, _RUBBISH, np.uint8)
        start = memory.ctypes.data + _ALIGNMENT - memory.ctypes.data % _ALIGNMENT
        history = np.frombuffer(mmap.mmap(-1, size * _HISTORY_BYTES, _SPARSE), np.uint8)
        self.blocks[start] = (start, size, history.ctypes.data), memory, history
        return start

    def pooled_bytes(self):
        return sum(self.pooled.copy().values())

    def used_bytes(self):
        """All but the records of calls' status, which are kept for good."""
        others = [size for size in self.shareable.copy().values() if size != 8 * STATUS_WORDS]
        return self.pooled_bytes() + sum(others)

    def _regions(self):
        """The newest first, as the likeliest to be used."""
        return [region for region, *_ in list(self.blocks.values())[::-1]]

    def _on_device(self, address, count):
        assert any(at <= address and address + count <= at + n for at, n, _ in self._regions())
        return address

    @_prototype(c_void_p, c_void_p)
    def cuMemPoolCreate(self, pool, properties):
        assert [*(c_int * 4).from_address(properties)] == [1, 0, 1, 0]  # pinned, on device 0
        _give(pool, _POOL)

    @_prototype(c_void_p, c_int, c_void_p)
    def cuMemPoolSetAttribute(self, pool, attribute, value):
        assert (pool, attribute) == (_POOL, 4) and c_uint64.from_address(value).value < TOTAL_BYTES

    @_prototype(c_void_p, c_size_t)
    def cuMemAlloc(self, address, size):
        assert size
        if size + self.used_bytes() + self.idle_bytes > TOTAL_BYTES:
            return _OUT_OF_MEMORY
        start = self.allocate(size)
        self.shareable[start] = size
        _give(address, start)

    @_prototype(c_uint64)
    def cuMemFree(self, address):
        """It need not wait, so work that is still queued finds the memory gone."""
        del self.shareable[address], self.blocks[address]

    @_prototype(c_void_p, c_size_t)
    def cuMemPoolTrimTo(self, pool, kept):
        assert pool == _POOL and not self.queue, "a free that has not been waited for may not count"
        self.idle_bytes = min(self.idle_bytes, kept)

    @_prototype(c_void_p, c_uint64)
    def cuIpcGetMemHandle(self, handle, address):
        return _INVALID_VALUE * (address not in self.shareable)

    @_prototype(c_void_p, c_size_t, c_void_p, c_void_p)
    def cuMemAllocFromPoolAsync(self, address, size, pool, stream):
        assert size and (pool, stream) == (_POOL, _LEGACY)
        if size + self.used_bytes() > TOTAL_BYTES:
            return _OUT_OF_MEMORY
        start = self.allocate(size)
        self.pooled[start] = size
        _give(address, start)

    @_prototype(c_uint64, c_void_p)
    def cuMemFreeAsync(self, address, stream):
        del self.pooled[address]
        self.enqueue(lambda: self.blocks.pop(address), stream)

    @_prototype(c_uint64, c_ubyte, c_size_t, c_void_p)
    def cuMemsetD8Async(self, to, byte, size, stream):
        self.enqueue(lambda: ctypes.memset(self._on_device(to, size), byte, size), stream)

    @_prototype(c_uint64, c_uint, c_size_t, c_void_p)
    def cuMemsetD32Async(self, to, word, count, stream):
        assert to % 4 == 0
        data = bytes(c_uint(word)) * count
        self.enqueue(
            lambda: ctypes.memmove(self._on_device(to, len(data)), data, len(data)), stream
        )

    @_prototype(c_uint64, c_void_p, c_size_t)
    def cuMemcpyHtoD(self, to, source, size):
        staged = ctypes.string_at(source, size)
        self.enqueue(lambda: ctypes.memmove(self._on_device(to, size), staged, size))

    @_prototype(c_uint64, c_void_p, c_size_t, c_void_p)
    def cuMemcpyHtoDAsync(self, to, source, size, stream):
        assert stream == _SIDE
        ctypes.memmove(self._on_device(to, size), source, size)

    @_prototype(c_void_p, c_uint64, c_size_t)
    def cuMemcpyDtoH(self, to, source, size):
        status = self.drain()
        ctypes.memmove(to, self._on_device(source, size), size)
        return status

    @_prototype(c_uint64, c_uint64, c_size_t, c_void_p)
    def cuMemcpyDtoDAsync(self, to, source, size, stream):
        ends = to, source
        self.enqueue(
            lambda: ctypes.memmove(*(self._on_device(e, size) for e in ends), size), stream
        )

    # Code

    @_prototype(c_void_p, c_char_p)
    def cuModuleLoadData(self, module, image):
        handle = next(self.handles)
        self.modules[handle] = _for_cpu(self.sources[image.decode()], self.native)
        _give(module, handle)

    @_prototype(c_void_p, c_void_p, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        library, counts, _ = self.modules[module]
        handle = next(self.handles)
        self.kernels[handle] = (
            module,
            library.address(f"run_{name.decode()}"),
            counts[name.decode()],
        )
        _give(function, handle)

    @_prototype(c_void_p)
    def cuModuleUnload(self, module):
        del self.modules[module]

    @_prototype(c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
    def cuLaunchKernel(self, function, *arguments):
        *sizes, stream, parameters, extra = arguments
        (x, y, z, width, height, depth, shared), (module, entry, count) = (
            sizes,
            self.kernels[function],
        )
        assert not extra and min(sizes[:6]) >= 1 and x < 2**31 and max(y, z) < 2**16, sizes
        assert width * height * depth <= 256 and depth <= 64 and shared <= 48 << 10, sizes
        places = (c_void_p * count).from_address(parameters)
        values = (c_uint64 * count)(*(c_uint64.from_address(place).value for place in places))
        self.launches.append(tuple(sizes))

        def run(code=self.modules[module]):
            regions = np.array([*self._regions(), *code[2], (0, 0, 0)], np.uint64)
            grid, order = (c_uint * 7)(*sizes), next(self.orders)
            outcome = self.native.run_grid(entry, values, grid, regions.ctypes.data, order)
            assert not outcome, _OUTCOMES[outcome]

        self.enqueue(run, stream)


def _bytes_of(type_):
    return {"ptr": 8, "double": 8, "float": 4}.get(type_) or int(type_[1:]) // 8


def _watched(text):
    """The addresses of arrays' elements are computed, so they alone have names like `%v7`."""
    numbers = itertools.count()

    def access(found):
        before, type_, value, address = found.group("before", "type", "value", "address")
        size = _bytes_of(type_)
        kind, safe = 1 if "store" in before else 2 if value else 0, f"%safe{next(numbers)}"
        lines = [f"store {type_} {value}, ptr @incoming"] if kind == 1 else []
        lines.append(f"{safe} = call ptr @watch(ptr {address}, i64 {size}, i32 {kind})")
        return "\n".join([*lines, found[0].replace(f"ptr {address},", f"ptr {safe},")])

    def run(found):
        """A vector's elements are watched one by one."""
        lanes, size, address = int(found["lanes"]), _bytes_of(found["type"]), found["address"]
        arguments = f"ptr {address}, i64 {size}, i32 {lanes}, i64 {found['align']}"
        return f"call void @watch_run({arguments})\n{found[0]}"

    vector = r"<(?P<lanes>\d+) x (?P<type>\w+)>, ptr (?P<address>%v\d+), align (?P<align>\d+)"
    text = re.sub(rf"%v\d+ = load {vector}", run, text)
    for pattern in (
        r"(?P<before>%v\d+ = load) (?P<type>\w+)(?P<value>), ptr (?P<address>%v\d+),",
        r"(?P<before>store) (?P<type>\w+) (?P<value>\S+), ptr (?P<address>%v\d+),",
        r"(?P<before>%v\d+ = atomicrmw) \w+ ptr (?P<address>%v\d+), (?P<type>\w+) (?P<value>\S+)",
    ):
        text = re.sub(pattern, access, text)
    return text


def _for_cpu(text, native):
    """The kernels for the CPU, each with an entry that takes its parameters in a row; their
    numbers of parameters; and the regions of their tables.
    """
    tables = dict(re.findall(r"^@(\S+) = private constant \[(\d+)", text, re.MULTILINE))
    text = _watched(text).replace("= private constant", "= constant")
    text = text.replace("ptx_kernel ", "").replace("addrspace(3) global", "global")
    text = text.replace(
        "addrspacecast ptr addrspace(3) @shared to ptr", "bitcast ptr @shared to ptr"
    )
    for intrinsic, call in _MEETINGS.items():
        text = re.sub(rf"@llvm\.nvvm\.{intrinsic}", call, text)
    # A return address would not tell meetings apart, since a CPU's code merges and copies calls.
    sites = itertools.count(1)
    text = re.sub(_MEETING, lambda m: f"  store i32 {next(sites)}, ptr @site\n{m[0]}", text)
    text = text.replace("\nstop:\n", "\nstop:\n  call void @stopping()\n")
    text = re.sub(
        r"call i32 @llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.(\w)\(\)",
        lambda m: (
            "load i32, ptr getelementptr "
            f"([3 x i32], ptr @registers, i32 {_REGISTERS.index(m[1])}, i32 {'xyz'.index(m[2])})"
        ),
        text,
    )
    more, counts = ["@registers = external global i32", "@incoming = external global i64"], {}
    more += ["declare i32 @barrier()", "declare i32 @ballot()", "declare i32 @exchange(i32, i32)"]
    more += ["declare void @stopping()", "declare ptr @watch(ptr, i64, i32)"]
    more += ["declare void @watch_run(ptr, i64, i32, i64)", "declare i32 @peers(i32)"]
    more += ["@site = external global i32"]
    for name, listed in re.findall(r"^define void @(\w+)\((.*)\)", text, re.MULTILINE):
        types = [parameter.split()[0] for parameter in listed.split(", ")]
        counts[name] = len(types)
        more.append(f"define void @run_{name}(ptr %row) {{")
        for k, type_ in enumerate(types):
            more.append(f"%p{k} = getelementptr i64, ptr %row, i32 {k}")
            more.append(f"%x{k} = load {type_}, ptr %p{k}")
        arguments = ", ".join(f"{type_} %x{k}" for k, type_ in enumerate(types))
        more.append(f"call void @{name}({arguments})\nret void\n}}")
    compiled = jit.object_code("\n".join([text, *more]), jit.host_target(), jit.TIDY)
    names = "shared", "registers", "incoming", "barrier", "ballot", "exchange", "stopping", "watch"
    names += "watch_run", "peers", "site"
    imports = {name: ctypes.addressof(c_int.in_dll(native, name)) for name in names}
    library = jit.Library(compiled, [*tables, *(f"run_{name}" for name in counts)], imports)
    return library, counts, [(library.address(name), int(n), 0) for name, n in tables.items()]


@cache
def install():
    """From now on, the device `cuda` of this process is simulated."""
    driver = Driver()

    def remembering(llvm):
        if len(driver.sources) > 64:
            del driver.sources[next(iter(driver.sources))]
        driver.sources[ptx := program.ptx_of(llvm)] = llvm
        return ptx

    program._ptx, code.cached = remembering, lambda name, compute: compute()
    return driver
