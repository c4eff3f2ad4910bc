"""The runtime that `abi.py` declares. It needs only libc, so any entry point can carry it.

context.ll    one thread's part in one call, and what an entry point must supply
arena.ll      memory for intermediate arrays
chunks.ll     where the arenas get it, and how much of it stays warm
growth.ll     blocks that grow
parallel.ll   dividing a loop among a team of threads
pool.ll       the threads themselves
calls.ll      a whole call, from any thread; and shutting down
buffers.ll    an entry point whose results are plain memory
system.ll     libc, with a file for each operating system and each architecture
notation.py   the names for constants and fields that these files use
"""

from pathlib import Path

from ...lang.diagnostics import Diagnostic
from .. import abi
from .notation import Listing

NO_MEMORY = Diagnostic("OutOfMemory", "an array needs more memory than can be had")

_FOLDER = Path(__file__).parent
_PARTS = "context", "arena", "chunks", "growth", "parallel", "pool", "calls", "buffers", "system"
_ABI_CONSTANTS = {
    "OK": abi.OK,
    "FAILED": abi.FAILED,
    "OUT_OF_MEMORY": abi.OUT_OF_MEMORY,
    "STOPPED": abi.STOPPED,
    "ALIGNMENT": abi.ALIGNMENT,
    "FAILURE_BITS": abi.FAILURE_BITS,
    "FAILURE_MASK": (1 << abi.FAILURE_BITS) - 1,
    "CALL_BITS": abi.CALL_BITS,
}


def runtime_listing(triple: str, *entry_point: Path) -> Listing:
    """The runtime for an LLVM target triple, in one module with the files of an entry point."""
    system = "darwin" if "apple" in triple else "linux"
    architecture = "x86_64" if triple.startswith("x86_64") else "aarch64"
    files = [_FOLDER / f"{part}.ll" for part in (*_PARTS, system, architecture)]
    return Listing([*files, *entry_point], _ABI_CONSTANTS)
