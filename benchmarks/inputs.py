"""Descriptions of arrays, from which every runner's process draws the same values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

CACHE_LINE = 64


@dataclass(frozen=True)
class Array:
    values: Literal["uniform", "normal", "integers", "spaced"]
    shape: tuple[int, ...]
    dtype: str = "float64"
    low: float = 0
    high: float = 1

    def longer(self, factor: int) -> "Array":
        return replace(self, shape=(factor * self.shape[0], *self.shape[1:]))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        out = aligned(self.shape, self.dtype)
        match self.values:
            case "uniform":
                out[...] = rng.uniform(self.low, self.high, self.shape)
            case "normal":
                out[...] = rng.standard_normal(self.shape)
            case "integers":
                out[...] = rng.integers(int(self.low), int(self.high), self.shape)
            case "spaced":
                out[...] = np.linspace(self.low, self.high, *self.shape)
        return out


def doubles(*shape: int, low: float = 0, high: float = 1) -> Array:
    return Array("uniform", shape, low=low, high=high)


def floats(*shape: int) -> Array:
    return Array("normal", shape, "float32")


def aligned(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Starts on a cache line, as JAX's and PyTorch's own arrays do, so that luck plays no part."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    block = np.empty(size + CACHE_LINE, np.uint8)
    return block[-block.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def draw(arguments: Sequence[Any]) -> list[Any]:
    rng = np.random.default_rng(0)
    return [x.draw(rng) if isinstance(x, Array) else x for x in arguments]
