"""A program's inputs: their sizes, their values and how they lie in memory."""

import ctypes
import math
import mmap
from dataclasses import dataclass
from functools import cached_property

import ml_dtypes
import numpy as np

from .datatypes import DTYPES, Complex, all_sizes, fill
from .programs import DIMENSIONS
from .reference.values import each, leaves

LAYOUTS = (
    *("row-major", "column-major", "channels-last", "backwards"),
    *("gapped", "padded", "mirrored", "repeated"),
)
HUGE = (2**62, -(2**62), 2**63 - 1, -(2**63), 2**63 - 3, 2**32, 2**61)

_NEAR_VECTORS = (4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129)
_NEAR_BLOCKS = (255, 256, 257, 385, 511, 513, 1023, 1025, 1281, 1537, 2047, 2049, 4096, 4097)
_PAST_THREADS = (8193, 16384, 20011, 32769, 70001)
_SHORT = (2, 3, 3, 4, 5)
_MOST_ELEMENTS = 9_000_000
_LIBC = ctypes.CDLL(None)


@dataclass(frozen=True, eq=False)
class Input:
    """`values` has one for each argument of the program."""

    program: object
    sizes: dict
    values: list

    @cached_property
    def arguments(self):
        """In the program's layouts."""
        if self.program.is_dense:
            return self.dense
        pairs = zip(self.values, self.program.arguments, strict=True)
        return [_arranged(value, argument.layout) for value, argument in pairs]

    @cached_property
    def dense(self):
        """In row-major arrays."""
        return [_arranged(value, "row-major") for value in self.values]

    @property
    def passed(self):
        """Those of `arguments` and `dense` that have been asked for."""
        return [vars(self)[name] for name in ("arguments", "dense") if name in vars(self)]

    @property
    def flattened(self):
        """The arrays and numbers of `dense`, out of their tuples."""
        return leaves(tuple(self.dense))

    @property
    def names(self):
        pairs = zip(self.program.arguments, self.values, strict=True)
        return {argument.name: value for argument, value in pairs}

    def __str__(self):
        if sum(leaf.size for leaf in leaves(tuple(self.values))) > 250:
            numbers = {name: x.item() for name, x in self.names.items() if np.isscalar(x)}
            return f"inputs of the sizes {self.sizes}, and {numbers}"
        shown = (f"{name} = {each(lambda a: a.tolist(), x)}" for name, x in self.names.items())
        return f"{self.sizes}: {'; '.join(shown)}"


def make_input(program, sizes, is_wild, rng):
    def length(size):
        return sizes[DIMENSIONS[size]] if size in DIMENSIONS else size[0]

    values = [values_of(a.type, a.values, length, is_wild, rng) for a in program.arguments]
    for value, argument in zip(values, program.arguments, strict=True):
        for leaf in leaves(value) if argument.layout == "repeated" else ():
            if leaf.ndim:
                leaf[1:] = leaf[:1]
    return Input(program, sizes, values)


def dimensions_of(program):
    used = {size for a in program.arguments for size in all_sizes(a.type)}
    used |= {argument.values for argument in program.arguments}
    return [name for size, name in DIMENSIONS.items() if size in used] or ["n"]


def footprints(program, sizes):
    """The elements and the bytes of each array among the arguments."""
    found = []

    def measure(element, axes):
        count = math.prod(sizes[DIMENSIONS[s]] if s in DIMENSIONS else s[0] for s in axes)
        found.append((count, count * DTYPES[element].itemsize))

    for argument in program.arguments:
        fill(argument.type, measure)
    return found or [(0, 0)]


def ordinary_sizes(program, rng):
    """From the smallest up, so that the first to fail is easy to read."""
    names = dimensions_of(program)

    def some(first, others, most):
        """One size from `first` and the rest from `others`, halved until the arrays are small."""
        chosen = [rng.choice(first), *rng.choice(others, len(names) - 1)]
        sizes = dict(zip(names, map(int, rng.permutation(chosen)), strict=True))
        while max(footprints(program, sizes))[0] > most and max(sizes.values()) > 3:
            sizes = reduced(sizes, 2)
        return sizes

    square = int(rng.choice(_NEAR_VECTORS))
    return [
        some([0], (0, 1, 2, 3, 9), 100),
        some([1], (1, 1, 2, 3, 17), 100),
        some([2, 3], (2, 3), 100),
        some([3, 4, 5, 6], _SHORT, 250),
        some(_NEAR_VECTORS, _SHORT, 250),
        some([square], [square], 20_000),
        some(_NEAR_VECTORS, _NEAR_VECTORS + _SHORT, 20_000),
        some(_NEAR_BLOCKS, _NEAR_VECTORS + _SHORT, 70_000),
        some(_PAST_THREADS, _SHORT + _NEAR_VECTORS[:4], 150_000),
    ]


def reduced(sizes, factor):
    name = max(sizes, key=sizes.get)
    return sizes | {name: sizes[name] // factor + 1}


def sizes_past(program, least_bytes):
    """At which some argument has so many bytes, unless it would need too many elements."""
    sizes = dict.fromkeys(dimensions_of(program), 1)
    while max(sizes.values()) < _MOST_ELEMENTS:
        counts, bytes_ = zip(*footprints(program, sizes), strict=True)
        if sum(counts) > _MOST_ELEMENTS:
            break
        if max(bytes_) >= least_bytes:
            return sizes
        sizes = {name: int(n * 1.03) + 1 for name, n in sizes.items()}
    return None


def values_of(type_, kind, length, is_wild, rng):
    """Small numbers, so that comparisons go both ways; and if wild, some of the awkward ones.

    `kind` is an argument's `values`, and `length` gives the length that a size stands for.
    """

    def leaf(element, sizes):
        dtype, shape = DTYPES[element], tuple(map(length, sizes))
        if kind == "offset":
            return np.int64(rng.choice(HUGE) if is_wild else rng.integers(-3, 4))
        if kind != "any" and not sizes:
            return np.int64(length(kind))
        if kind != "any":
            return _indices(dtype, shape, length(kind), is_wild, rng)
        if isinstance(element, Complex):
            parts = [_numbers(DTYPES[element.part], shape, wild, rng) for wild in (is_wild, False)]
            return np.stack(parts, axis=-1).view(dtype)[..., 0][()]
        return _numbers(dtype, shape, is_wild, rng)[()]

    return fill(type_, leaf)


def _indices(dtype, shape, limit, is_wild, rng):
    values = rng.integers(0, max(1, min(limit, np.iinfo(dtype).max)), shape)
    if is_wild and values.size:
        values.flat[rng.integers(values.size)] = rng.choice([-1, limit])
    return values.astype(dtype)


def _numbers(dtype, shape, is_wild, rng):
    values = np.asarray(rng.integers(0 if dtype.kind == "u" else -4, 12, shape, np.int8))
    if dtype.kind == "b":
        return np.asarray(values > 3)
    values = np.asarray(values if dtype.kind in "iu" else values * 0.7).astype(dtype)
    if is_wild:
        places = rng.integers(max(1, values.size), size=min(values.size, rng.integers(1, 12)))
        values.flat[places] = rng.choice(np.array(_awkward(dtype), dtype), len(places))
    return values


def _awkward(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return [limits.min, limits.max, limits.max // 2 + 1, limits.min + 1, limits.max // 3, 0]
    limits = ml_dtypes.finfo(dtype)
    return [np.nan, np.inf, -np.inf, -0.0, -0.0, limits.max, limits.smallest_subnormal, 2.5]


def _arranged(value, layout):
    return each(lambda leaf: _laid_out(leaf, layout) if leaf.ndim else leaf, value)


def _laid_out(values, layout):
    """The same values, in memory of that layout; the rows of a "repeated" one are all alike."""
    match layout:
        case "column-major":
            return _fenced(values.T).T
        case "channels-last":
            return np.moveaxis(
                _fenced(np.moveaxis(values, -2 % values.ndim, -1)), -1, -2 % values.ndim
            )
        case "backwards":
            return np.flip(_fenced(np.flip(values)))
        case "mirrored":
            return _fenced(values[::-1])[::-1]
        case "gapped":
            return _fenced(np.stack([values[::-1], values], axis=-1))[..., 1]
        case "padded":
            return _fenced(np.concatenate([values[..., :1], values], axis=-1))[..., 1:]
        case "repeated":
            return np.broadcast_to(_fenced(values[:1]), values.shape)
    return _fenced(values)


def _fenced(values):
    """A copy that ends where its mapping does, so that reading past it is a crash."""
    room = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE, mmap.MAP_PRIVATE), np.uint8)
    fence = ctypes.c_void_p(memory.ctypes.data + room)
    assert _LIBC.mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[room - values.nbytes : room].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
