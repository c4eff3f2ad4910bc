"""A loaded function for a GPU, and one call of it: the services that the host's code asks for.

Launches are queued. The host waits only when it needs a value, and at the end of the call, so
that errors are raised by the call that made them and its results are ready on every stream.
"""

from __future__ import annotations

import ctypes
import hashlib
import struct
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import numpy as np

from ...lang.cache import cached
from ...lang.diagnostics import CompilerBug, RunError
from ...lang.signature import FlatType
from ...loop_ir.gpu.workspace import REQUEST
from .. import jit
from ..abi import Interface
from ..entry.arrays import AnyArray, numpy_dtype
from .arrays import DeviceArray, Memory, empty
from .driver import STATUS_WORDS, Gpu
from .host import Context
from .kernels import ptx_of

Seconds: TypeAlias = defaultdict[int, float]  # by the number of the kernel

_ENTRY = ctypes.PYFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_MOST_QUEUED = 1 << 8  # launches and stores: fewer than would make the driver block, deaf to Ctrl-C
_UNCOUNTED = 1 << 40  # the owners of memory that is not the call's own
_NO_FAILURE = -1
_Status = ctypes.c_int64 * STATUS_WORDS


@dataclass(frozen=True)
class DeviceCode:
    interface: Interface
    host_object: bytes
    kernels: tuple[tuple[str, str], ...]  # the symbol and the LLVM text of each
    common: str  # what they all need
    kernels_can_fail: bool


def _ptx(llvm: str) -> str:
    digest = hashlib.sha256(f"{jit.VERSION}{llvm}".encode()).hexdigest()
    return cached(f"ptx-{digest}", lambda: ptx_of(llvm))


class Program:
    def __init__(self, code: DeviceCode, gpu: Gpu) -> None:
        self.interface, self.gpu, self.can_fail = code.interface, gpu, code.kernels_can_fail
        self._library = jit.Library(code.host_object, [code.interface.symbol], {})
        self._entry = _ENTRY(self._library.address(code.interface.symbol))
        self._code, self.kernels = code, dict[int, object]()
        self.constants: dict[tuple[int, int], Memory] = {}
        self.dtypes = [*map(numpy_dtype, self.interface.results)]
        scalars = (flat_type for flat_type in self.interface.results if not flat_type.rank)
        self._scalar_slots = ctypes.c_uint64 * sum(
            1 + flat_type.is_complex for flat_type in scalars
        )

    def load(self, kernel: int) -> object:
        """It is compiled only now, since most kernels are versions for other sizes."""
        name, llvm = self._code.kernels[kernel]
        module, function = self.gpu.load(_ptx(f"{llvm}\n{self._code.common}"), name)
        weakref.finalize(self, self.gpu.unload, module).atexit = False
        return self.kernels.setdefault(kernel, function)

    def __call__(
        self,
        arguments: Sequence[DeviceArray | AnyArray],
        seconds: Seconds | None = None,
        lends: bool = False,
    ) -> list[DeviceArray | AnyArray]:
        """Scalars come and go as NumPy arrays of rank 0. `seconds` gains each kernel's time.

        If it `lends` its results to another library, they lie in shareable memory.
        """
        slots = b"".join(map(_slots, arguments, self.interface.arguments))
        scalars = self._scalar_slots()
        with self.gpu:
            run = _Run(self, seconds, lends)
            try:
                status = self._entry(ctypes.addressof(run.context), slots, scalars)
                run.settle()
            finally:
                run.close()
        if status:
            raise CompilerBug(f"the host's code returned the status {status}")
        words = iter(scalars)
        return [
            run.results[k] if flat_type.rank else _scalar(flat_type, words)
            for k, flat_type in enumerate(self.interface.results)
        ]


def _slots(value: DeviceArray | AnyArray, flat_type: FlatType) -> bytes:
    size = flat_type.dtype.bytes
    if isinstance(value, DeviceArray):
        steps = [stride // size for stride in value.strides]
        return struct.pack(f"Q{2 * flat_type.rank}q", value.address, *value.shape, *steps)
    data = value.tobytes()
    return b"".join([data[k : k + size].ljust(8, b"\0") for k in range(0, len(data), size)])


def _scalar(flat_type: FlatType, words: Iterator[int]) -> AnyArray:
    parts = [
        struct.pack("Q", next(words))[: flat_type.dtype.bytes]
        for _ in range(1 + flat_type.is_complex)
    ]
    return np.ndarray((), numpy_dtype(flat_type), b"".join(parts))


@dataclass
class _Block:
    size: int
    owners: int = 1


class _Run:
    def __init__(self, program: Program, seconds: Seconds | None, lends: bool) -> None:
        self.program, self.gpu, self.seconds = program, program.gpu, seconds
        self.lends = lends
        self.channel = self.gpu.open_channel()
        self.context = Context(id(self), self.channel.status, 0)
        self.blocks: dict[int, _Block] = {}
        self.released: dict[int, int] = {}  # a block of each size, until another size is wanted
        self.results: dict[int, DeviceArray] = {}
        self.is_idle = False  # nothing of this call's is queued, and its status is clear

    def close(self) -> None:
        try:
            if not self.is_idle:
                self.gpu.wait(self.channel, stops_kernels=True)
                self.gpu.clear(self.channel)
            self.gpu.close_channel(self.channel)
        finally:
            self._free_released()
            for address in self.blocks:
                self.gpu.free(address)

    # Kernels, and their failures

    def launch(self, kernel: int, parameters: int, *sizes: int) -> None:
        if (function := self.program.kernels.get(kernel)) is None:
            self.settle()  # the driver may wait for the card, deaf to Ctrl-C
            function = self.program.load(kernel)
        self._count()
        start = time.perf_counter()
        self.gpu.launch(function, parameters, *sizes)
        if self.seconds is not None:
            self.gpu.wait(self.channel)
            self.seconds[kernel] += time.perf_counter() - start

    def _count(self) -> None:
        """One more piece of work is about to be queued."""
        if self.context.launch >= _MOST_QUEUED or self.seconds is not None:
            self.settle()
        self.is_idle = False
        self.context.launch += 1

    def request(self) -> int:
        """Waits for the device, and raises its failure. Gives what a kernel asks for, or 0."""
        if self.is_idle:
            return 0
        self.gpu.wait(self.channel)
        launches, self.context.launch = self.context.launch, 0
        record = _Status(_NO_FAILURE)
        if launches and self.program.can_fail:
            self.gpu.download(ctypes.addressof(record), self.channel.status, ctypes.sizeof(record))
        if record[0] == _NO_FAILURE:
            self.is_idle = True
            return 0
        _, _, number, *values = record[:]
        if self.program.interface.failures[number] != REQUEST:
            self._raise(number, values)
        self.gpu.clear(self.channel)
        return int(values[0])

    def settle(self) -> None:
        if self.request():
            raise CompilerBug("a kernel's request was not answered")

    def fail(self, number: int, *values: int) -> NoReturn:
        self.settle()  # a kernel's failure came first
        self._raise(number, values)

    def _raise(self, number: int, values: Sequence[int]) -> NoReturn:
        raise RunError(self.program.interface.failures[number].diagnostic(values))

    def poll(self) -> None:
        """To be called is enough: Python runs its signal handlers, and its other threads."""

    # The arena

    def allocate(self, size: int) -> int:
        """A loop asks for the sizes that it has just released, and then the driver is spared."""
        if not (address := self.released.pop(size, 0)):
            self._free_released()
            address = self.gpu.allocate(size)
        if address:
            self.blocks[address] = _Block(size)
        return address

    def _free_released(self) -> None:
        while self.released:
            self.gpu.free(self.released.popitem()[1])

    def owners(self, block: int) -> int:
        return self.blocks[block].owners if block in self.blocks else _UNCOUNTED

    def set_owners(self, block: int, count: int) -> None:
        if block in self.blocks and count < _UNCOUNTED // 2:
            self.blocks[block].owners = count
            if not count and self.released.setdefault(self.blocks.pop(block).size, block) != block:
                self.gpu.free(block)

    def retain(self, block: int) -> None:
        self.set_owners(block, self.owners(block) + 1)

    def release(self, block: int) -> None:
        self.set_owners(block, self.owners(block) - 1)

    def is_unique(self, block: int) -> bool:
        return self.owners(block) == 1

    def result(self, number: int, sizes: int) -> int:
        interface = self.program.interface
        flat_type = interface.results[number]
        shape = tuple((ctypes.c_int64 * flat_type.rank).from_address(sizes)[:])
        self._free_released()
        array = empty(self.gpu, self.program.dtypes[number], shape, self.lends)
        if array is None:
            return 0
        order = interface.result_axes[number]
        self.results[number] = array.transposed(np.argsort(order).tolist()) if order else array
        return array.address

    def constant(self, table: int, size: int) -> int:
        """A table of the host's code is copied once, and stays as long as the code.

        An empty one may have the address of the next.
        """
        constants, key = self.program.constants, (table, size)
        if key not in constants:
            address = self.gpu.allocate(size)
            if not address:
                return 0
            copy = Memory(self.gpu, address)
            self.is_idle = False
            self.gpu.upload(address, table, size)
            constants.setdefault(key, copy)
        return constants[key].address

    # Copies

    def fetch(self, to: int, source: int, size: int) -> None:
        self.settle()
        self.gpu.download(to, source, size)

    def put(self, to: int, source: int, size: int) -> None:
        self._count()
        self.gpu.put(to, source, size)

    def copy(self, to: int, source: int, size: int) -> None:
        self.is_idle = False
        self.gpu.copy(to, source, size)

    def save(self, address: int) -> int:
        """A copy of the whole array at an address, for `restore`. 0 if there is no memory."""
        start, size = self._array_at(address)
        if copy := self.allocate(size):
            self.copy(copy, start, size)
        return copy

    def restore(self, address: int, copy: int) -> None:
        start, size = self._array_at(address)
        self.copy(start, copy, min(size, self.blocks[copy].size))

    def _array_at(self, address: int) -> tuple[int, int]:
        """An argument counts as empty, since nothing changes it."""
        arrays = [(start, block.size) for start, block in self.blocks.items()]
        arrays += [(result.address, result.nbytes) for result in self.results.values()]
        return next(((at, size) for at, size in arrays if at <= address < at + size), (0, 0))
