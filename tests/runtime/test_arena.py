"""The arena, driven through the same functions that generated code and entry points call."""

import ctypes
import random
import re
import sys
from ctypes import c_int64, c_void_p
from pathlib import Path

import pytest

from arrlang.backend import abi, jit
from arrlang.backend.runtime import runtime_listing

MB = 1 << 20
SIGNATURES = {
    "arr_context_new": (c_void_p,),
    "arr_context_end": (c_int64, c_void_p),
    "arr_allocate": (c_void_p, c_void_p, c_int64),
    "arr_release": (None, c_void_p, c_void_p),
    "arr_resize": (c_void_p, c_void_p, c_void_p, c_int64, c_int64),
    "arr_shut_down": (None,),
}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture(scope="module")
def code():
    target = jit.host_target()
    return jit.object_code(runtime_listing(target.triple).llvm(), target)


@pytest.fixture
def library(code):
    """A runtime of its own, whose shelf is empty."""
    return jit.Library(code, SIGNATURES, {})


class Arena:
    def __init__(self, library):
        new, end, allocate, release, resize, self.clear_shelf = (
            ctypes.CFUNCTYPE(*types)(library.address(name)) for name, types in SIGNATURES.items()
        )
        self.context = context = new()
        self.end = lambda: end(context)
        self.allocate = lambda size: allocate(context, size)
        self.release = lambda block: release(context, block)
        self.resize = lambda block, used, size: resize(context, block, used, size)

    @property
    def held(self):
        """`Context.held`, the fifth field."""
        return c_int64.from_address(self.context + 32).value


@pytest.fixture
def arena(library):
    arena = Arena(library)
    yield arena
    arena.end()
    arena.clear_shelf()


def owners(block):
    return c_int64.from_address(block - 8)


def test_blocks_are_aligned_and_never_overlap(arena):
    chance = random.Random(0)
    live = {}
    for step in range(4000):
        if len(live) < 30 and chance.random() < 0.55:
            size = chance.choice([0, 1, 40, 41, chance.randrange(5000), chance.randrange(300_000)])
            block = arena.allocate(size)
            assert block % abi.ALIGNMENT == 0 and owners(block).value == 1
            live[block] = bytes([step % 256]) * size
            ctypes.memmove(block, live[block], size)
        elif live:
            block = chance.choice(list(live))
            content = live.pop(block)
            assert ctypes.string_at(block, len(content)) == content
            arena.release(block)
    assert arena.held < 8 * arena.end()


def test_a_block_is_freed_with_its_last_owner(arena):
    block = arena.allocate(100)
    owners(block).value += 1
    arena.release(block)
    assert arena.allocate(100) != block
    arena.release(block)
    arena.release(None)
    assert arena.allocate(100) == block


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
def test_free_neighbours_merge(arena, order):
    blocks = [arena.allocate(1000) for _ in range(4)]
    for index in order:
        arena.release(blocks[index])
    assert arena.allocate(3040) == min(blocks[:3])


def test_growing_state_takes_memory_in_proportion(arena):
    state = arena.allocate(0)
    for size in range(0, 8 * MB, 1000):
        row, grown = arena.allocate(64), arena.allocate(size)
        arena.release(state)
        arena.release(row)
        state = grown
    assert arena.held <= 3 * arena.end() <= 3 * 17 * MB


def test_blocks_keep_their_contents_as_they_grow_and_shrink(arena):
    chance, ends = random.Random(1), {}
    for step in range(600):
        old = chance.choice([*ends, None] if len(ends) < 4 else [*ends])
        used, mark = ends.pop(old, (0, 0))
        if old and chance.random() < 0.2:
            arena.release(old)
            continue
        size = used + 8 * chance.choice([1, 500, chance.randrange(MB // 2), -(used // 16)]) or 8
        block = arena.resize(old, min(used, size), size)
        assert block % abi.ALIGNMENT == 0 and owners(block).value == 1
        for place in [block, block + used - 8] if 0 < used <= size else []:
            assert c_int64.from_address(place).value == mark
        c_int64.from_address(block).value = c_int64.from_address(block + size - 8).value = step
        ends[block] = size, step
    assert arena.held < 4 * arena.end()


@on_linux
def test_a_large_block_grows_with_no_second_copy(arena):
    block = None
    for size in range(8 * MB, 800 * MB, 40 * MB):
        block = arena.resize(block, 0, size)
    assert arena.resize(block, 0, 2**47 - 100) is None and arena.resize(block, 0, -1) is None
    assert size < arena.held < size + 4 * MB and arena.end() < size + MB


def test_a_repeated_call_reuses_its_chunks_even_if_it_frees_nothing(arena):
    def call():
        blocks = [arena.allocate(size) for size in (100, MB, 5 * MB, 3000, 20 * MB)]
        assert arena.end() >= 26 * MB
        return blocks, arena.held

    history = [call() for _ in range(6)]
    assert history[-1] == history[-2] == history[-3]


def mapped_bytes():
    return int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


@on_linux
def test_only_so_much_stays_warm(arena):
    before = mapped_bytes()
    assert arena.allocate(8 * MB) and arena.allocate(600 * MB)
    arena.end()
    assert 8 * MB < mapped_bytes() - before <= 256 * MB


@on_linux
@pytest.mark.parametrize(("contexts", "size"), [(12, 90 * MB), (1500, 1000), (700, MB // 3)])
def test_the_warm_memory_of_all_contexts_counts_together(arena, library, contexts, size):
    arenas, before = [Arena(library) for _ in range(contexts)], mapped_bytes()
    assert all(each.allocate(size) for each in arenas)
    for each in arenas:
        each.end()
    assert 128 * MB < mapped_bytes() - before <= 257 * MB


def test_a_warm_chunk_serves_whichever_context_comes_next(arena, library):
    """Those that have waited longest make room for it."""
    idle, other = [Arena(library) for _ in range(4)], Arena(library)
    assert all(each.allocate(60 * MB) for each in idle)
    for each in idle:
        each.end()
    block = arena.allocate(100 * MB)
    c_int64.from_address(block).value = 77
    arena.end()
    assert other.allocate(100 * MB) == block and c_int64.from_address(block).value == 77
    other.end()


def test_a_little_more_does_not_double_a_large_arena(arena):
    assert arena.allocate(1024 * MB) and arena.allocate(4 * MB)
    assert arena.held < 1064 * MB


@pytest.mark.parametrize("size", [-1, -(2**63), 2**63 - 1, 2**47 - 100])
def test_impossible_sizes_are_refused(arena, size):
    assert arena.allocate(size) is None
    assert arena.allocate(8)


@pytest.mark.parametrize(
    ("triple", "magic"),
    [
        ("x86_64-unknown-linux-gnu", b"\x7fELF"),
        ("aarch64-unknown-linux-gnu", b"\x7fELF"),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe"),
    ],
)
def test_the_runtime_compiles_for_each_platform_without_python(triple, magic):
    target = type(jit.host_target())(triple, "generic", "", 16, False)
    code = jit.object_code(runtime_listing(triple).llvm(), target)
    assert code.startswith(magic) and b"Py" not in code
